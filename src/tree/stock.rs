//! What a row of draws starts from.

use once_cell::race::OnceBox;

use super::Tree;
use super::marks::Marks;
use super::pool::Pool;
use crate::error::Result;

/// A tree and the outcomes that are excluded from it.
pub struct Stock<'a> {
    pub(super) tree: &'a Tree,
    /// Ascending.
    pub(super) excluded: &'a [u32],
    marks: Marks,
    pub(super) excluded_weight: f64,
    /// The tree without the excluded outcomes, once somebody has needed it.
    cleared: OnceBox<Pool<'a>>,
    /// How many draws and removals may rest on `cleared`.
    uses: usize,
}

impl<'a> Stock<'a> {
    /// Excludes nothing yet, but has room for `most` outcomes at a time, in `uses` uses.
    #[inline]
    pub fn new(tree: &'a Tree, most: usize, uses: usize) -> Result<Self> {
        let (marks, cleared) = (Marks::new(tree.len, most, uses)?, OnceBox::new());
        Ok(Self { tree, excluded: &[], marks, excluded_weight: 0.0, cleared, uses: 0 })
    }

    /// Excludes these outcomes, and no others, from the next `uses` draws.
    #[inline]
    pub fn exclude(&mut self, outcomes: &'a [u32], uses: usize) {
        self.marks.clear(self.excluded);
        let (weights, mut weight) = (self.tree.weights(), 0.0);
        for &outcome in outcomes {
            self.marks.insert_if(outcome, true);
            weight += weights[outcome as usize];
        }
        (self.excluded, self.excluded_weight) = (outcomes, weight);
        (self.cleared, self.uses) = (OnceBox::new(), uses);
    }

    pub(super) fn cleared(&self) -> Result<&Pool<'a>> {
        self.cleared.get_or_try_init(|| {
            let mut pool = Pool::new(self.tree);
            pool.remove(self.excluded, self.uses, &mut None).map(|()| Box::new(pool))
        })
    }

    #[inline(always)]
    pub(super) fn excludes(&self, outcome: u32) -> bool {
        self.marks.contains(outcome)
    }
}
