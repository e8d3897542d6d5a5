//! A sum tree with eight children a node: the structure behind every draw that has no alias table.
//!
//! Level 0 holds the weights, eight to a line. Each item of a higher level is the sum of one line
//! of the level below, and the top level has one line. A draw walks down from there, at each level
//! into the item that its target falls in.
//!
//! A write recomputes each sum above it from that sum's eight items, and never adds a difference.
//! So the tree depends on the present weights alone.

mod dealer;
mod exact;
mod lazy;
mod least;
mod lines;
mod locate;
mod marks;
mod pool;
mod quantile;
mod stock;
mod sums;
mod write;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{f64x8, prelude::*};

pub use dealer::Dealer;
pub use lazy::LazyTree;
pub use least::Least;
pub use locate::{UNSURE, pick_eight, uniform};
pub use quantile::Quantiles;
pub use stock::Stock;

use self::lines::Lines;
use crate::cpu::vectorised;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::weights::line::{self, Line, padded, widen};
use crate::weights::{Scale, Weight, logs};

/// Enough for 2^31 outcomes.
const MOST_LEVELS: usize = 11;

/// The lines that are loaded at a time.
const STEP: usize = 64;

#[derive(Clone)]
pub struct Tree {
    len: usize,
    /// The levels that `len` outcomes need. Draws start from there, so spare room changes none.
    height: usize,
    /// The outcomes that fit, of which those past `len` have no weight, and their levels.
    room: usize,
    levels: usize,
    /// Where in `lines` each level begins, and where the last ends.
    bounds: [u32; MOST_LEVELS + 1],
    /// How far in `lines` a line's starts are from the line.
    gap: usize,
    /// The levels, lowest first, each but the top padded with zeros to whole eights of lines. Then,
    /// for the levels above 0 again, where each item *starts* within its line.
    lines: Lines,
    total: f64,
}

impl Tree {
    pub fn new(weights: &[impl Weight], scale: Scale) -> Result<Self> {
        let mut tree = Self::with_room(weights.len())?;
        vectorised!(simd => tree.load(simd, weights, scale)).map(|()| tree)
    }

    /// A tree that is of no use until it is loaded.
    pub fn with_room(room: usize) -> Result<Self> {
        Grid::new(room.max(1))?;
        let (mut bounds, levels) = ([0; MOST_LEVELS + 1], height_of(room));
        for level in 0..levels {
            let lines = (room.saturating_sub(1) >> (3 * level) >> 3) + 1;
            let padded = if lines == 1 { 1 } else { lines.next_multiple_of(8) };
            bounds[level + 1] = bounds[level] + padded as u32;
        }
        let gap = (bounds[levels] - bounds[1]) as usize;
        let lines = Lines::with_room(bounds[levels] as usize + gap)?;
        Ok(Self { len: room, height: levels, room, levels, bounds, gap, lines, total: 0.0 })
    }

    /// Judges `weights` and takes them as its own. They are as many as the tree has room for, or
    /// fewer if it is new. Each is read once, since another thread may be writing to them.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, weights: &[impl Weight], scale: Scale) -> Result<()> {
        let mut least = f64x8::splat(simd, 0.0);
        // A step's lines stay in the cache between being cleared and being filled.
        for (step, weights) in weights.chunks(8 * STEP).enumerate() {
            let ((eights, rest), count) = (weights.as_chunks::<8>(), weights.len().div_ceil(8));
            self.lines.grow_to(STEP * step + count);
            let lines: &mut [[f64; 8]] = cast_slice_mut(&mut self.lines[STEP * step..][..count]);
            for (line, eight) in lines.iter_mut().zip(eights) {
                *line = leaf(widen(simd, eight), &mut least);
            }
            if let Some(line) = lines.get_mut(eights.len()) {
                *line = leaf(padded(simd, rest, rest.len(), scale.zero()), &mut least);
            }
        }
        match scale {
            Scale::Plain if least.simd_lt(0.0).any_true() => {
                scale.judge(self.weights())?;
            }
            Scale::Plain => {}
            Scale::Log => {
                let logs: &mut [[f64; 8]] =
                    cast_slice_mut(&mut self.lines[..weights.len().div_ceil(8)]);
                logs::exponential_for(simd, logs.as_flattened())?.apply(logs);
            }
        }
        self.load_with(simd, |_| Ok(()))
    }

    /// Takes as its weights what `fill` leaves in their place. None may be negative, or a negative
    /// zero.
    #[inline(always)]
    pub fn load_with<S: Simd>(
        &mut self,
        simd: S,
        fill: impl FnOnce(&mut [f64]) -> Result<()>,
    ) -> Result<()> {
        self.lines.grow_to(self.bounds[self.levels] as usize + self.gap);
        fill(&mut cast_slice_mut(&mut self.lines)[..self.len])?;
        self.sum_levels(simd, 1, 0..self.len);
        if self.total.is_finite() {
            return Ok(());
        }
        Scale::Plain.judge(self.weights()).and(Err(Error::Overflow { row: None }))
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { lines: self.lines.try_clone()?, ..*self })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn total(&self) -> f64 {
        self.total
    }

    #[inline(always)]
    pub fn weights(&self) -> &[f64] {
        &cast_slice(&self.lines)[..self.len]
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    /// Recomputes the sums above `outcomes`, in every level from `first` up.
    #[inline(always)]
    fn sum_levels<S: Simd>(&mut self, simd: S, first: usize, outcomes: Range<usize>) {
        for level in first..self.levels {
            let (below, here, gap) = (self.level(level - 1), self.level(level), self.gap);
            let line_of = |outcome: usize| outcome >> (3 * level) >> 3;
            let (lower, upper) = self.lines.split_at_mut(here.start);
            let (eights, (sums, starts)) = (lower[below].as_chunks().0, upper.split_at_mut(gap));
            for number in line_of(outcomes.start)..line_of(outcomes.end.saturating_sub(1)) + 1 {
                let new = line::sums(simd, &eights[number]);
                (sums[number], starts[number]) = (Line(new.to_array()), starts_in(new));
            }
        }
        self.total = self.lines[self.level(self.levels - 1).start].sum();
    }

    /// Where in `lines` a level is.
    #[inline(always)]
    fn level(&self, level: usize) -> Range<usize> {
        self.bounds[level] as usize..self.bounds[level + 1] as usize
    }

    /// Where in `lines` the starts of a level above 0 are.
    #[inline(always)]
    fn starts_of(&self, level: usize) -> Range<usize> {
        self.level(level).start + self.gap..self.level(level).end + self.gap
    }
}

/// The levels of a tree of `len` outcomes.
#[inline(always)]
fn height_of(len: usize) -> usize {
    (len.max(2) - 1).ilog2() as usize / 3 + 1
}

/// A line of level 0. `least` follows the numbers.
#[inline(always)]
fn leaf<S: Simd>(numbers: f64x8<S>, least: &mut f64x8<S>) -> [f64; 8] {
    *least = least.min(numbers);
    // Adding zero turns a negative zero into a zero.
    (numbers + 0.0).to_array()
}

#[inline(always)]
fn starts_in<S: Simd>(items: f64x8<S>) -> Line {
    Line(line::ends(items).shift_elements_right::<1>(0.0).to_array())
}
