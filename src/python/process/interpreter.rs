//! Leaving the interpreter for long work, and the few things that the extension asks of it.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::exception::carry;
use crate::interrupt;

/// As much work as so many draws from a small table takes some microseconds: not worth the 5 ms that
/// winning the GIL back can cost.
pub const SHORT_WORK: usize = 1 << 15;

/// How long a call may leave Ctrl-C unanswered.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(40);

/// Runs `run` without the GIL, answering signals, unless `work` is short.
#[inline]
pub fn detach_if_long<T: Send>(py: Python, work: usize, run: impl FnOnce() -> T + Send) -> T {
    if work <= SHORT_WORK { run() } else { py.detach(|| interrupt::watched(signals(), run)) }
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
