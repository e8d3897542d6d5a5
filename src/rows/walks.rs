//! Whole walks on the graph that the rows describe.

use std::num::NonZero;

use super::RowTables;
use crate::error::{Error, Result};
use crate::kernel::walks::{self, Bias, CROWD};
use crate::output::{Integer, Output, Range};
use crate::sampler::{self, Sampler};
use crate::stream::{Cursor, Sources};
use crate::threads;

/// The bias of a walk that has come from node t to node v, as in node2vec. Each number is from 1e-6
/// to 1e6, and the default of 1 and 1 is no bias.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node2Vec {
    /// Divides the probability of the edge from v back to t.
    pub p: f64,
    /// Divides that of each other edge from v, to a node that t has no edge to.
    pub q: f64,
}

impl Default for Node2Vec {
    fn default() -> Self {
        Self { p: 1.0, q: 1.0 }
    }
}

impl RowTables {
    /// Fills `out` with a walk of `out.len() / starts.len()` nodes from each of `starts` in turn, on
    /// this thread. A walk begins with its start, and after a dead end it holds -1.
    ///
    /// ```
    /// use aliastable::{Node2Vec, RowTables, Stream};
    ///
    /// let path = RowTables::from_dense([0, 1, 0, 0, 0, 1, 0, 0, 0], 3)?;
    /// let mut walk = [0i32; 4];
    /// path.fill_walks(&mut Stream::new(42), &[0], Node2Vec { p: 2.0, q: 0.5 }, &mut walk)?;
    /// assert_eq!(walk, [0, 1, 2, -1]);
    /// # Ok::<(), aliastable::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths do not divide, if `T` is unsigned or too narrow, if a start or a possible
    /// draw is not a row, or if `bias` is out of range. None of these touches the stream or `out`.
    pub fn fill_walks<R: Integer, T: Integer>(
        &self,
        stream: &mut impl Sources,
        starts: &[R],
        bias: Node2Vec,
        out: &mut [T],
    ) -> Result<()> {
        self.fill_walks_parallel(stream, starts, bias, out, threads::ONE)
    }

    /// The same as [`fill_walks`](Self::fill_walks), with `threads` as in
    /// [`Table::fill_parallel`](crate::Table::fill_parallel).
    pub fn fill_walks_parallel<R: Integer, T: Integer>(
        &self,
        stream: &mut impl Sources,
        starts: &[R],
        bias: Node2Vec,
        out: &mut [T],
        threads: Option<NonZero<usize>>,
    ) -> Result<()> {
        let length = sampler::each(starts.len(), out)?;
        sampler::fill(&Walks::new(self, starts, length, bias)?, stream, out, threads)
    }
}

pub struct Walks<'a, R> {
    graph: &'a RowTables,
    starts: &'a [R],
    length: usize,
    bias: Bias,
}

impl<'a, R: Integer> Walks<'a, R> {
    pub fn new(
        graph: &'a RowTables,
        starts: &'a [R],
        length: usize,
        Node2Vec { p, q }: Node2Vec,
    ) -> Result<Self> {
        let rows = graph.len();
        let fault = if !(1e-6..=1e6).contains(&p) {
            "p must be from 1e-6 to 1e6"
        } else if !(1e-6..=1e6).contains(&q) {
            "q must be from 1e-6 to 1e6"
        } else if !graph.rows.entries.has_indices {
            "walks need draws that are rows, but these are edge numbers: build with indices"
        } else if graph.rows.greatest() >= rows.max(1) as i64 || rows as u64 > 1 << 32 {
            "walks need draws that are rows, but a column lies past the last row"
        } else if graph.rows.inventory.is_disordered() {
            "walks need sorted rows with no repeated or zero entries, which these saved bytes lack"
        } else {
            let mut ids = starts.iter().map(|start| start.saturate());
            return match ids.find(|id| !(0..rows as i64).contains(id)) {
                Some(row) => Err(Error::NoSuchRow { row, rows }),
                None => Ok(Self { graph, starts, length, bias: Bias::new(p, q) }),
            };
        };
        Err(Error::Mismatch(fault))
    }
}

impl<R: Integer> Sampler for Walks<'_, R> {
    fn check(&self, range: Range) -> Result<()> {
        match range.signed {
            true => range.check_len(self.graph.len()),
            false => Err(Error::Mismatch("walks need a signed dtype, for the -1 after a dead end")),
        }
    }

    fn fill_at(&self, at: Cursor, out: Output) -> Result<()> {
        let starts = self.starts[at.done / self.length..].iter().map(|start| start.saturate());
        walks::walk(&self.graph.rows, self.bias, starts, self.length, at, out)
    }

    fn run_len(&self) -> usize {
        self.length.max(1)
    }

    fn runs_together(&self) -> usize {
        2 * CROWD
    }

    fn cost(&self) -> usize {
        let longest_row = self.graph.rows.entries.len().min(self.graph.len()) as u32;
        64 * self.bias.spread().min(walks::most_tries(longest_row).into()) as usize
    }
}
