//! Distinct neighbours: the fan-out step of a graph neural network.

use std::num::NonZero;

use super::RowTables;
use crate::error::{Error, Result};
use crate::kernel::neighbours;
use crate::memory::{collect, zeroed};
use crate::output::{Integer, Output, Range};
use crate::sampler::{self, Sampler};
use crate::stream::{Cursor, Sources};
use crate::{interrupt, threads};

impl RowTables {
    /// Up to `k` different draws from each of `rows`, on this thread, as `(indptr, draws)`:
    /// `draws[indptr[i]..indptr[i + 1]]` belongs to `rows[i]`, and is in rising order.
    ///
    /// They are chosen one after another, each in proportion to the row's probabilities that are
    /// left. A row with `k` or fewer that can be drawn gives them all. Each takes one position.
    ///
    /// ```
    /// use aliastable::{RowTables, Stream};
    ///
    /// let graph = RowTables::from_dense([0, 5, 1, 1, 0, 0, 0, 0, 7, 0, 0, 0], 4)?;
    /// let (indptr, draws) = graph.draw_distinct::<_, u32>(&mut Stream::new(42), &[0, 1, 2], 2)?;
    /// assert_eq!(indptr, [0, 2, 2, 3]);
    /// assert!(draws[0] < draws[1] && draws[2] == 0);
    /// # Ok::<(), aliastable::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::NoSuchRow`], [`Error::EndOfStream`], or if `T` is too narrow. None of these touches
    /// the stream. Also if memory runs out.
    pub fn draw_distinct<R: Integer, T: Integer>(
        &self,
        stream: &mut impl Sources,
        rows: &[R],
        k: usize,
    ) -> Result<(Vec<usize>, Vec<T>)> {
        self.draw_distinct_parallel(stream, rows, k, threads::ONE)
    }

    /// The same as [`draw_distinct`](Self::draw_distinct), with `threads` as in
    /// [`Table::fill_parallel`](crate::Table::fill_parallel).
    pub fn draw_distinct_parallel<R: Integer, T: Integer>(
        &self,
        stream: &mut impl Sources,
        rows: &[R],
        k: usize,
        threads: Option<NonZero<usize>>,
    ) -> Result<(Vec<usize>, Vec<T>)> {
        let neighbours = Neighbours::new(self, rows, k)?;
        let indptr = collect(neighbours.indptr.iter().map(|&offset| offset as usize))?;
        let mut draws = zeroed(neighbours.len())?;
        sampler::fill(&neighbours, stream, &mut draws, threads).map(|()| (indptr, draws))
    }
}

pub struct Neighbours<'a, R> {
    graph: &'a RowTables,
    ids: &'a [R],
    /// Where each row's draws begin, and where the last one's end.
    pub indptr: Vec<i64>,
    least_work: usize,
}

impl<'a, R: Integer> Neighbours<'a, R> {
    /// Counts what each row will give.
    pub fn new(graph: &'a RowTables, ids: &'a [R], k: usize) -> Result<Self> {
        if graph.rows.inventory.is_disordered() {
            return Err(Error::Mismatch(
                "distinct draws need sorted rows with no repeated or zero entries, which these saved bytes lack",
            ));
        }
        let (mut indptr, mut end) = (zeroed(ids.len() + 1)?, 0i64);
        for (ids, ends) in ids.chunks(1 << 12).zip(indptr[1..].chunks_mut(1 << 12)) {
            for (id, place) in ids.iter().zip(ends) {
                let count = neighbours::count(&graph.rows, id.saturate(), k)?;
                end = end.checked_add(count as i64).ok_or(Error::OutOfMemory)?;
                *place = end;
            }
            interrupt::check()?;
        }
        Ok(Self { graph, ids, indptr, least_work: Self::least_work(graph, ids) })
    }

    /// Work, in draws from a small table, that tells whether a call of few draws can take long:
    /// counting and drawing may both have to read the rows whole. It is too little to start a thread.
    pub fn least_work(graph: &RowTables, ids: &[R]) -> usize {
        const LONG: usize = 1 << 16;
        let len =
            |id: &R| graph.rows.row(id.saturate()).map_or(0, |(_, grid)| grid.len().min(LONG));
        if ids.len() > 1 << 10 { LONG } else { ids.iter().map(len).sum::<usize>().min(LONG) }
    }

    /// The number of draws.
    pub fn len(&self) -> usize {
        self.indptr[self.ids.len()] as usize
    }
}

impl<R: Integer> Sampler for Neighbours<'_, R> {
    fn check(&self, range: Range) -> Result<()> {
        range.check(self.graph.rows.greatest())
    }

    fn fill_at(&self, at: Cursor, out: Output) -> Result<()> {
        let offsets = &self.indptr[at.done..];
        let count = offsets.partition_point(|&offset| offset < offsets[0] + out.len() as i64);
        let id = |number: usize| self.ids[at.done + number].saturate();
        neighbours::choose(&self.graph.rows, id, &offsets[..=count], at, out)
    }

    fn offsets(&self) -> Option<&[i64]> {
        Some(&self.indptr)
    }

    fn cost(&self) -> usize {
        32
    }

    fn work(&self, count: usize) -> usize {
        if count == 0 { 0 } else { count.saturating_mul(self.cost()).max(self.least_work) }
    }
}
