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
}

#[test]
fn every_type_of_weight_gives_one_table() {
    let expected = Vose::new(&[3.0, 0.0, 1.0]).unwrap().to_bytes();
    assert_eq!(Vose::new(&[3f32, 0.0, 1.0]).unwrap().to_bytes(), expected);
    assert_eq!(Vose::new(&[3i8, 0, 1]).unwrap().to_bytes(), expected);
    assert_eq!(Vose::new(&[3u128 << 126, 0, 1 << 126]).unwrap().to_bytes(), expected);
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
    assert_eq!(RowTables::from_dense(&[1, 0, 0, -1], 2).map(drop), bad_entry(1, 1));
    assert_eq!(RowTables::from_edges(&[0, 1, 3], &[1, 0, -1]).map(drop), bad_entry(1, 1));
    assert_eq!(RowTables::from_csr(&[0, 2], &[7, 7], &[3, -1]).map(drop), bad_entry(0, 7));
    assert!(matches!(RowTables::from_dense(&[1, 2, 3], 2), Err(Error::Mismatch(_))));

    let bytes = RobinHood::new(&[1]).unwrap().to_bytes().unwrap();
    assert!(RobinHood::from_bytes(&bytes).is_ok());
    assert_eq!(Vose::from_bytes(&bytes).unwrap_err(), FormatFault::OtherType("RobinHood").into());
}

#[test]
fn a_refused_fill_changes_nothing() {
    let (table, mut stream, mut out) = (Vose::new(&[1; 129]).unwrap(), Stream::new(1), [-1i8; 3]);
    assert_eq!(table.fill(&mut stream, &mut out), Err(Error::TooNarrow { value: 128 }));
    let rows = RowTables::from_dense(&[1, 1], 1).unwrap();
    assert!(rows.fill(&mut stream, &[0, 1], None, &mut out).is_err());
    assert!(rows.fill(&mut stream, &[0; 0], None, &mut out).is_err());
    assert_eq!((stream.position(), out), (0, [-1; 3]));

    assert_eq!(stream.set_position(1 << 63), Err(Error::EndOfStream));
    stream.set_position((1 << 63) - 2).unwrap();
    assert_eq!(table.fill(&mut stream, &mut [0u8; 3]), Err(Error::EndOfStream));
}

#[test]
fn threads_and_single_draws_change_nothing() {
    for table in all_classes(&Vec::from_iter(0..500)) {
        let (mut draws, mut stream) = (vec![0u16; 400_001], Stream::new(3));
        table.fill_parallel(&mut Stream::new(3), &mut draws, None).unwrap();
        assert!(draws.iter().all(|&draw| usize::from(draw) == table.draw(&mut stream)));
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
    let (table, mut bytes) = (Vose::new(&[1, 2, 5]).unwrap(), [0; 200]);
    Xoshiro256PlusPlus::seed_from_u64(1).fill_bytes(&mut bytes);
    let (mut bulk, mut source) = ([0usize; 1000], BitSource::new(Stuttering(&bytes, false)));
    BitSource::new(&bytes[..]).fill(&table, &mut bulk).unwrap();
    assert_eq!(bulk, std::array::from_fn(|_| source.draw(&table).unwrap()));
    assert_eq!(source.fill(&table, &mut bulk).unwrap_err().kind(), ErrorKind::UnexpectedEof);
    assert_eq!(source.bits_read(), 1600);
}
