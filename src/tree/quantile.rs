//! The inverse of the cumulative distribution.
//!
//! The quick way down the tree answers unless a share lies near a boundary. Such a *tie* is settled
//! by the tree's own sums if they are exact, and otherwise by adding up the weights themselves.

use fearless_simd::{f64x8, prelude::*};
use once_cell::race::OnceBox;

use super::locate::MARGIN;
use super::pool::BATCH;
use super::sums::{ExactStarts, Start, leading_digit};
use super::{Tree, UNSURE};
use crate::cpu::vectorised;
use crate::error::{Error, Result};
use crate::interrupt;
use crate::output::{Output, Range};
use crate::sampler::Sampler;
use crate::stream::Cursor;
use crate::weights::line::padded;

/// Numbers this small may have lost all their digits, to underflow or to flush-to-zero mode.
const TINY: f64 = 1e-290;

/// The outcome at each of some shares of a tree's total. It takes no random bits.
pub struct Quantiles<'a> {
    tree: &'a Tree,
    shares: &'a [f64],
    /// If the tree's sums are exact, a power of two of which they are multiples below 2^52.
    unit: Option<f64>,
    /// Made for the first tie that needs them.
    starts: OnceBox<ExactStarts<'a>>,
}

impl<'a> Quantiles<'a> {
    /// The tree's total is positive, and every power of two up to `grain` divides every weight.
    pub fn new(tree: &'a Tree, grain: f64, shares: &'a [f64]) -> Self {
        let is_exact = |&unit: &f64| unit >= TINY && tree.total / unit < (1u64 << 52) as f64;
        let unit = Some(leading_digit(grain)).filter(is_exact);
        Self { tree, shares, unit, starts: OnceBox::new() }
    }

    /// Fills `out` with the outcomes of the shares from number `first` on.
    pub fn fill_from(&self, first: usize, out: Output) -> Result<()> {
        let (mut shares, mut targets, mut outcomes) = ([0.0; BATCH], [0.0; BATCH], [0; BATCH]);
        let mut start = Start::FIRST;
        for (done, out) in out.pieces(BATCH) {
            let (first, len) = (first + done, out.len());
            // Another thread may be writing to the caller's shares.
            shares[..len].copy_from_slice(&self.shares[first..][..len]);
            let has_ties = vectorised!(simd => {
                let Some((least, greatest)) = extremes(simd, &shares[..len]) else {
                    let good = shares.iter().take_while(|u| (0.0..=1.0).contains(*u)).count();
                    return Err(Error::NotAShare { position: first + good });
                };
                let eights = shares[..len.next_multiple_of(8)].as_chunks().0;
                for (targets, shares) in targets.as_chunks_mut().0.iter_mut().zip(eights) {
                    *targets = self.targets(f64x8::load_array_ref(simd, shares)).to_array();
                }
                let least = self.targets(f64x8::splat(simd, least))[0];
                let greatest = self.targets(f64x8::splat(simd, greatest))[0];
                let outcomes = &mut outcomes[..len];
                self.tree.locate_between(simd, (least, greatest), &mut targets[..len], outcomes);
                Ok(outcomes.iter().fold(false, |has_ties, &outcome| has_ties | (outcome == UNSURE)))
            })?;
            if has_ties {
                let all = outcomes.iter_mut().zip(&shares[..len]);
                for (outcome, u) in all.filter(|(outcome, _)| **outcome == UNSURE) {
                    *outcome = self.settle(u.abs(), &mut start)? as u32;
                }
            }
            if has_ties || done % (64 * BATCH) == 63 * BATCH {
                interrupt::check()?;
            }
            out.store(&outcomes);
        }
        Ok(())
    }

    /// The shares of the total. No boundary lies within a unit, so if there is one they move to its
    /// middle, where they are ties only if the units are very many.
    #[inline(always)]
    fn targets<S: Simd>(&self, shares: f64x8<S>) -> f64x8<S> {
        let Some(unit) = self.unit else { return shares * self.tree.total };
        let units = self.tree.total / unit;
        let floor = (shares * units).floor();
        let was_rounded_up = shares.mul_sub_precise(units, floor).simd_lt(0.0);
        was_rounded_up.select(floor - 0.5, floor + 0.5) * unit
    }

    #[inline]
    fn settle(&self, u: f64, start: &mut Start) -> Result<usize> {
        let tree = self.tree;
        if u == 0.0 || u == 1.0 {
            return Ok(tree.outermost(u == 1.0));
        }
        if self.unit.is_some() {
            return Ok(vectorised!(simd => {
                tree.locate_roughly(simd, self.targets(f64x8::splat(simd, u))[0])
            }));
        }
        let starts = self.starts.get_or_try_init(|| ExactStarts::new(tree).map(Box::new))?;
        let (rough, margin) = (u * tree.total, (MARGIN * tree.total).max(TINY));
        let (mut first, mut last) = vectorised!(simd => {
            (tree.locate_roughly(simd, rough - margin), tree.locate_roughly(simd, rough + margin))
        });
        // The last outcome that starts at or before the target is one of these, mostly two.
        let target = starts.total().times(u);
        while first < last {
            let middle = first + (last - first).div_ceil(2);
            let is_reached = *starts.seek(start, middle) <= target;
            (first, last) = if is_reached { (middle, last) } else { (first, middle - 1) };
        }
        Ok(first)
    }
}

impl Sampler for Quantiles<'_> {
    fn check(&self, range: Range) -> Result<()> {
        range.check_len(self.tree.len)
    }

    fn fill_at(&self, at: Cursor, out: Output) -> Result<()> {
        self.fill_from(at.done, out)
    }

    fn cost(&self) -> usize {
        // Even one tie may take a pass over the weights.
        let pass = if self.unit.is_some() { 0 } else { self.tree.len / 64 };
        16 + pass / self.shares.len().max(1)
    }
}

/// The least and the greatest of one or more shares, if all are in [0, 1].
#[inline(always)]
fn extremes<S: Simd>(simd: S, shares: &[f64]) -> Option<(f64, f64)> {
    let (eights, rest) = shares.as_chunks();
    let last = padded(simd, rest, rest.len(), shares[0]);
    let (mut least, mut greatest, mut has_nan) = (last, last, last.is_nan());
    for eight in eights {
        let eight = f64x8::load_array_ref(simd, eight);
        (least, greatest) = (least.min(eight), greatest.max(eight));
        has_nan |= eight.is_nan();
    }
    let (least, greatest) = (least.reduce_min(), greatest.reduce_max());
    (!has_nan.any_true() && least >= 0.0 && greatest <= 1.0).then_some((least, greatest))
}

impl Tree {
    /// The first or the last outcome whose weight is positive.
    fn outermost(&self, is_last: bool) -> usize {
        (0..self.height).rev().fold(0, |number, level| {
            let line = &self.lines[self.level(level).start + number];
            let mut positive = (0..8).filter(|&item| line.0[item] > 0.0);
            8 * number + if is_last { positive.next_back() } else { positive.next() }.unwrap_or(0)
        })
    }
}
