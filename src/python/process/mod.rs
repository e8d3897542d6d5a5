//! The interpreter and the process around the extension: the GIL, signals, exit and fork.

pub mod exit;
pub mod fork;
pub mod interpreter;
