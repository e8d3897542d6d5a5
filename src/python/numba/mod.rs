//! What `aliastable/_numba.py` compiles calls to. Each function passes on to the bridge's own.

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
        functions::{len, draw_table, draw_row, draw_urn, draw_f32, draw_f64, total, weight, set, child, position}
    }
}
