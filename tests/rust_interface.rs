//! What only Rust's users meet. The Python tests cover the core that both languages share.

use std::convert::Infallible;
use std::io::{self, ErrorKind, Read};

use aliastable::*;
use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;

fn all_classes<W: Weight>(weights: &[W]) -> [Table; 4] {
    [
        Vose::new(weights).unwrap().into(),
        RobinHood::new(weights).unwrap().into(),
        SquareHistogram::new(weights).unwrap().into(),
        CondensedTable::new(weights).unwrap().into(),
    ]
}

#[test]
fn types_can_be_shared() {
    fn shared<T: Send + Sync + Clone + std::fmt::Debug>() {}
    shared::<(Vose, RobinHood, SquareHistogram, CondensedTable, Table, RowTables, Stream, Error)>();
    shared::<(Urn, Rules, Exclusions, OneShot<f32>, Node2Vec, Method)>();
}

#[test]
fn every_type_of_weight_gives_one_table() {
    let expected = Vose::new([3.0, 0.0, 1.0]).unwrap().to_bytes();
    assert_eq!(Vose::new([3f32, 0.0, 1.0]).unwrap().to_bytes(), expected);
    assert_eq!(Vose::new([3i8, 0, 1]).unwrap().to_bytes(), expected);
    assert_eq!(Vose::new([3u128 << 126, 0, 1 << 126]).unwrap().to_bytes(), expected);
}

#[test]
fn any_iterator_gives_that_table_too() {
    let (weights, expected) = (Vec::from_iter(0..300), Vose::new(0..300).unwrap());
    let mut rest = weights.iter();
    for table in [
        Vose::new(&weights),
        Vose::new(&weights[..]),
        Vose::new(weights.clone()),
        Vose::new(weights.iter().map(|&weight| f64::from(weight))),
        Vose::new((0..999).filter(|&weight| weight < 300)),
        Vose::new(std::iter::from_fn(|| rest.next())),
    ] {
        assert_eq!(table.unwrap(), expected);
    }
    let unsized_weights = || (0..999).filter(|&weight| weight < 300);
    assert_eq!(Urn::new(unsized_weights()).unwrap(), Urn::from_slice(&weights).unwrap());
    let rows = RowTables::from_dense(&weights, 3).unwrap();
    assert_eq!(RowTables::from_dense(unsized_weights(), 3).unwrap(), rows);
    assert_eq!(Vose::new(std::iter::empty::<f64>()), Err(Error::NoOutcomes));
    assert_eq!(Vose::new(0..1u32 << 31), Err(Error::TooManyOutcomes));
}

#[test]
fn equal_means_the_same_method_and_draws() {
    let tables = all_classes(&[1, 2, 5]);
    let methods =
        [Method::Vose, Method::RobinHood, Method::SquareHistogram, Method::CondensedTable];
    assert_eq!(tables.each_ref().map(Table::method), methods);
    assert_eq!(tables, all_classes(&[2, 4, 10]));
    for (table, other) in tables.iter().zip(all_classes(&[2, 1, 5])) {
        assert_eq!(tables.iter().filter(|&each| each == table).count(), 1);
        assert_eq!(table, &Table::from_bytes(&table.to_bytes().unwrap()).unwrap());
        assert_ne!(table, &other);
    }
    let rows =
        |indptr: &[u8], indices: &[u8]| RowTables::from_csr(indptr, indices, [1, 1]).unwrap();
    assert_eq!(rows(&[0, 2], &[0, 1]), rows(&[0, 2], &[1, 0]));
    assert_ne!(rows(&[0, 2], &[0, 1]), rows(&[0, 2], &[0, 2]));
    assert_ne!(rows(&[0, 2, 2], &[0, 1]), rows(&[0, 0, 2], &[0, 1]));
}

