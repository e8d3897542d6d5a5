//! The crate gives the draws and bytes that Python's tests pin, from the same file.

use aliastable::*;
use serde_json::{Value, from_value};

fn vectors(kind: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("data/vectors.json")).unwrap()[kind].take()
}

fn build(class: &str, weights: &[f64]) -> Table {
    match class {
        "Vose" => Vose::new(weights).unwrap().into(),
        "RobinHood" => RobinHood::new(weights).unwrap().into(),
        "SquareHistogram" => SquareHistogram::new(weights).unwrap().into(),
        "CondensedTable" => CondensedTable::new(weights).unwrap().into(),
        _ => panic!("no class {class}"),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn integers(value: &Value) -> Vec<usize> {
    from_value(value.clone()).unwrap()
}

#[test]
fn tables() {
    for case in vectors("tables").as_array().unwrap() {
        let weights: Vec<f64> = from_value(case["weights"].clone()).unwrap();
        let bytes = build(case["class"].as_str().unwrap(), &weights).to_bytes().unwrap();
        assert_eq!(hex(&bytes), case["bytes"]);

        let (table, expected) = (Table::from_bytes(&bytes).unwrap(), integers(&case["draws"]));
        let mut stream = Stream::new(case["seed"].as_u64().unwrap());
        stream.set_position(case["position"].as_u64().unwrap()).unwrap();
        let mut draws = vec![0; expected.len()];
        table.fill(&mut stream.clone(), &mut draws).unwrap();
        assert_eq!(draws, expected);
        draws.fill_with(|| table.draw(&mut stream));
        assert_eq!(draws, expected);

        table.fill(&mut stream.spawn(2)[1], &mut draws[..8]).unwrap();
        assert_eq!(draws[..8], integers(&case["second_child"]));
    }
}

#[test]
fn large_builds() {
    let case = vectors("large");
    let weight = |outcome| 1.0 / (1 + outcome * 7919 % 10_007) as f64;
    let weights: Vec<_> = (0..case["length"].as_u64().unwrap()).map(weight).collect();
    for (class, checksum) in case["checksums"].as_object().unwrap() {
        let bytes = build(class, &weights).to_bytes().unwrap();
        assert_eq!(hex(&bytes[bytes.len() - 4..]), *checksum);
    }
}

#[test]
fn rows() {
    for case in vectors("rows").as_array().unwrap() {
        let weights: Vec<f64> = from_value(case["weights"].clone()).unwrap();
        let table = match &case["indices"] {
            Value::Null => RowTables::from_edges(&integers(&case["indptr"]), &weights),
            indices => {
                RowTables::from_csr(&integers(&case["indptr"]), &integers(indices), &weights)
            }
        };
        let bytes = table.unwrap().to_bytes().unwrap();
        assert_eq!(hex(&bytes), case["bytes"]);

        let (mut stream, mut draws) = (Stream::new(case["seed"].as_u64().unwrap()), [0usize; 12]);
        let table = RowTables::from_bytes(&bytes).unwrap();
        table.fill(&mut stream, &integers(&case["rows"]), None, &mut draws).unwrap();
        assert_eq!(draws[..], integers(&case["draws"]));
    }
}
