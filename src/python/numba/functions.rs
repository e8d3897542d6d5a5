//! The operations. Each writes its result to its last argument and returns true, or else leaves
//! its exception with [`fail`]. Numba's types vouch for the kind of each handle, and a missing
//! stream is `rng=None`.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::handle::{Handle, Target, abandoned};
use super::invocation::fail;
use crate::bridge::SharedUrn;
use crate::grid::Grid;
use crate::memory::collect;
use crate::python::convert::refusal_in_rows;
use crate::python::sources::{HeldStream, with_thread_stream};
use crate::stream::{Claim, Key, NextPosition, Sequence, name::child_key};
use crate::weights::Scale;
use crate::{Error, OneShot, Weight};

type Out<'a, T> = &'a mut MaybeUninit<T>;

/// The parts of a handle's target, which is of this kind unless it has been abandoned.
macro_rules! target {
    ($handle:expr, $kind:pat => $parts:expr) => {
        match $handle.target() {
            $kind => $parts,
            _ => return Err(abandoned()),
        }
    };
}

/// Evaluates `$draw` with `$stream` as a `&mut impl Claim`.
macro_rules! with_stream {
    ($rng:expr, $stream:ident => $draw:expr) => {
        match $rng {
            Some(rng) => {
                let $stream = &mut rng.stream()?;
                $draw
            }
            None => with_thread_stream(|$stream| $draw)?,
        }
    };
}

#[inline(always)]
fn answer<T, const N: usize>(
    by: [Option<&Handle>; N],
    out: Out<T>,
    work: impl FnOnce() -> PyResult<T>,
) -> bool {
    work().map(|value| out.write(value)).map_err(|error| fail(error, &by)).is_ok()
}

pub extern "C" fn length(sampler: &Handle, out: Out<i64>) -> bool {
    answer([Some(sampler)], out, || match sampler.target() {
        Target::Table(table) => Ok(table.len() as i64),
        Target::Rows(rows) => Ok(rows.len() as i64),
        Target::Urn { urn, .. } => Ok(urn.len() as i64),
        _ => Err(abandoned()),
    })
}

pub extern "C" fn draw_table(table: &Handle, rng: Option<&Handle>, out: Out<i64>) -> bool {
    answer([Some(table), rng], out, || {
        let table = target!(table, Target::Table(table) => table);
        Ok(match rng {
            Some(rng) => table.draw_with(rng.stream()?.next_fields()?),
            None => with_thread_stream(|stream| table.draw(stream))?,
        } as i64)
    })
}

pub extern "C" fn draw_row(
    rows: &Handle,
    row: i64,
    rng: Option<&Handle>,
    has_empty: i64,
    empty: i64,
    out: Out<i64>,
) -> bool {
    answer([Some(rows), rng], out, || {
        let (rows, empty) =
            (target!(rows, Target::Rows(rows) => rows), (has_empty != 0).then_some(empty));
        Ok(with_stream!(rng, stream => {
            let mut next = NextPosition::of(stream);
            let draw = rows.draw_with(row, empty, |field| next.read(field));
            next.verdict().and(draw)
        })?)
    })
}

pub extern "C" fn draw_urn(urn: &Handle, rng: Option<&Handle>, out: Out<i64>) -> bool {
    answer([Some(urn), rng], out, || {
        let urn = target!(urn, Target::Urn { urn, .. } => urn);
        Ok(with_stream!(rng, stream => urn.draw_next(stream))? as i64)
    })
}

/// # Safety
/// From `first` on there are `len` floats of `width` bytes, `stride` bytes apart.
pub unsafe extern "C" fn draw_once(
    first: *const u8,
    len: usize,
    stride: isize,
    width: usize,
    log: i64,
    rng: Option<&Handle>,
    out: Out<i64>,
) -> bool {
    let scale = if log == 0 { Scale::Plain } else { Scale::Log };
    answer([rng], out, || {
        // SAFETY: the caller vouches for it.
        let draw = with_stream!(rng, stream => unsafe {
            match width {
                4 => row::<f32>(first.cast(), len, stride).and_then(|row| draw_from(&row, scale, stream)),
                _ => row::<f64>(first.cast(), len, stride).and_then(|row| draw_from(&row, scale, stream)),
            }
        });
        draw.map_err(|error| refusal_in_rows(error, &[], true))
    })
}

