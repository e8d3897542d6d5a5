//! Draws that avoid some outcomes, or each other.
//!
//! The plain algorithm would remove each barred outcome from the tree. Passing over it when it
//! comes up gives the same distribution, and lets many candidates go down the tree at once:
//!
//! ```text
//! until there are enough draws:
//!     if the barred outcomes hold over half of the pool: remove them all from it
//!     draw eight candidates from the pool, and keep each unless it is barred
//! ```
//!
//! So the first of each eight is kept at least half of the time, whatever the weights.

use std::hint::select_unpredictable as select;

use once_cell::race::OnceBox;

use super::Tree;
use super::marks::Marks;
use super::pool::{BATCH, NOTHING, Pool};
use crate::error::{Error, Result};
use crate::interrupt;
use crate::memory::with_capacity;
use crate::output::Output;
use crate::stream::Cursor;

/// The candidates between two looks at how much is barred.
const ROUND: usize = 8;

/// A tree and the outcomes that are excluded from it.
pub struct Stock<'a> {
    tree: &'a Tree,
    /// Ascending.
    excluded: &'a [u32],
    marks: Marks,
    excluded_weight: f64,
    /// The tree without the excluded outcomes, once somebody has needed it.
    cleared: OnceBox<Pool<'a>>,
    /// How many draws and removals may rest on `cleared`.
    uses: usize,
}

impl<'a> Stock<'a> {
    /// Excludes nothing yet, but has room for `most` outcomes at a time, in `uses` uses.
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

    fn cleared(&self) -> Result<&Pool<'a>> {
        self.cleared.get_or_try_init(|| {
            let mut pool = Pool::new(self.tree);
            pool.remove(self.excluded, self.uses).map(|()| Box::new(pool))
        })
    }

    #[inline(always)]
    fn allows(&self, candidate: u32) -> bool {
        candidate != NOTHING && !self.marks.contains(candidate)
    }

    /// Draws with replacement: at each position, the first candidate that is allowed.
    pub fn fill(&self, at: Cursor, out: Output) -> Result<()> {
        let is_crowded = self.excluded_weight > 0.5 * self.tree.total;
        let pool = if is_crowded { self.cleared()?.branch() } else { Pool::new(self.tree) };
        if pool.total() == 0.0 {
            return Err(Error::AllZero);
        }
        let (mut draws, mut retries, mut places) = ([0; BATCH], [0; BATCH], [0; BATCH]);
        for (done, out) in out.pieces(BATCH) {
            let (first, draws) = (at.skip(done).position, &mut draws[..out.len()]);
            pool.draw(at.key, |place| (first + place as u64, 0), draws);
            let mut open = 0;
            if !self.excluded.is_empty() || draws.contains(&NOTHING) {
                for (place, &draw) in draws.iter().enumerate() {
                    places[open] = place as u8;
                    open += usize::from(!self.allows(draw));
                }
            }
            let mut number = 0;
            while open > 0 {
                number += 1;
                let retries = &mut retries[..std::mem::take(&mut open)];
                pool.draw(at.key, |retry| (first + u64::from(places[retry]), number), retries);
                for (retry, &draw) in retries.iter().enumerate() {
                    (draws[usize::from(places[retry])], places[open]) = (draw, places[retry]);
                    open += usize::from(!self.allows(draw));
                }
            }
            out.store(draws);
        }
        Ok(())
    }

    /// Fills `out` with one run of distinct draws.
    #[inline]
    pub fn deal_all(&self, dealer: &mut Dealer, at: Cursor, out: Output) -> Result<()> {
        let (wanted, drawn) = (out.len(), dealer.deal(self, at, &mut 0, out.len(), 0.0)?);
        out.store(drawn);
        // The caller has counted the weights, but they can change under a borrowed row.
        let left = drawn.len();
        if left < wanted { Err(Error::TooFew { row: None, wanted, left }) } else { Ok(()) }
    }
}

/// Room for one run of distinct draws after another.
pub struct Dealer {
    drawn: Vec<u32>,
    marks: Marks,
    candidates: [u32; BATCH],
}

impl Dealer {
    /// For runs of up to `run_len` draws from `len` outcomes, and `uses` draws in all.
    pub fn new(len: usize, run_len: usize, uses: usize) -> Result<Self> {
        let (drawn, marks) =
            (with_capacity(run_len + ROUND)?, Marks::new(len, run_len + ROUND, uses)?);
        Ok(Self { drawn, marks, candidates: [0; BATCH] })
    }

    /// `count` distinct draws, or fewer if the weight that is left falls to `floor`. They come
    /// from the candidates of the cursor's position, from number `next` on, which moves past them.
    pub fn deal(
        &mut self,
        stock: &Stock,
        at: Cursor,
        next: &mut u64,
        count: usize,
        floor: f64,
    ) -> Result<&[u32]> {
        let Self { drawn, marks, candidates } = self;
        marks.clear(drawn);
        drawn.clear();
        let (weights, mut pool) = (stock.tree.weights(), Pool::new(stock.tree));
        // The weight that is barred but still in the pool, and how many draws are out of it.
        let (mut barred, mut removed) = (stock.excluded_weight, None);
        // Candidates past a removal are wasted, so a batch follows how long the last pool lasted.
        let mut batch = BATCH;
        let mut first_of_pool = *next;
        while drawn.len() < count {
            let wanted = count - drawn.len();
            if barred > 0.5 * pool.total() {
                if removed.is_none() && !stock.excluded.is_empty() {
                    pool = stock.cleared()?.branch();
                }
                pool.remove(&drawn[removed.unwrap_or(0)..], wanted)?;
                (barred, removed) = (0.0, Some(drawn.len()));
                (batch, first_of_pool) = (ROUND.max((*next - first_of_pool) as usize), *next);
                if pool.total() <= floor {
                    break;
                }
            }
            let size = batch.min(wanted + wanted / 4).min(BATCH).next_multiple_of(ROUND);
            let (first, half, candidates) = (*next, 0.5 * pool.total(), &mut candidates[..size]);
            pool.draw(at.key, |place| (at.position, first + place as u64), candidates);
            for round in candidates.as_chunks::<ROUND>().0 {
                // Whether a candidate is kept falls like a coin, so nothing here may branch on it.
                let mut are_kept = [false; ROUND];
                for (is_kept, &candidate) in are_kept.iter_mut().zip(round) {
                    *is_kept = candidate != NOTHING
                        && marks.insert_if(candidate, !stock.marks.contains(candidate));
                }
                let mut len = drawn.len();
                drawn.extend_from_slice(round);
                for (is_kept, &candidate) in are_kept.into_iter().zip(round) {
                    let weight =
                        weights.get(candidate as usize).map_or(0, |weight| weight.to_bits());
                    barred += f64::from_bits(select(is_kept, weight, 0));
                    drawn[len] = candidate;
                    len += usize::from(is_kept);
                }
                drawn.truncate(len);
                *next += ROUND as u64;
                if len >= count || barred > half {
                    break;
                }
            }
            batch = BATCH.min(2 * batch);
            if first >> 14 != *next >> 14 {
                interrupt::check()?;
            }
        }
        Ok(&drawn[..count.min(drawn.len())])
    }
}
