//! The Python extension module. It converts arguments and detaches; the core does the work.

// Each module uses only those above it.
mod exit;
mod fork;

mod arguments;
mod interpreter;

mod array;
mod saved;
mod seed;
mod shared;

mod bit_source;
mod labels;
mod numbers;
mod stream;

mod keys;
mod rng;
mod weights;

mod call;

mod classes;
mod draws;

mod one_shot;
mod rows;
mod shortcut;
mod table;
mod urn;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _core {
    use super::*;
    #[pymodule_export]
    use super::{
        bit_source::PyBitSource,
        classes::{AliasTable, CondensedTable, PyTable, RobinHood, SquareHistogram, Vose},
        one_shot::sample,
        rng::reserve,
        rows::PyRowTables,
        stream::PyStream,
        urn::PyUrn,
        weights::first_fault,
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        exit::guard();
        interpreter::look_up_known(module.py())?;
        fork::watch()?;
        for class in ["Vose", "RobinHood", "SquareHistogram", "CondensedTable"] {
            shortcut::install(module.getattr(class)?.cast()?)?;
        }
        module.add("_instructions", crate::cpu::level_name())?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
