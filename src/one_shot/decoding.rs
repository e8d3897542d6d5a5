//! The settings that shape a language model's logits before a draw.

use crate::error::{Error, Result};

/// A temperature and three cuts for a row of logits. They apply in the order of the fields, each to
/// what the one before has left, and the default changes nothing.
///
/// The draws are those from the divided logits, with negative infinity in place of what was cut.
/// Whatever equals a kept logit after the division is kept too.
///
/// ```
/// use aliastable::{Decoding, OneShot, Stream};
///
/// let logits = [2.0f32, 9.0, 1.5, 8.5];
/// let settings = [Decoding { temperature: 0.7, top_k: 2, ..Decoding::default() }];
/// let token = OneShot::from_logits(&logits, 4, &settings)?.draw(&mut Stream::new(42))?;
/// assert!(token == 1 || token == 3);
/// # Ok::<(), aliastable::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decoding {
    /// Divides the logits. It is finite, and at 0 only the first greatest is kept.
    pub temperature: f64,
    /// Keeps so many of the greatest, or all if it is 0.
    pub top_k: usize,
    /// Keeps the fewest greatest whose share of what is left reaches this: above 0, and at most 1.
    pub top_p: f64,
    /// Keeps those whose probability is at least this times the greatest: from 0 to 1.
    pub min_p: f64,
}

impl Default for Decoding {
    fn default() -> Self {
        Self { temperature: 1.0, top_k: 0, top_p: 1.0, min_p: 0.0 }
    }
}

impl Decoding {
    /// Refuses a setting that is out of its range, in the name of `row`.
    pub(crate) fn check(&self, row: Option<usize>) -> Result<()> {
        let rule = if !(0.0..f64::INFINITY).contains(&self.temperature) {
            "temperature must be finite, and 0 or more"
        } else if !(self.top_p > 0.0 && self.top_p <= 1.0) {
            "top_p must be above 0 and at most 1, which keeps all"
        } else if !(0.0..=1.0).contains(&self.min_p) {
            "min_p must be from 0 to 1"
        } else {
            return Ok(());
        };
        Err(Error::BadSetting { row, rule })
    }

    /// Whether it does more to a row of this width than divide it.
    pub(super) fn cuts(&self, width: usize) -> bool {
        self.temperature == 0.0
            || (1..width).contains(&self.top_k)
            || self.top_p < 1.0
            || self.min_p > 0.0
    }
}
