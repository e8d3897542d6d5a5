//! One state of an urn's labels, in the two forms that calls need.

use std::sync::Arc;

use numpy::PyArrayDescr;
use numpy::prelude::*;
use once_cell::race::OnceBox;
use pyo3::exceptions::{PyKeyError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::members::{Member, Members};
use crate::memory::collect;
use crate::python::convert::{Labels, label, readers};

/// Labels start as an array and change as members. Either form is made from the other on first use.
pub struct Roster {
    pub dtype: Py<PyArrayDescr>,
    /// The members, if they have ever changed.
    changed: Option<Members>,
    cache: Cache,
}

/// What a change makes void.
#[derive(Default)]
pub struct Cache {
    labels: OnceBox<Labels>,
    first_members: OnceBox<Members>,
    /// Set once the labels are known not to pass for other columns of a sparse matrix.
    suit_columns: OnceBox<()>,
}

/// What a change lets go of. Dropping it can run Python code, so that waits until after the lock.
#[derive(Default)]
pub struct Leftovers {
    roster: Option<Arc<Roster>>,
    cache: Cache,
    pub members: Vec<Member>,
}

impl Roster {
    pub fn new(py: Python, labels: Labels) -> Self {
        let dtype = labels.dtype(py).unbind();
        let cache = Cache { labels: OnceBox::with_value(Box::new(labels)), ..Cache::default() };
        Self { dtype, changed: None, cache }
    }

    /// All of them, which takes O(n) after a change.
    pub fn labels(&self, py: Python) -> PyResult<&Labels> {
        let all = || 0..self.members(py).map_or(0, |members| members.in_order().len());
        self.cache.labels.get_or_try_init(|| self.gather(py, all()).map(Box::new))
    }

    pub fn labels_at_hand(&self) -> Option<&Labels> {
        self.cache.labels.get()
    }

    /// Those of some outcomes, in time that does not depend on the others.
    pub fn take<'py>(&self, py: Python<'py>, outcomes: &[u32]) -> PyResult<Bound<'py, PyAny>> {
        let indices = outcomes.iter().map(|&outcome| outcome as usize);
        match self.labels_at_hand() {
            Some(all) => all.view(py)?.get_item(collect(indices)?.into_pyarray(py)),
            None => self.gather(py, indices)?.view(py)?.call_method0("copy"),
        }
    }

    fn gather(
        &self,
        py: Python,
        indices: impl ExactSizeIterator<Item = usize>,
    ) -> PyResult<Labels> {
        let members = self.members(py)?.in_order();
        let labels = PyTuple::new(py, indices.map(|index| &members[index].label))?;
        match self.holds_objects(py) {
            true => Ok(Labels::Objects(labels.unbind())),
            false => Labels::own(readers::pack_labels(py, &labels, self.dtype.bind(py))?),
        }
    }

    /// Whether [`label`](Self::label) runs no Python code.
    pub fn is_quick(&self, py: Python) -> bool {
        self.labels_at_hand().is_some() || self.holds_objects(py)
    }

    #[inline]
    pub fn label<'py>(&self, py: Python<'py>, outcome: usize) -> PyResult<Bound<'py, PyAny>> {
        match self.labels_at_hand() {
            Some(all) => label(py, Some(all), outcome),
            None if self.holds_objects(py) => {
                Ok(self.members(py)?.in_order()[outcome].label.bind(py).clone())
            }
            None => label(py, Some(&self.gather(py, outcome..outcome + 1)?), 0),
        }
    }

    pub fn holds_objects(&self, py: Python) -> bool {
        self.dtype.bind(py).kind() == b'O'
    }

    /// An error if the labels cannot be looked up.
    pub fn members(&self, py: Python) -> PyResult<&Members> {
        let first = || members_of(&items(py, self.labels(py)?)?, "looked up").map(Box::new);
        self.changed.as_ref().map_or_else(|| self.cache.first_members.get_or_try_init(first), Ok)
    }

    /// The same without running Python code, once they have been asked for.
    pub fn known_members(&self) -> &Members {
        self.members_at_hand().expect("a change looks its labels up first")
    }

    #[inline]
    pub fn members_at_hand(&self) -> Option<&Members> {
        self.changed.as_ref().or(self.cache.first_members.get())
    }

    pub fn find(&self, label: &Bound<PyAny>) -> PyResult<Option<u32>> {
        let (py, members) = (label.py(), self.members(label.py())?);
        let find = |label: Bound<PyAny>| match Member::new(label) {
            Ok(sought) => members.find(py, &sought),
            // What cannot be hashed is no label.
            Err(error) if error.is_instance_of::<PyTypeError>(py) => Ok(None),
            Err(error) => Err(error),
        };
        match (find(label.clone())?, members.in_order()) {
            (None, [first, ..]) if !is_plain(label) => {
                readers::as_stored(py, label, first.label.bind(py))?.map_or(Ok(None), find)
            }
            (found, _) => Ok(found),
        }
    }

    /// The same, but an unknown label is an error.
    pub fn index(&self, label: &Bound<PyAny>) -> PyResult<u32> {
        self.find(label)?.ok_or_else(|| PyKeyError::new_err((label.clone().unbind(),)))
    }

    /// Refuses labels that could pass for other columns of a sparse matrix.
    pub fn check_columns(&self, py: Python) -> PyResult<()> {
        let check = || readers::check_columns(py, self.labels(py)?.view(py)?);
        self.cache.suit_columns.get_or_try_init(|| check().map(|_| Box::new(()))).map(drop)
    }

    /// The dtype and the members to change, which are a copy if a reader has them too. This runs no
    /// Python code.
    pub fn edit<'a>(
        this: &'a mut Arc<Self>,
        py: Python,
        leftovers: &mut Leftovers,
    ) -> crate::Result<(&'a mut Py<PyArrayDescr>, &'a mut Members)> {
        if this.changed.is_none() || Arc::strong_count(this) > 1 {
            let changed = Some(this.known_members().try_clone(py)?);
            let copy = Self { dtype: this.dtype.clone_ref(py), changed, cache: Cache::default() };
            leftovers.roster = Some(std::mem::replace(this, Arc::new(copy)));
        }
        let Self { dtype, changed, cache } = Arc::get_mut(this).expect("readers take the lock");
        leftovers.cache = std::mem::take(cache);
        Ok((dtype, changed.get_or_insert_default()))
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        if let Some(Labels::Objects(tuple)) = self.labels_at_hand() {
            visit.call(tuple)?;
        }
        let mut members = self.changed.iter().chain(self.cache.first_members.get());
        members.try_for_each(|members| members.traverse(visit))
    }
}

