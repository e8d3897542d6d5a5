//! Noticing that this process is a forked child, and keeping a fork out of the middle of a write.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static FORKS: AtomicU64 = AtomicU64::new(0);

/// A number that changes in a forked child, and is far cheaper to ask for than the process id.
#[inline]
pub fn count() -> u64 {
    FORKS.load(Relaxed)
}

pub fn watch() -> crate::Result<()> {
    #[cfg(unix)]
    {
        use std::sync::atomic::AtomicBool;

        use super::lock::{release_all, take_all};

        static IS_WATCHING: AtomicBool = AtomicBool::new(false);
        extern "C" fn before() {
            take_all();
        }
        extern "C" fn in_parent() {
            release_all();
        }
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
            release_all();
        }
        // A second set of handlers would wait for the locks that the first has taken.
        if IS_WATCHING.swap(true, Relaxed) {
            return Ok(());
        }
        // SAFETY: the handlers are async-signal-safe, and this library is never unloaded.
        if unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } != 0 {
            return Err(crate::Error::OutOfMemory);
        }
    }
    Ok(())
}
