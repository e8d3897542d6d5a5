//! A Python stream.

use std::ffi::{CStr, c_void};
use std::fmt;

use pyo3::prelude::*;

use super::capsule::{Handle, Owner, import};
use crate::error::{Error, Result};
use crate::stream::{Block, Cursor, Key, Name, Reader, Reserve, Sequence, Source, Stream};

/// A handle to a Python `Stream`, to be taken as an argument of a `#[pyfunction]`.
///
/// Python and all clones of the handle share one position, so no draw is repeated or skipped.
/// Give each thread a clone. In a process that inherited the stream by `fork`, `fill` gives
/// [`Error::Forked`] and `draw` panics.
#[derive(Clone)]
pub struct SharedStream {
    position: SharedPosition,
    key: Key,
    reader: Reader,
}

#[derive(Clone)]
#[repr(C)]
pub struct SharedPosition {
    owner: Owner,
    key: Block,
    /// Returns the first position reserved, or `u64::MAX` if it refuses.
    reserve: unsafe extern "C" fn(*const c_void, u64) -> u64,
}

// SAFETY: it is `#[repr(C)]`.
unsafe impl Handle for SharedPosition {
    const NAME: &'static CStr = c"aliastable.Stream";
    const VERSION: u32 = 1;
}

#[cfg(feature = "python")]
impl SharedPosition {
    /// `reserve` uses up so many positions, on any thread, and returns the first.
    pub fn new<F: Fn(u64) -> Result<u64> + Send + Sync + 'static>(key: Block, reserve: F) -> Self {
        unsafe extern "C" fn call<F: Fn(u64) -> Result<u64>>(
            reserve: *const c_void,
            count: u64,
        ) -> u64 {
            // SAFETY: the caller passes the live `F` below.
            unsafe { (*reserve.cast::<F>())(count) }.unwrap_or(u64::MAX)
        }
        Self { owner: Owner::new(std::sync::Arc::new(reserve)), key, reserve: call::<F> }
    }
}

impl SharedStream {
    /// As [`Stream::child`]: a stream of the caller's own, which draws what Python's child draws.
    pub fn child(&self, name: impl Name) -> Stream {
        Stream::of(Sequence::new(self.key.clone()).child(name))
    }
}

impl Source for SharedStream {}

impl Reserve for SharedStream {
    fn reserve(&mut self, count: usize) -> Result<(Cursor<'_>, &mut Reader)> {
        // SAFETY: `reserve` was made for this owner.
        let reserve =
            |count| unsafe { (self.position.reserve)(self.position.owner.pointer, count) };
        match reserve(count as u64) {
            // Only an inherited stream refuses to give nothing.
            u64::MAX if reserve(0) == u64::MAX => Err(Error::Forked),
            u64::MAX => Err(Error::EndOfStream),
            first => Ok((Cursor::new(&self.key, first), &mut self.reader)),
        }
    }
}

impl FromPyObject<'_, '_> for SharedStream {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let position: SharedPosition = import(&object)?;
        Ok(Self { key: Key::new(position.key), reader: Reader::EMPTY, position })
    }
}

impl fmt::Debug for SharedStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedStream").finish_non_exhaustive()
    }
}
