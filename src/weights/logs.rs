//! From natural logarithms to weights.
//!
//! The platform's `exp` differs between systems in its last bit, and so would seeded draws. This
//! one uses only additions and multiplications, never fused, and is within 5e-16 of the truth.

use std::f64::consts::LOG2_E;

use fearless_simd::{f32x16, f64x8, prelude::*, u64x8};

use super::line::{padded, widen};
use super::{Scale, Weight};
use crate::error::{Error, Result};

/// A finite logarithm further than this below the greatest counts as this far below. Its share is
/// negligible either way, and it stays positive: still an edge, and still there to be drawn.
pub const DEPTH: f64 = 700.0;

/// Two passes over borrowed weights disagree.
pub const REWRITTEN: Error = Error::Mismatch("the weights changed while they were being read");

/// Adding this leaves a small number, rounded, in the low bits.
const SHIFTER: f64 = (3u64 << 51) as f64;

/// ln 2 in two parts. The first has 32 bits, so its products with small integers are exact.
const LN_2_HIGH: f64 = 2_977_044_471.0 / (1u64 << 32) as f64;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// `e^x`, times whatever factor brings the greatest `x` near 1.
#[derive(Clone, Copy)]
pub struct Exponential<S: Simd> {
    offset: f64x8<S>,
    lowest: f64x8<S>,
    greatest_power: u64x8<S>,
}

impl<S: Simd> Exponential<S> {
    /// Each lane has its own greatest `x`.
    #[inline(always)]
    pub fn new(greatest: f64x8<S>) -> Self {
        // Subtracting a large `greatest` is exact for all that lies within `DEPTH` of it. A small
        // one could round, so it is taken off the result's exponent instead.
        let zeros = f64x8::splat(greatest.token(), 0.0);
        let offset = greatest.abs().simd_ge(2048.0).select(greatest, zeros);
        let top = greatest - offset;
        Self { offset, lowest: top - DEPTH, greatest_power: (top * LOG2_E + SHIFTER).to_bits() }
    }

    /// Replaces logarithms by their weights.
    #[inline(always)]
    pub fn apply(self, logs: &mut [[f64; 8]]) {
        let (fours, rest) = logs.as_chunks_mut::<4>();
        for four in fours {
            self.apply_together(four);
        }
        for one in rest {
            self.apply_together(std::array::from_mut(one));
        }
    }

    /// With `x = k ln 2 + r`, a weight is `2^k` times twelve terms of Taylor's series for `e^r`.
    /// Each step waits for the one before, so several vectors take each step together.
    #[inline(always)]
    pub fn apply_together<const N: usize>(self, logs: &mut [[f64; 8]; N]) {
        let simd = self.offset.token();
        let zeros = f64x8::splat(simd, 0.0);
        let (mut power, mut r, mut square) = ([zeros; N], [zeros; N], [zeros; N]);
        for i in 0..N {
            let x = (f64x8::load_array(simd, logs[i]) - self.offset).max(self.lowest);
            power[i] = x * LOG2_E + SHIFTER;
            let k = power[i] - SHIFTER;
            r[i] = (x - k * LN_2_HIGH) - k * LN_2_LOW;
            square[i] = r[i] * r[i];
        }
        let mut even = [f64x8::splat(simd, 1.0 / 479_001_600.0); N];
        let mut odd = [f64x8::splat(simd, 1.0 / 39_916_800.0); N];
        for (of_even, of_odd) in
            [(3_628_800.0, 362_880.0), (40_320.0, 5040.0), (720.0, 120.0), (24.0, 6.0)]
        {
            for i in 0..N {
                even[i] = even[i] * square[i] + 1.0 / of_even;
                odd[i] = odd[i] * square[i] + 1.0 / of_odd;
            }
        }
        for i in 0..N {
            let series = (r[i] + square[i] * ((even[i] * square[i] + 0.5) + r[i] * odd[i])) + 1.0;
            let bits = series.to_bits() + ((power[i].to_bits() - self.greatest_power) << 52);
            let is_zero = f64x8::load_array(simd, logs[i]).simd_eq(f64::NEG_INFINITY);
            logs[i] = is_zero.select(zeros, f64x8::from_bits(bits)).to_array();
        }
    }
}

