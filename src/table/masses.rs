//! Recovering from a table's cells what it draws with.

use std::ops::Range;

use super::Table;
use crate::build::digits::SLOTS;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::kernel::Digits;
use crate::memory::{collect, zeroed};

impl Table {
    /// The probabilities that the table really draws with, recovered from its cells in O(n).
    ///
    /// # Errors
    /// If memory runs out.
    pub fn probabilities(&self) -> Result<Vec<f64>> {
        let slots = self.parts.digits.as_ref().map_or(1, |_| SLOTS);
        let total = self.parts.columns.grid().total() as f64 * f64::from(slots);
        collect(self.masses()?.map(|mass| mass as f64 / total))
    }

    /// The textbook's table U: the chance that each column gives its own outcome, rounded down.
    ///
    /// # Errors
    /// For a [`CondensedTable`](crate::CondensedTable), which has none, or if memory runs out.
    pub fn accept(&self) -> Result<Vec<f64>> {
        self.per_column(|grid, column, cell| {
            let tickets = grid.own_tickets(column, cell);
            // Rounded down, so that only a full column shows as 1.
            let nearest = tickets as f64;
            let own = if nearest as u64 > tickets { nearest.next_down() } else { nearest };
            own / grid.height() as f64
        })
    }

    /// The table K: the outcome that each column gives otherwise, or its own if it is full.
    /// It has the errors of [`accept`](Self::accept).
    pub fn alias(&self) -> Result<Vec<usize>> {
        self.per_column(|grid, _, cell| grid.alias(cell) as usize)
    }

    /// `value(grid, column, cell)` for every column.
    pub(crate) fn per_column<T>(&self, value: impl Fn(Grid, usize, u64) -> T) -> Result<Vec<T>> {
        let (columns, None) = (&self.parts.columns, &self.parts.digits) else {
            return Err(Error::Mismatch("a CondensedTable has no tables U and K"));
        };
        collect((0..self.len()).map(|column| value(columns.grid(), column, columns.cell(column))))
    }

    pub(crate) fn cumulative(&self) -> Result<&Cumulative> {
        let build = || Cumulative::new(self.masses()?).map(Box::new);
        self.parts.cumulative.get_or_try_init(build)
    }

    /// Integers in exact proportion to the outcomes' probabilities.
    fn masses(&self) -> Result<impl ExactSizeIterator<Item = u128>> {
        let (columns, digits) = (&self.parts.columns, self.parts.digits.as_ref());
        let grid = columns.grid();
        let tickets = grid.masses(|column| columns.cell(column))?;
        let spare_slots = digits.map_or(1, Digits::spare_slots);
        let mut shares = self.shares().iter().peekable();
        Ok((0..grid.len() as u32).zip(tickets).map(move |(outcome, tickets)| {
            let slots =
                shares.next_if(|share| share.outcome == outcome).map_or(0, |share| share.slots);
            u128::from(slots) * u128::from(grid.total())
                + u128::from(spare_slots) * u128::from(tickets)
        }))
    }
}

/// A table's masses, summed up. Recycling within an alias cell would cost the cell's entropy
/// and not the outcome's.
pub struct Cumulative {
    /// Outcome `i` owns the units `sums[i]..sums[i + 1]`.
    sums: Vec<u128>,
    /// The owner of every `1 << shift`-th unit, which narrows a search to a few outcomes.
    guide: Vec<u32>,
    shift: u32,
    /// What the likeliest outcome costs.
    pub fewest_bits: f64,
}

impl Cumulative {
    pub fn new(masses: impl ExactSizeIterator<Item = u128>) -> Result<Self> {
        let len = masses.len();
        let (mut sums, mut greatest) = (zeroed::<u128>(len + 1)?, 0);
        for (outcome, mass) in masses.enumerate() {
            sums[outcome + 1] = sums[outcome] + mass;
            greatest = mass.max(greatest);
        }
        let total = sums[len];
        let shift = (total / len as u128).max(1).ilog2();
        let (mut guide, mut owner) = (zeroed((total >> shift) as usize + 2)?, 0);
        for (step, entry) in guide.iter_mut().enumerate() {
            while owner + 1 < len && sums[owner + 1] <= (step as u128) << shift {
                owner += 1;
            }
            *entry = owner as u32;
        }
        let fewest_bits = (total as f64 / greatest as f64).log2();
        Ok(Self { sums, guide, shift, fewest_bits })
    }

    #[inline]
    pub fn total(&self) -> u128 {
        self.sums[self.sums.len() - 1]
    }

    /// The units that `outcome` owns.
    #[inline]
    pub fn units(&self, outcome: usize) -> Range<u128> {
        self.sums[outcome]..self.sums[outcome + 1]
    }

    #[inline]
    pub fn owner(&self, unit: u128) -> usize {
        let step = (unit >> self.shift) as usize;
        let (first, last) = (self.guide[step] as usize, self.guide[step + 1] as usize);
        first + self.sums[first + 1..last + 1].partition_point(|&start| start <= unit)
    }
}
