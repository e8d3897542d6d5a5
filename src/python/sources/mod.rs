//! What `rng=` can be.

pub mod bit_source;
pub mod rng;
pub mod stream;

pub use bit_source::PyBitSource;
pub use rng::{with_positions, with_thread_stream};
pub use stream::PyStream;
