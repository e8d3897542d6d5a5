//! Outcomes that a call must not give.

use std::ops::Range;

use crate::build::rows::check_offsets;
use crate::cpu::vectorised;
use crate::error::{Error, Result};
use crate::interrupt;
use crate::memory::{collect, zeroed};
use crate::output::Integer;

/// The outcomes that are gone through between two looks for an interrupt.
const STRETCH: usize = 1 << 18;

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
        let len = all.outcomes.len();
        let kept = tidy(&mut all.outcomes, 0..len, 0)?;
        all.outcomes.truncate(kept);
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
            if row.start / STRETCH != row.end / STRETCH {
                interrupt::check()?;
            }
            kept = tidy(&mut outcomes, row, kept)?;
            *offset = kept as u64;
        }
        outcomes.truncate(kept);
        Ok(Self { outcomes, offsets: Some(offsets), extremes })
    }

    fn copy(given: &[impl Integer]) -> Result<Self> {
        let (mut least, mut greatest) = (i64::MAX, i64::MIN);
        let mut outcomes = zeroed(given.len())?;
        for (outcomes, given) in outcomes.chunks_mut(STRETCH).zip(given.chunks(STRETCH)) {
            interrupt::check()?;
            (least, greatest) = vectorised!(_ => {
                let (mut least, mut greatest) = (least, greatest);
                for (outcome, given) in outcomes.iter_mut().zip(given) {
                    let given = given.saturate();
                    (least, greatest) = (least.min(given), greatest.max(given));
                    *outcome = given as u32;
                }
                (least, greatest)
            });
        }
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

/// Moves the outcomes of `row` down to `first`, ascending and without repeats. Returns their end.
#[inline]
fn tidy(outcomes: &mut [u32], row: Range<usize>, first: usize) -> Result<usize> {
    let pairs = outcomes[row.clone()].windows(2);
    if first == row.start && pairs.fold(true, |rises, pair| rises & (pair[0] < pair[1])) {
        return Ok(row.end);
    }
    sort(&mut outcomes[row.clone()])?;
    let (mut end, mut previous) = (first, None);
    for place in row {
        if place % STRETCH == 0 {
            interrupt::check()?;
        }
        let outcome = outcomes[place];
        outcomes[end] = outcome;
        end += usize::from(previous.replace(outcome) != Some(outcome));
    }
    Ok(end)
}

/// `sort_unstable`, in steps that are short enough to answer an interrupt.
fn sort(outcomes: &mut [u32]) -> Result<()> {
    if outcomes.len() <= STRETCH {
        outcomes.sort_unstable();
        return Ok(());
    }
    let Some(bit) = outcomes.iter().fold(0, |bits, o| bits | (o ^ outcomes[0])).checked_ilog2()
    else {
        return Ok(());
    };
    // Those without the highest bit in which any differ go to the front.
    let mut front = 0;
    for place in 0..outcomes.len() {
        if place % STRETCH == 0 {
            interrupt::check()?;
        }
        let is_low = outcomes[place] >> bit & 1 == 0;
        outcomes.swap(front, place);
        front += usize::from(is_low);
    }
    let (low, high) = outcomes.split_at_mut(front);
    sort(low).and_then(|()| sort(high))
}
