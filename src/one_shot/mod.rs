//! Weights that are used once: a few draws from each row of a batch.

mod band;
mod cuts;
mod decoding;
mod draws;
mod hands;
mod load;
mod narrow;
mod nucleus;
mod quick;
mod rough;
mod row;
mod survey;
mod tiers;

use std::num::NonZero;

pub use decoding::Decoding;

use self::cuts::Cutter;
use self::row::Row;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::output::Integer;
use crate::sampler;
use crate::stream::{NextPosition, Source, Sources, blocks_of};
use crate::threads;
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
    /// Settings for no row, for all rows, or for each.
    decoding: &'a [Decoding],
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

    /// The same for logits that are divided and cut first. `settings` holds one [`Decoding`] for all
    /// rows, or one for each. A draw then allocates a copy of its row.
    ///
    /// # Errors
    /// Also if `settings` has another length, and [`Error::BadSetting`] for one out of its range.
    pub fn from_logits(logits: &'a [W], width: usize, settings: &'a [Decoding]) -> Result<Self> {
        let batch = Self::from_logs(logits, width)?;
        if settings.len() != 1 && settings.len() != batch.rows() {
            return Err(Error::Mismatch("there must be settings for all rows, or for each"));
        }
        for (row, decoding) in settings.iter().enumerate() {
            decoding.check((settings.len() > 1).then_some(row))?;
        }
        Ok(if settings == [Decoding::default()] {
            batch
        } else {
            Self { decoding: settings, ..batch }
        })
    }

    #[inline]
    pub(crate) fn on_scale(weights: &'a [W], width: usize, scale: Scale) -> Result<Self> {
        match weights.len().is_multiple_of(Grid::new(width)?.len()) {
            true => Ok(Self { weights, width, scale, decoding: &[] }),
            false => Err(Error::Mismatch("weights must hold whole rows")),
        }
    }

    /// One draw from the only row. It nearly never allocates.
    ///
    /// # Errors
    /// As [`fill`](Self::fill).
    #[inline]
    pub fn draw(&self, stream: &mut impl Source) -> Result<usize> {
        let mut next = NextPosition::of(stream);
        let draw = self.draw_with(|number| next.further(number));
        next.verdict().and(draw)
    }

    /// One draw from the only row with any `rand` generator, as accurate as one from a stream.
    ///
    /// # Errors
    /// As [`fill`](Self::fill), which leave `rng` untouched.
    #[inline]
    pub fn draw_rng(&self, rng: &mut (impl rand::Rng + ?Sized)) -> Result<usize> {
        self.draw_with(blocks_of(rng))
    }

    /// One draw from the numbered blocks that `further` gives, once the weights have been judged.
    #[inline]
    pub(crate) fn draw_with(&self, further: impl FnMut(u64) -> u128) -> Result<usize> {
        if self.weights.len() != self.width {
            return Err(Error::Mismatch("out must hold as many draws for each row"));
        }
        if !self.decoding.is_empty() {
            return self
                .draw_from(0, None, &mut Cutter::new(), further)
                .map(|index| index as usize);
        }
        let row = &Row::new(self.weights, self.scale);
        quick::draw(row, further, || self.tree_of(row, 0, 1)).map(|index| index as usize)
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
        sampler::each(self.rows(), out)
    }

    fn rows(&self) -> usize {
        self.weights.len() / self.width
    }

    #[inline(always)]
    fn numbers(&self, row: usize) -> &'a [W] {
        &self.weights[row * self.width..][..self.width]
    }

    #[inline(always)]
    fn settings(&self, row: usize) -> Option<&'a Decoding> {
        self.decoding.get(if self.decoding.len() == 1 { 0 } else { row })
    }

    /// What its settings leave of a row, whose `greatest` logarithm may be known.
    #[inline(always)]
    fn row<'b>(
        &'b self,
        row: usize,
        greatest: Option<f64>,
        cutter: &'b mut Cutter<W>,
    ) -> Result<Row<'b, W>> {
        let whole = Row { greatest, ..Row::new(self.numbers(row), self.scale) };
        match self.settings(row) {
            None => Ok(whole),
            Some(settings) => cutter.cut(whole, settings).map_err(|e| e.in_row(row)),
        }
    }

    fn draw_from(
        &self,
        row: usize,
        greatest: Option<f64>,
        cutter: &mut Cutter<W>,
        further: impl FnMut(u64) -> u128,
    ) -> Result<u32> {
        let kept = self.row(row, greatest, cutter)?;
        quick::draw(&kept, further, || self.tree_of(&kept, row, 1))
    }
}
