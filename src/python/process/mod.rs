//! The interpreter and the process around the extension: the GIL, signals, exit and fork.

pub mod exit;
pub mod fork;
pub mod interpreter;
pub mod lock;

pub use exit::GuardOnDrop;
pub use interpreter::{SHORT_WORK, detach_if_long, known};
