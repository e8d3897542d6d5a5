//! Saving, loading and mapping, and mapped files that another writer changes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use aliastable::*;
use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;
use tempfile::tempdir;

fn all_classes(len: u32) -> [Table; 4] {
    let weights = Vec::from_iter((0..len).map(|outcome| 1.0 / f64::from(1 + outcome % 1009)));
    [
        Vose::new(&weights).unwrap().into(),
        RobinHood::new(&weights).unwrap().into(),
        SquareHistogram::new(&weights).unwrap().into(),
        CondensedTable::new(&weights).unwrap().into(),
    ]
}

/// With indices and without. Node i has `i % 90` entries, some of them zero.
fn graphs(nodes: usize) -> [RowTables; 2] {
    let mut indptr = vec![0];
    (0..nodes).for_each(|node| indptr.push(indptr[node] + node % 90));
    let weights = || (0..indptr[nodes]).map(|entry| (entry % 11) as f64);
    let indices = Vec::from_iter((0..indptr[nodes]).map(|entry| entry * 7919 % nodes));
    [RowTables::from_csr(&indptr, &indices, weights()), RowTables::from_edges(&indptr, weights())]
        .map(Result::unwrap)
}

fn map_table(path: &Path) -> io::Result<Table> {
    // SAFETY: no test shortens a mapped file, and those that write to one do so between calls.
    unsafe { Table::load_mapped(path) }
}

fn map_rows(path: &Path) -> io::Result<RowTables> {
    // SAFETY: as above.
    unsafe { RowTables::load_mapped(path) }
}

fn fault<T: std::fmt::Debug>(result: io::Result<T>) -> Error {
    result.unwrap_err().downcast().unwrap()
}

