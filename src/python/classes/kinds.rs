//! `Table` and its four classes: what they hold, and how they are made.

use numpy::Element;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::grid::Grid;
use crate::python::convert::{
    Argument, Cached, Distribution, Labels, pickle, saved, scale, weights, with_reals,
};
use crate::python::process::{GuardOnDrop, detach_if_long};
use crate::table::{Method, Table};
use crate::weights::Scale;
use crate::{Error, FormatFault};

/// The base of `Vose`, `RobinHood`, `SquareHistogram` and `CondensedTable`; build one of those.
///
/// Each probability is within `1e-14 * p + 1e-18` of `p = weight / total`, and a zero weight is
/// never drawn. A table is immutable and safe to share between threads.
#[pyclass(name = "Table", module = "aliastable", frozen, subclass, weakref)]
pub struct PyTable {
    _guard: GuardOnDrop,
    /// Its flag says that it has labels, or had some when it was saved.
    pub table: Table,
    pub labels: Option<Labels>,
    pub probabilities: Cached,
}

impl PyTable {
    pub fn new(mut table: Table, labels: Option<Labels>) -> Self {
        table.flag |= labels.is_some();
        Self { _guard: GuardOnDrop, table, labels, probabilities: Cached::default() }
    }

    /// A table that was saved, and the labels that are given for it.
    pub fn opened(table: Table, labels: Argument) -> PyResult<Self> {
        let labels = labels.map(|labels| Labels::read(labels, table.len())).transpose()?;
        Ok(Self::new(table, labels))
    }

    #[inline]
    fn build<'py>(
        method: Method,
        weights: &Bound<'py, PyAny>,
        labels: Argument<'_, 'py>,
        scale: Scale,
    ) -> PyResult<Self> {
        if let Some(state) = pickle::state(weights) {
            let (data, labels): (Bound<PyAny>, Option<Bound<PyAny>>) = state.extract()?;
            let opened = Self::opened(saved::from_bytes(&data)?, labels.as_ref())?;
            return match opened.table.method() {
                saved if saved == method => Ok(opened),
                other => Err(Error::from(FormatFault::OtherType(other.name())).into()),
            };
        }
        let Distribution { values, labels, .. } = weights::read(weights, labels, scale)?;
        let (py, reals) = (weights.py(), values.reals()?);
        let build = || with_reals!(reals, values => Table::new(method, values, scale));
        match detach_if_long(py, 4 * values.len(), build) {
            Ok(table) => Ok(Self::new(table, labels)),
            Err(error) => Err(weights::refusal(py, error, labels.as_ref(), true)),
        }
    }

    /// The labels that `choice` gives, or `None` for indices.
    #[inline]
    pub fn choices(&self) -> PyResult<Option<&Labels>> {
        if self.table.flag && self.labels.is_none() {
            return Err(PyValueError::new_err(
                "this table was saved without its labels: give labels= to from_bytes or load, or use sample",
            ));
        }
        Ok(self.labels.as_ref())
    }
}

/// What `Vose`, `RobinHood` and `SquareHistogram` share: the textbook's tables.
#[pyclass(name = "_AliasTable", module = "aliastable._core", extends = PyTable, frozen, subclass)]
#[derive(Default)]
pub struct AliasTable {
    accept: Cached,
    alias: Cached,
}

#[pymethods]
impl AliasTable {
    /// The table U: the chance that a column gives its own outcome, rounded down. Read-only.
    #[getter]
    fn accept<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let table = &slf.as_super().get().table;
        slf.get().accept.get(slf.py(), || table.accept())
    }

    /// The table K: the outcome that a column gives otherwise; its own if it is full. Read-only.
    #[getter]
    fn alias<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        per_column(slf.as_super(), &slf.get().alias, |grid, _, cell| i64::from(grid.alias(cell)))
    }
}

/// The array of `value(grid, column, cell)`.
fn per_column<'py, T: Element>(
    table: &Bound<'py, PyTable>,
    cache: &Cached,
    value: impl Fn(Grid, usize, u64) -> T + Sync,
) -> PyResult<Bound<'py, PyAny>> {
    let core = &table.get().table;
    cache.get(table.py(), || core.per_column(&value))
}

/// Declares a class with its constructor. `$parents` makes its base classes from a `PyTable`.
macro_rules! class {
    ($(#[$doc:meta])* $name:ident: $base:ident = $parents:expr; { $($field:ident)? } $($method:tt)*) => {
        $(#[$doc])*
        ///
        /// `weights` is a one-dimensional sequence, iterable or array of non-negative numbers, at
        /// any scale. A mapping or a pandas Series brings its keys as labels; `labels` overrides
        /// them, matched by order. With `log=True` the numbers are natural logarithms, at any
        /// offset, and -inf is a zero.
        #[pyclass(module = "aliastable", extends = $base, frozen)]
        #[derive(Default)]
        pub struct $name {
            $($field: Cached)?
        }

        impl $name {
            fn around(table: PyTable) -> PyClassInitializer<Self> {
                $parents(table).add_subclass(Self::default())
            }
        }

        #[pymethods]
        impl $name {
            #[new]
            #[pyo3(
                signature = (weights, *, labels = None, log = None),
                text_signature = "(weights, *, labels=None, log=False)"
            )]
            fn new<'py>(
                weights: &Bound<'py, PyAny>,
                labels: Argument<'_, 'py>,
                log: Argument,
            ) -> PyResult<PyClassInitializer<Self>> {
                PyTable::build(Method::$name, weights, labels, scale(log)?).map(Self::around)
            }

            $($method)*
        }
    };
}

fn alias_table(table: PyTable) -> PyClassInitializer<AliasTable> {
    PyClassInitializer::from(table).add_subclass(AliasTable::default())
}

class! {
    /// The Walker-Vose alias table: built in O(n), 8 bytes an outcome. Start with this one.
    Vose: AliasTable = alias_table; {}
}

class! {
    /// The alias table in which the currently richest column always fills the currently poorest:
    /// built in O(n log n), 8 bytes an outcome.
    RobinHood: AliasTable = alias_table; {}
}

class! {
    /// The Robin Hood table stored as bounds V, with which a draw is compared directly:
    /// built in O(n log n), 12 bytes an outcome.
    SquareHistogram: AliasTable = alias_table; { bounds }

    /// The table V, where `V[i] = (i + U[i]) / n`. Read-only.
    #[getter]
    fn bounds<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let bound = |grid: Grid, column, cell| grid.bound(column, cell) as f64 / grid.total() as f64;
        per_column(slf.as_super().as_super(), &slf.get().bounds, bound)
    }
}

class! {
    /// Marsaglia, Tsang and Wang's table method, the fastest for small or lopsided distributions:
    /// built in O(n log n), 12 bytes an outcome and at most 1 MiB of digit tables.
    CondensedTable: PyTable = PyClassInitializer::from; {}
}

/// An object of the class that `table` was built as.
pub fn instantiate(py: Python<'_>, table: PyTable) -> PyResult<Bound<'_, PyAny>> {
    Ok(match table.table.method() {
        Method::Vose => Bound::new(py, Vose::around(table))?.into_any(),
        Method::RobinHood => Bound::new(py, RobinHood::around(table))?.into_any(),
        Method::SquareHistogram => Bound::new(py, SquareHistogram::around(table))?.into_any(),
        Method::CondensedTable => Bound::new(py, CondensedTable::around(table))?.into_any(),
    })
}
