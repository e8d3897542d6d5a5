//! Python's side of the driver. Any sampler gets its arguments, its result, its threads, its
//! signals and its labels from here.

use std::borrow::Cow;

use numpy::prelude::*;
use numpy::{PyArrayDescr, PyUntypedArray};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::convert::{
    Argument, Array, Labels, Shape, array, count, is_sequence, label, push_size, readers,
    thread_limit, wrong_type,
};
use super::process::{detach_if_long, exit};
use super::sources::{PyStreams, with_positions};
use crate::memory::{collect, fault_in_small_pages, zeroed};
use crate::output::{Output, Range};
use crate::sampler::{Fill, Sampler, spread};
use crate::stream::Cursor;
use crate::threads::{self, Limit};

/// Draws whose labels are copied at a time: without the GIL, and with it.
const PLAIN_CHUNK: usize = 1 << 12;
const COUNTED_CHUNK: usize = 1 << 19;

/// The arguments that all drawing calls share, checked against each other.
pub struct Call<'a, 'py> {
    pub py: Python<'py>,
    pub rng: Argument<'a, 'py>,
    pub limit: Limit,
    dtype: Option<Bound<'py, PyArrayDescr>>,
    out: Option<&'a Array<'py>>,
    labels: Option<&'a Labels>,
    /// The arguments so far that have a key for each row, by name.
    row_keys: Vec<(&'static str, Bound<'py, PyAny>)>,
}

impl<'a, 'py> Call<'a, 'py> {
    #[inline(always)]
    pub fn new(
        py: Python<'py>,
        rng: Argument<'a, 'py>,
        dtype: Argument<'a, 'py>,
        out: Argument<'a, 'py>,
        threads: Argument,
    ) -> PyResult<Self> {
        exit::guard();
        let dtype = dtype.map(integer_dtype).transpose()?;
        let out = out.map(|out| fit_to_fill(out, dtype.as_ref())).transpose()?;
        let dtype = out.map(|out| out.dtype()).or(dtype);
        Ok(Self {
            py,
            rng,
            limit: thread_limit(threads)?,
            dtype,
            out,
            labels: None,
            row_keys: Vec::new(),
        })
    }

    /// The same call, giving the labels of its draws.
    pub fn with_labels(self, labels: Option<&'a Labels>) -> Self {
        Self { labels, ..self }
    }

    /// The same call for a sampler that brings its own bits, and needs them in order.
    pub fn without_positions(&self) -> Self {
        Self {
            rng: None,
            limit: threads::ONE,
            dtype: self.dtype.clone(),
            row_keys: Vec::new(),
            ..*self
        }
    }

    /// The result's shape, which begins with `leading`. `None` if nothing asks for an array.
    #[inline(always)]
    pub fn shape(&self, leading: &[usize], size: Argument) -> PyResult<Option<Shape>> {
        if !leading.is_empty() {
            self.check_rng_for_rows()?;
        }
        let mut shape = Shape::from_slice(leading);
        match (size, self.out) {
            (Some(size), _) => push_size(&mut shape, size)?,
            (None, Some(out)) if out.shape().starts_with(leading) => shape = out.shape().into(),
            (None, None) if leading.is_empty() => return Ok(None),
            (None, _) => {}
        }
        Ok(Some(shape))
    }

