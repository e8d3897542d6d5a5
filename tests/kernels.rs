//! Bulk draws equal single ones on every path of every kernel. These tests are the ones to run on
//! another CPU or an emulator, so they are wide and light.

use std::fmt::Debug;
use std::num::NonZero;

use aliastable::*;

// The lengths at which a call changes its path, by their names in `src/`.
const FEW: usize = 24;
const GROUP: usize = 64;
const TILE: usize = 1024;
const LONG: usize = 2 * TILE;
const BATCH: usize = 256;
const CROWD: usize = 256;
const WIDEST: usize = 256;
/// An urn's smaller batches.
const SMALL_BATCHES: [usize; 2] = [8, 32];

const TWO: Option<NonZero<usize>> = NonZero::new(2);

fn around(edges: &[usize]) -> impl Iterator<Item = usize> {
    edges.iter().flat_map(|&edge| edge - 1..=edge + 1)
}

/// Weights that fall off as 1 / rank, out of order, with a zero in every seven.
fn uneven(len: usize) -> Vec<f64> {
    (0..len).map(|i| f64::from(i % 7 != 5) / (1 + i * 7919 % len) as f64).collect()
}

/// It starts in the middle of an AES block, and soon carries past 32 bits.
fn stream() -> Stream {
    let mut stream = Stream::new(5);
    stream.set_position((1 << 32) - 77).unwrap();
    stream
}

fn singles(count: usize, mut draw: impl FnMut(usize, &mut Stream) -> usize) -> Vec<usize> {
    let mut stream = stream();
    (0..count).map(|place| draw(place, &mut stream)).collect()
}

/// Checks one call's draws and the positions that it takes, unless `T` is too narrow for them.
#[track_caller]
fn check<T: Integer + TryFrom<usize> + PartialEq + Debug>(
    outcomes: usize,
    expected: &[usize],
    fill: impl FnOnce(&mut Stream, &mut [T]) -> Result<()>,
) {
    let Ok(last) = T::try_from(outcomes - 1) else { return };
    let (mut out, mut moved) = (vec![last; expected.len()], stream());
    fill(&mut moved, &mut out).unwrap();
    let wrong = out.iter().zip(expected).position(|(&a, &b)| T::try_from(b).ok() != Some(a));
    assert_eq!(wrong, None, "{} draws from {outcomes} outcomes", out.len());
    assert_eq!(moved.position() - stream().position(), out.len() as u64);
}

macro_rules! check_every_width {
    ($outcomes:expr, $expected:expr, $fill:expr) => {
        check::<u8>($outcomes, $expected, $fill);
        check::<i16>($outcomes, $expected, $fill);
        check::<u32>($outcomes, $expected, $fill);
        check::<i64>($outcomes, $expected, $fill);
    };
}

fn all_classes(weights: &[f64]) -> [Table; 4] {
    [
        Vose::new(weights).unwrap().into(),
        RobinHood::new(weights).unwrap().into(),
        SquareHistogram::new(weights).unwrap().into(),
        CondensedTable::new(weights).unwrap().into(),
    ]
}

#[test]
fn tables() {
    let in_a_register_or_just_not = [1, 2, 5, 8, 9, 16, 17].map(uneven);
    let condensed = [
        vec![0.999, 0.001],                   // The first place, as runs in a register.
        uneven(24),                           // The first place, with too many runs.
        [vec![1.0; 700], vec![1e5]].concat(), // The first place, past a byte.
        uneven(256),                          // All places.
        uneven(5000),                         // All places, and much left over.
        Vec::from_iter((0..99_000).map(|i| f64::from(50 + i % 9))), // No digits, many near-ties.
    ];
    for weights in in_a_register_or_just_not.iter().chain(&condensed) {
        for table in all_classes(weights) {
            let expected = singles(2 * LONG + 1, |_, stream| table.draw(stream));
            assert!(expected.iter().all(|&draw| weights[draw] > 0.0));
            for count in around(&[1, FEW, GROUP, TILE, LONG, 2 * LONG]) {
                check_every_width!(table.len(), &expected[..count], |s, out| table.fill(s, out));
            }
        }
    }
}

