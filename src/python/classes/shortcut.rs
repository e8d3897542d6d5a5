//! A way past PyO3's argument parsing, which costs more than a single draw does.
//!
//! It makes `sample()`, `choice(rng=stream)` and the like two to three times as fast. If PyO3's
//! methods are not as expected, they are left as they are.
//!
//! A shortcut serves calls whose only keyword, if any, is `rng=` with a `Stream`. It passes all
//! else to the method that it stands in for, and so it does with every error, for that to report.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use pyo3::ffi::{self, Py_ssize_t, PyCFunctionFastWithKeywords, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple, PyType};

use crate::python::process::known;
use crate::python::sources::PyStream;

/// A method of a class `T`, on its positional arguments and `rng`. It gives `None`, having changed
/// nothing, for a call that it does not serve.
pub type Quick<T> = for<'py> fn(
    &Bound<'py, T>,
    &[Bound<'py, PyAny>],
    Option<&Bound<'py, PyAny>>,
) -> Option<Bound<'py, PyAny>>;

/// Puts the [`Quick`] function `$quick` in front of the method `$name` of `$class`, a class of the
/// module that is or extends `$owner`. The module's `_shortcuts` lists those that took.
macro_rules! shortcut {
    ($module:expr, $class:expr, $owner:ty, $name:literal, $quick:expr) => {{
        use pyo3::ffi::{Py_ssize_t, PyCFunctionFastWithKeywords, PyObject};
        use $crate::python::classes::shortcut;

        static GENERAL: std::sync::OnceLock<PyCFunctionFastWithKeywords> =
            std::sync::OnceLock::new();
        unsafe extern "C" fn call(
            this: *mut PyObject,
            arguments: *const *mut PyObject,
            positional: Py_ssize_t,
            keywords: *mut PyObject,
        ) -> *mut PyObject {
            // SAFETY: CPython calls this as a method of a class that is or extends the owner.
            unsafe {
                shortcut::call::<$owner>($quick, &GENERAL, this, arguments, positional, keywords)
            }
        }
        shortcut::install::<$owner>($module, $class, $name, call, &GENERAL)
    }};
}
pub(crate) use shortcut;

pub fn install<T: pyo3::PyTypeInfo>(
    module: &Bound<PyModule>,
    class_name: &str,
    name: &str,
    shortcut: PyCFunctionFastWithKeywords,
    general: &OnceLock<PyCFunctionFastWithKeywords>,
) -> PyResult<()> {
    let (py, class) = (module.py(), module.getattr(class_name)?.cast_into::<PyType>()?);
    assert!(class.is_subclass_of::<T>()?);
    let descriptor = py.get_type::<T>().getattr(name)?;
    // SAFETY: the type and the calling convention are checked before they are relied on. The
    // new definition is leaked, so it outlives its descriptor; its texts are PyO3's statics.
    let method = unsafe {
        if ffi::Py_TYPE(descriptor.as_ptr()) != &raw mut ffi::PyMethodDescr_Type {
            return Ok(());
        }
        let mut definition = *(*descriptor.as_ptr().cast::<ffi::PyMethodDescrObject>()).d_method;
        if definition.ml_flags != ffi::METH_FASTCALL | ffi::METH_KEYWORDS {
            return Ok(());
        }
        general.get_or_init(|| definition.ml_meth.PyCFunctionFastWithKeywords);
        definition.ml_meth.PyCFunctionFastWithKeywords = shortcut;
        let method = ffi::PyDescr_NewMethod(class.as_type_ptr(), Box::leak(Box::new(definition)));
        Bound::from_owned_ptr_or_err(py, method)?
    };
    // A class that refuses keeps its method.
    if class.setattr(name, method).is_ok() {
        module.getattr("_shortcuts")?.cast::<PyList>()?.append(format!("{class_name}.{name}"))?;
    }
    Ok(())
}

/// # Safety
/// The arguments are those with which CPython calls a method of `T`, or of a subclass.
#[inline(always)]
pub unsafe fn call<T>(
    quick: Quick<T>,
    general: &OnceLock<PyCFunctionFastWithKeywords>,
    this: *mut PyObject,
    arguments: *const *mut PyObject,
    positional: Py_ssize_t,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the thread is attached, `keywords` is null or a tuple, and there is a live argument
    // for each keyword after the positional ones. A `Bound` is laid out as its pointer.
    unsafe {
        let py = Python::assume_attached();
        let general = || general.wait()(this, arguments, positional, keywords);
        let first = |count: usize| match count {
            0 => &[][..],
            _ => std::slice::from_raw_parts(arguments.cast::<Bound<PyAny>>(), count),
        };
        let names = Borrowed::from_ptr_or_opt(py, keywords).map(|n| n.cast_unchecked::<PyTuple>());
        let rng = match names.as_ref().map(|names| names.as_slice()) {
            None => None,
            Some([name]) if name.is(&known().rng) => first(positional as usize + 1).last(),
            _ => return general(),
        };
        if rng.is_some_and(|rng| !rng.is_exact_instance_of::<PyStream>()) {
            return general();
        }
        let this = Borrowed::from_ptr(py, this).cast_unchecked::<T>();
        let item = || quick(&this, first(positional as usize), rng);
        // After a panic, PyO3's own way meets it too, and reports it.
        catch_unwind(AssertUnwindSafe(item)).ok().flatten().map_or_else(general, Bound::into_ptr)
    }
}
