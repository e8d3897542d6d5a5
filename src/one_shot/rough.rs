//! Sums of exponentials in `f32`: several times as fast as in `f64`, and within a known [`ERROR`].
//!
//! With a temperature T and a step `L = T ln 2`, a logit is `x = k L + r`, and its weight is
//! `2^k e^s` with `s = r / T`. The error of a sum, relative and in units of `u = 2^-24`, is at most
//! the following. A fused step leaves out one of the roundings.
//!
//! | Source | Why | Bound |
//! | --- | --- | --- |
//! | `x / T` in `f64` | It is below 2^20, so the tree's own weight is off by 2^-33 | 0.01 |
//! | The offset | It is 0, or within a factor of 2 of each x that counts, and so exact | 0 |
//! | `k L` | `k` has 9 bits and L's first part 15, so their product is exact. The second part and its product, below `L / 32`, are each rounded. | 0.05 |
//! | `r` | Two subtractions are rounded, and `s` stays within 0.36 of 0 | 0.72 |
//! | [`SERIES`] | Its own error, for `s` within 0.3467 of 0 | 1.6 |
//! | The last step, `1 + r p` | The sum is rounded, and so is `r p`, which is at most 0.415 of it | 1.42 |
//! | The steps before | `p = c + r q` is off by 1.2 for `c`, 1 for the sum, and 0.19 * 3.7 for `r q`. It counts for 0.415. | 1.21 |
//! | Adding four vectors | Two roundings; from there on the sum is in `f64` | 2 |
//! | In all | | 7.01 |
//!
//! Logits more than [`REACH`] below the greatest count as nothing. Together they hold less than
//! 2^-55 of the total.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::{f32x16, f64x8, prelude::*};

use super::row::{Row, Weigher};
use crate::weights::Weight;
use crate::weights::logs::{is_f32, singles};

/// The table's bound, with room for the products of its errors.
pub const ERROR: f64 = 7.5 / (1 << 24) as f64;

/// The numbers that are weighed together, in four vectors.
pub const TOGETHER: usize = 64;

/// In a shorter row the preparation takes longer than it saves.
const SHORTEST: usize = 4 * TOGETHER;

/// In a longer one, most draws would be near-ties.
const LONGEST: usize = 1 << 22;

/// `e^s` is nearly 1 plus these times `s`, `s^2` and so on. They make the worst relative error least.
const SERIES: [f64; 5] = [0.9999997066, 0.499991483, 0.1666763759, 0.0418980973, 0.0082902848];

const REACH: f64 = 54.0;

/// Adding this leaves a small number, rounded, in the low bits.
const SHIFTER: f32 = (3 << 22) as f32;

#[derive(Clone, Copy)]
pub struct Rough {
    /// The range of the logits that count.
    least: f32,
    greatest: f32,
    offset: f32,
    /// L in two parts, and its reciprocal.
    step: [f32; 2],
    per_step: f32,
    /// [`SERIES`] for `r` in place of `s`.
    series: [f32; 5],
    /// [`SHIFTER`], and what makes the low bits the exponent of a weight.
    shifter: f32,
    /// What brings a sum to the weigher's scale.
    factor: f64,
}

impl Rough {
    /// A stand-in for `weigher` on this row, if the bound holds for it.
    #[inline(always)]
    pub fn new<S: Simd, W>(row: &Row<W>, weigher: &Weigher<S>) -> Option<Self> {
        let Weigher { simd, temperature, floor, greatest, .. } = *weigher;
        if !(is_f32::<W>()
            && row.scale.is_log()
            && (SHORTEST..=LONGEST).contains(&row.numbers.len()))
        {
            return None;
        }
        let top = greatest / temperature;
        if !((1e-6..1e6).contains(&temperature) && top.abs() < 1e6) {
            return None;
        }
        let (step, per_temperature, mut scale) = (temperature * LN_2, temperature.recip(), 1.0);
        let first_part = f32::from_bits((step as f32).to_bits() & !0x1ff);
        // The weigher's scale is the power of two that is nearest to the greatest weight.
        let (offset, power, factor) = match top.abs() < 128.0 {
            true => (0.0, (top * LOG2_E).round_ties_even(), 1.0),
            false => (greatest, 0.0, weigher.weigh([f64x8::splat(simd, greatest)])[0][0]),
        };
        Some(Self {
            least: rounded_up(floor.max(greatest - REACH * temperature)),
            greatest: greatest as f32,
            offset: offset as f32,
            step: [first_part, (step - f64::from(first_part)) as f32],
            per_step: (per_temperature * LOG2_E) as f32,
            series: SERIES.map(|term| {
                scale *= per_temperature;
                (term * scale) as f32
            }),
            shifter: SHIFTER + (127.0 - power) as f32,
            factor,
        })
    }

