//! The first 32 bytes, which every version shares.

use std::cmp::Ordering;

use super::require;
use crate::error::FormatFault;
use crate::kernel::Exact;
use crate::table::Method;

const MAGIC: &[u8; 8] = b"ALIASTBL";
pub const VERSION: u16 = 2;
pub const HEADER: usize = 32;
pub const CHECKSUM: usize = 4;
pub const ROW_TABLES: u8 = 5;

/// What the header says.
#[derive(Clone, Copy)]
pub struct Header {
    pub version: u16,
    /// A [`Method`], or [`ROW_TABLES`].
    pub kind: u8,
    /// Whether rows have indices. A table's is Python's to use.
    pub flag: bool,
    /// Outcomes or rows.
    pub len: u64,
    /// A condensed table's shares, or the rows' cells.
    pub entries: u64,
}

impl Header {
    /// From the first bytes of something that is `size` bytes long, as the header must say it is.
    pub fn read(start: &[u8], size: u64) -> Result<Self, FormatFault> {
        if !start.iter().zip(MAGIC).all(|(a, b)| a == b) {
            return Err(FormatFault::Foreign);
        }
        let bytes: &[u8; HEADER] = start.first_chunk().ok_or(FormatFault::Cut)?;
        let (fields, checksum) = bytes.split_at(HEADER - CHECKSUM);
        if crc32fast::hash(fields).to_le_bytes() != checksum {
            return Err(FormatFault::Changed);
        }
        let version = u16::from_le_bytes([fields[8], fields[9]]);
        match version {
            0 => return Err(FormatFault::Invalid("there is no version 0")),
            1..=VERSION => require(fields[11] <= 1, "unknown flags")?,
            newer => return Err(FormatFault::Newer(newer)),
        }
        let [len, entries] = [0, 1].map(|at| u64::from_le_bytes(fields[12..].as_chunks().0[at]));
        let header = Self { version, kind: fields[10], flag: fields[11] == 1, len, entries };
        match u128::from(size).cmp(&header.size()) {
            Ordering::Less => Err(FormatFault::Cut),
            Ordering::Equal => Ok(header),
            Ordering::Greater => Err(FormatFault::Changed),
        }
    }

    pub fn to_bytes(self) -> [u8; HEADER] {
        let mut bytes = [0; HEADER];
        let (fields, checksum) = bytes.split_at_mut(HEADER - CHECKSUM);
        fields[..8].copy_from_slice(MAGIC);
        fields[8..10].copy_from_slice(&self.version.to_le_bytes());
        fields[10..12].copy_from_slice(&[self.kind, self.flag.into()]);
        fields[12..].copy_from_slice([self.len, self.entries].map(u64::to_le_bytes).as_flattened());
        checksum.copy_from_slice(&crc32fast::hash(fields).to_le_bytes());
        bytes
    }

    /// A body is so many `u64` and then so many `u32`, in a type that no header can overflow.
    fn counts(self) -> (u128, u128) {
        let (len, entries) = (u128::from(self.len), u128::from(self.entries));
        let has_bounds = self.method().is_ok_and(|method| method.exact() == Exact::Bounds);
        match (self.version, self.kind) {
            (1, ROW_TABLES) => (len + 1 + entries, entries * u128::from(self.flag)),
            (1, _) => (len, 2 * entries),
            (_, ROW_TABLES) => (len + 1, entries * (2 + u128::from(self.flag))),
            _ if has_bounds => (len, len.next_multiple_of(2) + 2 * entries),
            _ => (0, 2 * (len + entries)),
        }
    }

    fn size(self) -> u128 {
        let (longs, words) = self.counts();
        8 * longs + 4 * words + (HEADER + CHECKSUM) as u128
    }

    /// The bytes of the body, or more than can be allocated.
    pub fn body_len(self) -> usize {
        (self.size().min(isize::MAX as u128)) as usize - HEADER - CHECKSUM
    }

    /// Turns the body's numbers from `start` on, in `bytes`, between the CPU's order and the format's.
    pub fn reorder(self, start: usize, bytes: &mut [u8]) {
        if cfg!(target_endian = "big") {
            let wide = (8 * self.counts().0 as usize).saturating_sub(start);
            let (longs, words) = bytes.split_at_mut(wide.min(bytes.len()));
            longs.chunks_exact_mut(8).chain(words.chunks_exact_mut(4)).for_each(<[u8]>::reverse);
        }
    }

    pub fn method(self) -> Result<Method, FormatFault> {
        use Method::*;
        let methods = [Vose, RobinHood, SquareHistogram, CondensedTable];
        let method = methods.into_iter().find(|&method| method as u8 == self.kind);
        method.ok_or(match self.kind {
            ROW_TABLES => FormatFault::OtherType("RowTables"),
            _ => FormatFault::Invalid("unknown type of table"),
        })
    }
}
