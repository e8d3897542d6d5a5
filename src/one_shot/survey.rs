//! Checking a whole batch before anything is drawn, so that a refusal changes nothing.

use super::OneShot;
use super::cuts::Cutter;
use super::row::Row;
use crate::cpu::vectorised;
use crate::error::{Error, Result};
use crate::memory::zeroed;
use crate::threads::{self, Limit};
use crate::tree::Tree;
use crate::weights::{Scale, Weight, logs};

/// Weights that are looked over at a time.
const STRETCH: usize = 1 << 14;

/// From this width on, a row's greatest logarithm is worth keeping.
const WIDE: usize = 1 << 10;

impl<W: Weight> OneShot<'_, W> {
    /// As [`survey`](Self::survey) for one draw a row. Wide rows of logarithms are judged by
    /// finding the greatest of each, which is returned, since a draw needs it next.
    pub(super) fn survey_for_one(&self, limit: Limit) -> Result<Vec<f64>> {
        if !self.scale.is_log() || self.width < WIDE {
            return self.survey(1, limit).map(|()| Vec::new());
        }
        let (mut greatest, step) = (zeroed(self.rows())?, STRETCH.div_ceil(self.width));
        let threads = threads::count(limit, self.weights.len() / 8);
        threads::run(greatest.chunks_mut(step).enumerate(), threads, |(number, greatest)| {
            for (row, greatest) in (number * step..).zip(greatest) {
                let logs = self.numbers(row);
                *greatest = vectorised!(simd => logs::greatest(simd, logs));
                if !f64::is_finite(*greatest) {
                    self.tree_of(&Row::new(logs, Scale::Log), row, 1)?;
                }
            }
            Ok(())
        })?;
        Ok(greatest)
    }

    /// Refuses the first row that is bad, or has fewer than `wanted` outcomes to give.
    pub(super) fn survey(&self, wanted: usize, limit: Limit) -> Result<()> {
        let (rows, step) = (self.rows(), STRETCH.div_ceil(self.width));
        let threads = threads::count(limit, self.weights.len() / 8);
        threads::run((0..rows).step_by(step), threads, |first| {
            let rows = first..rows.min(first + step);
            let stretch = &self.weights[rows.start * self.width..rows.end * self.width];
            let tally = |numbers| vectorised!(_ => tally(numbers, self.scale));
            let (ordinary, zeros) = tally(stretch);
            let (are_allowed, may_cut) =
                (ordinary + zeros == stretch.len(), wanted > 1 && !self.decoding.is_empty());
            if are_allowed && zeros + wanted <= self.width && !may_cut {
                return Ok(());
            }
            let cutter = &mut Cutter::new();
            for row in rows {
                if !are_allowed
                    || (zeros + wanted > self.width && tally(self.numbers(row)).0 < wanted)
                {
                    self.tree_of(&self.row(row, None, cutter)?, row, wanted)?;
                } else if may_cut && self.may_lose_some(row) {
                    let kept = self.row(row, None, cutter)?;
                    let logs = kept.numbers.iter().map(|&number| kept.log(number));
                    check_count(logs.filter(|log| log.is_finite()), row, wanted)?;
                }
            }
            Ok(())
        })
    }

    /// Whether a row's settings cut it, or may make a quotient overflow.
    fn may_lose_some(&self, row: usize) -> bool {
        self.settings(row).is_some_and(|settings| {
            let is_vast = |size: f64| size.is_finite() && size > settings.temperature * 1e308;
            settings.cuts(self.width)
                || self.numbers(row).iter().any(|log| is_vast(log.to_f64().abs()))
        })
    }

    /// The tree of what is `kept` of a row, if it has `wanted` outcomes to give.
    #[cold]
    pub(super) fn tree_of(&self, kept: &Row<W>, row: usize, wanted: usize) -> Result<Tree> {
        let mut tree = Tree::with_room(self.width)?;
        kept.load(&mut tree, None).map_err(|error| error.in_row(row))?;
        check_enough(&tree, row, wanted).map(|()| tree)
    }
}

/// Refuses the tree of a row unless it has `wanted` outcomes to give.
pub fn check_enough(tree: &Tree, row: usize, wanted: usize) -> Result<()> {
    check_count(tree.weights().iter().filter(|&&weight| weight > 0.0), row, wanted)
}

fn check_count(outcomes: impl Iterator, row: usize, wanted: usize) -> Result<()> {
    // Most rows show enough long before their end.
    let left = outcomes.take(wanted).count();
    if left < wanted { Err(Error::TooFew { row: Some(row), wanted, left }) } else { Ok(()) }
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
