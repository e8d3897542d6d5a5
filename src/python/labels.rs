//! From draws to their labels.

use std::num::NonZero;

use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PySlice;

use super::array::{self, Array};
use super::call::{Argument, allocate, spread};
use super::rng::{Batch, with_batch};
use crate::cpu::{collect, zeroed};
use crate::kernel::Output;
use crate::table::Table;

/// Draws whose labels are copied between two looks at the signals.
const CHUNK: usize = 1 << 18;

/// The table's own read-only, one-dimensional array, as `_labels.py` makes it.
#[derive(FromPyObject)]
pub struct Labels(Py<PyUntypedArray>);

impl Labels {
    /// A view, since even a read-only array lets its holder set `shape` and `dtype`.
    pub fn view<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.bind(py).call_method0("view")
    }

    #[inline]
    pub fn get<'py>(&self, py: Python<'py>, outcome: usize) -> PyResult<Bound<'py, PyAny>> {
        let labels = self.0.bind(py);
        match objects(labels).and_then(|objects| objects.get(outcome)) {
            Some(&object) if !object.is_null() => {
                // SAFETY: an array of objects holds a reference to each that is not null.
                Ok(unsafe { Bound::from_borrowed_ptr(py, object) })
            }
            _ => labels.get_item(outcome),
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
        let labels = self.0.bind(py);
        let result = allocate(labels.dtype(), shape)?;
        let count = result.len();
        // SAFETY: the array is new.
        match (unsafe { array::as_output(&result) }, array::as_bytes(labels)) {
            (Some(out), Some(labels)) if out.width > 0 => with_batch(table, rng, count, |batch| {
                spread(py, out, batch.threads(threads, count), |offset, out| {
                    copy_plain(labels, batch, offset, out)
                })
            })?,
            _ => {
                let mut draws = zeroed(count.min(CHUNK))?;
                with_batch(table, rng, count, |batch| {
                    copy_counted(labels, batch, threads, &mut draws, &result)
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
        // A width known when compiling turns each copy into one move.
        match out.width {
            1 => gather(labels, draws, out.bytes, 1),
            2 => gather(labels, draws, out.bytes, 2),
            4 => gather(labels, draws, out.bytes, 4),
            8 => gather(labels, draws, out.bytes, 8),
            width => gather(labels, draws, out.bytes, width),
        }
    }
    Ok(())
}

#[inline(always)]
fn gather(labels: &[u8], draws: &[u32], out: &mut [u8], width: usize) {
    for (item, &draw) in out.chunks_exact_mut(width).zip(draws) {
        item.copy_from_slice(&labels[draw as usize * width..][..width]);
    }
}

/// For labels that own something, which only Python may copy: draws a chunk without the GIL, then
/// copies its labels with it.
fn copy_counted(
    labels: &Array,
    batch: &Batch,
    threads: Option<NonZero<usize>>,
    draws: &mut [u32],
    result: &Array,
) -> PyResult<()> {
    let (py, count, threads) = (labels.py(), result.len(), batch.threads(threads, draws.len()));
    for start in (0..count).step_by(CHUNK) {
        let draws = &mut draws[..CHUNK.min(count - start)];
        let fill = |offset, out: Output| batch.fill(start as u64 + offset, out);
        if let Err(error) =
            spread(py, Output::new(draws), threads, fill).and_then(|()| py.check_signals())
        {
            // SAFETY: `result` is new and is dropped next, and it is null from `start` on.
            unsafe { array::abandon_from(result, start + draws.len()) };
            return Err(error);
        }
        if let (Some(labels), Some((slots, _))) = (objects(labels), array::extent(result)) {
            for (place, &draw) in (start..).zip(&*draws) {
                let label = labels[draw as usize];
                // SAFETY: `result` is a new array of `count` objects, still null from `start` on,
                // and `label` is a live object or null.
                unsafe { slots.cast::<*mut PyObject>().add(place).write(ffi::Py_XNewRef(label)) };
            }
        } else {
            let places = PySlice::new(py, start as isize, (start + draws.len()) as isize, 1);
            let chosen =
                labels.call_method1("take", (collect(draws.iter().copied())?.into_pyarray(py),))?;
            result.call_method1("reshape", (-1,))?.set_item(places, chosen)?;
        }
    }
    Ok(())
}

/// The pointers in an array of dtype `object`.
#[inline]
fn objects<'a>(labels: &'a Array) -> Option<&'a [*mut PyObject]> {
    let bytes = array::as_bytes(labels).filter(|_| labels.dtype().kind() == b'O')?;
    // SAFETY: any bytes are valid raw pointers.
    let (unaligned, objects, _) = unsafe { bytes.align_to() };
    unaligned.is_empty().then_some(objects)
}
