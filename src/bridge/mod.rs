//! Python's tables, rows, urns and streams in your own PyO3 extension, with no copy and no GIL.
//!
//! ```no_run
//! use aliastable::bridge::{SharedStream, SharedTable};
//! use pyo3::prelude::*;
//!
//! #[pyfunction]
//! fn start(table: SharedTable, mut stream: SharedStream) {
//!     std::thread::spawn(move || println!("drew {}", table.draw(&mut stream)));
//! }
//! ```
//!
//! Two extensions that were built apart may lay out the same Rust type differently, so only
//! `#[repr(C)]` structs of function pointers cross over, in a capsule. Whatever one side has
//! allocated, that side's code uses and frees. Numba's loops call the same functions.

mod capsule;
mod fault;
mod order;

mod rows;
mod stream;
mod table;
mod urn;

pub use rows::SharedRows;
pub use stream::SharedStream;
pub use table::SharedTable;
pub use urn::SharedUrn;

#[cfg(feature = "python")]
pub(crate) use {capsule::export, stream::SharedPosition, urn::Lend};
