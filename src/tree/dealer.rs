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

use bytemuck::Zeroable;

use super::marks::Marks;
use super::pool::{BATCH, NOTHING, Pool};
use super::{Stock, Tree};
use crate::error::{Error, Result};
use crate::interrupt;
use crate::memory::with_capacity;
use crate::output::Output;
use crate::stream::{Block, Cursor};

/// The candidates between two looks at how much is barred.
const ROUND: usize = 8;

/// So many candidates in a row are refused only if the barred weight is more than it seems, as in
/// flush-to-zero mode, where subnormal weights add up to nothing. Removing it ends the wait.
const PATIENCE: u64 = 256;

/// Candidates that go down the tree together.
#[derive(Clone, Copy, Zeroable)]
struct Batch {
    blocks: [Block; BATCH],
    targets: [f64; BATCH],
    candidates: [u32; BATCH],
}

/// Room for one row of draws after another, all from trees of one length.
pub struct Dealer {
    /// Made when it is first needed, since clearing it takes longer than one draw.
    batch: Option<Batch>,
    drawn: Vec<u32>,
    marks: Marks,
    /// The memory of the last row's copy of its tree.
    spare: Option<Tree>,
    /// The work since the last look for an interrupt, in candidates.
    unchecked: usize,
}

impl Dealer {
    /// For `uses` draws from `len` outcomes, in runs of up to so many `distinct` ones.
    #[inline(always)]
    pub fn new(len: usize, distinct: Option<usize>, uses: usize) -> Result<Self> {
        let most = distinct.map_or(0, |run_len| run_len + ROUND);
        let (drawn, marks) = (with_capacity(most)?, Marks::new(len, most, uses)?);
        Ok(Self { batch: None, drawn, marks, spare: None, unchecked: 0 })
    }

    /// Draws with replacement: at each position, the first candidate that is not excluded.
    #[inline]
    pub fn fill(&mut self, stock: &Stock, at: Cursor, mut out: Output) -> Result<()> {
        if out.len() > 1 || !stock.excluded.is_empty() || stock.tree.total == 0.0 {
            return self.fill_in_batches(stock, at, out);
        }
        out.set(0, stock.tree.draw(|number| at.key.further(at.position, number)));
        Ok(())
    }

