//! Fast, exact weighted random sampling: alias tables, urns, one-shot draws and walks.
//!
//! ```
//! use aliastable::{Stream, Vose};
//! use rand::distr::Distribution;
//!
//! let loot = Vose::new(&[1, 2, 5, 1, 1])?;
//!
//! // One draw with any generator.
//! assert!(loot.sample(&mut rand::rng()) < 5);
//!
//! // Many draws, vectorised: the same on every CPU, and in Python.
//! let mut draws = vec![0u8; 100_000];
//! loot.fill(&mut Stream::new(42), &mut draws)?;
//! # Ok::<(), aliastable::Error>(())
//! ```
//!
//! *Exact* means that each probability is within `1e-14 * p + 1e-18` of `p = weight / total`, and
//! that a zero weight is never drawn.
//!
//! - [`Vose`], [`RobinHood`], [`SquareHistogram`] and [`CondensedTable`] build a [`Table`].
//! - [`Urn`] is for weights that change, and for draws that are distinct or avoid some outcomes.
//! - [`OneShot`] is for weights that are used once, such as each row of a batch of logits.
//! - [`RowTables`] holds one table for each row of a matrix or node of a graph, and makes walks.
//! - [`Stream`] gives seeded draws, and [`Streams`] a stream of its own for each user or request.
//! - [`BitSource`] draws from your own random bytes.
//! - With the `bridge` feature, `bridge` takes tables and streams from Python.
//! - With the `serde` feature, tables, rows, urns and streams can be serialised.

// Each module uses only those above it.
mod error;

mod cpu;
mod interrupt;
mod memory;
mod output;

mod grid;
mod stream;
mod threads;

mod entries;
mod sampler;
mod weights;

mod build;
mod tree;

mod kernel;

mod one_shot;
mod rows;
mod table;
mod urn;

mod bit_source;
mod format;

#[cfg(feature = "bridge")]
pub mod bridge;
#[cfg(feature = "bridge")]
mod exception;
#[cfg(feature = "serde")]
mod serde;

#[cfg(feature = "python")]
mod python;

pub use bit_source::BitSource;
pub use error::{Error, FormatFault, Result, WeightFault};
pub use one_shot::{Decoding, OneShot};
pub use output::Integer;
pub use rows::{Node2Vec, RowTables};
pub use stream::{Name, Source, Sources, Stream, Streams};
pub use table::{CondensedTable, Method, RobinHood, SquareHistogram, Table, Vose};
#[doc(hidden)]
pub use threads::helpers_called;
pub use urn::{Exclusions, Rules, Urn};
pub use weights::Weight;

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingPage;
