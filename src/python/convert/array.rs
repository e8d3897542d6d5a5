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
use pyo3::types::PyTuple;

use crate::output::Output;
use crate::python::process::detach_if_long;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// A new C-contiguous array. Numbers in it are uninitialised, so that each thread is the first to
/// touch its own pages; objects are null.
#[inline]
pub fn empty<'py>(dtype: Bound<'py, PyArrayDescr>, shape: &[usize]) -> PyResult<Array<'py>> {
    let py = dtype.py();
    // SAFETY: with no memory given, NumPy allocates its own.
    unsafe { new(dtype, shape, null_mut()) }.map_err(|error| {
        match error.is_instance_of::<PyValueError>(py) {
            true => PyValueError::new_err(format!("size is too large: {}", error.value(py))),
            false => error,
        }
    })
}

pub fn from_vec<'py, T: Element>(
    py: Python<'py>,
    items: Vec<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    let array = items.into_pyarray(py).into_any();
    if shape.len() == 1 { Ok(array) } else { array.call_method1("reshape", (shape,)) }
}

/// A C-contiguous copy with the dtype of `T`.
pub fn converted<'py, T: Element>(array: &Array<'py>) -> PyResult<Bound<'py, PyAny>> {
    let (py, dtype) = (array.py(), T::get_dtype(array.py()).into_dtype_ptr());
    // SAFETY: NumPy takes over the reference to `dtype`, and returns a new array or null with an
    // exception set.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            PY_ARRAY_API.PyArray_CastToType(py, array.as_array_ptr(), dtype, 0),
        )
    }
}

pub fn read_only(array: Bound<PyAny>) -> PyResult<Bound<PyAny>> {
    array.call_method1("setflags", (false,)).map(|_| array)
}

/// A read-only array of a tuple's items, with no copy.
pub fn view_of_tuple<'py>(tuple: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    let (py, items) = (tuple.py(), tuple.as_slice());
    // SAFETY: the items are pointers to objects, and the array keeps the tuple as its base. NumPy
    // never makes an array writable whose base is no writable buffer.
    unsafe {
        let array =
            new(PyArrayDescr::object(py), &[items.len()], items.as_ptr().cast_mut().cast())?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_array_ptr(), tuple.clone().into_ptr())
        {
            0 => Ok(array.into_any()),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// # Safety
/// `items` is null, or memory of this dtype and shape that outlives the array, which only reads it.
#[inline]
unsafe fn new<'py>(
    dtype: Bound<'py, PyArrayDescr>,
    shape: &[usize],
    items: *mut std::ffi::c_void,
) -> PyResult<Array<'py>> {
    let py = dtype.py();
    let (ndim, dims) = (shape.len() as _, shape.as_ptr().cast_mut().cast());
    // SAFETY: NumPy takes over the reference to `dtype`, checks `shape` and only reads it, and
    // returns a new array or null with an exception set.
    unsafe {
        let class = npyffi::get_type_object(py, NpyTypes::PyArray_Type);
        let (dtype, strides, parent) = (dtype.into_dtype_ptr(), null_mut(), null_mut());
        let array = PY_ARRAY_API
            .PyArray_NewFromDescr(py, class, dtype, ndim, dims, strides, items, 0, parent);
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
    start_and_flags(array).1 & NPY_ARRAY_WRITEABLE != 0
}

/// Where the items are, if the array is C-contiguous.
#[inline]
fn start(array: &Array) -> Option<*mut u8> {
    let start = start_and_flags(array).0;
    (array.is_c_contiguous() && !start.is_null()).then_some(start)
}

#[inline]
fn start_and_flags(array: &Array) -> (*mut u8, std::ffi::c_int) {
    let array = array.as_array_ptr();
    // SAFETY: the pointer is to a live array.
    unsafe { ((*array).fields.data.cast(), (*array).fields.flags) }
}

/// Fills an array of objects from item `first` on. Whatever those items held is leaked.
pub fn put_objects<'py>(
    array: &Array,
    first: usize,
    objects: impl Iterator<Item = Bound<'py, PyAny>>,
) {
    let items = start(array).filter(|_| array.dtype().kind() == b'O').expect("an array of objects");
    for (place, object) in (first..array.len()).zip(objects) {
        // SAFETY: the place is in the array, whose items are such pointers.
        unsafe { items.cast::<Bound<PyAny>>().add(place).write(object) };
    }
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
        crate::python::process::exit::guard();
        let array = self.0.get_or_try_init(|| {
            let array = detach_if_long(py, usize::MAX, compute)?.into_pyarray(py);
            read_only(array.into_any()).map(|array| Box::new(array.unbind()))
        })?;
        // A view, since even a read-only array lets its holder set `shape` and `dtype`.
        array.bind(py).call_method0("view")
    }
}
