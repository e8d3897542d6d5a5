//! Distinct draws from log-weights that span more than an `f64` can.
//!
//! Weights far below the greatest are not told apart. Before any of those could matter, the
//! greatest ones that are left become a new tree, a *tier*, and the draws go on from that.
//!
//! A tier of a few outcomes comes from a ranking of the row's greatest, so that a row with very many
//! tiers is not read for each. A tier of many, a *crowd*, is the whole row without what was drawn.

use super::band::{Band, Blocks};
use super::load::Look;
use crate::error::Result;
use crate::interrupt;
use crate::memory::{collect, zeroed};
use crate::output::Output;
use crate::stream::Cursor;
use crate::tree::{Dealer, Stock, Tree};
use crate::weights::Scale;
use crate::weights::logs::{DEPTH, REWRITTEN};

/// 2^-500, or about `e^(-DEPTH / 2)`: a tier is used until its total falls to this.
pub const FLOOR: f64 = f64::from_bits((1023 - 500) << 52);

/// Loads the row again, and fails unless it is as it was.
type Reload<'a> = &'a mut dyn FnMut(&mut Tree, Look) -> Result<()>;

/// A logarithm and its outcome.
type Entry = (f64, u32);

/// What the runs of one row share, and memory for those of the next.
#[derive(Default)]
pub struct Tiers {
    /// The row's greatest, falling: enough of them to tell whether any tier is a crowd.
    ranking: Vec<Entry>,
    /// Crowds that earlier runs have met, each with the outcomes that it lacks.
    crowds: Vec<(Tree, Vec<u32>)>,
    spare_trees: Vec<Tree>,
    /// The present run's draws, and the number of its next candidate.
    drawn: Vec<u32>,
    is_drawn: Vec<bool>,
    next: u64,
}

impl Tiers {
    /// Forgets the last row, and gives memory for the first tier of another.
    pub fn start_row(&mut self, width: usize) -> Result<Tree> {
        self.ranking.clear();
        self.spare_trees.extend(self.crowds.drain(..).map(|(tree, _)| tree));
        self.spare_trees.pop().map_or_else(|| Tree::with_room(width), Ok)
    }

    pub fn recycle(&mut self, tree: Tree) {
        self.spare_trees.push(tree);
    }

    /// Begins a run in its first tier. Returns whether that has filled `out`.
    #[inline]
    pub fn begin(
        &mut self,
        first: &Tree,
        dealer: &mut Dealer,
        at: Cursor,
        mut out: Output,
    ) -> Result<bool> {
        self.next = 0;
        let drawn = dealer.deal(&Stock::new(first, 0, 0)?, at, &mut self.next, out.len(), FLOOR)?;
        out.tail(0).store(drawn);
        if drawn.len() < out.len() {
            if self.is_drawn.is_empty() {
                self.is_drawn = zeroed(first.len())?;
            }
            self.drawn.drain(..).for_each(|outcome| self.is_drawn[outcome as usize] = false);
            self.drawn.try_reserve(out.len())?;
            self.add(drawn.iter().copied());
        }
        Ok(drawn.len() == out.len())
    }

    /// Finishes the run, with the memory of at most so many `trees`.
    pub fn finish(
        &mut self,
        reload: Reload,
        dealer: &mut Dealer,
        at: Cursor,
        out: Output,
        trees: usize,
    ) -> Result<()> {
        let (most, mut first) = (256 + self.is_drawn.len() / 512, 0);
        if self.ranking.is_empty() {
            self.crowd(reload, out.len() + most + 1, trees)?;
        }
        while let wanted @ 1.. = out.len() - self.drawn.len() {
            let is_left = |&&(_, outcome): &&Entry| !self.is_drawn[outcome as usize];
            first += self.ranking[first..].iter().take_while(|entry| !is_left(entry)).count();
            let &(greatest, _) = self.ranking.get(first).ok_or(REWRITTEN)?;
            // Whatever was drawn lies before this end too, since nothing so deep has a ticket.
            let end = self.ranking.partition_point(|&(log, _)| greatest - log <= DEPTH);
            if end > self.drawn.len() + most {
                let place = self.crowd(reload, 0, trees)?;
                let drawn = dealer.deal(
                    &Stock::new(&self.crowds[place].0, 0, 0)?,
                    at,
                    &mut self.next,
                    wanted,
                    FLOOR,
                )?;
                self.add(drawn.iter().copied());
            } else {
                let members = self.ranking[first..end].iter().filter(is_left).copied();
                let (logs, outcomes): (Vec<f64>, Vec<u32>) = members.unzip();
                let (tree, count) = (Tree::new(&logs, Scale::Log)?, wanted.min(logs.len()));
                let mut dealer = Dealer::new(logs.len(), Some(count), count)?;
                let drawn =
                    dealer.deal(&Stock::new(&tree, 0, 0)?, at, &mut self.next, count, FLOOR)?;
                self.add(drawn.iter().map(|&member| outcomes[member as usize]));
            }
            interrupt::check()?;
        }
        out.store(&self.drawn);
        Ok(())
    }

