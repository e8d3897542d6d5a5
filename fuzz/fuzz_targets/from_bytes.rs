//! Whatever the loader accepts must draw in range and save as what it is: `make fuzz`.

#![no_main]

use aliastable::{BitSource, RowTables, Stream, Table};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    open(data);
    // Again in each version and with forged checksums, which the fuzzer would never guess.
    for version in [1u16, 2].into_iter().filter(|_| data.len() >= 36) {
        let mut forged = data.to_vec();
        forged[8..10].copy_from_slice(&version.to_le_bytes());
        let (header, body) = forged.split_at_mut(32);
        for part in [header, body] {
            let (contents, checksum) = part.split_at_mut(part.len() - 4);
            checksum.copy_from_slice(&crc32fast::hash(contents).to_le_bytes());
        }
        open(&forged);
    }
});

fn open(bytes: &[u8]) {
    let mut stream = Stream::new(1);
    if let Ok(table) = Table::from_bytes(bytes) {
        let again = table.to_bytes().unwrap();
        assert!(bytes[8] == 1 || again == bytes);
        assert_eq!(Table::from_bytes(&again).unwrap(), table);
        let (mut draws, probabilities) = ([0usize; 200], table.probabilities().unwrap());
        table.fill(&mut stream, &mut draws[..197]).unwrap();
        draws[197] = table.draw(&mut stream);
        draws[198] = table.lookup(1f64.next_down()).unwrap();
        draws[199] = BitSource::new(std::io::repeat(0xa5)).draw(&table).unwrap();
        assert!(draws.iter().all(|&draw| probabilities[draw] > 0.0));
        assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-9);
    }
    if let Ok(rows) = RowTables::from_bytes(bytes) {
        let again = rows.to_bytes().unwrap();
        assert!(bytes[8] == 1 || again == bytes);
        assert_eq!(RowTables::from_bytes(&again).unwrap(), rows);
        for row in 0..=rows.len() {
            // An empty row is an error; only a panic or a bad read is a fault.
            let _ = rows.fill(&mut stream, &[row], None, &mut [0i64; 20]);
            if let Ok((_, draws)) = rows.draw_distinct::<_, i64>(&mut stream, &[row], 3) {
                assert!(draws.len() <= 3 && draws.is_sorted_by(|a, b| a < b));
            }
        }
    }
}
