//! Arguments in, arrays and labels out.

pub mod arguments;
pub mod array;
pub mod labels;
pub mod names;
pub mod numbers;
pub mod pickle;
pub mod readers;
pub mod saved;
pub mod seed;
pub mod weights;

pub use arguments::{
    Argument, Shape, at_least, count, flag, integer, length, push_size, scale, thread_limit,
    wrong_type,
};
pub use array::{Array, Cached, as_slice, changed};
pub use labels::{Labels, label};
pub(crate) use numbers::{Numbers, Reals, real, with_columns, with_reals};
pub use seed::{is_sequence, rng_key, seed_key};
pub use weights::{Distribution, refusal, refusal_in_rows};
