//! One row's numbers, and the weights that they stand for.

use fearless_simd::{f64x8, mask64x8, prelude::*};

use super::rough::Rough;
use crate::weights::line::{padded, widen};
use crate::weights::logs::{self, Exponential};
use crate::weights::{Scale, Weight};

/// The numbers that are weighed together, in four vectors.
pub const TOGETHER: usize = 32;

#[derive(Clone, Copy)]
pub struct Row<'a, W> {
    pub numbers: &'a [W],
    /// If `numbers` are only a shortlist of the row's, the index of each.
    pub indices: Option<&'a [u32]>,
    pub scale: Scale,
    /// What logarithms are divided by.
    pub temperature: f64,
    /// Logarithms below this, before the division, are cut.
    pub floor: f64,
    /// The greatest logarithm before the division, if it is known already.
    pub greatest: Option<f64>,
}

impl<'a, W: Weight> Row<'a, W> {
    #[inline(always)]
    pub fn new(numbers: &'a [W], scale: Scale) -> Self {
        let floor = f64::NEG_INFINITY;
        Self { numbers, indices: None, scale, temperature: 1.0, floor, greatest: None }
    }

    /// Other numbers of the same row, which get the weights that they have there.
    pub fn with<'b, V>(&self, numbers: &'b [V]) -> Row<'b, V> {
        let Self { scale, temperature, floor, greatest, .. } = *self;
        Row { numbers, indices: None, scale, temperature, floor, greatest }
    }

    /// The index in the row of the number at this place.
    #[inline(always)]
    pub fn index(&self, place: u32) -> u32 {
        self.indices.map_or(place, |indices| indices[place as usize])
    }

    /// One of the logarithms, divided or cut.
    #[inline(always)]
    pub fn log(&self, number: W) -> f64 {
        let log = number.to_f64();
        if log < self.floor { f64::NEG_INFINITY } else { log / self.temperature }
    }

    #[inline(always)]
    pub fn weigher<S: Simd>(&self, simd: S) -> Weigher<S> {
        let Self { scale, temperature, floor, .. } = *self;
        let greatest = match (scale, self.greatest) {
            (Scale::Plain, _) => 0.0,
            (Scale::Log, Some(greatest)) => greatest,
            (Scale::Log, None) => logs::greatest(simd, self.numbers),
        };
        let top = if temperature == 1.0 { greatest } else { greatest / temperature };
        let exponential = Exponential::new(f64x8::splat(simd, top));
        Weigher { simd, scale, temperature, floor, greatest, exponential }
    }
}

/// Gives numbers the weights that a tree of their row holds.
///
/// A number that is not allowed weighs NaN. So does a logarithm above the greatest, which another
/// thread must have written.
#[derive(Clone, Copy)]
pub struct Weigher<S: Simd> {
    pub simd: S,
    scale: Scale,
    pub temperature: f64,
    pub floor: f64,
    pub greatest: f64,
    exponential: Exponential<S>,
}

impl<S: Simd> Weigher<S> {
    /// Four vectors of `numbers` from `first` on, padded with what weighs nothing. Unless there are
    /// fewer than eight in all, a vector that is not full has its padding in front.
    #[inline(always)]
    pub fn read(&self, numbers: &[impl Weight], first: usize) -> [f64x8<S>; 4] {
        let (simd, zero, rest) = (self.simd, self.scale.zero(), &numbers[first..]);
        let mut four = [f64x8::splat(simd, zero); 4];
        let Some(last) = numbers.last_chunk() else {
            four[0] = padded(simd, rest, rest.len(), zero);
            return four;
        };
        let eights = rest.as_chunks().0;
        for (place, vector) in four.iter_mut().enumerate() {
            if let Some(eight) = eights.get(place) {
                *vector = widen(simd, eight);
            } else if place == eights.len() {
                let is_new = mask64x8::from_bitmask(simd, 0xff00 >> (rest.len() % 8));
                *vector = is_new.select(widen(simd, last), *vector);
            }
        }
        four
    }

    #[inline(always)]
    pub fn weigh<const N: usize>(&self, mut numbers: [f64x8<S>; N]) -> [f64x8<S>; N] {
        let (simd, nan) = (self.simd, f64x8::splat(self.simd, f64::NAN));
        if !self.scale.is_log() {
            for eight in &mut numbers {
                *eight = eight.simd_ge(0.0).select(*eight, nan);
            }
            return numbers;
        }
        let mut weights = [[0.0; 8]; N];
        for (logs, &eight) in weights.iter_mut().zip(&numbers) {
            let divided = if self.temperature == 1.0 { eight } else { eight / self.temperature };
            let cut = f64x8::splat(simd, f64::NEG_INFINITY);
            *logs = eight.simd_ge(self.floor).select(divided, cut).to_array();
        }
        self.exponential.apply_together(&mut weights);
        for (eight, &weights) in numbers.iter_mut().zip(&weights) {
            *eight = eight.simd_le(self.greatest).select(f64x8::load_array(simd, weights), nan);
        }
        numbers
    }

    /// The weight of `numbers`, of which `rough` takes what it can. If `SPLIT`, those from `pivot`
    /// up go to the second sum instead.
    ///
    /// No term is rounded more than `numbers.len() / TOGETHER + 8` times on its way to a sum.
    #[inline(always)]
    pub fn sum<const SPLIT: bool>(
        &self,
        mut numbers: &[impl Weight],
        pivot: f64,
        rough: Option<&Rough>,
    ) -> [f64; 2] {
        let zeros = f64x8::splat(self.simd, 0.0);
        let [mut lower, mut upper] = [zeros; 2];
        if let Some(rough) = rough {
            let (chunks, rest) = numbers.as_chunks();
            ([lower, upper], numbers) = (rough.sum::<S, SPLIT>(self.simd, chunks, pivot), rest);
        }
        for first in (0..numbers.len()).step_by(TOGETHER) {
            let four = match numbers[first..].first_chunk::<TOGETHER>() {
                Some(full) => self.read(full, 0),
                None => self.read(numbers, first),
            };
            let (mut lowers, mut uppers) = (self.weigh(four), [zeros; 4]);
            if SPLIT {
                for place in 0..4 {
                    uppers[place] = four[place].simd_ge(pivot).select(lowers[place], zeros);
                    lowers[place] -= uppers[place];
                }
                upper += (uppers[0] + uppers[1]) + (uppers[2] + uppers[3]);
            }
            lower += (lowers[0] + lowers[1]) + (lowers[2] + lowers[3]);
        }
        [lower.reduce_sum(), upper.reduce_sum()]
    }
}
