//! `RowTables`.

use numpy::PyUntypedArray;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyCapsule, PyInt};

use super::shortcut::shortcut;
use crate::bridge;
use crate::entries::Matrix;
use crate::python::call::Call;
use crate::python::convert::{
    Argument, Numbers, Shape, array, as_slice, at_least, changed, integer, numbers, pickle,
    readers, refusal, saved, scale, with_columns, with_reals, wrong_type,
};
use crate::python::process::{GuardOnDrop, detach_if_long, exit};
use crate::python::sources::{PyStream, with_thread_stream};
use crate::rows::{Neighbours, Node2Vec, RowTables, Step, Walks, compressed, dense};

/// One alias table a row, in flat arrays: a graph's neighbours, a Markov chain's transitions.
///
/// From a 2-D array or a SciPy sparse matrix, a draw is a column number. From flat `weights` with
/// `indptr` and `indices` it is the entry of `indices`, and with `indptr` alone an index into
/// `weights`. Duplicate entries add up. A row may be empty or all zero. With `log=True` the
/// weights are natural logarithms, and -inf is a zero.
#[pyclass(name = "RowTables", module = "aliastable", frozen, weakref)]
pub struct PyRowTables {
    _guard: GuardOnDrop,
    pub tables: RowTables,
    /// Whether it came from a dense matrix that is not square, such as a list of edges.
    is_oblong: bool,
}

impl PyRowTables {
    fn opened(tables: RowTables) -> Self {
        Self { _guard: GuardOnDrop, tables, is_oblong: false }
    }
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
        let build = |copy: &(dyn Fn() -> crate::Result<Matrix> + Sync)| {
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

    /// Up to `k` different draws from each of the flat `rows`, as `(indptr, draws)`.
    ///
    /// `draws[indptr[i]:indptr[i + 1]]` belongs to `rows[i]`. They are chosen one after another,
    /// in proportion to the row's probabilities that are left, and given in rising order. A row
    /// with `k` or fewer gives them all. The other arguments are those of `Table.sample`.
    #[pyo3(signature = (rows, k, *, rng = None, dtype = None, threads = None))]
    fn sample_distinct<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        k: &Bound<PyAny>,
        rng: Argument<'_, 'py>,
        dtype: Argument<'_, 'py>,
        threads: Argument,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let mut call = Call::new(rows.py(), rng, dtype, None, threads)?;
        let k = at_least(0, "k", k)?.try_into().unwrap_or(usize::MAX);
        let (ids, keys) = Numbers::read("rows", rows)?;
        if ids.shape.len() != 1 {
            return Err(PyValueError::new_err("rows must be flat: pass numpy.ravel(rows)"));
        }
        call.pair("rows", keys)?;
        call.check_rng_for_rows()?;
        let (ids, graph) = (ids.integers()?, &self.tables);
        let work = Neighbours::least_work(graph, ids);
        let neighbours = detach_if_long(call.py, work, || Neighbours::new(graph, ids, k))?;
        let draws = call.run(&neighbours, Some(&[neighbours.len()]))?;
        Ok((array::from_vec(call.py, neighbours.indptr, &[ids.len() + 1])?, draws))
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
        saved::to_bytes(py, &self.tables)
    }

    /// Open what `to_bytes` wrote.
    #[staticmethod]
    fn from_bytes(data: &Bound<PyAny>) -> PyResult<Self> {
        saved::from_bytes(data).map(Self::opened)
    }

    /// Write what `to_bytes` gives to a file, which is replaced in one step.
    ///
    /// Whatever happens, the path holds all that it held before or the whole new table.
    fn save(&self, path: &Bound<PyAny>) -> PyResult<()> {
        saved::save(&self.tables, path)
    }

    /// Open a file that `save` wrote. `mmap` is as in `Table.load`.
    #[staticmethod]
    #[pyo3(signature = (path, *, mmap = None), text_signature = "(path, *, mmap=False)")]
    fn load(path: &Bound<PyAny>, mmap: Argument) -> PyResult<Self> {
        saved::load(path, mmap).map(Self::opened)
    }

    /// What `aliastable._mapped` hands to a worker, if this is mapped.
    #[cfg(unix)]
    fn _receipt(&self) -> Option<(std::os::fd::RawFd, Vec<u8>)> {
        saved::receipt(&self.tables)
    }

    #[cfg(unix)]
    #[staticmethod]
    fn _map_again(file: &Bound<PyAny>, receipt: &[u8]) -> PyResult<Self> {
        saved::map_again(file, receipt).map(Self::opened)
    }

    fn _capsule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        bridge::export(py, bridge::SharedRows::from(self.tables.clone()))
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

/// `sample(row)`, which a loop in Python spends its time in.
#[inline(always)]
fn sample_one(tables: &RowTables, row: &Bound<PyAny>, rng: Argument) -> Option<i64> {
    // Asked first, since a draw that fails has used its position.
    let row = numbers::integer(row).filter(|&row| tables.has_draws(row))?;
    let Some(rng) = rng else {
        let draw = with_thread_stream(
            #[inline(always)]
            |stream| tables.draw(stream, row as usize).ok(),
        );
        return Some(draw.ok()?? as i64);
    };
    let at = rng.cast_exact::<PyStream>().ok()?.get().0.reserve(1).ok()?;
    let draw = tables.draw_with(
        row,
        None,
        #[inline(always)]
        |field| at.key.read(field, at.position),
    );
    draw.ok()
}

pub fn install_shortcuts(module: &Bound<PyModule>) -> PyResult<()> {
    shortcut!(module, "RowTables", PyRowTables, "sample", |this, arguments, rng| {
        let [row] = arguments else { return None };
        sample_one(&this.get().tables, row, rng)?.into_bound_py_any(this.py()).ok()
    })
}
