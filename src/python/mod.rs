//! The Python extension module. It converts arguments and detaches; the core does the work.

// Each module uses only those above it.
mod process;

mod convert;

mod sources;

mod call;

mod classes;

mod numba;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _core {
    use pyo3::prelude::*;

    use super::classes::{draws, rows, urn};
    use super::process::{exit, fork, interpreter};
    #[pymodule_export]
    use super::{
        classes::kinds::{AliasTable, CondensedTable, PyTable, RobinHood, SquareHistogram, Vose},
        classes::{one_shot::sample, rows::PyRowTables, urn::PyUrn},
        convert::{readers::connect, weights::check_count, weights::first_fault},
        numba::{raise_failure, symbols},
        process::exit::turn_off,
        sources::{bit_source::PyBitSource, rng::reserve, stream::PyStream, streams::PyStreams},
    };

    #[pymodule_export]
    use crate::threads::helpers_called;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        exit::guard();
        interpreter::look_up_known(module.py())?;
        interpreter::find_main_thread(module.py())?;
        fork::watch()?;
        module.add("_shortcuts", pyo3::types::PyList::empty(module.py()))?;
        draws::install_shortcuts(module)?;
        rows::install_shortcuts(module)?;
        urn::install_shortcuts(module)?;
        module.add("_instructions", crate::cpu::level_name())?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
