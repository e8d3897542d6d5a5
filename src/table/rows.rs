//! Many tables at once.

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;

use super::build_rows::build;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::kernel::{Integer, Output, Range, Request, Rows, threads};
use crate::memory::{collect, zeroed};
use crate::stream::Source;
use crate::weights::Weight;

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
    /// The greatest value that a draw can have.
    greatest: i64,
}

impl RowTables {
    /// Row `r` has `weights[indptr[r]..indptr[r + 1]]`, and a draw is a position in `weights`.
    ///
    /// # Errors
    /// If a weight is negative, NaN or infinite, if `indptr` does not rise from 0 to
    /// `weights.len()`, if a row has more than 2^31 - 1 weights, or if memory runs out.
    pub fn from_edges<P: Integer, W: Weight>(indptr: &[P], weights: &[W]) -> Result<Self> {
        Self::new(indptr, None::<&[u32]>, weights, threads::count(None, weights.len()))
    }

    /// As [`from_edges`](Self::from_edges), but a draw is the entry of `indices`: the neighbour.
    /// A row's indices may come in any order, and the weights of equal ones add up.
    ///
    /// # Errors
    /// Also if `indices` is not as long as `weights`, or has an entry outside `0..2^32`.
    pub fn from_csr<P: Integer, I: Integer, W: Weight>(
        indptr: &[P],
        indices: &[I],
        weights: &[W],
    ) -> Result<Self> {
        Self::new(indptr, Some(indices), weights, threads::count(None, weights.len()))
    }

    /// A row-major matrix with `width` columns; a draw is a column number.
    ///
    /// # Errors
    /// As [`from_edges`](Self::from_edges), and unless `weights` is whole rows of 1 or more.
    pub fn from_dense<W: Weight>(weights: &[W], width: usize) -> Result<Self> {
        Self::dense(weights, width, threads::count(None, weights.len()))
    }

    pub(crate) fn new<P: Integer, I: Integer, W: Weight>(
        indptr: &[P],
        indices: Option<&[I]>,
        weights: &[W],
        threads: usize,
    ) -> Result<Self> {
        let offsets = collect(indptr.iter().map(|offset| offset.widen() as u64))?;
        build(offsets, indices, weights, threads).map(Self::assemble)
    }

    pub(crate) fn dense<W: Weight>(weights: &[W], width: usize, threads: usize) -> Result<Self> {
        if !weights.len().is_multiple_of(Grid::new(width)?.len()) {
            return Err(Error::Mismatch("weights must hold whole rows"));
        }
        // Zeros are left out first, so that memory follows the entries that count.
        let count = weights.iter().filter(|weight| weight.to_f64() != 0.0).count();
        let (mut values, mut columns) = (zeroed::<f64>(count + 1)?, zeroed::<u32>(count + 1)?);
        let (mut offsets, mut kept) = (zeroed(weights.len() / width + 1)?, 0);
        for (offset, row) in offsets[1..].iter_mut().zip(weights.chunks(width)) {
            for (column, weight) in (0..).zip(row) {
                (values[kept], columns[kept]) = (weight.to_f64(), column);
                kept = count.min(kept + usize::from(values[kept] != 0.0));
            }
            *offset = kept as u64;
        }
        build(offsets, Some(&columns[..kept]), &values[..kept], threads).map(Self::assemble)
    }

    pub(crate) fn assemble(rows: Rows) -> Self {
        let greatest =
            (0..rows.entries.len()).map(|entry| rows.entries.outcome(entry)).max().unwrap_or(0);
        let rows = Arc::new(rows);
        Self { rows, greatest }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.offsets.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes held: 8 a row, 8 an entry, and 4 more an entry for column numbers.
    pub fn nbytes(&self) -> usize {
        size_of_val(&self.rows.offsets[..]) + size_of_val(&self.rows.entries.words[..])
    }

    /// Fills `out` with `out.len() / rows.len()` draws for each of `rows` in turn, on this thread.
    ///
    /// A negative `empty` is the result for a row with nothing to draw, and for a row id equal
    /// to it, so that walks can run into dead ends. Those take their stream positions too.
    ///
    /// # Errors
    /// With the stream and `out` untouched: if the lengths do not divide, if `T` is too narrow,
    /// if `empty` is not negative or draws are positions, or [`Error::EndOfStream`]. With the
    /// positions used and `out` unspecified: [`Error::NoSuchRow`] and [`Error::EmptyRow`].
    pub fn fill<R: Integer, T: Integer>(
        &self,
        stream: &mut impl Source,
        rows: &[R],
        empty: Option<i64>,
        out: &mut [T],
    ) -> Result<()> {
        self.fill_parallel(stream, rows, empty, out, NonZero::new(1))
    }

    /// The same as [`fill`](Self::fill), with `threads` as in
    /// [`Table::fill_parallel`](crate::Table::fill_parallel).
    pub fn fill_parallel<R: Integer, T: Integer>(
        &self,
        stream: &mut impl Source,
        rows: &[R],
        empty: Option<i64>,
        out: &mut [T],
        threads: Option<NonZero<usize>>,
    ) -> Result<()> {
        self.check_output(T::RANGE, empty)?;
        if !out.len().is_multiple_of(rows.len()) {
            return Err(Error::Mismatch("out must hold as many draws for each row"));
        }
        let (reader, start) = stream.reserve(out.len())?;
        let request = Request::new(rows, empty, reader.key(), start, out.len());
        let fill = |offset, out: Output| self.rows.fill(request, offset, out);
        let threads = threads::count(threads, out.len() * Rows::DRAW_COST);
        threads::fill(Output::new(out), threads, fill, || Ok(()))
    }

    /// Checks that `empty` makes sense, and that every result fits `range`.
    pub(crate) fn check_output(&self, range: Range, empty: Option<i64>) -> Result<()> {
        match empty {
            Some(0..) => Err(Error::Mismatch("empty must be negative")),
            Some(_) if !self.rows.entries.has_columns => Err(Error::Mismatch(
                "empty cannot be used where draws are positions: indices[-1] would pass for a neighbour",
            )),
            Some(_) if !range.signed => Err(Error::Mismatch("empty needs a signed dtype")),
            _ => range.check(self.greatest).and(range.check(empty.unwrap_or(0))),
        }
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
