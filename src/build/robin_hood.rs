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

use super::sort::{SortKey, sort, sort_falling};
use crate::cpu::{prefetch, vectorised};
use crate::error::Result;
use crate::grid::Grid;
use crate::interrupt;
use crate::memory::{with_capacity, zeroed};

/// Turns the masses in `columns` into cells.
pub fn build(grid: Grid, columns: &mut [u64]) -> Result<()> {
    let height = grid.height();
    // One integer for mass and index makes comparisons cheap. A short mass fits a cell.
    let poor_key = |mass: u64, column: u32| !grid.cell(mass, column);
    let rich_key = |mass: u64, column: u32| u128::from(mass) << 32 | u128::from(!column);

    // Each column is written to both lists and kept in one, since which it is falls like a coin.
    let counts = vectorised!(_ => columns.iter().fold((0, 0), |(poor, rich), &mass| {
        (poor + usize::from(mass < height), rich + usize::from(mass > height))
    }));
    let (mut poor, mut rich) = (zeroed(counts.0 + 1)?, zeroed(counts.1 + 1)?);
    let (mut poor_len, mut rich_len) = (0, 0);
    for (column, item) in (0..).zip(columns.iter_mut()) {
        let mass = std::mem::replace(item, grid.cell(height, column));
        (poor[poor_len], rich[rich_len]) = (poor_key(mass, column), rich_key(mass, column));
        poor_len += usize::from(mass < height);
        rich_len += usize::from(mass > height);
        if column % (1 << 16) == (1 << 16) - 1 {
            interrupt::check()?;
        }
    }
    poor.truncate(poor_len);
    rich.truncate(rich_len);

    let (mut poor, mut rich) = (Queue::new(poor)?, Queue::new(rich)?);
    for step in 1u32.. {
        let (Some(poorest), Some(richest)) = (poor.pop()?, rich.pop()?) else { break };
        let (threshold, giver) = (grid.threshold(!poorest), !(richest as u32));
        prefetch(columns, grid.alias(!poor.upcoming()) as usize);
        columns[grid.alias(!poorest) as usize] = grid.cell(threshold, giver);
        let left = (richest >> 32) as u64 - (height - threshold);
        if left < height {
            poor.push(poor_key(left, giver));
        } else if left > height {
            rich.push(rich_key(left, giver));
        }
        if step % (1 << 16) == 0 {
            interrupt::check()?;
        }
    }
    Ok(())
}

/// Hands out its greatest key first, several times as fast as a heap would here.
///
/// A column comes back a whole gift away from the front, and gifts only shrink. So returning keys
/// can wait unsorted until the front reaches the first of them, and a merge moves few keys that
/// are not about to be handed out.
///
/// Every push follows a pop, so no list outgrows the first keys.
struct Queue<K> {
    sorted: Vec<K>,
    waiting: Vec<K>,
    /// Zero, which is below every key, if none is waiting.
    greatest_waiting: K,
    scratch: Vec<K>,
}

impl<K: SortKey> Queue<K> {
    fn new(mut sorted: Vec<K>) -> Result<Self> {
        let (waiting, mut scratch) = (with_capacity(sorted.len())?, zeroed(sorted.len())?);
        sort(&mut sorted, &mut scratch)?;
        Ok(Self { sorted, waiting, greatest_waiting: K::zeroed(), scratch })
    }

    #[inline(always)]
    fn push(&mut self, key: K) {
        self.waiting.push(key);
        self.greatest_waiting = self.greatest_waiting.max(key);
    }

    #[inline(always)]
    fn pop(&mut self) -> Result<Option<K>> {
        if self.greatest_waiting > self.sorted.last().copied().unwrap_or(K::zeroed()) {
            self.merge()?;
        }
        Ok(self.sorted.pop())
    }

    /// A key that is likely to be handed out soon.
    #[inline(always)]
    fn upcoming(&self) -> K {
        self.sorted.get(self.sorted.len().wrapping_sub(24)).copied().unwrap_or(K::zeroed())
    }

    #[inline(never)]
    fn merge(&mut self) -> Result<()> {
        sort_falling(&mut self.waiting, &mut self.scratch)?;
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
        self.greatest_waiting = K::zeroed();
        Ok(())
    }
}
