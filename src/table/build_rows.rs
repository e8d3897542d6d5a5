//! One Walker-Vose table for each row of a matrix in compressed sparse row form.

use std::ops::Range;

use crate::build::vose;
use crate::cpu::vectorised;
use crate::error::{Error, Result, WeightFault};
use crate::grid::Grid;
use crate::kernel::{DEAD, Entries, Integer, Rows, threads};
use crate::memory::{collect, zeroed};
use crate::weights::{self, Sum, Weight};

/// Entries that a thread takes at a time.
const BATCH: u64 = 1 << 16;

/// Builds the rows on up to `threads` threads.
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
    let mut entries = Entries::zeroed(weights.len(), indices.is_some())?;

    let (stride, has_columns) = (entries.stride(), entries.has_columns);
    let (mut words, mut first_row) = (&mut entries.words[..], 0);
    let batches = std::iter::from_fn(|| {
        let starts = &offsets[first_row..offsets.len() - 1];
        let first = *starts.first()?;
        let rows = first_row..first_row + starts.partition_point(|&start| start < first + BATCH);
        first_row = rows.end;
        let words = words.split_off_mut(..(offsets[rows.end] - first) as usize * stride)?;
        Some((rows, Entries { words, has_columns }))
    });
    let work = |(rows, out): (Range<usize>, _)| {
        let span = offsets[rows.start] as usize..offsets[rows.end] as usize;
        let slots = collect(weights[span.clone()].iter().map(weights::slot))?;
        let mut columns = zeroed(slots.len())?;
        for ((position, index), column) in
            span.clone().zip(indices.map_or(&[][..], |indices| &indices[span])).zip(&mut columns)
        {
            *column = index.widen().try_into().map_err(|_| Error::BadIndex { position })?;
        }
        build_batch(rows, &offsets, slots, columns, out)
    };
    threads::run(batches, threads, work, || Ok(()))?;

    if has_columns {
        close_gaps(&mut offsets, &mut entries);
    }
    Ok(Rows { offsets, entries })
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

/// Builds `rows`, whose weights and column numbers are given, into `out`. Each row stays where it
/// was, and dead cells make up for the entries that it drops.
fn build_batch(
    rows: Range<usize>,
    offsets: &[u64],
    mut slots: Vec<u64>,
    mut columns: Vec<u32>,
    mut out: Entries<&mut [u32]>,
) -> Result<()> {
    let (mut queue, mut pairs, first) = (Vec::new(), Vec::new(), offsets[rows.start]);
    vectorised!(simd => {
        for row in rows {
            let span = (offsets[row] - first) as usize..(offsets[row + 1] - first) as usize;
            let (slots, columns) = (&mut slots[span.clone()], &mut columns[span]);
            let kept = match out.has_columns {
                true => canonicalise(row, slots, columns, &mut pairs)?,
                false => slots.len(),
            };
            let (cells, dropped) = slots.split_at_mut(kept);
            dropped.fill(DEAD);
            if queue.len() < kept {
                queue = zeroed(kept)?;
            }
            let Ok(grid) = Grid::new(kept) else { continue };
            match weights::quantise(grid, cells) {
                Ok(()) => vose::build(simd, grid, cells, &mut queue[..kept]),
                Err(Error::BadWeight { position: column, fault }) => {
                    return Err(Error::BadEntry { row, column, fault });
                }
                Err(_all_zero) => cells.fill(DEAD),
            }
        }
        for (entry, (cell, column)) in slots.into_iter().zip(columns).enumerate() {
            out.set(entry, cell, column);
        }
        Ok(())
    })
}

/// Moves a row's canonical form to its front and returns that form's length.
#[inline(always)]
fn canonicalise(
    row: usize,
    slots: &mut [u64],
    columns: &mut [u32],
    pairs: &mut Vec<(u32, u64)>,
) -> Result<usize> {
    let is_positive = |&slot: &u64| (1..f64::INFINITY.to_bits()).contains(&slot);
    if slots.iter().all(is_positive) && columns.is_sorted_by(|a, b| a < b) {
        return Ok(slots.len());
    }
    pairs.clear();
    pairs.try_reserve(slots.len())?;
    pairs.extend(columns.iter().copied().zip(slots.iter().copied()));
    pairs.sort_unstable_by_key(|&(column, _)| column);

    let mut kept = 0;
    for duplicates in pairs.chunk_by(|a, b| a.0 == b.0) {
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
fn close_gaps(offsets: &mut [u64], entries: &mut Entries) {
    let (stride, mut start, mut kept) = (entries.stride(), 0, 0);
    for offset in &mut offsets[1..] {
        let end = *offset as usize;
        let len =
            (start..end).rposition(|entry| entries.cell(entry) != DEAD).map_or(0, |last| last + 1);
        if kept < start {
            entries.words.copy_within(start * stride..(start + len) * stride, kept * stride);
        }
        (start, kept) = (end, kept + len);
        *offset = kept as u64;
    }
    entries.words.truncate(kept * stride);
    entries.words.shrink_to_fit();
}
