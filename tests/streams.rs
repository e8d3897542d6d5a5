//! Streams by name: every sampler gives each of many streams what it gives that stream alone.

use aliastable::{
    CondensedTable, Error, Exclusions, Node2Vec, OneShot, RowTables, Rules, Stream, Streams, Urn,
    Vose,
};

/// Compares one call on `count` streams with a call for each, which gets its number.
fn compare(
    count: usize,
    each: usize,
    many: impl Fn(&mut Streams, &mut [i32]),
    one: impl Fn(usize, &mut Stream, &mut [i32]),
) {
    let root = Stream::new(7);
    let (mut streams, mut together) = (root.children(0..count).unwrap(), vec![0; count * each]);
    streams.set_position(13).unwrap();
    many(&mut streams, &mut together);
    assert_eq!(streams.position(), 13 + each as u64);
    for (number, together) in together.chunks(each).enumerate() {
        let (mut stream, mut alone) = (root.child(number), vec![0; each]);
        stream.set_position(13).unwrap();
        one(number, &mut stream, &mut alone);
        assert_eq!(together, alone, "stream {number} of {count}, {each} each");
    }
}

fn weights(len: usize) -> Vec<f64> {
    (0..len).map(|i| (i * 7919 % 101) as f64 + 0.5).collect()
}

#[test]
fn every_sampler_gives_each_stream_its_own_draws() {
    let (vose, condensed) = (Vose::new(weights(70_000)), CondensedTable::new([999.0, 0.7, 0.3]));
    let (urn, batch) = (Urn::new(weights(2000)).unwrap(), weights(300 * 30));
    let graph = RowTables::from_dense(weights(90_000), 300).unwrap();
    for (count, each) in [(1, 1), (7, 1), (300, 1), (300, 3), (70, 23), (70, 24), (3, 1500)] {
        for table in [&**vose.as_ref().unwrap(), condensed.as_ref().unwrap()] {
            let many = |s: &mut _, out: &mut _| table.fill_parallel(s, out, None).unwrap();
            compare(count, each, many, |_, s, out| table.fill(s, out).unwrap());
        }
        let exclude = Exclusions::new(&Vec::from_iter(0..400)).unwrap();
        for distinct in [false, true] {
            let rules = Rules { row_len: each, distinct, exclude: exclude.clone() };
            let many = |s: &mut _, out: &mut _| urn.fill_by(s, &rules, out, None).unwrap();
            compare(count, each, many, |_, s, out| urn.fill_by(s, &rules, out, None).unwrap());
        }
        let rows = |range: std::ops::Range<usize>| {
            OneShot::from_logs(&batch[30 * range.start..30 * range.end], 30).unwrap()
        };
        let many = |s: &mut _, out: &mut _| rows(0..count).fill(s, out).unwrap();
        compare(count, each, many, |row, s, out| rows(row..row + 1).fill(s, out).unwrap());

        let (ids, bias) = (Vec::from_iter(0..count), Node2Vec { p: 0.5, q: 3.0 });
        let many = |s: &mut _, out: &mut _| graph.fill(s, &ids, None, out).unwrap();
        compare(count, each, many, |row, s, out| graph.fill(s, &[row], None, out).unwrap());
        let many = |s: &mut _, out: &mut _| graph.fill_walks(s, &ids, bias, out).unwrap();
        compare(count, each, many, |row, s, out| graph.fill_walks(s, &[row], bias, out).unwrap());
    }
}

#[test]
fn long_and_short_names_in_bulk_are_those_of_single_children() {
    let (root, table) = (Stream::new(1), Vose::new(weights(50_000)).unwrap());
    let names = Vec::from_iter((0..700).map(|len| "x".repeat(len % 61)));
    let mut streams = root.children(&names).unwrap().child(-5).unwrap().children(&names).unwrap();
    let mut draws = vec![0; names.len()];
    table.fill(&mut streams, &mut draws).unwrap();
    for (name, draw) in names.iter().zip(draws) {
        assert_eq!(draw, table.draw(&mut root.child(name).child(-5i8).child(name)));
    }
}

#[test]
fn a_names_value_counts_and_its_type_does_not() {
    let root = Stream::new(1);
    assert_eq!(root.child(5u8), root.child(5i128));
    assert_eq!(root.child("é"), root.child(String::from("é")));
    assert_eq!(root.child(b"ab"), root.child(vec![b'a', b'b']));
    let all =
        [root.child(5), root.child(-5), root.child("5"), root.child(b"5"), root.child(b"5\0")];
    for (number, one) in all.iter().enumerate() {
        assert!(all[..number].iter().all(|other| one != other));
    }
}

#[test]
fn a_refusal_leaves_the_position() {
    let (urn, mut streams) =
        (Urn::new([1, 2, 3]).unwrap(), Stream::new(1).children([1, 2]).unwrap());
    for refusal in
        [urn.fill(&mut streams, &mut [0; 3]), urn.fill_distinct(&mut streams, &mut [0; 2])]
    {
        assert!(matches!(refusal, Err(Error::Mismatch(_))));
    }
    assert!(streams.children([1]).is_err() && streams.children([1, 2, 3]).is_err());
    assert_eq!(streams.position(), 0);
}

#[test]
fn children_are_those_that_python_gives() {
    let cases: serde_json::Value =
        serde_json::from_str(include_str!("data/children.json")).unwrap();
    let (root, table) = (Stream::new(42), Vose::new([1u8; 1 << 16]).unwrap());
    for case in cases.as_array().unwrap() {
        let name = case["name"].as_str().unwrap();
        let mut child = match case["kind"].as_str().unwrap() {
            "int" => root.child(name.parse::<i128>().unwrap()),
            "text" => root.child(name),
            _ => root.child(name.as_bytes()),
        };
        assert_eq!(serde_json::json!([(); 4].map(|()| table.draw(&mut child))), case["draws"]);
    }
}
