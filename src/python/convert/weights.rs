//! One distribution's weights and labels, as arguments.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::arguments::{Argument, scale};
use super::labels::{Labels, label};
use super::numbers::{Numbers, real, with_reals};
use crate::memory::with_capacity;
use crate::python::process::exit;
use crate::python::process::interpreter::helper;
use crate::weights::Scale;
use crate::{Error, WeightFault};

/// The weights, and the labels that were given or that the weights bring.
#[inline(always)]
pub fn read<'py>(
    weights: &Bound<'py, PyAny>,
    labels: Argument<'_, 'py>,
    scale: Scale,
) -> PyResult<(Numbers<'py, f64>, Option<Labels>)> {
    exit::guard();
    // Other labels may have keys of their own, which Python compares with those of the weights.
    let has_no_keys = |labels: &Bound<PyAny>| {
        labels.is_exact_instance_of::<PyList>()
            || labels.is_exact_instance_of::<PyTuple>()
            || labels.is_exact_instance_of::<numpy::PyUntypedArray>()
    };
    let plain = match (labels.is_none_or(has_no_keys), weights.cast_exact::<PyDict>()) {
        (false, _) => None,
        (true, Ok(dict)) => values_and_keys(dict)?.map(|(values, keys)| (values, Some(keys))),
        (true, Err(_)) => Numbers::plain(weights, 1..=1).map(|values| (values, None)),
    };
    let (values, labels) = match plain {
        Some((values, keys)) => (values, labels.cloned().or(keys)),
        None => {
            let read = helper(
                weights.py(),
                ("_input.weights", "read"),
                (weights, labels, scale.is_log()),
            )?;
            let (values, labels): (Bound<PyAny>, _) = read.extract()?;
            (Numbers::cleaned(&values)?, labels)
        }
    };
    let labels = labels.map(|labels| Labels::read(&labels, values.len())).transpose()?;
    Ok((values, labels))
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
pub fn refusal(py: Python, error: Error, labels: Option<&Labels>, advice: &str) -> PyErr {
    let place = match (error, labels) {
        (Error::BadWeight { position, fault }, Some(_)) => label(py, labels, position)
            .and_then(|label| helper(py, ("_input.weights", "place"), (position, label)))
            .map(|place| format!("the weight at {place} {fault}")),
        (Error::BadWeight { .. } | Error::BadEntry { .. }, _) => Ok(error.to_string()),
        _ => return error.into(),
    };
    place.map_or_else(|error| error, |message| PyValueError::new_err(message + advice))
}

/// What to add to the message of `error`, for a caller that takes `log=`.
pub fn suggest_logs(error: Error) -> &'static str {
    match error {
        Error::BadWeight { fault: WeightFault::Negative, .. }
        | Error::BadEntry { fault: WeightFault::Negative, .. } => {
            "; if the weights are logarithms, pass log=True"
        }
        _ => "",
    }
}

/// Such as "5 labelled outcomes".
pub fn describe(len: usize, labels: &Option<Labels>) -> String {
    let labelled = if labels.is_some() { "labelled " } else { "" };
    format!("{len} {labelled}outcome{}", if len == 1 { "" } else { "s" })
}

/// The first bad weight's position and fault. Python asks when it meets an item that is no number,
/// so that an earlier fault is named first.
#[pyfunction]
#[pyo3(name = "_first_fault")]
pub fn first_fault(values: &Bound<PyAny>, log: Argument) -> PyResult<Option<(usize, String)>> {
    let values = Numbers::cleaned(values)?;
    let verdict = with_reals!(values.reals()?, values => scale(log)?.judge(values));
    Ok(match verdict {
        Err(Error::BadWeight { position, fault }) => Some((position, fault.to_string())),
        _ => None,
    })
}
