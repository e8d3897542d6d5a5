//! Noticing that this process is a forked child.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static FORKS: AtomicU64 = AtomicU64::new(0);

/// A number that changes in a forked child, and is far cheaper to ask for than the process id.
#[inline]
pub fn count() -> u64 {
    FORKS.load(Relaxed)
}

pub fn start_counting() -> crate::Result<()> {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
        }
        // SAFETY: the handler is async-signal-safe, and this library is never unloaded.
        if unsafe { libc::pthread_atfork(None, None, Some(in_child)) } != 0 {
            return Err(crate::Error::OutOfMemory);
        }
    }
    Ok(())
}
