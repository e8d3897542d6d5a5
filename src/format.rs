//! To and from bytes. `docs/format.md` describes the format.

use bytemuck::cast_slice;

use crate::build::digits::{SLOTS, Share};
use crate::build::rows::check_offsets;
use crate::cpu::vectorised;
use crate::entries::{DEAD, Entries, Rows};
use crate::error::{FormatFault, Result};
use crate::grid::Grid;
use crate::kernel::{Columns, Digits};
use crate::memory::{collect, zeroed};
use crate::rows::RowTables;
use crate::table::{CondensedTable, Method, RobinHood, SquareHistogram, Table, Vose};

const MAGIC: &[u8; 8] = b"ALIASTBL";
const VERSION: u16 = 1;
const HEADER: usize = 32;
const CHECKSUM: usize = 4;
const ROW_TABLES: u8 = 5;

/// What the header says.
struct Header {
    /// A [`Method`], or [`ROW_TABLES`].
    kind: u8,
    /// Whether rows have indices. A table's is Python's to use.
    flag: bool,
    /// Outcomes or rows.
    len: u64,
    /// A condensed table's shares, or the rows' cells.
    entries: u64,
}

impl Header {
    /// The size of the whole, in a type that no header can overflow.
    fn size(&self) -> u128 {
        let (len, entries) = (u128::from(self.len), u128::from(self.entries));
        let body = match self.kind {
            ROW_TABLES => 8 * (len + 1) + entries * if self.flag { 12 } else { 8 },
            _ => 8 * (len + entries),
        };
        body + (HEADER + CHECKSUM) as u128
    }

    /// Writes the header, the body that `write_body` makes, and the checksums.
    fn write(&self, bytes: &mut [u8], write_body: impl FnOnce(&mut [u8])) {
        let (header, body) = bytes.split_at_mut(HEADER);
        header[..8].copy_from_slice(MAGIC);
        header[8..10].copy_from_slice(&VERSION.to_le_bytes());
        header[10..12].copy_from_slice(&[self.kind, self.flag.into()]);
        put(&mut &mut header[12..], [self.len, self.entries].map(u64::to_le_bytes).into_iter());
        write_body(body);
        for part in [header, body] {
            let (contents, checksum) = part.split_at_mut(part.len() - CHECKSUM);
            checksum.copy_from_slice(&crc32fast::hash(contents).to_le_bytes());
        }
    }

    /// The header and the body, which is as long as the header says.
    fn read(bytes: &[u8]) -> Result<(Self, &[u8]), FormatFault> {
        if !bytes.iter().zip(MAGIC).all(|(a, b)| a == b) {
            return Err(FormatFault::Foreign);
        }
        let (header, body) = bytes.split_at_checked(HEADER).ok_or(FormatFault::Cut)?;
        let header = verify(header)?;
        match u16::from_le_bytes([header[8], header[9]]) {
            VERSION => require(header[11] <= 1, "unknown flags")?,
            0 => return Err(FormatFault::Invalid("there is no version 0")),
            newer => return Err(FormatFault::Newer(newer)),
        }
        let counts = header[12..].as_chunks().0;
        let header = Self {
            kind: header[10],
            flag: header[11] == 1,
            len: u64::from_le_bytes(counts[0]),
            entries: u64::from_le_bytes(counts[1]),
        };
        match (bytes.len() as u128).cmp(&header.size()) {
            std::cmp::Ordering::Less => Err(FormatFault::Cut),
            std::cmp::Ordering::Equal => Ok((header, verify(body)?)),
            std::cmp::Ordering::Greater => Err(FormatFault::Changed),
        }
    }

    fn method(&self) -> Result<Method, FormatFault> {
        use Method::*;
        let methods = [Vose, RobinHood, SquareHistogram, CondensedTable];
        let method = methods.into_iter().find(|&method| method as u8 == self.kind);
        method.ok_or(match self.kind {
            ROW_TABLES => FormatFault::OtherType("RowTables"),
            _ => FormatFault::Invalid("unknown type of table"),
        })
    }
}

