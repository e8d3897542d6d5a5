//! Outcomes that a call must not give.

use crate::build::rows::check_offsets;
use crate::cpu::vectorised;
use crate::error::{Error, Result};
use crate::memory::collect;
use crate::output::Integer;

/// Outcomes that draws must avoid: the same ones for every row of draws, or each row's own.
/// Their order and repeats make no difference. The default excludes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exclusions {
    /// Ascending and without repeats, within each row.
    outcomes: Vec<u32>,
    /// Where each row's own outcomes begin, and the last row's end.
    offsets: Option<Vec<u64>>,
    /// The least and the greatest outcome given, of which the urn must have both.
    extremes: Option<(i64, i64)>,
}

impl Exclusions {
    /// The same outcomes for every row.
    ///
    /// # Errors
    /// If memory runs out. An outcome that is out of range is an error when it is used.
    pub fn new(outcomes: &[impl Integer]) -> Result<Self> {
        let mut all = Self::copy(outcomes)?;
        all.outcomes.sort_unstable();
        all.outcomes.dedup();
        Ok(all)
    }

    /// Row `r` avoids `indices[indptr[r]..indptr[r + 1]]`, as in a compressed sparse matrix.
    ///
    /// # Errors
    /// Unless `indptr` rises from 0 to `indices.len()`, or if memory runs out.
    pub fn for_rows(indptr: &[impl Integer], indices: &[impl Integer]) -> Result<Self> {
        let mut offsets = collect(indptr.iter().map(|offset| offset.saturate() as u64))?;
        check_offsets(&offsets, indices.len())?;
        let Self { mut outcomes, extremes, .. } = Self::copy(indices)?;
        let (mut start, mut kept) = (0, 0);
        for offset in &mut offsets[1..] {
            let row = std::mem::replace(&mut start, *offset as usize)..start;
            let pairs = outcomes[row.clone()].windows(2);
            if kept == row.start && pairs.fold(true, |rises, pair| rises & (pair[0] < pair[1])) {
                kept = row.end;
                continue;
            }
            outcomes[row.clone()].sort_unstable();
            let first = kept;
            for place in row {
                outcomes[kept] = outcomes[place];
                kept += usize::from(kept == first || outcomes[kept - 1] != outcomes[kept]);
            }
            *offset = kept as u64;
        }
        outcomes.truncate(kept);
        Ok(Self { outcomes, offsets: Some(offsets), extremes })
    }

    fn copy(given: &[impl Integer]) -> Result<Self> {
        let (mut least, mut greatest) = (i64::MAX, i64::MIN);
        let outcomes = vectorised!(_ => collect(given.iter().map(|outcome| {
            let outcome = outcome.saturate();
            (least, greatest) = (least.min(outcome), greatest.max(outcome));
            outcome as u32
        })))?;
        Ok(Self {
            outcomes,
            offsets: None,
            extremes: (least <= greatest).then_some((least, greatest)),
        })
    }

    /// Checks that all are among `len` outcomes.
    pub(crate) fn check(&self, len: usize) -> Result<()> {
        match self.extremes {
            Some((outcome @ ..0, _)) => Err(Error::NoSuchOutcome { outcome, len }),
            Some((_, outcome)) if outcome >= len as i64 => {
                Err(Error::NoSuchOutcome { outcome, len })
            }
            _ => Ok(()),
        }
    }

    /// The number of rows, if each has its own outcomes.
    pub(crate) fn rows(&self) -> Option<usize> {
        self.offsets.as_ref().map(|offsets| offsets.len() - 1)
    }

    /// The outcomes in all rows together.
    pub(crate) fn count(&self) -> usize {
        self.outcomes.len()
    }

    #[inline]
    pub(crate) fn of_row(&self, row: usize) -> &[u32] {
        match &self.offsets {
            Some(offsets) => &self.outcomes[offsets[row] as usize..offsets[row + 1] as usize],
            None => &self.outcomes,
        }
    }
}
