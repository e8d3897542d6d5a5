//! Results that cross over. Each side's [`Error`] may have another layout.

use crate::error::{Error, Result, WeightFault};

#[repr(C, u32)]
pub enum Reply<T> {
    Done(T),
    AllZero,
    BadWeight(usize, WeightFault),
    EmptyRow(usize),
    NoSuchOutcome(i64, usize),
    NoSuchRow(i64, usize),
    OutOfMemory,
    Overflow,
    /// The outcomes wanted, and those left.
    TooFew(usize, usize),
    TooNarrow(i64),
    /// The parts of a `&'static str`.
    Mismatch(*const u8, usize),
}

impl<T> From<Result<T>> for Reply<T> {
    #[inline(always)]
    fn from(result: Result<T>) -> Self {
        let text = |text: &'static str| Self::Mismatch(text.as_ptr(), text.len());
        match result {
            Ok(value) => Self::Done(value),
            Err(Error::AllZero) => Self::AllZero,
            Err(Error::BadWeight { position: index, fault }) => Self::BadWeight(index, fault),
            Err(Error::EmptyRow { row }) => Self::EmptyRow(row),
            Err(Error::NoSuchOutcome { outcome, len }) => Self::NoSuchOutcome(outcome, len),
            Err(Error::NoSuchRow { row, rows }) => Self::NoSuchRow(row, rows),
            Err(Error::OutOfMemory) => Self::OutOfMemory,
            Err(Error::Overflow { .. }) => Self::Overflow,
            Err(Error::TooFew { wanted, left, .. }) => Self::TooFew(wanted, left),
            Err(Error::TooNarrow { value }) => Self::TooNarrow(value),
            Err(Error::Mismatch(rule)) => text(rule),
            Err(Error::Format(_)) => text("the mapped file was changed after it was loaded"),
            // The caller has its stream's errors at first hand, and no others can arise.
            Err(_) => text("the call was refused"),
        }
    }
}

impl<T> Reply<T> {
    #[inline(always)]
    pub fn result(self) -> Result<T> {
        Err(match self {
            Self::Done(value) => return Ok(value),
            Self::AllZero => Error::AllZero,
            Self::BadWeight(index, fault) => Error::BadWeight { position: index, fault },
            Self::EmptyRow(row) => Error::EmptyRow { row },
            Self::NoSuchOutcome(outcome, len) => Error::NoSuchOutcome { outcome, len },
            Self::NoSuchRow(row, rows) => Error::NoSuchRow { row, rows },
            Self::OutOfMemory => Error::OutOfMemory,
            Self::Overflow => Error::Overflow { row: None },
            Self::TooFew(wanted, left) => Error::TooFew { row: None, wanted, left },
            Self::TooNarrow(value) => Error::TooNarrow { value },
            // SAFETY: only `from` makes this, and Python never unloads an extension's constants.
            Self::Mismatch(text, len) => Error::Mismatch(unsafe {
                str::from_utf8_unchecked(std::slice::from_raw_parts(text, len))
            }),
        })
    }
}
