//! One call's draws, each row by the quickest way that suits it.

use std::sync::Mutex;

use super::cuts::Cutter;
use super::load::Look;
use super::survey::check_enough;
use super::tiers::Tiers;
use super::{OneShot, narrow};
use crate::error::Result;
use crate::output::{Output, Range};
use crate::sampler::Sampler;
use crate::stream::Cursor;
use crate::threads::{Limit, lock};
use crate::tree::{Dealer, Stock, Tree};
use crate::weights::Weight;
use crate::weights::logs::REWRITTEN;

/// Plain rows shorter than this are quicker to load into one tree in turn than to add up in parts.
const SHORT: usize = 640;

pub struct OneShotDraws<'a, W> {
    batch: OneShot<'a, W>,
    each: usize,
    distinct: Option<usize>,
    is_narrow: bool,
    /// The greatest logarithm of each row, if the survey has kept them.
    greatest: Vec<f64>,
    /// If there is one row with several runs, all threads share its tree.
    only_row: Option<Loaded>,
    /// The later tiers of that row, as finished pieces have left them.
    idle_tiers: Mutex<Vec<Tiers>>,
}

/// A row's tree and what later tiers must find if they read the row again.
struct Loaded {
    row: usize,
    tree: Tree,
    fingerprint: u64,
}

impl<'a, W: Weight> OneShot<'a, W> {
    /// Checks the weights for `each` draws a row, which come in runs of so many `distinct` ones.
    pub(crate) fn draws(
        self,
        each: usize,
        distinct: Option<usize>,
        limit: Limit,
    ) -> Result<OneShotDraws<'a, W>> {
        let distinct = distinct.filter(|&run_len| run_len > 1 && each > 0);
        let (wanted, each) = (distinct.unwrap_or(each.min(1)), each.max(1));
        let (is_narrow, idle_tiers) = (narrow::suits(&self, each, distinct), Mutex::default());
        let mut draws = OneShotDraws {
            batch: self,
            each,
            distinct,
            is_narrow,
            greatest: Vec::new(),
            only_row: None,
            idle_tiers,
        };
        if self.rows() == 1 && each > 1 && !draws.is_one_run_in_tiers() {
            let mut tree = Tree::with_room(self.width)?;
            let fingerprint = draws.load(0, &mut Cutter::new(), &mut tree)?;
            check_enough(&tree, 0, wanted)?;
            draws.only_row = Some(Loaded { row: 0, tree, fingerprint });
        } else if (each, wanted) == (1, 1) {
            draws.greatest = self.survey_for_one(limit)?;
        } else {
            self.survey(wanted, limit)?;
        }
        Ok(draws)
    }
}

impl<W: Weight> Sampler for OneShotDraws<'_, W> {
    fn check(&self, range: Range) -> Result<()> {
        range.check_len(self.batch.width)
    }

    fn fill_at(&self, at: Cursor, out: Output) -> Result<()> {
        let (batch, cutter) = (&self.batch, &mut Cutter::new());
        let has_short_rows = !batch.scale.is_log() && batch.width < SHORT && out.len() >= 16;
        if self.each == 1 && !has_short_rows {
            return self.fill_rows(at, out, &mut |row, at, mut out| {
                let further = |number| at.key.further(at.position, number);
                batch
                    .draw_from(row, self.greatest.get(row).copied(), cutter, further)
                    .map(|draw| out.set(0, draw))
            });
        }
        let dealer = &mut Dealer::new(batch.width, self.distinct, out.len())?;
        if let Some(loaded) = &self.only_row {
            if !self.has_tiers() {
                return self.fill_from_tree(&loaded.tree, dealer, at, out);
            }
            let mut tiers = lock(&self.idle_tiers).pop().unwrap_or_default();
            self.fill_runs_in_tiers(loaded, &mut tiers, cutter, dealer, at, out)?;
            lock(&self.idle_tiers).push(tiers);
            return Ok(());
        }
        if !self.has_tiers() {
            let tree = &mut Tree::with_room(batch.width)?;
            return self.fill_rows(at, out, &mut |row, at, out| {
                self.load_surveyed(row, cutter, tree)?;
                self.fill_from_tree(tree, dealer, at, out)
            });
        }
        let tiers = &mut Tiers::default();
        self.fill_rows(at, out, &mut |row, at, mut out| {
            let mut tree = tiers.start_row(batch.width)?;
            let fingerprint = self.load_surveyed(row, cutter, &mut tree)?;
            let loaded = Loaded { row, tree, fingerprint };
            if !self.is_one_run_in_tiers() {
                self.fill_runs_in_tiers(&loaded, tiers, cutter, dealer, at, out)?;
                tiers.recycle(loaded.tree);
                return Ok(());
            }
            // Later tiers take over the memory of the first.
            let is_full = tiers.begin(&loaded.tree, dealer, at, out.tail(0))?;
            let reload = &mut self.reloader(&loaded, cutter);
            tiers.recycle(loaded.tree);
            if is_full { Ok(()) } else { tiers.finish(reload, dealer, at, out, 1) }
        })
    }

    fn run_len(&self) -> usize {
        if self.only_row.is_some() { self.distinct.unwrap_or(1) } else { self.each }
    }

    fn cost(&self) -> usize {
        32 + if self.only_row.is_some() { 0 } else { self.batch.width / self.each }
    }

    fn work(&self, count: usize) -> usize {
        // Later tiers may read the only row again. Every thread would, so that is no reason for more.
        let is_read_again = self.only_row.is_some() && self.has_tiers() && count > 0;
        let reading = if is_read_again { self.batch.width.min(1 << 18) } else { 0 };
        count.saturating_mul(self.cost()).saturating_add(reading)
    }
}

