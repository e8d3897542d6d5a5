//! The quick way down the tree, in `f64`. It answers only where rounding cannot matter.

use fearless_simd::{f64x8, prelude::*};

use super::Tree;
use crate::cpu::prefetch;
use crate::stream::Block;
use crate::weights::line::ends;

/// In place of an outcome: the target is too near a boundary.
pub const UNSURE: u32 = u32::MAX;

/// How far a target must lie from both ends of its outcome, as a share of the total. Rounding here
/// moves a boundary by less than 2^-47, and the exact way's widening by less than 2^-46.
const MARGIN: f64 = 1.0 / (1u64 << 44) as f64;

/// The leading 52 bits of a block, as a number in [0, 1).
#[inline(always)]
pub fn uniform(block: &Block) -> f64 {
    f64::from_bits((u128::from_le_bytes(*block) >> 76) as u64 | 1f64.to_bits()) - 1.0
}

/// Which of the items with these `ends` holds `target`, or [`UNSURE`].
#[inline(always)]
pub fn pick<S: Simd>(ends: f64x8<S>, target: f64, total: f64) -> u32 {
    // Subnormal numbers have too few digits for any margin.
    let margin = (total * MARGIN).max(f64::MIN_POSITIVE);
    let surely_passed = ends.simd_le(target - margin).to_bitmask();
    let maybe_passed = ends.simd_le(target + margin).to_bitmask();
    let is_sure = (surely_passed == maybe_passed) & (maybe_passed != 0xff) & (target >= margin);
    if is_sure { surely_passed.count_ones() } else { UNSURE }
}

impl Tree {
    /// The outcome that holds each of `targets`, which lie between 0 and the total, or [`UNSURE`].
    /// All go down a level before any goes further, so that their cache misses overlap.
    #[inline(always)]
    pub fn locate<S: Simd>(&self, simd: S, targets: &mut [f64], outcomes: &mut [u32]) {
        // Until the last step, an outcome is the number of its line in the next level.
        outcomes.fill(0);
        for level in (1..self.height).rev() {
            let starts = &self.lines[self.starts_of(level)];
            let next = if level == 1 { 0 } else { self.starts_of(level - 1).start };
            let last = starts.len().checked_sub(1).expect("a level has a line");
            for (target, number) in targets.iter_mut().zip(&mut *outcomes) {
                // Rounding can lead into padding, but only with a target inside the margin.
                let line = &starts[last.min(*number as usize)];
                let item = (line.load(simd).simd_le(*target).to_bitmask() >> 1).count_ones();
                *target -= line.0[item as usize % 8];
                *number = 8 * *number + item;
                prefetch(&self.lines, next + *number as usize);
            }
        }
        let leaves = &self.lines[self.level(0)];
        let last = leaves.len().checked_sub(1).expect("a level has a line");
        for (&target, number) in targets.iter().zip(outcomes) {
            let line = &leaves[last.min(*number as usize)];
            // `UNSURE` has every bit set, and so stays what it is.
            *number = (8 * *number) | pick(ends(line.load(simd)), target, self.total);
        }
    }
}
