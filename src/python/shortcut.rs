//! A way past PyO3's argument parsing for a single draw, which takes less time than the parsing.
//!
//! Each class gets its own `sample` and `choice`, since CPython calls a method directly only on
//! objects of exactly its class. They serve `()` and `(rng=stream)`, and pass all else to `Table`.

use std::sync::OnceLock;

use pyo3::ffi::{self, Py_ssize_t, PyCFunctionFastWithKeywords, PyObject};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use super::stream::PyStream;
use super::table::PyTable;

const METHODS: [(&str, PyCFunctionFastWithKeywords); 2] =
    [("sample", call::<0>), ("choice", call::<1>)];

/// `Table`'s own functions for `METHODS`.
static GENERAL: [OnceLock<PyCFunctionFastWithKeywords>; 2] = [const { OnceLock::new() }; 2];

/// `class` is a subclass of `Table`.
pub fn install(class: &Bound<PyType>) -> PyResult<()> {
    let py = class.py();
    assert!(class.is_subclass_of::<PyTable>()?);
    for ((name, shortcut), general) in METHODS.into_iter().zip(&GENERAL) {
        let descriptor = py.get_type::<PyTable>().getattr(name)?;
        // SAFETY: the type and the calling convention are checked before they are relied on. The
        // new definition is leaked, so it outlives its descriptor; its texts are PyO3's statics.
        let method = unsafe {
            assert!(ffi::Py_TYPE(descriptor.as_ptr()) == &raw mut ffi::PyMethodDescr_Type);
            let mut definition =
                *(*descriptor.as_ptr().cast::<ffi::PyMethodDescrObject>()).d_method;
            assert_eq!(definition.ml_flags, ffi::METH_FASTCALL | ffi::METH_KEYWORDS);
            general.get_or_init(|| definition.ml_meth.PyCFunctionFastWithKeywords);
            definition.ml_meth.PyCFunctionFastWithKeywords = shortcut;
            let method =
                ffi::PyDescr_NewMethod(class.as_type_ptr(), Box::leak(Box::new(definition)));
            Bound::from_owned_ptr_or_err(py, method)?
        };
        class.setattr(name, method)?;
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
    let (py, this, rng) = unsafe {
        let py = Python::assume_attached();
        let rng = match Borrowed::from_ptr_or_opt(py, keywords)
            .map(|names| names.cast_unchecked::<PyTuple>())
        {
            None if positional == 0 => None,
            Some(names)
                if (positional, names.len()) == (0, 1)
                    && names.get_borrowed_item_unchecked(0).is(intern!(py, "rng"))
                    && Borrowed::from_ptr(py, *arguments).is_exact_instance_of::<PyStream>() =>
            {
                Some(Borrowed::from_ptr(py, *arguments))
            }
            _ => return GENERAL[METHOD].wait()(table, arguments, positional, keywords),
        };
        (py, Borrowed::from_ptr(py, table).cast_unchecked::<PyTable>(), rng)
    };
    let draw = match METHOD {
        0 => this.get().sample_one(py, rng.as_deref()),
        _ => this.get().choose_one(py, rng.as_deref()),
    };
    draw.map_or_else(|error| raise(py, error), Bound::into_ptr)
}

#[cold]
fn raise(py: Python, error: PyErr) -> *mut PyObject {
    error.restore(py);
    std::ptr::null_mut()
}
