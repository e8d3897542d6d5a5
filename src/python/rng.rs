//! The forms of `rng=`.

use std::cell::Cell;
use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOSError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyInt;
use rand::TryRng;
use rand::rngs::SysRng;

use super::bit_source::PyBitSource;
use super::call::Argument;
use super::stream::PyStream;
use crate::kernel::{Output, threads};
use crate::stream::{Key, Source, Stream};
use crate::table::{Cumulative, Table};

static FORKS: AtomicU64 = AtomicU64::new(0);

/// A number that changes in a forked child, and is far cheaper to ask for than the process id.
#[inline]
pub fn forks() -> u64 {
    FORKS.load(Relaxed)
}

pub fn count_forks() -> PyResult<()> {
    #[cfg(unix)]
    {
        extern "C" fn count() {
            FORKS.fetch_add(1, Relaxed);
        }
        // SAFETY: the handler is async-signal-safe, and this library is never unloaded.
        if unsafe { libc::pthread_atfork(None, None, Some(count)) } != 0 {
            return Err(crate::Error::OutOfMemory.into());
        }
    }
    Ok(())
}

/// Runs `draw` on this thread's own stream. A signal handler that draws meanwhile gets a new one.
#[inline(always)]
fn with_thread_stream<T>(draw: impl FnOnce(&mut Stream) -> T) -> PyResult<T> {
    thread_local!(static STREAM: Cell<Option<Box<(u64, Stream)>>> = const { Cell::new(None) });
    let mut owned = match STREAM.take() {
        Some(owned) if owned.0 == forks() => owned,
        _ => unseeded_stream()?,
    };
    let result = draw(&mut owned.1);
    STREAM.set(Some(owned));
    Ok(result)
}

/// A stream keyed by the operating system, and the count of forks for which it holds.
#[cold]
fn unseeded_stream() -> PyResult<Box<(u64, Stream)>> {
    let mut key = [0; 16];
    SysRng.try_fill_bytes(&mut key).map_err(|error| PyOSError::new_err(error.to_string()))?;
    Ok(Box::new((forks(), Stream::with_key(Key::new(key)))))
}

/// The key for a seed; `reader` is the function of `_seeds` that knows the forms allowed.
pub fn key_of(seed: &Bound<PyAny>, reader: &str) -> PyResult<Key> {
    if let Some(seed) = seed.cast_exact::<PyInt>().ok().and_then(|seed| seed.extract().ok()) {
        return Ok(Key::from_seed([seed]));
    }
    let limbs = seed.py().import("aliastable._seeds")?.call_method1(reader, (seed,))?;
    Ok(Key::from_seed(limbs.extract::<Vec<u64>>()?))
}

/// What `rng` stands for from now on: `None`, a `Stream` or a `BitSource`.
pub fn resolve<'py>(rng: Argument<'_, 'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
    match rng {
        Some(rng)
            if !rng.is_exact_instance_of::<PyStream>()
                && !rng.is_exact_instance_of::<PyBitSource>() =>
        {
            PyStream::at(key_of(rng, "rng_limbs")?, 0, 0).into_bound_py_any(rng.py()).map(Some)
        }
        _ => Ok(rng.cloned()),
    }
}

/// Uses up `count` positions, and runs `draw` with their key and the first of them.
/// This moves a stream or a NumPy generator on, so check all else first.
pub fn with_positions<T>(
    rng: Argument,
    count: usize,
    draw: impl FnOnce(&Key, u64) -> PyResult<T>,
) -> PyResult<T> {
    let Some(rng) = rng else {
        return with_thread_stream(|stream| {
            let (reader, start) = stream.reserve(count)?;
            draw(reader.key(), start)
        })?;
    };
    if let Ok(stream) = rng.cast_exact::<PyStream>() {
        draw(&stream.get().key, stream.get().reserve(count as u64)?)
    } else if rng.is_exact_instance_of::<PyBitSource>() {
        Err(PyTypeError::new_err(
            "rng cannot be a BitSource here: it works with a Table's own methods alone",
        ))
    } else {
        draw(&key_of(rng, "rng_limbs")?, 0)
    }
}

/// As [`with_positions`], for one table and any form of `rng`.
pub fn with_batch<T>(
    table: &Table,
    rng: Argument,
    count: usize,
    draw: impl FnOnce(&Batch) -> PyResult<T>,
) -> PyResult<T> {
    match rng.and_then(|rng| rng.cast_exact::<PyBitSource>().ok()) {
        Some(source) => draw(&Batch::Bits {
            source: source.get(),
            masses: source.get().prepare(source.py(), table)?,
        }),
        None => {
            with_positions(rng, count, |key, start| draw(&Batch::Positions { table, key, start }))
        }
    }
}

/// One draw. The first two arms are what a loop in Python spends its time in.
#[inline(always)]
pub fn draw(table: &Table, rng: Argument) -> PyResult<usize> {
    match rng.map(Bound::cast_exact::<PyStream>) {
        None => with_thread_stream(
            #[inline(always)]
            |stream| table.draw(stream),
        ),
        Some(Ok(stream)) => {
            let (key, position) = (&stream.get().key, stream.get().reserve(1)?);
            Ok(table.draw_with(
                #[inline(always)]
                |lane| key.read(lane, position),
            ))
        }
        Some(Err(_)) => draw_otherwise(table, rng),
    }
}

#[inline(never)]
fn draw_otherwise(table: &Table, rng: Argument) -> PyResult<usize> {
    let mut draw = [0];
    with_batch(table, rng, 1, |batch| batch.fill(0, Output::new(&mut draw))).map(|()| draw[0])
}

/// One call's draws from one table, ready to be made without the GIL.
pub enum Batch<'a> {
    Positions { table: &'a Table, key: &'a Key, start: u64 },
    Bits { source: &'a PyBitSource, masses: &'a Cumulative },
}

impl Batch<'_> {
    /// The threads to use for `count` draws, given the argument `threads`.
    pub fn threads(&self, limit: Option<NonZero<usize>>, count: usize) -> usize {
        match self {
            Self::Positions { .. } => threads::count(limit, count),
            Self::Bits { .. } => 1,
        }
    }

    /// The draws from number `offset` on. One thread must ask for them in order.
    pub fn fill(&self, offset: u64, out: Output) -> PyResult<()> {
        match self {
            Self::Positions { table, key, start } => table.fill_at(key, start + offset, out),
            Self::Bits { source, masses } => source.fill(masses, out)?,
        }
        Ok(())
    }
}
