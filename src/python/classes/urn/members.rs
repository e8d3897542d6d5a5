//! Labels that can be looked up, added and removed.
//!
//! A `dict` would run Python code in the middle of a change. Here hashing and comparing come
//! first, and the change itself runs none, so it can share a lock with the change of the weights.

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::memory::collect;

/// A label with its hash.
pub struct Member {
    pub label: Py<PyAny>,
    hash: isize,
    /// Among [`Members`], the index of the next one with this hash.
    next: Option<u32>,
}

impl Member {
    pub fn new(label: Bound<PyAny>) -> PyResult<Self> {
        Ok(Self { hash: label.hash()?, label: label.unbind(), next: None })
    }

    pub fn clone_ref(&self, py: Python) -> Self {
        Self { label: self.label.clone_ref(py), hash: self.hash, next: None }
    }
}

#[derive(Default)]
pub struct Members {
    in_order: Vec<Member>,
    /// The index of the first member with each hash.
    by_hash: FxHashMap<isize, u32>,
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
        let member = |&index: &u32| (index, &self.in_order[index as usize]);
        let first = self.by_hash.get(&other.hash).map(member);
        std::iter::successors(first, move |(_, before)| before.next.as_ref().map(member))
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
        let next = self.by_hash.insert(member.hash, self.in_order.len() as u32);
        self.in_order.push(Member { next, ..member });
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

    /// Lists the member at `index` under a new index, or no longer, if it is listed.
    fn renumber(&mut self, index: u32, new: Option<u32>) {
        let member = &self.in_order[index as usize];
        let (hash, successor) = (member.hash, new.or(member.next));
        let before = self.like(member).find(|(_, other)| other.next == Some(index)).map(|(i, _)| i);
        match (before, self.by_hash.get_mut(&hash).filter(|first| **first == index), successor) {
            (Some(before), ..) => self.in_order[before as usize].next = successor,
            (None, Some(first), Some(successor)) => *first = successor,
            (None, Some(_), None) => _ = self.by_hash.remove(&hash),
            (None, None, _) => {}
        }
    }

    pub fn select(&self, py: Python, indices: &[u32]) -> Result<Vec<Member>> {
        collect(indices.iter().map(|&index| self.in_order[index as usize].clone_ref(py)))
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        self.in_order.iter().try_for_each(|member| visit.call(&member.label))
    }
}
