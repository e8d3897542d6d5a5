//! Where draws go: a slice of any integer type, behind one type so that kernels compile once.

use bytemuck::Pod;

use crate::error::{Error, Result};

/// The values that an integer type holds.
#[derive(Clone, Copy)]
pub struct Range {
    pub bytes: usize,
    pub signed: bool,
}

impl Range {
    /// Checks that it holds the indices of `len` outcomes.
    #[inline]
    pub fn check_len(self, len: usize) -> Result<()> {
        self.check(len as i64 - 1)
    }

    #[inline]
    pub fn check(self, value: i64) -> Result<()> {
        let end = 1i128 << (8 * self.bytes - usize::from(self.signed));
        let start = if self.signed { -end } else { 0 };
        let fits = (start..end).contains(&value.into());
        fits.then_some(()).ok_or(Error::TooNarrow { value })
    }
}

/// A primitive integer of up to 64 bits: what indices are written to and read from.
pub trait Integer: Pod + Send + Sync {
    #[doc(hidden)]
    const RANGE: Range;
    #[doc(hidden)]
    fn saturate(self) -> i64;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Integer for $integer {
            const RANGE: Range = Range { bytes: size_of::<Self>(), signed: Self::MIN != 0 };

            #[inline(always)]
            fn saturate(self) -> i64 {
                (self as i128).min(i64::MAX.into()) as i64
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Items of `width` bytes each, at any alignment.
pub struct Output<'a> {
    pub bytes: &'a mut [u8],
    pub width: usize,
}

impl<'a> Output<'a> {
    pub fn new<T: Integer>(items: &'a mut [T]) -> Self {
        let (bytes, width) = (bytemuck::cast_slice_mut(items), size_of::<T>());
        Self { bytes, width }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        // Small calls ask often enough for a division to show.
        match self.width.is_power_of_two() {
            true => self.bytes.len() >> self.width.trailing_zeros(),
            false => self.bytes.len() / self.width,
        }
    }

    /// Pieces of up to `len` items, each with the index of its first item.
    #[inline(always)]
    pub fn pieces(self, len: usize) -> impl Iterator<Item = (usize, Output<'a>)> + Send {
        let width = self.width;
        let pieces = self.bytes.chunks_mut(len * width).enumerate();
        pieces.map(move |(number, bytes)| (number * len, Output { bytes, width }))
    }

    #[inline(always)]
    pub fn split_at(self, place: usize) -> (Self, Self) {
        let (front, back) = self.bytes.split_at_mut(place * self.width);
        (Self { bytes: front, width: self.width }, Self { bytes: back, width: self.width })
    }

    /// The items from `place` on.
    #[inline(always)]
    pub fn tail(&mut self, place: usize) -> Output<'_> {
        Output { bytes: &mut self.bytes[place * self.width..], width: self.width }
    }

    #[inline(always)]
    pub fn set(&mut self, place: usize, value: u32) {
        self.tail(place).store(&[value]);
    }

    /// Writes as many of `values` as there is room for. The caller has checked their range.
    #[inline(always)]
    pub fn store<T: Copy + Into<i64>>(self, values: &[T]) {
        match self.width {
            1 => store::<1, T>(self.bytes.as_chunks_mut().0, values),
            2 => store::<2, T>(self.bytes.as_chunks_mut().0, values),
            4 => store::<4, T>(self.bytes.as_chunks_mut().0, values),
            _ => store::<8, T>(self.bytes.as_chunks_mut().0, values),
        }
    }
}

#[inline(always)]
pub fn store<const WIDTH: usize, T: Copy + Into<i64>>(items: &mut [[u8; WIDTH]], values: &[T]) {
    for (item, &value) in items.iter_mut().zip(values) {
        let value: i64 = value.into();
        match WIDTH {
            1 => item.copy_from_slice(&(value as i8).to_ne_bytes()),
            2 => item.copy_from_slice(&(value as i16).to_ne_bytes()),
            4 => item.copy_from_slice(&(value as i32).to_ne_bytes()),
            _ => item.copy_from_slice(&value.to_ne_bytes()),
        }
    }
}

#[cfg(feature = "python")]
impl Output<'_> {
    /// Writes the label of each of `draws`. The labels are only bytes, as wide as the output's items.
    pub fn gather(self, labels: &[u8], draws: &[u32]) {
        let Self { bytes: out, width } = self;
        match width {
            1 => gather::<1>(labels, draws, out, 1),
            4 => gather::<4>(labels, draws, out, 4),
            8 => gather::<8>(labels, draws, out, 8),
            2..4 => gather::<2>(labels, draws, out, width),
            5..8 => gather::<4>(labels, draws, out, width),
            9..16 => gather::<8>(labels, draws, out, width),
            _ => gather::<16>(labels, draws, out, width),
        }
    }
}

/// Copies in moves of `STEP <= width` bytes, the last of which may overlap the one before. That is
/// several times as fast as a call to `memcpy` for each label.
#[cfg(feature = "python")]
#[inline(always)]
fn gather<const STEP: usize>(labels: &[u8], draws: &[u32], out: &mut [u8], width: usize) {
    for (item, &draw) in out.chunks_exact_mut(width).zip(draws) {
        let label = &labels[draw as usize * width..][..width];
        let mut copy = |at: usize| item[at..at + STEP].copy_from_slice(&label[at..at + STEP]);
        copy(0);
        if width > 2 * STEP {
            (1..width / STEP).for_each(|step| copy(step * STEP));
        }
        copy(width - STEP);
    }
}
