//! The endless iterator that `Table.draws` returns.

use std::sync::Mutex;

use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use super::rng::{forks, with_batch};
use super::table::PyTable;
use crate::kernel::Output;
use crate::table::Table;

#[pyclass(module = "aliastable._core", frozen)]
pub struct Draws {
    table: Py<PyTable>,
    /// A `Stream` or a `BitSource`. Each item moves it on by one, so nothing is drawn ahead.
    rng: Option<Py<PyAny>>,
    ahead: Mutex<Ahead>,
}

/// Unseeded draws, made in bulk before they are asked for.
#[derive(Default)]
struct Ahead {
    draws: Vec<u32>,
    /// A forked child must not hand out its parent's draws.
    made_at: u64,
}

impl Ahead {
    #[inline(always)]
    fn next(&mut self, table: &Table) -> PyResult<usize> {
        loop {
            match self.draws.pop() {
                Some(draw) if self.made_at == forks() => return Ok(draw as usize),
                _ => self.refill(table)?,
            }
        }
    }

    #[cold]
    fn refill(&mut self, table: &Table) -> PyResult<()> {
        let mut draws = vec![0; 512];
        with_batch(table, None, draws.len(), |batch| batch.fill(0, Output::new(&mut draws)))?;
        *self = Self { draws, made_at: forks() };
        Ok(())
    }
}

impl Draws {
    pub fn new(table: Py<PyTable>, rng: Option<Py<PyAny>>) -> Self {
        Self { table, rng, ahead: Mutex::default() }
    }

    /// The next item, unless it needs an `rng` or another thread is at the buffer.
    #[inline(always)]
    pub fn next_ahead<'py>(&self, py: Python<'py>) -> Option<PyResult<Bound<'py, PyAny>>> {
        let table = self.table.get();
        let outcome = self.rng.is_none().then(|| self.ahead.try_lock())?.ok()?.next(&table.table);
        Some(outcome.and_then(|outcome| table.label(py, outcome)))
    }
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
