//! Draws from an alias table.

use std::hint::select_unpredictable;

use bytemuck::{cast_slice, cast_slice_mut};

use super::pass::Pass;
use super::screen::screen_one;
use super::{GROUP, TILE, Tile, WordBlocks, list_marked};
use crate::cpu::{prefetch, vectorised};
use crate::error::Result;
use crate::grid::Grid;
use crate::memory::{Store, zeroed};
use crate::output::Output;
use crate::stream::{Cursor, Field};

/// An alias table's cells, laid out so that nearly every draw reads only a 4-byte hot half.
#[derive(PartialEq)]
pub struct Columns {
    grid: Grid,
    exact: Exact,
    /// What near-ties read, and then the hot halves. Fresh memory is the dearest part of a build,
    /// so with cold halves this is the very buffer in which the weights became cells.
    memory: Store<u64>,
    /// Where the hot halves start, in units of 4 bytes.
    hot_start: usize,
}

/// What near-ties read.
#[derive(Clone, Copy, PartialEq)]
pub enum Exact {
    /// The thresholds' cold halves.
    Cold,
    /// A square histogram's V. Its leading bits are the column's number, which a ticket in that
    /// column shares, so the hot half holds the first bits in which the two can differ.
    Bounds,
}

impl Exact {
    #[inline(always)]
    fn hot_start(self, grid: Grid) -> usize {
        match self {
            Self::Cold => grid.len(),
            Self::Bounds => 2 * grid.len(),
        }
    }
}

impl Columns {
    /// Lays out `cells`, one for each column. `hot` is scratch space of the same length.
    #[inline(always)]
    pub fn new(grid: Grid, mut cells: Vec<u64>, hot: &mut [u32], exact: Exact) -> Result<Self> {
        match exact {
            Exact::Cold => {
                // By way of a small buffer, since a loop that writes where it reads stays scalar.
                let mut cold = [0; 256];
                for (step, hot) in hot.chunks_mut(cold.len()).enumerate() {
                    let (start, cold) = (step * cold.len(), &mut cold[..hot.len()]);
                    for ((hot, cold), &cell) in hot.iter_mut().zip(&mut *cold).zip(&cells[start..])
                    {
                        (*hot, *cold) = (grid.hot(cell), grid.cold(cell));
                    }
                    cast_slice_mut(&mut cells)[start..][..cold.len()].copy_from_slice(cold);
                }
            }
            Exact::Bounds => {
                let mut longer = zeroed(grid.len() + grid.len().div_ceil(2))?;
                for (column, ((hot, bound), &cell)) in
                    hot.iter_mut().zip(&mut longer).zip(&cells).enumerate()
                {
                    (*hot, *bound) = (grid.hot(cell), grid.bound(column, cell));
                }
                cells = longer;
            }
        }
        cast_slice_mut(&mut cells)[exact.hot_start(grid)..][..grid.len()].copy_from_slice(hot);
        Ok(Self::of(grid, cells.into(), exact))
    }

    /// From memory that is laid out already.
    pub fn of(grid: Grid, memory: Store<u64>, exact: Exact) -> Self {
        let hot_start = exact.hot_start(grid);
        assert_eq!(memory.len(), (hot_start + grid.len()).div_ceil(2));
        Self { grid, exact, memory, hot_start }
    }

    pub fn memory(&self) -> &Store<u64> {
        &self.memory
    }

