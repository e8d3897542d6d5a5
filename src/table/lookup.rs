//! Drawing with the caller's own uniform number.

use super::Table;
use crate::build::digits::SLOTS;
use crate::error::{Error, Result};
use crate::kernel::UNSETTLED;

impl Table {
    /// The outcome for your own uniform `u`. An alias table takes column `floor(n * u)` and then
    /// the coin, both on the exact value of `u`. This is not the inverse CDF.
    ///
    /// # Errors
    /// [`Error::NotUniform`] unless `u` is in [0, 1).
    #[inline]
    pub fn lookup(&self, u: f64) -> Result<usize> {
        if !(0.0..1.0).contains(&u) {
            return Err(Error::NotUniform);
        }
        let columns = &self.parts.columns;
        let total = columns.grid().total();
        let Some(digits) = &self.parts.digits else {
            let word = (u * (1u64 << 32) as f64) as u32;
            return Ok(columns.owner_by_word(word, || floor_of_product(u, total) as u64) as usize);
        };
        let slot = u * f64::from(SLOTS);
        let [first, second] = (slot as u16).to_be_bytes();
        Ok(match digits.outcome(first, second) {
            UNSETTLED => {
                let spare = digits.spare_slots();
                let ticket =
                    floor_of_product(slot - f64::from(SLOTS - spare), total) / u128::from(spare);
                columns.owner(ticket as u64)
            }
            outcome => outcome,
        } as usize)
    }
}

/// `floor(x * factor)` without rounding, for `x` in [0, 2^16).
#[inline]
fn floor_of_product(x: f64, factor: u64) -> u128 {
    let bits = x.abs().to_bits();
    // Taking zero and subnormals for normal numbers does no harm: all are shifted out.
    let mantissa = bits & ((1 << 52) - 1) | 1 << 52;
    let shift = 1075 - (bits >> 52) as u32;
    (u128::from(mantissa) * u128::from(factor)) >> shift.min(127)
}
