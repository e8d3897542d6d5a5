//! Weights that are used once: a few draws from each row of a batch.

mod narrow;
mod quick;
mod rough;
mod row;
mod survey;
mod tiers;

use std::num::NonZero;

use self::row::Row;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::output::{Integer, Output, Range};
use crate::sampler::{self, Sampler};
use crate::stream::{Cursor, Source, Sources};
use crate::threads::{self, Limit};
use crate::tree::{Dealer, Stock, Tree};
use crate::weights::{Scale, Weight};

/// Rows of weights, borrowed for a few draws from each. No table is kept.
///
/// A row of plain weights gives the draws that an [`Urn`](crate::Urn) of them would. A call takes
/// O(n) a row, and memory for one row a thread.
///
/// ```
/// use aliastable::{OneShot, Stream};
///
/// let logits = [-900.0, f32::NEG_INFINITY, f32::NEG_INFINITY, -3.0];
/// let mut tokens = [0u32; 2];
/// OneShot::from_logs(&logits, 2)?.fill(&mut Stream::new(42), &mut tokens)?;
/// assert_eq!(tokens, [0, 1]);
/// # Ok::<(), aliastable::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct OneShot<'a, W> {
    weights: &'a [W],
    width: usize,
    scale: Scale,
}

impl<'a, W: Weight> OneShot<'a, W> {
    /// Rows of `width` non-negative weights each, in O(1). Each draw checks the weights.
    ///
    /// # Errors
    /// Unless `weights` is whole rows of 1 to 2^31 - 1 outcomes.
    pub fn new(weights: &'a [W], width: usize) -> Result<Self> {
        Self::on_scale(weights, width, Scale::Plain)
    }

    /// The same for natural logarithms at any offset, such as logits. Negative infinity is a zero.
    pub fn from_logs(logs: &'a [W], width: usize) -> Result<Self> {
        Self::on_scale(logs, width, Scale::Log)
    }

    pub(crate) fn on_scale(weights: &'a [W], width: usize, scale: Scale) -> Result<Self> {
        match weights.len().is_multiple_of(Grid::new(width)?.len()) {
            true => Ok(Self { weights, width, scale }),
            false => Err(Error::Mismatch("weights must hold whole rows")),
        }
    }

    /// One draw from the only row. It nearly never allocates.
    ///
    /// # Errors
    /// As [`fill`](Self::fill).
    #[inline]
    pub fn draw(&self, stream: &mut impl Source) -> Result<usize> {
        // The position is taken only once the weights have been judged.
        let (mut stream, mut reserved) = (Some(stream), None);
        let draw = self.draw_with(|number| {
            if let Some(stream) = stream.take() {
                reserved = Some(stream.reserve(1).map(|(at, _)| at));
            }
            if let Some(Ok(at)) = &reserved { at.key.further(at.position, number) } else { 0 }
        });
        reserved.transpose().and(draw)
    }

    /// One draw from the only row with any `rand` generator, as accurate as one from a stream.
    ///
    /// # Errors
    /// As [`fill`](Self::fill), which leave `rng` untouched.
    #[inline]
    pub fn draw_rng(&self, rng: &mut (impl rand::Rng + ?Sized)) -> Result<usize> {
        self.draw_with(|_| u128::from(rng.next_u64()) << 64 | u128::from(rng.next_u64()))
    }

    /// One draw from the numbered blocks that `further` gives, once the weights have been judged.
    #[inline]
    pub(crate) fn draw_with(&self, further: impl FnMut(u64) -> u128) -> Result<usize> {
        if self.weights.len() != self.width {
            return Err(Error::Mismatch("out must hold as many draws for each row"));
        }
        let row = Row::new(self.weights, self.scale);
        quick::draw(&row, further, || self.checked_tree(0, 1)).map(|index| index as usize)
    }

    /// Fills `out` with as many independent draws from each row in turn, on this thread.
    ///
    /// # Errors
    /// If the lengths do not divide, if `T` is too narrow, if a weight is bad or a row's sum is past
    /// `f64::MAX`, or if a row has too little to draw. None of these touches the stream or `out`.
    pub fn fill<T: Integer>(&self, stream: &mut impl Sources, out: &mut [T]) -> Result<()> {
        self.fill_parallel(stream, out, threads::ONE)
    }

    /// The same as [`fill`](Self::fill), with `threads` as in
    /// [`Table::fill_parallel`](crate::Table::fill_parallel).
    pub fn fill_parallel<T: Integer>(
        &self,
        stream: &mut impl Sources,
        out: &mut [T],
        threads: Option<NonZero<usize>>,
    ) -> Result<()> {
        sampler::fill(&self.draws(self.each(out)?, None, threads)?, stream, out, threads)
    }

