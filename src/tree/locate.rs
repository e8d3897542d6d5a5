//! The quick way down the tree, in `f64`. It answers only where rounding cannot matter.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::{Tree, starts_in};
use crate::cpu::prefetch;
use crate::stream::Block;
use crate::weights::line::{Line, ends, transpose};

/// In place of an outcome: the target is too near a boundary.
pub const UNSURE: u32 = u32::MAX;

/// How far a target must lie from both ends of its outcome, as a share of the total. Rounding here
/// moves a boundary by less than 2^-47, and the exact way's widening by less than 2^-46.
pub const MARGIN: f64 = 1.0 / (1u64 << 44) as f64;

/// A level of so many lines is likely to be in a nearby cache.
const CACHED_LINES: usize = 1 << 12;

/// The leading 52 bits of a block, as a number in [0, 1).
#[inline(always)]
pub fn uniform(block: &Block) -> f64 {
    f64::from_bits((u128::from_le_bytes(*block) >> 76) as u64 | 1f64.to_bits()) - 1.0
}

#[inline(always)]
fn margin<S: Simd>(totals: f64x8<S>) -> f64x8<S> {
    // Subnormal numbers have too few digits for any margin.
    (totals * MARGIN).max(f64::MIN_POSITIVE)
}

/// For eight draws side by side, each in its own lane: which of the items with these `ends` holds
/// the target. [`UNSURE`] has every bit set in its lane.
#[inline(always)]
pub fn pick_eight<S: Simd>(ends: &[Line], targets: f64x8<S>, totals: f64x8<S>) -> u64x8<S> {
    let (low, high) = (targets - margin(totals), targets + margin(totals));
    let zeros = u64x8::splat(targets.token(), 0);
    let (mut surely_passed, mut maybe_passed) = (zeros, zeros);
    for end in ends {
        let end = end.load(targets.token());
        surely_passed = end.simd_le(low).select(surely_passed + 1, surely_passed);
        maybe_passed = end.simd_le(high).select(maybe_passed + 1, maybe_passed);
    }
    let is_inside = low.simd_ge(0.0) & maybe_passed.simd_lt(ends.len() as u64);
    (is_inside & surely_passed.simd_eq(maybe_passed)).select(surely_passed, !zeros)
}

/// The same for one draw, with its items in the lanes.
#[inline(always)]
fn pick_one<S: Simd>(ends: f64x8<S>, target: f64, totals: f64x8<S>) -> u32 {
    let (low, high) = (-margin(totals) + target, margin(totals) + target);
    let (surely_passed, maybe_passed) =
        (ends.simd_le(low).to_bitmask(), ends.simd_le(high).to_bitmask());
    let is_sure = (surely_passed == maybe_passed) & (maybe_passed != 0xff) & (low[0] >= 0.0);
    if is_sure { surely_passed.count_ones() } else { UNSURE }
}

impl Tree {
    /// The outcome that holds each of `targets`, which lie between 0 and the total, or [`UNSURE`].
    /// All go down a level before any goes further, so that their cache misses overlap.
    #[inline(always)]
    pub fn locate<S: Simd>(&self, simd: S, targets: &mut [f64], outcomes: &mut [u32]) {
        self.locate_from(simd, (self.height - 1, 0), targets, outcomes);
    }

    /// The same for targets from `least` to `greatest`. They go down as one for as long as they
    /// can, which is most of the way for a stretch of a grid.
    #[inline(always)]
    pub fn locate_between<S: Simd>(
        &self,
        simd: S,
        (mut least, mut greatest): (f64, f64),
        targets: &mut [f64],
        outcomes: &mut [u32],
    ) {
        let (mut level, mut number, mut passed) = (self.height - 1, 0, 0.0);
        while level > 0 {
            let starts = &self.lines[self.starts_of(level)];
            let (low, high) =
                (descend(simd, starts, least, number), descend(simd, starts, greatest, number));
            if low.1 != high.1 {
                break;
            }
            passed += line_or_padding(starts, number).0[low.1 as usize % 8];
            (least, greatest, level, number) = (low.0, high.0, level - 1, low.1);
        }
        targets.iter_mut().for_each(|target| *target -= passed);
        self.locate_from(simd, (level, number), targets, outcomes);
    }

