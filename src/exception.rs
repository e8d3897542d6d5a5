//! Errors as the exceptions that Python's users expect.

use std::cell::Cell;

use pyo3::PyErr;
use pyo3::exceptions::{PyIndexError, PyMemoryError, PyRuntimeError, PyValueError};

use crate::error::Error;

thread_local!(static CARRIED: Cell<Option<PyErr>> = const { Cell::new(None) });

/// An error that takes an exception through the core, to be raised on the other side.
#[cfg(feature = "python")]
pub fn carry(exception: PyErr) -> Error {
    CARRIED.set(Some(exception));
    Error::Interrupted
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Interrupted => CARRIED.take().unwrap_or_else(|| PyRuntimeError::new_err(())),
            Error::OutOfMemory => PyMemoryError::new_err(()),
            Error::NoSuchRow { .. } | Error::NoSuchOutcome { .. } => {
                PyIndexError::new_err(error.to_string())
            }
            Error::Forked => PyRuntimeError::new_err(error.to_string()),
            Error::TooNarrow { value } => {
                PyValueError::new_err(format!("the output's dtype is too narrow to hold {value}"))
            }
            _ => PyValueError::new_err(error.to_string()),
        }
    }
}
