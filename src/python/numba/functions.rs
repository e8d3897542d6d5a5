//! The operations. Each writes its result to its last argument and returns true, or else leaves
//! its exception with [`fail`]. Numba's types vouch for the kind of each handle, and a missing
//! stream is `rng=None`.

use std::mem::MaybeUninit;
use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::handle::{Handle, Target, abandoned};
use super::invocation::fail;
use crate::bridge::SharedUrn;
use crate::python::convert::refusal_in_rows;
use crate::python::sources::{HeldStream, with_thread_stream};
use crate::stream::{Claim, NextPosition};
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
fn answer<T>(by: Option<&Handle>, out: Out<T>, work: impl FnOnce() -> PyResult<T>) -> bool {
    work().map(|value| out.write(value)).map_err(|error| fail(error, by)).is_ok()
}

pub extern "C" fn len(sampler: &Handle, out: Out<i64>) -> bool {
    answer(Some(sampler), out, || match sampler.target() {
        Target::Table(table) => Ok(table.len() as i64),
        Target::Rows(rows) => Ok(rows.len() as i64),
        Target::Urn { urn, .. } => Ok(urn.len() as i64),
        _ => Err(abandoned()),
    })
}

pub extern "C" fn draw_table(table: &Handle, rng: Option<&Handle>, out: Out<i64>) -> bool {
    answer(Some(table), out, || {
        let table = target!(table, Target::Table(table) => table);
        let Some(rng) = rng else { return with_thread_stream(|stream| table.draw(stream) as i64) };
        let at = rng.stream()?.reserve(1)?;
        Ok(table.draw_with(|field| at.key.read(field, at.position)) as i64)
    })
}

pub extern "C" fn draw_row(
    rows: &Handle,
    row: i64,
    has_empty: i64,
    empty: i64,
    rng: Option<&Handle>,
    out: Out<i64>,
) -> bool {
    answer(Some(rows), out, || {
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
    answer(Some(urn), out, || {
        let urn = target!(urn, Target::Urn { urn, .. } => urn);
        Ok(with_stream!(rng, stream => urn.draw_next(stream))? as i64)
    })
}

macro_rules! draw_once {
    ($($name:ident: $float:ty),*) => {$(
        /// # Safety
        /// `weights` and `len` are the parts of a slice.
        pub unsafe extern "C" fn $name(weights: *const $float, len: usize, log: i64, rng: Option<&Handle>, out: Out<i64>) -> bool {
            // SAFETY: the caller vouches for it. The pointer of an empty array may be anything.
            let weights = if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(weights, len) } };
            let scale = if log == 0 { Scale::Plain } else { Scale::Log };
            answer(rng, out, || {
                let draw = with_stream!(rng, stream => draw_once(weights, scale, stream));
                draw.map_err(|error| refusal_in_rows(error, &[], true))
            })
        }
    )*};
}
draw_once!(draw_f32: f32, draw_f64: f64);

#[inline(always)]
fn draw_once(weights: &[impl Weight], scale: Scale, stream: &mut impl Claim) -> crate::Result<i64> {
    let mut next = NextPosition::of(stream);
    let draw =
        OneShot::on_scale(weights, weights.len(), scale)?.draw_with(|number| next.further(number));
    next.verdict().and(draw).map(|draw| draw as i64)
}

pub extern "C" fn total(urn: &Handle, out: Out<f64>) -> bool {
    answer(Some(urn), out, || Ok(target!(urn, Target::Urn { urn, .. } => urn.total())))
}

pub extern "C" fn weight(urn: &Handle, index: i64, out: Out<f64>) -> bool {
    answer(Some(urn), out, || subscript(urn, index).and_then(|(urn, index)| Ok(urn.weight(index)?)))
}

pub extern "C" fn set(urn: &Handle, index: i64, weight: f64, out: Out<()>) -> bool {
    answer(Some(urn), out, || {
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

/// The child for the bits of an integer.
pub extern "C" fn child(
    parent: &Handle,
    bits: i64,
    is_signed: i64,
    out: Out<*const Handle>,
) -> bool {
    answer(Some(parent), out, || {
        let name = if is_signed == 0 { i128::from(bits as u64) } else { bits.into() };
        let child = Arc::new(HeldStream::new(parent.stream()?.sequence.child(name)));
        Ok(Arc::into_raw(Handle::new(Target::Child(child), None, parent.invocation.clone())))
    })
}

pub extern "C" fn position(stream: &Handle, out: Out<i64>) -> bool {
    answer(Some(stream), out, || Ok(stream.stream()?.sequence.position.get() as i64))
}