#[test]
fn accept_and_alias_add_up_to_the_weights() {
    let [alias_tables @ .., condensed] = all_classes(&[1, 2, 0, 5]);
    for table in alias_tables {
        let mut weights = [0.0; 4];
        for (own, (accept, alias)) in
            table.accept().unwrap().into_iter().zip(table.alias().unwrap()).enumerate()
        {
            weights[own] += 2.0 * accept;
            weights[alias] += 2.0 * (1.0 - accept);
        }
        assert_eq!(weights, [1.0, 2.0, 0.0, 5.0], "{table:?}");
    }
    assert!(condensed.accept().is_err() && condensed.alias().is_err());
}

#[test]
fn errors_are_typed() {
    let error = |weights: &[f64]| Vose::new(weights).unwrap_err();
    assert_eq!(error(&[]), Error::NoOutcomes);
    assert_eq!(error(&[0.0, -0.0]), Error::AllZero);
    assert_eq!(
        error(&[1.0, f64::NAN, -1.0]),
        Error::BadWeight { position: 1, fault: WeightFault::NaN }
    );

    let fault = WeightFault::Negative;
    let bad_entry = |row, column| Err(Error::BadEntry { row, column, fault });
    assert_eq!(RowTables::from_dense([1, 0, 0, -1], 2).map(drop), bad_entry(1, 1));
    assert_eq!(RowTables::from_edges(&[0, 1, 3], [1, 0, -1]).map(drop), bad_entry(1, 1));
    assert_eq!(RowTables::from_csr(&[0, 2], &[7, 7], [3, -1]).map(drop), bad_entry(0, 7));
    assert!(matches!(RowTables::from_dense([1, 2, 3], 2), Err(Error::Mismatch(_))));

    let bytes = RobinHood::new([1]).unwrap().to_bytes().unwrap();
    assert!(RobinHood::from_bytes(&bytes).is_ok());
    assert_eq!(Vose::from_bytes(&bytes).unwrap_err(), FormatFault::OtherType("RobinHood").into());
}

#[test]
fn a_refused_fill_changes_nothing() {
    let (table, mut stream, mut out) = (Vose::new([1; 129]).unwrap(), Stream::new(1), [-1i8; 3]);
    assert_eq!(table.fill(&mut stream, &mut out), Err(Error::TooNarrow { value: 128 }));
    let rows = RowTables::from_dense([1, 1], 1).unwrap();
    assert!(rows.fill(&mut stream, &[0, 1], None, &mut out).is_err());
    assert!(rows.fill(&mut stream, &[0; 0], None, &mut out).is_err());
    assert_eq!((stream.position(), out), (0, [-1; 3]));

    assert_eq!(stream.set_position(1 << 63), Err(Error::EndOfStream));
    stream.set_position((1 << 63) - 2).unwrap();
    assert_eq!(table.fill(&mut stream, &mut [0u8; 3]), Err(Error::EndOfStream));
}

#[test]
fn a_stream_takes_its_key_from_any_generator() {
    let table = Vose::new([1; 1000]).unwrap();
    let first_draws = |mut stream: Stream| [(); 8].map(|()| table.draw(&mut stream));
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let twin = first_draws(Stream::from_rng(&mut rng.clone()));
    assert_eq!(first_draws(Stream::from_rng(&mut rng)), twin);
    assert_ne!(first_draws(Stream::from_rng(&mut rng)), twin);
}

fn samples(distribution: impl Distribution<usize>) -> Vec<usize> {
    distribution.sample_iter(Xoshiro256PlusPlus::seed_from_u64(1)).take(5000).collect()
}

#[test]
fn each_named_type_is_the_distribution_of_its_table() {
    let weights = Vec::from_iter(0..500);
    let named = [
        samples(Vose::new(&weights).unwrap()),
        samples(RobinHood::new(&weights).unwrap()),
        samples(SquareHistogram::new(&weights).unwrap()),
        samples(CondensedTable::new(&weights).unwrap()),
    ];
    assert_eq!(named, all_classes(&weights).map(samples));
}

#[cfg(feature = "bridge")]
#[test]
fn so_is_a_shared_table() {
    for table in all_classes(&Vec::from_iter(0..500)) {
        assert_eq!(samples(bridge::SharedTable::from(table.clone())), samples(table));
    }
}

