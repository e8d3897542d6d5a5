//! Python's tables and streams in your own PyO3 extension, with no copy and no GIL.
//!
//! ```no_run
//! use aliastable::bridge::{SharedStream, SharedTable};
//! use pyo3::prelude::*;
//!
//! #[pyfunction]
//! fn start(table: SharedTable, mut stream: SharedStream) {
//!     std::thread::spawn(move || println!("drew {}", table.draw(&mut stream)));
//! }
//! ```
//!
//! Two extensions that were built apart may lay out the same Rust type differently, so only
//! `#[repr(C)]` structs of function pointers cross over, in a capsule. Whatever one side has
//! allocated, that side's code uses and frees.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::Arc;

use pyo3::exceptions::{PyImportError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use rand::distr::Distribution;

use crate::error::{Error, Result};
use crate::output::{Integer, Output, Range};
use crate::sampler::{self, Sampler};
use crate::stream::{Bits, Block, Cursor, Field, Key, Reader, Reserve, Source, Sources, fields_of};
use crate::table::Table;
use crate::threads;

/// Changes with the layout or meaning of anything that crosses over, a stream's bits included.
const ABI_VERSION: u32 = 1;
const TABLE: &CStr = c"aliastable.Table";
const STREAM: &CStr = c"aliastable.Stream";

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

    fn draw_with<F: FnMut(Field) -> u64>(&self, mut read: F) -> usize {
        unsafe extern "C" fn call<F: FnMut(Field) -> u64>(read: *mut c_void, field: Field) -> u64 {
            // SAFETY: this is the pointer given below, which nothing else uses meanwhile.
            unsafe { (*read.cast::<F>())(field) }
        }
        // SAFETY: `draw` was made for this owner, and `read` is an `F` that outlives the call.
        unsafe { (self.draw)(self.owner.pointer, call::<F>, (&raw mut read).cast()) }
    }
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
        // SAFETY: `export` puts a `SharedTable` under this name.
        unsafe { from_capsule(&object, TABLE) }
    }
}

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
struct SharedPosition {
    owner: Owner,
    key: Block,
    /// Returns the first position reserved, or `u64::MAX` if it refuses.
    reserve: unsafe extern "C" fn(*const c_void, u64) -> u64,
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
        // SAFETY: `export` puts a `SharedPosition` under this name.
        let position: SharedPosition = unsafe { from_capsule(&object, STREAM) }?;
        Ok(Self { key: Key::new(position.key), reader: Reader::EMPTY, position })
    }
}

impl fmt::Debug for SharedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedTable").field("len", &self.len).finish_non_exhaustive()
    }
}

impl fmt::Debug for SharedStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedStream").finish_non_exhaustive()
    }
}

/// An `Arc` whose count only the side that made it touches.
#[repr(C)]
struct Owner {
    pointer: *const c_void,
    retain: unsafe extern "C" fn(*const c_void),
    release: unsafe extern "C" fn(*const c_void),
}

// SAFETY: `Owner::new` takes only an `Arc` of something `Send + Sync`.
unsafe impl Send for Owner {}
// SAFETY: as above.
unsafe impl Sync for Owner {}

impl Owner {
    fn new<T: Send + Sync + 'static>(value: Arc<T>) -> Self {
        unsafe extern "C" fn retain<T>(pointer: *const c_void) {
            // SAFETY: the pointer is from `into_raw`, and the caller holds a count.
            unsafe { Arc::increment_strong_count(pointer.cast::<T>()) }
        }
        unsafe extern "C" fn release<T>(pointer: *const c_void) {
            // SAFETY: the pointer is from `into_raw`, and the caller gives up its count.
            unsafe { Arc::decrement_strong_count(pointer.cast::<T>()) }
        }
        Self { pointer: Arc::into_raw(value).cast(), retain: retain::<T>, release: release::<T> }
    }
}

impl Clone for Owner {
    fn clone(&self) -> Self {
        // SAFETY: `self` holds a count; the new one is the clone's.
        unsafe { (self.retain)(self.pointer) };
        Self { ..*self }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: this is the count that `self` holds. Python never unloads an extension's code.
        unsafe { (self.release)(self.pointer) }
    }
}

/// What a capsule points to. Every version starts with its number.
#[repr(C)]
struct Versioned<T> {
    version: u32,
    handle: T,
}

/// # Safety
/// A capsule of this name and version holds a `Versioned<T>`.
unsafe fn from_capsule<T: Clone>(object: &Bound<PyAny>, name: &CStr) -> PyResult<T> {
    let capsule =
        object.call_method0("_capsule").ok().and_then(|c| c.cast_into::<PyCapsule>().ok());
    let Some(pointer) =
        capsule.as_ref().and_then(|capsule| capsule.pointer_checked(Some(name)).ok())
    else {
        let (expected, found) = (name.to_string_lossy(), object.get_type().name()?);
        return Err(PyTypeError::new_err(format!("expected an {expected}, not {found}")));
    };
    // SAFETY: `capsule` keeps the pointer alive, and every version starts with its number.
    let version = unsafe { pointer.cast::<u32>().read() };
    if version != ABI_VERSION {
        return Err(PyImportError::new_err(format!(
            "version mismatch: the installed aliastable has bridge version {version}, but this \
             extension was built for {ABI_VERSION}; use the same release of aliastable for both"
        )));
    }
    // SAFETY: name and version match, so the caller vouches for the type.
    Ok(unsafe { pointer.cast::<Versioned<T>>().as_ref() }.handle.clone())
}

/// The side of the bridge that the `aliastable` package itself stands on.
#[cfg(feature = "python")]
pub(crate) mod export {
    use super::*;

    pub fn table<'py>(py: Python<'py>, table: &Table) -> PyResult<Bound<'py, PyCapsule>> {
        let handle = SharedTable::from(table.clone());
        PyCapsule::new_with_value(py, Versioned { version: ABI_VERSION, handle }, TABLE)
    }

    /// `reserve` uses up so many positions, on any thread, and returns the first.
    pub fn stream<F>(py: Python, key: Block, reserve: F) -> PyResult<Bound<PyCapsule>>
    where
        F: Fn(u64) -> Result<u64> + Send + Sync + 'static,
    {
        unsafe extern "C" fn call<F: Fn(u64) -> Result<u64>>(
            reserve: *const c_void,
            count: u64,
        ) -> u64 {
            // SAFETY: the caller passes the live `F` below.
            unsafe { (*reserve.cast::<F>())(count) }.unwrap_or(u64::MAX)
        }
        let handle =
            SharedPosition { owner: Owner::new(Arc::new(reserve)), key, reserve: call::<F> };
        PyCapsule::new_with_value(py, Versioned { version: ABI_VERSION, handle }, STREAM)
    }
}
