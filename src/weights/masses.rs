//! From weights to integer masses with an exact total.

use super::Scale;
use crate::error::{Error, Result};
use crate::grid::Grid;

/// Turns the weights in `buffer`, given by their bits, into masses that add up to `grid.total()`.
///
/// A zero weight gets no mass. Any other is off by at most 3 units (6.6e-19 of the total)
/// plus 2.2e-15 of itself, which leaves a unit of the promise for a condensed table's rounding.
#[inline(always)]
pub fn quantise(grid: Grid, buffer: &mut [u64]) -> Result<()> {
    let mean = mean(bytemuck::cast_slice_mut(buffer))?;
    let height = grid.height() as f64;
    let mut total = 0u64;
    for item in buffer.iter_mut() {
        let weight = f64::from_bits(*item);
        // Dividing by the mean gives equal weights exactly one column each.
        let mass = round(weight / mean * height);
        // A positive weight keeps a unit, by which the loop below knows it from a zero.
        *item = mass + u64::from((mass == 0) & (weight > 0.0));
        total += *item;
    }

    // Rounding left each mass less than its `slack` off, so one pass spreads the remainder.
    let mut remainder = grid.total().wrapping_sub(total) as i64;
    for mass in buffer {
        if remainder == 0 {
            break;
        }
        let slack = (*mass).min(2 + (*mass >> 49)) as i64;
        let slack_up = if *mass == 0 { 0 } else { slack.max(2) };
        let change = remainder.max(-slack).min(slack_up);
        *mass = mass.wrapping_add_signed(change);
        remainder -= change;
    }
    debug_assert_eq!(remainder, 0);
    Ok(())
}

/// Checks the weights and returns their mean, first rescaling them by a power of two if their
/// sum would overflow or their mean be subnormal.
#[inline(always)]
fn mean(weights: &mut [f64]) -> Result<f64> {
    const TINY: f64 = 1e-270;
    const HUGE: f64 = 1e300;
    loop {
        let (sum, least) = sum_and_least(weights);
        if least >= 0.0 && (TINY..HUGE).contains(&sum.value()) {
            return Ok(sum.divide(weights.len() as f64));
        }
        Scale::Plain.judge(&*weights)?;
        let scale = match sum.value() {
            0.0 => return Err(Error::AllZero),
            ..TINY => (1u128 << 127) as f64,
            _ => 1.0 / (1u128 << 127) as f64,
        };
        weights.iter_mut().for_each(|weight| *weight *= scale);
    }
}

/// The number of lanes is fixed, so that every instruction set adds in the same order.
#[inline(always)]
fn sum_and_least(weights: &[f64]) -> (Sum, f64) {
    const LANES: usize = 16;
    let (mut sum, mut least) = (Sum::default(), 0.0);
    let (chunks, rest) = weights.as_chunks::<LANES>();
    // Adding up lost bits loses bits too; short runs keep that negligible at any length.
    for run in chunks.chunks(1 << 12) {
        let (mut rounded, mut lost, mut leasts) = ([0.0; LANES], [0.0; LANES], [0.0; LANES]);
        for chunk in run {
            for lane in 0..LANES {
                add(&mut rounded[lane], &mut lost[lane], chunk[lane]);
                leasts[lane] = lesser(leasts[lane], chunk[lane]);
            }
        }
        for lane in 0..LANES {
            sum.add(rounded[lane]);
            sum.lost += lost[lane];
            least = lesser(least, leasts[lane]);
        }
    }
    for &weight in rest {
        sum.add(weight);
        least = lesser(least, weight);
    }
    (sum, least)
}

/// A sum that keeps what rounding loses, for about twice the precision of an `f64`.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    rounded: f64,
    lost: f64,
}

impl Sum {
    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        add(&mut self.rounded, &mut self.lost, term);
    }

    /// NaN after an overflow.
    #[inline(always)]
    pub fn value(self) -> f64 {
        self.rounded + self.lost
    }

    #[inline(always)]
    fn divide(self, divisor: f64) -> f64 {
        let quotient = self.rounded / divisor;
        quotient + ((-quotient).mul_add(divisor, self.rounded) + self.lost) / divisor
    }
}

/// Dekker's two-sum, for terms that are not negative.
#[inline(always)]
fn add(rounded: &mut f64, lost: &mut f64, term: f64) {
    let sum = *rounded + term;
    let greater = if *rounded > term { *rounded } else { term };
    *lost += lesser(*rounded, term) - (sum - greater);
    *rounded = sum;
}

/// Unlike `f64::min`, one instruction.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The nearest integer to `x` in [0, 2^64). Unlike `as u64`, this vectorises before AVX-512.
#[inline(always)]
fn round(x: f64) -> u64 {
    // Adding this leaves a small number, rounded, in the low bits.
    const SHIFTER: f64 = (3u64 << 51) as f64;
    const HALF_WORD: f64 = (1u64 << 32) as f64;
    let high = x / HALF_WORD + SHIFTER;
    let low = (x - (high - SHIFTER) * HALF_WORD) + SHIFTER;
    (high.to_bits() << 32).wrapping_add(low.to_bits().wrapping_sub(SHIFTER.to_bits()))
}
