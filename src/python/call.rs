//! What every drawing call has in common: its arguments, its result and its threads.

use std::num::NonZero;
use std::time::{Duration, Instant};

use numpy::prelude::*;
use numpy::{PyArrayDescr, PyUntypedArray};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyList, PyTuple};
use smallvec::{SmallVec, smallvec};

use super::array::{self, Array};
use crate::kernel::{Output, Range, threads};
use crate::memory::fault_in_small_pages;

/// An optional argument, unconverted, so that an error can name it.
pub type Argument<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

pub type Shape = SmallVec<[usize; 4]>;

/// Draws or weights that take a few microseconds: not worth the 5 ms that winning the GIL back
/// can cost.
const SHORT_WORK: usize = 1 << 12;

/// How long a call may leave Ctrl-C unanswered.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(40);

pub fn detach_if_long<T: Send>(py: Python, work: usize, run: impl FnOnce() -> T + Send) -> T {
    if work <= SHORT_WORK { run() } else { py.detach(run) }
}

/// Fills `out` in pieces, on `threads` threads, answering signals in between.
/// `is_new` says that its memory may never have been touched.
pub fn spread(
    py: Python,
    out: Output,
    is_new: bool,
    threads: usize,
    fill: impl Fn(u64, Output) -> PyResult<()> + Sync,
) -> PyResult<()> {
    if out.len() <= SHORT_WORK {
        return fill(0, out);
    }
    let whole = out.bytes.as_ptr_range();
    let whole = whole.start.addr()..whole.end.addr();
    let fill = |offset, piece: Output| {
        if is_new {
            fault_in_small_pages(piece.bytes, &whole);
        }
        fill(offset, piece)
    };
    py.detach(|| {
        let mut checked = Instant::now();
        threads::fill(out, threads, fill, || {
            if checked.elapsed() >= SIGNAL_INTERVAL {
                // There is nobody to answer to while the interpreter shuts down.
                Python::try_attach(|py| py.check_signals()).transpose()?;
                checked = Instant::now();
            }
            Ok(())
        })
    })
}

pub fn wrong_type(name: &str, expected: &str, value: &Bound<PyAny>) -> PyErr {
    match value.get_type().name() {
        Ok(found) => PyTypeError::new_err(format!("{name} must be {expected}, not {found}")),
        Err(error) => error,
    }
}

/// An int that fits 64 bits with a sign. A bool is more likely a slip than a number.
#[inline]
pub fn integer(name: &str, value: &Bound<PyAny>) -> PyResult<i64> {
    match value.extract() {
        Ok(number) if !value.is_exact_instance_of::<PyBool>() => Ok(number),
        Err::<_, PyErr>(error) if error.is_instance_of::<PyOverflowError>(value.py()) => {
            Err(PyValueError::new_err(format!("{name} is out of range: its size is 2**63 or more")))
        }
        _ => Err(wrong_type(name, "an int", value)),
    }
}

/// An int from `least` up to 2^63 - 1.
#[inline]
pub fn at_least(least: i64, name: &str, value: &Bound<PyAny>) -> PyResult<u64> {
    match integer(name, value)? {
        number if number >= least => Ok(number as u64),
        number => {
            Err(PyValueError::new_err(format!("{name} must be at least {least}, not {number}")))
        }
    }
}

#[inline]
pub fn thread_limit(threads: Argument) -> PyResult<Option<NonZero<usize>>> {
    let Some(threads) = threads else { return Ok(None) };
    Ok(NonZero::new(at_least(1, "threads", threads)?.try_into().unwrap_or(usize::MAX)))
}

/// One number of the argument `size`.
pub fn length(length: &Bound<PyAny>) -> PyResult<usize> {
    match at_least(0, "size", length) {
        Err(error) if error.is_instance_of::<PyTypeError>(length.py()) => {
            Err(wrong_type("size", "an int or a tuple of ints", length))
        }
        length => length?.try_into().map_err(|_| PyValueError::new_err("size is too large")),
    }
}

