//! Writing, adding and removing an urn's weights. Each change is all or nothing.

use super::Urn;
use crate::error::{Error, Result};
use crate::memory::{collect, zeroed};
use crate::output::Integer;
use crate::tree::Least;
use crate::weights::{self, Scale, Weight};

impl Urn {
    /// Sets one weight.
    ///
    /// # Errors
    /// As [`set_many`](Self::set_many).
    #[inline]
    pub fn set(&mut self, outcome: usize, weight: impl Weight) -> Result<()> {
        self.write_one(self.outcome(outcome)?, weight.to_f64())
    }

    /// Sets the weight of each of `outcomes`, faster than one by one. Of equal ones the last wins.
    ///
    /// # Errors
    /// If the lengths differ, an outcome is out of range, a weight is negative, NaN or infinite,
    /// or the total would be past `f64::MAX`. The urn is then unchanged.
    pub fn set_many(&mut self, outcomes: &[impl Integer], weights: &[impl Weight]) -> Result<()> {
        if outcomes.len() != weights.len() {
            return Err(Error::Mismatch("there must be one weight for each outcome"));
        }
        let mut checked = zeroed(outcomes.len())?;
        for (checked, &outcome) in checked.iter_mut().zip(outcomes) {
            *checked = self.outcome(outcome)?;
        }
        self.write(&checked, &mut collect(weights.iter().map(Weight::to_f64))?)
    }

    /// Adds an outcome at the end, and returns its index. That takes O(log n), amortised, and
    /// pushes with no other call between them take O(1) each.
    ///
    /// ```
    /// use aliastable::Urn;
    ///
    /// let mut urn = Urn::default();
    /// urn.extend([4, 2])?;
    /// assert_eq!(urn.push(1)?, 2);
    /// assert_eq!(urn.swap_remove(0)?, 4.0);
    /// assert_eq!(urn.weights(), [1.0, 2.0]);
    /// # Ok::<(), aliastable::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`extend`](Self::extend).
    #[inline]
    pub fn push(&mut self, weight: impl Weight) -> Result<usize> {
        // Adding zero turns a negative zero into a zero.
        let (outcome, weight) = (self.len, weight.to_f64() + 0.0);
        Scale::Plain.judge([weight])?;
        if self.least.get_mut().is_none() && self.tree.try_push(weight) {
            self.census.replace(0.0, weight);
            self.len += 1;
            return Ok(outcome);
        }
        self.grow_by(1, |urn| urn.write_one(outcome as u32, weight)).map(|()| outcome)
    }

    /// Adds outcomes at the end, faster than one by one.
    ///
    /// # Errors
    /// As [`new`](Self::new), where a bad weight's index is its place among `weights`. The urn is
    /// then unchanged.
    pub fn extend(&mut self, weights: impl IntoIterator<Item: Weight>) -> Result<()> {
        self.append(&mut weights::copy_any(weights)?)
    }

    /// Removes an outcome and returns its weight. The last outcome moves to its index, as in
    /// [`Vec::swap_remove`]. That takes O(log n), amortised.
    ///
    /// # Errors
    /// If the outcome is out of range, or the sum in its new order rounds to past `f64::MAX`. The
    /// urn is then unchanged.
    pub fn swap_remove(&mut self, outcome: usize) -> Result<f64> {
        let (outcome, len) = (self.outcome(outcome)?, self.len() - 1);
        let weight = self.weights()[outcome as usize];
        let moves = [(len as u32, outcome)];
        self.shrink_to(len, &moves[..usize::from(outcome as usize != len)]).map(|()| weight)
    }

    /// [`extend`](Self::extend) by weights that this overwrites.
    pub(crate) fn append(&mut self, weights: &mut [f64]) -> Result<()> {
        Scale::Plain.judge(&*weights)?;
        let first = self.len() as u32;
        self.grow_by(weights.len(), |urn| {
            urn.write(&collect(first..first + weights.len() as u32)?, weights)
        })
    }

    /// Keeps the first `len` outcomes, after moving weights `(from, to)` from beyond them.
    pub(crate) fn shrink_to(&mut self, len: usize, moves: &[(u32, u32)]) -> Result<()> {
        let emptied = len as u32..self.len() as u32;
        let outcomes = collect(moves.iter().map(|&(_, to)| to).chain(emptied.clone()))?;
        let moved = moves.iter().map(|&(from, _)| self.weights()[from as usize]);
        self.write(&outcomes, &mut collect(moved.chain(emptied.map(|_| 0.0)))?)?;
        self.resize(len)
    }

    /// Adds `count` outcomes, and keeps them if `write` can give them their weights.
    #[inline]
    fn grow_by(&mut self, count: usize, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let len = self.len();
        self.resize(len.saturating_add(count))?;
        write(self).or_else(|error| self.resize(len).and(Err(error)))
    }

    /// The outcomes that come or go have no weight. Only growing can fail.
    #[inline]
    fn resize(&mut self, len: usize) -> Result<()> {
        let has_moved = self.tree.resize(len)?;
        self.len = len;
        if has_moved && self.least.take().is_some() {
            // Without the memory for it, it waits until it is asked for again.
            self.least = Least::new(&self.tree).map(Into::into).unwrap_or_default();
        }
        Ok(())
    }

    #[inline]
    fn outcome(&self, outcome: impl Integer) -> Result<u32> {
        let (outcome, len) = (outcome.saturate(), self.len());
        let exists = (0..len as i64).contains(&outcome);
        exists.then_some(outcome as u32).ok_or(Error::NoSuchOutcome { outcome, len })
    }

    #[inline]
    fn write_one(&mut self, outcome: u32, weight: f64) -> Result<()> {
        self.write(&[outcome], &mut [weight])
    }

    /// The outcomes are in range, and as many as `weights`, which this overwrites.
    #[inline(always)]
    pub(crate) fn write(&mut self, outcomes: &[u32], weights: &mut [f64]) -> Result<()> {
        Self::judge(outcomes, weights)?;
        self.swap(outcomes, weights);
        if !self.total().is_finite() {
            self.swap_back(outcomes, weights);
            return Err(Error::Overflow { row: None });
        }
        if let Some(least) = self.least.get_mut() {
            least.repair(&self.tree, outcomes);
        }
        Ok(())
    }

    /// Refuses the first bad weight, by the index of its outcome.
    #[inline(always)]
    pub(crate) fn judge(outcomes: &[u32], weights: &[f64]) -> Result<()> {
        Scale::Plain.judge(weights).map_err(|error| match error {
            Error::BadWeight { position: place, fault } => {
                Error::BadWeight { position: outcomes[place] as usize, fault }
            }
            other => other,
        })
    }

    /// Exchanges the outcomes' weights with `weights`.
    #[inline(always)]
    fn swap(&mut self, outcomes: &[u32], weights: &mut [f64]) {
        let mut census = self.census;
        self.tree.write(outcomes, |place, old| {
            // Adding zero turns a negative zero into a zero.
            let new = std::mem::replace(&mut weights[place], old) + 0.0;
            census.replace(old, new);
            new
        });
        self.census = census;
    }

    #[cold]
    fn swap_back(&mut self, outcomes: &[u32], weights: &mut [f64]) {
        // Backwards, so that of equal outcomes the oldest weight wins.
        for place in (0..outcomes.len()).rev() {
            self.swap(&outcomes[place..=place], &mut weights[place..=place]);
        }
    }
}
