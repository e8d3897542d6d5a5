//! What counts as a weight. This is the one judge of values, for both languages.

pub mod line;
pub mod logs;
mod masses;

pub use masses::{Sum, quantise};

use crate::error::{Error, Result, WeightFault};
use crate::grid::{Grid, MOST_OUTCOMES};
use crate::memory::collect;

/// A number that can be a weight: every primitive float and integer, or a reference to one.
pub trait Weight: Copy + Sync {
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
}

macro_rules! weights {
    ($($number:ty)*) => {$(
        impl Weight for $number {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
weights!(f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl<W: Weight> Weight for &W {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        (*self).to_f64()
    }
}

/// Copies one distribution's weights. Builds work on that copy alone, so a foreign thread that
/// writes to the caller's slice cannot make two passes disagree.
#[inline(always)]
pub fn copy(weights: impl IntoIterator<Item: Weight>) -> Result<(Grid, Vec<f64>)> {
    let copy = copy_any(weights)?;
    Ok((Grid::new(copy.len())?, copy))
}

/// The same for weights that may be none. Of too many, it copies only enough to show that.
#[inline(always)]
pub fn copy_any(weights: impl IntoIterator<Item: Weight>) -> Result<Vec<f64>> {
    let weights = weights.into_iter();
    Grid::new(weights.size_hint().0.max(1))?;
    collect(weights.take(MOST_OUTCOMES + 1).map(Weight::to_f64))
}

/// Whether numbers are weights, or their natural logarithms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Plain,
    Log,
}

impl Scale {
    #[inline(always)]
    pub fn is_log(self) -> bool {
        self == Self::Log
    }

    /// The number that stands for a weight of zero, which is the least allowed.
    #[inline(always)]
    pub fn zero(self) -> f64 {
        if self.is_log() { f64::NEG_INFINITY } else { 0.0 }
    }

    /// What is wrong with a number, if anything.
    #[inline(always)]
    pub fn fault(self, number: f64) -> Option<WeightFault> {
        match number {
            _ if (self.zero()..=f64::MAX).contains(&number) => None,
            f64::INFINITY => Some(WeightFault::Infinite),
            ..0.0 => Some(WeightFault::Negative),
            _ => Some(WeightFault::NaN),
        }
    }

    /// Refuses the first bad number.
    #[inline]
    pub fn judge(self, numbers: impl IntoIterator<Item: Weight>) -> Result<()> {
        numbers.into_iter().enumerate().try_for_each(|(index, number)| {
            let fault = self.fault(number.to_f64());
            fault.map_or(Ok(()), |fault| Err(Error::BadWeight { position: index, fault }))
        })
    }
}
