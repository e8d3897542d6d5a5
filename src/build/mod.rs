//! From masses to cells: one file a construction. Each works in place on one `u64` an outcome.

pub mod digits;
pub mod robin_hood;
pub mod rows;
mod sort;
pub mod vose;
