//! Weights that change, and draws that are distinct or avoid some outcomes.

mod census;
mod changes;
mod exclusions;
mod rules;

use std::fmt;
use std::num::NonZero;
use std::sync::OnceLock;

pub use exclusions::Exclusions;
pub use rules::{Rules, UrnDraws};

use self::census::Census;
use crate::error::{Error, Result};
use crate::output::{Integer, Output};
use crate::stream::{Cursor, Source, Sources, blocks_of};
use crate::tree::{LazyTree, Least, Quantiles, Tree};
use crate::weights::{self, Scale, Weight};
use crate::{sampler, threads};

/// Weights that can change, come and go between draws. A draw and a change each take O(log n).
///
/// Every draw keeps [`Table`](crate::Table)'s promise, measured against the weights that it can
/// still pick from. Draws and [`total`](Self::total) depend on the present weights alone, never on
/// the changes that led to them. An urn holds about 10 bytes an outcome, and up to twice that once
/// its length has changed.
///
/// ```
/// use aliastable::{Stream, Urn};
///
/// let (mut urn, mut stream) = (Urn::new([1, 3, 6])?, Stream::new(42));
/// urn.set(2, 0.0)?;
/// assert!(urn.draw(&mut stream)? < 2);
///
/// let mut both = [0u8; 2];
/// urn.fill_distinct(&mut stream, &mut both)?;
/// assert_eq!(both[0] + both[1], 1);
/// # Ok::<(), aliastable::Error>(())
/// ```
#[derive(Clone)]
pub struct Urn {
    tree: LazyTree,
    /// The tree's, which asking the tree for would make it sum.
    len: usize,
    census: Census,
    /// Built when it is first asked for, and from then on kept up by every write.
    least: OnceLock<Least>,
}

impl Urn {
    /// Copies non-negative weights, or references to them, in O(n). All may be zero, and there may
    /// be none.
    ///
    /// # Errors
    /// If a weight is negative, NaN or infinite, if their sum is past `f64::MAX`, if there are
    /// more than 2^31 - 1, or if memory runs out.
    pub fn new(weights: impl IntoIterator<Item: Weight>) -> Result<Self> {
        Self::from_slice(&weights::copy_any(weights)?)
    }

    /// As [`new`](Self::new), without its temporary copy of the weights.
    pub fn from_slice(weights: &[impl Weight]) -> Result<Self> {
        Tree::new(weights, Scale::Plain).map(|tree| Self {
            census: Census::of(tree.weights()),
            least: OnceLock::new(),
            len: tree.len(),
            tree: LazyTree::new(tree),
        })
    }

    /// `clone`, but running out of memory is an error.
    #[cfg(feature = "python")]
    pub(crate) fn try_clone(&self) -> Result<Self> {
        let least = self.least.get().map(Least::try_clone).transpose()?;
        let least = least.map_or_else(OnceLock::new, OnceLock::from);
        Ok(Self { tree: LazyTree::new(self.tree.try_clone()?), least, ..*self })
    }

    /// The number of outcomes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no outcomes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The present weights.
    #[inline]
    pub fn weights(&self) -> &[f64] {
        self.tree.weights()
    }

    /// The sum of the weights, in O(1).
    #[inline]
    pub fn total(&self) -> f64 {
        self.tree.total()
    }

    /// The least positive weight, or infinity if there is none. The first call takes O(n) and
    /// about a byte an outcome, and later ones O(1).
    ///
    /// # Errors
    /// If memory runs out.
    pub fn min_weight(&self) -> Result<f64> {
        let least = match self.least.get() {
            Some(least) => least,
            None => Least::new(&self.tree).map(|least| self.least.get_or_init(|| least))?,
        };
        Ok(least.value(&self.tree))
    }

    #[cfg(feature = "python")]
    pub(crate) fn knows_min_weight(&self) -> bool {
        self.least.get().is_some()
    }

    /// The bytes that the urn holds.
    pub fn nbytes(&self) -> usize {
        size_of::<Self>() + self.tree.heap_bytes() + self.least.get().map_or(0, Least::heap_bytes)
    }

    /// One draw, at the stream's next position.
    ///
    /// # Errors
    /// [`Error::AllZero`] or [`Error::EndOfStream`].
    #[inline]
    pub fn draw(&self, stream: &mut impl Source) -> Result<usize> {
        self.check_total()?;
        let at = stream.reserve(1)?.0;
        Ok(self.draw_at(at))
    }

    /// One draw from an urn whose total is positive, in a series that will use the next position.
    #[inline(always)]
    pub(crate) fn draw_at(&self, at: Cursor) -> usize {
        self.tree.foresee(|| at.key.further(at.position + 1, 0));
        self.tree.draw(|number| at.key.further(at.position, number)) as usize
    }

    /// One draw from any `rand` generator, as accurate as one from a stream.
    ///
    /// # Errors
    /// [`Error::AllZero`], which leaves `rng` untouched.
    #[inline]
    pub fn draw_rng(&self, rng: &mut (impl rand::Rng + ?Sized)) -> Result<usize> {
        self.draw_with(blocks_of(rng))
    }

