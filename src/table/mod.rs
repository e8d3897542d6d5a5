//! The public table types.

mod build_rows;
mod classes;
mod lookup;
mod masses;
mod rows;

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;

use once_cell::race::OnceBox;
use rand::distr::Distribution;

pub use build_rows::check_offsets;
pub use classes::{CondensedTable, RobinHood, SquareHistogram, Vose};
pub use masses::Cumulative;
pub use rows::RowTables;

use crate::build::digits::{self, Share};
use crate::build::{robin_hood, vose};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::grid::Grid;
use crate::kernel::{Columns, Digits, Exact, Integer, Output, threads};
use crate::memory::{collect, zeroed};
use crate::stream::{Key, Lane, Source, lanes_of};
use crate::weights::{self, Weight};

/// Up to this many draws, clearing a tile takes longer than drawing one by one.
const FEW: usize = 24;

/// How a table was built. The numbers are those of the saved format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Vose = 1,
    RobinHood = 2,
    SquareHistogram = 3,
    CondensedTable = 4,
}

impl Method {
    pub fn exact(self) -> Exact {
        match self {
            Self::Vose | Self::RobinHood => Exact::Cold,
            Self::SquareHistogram | Self::CondensedTable => Exact::Bounds,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Vose => "Vose",
            Self::RobinHood => "RobinHood",
            Self::SquareHistogram => "SquareHistogram",
            Self::CondensedTable => "CondensedTable",
        }
    }
}

/// Any of [`Vose`], [`RobinHood`], [`SquareHistogram`] and [`CondensedTable`], which all
/// dereference and convert to it.
///
/// Each probability is within `1e-14 * p + 1e-18` of `p = weight / total`, and a zero weight is
/// never drawn. A table is immutable, and its clones share its memory.
#[derive(Clone)]
pub struct Table {
    pub(crate) parts: Arc<Parts>,
    /// The saved format's note that the outcomes had labels, which Rust only passes on.
    pub(crate) had_labels: bool,
}

pub struct Parts {
    pub method: Method,
    /// The whole of an alias table; a condensed table's leftover.
    pub columns: Columns,
    pub digits: Option<Digits>,
    /// Lock-free, so that a child forked during the first use does not wait for it.
    pub cumulative: OnceBox<Cumulative>,
}

impl Table {
    pub(crate) fn new<W: Weight>(method: Method, weights: &[W]) -> Result<Self> {
        let grid = Grid::new(weights.len())?;
        Self::build(method, grid, collect(weights.iter().map(weights::slot))?)
    }

    /// `slots` holds the weights, then their masses, then the cells.
    fn build(method: Method, grid: Grid, mut slots: Vec<u64>) -> Result<Self> {
        vectorised!(simd => {
            weights::quantise(grid, &mut slots)?;
            let (mut digits, mut scratch) = (None, zeroed(grid.len())?);
            match method {
                Method::Vose => vose::build(simd, grid, &mut slots, &mut scratch),
                Method::RobinHood | Method::SquareHistogram => robin_hood::build(grid, &mut slots)?,
                Method::CondensedTable => {
                    digits = Some(Digits::new(digits::split(grid, &mut slots)?, grid.len())?);
                    robin_hood::build(grid, &mut slots)?;
                }
            }
            let columns = Columns::new(grid, slots, &mut scratch, method.exact())?;
            Ok(Self::assemble(method, columns, digits))
        })
    }

    pub(crate) fn assemble(method: Method, columns: Columns, digits: Option<Digits>) -> Self {
        let cumulative = OnceBox::new();
        Self { parts: Arc::new(Parts { method, columns, digits, cumulative }), had_labels: false }
    }

    /// The number of outcomes, which is never 0.
    #[expect(clippy::len_without_is_empty)]
    #[inline]
    pub fn len(&self) -> usize {
        self.parts.columns.grid().len()
    }

