//! The forms of `rng=`.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::exceptions::{PyOSError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyInt;
use rand::TryRng;
use rand::rngs::SysRng;

use super::bit_source::PyBitSource;
use super::call::Argument;
use super::stream::PyStream;
use crate::kernel::Output;
use crate::stream::{Key, Source, Stream};
use crate::table::Table;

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

/// Runs `draw`, which must not call Python, on this thread's own stream.
#[inline]
fn with_thread_stream<T>(draw: impl FnOnce(&mut Stream) -> T) -> PyResult<T> {
    thread_local!(static STREAM: RefCell<Option<(u64, Box<Stream>)>> = const { RefCell::new(None) });
    STREAM.with_borrow_mut(|slot| match slot {
        Some((keyed_at, stream)) if *keyed_at == forks() => Ok(draw(stream)),
        _ => Ok(draw(&mut slot.insert((forks(), unseeded_stream()?)).1)),
    })
}

#[cold]
fn unseeded_stream() -> PyResult<Box<Stream>> {
    let mut key = [0; 16];
    SysRng.try_fill_bytes(&mut key).map_err(|error| PyOSError::new_err(error.to_string()))?;
    Ok(Box::new(Stream::with_key(Key::new(key))))
}

/// The key for a seed; `reader` is the function of `_seeds` that knows the forms allowed.
pub fn key_of(seed: &Bound<PyAny>, reader: &str) -> PyResult<Key> {
    if let Some(seed) = seed.cast_exact::<PyInt>().ok().and_then(|seed| seed.extract().ok()) {
        return Ok(Key::from_seed([seed]));
    }
    let limbs = seed.py().import("aliastable._seeds")?.call_method1(reader, (seed,))?;
    Ok(Key::from_seed(limbs.extract::<Vec<u64>>()?))
}

pub enum Rng<'a> {
    Thread,
    Shared(&'a PyStream),
    Fresh(Box<Key>),
    Bits(&'a PyBitSource),
}

impl<'a> Rng<'a> {
    /// Moves a NumPy generator on, so call it when all else has been checked.
    #[inline]
    pub fn new(rng: Argument<'a, '_>) -> PyResult<Self> {
        let Some(rng) = rng else { return Ok(Self::Thread) };
        if let Ok(stream) = rng.cast_exact::<PyStream>() {
            Ok(Self::Shared(stream.get()))
        } else if let Ok(source) = rng.cast_exact::<PyBitSource>() {
            Ok(Self::Bits(source.get()))
        } else {
            Ok(Self::Fresh(Box::new(key_of(rng, "rng_limbs")?)))
        }
    }

    #[inline]
    pub fn draw(&self, py: Python, table: &Table) -> PyResult<usize> {
        let at = |key: &Key, position| table.draw_with(|lane| key.read(lane, position));
        match self {
            Self::Thread => with_thread_stream(|stream| table.draw(stream)),
            Self::Shared(stream) => Ok(at(&stream.key, stream.reserve(1)?)),
            Self::Fresh(key) => Ok(at(key, 0)),
            Self::Bits(source) => source.draw(py, table),
        }
    }

    /// Uses up `count` positions; returns their key and the first of them.
    pub fn reserve(self, count: usize) -> PyResult<(Key, u64)> {
        match self {
            Self::Thread => Ok(with_thread_stream(|stream| {
                stream.reserve(count).map(|(reader, start)| (reader.key().clone(), start))
            })??),
            Self::Shared(stream) => Ok((stream.key.clone(), stream.reserve(count as u64)?)),
            Self::Fresh(key) => Ok((*key, 0)),
            Self::Bits(_) => Err(PyTypeError::new_err(
                "rng cannot be a BitSource here: it works with a Table's own methods alone",
            )),
        }
    }
}

/// One bulk call's draws from one table, ready to be made without the GIL.
#[expect(clippy::large_enum_variant, reason = "one lives on the stack for one call")]
pub enum Batch<'a> {
    Positions { table: &'a Table, key: Key, start: u64 },
    Bits { source: &'a PyBitSource, masses: &'a crate::bit_source::Cumulative },
}

impl<'a> Batch<'a> {
    pub fn new(
        py: Python,
        table: &'a Table,
        rng: Argument<'a, '_>,
        count: usize,
    ) -> PyResult<Self> {
        match Rng::new(rng)? {
            Rng::Bits(source) => Ok(Self::Bits { source, masses: source.prepare(py, table)? }),
            rng => rng.reserve(count).map(|(key, start)| Self::Positions { table, key, start }),
        }
    }

    /// The threads to use for `count` draws, given the argument `threads`.
    pub fn threads(&self, limit: Option<std::num::NonZero<usize>>, count: usize) -> usize {
        match self {
            Self::Positions { .. } => crate::kernel::threads::count(limit, count),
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