/// Whether weights are `f32`, of which a vector holds twice as many. Only speed depends on it.
#[inline(always)]
pub fn is_f32<W>() -> bool {
    std::any::type_name::<W>() == "f32"
}

/// Sixteen weights for which [`is_f32`] holds.
#[inline(always)]
pub fn singles<S: Simd>(simd: S, weights: &[impl Weight; 16]) -> f32x16<S> {
    f32x16::from_fn(
        simd,
        #[inline(always)]
        |lane| weights[lane].to_f64() as f32,
    )
}

/// The greatest of `logs`, or NaN if one is not allowed.
#[inline(always)]
pub fn greatest<S: Simd, W: Weight>(simd: S, mut logs: &[W]) -> f64 {
    let (mut greatest, mut are_allowed) = (f64::NEG_INFINITY, true);
    if is_f32::<W>() && logs.len() >= 32 {
        let pairs = logs.as_chunks::<16>().0.as_chunks::<2>().0;
        let mut tops = [f32x16::splat(simd, f32::NEG_INFINITY); 2];
        let mut are_finite = tops[0].simd_lt(f32::INFINITY);
        for pair in pairs {
            for (top, sixteen) in tops.iter_mut().zip(pair) {
                let sixteen = singles(simd, sixteen);
                (*top, are_finite) =
                    (top.max(sixteen), are_finite & sixteen.simd_lt(f32::INFINITY));
            }
        }
        (greatest, are_allowed) = (tops[0].max(tops[1]).reduce_max().into(), are_finite.all_true());
        logs = &logs[32 * pairs.len()..];
    }
    if !logs.is_empty() {
        let (eights, rest) = logs.as_chunks::<8>();
        let mut top = padded(simd, rest, rest.len(), greatest);
        let mut are_finite = top.simd_lt(f64::INFINITY);
        for eight in eights {
            let eight = widen(simd, eight);
            (top, are_finite) = (top.max(eight), are_finite & eight.simd_lt(f64::INFINITY));
        }
        (greatest, are_allowed) = (top.reduce_max(), are_allowed & are_finite.all_true());
    }
    if are_allowed { greatest } else { f64::NAN }
}

/// The exponential for one distribution's `logs`, if they are all allowed.
#[inline(always)]
pub fn exponential_for<S: Simd>(simd: S, logs: &[impl Weight]) -> Result<Exponential<S>> {
    exponential_below(simd, greatest(simd, logs), logs)
}

#[inline(always)]
fn exponential_below<S: Simd>(
    simd: S,
    greatest: f64,
    logs: &[impl Weight],
) -> Result<Exponential<S>> {
    if greatest.is_nan() {
        return Scale::Log.judge(logs).and(Err(REWRITTEN));
    }
    Ok(Exponential::new(f64x8::splat(simd, greatest)))
}

/// Replaces logarithms by their weights.
#[inline(always)]
pub fn exponentiate<S: Simd>(simd: S, logs: &mut [f64]) -> Result<()> {
    exponentiate_below(simd, greatest(simd, logs), logs)
}

/// The same, given what [`greatest`] says of them.
#[inline(always)]
pub fn exponentiate_below<S: Simd>(simd: S, greatest: f64, logs: &mut [f64]) -> Result<()> {
    let exponential = exponential_below(simd, greatest, logs)?;
    let (eights, rest) = logs.as_chunks_mut::<8>();
    let mut last = [padded(simd, rest, rest.len(), f64::NEG_INFINITY).to_array()];
    exponential.apply(eights);
    exponential.apply(&mut last);
    rest.copy_from_slice(&last[0][..rest.len()]);
    Ok(())
}