#[test]
fn a_file_holds_the_bytes_and_opens_as_the_same_table() {
    let folder = tempdir().unwrap();
    let path = &folder.path().join("table");
    // The body of the last two lengths ends at, and just past, the end of a buffer.
    for table in [1, 2, 5, 300, (1 << 18) - 4, (1 << 18) - 3].into_iter().flat_map(all_classes) {
        table.save(path).unwrap();
        assert!(fs::read(path).unwrap() == table.to_bytes().unwrap());
        assert_eq!(Table::load(path).unwrap(), table);
        assert_eq!(map_table(path).unwrap(), table);
    }
    for rows in [0, 1, 200, 9000].into_iter().flat_map(graphs) {
        rows.save(path).unwrap();
        assert!(fs::read(path).unwrap() == rows.to_bytes().unwrap());
        assert_eq!(RowTables::load(path).unwrap(), rows);
        assert_eq!(map_rows(path).unwrap(), rows);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_body_of_several_pieces_is_checked_to_its_end() {
    let (folder, table) = (tempdir().unwrap(), Vose::new(0..5_000_000).unwrap());
    let path = &folder.path().join("table");
    table.save(path).unwrap();
    assert_eq!(Vose::load(path).unwrap(), table);
    assert_eq!(map_table(path).unwrap(), *table);
    overwrite(path, 39_999_000, &[0xff; 8]);
    assert_eq!(fault(Table::load(path)), FormatFault::Changed.into());
    assert_eq!(fault(map_table(path)), FormatFault::Changed.into());
}

#[test]
fn files_that_python_wrote_open_in_both_versions() {
    let fixture = |version, name| {
        PathBuf::from(format!(
            "{}/tests/data/version-{version}-{name}.bin",
            env!("CARGO_MANIFEST_DIR")
        ))
    };
    for name in ["Vose", "RobinHood", "SquareHistogram", "CondensedTable"] {
        let (old, new) = (fixture(1, name), fixture(2, name));
        for table in [Table::load(&old), map_table(&old), Table::load(&new), map_table(&new)] {
            assert_eq!(table.unwrap().to_bytes().unwrap(), fs::read(&new).unwrap());
        }
    }
    for name in ["rows-columns", "rows-edges"] {
        let (old, new) = (fixture(1, name), fixture(2, name));
        for rows in [RowTables::load(&old), map_rows(&old), RowTables::load(&new), map_rows(&new)] {
            assert_eq!(rows.unwrap().to_bytes().unwrap(), fs::read(&new).unwrap());
        }
    }
}

#[test]
fn errors_are_the_systems_or_hold_the_crates() {
    let folder = tempdir().unwrap();
    let (path, table) = (&folder.path().join("table"), RobinHood::new([1, 2]).unwrap());
    assert_eq!(Table::load(path).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(table.save(path.join("below")).unwrap_err().kind(), ErrorKind::NotFound);
    table.save(path).unwrap();
    assert_eq!(fault(Vose::load(path)), FormatFault::OtherType("RobinHood").into());
    assert_eq!(fault(map_rows(path)), FormatFault::OtherType("RobinHood").into());
    fs::write(path, []).unwrap();
    assert_eq!(fault(map_table(path)), FormatFault::Cut.into());
}

fn overwrite(path: &Path, start: usize, bytes: &[u8]) {
    let mut file = File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(start as u64)).unwrap();
    file.write_all(bytes).unwrap();
}

/// Runs `read` after each of many ways to spoil the file from byte `start` on.
fn spoil(path: &Path, start: usize, mut read: impl FnMut()) {
    let (sound, mut rng) = (fs::read(path).unwrap(), Xoshiro256PlusPlus::seed_from_u64(1));
    for round in 0..40 {
        let mut bytes = sound[start..].to_vec();
        match round {
            0 => bytes.fill(0xff),
            1 => bytes.fill(0),
            2..6 => rng.fill_bytes(&mut bytes),
            _ => (0..bytes.len() / round + 9).for_each(|_| {
                let place = rng.random_range(0..bytes.len());
                bytes[place] = if round % 2 == 0 { rng.random() } else { bytes[place] ^ 1 };
            }),
        }
        overwrite(path, start, &bytes);
        read();
    }
    overwrite(path, 0, &sound);
}

#[test]
#[cfg(all(unix, target_endian = "little"))]
fn a_table_stays_in_range_whatever_is_written_to_its_file() {
    let (folder, mut stream) = (tempdir().unwrap(), Stream::new(1));
    let (path, mut rng) = (&folder.path().join("table"), Xoshiro256PlusPlus::seed_from_u64(1));
    // The longest has many near-ties, and nearly half of its possible aliases are out of range.
    for table in [3, 9, 129, 300, 70_001].into_iter().flat_map(all_classes) {
        table.save(path).unwrap();
        let mapped = map_table(path).unwrap();
        let mut changes = 0;
        spoil(path, 0, || {
            let mut draws = vec![0usize; 20_000];
            mapped.fill(&mut stream, &mut draws[..19_990]).unwrap();
            mapped.fill(&mut stream, &mut draws[19_990..]).unwrap();
            for _ in 0..100 {
                let (u, bytes) = (rng.random(), rng.random::<[u8; 32]>());
                draws.extend([mapped.draw(&mut stream), mapped.sample(&mut rng)]);
                draws.extend([
                    mapped.lookup(u).unwrap(),
                    BitSource::new(&bytes[..]).draw(&mapped).unwrap(),
                ]);
            }
            draws.extend(mapped.alias().unwrap_or_default());
            assert!(draws.iter().all(|&draw| draw < table.len()), "{table:?}");
            assert!(mapped.accept().unwrap_or_default().iter().all(|u| (0.0..=1.0).contains(u)));
            assert!((mapped.probabilities().unwrap().iter().sum::<f64>() - 1.0).abs() < 1e-9);
            assert_eq!(mapped.to_bytes().is_ok(), mapped == table);
            changes += usize::from(mapped != table);
        });
        assert!(changes > 30, "the mapping shows the writes");
    }
}

#[test]
#[cfg(all(unix, target_endian = "little"))]
fn rows_stay_in_range_whatever_is_written_to_their_file() {
    let (folder, mut stream, nodes) = (tempdir().unwrap(), Stream::new(1), 200);
    let (path, ids) = (&folder.path().join("rows"), Vec::from_iter(0..nodes));
    let is_dense = RowTables::from_dense((1..=nodes * nodes).map(|x| x as f64), nodes).unwrap();
    let [by_index, by_edge] = graphs(nodes);
    for (rows, end) in [(is_dense, nodes), (by_index, nodes), (by_edge, 8200)] {
        rows.save(path).unwrap();
        let (mapped, mut seen) = (map_rows(path).unwrap(), 0);
        let mut read = || {
            let mut draws = Vec::new();
            for &id in &ids {
                let mut some = [0i64; 9];
                draws.extend(
                    mapped
                        .fill(&mut stream, &[id], None, &mut some)
                        .map(|()| some)
                        .into_iter()
                        .flatten(),
                );
                draws.extend(mapped.draw(&mut stream, id).map(|draw| draw as i64));
                let distinct = mapped.draw_distinct::<_, i64>(&mut stream, &[id], 1 + id % 50);
                draws.extend(distinct.into_iter().flat_map(|(_, draws)| draws));
            }
            for (starts, q) in
                [(&ids[..], 1.0), (&ids[80..81], 1.0), (&ids[..], 1e6), (&ids[..], 0.1)]
            {
                let mut walks = vec![0i64; 5 * starts.len()];
                let result =
                    mapped.fill_walks(&mut stream, starts, Node2Vec { p: 1.0, q }, &mut walks);
                assert_eq!(result.is_ok(), end == nodes);
                draws.extend(walks.into_iter().filter(|&node| node != -1));
            }
            assert!(draws.iter().all(|draw| (0..end as i64).contains(draw)));
            assert!(mapped.to_bytes().is_err());
            seen += draws.len();
        };
        spoil(path, 0, &mut read);
        spoil(path, 32 + 8 * (nodes + 1), &mut read);
        assert!(seen > 100_000);
    }
}
