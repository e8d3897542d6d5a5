//! A table's draws from any form of `rng`: many, one, or an endless iterator.

use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use super::arguments::{Argument, Shape, count};
use super::bit_source::PyBitSource;
use super::call::Call;
use super::exit::GuardOnDrop;
use super::labels::{Labels, label};
use super::rng::with_thread_stream;
use super::stream::PyStream;
use crate::table::Table;

/// [`Call::run`] for a table, which alone can also draw from a `BitSource`.
#[inline]
pub fn many<'py>(
    call: Call<'_, 'py>,
    table: &Table,
    shape: Option<Shape>,
) -> PyResult<Bound<'py, PyAny>> {
    let Some(Ok(source)) = call.rng.map(Bound::cast_exact::<PyBitSource>) else {
        return call.run(table, shape);
    };
    let draws = source.get().draws(source.py(), table, shape.as_deref().map_or(1, count))?;
    call.without_positions().run(&draws, shape)
}

/// One draw's label. The first two arms are what a loop in Python spends its time in.
#[inline(always)]
pub fn one<'py>(
    py: Python<'py>,
    table: &Table,
    labels: Option<&Labels>,
    rng: Argument<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let outcome = match rng.map(Bound::cast_exact::<PyStream>) {
        None => with_thread_stream(
            #[inline(always)]
            |stream| table.draw(stream),
        )?,
        Some(Ok(stream)) => {
            let at = stream.get().reserve(1)?;
            table.draw_with(
                #[inline(always)]
                |field| at.key.read(field, at.position),
            )
        }
        Some(Err(_)) => return one_otherwise(py, table, labels, rng),
    };
    label(py, labels, outcome)
}

#[inline(never)]
fn one_otherwise<'py>(
    py: Python<'py>,
    table: &Table,
    labels: Option<&Labels>,
    rng: Argument<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    many(Call::new(py, rng, None, None, None)?.with_labels(labels), table, None)
}

#[pyclass(name = "_Draws", module = "aliastable._core", frozen)]
pub struct Draws {
    pub _guard: GuardOnDrop,
    pub table: Table,
    pub labels: Option<Labels>,
    /// A `Stream` or a `BitSource`. Each item moves it on by one, so nothing is drawn ahead.
    pub rng: Option<Py<PyAny>>,
}

#[pymethods]
impl Draws {
    fn __iter__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let draw =
            one(py, &self.table, self.labels.as_ref(), self.rng.as_ref().map(|r| r.bind(py)));
        // As in a generator, since passing it on would end the caller's loop without a word.
        draw.map_err(|error| match error.is_instance_of::<PyStopIteration>(py) {
            true => PyRuntimeError::new_err("a BitSource's reader raised StopIteration"),
            false => error,
        })
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        Labels::traverse(&self.labels, &visit)?;
        visit.call(&self.rng)
    }
}
