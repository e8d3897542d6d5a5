//! The quick way down the tree, in `f64`. It answers only where rounding cannot matter.

use fearless_simd::{f64x8, prelude::*, u32x8, u64x8};

use super::{Tree, starts_in};
use crate::cpu::{prefetch, vectorised};
use crate::stream::Block;
use crate::weights::line::{Line, ends, transpose};

/// In place of an outcome: the target is too near a boundary.
pub const UNSURE: u32 = u32::MAX;

/// How far a target must lie from both ends of its outcome, as a share of the total. Rounding here
/// moves a boundary by less than 2^-47, and the exact way's widening by less than 2^-46.
pub const MARGIN: f64 = 1.0 / (1u64 << 44) as f64;

/// A level of so many lines is likely to be in a nearby cache.
const CACHED_LINES: usize = 1 << 12;

/// From so many outcomes on, guessing a draw's lines takes less time than waiting for them.
const UNCACHED_LEN: usize = 1 << 18;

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
fn pick_one<S: Simd>(items: f64x8<S>, target: f64, total: f64) -> Option<u32> {
    let (ends, margin) = (ends(items), margin(f64x8::splat(items.token(), total)));
    let passed = ends.simd_le(target).to_bitmask().count_ones();
    let is_near = (ends - target).abs().simd_le(margin).any_true();
    (passed < 8 && target >= margin[0] && !is_near).then_some(passed)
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
            let line = line_or_padding(starts, number);
            let item = item_in(simd, line, least);
            if item != item_in(simd, line, greatest) {
                break;
            }
            let start = line.0[item];
            (least, greatest, passed) = (least - start, greatest - start, passed + start);
            (level, number) = (level - 1, 8 * number + item as u32);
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
            let (starts, next) =
                (&lines[self.starts_of(level)], &lines[self.read_by_draws(level - 1)..]);
            let ((eights, last_targets), (numbers, last_numbers)) =
                (targets.as_chunks_mut(), outcomes.as_chunks_mut());
            for (targets, numbers) in eights.iter_mut().zip(numbers) {
                // So it is at the top, and for most of the way along a grid.
                if u32x8::load_array_ref(simd, numbers).simd_eq(numbers[0]).all_true() {
                    descend_together(simd, line_or_padding(starts, numbers[0]), targets, numbers);
                } else {
                    descend_each(simd, (starts, next), targets, numbers);
                }
            }
            descend_each(simd, (starts, next), last_targets, last_numbers);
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
            let item = pick_one(line_or_padding(leaves, *number).load(simd), target, self.total);
            *number = (8 * *number) | item.unwrap_or(UNSURE);
        }
    }

    /// The same for one target, which has no others to overlap with.
    #[inline(always)]
    pub fn locate_one<S: Simd>(&self, simd: S, mut target: f64) -> Option<u32> {
        let number = self.line_for(simd, 0, &mut target)?;
        let leaf = self.lines[self.level(0)].get(number)?.load(simd);
        pick_one(leaf, target, self.total).map(|item| 8 * number as u32 + item)
    }

    /// Starts loading the lowest lines that a later draw with these `bits` will need, unless writes
    /// move its target far. It reads only the upper levels, so it waits for no memory.
    #[inline]
    pub fn foresee(&self, bits: impl FnOnce() -> u128) {
        if self.len > UNCACHED_LEN {
            let mut target = uniform(&bits().to_le_bytes()) * self.total;
            if let Some(number) = vectorised!(simd => self.line_for(simd, 1, &mut target)) {
                self.fetch_below(1, number);
            }
        }
    }

    /// The number of the line of level `lowest` that holds `target`, which becomes the target
    /// within that line. `None` if rounding leads past the end.
    #[inline(always)]
    fn line_for<S: Simd>(&self, simd: S, lowest: usize, target: &mut f64) -> Option<usize> {
        let (starts, mut number) = (&self.lines[self.gap..], 0);
        for level in (lowest + 1..self.height).rev() {
            if self.len >> (3 * level) > CACHED_LINES {
                self.fetch_below(level, number);
            }
            let line = starts.get(self.bounds[level] as usize + number)?;
            number = 8 * number + descend(simd, line, target);
        }
        Some(number)
    }

    /// Starts loading every line that a draw may need after this one, and what a write would read.
    #[inline(always)]
    fn fetch_below(&self, level: usize, number: usize) {
        let (lines, below) = (&*self.lines, self.read_by_draws(level - 1) + 8 * number);
        (0..8).for_each(|item| prefetch(lines, below + item));
        prefetch(lines, self.level(level).start + number);
        prefetch(lines, self.starts_of(level).start + number);
    }

    /// An outcome that holds `target`, or would if rounding had not moved its ends.
    #[inline(always)]
    pub fn locate_roughly<S: Simd>(&self, simd: S, mut target: f64) -> usize {
        let Some(number) = self.line_for(simd, 0, &mut target) else { return self.len - 1 };
        let Some(leaf) = self.lines[self.level(0)].get(number) else { return self.len - 1 };
        (8 * number + item_in(simd, &starts_in(leaf.load(simd)), target)).min(self.len - 1)
    }

    /// Where the lines that a draw reads of this level begin.
    #[inline(always)]
    fn read_by_draws(&self, level: usize) -> usize {
        if level == 0 { 0 } else { self.starts_of(level).start }
    }
}

/// Which of the items with these `starts` holds `target`.
#[inline(always)]
fn item_in<S: Simd>(simd: S, starts: &Line, target: f64) -> usize {
    (starts.load(simd).simd_le(target).to_bitmask() | 1).count_ones() as usize - 1
}

/// The same, and `target` becomes the target within that item.
#[inline(always)]
fn descend<S: Simd>(simd: S, starts: &Line, target: &mut f64) -> usize {
    let item = item_in(simd, starts, *target);
    *target -= starts.0[item];
    item
}

/// Takes each target from its line of `starts` to its line of the `next` level, and loads that.
#[inline(always)]
fn descend_each<S: Simd>(
    simd: S,
    (starts, next): (&[Line], &[Line]),
    targets: &mut [f64],
    numbers: &mut [u32],
) {
    for (target, number) in targets.iter_mut().zip(numbers) {
        *number = 8 * *number + descend(simd, line_or_padding(starts, *number), target) as u32;
        prefetch(next, *number as usize);
    }
}

/// The same for eight targets in one line, each in its own lane.
#[inline(always)]
fn descend_together<S: Simd>(
    simd: S,
    starts: &Line,
    targets: &mut [f64; 8],
    numbers: &mut [u32; 8],
) {
    let eight = f64x8::load_array_ref(simd, targets);
    let (mut items, mut rests) = (u64x8::splat(simd, 0), eight);
    for item in 1..8 {
        let has_begun = eight.simd_ge(starts.0[item]);
        items = has_begun.select(u64x8::splat(simd, item as u64), items);
        rests = has_begun.select(eight - starts.0[item], rests);
    }
    *targets = rests.to_array();
    for (number, item) in numbers.iter_mut().zip(items.to_array()) {
        *number = 8 * *number + item as u32;
    }
}

/// Rounding can lead a target past the last line, but only one that is inside the margin.
#[inline(always)]
fn line_or_padding(lines: &[Line], number: u32) -> &Line {
    lines.get(number as usize).unwrap_or(&Line::ZEROS)
}
