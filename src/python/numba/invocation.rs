//! Exceptions in compiled code, where Numba needs help twice.
//!
//! It drops an exception that a `prange` worker raises, and returns with results unwritten. And on
//! the way of any exception it forgets to count references down, which would keep arguments alive
//! for good. So each call from Python that has one of our objects as an argument ends in [`finish`].

use std::cell::Cell;
use std::sync::{Arc, Mutex, Weak};

use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::handle::Handle;
use crate::threads::lock;

/// One call from Python into compiled code.
#[derive(Default)]
pub struct Invocation {
    arguments: Mutex<Vec<Weak<Handle>>>,
    /// The first exception of ours that no compiled code has caught.
    failure: Mutex<Option<PyErr>>,
}

impl Invocation {
    pub fn note(&self, argument: &Arc<Handle>) {
        lock(&self.arguments).push(Arc::downgrade(argument));
    }
}

/// Where compiled code keeps a call's invocation for us. It begins as a null pointer.
#[repr(transparent)]
pub struct Slot(Option<Box<Begun>>);

struct Begun(Arc<Invocation>);

impl Slot {
    pub fn invocation(&mut self) -> Arc<Invocation> {
        self.0.get_or_insert_with(|| Box::new(Begun(Arc::default()))).0.clone()
    }
}

type Failure = (PyErr, Vec<Arc<Invocation>>);

thread_local!(static FAILURE: Cell<Option<Failure>> = const { Cell::new(None) });

/// Keeps an exception while compiled code raises a stand-in for it, which it may still catch.
#[cold]
pub fn fail(error: PyErr, by: &[Option<&Handle>]) {
    let invocations = by.iter().flatten().filter_map(|handle| handle.invocation.clone());
    FAILURE.set(Some((error, invocations.collect())));
}

/// Raises this thread's exception. Numba calls it when the stand-in has left compiled code.
#[pyfunction(name = "_raise_failure")]
pub fn raise_failure(py: Python) -> PyResult<()> {
    let Some((error, invocations)) = FAILURE.take() else { return Ok(()) };
    for invocation in invocations {
        let copy = error.clone_ref(py);
        lock(&invocation.failure).get_or_insert(copy);
    }
    Err(error)
}

/// What the call with these arguments returns in place of `result`, which is null after an exception.
///
/// # Safety
/// The thread is attached, `arguments` is live, and `result` is null or the caller's to give.
pub unsafe extern "C" fn finish(
    slot: &mut Slot,
    arguments: *mut PyObject,
    result: *mut PyObject,
) -> *mut PyObject {
    let Some(Begun(invocation)) = slot.0.take().map(|begun| *begun) else { return result };
    // Attaching also lets go of the objects whose handles were dropped without the GIL.
    Python::attach(|py| {
        let dropped = lock(&invocation.failure).take();
        if dropped.is_none() && !result.is_null() {
            return result;
        }
        let raised = PyErr::take(py);
        // SAFETY: the caller vouches for both.
        let (arguments, result) = unsafe {
            (Bound::from_borrowed_ptr(py, arguments), Bound::from_owned_ptr_or_opt(py, result))
        };
        drop(result);
        if !could_keep_a_handle(&arguments) {
            let handles = std::mem::take(&mut *lock(&invocation.arguments));
            for handle in handles.iter().filter_map(Weak::upgrade) {
                // SAFETY: the call is over, and has left the handle neither in a result nor in an argument.
                unsafe { handle.abandon() };
            }
        }
        dropped.or(raised).into_iter().for_each(|error| error.restore(py));
        std::ptr::null_mut()
    })
}

/// Whether this is or holds one of Numba's own containers, such as a typed list or a jitclass. So
/// may a plain list, since calls that have one list at the same time share its compiled form.
fn could_keep_a_handle(argument: &Bound<PyAny>) -> bool {
    match (argument.cast::<PyTuple>(), argument.cast::<PyList>()) {
        (Ok(tuple), _) => tuple.iter().any(|item| could_keep_a_handle(&item)),
        (_, Ok(_)) => true,
        _ => argument.hasattr("_numba_type_").unwrap_or(true),
    }
}
