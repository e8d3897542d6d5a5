//! The weights of an urn that threads share, so that each call sees one state.
//!
//! A long reader takes a snapshot and holds no lock while it draws. A writer that finds readers
//! waits for them as long as a copy would take, and then writes to a copy. So nobody waits for
//! long, not even for a reader that a signal handler has interrupted or a `fork` has left behind.

use std::sync::Arc;
use std::sync::atomic::{Ordering::Acquire, fence};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::bridge::Lend;
use crate::python::process::lock::{Lock, NAP};
use crate::{Result, Urn};

pub struct Contents {
    /// Nobody makes a `Weak` of it.
    pub urn: Arc<Urn>,
    /// Counts the calls that have removed outcomes, after each of which old indices are void.
    pub removals: u64,
}

impl Contents {
    #[inline(always)]
    pub fn has_readers(&self) -> bool {
        Arc::strong_count(&self.urn) > 1
    }

    /// The urn to write to, once its readers have left or been waited for.
    #[inline(always)]
    pub fn after_readers(&mut self) -> Result<&mut Urn> {
        if self.has_readers() {
            let patience = Patience::for_copy_of(self.urn.len());
            while self.has_readers() && patience.lasts() {
                std::thread::sleep(NAP);
            }
        }
        self.own_urn()
    }

    /// The urn to write to, which is a copy if there are readers.
    #[inline(always)]
    pub fn own_urn(&mut self) -> Result<&mut Urn> {
        if self.has_readers() {
            self.copy()?;
        }
        // `Arc::get_mut` would take a second atomic operation, to rule out weak references.
        fence(Acquire);
        // SAFETY: this is the only reference, and new ones are made from it alone. The fence orders
        // the last reader's loads before our stores.
        Ok(unsafe { &mut *Arc::as_ptr(&self.urn).cast_mut() })
    }

    #[cold]
    fn copy(&mut self) -> Result<()> {
        self.urn.try_clone().map(|copy| self.urn = Arc::new(copy))
    }
}

/// The time that a writer gives readers to leave.
pub struct Patience(Instant);

impl Patience {
    pub fn for_copy_of(len: usize) -> Self {
        Self(Instant::now() + Duration::from_nanos(len as u64))
    }

    /// Whether there is time for another nap.
    pub fn lasts(&self) -> bool {
        Instant::now() + NAP < self.0
    }
}

pub struct LockedUrn {
    pub contents: Lock<Contents>,
    pub has_labels: bool,
}

impl LockedUrn {
    pub fn new(urn: Urn, has_labels: bool) -> Self {
        Self { contents: Lock::new(Contents { urn: Arc::new(urn), removals: 0 }), has_labels }
    }

    /// A look that takes next to no time.
    #[inline]
    pub fn read<T>(&self, py: Python, look: impl FnOnce(&Arc<Urn>) -> T) -> T {
        look(&self.contents.lock_attached(py).urn)
    }

    /// Runs `work` under the lock, and without the GIL unless it `is_short`.
    #[inline]
    pub fn run<T: Send>(
        &self,
        py: Python,
        is_short: impl FnOnce(&Contents) -> bool,
        work: impl FnOnce(&mut Contents) -> T + Send,
    ) -> T {
        if let Some(mut contents) = self.contents.try_lock()
            && is_short(&contents)
        {
            return work(&mut contents);
        }
        py.detach(|| work(&mut self.contents.lock()))
    }
}

/// The weights of a Python urn, for any thread, with or without the GIL. It holds no Python object.
/// While one exists, the urn's outcomes keep their indices.
#[derive(Clone)]
pub struct UrnHandle(pub(super) Arc<LockedUrn>);

impl UrnHandle {
    pub fn has_labels(&self) -> bool {
        self.0.has_labels
    }
}

/// What runs under the lock must use neither Python nor another handle.
impl Lend for UrnHandle {
    #[inline]
    fn read<T>(&self, look: impl FnOnce(&Urn) -> T) -> T {
        look(&self.0.contents.lock().urn)
    }

    fn snapshot(&self) -> Arc<Urn> {
        self.0.contents.lock().urn.clone()
    }

    #[inline]
    fn write(&self, change: impl FnOnce(&mut Urn) -> Result<()>) -> Result<()> {
        change(self.0.contents.lock().after_readers()?)
    }
}
