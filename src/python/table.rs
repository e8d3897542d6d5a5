//! `Table`: all that the four classes share.

use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyFloat, PyInt};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use super::array::{self, Cached};
use super::call::{self, Argument, Target, spread, thread_limit};
use super::draws::Draws;
use super::labels::Labels;
use super::rng::{self, with_batch};
use crate::bridge;
use crate::kernel::{Output, threads};
use crate::table::Table;

/// The base of `Vose`, `RobinHood`, `SquareHistogram` and `CondensedTable`; build one of those.
///
/// Each probability is within `1e-14 * p + 1e-18` of `p = weight / total`, and a zero weight is
/// never drawn. A table is immutable and safe to share between threads.
#[pyclass(name = "Table", module = "aliastable", frozen, subclass, weakref)]
pub struct PyTable {
    pub table: Table,
    labels: Option<Labels>,
    probabilities: Cached,
}

impl PyTable {
    pub fn new(mut table: Table, labels: Option<Labels>) -> Self {
        table.had_labels |= labels.is_some();
        Self { table, labels, probabilities: Cached::default() }
    }

    /// The labels that `choice` gives, or `None` for indices.
    #[inline]
    fn choices(&self) -> PyResult<Option<&Labels>> {
        if self.table.had_labels && self.labels.is_none() {
            return Err(PyValueError::new_err(
                "this table was saved without its labels: give from_bytes labels=, or use sample",
            ));
        }
        Ok(self.labels.as_ref())
    }

    #[inline(always)]
    pub fn sample_one<'py>(&self, py: Python<'py>, rng: Argument) -> PyResult<Bound<'py, PyAny>> {
        Ok(index(py, rng::draw(&self.table, rng)?))
    }

    #[inline(always)]
    pub fn choose_one<'py>(&self, py: Python<'py>, rng: Argument) -> PyResult<Bound<'py, PyAny>> {
        self.choices()?;
        self.label(py, rng::draw(&self.table, rng)?)
    }

    #[inline(always)]
    pub fn label<'py>(&self, py: Python<'py>, outcome: usize) -> PyResult<Bound<'py, PyAny>> {
        self.labels
            .as_ref()
            .map_or_else(|| Ok(index(py, outcome)), |labels| labels.get(py, outcome))
    }
}

