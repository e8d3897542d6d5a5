//! The public table types.

mod classes;
mod lookup;
mod masses;

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;

use once_cell::race::OnceBox;
use rand::distr::Distribution;

pub use classes::{CondensedTable, RobinHood, SquareHistogram, Vose};
pub use masses::Cumulative;

use crate::build::digits::{self, Share};
use crate::build::{robin_hood, vose};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::grid::Grid;
use crate::interrupt;
use crate::kernel::{Columns, Digits, Exact};
use crate::memory::zeroed;
use crate::output::{Integer, Output, Range};
use crate::sampler::{self, Sampler};
use crate::stream::{Cursor, Field, Source, Sources, fields_of};
use crate::threads;
use crate::weights::{self, Scale, Weight, logs};

/// Up to this many draws, clearing a tile takes longer than drawing one by one.
const FEW: usize = 24;

/// How a table was built: which of the four types it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named for its type")]
pub enum Method {
    // The numbers are those of the saved format.
    Vose = 1,
    RobinHood = 2,
    SquareHistogram = 3,
    CondensedTable = 4,
}

impl Method {
    pub(crate) fn exact(self) -> Exact {
        match self {
            Self::Vose | Self::RobinHood => Exact::Cold,
            Self::SquareHistogram | Self::CondensedTable => Exact::Bounds,
        }
    }

    pub(crate) fn name(self) -> &'static str {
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
/// never drawn. A table is immutable, and its clones share its memory. Two are equal if they
/// have the same method and cells, and so the same draws.
#[derive(Clone)]
pub struct Table {
    pub(crate) parts: Arc<Parts>,
    /// The saved format's flag, which the core only passes on.
    pub(crate) flag: bool,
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
    pub(crate) fn new(
        method: Method,
        weights: impl IntoIterator<Item: Weight>,
        scale: Scale,
    ) -> Result<Self> {
        let (grid, weights) = weights::copy(weights)?;
        Self::build(method, grid, bytemuck::cast_vec(weights), scale)
    }

    /// `buffer` holds the weights, then their masses, then the cells.
    fn build(method: Method, grid: Grid, mut buffer: Vec<u64>, scale: Scale) -> Result<Self> {
        vectorised!(simd => {
            if scale.is_log() {
                logs::exponentiate(simd, bytemuck::cast_slice_mut(&mut buffer))?;
            }
            weights::quantise(grid, &mut buffer)?;
            interrupt::check()?;
            let (mut digits, mut scratch) = (None, zeroed(grid.len())?);
            match method {
                Method::Vose => vose::build(simd, grid, &mut buffer, &mut scratch),
                Method::RobinHood | Method::SquareHistogram => robin_hood::build(grid, &mut buffer)?,
                Method::CondensedTable => {
                    digits = Some(Digits::new(digits::split(grid, &mut buffer)?, grid.len())?);
                    robin_hood::build(grid, &mut buffer)?;
                }
            }
            interrupt::check()?;
            let columns = Columns::new(grid, buffer, &mut scratch, method.exact())?;
            Ok(Self::assemble(method, columns, digits))
        })
    }

    pub(crate) fn assemble(method: Method, columns: Columns, digits: Option<Digits>) -> Self {
        let cumulative = OnceBox::new();
        Self { parts: Arc::new(Parts { method, columns, digits, cumulative }), flag: false }
    }

    /// How the table was built.
    pub fn method(&self) -> Method {
        self.parts.method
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
        let (at, reader) = stream.reserve(1).expect("the stream has a position to give");
        // A stream knows its coming words, so a large table's cell can be on its way early.
        self.parts.columns.prefetch(reader.guess_word(at.position + 8));
        self.draw_with(
            #[inline(always)]
            |field| reader.read(at.key, field, at.position),
        )
    }

    /// Fills `out` with draws, on this thread. It gives what [`draw`](Self::draw) would.
    ///
    /// # Errors
    /// If `T` cannot hold `len() - 1`, or the stream would pass its end. Neither error touches
    /// the stream or `out`.
    pub fn fill<T: Integer>(&self, stream: &mut impl Sources, out: &mut [T]) -> Result<()> {
        self.fill_parallel(stream, out, threads::ONE)
    }

    /// The same as [`fill`](Self::fill), on up to `threads` threads if `out` is long enough to
    /// gain. `None` stands for the process's CPUs, capped by `OMP_NUM_THREADS`.
    pub fn fill_parallel<T: Integer>(
        &self,
        stream: &mut impl Sources,
        out: &mut [T],
        threads: Option<NonZero<usize>>,
    ) -> Result<()> {
        sampler::fill(self, stream, out, threads)
    }

    /// One draw from the bits that `read` gives.
    #[inline(always)]
    pub(crate) fn draw_with(&self, read: impl FnMut(Field) -> u64) -> usize {
        let columns = &self.parts.columns;
        match &self.parts.digits {
            None => columns.draw(read) as usize,
            Some(digits) => digits.draw(columns, read) as usize,
        }
    }

    fn fill_few(&self, at: Cursor, out: Output) {
        let Cursor { key, position: start, .. } = at;
        let (mut blocks, mut draws) = ([[0; 16]; 2 * FEW / 4 + 1], [0; FEW]);
        // Small calls come in series, so a table too large for the cache fetches for the next too.
        // A call at the first position often has a key of its own, and no next.
        let count = out.len() * if self.len() > 1 << 20 && start > 0 { 2 } else { 1 };
        let words = key.read_many(Field::Word, start, count, &mut blocks).chunks_exact(4);
        let words = words.map(|word| Field::Word.value(word));
        words.clone().for_each(|word| self.parts.columns.prefetch(word as u32));
        for ((position, word), draw) in (start..).zip(words).zip(&mut draws[..out.len()]) {
            *draw = self.draw_with(
                #[inline(always)]
                |field| match field {
                    Field::Word => word,
                    _ => key.read(field, position),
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

impl Sampler for Table {
    #[inline]
    fn check(&self, range: Range) -> Result<()> {
        range.check_len(self.len())
    }

    fn fill_at(&self, at: Cursor, out: Output) -> Result<()> {
        let columns = &self.parts.columns;
        match &self.parts.digits {
            _ if out.len() <= FEW => self.fill_few(at, out),
            None => columns.fill(at, out),
            Some(digits) => digits.fill(columns, at, out),
        }
        Ok(())
    }

    #[inline]
    fn cost(&self) -> usize {
        // A larger table is in a slower cache.
        1 + (self.len() >> 19).min(7)
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        (self.method(), self.shares()) == (other.method(), other.shares())
            && self.parts.columns == other.parts.columns
    }
}

impl Distribution<usize> for Table {
    #[inline]
    fn sample<R: rand::Rng + ?Sized>(&self, rng: &mut R) -> usize {
        self.draw_with(fields_of(rng))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.parts.method.name()).field("len", &self.len()).finish_non_exhaustive()
    }
}
