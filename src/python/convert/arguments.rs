//! Numbers and shapes as arguments, with errors that name them.

use std::num::NonZero;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyList, PyTuple};
use smallvec::SmallVec;

use crate::python::process::exit;
use crate::threads::Limit;
use crate::weights::Scale;

/// An optional argument, unconverted, so that an error can name it.
pub type Argument<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

pub type Shape = SmallVec<[usize; 4]>;

pub fn wrong_type(name: &str, expected: &str, value: &Bound<PyAny>) -> PyErr {
    match value.get_type().name() {
        Ok(found) => PyTypeError::new_err(format!("{name} must be {expected}, not {found}")),
        Err(error) => error,
    }
}

/// An int that fits 64 bits with a sign. A bool is more likely a slip than a number.
#[inline]
pub fn integer(name: &str, value: &Bound<PyAny>) -> PyResult<i64> {
    if !value.is_exact_instance_of::<pyo3::types::PyInt>() {
        exit::guard();
    }
    match value.extract() {
        Ok(number) if !value.is_exact_instance_of::<PyBool>() => Ok(number),
        Err::<_, PyErr>(error) if error.is_instance_of::<PyOverflowError>(value.py()) => {
            Err(PyValueError::new_err(format!("{name} is out of range: its size is 2**63 or more")))
        }
        _ => Err(wrong_type(name, "an int", value)),
    }
}

/// An int from `least` up to 2^63 - 1.
#[inline]
pub fn at_least(least: i64, name: &str, value: &Bound<PyAny>) -> PyResult<u64> {
    match integer(name, value)? {
        number if number >= least => Ok(number as u64),
        number => {
            Err(PyValueError::new_err(format!("{name} must be at least {least}, not {number}")))
        }
    }
}

#[inline]
pub fn flag(name: &str, value: Argument, default: bool) -> PyResult<bool> {
    value
        .map_or(Ok(default), |value| value.extract().map_err(|_| wrong_type(name, "a bool", value)))
}

/// The argument `log`.
#[inline]
pub fn scale(log: Argument) -> PyResult<Scale> {
    Ok(if flag("log", log, false)? { Scale::Log } else { Scale::Plain })
}

#[inline]
pub fn thread_limit(threads: Argument) -> PyResult<Limit> {
    let Some(threads) = threads else { return Ok(None) };
    Ok(NonZero::new(at_least(1, "threads", threads)?.try_into().unwrap_or(usize::MAX)))
}

/// One number of the argument `size`.
#[inline(always)]
pub fn length(length: &Bound<PyAny>) -> PyResult<usize> {
    match at_least(0, "size", length) {
        Err(error) if error.is_instance_of::<PyTypeError>(length.py()) => {
            Err(wrong_type("size", "an int or a tuple of ints", length))
        }
        length => length?.try_into().map_err(|_| PyValueError::new_err("size is too large")),
    }
}

/// Appends the argument `size` to `shape`.
#[inline(always)]
pub fn push_size(shape: &mut Shape, size: &Bound<PyAny>) -> PyResult<()> {
    if size.is_instance_of::<PyTuple>() || size.is_instance_of::<PyList>() {
        size.try_iter()?.try_for_each(|item| length(&item?).map(|length| shape.push(length)))?;
    } else {
        shape.push(length(size)?);
    }
    match count(shape) {
        usize::MAX => Err(PyValueError::new_err("size is too large")),
        _ => Ok(()),
    }
}

/// The items in an array of this shape, or `usize::MAX` for more than any array can have.
#[inline]
pub fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &length| count.saturating_mul(length))
}
