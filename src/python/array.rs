//! NumPy arrays as slices.
//!
//! rust-numpy's own borrows take a global lock, and its constructors panic when memory runs out.
//!
//! As in NumPy's own loops, nothing stops another Python thread from writing to the caller's array
//! while it is in use here. No `unsafe` relies on the numbers in it, so they come out garbled and
//! no worse. Like NumPy, we trust that nobody frees an array's memory from under its users, with
//! `resize(refcheck=False)` or `__setstate__`.

use std::ptr::null_mut;
use std::slice;

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::prelude::*;
use numpy::{Element, PyArrayDescr, PyUntypedArray};
use once_cell::race::OnceBox;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::kernel::Output;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// A new C-contiguous array. Numbers in it are uninitialised, so that each thread is the first to
/// touch its own pages; objects are null.
pub fn empty<'py>(dtype: Bound<'py, PyArrayDescr>, shape: &[usize]) -> PyResult<Array<'py>> {
    let py = dtype.py();
    // SAFETY: NumPy takes over the reference to `dtype`, checks `shape` and only reads it, and
    // returns a new array or null with an exception set.
    unsafe {
        let class = npyffi::get_type_object(py, NpyTypes::PyArray_Type);
        let (ndim, dims) = (shape.len() as _, shape.as_ptr().cast_mut().cast());
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            class,
            dtype.into_dtype_ptr(),
            ndim,
            dims,
            null_mut(),
            null_mut(),
            0,
            null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// The items of a plain `ndarray` that can be read in place as `T`.
pub fn as_slice<'a, T: Element + bytemuck::Pod>(object: &'a Bound<PyAny>) -> Option<&'a [T]> {
    let array = object.cast_exact::<PyUntypedArray>().ok()?;
    let has_dtype = array.dtype().is_equiv_to(&T::get_dtype(object.py()));
    match has_dtype.then(|| as_bytes(array))?? {
        // NumPy calls an empty array aligned wherever it points.
        [] => Some(&[]),
        bytes => bytemuck::try_cast_slice(bytes).ok(),
    }
}

/// The items of an array that the package's Python code has put in shape.
pub fn cleaned<'a, T: Element + bytemuck::Pod>(array: &'a Bound<PyAny>) -> PyResult<&'a [T]> {
    as_slice(array).ok_or_else(changed)
}

/// For an array that was fit for use when it was checked, and is no longer.
pub fn changed() -> PyErr {
    PyValueError::new_err("an array's layout was changed while it was in use")
}

/// The memory of an array, if it is C-contiguous.
#[inline]
pub fn as_bytes<'a>(array: &'a Array) -> Option<&'a [u8]> {
    let len = array.len() * array.dtype().itemsize();
    // SAFETY: this is the array's own memory, which NumPy does not resize while we refer to it.
    start(array).map(|start| unsafe { slice::from_raw_parts(start, len) })
}

/// An array to be filled, if it is writable and C-contiguous and holds no objects.
///
/// # Safety
/// The caller holds no other slice of the same memory meanwhile.
pub unsafe fn as_output<'a>(array: &'a Array) -> Option<Output<'a>> {
    let dtype = array.dtype();
    let (start, width) =
        (start(array).filter(|_| is_writable(array) && !dtype.has_object())?, dtype.itemsize());
    // SAFETY: as in `as_bytes`; the array is writable, and any bytes are valid items of it.
    let bytes = unsafe { slice::from_raw_parts_mut(start, array.len() * width) };
    Some(Output { bytes, width })
}

pub fn is_writable(array: &Array) -> bool {
    // SAFETY: the pointer is to a live array.
    unsafe { (*array.as_array_ptr()).fields.flags & NPY_ARRAY_WRITEABLE != 0 }
}

/// Where the items are, if the array is C-contiguous.
#[inline]
pub fn start(array: &Array) -> Option<*mut u8> {
    // SAFETY: the pointer is to a live array.
    let start = unsafe { (*array.as_array_ptr()).fields.data }.cast::<u8>();
    (array.is_c_contiguous() && !start.is_null()).then_some(start)
}

/// Cuts an unfinished array down to its first `len` items. Freeing an array of objects writes to
/// every item, which on untouched pages would keep Ctrl-C waiting for seconds.
///
/// # Safety
/// The array is from [`empty`] and is only dropped after this. It has at least `len` items, and
/// none past those owns anything.
pub unsafe fn abandon_from(array: &Array, len: usize) {
    if len == array.len() {
        return;
    }
    // SAFETY: `dimensions` has `ndim` items, at least one here. NumPy frees a contiguous array by
    // its size alone.
    let shape = unsafe {
        slice::from_raw_parts_mut((*array.as_array_ptr()).fields.dimensions, array.ndim())
    };
    shape.fill(1);
    shape[0] = len as _;
}

/// Whether an array shares memory with `items`.
pub fn overlaps<T>(array: &Array, items: &[T]) -> bool {
    let items = items.as_ptr_range();
    let bytes = as_bytes(array).map(<[u8]>::as_ptr_range);
    bytes.is_none_or(|bytes| bytes.start < items.end.cast() && items.start.cast() < bytes.end)
}

/// An array that is computed on first use and then handed out read-only. It takes no lock, which
/// a child forked during the first use would wait for.
#[derive(Default)]
pub struct Cached(OnceBox<Py<PyAny>>);

impl Cached {
    pub fn get<'py, T: Element>(
        &self,
        py: Python<'py>,
        compute: impl FnOnce() -> crate::Result<Vec<T>> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        let array = self.0.get_or_try_init(|| {
            let array = py.detach(compute)?.into_pyarray(py);
            array.call_method1("setflags", (false,))?;
            PyResult::Ok(Box::new(array.into_any().unbind()))
        })?;
        // A view, since even a read-only array lets its holder set `shape` and `dtype`.
        array.bind(py).call_method0("view")
    }
}
