//! The four table classes.

use numpy::Element;
use pyo3::prelude::*;

use super::array::Cached;
use super::call::Argument;
use super::table::PyTable;
use super::weights;
use crate::grid::Grid;
use crate::memory::collect;
use crate::table::Method;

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
        let accept = |grid: Grid, column, cell| {
            round_down(grid.own_tickets(column, cell)) / grid.height() as f64
        };
        per_column(slf.as_super(), &slf.get().accept, accept)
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
    let columns = &table.get().table.parts.columns;
    let grid = columns.grid();
    cache.get(table.py(), || {
        collect((0..grid.len()).map(|column| value(grid, column, columns.cell(column))))
    })
}

/// So that only a full column shows as 1.
fn round_down(tickets: u64) -> f64 {
    let nearest = tickets as f64;
    if nearest as u64 > tickets { nearest.next_down() } else { nearest }
}

/// Declares a class with its constructor. `$parents` makes its base classes from a `PyTable`.
macro_rules! class {
    ($(#[$doc:meta])* $name:ident: $base:ident = $parents:expr; { $($field:ident)? } $($method:tt)*) => {
        $(#[$doc])*
        ///
        /// `weights` is a one-dimensional sequence, iterable or array of non-negative numbers, at
        /// any scale. A mapping or a pandas Series brings its keys as labels; `labels` overrides
        /// them, matched by position.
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
            #[pyo3(signature = (weights, *, labels = None))]
            fn new(weights: &Bound<PyAny>, labels: Argument) -> PyResult<PyClassInitializer<Self>> {
                let (table, labels) = weights::build(Method::$name, weights, labels)?;
                Ok(Self::around(PyTable::new(table, labels)))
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
    Ok(match table.table.parts.method {
        Method::Vose => Bound::new(py, Vose::around(table))?.into_any(),
        Method::RobinHood => Bound::new(py, RobinHood::around(table))?.into_any(),
        Method::SquareHistogram => Bound::new(py, SquareHistogram::around(table))?.into_any(),
        Method::CondensedTable => Bound::new(py, CondensedTable::around(table))?.into_any(),
    })
}