    /// The bytes that the table holds, apart from what a [`BitSource`](crate::BitSource) caches.
    pub fn nbytes(&self) -> usize {
        let digits = self.parts.digits.as_ref().map_or(0, Digits::heap_bytes);
        size_of::<Parts>() + self.parts.columns.heap_bytes() + digits
    }

    /// One draw, at the stream's next position.
    ///
    /// # Panics
    /// If the stream has reached its end, position 2^63.
    #[inline(always)]
    pub fn draw(&self, stream: &mut impl Source) -> usize {
        let (reader, position) = stream.reserve_one();
        // A stream knows its coming words, so a large table's cell can be on its way early.
        self.parts.columns.prefetch(reader.guess_word(position + 8));
        self.draw_with(
            #[inline(always)]
            |lane| reader.read(lane, position),
        )
    }

    /// Fills `out` with draws, on this thread. It gives what [`draw`](Self::draw) would.
    ///
    /// # Errors
    /// If `T` cannot hold `len() - 1`, or the stream would pass its end. Neither error touches
    /// the stream or `out`.
    pub fn fill<T: Integer>(&self, stream: &mut impl Source, out: &mut [T]) -> Result<()> {
        self.fill_parallel(stream, out, NonZero::new(1))
    }

    /// The same as [`fill`](Self::fill), on up to `threads` threads if `out` is long enough to
    /// gain. `None` stands for the process's CPUs, capped by `OMP_NUM_THREADS`.
    pub fn fill_parallel<T: Integer>(
        &self,
        stream: &mut impl Source,
        out: &mut [T],
        threads: Option<NonZero<usize>>,
    ) -> Result<()> {
        T::RANGE.check(self.len() as i64 - 1)?;
        let (reader, start) = stream.reserve(out.len())?;
        let (key, threads) = (reader.key(), threads::count(threads, out.len()));
        let fill = |offset, out: Output| {
            self.fill_at(key, start + offset, out);
            Ok(())
        };
        threads::fill(Output::new(out), threads, fill, || Ok(()))
    }

    /// One draw from the bits that `read` gives.
    #[inline(always)]
    pub(crate) fn draw_with(&self, read: impl FnMut(Lane) -> u64) -> usize {
        let columns = &self.parts.columns;
        match &self.parts.digits {
            None => columns.draw(read) as usize,
            Some(digits) => digits.draw(columns, read) as usize,
        }
    }

    /// The draws for the positions from `start` on.
    pub(crate) fn fill_at(&self, key: &Key, start: u64, out: Output) {
        let columns = &self.parts.columns;
        match &self.parts.digits {
            _ if out.len() <= FEW => self.fill_few(key, start, out),
            None => columns.fill(key, start, out),
            Some(digits) => digits.fill(columns, key, start, out),
        }
    }

    fn fill_few(&self, key: &Key, start: u64, out: Output) {
        let (mut blocks, mut draws) = ([[0; 16]; 2 * FEW / 4 + 1], [0; FEW]);
        // Small calls come in series, so a table too large for the cache fetches for the next too.
        let count = out.len() * if self.len() > 1 << 20 { 2 } else { 1 };
        let words = key.read_many(Lane::Word, start, count, &mut blocks).chunks_exact(4);
        let words = words.map(|word| Lane::Word.value(word));
        words.clone().for_each(|word| self.parts.columns.prefetch(word as u32));
        for ((position, word), draw) in (start..).zip(words).zip(&mut draws[..out.len()]) {
            *draw = self.draw_with(
                #[inline(always)]
                |lane| match lane {
                    Lane::Word => word,
                    _ => key.read(lane, position),
                },
            ) as u32;
        }
        out.store(&draws);
    }

    /// The digits of a condensed table; none for the others.
    pub(crate) fn shares(&self) -> &[Share] {
        self.parts.digits.as_ref().map_or(&[], Digits::shares)
    }
}

impl Distribution<usize> for Table {
    #[inline]
    fn sample<R: rand::Rng + ?Sized>(&self, rng: &mut R) -> usize {
        self.draw_with(lanes_of(rng))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.parts.method.name()).field("len", &self.len()).finish_non_exhaustive()
    }
}
