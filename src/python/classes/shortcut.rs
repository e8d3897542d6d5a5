//! A way past PyO3's argument parsing, which costs more than a single draw does.
//!
//! It makes `sample()`, `choice(rng=stream)` and the like two to three times as fast. If PyO3's
//! methods are not as expected, they are left as they are.
//!
//! Each class gets its own `sample` and `choice`, since CPython calls a method directly only on
//! objects of exactly its class. They serve `()` and `(rng=stream)`, and pass all else to `Table`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use pyo3::ffi::{self, Py_ssize_t, PyCFunctionFastWithKeywords, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use super::draws;
use super::kinds::PyTable;
use crate::python::process::known;
use crate::python::sources::PyStream;

const METHODS: [(&str, PyCFunctionFastWithKeywords); 2] =
    [("sample", call::<0>), ("choice", call::<1>)];

/// `Table`'s own functions for `METHODS`.
static GENERAL: [OnceLock<PyCFunctionFastWithKeywords>; 2] = [const { OnceLock::new() }; 2];

/// `class` is a subclass of `Table`.
pub fn install(class: &Bound<PyType>) -> PyResult<()> {
    let py = class.py();
    for ((name, shortcut), general) in METHODS.into_iter().zip(&GENERAL) {
        let descriptor = py.get_type::<PyTable>().getattr(name)?;
        // SAFETY: the type and the calling convention are checked before they are relied on. The
        // new definition is leaked, so it outlives its descriptor; its texts are PyO3's statics.
        let method = unsafe {
            if ffi::Py_TYPE(descriptor.as_ptr()) != &raw mut ffi::PyMethodDescr_Type {
                continue;
            }
            let mut definition =
                *(*descriptor.as_ptr().cast::<ffi::PyMethodDescrObject>()).d_method;
            if definition.ml_flags != ffi::METH_FASTCALL | ffi::METH_KEYWORDS {
                continue;
            }
            general.get_or_init(|| definition.ml_meth.PyCFunctionFastWithKeywords);
            definition.ml_meth.PyCFunctionFastWithKeywords = shortcut;
            let method =
                ffi::PyDescr_NewMethod(class.as_type_ptr(), Box::leak(Box::new(definition)));
            Bound::from_owned_ptr_or_err(py, method)?
        };
        // A class that refuses keeps `Table`'s methods.
        let _ = class.setattr(name, method);
    }
    Ok(())
}

unsafe extern "C" fn call<const METHOD: usize>(
    table: *mut PyObject,
    arguments: *const *mut PyObject,
    positional: Py_ssize_t,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython calls this attached, on an object of the descriptor's class, with `keywords`
    // null or a tuple, and with a live argument for each keyword after the positional ones.
    unsafe {
        let py = Python::assume_attached();
        let general = || GENERAL[METHOD].wait()(table, arguments, positional, keywords);
        let names = Borrowed::from_ptr_or_opt(py, keywords).map(|n| n.cast_unchecked::<PyTuple>());
        let rng = match (positional, names.as_ref().map(|names| names.as_slice())) {
            (0, None) => None,
            (0, Some([name])) if name.is(&known().rng) => Some(Borrowed::from_ptr(py, *arguments)),
            _ => return general(),
        };
        if rng.is_some_and(|rng| !rng.is_exact_instance_of::<PyStream>()) {
            return general();
        }
        let this = Borrowed::from_ptr(py, table).cast_unchecked::<PyTable>();
        let item = || {
            let labels = if METHOD == 0 { None } else { this.get().choices().ok()? };
            draws::one(py, &this.get().table, labels, rng.as_deref()).ok()
        };
        // After an error or a panic, PyO3's own way meets it too, and reports it.
        catch_unwind(AssertUnwindSafe(item)).ok().flatten().map_or_else(general, Bound::into_ptr)
    }
}
