//! Changing a tree's weights and its length.

use bytemuck::cast_slice_mut;
use fearless_simd::{mask64x8, prelude::*};

use super::{Tree, height_of, starts_in};
use crate::cpu::{prefetch, vectorised};
use crate::error::{Error, Result};
use crate::grid::MOST_OUTCOMES;
use crate::weights::Scale;
use crate::weights::line::{self, Line, Siblings};

/// A tree that changes its length always has room for so many outcomes.
const LEAST_ROOM: usize = 8;

impl Tree {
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

    /// One write. Each new sum goes up in a register, and is the last thing that the next level
    /// needs, so the levels are worked on side by side.
    #[inline]
    fn set(&mut self, outcome: usize, weight: f64) {
        vectorised!(simd => {
            let (lines, gap, mut item) = (&mut *self.lines, self.gap, outcome / 8);
            let mut sum = lines[item].sum_with(outcome % 8, weight);
            let leaf = line::replace(lines[item].load(simd), outcome % 8, weight);
            lines[item] = Line(leaf.to_array());
            for &first in &self.bounds[1..self.levels] {
                let (number, lane) = (first as usize + item / 8, item % 8);
                let others = line::replace(lines[number].load(simd), lane, 0.0);
                lines[number] = Line(line::replace(others, lane, sum).to_array());
                let siblings = Siblings::of(others);
                let (starts, are_later) =
                    (siblings.starts(), mask64x8::from_bitmask(simd, 0xfe << lane));
                lines[number + gap] = Line(are_later.select(starts + sum, starts).to_array());
                (sum, item) = (siblings.sum_with(lane, sum), item / 8);
            }
            self.total = sum;
        });
    }

    /// Recomputes the sums above the outcomes from `first` on, and the total.
    pub(super) fn repair_from(&mut self, first: usize) {
        match self.weights()[first..] {
            [] => {}
            [weight] => self.set(first, weight),
            _ => vectorised!(simd => self.sum_levels(simd, 1, first..self.len)),
        }
    }

    /// Recomputes the sums above `outcomes`, a level at a time so that cache misses overlap.
    fn repair(&mut self, outcomes: &[u32]) {
        vectorised!(simd => {
            let mut level = 1;
            while level < self.levels && outcomes.len() < 2 * self.level(level).len() {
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
            self.sum_levels(simd, level, 0..self.len);
        });
    }

    /// Appends weights of zero, or drops them from the end. Returns whether the tree has moved to
    /// new memory, which it does so as to have room for between one and two times its length.
    #[inline]
    pub fn resize(&mut self, len: usize) -> Result<bool> {
        let fits = (len..=LEAST_ROOM.max(2 * len)).contains(&self.room);
        // A tree that cannot get a smaller home stays where it is.
        let has_moved = !fits
            && match self.move_for(len) {
                Err(error) if len > self.room => return Err(error),
                moved => moved.is_ok(),
            };
        (self.len, self.height) = (len, height_of(len));
        Ok(has_moved)
    }

    #[cold]
    fn move_for(&mut self, len: usize) -> Result<()> {
        if len > MOST_OUTCOMES {
            return Err(Error::TooManyOutcomes);
        }
        let kept = &self.weights()[..len.min(self.len)];
        let room = (kept.len() / 4 * 7).clamp(len.max(LEAST_ROOM), MOST_OUTCOMES);
        let mut tree = Self::with_room(room)?;
        vectorised!(simd => tree.load(simd, kept, Scale::Plain)).map(|()| *self = tree)
    }
}