#[test]
fn builds_keep_the_promise_from_weights_and_from_logs() {
    for weights in around(&[8, 16, GROUP, 256, 5000]).map(uneven) {
        let (total, logs) = (weights.iter().sum::<f64>(), weights.iter().map(|w| w.ln() - 3.0));
        for table in
            all_classes(&weights).into_iter().chain([Vose::from_logs(logs).unwrap().into()])
        {
            for (p, weight) in table.probabilities().unwrap().into_iter().zip(&weights) {
                // The sum and the logarithms above are rounded too.
                assert!((p - weight / total).abs() <= 1e-13 * p, "{table:?}");
            }
        }
    }
}

#[test]
fn rows() {
    let rows = Vec::from_iter((1..=70).map(uneven));
    let indptr = Vec::from_iter((0..=70).map(|row| row * (row + 1) / 2));
    let indices = Vec::from_iter((1..=70).flat_map(|len| 0..len));
    let graph = RowTables::from_csr(&indptr, &indices, rows.concat()).unwrap();
    let edges = RowTables::from_edges(&indptr, rows.concat()).unwrap();
    let tables = Vec::from_iter(rows.iter().map(|row| Vose::new(row).unwrap()));
    for (count, each) in around(&[1, FEW, GROUP, TILE]).flat_map(|count| [(count, 1), (count, 3)]) {
        let ids = Vec::from_iter((0..count).map(|place| place * 11 % 70));
        let position = |place: usize, stream: &mut Stream| {
            indptr[ids[place / each]] + tables[ids[place / each]].draw(stream)
        };
        let positions = singles(count * each, position);
        check_every_width!(indices.len(), &positions, |s, out| edges.fill(s, &ids, None, out));

        let one_by_one = singles(count * each, |place, stream| {
            let mut draw = [0];
            graph.fill(stream, &[ids[place / each]], None, &mut draw).map(|()| draw[0]).unwrap()
        });
        check_every_width!(70, &one_by_one, |s, out| graph.fill(s, &ids, None, out));
    }
}

#[test]
fn urns() {
    for len in around(&[2, 8, 32, 64, 512, 5000]) {
        let urn = Urn::new(uneven(len)).unwrap();
        let expected = singles(2 * BATCH + 1, |_, stream| urn.draw(stream).unwrap());
        assert!(expected.iter().all(|&draw| urn.weights()[draw] > 0.0));
        for count in around(&SMALL_BATCHES).chain(around(&[1, BATCH, 2 * BATCH])) {
            check_every_width!(len, &expected[..count], |s, out| urn.fill(s, out));
        }
    }
}

#[test]
fn a_row_of_an_urn_starts_as_any_longer_one_does() {
    for (len, distinct) in [(400, true), (400, false), (5000, true)] {
        let (urn, exclude) =
            (Urn::new(uneven(len)).unwrap(), Exclusions::new(&[0, 9, 399]).unwrap());
        let rules = |row_len| Rules { row_len, distinct, exclude: exclude.clone() };
        let mut longest = vec![0; 330];
        urn.fill_by(&mut stream(), &rules(330), &mut longest, None).unwrap();
        for (place, draw) in longest.iter().enumerate() {
            assert!(urn.weights()[*draw] > 0.0 && ![0, 9, 399].contains(draw));
            assert!(!(distinct && longest[..place].contains(draw)));
        }
        for count in around(&SMALL_BATCHES).chain(around(&[2, BATCH])) {
            let rules = rules(count);
            check_every_width!(len, &longest[..count], |s, out| urn.fill_by(s, &rules, out, None));
        }
    }
}