/// An array's items, which are copied unless they lie as those of a slice do.
///
/// # Safety
/// As for [`draw_once`], for as long as the result lives.
#[inline(always)]
unsafe fn row<'a, T: Copy>(
    first: *const T,
    len: usize,
    stride: isize,
) -> crate::Result<Cow<'a, [T]>> {
    Grid::new(len)?;
    // SAFETY: the caller vouches for it.
    unsafe {
        if stride == size_of::<T>() as isize && first.is_aligned() {
            return Ok(std::slice::from_raw_parts(first, len).into());
        }
        collect((0..len as isize).map(|item| first.byte_offset(item * stride).read_unaligned()))
            .map(Cow::Owned)
    }
}

#[inline(always)]
fn draw_from(weights: &[impl Weight], scale: Scale, stream: &mut impl Claim) -> crate::Result<i64> {
    let (row, mut next) =
        (OneShot::on_scale(weights, weights.len(), scale)?, NextPosition::of(stream));
    let draw = row.draw_with(|number| next.further(number));
    next.verdict().and(draw).map(|draw| draw as i64)
}

pub extern "C" fn total(urn: &Handle, out: Out<f64>) -> bool {
    answer([Some(urn)], out, || Ok(target!(urn, Target::Urn { urn, .. } => urn.total())))
}

pub extern "C" fn weight(urn: &Handle, index: i64, out: Out<f64>) -> bool {
    answer([Some(urn)], out, || {
        subscript(urn, index).and_then(|(urn, index)| Ok(urn.weight(index)?))
    })
}

pub extern "C" fn set_weight(urn: &Handle, index: i64, weight: f64, out: Out<()>) -> bool {
    answer([Some(urn)], out, || {
        subscript(urn, index).and_then(|(urn, index)| Ok(urn.set(index, weight)?))
    })
}

/// The urn, and the outcome for an index that may count from the end.
#[inline(always)]
fn subscript(urn: &Handle, index: i64) -> PyResult<(&SharedUrn, usize)> {
    let (urn, false) = target!(urn, Target::Urn { urn, has_labels } => (urn, *has_labels)) else {
        return Err(PyTypeError::new_err(
            "compiled code cannot subscript an urn with labels, since an index would pass for a \
             label: build it from the weights alone",
        ));
    };
    let len = if index < 0 { urn.len() } else { 0 };
    let outcome = usize::try_from(index + len as i64);
    Ok((urn, outcome.map_err(|_| Error::NoSuchOutcome { outcome: index, len })?))
}

/// # Safety
/// `names` and `len` are the parts of a slice. A name is an integer's bits, and whether it is signed.
pub unsafe extern "C" fn child(
    parent: &Handle,
    names: *const [i64; 2],
    len: usize,
    out: Out<*const Handle>,
) -> bool {
    answer([Some(parent)], out, || {
        // SAFETY: the caller vouches for it.
        let names = unsafe { std::slice::from_raw_parts(names, len) }.iter();
        let names = names.map(
            |&[bits, is_signed]| if is_signed == 0 { i128::from(bits as u64) } else { bits.into() },
        );
        let key = names.fold(parent.stream()?.sequence.key.bytes(), child_key);
        let child = Target::Child(Arc::new(HeldStream::new(Sequence::new(Key::new(key)))));
        Ok(Arc::into_raw(Handle::new(child, None, parent.invocation.clone())))
    })
}

pub extern "C" fn position(stream: &Handle, out: Out<i64>) -> bool {
    answer([Some(stream)], out, || Ok(stream.stream()?.sequence.position.get() as i64))
}