pub fn shape(size: &Bound<PyAny>) -> PyResult<Shape> {
    if size.is_instance_of::<PyTuple>() || size.is_instance_of::<PyList>() {
        size.try_iter()?.map(|item| length(&item?)).collect()
    } else {
        Ok(smallvec![length(size)?])
    }
}

/// A new array, whose shape comes from the argument `size`.
pub fn allocate<'py>(dtype: Bound<'py, PyArrayDescr>, shape: &[usize]) -> PyResult<Array<'py>> {
    let py = dtype.py();
    array::empty(dtype, shape).map_err(|error| match error.is_instance_of::<PyValueError>(py) {
        true => PyValueError::new_err(format!("size is too large: {}", error.value(py))),
        false => error,
    })
}

/// The arguments `dtype` and `out`, checked against each other.
pub struct Target<'py> {
    dtype: Bound<'py, PyArrayDescr>,
    out: Option<Array<'py>>,
}

impl<'py> Target<'py> {
    pub fn new(
        py: Python<'py>,
        dtype: Argument<'_, 'py>,
        out: Argument<'_, 'py>,
    ) -> PyResult<Self> {
        let dtype = dtype.map(integer_dtype).transpose()?;
        let Some(out) = out else {
            return Ok(Self { dtype: dtype.unwrap_or_else(|| numpy::dtype::<i64>(py)), out: None });
        };
        let out =
            out.cast::<PyUntypedArray>().map_err(|_| wrong_type("out", "a NumPy array", out))?;
        let own = out.dtype();
        if !is_integer(&own) {
            return Err(PyTypeError::new_err(format!("out must hold integers, not {own}")));
        }
        let need = if !array::is_writable(out) {
            "be writable"
        } else if !out.is_c_contiguous() {
            "be C-contiguous"
        } else if own.is_native_byteorder() == Some(false) {
            "have native byte order"
        } else if dtype.is_some_and(|dtype| !dtype.is_equiv_to(&own)) {
            "have the dtype given beside it"
        } else {
            return Ok(Self { dtype: own, out: Some(out.clone()) });
        };
        Err(PyValueError::new_err(format!("out must {need}")))
    }

    pub fn range(&self) -> Range {
        Range { bytes: self.dtype.itemsize(), signed: self.dtype.kind() == b'i' }
    }

    pub fn out(&self) -> Option<&Array<'py>> {
        self.out.as_ref()
    }

    /// Has `fill` write to `out`, which must be of this shape, or else to a new array.
    ///
    /// # Safety
    /// The caller holds no slice of the memory of `out`.
    pub unsafe fn fill(
        self,
        shape: &[usize],
        fill: impl FnOnce(Output) -> PyResult<()>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let is_swapped = self.dtype.is_native_byteorder() == Some(false);
        let array = match self.out {
            Some(out) if !out.dtype().is_equiv_to(&self.dtype) => return Err(array::changed()),
            Some(out) if out.shape() == shape => out,
            Some(out) => {
                let message = format!(
                    "out has shape {:?}, but the size of the draws is {shape:?}",
                    out.shape()
                );
                return Err(PyValueError::new_err(message));
            }
            None => allocate(self.dtype, shape)?,
        };
        // SAFETY: the array is new, or the caller vouches for it.
        fill(unsafe { array::as_output(&array) }.ok_or_else(array::changed)?)?;
        if is_swapped {
            array.call_method1("byteswap", (true,))?;
        }
        Ok(array.into_any())
    }
}

fn is_integer(dtype: &Bound<PyArrayDescr>) -> bool {
    matches!((dtype.kind(), dtype.itemsize()), (b'i' | b'u', 1 | 2 | 4 | 8))
}

fn integer_dtype<'py>(dtype: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArrayDescr>> {
    let parsed = PyArrayDescr::new(dtype.py(), dtype).ok().filter(is_integer);
    parsed.ok_or_else(|| {
        PyTypeError::new_err(format!("dtype must be an integer dtype, not {dtype:?}"))
    })
}