    /// The same for targets within one line, given by its level and its number there.
    #[inline(always)]
    fn locate_from<S: Simd>(
        &self,
        simd: S,
        (top, number): (usize, u32),
        targets: &mut [f64],
        outcomes: &mut [u32],
    ) {
        // Until the last step, an outcome is the number of its line in the next level.
        outcomes.fill(number);
        let lines = &*self.lines;
        for level in (1..=top).rev() {
            let (starts, next) = (&lines[self.starts_of(level)], self.read_by_draws(level - 1));
            for (target, number) in targets.iter_mut().zip(&mut *outcomes) {
                (*target, *number) = descend(simd, starts, *target, *number);
                prefetch(lines, next + *number as usize);
            }
        }
        let (leaves, totals) = (&lines[self.level(0)], f64x8::splat(simd, self.total));
        let ((eights, last_targets), (numbers, last_numbers)) =
            (targets.as_chunks(), outcomes.as_chunks_mut::<8>());
        for (targets, numbers) in eights.iter().zip(numbers) {
            let mut eight = [totals; 8];
            for (line, &number) in eight.iter_mut().zip(&*numbers) {
                *line = line_or_padding(leaves, number).load(simd);
            }
            let (mut ends, mut sum) = ([Line::ZEROS; 8], f64x8::splat(simd, -0.0));
            for (end, item) in ends.iter_mut().zip(transpose(eight)) {
                sum += item;
                *end = Line(sum.to_array());
            }
            let items = pick_eight(&ends, f64x8::load_array_ref(simd, targets), totals);
            for (number, item) in numbers.iter_mut().zip(items.to_array()) {
                *number = (8 * *number) | item as u32;
            }
        }
        for (&target, number) in last_targets.iter().zip(last_numbers) {
            let ends = ends(line_or_padding(leaves, *number).load(simd));
            *number = (8 * *number) | pick_one(ends, target, totals);
        }
    }

    /// The same for one target, which has no others to overlap with. So it fetches ahead: every
    /// line that it may need next, and what a write to its outcome would read.
    #[inline(always)]
    pub fn locate_one<S: Simd>(&self, simd: S, mut target: f64) -> u32 {
        let (lines, mut number) = (&*self.lines, 0);
        for level in (1..self.height).rev() {
            if self.level(level - 1).len() > CACHED_LINES {
                let below = self.read_by_draws(level - 1) + 8 * number as usize;
                (below..below + 8).for_each(|line| prefetch(lines, line));
                prefetch(lines, self.level(level).start + number as usize);
            }
            (target, number) = descend(simd, &lines[self.starts_of(level)], target, number);
        }
        let ends = ends(line_or_padding(&lines[self.level(0)], number).load(simd));
        (8 * number) | pick_one(ends, target, f64x8::splat(simd, self.total))
    }

    /// An outcome that holds `target`, or would if rounding had not moved its ends.
    #[inline(always)]
    pub fn locate_roughly<S: Simd>(&self, simd: S, mut target: f64) -> usize {
        let mut number = 0;
        for level in (1..self.height).rev() {
            (target, number) = descend(simd, &self.lines[self.starts_of(level)], target, number);
        }
        let starts = starts_in(line_or_padding(&self.lines[self.level(0)], number).load(simd));
        let item = descend(simd, &[starts], target, 0).1;
        (8 * number as usize + item as usize).min(self.len - 1)
    }

    /// Where the lines that a draw reads of this level begin.
    #[inline(always)]
    fn read_by_draws(&self, level: usize) -> usize {
        if level == 0 { 0 } else { self.starts_of(level).start }
    }
}

/// From line `number` of a level's `starts` into the item that holds `target`. Returns the target
/// within that item, and the number of the item's line in the level below.
#[inline(always)]
fn descend<S: Simd>(simd: S, starts: &[Line], target: f64, number: u32) -> (f64, u32) {
    let line = line_or_padding(starts, number);
    let item = (line.load(simd).simd_le(target).to_bitmask() >> 1).count_ones();
    (target - line.0[item as usize % 8], 8 * number + item)
}

/// Rounding can lead a target past the last line, but only one that is inside the margin.
#[inline(always)]
fn line_or_padding(lines: &[Line], number: u32) -> &Line {
    lines.get(number as usize).unwrap_or(&Line::ZEROS)
}
