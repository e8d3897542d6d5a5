//! `aliastable.sample`.

use pyo3::prelude::*;

use crate::OneShot;
use crate::python::call::Call;
use crate::python::convert::{
    Argument, Numbers, flag, readers, refusal_in_rows, scale, with_reals,
};
use crate::python::process::detach_if_long;

/// Draw indices from weights that are used once, and keep no table.
///
/// The last axis of `weights` is the outcomes, and the result has the shape
/// `weights.shape[:-1] + size`. One row of plain weights gives the draws that an `Urn` would.
///
/// log: if True, `weights` are natural logarithms at any offset, such as logits. -inf is a zero.
/// replace: if False, the draws along the last axis of `size` are distinct.
///
/// The other arguments are those of `Table.sample`.
#[pyfunction]
#[pyo3(
    signature = (weights, size = None, *, log = None, replace = None, rng = None, dtype = None, out = None, threads = None),
    text_signature = "(weights, size=None, *, log=False, replace=True, rng=None, dtype=None, out=None, threads=None)"
)]
#[expect(clippy::too_many_arguments)]
pub fn sample<'py>(
    weights: &Bound<'py, PyAny>,
    size: Argument,
    log: Argument,
    replace: Argument,
    rng: Argument<'_, 'py>,
    dtype: Argument<'_, 'py>,
    out: Argument<'_, 'py>,
    threads: Argument,
) -> PyResult<Bound<'py, PyAny>> {
    let py = weights.py();
    let mut call = Call::new(py, rng, dtype, out, threads)?;
    let (scale, replace) = (scale(log)?, flag("replace", replace, true)?);
    let (values, keys) = match Numbers::plain(weights, 1..=usize::MAX) {
        Some(values) => (values, None),
        None => readers::batch(py, weights, scale.is_log())?,
    };
    call.pair("weights", keys)?;
    let (&width, rows) = values.shape.split_last().expect("the weights have an axis");
    let shape = call.shape(rows, size)?;
    let size = shape.as_ref().map_or(&[][..], |shape| &shape[rows.len()..]);
    let each = call.count(shape.as_deref(), rows.len());
    let (distinct, limit) = (size.last().copied().filter(|_| !replace), call.limit);
    with_reals!(values.reals()?, values => {
        let values = call.apart_from_out(values)?;
        let prepare = || OneShot::on_scale(&values, width, scale)?.draws(each, distinct, limit);
        let draws = detach_if_long(py, values.len(), prepare).map_err(|error| refusal_in_rows(error, rows, true))?;
        call.run(&draws, shape.as_deref())
    })
}
