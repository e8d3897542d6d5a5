//! Labels that can be looked up, added and removed.
//!
//! A `dict` would run Python code in the middle of a change. Here hashing and comparing come
//! first, and the change itself runs none, so it can share a lock with the change of the weights.

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Result;
use crate::memory::collect;

/// A label with its hash.
pub struct Member {
    pub label: Py<PyAny>,
    hash: isize,
}

impl Member {
    pub fn new(label: Bound<PyAny>) -> PyResult<Self> {
        Ok(Self { hash: label.hash()?, label: label.unbind() })
    }

    pub fn clone_ref(&self, py: Python) -> Self {
        Self { label: self.label.clone_ref(py), hash: self.hash }
    }
}

#[derive(Default)]
pub struct Members {
    in_order: Vec<Member>,
    by_hash: FxHashMap<isize, SmallVec<[u32; 2]>>,
}

impl Members {
    pub fn try_clone(&self, py: Python) -> Result<Self> {
        let mut copy = Self::default();
        copy.reserve(self.in_order.len())?;
        self.in_order.iter().for_each(|member| copy.push(member.clone_ref(py)));
        Ok(copy)
    }

    pub fn in_order(&self) -> &[Member] {
        &self.in_order
    }

    /// The members with the hash of `other`, and their indices.
    pub fn like(&self, other: &Member) -> impl Iterator<Item = (u32, &Member)> {
        let indices = self.by_hash.get(&other.hash).into_iter().flatten();
        indices.map(|&index| (index, &self.in_order[index as usize]))
    }

    /// The index of an equal label. This can run Python code.
    pub fn find(&self, py: Python, sought: &Member) -> PyResult<Option<u32>> {
        for (index, Member { label, .. }) in self.like(sought) {
            if label.is(&sought.label) || label.bind(py).eq(&sought.label)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The index of that very object.
    pub fn index_of(&self, sought: &Member) -> Option<u32> {
        self.like(sought).find(|(_, member)| member.label.is(&sought.label)).map(|(index, _)| index)
    }

    pub fn reserve(&mut self, more: usize) -> Result<()> {
        self.in_order.try_reserve(more)?;
        Ok(self.by_hash.try_reserve(more)?)
    }

    /// There is room for it.
    pub fn push(&mut self, member: Member) {
        self.by_hash.entry(member.hash).or_default().push(self.in_order.len() as u32);
        self.in_order.push(member);
    }

    /// Keeps the first `len` members, after moving some `(from, to)` from beyond them. The others
    /// go to `removed`, which has room for them.
    pub fn shrink_to(&mut self, len: usize, moves: &[(u32, u32)], removed: &mut Vec<Member>) {
        for &(from, to) in moves {
            self.renumber(to, None);
            self.renumber(from, Some(to));
            self.in_order.swap(from as usize, to as usize);
        }
        (len..self.in_order.len()).for_each(|index| self.renumber(index as u32, None));
        removed.extend(self.in_order.drain(len..));
        let mut smaller = Self::default();
        if self.in_order.capacity() > 4 * len + 16 && smaller.reserve(2 * len).is_ok() {
            self.in_order.drain(..).for_each(|member| smaller.push(member));
            *self = smaller;
        }
    }

    /// Lists the member at `index` under a new index, or no longer.
    fn renumber(&mut self, index: u32, new: Option<u32>) {
        let hash = self.in_order[index as usize].hash;
        let Some(indices) = self.by_hash.get_mut(&hash) else { return };
        indices.retain(|listed| *listed != index);
        indices.extend(new);
        if indices.is_empty() {
            self.by_hash.remove(&hash);
        }
    }

    pub fn select(&self, py: Python, indices: &[u32]) -> Result<Vec<Member>> {
        collect(indices.iter().map(|&index| self.in_order[index as usize].clone_ref(py)))
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        self.in_order.iter().try_for_each(|member| visit.call(&member.label))
    }
}
