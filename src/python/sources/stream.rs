//! `Stream`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use crate::python::convert::{Argument, at_least, seed_key};
use crate::python::process::{exit, fork};
use crate::stream::{Block, Cursor, Key, Position, Sequence};
use crate::{Error, bridge};

/// A seeded source of draws that many tables and threads can share.
///
/// `seed` is a non-negative int of any size, a sequence of them, or a NumPy `SeedSequence`. A
/// position is one draw, and draw number i depends on the table, the seed and i alone. A copy of a
/// stream repeats its draws, so a process that inherits one by `fork` cannot draw from it until it
/// has set `position`.
#[pyclass(name = "Stream", module = "aliastable", frozen)]
pub struct PyStream {
    sequence: Sequence,
    /// The [`fork::count`] of the process that may draw, or [`ANY_PROCESS`].
    process: AtomicU64,
}

/// A child from `spawn` is made to be handed to a worker.
const ANY_PROCESS: u64 = u64::MAX;

impl PyStream {
    pub fn at(key: Key, position: u64) -> crate::Result<Self> {
        let mut sequence = Sequence::new(key);
        sequence.position = Position::at(position)?;
        Ok(Self { sequence, process: fork::count().into() })
    }

    /// Uses up `count` positions, which no other thread gets.
    #[inline(always)]
    pub fn reserve(&self, count: usize) -> crate::Result<Cursor<'_>> {
        match [fork::count(), ANY_PROCESS].contains(&self.process.load(Relaxed)) {
            true => Ok(Cursor::new(&self.sequence.key, self.sequence.position.take_shared(count)?)),
            false => Err(Error::Forked),
        }
    }
}

#[pymethods]
impl PyStream {
    #[new]
    #[pyo3(signature = (seed, *, position = None), text_signature = "(seed, *, position=0)")]
    fn new(seed: &Bound<PyAny>, position: Argument) -> PyResult<Self> {
        exit::guard();
        let position = position.map_or(Ok(0), |position| at_least(0, "position", position))?;
        Ok(Self::at(seed_key("seed", " or a SeedSequence", seed)?, position)?)
    }

    /// The number of the next draw. Set it to jump anywhere below 2**63, in O(1).
    #[getter]
    fn position(&self) -> u64 {
        self.sequence.position.get()
    }

    #[setter]
    fn set_position(&self, position: &Bound<PyAny>) -> PyResult<()> {
        self.sequence.position.set(at_least(0, "position", position)?)?;
        // Counts only grow from parent to child, and `ANY_PROCESS` is above them all.
        self.process.fetch_max(fork::count(), Relaxed);
        Ok(())
    }

    /// A list of `n` independent streams, new ones at each call.
    fn spawn<'py>(&self, n: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        exit::guard();
        let (py, count) = (n.py(), at_least(0, "n", n)?);
        let children = PyList::new(py, [py.None()])?.mul(count)?;
        for (place, sequence) in self.sequence.spawn(count).enumerate() {
            py.check_signals()?;
            children.set_item(place, Self { sequence, process: ANY_PROCESS.into() })?;
        }
        Ok(children)
    }

    fn __repr__(&self) -> String {
        format!("<aliastable.Stream at position {}>", self.position())
    }

    fn __copy__(&self) -> Self {
        exit::guard();
        Self { sequence: self.sequence.clone(), process: self.process.load(Relaxed).into() }
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.__copy__()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Block, u64, u64))> {
        exit::guard();
        Ok((py.get_type::<Self>().getattr("_restore")?, self.sequence.state()))
    }

    /// Stored pickles name this method.
    #[staticmethod]
    fn _restore(
        key: &Bound<PyAny>,
        position: &Bound<PyAny>,
        children: &Bound<PyAny>,
    ) -> PyResult<Self> {
        exit::guard();
        let sequence =
            Sequence::restore((key.extract()?, position.extract()?, children.extract()?))?;
        Ok(Self { sequence, process: fork::count().into() })
    }

    fn _capsule(slf: Py<Self>, py: Python) -> PyResult<Bound<PyCapsule>> {
        let key = slf.get().sequence.state().0;
        bridge::export::stream(py, key, move |count| {
            Ok(slf.get().reserve(count as usize)?.position)
        })
    }
}
