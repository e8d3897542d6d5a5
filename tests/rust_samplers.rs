//! The Rust interface of urns, one-shot draws, log-weights and walks.

use aliastable::*;

const NEVER: f64 = f64::NEG_INFINITY;

/// The error of a call that must leave the stream and `out` as they were.
#[track_caller]
fn refusal(count: usize, fill: impl FnOnce(&mut Stream, &mut [i8]) -> Result<()>) -> Error {
    let (mut stream, mut out) = (Stream::new(1), vec![-7; count]);
    let error = fill(&mut stream, &mut out).unwrap_err();
    assert_eq!((stream, out), (Stream::new(1), vec![-7; count]));
    error
}

fn draws(count: usize, fill: impl FnOnce(&mut Stream, &mut [i8]) -> Result<()>) -> Vec<i8> {
    let mut out = vec![-7; count];
    fill(&mut Stream::new(1), &mut out).map(|()| out).unwrap()
}

#[test]
fn an_urn_follows_its_writes_and_its_clone_does_not() {
    let mut urn = Urn::new([0, 0, 0]).unwrap();
    let clone = urn.clone();
    assert_eq!((urn.len(), urn.total(), urn.min_weight()), (3, 0.0, Ok(f64::INFINITY)));
    urn.set(0, 2u8).unwrap();
    urn.set_many(&[2, 2], &[9.0, 6.0]).unwrap();
    assert_eq!(
        (urn.weights(), urn.total(), urn.min_weight()),
        (&[2.0, 0.0, 6.0][..], 8.0, Ok(2.0))
    );
    assert_eq!(urn, Urn::from_slice(&[2, 0, 6]).unwrap());
    assert_ne!(urn, clone);
    assert_eq!([0.0, 0.2, 0.25, 1.0].map(|u| urn.quantile(u).unwrap()), [0, 0, 2, 2]);
}

/// A generator that gives these words.
struct Words(std::vec::IntoIter<u64>);

impl rand::TryRng for Words {
    type Error = std::convert::Infallible;

    fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
        Ok(self.0.next().expect("the draw takes no more words than it needs"))
    }

    fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
        panic!("an urn takes whole words")
    }

    fn try_fill_bytes(&mut self, _: &mut [u8]) -> Result<(), Self::Error> {
        panic!("an urn takes whole words")
    }
}

#[test]
fn an_urn_reads_a_generator_to_128_bits_and_tries_again_in_spare_room() {
    let draw = |weights: &[f64], words: &[u64]| {
        let mut words = Words(Vec::from(words).into_iter());
        let outcome = Urn::new(weights).unwrap().draw_rng(&mut words);
        assert_eq!(words.0.len(), 0);
        outcome
    };
    let (rare, last) = ([2f64.powi(-80), 0.0, 1.0], u64::MAX);
    assert_eq!(draw(&rare, &[0, 1 << 47]), Ok(0));
    assert_eq!(draw(&rare, &[0, 1 << 49]), Ok(2));
    assert_eq!(draw(&[1.0, 3.0], &[last / 5, 0]), Ok(0));
    assert_eq!(draw(&[1.0, 3.0], &[last, last, last / 3, 0]), Ok(1));
    assert_eq!(draw(&[0.0], &[]), Err(Error::AllZero));
}

#[test]
fn a_refused_write_changes_nothing() {
    let mut urn = Urn::new([1, 2, 3]).unwrap();
    let (fresh, fault) = (urn.clone(), WeightFault::NaN);
    assert_eq!(urn.min_weight(), Ok(1.0));
    assert_eq!(urn.set(3, 1), Err(Error::NoSuchOutcome { outcome: 3, len: 3 }));
    assert_eq!(urn.set_many(&[0, -1], &[5, 5]), Err(Error::NoSuchOutcome { outcome: -1, len: 3 }));
    assert_eq!(
        urn.set_many(&[0, 2], &[5.0, f64::NAN]),
        Err(Error::BadWeight { position: 2, fault })
    );
    assert_eq!(urn.set_many(&[0, 0, 1], &[f64::MAX; 3]), Err(Error::Overflow { row: None }));
    assert!(matches!(urn.set_many(&[0, 1], &[5]), Err(Error::Mismatch(_))));
    assert_eq!((&urn, urn.total(), urn.min_weight()), (&fresh, 6.0, Ok(1.0)));
    assert_eq!(
        draws(3, |s, out| urn.fill_distinct(s, out)),
        draws(3, |s, out| fresh.fill_distinct(s, out))
    );
}

