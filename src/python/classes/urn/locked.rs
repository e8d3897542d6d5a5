//! An urn that Python's threads share, so that each call sees one state.
//!
//! A reader takes a snapshot and holds no lock while it draws. A writer that finds readers waits
//! for them as long as a copy would take, and then writes to a copy. So nobody waits for long,
//! not even for a reader that a signal handler has interrupted or a `fork` has left behind.
//!
//! The lock is never held while Python runs or is waited for, and never across a `fork`.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::python::process::{SHORT_WORK, fork};
use crate::threads::lock;
use crate::{Result, Urn};

pub struct LockedUrn(Mutex<Arc<Urn>>);

impl LockedUrn {
    pub fn new(urn: Arc<Urn>) -> Self {
        Self(Mutex::new(urn))
    }

    #[inline]
    pub fn snapshot(&self, py: Python) -> Arc<Urn> {
        self.locked(py, |_| true, |urn| urn.clone())
    }

    /// Under the lock, since its first call sets something up.
    pub fn min_weight(&self, py: Python) -> Result<f64> {
        self.locked(
            py,
            |urn| urn.knows_min_weight() || urn.len() <= SHORT_WORK,
            |urn| urn.min_weight(),
        )
    }

    #[inline]
    pub fn write(&self, py: Python, outcomes: &[u32], weights: &mut [f64]) -> Result<()> {
        let is_short =
            |urn: &Arc<Urn>| Arc::strong_count(urn) == 1 && 32 * outcomes.len() <= SHORT_WORK;
        self.locked(py, is_short, |urn| {
            if Arc::strong_count(urn) > 1 {
                let patience = Instant::now() + Duration::from_nanos(urn.len() as u64);
                while Arc::strong_count(urn) > 1 && Instant::now() < patience {
                    std::thread::sleep(Duration::from_micros(20));
                }
            }
            if Arc::strong_count(urn) > 1 {
                *urn = Arc::new(urn.try_clone()?);
            }
            Arc::get_mut(urn).expect("snapshots are taken under the lock").write(outcomes, weights)
        })
    }

    #[inline]
    fn locked<T: Send>(
        &self,
        py: Python,
        is_short: impl FnOnce(&Arc<Urn>) -> bool,
        work: impl FnOnce(&mut Arc<Urn>) -> T + Send,
    ) -> T {
        // Python does not fork while a thread is attached, so this way needs no more care.
        if let Ok(mut urn) = self.0.try_lock()
            && is_short(&urn)
        {
            return work(&mut urn);
        }
        py.detach(|| fork::hold_off(|| work(&mut lock(&self.0))))
    }
}
