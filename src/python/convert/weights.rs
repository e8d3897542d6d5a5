//! One distribution's weights and labels, as arguments.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::arguments::{Argument, count, scale};
use super::labels::{Labels, label};
use super::numbers::{Numbers, real, with_reals};
use super::readers;
use crate::grid::Grid;
use crate::memory::with_capacity;
use crate::python::process::exit;
use crate::weights::Scale;
use crate::{Error, WeightFault};

pub struct Distribution<'py> {
    pub values: Numbers<'py, f64>,
    /// Those that were given, or that the weights bring.
    pub labels: Option<Labels>,
    /// Whether they are a Series' index of numbers, for which an index would pass in a subscript.
    pub are_misleading: bool,
}

#[inline(always)]
pub fn read<'py>(
    weights: &Bound<'py, PyAny>,
    labels: Argument<'_, 'py>,
    scale: Scale,
) -> PyResult<Distribution<'py>> {
    exit::guard();
    // Other labels may have keys of their own, which Python compares with those of the weights.
    let has_no_keys = |labels: &Bound<PyAny>| {
        labels.is_exact_instance_of::<PyList>()
            || labels.is_exact_instance_of::<PyTuple>()
            || labels.is_exact_instance_of::<numpy::PyUntypedArray>()
    };
    let plain = match weights.cast_exact::<PyDict>() {
        Ok(dict) if labels.is_none_or(has_no_keys) => {
            values_and_keys(dict)?.map(|(values, keys)| (values, Some(keys)))
        }
        _ => Numbers::plain(weights, 1..=1).map(|values| (values, None)),
    };
    let Some((values, keys)) = plain else {
        let (values, labels, are_misleading) =
            readers::distribution(weights.py(), weights, labels, scale.is_log())?;
        let labels = labels.map(Labels::own).transpose()?;
        return Ok(Distribution { values, labels, are_misleading });
    };
    let labels = labels.or(keys.as_ref()).map(|labels| Labels::read(labels, values.len()));
    Ok(Distribution { values, labels: labels.transpose()?, are_misleading: false })
}

fn values_and_keys<'py>(
    dict: &Bound<'py, PyDict>,
) -> PyResult<Option<(Numbers<'py, f64>, Bound<'py, PyAny>)>> {
    // A copy, so that keys and values stay paired whatever other threads do.
    let dict = dict.copy()?;
    let (mut keys, mut values) = (with_capacity(dict.len())?, with_capacity(dict.len())?);
    for (key, value) in dict.iter() {
        let Some(value) = real(&value) else { return Ok(None) };
        keys.push(key);
        values.push(value);
    }
    Ok(Some((Numbers::flat(values), PyTuple::new(dict.py(), keys)?.into_any())))
}

/// The exception for `error`, with the label of the bad weight if it has one.
#[cold]
pub fn refusal(py: Python, error: Error, labels: Option<&Labels>, takes_logs: bool) -> PyErr {
    let Error::BadWeight { position: index, fault } = error else {
        return refusal_in_rows(error, &[1], takes_logs);
    };
    let name = |_| readers::name_outcome(py, index, label(py, labels, index)?);
    let place = labels.map_or(Ok(format!("index {index}")), name);
    place.map_or_else(|error| error, |place| bad_weight(&place, fault, takes_logs))
}

/// The exception for `error`, with its row named as the caller would index rows of this shape.
#[cold]
pub fn refusal_in_rows(error: Error, rows: &[usize], takes_logs: bool) -> PyErr {
    let Some((row, inside)) = error.split_row() else { return error.into() };
    let on_axis = |axis: usize| (row / count(&rows[axis + 1..]) % rows[axis]).to_string();
    let row = match rows.len() {
        0 => None,
        1 => Some(format!("row {row}")),
        axes => Some(format!("row ({})", Vec::from_iter((0..axes).map(on_axis)).join(", "))),
    };
    match (inside, row) {
        (Error::BadWeight { position: index, fault }, row) => {
            let in_row = |row| format!("{row}, column {index}");
            bad_weight(&row.map_or(format!("index {index}"), in_row), fault, takes_logs)
        }
        (_, Some(row)) => PyValueError::new_err(format!("{row} has {inside}")),
        (_, None) => inside.into(),
    }
}

fn bad_weight(place: &str, fault: WeightFault, takes_logs: bool) -> PyErr {
    let could_be_log = takes_logs && fault == WeightFault::Negative;
    let advice = if could_be_log { "; if the weights are logarithms, pass log=True" } else { "" };
    PyValueError::new_err(format!("the weight at {place} {fault}{advice}"))
}

/// Such as "5 labelled outcomes".
pub fn describe(len: usize, has_labels: bool) -> String {
    let labelled = if has_labels { "labelled " } else { "" };
    format!("{len} {labelled}outcome{}", if len == 1 { "" } else { "s" })
}

/// Refuses too many outcomes. Python asks before it copies them.
#[pyfunction(name = "_check_count")]
pub fn check_count(count: usize) -> PyResult<()> {
    Ok(Grid::new(count.max(1)).map(drop)?)
}

/// The first bad weight's index and fault. Python asks when it meets an item that is no number,
/// so that an earlier fault is named first.
#[pyfunction(name = "_first_fault")]
pub fn first_fault(values: Numbers<f64>, log: Argument) -> PyResult<Option<(usize, String)>> {
    Ok(match with_reals!(values.reals()?, values => scale(log)?.judge(values)) {
        Err(Error::BadWeight { position: index, fault }) => Some((index, fault.to_string())),
        _ => None,
    })
}