    #[inline(always)]
    pub fn streams(&self) -> Option<&'a PyStreams> {
        Some(self.rng?.cast_exact::<PyStreams>().ok()?.get())
    }

    /// The draws for the axes of `shape` after the first `leading`. A call that asks for no array
    /// makes one, or one for each of many streams.
    #[inline]
    pub fn count(&self, shape: Option<&[usize]>, leading: usize) -> usize {
        match shape {
            Some(shape) => count(&shape[leading..]),
            None => self.streams().map_or(1, PyStreams::__len__),
        }
    }

    /// Refuses an argument's keys for the rows, if they differ from those of the streams or of an
    /// argument before.
    #[inline]
    pub fn pair(&mut self, name: &'static str, keys: Option<Bound<'py, PyAny>>) -> PyResult<()> {
        let Some(keys) = keys else { return Ok(()) };
        let indexes = self.streams().into_iter().flat_map(|streams| &streams.indexes);
        let earlier = self.row_keys.iter().map(|(name, keys)| (*name, keys));
        for (other_name, other) in indexes.map(|index| ("rng", index.bind(self.py))).chain(earlier)
        {
            readers::check_paired(self.py, other_name, other, name, &keys)?;
        }
        self.row_keys.push((name, keys));
        Ok(())
    }

    /// In a call with rows, a sequence could be meant as a seed for each.
    pub fn check_rng_for_rows(&self) -> PyResult<()> {
        let advice = "rng cannot be a sequence in a call with rows: for a seed for each row pass \
                      Stream(seed).child(sequence), and for one seed Stream(sequence)";
        if self.rng.is_some_and(is_sequence) { Err(PyTypeError::new_err(advice)) } else { Ok(()) }
    }

    /// An input that the sampler reads, copied if it shares memory with `out`. A walk that steps in
    /// place passes one array as both.
    pub fn apart_from_out<'b, T: Copy>(&self, items: &'b [T]) -> PyResult<Cow<'b, [T]>> {
        Ok(match self.out.is_some_and(|out| array::overlaps(out, items)) {
            true => collect(items.iter().copied())?.into(),
            false => items.into(),
        })
    }

    /// Checks that the sampler's draws fit the result's dtype.
    #[inline(always)]
    fn check(&self, sampler: &dyn Sampler) -> crate::Result<()> {
        let range = |dtype: &Bound<PyArrayDescr>| (dtype.itemsize(), dtype.kind() == b'i');
        let (bytes, signed) = self.dtype.as_ref().map_or((8, true), range);
        sampler.check(Range { bytes, signed })
    }

    /// Makes the draws: an array of this shape, or else one for each stream.
    pub fn run(
        &self,
        sampler: &dyn Sampler,
        shape: Option<&[usize]>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.check(sampler)?;
        let one_each = self.streams().map(|streams| [streams.__len__()]);
        let shape = shape.or(one_each.as_ref().map(|shape| &shape[..]));
        if let (Some([streams]), Some(shape)) = (one_each, shape)
            && shape.first().map(|&rows| sampler.positions(rows)) != Some(streams)
        {
            return Err(PyValueError::new_err(format!(
                "rng has {streams} streams, so the call needs as many rows: \
                 they lie along the first axis of the result, or along its row ids"
            )));
        }
        match (shape, self.labels) {
            (None, labels) => {
                let mut draw = [0i64];
                self.fill(sampler, Output::new(&mut draw), &|at, out| sampler.fill_at(at, out))?;
                labels.map_or_else(
                    || draw[0].into_bound_py_any(self.py),
                    |_| label(self.py, labels, draw[0] as usize),
                )
            }
            (Some(shape), None) => self.indices(sampler, shape),
            (Some(shape), Some(labels)) => self.choices(sampler, shape, labels),
        }
    }

    #[inline(always)]
    fn indices(&self, sampler: &dyn Sampler, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
        let dtype = self.dtype.clone().unwrap_or_else(|| numpy::dtype::<i64>(self.py));
        let is_swapped = dtype.is_native_byteorder() == Some(false);
        let result = match self.out {
            None => array::empty(dtype, shape)?,
            Some(out) if !out.dtype().is_equiv_to(&dtype) => return Err(array::changed()),
            Some(out) if out.shape() == shape => out.clone(),
            Some(out) => {
                let own = out.shape();
                let message = format!("out has shape {own:?}, but the draws' size is {shape:?}");
                return Err(PyValueError::new_err(message));
            }
        };
        self.fill_array(sampler, &result, &|at, out| sampler.fill_at(at, out))?;
        if is_swapped {
            result.call_method1("byteswap", (true,))?;
        }
        Ok(result.into_any())
    }

    fn choices(
        &self,
        sampler: &dyn Sampler,
        shape: &[usize],
        labels: &Labels,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, run_len) = (self.py, sampler.run_len());
        let result = array::empty(labels.dtype(py), shape)?;
        if let Some(labels) = labels.plain_bytes(py) {
            self.fill_array(sampler, &result, &|at, out| {
                let mut draws = zeroed(out.len().min(PLAIN_CHUNK.next_multiple_of(run_len)))?;
                out.pieces(draws.len()).try_for_each(|(done, out)| {
                    let draws = &mut draws[..out.len()];
                    sampler.fill_at(at.skip(done), Output::new(draws))?;
                    out.gather(labels, draws);
                    Ok(())
                })
            })?;
            return Ok(result.into_any());
        }
        let (count, chunk) = (result.len(), COUNTED_CHUNK.next_multiple_of(run_len));
        let mut draws = zeroed(count.min(chunk))?;
        with_positions(self.rng, (count, run_len), |at| {
            (0..count).step_by(chunk).try_for_each(|done| {
                let draws = &mut draws[..chunk.min(count - done)];
                let fill = |at: Cursor, out: Output| sampler.fill_at(at, out);
                self.spread(sampler, at.skip(done), Output::new(draws), &fill)?;
                py.check_signals().and_then(|()| labels.copy_counted(draws, &result, done))
            })
        })?;
        Ok(result.into_any())
    }

    #[inline(always)]
    fn fill_array(&self, sampler: &dyn Sampler, result: &Array, fill: &Fill) -> PyResult<()> {
        // SAFETY: the array is new, or it is `out` and the sampler's inputs are apart from it.
        let out = unsafe { array::as_output(result) }.ok_or_else(array::changed)?;
        let whole = out.bytes.as_ptr_range();
        let new_memory =
            if self.out.is_none() { whole.start.addr()..whole.end.addr() } else { 0..0 };
        self.fill(sampler, out, &|at, piece| {
            fault_in_small_pages(piece.bytes, &new_memory);
            fill(at, piece)
        })
    }

    #[inline(always)]
    fn fill(&self, sampler: &dyn Sampler, out: Output, fill: &Fill) -> PyResult<()> {
        let positions = (sampler.positions(out.len()), sampler.run_len());
        with_positions(self.rng, positions, |at| self.spread(sampler, at, out, fill))
    }

    #[inline(always)]
    fn spread(&self, sampler: &dyn Sampler, at: Cursor, out: Output, fill: &Fill) -> PyResult<()> {
        let (work, limit) = (sampler.work(out.len()), self.limit);
        Ok(detach_if_long(self.py, work, || spread(sampler, at, out, limit, fill))?)
    }
}

fn fit_to_fill<'a, 'py>(
    out: &'a Bound<'py, PyAny>,
    dtype: Option<&Bound<'py, PyArrayDescr>>,
) -> PyResult<&'a Array<'py>> {
    let out = out.cast::<PyUntypedArray>().map_err(|_| wrong_type("out", "a NumPy array", out))?;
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
        return Ok(out);
    };
    Err(PyValueError::new_err(format!("out must {need}")))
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
