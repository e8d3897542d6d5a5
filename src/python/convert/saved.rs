//! To and from `bytes` and files.

use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::path::{Path, PathBuf};

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};

use super::{Argument, flag};
use crate::error::Error;
use crate::format::{self, Encoder, Saved};
use crate::python::process::{detach_if_long, exit};

/// Any bytes-like object as `bytes`, which no other thread can change while they are read.
pub fn as_bytes<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    exit::guard();
    match data.cast::<PyBytes>() {
        Ok(bytes) => Ok(bytes.clone()),
        Err(_) => Ok(PyMemoryView::from(data)?.call_method0("tobytes")?.cast_into()?),
    }
}

pub fn to_bytes<'py>(py: Python<'py>, table: &impl Saved) -> PyResult<Bound<'py, PyBytes>> {
    exit::guard();
    let mut encoder = Encoder::new(table);
    PyBytes::new_with(py, encoder.left(), |bytes| {
        Ok(detach_if_long(py, bytes.len() / 2, || encoder.write(bytes))?)
    })
}

pub fn from_bytes<T: Saved>(data: &Bound<PyAny>) -> PyResult<T> {
    let data = as_bytes(data)?;
    let bytes = data.as_bytes();
    Ok(detach_if_long(data.py(), bytes.len() / 2, || format::from_bytes(bytes))?)
}

pub fn save(table: &impl Saved, path: &Bound<PyAny>) -> PyResult<()> {
    with_path(path, |path| format::save(table, path))
}

pub fn load<T: Saved>(path: &Bound<PyAny>, mmap: Argument) -> PyResult<T> {
    exit::guard();
    let in_place = flag("mmap", mmap, false)?;
    with_path(path, |path| format::load(path, in_place))
}

/// Runs `work` without the GIL, and raises what `open` would for the system's errors.
fn with_path<T: Send>(
    path: &Bound<PyAny>,
    work: impl FnOnce(&Path) -> io::Result<T> + Send,
) -> PyResult<T> {
    exit::guard();
    let os = path.py().import("os")?;
    let name = os.call_method1("fspath", (path,))?;
    let path: PathBuf = os.call_method1("fsdecode", (&name,))?.extract()?;
    let error = match detach_if_long(os.py(), usize::MAX, || work(&path)) {
        Ok(result) => return Ok(result),
        Err(error) => error,
    };
    let own = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>());
    Err(match (error.raw_os_error(), own) {
        // Only Windows reads the last argument, and then ignores the first.
        (Some(code), _) => {
            let text = error.to_string().replace(&format!(" (os error {code})"), "");
            PyOSError::new_err((code, text, name.unbind(), code))
        }
        (_, Some(Error::Interrupted)) => Error::Interrupted.into(),
        _ if own.is_some() || error.kind() == ErrorKind::InvalidInput => {
            PyValueError::new_err(format!("{error}: {name:?}"))
        }
        _ => error.into(),
    })
}

/// A mapped table's file descriptor, which lives as long as it does, and its receipt.
#[cfg(unix)]
pub fn receipt(table: &impl Saved) -> Option<(RawFd, Vec<u8>)> {
    exit::guard();
    format::receipt(table).map(|(file, receipt)| (file.as_raw_fd(), receipt))
}

/// The table that a [`receipt`] stands for, given its file as an open Python file.
#[cfg(unix)]
pub fn map_again<T: Saved>(file: &Bound<PyAny>, receipt: &[u8]) -> PyResult<T> {
    exit::guard();
    let copy = file.py().import("os")?.call_method1("dup", (file.call_method0("fileno")?,))?;
    // SAFETY: `dup` has just made this descriptor, so nothing else owns it.
    let file = unsafe { std::fs::File::from_raw_fd(copy.extract()?) };
    Ok(format::map_again(file, receipt)?)
}
