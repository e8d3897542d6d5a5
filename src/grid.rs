//! The integer geometry of an alias table.
//!
//! `n` outcomes get `n` columns, each `2^(63 - b)` units high with `b = ceil(log2 n)`. Numbered
//! column by column, the units are the *tickets*, and an outcome's *mass* is how many it owns.
//! A column's tickets below its *threshold* are its own; the rest go to its *alias*.

use std::hint::select_unpredictable;

use crate::error::{Error, Result};
use crate::memory::zeroed;

/// The most outcomes that a table, a row or an urn can have.
pub const MOST_OUTCOMES: usize = (1 << 31) - 1;

/// A cell's low word and its high one.
#[inline(always)]
pub fn words(cell: u64) -> [u32; 2] {
    [cell as u32, (cell >> 32) as u32]
}

/// The shape of a table with a given number of columns.
#[derive(Clone, Copy, PartialEq)]
pub struct Grid {
    len: u32,
    bits: u32,
    alias_mask: u32,
}

impl Grid {
    #[inline(always)]
    pub fn new(len: usize) -> Result<Self> {
        match len {
            0 => Err(Error::NoOutcomes),
            1..=MOST_OUTCOMES => Ok(Self::of(len as u32)),
            _ => Err(Error::TooManyOutcomes),
        }
    }

    /// For a length that [`Grid::new`] has accepted before.
    #[inline(always)]
    pub fn of(len: u32) -> Self {
        let bits = u32::BITS - (len - 1).leading_zeros();
        let alias_mask = (1 << bits) - 1;
        Self { len, bits, alias_mask }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// The bits of a hot half that hold the alias.
    #[inline(always)]
    pub fn alias_mask(self) -> u32 {
        self.alias_mask
    }

    /// The tickets in a column.
    #[inline(always)]
    pub fn height(self) -> u64 {
        1 << (63 - self.bits)
    }

    /// All tickets: more than 2^62, at most 2^63.
    #[inline(always)]
    pub fn total(self) -> u64 {
        u64::from(self.len) << (63 - self.bits)
    }

    /// A column in 8 bytes: its threshold at the top and its alias at the bottom. A full column
    /// is its own alias, and its threshold wraps to 0.
    #[inline(always)]
    pub fn cell(self, threshold: u64, alias: u32) -> u64 {
        threshold << (self.bits + 1) | u64::from(alias)
    }

    #[inline(always)]
    pub fn threshold(self, cell: u64) -> u64 {
        cell >> (self.bits + 1)
    }

    /// Below `len` for any cell, since one in a mapped file can change after it was checked.
    #[inline(always)]
    pub fn alias(self, cell: u64) -> u32 {
        self.written_alias(cell as u32).min(self.len - 1)
    }

    #[inline(always)]
    fn written_alias(self, low: u32) -> u32 {
        low & (self.alias_mask << 1 | 1)
    }

    /// Whether `column` can have this cell: its alias is a column, and another unless it is full.
    /// The cell comes as its [`words`], of which a vector holds twice as many.
    #[inline(always)]
    pub fn allows(self, column: u32, [low, high]: [u32; 2]) -> bool {
        let alias = self.written_alias(low);
        (alias < self.len) & ((alias != column) | (high | (low ^ alias) == 0))
    }

    /// Whether all the tickets of `column` go to its alias.
    #[inline(always)]
    pub fn keeps_nothing(self, column: u32, [low, high]: [u32; 2]) -> bool {
        let alias = self.written_alias(low);
        (alias != column) & (high | (low ^ alias) == 0)
    }

    /// The threshold of `column`, or the whole height if it is full.
    #[inline(always)]
    pub fn own_tickets(self, column: usize, cell: u64) -> u64 {
        let is_full = self.written_alias(cell as u32) == column as u32;
        select_unpredictable(is_full, self.height(), self.threshold(cell))
    }

    /// A square histogram's V: the first ticket past those that `column` keeps for itself.
    #[inline(always)]
    pub fn bound(self, column: usize, cell: u64) -> u64 {
        column as u64 * self.height() + self.own_tickets(column, cell)
    }

    /// Each outcome's mass, recovered from the cell of each column.
    pub fn masses(self, cell: impl Fn(usize) -> u64) -> Result<Vec<u64>> {
        let mut masses = zeroed(self.len())?;
        for (column, cell) in (0..self.len()).map(cell).enumerate() {
            masses[column] += self.threshold(cell);
            masses[self.alias(cell) as usize] += self.height() - self.threshold(cell);
        }
        Ok(masses)
    }

    /// The half of a cell that nearly every draw needs: the threshold's top bits and the alias.
    #[inline(always)]
    pub fn hot(self, cell: u64) -> u32 {
        (cell >> 32) as u32 & !self.alias_mask | cell as u32 & self.alias_mask
    }

    /// The other half: the threshold's low 31 bits.
    #[inline(always)]
    pub fn cold(self, cell: u64) -> u32 {
        self.threshold(cell) as u32 & !(1 << 31)
    }

    /// The same, from the column's [`bound`](Self::bound).
    #[inline(always)]
    pub fn cold_of_bound(self, bound: u64) -> u32 {
        self.cold(self.cell(bound, 0))
    }

    /// The cell with these halves.
    #[inline(always)]
    pub fn join(self, hot: u32, cold: u32) -> u64 {
        u64::from(hot & !self.alias_mask) << 32 | self.cell(cold.into(), hot & self.alias_mask)
    }

    /// The ticket for a uniform number whose first 96 bits are `word` and `tail`.
    #[inline(always)]
    pub fn ticket(self, word: u32, tail: u64) -> u64 {
        let uniform = u128::from(word) << 64 | u128::from(tail);
        ((uniform * u128::from(self.len)) >> (33 + self.bits)) as u64
    }

    #[inline(always)]
    pub fn column_of_ticket(self, ticket: u64) -> usize {
        (ticket >> (63 - self.bits)) as usize
    }

    /// The textbook draw: who owns `ticket`, given the cell of its column.
    #[inline(always)]
    pub fn owner(self, ticket: u64, cell: u64) -> u32 {
        let is_own = ticket & (self.height() - 1) < self.threshold(cell);
        let column = self.column_of_ticket(ticket) as u32;
        select_unpredictable(is_own, column, self.alias(cell))
    }

    /// The column of the lowest ticket that starts with `word`; below `len` for every word.
    #[inline(always)]
    pub fn column_of_word(self, word: u32) -> u32 {
        ((u64::from(word) * u64::from(self.len)) >> 32) as u32
    }
}