    /// As [`Weigher::sum`], but still in lanes.
    #[inline(always)]
    pub fn sum<S: Simd, const SPLIT: bool>(
        &self,
        simd: S,
        chunks: &[[impl Weight; TOGETHER]],
        pivot: f64,
    ) -> [f64x8<S>; 2] {
        let (zeros, pivot) = (f32x16::splat(simd, 0.0), rounded_up(pivot));
        let ([mut lower, mut upper], mut are_allowed) =
            ([f64x8::splat(simd, 0.0); 2], zeros.simd_eq(0.0));
        for chunk in chunks {
            let (mut lowers, mut uppers) = ([zeros; 4], [zeros; 4]);
            for (place, sixteen) in chunk.as_chunks().0.iter().enumerate() {
                let logits = singles(simd, sixteen);
                are_allowed &= logits.simd_le(self.greatest);
                lowers[place] = self.weigh(logits);
                if SPLIT {
                    uppers[place] = logits.simd_ge(pivot).select(lowers[place], zeros);
                    lowers[place] -= uppers[place];
                }
            }
            lower += add_up(lowers);
            if SPLIT {
                upper += add_up(uppers);
            }
        }
        let factor = if are_allowed.all_true() { self.factor } else { f64::NAN };
        [lower * factor, upper * factor]
    }

    #[inline(always)]
    fn weigh<S: Simd>(&self, logits: f32x16<S>) -> f32x16<S> {
        let (simd, x) = (logits.token(), logits - self.offset);
        let power = x.mul_add(self.per_step, self.shifter);
        let k = power - self.shifter;
        let r = k.mul_add(-self.step[1], k.mul_add(-self.step[0], x));
        let [a, b, c, d, e] = self.series;
        let series = r.mul_add(e, d).mul_add(r, c).mul_add(r, b).mul_add(r, a).mul_add(r, 1.0);
        let weights = series * f32x16::from_bits(power.to_bits() << 23);
        logits.simd_ge(self.least).select(weights, f32x16::splat(simd, 0.0))
    }
}

#[inline(always)]
fn add_up<S: Simd>([a, b, c, d]: [f32x16<S>; 4]) -> f64x8<S> {
    let (low, high) = ((a + b) + (c + d)).widen();
    low + high
}

/// The least `f32` that is not below `number`.
#[inline(always)]
pub fn rounded_up(number: f64) -> f32 {
    let nearest = number as f32;
    if f64::from(nearest) < number { nearest.next_up() } else { nearest }
}

#[cfg(test)]
pub mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::weights::Scale;

    /// The relative error of the rough sum of each chunk, among logits up to `greatest`.
    pub fn errors(
        level: Level,
        chunks: &[[f32; TOGETHER]],
        greatest: f32,
        temperature: f64,
    ) -> Vec<f64> {
        let greatest = Some(greatest.into());
        let row = Row { temperature, greatest, ..Row::new(chunks.as_flattened(), Scale::Log) };
        let mut errors = Vec::new();
        dispatch!(level, simd => {
            let weigher = row.weigher(simd);
            let rough = Rough::new(&row, &weigher).expect("the row is one for rough sums");
            for chunk in chunks {
                let [roughly, _] = weigher.sum::<false>(chunk, 0.0, Some(&rough));
                errors.push(roughly / weigher.sum::<false>(chunk, 0.0, None)[0] - 1.0);
            }
        });
        errors
    }

    #[test]
    fn the_series_is_as_close_as_the_table_says() {
        for s in (-34_670..=34_670).map(|step| f64::from(step) * 1e-5) {
            let series = 1.0 + SERIES.iter().rev().fold(0.0, |sum, term| (sum + term) * s);
            assert!((series / s.exp() - 1.0).abs() < 1.6 / (1 << 24) as f64);
        }
    }

    #[test]
    fn the_bound_holds_fused_and_unfused_and_is_not_far_off() {
        let mut worst = 0f64;
        for level in [Level::new(), Level::baseline()] {
            for temperature in [1.0, 0.7, 1.44, 1.1e-6, 9e5] {
                for top in [0.0, 17.3, -127.9, 127.9, 128.1, -128.1, 9e5] {
                    // The errors are worst halfway between two steps.
                    let halfway = ((top / LN_2 - 0.6).floor() + 0.5) * LN_2;
                    let halfway = if f64::abs(top) < 128.0 { halfway } else { top - LN_2 / 2.0 };
                    let chunk = |i: u32| {
                        let depth = f64::from(i % 75) * LN_2 + f64::from(i / 75) * 1e-4 - 1e-3;
                        let spread = f64::from(i % 3 / 2) * 1e-5 + f64::from(i % 5 / 4) * 0.01;
                        let logit = |lane| (halfway - depth - spread * lane as f64) * temperature;
                        std::array::from_fn(|lane| logit(lane) as f32)
                    };
                    let (chunks, greatest) =
                        (Vec::from_iter((0..1500).map(chunk)), top * temperature);
                    for error in errors(level, &chunks, greatest as f32, temperature) {
                        assert!(error.abs() <= ERROR, "{error:e} at {top} and {temperature}");
                        worst = worst.max(error.abs());
                    }
                }
            }
        }
        assert!(worst > ERROR / 3.0, "{worst:e}");
    }
}
