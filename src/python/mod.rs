//! The Python extension module. It converts arguments and detaches; the core does the work.

mod array;
mod bit_source;
mod call;
mod classes;
mod draws;
mod labels;
mod rng;
mod rows;
mod shortcut;
mod stream;
mod table;
mod weights;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};

use crate::format::Save;

#[pymodule(gil_used = false)]
mod _core {
    #[pymodule_export]
    use super::bit_source::PyBitSource;
    #[pymodule_export]
    use super::classes::{AliasTable, CondensedTable, RobinHood, SquareHistogram, Vose};
    #[pymodule_export]
    use super::rows::PyRowTables;
    #[pymodule_export]
    use super::stream::PyStream;
    #[pymodule_export]
    use super::table::PyTable;
    use super::*;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        // Some state is set up under a lock on first use. Use it now, so that no fork can catch
        // another thread half-way.
        module.py().import("numpy")?;
        numpy::PyArrayDescrMethods::itemsize(&numpy::dtype::<i64>(module.py()));
        crate::cpu::level();
        rng::count_forks()?;
        for class in ["Vose", "RobinHood", "SquareHistogram", "CondensedTable"] {
            shortcut::install(module.getattr(class)?.cast()?)?;
        }
        shortcut::install_next(module.py());
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}

/// Any bytes-like object as `bytes`, which no other thread can change while they are read.
fn as_bytes<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    match data.cast::<PyBytes>() {
        Ok(bytes) => Ok(bytes.clone()),
        Err(_) => Ok(PyMemoryView::from(data)?.call_method0("tobytes")?.cast_into()?),
    }
}

fn save<'py>(py: Python<'py>, table: &impl Save) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, table.saved_len(), |bytes| {
        call::detach_if_long(py, bytes.len() / 8, || table.save(bytes));
        Ok(())
    })
}

fn load<T: Send>(data: &Bound<PyAny>, from_bytes: fn(&[u8]) -> crate::Result<T>) -> PyResult<T> {
    let data = as_bytes(data)?;
    let bytes = data.as_bytes();
    Ok(call::detach_if_long(data.py(), bytes.len() / 8, || from_bytes(bytes))?)
}