    fn add(&mut self, outcomes: impl Iterator<Item = u32>) {
        self.drawn.extend(outcomes.inspect(|&outcome| self.is_drawn[outcome as usize] = true));
    }

    /// Which of `crowds` is the row without what has been drawn. If the row has to be read for
    /// that, and `ranks` is not 0, so many of its greatest become the ranking.
    fn crowd(&mut self, reload: Reload, ranks: usize, trees: usize) -> Result<usize> {
        let fits = |(_, gone): &(Tree, Vec<u32>)| {
            gone.len() == self.drawn.len()
                && gone.iter().all(|&outcome| self.is_drawn[outcome as usize])
        };
        if let Some(place) = self.crowds.iter().position(fits) {
            return Ok(place);
        }
        let old = if self.crowds.len() < trees {
            self.spare_trees.pop()
        } else {
            Some(self.crowds.remove(0).0)
        };
        let mut tree = old.map_or_else(|| Tree::with_room(self.is_drawn.len()), Ok)?;
        reload(&mut tree, &mut |logs| {
            if ranks > 0 {
                self.ranking = rank(logs, ranks)?;
            }
            self.drawn.iter().for_each(|&outcome| logs[outcome as usize] = f64::NEG_INFINITY);
            interrupt::check()
        })?;
        self.crowds.push((tree, collect(self.drawn.iter().copied())?));
        Ok(self.crowds.len() - 1)
    }
}

/// The `count` greatest finite `logs`, falling, and equal ones by rising index. Of those that equal
/// the last, any may be left out.
fn rank(logs: &[f64], count: usize) -> Result<Vec<Entry>> {
    const STRETCH: usize = 1 << 10;
    let (mut ranking, mut bound, mut found) = (Vec::new(), f64::NEG_INFINITY, Vec::new());
    // Going over the row in several sweeps raises the bound early, even if the row is sorted.
    for sweep in 0..32 {
        for (number, stretch) in logs.chunks(STRETCH).enumerate().skip(sweep).step_by(32) {
            Band::above(bound).find(stretch, Blocks::ONE, &mut found)?;
            // Adding zero turns a negative zero into a zero.
            let entry =
                |&place: &u32| (stretch[place as usize] + 0.0, (STRETCH * number) as u32 + place);
            ranking.try_reserve(found.len())?;
            ranking.extend(found.iter().map(entry));
            if ranking.len() >= 2 * count {
                bound = ranking.select_nth_unstable_by(count - 1, order).1.0;
                ranking.truncate(count);
            }
        }
        if logs.len() > 1 << 16 {
            interrupt::check()?;
        }
    }
    sort(&mut ranking)?;
    ranking.truncate(count);
    Ok(ranking)
}

fn order(a: &Entry, b: &Entry) -> std::cmp::Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}

/// Sorts in pieces that are short enough to answer an interrupt.
fn sort(entries: &mut [Entry]) -> Result<()> {
    if entries.len() <= 1 << 18 {
        entries.sort_unstable_by(order);
        return Ok(());
    }
    let (front, _, back) = entries.select_nth_unstable_by(entries.len() / 2, order);
    [front, back].into_iter().try_for_each(|half| interrupt::check().and_then(|()| sort(half)))
}

#[cfg(test)]
mod tests {
    use crate::{Error, OneShot, Stream, interrupt};

    #[test]
    fn two_draws_from_a_long_row_stop_at_any_of_many_interrupts() {
        let mut logs = Vec::from_iter((0..1 << 17).map(|i| (i * 7919 % 1009) as f32 / 99.0));
        logs[5] = 1000.0;
        let draw_until = |mut checks: u32| {
            let watch = move || {
                checks = checks.checked_sub(1).ok_or(Error::Interrupted)?;
                Ok(())
            };
            let (row, mut pair) = (OneShot::from_logs(&logs, logs.len())?, [0u32; 2]);
            interrupt::watched(watch, || row.fill_distinct(&mut Stream::new(1), &mut pair))?;
            Ok(pair[0])
        };
        assert!((0..32).map(draw_until).all(|result| result == Err(Error::Interrupted)));
        assert_eq!(draw_until(1000), Ok(5));
    }
}
