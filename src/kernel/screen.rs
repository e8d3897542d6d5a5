//! Deciding a draw from its first 32 bits, for one draw or a vector of them.
//!
//! The plain draw, [`Grid::owner`], is:
//!
//! ```text
//! column, height = divmod(ticket, tickets in a column)
//! if height < threshold[column] { column } else { alias[column] }
//! ```
//!
//! That takes 96 random bits and a whole cell. But the first 32 bits, the *word*, already confine
//! the ticket to a narrow span, and a cell's *hot half* confines the threshold to another. If the
//! two spans lie apart, and the ticket's stays in one column, the rest cannot change the answer.
//! Otherwise the draw is a *near-tie*, and the plain draw decides it.

use std::hint::select_unpredictable;
use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, Mul, Sub};

use fearless_simd::prelude::*;

use crate::grid::Grid;

/// The owner of all tickets that start with `word`, given their column and its hot half; and
/// whether that is wrong to say, since they reach the threshold's cold bits or the next column.
#[inline(always)]
pub fn screen<S, W: Words<S>>(grid: Grid, word: W, column: W, hot: W) -> (W, W::Mask) {
    let (len, alias_mask) = (grid.len() as u32, grid.alias_mask());
    let all = |value| word.all(value);
    // Heights in the column, on a scale of 2^32, on which one word's tickets span `len`.
    let lowest = word * all(len);
    let highest = lowest + all(len - 1);
    let threshold = hot & all(!alias_mask);
    let near_threshold = (highest - threshold).at_most(all(len - 1 + alias_mask));
    let near_edge = highest.at_most(all(len - 1));
    let owner = W::pick(threshold.at_most(lowest), hot & all(alias_mask), column);
    (owner, near_threshold | near_edge)
}

/// [`screen`] for one word: the owner, or `None` where the plain draw must decide.
#[inline(always)]
pub fn screen_one(grid: Grid, word: u32, column: u32, hot: u32) -> Option<u32> {
    let (owner, is_near_tie) = screen(grid, Wrapping(word), Wrapping(column), Wrapping(hot));
    // A cell in a mapped file can change after it was checked. The plain draw stays in range.
    (!is_near_tie && (owner.0 as usize) < grid.len()).then_some(owner.0)
}

/// One `u32` or a vector of them, with wrapping arithmetic. `S` is the instruction set.
pub trait Words<S>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + BitAnd<Output = Self>
{
    type Mask: BitOr<Output = Self::Mask>;

    /// `value` in every lane.
    fn all(self, value: u32) -> Self;
    fn at_most(self, other: Self) -> Self::Mask;
    fn pick(mask: Self::Mask, if_set: Self, otherwise: Self) -> Self;
}

pub struct Scalar;

impl Words<Scalar> for Wrapping<u32> {
    type Mask = bool;

    #[inline(always)]
    fn all(self, value: u32) -> Self {
        Self(value)
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> bool {
        self <= other
    }

    #[inline(always)]
    fn pick(mask: bool, if_set: Self, otherwise: Self) -> Self {
        select_unpredictable(mask, if_set, otherwise)
    }
}

impl<S: Simd, V: SimdInt<S, Element = u32>> Words<S> for V {
    type Mask = V::Mask;

    #[inline(always)]
    fn all(self, value: u32) -> Self {
        V::splat(self.token(), value)
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> V::Mask {
        self.simd_le(other)
    }

    #[inline(always)]
    fn pick(mask: V::Mask, if_set: Self, otherwise: Self) -> Self {
        mask.select(if_set, otherwise)
    }
}
