//! `Table`'s methods, which the four classes share.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyFloat, PyInt};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use super::draws::{self, DrawIterator};
use super::kinds::{PyTable, instantiate};
use crate::bridge;
use crate::output::{Output, Range};
use crate::python::call::Call;
use crate::python::convert::{Argument, Labels, Reals, array, pickle, readers, saved, weights};
use crate::python::process::exit;
use crate::python::sources::rng;
use crate::sampler::Sampler;
use crate::stream::Cursor;
use crate::table::Table;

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
    #[pyo3(
        signature = (size = None, *, rng = None, dtype = None, out = None, threads = None, replace = None),
        text_signature = "($self, size=None, *, rng=None, dtype=None, out=None, threads=None)"
    )]
    #[expect(clippy::too_many_arguments)]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        size: Argument<'_, 'py>,
        rng: Argument<'_, 'py>,
        dtype: Argument<'_, 'py>,
        out: Argument<'_, 'py>,
        threads: Argument<'_, 'py>,
        replace: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        refuse_replace(replace)?;
        let call = Call::new(py, rng, dtype, out, threads)?;
        let shape = call.shape(&[], size)?;
        draws::many(&call, &self.table, shape.as_deref())
    }

    /// The labels of the draws that `sample` makes, or their indices if there are no labels.
    ///
    /// One draw gives the label itself. Several give an array: of the labels' own dtype if they
    /// came as an array, else of `object`.
    #[pyo3(
        signature = (size = None, *, rng = None, threads = None, replace = None),
        text_signature = "($self, size=None, *, rng=None, threads=None)"
    )]
    fn choice<'py>(
        &self,
        py: Python<'py>,
        size: Argument<'_, 'py>,
        rng: Argument<'_, 'py>,
        threads: Argument<'_, 'py>,
        replace: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        refuse_replace(replace)?;
        let call = Call::new(py, rng, None, None, threads)?.with_labels(self.choices()?);
        let shape = call.shape(&[], size)?;
        draws::many(&call, &self.table, shape.as_deref())
    }

    /// An endless iterator of what `choice()` gives: the fastest way to draw one at a time.
    ///
    /// Each item moves a `Stream` on by exactly one.
    #[pyo3(signature = (*, rng = None))]
    fn draws(&self, py: Python, rng: Argument) -> PyResult<DrawIterator> {
        exit::guard();
        let labels = self.choices()?.map(|labels| labels.clone_ref(py));
        let rng = rng.map(rng::resolve).transpose()?;
        Ok(DrawIterator::new(self.table.clone(), labels, rng))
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
        let u = readers::uniforms(py, u)?;
        let Reals::F64(uniforms) = u.reals()? else { return Err(array::changed()) };
        let lookups = Lookups { table: &self.table, uniforms };
        Call::new(py, None, None, None, None)?.run(&lookups, Some(&u.shape)).map_err(|error| {
            let name = |(index, &u)| {
                let rule = self.table.lookup(u).err()?;
                Some(PyValueError::new_err(format!("{rule}, but is {u} at index {index}")))
            };
            let is_refusal = error.is_instance_of::<PyValueError>(py);
            is_refusal
                .then(|| uniforms.iter().enumerate().find_map(name))
                .flatten()
                .unwrap_or(error)
        })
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
        saved::to_bytes(py, &self.table)
    }

    /// Open what `to_bytes` wrote, as the class that was saved.
    ///
    /// If the table had labels, give them again, or else `choice` and `draws` raise `ValueError`.
    #[staticmethod]
    #[pyo3(signature = (data, *, labels = None))]
    fn from_bytes<'py>(data: &Bound<'py, PyAny>, labels: Argument) -> PyResult<Bound<'py, PyAny>> {
        instantiate(data.py(), Self::opened(saved::from_bytes(data)?, labels)?)
    }

    /// Write what `to_bytes` gives to a file, which is replaced in one step.
    ///
    /// Whatever happens, the path holds all that it held before or the whole new table.
    fn save(&self, path: &Bound<PyAny>) -> PyResult<()> {
        saved::save(&self.table, path)
    }

    /// Open a file that `save` wrote, as `from_bytes` would open its bytes.
    ///
    /// With `mmap=True` it is read in place, so all processes that map the file share one copy,
    /// as do the workers that `multiprocessing` hands the table to.
    #[staticmethod]
    #[pyo3(
        signature = (path, *, labels = None, mmap = None),
        text_signature = "(path, *, labels=None, mmap=False)"
    )]
    fn load<'py>(
        path: &Bound<'py, PyAny>,
        labels: Argument,
        mmap: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        instantiate(path.py(), Self::opened(saved::load(path, mmap)?, labels)?)
    }

    /// Draw an alias table's stacked columns with Matplotlib, and return the axes.
    #[pyo3(signature = (ax = None))]
    fn plot<'py>(slf: &Bound<'py, Self>, ax: Argument<'_, 'py>) -> PyResult<Bound<'py, PyAny>> {
        readers::plot(slf.py(), slf, ax)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        Labels::traverse(&self.labels, &visit)
    }

    fn __len__(&self) -> usize {
        self.table.len()
    }

    fn __repr__(&self) -> String {
        let outcomes = weights::describe(self.table.len(), self.labels.is_some());
        format!("<aliastable.{} of {outcomes}>", self.table.method().name())
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (py, this) = (slf.py(), slf.get());
        let labels = this.labels.as_ref().map(|labels| labels.stored(py)).transpose()?;
        pickle::reduce(slf.get_type(), (this.to_bytes(py)?, labels))
    }

    /// The pickles of releases up to 0.2.0 name this method.
    #[staticmethod]
    fn _restore<'py>(data: &Bound<'py, PyAny>, labels: Argument) -> PyResult<Bound<'py, PyAny>> {
        Self::from_bytes(data, labels)
    }

    /// What `aliastable._mapped` hands to a worker, if this is mapped.
    #[cfg(unix)]
    fn _receipt(&self) -> Option<(std::os::fd::RawFd, Vec<u8>)> {
        saved::receipt(&self.table)
    }

    #[cfg(unix)]
    #[staticmethod]
    fn _map_again<'py>(
        file: &Bound<'py, PyAny>,
        receipt: &[u8],
        labels: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        instantiate(file.py(), Self::opened(saved::map_again(file, receipt)?, labels)?)
    }

    fn _capsule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        bridge::export(py, bridge::SharedTable::from(self.table.clone()))
    }
}

fn refuse_replace(replace: Argument) -> PyResult<()> {
    let advice = "a table always draws with replacement, and takes no replace=: use Urn";
    replace.map_or(Ok(()), |_| Err(PyTypeError::new_err(advice)))
}

/// The outcomes for the caller's own uniform numbers.
struct Lookups<'a> {
    table: &'a Table,
    uniforms: &'a [f64],
}

impl Sampler for Lookups<'_> {
    fn check(&self, range: Range) -> crate::Result<()> {
        self.table.check(range)
    }

    fn fill_at(&self, at: Cursor, out: Output) -> crate::Result<()> {
        for (item, &u) in out.bytes.as_chunks_mut().0.iter_mut().zip(&self.uniforms[at.done..]) {
            *item = (self.table.lookup(u)? as i64).to_ne_bytes();
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        4
    }
}
