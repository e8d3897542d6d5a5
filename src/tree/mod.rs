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
mod least;
mod lines;
mod locate;
mod marks;
mod pool;
mod quantile;
mod stock;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{f64x8, prelude::*};

pub use dealer::Dealer;
pub use least::Least;
pub use locate::{UNSURE, pick_eight, uniform};
pub use stock::Stock;

use self::lines::Lines;
use crate::cpu::{prefetch, vectorised};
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
    height: usize,
    /// Where in `lines` each level begins, and where the last ends.
    bounds: [u32; MOST_LEVELS + 1],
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
    pub fn with_room(len: usize) -> Result<Self> {
        let (mut bounds, mut height, mut items) = ([0; MOST_LEVELS + 1], 0, Grid::new(len)?.len());
        while height == 0 || items > 1 {
            items = items.div_ceil(8);
            let lines = if items == 1 { 1 } else { items.next_multiple_of(8) };
            bounds[height + 1] = bounds[height] + lines as u32;
            height += 1;
        }
        let lines = Lines::with_room(2 * bounds[height] as usize - bounds[1] as usize)?;
        Ok(Self { len, height, bounds, lines, total: 0.0 })
    }

    /// Judges `weights`, which are as many as the tree has room for, and takes them as its own.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, weights: &[impl Weight], scale: Scale) -> Result<()> {
        let exponential = match scale {
            Scale::Plain => None,
            Scale::Log => Some(logs::exponential_for(simd, weights)?),
        };
        let mut has_negative = false;
        // A step's lines stay in the cache while they are cleared, copied and exponentiated.
        for (step, weights) in weights.chunks(8 * STEP).enumerate() {
            let ((eights, rest), count) = (weights.as_chunks::<8>(), weights.len().div_ceil(8));
            self.lines.grow_to(STEP * step + count);
            let lines: &mut [[f64; 8]] = cast_slice_mut(&mut self.lines[STEP * step..][..count]);
            let mut least = f64x8::splat(simd, 0.0);
            for (line, eight) in lines.iter_mut().zip(eights) {
                *line = leaf(widen(simd, eight), &mut least);
            }
            if let Some(line) = lines.get_mut(eights.len()) {
                *line = leaf(padded(simd, rest, rest.len(), scale.zero()), &mut least);
            }
            match exponential {
                Some(exponential) => exponential.apply(lines),
                None => has_negative |= least.simd_lt(0.0).any_true(),
            }
        }
        self.lines.grow_to(self.starts_of(self.height - 1).end.max(self.level(0).end));
        self.sum_levels(simd, 1);
        if !has_negative && self.total.is_finite() {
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

    pub fn count_positive(&self) -> usize {
        vectorised!(_ => self.weights().iter().map(|&weight| usize::from(weight > 0.0)).sum())
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    /// Replaces the weight of each of `outcomes` in turn by `change(place, old weight)`.
    #[inline]
    pub fn write(&mut self, outcomes: &[u32], mut change: impl FnMut(usize, f64) -> f64) {
        if outcomes.len() <= 4 {
            for (place, &outcome) in outcomes.iter().enumerate() {
                self.set(outcome as usize, change(place, self.weights()[outcome as usize]));
            }
            return;
        }
        let weights: &mut [f64] = &mut cast_slice_mut(&mut self.lines)[..self.len];
        for (place, &outcome) in outcomes.iter().enumerate() {
            prefetch(weights, outcomes.get(place + 32).map_or(0, |&later| later as usize));
            weights[outcome as usize] = change(place, weights[outcome as usize]);
        }
        self.repair(outcomes);
    }

    /// One write, with each new sum passed up in a register: a vector cannot be loaded until a
    /// narrower store to it has gone all the way to the cache.
    #[inline]
    fn set(&mut self, outcome: usize, weight: f64) {
        vectorised!(simd => {
            let (mut item, mut value, gap) = (outcome, weight, self.gap());
            let lines = &mut *self.lines;
            for (level, &first) in self.bounds[..self.height].iter().enumerate() {
                let number = first as usize + item / 8;
                let new = line::replace(lines[number].load(simd), item % 8, value);
                (value, item) = (lines[number].sum_with(item % 8, value), item / 8);
                lines[number] = Line(new.to_array());
                if level > 0 {
                    lines[number + gap] = starts_in(new);
                }
            }
            self.total = value;
        });
    }

    /// Recomputes the sums above `outcomes`, a level at a time so that cache misses overlap.
    fn repair(&mut self, outcomes: &[u32]) {
        vectorised!(simd => {
            let mut level = 1;
            while level < self.height && outcomes.len() < 2 * self.level(level).len() {
                let (below, here) = (self.level(level - 1).start, self.level(level).start);
                let (starts, lines) = (self.starts_of(level).start, &mut *self.lines);
                for &outcome in outcomes {
                    let item = outcome as usize >> (3 * level);
                    prefetch(lines, starts + item / 8);
                    lines[here + item / 8].0[item % 8] = lines[below + item].sum();
                }
                for &outcome in outcomes {
                    let line = outcome as usize >> (3 * level) >> 3;
                    lines[starts + line] = starts_in(lines[here + line].load(simd));
                }
                level += 1;
            }
            self.sum_levels(simd, level);
        });
    }

    /// Recomputes the whole of every level from `first` up.
    #[inline(always)]
    fn sum_levels<S: Simd>(&mut self, simd: S, first: usize) {
        for level in first..self.height {
            let (below, here, gap) = (self.level(level - 1), self.level(level), self.gap());
            let (lower, upper) = self.lines.split_at_mut(here.start);
            let (sums, starts) = upper.split_at_mut(gap);
            for ((eight, sum), start) in lower[below].as_chunks().0.iter().zip(sums).zip(starts) {
                let sums = line::sums(simd, eight);
                (*sum, *start) = (Line(sums.to_array()), starts_in(sums));
            }
        }
        self.total = self.lines[self.level(self.height - 1).start].sum();
    }

    /// Where in `lines` a level is.
    #[inline(always)]
    fn level(&self, level: usize) -> Range<usize> {
        self.bounds[level] as usize..self.bounds[level + 1] as usize
    }

    /// Where in `lines` the starts of a level above 0 are.
    #[inline(always)]
    fn starts_of(&self, level: usize) -> Range<usize> {
        self.level(level).start + self.gap()..self.level(level).end + self.gap()
    }

    /// How far in `lines` a line's starts are from the line.
    #[inline(always)]
    fn gap(&self) -> usize {
        (self.bounds[self.height] - self.bounds[1]) as usize
    }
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
