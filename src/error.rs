//! What can go wrong.

use std::collections::TryReserveError;
use std::fmt;

/// Why a sampler could not be built, read, written to or drawn from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no weights.
    #[error("weights is empty: there must be at least one outcome")]
    NoOutcomes,
    /// A table or a row would have more than 2^31 - 1 outcomes.
    #[error("too many weights: the limit is 2**31 - 1 outcomes")]
    TooManyOutcomes,
    /// No weight is positive.
    #[error("all weights are zero: there is nothing to draw")]
    AllZero,
    /// A weight is negative, NaN or infinite.
    #[error("the weight at index {position} {fault}")]
    BadWeight {
        /// The index of the first bad one.
        position: usize,
        /// What is wrong there.
        fault: WeightFault,
    },
    /// A weight in one of many rows is negative, NaN or infinite.
    #[error("the weight at row {row}, column {column} {fault}")]
    BadEntry {
        /// The first bad row.
        row: usize,
        /// The entry's column or, where there are no column numbers, its place in the row.
        column: usize,
        /// What is wrong there.
        fault: WeightFault,
    },
    /// A column number is negative or does not fit 32 bits.
    #[error("indices[{position}] is outside range(2**32)")]
    BadIndex {
        /// The index of the first bad one.
        position: usize,
    },
    /// Slices that belong together do not fit each other; the text says how.
    #[error("{0}")]
    Mismatch(&'static str),
    /// A draw was asked of a row that does not exist.
    #[error("row {row} is out of range for {rows} rows")]
    NoSuchRow {
        /// The row asked for, or `i64::MAX` if it is larger.
        row: i64,
        /// How many rows there are.
        rows: usize,
    },
    /// A draw was asked of a row with no positive weight.
    #[error("row {row} is empty or all zero, so there is nothing to draw")]
    EmptyRow {
        /// The row asked for.
        row: usize,
    },
    /// An urn has no such outcome.
    #[error("index {outcome} is out of range for {len} outcomes")]
    NoSuchOutcome {
        /// The outcome asked for, or `i64::MAX` if it is larger.
        outcome: i64,
        /// How many outcomes there are.
        len: usize,
    },
    /// Fewer outcomes have a positive weight, and are not excluded, than the draws need.
    #[error("{}too little to draw: {wanted} wanted, but {left} left with a positive weight", InRow(*.row))]
    TooFew {
        /// The first such row, if each has its own weights or exclusions.
        row: Option<usize>,
        /// The outcomes that the draws need.
        wanted: usize,
        /// The outcomes that there are.
        left: usize,
    },
    /// The sum of an urn's or a one-shot row's weights is past `f64::MAX`.
    #[error("{}weights whose total overflows float64: rescale them", InRow(*.row))]
    Overflow {
        /// The first such row, if there are rows.
        row: Option<usize>,
    },
    /// An argument of [`quantile`](crate::Urn::quantile) is NaN or outside [0, 1].
    #[error("u must be in [0, 1], but is not at index {position}")]
    NotAShare {
        /// The index of the first bad one.
        position: usize,
    },
    /// A setting for decoding is out of its range.
    #[error("{}a bad setting: {rule}", InRow(*.row))]
    BadSetting {
        /// The first such row, if each has its own setting.
        row: Option<usize>,
        /// What the setting must be.
        rule: &'static str,
    },
    /// The output's integer type cannot hold every possible draw.
    #[error("the output's integer type is too narrow to hold {value}")]
    TooNarrow {
        /// A possible draw that does not fit.
        value: i64,
    },
    /// The argument of [`lookup`](crate::Table::lookup) is NaN or outside [0, 1).
    #[error("u must be in [0, 1)")]
    NotUniform,
    /// The draws would run past the stream's last position, 2^63 - 1.
    #[error("the stream ends at position 2**63")]
    EndOfStream,
    /// A stream that Python shares is a copy in another process, and would repeat its draws.
    #[error(
        "this Stream, or the seeded draws() that holds it, was inherited by fork or handed to a \
         second worker at one position, so processes would repeat the same draws: make a new \
         Stream in each with child(), give each a child from spawn(), or set position in \
         this process"
    )]
    Forked,
    /// Python stopped the call, as it does on Ctrl-C. Nothing in Rust does.
    #[doc(hidden)]
    #[error("interrupted")]
    Interrupted,
    /// The bytes are not a saved table that this release can open.
    #[error("cannot open the saved table: {0}")]
    Format(#[from] FormatFault),
    /// An allocation failed.
    #[error("out of memory")]
    OutOfMemory,
}

impl Error {
    /// The same fault, found among the weights of one row.
    pub(crate) fn in_row(self, row: usize) -> Self {
        match self {
            Self::BadWeight { position: column, fault } => Self::BadEntry { row, column, fault },
            Self::Overflow { .. } => Self::Overflow { row: Some(row) },
            other => other,
        }
    }

    /// The row that a fault was found in, and the same fault as that row alone would have it.
    #[cfg(feature = "python")]
    pub(crate) fn split_row(mut self) -> Option<(usize, Self)> {
        match &mut self {
            &mut Self::BadEntry { row, column, fault } => {
                Some((row, Self::BadWeight { position: column, fault }))
            }
            Self::TooFew { row, .. } | Self::Overflow { row } | Self::BadSetting { row, .. } => {
                row.take().map(|row| (row, self))
            }
            _ => None,
        }
    }
}

/// The start of a sentence about a row, if there is one.
struct InRow(Option<usize>);

impl fmt::Display for InRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |row| write!(f, "row {row} has "))
    }
}

/// What is wrong with a weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[repr(u8)]
pub enum WeightFault {
    /// Below zero. Negative zero counts as zero.
    #[error("is negative")]
    Negative,
    /// Not a number.
    #[error("is NaN or missing")]
    NaN,
    /// Positive infinity.
    #[error("is infinite")]
    Infinite,
    /// One of several entries for one row and column, whose sum is past `f64::MAX`.
    #[error("has duplicates whose sum overflows float64: rescale the weights")]
    Overflow,
}

/// What is wrong with saved bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatFault {
    /// They do not begin as a saved table does.
    #[error("the bytes are foreign: they were not written by aliastable")]
    Foreign,
    /// They end early.
    #[error("the bytes are cut short")]
    Cut,
    /// They do not match their checksum, or more bytes follow.
    #[error("the bytes were changed or added to after saving")]
    Changed,
    /// They are in this format version, which a later release wrote.
    #[error("format version {0} is newer than this release reads; upgrade aliastable")]
    Newer(u16),
    /// They hold this other type of table.
    #[error("the bytes hold a {0}")]
    OtherType(&'static str),
    /// They match their checksum but break this rule of the format.
    #[error("the contents are invalid: {0}")]
    Invalid(&'static str),
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// The result of everything in this crate that can fail without doing I/O.
pub type Result<T, E = Error> = std::result::Result<T, E>;
