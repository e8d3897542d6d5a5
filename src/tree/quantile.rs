//! The inverse of the cumulative distribution.

use super::exact::split;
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
        self.settle(&mut ties, out)
    }

    /// Answers for the numbers that lie too near a boundary. The tree's sums are rounded, so this
    /// adds up the weights themselves, in one sweep for all.
    fn settle(&self, ties: &mut [(f64, usize)], mut out: Output) -> Result<()> {
        ties.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (weights, mut total) = (self.weights(), ExactSum::ZERO);
        // The two ends are asked for often, and need no sums.
        if ties.iter().any(|&(u, _)| 0.0 < u && u < 1.0) {
            for weights in weights.chunks(1 << 16) {
                interrupt::check()?;
                weights.iter().for_each(|&weight| total.add(weight));
            }
        }
        let limbs = total.0.iter().rposition(|&limb| limb > 0).map_or(0, |top| top + 1);
        // The outcomes before `next` end at `end`.
        let (mut next, mut end) = (0, ExactSum::ZERO);
        for &mut (u, place) in ties {
            if u == 0.0 || u == 1.0 {
                out.set(place, self.outermost(u == 1.0) as u32);
                continue;
            }
            let target = total.times(u);
            while next < weights.len()
                && end.0[..limbs].iter().rev().le(target.0[..limbs].iter().rev())
            {
                end.add(weights[next]);
                next += 1;
            }
            out.set(place, next as u32 - 1);
        }
        Ok(())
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

/// A whole number of the least `f64`, 2^-1074, in limbs from the lowest. Any sum of weights fits.
struct ExactSum([u64; 35]);

impl ExactSum {
    const ZERO: Self = Self([0; 35]);

    #[inline]
    fn add(&mut self, weight: f64) {
        let (digits, power) = split(weight);
        let (mut limb, mut rest) = (power / 64, u128::from(digits) << (power % 64));
        while rest > 0 {
            rest += u128::from(self.0[limb]);
            (self.0[limb], limb, rest) = (rest as u64, limb + 1, rest >> 64);
        }
    }

    /// `floor(self * u)`, for `u` below 1.
    fn times(&self, u: f64) -> Self {
        let ((digits, power), mut carry) = (split(u), 0);
        let product = self.0.map(|limb| {
            carry = (carry >> 64) + u128::from(limb) * u128::from(digits);
            carry as u64
        });
        let (shift, limb) =
            (1074 - power, |limb| product.get(limb).map_or(0, |&l: &u64| u128::from(l)));
        Self(std::array::from_fn(|place| {
            let lowest = place + shift / 64;
            ((limb(lowest + 1) << 64 | limb(lowest)) >> (shift % 64)) as u64
        }))
    }
}
