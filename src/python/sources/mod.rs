//! What `rng=` can be.

pub mod bit_source;
mod custody;
pub mod rng;
pub mod stream;
pub mod streams;

pub use bit_source::PyBitSource;
pub use rng::{with_positions, with_thread_stream};
pub use stream::{HeldStream, Home, PyStream};
pub use streams::PyStreams;
