//! One draw from each of many rows.

use super::screen::screen_one;
use super::{TILE, WordBlocks};
use crate::cpu::{prefetch, vectorised};
use crate::entries::{DEAD, Entries, Rows};
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::output::Output;
use crate::stream::{Cursor, Field};

/// How many draws ahead of its use a line is fetched.
const LEAD: usize = 24;

/// Fills `out` with a draw from each of the rows that `next_id` names in turn. A dead end gives
/// `empty`, or else an error.
pub fn step(
    rows: &Rows,
    mut next_id: impl FnMut() -> i64,
    empty: Option<i64>,
    at: Cursor,
    out: Output,
) -> Result<()> {
    let (mut tile, mut blocks) = ([0; TILE], WordBlocks::new());
    for (done, out) in out.pieces(TILE) {
        let (at, tile) = (at.skip(done), &mut tile[..out.len()]);
        tile.fill_with(&mut next_id);
        let words = at.key.read_many(Field::Word, at.position, tile.len(), &mut blocks.0);
        step_tile(rows, tile, words.as_chunks().0, empty, at)?;
        vectorised!(_ => out.store(tile));
    }
    Ok(())
}

/// One of the draws that [`step`] makes, from the bits that `read` gives.
#[inline(always)]
pub fn step_once(
    rows: &Rows,
    id: i64,
    empty: Option<i64>,
    mut read: impl FnMut(Field) -> u64,
) -> Result<i64> {
    let word = read(Field::Word) as u32;
    match entry_in_row(rows, id, word, || read(Field::Tail)) {
        Some(entry) => Ok(rows.outcome(entry)),
        None => dead_end(rows, id, empty),
    }
}

/// Starts loading what later single draws will read if they come from the same long row. `word`
/// guesses the word of the draw that is so many ahead.
#[inline(always)]
pub fn look_ahead(rows: &Rows, id: i64, word: impl Fn(u64) -> u32) {
    if let Some((first, grid)) = rows.row(id).filter(|(_, grid)| grid.len() > 1 << 18) {
        let entry = |lead| first + grid.column_of_word(word(lead)) as usize;
        rows.entries.prefetch(entry(16));
        rows.entries.prefetch_index(first + grid.alias(rows.entries.cell(entry(8))) as usize);
    }
}

/// Replaces each row id in `tile` by a draw from that row.
///
/// A draw misses the cache on its row's offset, on its cell and at times on its alias's index, and
/// each gives the next one's address. So each stage runs ahead of the next.
fn step_tile(
    rows: &Rows,
    tile: &mut [i64],
    words: &[[u8; 4]],
    empty: Option<i64>,
    at: Cursor,
) -> Result<()> {
    let word = |place: usize| u32::from_le_bytes(words[place]);
    vectorised!(_ => {
        for lead in 0..tile.len() + 2 * LEAD {
            if let Some(&id) = tile.get(lead) {
                prefetch(&rows.offsets, id as usize);
            }
            let place = lead.wrapping_sub(LEAD);
            if let Some((first, grid)) = tile.get(place).and_then(|&id| rows.row(id)) {
                rows.entries.prefetch(first + grid.column_of_word(word(place)) as usize);
            }
            let place = lead.wrapping_sub(2 * LEAD);
            if let Some(id) = tile.get_mut(place) {
                let tail = || at.key.read(Field::Tail, at.position + place as u64);
                *id = match entry_in_row(rows, *id, word(place), tail) {
                    Some(entry) => entry as i64,
                    None => dead_end(rows, *id, empty)?,
                };
                rows.entries.prefetch_index(*id as usize);
            }
        }
        for draw in tile.iter_mut().filter(|draw| **draw >= 0) {
            *draw = rows.outcome(*draw as usize);
        }
        Ok(())
    })
}

/// The entry that is drawn from row `id`, if there is such a row and it has something to draw.
#[inline(always)]
fn entry_in_row(rows: &Rows, id: i64, word: u32, tail: impl FnOnce() -> u64) -> Option<usize> {
    let (first, grid) = rows.row(id)?;
    entry_for(&rows.entries, first, grid, word, tail)
}

/// The entry that is drawn from the row that begins at `first`, unless that row is dead.
#[inline(always)]
pub fn entry_for(
    entries: &Entries,
    first: usize,
    grid: Grid,
    word: u32,
    tail: impl FnOnce() -> u64,
) -> Option<usize> {
    let column = grid.column_of_word(word);
    let cell = Some(entries.cell(first + column as usize)).filter(|&cell| cell != DEAD)?;
    let draw = match screen_one(grid, word, column, grid.hot(cell)) {
        Some(draw) => draw,
        None => settle(entries, first, grid, grid.ticket(word, tail())),
    };
    Some(first + draw as usize)
}

#[cold]
fn settle(entries: &Entries, first: usize, grid: Grid, ticket: u64) -> u32 {
    grid.owner(ticket, entries.cell(first + grid.column_of_ticket(ticket)))
}

/// The result for a row id that gives no draw.
#[inline(always)]
fn dead_end(rows: &Rows, row: i64, empty: Option<i64>) -> Result<i64> {
    let exists = (0..rows.len() as i64).contains(&row);
    match empty {
        Some(empty) if exists || row == empty => Ok(empty),
        _ if exists => Err(Error::EmptyRow { row: row as usize }),
        _ => Err(Error::NoSuchRow { row, rows: rows.len() }),
    }
}
