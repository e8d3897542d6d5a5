//! Leaving the interpreter for long work, and the few things that the extension asks of it.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCFunction, PyString};

use crate::exception::carry;
use crate::interrupt;

/// As much work as so many draws from a small table takes some microseconds: not worth the 5 ms that
/// winning the GIL back can cost.
pub const SHORT_WORK: usize = 1 << 15;

/// How long a call may leave Ctrl-C unanswered.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(40);

thread_local!(static IS_MAIN: Cell<bool> = const { Cell::new(false) });

/// Runs `run` without the GIL, answering signals, unless `work` is short.
#[inline]
pub fn detach_if_long<T: Send>(py: Python, work: usize, run: impl FnOnce() -> T + Send) -> T {
    if work <= SHORT_WORK {
        return run();
    }
    // Only the main thread runs signal handlers. Any other could find Python gone when it asked.
    py.detach(|| if IS_MAIN.get() { interrupt::watched(signals(), run) } else { run() })
}

/// Has Python tell which thread runs its signal handlers, now and after each fork.
/// `threading.main_thread()` would name a greenlet under gevent.
pub fn find_main_thread(py: Python) -> PyResult<()> {
    extern "C" fn mark(_: *mut c_void) -> c_int {
        IS_MAIN.set(true);
        0
    }
    // SAFETY: `mark` ignores its argument. Python runs pending calls on its main thread.
    if unsafe { pyo3::ffi::Py_AddPendingCall(Some(mark), null_mut()) } != 0 {
        return Err(PyImportError::new_err("Python's queue of pending calls is full"));
    }
    if cfg!(unix) {
        let mark = PyCFunction::new_closure(py, None, None, |_, _| IS_MAIN.set(true))?;
        let hooks = [("after_in_child", mark)].into_py_dict(py)?;
        py.import("os")?.call_method("register_at_fork", (), Some(&hooks))?;
    }
    Ok(())
}

fn signals() -> impl FnMut() -> crate::Result<()> {
    let mut asked = Instant::now();
    move || {
        if asked.elapsed() >= SIGNAL_INTERVAL {
            // There is nobody to answer to while the interpreter shuts down.
            Python::try_attach(|py| py.check_signals()).transpose().map_err(carry)?;
            asked = Instant::now();
        }
        Ok(())
    }
}

/// What hot calls look up. It is all made at import: anything made on first use takes a lock,
/// which a child forked at that moment would wait for.
pub struct Known {
    pub rng: Py<PyString>,
    pub bit_generator: Py<PyString>,
    pub capsule: Py<PyString>,
    pub lock: Py<PyString>,
    pub acquire: Py<PyString>,
    pub release: Py<PyString>,
    pub generator_class: Py<PyAny>,
    pub bit_generator_class: Py<PyAny>,
    pub seed_sequence_class: Py<PyAny>,
    pub bytes_class: Py<PyAny>,
    pub integer_class: Py<PyAny>,
    pub has_gil: bool,
}

static KNOWN: OnceLock<Known> = OnceLock::new();

#[inline(always)]
pub fn known() -> &'static Known {
    KNOWN.get().expect("the module is imported")
}

pub fn look_up_known(py: Python) -> PyResult<()> {
    let name = |name| PyString::intern(py, name).unbind();
    let class = |module, name| py.import(module)?.getattr(name).map(Bound::unbind);
    let _ = KNOWN.set(Known {
        rng: name("rng"),
        bit_generator: name("bit_generator"),
        capsule: name("capsule"),
        lock: name("lock"),
        acquire: name("acquire"),
        release: name("release"),
        generator_class: class("numpy.random", "Generator")?,
        bit_generator_class: class("numpy.random", "BitGenerator")?,
        seed_sequence_class: class("numpy.random", "SeedSequence")?,
        bytes_class: class("numpy", "bytes_")?,
        integer_class: class("numpy", "integer")?,
        has_gil: !Python::version_str().contains("free-threading"),
    });
    // These two also set something up on first use.
    numpy::PyArrayDescrMethods::itemsize(&numpy::dtype::<i64>(py));
    crate::cpu::level();
    Ok(())
}
