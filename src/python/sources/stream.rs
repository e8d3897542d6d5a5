//! `Stream`.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyTuple};

use super::custody::{ANYONE, Custody, LOADER};
use super::streams::{Family, descend};
use crate::bridge::{self, SharedPosition};
use crate::python::convert::{Argument, at_least, pickle, seed_key};
use crate::python::process::exit;
use crate::stream::{Bits, Block, Claim, Cursor, Field, Key, Position, Reader, Sequence};

/// A seeded source of draws that many tables and threads can share.
///
/// `seed` is a non-negative int of any size, a sequence of them, or a NumPy `SeedSequence`. A
/// position is one draw, and draw number i depends on the table, the seed and i alone. A copy of a
/// stream repeats its draws, so a process that inherits one by `fork`, or is the second worker to
/// be handed it at one position, cannot draw from it until it has set `position`.
#[pyclass(name = "Stream", module = "aliastable", frozen)]
pub struct PyStream(pub Home);

/// Where a stream lives. Compiled code makes children with no object, and may still hold one that
/// it has returned.
#[expect(clippy::large_enum_variant, reason = "Python's allocation can fail, and a box's cannot")]
pub enum Home {
    Object(HeldStream),
    Compiled(Arc<HeldStream>),
}

impl Deref for Home {
    type Target = HeldStream;

    #[inline(always)]
    fn deref(&self) -> &HeldStream {
        match self {
            Self::Object(stream) => stream,
            Self::Compiled(stream) => stream,
        }
    }
}

/// A stream and who may draw from it.
#[derive(Clone)]
pub struct HeldStream {
    pub sequence: Sequence,
    custody: Custody,
}

impl HeldStream {
    #[inline]
    pub fn new(sequence: Sequence) -> Self {
        Self { sequence, custody: Custody::of(LOADER) }
    }

    /// Uses up `count` positions, which no other thread gets.
    #[inline(always)]
    pub fn reserve(&self, count: usize) -> crate::Result<Cursor<'_>> {
        Ok(Cursor::new(&self.sequence.key, self.custody.take(&self.sequence.position, count)?))
    }

    /// Takes the next position for one draw, and gives a way to read its fields.
    ///
    /// Taking a position waits for all that came before, so a loop cannot hide the time of a block.
    /// A thread therefore reads ahead in a stream that it has used twice in a row.
    #[inline(always)]
    pub fn next_fields(&self) -> crate::Result<impl FnMut(Field) -> u64> {
        thread_local!(static LAST: RefCell<(Block, Reader)> = const { RefCell::new(([0; 16], Reader::EMPTY)) });
        let (key, position) = (&self.sequence.key, self.custody.take(&self.sequence.position, 1)?);
        let read_word = move || {
            LAST.with_borrow_mut(|(last, reader)| {
                if *last == key.bytes() {
                    return reader.read(Bits::One(key), Field::Word, position);
                }
                *last = key.bytes();
                reader.forget();
                key.read(Field::Word, position)
            })
        };
        Ok(
            move |field| {
                if let Field::Word = field { read_word() } else { key.read(field, position) }
            },
        )
    }
}

impl Claim for &HeldStream {
    #[inline(always)]
    fn claim(&mut self, count: usize, _: usize) -> crate::Result<Cursor<'_>> {
        self.reserve(count)
    }
}

impl PyStream {
    #[inline]
    pub fn held_by(holder: &str, sequence: Sequence) -> Self {
        Self(Home::Object(HeldStream { sequence, custody: Custody::of(holder) }))
    }

    pub fn at(key: Key, position: u64) -> crate::Result<Self> {
        let mut sequence = Sequence::new(key);
        sequence.position = Position::at(position)?;
        Ok(Self::held_by(LOADER, sequence))
    }

    fn reduce<'py>(&self, py: Python<'py>, is_for_worker: bool) -> PyResult<Bound<'py, PyAny>> {
        let state = self.0.sequence.state();
        pickle::reduce(
            py.get_type::<Self>(),
            (state, self.0.custody.holder(state.1, is_for_worker)),
        )
    }
}

#[pymethods]
impl PyStream {
    #[new]
    #[pyo3(signature = (seed, *, position = None), text_signature = "(seed, *, position=0)")]
    fn new(seed: &Bound<PyAny>, position: Argument) -> PyResult<Self> {
        exit::guard();
        if let Some(state) = pickle::state(seed) {
            let (state, holder): (_, String) = state.extract()?;
            return Ok(Self::held_by(&holder, Sequence::restore(state)?));
        }
        let position = position.map_or(Ok(0), |position| at_least(0, "position", position))?;
        Ok(Self::at(seed_key("seed", " or a SeedSequence", seed)?, position)?)
    }

    /// The number of the next draw. Set it to jump anywhere below 2**63, in O(1).
    #[getter]
    fn position(&self) -> u64 {
        self.0.sequence.position.get()
    }

    #[setter]
    fn set_position(&self, position: &Bound<PyAny>) -> PyResult<()> {
        self.0.custody.set(&self.0.sequence.position, position)
    }

    /// A new stream at position 0, whose key depends on this one's and on the names alone.
    ///
    /// A name is an int, a str or bytes. If one is a flat list or column, the result is a
    /// `Streams`, with a stream for each item. This stream does not move.
    #[pyo3(signature = (*names))]
    fn child<'py>(&self, names: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        descend(Family::One(self.0.sequence.key.bytes()), names)
    }

    /// A list of `n` independent streams, new ones at each call.
    fn spawn<'py>(&self, n: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        exit::guard();
        let (py, count) = (n.py(), at_least(0, "n", n)?);
        let children = PyList::new(py, [py.None()])?.mul(count)?;
        for (place, sequence) in self.0.sequence.spawn(count).enumerate() {
            py.check_signals()?;
            children.set_item(place, Self::held_by(ANYONE, sequence))?;
        }
        Ok(children)
    }

    fn __repr__(&self) -> String {
        format!("<aliastable.Stream at position {}>", self.position())
    }

    fn __copy__(&self) -> Self {
        exit::guard();
        Self(Home::Object(self.0.clone()))
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.__copy__()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.reduce(py, false)
    }

    /// The `__reduce__` that `multiprocessing` uses.
    fn _hand_over<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.reduce(py, true)
    }

    /// The pickles of releases up to 0.2.0 name this method.
    #[staticmethod]
    #[pyo3(signature = (*state))]
    fn _restore(state: &Bound<PyTuple>) -> PyResult<Self> {
        exit::guard();
        Ok(Self::held_by(LOADER, Sequence::restore(state.extract()?)?))
    }

    fn _capsule(slf: Py<Self>, py: Python) -> PyResult<Bound<PyCapsule>> {
        let key = slf.get().0.sequence.key.bytes();
        let reserve = move |count| Ok(slf.get().0.reserve(count as usize)?.position);
        bridge::export(py, SharedPosition::new(key, reserve))
    }
}
