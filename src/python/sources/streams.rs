//! `Streams`, and the way from a parent by its names to a child.

use std::borrow::Cow;
use std::iter::repeat_n;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::custody::{Custody, LOADER};
use super::stream::PyStream;
use crate::memory::collect;
use crate::python::convert::names::{Names, OneName, keys_for, with_name};
use crate::python::convert::{pickle, readers};
use crate::python::process::{GuardOnDrop, detach_if_long, exit};
use crate::stream::name::{Parents, child_key, child_keys};
use crate::stream::{Block, Cursor, Key, Position, Sequence, Streams};

/// One stream for each item of a column of names, from `Stream.child`. All share one `position`.
///
/// As `rng=`, the streams lie along the first axis of the result, and `result[i]` is what the call
/// gives for that item alone, with stream i. A call that would give one scalar gives one a stream.
#[pyclass(name = "Streams", module = "aliastable", frozen)]
pub struct PyStreams {
    _guard: GuardOnDrop,
    streams: Streams,
    custody: Custody,
    /// The index of each Series among the names.
    pub indexes: Vec<Py<PyAny>>,
}

impl PyStreams {
    /// Uses up `count` positions in all, which come in runs of `run_len`.
    pub fn reserve(&self, count: usize, run_len: usize) -> crate::Result<Cursor<'_>> {
        let Streams { keys, position } = &self.streams;
        Cursor::over(keys, count, run_len, |each| self.custody.take(position, each))
    }

    fn reduce<'py>(&self, py: Python<'py>, is_for_worker: bool) -> PyResult<Bound<'py, PyAny>> {
        exit::guard();
        let (keys, position) =
            (PyBytes::new(py, self.streams.keys.as_flattened()), self.position());
        let holder = self.custody.holder(position, is_for_worker);
        pickle::reduce(py.get_type::<Self>(), (keys, position, holder, &self.indexes))
    }
}

#[pymethods]
impl PyStreams {
    #[new]
    fn new(state: &Bound<PyAny>) -> PyResult<Self> {
        let refusal = || PyTypeError::new_err("a Streams comes from Stream(seed).child(names)");
        let (keys, position, holder, indexes): (Bound<PyBytes>, u64, String, _) =
            pickle::state(state).ok_or_else(refusal)?.extract()?;
        let (keys, []) = keys.as_bytes().as_chunks() else {
            return Err(PyValueError::new_err("the pickled keys are cut short"));
        };
        let streams =
            Streams { keys: collect(keys.iter().copied())?, position: Position::at(position)? };
        Ok(Self { _guard: GuardOnDrop, streams, custody: Custody::of(&holder), indexes })
    }

    /// The number of each stream's next draw. Set it to jump anywhere below 2**63, in O(1).
    #[getter]
    fn position(&self) -> u64 {
        self.streams.position()
    }

    #[setter]
    fn set_position(&self, position: &Bound<PyAny>) -> PyResult<()> {
        self.custody.set(&self.streams.position, position)
    }

    /// Each stream's `child`. A name is the same for all, or is a column with one for each.
    #[pyo3(signature = (*names))]
    fn child<'py>(&self, names: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let indexes = self.indexes.iter().map(|index| index.clone_ref(names.py())).collect();
        descend(Family::Many(Cow::Borrowed(&self.streams.keys), indexes), names)
    }

    pub fn __len__(&self) -> usize {
        self.streams.len()
    }

    fn __repr__(&self) -> String {
        format!("<aliastable.Streams of {} at position {}>", self.__len__(), self.position())
    }

    fn __copy__(&self, py: Python) -> PyResult<Self> {
        exit::guard();
        let (keys, position) =
            (collect(self.streams.keys.iter().copied())?, self.streams.position.clone());
        let indexes = self.indexes.iter().map(|index| index.clone_ref(py)).collect();
        Ok(Self {
            _guard: GuardOnDrop,
            streams: Streams { keys, position },
            custody: self.custody.clone(),
            indexes,
        })
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> PyResult<Self> {
        self.__copy__(_memo.py())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.reduce(py, false)
    }

    /// The `__reduce__` that `multiprocessing` uses.
    fn _hand_over<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.reduce(py, true)
    }
}

/// The key of one stream, or those of many and the indexes that they go with.
pub enum Family<'a> {
    One(Block),
    Many(Cow<'a, [Block]>, Vec<Py<PyAny>>),
}

/// The `Stream` or `Streams` that these names lead to.
#[inline]
pub fn descend<'py>(
    mut family: Family,
    names: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    exit::guard();
    let py = names.py();
    if names.is_empty() {
        return Err(PyTypeError::new_err("child needs at least one name"));
    }
    for name in names.as_slice() {
        family = match OneName::plain(name)? {
            Some(name) => family.child(py, name)?,
            None => match Names::read(name)? {
                Names::One(name) => with_name(&name, None, |name| family.child(py, name))??,
                Names::Column(column, index) => family.children(&column, index)?,
            },
        };
    }
    match family {
        Family::One(key) => {
            PyStream::held_by(LOADER, Sequence::new(Key::new(key))).into_bound_py_any(py)
        }
        Family::Many(keys, indexes) => {
            let (streams, custody) = (Streams::new(keys.into_owned()), Custody::of(LOADER));
            PyStreams { _guard: GuardOnDrop, streams, custody, indexes }.into_bound_py_any(py)
        }
    }
}

impl Family<'_> {
    #[inline]
    fn child(self, py: Python, name: OneName) -> crate::Result<Self> {
        Ok(match self {
            Self::One(key) => Self::One(child_key(key, name)),
            Self::Many(keys, indexes) => {
                let derive = || child_keys(Parents::Each(&keys), repeat_n(&name, keys.len()));
                Self::Many(detach_if_long(py, 4 * keys.len(), derive)?.into(), indexes)
            }
        })
    }

    fn children(self, column: &Bound<PyAny>, index: Option<Bound<PyAny>>) -> PyResult<Self> {
        let py = column.py();
        let (keys, mut indexes) = match self {
            Self::One(key) => (keys_for(Parents::One(&Key::new(key)), column)?, Vec::new()),
            Self::Many(keys, indexes) => (keys_for(Parents::Each(&keys), column)?, indexes),
        };
        if let Some(index) = index {
            for earlier in &indexes {
                readers::check_paired(py, "the earlier names", earlier.bind(py), "these", &index)?;
            }
            indexes.retain(|earlier| !earlier.is(&index));
            indexes.push(index.unbind());
        }
        Ok(Self::Many(keys.into(), indexes))
    }
}
