//! What `rng=` can be.

pub mod bit_source;
pub mod rng;
pub mod stream;
