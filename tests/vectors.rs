//! The crate gives the draws and bytes that Python's tests pin, from the same file.

use aliastable::*;
use serde_json::{Value, from_value, json};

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

fn cases(kind: &str) -> Vec<Value> {
    from_value(vectors(kind)).unwrap()
}

fn number(case: &Value, name: &str) -> usize {
    from_value(case[name].clone()).unwrap()
}

fn stream(case: &Value) -> Stream {
    let mut stream = Stream::new(case["seed"].as_u64().unwrap());
    stream.set_position(case["position"].as_u64().unwrap()).unwrap();
    stream
}

fn scattered(count: usize) -> impl Iterator<Item = u64> {
    (0..count as u64).map(|place| place * 7919 % 10_007)
}

/// Weights, or their logarithms, that any platform computes alike.
fn weights(case: &Value, count: usize) -> Vec<f64> {
    let logs: Option<(f64, f64)> = from_value(case["logs"].clone()).unwrap();
    let weight = |x: f64| logs.map_or(1.0 / (1.0 + x), |(offset, slope)| offset - slope * x);
    scattered(count).map(|x| weight(x as f64)).collect()
}

fn assert_pinned(case: &Value, draws: &[i64]) {
    let bytes: Vec<_> = draws.iter().flat_map(|draw| draw.to_le_bytes()).collect();
    let pin = json!({"first": draws[..draws.len().min(8)], "checksum": crc32fast::hash(&bytes)});
    assert_eq!(pin, case["pin"], "{case}");
}

#[test]
fn urns() {
    for case in &cases("urns") {
        let weights = weights(case, number(case, "outcomes"));
        let (urn, excluded) = (Urn::new(&weights).unwrap(), integers(&case["exclude"]));
        assert_eq!(urn.total().to_bits(), case["total_bits"]);
        let exclude = match &case["indptr"] {
            Value::Null => Exclusions::new(&excluded),
            indptr => Exclusions::for_rows(&integers(indptr), &excluded),
        };
        let (row_len, distinct) = (number(case, "length"), case["replace"] == false);
        let rules = Rules { row_len, distinct, exclude: exclude.unwrap() };
        let mut draws = vec![0; number(case, "rows") * row_len];
        urn.fill_by(&mut stream(case), &rules, &mut draws, None).unwrap();
        assert_pinned(case, &draws);

        if excluded.is_empty() {
            let mut written = Urn::new(vec![1e300; urn.len()]).unwrap();
            (0..urn.len()).for_each(|outcome| written.set(outcome, weights[outcome]).unwrap());
            let (mut stream, mut draws) = (stream(case), vec![0; draws.len()]);
            for row in draws.chunks_mut(row_len) {
                match distinct {
                    true => written.fill_distinct(&mut stream, row).unwrap(),
                    false => row.fill_with(|| written.draw(&mut stream).unwrap() as i64),
                }
            }
            assert_pinned(case, &draws);
        }
    }
}

#[test]
fn one_shot_draws() {
    for case in &cases("one_shot") {
        let (rows, width) = (number(case, "rows"), number(case, "outcomes"));
        let weights = weights(case, rows * width);
        let read = if case["logs"].is_null() { OneShot::new } else { OneShot::from_logs };
        let (batch, mut draws) =
            (read(&weights, width).unwrap(), vec![0; rows * number(case, "length")]);
        match case["replace"] == true {
            true => batch.fill(&mut stream(case), &mut draws).unwrap(),
            false => batch.fill_distinct(&mut stream(case), &mut draws).unwrap(),
        }
        assert_pinned(case, &draws);
    }
}

#[test]
fn tables_of_logs() {
    for case in &cases("logs") {
        let logs = weights(case, number(case, "outcomes"));
        for (class, checksum) in case["checksums"].as_object().unwrap() {
            let bytes = match class.as_str() {
                "Vose" => Vose::from_logs(&logs).unwrap().to_bytes(),
                "RobinHood" => RobinHood::from_logs(&logs).unwrap().to_bytes(),
                "SquareHistogram" => SquareHistogram::from_logs(&logs).unwrap().to_bytes(),
                "CondensedTable" => CondensedTable::from_logs(&logs).unwrap().to_bytes(),
                "RowTables" => RowTables::from_log_dense(&logs, logs.len() / 7).unwrap().to_bytes(),
                _ => panic!("no class {class}"),
            };
            assert_eq!(hex(bytes.unwrap().last_chunk::<4>().unwrap()), *checksum, "{class}");
        }
    }
}

/// Node i has `i % degrees` entries.
fn graph(case: &Value) -> RowTables {
    let (nodes, mut indptr) = (number(case, "nodes"), vec![0]);
    (0..nodes).for_each(|node| indptr.push(indptr[node] + node % number(case, "degrees")));
    let indices: Vec<_> = scattered(indptr[nodes]).map(|x| x % nodes as u64).collect();
    let graph = match weights(case, indices.len()) {
        weights if case["logs"].is_null() => RowTables::from_csr(&indptr, &indices, weights),
        logs => RowTables::from_log_csr(&indptr, &indices, logs),
    };
    graph.unwrap()
}

#[test]
fn distinct_neighbours() {
    for case in &cases("neighbours") {
        let (rows, k) = (Vec::from_iter(0..number(case, "nodes")), number(case, "k"));
        let (indptr, mut draws) = graph(case).draw_distinct(&mut stream(case), &rows, k).unwrap();
        draws.extend(indptr.into_iter().map(|offset| offset as i64));
        assert_pinned(case, &draws);
    }
}

#[test]
fn walks() {
    for case in &cases("walks") {
        let nodes = number(case, "nodes");
        let bias = Node2Vec { p: case["p"].as_f64().unwrap(), q: case["q"].as_f64().unwrap() };
        let (starts, mut walks) =
            (Vec::from_iter(0..nodes), vec![0; nodes * number(case, "length")]);
        graph(case).fill_walks(&mut stream(case), &starts, bias, &mut walks).unwrap();
        assert_pinned(case, &walks);
    }
}