/// Whether a key is a `str` or an `int`, which has one form and is hashed without Python code.
#[inline]
pub fn is_plain(key: &Bound<PyAny>) -> bool {
    key.is_exact_instance_of::<PyString>() || key.is_exact_instance_of::<PyInt>()
}

/// The labels as the objects that they are looked up by.
pub fn items<'py>(py: Python<'py>, labels: &Labels) -> PyResult<Bound<'py, PyTuple>> {
    match labels {
        Labels::Objects(tuple) => Ok(tuple.bind(py).clone()),
        Labels::Array { .. } => readers::label_items(py, labels.view(py)?),
    }
}

/// Refuses labels that repeat or cannot be hashed, since they cannot be `used` so.
pub fn members_of(labels: &Bound<PyTuple>, used: &str) -> PyResult<Members> {
    let (py, mut members) = (labels.py(), Members::default());
    members.reserve(labels.len())?;
    for (index, label) in labels.iter().enumerate() {
        if index % 4096 == 4095 {
            py.check_signals()?;
        }
        let member = Member::new(label).map_err(|error| match error {
            _ if !error.is_instance_of::<PyTypeError>(py) => error,
            _ => PyTypeError::new_err(format!(
                "labels cannot be {used}, since one has an {}",
                error.value(py)
            )),
        })?;
        if members.find(py, &member)?.is_some() {
            let label = readers::show(py, member.label.bind(py))?;
            let message = format!("labels cannot be {used}, since {label} repeats");
            return Err(PyValueError::new_err(message));
        }
        members.push(member);
    }
    Ok(members)
}