#[test]
fn distributions_fit() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for table in all_classes(&[1, 2, 0, 5, 2]) {
        let mut counts = [0.0; 5];
        (&table).sample_iter(&mut rng).take(200_000).for_each(|draw| counts[draw] += 1.0);
        for (count, expected) in counts.into_iter().zip([2e4, 4e4, 0.0, 1e5, 4e4f64]) {
            assert!((count - expected).abs() <= 5.0 * expected.sqrt(), "{table:?}: {counts:?}");
        }
    }
}

/// Gives the bits of one number in [0, 1), as 32 and then 64.
struct Exactly(f64);

impl rand::TryRng for Exactly {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.0 * 2f64.powi(32)) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok((self.0 * 2f64.powi(96)) as u128 as u64)
    }

    fn try_fill_bytes(&mut self, _: &mut [u8]) -> Result<(), Infallible> {
        unreachable!()
    }
}

#[test]
fn a_distribution_resolves_far_more_than_its_first_word() {
    for table in &all_classes(&[1e-15, 1.0, 0.0])[..3] {
        assert_eq!(table.sample(&mut Exactly(0.999e-15)), 0);
        assert_eq!(table.sample(&mut Exactly(1.001e-15)), 1);
        let edge = 2.0 / 3.0f64;
        for u in [edge.next_down(), edge, edge.next_up(), 1.0f64.next_down()] {
            assert_eq!(table.sample(&mut Exactly(u)), 1);
        }
    }
}

#[test]
fn a_single_draw_from_a_row_is_what_fill_gives() {
    let (indptr, weights) = ([0, 3, 3, 5, 9], [1, 0, 5, 0, 0, 2, 7, 1, 1]);
    let by_index = RowTables::from_csr(&indptr, &[9, 8, 7, 6, 5, 4, 3, 2, 1], weights);
    for rows in [by_index.unwrap(), RowTables::from_edges(&indptr, weights).unwrap()] {
        let (mut stream, mut twin) = (Stream::new(1), Stream::new(1));
        for row in [0, 1, 2, 3, 4, usize::MAX].repeat(200) {
            let mut out = [0];
            let expected = rows.fill(&mut twin, &[row], None, &mut out).map(|()| out[0]);
            assert_eq!(expected.is_ok(), row == 0 || row == 3);
            assert_eq!((rows.draw(&mut stream, row), &stream), (expected, &twin));
        }
    }
}

#[test]
fn a_row_resolves_as_much_from_any_generator() {
    let rows = RowTables::from_dense([0.0, 0.0, 0.0, 0.0, 1e-15, 1.0], 3).unwrap();
    assert_eq!(rows.draw_rng(&mut Exactly(0.999e-15), 1), Ok(1));
    assert_eq!(rows.draw_rng(&mut Exactly(1.001e-15), 1), Ok(2));
    assert_eq!(rows.draw_rng(&mut Exactly(0.5), 0), Err(Error::EmptyRow { row: 0 }));
}

/// Is interrupted at every other read, and otherwise gives one byte.
struct Stuttering<'a>(&'a [u8], bool);

impl Read for Stuttering<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 { Err(ErrorKind::Interrupted.into()) } else { self.0.read(&mut buffer[..1]) }
    }
}

#[test]
fn a_bit_source_wraps_any_reader() {
    let (table, mut bytes) = (Vose::new([1, 2, 5]).unwrap(), [0; 200]);
    Xoshiro256PlusPlus::seed_from_u64(1).fill_bytes(&mut bytes);
    let (mut bulk, mut source) = ([0usize; 1000], BitSource::new(Stuttering(&bytes, false)));
    BitSource::new(&bytes[..]).fill(&table, &mut bulk).unwrap();
    assert_eq!(bulk, std::array::from_fn(|_| source.draw(&table).unwrap()));
    assert_eq!(source.fill(&table, &mut bulk).unwrap_err().kind(), ErrorKind::UnexpectedEof);
    assert_eq!(source.bits_read(), 1600);
}
