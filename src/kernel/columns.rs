//! Draws from an alias table.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use super::{GROUP, Output, TILE, Tile, WordBlocks, list_marked, mark_unsettled};
use crate::cpu::{prefetch, vectorised, zeroed};
use crate::error::Result;
use crate::grid::{Grid, UNSETTLED};
use crate::stream::{Key, Lane};

/// An alias table's cells, laid out so that nearly every draw reads only 4 bytes.
pub struct Columns {
    grid: Grid,
    /// One for each column of `grid`: unchecked loads rely on it.
    hot: Vec<u32>,
    exact: Exact,
}

/// What near-ties read.
enum Exact {
    /// The thresholds' cold halves.
    Cold(Vec<u32>),
    /// A square histogram's V: the first ticket of each column that is not the column's own.
    /// Its leading bits are the column's number, which a ticket in that column shares, so the
    /// hot half holds the first bits in which the two can differ.
    Bounds(Vec<u64>),
}

impl Columns {
    /// Lays out `cells`, one for each column. `spare` is a buffer as long, to be reused.
    #[inline(always)]
    pub fn with_thresholds(
        grid: Grid,
        cells: impl Iterator<Item = u64>,
        spare: Vec<u32>,
    ) -> Result<Self> {
        assert_eq!(spare.len(), grid.len());
        let (mut hot, mut cold) = (spare, zeroed(grid.len())?);
        for ((hot, cold), cell) in hot.iter_mut().zip(&mut cold).zip(cells) {
            (*hot, *cold) = (grid.hot(cell), grid.cold(cell));
        }
        let exact = Exact::Cold(cold);
        Ok(Self { grid, hot, exact })
    }

    /// Lays out `cells`, one for each column, as a square histogram.
    #[inline(always)]
    pub fn with_bounds(grid: Grid, mut cells: Vec<u64>) -> Result<Self> {
        let mut hot = zeroed(grid.len())?;
        for (column, (hot, cell)) in hot.iter_mut().zip(&mut cells).enumerate() {
            *hot = grid.hot(*cell);
            *cell = column as u64 * grid.height() + grid.own_tickets(column, *cell);
        }
        let exact = Exact::Bounds(cells);
        Ok(Self { grid, hot, exact })
    }

