//! Marsaglia's greedy Robin Hood construction, in O(n log n).
//!
//! The plain algorithm, with ties going to the lowest index, is:
//!
//! ```text
//! while some column is below a column's height:
//!     top up the poorest column from the richest, which becomes its alias
//!     the richest goes back among the rich or the poor with what it has left
//! ```
//!
//! Two heaps would do that. [`Queue`] gives the same order for the price of a sort.

use std::cmp::Reverse;

use crate::error::Result;
use crate::grid::Grid;

/// Turns the masses in `columns` into cells.
pub fn build(grid: Grid, columns: &mut [u64]) -> Result<()> {
    let height = grid.height();
    // One integer for mass and index makes comparisons cheap. A short mass fits a cell.
    let poor_key = |mass: u64, column: u32| Reverse(grid.cell(mass, column));
    let rich_key = |mass: u64, column: u32| u128::from(mass) << 32 | u128::from(!column);

    let (mut poor, mut rich) = (Vec::new(), Vec::new());
    poor.try_reserve_exact(columns.iter().filter(|&&mass| mass < height).count())?;
    rich.try_reserve_exact(columns.iter().filter(|&&mass| mass > height).count())?;
    for (column, item) in (0..).zip(columns.iter_mut()) {
        if *item < height {
            poor.push(poor_key(*item, column));
        } else if *item > height {
            rich.push(rich_key(*item, column));
        }
        *item = grid.cell(height, column);
    }

    let (mut poor, mut rich) = (Queue::new(poor), Queue::new(rich));
    while let (Some(Reverse(poorest)), Some(richest)) = (poor.pop(), rich.pop()) {
        let (threshold, giver) = (grid.threshold(poorest), !(richest as u32));
        columns[grid.alias(poorest) as usize] = grid.cell(threshold, giver);
        let left = (richest >> 32) as u64 - (height - threshold);
        if left < height {
            poor.push(poor_key(left, giver))?;
        } else if left > height {
            rich.push(rich_key(left, giver))?;
        }
    }
    Ok(())
}

/// Hands out its greatest key first, several times as fast as a heap would here.
///
/// A column comes back a whole gift away from the front, and gifts only shrink. So returning keys
/// can wait unsorted until the front reaches the first of them, and a merge moves few keys that
/// are not about to be handed out.
struct Queue<K> {
    sorted: Vec<K>,
    waiting: Vec<K>,
    greatest_waiting: Option<K>,
}

impl<K: Ord + Copy> Queue<K> {
    fn new(mut sorted: Vec<K>) -> Self {
        sorted.sort_unstable();
        Self { sorted, waiting: Vec::new(), greatest_waiting: None }
    }

    #[inline]
    fn push(&mut self, key: K) -> Result<()> {
        self.waiting.try_reserve(1)?;
        self.waiting.push(key);
        self.greatest_waiting = self.greatest_waiting.max(Some(key));
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> Option<K> {
        if self.greatest_waiting.as_ref() > self.sorted.last() {
            self.merge();
        }
        self.sorted.pop()
    }

    /// Every push follows a pop, so `sorted` has room.
    fn merge(&mut self) {
        self.waiting.sort_unstable();
        let (mut old, mut new) = (self.sorted.len(), self.waiting.len());
        self.sorted.extend_from_slice(&self.waiting);
        while old > 0 && new > 0 {
            let (old_key, new_key) = (self.sorted[old - 1], self.waiting[new - 1]);
            self.sorted[old + new - 1] = old_key.max(new_key);
            old -= usize::from(old_key > new_key);
            new -= usize::from(old_key <= new_key);
        }
        self.sorted[..new].copy_from_slice(&self.waiting[..new]);
        self.waiting.clear();
        self.greatest_waiting = None;
    }
}
