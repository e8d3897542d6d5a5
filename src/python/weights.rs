//! Building a table from Python's weights. Clean lists and arrays are read here, and everything
//! else by `_weights.py`.

use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList};

use super::array::{as_slice, cleaned};
use super::call::{Argument, detach_if_long};
use super::labels::Labels;
use crate::grid::Grid;
use crate::memory::zeroed;
use crate::table::{Method, Table};

pub fn build(
    method: Method,
    weights: &Bound<PyAny>,
    labels: Argument,
) -> PyResult<(Table, Option<Labels>)> {
    let py = weights.py();
    let build = |weights: &[f64]| detach_if_long(py, weights.len(), || Table::new(method, weights));
    if labels.is_none() {
        if let Some(weights) = plain_list(weights)? {
            return Ok((build(&weights)?, None));
        }
        let is_flat = weights.cast::<PyUntypedArray>().is_ok_and(|array| array.ndim() == 1);
        if let Some(weights) = as_slice(weights).filter(|_| is_flat) {
            return Ok((build(weights)?, None));
        }
    }
    let read = py.import("aliastable._weights")?.call_method1("read", (weights, labels))?;
    let (weights, labels): (Bound<PyAny>, Option<Bound<PyAny>>) = read.extract()?;
    Ok((build(cleaned(&weights)?)?, labels.map(Labels::new).transpose()?))
}

/// The numbers in a list of nothing but floats and ints that fit 64 bits.
fn plain_list(weights: &Bound<PyAny>) -> PyResult<Option<Vec<f64>>> {
    let Ok(list) = weights.cast_exact::<PyList>() else { return Ok(None) };
    let mut numbers = zeroed(Grid::new(list.len())?.len())?;
    for (number, item) in numbers.iter_mut().zip(list) {
        if let Ok(float) = item.cast_exact::<PyFloat>() {
            *number = float.value();
        } else if let Ok(Ok(int)) = item.cast_exact::<PyInt>().map(|int| int.extract::<i64>()) {
            *number = int as f64;
        } else {
            return Ok(None);
        }
    }
    Ok(Some(numbers))
}
