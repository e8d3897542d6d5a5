//! Marsaglia's greedy Robin Hood construction, in O(n log n).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::error::Result;
use crate::grid::Grid;

/// Turns the masses in `columns` into cells.
///
/// At every step the currently richest column fills the currently poorest, with ties going to
/// the lowest index.
pub fn build(grid: Grid, columns: &mut [u64]) -> Result<()> {
    let height = grid.height();
    // One integer for mass and index makes comparisons cheap. A short mass fits a cell.
    let poor_key = |mass: u64, column: u32| Reverse(grid.cell(mass, column));
    let rich_key = |mass: u64, column: u32| u128::from(mass) << 32 | u128::from(!column);

    let (mut poor, mut rich) = (Vec::new(), Vec::new());
    poor.try_reserve_exact(columns.iter().filter(|&&mass| mass < height).count())?;
    rich.try_reserve_exact(columns.iter().filter(|&&mass| mass > height).count())?;
    for (column, slot) in (0..).zip(columns.iter_mut()) {
        if *slot < height {
            poor.push(poor_key(*slot, column));
        } else if *slot > height {
            rich.push(rich_key(*slot, column));
        }
        *slot = grid.cell(height, column);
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

/// Hands out its greatest key first. Sorting is far cheaper than a heap, so only the keys that
/// come later go into one.
struct Queue<K> {
    sorted: Vec<K>,
    later: BinaryHeap<K>,
}

impl<K: Ord + Copy> Queue<K> {
    fn new(mut sorted: Vec<K>) -> Self {
        sorted.sort_unstable();
        let later = BinaryHeap::new();
        Self { sorted, later }
    }

    fn push(&mut self, key: K) -> Result<()> {
        self.later.try_reserve(1)?;
        self.later.push(key);
        Ok(())
    }

    fn pop(&mut self) -> Option<K> {
        if self.later.peek() > self.sorted.last() { self.later.pop() } else { self.sorted.pop() }
    }
}
