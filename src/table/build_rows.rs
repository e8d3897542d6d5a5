//! One Walker-Vose table for each row of a matrix in compressed sparse row form.

use std::ops::Range;

use crate::build::vose;
use crate::cpu::{vectorised, zeroed};
use crate::error::{Error, Result, WeightFault};
use crate::grid::Grid;
use crate::kernel::{DEAD, Integer, Rows, threads};
use crate::weights::{self, Sum, Weight};

/// Entries that a thread takes at a time.
const BATCH: u64 = 1 << 16;

/// Builds the rows in place, on up to `threads` threads.
///
/// With `indices`, a row is first put in one canonical form (columns ascending, duplicates summed,
/// zeros dropped), so that every way to write a matrix gives the same draws.
pub fn build<W: Weight, I: Integer>(
    mut offsets: Vec<u64>,
    indices: Option<&[I]>,
    weights: &[W],
    threads: usize,
) -> Result<Rows> {
    check_offsets(&offsets, weights.len())?;
    if indices.is_some_and(|indices| indices.len() != weights.len()) {
        return Err(Error::Mismatch("indices must be as long as weights"));
    }
    let mut cells = zeroed(weights.len())?;
    let mut columns = zeroed(indices.map_or(0, <[I]>::len))?;

    let mut rest = Batch {
        rows: 0..offsets.len() - 1,
        offsets: &offsets,
        cells: &mut cells,
        columns: &mut columns,
    };
    let work = |batch: Batch| {
        let entries = offsets[batch.rows.start] as usize..offsets[batch.rows.end] as usize;
        for (slot, weight) in batch.cells.iter_mut().zip(&weights[entries.clone()]) {
            *slot = weights::slot(weight);
        }
        if let Some(indices) = indices {
            for (position, column) in entries.zip(batch.columns.iter_mut()) {
                let index = u32::try_from(indices[position].widen());
                *column = index.map_err(|_| Error::BadIndex { position })?;
            }
        }
        batch.build()
    };
    threads::run(std::iter::from_fn(|| rest.split_off()), threads, work, || Ok(()))?;

    if indices.is_some() {
        close_gaps(&mut offsets, &mut cells, &mut columns);
    }
    let columns = indices.map(|_| columns);
    Ok(Rows { offsets, cells, columns })
}

/// Checks that `offsets` cuts `entries` entries into rows.
pub fn check_offsets(offsets: &[u64], entries: usize) -> Result<()> {
    if offsets.first() != Some(&0) {
        Err(Error::Mismatch("indptr must start with 0"))
    } else if !offsets.is_sorted() {
        Err(Error::Mismatch("indptr must not decrease or be negative"))
    } else if offsets.last() != Some(&(entries as u64)) {
        Err(Error::Mismatch("indptr must end with the number of weights"))
    } else {
        let longest = offsets.windows(2).map(|row| row[1] - row[0]).max();
        Grid::new(longest.unwrap_or(0).max(1) as usize).map(drop)
    }
}

/// Whole rows, with their part of the arrays. `columns` is empty where there are none.
struct Batch<'a> {
    rows: Range<usize>,
    offsets: &'a [u64],
    cells: &'a mut [u64],
    columns: &'a mut [u32],
}

impl Batch<'_> {
    /// Takes about [`BATCH`] entries off the front.
    fn split_off(&mut self) -> Option<Self> {
        let first = *self.offsets[self.rows.clone()].first()?;
        let count =
            self.offsets[self.rows.clone()].partition_point(|&offset| offset < first + BATCH);
        let rows = self.rows.start..self.rows.start + count;
        self.rows.start = rows.end;
        let len = (self.offsets[rows.end] - first) as usize;
        Some(Self {
            rows,
            offsets: self.offsets,
            cells: self.cells.split_off_mut(..len)?,
            columns: self.columns.split_off_mut(..len).unwrap_or_default(),
        })
    }

    fn build(mut self) -> Result<()> {
        let (mut queue, mut entries) = (Vec::new(), Vec::new());
        vectorised!(simd => {
            for row in self.rows {
                let len = (self.offsets[row + 1] - self.offsets[row]) as usize;
                let slots = self.cells.split_off_mut(..len).unwrap_or_default();
                let kept = match self.columns.split_off_mut(..len) {
                    Some(columns) => canonicalise(row, slots, columns, &mut entries)?,
                    None => len,
                };
                let (cells, dropped) = slots.split_at_mut(kept);
                dropped.fill(DEAD);
                let Ok(grid) = Grid::new(kept) else { continue };
                match weights::quantise(grid, cells) {
                    Ok(()) => {
                        if queue.len() < kept {
                            queue = zeroed(kept)?;
                        }
                        vose::build(simd, grid, cells, &mut queue[..kept]);
                    }
                    Err(Error::BadWeight { position: column, fault }) => {
                        return Err(Error::BadEntry { row, column, fault });
                    }
                    Err(_all_zero) => cells.fill(DEAD),
                }
            }
            Ok(())
        })
    }
}

/// Moves a row's canonical form to its front and returns that form's length.
#[inline(always)]
fn canonicalise(
    row: usize,
    slots: &mut [u64],
    columns: &mut [u32],
    entries: &mut Vec<(u32, u64)>,
) -> Result<usize> {
    let is_positive = |&slot: &u64| (1..f64::INFINITY.to_bits()).contains(&slot);
    if slots.iter().all(is_positive) && columns.is_sorted_by(|a, b| a < b) {
        return Ok(slots.len());
    }
    entries.clear();
    entries.try_reserve(slots.len())?;
    entries.extend(columns.iter().copied().zip(slots.iter().copied()));
    entries.sort_unstable_by_key(|&(column, _)| column);

    let mut kept = 0;
    for duplicates in entries.chunk_by(|a, b| a.0 == b.0) {
        let column = duplicates[0].0;
        let refuse = |fault| Error::BadEntry { row, column: column as usize, fault };
        let mut sum = Sum::default();
        for &(_, slot) in duplicates {
            // Each is checked alone, since a sum can hide a negative one.
            let weight = f64::from_bits(slot);
            weights::fault(weight).map_or(Ok(()), |fault| Err(refuse(fault)))?;
            sum.add(weight);
        }
        if !sum.value().is_finite() {
            return Err(refuse(WeightFault::Overflow));
        }
        (columns[kept], slots[kept]) = (column, sum.value().to_bits());
        kept += usize::from(sum.value() > 0.0);
    }
    Ok(kept)
}

/// Removes the dead cells that [`canonicalise`] left at the ends of rows.
fn close_gaps(offsets: &mut [u64], cells: &mut Vec<u64>, columns: &mut Vec<u32>) {
    let (mut start, mut kept) = (0, 0);
    for offset in &mut offsets[1..] {
        let row = &cells[start..*offset as usize];
        let len = row.iter().rposition(|&cell| cell != DEAD).map_or(0, |last| last + 1);
        if kept < start {
            cells.copy_within(start..start + len, kept);
            columns.copy_within(start..start + len, kept);
        }
        (start, kept) = (*offset as usize, kept + len);
        *offset = kept as u64;
    }
    cells.truncate(kept);
    cells.shrink_to_fit();
    columns.truncate(kept);
    columns.shrink_to_fit();
}
