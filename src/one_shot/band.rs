//! Finding the logits that lie between two bounds.

use fearless_simd::prelude::*;

use super::rough::rounded_up;
use crate::cpu::vectorised;
use crate::error::Result;
use crate::grid::MOST_OUTCOMES;
use crate::weights::Weight;
use crate::weights::line::widen;
use crate::weights::logs::{is_f32, singles};

/// The numbers that one `u64` can mark.
const GROUP: usize = 64;

/// The greatest of each block of `len` numbers.
#[derive(Clone, Copy)]
pub struct Blocks<'a> {
    pub maxima: &'a [f64],
    pub len: usize,
}

impl Blocks<'_> {
    /// For numbers of which nothing is known.
    pub const ONE: Self = Self { maxima: &[f64::MAX], len: MOST_OUTCOMES };
}

/// The numbers strictly between `low` and `high`, or from `low` itself on.
#[derive(Clone, Copy)]
pub struct Band {
    pub low: f64,
    pub high: f64,
    pub has_low: bool,
}

impl Band {
    pub fn above(low: f64) -> Self {
        Self { low, high: f64::INFINITY, has_low: false }
    }

    pub fn at_least(low: f64) -> Self {
        Self { has_low: true, ..Self::above(low) }
    }

    #[inline(always)]
    pub fn contains(&self, number: f64) -> bool {
        ((number > self.low) | (self.has_low & (number == self.low))) & (number < self.high)
    }

    /// Makes `found` the indices of the members of `numbers`, in order. It looks only in the
    /// blocks that reach high enough.
    pub fn find<W: Weight>(
        self,
        numbers: &[W],
        Blocks { maxima, len }: Blocks,
        found: &mut Vec<u32>,
    ) -> Result<()> {
        found.clear();
        let reach = Self { high: f64::INFINITY, ..self };
        vectorised!(simd => {
            for (first, maxima) in (0..).step_by(GROUP).zip(maxima.chunks(GROUP)) {
                for block in ones(reach.marks(simd, maxima)) {
                    let start = (first + block) * len;
                    let groups = numbers[start..numbers.len().min(start + len)].chunks(GROUP);
                    for (first, group) in (start..).step_by(GROUP).zip(groups) {
                        found.try_reserve(GROUP)?;
                        for place in ones(self.marks(simd, group)) {
                            found.push((first + place) as u32);
                        }
                    }
                }
            }
            Ok(())
        })
    }

    /// A bit for each member of a group.
    #[inline(always)]
    fn marks<S: Simd, W: Weight>(&self, simd: S, group: &[W]) -> u64 {
        let (mut marks, mut done) = (0, 0);
        if is_f32::<W>() {
            let (least, high) = (rounded_up(self.low), rounded_up(self.high));
            let has_least = self.has_low || f64::from(least) > self.low;
            for sixteen in group.as_chunks().0 {
                let x = singles(simd, sixteen);
                let is_above = if has_least { x.simd_ge(least) } else { x.simd_gt(least) };
                (marks, done) =
                    (marks | (is_above & x.simd_lt(high)).to_bitmask() << done, done + 16);
            }
        }
        for eight in group[done..].as_chunks().0 {
            let x = widen(simd, eight);
            let is_above = if self.has_low { x.simd_ge(self.low) } else { x.simd_gt(self.low) };
            (marks, done) =
                (marks | (is_above & x.simd_lt(self.high)).to_bitmask() << done, done + 8);
        }
        for (place, number) in (done..).zip(&group[done..]) {
            marks |= u64::from(self.contains(number.to_f64())) << place;
        }
        marks
    }
}

/// Drops all `items` but those at these rising places.
pub fn keep_only<T: Copy>(items: &mut Vec<T>, places: &[u32]) {
    for (kept, &place) in places.iter().enumerate() {
        items[kept] = items[place as usize];
    }
    items.truncate(places.len());
}

/// The places of the bits that are set.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}
