//! Many tables at once.

mod matrix;
mod neighbours;
mod walks;

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;

pub use matrix::{compressed, dense};
#[cfg(feature = "python")]
pub use neighbours::Neighbours;
pub use walks::Node2Vec;
#[cfg(feature = "bridge")]
pub use walks::Walks;

use crate::build;
use crate::entries::{Matrix, Rows};
use crate::error::{Error, Result};
use crate::kernel;
use crate::output::{Integer, Output, Range};
use crate::sampler::{self, Sampler};
use crate::stream::{Cursor, Field, Source, Sources, fields_of};
use crate::threads;
use crate::weights::{Scale, Weight};

/// One Walker-Vose table a row in flat arrays: a graph's neighbours, a Markov chain's transitions.
///
/// Each row keeps [`Table`](crate::Table)'s accuracy promise, and may be empty or all zero.
/// Large builds use the process's CPUs, capped by `OMP_NUM_THREADS`. Clones share their memory.
///
/// ```
/// use aliastable::{RowTables, Stream};
///
/// // Node 0 leads to 1 or 2, node 1 back to 0, and node 2 nowhere.
/// let graph = RowTables::from_csr(&[0, 2, 3, 3], &[1, 2, 0], &[9.0, 1.0, 5.0])?;
/// let mut next = [0i32; 2];
/// graph.fill(&mut Stream::new(42), &[1, 2], Some(-1), &mut next)?;
/// assert_eq!(next, [0, -1]);
/// # Ok::<(), aliastable::Error>(())
/// ```
#[derive(Clone)]
pub struct RowTables {
    pub(crate) rows: Arc<Rows>,
}

impl RowTables {
    /// Row `r` has `weights[indptr[r]..indptr[r + 1]]`, and a draw is an index into `weights`.
    ///
    /// # Errors
    /// If a weight is negative, NaN or infinite, if `indptr` does not rise from 0 to
    /// `weights.len()`, if a row has more than 2^31 - 1 weights, or if memory runs out.
    pub fn from_edges<P: Integer>(
        indptr: &[P],
        weights: impl IntoIterator<Item: Weight>,
    ) -> Result<Self> {
        Self::build(compressed(indptr, None::<&[u32]>, weights)?, Scale::Plain)
    }

    /// As [`from_edges`](Self::from_edges), but a draw is the entry of `indices`: the neighbour.
    /// A row's indices may come in any order, and the weights of equal ones add up.
    ///
    /// # Errors
    /// Also if `indices` is not as long as `weights`, or has an entry outside `0..2^32`.
    pub fn from_csr<P: Integer, I: Integer>(
        indptr: &[P],
        indices: &[I],
        weights: impl IntoIterator<Item: Weight>,
    ) -> Result<Self> {
        Self::build(compressed(indptr, Some(indices), weights)?, Scale::Plain)
    }

    /// A row-major matrix with `width` columns; a draw is a column number.
    ///
    /// # Errors
    /// As [`from_edges`](Self::from_edges), and unless `weights` is whole rows of 1 or more.
    pub fn from_dense(weights: impl IntoIterator<Item: Weight>, width: usize) -> Result<Self> {
        Self::build(dense(weights, width, Scale::Plain)?, Scale::Plain)
    }

    /// As [`from_edges`](Self::from_edges), from natural logarithms at any offset in each row.
    /// Negative infinity is a zero.
    pub fn from_log_edges<P: Integer>(
        indptr: &[P],
        logs: impl IntoIterator<Item: Weight>,
    ) -> Result<Self> {
        Self::build(compressed(indptr, None::<&[u32]>, logs)?, Scale::Log)
    }

    /// As [`from_csr`](Self::from_csr), from logarithms. Equal indices add up as weights.
    pub fn from_log_csr<P: Integer, I: Integer>(
        indptr: &[P],
        indices: &[I],
        logs: impl IntoIterator<Item: Weight>,
    ) -> Result<Self> {
        Self::build(compressed(indptr, Some(indices), logs)?, Scale::Log)
    }

    /// As [`from_dense`](Self::from_dense), from logarithms.
    pub fn from_log_dense(logs: impl IntoIterator<Item: Weight>, width: usize) -> Result<Self> {
        Self::build(dense(logs, width, Scale::Log)?, Scale::Log)
    }

    pub(crate) fn build(mut matrix: Matrix, scale: Scale) -> Result<Self> {
        build::rows::build(&mut matrix, scale)?;
        matrix.finish().map(Self::of)
    }

