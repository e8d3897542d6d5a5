//! `aliastable.sample`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::python::call::Call;
use crate::python::convert::arguments::{Argument, count, flag, scale};
use crate::python::convert::numbers::{Numbers, with_reals};
use crate::python::convert::weights::suggest_logs;
use crate::python::process::interpreter::{detach_if_long, helper};
use crate::{Error, OneShot};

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
    let call = Call::new(py, rng, dtype, out, threads)?;
    let (scale, replace) = (scale(log)?, flag("replace", replace, true)?);
    let values = match Numbers::plain(weights, 1..=usize::MAX) {
        Some(values) => values,
        None => {
            Numbers::cleaned(&helper(py, ("_input.dense", "batch"), (weights, scale.is_log()))?)?
        }
    };
    let (&width, rows) = values.shape.split_last().expect("the weights have an axis");
    let shape = call.shape(rows, size)?;
    let size = shape.as_ref().map_or(&[][..], |shape| &shape[rows.len()..]);
    let (each, distinct, limit) =
        (count(size), size.last().copied().filter(|_| !replace), call.limit);
    with_reals!(values.reals()?, values => {
        let values = call.apart_from_out(values)?;
        let prepare = || OneShot::on_scale(&values, width, scale)?.draws(each, distinct, limit);
        let draws = detach_if_long(py, values.len(), prepare).map_err(|error| refusal(error, rows))?;
        call.run(&draws, shape.as_deref())
    })
}

/// The exception for `error`, with its row named as the caller would index it.
#[cold]
fn refusal(error: Error, rows: &[usize]) -> PyErr {
    let error = match (error, rows) {
        (Error::BadEntry { column, fault, .. }, []) => Error::BadWeight { position: column, fault },
        (Error::TooFew { wanted, left, .. }, []) => Error::TooFew { row: None, wanted, left },
        (Error::Overflow { .. }, []) => Error::Overflow { row: None },
        _ => error,
    };
    let mut message = error.to_string() + suggest_logs(error);
    match error {
        Error::BadEntry { row, .. }
        | Error::TooFew { row: Some(row), .. }
        | Error::Overflow { row: Some(row) }
            if rows.len() > 1 =>
        {
            let index = (0..rows.len())
                .map(|axis| (row / count(&rows[axis + 1..]) % rows[axis]).to_string());
            let index = index.collect::<Vec<_>>().join(", ");
            message = message.replacen(&format!("row {row}"), &format!("row ({index})"), 1);
        }
        Error::BadEntry { .. } | Error::BadWeight { .. } => {}
        _ => return error.into(),
    }
    PyValueError::new_err(message)
}