#[test]
fn a_refused_draw_from_an_urn_changes_nothing() {
    let (urn, empty) = (Urn::new([1, 0, 3]).unwrap(), Urn::new([0]).unwrap());
    let by = |count, row_len, exclude: Result<Exclusions>| {
        let rules = Rules { row_len, distinct: true, exclude: exclude.unwrap() };
        refusal(count, |s, out| urn.fill_by(s, &rules, out, None))
    };
    let too_few = |row, wanted, left| Error::TooFew { row, wanted, left };
    assert_eq!(refusal(3, |s, out| urn.fill_distinct(s, out)), too_few(None, 3, 2));
    assert_eq!(by(2, 2, Exclusions::new(&[0, 1])), too_few(None, 2, 1));
    assert_eq!(by(4, 2, Exclusions::for_rows(&[0, 1, 2], &[1, 2])), too_few(Some(1), 2, 1));
    for outcome in [-1, 3, 1 << 32] {
        assert_eq!(by(1, 1, Exclusions::new(&[outcome])), Error::NoSuchOutcome { outcome, len: 3 });
    }
    for (count, row_len) in [(3, 2), (1, 0)] {
        assert!(matches!(by(count, row_len, Ok(Exclusions::default())), Error::Mismatch(_)));
    }
    assert!(matches!(by(2, 1, Exclusions::for_rows(&[0, 1], &[1])), Error::Mismatch(_)));

    assert_eq!(refusal(2, |s, out| empty.fill(s, out)), Error::AllZero);
    assert_eq!(refusal(0, |s, _| empty.draw(s).map(drop)), Error::AllZero);
    let wide = Urn::new([1; 129]).unwrap();
    assert_eq!(refusal(2, |s, out| wide.fill(s, out)), Error::TooNarrow { value: 128 });
    assert_eq!(urn.fill_quantiles(&[0.5, 1.5], &mut [0; 2]), Err(Error::NotAShare { position: 1 }));
}

#[test]
fn exclusions_ignore_order_and_repeats_and_check_their_rows() {
    assert_eq!(Exclusions::new(&[3, 1, 3]), Exclusions::new(&[1u8, 3]));
    let exclude = Exclusions::for_rows(&[0, 3, 5, 8], &[2, 1, 2, 0, 2, 1, 0, 0]);
    assert_eq!(exclude, Exclusions::for_rows(&[0, 2, 4, 6], &[1, 2, 0, 2, 0, 1]));
    let (urn, exclude) = (Urn::new([1, 2, 3]).unwrap(), exclude.unwrap());
    let rules = Rules { row_len: 2, exclude, ..Rules::default() };
    assert_eq!(draws(6, |s, out| urn.fill_by(s, &rules, out, None)), [0, 0, 1, 1, 2, 2]);
    for indptr in [&[][..], &[1, 2], &[0, 1], &[0, 3], &[0, 2, 1, 2], &[0, -1, 2]] {
        assert!(matches!(Exclusions::for_rows(indptr, &[0, 1]), Err(Error::Mismatch(_))));
    }
}

#[test]
fn a_refused_one_shot_draw_changes_nothing() {
    assert_eq!(OneShot::new(&[1], 0).unwrap_err(), Error::NoOutcomes);
    assert!(matches!(OneShot::new(&[1, 2, 3], 2), Err(Error::Mismatch(_))));

    let plain = |weights: [f64; 4], count| {
        refusal(count, |s, out| OneShot::new(&weights, 2)?.fill_distinct(s, out))
    };
    let bad = |fault| Error::BadEntry { row: 1, column: 0, fault };
    assert_eq!(plain([1.0, 1.0, -1.0, 1.0], 2), bad(WeightFault::Negative));
    assert_eq!(plain([1.0, 1.0, f64::MAX, f64::MAX], 2), Error::Overflow { row: Some(1) });
    assert_eq!(plain([1.0, 1.0, 0.0, 1.0], 4), Error::TooFew { row: Some(1), wanted: 2, left: 1 });
    assert!(matches!(plain([1.0; 4], 3), Error::Mismatch(_)));

    let logs = OneShot::from_logs(&[-1.0, NEVER, f64::INFINITY, 0.0], 2).unwrap();
    assert_eq!(refusal(2, |s, out| logs.fill(s, out)), bad(WeightFault::Infinite));
    let two_rows = OneShot::new(&[1, 1], 1).unwrap();
    assert!(matches!(refusal(0, |s, _| two_rows.draw(s).map(drop)), Error::Mismatch(_)));
}

