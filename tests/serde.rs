//! What is serialised comes back equal, and what is invalid does not come back.
#![cfg(feature = "serde")]

use std::fmt::Debug;

use aliastable::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json, to_value};

#[track_caller]
fn assert_round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    assert_eq!(from_value::<T>(to_value(&value).unwrap()).unwrap(), value);
}

#[track_caller]
fn assert_refused<T: DeserializeOwned + Debug>(value: Value, reason: &str) {
    let error = from_value::<T>(value).unwrap_err().to_string();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn round_trips() {
    let (weights, mut stream) = ([0.1, 0.0, 3.0, 1e-300], Stream::new(1));
    assert_round_trip(Vose::new(weights).unwrap());
    assert_round_trip(RobinHood::new(weights).unwrap());
    assert_round_trip(SquareHistogram::new(weights).unwrap());
    assert_round_trip(CondensedTable::new(weights).unwrap());
    assert_round_trip(Table::from(CondensedTable::new(weights).unwrap()));
    assert_round_trip(RowTables::from_dense(weights, 2).unwrap());
    assert_round_trip(Urn::new(weights).unwrap());
    assert_round_trip(Urn::default());
    stream.set_position((1 << 63) - 1).unwrap();
    assert_round_trip(stream.spawn(3));
    assert_round_trip(stream.clone());
    Vose::new(weights).unwrap().draw(&mut stream);
    assert_round_trip(stream);
}

#[test]
fn invalid_input_is_refused() {
    let mut bytes = Vose::new([1, 2]).unwrap().to_bytes().unwrap();
    assert_refused::<RobinHood>(json!(bytes), "hold a Vose");
    assert_refused::<RowTables>(json!(bytes), "hold a Vose");
    assert_refused::<Table>(json!(bytes[..40]), "cut short");
    bytes[40] ^= 1;
    assert_refused::<Vose>(json!(bytes), "changed");
    assert_refused::<Table>(json!(1), "invalid type");

    assert_refused::<Urn>(json!([1, -1]), "index 1 is negative");
    assert_refused::<Urn>(json!([1e308, 1e308]), "rescale");

    assert_refused::<Stream>(json!([vec![0; 16], u64::MAX, 0]), "ends");
    assert_refused::<Stream>(json!([vec![0; 15], 0, 0]), "invalid length");
}
