//! The inverse of the cumulative distribution.

use super::exact::{Unit, multiply_high};
use super::pool::BATCH;
use super::{Tree, UNSURE};
use crate::cpu::vectorised;
use crate::error::{Error, Result};
use crate::interrupt;
use crate::output::Output;

impl Tree {
    /// Writes the outcome for each of `uniforms` to `out`. The total is positive.
    pub fn quantiles(&self, uniforms: &[f64], mut out: Output) -> Result<()> {
        let (mut ties, mut copies) = (Vec::new(), [0.0; BATCH]);
        let (mut targets, mut outcomes) = ([0.0; BATCH], [0; BATCH]);
        for (done, uniforms) in (0..).step_by(BATCH).zip(uniforms.chunks(BATCH)) {
            let (copies, outcomes) =
                (&mut copies[..uniforms.len()], &mut outcomes[..uniforms.len()]);
            copies.copy_from_slice(uniforms);
            for (place, (target, u)) in targets.iter_mut().zip(&*copies).enumerate() {
                if !(0.0..=1.0).contains(u) {
                    return Err(Error::NotAShare { position: done + place });
                }
                *target = u * self.total;
            }
            vectorised!(simd => self.locate(simd, &mut targets[..copies.len()], outcomes));
            for (place, _) in outcomes.iter().enumerate().filter(|&(_, &o)| o == UNSURE) {
                ties.try_reserve(1)?;
                ties.push((copies[place].abs(), done + place));
            }
            out.tail(done).store(outcomes);
            if done % (64 * BATCH) == 0 {
                interrupt::check()?;
            }
        }
        self.settle(&mut ties, out);
        Ok(())
    }

    /// Answers for the numbers that lie too near a boundary. The tree's sums are rounded, so this
    /// adds up the weights themselves, in one sweep for all.
    fn settle(&self, ties: &mut [(f64, usize)], mut out: Output) {
        ties.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (weights, unit) = (self.weights(), Unit::of(self.total));
        let units = |weight: f64| unit.count(weight).max(u128::from(weight > 0.0));
        // The two ends are asked for often, and need no sums.
        let (mut total, mut last) = (None, None);
        let (mut outcome, mut start) = (self.outermost(false), 0);
        for &mut (u, place) in ties {
            if u == 1.0 {
                outcome = *last.get_or_insert_with(|| self.outermost(true));
            } else if u > 0.0 {
                let total = *total.get_or_insert_with(|| weights.iter().copied().map(units).sum());
                let ticket = multiply_high((u * 2f64.powi(128)) as u128, total);
                while start + units(weights[outcome]) <= ticket {
                    start += units(weights[outcome]);
                    outcome += 1;
                }
            }
            out.set(place, outcome as u32);
        }
    }

    /// The first or the last outcome whose weight is positive.
    fn outermost(&self, is_last: bool) -> usize {
        (0..self.height).rev().fold(0, |number, level| {
            let line = &self.lines[self.level(level).start + number];
            let mut positive = (0..8).filter(|&item| line.0[item] > 0.0);
            8 * number + if is_last { positive.next_back() } else { positive.next() }.unwrap_or(0)
        })
    }
}
