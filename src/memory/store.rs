//! The memory of a finished table: a vector, or a part of a mapped file.

use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;

/// A slice that keeps its memory alive, and is as quick to read wherever that is.
///
/// Another process can write to a mapped file at any time. So whoever reads an item must be ready
/// for any value, whatever was checked before.
pub struct Store<T> {
    items: NonNull<[T]>,
    owner: Arc<Backing>,
}

#[expect(dead_code, reason = "the vectors are read through `items`")]
enum Backing {
    Longs(Vec<u64>),
    Words(Vec<u32>),
    File(Mapping),
}

/// A saved table's file, mapped.
pub struct Mapping {
    pub bytes: Mmap,
    /// The checksum that the body had when it was checked.
    pub checksum: u32,
    /// Kept open for workers, since its path may come to name another file.
    #[cfg(all(unix, feature = "python"))]
    pub file: std::fs::File,
}

// SAFETY: a store is a shared reference to plain numbers, with an owner that is `Send + Sync`.
unsafe impl<T: Pod + Sync> Send for Store<T> {}
// SAFETY: as above.
unsafe impl<T: Pod + Sync> Sync for Store<T> {}

impl<T: Pod> Store<T> {
    /// The items in `range`, as another type whose size and alignment they fit.
    pub fn part<U: Pod>(&self, range: Range<usize>) -> Store<U> {
        Store { items: bytemuck::cast_slice(&self[range]).into(), owner: self.owner.clone() }
    }

    pub fn mapping(&self) -> Option<&Mapping> {
        if let Backing::File(mapping) = &*self.owner { Some(mapping) } else { None }
    }
}

impl<T> Deref for Store<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the items lie in the owner's memory, which it never moves, frees or writes.
        unsafe { self.items.as_ref() }
    }
}

impl<T: PartialEq> PartialEq for Store<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl From<Vec<u64>> for Store<u64> {
    fn from(items: Vec<u64>) -> Self {
        Self { items: items[..].into(), owner: Arc::new(Backing::Longs(items)) }
    }
}

impl From<Vec<u32>> for Store<u32> {
    fn from(items: Vec<u32>) -> Self {
        Self { items: items[..].into(), owner: Arc::new(Backing::Words(items)) }
    }
}

impl From<Mapping> for Store<u8> {
    fn from(mapping: Mapping) -> Self {
        Self { items: mapping.bytes[..].into(), owner: Arc::new(Backing::File(mapping)) }
    }
}
