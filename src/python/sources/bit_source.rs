//! `BitSource`.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, TryLockError};
use std::time::Duration;

use pyo3::exceptions::{PyEOFError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::bit_source::Reservoir;
use crate::exception::carry;
use crate::output::{Output, Range};
use crate::python::convert::{saved::as_bytes, wrong_type};
use crate::python::process::{GuardOnDrop, detach_if_long, exit, fork};
use crate::sampler::Sampler;
use crate::stream::Cursor;
use crate::table::{Cumulative, Table};

/// Your own random bytes as `rng=`, spent as sparingly as information theory allows.
///
/// `read(k)` returns up to k bytes, as `os.urandom` and a binary file's `read` do; an empty reply
/// raises `EOFError`. What one draw leaves unused serves the next, from any table. Threads take
/// turns. A source cannot be pickled, or used in a forked child.
#[pyclass(name = "BitSource", module = "aliastable", frozen)]
pub struct PyBitSource {
    _guard: GuardOnDrop,
    read: Py<PyAny>,
    reservoir: Mutex<Reservoir>,
    /// The thread that holds `reservoir`, or 0.
    holder: AtomicUsize,
    /// Outside `reservoir`, so that asking for it never waits.
    bits_read: AtomicU64,
    made_at: u64,
}

#[pymethods]
impl PyBitSource {
    #[new]
    fn new(read: Bound<PyAny>) -> PyResult<Self> {
        exit::guard();
        if !read.is_callable() {
            let expected = "a function such as os.urandom or a file's read";
            return Err(wrong_type("read", expected, &read));
        }
        let (_guard, reservoir, holder, bits_read) = Default::default();
        Ok(Self {
            _guard,
            read: read.unbind(),
            reservoir,
            holder,
            bits_read,
            made_at: fork::count(),
        })
    }

    /// Eight times the bytes that `read` has returned.
    #[getter]
    fn bits_read(&self) -> u64 {
        self.bits_read.load(Relaxed)
    }

    fn __repr__(&self) -> String {
        format!("<aliastable.BitSource with {} bits read>", self.bits_read())
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err("cannot pickle or copy a BitSource: both would use the same bits"))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.read)
    }
}

/// One call's draws from a table and a source. They must be made in order.
pub struct BitDraws<'a> {
    source: &'a PyBitSource,
    table: &'a Table,
    masses: &'a Cumulative,
    count: usize,
}

impl Sampler for BitDraws<'_> {
    fn check(&self, range: Range) -> crate::Result<()> {
        self.table.check(range)
    }

    fn fill_at(&self, at: Cursor, out: Output) -> crate::Result<()> {
        self.source.fill(self.masses, self.count - at.done, out).map_err(carry)
    }

    fn cost(&self) -> usize {
        32
    }
}

impl PyBitSource {
    pub fn draws<'a>(
        &'a self,
        py: Python,
        table: &'a Table,
        count: usize,
    ) -> PyResult<BitDraws<'a>> {
        if self.made_at != fork::count() {
            return Err(PyRuntimeError::new_err(
                "this BitSource was made before a fork and would repeat its parent's bits",
            ));
        }
        let work = if table.parts.cumulative.get().is_some() { 0 } else { 32 * table.len() };
        let masses = detach_if_long(py, work, || table.cumulative())?;
        Ok(BitDraws { source: self, table, masses, count })
    }

    /// Works attached or detached.
    fn fill(&self, masses: &Cumulative, left: usize, out: Output) -> PyResult<()> {
        thread_local!(static THREAD: u8 = const { 0 });
        let thread = THREAD.with(|place| std::ptr::from_ref(place).addr());
        if self.holder.load(Relaxed) == thread {
            return Err(PyRuntimeError::new_err(
                "a BitSource's reader cannot draw from that source",
            ));
        }
        let mut reservoir = loop {
            match self.reservoir.try_lock() {
                Ok(reservoir) => break reservoir,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                // Waiting must answer Ctrl-C and free the GIL, which the holder needs for `read`.
                Err(TryLockError::WouldBlock) => attached(|py| {
                    py.detach(|| std::thread::sleep(Duration::from_micros(100)));
                    py.check_signals()
                })?,
            }
        };
        self.holder.store(thread, Relaxed);
        let result = reservoir.fill(&mut &*self, masses, left, out);
        self.holder.store(0, Relaxed);
        Ok(result?)
    }

    fn call_reader(&self, py: Python, buffer: &mut [u8]) -> PyResult<usize> {
        // A reader written in C would leave Ctrl-C waiting for as long as it is slow.
        py.check_signals()?;
        let wanted = buffer.len();
        let reply = self.read.bind(py).call1((wanted,))?;
        let bytes =
            as_bytes(&reply).map_err(|_| wrong_type("the reply of read", "bytes", &reply))?;
        let count = bytes.as_bytes().len();
        self.bits_read.fetch_add(8 * count as u64, Relaxed);
        let too_many = || PyValueError::new_err(format!("read({wanted}) returned {count} bytes"));
        if count == 0 {
            return Err(PyEOFError::new_err("the source of random bytes ran dry"));
        }
        buffer.get_mut(..count).ok_or_else(too_many)?.copy_from_slice(bytes.as_bytes());
        Ok(count)
    }
}

impl Read for &PyBitSource {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // PyO3 unwraps the exception again. As `Other`, no exception is taken for a call to retry.
        attached(|py| self.call_reader(py, buffer)).map_err(io::Error::other)
    }
}

fn attached<T>(run: impl FnOnce(Python) -> PyResult<T>) -> PyResult<T> {
    Python::try_attach(run).unwrap_or_else(|| {
        Err(PyRuntimeError::new_err("cannot read from a BitSource while Python shuts down"))
    })
}