    #[inline(always)]
    pub fn grid(&self) -> Grid {
        self.grid
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.hot[..])
            + match &self.exact {
                Exact::Cold(cold) => size_of_val(&cold[..]),
                Exact::Bounds(bounds) => size_of_val(&bounds[..]),
            }
    }

    #[inline(always)]
    pub fn cell(&self, column: usize) -> u64 {
        let cold = match &self.exact {
            Exact::Cold(cold) => cold[column],
            Exact::Bounds(bounds) => self.grid.cold(self.grid.cell(bounds[column], 0)),
        };
        self.grid.join(self.hot[column], cold)
    }

    /// The outcome that owns `ticket`.
    #[inline]
    pub fn owner(&self, ticket: u64) -> u32 {
        let column = self.grid.column_of_ticket(ticket);
        let cell = self.cell(column);
        match &self.exact {
            Exact::Cold(_) => self.grid.owner(ticket, cell),
            Exact::Bounds(bounds) => {
                select_unpredictable(ticket < bounds[column], column as u32, self.grid.alias(cell))
            }
        }
    }

    /// One draw from the bits that `read` gives.
    #[inline(always)]
    pub fn draw(&self, mut read: impl FnMut(Lane) -> u64) -> u32 {
        let word = read(Lane::Word) as u32;
        let column = self.grid.column_of_word(word);
        let draw = self.grid.screen(word, column, self.hot[column as usize]);
        if draw < UNSETTLED {
            return draw;
        }
        self.settle(word, read(Lane::Tail))
    }

    /// Starts loading what a draw with this word will read.
    #[inline(always)]
    pub fn prefetch(&self, word: u32) {
        prefetch(&self.hot, self.grid.column_of_word(word) as usize);
    }

    #[cold]
    fn settle(&self, word: u32, tail: u64) -> u32 {
        self.owner(self.grid.ticket(word, tail))
    }

    /// The draws for the positions from `start` on.
    pub fn fill(&self, key: &Key, start: u64, out: Output) {
        vectorised!(simd => {
            let mut scratch = Scratch::new();
            for (offset, out) in out.pieces(TILE) {
                let draws = self.draw_tile(simd, key, start + offset, &out, &mut scratch);
                out.store(draws);
            }
        });
    }

    /// The draws for `out`, at most a tile, and spare ones up to a whole group.
    #[inline(always)]
    pub(super) fn draw_tile<'a, S: Simd>(
        &self,
        simd: S,
        key: &Key,
        start: u64,
        out: &Output,
        scratch: &'a mut Scratch,
    ) -> &'a mut [u32] {
        let grid = self.grid;
        let count = out.len().next_multiple_of(GROUP);
        let words = key.read_many(Lane::Word, start, count, &mut scratch.blocks.0);
        let words = words.as_chunks().0;
        let (columns, draws) = (&mut scratch.columns.0[..count], &mut scratch.draws.0[..count]);

        for (column, &word) in columns.iter_mut().zip(words) {
            *column = grid.column_of_word(u32::from_le_bytes(word));
        }
        // SAFETY: `column_of_word` is below `grid.len()`, and it has filled all of `columns`.
        unsafe { self.load_hot(simd, columns, draws, out) };
        let mut any = 0;
        for ((draw, &column), &word) in draws.iter_mut().zip(&*columns).zip(words) {
            *draw = grid.screen(u32::from_le_bytes(word), column, *draw);
            any |= *draw;
        }

        if any >= UNSETTLED {
            let marks = draws.chunks_exact(GROUP).map(
                #[inline(always)]
                |group| mark_unsettled(simd, group),
            );
            let places = list_marked(marks, &mut scratch.places.0);
            for &place in places {
                self.prefetch_exact(columns[usize::from(place)] as usize);
            }
            for &place in places {
                let word = u32::from_le_bytes(words[usize::from(place)]);
                let tail = key.read(Lane::Tail, start + u64::from(place));
                draws[usize::from(place)] = self.owner(grid.ticket(word, tail));
            }
        }
        draws
    }

    /// Sets `hots[i] = self.hot[columns[i]]`, and meanwhile fetches the lines of `out`.
    ///
    /// # Safety
    /// Every column is below `self.grid.len()`.
    #[inline(always)]
    unsafe fn load_hot<S: Simd>(&self, simd: S, columns: &[u32], hots: &mut [u32], out: &Output) {
        let lanes = S::u32s::LEN;
        let vectors = hots.chunks_exact_mut(lanes).zip(columns.chunks_exact(lanes));
        let line = |step: usize| step * lanes * out.width;
        if lanes >= 8 && self.hot.len() <= lanes {
            let table = S::u32s::from_fn(simd, |lane| *self.hot.get(lane).unwrap_or(&0));
            for (step, (hots, columns)) in vectors.enumerate() {
                prefetch(out.bytes, line(step));
                let bytes = S::u32s::from_slice(simd, columns) * 0x0404_0404 + 0x0302_0100;
                table.swizzle_dyn(bytes.to_bytes()).store_slice(hots);
            }
        } else {
            for (step, (hots, columns)) in vectors.enumerate() {
                prefetch(out.bytes, line(step));
                for (hot, &column) in hots.iter_mut().zip(columns) {
                    // SAFETY: `self.hot` has `self.grid.len()` items. The load is volatile to keep
                    // the compiler from using a gather, which is slower on large tables.
                    *hot = unsafe { self.hot.as_ptr().add(column as usize).read_volatile() };
                }
            }
        }
    }

    #[inline(always)]
    fn prefetch_exact(&self, column: usize) {
        match &self.exact {
            Exact::Cold(cold) => prefetch(cold, column),
            Exact::Bounds(bounds) => prefetch(bounds, column),
        }
    }
}

/// What the passes of a tile hand to each other.
pub(super) struct Scratch {
    blocks: WordBlocks,
    columns: Tile<u32>,
    draws: Tile<u32>,
    places: Tile<u16>,
}

impl Scratch {
    #[inline(always)]
    pub fn new() -> Self {
        Self { blocks: Tile::new(), columns: Tile::new(), draws: Tile::new(), places: Tile::new() }
    }
}
