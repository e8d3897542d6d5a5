//! How a handle crosses over, and who keeps its object alive.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use pyo3::exceptions::{PyImportError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// What a capsule holds.
///
/// # Safety
/// The type is `#[repr(C)]`, and no other has its name and version.
pub unsafe trait Handle: Clone + Send + 'static {
    const NAME: &'static CStr;
    /// Changes with the layout or meaning of anything in it, a stream's bits included.
    const VERSION: u32;
}

/// An `Arc` whose count only the side that made it touches.
#[repr(C)]
pub struct Owner {
    pub pointer: *const c_void,
    retain: unsafe extern "C" fn(*const c_void),
    release: unsafe extern "C" fn(*const c_void),
}

// SAFETY: `Owner::new` takes only an `Arc` of something `Send + Sync`.
unsafe impl Send for Owner {}
// SAFETY: as above.
unsafe impl Sync for Owner {}

impl Owner {
    pub fn new<T: Send + Sync + 'static>(value: Arc<T>) -> Self {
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

#[cfg(feature = "python")]
pub fn export<H: Handle>(py: Python, handle: H) -> PyResult<Bound<PyCapsule>> {
    PyCapsule::new_with_value(py, Versioned { version: H::VERSION, handle }, H::NAME)
}

pub fn import<H: Handle>(object: &Bound<PyAny>) -> PyResult<H> {
    let name = H::NAME.to_string_lossy();
    let mismatch = |found: String| {
        PyImportError::new_err(format!(
            "version mismatch: the installed aliastable shares an {name} by {found} of the bridge, \
             but this extension was built for {}; use the same release of aliastable for both",
            H::VERSION
        ))
    };
    let capsule =
        object.call_method0("_capsule").ok().and_then(|c| c.cast_into::<PyCapsule>().ok());
    let Some(pointer) = capsule.as_ref().and_then(|c| c.pointer_checked(Some(H::NAME)).ok()) else {
        let found = object.get_type();
        return Err(match found.fully_qualified_name()? == *name {
            true => mismatch("no version".into()),
            false => PyTypeError::new_err(format!("expected an {name}, not {}", found.name()?)),
        });
    };
    // SAFETY: `capsule` keeps the pointer alive, and every version starts with its number.
    match unsafe { pointer.cast::<u32>().read() } {
        version if version != H::VERSION => Err(mismatch(format!("version {version}"))),
        // SAFETY: name and version match, so `Handle` vouches for the type.
        _ => Ok(unsafe { pointer.cast::<Versioned<H>>().as_ref() }.handle.clone()),
    }
}
