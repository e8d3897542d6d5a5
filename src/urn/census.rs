//! What an urn knows of its weights without a pass over them.

use crate::cpu::vectorised;

/// It goes by the weights' bits, which flush-to-zero mode leaves alone. None is a negative zero.
#[derive(Clone, Copy)]
pub struct Census {
    positive: usize,
    /// The bits of [`grain`](Self::grain), which sort as it does.
    grain: i64,
}

impl Census {
    pub fn of(weights: &[f64]) -> Self {
        vectorised!(_ => {
            let mut census = Self { positive: 0, grain: f64::MAX.to_bits() as i64 };
            for &weight in weights {
                census.replace(0.0, weight);
            }
            census
        })
    }

    /// Follows a change of one weight.
    #[inline(always)]
    pub fn replace(&mut self, old: f64, new: f64) {
        let bits = new.to_bits();
        self.positive = self.positive + usize::from(bits != 0) - usize::from(old.to_bits() != 0);
        // The value of its lowest digit. For a power of two it is a little less, which is safe.
        let digit = new - f64::from_bits(bits & bits.wrapping_sub(1));
        self.grain = self.grain.min(if bits == 0 { i64::MAX } else { digit.to_bits() as i64 });
    }

    /// How many weights are positive.
    pub fn positive(self) -> usize {
        self.positive
    }

    /// Every power of two up to this divides every weight. It does not rise again when a weight goes.
    pub fn grain(self) -> f64 {
        f64::from_bits(self.grain as u64)
    }
}
