//! One named type for each method. They differ in how they are built; [`Table`] does the rest.

use std::ops::Deref;

use rand::distr::Distribution;

use super::{Method, Table};
use crate::error::Result;
use crate::stream::fields_of;
use crate::weights::{Scale, Weight};

macro_rules! class {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// ```
        #[doc = concat!("let table = aliastable::", stringify!($name), "::new(&[1, 0, 3])?;")]
        /// assert_eq!(table.probabilities()?, [0.25, 0.0, 0.75]);
        /// # Ok::<(), aliastable::Error>(())
        /// ```
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name(pub(crate) Table);

        impl $name {
            /// Builds the table from non-negative weights at any scale, or references to them.
            ///
            /// # Errors
            /// If a weight is negative, NaN or infinite, if none is positive, if there are more
            /// than 2^31 - 1, or if memory runs out.
            pub fn new(weights: impl IntoIterator<Item: Weight>) -> Result<Self> {
                Table::new(Method::$name, weights, Scale::Plain).map(Self)
            }

            /// Builds the table from the weights' natural logarithms, at any offset. Negative
            /// infinity is a zero, and the accuracy promise holds against the exact softmax.
            ///
            /// # Errors
            /// As [`new`](Self::new), but negative numbers are allowed.
            pub fn from_logs(logs: impl IntoIterator<Item: Weight>) -> Result<Self> {
                Table::new(Method::$name, logs, Scale::Log).map(Self)
            }
        }

        impl Deref for $name {
            type Target = Table;

            #[inline]
            fn deref(&self) -> &Table {
                &self.0
            }
        }

        impl From<$name> for Table {
            fn from(table: $name) -> Self {
                table.0
            }
        }

        impl Distribution<usize> for $name {
            #[inline]
            fn sample<R: rand::Rng + ?Sized>(&self, rng: &mut R) -> usize {
                // The type tells whether there are digits, which spares every draw a test.
                match Method::$name {
                    Method::CondensedTable => self.0.sample(rng),
                    _ => self.parts.columns.draw(fields_of(rng)) as usize,
                }
            }
        }
    };
}

class! {
    /// The Walker-Vose alias table: built in O(n), 8 bytes an outcome. Start with this one.
    Vose
}

class! {
    /// The alias table in which the currently richest column always fills the currently poorest:
    /// built in O(n log n), 8 bytes an outcome.
    RobinHood
}

class! {
    /// The [`RobinHood`] table stored as bounds V, with which a draw is compared directly:
    /// built in O(n log n), 12 bytes an outcome.
    SquareHistogram
}

class! {
    /// Marsaglia, Tsang and Wang's table method, the fastest for small or lopsided distributions:
    /// built in O(n log n), 12 bytes an outcome and at most 1 MiB of digit tables.
    CondensedTable
}