    /// One draw from the numbered blocks that `further` gives. An error comes before it is called.
    #[inline]
    pub(crate) fn draw_with(&self, further: impl FnMut(u64) -> u128) -> Result<usize> {
        self.check_total().map(|()| self.tree.draw(further) as usize)
    }

    /// Fills `out` with what [`draw`](Self::draw) would give, on this thread.
    ///
    /// # Errors
    /// As [`fill_by`](Self::fill_by).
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
        self.fill_by(stream, &Rules::default(), out, threads)
    }

    /// Fills `out` with distinct draws, in the order drawn, each in proportion to the weights left.
    /// The urn does not change.
    ///
    /// # Errors
    /// As [`fill_by`](Self::fill_by).
    pub fn fill_distinct<T: Integer>(
        &self,
        stream: &mut impl Sources,
        out: &mut [T],
    ) -> Result<()> {
        let rules = Rules { row_len: out.len(), distinct: true, ..Rules::default() };
        self.fill_by(stream, &rules, out, threads::ONE)
    }

    /// Fills `out` with rows of draws that follow `rules`.
    ///
    /// # Errors
    /// If `out` is not whole rows, if `T` cannot hold `len() - 1`, if an excluded outcome is out of
    /// range, if a row has too few outcomes left, or [`Error::EndOfStream`]. None of these touches
    /// the stream or `out`.
    pub fn fill_by<T: Integer>(
        &self,
        stream: &mut impl Sources,
        rules: &Rules,
        out: &mut [T],
        threads: Option<NonZero<usize>>,
    ) -> Result<()> {
        sampler::fill(&UrnDraws::new(self, rules, out.len())?, stream, out, threads)
    }

    /// The inverse of the cumulative distribution, on the exact value of `u`. A boundary belongs
    /// to the later outcome, and an outcome whose weight is zero is never given.
    ///
    /// # Errors
    /// [`Error::NotAShare`] unless `u` is in [0, 1], or [`Error::AllZero`].
    pub fn quantile(&self, u: f64) -> Result<usize> {
        let mut outcome = [0];
        self.fill_quantiles(&[u], &mut outcome).map(|()| outcome[0])
    }

    /// Fills `out` with the [`quantile`](Self::quantile) of each of `u`. That takes O(log n) each,
    /// and one pass over the weights if any lies on a boundary and the weights' sums are rounded.
    ///
    /// # Errors
    /// Also if the lengths differ, or `T` cannot hold `len() - 1`.
    pub fn fill_quantiles<T: Integer>(&self, u: &[f64], out: &mut [T]) -> Result<()> {
        T::RANGE.check_len(self.len())?;
        if u.len() != out.len() {
            return Err(Error::Mismatch("out must be as long as u"));
        }
        self.quantiles(u)?.fill_from(0, Output::new(out))
    }

    pub(crate) fn quantiles<'a>(&'a self, u: &'a [f64]) -> Result<Quantiles<'a>> {
        self.check_total().map(|()| Quantiles::new(&self.tree, self.census.grain(), u))
    }

    #[inline]
    pub(crate) fn check_total(&self) -> Result<()> {
        if self.total() > 0.0 { Ok(()) } else { Err(Error::AllZero) }
    }
}

/// An urn with no outcomes.
impl Default for Urn {
    fn default() -> Self {
        Self::from_slice(&[0u8; 0]).expect("there is memory for an empty urn")
    }
}

/// Two urns are equal if their weights are.
impl PartialEq for Urn {
    fn eq(&self, other: &Self) -> bool {
        self.weights() == other.weights()
    }
}

impl fmt::Debug for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, total) = (self.len(), self.total());
        f.debug_struct("Urn").field("len", &len).field("total", &total).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use super::*;
    use crate::interrupt;

    fn looks_for_an_interrupt<T>(work: impl FnOnce() -> Result<T>) -> usize {
        let looks = Rc::new(Cell::new(0));
        let counter = looks.clone();
        let watch = move || {
            counter.set(counter.get() + 1);
            Ok(())
        };
        interrupt::watched(watch, work).unwrap();
        looks.get()
    }

    #[test]
    fn every_pass_over_exclusions_or_ties_looks_for_interrupts() {
        let shuffled: Vec<u32> =
            (0..1 << 21).map(|i: u32| i.wrapping_mul(1_299_709) % (1 << 21)).collect();
        let indptr: Vec<usize> = (0..=shuffled.len()).step_by(64).collect();
        // Eight looks a pass: one to copy, one to drop repeats, and one or more to sort.
        assert!(looks_for_an_interrupt(|| Exclusions::for_rows(&indptr, &shuffled)) >= 3 * 8);
        assert!(looks_for_an_interrupt(|| Exclusions::new(&shuffled)) >= 5 * 8);

        let (urn, mut out) = (Urn::new([0.1; 2]).unwrap(), [0u8; 4096]);
        assert!(looks_for_an_interrupt(|| urn.fill_quantiles(&[0.5; 4096], &mut out)) >= 16);
    }
}