    /// As [`fill`](Self::fill), but the draws from a row differ, as in
    /// [`Urn::fill_distinct`](crate::Urn::fill_distinct).
    pub fn fill_distinct<T: Integer>(
        &self,
        stream: &mut impl Sources,
        out: &mut [T],
    ) -> Result<()> {
        self.fill_distinct_parallel(stream, out, threads::ONE)
    }

    /// The same as [`fill_distinct`](Self::fill_distinct), on several threads.
    pub fn fill_distinct_parallel<T: Integer>(
        &self,
        stream: &mut impl Sources,
        out: &mut [T],
        threads: Option<NonZero<usize>>,
    ) -> Result<()> {
        let each = self.each(out)?;
        sampler::fill(&self.draws(each, Some(each), threads)?, stream, out, threads)
    }

    fn each<T>(&self, out: &[T]) -> Result<usize> {
        sampler::each(self.weights.len() / self.width, out)
    }

    /// Checks the weights for `each` draws a row, which come in runs of so many `distinct` ones.
    pub(crate) fn draws(
        self,
        each: usize,
        distinct: Option<usize>,
        limit: Limit,
    ) -> Result<OneShotDraws<'a, W>> {
        let distinct = distinct.filter(|&run_len| run_len > 1 && each > 0);
        let wanted = distinct.unwrap_or(each.min(1));
        let only_tree = match self.weights.len() == self.width && each > 1 {
            true => Some(self.checked_tree(0, wanted)?),
            false => self.survey(wanted, limit).map(|()| None)?,
        };
        Ok(OneShotDraws { batch: self, each: each.max(1), distinct, only_tree })
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &'a [W] {
        &self.weights[row * self.width..][..self.width]
    }
}

pub struct OneShotDraws<'a, W> {
    batch: OneShot<'a, W>,
    each: usize,
    distinct: Option<usize>,
    /// If there is one row, all threads share its tree.
    only_tree: Option<Tree>,
}

impl<W: Weight> Sampler for OneShotDraws<'_, W> {
    fn check(&self, range: Range) -> Result<()> {
        range.check_len(self.batch.width)
    }

    fn fill_at(&self, at: Cursor, out: Output) -> Result<()> {
        let (width, count) = (self.batch.width, out.len());
        let by_sums = |row: usize, at: Cursor, mut out: Output| {
            let further = |number| at.key.further(at.position, number);
            let numbers = Row::new(self.batch.row(row), self.batch.scale);
            let draw = quick::draw(&numbers, further, || self.batch.checked_tree(row, 1));
            draw.map(|draw| out.set(0, draw))
        };
        if self.each == 1 && width <= narrow::WIDEST && count > 2 {
            return self.batch.fill_side_by_side(at, out, by_sums);
        } else if self.each == 1 {
            let mut rows = (at.done..).zip(out.pieces(1));
            return rows.try_for_each(|(row, (done, out))| by_sums(row, at.skip(done), out));
        }
        let dealer = &mut Dealer::new(width, self.distinct, count)?;
        if let Some(tree) = &self.only_tree {
            return self.fill_row(0, tree, dealer, at, out);
        }
        let (first_row, mut tree) = (at.done / self.each, Tree::with_room(width)?);
        let mut general = |row: usize, at: Cursor, out: Output| {
            self.batch.load(row, &mut tree)?;
            self.fill_row(row, &tree, dealer, at, out)
        };
        let mut rows = (first_row..).zip(out.pieces(self.each));
        rows.try_for_each(|(row, (done, out))| general(row, at.skip(done), out))
    }

    fn run_len(&self) -> usize {
        if self.only_tree.is_some() { self.distinct.unwrap_or(1) } else { self.each }
    }

    fn cost(&self) -> usize {
        let draws_a_pass = match (self.batch.scale, self.distinct) {
            // Each run may need later tiers, which take a pass over the row.
            (Scale::Log, Some(run_len)) => run_len,
            _ if self.only_tree.is_some() => usize::MAX,
            _ => self.each,
        };
        32 + self.batch.width / draws_a_pass
    }
}

impl<W: Weight> OneShotDraws<'_, W> {
    #[inline]
    fn fill_row(
        &self,
        row: usize,
        tree: &Tree,
        dealer: &mut Dealer,
        at: Cursor,
        out: Output,
    ) -> Result<()> {
        let stock = Stock::new(tree, 0, 0)?;
        let Some(run_len) = self.distinct else { return dealer.fill(&stock, at, out) };
        out.pieces(run_len).try_for_each(|(done, out)| match self.batch.scale {
            Scale::Plain => dealer.fill_distinct(&stock, at.skip(done), out),
            Scale::Log => tiers::deal(self.batch.row(row), &stock, dealer, at.skip(done), out),
        })
    }
}
