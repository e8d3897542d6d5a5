//! `RowTables`.

use numpy::PyUntypedArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt};

use crate::entries::Rows;
use crate::python::call::Call;
use crate::python::convert::{
    Argument, Numbers, Shape, as_slice, at_least, changed, integer, pickle, readers, refusal,
    saved, scale, with_columns, with_reals, wrong_type,
};
use crate::python::process::{GuardOnDrop, detach_if_long, exit};
use crate::rows::{Node2Vec, RowTables, Step, Walks, compressed, dense};

/// One alias table a row, in flat arrays: a graph's neighbours, a Markov chain's transitions.
///
/// From a 2-D array or a SciPy sparse matrix, a draw is a column number. From flat `weights` with
/// `indptr` and `indices` it is the entry of `indices`, and with `indptr` alone an index into
/// `weights`. Duplicate entries add up. A row may be empty or all zero. With `log=True` the
/// weights are natural logarithms, and -inf is a zero.
#[pyclass(name = "RowTables", module = "aliastable", frozen, weakref)]
pub struct PyRowTables {
    _guard: GuardOnDrop,
    tables: RowTables,
    /// Whether it came from a dense matrix that is not square, such as a list of edges.
    is_oblong: bool,
}

#[pymethods]
impl PyRowTables {
    #[new]
    #[pyo3(
        signature = (weights, *, indptr = None, indices = None, log = None),
        text_signature = "(weights, *, indptr=None, indices=None, log=False)"
    )]
    fn new<'py>(
        weights: &Bound<'py, PyAny>,
        indptr: Argument<'_, 'py>,
        indices: Argument<'_, 'py>,
        log: Argument,
    ) -> PyResult<Self> {
        exit::guard();
        if let Some(data) = pickle::state(weights) {
            return Self::from_bytes(&data);
        }
        let (py, scale) = (weights.py(), scale(log)?);
        let plain = indptr.or(indices).is_none().then(|| Numbers::plain(weights, 2..=2));
        let (values, indptr, indices) = match plain.flatten().filter(|values| values.len() > 0) {
            Some(values) => (values, None, None),
            None => readers::matrix(py, weights, indptr, indices, scale.is_log())?,
        };
        let (reals, width) = (values.reals()?, values.shape[values.shape.len() - 1]);
        let indptr = indptr.as_ref().map(Numbers::integers).transpose()?;
        let work = 16 * (values.len() + indptr.map_or(0, <[_]>::len));
        let build = |copy: &(dyn Fn() -> crate::Result<Rows> + Sync)| {
            detach_if_long(py, work, || RowTables::build(copy()?, scale))
                .map_err(|error| refusal(py, error, None, true))
        };
        let tables = with_reals!(reals, values => match (indptr, &indices) {
            (None, _) => build(&|| dense(values, width, scale)),
            (Some(indptr), None) => build(&|| compressed(indptr, None::<&[i64]>, values)),
            (Some(indptr), Some(indices)) => {
                with_columns!(indices => build(&|| compressed(indptr, Some(indices), values)))
            }
        })?;
        let is_oblong = indptr.is_none() && values.shape[0] != width;
        Ok(Self { _guard: GuardOnDrop, tables, is_oblong })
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
        rng: Argument<'_, 'py>,
        empty: Argument,
        dtype: Argument<'_, 'py>,
        out: Argument<'_, 'py>,
        threads: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut call = Call::new(rows.py(), rng, dtype, out, threads)?;
        let empty = empty.map(|empty| integer("empty", empty)).transpose()?;
        let (ids, keys) = Numbers::read("rows", rows)?;
        call.pair("rows", keys)?;
        let shape = call.shape(&ids.shape, size)?;
        let each = call.count(shape.as_deref(), ids.shape.len());
        // An array gives an array, even one with no dimensions.
        let is_array = rows.is_instance_of::<PyUntypedArray>() && call.streams().is_none();
        let shape = shape.or_else(|| is_array.then(Shape::new));
        let ids = &call.apart_from_out(ids.integers()?)?;
        call.run(&Step { tables: &self.tables, ids, each, empty }, shape.as_deref())
    }

    /// A walk of `length` nodes from each of `starts`: shape `starts.shape + (length,)`.
    ///
    /// A walk begins with its start, and after a dead end it holds -1. `p` and `q` are node2vec's,
    /// each from 1e-6 to 1e6: having come from t to v, the edge from v to x has its probability
    /// divided by `p` if x is t, left alone if t has an edge to x, and else divided by `q`. The
    /// other arguments are those of `Table.sample`.
    #[pyo3(
        signature = (starts, length, *, p = None, q = None, rng = None, dtype = None, out = None, threads = None),
        text_signature = "($self, starts, length, *, p=1, q=1, rng=None, dtype=None, out=None, threads=None)"
    )]
    #[expect(clippy::too_many_arguments)]
    fn walks<'py>(
        &self,
        starts: &Bound<'py, PyAny>,
        length: &Bound<PyAny>,
        p: Argument,
        q: Argument,
        rng: Argument<'_, 'py>,
        dtype: Argument<'_, 'py>,
        out: Argument<'_, 'py>,
        threads: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut call = Call::new(starts.py(), rng, dtype, out, threads)?;
        let bias = Node2Vec { p: divisor("p", p)?, q: divisor("q", q)? };
        if self.is_oblong {
            return Err(PyValueError::new_err(
                "walks need a square matrix, with a row and a column for each node; for a list of \
                 edges, build from scipy.sparse.coo_array((weight, (source, target)), shape=(n, n))",
            ));
        }
        let (starts, keys) = Numbers::read("starts", starts)?;
        call.pair("starts", keys)?;
        let steps = at_least(0, "length", length)? as usize;
        let shape = call.shape(&starts.shape, Some(length))?;
        let starts = call.apart_from_out(starts.integers()?)?;
        call.run(&Walks::new(&self.tables, &starts, steps, bias)?, shape.as_deref())
    }

    /// The bytes held: 8 a row, 8 an entry, and 4 more an entry for column numbers.
    #[getter]
    fn nbytes(&self) -> usize {
        self.tables.nbytes()
    }

    /// The tables in a versioned, checksummed format that Rust reads too.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        saved::save(py, &self.tables)
    }

    /// Open what `to_bytes` wrote.
    #[staticmethod]
    fn from_bytes(data: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self {
            _guard: GuardOnDrop,
            tables: saved::load(data, RowTables::from_bytes)?,
            is_oblong: false,
        })
    }

    fn __len__(&self) -> usize {
        self.tables.len()
    }

    fn __repr__(&self) -> String {
        format!(
            "<aliastable.RowTables of {} rows and {} entries>",
            self.tables.len(),
            self.tables.rows.entries.len()
        )
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        pickle::reduce(py.get_type::<Self>(), self.to_bytes(py)?)
    }
}

/// The argument `p` or `q`.
fn divisor(name: &str, value: Argument) -> PyResult<f64> {
    let Some(value) = value else { return Ok(1.0) };
    match value.extract() {
        Ok(number) if !value.is_instance_of::<PyBool>() => Ok(number),
        // An int past float64 is out of range like any other.
        Err(_) if value.is_instance_of::<PyInt>() => Ok(f64::INFINITY),
        _ => Err(wrong_type(name, "a number", value)),
    }
}

pub fn install_shortcuts(_module: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}
