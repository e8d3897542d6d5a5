//! Draws from many small alias tables in flat arrays.

use std::ops::{Deref, DerefMut};

use super::screen::screen_one;
use super::{Integer, Output, TILE, WordBlocks};
use crate::cpu::{prefetch, vectorised};
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::memory::zeroed;
use crate::stream::{Key, Lane};

/// Every cell of a row whose weights are all zero. No real cell has every bit set.
pub const DEAD: u64 = u64::MAX;

/// How many draws ahead of its use a line is fetched.
const LEAD: usize = 24;

/// One alias table a row.
pub struct Rows {
    /// Row `r` has the entries `offsets[r]..offsets[r + 1]`, fewer than 2^31 of them.
    pub offsets: Vec<u64>,
    pub entries: Entries,
}

/// Cells, whose aliases count from the start of their row. Where outcomes have column numbers,
/// each stands beside its cell, so that one cache miss fetches both.
pub struct Entries<W = Vec<u32>> {
    pub words: W,
    pub has_columns: bool,
}

impl Entries {
    pub fn zeroed(len: usize, has_columns: bool) -> Result<Self> {
        Ok(Self { words: zeroed(len * (2 + usize::from(has_columns)))?, has_columns })
    }
}

impl<W: Deref<Target = [u32]>> Entries<W> {
    /// Words an entry.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        2 + usize::from(self.has_columns)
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

    /// What a draw of this entry gives: its column number if it has one, else its position.
    #[inline(always)]
    pub fn outcome(&self, entry: usize) -> i64 {
        if self.has_columns { self.words[3 * entry + 2].into() } else { entry as i64 }
    }

    /// `column` counts only where entries have one.
    #[inline(always)]
    pub fn set(&mut self, entry: usize, cell: u64, column: u32)
    where
        W: DerefMut,
    {
        let (stride, [low, high]) = (self.stride(), bytemuck::cast::<_, [u32; 2]>(cell));
        let words = &mut self.words[entry * stride..][..stride];
        words[stride - 1] = column;
        (words[0], words[1]) = (low, high);
    }

    #[inline(always)]
    fn prefetch(&self, entry: usize, word: usize) {
        prefetch(&self.words, entry.wrapping_mul(self.stride()).wrapping_add(word));
    }
}

/// The draws that one call asks for.
#[derive(Clone, Copy)]
pub struct Request<'a, R> {
    rows: &'a [R],
    per_row: usize,
    /// What a dead end gives, if not an error.
    empty: Option<i64>,
    key: &'a Key,
    start: u64,
}

impl<'a, R> Request<'a, R> {
    /// `count` draws, as many for each of `rows`, at the positions from `start` on.
    pub fn new(rows: &'a [R], empty: Option<i64>, key: &'a Key, start: u64, count: usize) -> Self {
        Self { rows, per_row: (count / rows.len().max(1)).max(1), empty, key, start }
    }
}

impl Rows {
    /// A draw here takes about as long as this many from one table.
    pub const DRAW_COST: usize = 8;

    /// The request's draws from number `skip` on.
    pub fn fill<R: Integer>(&self, request: Request<R>, skip: u64, out: Output) -> Result<()> {
        let Request { rows, per_row, empty, key, start } = request;
        let (mut rows, mut used) = (&rows[skip as usize / per_row..], skip as usize % per_row);
        let mut tile = [0; TILE];
        for (offset, out) in out.pieces(TILE) {
            let tile = &mut tile[..out.len()];
            for id in tile.iter_mut() {
                *id = i64::try_from(rows[0].widen()).unwrap_or(i64::MAX);
                used += 1;
                if used == per_row {
                    (rows, used) = (&rows[1..], 0);
                }
            }
            vectorised!(_ => {
                self.step(tile, empty, key, start + skip + offset).map(|()| out.store(tile))
            })?;
        }
        Ok(())
    }

    /// Replaces each row id in `tile` by a draw from that row.
    ///
    /// A draw misses the cache on its row's offset, on its cell and at times on its alias's column
    /// number, and each gives the next one's address. So each stage runs ahead of the next.
    #[inline(always)]
    fn step(&self, tile: &mut [i64], empty: Option<i64>, key: &Key, start: u64) -> Result<()> {
        let mut blocks = WordBlocks::new();
        let words = key.read_many(Lane::Word, start, tile.len(), &mut blocks.0).as_chunks().0;
        let word = |place: usize| u32::from_le_bytes(words[place]);

        for lead in 0..tile.len() + 2 * LEAD {
            if let Some(&id) = tile.get(lead) {
                prefetch(&self.offsets, id as usize);
            }
            let place = lead.wrapping_sub(LEAD);
            if let Some((first, grid)) = tile.get(place).and_then(|&id| self.row(id)) {
                let cell = first + grid.column_of_word(word(place)) as usize;
                self.entries.prefetch(cell, 0);
                self.entries.prefetch(cell, 2);
            }
            let place = lead.wrapping_sub(2 * LEAD);
            if let Some(id) = tile.get_mut(place) {
                let tail = || key.read(Lane::Tail, start + place as u64);
                *id = match self.draw(*id, word(place), tail) {
                    Some(cell) => cell as i64,
                    None => self.dead_end(*id, empty)?,
                };
                self.entries.prefetch(*id as usize, 2);
            }
        }
        for draw in tile.iter_mut().filter(|draw| **draw >= 0) {
            *draw = self.entries.outcome(*draw as usize);
        }
        Ok(())
    }

    /// Where a row's cells start, and their grid; `None` unless the row exists and has some.
    #[inline(always)]
    fn row(&self, id: i64) -> Option<(usize, Grid)> {
        let &[first, end] = self.offsets.get(usize::try_from(id).ok()?..)?.first_chunk()?;
        (first < end).then(|| (first as usize, Grid::of((end - first) as u32)))
    }

    /// The position of the cell whose outcome is drawn, if there is anything to draw.
    #[inline(always)]
    fn draw(&self, id: i64, word: u32, tail: impl FnOnce() -> u64) -> Option<usize> {
        let (first, grid) = self.row(id)?;
        let column = grid.column_of_word(word);
        let cell = Some(self.entries.cell(first + column as usize)).filter(|&cell| cell != DEAD)?;
        let draw = screen_one(grid, word, column, grid.hot(cell)).unwrap_or_else(|| {
            let ticket = grid.ticket(word, tail());
            grid.owner(ticket, self.entries.cell(first + grid.column_of_ticket(ticket)))
        });
        Some(first + draw as usize)
    }

    /// The result for a row id that gives no draw.
    #[inline(always)]
    fn dead_end(&self, row: i64, empty: Option<i64>) -> Result<i64> {
        let rows = self.offsets.len() - 1;
        let exists = (0..rows as i64).contains(&row);
        match empty {
            Some(empty) if exists || row == empty => Ok(empty),
            _ if exists => Err(Error::EmptyRow { row: row as usize }),
            _ => Err(Error::NoSuchRow { row, rows }),
        }
    }
}