    fn fill_in_batches<'a>(&mut self, stock: &'a Stock, at: Cursor, out: Output) -> Result<()> {
        let is_crowded = stock.excluded_weight > 0.5 * stock.tree.total;
        let drawable = |pool: Pool<'a>| (pool.total() > 0.0).then_some(pool).ok_or(Error::AllZero);
        let mut pool =
            drawable(if is_crowded { stock.cleared()?.branch() } else { Pool::new(stock.tree) })?;
        let Batch { blocks, targets, candidates } = self.batch.get_or_insert_with(Batch::zeroed);
        let mut draws = [0; BATCH];
        let is_refused = |candidate| candidate == NOTHING || stock.excludes(candidate);
        for (done, out) in out.pieces(BATCH) {
            let (first, draws) = (at.skip(done).position, &mut draws[..out.len()]);
            let names = (0..draws.len() as u64).map(|place| (first + place, 0));
            at.key.fill_further(names, &mut blocks[..draws.len()]);
            pool.draw(&blocks[..draws.len()], targets, draws);
            // The places that still need a draw, and the number of their last candidate.
            let (mut places, mut open, mut number) = ([0u8; BATCH], 0, 0);
            if !stock.excluded.is_empty() || draws.contains(&NOTHING) {
                for (place, &draw) in draws.iter().enumerate() {
                    places[open] = place as u8;
                    open += usize::from(is_refused(draw));
                }
            }
            while open > 0 {
                number += 1;
                if number == PATIENCE {
                    pool = drawable(stock.cleared()?.branch())?;
                }
                let (blocks, retries) = (&mut blocks[..open], &mut candidates[..open]);
                let names = places.iter().map(|&place| (first + u64::from(place), number));
                at.key.fill_further(names, blocks);
                pool.draw(blocks, targets, retries);
                open = 0;
                for (retry, &draw) in retries.iter().enumerate() {
                    (draws[usize::from(places[retry])], places[open]) = (draw, places[retry]);
                    open += usize::from(is_refused(draw));
                }
            }
            out.store(draws);
            count_work(&mut self.unchecked, BATCH)?;
        }
        Ok(())
    }

    /// Fills `out` with one run of distinct draws.
    #[inline]
    pub fn fill_distinct(&mut self, stock: &Stock, at: Cursor, out: Output) -> Result<()> {
        let (wanted, drawn) = (out.len(), self.deal(stock, at, &mut 0, out.len(), 0.0)?);
        out.store(drawn);
        // The caller has counted the weights, but they can change under a borrowed row.
        let left = drawn.len();
        if left < wanted { Err(Error::TooFew { row: None, wanted, left }) } else { Ok(()) }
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
        self.marks.clear(&self.drawn);
        self.drawn.clear();
        let Batch { blocks, targets, candidates } = self.batch.get_or_insert_with(Batch::zeroed);
        let mut pool = Pool::new(stock.tree);
        // The weight that is barred but still in the pool, and how many draws are out of it.
        let (mut barred, mut removed) = (stock.excluded_weight, None);
        // Candidates past a removal are wasted, so a batch follows how long the last pool lasted.
        let (mut batch, mut first_of_pool) = (BATCH, *next);
        // Where in `blocks` the bits of the next candidates are.
        let mut ready = 0..0;
        let mut last_progress = *next;
        while self.drawn.len() < count {
            let wanted = count - self.drawn.len();
            if barred > 0.5 * pool.total() || *next - last_progress >= PATIENCE {
                if removed.is_none() && !stock.excluded.is_empty() {
                    pool = stock.cleared()?.branch();
                }
                pool.remove(&self.drawn[removed.unwrap_or(0)..], wanted, &mut self.spare)?;
                count_work(&mut self.unchecked, BATCH + stock.tree.len / 64)?;
                (barred, removed) = (0.0, Some(self.drawn.len()));
                (batch, first_of_pool) = (ROUND.max((*next - first_of_pool) as usize), *next);
                if pool.total() <= floor {
                    break;
                }
            }
            let likely = (wanted + wanted / 8).min(BATCH);
            if ready.is_empty() {
                ready = 0..likely.next_multiple_of(4 * ROUND);
                let names = (0..ready.len() as u64).map(|place| (at.position, *next + place));
                at.key.fill_further(names, &mut blocks[ready.clone()]);
            }
            let size = batch.min(likely).min(ready.len()).next_multiple_of(ROUND);
            pool.draw(&blocks[ready.start..][..size], targets, &mut candidates[..size]);
            for round in candidates[..size].as_chunks().0 {
                barred =
                    keep(round, stock, pool.weights(), barred, &mut self.drawn, &mut self.marks);
                (*next, ready.start) = (*next + ROUND as u64, ready.start + ROUND);
                if self.drawn.len() >= count || barred > 0.5 * pool.total() {
                    break;
                }
            }
            if self.drawn.len() + wanted > count {
                last_progress = *next;
            }
            batch = BATCH.min(2 * batch);
            count_work(&mut self.unchecked, size)?;
        }
        if let Some(copy) = pool.into_copy() {
            self.spare = Some(copy);
        }
        Ok(&self.drawn[..count.min(self.drawn.len())])
    }
}

/// Adds the candidates that are not barred to `drawn` and its `marks`, and returns the new barred
/// weight. Whether one is kept falls like a coin, so nothing here may branch on it.
#[inline(always)]
fn keep(
    round: &[u32; ROUND],
    stock: &Stock,
    weights: &[f64],
    mut barred: f64,
    drawn: &mut Vec<u32>,
    marks: &mut Marks,
) -> f64 {
    let mut len = drawn.len();
    drawn.extend_from_slice(round);
    for &candidate in round {
        let Some(weight) = weights.get(candidate as usize) else { continue };
        let is_kept = marks.insert_if(candidate, !stock.excludes(candidate));
        barred += f64::from_bits(select(is_kept, weight.to_bits(), 0));
        drawn[len] = candidate;
        len += usize::from(is_kept);
    }
    drawn.truncate(len);
    barred
}

#[inline(always)]
fn count_work(unchecked: &mut usize, work: usize) -> Result<()> {
    *unchecked += work;
    if *unchecked < 1 << 15 {
        return Ok(());
    }
    *unchecked = 0;
    interrupt::check()
}
