//! Noticing that this process is a forked child, and keeping a fork out of the middle of a write.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

static FORKS: AtomicU64 = AtomicU64::new(0);
/// The threads that are about to fork, and those that hold them off.
static FORKING: AtomicU64 = AtomicU64::new(0);
static HOLDING: AtomicU64 = AtomicU64::new(0);

/// A number that changes in a forked child, and is far cheaper to ask for than the process id.
#[inline]
pub fn count() -> u64 {
    FORKS.load(Relaxed)
}

/// Runs `work` while no thread forks. It must not need the GIL, which a forking thread holds.
pub fn hold_off<T>(work: impl FnOnce() -> T) -> T {
    struct Hold;
    impl Drop for Hold {
        fn drop(&mut self) {
            HOLDING.fetch_sub(1, SeqCst);
        }
    }
    loop {
        wait_for_none(&FORKING);
        HOLDING.fetch_add(1, SeqCst);
        let _hold = Hold;
        if FORKING.load(SeqCst) == 0 {
            return work();
        }
    }
}

fn wait_for_none(threads: &AtomicU64) {
    while threads.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(50));
    }
}

pub fn watch() -> crate::Result<()> {
    #[cfg(unix)]
    {
        extern "C" fn before() {
            FORKING.fetch_add(1, SeqCst);
            wait_for_none(&HOLDING);
        }
        extern "C" fn in_parent() {
            FORKING.fetch_sub(1, SeqCst);
        }
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
            FORKING.store(0, SeqCst);
            HOLDING.store(0, SeqCst);
        }
        // SAFETY: the handlers are async-signal-safe, and this library is never unloaded.
        if unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } != 0 {
            return Err(crate::Error::OutOfMemory);
        }
    }
    Ok(())
}
