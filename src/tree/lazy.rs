//! A tree whose sums wait until somebody reads it, so that many pushes share one repair.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, OnceLock, PoisonError};

use bytemuck::cast_slice_mut;

use super::{Tree, height_of};
use crate::threads::lock;

/// The tree is in exactly one of the two places.
pub struct LazyTree {
    summed: OnceLock<Tree>,
    /// With the number of weights that its sums cover. Its total is only rough.
    lagging: Mutex<Option<(Tree, usize)>>,
}

impl LazyTree {
    pub fn new(tree: Tree) -> Self {
        Self { summed: tree.into(), lagging: Mutex::new(None) }
    }

    /// Appends a weight in O(1), unless that needs more room or might overflow. Returns whether it
    /// did.
    #[inline]
    pub fn try_push(&mut self, weight: f64) -> bool {
        let lagging = self.lagging.get_mut().unwrap_or_else(PoisonError::into_inner);
        let (tree, _) = lagging.get_or_insert_with(|| {
            let tree = self.summed.take().expect("the tree is in one place");
            let len = tree.len;
            (tree, len)
        });
        let fits = tree.len < tree.room && tree.total + weight < f64::MAX / 2.0;
        if fits {
            cast_slice_mut(&mut tree.lines)[tree.len] = weight;
            (tree.len, tree.total) = (tree.len + 1, tree.total + weight);
        }
        fits
    }

    #[cold]
    fn catch_up(&self) -> Tree {
        let (mut tree, covered) = lock(&self.lagging).take().expect("the tree is in one place");
        tree.height = height_of(tree.len);
        tree.repair_from(covered);
        tree
    }
}

impl Deref for LazyTree {
    type Target = Tree;

    #[inline(always)]
    fn deref(&self) -> &Tree {
        self.summed.get_or_init(|| self.catch_up())
    }
}

impl DerefMut for LazyTree {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Tree {
        self.summed.get_or_init(|| self.catch_up());
        self.summed.get_mut().expect("the tree is summed")
    }
}

impl Clone for LazyTree {
    fn clone(&self) -> Self {
        Self::new(Tree::clone(self))
    }
}
