//! What counts as a weight. This is the one judge of values, for both languages.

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
    let weights = weights.into_iter();
    Grid::new(weights.size_hint().0.max(1))?;
    let copy = collect(weights.take(MOST_OUTCOMES + 1).map(Weight::to_f64))?;
    Ok((Grid::new(copy.len())?, copy))
}

/// What is wrong with a weight, if anything.
#[inline(always)]
pub fn fault(weight: f64) -> Option<WeightFault> {
    match weight {
        0.0..=f64::MAX => None,
        f64::INFINITY => Some(WeightFault::Infinite),
        ..0.0 => Some(WeightFault::Negative),
        _ => Some(WeightFault::NaN),
    }
}

/// Refuses the first bad weight.
pub fn judge(weights: impl IntoIterator<Item: Weight>) -> Result<()> {
    weights.into_iter().enumerate().try_for_each(|(position, weight)| {
        fault(weight.to_f64()).map_or(Ok(()), |fault| Err(Error::BadWeight { position, fault }))
    })
}
