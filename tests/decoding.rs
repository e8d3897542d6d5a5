//! Decoding and single one-shot draws in Rust, and weights that change while they are read.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aliastable::*;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const NEVER: f64 = f64::NEG_INFINITY;

fn settings(temperature: f64, top_k: usize, top_p: f64, min_p: f64) -> Decoding {
    Decoding { temperature, top_k, top_p, min_p }
}

/// The row divided and cut, by way of a sort.
fn decoded(logits: &[f32], Decoding { temperature, top_k, top_p, min_p }: Decoding) -> Vec<f64> {
    let logs = Vec::from_iter(logits.iter().map(|&logit| f64::from(logit) / temperature));
    let mut kept = logs.clone();
    kept.sort_by(|a, b| b.total_cmp(a));
    let (greatest, kth) = (kept[0], *kept.get(top_k.wrapping_sub(1)).unwrap_or(&NEVER));
    kept.retain(|&log| log >= kth);
    let mut lack = top_p * kept.iter().map(|log| (log - greatest).exp()).sum::<f64>();
    let last = kept.iter().find(|&log| {
        lack -= (log - greatest).exp();
        lack <= 0.0 && top_p < 1.0
    });
    let floor = last.unwrap_or(&kth).max(greatest + min_p.ln());
    logs.into_iter().map(|log| if log < floor { NEVER } else { log }).collect()
}

#[test]
fn draws_are_those_from_the_divided_and_cut_logits() {
    let each_row = [
        settings(0.7, 0, 1.0, 0.0),
        settings(1.0, 9, 1.0, 0.0),
        settings(1.3, 0, 0.9, 0.0),
        settings(2.0, 0, 1.0, 0.02),
        settings(0.9, 300, 0.95, 0.001),
    ];
    for width in [20, 100, 1000, 9001] {
        let logit = |i: usize| 2.0 * ((i * 7919 % 1009) as f32 + 0.5).ln();
        let logits = Vec::from_iter((0..5 * width).map(logit));
        let rows = logits.chunks(width).zip(each_row);
        let logs = Vec::from_iter(rows.flat_map(|(row, settings)| decoded(row, settings)));
        let ours = OneShot::from_logits(&logits, width, &each_row).unwrap();
        let plain = OneShot::from_logs(&logs, width).unwrap();
        for (seed, each) in (0..40).zip([1, 1, 1, 3].into_iter().cycle()) {
            let (mut draws, mut expected) = (vec![0u16; 5 * each], vec![0u16; 5 * each]);
            ours.fill(&mut Stream::new(seed), &mut draws).unwrap();
            plain.fill(&mut Stream::new(seed), &mut expected).unwrap();
            assert_eq!(draws, expected);
            let last = OneShot::from_logits(&logits[4 * width..], width, &each_row[4..]).unwrap();
            let mut stream = Stream::new(seed);
            stream.set_position(4 * each as u64).unwrap();
            assert_eq!(last.draw(&mut stream), Ok(expected[4 * each].into()));
            ours.fill_distinct(&mut Stream::new(seed), &mut draws).unwrap();
            plain.fill_distinct(&mut Stream::new(seed), &mut expected).unwrap();
            assert_eq!(draws, expected);
        }
    }
}

#[test]
fn bad_settings_are_refused() {
    let (good, bad) = (Decoding::default(), settings(1.0, 0, 0.0, 0.0));
    let refusal = |settings: &[_]| OneShot::from_logits(&[0.0; 6], 2, settings).unwrap_err();
    assert!(matches!(refusal(&[bad]), Error::BadSetting { row: None, .. }));
    assert!(matches!(refusal(&[good, good, bad]), Error::BadSetting { row: Some(2), .. }));
    assert!(matches!(refusal(&[good, good]), Error::Mismatch(_)));
}

#[test]
fn a_single_draw_is_an_urns_from_a_stream_or_a_generator() {
    for len in [1, 5, 100, 129, 5000] {
        for unit in [1.0, 1e-320, 1e300] {
            let weights = Vec::from_iter((1..=len).map(|i| (i * 7919 % 7) as f64 * unit));
            let (row, urn) = (OneShot::new(&weights, len).unwrap(), Urn::new(&weights).unwrap());
            let [mut ours, mut theirs] = [1; 2].map(Stream::new);
            let [mut our_rng, mut their_rng] = [1; 2].map(Xoshiro256PlusPlus::seed_from_u64);
            for _ in 0..50 {
                assert_eq!(row.draw(&mut ours), urn.draw(&mut theirs));
                assert_eq!(row.draw_rng(&mut our_rng), urn.draw_rng(&mut their_rng));
            }
            assert_eq!((ours, our_rng.next_u64()), (theirs, their_rng.next_u64()));
        }
    }
}

