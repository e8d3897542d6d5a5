//! `RowTables`.

use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt};

use super::array::{self, as_slice, cleaned};
use super::call::{self, Argument, Shape, Target, detach_if_long, spread, thread_limit};
use super::rng::with_positions;
use crate::kernel::{Output, Request, Rows, threads};
use crate::memory::collect;
use crate::table::RowTables;

/// One alias table a row, in flat arrays: a graph's neighbours, a Markov chain's transitions.
///
/// From a 2-D array or a SciPy sparse matrix, a draw is a column number. From flat `weights` with
/// `indptr` and `indices` it is the entry of `indices`, and with `indptr` alone a position in
/// `weights`. Duplicate entries add up. A row may be empty or all zero.
#[pyclass(name = "RowTables", module = "aliastable", frozen, weakref)]
pub struct PyRowTables(RowTables);

#[pymethods]
impl PyRowTables {
    #[new]
    #[pyo3(signature = (weights, *, indptr = None, indices = None))]
    fn new(
        py: Python,
        weights: &Bound<PyAny>,
        indptr: Argument,
        indices: Argument,
    ) -> PyResult<Self> {
        let read =
            py.import("aliastable._rows")?.call_method1("read", (weights, indptr, indices))?;
        let (weights, indptr, indices, width): (Bound<PyAny>, Bound<PyAny>, Bound<PyAny>, usize) =
            read.extract()?;
        let weights = cleaned::<f64>(&weights)?;
        let threads = threads::count(None, weights.len());
        if indptr.is_none() {
            return Ok(Self(detach_if_long(py, weights.len(), || {
                RowTables::dense(weights, width, threads)
            })?));
        }
        let (indptr, narrow) = (cleaned::<i64>(&indptr)?, as_slice::<i32>(&indices));
        let wide = (narrow.is_none() && !indices.is_none())
            .then(|| cleaned::<i64>(&indices))
            .transpose()?;
        Ok(Self(detach_if_long(py, weights.len() + indptr.len(), || match narrow {
            Some(_) => RowTables::new(indptr, narrow, weights, threads),
            None => RowTables::new(indptr, wide, weights, threads),
        })?))
    }

    /// One draw for each entry of `rows`, or `size` draws for each: shape `rows.shape + size`.
    ///
    /// Drawing from an empty or all-zero row raises `ValueError`, unless `empty` is a negative
    /// int: that is then the result, and a row id equal to it gives it again, so that walks can
    /// run into dead ends. The other arguments are those of `Table.sample`.
    #[pyo3(signature = (rows, size = None, *, rng = None, empty = None, dtype = None, out = None, threads = None))]
    #[expect(clippy::too_many_arguments)]
    fn sample<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        size: Argument,
        rng: Argument,
        empty: Argument,
        dtype: Argument<'_, 'py>,
        out: Argument<'_, 'py>,
        threads: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = rows.py();
        let (target, limit) = (Target::new(py, dtype, out)?, thread_limit(threads)?);
        let empty = empty.map(|empty| call::integer("empty", empty)).transpose()?;
        self.0.check_output(target.range(), empty)?;

        let one_row = rows.cast_exact::<PyInt>().ok().and_then(|row| row.extract::<i64>().ok());
        let array = match one_row.is_some() || as_slice::<i64>(rows).is_some() {
            true => rows.clone(),
            false => py.import("aliastable._rows")?.call_method1("row_ids", (rows,))?,
        };
        let (mut ids, mut shape) = match one_row {
            Some(_) => (one_row.as_slice(), Shape::new()),
            None => (cleaned(&array)?, array.cast::<PyUntypedArray>()?.shape().into()),
        };
        // A walk that steps in place passes one array as both `rows` and `out`.
        let copy;
        if target.out().is_some_and(|out| array::overlaps(out, ids)) {
            copy = collect(ids.iter().copied())?;
            ids = &copy;
        }
        match (size, target.out()) {
            (Some(size), _) => shape.extend(call::shape(size)?),
            (None, Some(out)) if out.shape().starts_with(&shape) => shape = out.shape().into(),
            (None, _) => {}
        }

        let is_new = out.is_none();
        let fill = |out: Output| {
            with_positions(rng, out.len(), |key, start| {
                let request = Request::new(ids, empty, key, start, out.len());
                let threads = threads::count(limit, out.len() * Rows::DRAW_COST);
                spread(py, out, is_new, threads, |offset, out| {
                    Ok(self.0.rows.fill(request, offset, out)?)
                })
            })
        };
        if shape.is_empty() && size.is_none() && is_new && !rows.is_instance_of::<PyUntypedArray>()
        {
            let mut draw = [0i64];
            fill(Output::new(&mut draw))?;
            return draw[0].into_bound_py_any(py);
        }
        // SAFETY: `ids` was copied if it shared memory with `out`.
        unsafe { target.fill(&shape, fill) }
    }

    /// The bytes held: 8 a row, 8 an entry, and 4 more an entry for column numbers.
    #[getter]
    fn nbytes(&self) -> usize {
        self.0.nbytes()
    }

    /// The tables in a versioned, checksummed format that Rust reads too.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        super::save(py, &self.0)
    }

    /// Open what `to_bytes` wrote.
    #[staticmethod]
    fn from_bytes(data: &Bound<PyAny>) -> PyResult<Self> {
        super::load(data, RowTables::from_bytes).map(Self)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __repr__(&self) -> String {
        format!(
            "<aliastable.RowTables of {} rows and {} entries>",
            self.0.len(),
            self.0.rows.entries.len()
        )
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        (py.get_type::<Self>().getattr("from_bytes")?, (self.to_bytes(py)?,)).into_bound_py_any(py)
    }
}
