//! The bridge's handles draw what their tables do. `test_service.py` takes them from Python.

#![cfg(feature = "bridge")]

use aliastable::bridge::{SharedRows, SharedTable};
use aliastable::{Error, RowTables, Stream, Table, Vose};
use rand::prelude::*;

#[test]
fn rows() {
    let tables = RowTables::from_dense([0, 9, 1, 5, 0, 5, 0, 0, 0], 3).unwrap();
    let shared = SharedRows::from(tables.clone());
    let (mut ours, mut theirs) = (Stream::new(1), Stream::new(1));
    let [mut our_rng, mut their_rng] = [0; 2].map(StdRng::seed_from_u64);
    for row in (0..400).map(|count| count % 4) {
        assert_eq!(shared.draw(&mut ours, row), tables.draw(&mut theirs, row));
        assert_eq!(shared.draw_rng(&mut our_rng, row), tables.draw_rng(&mut their_rng, row));
    }
    for empty in [Some(-1), Some(0), None] {
        let (mut our_draws, mut their_draws) = ([0i8; 90], [0i8; 90]);
        let result = shared.fill(&mut ours, &[0, 1, 2], empty, &mut our_draws);
        assert_eq!(result, tables.fill(&mut theirs, &[0, 1, 2], empty, &mut their_draws));
        assert_eq!((result.is_ok(), our_draws), (empty == Some(-1), their_draws));
    }
    assert_eq!(ours, theirs);
    ours.set_position((1 << 63) - 1).unwrap();
    assert_eq!(shared.fill(&mut ours, &[0], None, &mut [0; 2]), Err(Error::EndOfStream));
}

#[test]
fn a_table_draws_from_many_streams() {
    let (table, root) = (Table::from(Vose::new(1..1000).unwrap()), Stream::new(1));
    let mut draws = [0; 50];
    SharedTable::from(table.clone()).fill(&mut root.children(0..50).unwrap(), &mut draws).unwrap();
    assert_eq!(draws, std::array::from_fn(|name| table.draw(&mut root.child(name))));
}