#[pymethods]
impl PyTable {
    /// Draw indices from 0, with replacement.
    ///
    /// size: None for one int, or an int or a tuple for an array of that shape.
    /// rng: None, a seed, a `Stream`, a NumPy generator or a `BitSource`.
    /// dtype: any integer dtype that holds `len(self) - 1`; int64 by default.
    /// out: a writable, C-contiguous, native integer array to fill and return.
    /// threads: the most threads to use; by default the process's CPUs, capped by
    ///     OMP_NUM_THREADS. It never changes the result. Large calls release the GIL.
    #[pyo3(signature = (size = None, *, rng = None, dtype = None, out = None, threads = None))]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        size: Argument<'_, 'py>,
        rng: Argument<'_, 'py>,
        dtype: Argument<'_, 'py>,
        out: Argument<'_, 'py>,
        threads: Argument<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (target, limit) = (Target::new(py, dtype, out)?, thread_limit(threads)?);
        target.range().check(self.table.len() as i64 - 1)?;
        let shape = match (size, target.out()) {
            (Some(size), _) => call::shape(size)?,
            (None, Some(out)) => out.shape().into(),
            (None, None) => return self.sample_one(py, rng),
        };
        let is_new = out.is_none();
        let fill = |out: Output| {
            let count = out.len();
            with_batch(&self.table, rng, count, |batch| {
                spread(py, out, is_new, batch.threads(limit, count), |offset, out| {
                    batch.fill(offset, out)
                })
            })
        };
        // SAFETY: this call reads no array.
        unsafe { target.fill(&shape, fill) }
    }

    /// The labels of the draws that `sample` makes, or their indices if there are no labels.
    ///
    /// One draw gives the label itself. Several give an array: of the labels' own dtype if they
    /// came as an array, else of `object`.
    #[pyo3(signature = (size = None, *, rng = None, threads = None))]
    fn choice<'py>(
        &self,
        py: Python<'py>,
        size: Argument<'_, 'py>,
        rng: Argument<'_, 'py>,
        threads: Argument<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let limit = thread_limit(threads)?;
        match (size, self.choices()?) {
            (None, _) => self.choose_one(py, rng),
            (Some(_), None) => self.sample(py, size, rng, None, None, threads),
            (Some(size), Some(labels)) => {
                labels.choose(py, &self.table, &call::shape(size)?, rng, limit)
            }
        }
    }

    /// An endless iterator of what `choice()` gives: the fastest way to draw one at a time.
    ///
    /// Each item moves a `Stream` on by exactly one.
    #[pyo3(signature = (*, rng = None))]
    fn draws(slf: Bound<Self>, rng: Argument) -> PyResult<Draws> {
        slf.get().choices()?;
        Ok(Draws::new(slf.unbind(), rng::resolve(rng)?.map(Bound::unbind)))
    }

    /// The index for your own uniform `u` in [0, 1): a float, or a float64 array of any shape.
    ///
    /// An alias table takes column `floor(n * u)` and then the coin, both on the exact value of
    /// `u`. This is not the inverse CDF.
    fn lookup<'py>(&self, u: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = u.py();
        if u.is_instance_of::<PyFloat>() || u.is_exact_instance_of::<PyInt>() {
            let u = u.extract().unwrap_or(f64::NAN);
            return self.table.lookup(u)?.into_bound_py_any(py);
        }
        let array = py.import("aliastable._arrays")?.call_method1("uniforms", (u,))?;
        let (uniforms, shape) =
            (array::cleaned::<f64>(&array)?, array.cast::<PyUntypedArray>()?.shape().to_vec());
        let fill = |out: Output| {
            spread(py, out, true, threads::count(None, uniforms.len()), |offset, out| {
                let items = out.bytes.as_chunks_mut().0.iter_mut();
                for (position, item) in (offset as usize..).zip(items) {
                    let refuse = |error| {
                        PyValueError::new_err(format!(
                            "{error}, but is {} at position {position}",
                            uniforms[position]
                        ))
                    };
                    *item = (self.table.lookup(uniforms[position]).map_err(refuse)? as i64)
                        .to_ne_bytes();
                }
                Ok(())
            })
        };
        // SAFETY: there is no `out`.
        unsafe { Target::new(py, None, None)?.fill(&shape, fill) }
    }

    /// What the table really draws with, recovered from its cells: read-only float64.
    #[getter]
    fn probabilities<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.probabilities.get(py, || self.table.probabilities())
    }

    /// The labels as a read-only array, or None.
    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.labels.as_ref().map(|labels| labels.view(py)).transpose()
    }

    /// The bytes that the table holds, labels and cached arrays aside.
    #[getter]
    fn nbytes(&self) -> usize {
        self.table.nbytes()
    }

    /// The table in a versioned, checksummed format that Rust reads too. Labels are not stored.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        super::save(py, &self.table)
    }

    /// Open what `to_bytes` wrote, as the class that was saved.
    ///
    /// If the table had labels, give them again, or else `choice` and `draws` raise `ValueError`.
    #[staticmethod]
    #[pyo3(signature = (data, *, labels = None))]
    fn from_bytes<'py>(data: &Bound<'py, PyAny>, labels: Argument) -> PyResult<Bound<'py, PyAny>> {
        let (py, table) = (data.py(), super::load(data, Table::from_bytes)?);
        let labels = labels.map(|labels| Labels::read(labels, table.len())).transpose()?;
        super::classes::instantiate(py, Self::new(table, labels))
    }

    /// Draw an alias table's stacked columns with Matplotlib, and return the axes.
    #[pyo3(signature = (ax = None))]
    fn plot<'py>(slf: &Bound<'py, Self>, ax: Argument<'_, 'py>) -> PyResult<Bound<'py, PyAny>> {
        slf.py().import("aliastable._plot")?.call_method1("plot", (slf, ax))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.labels.as_ref().map_or(Ok(()), |labels| labels.traverse(&visit))
    }

    fn __len__(&self) -> usize {
        self.table.len()
    }

    fn __repr__(&self) -> String {
        let (class, len) = (self.table.parts.method.name(), self.table.len());
        let labelled = if self.labels.is_some() { "labelled " } else { "" };
        format!(
            "<aliastable.{class} of {len} {labelled}outcome{}>",
            if len == 1 { "" } else { "s" }
        )
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let restore = py.get_type::<Self>().getattr("_restore")?;
        (restore, (self.to_bytes(py)?, self.labels(py)?)).into_bound_py_any(py)
    }

    /// Stored pickles name this method.
    #[staticmethod]
    fn _restore<'py>(data: &Bound<'py, PyAny>, labels: Argument) -> PyResult<Bound<'py, PyAny>> {
        Self::from_bytes(data, labels)
    }

    fn _capsule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        bridge::export::table(py, &self.table)
    }
}

/// By way of `i32`, for which CPython has its quickest constructor.
#[inline(always)]
fn index(py: Python<'_>, outcome: usize) -> Bound<'_, PyAny> {
    PyInt::new(py, outcome as i32).into_any()
}
