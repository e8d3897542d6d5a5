//! What can go wrong.

use std::collections::TryReserveError;

/// Why a table could not be built, read or drawn from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no weights.
    #[error("weights is empty: a table needs at least one outcome")]
    NoOutcomes,
    /// A table or a row would have more than 2^31 - 1 outcomes.
    #[error("too many weights: the limit is 2**31 - 1 outcomes")]
    TooManyOutcomes,
    /// No weight is positive.
    #[error("all weights are zero: there is nothing to draw")]
    AllZero,
    /// A weight is negative, NaN or infinite.
    #[error("the weight at position {position} {fault}")]
    BadWeight {
        /// The first bad position.
        position: usize,
        /// What is wrong there.
        fault: WeightFault,
    },
    /// A weight of a [`RowTables`](crate::RowTables) is negative, NaN or infinite.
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
        /// The first bad position.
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
    /// A stream that Python shares was inherited by `fork`, and would repeat its parent's draws.
    #[error(
        "this Stream, or the seeded draws() that holds it, was inherited by fork, so every \
         process would repeat the same draws: make a new Stream in each process, give each a \
         child from spawn(), or set position in this process"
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

/// What is wrong with a weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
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
