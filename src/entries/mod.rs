//! Many small alias tables in flat arrays.

mod inventory;

use std::ops::{Deref, DerefMut};

pub use inventory::Inventory;

use crate::cpu::prefetch;
use crate::error::Result;
use crate::grid::{self, Grid, MOST_OUTCOMES};
use crate::memory::Store;

/// Every cell of a row whose weights are all zero. No real cell has every bit set.
pub const DEAD: u64 = u64::MAX;

/// Rows that are being built, with each weight's bits where its cell will be.
pub struct Matrix {
    pub offsets: Vec<u64>,
    pub entries: Entries<Vec<u32>>,
}

impl Matrix {
    /// Once it holds cells.
    pub fn finish(self) -> Result<Rows> {
        let Self { offsets, entries: Entries { words, has_indices } } = self;
        let inventory = Inventory::take(&offsets, Entries { words: &words, has_indices })?;
        Ok(Rows::new(offsets.into(), Entries { words: words.into(), has_indices }, inventory))
    }
}

/// One alias table a row.
///
/// They may lie in a file that another process writes to. So [`row`](Self::row) and
/// [`outcome`](Self::outcome) keep within range whatever they read.
#[derive(PartialEq)]
pub struct Rows {
    /// Row `r` has the entries `offsets[r]..offsets[r + 1]`, fewer than 2^31 of them.
    pub offsets: Store<u64>,
    pub entries: Entries,
    pub inventory: Inventory,
    /// The number of entries.
    end: u64,
}

impl Rows {
    /// From at least one offset.
    pub fn new(offsets: Store<u64>, entries: Entries, inventory: Inventory) -> Self {
        Self { end: entries.len() as u64, offsets, entries, inventory }
    }

    /// The greatest value that a draw can have.
    pub fn greatest(&self) -> i64 {
        match self.entries.has_indices {
            true => self.inventory.greatest_index.into(),
            false => self.end.saturating_sub(1) as i64,
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where a row's cells start, and their grid; `None` unless the row exists and has some.
    #[inline(always)]
    pub fn row(&self, id: i64) -> Option<(usize, Grid)> {
        let &[first, end] = self.offsets.get(usize::try_from(id).ok()?..)?.first_chunk()?;
        let is_row = first < end && end <= self.end && end - first <= MOST_OUTCOMES as u64;
        is_row.then(|| (first as usize, Grid::of((end - first) as u32)))
    }

    /// What a draw of this entry gives: its index if it has one, else its own number.
    #[inline(always)]
    pub fn outcome(&self, entry: usize) -> i64 {
        if self.entries.has_indices { self.index(entry).into() } else { entry as i64 }
    }

    /// [`outcome`](Self::outcome), for entries that have indices.
    #[inline(always)]
    pub fn index(&self, entry: usize) -> u32 {
        self.entries.index(entry).min(self.inventory.greatest_index)
    }
}

/// Cells, whose aliases count from the start of their row. Where entries have *indices*,
/// the matrix's own numbers for them, each stands beside its cell, so that one cache miss fetches both.
#[derive(PartialEq)]
pub struct Entries<W = Store<u32>> {
    pub words: W,
    pub has_indices: bool,
}

impl<W: Deref<Target = [u32]>> Entries<W> {
    /// Words an entry.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        2 + usize::from(self.has_indices)
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.stride()
    }

    #[inline(always)]
    pub fn cell(&self, entry: usize) -> u64 {
        let words = &self.words[entry * self.stride()..entry * self.stride() + 2];
        u64::from(words[1]) << 32 | u64::from(words[0])
    }

    /// For entries that have indices.
    #[inline(always)]
    pub fn index(&self, entry: usize) -> u32 {
        self.words[3 * entry + 2]
    }

    /// `index` counts only where entries have one.
    #[inline(always)]
    pub fn set(&mut self, entry: usize, cell: u64, index: u32)
    where
        W: DerefMut,
    {
        let (stride, [low, high]) = (self.stride(), grid::words(cell));
        let words = &mut self.words[entry * stride..][..stride];
        words[stride - 1] = index;
        (words[0], words[1]) = (low, high);
    }

    /// Starts loading an entry, which may straddle two cache lines.
    #[inline(always)]
    pub fn prefetch(&self, entry: usize) {
        prefetch(&self.words, entry * self.stride());
        self.prefetch_index(entry);
    }

    #[inline(always)]
    pub fn prefetch_index(&self, entry: usize) {
        prefetch(&self.words, entry.wrapping_add(1).wrapping_mul(self.stride()).wrapping_sub(1));
    }
}
