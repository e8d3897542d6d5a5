//! Building a table from Python's weights. Clean lists, tuples, dicts and arrays are read here,
//! and everything else by `_weights.py`.

use std::borrow::Cow;

use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyTuple};

use super::array::{as_slice, cleaned};
use super::call::{Argument, detach_if_long};
use super::labels::Labels;
use crate::grid::Grid;
use crate::memory::zeroed;
use crate::table::{Method, Table};

pub fn build<'py>(
    method: Method,
    weights: &Bound<'py, PyAny>,
    labels: Argument<'_, 'py>,
) -> PyResult<(Table, Option<Labels>)> {
    let py = weights.py();
    let build = |weights: &[f64]| detach_if_long(py, weights.len(), || Table::new(method, weights));

    // A copy, so that keys and values stay paired whatever other threads do.
    let dict = weights.cast_exact::<PyDict>().ok().map(|dict| dict.copy()).transpose()?;
    // After any error `_weights.py` starts afresh, since it can name the bad weight's label.
    if let Some(Ok(table)) =
        plain(dict.as_ref().map_or(weights, Bound::as_any))?.map(|weights| build(&weights))
    {
        let keys = dict.map(|dict| dict.call_method0("keys")).transpose()?;
        let labels =
            labels.or(keys.as_ref()).map(|labels| Labels::read(labels, table.len())).transpose()?;
        return Ok((table, labels));
    }
    let read = py.import("aliastable._weights")?.call_method1("read", (weights, labels))?;
    let (weights, labels): (Bound<PyAny>, Option<Bound<PyAny>>) = read.extract()?;
    let table = build(cleaned(&weights)?)?;
    let labels = labels.map(|labels| Labels::read(&labels, table.len())).transpose()?;
    Ok((table, labels))
}

/// The weights, if they need no more than a glance.
fn plain<'a>(weights: &'a Bound<PyAny>) -> PyResult<Option<Cow<'a, [f64]>>> {
    if let Ok(list) = weights.cast_exact::<PyList>() {
        numbers(list.iter())
    } else if let Ok(tuple) = weights.cast_exact::<PyTuple>() {
        numbers(tuple.iter())
    } else if let Ok(dict) = weights.cast_exact::<PyDict>() {
        numbers(dict.iter().map(|(_, weight)| weight))
    } else {
        let is_flat = weights.cast::<PyUntypedArray>().is_ok_and(|array| array.ndim() == 1);
        Ok(as_slice(weights).filter(|_| is_flat).map(Cow::from))
    }
}

/// `None` unless all items are floats, or ints that fit 64 bits.
fn numbers<'a, 'py>(
    items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
) -> PyResult<Option<Cow<'a, [f64]>>> {
    let mut numbers = zeroed(Grid::new(items.len())?.len())?;
    for (number, item) in numbers.iter_mut().zip(items) {
        if let Ok(float) = item.cast_exact::<PyFloat>() {
            *number = float.value();
        } else if let Ok(Ok(int)) = item.cast_exact::<PyInt>().map(|int| int.extract::<i64>()) {
            *number = int as f64;
        } else {
            return Ok(None);
        }
    }
    Ok(Some(numbers.into()))
}
