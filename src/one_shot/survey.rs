//! Checking a whole batch before anything is drawn, so that a refusal changes nothing.

use super::OneShot;
use crate::cpu::vectorised;
use crate::error::{Error, Result};
use crate::threads::{self, Limit};
use crate::tree::Tree;
use crate::weights::{Scale, Weight};

/// Weights that are looked over at a time.
const STRETCH: usize = 1 << 14;

impl<W: Weight> OneShot<'_, W> {
    /// Refuses the first row that is bad, or has fewer than `wanted` outcomes to give.
    pub(super) fn survey(&self, wanted: usize, limit: Limit) -> Result<()> {
        let (rows, step) = (self.weights.len() / self.width, STRETCH.div_ceil(self.width));
        let threads = threads::count(limit, self.weights.len() / 8);
        threads::run((0..rows).step_by(step), threads, |first| {
            let rows = first..rows.min(first + step);
            let stretch = &self.weights[rows.start * self.width..rows.end * self.width];
            vectorised!(_ => {
                let (ordinary, zeros) = tally(stretch, self.scale);
                let are_allowed = ordinary + zeros == stretch.len();
                if are_allowed && zeros + wanted <= self.width {
                    return Ok(());
                }
                for row in rows {
                    if !are_allowed || tally(self.row(row), self.scale).0 < wanted {
                        self.checked_tree(row, wanted)?;
                    }
                }
                Ok(())
            })
        })
    }

    /// A row's tree, if it has `wanted` outcomes to give.
    pub(super) fn checked_tree(&self, row: usize, wanted: usize) -> Result<Tree> {
        let tree = Tree::new(self.row(row), self.scale).map_err(|error| error.in_row(row))?;
        // Most trees show enough positive weights long before their end.
        let left = tree.weights().iter().filter(|&&weight| weight > 0.0).take(wanted).count();
        if left < wanted { Err(Error::TooFew { row: Some(row), wanted, left }) } else { Ok(tree) }
    }

    /// Loads a row that the survey has passed. Another thread may have written to it since.
    #[inline]
    pub(super) fn load(&self, row: usize, tree: &mut Tree) -> Result<()> {
        vectorised!(simd => tree.load(simd, self.row(row), self.scale))
            .map_err(|e| e.in_row(row))?;
        if tree.total() > 0.0 { Ok(()) } else { Err(Error::EmptyRow { row }) }
    }
}

/// How many weights are positive and too small for any sum to overflow, and how many are zero.
#[inline(always)]
fn tally<W: Weight>(weights: &[W], scale: Scale) -> (usize, usize) {
    // With constant bounds that fit it, `f32` is compared as it is, at twice the speed.
    match (scale, size_of::<W>() <= size_of::<f32>()) {
        (Scale::Plain, true) => tally_between(weights, 0.0, f32::MAX.into()),
        (Scale::Plain, false) => tally_between(weights, 0.0, 1e298),
        (Scale::Log, _) => tally_between(weights, f64::NEG_INFINITY, f64::INFINITY),
    }
}

#[inline(always)]
fn tally_between(weights: &[impl Weight], zero: f64, end: f64) -> (usize, usize) {
    let (mut ordinary, mut zeros) = (0u32, 0u32);
    for weight in weights.iter().map(Weight::to_f64) {
        ordinary += u32::from((weight > zero) & (weight < end));
        zeros += u32::from(weight == zero);
    }
    (ordinary as usize, zeros as usize)
}
