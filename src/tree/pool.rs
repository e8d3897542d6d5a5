//! Drawing from a tree with some outcomes removed, without changing the tree.

use std::borrow::Cow;
use std::iter::once;

use rustc_hash::FxHashMap;

use super::{Tree, UNSURE, exact, uniform};
use crate::cpu::{prefetch, vectorised};
use crate::error::Result;
use crate::memory::{collect, with_capacity};
use crate::stream::Block;
use crate::weights::line::Line;

/// The most candidates that go down the tree together.
pub const BATCH: usize = 256;

/// In place of an outcome: the candidate's ticket fell in spare room.
pub const NOTHING: u32 = UNSURE;

/// Copying so many weights takes as long as one removal by way of patches.
const PATCH_COST: usize = 32;

/// Lines that stand in for a tree's. They lie apart from the map, which so stays in the cache.
#[derive(Clone, Default)]
struct Patches {
    /// For the number of a line of the tree, its place in `lines`.
    places: FxHashMap<u32, u32>,
    lines: Vec<[f64; 8]>,
}

/// What draws come from. Much removal copies the tree, and a little only patches some lines.
pub struct Pool<'a> {
    tree: Cow<'a, Tree>,
    patches: Cow<'a, Patches>,
    total: f64,
}

impl Tree {
    /// One draw, from a tree whose total is positive. `further` gives 128 random bits for each
    /// block number from 0 on, and is asked for each once. Nearly always the first is enough.
    #[inline]
    pub fn draw(&self, mut further: impl FnMut(u64) -> u128) -> u32 {
        let first = further(0);
        let share = uniform(&first.to_le_bytes());
        vectorised!(simd => self.locate_one(simd, share * self.total)).unwrap_or_else(|| {
            once(first)
                .chain((1..).map(further))
                .find_map(|bits| Pool::new(self).draw_exactly(bits))
                .expect("the candidates are endless")
        })
    }
}

impl<'a> Pool<'a> {
    #[inline]
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree: Cow::Borrowed(tree), patches: Cow::default(), total: tree.total }
    }

    /// The same pool, to be changed on its own.
    pub fn branch(&self) -> Pool<'_> {
        let (tree, patches) = (Cow::Borrowed(&*self.tree), Cow::Borrowed(&*self.patches));
        Pool { tree, patches, total: self.total }
    }

    #[inline]
    pub fn total(&self) -> f64 {
        self.total
    }

    /// They are right for the outcomes that are still in the pool.
    #[inline]
    pub fn weights(&self) -> &[f64] {
        self.tree.weights()
    }

    /// The pool's own copy of the tree, if it has made one.
    pub fn into_copy(self) -> Option<Tree> {
        if let Cow::Owned(tree) = self.tree { Some(tree) } else { None }
    }

    /// Sets these outcomes' weights to zero. `later` is how many draws and removals may follow.
    /// A copy of the tree goes into the memory of `spare`, if there is one.
    pub fn remove(
        &mut self,
        outcomes: &[u32],
        later: usize,
        spare: &mut Option<Tree>,
    ) -> Result<()> {
        // A draw by way of patches takes about as long as sixteen removals.
        let work = later.saturating_mul(16).saturating_add(outcomes.len());
        let is_much = work >= self.tree.len / PATCH_COST;
        if let (Cow::Borrowed(tree), [_, ..]) = (&self.tree, outcomes)
            && is_much
            && self.patches.lines.is_empty()
        {
            self.tree = Cow::Owned(match spare.take() {
                Some(mut spare) => {
                    spare.lines.copy_from_slice(&tree.lines);
                    spare
                }
                None => tree.try_clone()?,
            });
        }
        match &mut self.tree {
            Cow::Owned(tree) => {
                tree.write(outcomes, |_, _| 0.0);
                self.total = tree.total;
            }
            Cow::Borrowed(_) if outcomes.is_empty() => {}
            Cow::Borrowed(tree) => self.total = patch(tree, self.patches.to_mut(), outcomes)?,
        }
        Ok(())
    }

    /// Fills `outcomes` with what the candidates with these bits give: an outcome or [`NOTHING`].
    /// `targets` is scratch space.
    pub fn draw(&self, blocks: &[Block], targets: &mut [f64; BATCH], outcomes: &mut [u32]) {
        let targets = &mut targets[..blocks.len()];
        let are_sure = self.patches.lines.is_empty()
            && vectorised!(simd => {
                for (target, block) in targets.iter_mut().zip(blocks) {
                    *target = uniform(block) * self.total;
                }
                self.tree.locate(simd, targets, outcomes);
                outcomes.iter().fold(true, |are_sure, &outcome| are_sure & (outcome != UNSURE))
            });
        for (outcome, &block) in outcomes.iter_mut().zip(blocks).take_while(|_| !are_sure) {
            if *outcome == UNSURE || !self.patches.lines.is_empty() {
                *outcome = self.draw_exactly(u128::from_le_bytes(block)).unwrap_or(NOTHING);
            }
        }
    }

    #[cold]
    fn draw_exactly(&self, bits: u128) -> Option<u32> {
        let line = |number: usize| match self.patches.places.get(&(number as u32)) {
            Some(&place) => &self.patches.lines[place as usize],
            None => &self.tree.lines[number].0,
        };
        exact::outcome(&self.tree, line, self.total, bits)
    }
}

/// Sets the weights of one or more `outcomes` to zero, and returns the new total. It goes a level
/// at a time, so that cache misses overlap and neighbours share the work on a line.
fn patch(tree: &Tree, patches: &mut Patches, outcomes: &[u32]) -> Result<f64> {
    let levels = 0..tree.height;
    let most = levels.clone().map(|level| tree.level(level).len().min(outcomes.len())).sum();
    let Patches { places, lines } = patches;
    if lines.is_empty() {
        // This gets huge pages.
        *lines = with_capacity(most)?;
    }
    places.try_reserve(most).and(lines.try_reserve(most))?;
    // The items of this level that change, and their new values.
    let mut changes = collect(outcomes.iter().map(|&outcome| (outcome as usize, 0.0)))?;
    for first in levels.map(|level| tree.level(level).start) {
        let (mut done, mut kept) = (0, 0);
        while let Some(&(item, _)) = changes.get(done) {
            prefetch(&tree.lines, first + changes.get(done + 16).map_or(0, |later| later.0 / 8));
            let place = *places.entry((first + item / 8) as u32).or_insert_with(|| {
                lines.push(tree.lines[first + item / 8].0);
                lines.len() as u32 - 1
            });
            let line = &mut lines[place as usize];
            while let Some(&(next, value)) = changes.get(done).filter(|c| c.0 / 8 == item / 8) {
                (line[next % 8], done) = (value, done + 1);
            }
            (changes[kept], kept) = ((item / 8, Line(*line).sum()), kept + 1);
        }
        changes.truncate(kept);
    }
    Ok(changes[0].1)
}