#[test]
fn a_refused_single_draw_takes_no_random_bits() {
    for len in [3, 100, 1000] {
        let rows = [(1.0, f64::NAN), (1.0, -1.0), (1.0, f64::INFINITY), (0.0, 0.0), (1e308, 1e308)];
        let logs = [(0.0, f64::NAN), (0.0, f64::INFINITY), (NEVER, NEVER)];
        for (place, &(most, last)) in rows.iter().chain(&logs).enumerate() {
            let numbers = [vec![most; len - 1], vec![last]].concat();
            let new = if place < rows.len() { OneShot::new } else { OneShot::from_logs };
            let (row, mut stream) = (new(&numbers, len).unwrap(), Stream::new(1));
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
            let error = row.fill(&mut stream, &mut [0u32; 2]).unwrap_err();
            assert_eq!((row.draw(&mut stream), row.draw_rng(&mut rng)), (Err(error), Err(error)));
            assert_eq!((stream, rng), (Stream::new(1), Xoshiro256PlusPlus::seed_from_u64(1)));
        }
    }
}

#[test]
fn a_single_draw_past_the_end_of_the_stream_is_refused() {
    let (row, mut stream) = (OneShot::new(&[0, 1], 2).unwrap(), Stream::new(1));
    stream.set_position((1 << 63) - 1).unwrap();
    assert_eq!([row.draw(&mut stream), row.draw(&mut stream)], [Ok(1), Err(Error::EndOfStream)]);
}

/// A logarithm that another thread seems to rewrite, once so many numbers have been read.
#[derive(Clone, Copy)]
struct Rewritten<'a> {
    old_and_new: (f64, f64),
    reads_left: &'a AtomicUsize,
}

impl Weight for Rewritten<'_> {
    fn to_f64(self) -> f64 {
        match self.reads_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) {
            Ok(_) => self.old_and_new.0,
            Err(_) => self.old_and_new.1,
        }
    }
}

/// Rewrites the ends of each row at every moment of a call. Returns the different rows of draws.
fn results_while_rewritten(
    ends: [(f64, f64); 3],
    rows: usize,
    width: usize,
    each: usize,
) -> Vec<Vec<usize>> {
    let (reads_left, mut results) = (&AtomicUsize::new(0), Vec::new());
    let pairs = [&ends[..2], &vec![(-9e3, -9e3); width - 3], &ends[2..]].concat().repeat(rows);
    let logs =
        Vec::from_iter(pairs.into_iter().map(|old_and_new| Rewritten { old_and_new, reads_left }));
    for reads in (0..).step_by(logs.len() / 50 + 1) {
        reads_left.store(reads, Relaxed);
        let (batch, mut out) = (OneShot::from_logs(&logs, width).unwrap(), vec![0; rows * each]);
        if batch.fill_distinct(&mut Stream::new(reads as u64), &mut out).is_ok() {
            results.extend(out.chunks(each).map(<[usize]>::to_vec));
        }
        if reads_left.load(Relaxed) > 0 {
            break;
        }
    }
    results.sort();
    results.dedup();
    results
}

#[test]
fn a_row_that_is_rewritten_gives_an_error_or_the_draws_of_one_mix() {
    for (rows, width) in [(1, 3), (1, 100), (1, 1000), (1, 2000), (8, 3), (8, 100)] {
        let results = |ends, each| results_while_rewritten(ends, rows, width, each);
        let last = width - 1;
        // The greatest goes away, or a far greater one comes, or a NaN.
        assert_eq!(results([(-1e3, -1e3), (-2e3, -2e3), (0.0, -3e3)], 1), [[0], [last]]);
        assert_eq!(results([(0.0, 0.0), (-99.0, -99.0), (-3e3, 1400.0)], 1), [[0], [last]]);
        assert_eq!(results([(-1e3, -1e3), (-2e3, -2e3), (0.0, f64::NAN)], 1), [[last]]);
        // A later tier must not see what would have changed an earlier one.
        let pairs = results([(0.0, 0.0), (-1e3, -1e3), (-2e3, 5e3)], 2);
        assert_eq!(pairs, [[0, 1], [last, 0]]);
    }
}
