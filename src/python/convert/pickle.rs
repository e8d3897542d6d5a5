//! Pickles that name nothing but their own class, so that `torch.load` can be told to allow them.
//!
//! Each calls the constructor with a tuple of a tag and the state. No other argument begins so.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple, PyType};

use crate::python::process::exit;

const TAG: &str = "aliastable state";

/// What `__reduce__` gives for an object of this class and state.
pub fn reduce<'py>(
    class: Bound<'py, PyType>,
    state: impl IntoPyObject<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    exit::guard();
    let py = class.py();
    (class, ((TAG, state),)).into_bound_py_any(py)
}

/// The state in a constructor's argument, if that is from [`reduce`].
#[inline]
pub fn state<'py>(argument: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    let [tag, state] = argument.cast_exact::<PyTuple>().ok()?.as_slice() else { return None };
    exit::guard();
    (tag.cast_exact::<PyString>().ok()? == TAG).then(|| state.clone())
}