#[test]
fn one_shot_rows() {
    for (width, rows) in
        around(&[2, 8, 32, WIDEST]).flat_map(|w| [1, 7, 8, 9, 33, 257].map(|r| (w, r)))
    {
        let mut weights = uneven(width * rows);
        weights.iter_mut().step_by(width).for_each(|first| *first += 0.01);
        let logs = Vec::from_iter(weights.iter().map(|weight| weight.ln() as f32));
        let urns = Vec::from_iter(weights.chunks(width).map(|row| Urn::new(row).unwrap()));
        let log_rows =
            Vec::from_iter(logs.chunks(width).map(|row| OneShot::from_logs(row, width).unwrap()));
        for each in [1, 3] {
            let batch = OneShot::new(&weights, width).unwrap();
            let expected = singles(rows * each, |place, s| urns[place / each].draw(s).unwrap());
            check_every_width!(width, &expected, |s, out| batch.fill(s, out));

            let batch = OneShot::from_logs(&logs, width).unwrap();
            let expected = singles(rows * each, |place, s| log_rows[place / each].draw(s).unwrap());
            check::<u16>(width, &expected, |s, out| batch.fill(s, out));
        }
    }
}

#[test]
fn walks() {
    let graph = RowTables::from_dense(uneven(40 * 40), 40).unwrap();
    for (p, q) in [(1.0, 1.0), (0.5, 2.0), (4.0, 0.25), (1e-6, 1e6)] {
        let (bias, starts) = (Node2Vec { p, q }, Vec::from_iter((0..=CROWD).map(|i| i % 40)));
        for length in [1, 2, 9, 33] {
            let (mut nodes, mut stream) = (vec![0i8; starts.len() * length], stream());
            for (start, walk) in starts.chunks(1).zip(nodes.chunks_mut(length)) {
                graph.fill_walks(&mut stream, start, bias, walk).unwrap();
            }
            let nodes = Vec::from_iter(nodes.into_iter().map(|node| node as usize));
            for count in around(&[8, CROWD]) {
                let (starts, expected) = (&starts[..count], &nodes[..count * length]);
                check::<i16>(40, expected, |s, out| graph.fill_walks(s, starts, bias, out));
                check::<i64>(40, expected, |s, out| graph.fill_walks(s, starts, bias, out));
            }
        }
    }
}

/// Each call is just long enough to be given a second thread, where there is a second CPU.
#[test]
fn threads_change_nothing() {
    #[track_caller]
    fn on_threads(calls: impl FnOnce()) {
        let before = aliastable::helpers_called();
        calls();
        let has_one_cpu = std::thread::available_parallelism().is_ok_and(|cpus| cpus.get() == 1);
        assert!(has_one_cpu || aliastable::helpers_called() > before, "no thread was started");
    }

    #[track_caller]
    fn check_threads(
        count: usize,
        fill: impl Fn(&mut Stream, &mut [i16], Option<NonZero<usize>>) -> Result<()>,
    ) {
        let mut alone = vec![0; count];
        fill(&mut stream(), &mut alone, NonZero::new(1)).unwrap();
        let expected = Vec::from_iter(alone.into_iter().map(|draw| draw as usize));
        on_threads(|| check(200, &expected, |s, out| fill(s, out, TWO)));
    }

    for table in all_classes(&uneven(200)) {
        let expected = singles(1_050_001, |_, stream| table.draw(stream));
        on_threads(|| check::<u8>(200, &expected, |s, out| table.fill_parallel(s, out, TWO)));
    }

    let (weights, ids) = (uneven(200 * 200), Vec::from_iter((0..7001).map(|i| i % 200)));
    let (graph, bias) =
        (RowTables::from_dense(&weights, 200).unwrap(), Node2Vec { p: 2.0, q: 0.5 });
    check_threads(7001 * 5, |s, out, n| graph.fill_parallel(s, &ids, None, out, n));
    check_threads(7001 * 5, |s, out, n| graph.fill_walks_parallel(s, &ids, bias, out, n));

    let (urn, batch) = (Urn::new(uneven(200)).unwrap(), OneShot::new(&weights, 200).unwrap());
    let exclude = Exclusions::for_rows(&Vec::from_iter(0..=7001), &ids).unwrap();
    let rules = Rules { row_len: 5, distinct: true, exclude };
    check_threads(7001 * 5, |s, out, n| urn.fill_parallel(s, out, n));
    check_threads(7001 * 5, |s, out, n| urn.fill_by(s, &rules, out, n));
    check_threads(200 * 165, |s, out, n| batch.fill_parallel(s, out, n));
    check_threads(200 * 165, |s, out, n| batch.fill_distinct_parallel(s, out, n));
}
