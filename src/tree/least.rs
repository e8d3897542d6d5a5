//! The least positive weight, kept in a second tree of the same shape.

use fearless_simd::{f64x8, prelude::*};

use super::Tree;
use crate::cpu::vectorised;
use crate::error::Result;
use crate::memory::collect;
use crate::weights::line::Line;

/// The levels above 0. Each item is the least positive weight below it, or 0 if there is none.
#[derive(Clone)]
pub struct Least {
    lines: Vec<Line>,
}

impl Least {
    pub fn new(tree: &Tree) -> Result<Self> {
        let count = tree.level(tree.levels - 1).end - tree.level(0).end;
        let mut least = Self { lines: collect(std::iter::repeat_n(Line::ZEROS, count))? };
        vectorised!(simd => for level in 1..tree.levels {
            for item in 0..tree.level(level - 1).len() {
                least.recompute(simd, tree, level, item);
            }
        });
        Ok(least)
    }

    #[cfg(feature = "python")]
    pub fn try_clone(&self) -> Result<Self> {
        collect(self.lines.iter().copied()).map(|lines| Self { lines })
    }

    /// Infinity if no weight is positive.
    pub fn value(&self, tree: &Tree) -> f64 {
        let top = self.lines.last().unwrap_or(&tree.lines[0]);
        top.0.into_iter().filter(|&weight| weight > 0.0).fold(f64::INFINITY, f64::min)
    }

    /// Follows a write to `outcomes`.
    pub fn repair(&mut self, tree: &Tree, outcomes: &[u32]) {
        vectorised!(simd => for &outcome in outcomes {
            for level in 1..tree.levels {
                if !self.recompute(simd, tree, level, outcome as usize >> (3 * level)) {
                    break;
                }
            }
        });
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    /// Returns whether the item changed.
    #[inline(always)]
    fn recompute<S: Simd>(&mut self, simd: S, tree: &Tree, level: usize, item: usize) -> bool {
        let first = |level| tree.level(level).start - tree.level(0).end;
        let below =
            if level == 1 { &tree.lines[item] } else { &self.lines[first(level - 1) + item] };
        let (below, none) = (below.load(simd), f64x8::splat(simd, f64::INFINITY));
        let least = below.simd_gt(0.0).select(below, none).reduce_min();
        let least = if least.is_finite() { least } else { 0.0 };
        std::mem::replace(&mut self.lines[first(level) + item / 8].0[item % 8], least) != least
    }
}
