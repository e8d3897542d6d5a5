//! Eight `f64`: one cache line, and one node of a sum tree.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x8, mask64x8, prelude::*};

use super::Weight;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f64; 8]);

impl Line {
    pub const ZEROS: Self = Self([0.0; 8]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    /// The sum in pairs, then fours. Seeded draws depend on that order.
    #[inline(always)]
    pub fn sum(&self) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.0;
        ((a + b) + (c + d)) + ((e + f) + (g + h))
    }

    /// The same sum with `value` in place of one item, which it waits for only at the very end.
    #[inline(always)]
    pub fn sum_with(&self, item: usize, value: f64) -> f64 {
        let pair = |item: usize| self.0[item & 6] + self.0[item & 6 | 1];
        ((value + self.0[(item ^ 1) & 7]) + pair(item ^ 2)) + (pair(item ^ 4) + pair(item ^ 6))
    }
}

/// What [`Line::sum`] adds to each item: its neighbour, the other pair, and the other four.
pub struct Siblings<S: Simd>([f64x8<S>; 3]);

impl<S: Simd> Siblings<S> {
    #[inline(always)]
    pub fn of(items: f64x8<S>) -> Self {
        #[inline(always)]
        fn swap<const STEP: usize, S: Simd>(items: f64x8<S>) -> f64x8<S> {
            f64x8::from_fn(
                items.token(),
                #[inline(always)]
                |lane| items[lane ^ STEP],
            )
        }
        let one = swap::<1, S>(items);
        let two = swap::<2, S>(items + one);
        Self([one, two, swap::<4, S>((items + one) + two)])
    }

    /// As [`Line::sum_with`].
    #[inline(always)]
    pub fn sum_with(&self, item: usize, value: f64) -> f64 {
        let [one, two, four] = self.0;
        ((value + one[item]) + two[item]) + four[item]
    }

    /// Where each item starts: the sum of those of its siblings that come before it.
    #[inline(always)]
    pub fn starts(&self) -> f64x8<S> {
        let [one, two, four] = self.0;
        let (simd, zeros) = (one.token(), f64x8::splat(one.token(), 0.0));
        mask64x8::from_bitmask(simd, 0b1010_1010).select(one, zeros)
            + mask64x8::from_bitmask(simd, 0b1100_1100).select(two, zeros)
            + mask64x8::from_bitmask(simd, 0b1111_0000).select(four, zeros)
    }
}

#[inline(always)]
pub fn replace<S: Simd>(items: f64x8<S>, item: usize, value: f64) -> f64x8<S> {
    let simd = items.token();
    mask64x8::from_bitmask(simd, 1 << item).select(f64x8::splat(simd, value), items)
}

/// The first `count` of `weights`, at most eight, followed by `padding`.
#[inline(always)]
pub fn padded<S: Simd>(simd: S, weights: &[impl Weight], count: usize, padding: f64) -> f64x8<S> {
    // Reading on into whatever follows is much faster than a copy of varying length.
    let numbers = match weights.first_chunk() {
        Some(eight) => widen(simd, eight),
        None => f64x8::from_fn(simd, |lane| weights.get(lane).map_or(0.0, |w| w.to_f64())),
    };
    let is_counted = mask64x8::from_bitmask(simd, (1 << count.min(8)) - 1);
    is_counted.select(numbers, f64x8::splat(simd, padding))
}

#[inline(always)]
pub fn widen<S: Simd>(simd: S, weights: &[impl Weight; 8]) -> f64x8<S> {
    f64x8::from_fn(
        simd,
        #[inline(always)]
        |lane| weights[lane].to_f64(),
    )
}

/// [`Line::sum`] of each of eight lines.
#[inline(always)]
pub fn sums<S: Simd>(simd: S, [a, b, c, d, e, f, g, h]: &[Line; 8]) -> f64x8<S> {
    #[inline(always)]
    fn pairs<S: Simd>(low: f64x8<S>, high: f64x8<S>) -> f64x8<S> {
        let (even, odd) = low.deinterleave(high);
        even + odd
    }
    let low = pairs(pairs(a.load(simd), b.load(simd)), pairs(c.load(simd), d.load(simd)));
    pairs(low, pairs(pairs(e.load(simd), f.load(simd)), pairs(g.load(simd), h.load(simd))))
}

/// Item `j` of vector `i` becomes item `i` of vector `j`.
#[inline(always)]
pub fn transpose<S: Simd>(mut vectors: [f64x8<S>; 8]) -> [f64x8<S>; 8] {
    for _ in 0..3 {
        let old = vectors;
        for pair in 0..4 {
            (vectors[pair], vectors[pair + 4]) = old[2 * pair].deinterleave(old[2 * pair + 1]);
        }
    }
    vectors
}

/// The running sums: where each item ends. The last equals [`Line::sum`].
#[inline(always)]
pub fn ends<S: Simd>(mut items: f64x8<S>) -> f64x8<S> {
    items += items.shift_elements_right::<1>(0.0);
    items += items.shift_elements_right::<2>(0.0);
    items + items.shift_elements_right::<4>(0.0)
}
