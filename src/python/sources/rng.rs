//! The forms of `rng=`.

use std::cell::Cell;

use pyo3::exceptions::{PyOSError, PyTypeError};
use pyo3::prelude::*;
use rand::TryRng;
use rand::rngs::SysRng;

use super::bit_source::PyBitSource;
use super::stream::PyStream;
use super::streams::PyStreams;
use crate::python::convert::{Argument, length, rng_key};
use crate::python::process::fork;
use crate::stream::{Cursor, Key, Reserve, Sequence, Stream};

/// Uses up `count` positions, in runs of `run_len`, and calls `draw` from the first of them.
/// This moves a stream or a NumPy generator on, so check all else first.
#[inline(always)]
pub fn with_positions<T>(
    rng: Argument,
    (count, run_len): (usize, usize),
    draw: impl FnOnce(Cursor) -> PyResult<T>,
) -> PyResult<T> {
    let Some(rng) = rng else {
        return with_thread_stream(|stream| draw(stream.reserve(count)?.0))?;
    };
    if let Ok(stream) = rng.cast_exact::<PyStream>() {
        draw(stream.get().0.reserve(count)?)
    } else if let Ok(streams) = rng.cast_exact::<PyStreams>() {
        draw(streams.get().reserve(count, run_len)?)
    } else if rng.is_exact_instance_of::<PyBitSource>() {
        Err(PyTypeError::new_err(
            "rng cannot be a BitSource here: it works with a Table's own methods alone",
        ))
    } else {
        // By reference, since moving a key takes a tenth of the time of making it.
        match &rng_key(rng) {
            Ok(key) => draw(Cursor::new(key, 0)),
            Err(error) => Err(error.clone_ref(rng.py())),
        }
    }
}

/// A stream at the first of `count` positions that it takes from any form of `rng`.
#[pyfunction]
#[pyo3(name = "_reserve")]
pub fn reserve(rng: Argument, count: &Bound<PyAny>) -> PyResult<PyStream> {
    let (py, count) = (count.py(), length(count)?);
    let rng = match rng {
        Some(rng) => resolve(rng)?.into_bound(py),
        None => Bound::new(py, PyStream::at(unseeded_key()?, 0)?)?.into_any(),
    };
    let first = with_positions(Some(&rng), (count, 1), |at| Ok(at.position))?;
    Ok(PyStream::at(rng.cast::<PyStream>()?.get().0.sequence.key.clone(), first)?)
}

/// What `rng` stands for from now on: a `Stream` or a `BitSource`.
pub fn resolve(rng: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    if rng.is_exact_instance_of::<PyStreams>() {
        return Err(PyTypeError::new_err("rng cannot be a Streams here: give one Stream"));
    }
    if rng.is_exact_instance_of::<PyStream>() || rng.is_exact_instance_of::<PyBitSource>() {
        return Ok(rng.clone().unbind());
    }
    Ok(Py::new(rng.py(), PyStream::at(rng_key(rng)?, 0)?)?.into_any())
}

/// Runs `draw` on this thread's own stream. A signal handler that draws meanwhile gets a new one.
#[inline(always)]
pub fn with_thread_stream<T>(draw: impl FnOnce(&mut Stream) -> T) -> PyResult<T> {
    thread_local!(static STREAM: Cell<Option<Box<(u64, Stream)>>> = const { Cell::new(None) });
    let mut owned = match STREAM.take() {
        Some(owned) if owned.0 == fork::count() => owned,
        _ => unseeded_stream()?,
    };
    let result = draw(&mut owned.1);
    STREAM.set(Some(owned));
    Ok(result)
}

/// A stream keyed by the operating system, and the count of forks for which it holds.
#[cold]
fn unseeded_stream() -> PyResult<Box<(u64, Stream)>> {
    Ok(Box::new((fork::count(), Stream::of(Sequence::new(unseeded_key()?)))))
}

fn unseeded_key() -> PyResult<Key> {
    let mut key = [0; 16];
    SysRng.try_fill_bytes(&mut key).map_err(|error| PyOSError::new_err(error.to_string()))?;
    Ok(Key::new(key))
}
