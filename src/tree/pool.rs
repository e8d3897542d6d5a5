//! Drawing from a tree with some outcomes removed, without changing the tree.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::{Tree, UNSURE, exact, uniform};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::stream::Key;
use crate::weights::line::Line;

/// The most candidates that go down the tree together.
pub const BATCH: usize = 256;

/// In place of an outcome: the candidate's ticket fell in spare room.
pub const NOTHING: u32 = UNSURE;

/// Copying so many weights takes as long as one removal or draw by way of patches.
const PATCH_COST: usize = 512;

/// What draws come from. Much removal copies the tree, and a little only patches some lines.
pub struct Pool<'a> {
    tree: Cow<'a, Tree>,
    /// Lines that stand in for the tree's.
    patches: Cow<'a, FxHashMap<usize, Line>>,
    total: f64,
}

impl Tree {
    /// The first outcome that a position's candidates give, from block `first` on.
    #[inline]
    pub fn draw(&self, key: &Key, position: u64, first: u64) -> u32 {
        let target = uniform(&key.further(position, first).to_le_bytes()) * self.total;
        let exactly = |number| Pool::new(self).draw_exactly(key.further(position, number));
        match vectorised!(simd => self.locate_one(simd, target)) {
            UNSURE => (first..).find_map(exactly).expect("the candidates are endless"),
            outcome => outcome,
        }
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

    /// Sets these outcomes' weights to zero. `later` is how many draws and removals may follow.
    pub fn remove(&mut self, outcomes: &[u32], later: usize) -> Result<()> {
        let is_much = outcomes.len().saturating_add(later) >= self.tree.len / PATCH_COST;
        if let (Cow::Borrowed(tree), [_, ..]) = (&self.tree, outcomes)
            && is_much
            && self.patches.is_empty()
        {
            self.tree = Cow::Owned(tree.try_clone()?);
        }
        match &mut self.tree {
            Cow::Owned(tree) => {
                tree.write(outcomes, |_, _| 0.0);
                self.total = tree.total;
            }
            Cow::Borrowed(tree) => {
                for &outcome in outcomes {
                    let patches = self.patches.to_mut();
                    patches.try_reserve(tree.height)?;
                    self.total = (0..tree.height).fold(0.0, |sum, level| {
                        let item = outcome as usize >> (3 * level);
                        let number = tree.level(level).start + item / 8;
                        let line = patches.entry(number).or_insert_with(|| tree.lines[number]);
                        line.0[item % 8] = sum;
                        line.sum()
                    });
                }
            }
        }
        Ok(())
    }

    /// Fills `outcomes`, at most a [`BATCH`], with what the candidates give: an outcome or
    /// [`NOTHING`]. `name(i)` is the position and the block number of candidate `i`.
    #[inline]
    pub fn draw(&self, key: &Key, name: impl Fn(usize) -> (u64, u64), outcomes: &mut [u32]) {
        // Clearing room for a whole batch would take longer than a few draws do.
        match outcomes.len() {
            _ if !self.patches.is_empty() => outcomes.fill(UNSURE),
            ..=8 => self.draw_quickly::<8>(key, &name, outcomes),
            9..=32 => self.draw_quickly::<32>(key, &name, outcomes),
            _ => self.draw_quickly::<BATCH>(key, &name, outcomes),
        }
        if outcomes.contains(&UNSURE) {
            for (place, outcome) in outcomes.iter_mut().enumerate().filter(|(_, o)| **o == UNSURE) {
                let (position, number) = name(place);
                *outcome = self.draw_exactly(key.further(position, number)).unwrap_or(NOTHING);
            }
        }
    }

    fn draw_quickly<const ROOM: usize>(
        &self,
        key: &Key,
        name: impl Fn(usize) -> (u64, u64),
        outcomes: &mut [u32],
    ) {
        vectorised!(simd => {
            let (mut blocks, mut targets) = ([[0; 16]; ROOM], [0.0; ROOM]);
            let (blocks, targets) = (&mut blocks[..outcomes.len()], &mut targets[..outcomes.len()]);
            key.fill_further((0..blocks.len()).map(name), blocks);
            for (target, block) in targets.iter_mut().zip(blocks) {
                *target = uniform(block) * self.total;
            }
            self.tree.locate(simd, targets, outcomes);
        });
    }

    #[cold]
    fn draw_exactly(&self, bits: u128) -> Option<u32> {
        let line = |number| self.patches.get(&number).unwrap_or(&self.tree.lines[number]);
        exact::outcome(&self.tree, line, self.total, bits)
    }
}
