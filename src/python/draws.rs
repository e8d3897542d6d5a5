//! The endless iterator that `Table.draws` returns.

use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use super::table::PyTable;

#[pyclass(module = "aliastable._core", frozen)]
pub struct Draws {
    pub table: Py<PyTable>,
    /// A `Stream` or a `BitSource`.
    pub rng: Option<Py<PyAny>>,
}

#[pymethods]
impl Draws {
    fn __iter__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let draw = self.table.get().choose_one(py, self.rng.as_ref().map(|rng| rng.bind(py)));
        // As in a generator, since passing it on would end the caller's loop without a word.
        draw.map_err(|error| match error.is_instance_of::<PyStopIteration>(py) {
            true => PyRuntimeError::new_err("a BitSource's reader raised StopIteration"),
            false => error,
        })
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.table)?;
        visit.call(&self.rng)
    }
}
