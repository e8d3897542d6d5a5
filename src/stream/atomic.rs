//! A stream that threads share without a lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Key, advance};
use crate::error::{Error, Result};

pub struct AtomicStream {
    pub key: Key,
    pub position: AtomicU64,
    pub children: AtomicU64,
}

impl AtomicStream {
    /// Uses up `count` positions, which no other thread gets, and returns the first.
    #[inline]
    pub fn reserve(&self, count: u64) -> Result<u64> {
        let update = |position| advance(position, count).ok();
        self.position.fetch_update(Relaxed, Relaxed, update).map_err(|_| Error::EndOfStream)
    }
}
