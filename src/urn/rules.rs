//! One call's draws from an urn.

use super::{Exclusions, Urn};
use crate::error::{Error, Result};
use crate::interrupt;
use crate::output::{Output, Range};
use crate::sampler::Sampler;
use crate::stream::Cursor;
use crate::tree::{Dealer, Stock};

/// What the draws of [`Urn::fill_by`] must follow. The default is independent draws.
///
/// A row depends on the weights, its exclusions, the seed and its first position alone, and its
/// first draws are the same for any greater length.
///
/// ```
/// use aliastable::{Exclusions, Rules, Stream, Urn};
///
/// // Two different items for each of two users, who have seen item 0 and items 1 and 3.
/// let exclude = Exclusions::for_rows(&[0, 1, 3], &[0, 1, 3])?;
/// let (rules, mut items) = (Rules { row_len: 2, distinct: true, exclude }, [0u32; 4]);
/// Urn::new([4, 3, 2, 1])?.fill_by(&mut Stream::new(42), &rules, &mut items, None)?;
/// assert_eq!(items[2] + items[3], 2);
/// # Ok::<(), aliastable::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Rules {
    /// The draws in a row.
    pub row_len: usize,
    /// Whether the draws of a row must differ. They come in the order drawn, each in proportion to
    /// the weights left.
    pub distinct: bool,
    /// What the draws must avoid.
    pub exclude: Exclusions,
}

impl Default for Rules {
    fn default() -> Self {
        Self { row_len: 1, distinct: false, exclude: Exclusions::default() }
    }
}

pub struct UrnDraws<'a> {
    urn: &'a Urn,
    rules: &'a Rules,
    /// What every row draws from, unless each has its own exclusions.
    shared: Option<Stock<'a>>,
}

impl<'a> UrnDraws<'a> {
    /// Checks that `count` draws can follow the rules.
    pub fn new(urn: &'a Urn, rules: &'a Rules, count: usize) -> Result<Self> {
        let Rules { row_len, distinct, ref exclude } = *rules;
        exclude.check(urn.len())?;
        if !count.is_multiple_of(row_len)
            || exclude.rows().is_some_and(|rows| rows.saturating_mul(row_len) != count)
        {
            return Err(Error::Mismatch(
                "out must hold whole rows, as many as the exclusions have",
            ));
        }
        if count == 0 {
            return Ok(Self { urn, rules, shared: None });
        }
        urn.check_total()?;
        let wanted = if distinct { row_len } else { 1 };
        for row in 0..exclude.rows().unwrap_or(1) {
            let excluded = exclude.of_row(row);
            if urn.census.positive().saturating_sub(excluded.len()) < wanted {
                if row % 1024 == 0 {
                    interrupt::check()?;
                }
                let is_positive = |&&outcome: &&u32| urn.weights()[outcome as usize].to_bits() != 0;
                let left = urn.census.positive() - excluded.iter().filter(is_positive).count();
                if left < wanted {
                    return Err(Error::TooFew { row: exclude.rows().map(|_| row), wanted, left });
                }
            }
        }
        let mut shared = None;
        if exclude.rows().is_none() {
            // Each row of distinct draws may repeat the work of excluding, unless that was a copy.
            let uses = count.saturating_add((count / wanted).saturating_mul(exclude.count()));
            let stock = shared.insert(Stock::new(&urn.tree, exclude.count(), uses)?);
            stock.exclude(exclude.of_row(0), if distinct { uses } else { count });
        }
        Ok(Self { urn, rules, shared })
    }
}

impl Sampler for UrnDraws<'_> {
    fn check(&self, range: Range) -> Result<()> {
        range.check_len(self.urn.len())
    }

    fn fill_at(&self, at: Cursor, out: Output) -> Result<()> {
        let (tree, Rules { row_len, distinct, exclude }) = (&self.urn.tree, self.rules);
        let (count, distinct) = (out.len(), distinct.then_some(*row_len).filter(|&len| len > 1));
        let dealer = &mut Dealer::new(tree.len(), distinct, count)?;
        if let (Some(stock), None) = (&self.shared, distinct) {
            return dealer.fill(stock, at, out);
        }
        let first_row = at.done / row_len;
        let most = match self.shared {
            Some(_) => 0,
            None => (0..count / row_len)
                .map(|row| exclude.of_row(first_row + row).len())
                .max()
                .unwrap_or(0),
        };
        let mut own = Stock::new(tree, most, count + most)?;
        for (done, out) in out.pieces(*row_len) {
            let stock = self.shared.as_ref().unwrap_or_else(|| {
                own.exclude(exclude.of_row(first_row + done / row_len), *row_len);
                &own
            });
            if distinct.is_some() {
                dealer.fill_distinct(stock, at.skip(done), out)?;
            } else {
                dealer.fill(stock, at.skip(done), out)?;
            }
        }
        Ok(())
    }

    fn run_len(&self) -> usize {
        if self.rules.distinct || self.shared.is_none() { self.rules.row_len.max(1) } else { 1 }
    }

    fn cost(&self) -> usize {
        let exclude = &self.rules.exclude;
        let each_row = exclude.count() / exclude.rows().unwrap_or(1).max(1);
        32 + if self.shared.is_none() { 4 * each_row / self.run_len() } else { 0 }
    }
}
