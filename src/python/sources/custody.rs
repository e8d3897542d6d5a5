//! Which process may draw from a stream. A copy in a second one would repeat the first's draws.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;

use crate::python::convert::at_least;
use crate::python::process::fork;
use crate::stream::Position;
use crate::{Error, Result};

/// A child from `spawn` is made to be handed to a worker.
const ANY_PROCESS: u64 = u64::MAX;
/// A copy that `multiprocessing` made after it had handed over another at the same position.
const NO_PROCESS: u64 = u64::MAX - 1;
const NEVER: u64 = u64::MAX;

pub struct Custody {
    /// The [`fork::count`] of the process that may draw, or one of the two above.
    process: AtomicU64,
    /// The position at which a worker last got a copy that draws.
    handed_over_at: AtomicU64,
}

/// Who may draw from what a pickle gives. Pickles hold these as text.
pub const LOADER: &str = "loader";
pub const ANYONE: &str = "anyone";
const NOBODY: &str = "nobody";

impl Custody {
    #[inline]
    pub fn of(holder: &str) -> Self {
        let process = match holder {
            ANYONE => ANY_PROCESS,
            NOBODY => NO_PROCESS,
            _ => fork::count(),
        };
        Self { process: process.into(), handed_over_at: NEVER.into() }
    }

    /// Uses up `count` positions, which no other thread gets, and gives the first.
    #[inline(always)]
    pub fn take(&self, position: &Position, count: usize) -> Result<u64> {
        match [fork::count(), ANY_PROCESS].contains(&self.process.load(Relaxed)) {
            true => position.take_shared(count),
            false => Err(Error::Forked),
        }
    }

    /// Whoever sets the position has chosen the draws, so this process may make them.
    pub fn set(&self, position: &Position, to: &Bound<PyAny>) -> PyResult<()> {
        position.set(at_least(0, "position", to)?)?;
        if self.process.load(Relaxed) != ANY_PROCESS {
            self.process.store(fork::count(), Relaxed);
        }
        self.handed_over_at.store(NEVER, Relaxed);
        Ok(())
    }

    /// Who may draw from a pickle at this position, which may be on its way to a worker.
    pub fn holder(&self, position: u64, is_for_worker: bool) -> &'static str {
        match self.process.load(Relaxed) {
            ANY_PROCESS => ANYONE,
            _ if !is_for_worker => LOADER,
            process if process != fork::count() => NOBODY,
            _ if self.handed_over_at.swap(position, Relaxed) == position => NOBODY,
            _ => LOADER,
        }
    }
}

impl Clone for Custody {
    fn clone(&self) -> Self {
        let copy = |number: &AtomicU64| number.load(Relaxed).into();
        Self { process: copy(&self.process), handed_over_at: copy(&self.handed_over_at) }
    }
}
