//! Copying a matrix's weights to where their cells will be.

use crate::build::rows::{check_end, check_offsets};
use crate::entries::{Entries, Matrix};
use crate::error::{Error, Result};
use crate::grid::{self, Grid};
use crate::memory::{collect, with_capacity};
use crate::output::Integer;
use crate::weights::{Scale, Weight};

/// From compressed sparse rows.
pub fn compressed<P: Integer, I: Integer>(
    indptr: &[P],
    indices: Option<&[I]>,
    weights: impl IntoIterator<Item: Weight>,
) -> Result<Matrix> {
    let offsets = collect(indptr.iter().map(|offset| offset.saturate() as u64))?;
    // Before any copy, so that a row past the limit, or an endless iterator, is refused at once.
    let len = offsets.last().map_or(0, |&len| len as usize);
    check_offsets(&offsets, len)?;
    let mut weights = weights.into_iter();
    let words = match indices {
        None => collect(weights.take(len.saturating_add(1)).map(halves))?.into_flattened(),
        Some(indices) => {
            let mut entries = with_capacity(indices.len())?;
            for (entry, (index, weight)) in indices.iter().zip(&mut weights).enumerate() {
                let index =
                    index.saturate().try_into().map_err(|_| Error::BadIndex { position: entry })?;
                let [low, high] = halves(weight);
                entries.push([low, high, index]);
            }
            if entries.len() < indices.len() || weights.next().is_some() {
                return Err(Error::Mismatch("indices must be as long as weights"));
            }
            entries.into_flattened()
        }
    };
    let entries = Entries { words, has_indices: indices.is_some() };
    check_end(&offsets, entries.len()).map(|()| Matrix { offsets, entries })
}

/// From whole rows of `width` weights. Zeros are left out, so that memory follows those that count.
pub fn dense(
    weights: impl IntoIterator<Item: Weight>,
    width: usize,
    scale: Scale,
) -> Result<Matrix> {
    let (width, mut weights) = (Grid::new(width)?.len(), weights.into_iter().peekable());
    let (mut offsets, mut entries) = (vec![0], Vec::new());
    while weights.peek().is_some() {
        let mut kept = entries.len();
        entries.try_reserve(width)?;
        entries.resize(kept + width, [0; 3]);
        for index in 0..width as u32 {
            let weight = weights.next().ok_or(Error::Mismatch("weights must hold whole rows"))?;
            let [low, high] = halves(weight);
            entries[kept] = [low, high, index];
            kept += usize::from(weight.to_f64() != scale.zero());
        }
        entries.truncate(kept);
        offsets.try_reserve(1)?;
        offsets.push(kept as u64);
    }
    // Copies, since memory that has grown lacks huge pages.
    let entries = Entries { words: collect(entries)?.into_flattened(), has_indices: true };
    Ok(Matrix { offsets: collect(offsets)?, entries })
}

#[inline(always)]
fn halves(weight: impl Weight) -> [u32; 2] {
    grid::words(weight.to_f64().to_bits())
}
