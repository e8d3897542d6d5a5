//! Sums of weights with no rounding at all.

use std::cmp::Ordering;

use fearless_simd::{f64x8, prelude::*};

use super::Tree;
use super::exact::split;
use crate::cpu::vectorised;
use crate::error::Result;
use crate::interrupt;
use crate::memory::with_capacity;
use crate::weights::line::padded;

/// The weights between two stored sums: those below one item of level 3.
const STRETCH: usize = 512;

/// Where each of a tree's outcomes starts, if the weights are laid end to end.
pub struct ExactStarts<'a> {
    tree: &'a Tree,
    /// The sum before each stretch, and then the total.
    sums: Vec<ExactSum>,
}

impl<'a> ExactStarts<'a> {
    /// Takes one pass over the weights.
    pub fn new(tree: &'a Tree) -> Result<Self> {
        let (count, mut sum) = (tree.len.div_ceil(STRETCH), ExactSum::ZERO);
        let mut sums = with_capacity(count + 1)?;
        for (number, weights) in tree.weights().chunks(STRETCH).enumerate() {
            if number % 512 == 511 {
                interrupt::check()?;
            }
            sums.push(sum);
            sum.add_all(weights, tree.rough_sum_of(number));
        }
        sums.push(sum);
        Ok(Self { tree, sums })
    }

    pub fn total(&self) -> &ExactSum {
        &self.sums[self.sums.len() - 1]
    }

    /// Moves `start` to `outcome`. Ties often come in rising order, so it goes on from where it is.
    pub fn seek<'s>(&self, start: &'s mut Start, outcome: usize) -> &'s ExactSum {
        let (number, tree) = (outcome / STRETCH, self.tree);
        if !(number * STRETCH..=outcome).contains(&start.outcome) {
            *start = Start { outcome: number * STRETCH, sum: self.sums[number] };
        }
        start.sum.add_all(&tree.weights()[start.outcome..outcome], tree.rough_sum_of(number));
        start.outcome = outcome;
        &start.sum
    }
}

/// An outcome, and the sum of the weights before it.
pub struct Start {
    outcome: usize,
    sum: ExactSum,
}

impl Start {
    pub const FIRST: Self = Self { outcome: 0, sum: ExactSum::ZERO };
}

impl Tree {
    fn rough_sum_of(&self, stretch: usize) -> f64 {
        match self.levels {
            ..=3 => self.total,
            _ => self.lines[self.level(3).start + stretch / 8].0[stretch % 8],
        }
    }
}

/// A whole number of the least `f64`, 2^-1074, in limbs from the lowest. Any sum of weights fits.
#[derive(Clone, Copy, PartialEq)]
pub struct ExactSum([u64; 35]);

impl ExactSum {
    const ZERO: Self = Self([0; 35]);

    /// Adds up to [`STRETCH`] weights, whose sum is about `bound` at most.
    fn add_all(&mut self, weights: &[f64], bound: f64) {
        let in_parts = || vectorised!(simd => sum_in_parts(simd, weights, bound));
        match (weights.len() > 3).then(in_parts).flatten() {
            Some(parts) => parts.into_iter().for_each(|part| self.add(part)),
            None => weights.iter().for_each(|&weight| self.add(weight)),
        }
    }

    /// `number` may be negative, so long as the sum is not.
    #[inline]
    fn add(&mut self, number: f64) {
        let (digits, power) = split(number.abs());
        let (mut limb, size) = (power / 64, i128::from(digits) << (power % 64));
        let mut rest = if number.is_sign_negative() { -size } else { size };
        while rest != 0 {
            rest += i128::from(self.0[limb]);
            (self.0[limb], limb, rest) = (rest as u64, limb + 1, rest >> 64);
        }
    }

    /// `floor(self * u)`, for `u` below 1.
    pub fn times(&self, u: f64) -> Self {
        let ((digits, power), mut carry) = (split(u), 0);
        // Room above the product, for the shift to read from.
        let (mut product, shift) = ([0; 35 + 1074 / 64 + 1], 1074 - power);
        for (product, &limb) in product.iter_mut().zip(&self.0) {
            carry = (carry >> 64) + u128::from(limb) * u128::from(digits);
            *product = carry as u64;
        }
        let product = &product[shift / 64..];
        Self(std::array::from_fn(|place| {
            (product[place] >> (shift % 64)) | (product[place + 1] << 1 << (63 - shift % 64))
        }))
    }
}

impl PartialOrd for ExactSum {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.iter().rev().partial_cmp(other.0.iter().rev())
    }
}

/// Three numbers whose sum is exactly that of `weights`, if no weight has digits more than about
/// 130 bits below `bound`.
///
/// Adding a large power of two and taking it off again rounds a number to a coarse grid, on which
/// sums are exact. What the rounding leaves goes on to a finer grid (Rump, Ogita and Oishi, 2008).
#[inline(always)]
fn sum_in_parts<S: Simd>(simd: S, weights: &[f64], bound: f64) -> Option<[f64; 3]> {
    // What is left of 512 weights sums to no more than a quarter of the next power.
    const FINER: f64 = 1.0 / (1u64 << 42) as f64;
    // The floor keeps subnormal numbers out. A power that overflows leaves NaN as the rest.
    let first = 4.0 * leading_digit(bound.max(1e-200));
    let (powers, zeros) = ([first, first * FINER, first * FINER * FINER], f64x8::splat(simd, 0.0));
    let (mut sums, mut lost) = ([zeros; 3], zeros.to_bits());
    let (eights, last) = weights.as_chunks();
    for eight in eights.iter().chain([&padded(simd, last, last.len(), 0.0).to_array()]) {
        let mut rest = f64x8::load_array_ref(simd, eight);
        for (sum, power) in sums.iter_mut().zip(powers) {
            let part = (rest + power) - power;
            (*sum, rest) = (*sum + part, rest - part);
        }
        lost |= rest.to_bits();
    }
    let parts = [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum()];
    lost.simd_eq(0).all_true().then_some(parts)
}

/// The greatest power of two that is not above a normal `number`.
#[inline(always)]
pub fn leading_digit(number: f64) -> f64 {
    f64::from_bits(number.to_bits() & f64::INFINITY.to_bits())
}
