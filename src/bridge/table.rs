//! A Python table.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::Arc;

use pyo3::prelude::*;
use rand::distr::Distribution;

use super::capsule::{Handle, Owner, import};
use super::order::Callback;
use crate::error::Result;
use crate::output::{Integer, Output, Range};
use crate::sampler::{self, Sampler};
use crate::stream::{Bits, Block, Cursor, Field, Key, Source, Sources, fields_of};
use crate::table::Table;
use crate::threads;

/// A handle to a Python table of any class, to be taken as an argument of a `#[pyfunction]`.
///
/// It keeps the table alive after Python has dropped it. Clones share the table.
#[derive(Clone)]
#[repr(C)]
pub struct SharedTable {
    owner: Owner,
    len: usize,
    draw: unsafe extern "C" fn(*const c_void, ReadField, *mut c_void) -> usize,
    fill: unsafe extern "C" fn(*const c_void, &Block, u64, *mut u8, usize, usize),
}

type ReadField = unsafe extern "C" fn(*mut c_void, Field) -> u64;

impl SharedTable {
    /// The number of outcomes, which is never 0.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// As [`Table::draw`].
    pub fn draw(&self, stream: &mut impl Source) -> usize {
        let (at, reader) = stream.reserve(1).expect("the stream has a position to give");
        self.draw_with(|field| reader.read(at.key, field, at.position))
    }

    /// As [`Table::fill`].
    pub fn fill<T: Integer>(&self, stream: &mut impl Sources, out: &mut [T]) -> Result<()> {
        sampler::fill(self, stream, out, threads::ONE)
    }

    #[inline(always)]
    pub(crate) fn draw_with(&self, mut read: impl FnMut(Field) -> u64) -> usize {
        let read = Callback::new(&mut read);
        // SAFETY: `draw` was made for this owner, and the callback's function for its state.
        unsafe { (self.draw)(self.owner.pointer, read.function, read.state) }
    }
}

// SAFETY: it is `#[repr(C)]`.
unsafe impl Handle for SharedTable {
    const NAME: &'static CStr = c"aliastable.Table";
    const VERSION: u32 = 1;
}

impl Sampler for SharedTable {
    fn check(&self, range: Range) -> Result<()> {
        range.check_len(self.len)
    }

    fn fill_at(&self, at: Cursor, Output { bytes, width }: Output) -> Result<()> {
        let Bits::One(key) = at.key else {
            // Only one key can cross over, so for many streams the bits do.
            for (done, mut out) in (Output { bytes, width }).pieces(1) {
                out.set(
                    0,
                    self.draw_with(|field| at.key.read(field, at.skip(done).position)) as u32,
                );
            }
            return Ok(());
        };
        let (table, key, out) = (self.owner.pointer, key.bytes(), bytes.as_mut_ptr());
        // SAFETY: `fill` was made for this owner, and `bytes` is ours to write.
        unsafe { (self.fill)(table, &key, at.position, out, bytes.len(), width) };
        Ok(())
    }
}

impl From<Table> for SharedTable {
    fn from(table: Table) -> Self {
        unsafe extern "C" fn draw(
            table: *const c_void,
            read: ReadField,
            state: *mut c_void,
        ) -> usize {
            // SAFETY: the caller passes the live `Table` below, and the state that `read` expects.
            unsafe { (*table.cast::<Table>()).draw_with(|field| read(state, field)) }
        }
        unsafe extern "C" fn fill(
            table: *const c_void,
            key: &Block,
            start: u64,
            out: *mut u8,
            bytes: usize,
            width: usize,
        ) {
            // SAFETY: the caller passes the live `Table` below, and the parts of a `&mut [u8]`.
            let (table, bytes) =
                unsafe { (&*table.cast::<Table>(), std::slice::from_raw_parts_mut(out, bytes)) };
            // A table's draws cannot fail.
            let _ = table.fill_at(Cursor::new(&Key::new(*key), start), Output { bytes, width });
        }
        Self { len: table.len(), owner: Owner::new(Arc::new(table)), draw, fill }
    }
}

/// A generator that panics here aborts the process, since a panic cannot cross the C ABI.
impl Distribution<usize> for SharedTable {
    fn sample<R: rand::Rng + ?Sized>(&self, rng: &mut R) -> usize {
        self.draw_with(fields_of(rng))
    }
}

impl FromPyObject<'_, '_> for SharedTable {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        import(&object)
    }
}

impl fmt::Debug for SharedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedTable").field("len", &self.len).finish_non_exhaustive()
    }
}
