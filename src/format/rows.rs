//! The body of a [`RowTables`]: its offsets, and then its entries.

use std::sync::Mutex;

use bytemuck::cast_slice;

use super::header::{Header, ROW_TABLES, VERSION};
use super::reader::{Stretch, sweep};
use super::{Saved, require};
use crate::build::rows::check_offsets;
use crate::entries::{Entries, Inventory, Matrix, Rows};
use crate::error::{FormatFault, Result};
use crate::memory::{Mapping, Store, collect, zeroed};
use crate::rows::RowTables;
use crate::threads::lock;

impl Saved for RowTables {
    fn header(&self) -> Header {
        Header {
            version: VERSION,
            kind: ROW_TABLES,
            flag: self.rows.entries.has_indices,
            len: self.len() as u64,
            entries: self.rows.entries.len() as u64,
        }
    }

    fn body(&self) -> [&[u8]; 2] {
        [cast_slice(&self.rows.offsets), cast_slice(&self.rows.entries.words)]
    }

    fn mapping(&self) -> Option<&Mapping> {
        self.rows.offsets.mapping()
    }

    fn inspect(header: Header, mut body: Stretch) -> Result<Vec<u8>> {
        check_kind(header)?;
        let offsets: &[u64] = cast_slice(body.take(8 * (header.len as usize + 1)).fetch()?);
        check_rows(header, offsets)?;
        let rows_before = |entry: usize| offsets.partition_point(|&offset| offset < entry as u64);
        let end_of_row = |entry: usize| {
            offsets.get(rows_before(entry)).map_or(entry, |&end| entry.max(end as usize))
        };
        let (whole, has_indices) = (Mutex::new(Inventory::default()), header.flag);
        sweep([(body, if has_indices { 12 } else { 8 })], end_of_row, |entries, [words]| {
            let rows = offsets.get(rows_before(entries.start)..=rows_before(entries.end));
            let entries = Entries { words: cast_slice(words), has_indices };
            let part = Inventory::take(rows.ok_or(FormatFault::Changed)?, entries)?;
            let mut whole = lock(&whole);
            *whole = whole.merge(part);
            Ok(())
        })?;
        Ok(bytemuck::bytes_of(&*lock(&whole)).to_vec())
    }

    fn open(header: Header, body: &Store<u8>, findings: &[u8]) -> Result<Self> {
        check_kind(header)?;
        let end = 8 * (header.len as usize + 1);
        if header.version == 1 {
            let offsets = collect(cast_slice::<_, u64>(&body[..end]).iter().copied())?;
            check_rows(header, &offsets)?;
            let entries = interleave(header, &body[end..])?;
            return Matrix { offsets, entries }.finish().map(Self::of);
        }
        let entries = Entries { words: body.part(end..body.len()), has_indices: header.flag };
        let inventory = bytemuck::try_pod_read_unaligned(findings).map_err(|_| FormatFault::Cut)?;
        Ok(Self::of(Rows::new(body.part(0..end), entries, inventory)))
    }

    #[cfg(all(unix, feature = "python"))]
    fn findings(&self) -> &[u8] {
        bytemuck::bytes_of(&self.rows.inventory)
    }
}

fn check_kind(header: Header) -> Result<(), FormatFault> {
    match header.kind {
        ROW_TABLES => Ok(()),
        _ => Err(FormatFault::OtherType(header.method()?.name())),
    }
}

fn check_rows(header: Header, offsets: &[u64]) -> Result<(), FormatFault> {
    require(check_offsets(offsets, header.entries as usize).is_ok(), "the offsets do not make rows")
}

/// Version 1 holds all the cells, and then all the indices.
fn interleave(header: Header, bytes: &[u8]) -> Result<Entries<Vec<u32>>> {
    let (cells, indices) = bytes.split_at(8 * header.entries as usize);
    let (cells, indices): (&[u64], &[u32]) = (cast_slice(cells), cast_slice(indices));
    let mut entries = Entries { words: zeroed(bytes.len() / 4)?, has_indices: header.flag };
    for (entry, &cell) in cells.iter().enumerate() {
        entries.set(entry, cell, indices.get(entry).copied().unwrap_or(0));
    }
    Ok(entries)
}
