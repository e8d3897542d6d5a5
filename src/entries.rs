//! Many small alias tables in flat arrays.

use std::ops::{Deref, DerefMut};

use crate::cpu::prefetch;
use crate::error::Result;
use crate::grid::Grid;
use crate::memory::zeroed;

/// Every cell of a row whose weights are all zero. No real cell has every bit set.
pub const DEAD: u64 = u64::MAX;

/// One alias table a row.
#[derive(PartialEq)]
pub struct Rows {
    /// Row `r` has the entries `offsets[r]..offsets[r + 1]`, fewer than 2^31 of them.
    pub offsets: Vec<u64>,
    pub entries: Entries,
}

impl Rows {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether each row's indices ascend and none is dead, as in all that this crate builds.
    pub fn are_canonical(&self) -> bool {
        self.offsets.windows(2).map(|row| row[0] as usize..row[1] as usize).all(|row| {
            row.clone().next().is_none_or(|first| self.entries.cell(first) != DEAD)
                && row.map(|entry| self.entries.outcome(entry)).is_sorted_by(|a, b| a < b)
        })
    }

    /// Where a row's cells start, and their grid; `None` unless the row exists and has some.
    #[inline(always)]
    pub fn row(&self, id: i64) -> Option<(usize, Grid)> {
        let &[first, end] = self.offsets.get(usize::try_from(id).ok()?..)?.first_chunk()?;
        (first < end).then(|| (first as usize, Grid::of((end - first) as u32)))
    }
}

/// Cells, whose aliases count from the start of their row. Where entries have *indices*,
/// the matrix's own numbers for them, each stands beside its cell, so that one cache miss fetches both.
#[derive(PartialEq)]
pub struct Entries<W = Vec<u32>> {
    pub words: W,
    pub has_indices: bool,
}

impl Entries {
    pub fn zeroed(len: usize, has_indices: bool) -> Result<Self> {
        Ok(Self { words: zeroed(len * (2 + usize::from(has_indices)))?, has_indices })
    }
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
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(
            &self.words[entry * self.stride()..][..2],
        ))
    }

    /// For entries that have indices.
    #[inline(always)]
    pub fn index(&self, entry: usize) -> u32 {
        self.words[3 * entry + 2]
    }

    /// What a draw of this entry gives: its index if it has one, else its own number.
    #[inline(always)]
    pub fn outcome(&self, entry: usize) -> i64 {
        if self.has_indices { self.index(entry).into() } else { entry as i64 }
    }

    /// `index` counts only where entries have one.
    #[inline(always)]
    pub fn set(&mut self, entry: usize, cell: u64, index: u32)
    where
        W: DerefMut,
    {
        let (stride, [low, high]) = (self.stride(), bytemuck::cast::<_, [u32; 2]>(cell));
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