/// What can be written into a buffer that the caller provides.
pub trait Save: Sync {
    fn saved_len(&self) -> usize;

    /// `bytes` is [`saved_len`](Self::saved_len) long.
    fn save(&self, bytes: &mut [u8]);

    fn save_to_vec(&self) -> Result<Vec<u8>> {
        let mut bytes = zeroed(self.saved_len())?;
        self.save(&mut bytes);
        Ok(bytes)
    }
}

impl Save for Table {
    fn saved_len(&self) -> usize {
        self.header().size() as usize
    }

    fn save(&self, bytes: &mut [u8]) {
        self.header().write(bytes, |mut body| {
            let cells = (0..self.len()).map(|column| self.parts.columns.cell(column));
            put(&mut body, cells.map(u64::to_le_bytes));
            for share in self.shares() {
                put(&mut body, [share.outcome, share.slots].map(u32::to_le_bytes).into_iter());
            }
        });
    }
}

impl Table {
    /// The table in a versioned, checksummed format that Python reads too.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.save_to_vec()
    }

    /// Opens a saved table of any of the four types.
    ///
    /// # Errors
    /// [`Error::Format`](crate::Error::Format) if the bytes are cut, changed, foreign or from a
    /// newer release, or [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (header, body) = Header::read(bytes)?;
        let method = header.method()?;
        let grid = Grid::new(header.len as usize);
        let grid = grid.map_err(|_| FormatFault::Invalid("no outcomes, or too many"))?;
        let (cells, shares) = body.split_at(8 * grid.len());

        let columns = vectorised!(_ => {
            check_cells(grid, cells.as_chunks().0)?;
            Columns::new(grid, get(cells, u64::from_le_bytes)?, &mut zeroed(grid.len())?, method.exact())
        })?;

        let digits = match method {
            Method::CondensedTable => Some(Digits::new(read_shares(grid, shares)?, grid.len())?),
            _ => require(shares.is_empty(), "an alias table has no digits").map(|()| None)?,
        };
        let mut table = Self::assemble(method, columns, digits);
        table.flag = header.flag;
        Ok(table)
    }

    fn header(&self) -> Header {
        Header {
            kind: self.parts.method as u8,
            flag: self.flag,
            len: self.len() as u64,
            entries: self.shares().len() as u64,
        }
    }
}

macro_rules! open_as {
    ($($name:ident)*) => {$(
        impl $name {
            /// As [`Table::from_bytes`], but bytes that hold another type of table are an error.
            pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
                let table = Table::from_bytes(bytes)?;
                match table.method() {
                    Method::$name => Ok(Self(table)),
                    other => Err(FormatFault::OtherType(other.name()).into()),
                }
            }
        }
    )*};
}
open_as!(Vose RobinHood SquareHistogram CondensedTable);

impl Save for RowTables {
    fn saved_len(&self) -> usize {
        self.header().size() as usize
    }

    fn save(&self, bytes: &mut [u8]) {
        let Rows { offsets, entries } = &*self.rows;
        self.header().write(bytes, |mut body| {
            put(&mut body, offsets.iter().map(|offset| offset.to_le_bytes()));
            put(&mut body, (0..entries.len()).map(|entry| entries.cell(entry).to_le_bytes()));
            if entries.has_indices {
                put(
                    &mut body,
                    (0..entries.len()).map(|entry| (entries.outcome(entry) as u32).to_le_bytes()),
                );
            }
        });
    }
}

