//! Handing out a key's positions and children, each of them once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::key::{Block, Key};
use crate::error::{Error, Result};

/// The key, the position and the number of children: all that is saved of a stream.
pub type State = (Block, u64, u64);

/// A place among the positions that one call has reserved.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub(crate) key: &'a Key,
    pub(crate) position: u64,
    /// How many of the call's draws come before this one.
    pub(crate) done: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(crate) fn new(key: &'a Key, position: u64) -> Self {
        Self { key, position, done: 0 }
    }

    #[inline(always)]
    pub(crate) fn skip(self, count: usize) -> Self {
        Self { position: self.position + count as u64, done: self.done + count, ..self }
    }
}

/// The heart of a stream, in either language. Threads can share it.
pub struct Sequence {
    key: Key,
    position: AtomicU64,
    children: AtomicU64,
}

impl Sequence {
    pub fn new(key: Key) -> Self {
        Self { key, position: 0.into(), children: 0.into() }
    }

    #[cfg(any(feature = "python", feature = "serde"))]
    pub fn restore((key, position, children): State) -> Result<Self> {
        let position = advance(position, 0)?.into();
        Ok(Self { key: Key::new(key), position, children: children.into() })
    }

    pub fn state(&self) -> State {
        (self.key.bytes(), self.position(), self.children.load(Relaxed))
    }

    pub fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    pub fn set_position(&self, position: u64) -> Result<()> {
        advance(position, 1).map(|_| self.position.store(position, Relaxed))
    }

    /// Uses up `count` positions.
    #[inline(always)]
    pub fn reserve(&mut self, count: usize) -> Result<Cursor<'_>> {
        let position = self.position.get_mut();
        let first = std::mem::replace(position, advance(*position, count)?);
        Ok(Cursor::new(&self.key, first))
    }

    /// The same, where other threads may be reserving too.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub fn reserve_shared(&self, count: usize) -> Result<Cursor<'_>> {
        let mut first = self.position();
        while let Err(moved) =
            self.position.compare_exchange_weak(first, advance(first, count)?, Relaxed, Relaxed)
        {
            first = moved;
        }
        Ok(Cursor::new(&self.key, first))
    }

    /// The next `count` children.
    pub fn spawn(&self, count: u64) -> impl Iterator<Item = Self> {
        let first = self.children.fetch_add(count, Relaxed);
        (0..count).map(move |number| Self::new(self.key.child(first.wrapping_add(number))))
    }
}

impl Clone for Sequence {
    fn clone(&self) -> Self {
        let (_, position, children) = self.state();
        Self { key: self.key.clone(), position: position.into(), children: children.into() }
    }
}

/// The position after `count` draws from `position` on.
#[inline(always)]
fn advance(position: u64, count: usize) -> Result<u64> {
    let end = position.checked_add(count as u64).filter(|&end| end <= 1 << 63);
    end.ok_or(Error::EndOfStream)
}
