//! One Walker-Vose table for each row of a matrix in compressed sparse row form.

use std::ops::Range;

use super::vose;
use crate::cpu::vectorised;
use crate::entries::{DEAD, Entries, Matrix};
use crate::error::{Error, Result, WeightFault};
use crate::grid::Grid;
use crate::memory::{collect, zeroed};
use crate::threads;
use crate::weights::{self, Scale, Sum, logs};

/// Entries that a thread takes at a time.
const BATCH: u64 = 1 << 16;

/// Turns the weights that the matrix holds, by their bits, into cells. Its offsets are checked already.
///
/// With indices, a row is first put in one canonical form (indices ascending, duplicates summed,
/// zeros dropped), so that every way to write a matrix gives the same draws.
pub fn build(Matrix { offsets, entries }: &mut Matrix, scale: Scale) -> Result<()> {
    let threads = threads::count(None, 32 * entries.len());
    let (stride, has_indices) = (entries.stride(), entries.has_indices);
    let (mut words, mut first_row) = (&mut entries.words[..], 0);
    let batches = std::iter::from_fn(|| {
        let starts = &offsets[first_row..offsets.len() - 1];
        let first = *starts.first()?;
        let rows = first_row..first_row + starts.partition_point(|&start| start < first + BATCH);
        first_row = rows.end;
        let words = words.split_off_mut(..(offsets[rows.end] - first) as usize * stride)?;
        Some((rows, Entries { words, has_indices }))
    });
    threads::run(batches, threads, |(rows, batch)| build_batch(rows, offsets, batch, scale))?;
    if has_indices {
        close_gaps(offsets, entries);
    }
    Ok(())
}

/// Checks that `offsets` cuts `entries` entries into rows.
pub fn check_offsets(offsets: &[u64], entries: usize) -> Result<()> {
    if offsets.first() != Some(&0) {
        return Err(Error::Mismatch("indptr must start with 0"));
    }
    // No early exit, so that the loop vectorises.
    let (decreases, longest) = vectorised!(_ => {
        let (mut falls, mut most) = (0, 1);
        for (&first, &end) in offsets.iter().zip(&offsets[1..]) {
            falls |= u64::from(end < first);
            most = end.wrapping_sub(first).max(most);
        }
        (falls != 0, most)
    });
    if decreases {
        return Err(Error::Mismatch("indptr must not decrease or be negative"));
    }
    check_end(offsets, entries)?;
    Grid::new(longest as usize).map(drop)
}

pub fn check_end(offsets: &[u64], entries: usize) -> Result<()> {
    let fits = offsets.last() == Some(&(entries as u64));
    fits.then_some(()).ok_or(Error::Mismatch("indptr must end with the number of weights"))
}

/// Builds `rows`, whose entries `batch` holds. Each row stays where it was, and dead cells make up
/// for the entries that it drops.
fn build_batch(
    rows: Range<usize>,
    offsets: &[u64],
    mut batch: Entries<&mut [u32]>,
    scale: Scale,
) -> Result<()> {
    let mut buffer = collect((0..batch.len()).map(|entry| batch.cell(entry)))?;
    let index = |entry| if batch.has_indices { batch.index(entry) } else { 0 };
    let mut indices = collect((0..batch.len()).map(index))?;
    let (mut queue, mut pairs, first) = (Vec::new(), Vec::new(), offsets[rows.start]);
    vectorised!(simd => {
        for row in rows {
            let span = (offsets[row] - first) as usize..(offsets[row + 1] - first) as usize;
            let (buffer, indices) = (&mut buffer[span.clone()], &mut indices[span]);
            if scale.is_log() {
                let by_index = |error| match error {
                    Error::BadWeight { position: entry, fault } if batch.has_indices => {
                        Error::BadEntry { row, column: indices[entry] as usize, fault }
                    }
                    error => error.in_row(row),
                };
                logs::exponentiate(simd, bytemuck::cast_slice_mut(buffer)).map_err(by_index)?;
            }
            let kept = match batch.has_indices {
                true => canonicalise(row, buffer, indices, &mut pairs)?,
                false => buffer.len(),
            };
            let (cells, dropped) = buffer.split_at_mut(kept);
            dropped.fill(DEAD);
            if queue.len() < kept {
                queue = zeroed(kept)?;
            }
            let Ok(grid) = Grid::new(kept) else { continue };
            match weights::quantise(grid, cells) {
                Ok(()) => vose::build(simd, grid, cells, &mut queue[..kept]),
                Err(Error::AllZero) => cells.fill(DEAD),
                Err(error) => return Err(error.in_row(row)),
            }
        }
        for (entry, (cell, index)) in buffer.into_iter().zip(indices).enumerate() {
            batch.set(entry, cell, index);
        }
        Ok(())
    })
}

/// Moves a row's canonical form to its front and returns that form's length.
#[inline(always)]
fn canonicalise(
    row: usize,
    buffer: &mut [u64],
    indices: &mut [u32],
    pairs: &mut Vec<(u32, u64)>,
) -> Result<usize> {
    let is_positive = |&bits: &u64| (1..f64::INFINITY.to_bits()).contains(&bits);
    if buffer.iter().all(is_positive) && indices.is_sorted_by(|a, b| a < b) {
        return Ok(buffer.len());
    }
    pairs.clear();
    pairs.try_reserve(buffer.len())?;
    pairs.extend(indices.iter().copied().zip(buffer.iter().copied()));
    pairs.sort_unstable_by_key(|&(index, _)| index);

    let mut kept = 0;
    for duplicates in pairs.chunk_by(|a, b| a.0 == b.0) {
        let index = duplicates[0].0;
        let refuse = |fault| Error::BadEntry { row, column: index as usize, fault };
        let mut sum = Sum::default();
        for &(_, bits) in duplicates {
            // Each is checked alone, since a sum can hide a negative one.
            let weight = f64::from_bits(bits);
            Scale::Plain.fault(weight).map_or(Ok(()), |fault| Err(refuse(fault)))?;
            sum.add(weight);
        }
        if !sum.value().is_finite() {
            return Err(refuse(WeightFault::Overflow));
        }
        (indices[kept], buffer[kept]) = (index, sum.value().to_bits());
        kept += usize::from(sum.value() > 0.0);
    }
    Ok(kept)
}

/// Removes the dead cells that [`canonicalise`] left at the ends of rows.
fn close_gaps(offsets: &mut [u64], entries: &mut Entries<Vec<u32>>) {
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
