//! Draws from many small alias tables in flat arrays.

use super::screen::screen_one;
use super::{Integer, Output};
use crate::cpu::{prefetch, vectorised};
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::stream::{Key, Lane};

/// Every cell of a row whose weights are all zero. No real cell has every bit set.
pub const DEAD: u64 = u64::MAX;

/// Short enough that the lines which one pass prefetches are still there for the next.
const TILE: usize = 128;

/// One alias table a row.
pub struct Rows {
    /// Row `r` has the cells `offsets[r]..offsets[r + 1]`, fewer than 2^31 of them.
    pub offsets: Vec<u64>,
    /// Aliases count from the start of their row.
    pub cells: Vec<u64>,
    /// What each cell's outcome is called, if not by its position.
    pub columns: Option<Vec<u32>>,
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

/// A draw on its way through the passes.
#[derive(Clone, Copy, Default)]
struct Walker {
    /// `None` at a dead end that the request allows.
    row: Option<usize>,
    first_cell: usize,
    len: u32,
}

impl Rows {
    /// A draw here takes about as long as this many from one table.
    pub const DRAW_COST: usize = 8;

    /// The request's draws from number `skip` on.
    pub fn fill<R: Integer>(&self, request: Request<R>, skip: u64, out: Output) -> Result<()> {
        let (first_row, mut used) =
            (skip as usize / request.per_row, skip as usize % request.per_row);
        let mut rows = &request.rows[first_row..];
        let mut ids = [0; TILE];
        for (offset, out) in out.pieces(TILE) {
            let ids = &mut ids[..out.len()];
            for id in ids.iter_mut() {
                *id = rows[0].widen();
                prefetch(&self.offsets, *id as usize);
                used += 1;
                if used == request.per_row {
                    (rows, used) = (&rows[1..], 0);
                }
            }
            self.fill_tile(ids, request.empty, request.key, request.start + skip + offset, out)?;
        }
        Ok(())
    }

    /// A draw misses the cache on its row's offset, its cell and its column number, each of which
    /// gives the next one's address. So each pass prefetches for the one after it.
    fn fill_tile(
        &self,
        ids: &[i128],
        empty: Option<i64>,
        key: &Key,
        start: u64,
        out: Output,
    ) -> Result<()> {
        vectorised!(_ => {
            let mut blocks = [[0; 16]; TILE / 4 + 1];
            let words = key.read_many(Lane::Word, start, ids.len(), &mut blocks).as_chunks().0;
            let columns = self.columns.as_deref();

            let mut walkers = [Walker::default(); TILE];
            for ((walker, &id), &word) in walkers.iter_mut().zip(ids).zip(words) {
                if (0..self.offsets.len() as i128 - 1).contains(&id) {
                    let row = id as usize;
                    let (first_cell, end) = (self.offsets[row] as usize, self.offsets[row + 1] as usize);
                    let len = (end - first_cell) as u32;
                    *walker = Walker { row: Some(row), first_cell, len };
                    let cell = first_cell + Grid::of(len.max(1)).column_of_word(u32::from_le_bytes(word)) as usize;
                    prefetch(&self.cells, cell);
                    prefetch(columns.unwrap_or_default(), cell);
                }
            }

            let mut draws = [0; TILE];
            let draws = &mut draws[..ids.len()];
            for (place, (draw, walker)) in draws.iter_mut().zip(walkers).enumerate() {
                let word = u32::from_le_bytes(words[place]);
                let tail = || key.read(Lane::Tail, start + place as u64);
                *draw = match (self.draw(walker, word, tail), walker.row, empty) {
                    (Some(cell), ..) => cell as i64,
                    (None, Some(_), Some(empty)) => empty,
                    (None, Some(row), None) => return Err(Error::EmptyRow { row }),
                    (None, None, Some(empty)) if ids[place] == i128::from(empty) => empty,
                    (None, None, _) => {
                        return Err(Error::NoSuchRow { row: ids[place], rows: self.offsets.len() - 1 });
                    }
                };
                prefetch(columns.unwrap_or_default(), *draw as usize);
            }

            if let Some(columns) = columns {
                for draw in draws.iter_mut().filter(|draw| **draw >= 0) {
                    *draw = columns[*draw as usize].into();
                }
            }
            out.store(draws);
            Ok(())
        })
    }

    /// The position of the cell whose outcome is drawn, or `None` at a dead end.
    #[inline(always)]
    fn draw(&self, walker: Walker, word: u32, tail: impl FnOnce() -> u64) -> Option<usize> {
        let grid = Grid::new(walker.len as usize).ok()?;
        let column = grid.column_of_word(word);
        let cell = self.cells[walker.first_cell + column as usize];
        if cell == DEAD {
            return None;
        }
        let draw = screen_one(grid, word, column, grid.hot(cell)).unwrap_or_else(|| {
            let ticket = grid.ticket(word, tail());
            grid.owner(ticket, self.cells[walker.first_cell + grid.column_of_ticket(ticket)])
        });
        Some(walker.first_cell + draw as usize)
    }
}
