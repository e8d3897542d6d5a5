//! An object as compiled code holds it: a counted pointer, which works without the GIL.

use std::cell::UnsafeCell;
use std::sync::{Arc, OnceLock};

use pyo3::exceptions::PyRuntimeError;
use pyo3::ffi::PyObject;
use pyo3::prelude::*;

use super::invocation::{Invocation, Slot};
use crate::bridge::{Lend, SharedRows, SharedTable, SharedUrn};
use crate::python::classes::{kinds::PyTable, rows::PyRowTables, urn::PyUrn};
use crate::python::sources::{HeldStream, Home, PyStream};

pub enum Target {
    Table(SharedTable),
    Rows(SharedRows),
    Urn {
        urn: SharedUrn,
        has_labels: bool,
    },
    Stream(Py<PyStream>),
    /// A stream that compiled code has made.
    Child(Arc<HeldStream>),
    /// What is left of a handle that an exception made compiled code lose.
    Abandoned,
}

struct Referent {
    target: Target,
    /// A child that compiled code has made gets one when it is first returned.
    object: OnceLock<Py<PyAny>>,
}

pub struct Handle {
    contents: UnsafeCell<Referent>,
    /// The call from Python that this came in by.
    pub invocation: Option<Arc<Invocation>>,
}

// SAFETY: only `abandon` writes to the cell, and its caller vouches that nobody else can reach it.
unsafe impl Sync for Handle {}

impl Handle {
    pub fn new(
        target: Target,
        object: Option<Py<PyAny>>,
        invocation: Option<Arc<Invocation>>,
    ) -> Arc<Self> {
        let object = object.map_or_else(OnceLock::new, OnceLock::from);
        Arc::new(Self { contents: Referent { target, object }.into(), invocation })
    }

    #[inline(always)]
    pub fn target(&self) -> &Target {
        &self.contents().target
    }

    #[inline(always)]
    pub fn stream(&self) -> PyResult<&HeldStream> {
        match self.target() {
            Target::Stream(object) => Ok(&object.get().0),
            Target::Child(stream) => Ok(stream),
            _ => Err(abandoned()),
        }
    }

    /// Lets go of the object, whatever the count says.
    ///
    /// # Safety
    /// No other thread uses the handle.
    pub unsafe fn abandon(&self) {
        let nothing = Referent { target: Target::Abandoned, object: OnceLock::new() };
        // SAFETY: the caller vouches for it.
        drop(unsafe { self.contents.get().replace(nothing) });
    }

    #[inline(always)]
    fn contents(&self) -> &Referent {
        // SAFETY: see `Sync`.
        unsafe { &*self.contents.get() }
    }

    fn object(&self, py: Python) -> PyResult<Py<PyAny>> {
        let Referent { target, object } = self.contents();
        if let (Target::Child(stream), None) = (target, object.get()) {
            let _ = object.set(Py::new(py, PyStream(Home::Compiled(stream.clone())))?.into_any());
        }
        object.get().map(|object| object.clone_ref(py)).ok_or_else(abandoned)
    }
}

pub fn abandoned() -> PyErr {
    PyRuntimeError::new_err("this object was an argument of a compiled function that failed")
}

fn target_of(object: &Bound<PyAny>) -> PyResult<Target> {
    Ok(if let Ok(table) = object.cast::<PyTable>() {
        Target::Table(table.get().table.clone().into())
    } else if let Ok(rows) = object.cast::<PyRowTables>() {
        Target::Rows(rows.get().tables.clone().into())
    } else if let Ok(urn) = object.cast::<PyUrn>() {
        let urn = urn.get().handle();
        Target::Urn { has_labels: urn.has_labels(), urn: urn.lend() }
    } else {
        Target::Stream(object.cast::<PyStream>()?.clone().unbind())
    })
}

/// A new handle, or null with an exception set. The first of a call begins its `invocation`.
///
/// # Safety
/// The thread is attached, and `object` is live.
pub unsafe extern "C" fn unbox(
    object: *mut PyObject,
    invocation: Option<&mut Slot>,
) -> *const Handle {
    Python::attach(|py| {
        // SAFETY: the caller vouches for it.
        let object = unsafe { Bound::from_borrowed_ptr(py, object) };
        let Ok(target) = target_of(&object).map_err(|error| error.restore(py)) else {
            return std::ptr::null();
        };
        let invocation = invocation.map(Slot::invocation);
        let handle = Handle::new(target, Some(object.unbind()), invocation);
        handle.invocation.iter().for_each(|invocation| invocation.note(&handle));
        Arc::into_raw(handle)
    })
}

/// A new reference to the handle's object, or null with an exception set.
pub extern "C" fn rebox(handle: &Handle) -> *mut PyObject {
    Python::attach(|py| {
        let object = handle.object(py).map_err(|error| error.restore(py));
        object.map_or(std::ptr::null_mut(), Py::into_ptr)
    })
}

/// The destructor of the memory in which Numba keeps a handle.
///
/// # Safety
/// It is null or from `Arc::into_raw`, and is not used again.
pub unsafe extern "C" fn release(handle: &*const Handle, _size: usize, _: *const ()) {
    if !handle.is_null() {
        // SAFETY: the caller vouches for it.
        drop(unsafe { Arc::from_raw(*handle) });
    }
}
