//! `Stream`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use super::call::{Argument, at_least, length};
use super::rng::{key_of, with_positions};
use crate::bridge;
use crate::stream::{Block, Key, advance};

/// A seeded source of draws that many tables and threads can share.
///
/// `seed` is a non-negative int of any size, or a NumPy `SeedSequence`. A position is one draw,
/// and draw number i depends on the table, the seed and i alone. Give each worker process a child
/// from `spawn`: a copy of a stream repeats its draws.
#[pyclass(name = "Stream", module = "aliastable", frozen)]
pub struct PyStream {
    pub key: Key,
    position: AtomicU64,
    children: AtomicU64,
}

impl PyStream {
    pub fn at(key: Key, position: u64, children: u64) -> Self {
        Self { key, position: position.into(), children: children.into() }
    }

    /// Uses up `count` positions, which no other thread gets, and returns the first.
    #[inline]
    pub fn reserve(&self, count: u64) -> crate::Result<u64> {
        let update = |position| advance(position, count).ok();
        self.position.fetch_update(Relaxed, Relaxed, update).map_err(|_| crate::Error::EndOfStream)
    }
}

#[pymethods]
impl PyStream {
    #[new]
    #[pyo3(signature = (seed, *, position = None), text_signature = "(seed, *, position=0)")]
    fn new(seed: &Bound<PyAny>, position: Argument) -> PyResult<Self> {
        let position = position.map_or(Ok(0), |position| at_least(0, "position", position))?;
        Ok(Self::at(key_of(seed, "seed_limbs")?, position, 0))
    }

    /// The number of the next draw. Set it to jump anywhere below 2**63, in O(1).
    #[getter]
    fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    #[setter]
    fn set_position(&self, position: &Bound<PyAny>) -> PyResult<()> {
        self.position.store(at_least(0, "position", position)?, Relaxed);
        Ok(())
    }

    /// A list of `n` independent streams, new ones at each call.
    fn spawn<'py>(&self, n: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, count) = (n.py(), at_least(0, "n", n)?);
        let children = PyList::new(py, [py.None()])?.mul(count)?;
        let first = self.children.fetch_add(count, Relaxed);
        for place in 0..count {
            py.check_signals()?;
            children.set_item(place, Self::at(self.key.child(first.wrapping_add(place)), 0, 0))?;
        }
        Ok(children)
    }

    fn __repr__(&self) -> String {
        format!("<aliastable.Stream at position {}>", self.position())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Block, u64, u64))> {
        let state = (self.key.bytes(), self.position(), self.children.load(Relaxed));
        Ok((py.get_type::<Self>().getattr("_restore")?, state))
    }

    /// Stored pickles name this method.
    #[staticmethod]
    fn _restore(key: Block, position: u64, children: u64) -> PyResult<Self> {
        Ok(Self::at(Key::new(key), advance(position, 0)?, children))
    }

    /// A stream at the first of `count` positions that it takes from any form of `rng`.
    #[staticmethod]
    fn _reserve(rng: Argument, count: &Bound<PyAny>) -> PyResult<Self> {
        with_positions(rng, length(count)?, |key, start| Ok(Self::at(key.clone(), start, 0)))
    }

    fn _capsule(slf: Py<Self>, py: Python) -> PyResult<Bound<PyCapsule>> {
        bridge::export::stream(py, slf.get().key.bytes(), move |count| slf.get().reserve(count))
    }
}
