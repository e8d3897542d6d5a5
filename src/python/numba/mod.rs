//! What `aliastable/_numba/` compiles calls to. Each function passes on to the bridge's own.

mod functions;
mod handle;
mod invocation;

use pyo3::prelude::*;

pub use invocation::raise_failure;

/// The name and address of each function that compiled code calls.
#[pyfunction(name = "_symbols")]
pub fn symbols() -> Vec<(&'static str, usize)> {
    macro_rules! addresses {
        ($($module:ident::{$($name:ident),*});*) => {
            vec![$($((stringify!($name), $module::$name as *const () as usize)),*),*]
        };
    }
    addresses! {
        handle::{unbox, rebox, release};
        invocation::{finish};
        functions::{length, draw_table, draw_row, draw_urn, draw_once, total, weight, set_weight, child, position}
    }
}
