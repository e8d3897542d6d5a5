//! To and from `bytes`.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};

use crate::format::Save;
use crate::python::process::{detach_if_long, exit};

/// Any bytes-like object as `bytes`, which no other thread can change while they are read.
pub fn as_bytes<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    exit::guard();
    match data.cast::<PyBytes>() {
        Ok(bytes) => Ok(bytes.clone()),
        Err(_) => Ok(PyMemoryView::from(data)?.call_method0("tobytes")?.cast_into()?),
    }
}

pub fn save<'py>(py: Python<'py>, table: &impl Save) -> PyResult<Bound<'py, PyBytes>> {
    exit::guard();
    PyBytes::new_with(py, table.saved_len(), |bytes| {
        detach_if_long(py, bytes.len() / 2, || table.save(bytes));
        Ok(())
    })
}

pub fn load<T: Send>(data: &Bound<PyAny>, open: fn(&[u8]) -> crate::Result<T>) -> PyResult<T> {
    let data = as_bytes(data)?;
    let bytes = data.as_bytes();
    Ok(detach_if_long(data.py(), bytes.len() / 2, || open(bytes))?)
}
