//! Handing out a key's positions and children, each of them once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::bits::{Bits, Stretches};
use super::key::{Block, Key};
use super::name::{Name, child_key};
use crate::error::{Error, Result};

/// The key, the position and the number of children: all that is saved of a stream.
pub type State = (Block, u64, u64);

/// A place among the positions that one call has reserved.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub(crate) key: Bits<'a>,
    pub(crate) position: u64,
    /// How many of the call's positions come before this one.
    pub(crate) done: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(crate) fn new(key: &'a Key, position: u64) -> Self {
        Self { key: Bits::One(key), position, done: 0 }
    }

    /// The first of `count` positions, in runs of `run_len`, that these streams share out evenly.
    /// `take` uses up so many of each stream, and gives the first.
    pub(crate) fn over(
        keys: &'a [Block],
        count: usize,
        run_len: usize,
        take: impl FnOnce(usize) -> Result<u64>,
    ) -> Result<Self> {
        let each = count / keys.len().max(1);
        if each * keys.len() != count {
            Err(Error::Mismatch("out must hold as many draws for each stream"))
        } else if !each.is_multiple_of(run_len) {
            Err(Error::Mismatch(
                "one row of distinct draws, or one walk, cannot span several streams: \
                 ask for one for each stream, along the first axis",
            ))
        } else {
            let key = Bits::Many(Stretches { keys, first: take(each)?, each });
            Ok(Self { key, position: 0, done: 0 })
        }
    }

    #[inline(always)]
    pub(crate) fn skip(self, count: usize) -> Self {
        Self { position: self.position + count as u64, done: self.done + count, ..self }
    }
}

/// The number of the next draw, which threads can share.
#[derive(Default)]
pub struct Position(AtomicU64);

impl Position {
    /// It may be the very end, to which a stream can be drawn but not set.
    #[cfg(any(feature = "python", feature = "serde"))]
    pub fn at(position: u64) -> Result<Self> {
        advance(position, 0).map(|position| Self(position.into()))
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, position: u64) -> Result<()> {
        advance(position, 1).map(|_| self.0.store(position, Relaxed))
    }

    /// Uses up `count` positions, and gives the first.
    #[inline(always)]
    pub fn take(&mut self, count: usize) -> Result<u64> {
        let position = self.0.get_mut();
        Ok(std::mem::replace(position, advance(*position, count)?))
    }

    /// The same, where other threads may be taking some too.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub fn take_shared(&self, count: usize) -> Result<u64> {
        let mut first = self.get();
        while let Err(moved) =
            self.0.compare_exchange_weak(first, advance(first, count)?, Relaxed, Relaxed)
        {
            first = moved;
        }
        Ok(first)
    }
}

impl Clone for Position {
    fn clone(&self) -> Self {
        Self(self.get().into())
    }
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

/// The heart of a stream, in either language. Threads can share it.
pub struct Sequence {
    pub key: Key,
    pub position: Position,
    children: AtomicU64,
}

impl Sequence {
    #[inline]
    pub fn new(key: Key) -> Self {
        Self { key, position: Position::default(), children: 0.into() }
    }

    #[cfg(any(feature = "python", feature = "serde"))]
    pub fn restore((key, position, children): State) -> Result<Self> {
        Ok(Self {
            key: Key::new(key),
            position: Position::at(position)?,
            children: children.into(),
        })
    }

    pub fn state(&self) -> State {
        (self.key.bytes(), self.position.get(), self.children.load(Relaxed))
    }

    /// The child of this name.
    #[inline]
    pub fn child(&self, name: impl Name) -> Self {
        Self::new(Key::new(child_key(self.key.bytes(), name)))
    }

    /// The next `count` children that have numbers in place of names.
    pub fn spawn(&self, count: u64) -> impl Iterator<Item = Self> {
        let first = self.children.fetch_add(count, Relaxed);
        (0..count).map(move |number| Self::new(self.key.spawned(first.wrapping_add(number))))
    }
}

impl Clone for Sequence {
    fn clone(&self) -> Self {
        let children = self.children.load(Relaxed).into();
        Self { key: self.key.clone(), position: self.position.clone(), children }
    }
}

/// The position after `count` draws from `position` on.
#[inline(always)]
fn advance(position: u64, count: usize) -> Result<u64> {
    let end = position.checked_add(count as u64).filter(|&end| end <= 1 << 63);
    end.ok_or(Error::EndOfStream)
}
