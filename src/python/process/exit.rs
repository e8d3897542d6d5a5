//! Keeping daemon threads from aborting the process at exit.
//!
//! Before 3.14, CPython ends a thread that asks for the GIL during shutdown with `pthread_exit`.
//! glibc does that by unwinding, which aborts at the first Rust frame. Any Python or NumPy code
//! that we call may ask for the GIL. So a thread that has been here waits for the process to end
//! instead, as every thread does from 3.14 on.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Call this before anything that can run Python code. That includes making an object, which can
/// start a garbage collection. It holds for the rest of the thread's life.
#[inline]
pub fn guard() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if !IS_OFF.load(Relaxed) {
        glibc::guard();
    }
}

static IS_OFF: AtomicBool = AtomicBool::new(false);

/// Lets the tests see what happens on systems that have no guard.
#[pyo3::pyfunction(name = "_turn_exit_guard_off")]
pub fn turn_off() {
    IS_OFF.store(true, Relaxed);
}

/// A field for classes whose deallocation can run Python code. It must be the first field.
#[derive(Default)]
pub struct GuardOnDrop;

impl Drop for GuardOnDrop {
    fn drop(&mut self) {
        guard();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;

    /// `struct _pthread_cleanup_buffer`, whose last word links to the thread's previous handler.
    type Handler = [usize; 4];

    unsafe extern "C" {
        fn _pthread_cleanup_push(handler: *mut Handler, routine: extern "C" fn(usize), _: usize);
        fn _pthread_cleanup_pop(handler: *mut Handler, execute: c_int);
    }

    /// glibc runs a handler once unwinding has passed its address. This one is on no thread's
    /// stack, so it runs before the first frame is touched.
    static mut OUTERMOST: Handler = [0; 4];

    #[inline]
    pub fn guard() {
        let mut probe = [0; 4];
        // SAFETY: the probe is popped at once. `OUTERMOST` only ever ends a thread's list, so all
        // threads have glibc write the same words to it, and Rust never reads them.
        unsafe {
            _pthread_cleanup_push(&mut probe, wait_if_shutting_down, 0);
            _pthread_cleanup_pop(&mut probe, 0);
            if probe[3] == 0 {
                _pthread_cleanup_push(&raw mut OUTERMOST, wait_if_shutting_down, 0);
            }
        }
    }

    extern "C" fn wait_if_shutting_down(_: usize) {
        // SAFETY: any thread may ask this at any time.
        while unsafe { pyo3::ffi::Py_IsInitialized() } == 0 {
            std::thread::sleep(std::time::Duration::MAX);
        }
    }
}