    #[inline(always)]
    pub fn grid(&self) -> Grid {
        self.grid
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.memory[..])
    }

    #[inline(always)]
    fn halves(&self) -> &[u32] {
        cast_slice(&self.memory)
    }

    #[inline(always)]
    pub fn cell(&self, column: usize) -> u64 {
        let cold = match self.exact {
            Exact::Cold => self.halves()[column],
            Exact::Bounds => self.grid.cold_of_bound(self.memory[column]),
        };
        self.grid.join(self.halves()[self.hot_start + column], cold)
    }

    /// The outcome that owns `ticket`.
    #[inline]
    pub fn owner(&self, ticket: u64) -> u32 {
        let column = self.grid.column_of_ticket(ticket);
        let cell = self.cell(column);
        match self.exact {
            Exact::Cold => self.grid.owner(ticket, cell),
            Exact::Bounds => select_unpredictable(
                ticket < self.memory[column],
                column as u32,
                self.grid.alias(cell),
            ),
        }
    }

    /// One draw from the bits that `read` gives.
    #[inline(always)]
    pub fn draw(&self, mut read: impl FnMut(Field) -> u64) -> u32 {
        let word = read(Field::Word) as u32;
        self.owner_by_word(word, || self.grid.ticket(word, read(Field::Tail)))
    }

    /// The owner of a ticket that starts with `word`, and is only asked for at a near-tie.
    #[inline(always)]
    pub fn owner_by_word(&self, word: u32, ticket: impl FnOnce() -> u64) -> u32 {
        let column = self.grid.column_of_word(word);
        // SAFETY: the column is below `grid.len()`, and `of` saw that many halves at `hot_start`.
        let hot = unsafe { *self.halves().get_unchecked(self.hot_start + column as usize) };
        screen_one(self.grid, word, column, hot).unwrap_or_else(|| self.settle(ticket()))
    }

    /// Starts loading what a draw with this word will read.
    #[inline(always)]
    pub fn prefetch(&self, word: u32) {
        prefetch(self.halves(), self.hot_start + self.grid.column_of_word(word) as usize);
    }

    #[cold]
    fn settle(&self, ticket: u64) -> u32 {
        self.owner(ticket)
    }

    /// The draws for the positions from the cursor on.
    pub fn fill(&self, at: Cursor, out: Output) {
        let (mut scratch, whole) = (Scratch::new(), out.len() / GROUP * GROUP);
        let (groups, rest) = out.split_at(whole);
        for (done, tile) in groups.pieces(TILE) {
            self.fill_tile(at.skip(done), tile, &mut scratch);
        }
        if rest.len() > 0 {
            let mut group = [0u32; GROUP];
            self.fill_tile(at.skip(whole), Output::new(&mut group), &mut scratch);
            rest.store(&group);
        }
    }

    /// As [`fill`](Self::fill), for whole groups and at most a tile.
    pub(super) fn fill_tile(&self, at: Cursor, mut out: Output, scratch: &mut Scratch) {
        let words = at.key.read_many(Field::Word, at.position, out.len(), &mut scratch.blocks.0);
        let columns = &mut scratch.columns.0[..out.len()];
        let mut near_ties = [0; TILE / GROUP];
        vectorised!(simd => {
            let hot = &self.halves()[self.hot_start..][..self.grid.len()];
            let pass = Pass::new(simd, self.grid, hot, words, columns, &mut near_ties);
            match out.width {
                1 => pass.run::<1>(out.bytes),
                2 => pass.run::<2>(out.bytes),
                4 => pass.run::<4>(out.bytes),
                _ => pass.run::<8>(out.bytes),
            }
        });

        // Near-ties come in a batch, so that their cache misses overlap.
        let places = list_marked(near_ties.into_iter(), &mut scratch.places.0);
        for &place in places {
            self.prefetch_exact(columns[usize::from(place)] as usize);
        }
        for &place in places {
            let word = Field::Word.value(&words[4 * usize::from(place)..]) as u32;
            let tail = at.key.read(Field::Tail, at.position + u64::from(place));
            out.set(place.into(), self.owner(self.grid.ticket(word, tail)));
        }
    }

    #[inline(always)]
    fn prefetch_exact(&self, column: usize) {
        match self.exact {
            Exact::Cold => prefetch(self.halves(), column),
            Exact::Bounds => prefetch(&self.memory, column),
        }
    }
}

/// Room for one tile's work.
pub(super) struct Scratch {
    blocks: WordBlocks,
    columns: Tile<u32>,
    places: Tile<u16>,
}

impl Scratch {
    #[inline(always)]
    pub fn new() -> Self {
        Self { blocks: Tile::new(), columns: Tile::new(), places: Tile::new() }
    }
}
