//! Arguments in, arrays and labels out.

pub mod arguments;
pub mod array;
pub mod labels;
pub mod numbers;
pub mod saved;
pub mod seed;
pub mod weights;