#[test]
fn distinct_one_shot_draws_are_an_urns_and_outlast_underflow() {
    let (batch, urn) = (OneShot::new(&[1, 2, 3, 4, 5], 5).unwrap(), Urn::new(1..=5).unwrap());
    assert_eq!(
        draws(5, |s, out| batch.fill_distinct(s, out)),
        draws(5, |s, out| urn.fill_distinct(s, out))
    );
    let logs = OneShot::from_logs(&[0, -1000, -2000, -2000, 0, -1000], 3).unwrap();
    assert_eq!(draws(6, |s, out| logs.fill_distinct(s, out)), [0, 1, 2, 1, 2, 0]);
}

#[test]
fn every_constructor_has_a_twin_for_logs() {
    let (logs, weights, indptr, indices) = ([-900.0, NEVER, -900.0], [1, 0, 1], [0, 3], [4, 0, 2]);
    assert_eq!(Vose::from_logs(logs).unwrap(), Vose::new(weights).unwrap());
    assert_eq!(RobinHood::from_logs(logs).unwrap(), RobinHood::new(weights).unwrap());
    assert_eq!(SquareHistogram::from_logs(logs).unwrap(), SquareHistogram::new(weights).unwrap());
    assert_eq!(CondensedTable::from_logs(logs).unwrap(), CondensedTable::new(weights).unwrap());
    for (from_logs, plain) in [
        (RowTables::from_log_dense(logs, 3), RowTables::from_dense(weights, 3)),
        (RowTables::from_log_edges(&indptr, logs), RowTables::from_edges(&indptr, weights)),
        (
            RowTables::from_log_csr(&indptr, &indices, logs),
            RowTables::from_csr(&indptr, &indices, weights),
        ),
    ] {
        assert_eq!(from_logs.unwrap(), plain.unwrap());
    }
    assert_eq!(Vose::from_logs([NEVER]), Err(Error::AllZero));
    let fault = WeightFault::NaN;
    assert_eq!(Vose::from_logs([-1.0, f64::NAN]), Err(Error::BadWeight { position: 1, fault }));
}

#[test]
fn a_refused_walk_changes_nothing() {
    let (path, none) = (RowTables::from_dense([0, 1, 0, 0], 2).unwrap(), Node2Vec::default());
    assert_eq!(draws(6, |s, out| path.fill_walks(s, &[0, 1], none, out)), [0, 1, -1, 1, -1, -1]);

    let walk = |graph: &RowTables, starts: &[i64], bias| {
        refusal(4, |s, out| graph.fill_walks(s, starts, bias, out))
    };
    for row in [-1, 2] {
        assert_eq!(walk(&path, &[0, row], none), Error::NoSuchRow { row, rows: 2 });
    }
    for (error, reason) in [
        (walk(&path, &[0, 1, 0], none), "as many"),
        (walk(&path, &[], none), "as many"),
        (walk(&path, &[0], Node2Vec { p: 0.0, q: 1.0 }), "p must"),
        (walk(&path, &[0], Node2Vec { p: 1.0, q: f64::NAN }), "q must"),
        (walk(&RowTables::from_dense([1, 1], 2).unwrap(), &[0], none), "past the last row"),
        (walk(&RowTables::from_edges(&[0, 1], [1]).unwrap(), &[0], none), "edge numbers"),
        (refusal(0, |s, _| path.fill_walks(s, &[0], none, &mut [0u8; 2])), "signed"),
    ] {
        assert!(error.to_string().contains(reason), "{error}");
    }
}