    pub(crate) fn of(rows: Rows) -> Self {
        Self { rows: Arc::new(rows) }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes held: 8 a row, 8 an entry, and 4 more an entry for column numbers.
    pub fn nbytes(&self) -> usize {
        size_of_val(&self.rows.offsets[..]) + size_of_val(&self.rows.entries.words[..])
    }

    /// One draw from `row`, at the stream's next position: what [`fill`](Self::fill) would give.
    ///
    /// # Errors
    /// [`Error::EndOfStream`] or, with the position used, [`Error::NoSuchRow`] and
    /// [`Error::EmptyRow`].
    #[inline(always)]
    pub fn draw(&self, stream: &mut impl Source, row: usize) -> Result<usize> {
        let (at, reader) = stream.reserve(1)?;
        let word = reader.read(at.key, Field::Word, at.position);
        kernel::look_ahead(&self.rows, row.saturate(), |lead| {
            reader.guess_word(at.position + lead)
        });
        let draw = self.draw_with(
            row.saturate(),
            None,
            #[inline(always)]
            |field| match field {
                Field::Word => word,
                _ => at.key.read(field, at.position),
            },
        );
        draw.map(|draw| draw as usize)
    }

    /// One draw from `row` with any `rand` generator, as accurate as one from a stream.
    ///
    /// # Errors
    /// [`Error::NoSuchRow`] and [`Error::EmptyRow`].
    #[inline(always)]
    pub fn draw_rng(&self, rng: &mut (impl rand::Rng + ?Sized), row: usize) -> Result<usize> {
        self.draw_with(row.saturate(), None, fields_of(rng)).map(|draw| draw as usize)
    }

    /// One draw from the bits that `read` gives. `empty` has passed [`Self::check_empty`].
    #[inline(always)]
    pub(crate) fn draw_with(
        &self,
        row: i64,
        empty: Option<i64>,
        read: impl FnMut(Field) -> u64,
    ) -> Result<i64> {
        kernel::step_once(&self.rows, row, empty, read)
    }

    /// Whether there is such a row, and it has something to draw.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub(crate) fn has_draws(&self, row: i64) -> bool {
        self.rows
            .row(row)
            .is_some_and(|(first, _)| self.rows.entries.cell(first) != crate::entries::DEAD)
    }

    /// Refuses a result for dead ends that could pass for a draw.
    #[inline]
    pub(crate) fn check_empty(&self, empty: Option<i64>) -> Result<()> {
        match empty {
            Some(0..) => Err(Error::Mismatch("empty must be negative")),
            Some(_) if !self.rows.entries.has_indices => Err(Error::Mismatch(
                "empty cannot be used where draws are edge numbers: indices[-1] would pass for a neighbour",
            )),
            _ => Ok(()),
        }
    }

    /// Fills `out` with `out.len() / rows.len()` draws for each of `rows` in turn, on this thread.
    ///
    /// A negative `empty` is the result for a row with nothing to draw, and for a row id equal
    /// to it, so that walks can run into dead ends. Those take their stream positions too.
    ///
    /// # Errors
    /// With the stream and `out` untouched: if the lengths do not divide, if `T` is too narrow,
    /// if `empty` is not negative or draws are edge numbers, or [`Error::EndOfStream`]. With the
    /// positions used and `out` unspecified: [`Error::NoSuchRow`] and [`Error::EmptyRow`].
    pub fn fill<R: Integer, T: Integer>(
        &self,
        stream: &mut impl Sources,
        rows: &[R],
        empty: Option<i64>,
        out: &mut [T],
    ) -> Result<()> {
        self.fill_parallel(stream, rows, empty, out, threads::ONE)
    }

    /// The same as [`fill`](Self::fill), with `threads` as in
    /// [`Table::fill_parallel`](crate::Table::fill_parallel).
    pub fn fill_parallel<R: Integer, T: Integer>(
        &self,
        stream: &mut impl Sources,
        rows: &[R],
        empty: Option<i64>,
        out: &mut [T],
        threads: Option<NonZero<usize>>,
    ) -> Result<()> {
        let each = sampler::each(rows.len(), out)?;
        sampler::fill(&Step { tables: self, ids: rows, each, empty }, stream, out, threads)
    }
}

/// So many draws from each of some rows.
pub struct Step<'a, R> {
    pub tables: &'a RowTables,
    pub ids: &'a [R],
    pub each: usize,
    /// What a dead end gives, if not an error.
    pub empty: Option<i64>,
}

impl<R: Integer> Sampler for Step<'_, R> {
    fn check(&self, range: Range) -> Result<()> {
        self.tables.check_empty(self.empty)?;
        match self.empty {
            Some(_) if !range.signed => Err(Error::Mismatch("empty needs a signed integer type")),
            empty => range.check(self.tables.rows.greatest()).and(range.check(empty.unwrap_or(0))),
        }
    }

    fn fill_at(&self, at: Cursor, out: Output) -> Result<()> {
        let (mut ids, mut used) = (&self.ids[at.done / self.each..], at.done % self.each);
        let next_id = || {
            let id = ids[0].saturate();
            used += 1;
            if used == self.each {
                (ids, used) = (&ids[1..], 0);
            }
            id
        };
        kernel::step(&self.tables.rows, next_id, self.empty, at, out)
    }

    fn cost(&self) -> usize {
        32
    }
}

impl PartialEq for RowTables {
    fn eq(&self, other: &Self) -> bool {
        self.rows == other.rows
    }
}

impl fmt::Debug for RowTables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowTables")
            .field("rows", &self.len())
            .field("entries", &self.rows.entries.len())
            .finish_non_exhaustive()
    }
}