impl RowTables {
    /// As [`Table::to_bytes`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.save_to_vec()
    }

    /// Opens what [`to_bytes`](Self::to_bytes) wrote, with the errors of [`Table::from_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (header, body) = Header::read(bytes)?;
        if header.kind != ROW_TABLES {
            return Err(FormatFault::OtherType(header.method()?.name()).into());
        }
        let (offsets, body) = body.split_at(8 * (header.len as usize + 1));
        let (cells, indices) = body.split_at(8 * header.entries as usize);
        let offsets = get(offsets, u64::from_le_bytes)?;
        let (cells, indices) = (cells.as_chunks().0, indices.as_chunks().0);

        require(check_offsets(&offsets, cells.len()).is_ok(), "the offsets do not make rows")?;
        for row in offsets.windows(2).map(|row| &cells[row[0] as usize..row[1] as usize]) {
            if row.iter().any(|&cell| cell != DEAD.to_le_bytes()) {
                check_cells(Grid::new(row.len())?, row)?;
            }
        }
        let mut entries = Entries::zeroed(cells.len(), header.flag)?;
        for (entry, &cell) in cells.iter().enumerate() {
            let index = indices.get(entry).map_or(0, |&index| u32::from_le_bytes(index));
            entries.set(entry, u64::from_le_bytes(cell), index);
        }
        let rows = Rows { offsets, entries };
        let is_canonical = header.flag && rows.are_canonical();
        Ok(Self::assemble(rows, is_canonical))
    }

    fn header(&self) -> Header {
        Header {
            kind: ROW_TABLES,
            flag: self.rows.entries.has_indices,
            len: self.len() as u64,
            entries: self.rows.entries.len() as u64,
        }
    }
}

#[inline(always)]
fn check_cells(grid: Grid, cells: &[[u8; 8]]) -> Result<(), FormatFault> {
    // No early exit, so that the loop vectorises.
    let mut faults = 0;
    for (column, cell) in cells.iter().map(|&cell| u64::from_le_bytes(cell)).enumerate() {
        let alias = u64::from(grid.alias(cell));
        faults |= u64::from(alias >= grid.len() as u64);
        faults |= if alias == column as u64 { grid.threshold(cell) } else { 0 };
    }
    require(faults == 0, "a cell has an impossible alias")
}

fn read_shares(grid: Grid, bytes: &[u8]) -> Result<Vec<Share>> {
    let shares = get(bytes, |pair: [u8; 8]| {
        let [outcome, slots] = [0, 1].map(|half| u32::from_le_bytes(cast_slice(&pair)[half]));
        Share { outcome, slots }
    })?;
    let is_valid = |share: &Share| (share.outcome as usize) < grid.len() && share.slots > 0;
    let slots: u128 = shares.iter().map(|share| u128::from(share.slots)).sum();
    let are_valid =
        shares.iter().all(is_valid) && shares.is_sorted_by(|a, b| a.outcome < b.outcome);
    require(are_valid && slots <= SLOTS.into(), "the digits are impossible")?;
    Ok(shares)
}

fn require(holds: bool, broken_rule: &'static str) -> Result<(), FormatFault> {
    holds.then_some(()).ok_or(FormatFault::Invalid(broken_rule))
}

/// `part` without the checksum at its end.
fn verify(part: &[u8]) -> Result<&[u8], FormatFault> {
    let (contents, checksum) = part.split_at(part.len() - CHECKSUM);
    let matches = crc32fast::hash(contents).to_le_bytes() == checksum;
    matches.then_some(contents).ok_or(FormatFault::Changed)
}

/// Writes `items` to the front of `bytes`, and moves past them.
fn put<const N: usize>(bytes: &mut &mut [u8], items: impl ExactSizeIterator<Item = [u8; N]>) {
    let (front, rest) = std::mem::take(bytes).split_at_mut(N * items.len());
    for (place, item) in front.as_chunks_mut().0.iter_mut().zip(items) {
        *place = item;
    }
    *bytes = rest;
}

fn get<T, const N: usize>(bytes: &[u8], decode: impl Fn([u8; N]) -> T) -> Result<Vec<T>> {
    collect(bytes.as_chunks().0.iter().map(|&item| decode(item)))
}
