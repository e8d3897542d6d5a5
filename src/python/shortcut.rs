//! A way past PyO3's argument parsing, which costs more than a single draw does.
//!
//! Each class gets its own `sample` and `choice`, since CPython calls a method directly only on
//! objects of exactly its class. They serve `()` and `(rng=stream)`, and pass all else to `Table`.

use std::sync::OnceLock;

use pyo3::ffi::{self, Py_ssize_t, PyCFunctionFastWithKeywords, PyObject};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple, PyType};

use super::draws::Draws;
use super::stream::PyStream;
use super::table::PyTable;

const METHODS: [(&str, PyCFunctionFastWithKeywords); 2] =
    [("sample", call::<0>), ("choice", call::<1>)];

/// `Table`'s own functions for `METHODS`.
static GENERAL: [OnceLock<PyCFunctionFastWithKeywords>; 2] = [const { OnceLock::new() }; 2];

/// `class` is a subclass of `Table`.
pub fn install(class: &Bound<PyType>) -> PyResult<()> {
    let py = class.py();
    rng_keyword(py);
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

/// The same for an unseeded `draws()`, whose items need not pass through PyO3 at all.
pub fn install_next(py: Python) {
    static GENERAL: OnceLock<ffi::iternextfunc> = OnceLock::new();

    unsafe extern "C" fn next(draws: *mut PyObject) -> *mut PyObject {
        // SAFETY: CPython calls this slot attached, on a live object of the slot's class.
        unsafe {
            let py = Python::assume_attached();
            match Borrowed::from_ptr(py, draws).cast_unchecked::<Draws>().get().next_ahead(py) {
                Some(item) => reply(py, item),
                None => GENERAL.wait()(draws),
            }
        }
    }

    // SAFETY: the class is live, and has no instances yet that another thread could be using.
    let slot = unsafe { &mut (*py.get_type::<Draws>().as_type_ptr()).tp_iternext };
    GENERAL.get_or_init(|| slot.replace(next).expect("`Draws` has `__next__`"));
}

/// `install` makes this first, since a child forked half-way through would wait for it.
#[inline(always)]
fn rng_keyword(py: Python<'_>) -> &Bound<'_, PyString> {
    intern!(py, "rng")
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
                    && names.get_borrowed_item_unchecked(0).is(rng_keyword(py))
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
    reply(py, draw)
}

#[inline(always)]
fn reply(py: Python, draw: PyResult<Bound<PyAny>>) -> *mut PyObject {
    draw.map(Bound::into_ptr).unwrap_or_else(|error| {
        error.restore(py);
        std::ptr::null_mut()
    })
}