impl<'a, W: Weight> OneShotDraws<'a, W> {
    fn has_tiers(&self) -> bool {
        self.batch.scale.is_log() && self.distinct.is_some()
    }

    fn is_one_run_in_tiers(&self) -> bool {
        self.has_tiers() && self.distinct == Some(self.each)
    }

    /// Fills whole rows: side by side if they are narrow, and otherwise each `alone`.
    fn fill_rows(&self, at: Cursor, out: Output, alone: narrow::Alone) -> Result<()> {
        if self.is_narrow && out.len() >= narrow::FEWEST_ROWS * self.each {
            return self.batch.fill_side_by_side(
                self.each,
                self.distinct.is_some(),
                at,
                out,
                alone,
            );
        }
        let mut rows = (at.done / self.each..).zip(out.pieces(self.each));
        rows.try_for_each(|(row, (done, out))| alone(row, at.skip(done), out))
    }

    #[inline]
    fn fill_from_tree(
        &self,
        tree: &Tree,
        dealer: &mut Dealer,
        at: Cursor,
        out: Output,
    ) -> Result<()> {
        let stock = Stock::new(tree, 0, 0)?;
        let Some(run_len) = self.distinct else { return dealer.fill(&stock, at, out) };
        out.pieces(run_len)
            .try_for_each(|(done, out)| dealer.fill_distinct(&stock, at.skip(done), out))
    }

    fn fill_runs_in_tiers(
        &self,
        loaded: &Loaded,
        tiers: &mut Tiers,
        cutter: &mut Cutter<W>,
        dealer: &mut Dealer,
        at: Cursor,
        out: Output,
    ) -> Result<()> {
        let reload = &mut self.reloader(loaded, cutter);
        for (done, mut out) in out.pieces(self.distinct.unwrap_or(1)) {
            if !tiers.begin(&loaded.tree, dealer, at.skip(done), out.tail(0))? {
                // A crowd takes two tiers to use up, and each run nearly always meets the same two.
                tiers.finish(reload, dealer, at.skip(done), out, 2)?;
            }
        }
        Ok(())
    }

    /// Judges a row and loads it. Returns its fingerprint.
    #[inline(always)]
    fn load(&self, row: usize, cutter: &mut Cutter<W>, tree: &mut Tree) -> Result<u64> {
        self.batch.row(row, None, cutter)?.load(tree, None).map_err(|error| error.in_row(row))
    }

    /// The same for a row that the survey has passed. Another thread may have emptied it since.
    #[inline(always)]
    fn load_surveyed(&self, row: usize, cutter: &mut Cutter<W>, tree: &mut Tree) -> Result<u64> {
        let fingerprint = self.load(row, cutter, tree)?;
        if tree.total() > 0.0 { Ok(fingerprint) } else { Err(REWRITTEN) }
    }

    /// What loads a row again, and fails unless it is as it was.
    fn reloader<'b>(
        &'b self,
        &Loaded { row, fingerprint, .. }: &Loaded,
        cutter: &'b mut Cutter<W>,
    ) -> impl FnMut(&mut Tree, Look) -> Result<()> + use<'a, 'b, W> {
        move |tree, look| match self.batch.row(row, None, cutter)?.load(tree, Some(look)) {
            Ok(print) if print != fingerprint => Err(REWRITTEN),
            loading => loading.map(drop).map_err(|error| error.in_row(row)),
        }
    }
}
