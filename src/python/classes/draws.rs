//! A table's draws from any form of `rng`: many, one, or an endless iterator.

use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;
use pyo3::types::PyInt;
use pyo3::{PyTraverseError, PyVisit};

use super::kinds::PyTable;
use super::shortcut::shortcut;
use crate::python::call::Call;
use crate::python::convert::{Argument, Labels, count, label};
use crate::python::process::{GuardOnDrop, fork, known};
use crate::python::sources::{PyBitSource, PyStream, with_thread_stream};
use crate::table::Table;

/// [`Call::run`] for a table, which alone can also draw from a `BitSource`.
#[inline]
pub fn many<'py>(
    call: &Call<'_, 'py>,
    table: &Table,
    shape: Option<&[usize]>,
) -> PyResult<Bound<'py, PyAny>> {
    let Some(Ok(source)) = call.rng.map(Bound::cast_exact::<PyBitSource>) else {
        return call.run(table, shape);
    };
    let draws = source.get().draws(source.py(), table, shape.map_or(1, count))?;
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
        Some(Ok(stream)) => table.draw_with(stream.get().0.next_fields()?),
        Some(Err(_)) => {
            return many(&Call::new(py, rng, None, None, None)?.with_labels(labels), table, None);
        }
    };
    label(py, labels, outcome)
}

#[pyclass(name = "_Draws", module = "aliastable._core", frozen)]
pub struct DrawIterator {
    _guard: GuardOnDrop,
    table: Table,
    labels: Option<Labels>,
    /// A `Stream` or a `BitSource`. Each item moves it on by one, so nothing is drawn ahead.
    rng: Option<Py<PyAny>>,
    ahead: Option<Box<Ahead>>,
}

/// Unseeded draws, made in bulk before they are asked for. Only the GIL keeps threads apart here,
/// since a lock would cost more than a draw.
struct Ahead {
    draws: [AtomicU32; AHEAD],
    next: AtomicUsize,
    /// A forked child must not hand out its parent's draws.
    made_at: AtomicU64,
}

const AHEAD: usize = 512;

impl DrawIterator {
    pub fn new(table: Table, labels: Option<Labels>, rng: Option<Py<PyAny>>) -> Self {
        let ahead = (rng.is_none() && known().has_gil).then(|| {
            let draws = [const { AtomicU32::new(0) }; AHEAD];
            Box::new(Ahead { draws, next: AHEAD.into(), made_at: 0.into() })
        });
        Self { _guard: GuardOnDrop, table, labels, rng, ahead }
    }

    /// The next item, if it has been drawn already.
    #[inline(always)]
    fn next_ahead<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        let ahead = self.ahead.as_ref().filter(|a| a.made_at.load(Relaxed) == fork::count())?;
        let next = ahead.next.load(Relaxed);
        let outcome = ahead.draws.get(next)?.load(Relaxed);
        ahead.next.store(next + 1, Relaxed);
        label(py, self.labels.as_ref(), outcome as usize).ok()
    }

    #[inline(never)]
    fn next_afresh<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.ahead.as_ref().map(|ahead| self.draw_ahead(ahead)).transpose()?;
        let draw =
            one(py, &self.table, self.labels.as_ref(), self.rng.as_ref().map(|r| r.bind(py)));
        // As in a generator, since passing it on would end the caller's loop without a word.
        draw.map_err(|error| match error.is_instance_of::<PyStopIteration>(py) {
            true => PyRuntimeError::new_err("a BitSource's reader raised StopIteration"),
            false => error,
        })
    }

    fn draw_ahead(&self, ahead: &Ahead) -> PyResult<()> {
        let mut draws = [0u32; AHEAD];
        with_thread_stream(|stream| self.table.fill(stream, &mut draws))??;
        ahead.draws.iter().zip(draws).for_each(|(place, draw)| place.store(draw, Relaxed));
        ahead.next.store(0, Relaxed);
        ahead.made_at.store(fork::count(), Relaxed);
        Ok(())
    }
}

#[pymethods]
impl DrawIterator {
    fn __iter__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.next_ahead(py).map_or_else(|| self.next_afresh(py), Ok)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        Labels::traverse(&self.labels, &visit)?;
        visit.call(&self.rng)
    }
}

/// A short flat array. It cannot be interrupted, so a failure has changed nothing.
fn few<'py>(
    table: &Table,
    size: &Bound<'py, PyAny>,
    rng: Argument<'_, 'py>,
) -> Option<Bound<'py, PyAny>> {
    let len = size.cast_exact::<PyInt>().ok()?.extract().ok().filter(|&len| len <= 1024)?;
    Call::new(size.py(), rng, None, None, None).ok()?.run(table, Some(&[len])).ok()
}

/// Each class gets its own, since CPython calls a method directly only on objects of exactly its class.
pub fn install_shortcuts(module: &Bound<PyModule>) -> PyResult<()> {
    for class in ["Vose", "RobinHood", "SquareHistogram", "CondensedTable"] {
        shortcut!(module, class, PyTable, "sample", |this, arguments, rng| {
            match arguments {
                [] => one(this.py(), &this.get().table, None, rng).ok(),
                [size] => few(&this.get().table, size, rng),
                _ => None,
            }
        })?;
        shortcut!(module, class, PyTable, "choice", |this, arguments, rng| {
            let [] = arguments else { return None };
            one(this.py(), &this.get().table, this.get().choices().ok()?, rng).ok()
        })?;
    }
    Ok(())
}
