//! One file for each Python class or function that draws.

pub mod draws;
pub mod kinds;
pub mod one_shot;
pub mod rows;
pub mod shortcut;
pub mod table;
pub mod urn;
