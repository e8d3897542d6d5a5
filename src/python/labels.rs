//! From draws to their labels.

use std::num::NonZero;

use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PySlice;
use pyo3::{PyTraverseError, PyVisit, ffi};

use super::array::{self, Array};
use super::call::{Argument, allocate, spread};
use super::rng::{Batch, with_batch};
use crate::kernel::Output;
use crate::memory::{collect, zeroed};
use crate::table::Table;

/// Draws whose labels are copied between two looks at the signals.
const CHUNK: usize = 1 << 18;

/// The table's own read-only, one-dimensional array, as `_labels.py` makes it.
pub struct Labels {
    /// A view that nobody else has, so nobody can set its `shape` or `dtype`.
    array: Py<PyUntypedArray>,
    /// Users can reach this as the `base` of their views. While it has the reference from here
    /// beside the view's, NumPy refuses to resize it.
    owner: Py<PyAny>,
    /// The address and length of the items, if they are objects.
    objects: (usize, usize),
}

impl Labels {
    pub fn read(labels: &Bound<PyAny>, count: usize) -> PyResult<Self> {
        let owner =
            labels.py().import("aliastable._labels")?.call_method1("read", (labels, count))?;
        let array: Array = owner.call_method0("view")?.cast_into()?;
        let objects = match array::start(&array) {
            Some(start) if array.dtype().kind() == b'O' => (start.expose_provenance(), array.len()),
            _ => (align_of::<usize>(), 0),
        };
        Ok(Self { array: array.unbind(), owner: owner.unbind(), objects })
    }

    pub fn view<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.array.bind(py).call_method0("view")
    }

    /// The labels if their dtype is `object`, and otherwise nothing.
    #[inline]
    fn objects(&self) -> &[Option<Py<PyAny>>] {
        // SAFETY: `self` keeps the array, which is aligned and cannot be resized; we trust that
        // nobody forces a write past its read-only flag. Each item is null or a reference that the
        // array owns, which is the layout of `Option<Py>`.
        unsafe {
            std::slice::from_raw_parts(
                std::ptr::with_exposed_provenance(self.objects.0),
                self.objects.1,
            )
        }
    }

    /// NumPy hides an array's objects from the garbage collector, so a node that is a label in its
    /// own table would never be freed. While nobody else has the array, they count as ours.
    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        // SAFETY: both objects are live, and the collector has stopped every other thread.
        let counts = unsafe {
            [self.array.as_ptr(), self.owner.as_ptr()].map(|array| ffi::Py_REFCNT(array))
        };
        let ours = if counts == [1, 2] { self.objects() } else { &[] };
        ours.iter().try_for_each(|label| visit.call(label))
    }

    #[inline]
    pub fn get<'py>(&self, py: Python<'py>, outcome: usize) -> PyResult<Bound<'py, PyAny>> {
        match self.objects().get(outcome) {
            Some(Some(label)) => Ok(label.bind(py).clone()),
            _ => self.array.bind(py).get_item(outcome),
        }
    }

    /// An array of this shape with the labels of new draws.
    pub fn choose<'py>(
        &self,
        py: Python<'py>,
        table: &Table,
        shape: &[usize],
        rng: Argument,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let labels = self.array.bind(py);
        let result = allocate(labels.dtype(), shape)?;
        let count = result.len();
        // SAFETY: the array is new.
        match (unsafe { array::as_output(&result) }, array::as_bytes(labels)) {
            (Some(out), Some(labels)) if out.width > 0 => with_batch(table, rng, count, |batch| {
                spread(py, out, true, batch.threads(threads, count), |offset, out| {
                    copy_plain(labels, batch, offset, out)
                })
            })?,
            _ => {
                let mut draws = zeroed(count.min(CHUNK))?;
                with_batch(table, rng, count, |batch| {
                    copy_counted(self, batch, threads, &mut draws, &result)
                })?;
            }
        }
        Ok(result.into_any())
    }
}

/// For labels that are only bytes: numbers, dates and fixed-width text. Needs no GIL.
fn copy_plain(labels: &[u8], batch: &Batch, offset: u64, out: Output) -> PyResult<()> {
    let mut draws = [0u32; 4096];
    for (done, out) in out.pieces(draws.len()) {
        let draws = &mut draws[..out.len()];
        batch.fill(offset + done, Output::new(draws))?;
        match out.width {
            1 => gather::<1>(labels, draws, out.bytes, 1),
            4 => gather::<4>(labels, draws, out.bytes, 4),
            8 => gather::<8>(labels, draws, out.bytes, 8),
            width @ ..4 => gather::<2>(labels, draws, out.bytes, width),
            width @ ..8 => gather::<4>(labels, draws, out.bytes, width),
            width @ ..16 => gather::<8>(labels, draws, out.bytes, width),
            width => gather::<16>(labels, draws, out.bytes, width),
        }
    }
    Ok(())
}

/// Copies in moves of `STEP <= width` bytes, the last of which may overlap the one before. That is
/// several times as fast as a call to `memcpy` for each label.
#[inline(always)]
fn gather<const STEP: usize>(labels: &[u8], draws: &[u32], out: &mut [u8], width: usize) {
    for (item, &draw) in out.chunks_exact_mut(width).zip(draws) {
        let label = &labels[draw as usize * width..][..width];
        let mut copy = |at: usize| item[at..at + STEP].copy_from_slice(&label[at..at + STEP]);
        copy(0);
        if width > 2 * STEP {
            (1..width / STEP).for_each(|step| copy(step * STEP));
        }
        copy(width - STEP);
    }
}

/// For labels that own something, which only Python may copy: draws a chunk without the GIL, then
/// copies its labels with it.
fn copy_counted(
    labels: &Labels,
    batch: &Batch,
    threads: Option<NonZero<usize>>,
    draws: &mut [u32],
    result: &Array,
) -> PyResult<()> {
    let (py, count, threads) = (result.py(), result.len(), batch.threads(threads, draws.len()));
    for start in (0..count).step_by(CHUNK) {
        let draws = &mut draws[..CHUNK.min(count - start)];
        let fill = |offset, out: Output| batch.fill(start as u64 + offset, out);
        if let Err(error) =
            spread(py, Output::new(draws), false, threads, fill).and_then(|()| py.check_signals())
        {
            // SAFETY: `result` is new and is dropped next, and it is null from `start` on.
            unsafe { array::abandon_from(result, start + draws.len()) };
            return Err(error);
        }
        if let (objects @ [_, ..], Some(slots)) = (labels.objects(), array::start(result)) {
            for (place, &draw) in (start..).zip(&*draws) {
                let label = objects[draw as usize].as_ref().map(|label| label.clone_ref(py));
                // SAFETY: `result` is a new array of `count` objects, still null from `start` on.
                unsafe { slots.cast::<Option<Py<PyAny>>>().add(place).write(label) };
            }
        } else {
            let places = PySlice::new(py, start as isize, (start + draws.len()) as isize, 1);
            let chosen = labels
                .array
                .bind(py)
                .call_method1("take", (collect(draws.iter().copied())?.into_pyarray(py),))?;
            result.call_method1("reshape", (-1,))?.set_item(places, chosen)?;
        }
    }
    Ok(())
}
