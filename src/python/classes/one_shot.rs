//! `aliastable.sample`.

use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::memory::collect;
use crate::python::call::Call;
use crate::python::convert::{
    Argument, Numbers, flag, numbers, readers, real, refusal_in_rows, scale, with_reals,
};
use crate::python::process::detach_if_long;
use crate::weights::Scale;
use crate::{Decoding, Error, OneShot};

/// Draw indices from weights that are used once, and keep no table.
///
/// The last axis of `weights` is the outcomes, and the result has the shape
/// `weights.shape[:-1] + size`. One row of plain weights gives the draws that an `Urn` would.
///
/// log: if True, `weights` are natural logarithms at any offset, such as logits. -inf is a zero.
/// replace: if False, the draws along the last axis of `size` are distinct.
///
/// With `log=True`, these apply in turn. Each is one number, or one for each row.
///
/// temperature: divides the logits. At 0 only the first greatest is kept.
/// top_k: keeps so many of the greatest, or all if it is 0.
/// top_p: keeps the fewest greatest whose share of what is left reaches it.
/// min_p: keeps those whose probability is at least this times the greatest.
///
/// The other arguments are those of `Table.sample`.
#[pyfunction]
#[pyo3(
    signature = (weights, size = None, *, log = None, replace = None, temperature = None, top_k = None, top_p = None, min_p = None, rng = None, dtype = None, out = None, threads = None),
    text_signature = "(weights, size=None, *, log=False, replace=True, temperature=1, top_k=0, top_p=1, min_p=0, rng=None, dtype=None, out=None, threads=None)"
)]
#[expect(clippy::too_many_arguments)]
pub fn sample<'py>(
    weights: &Bound<'py, PyAny>,
    size: Argument,
    log: Argument,
    replace: Argument,
    temperature: Argument<'_, 'py>,
    top_k: Argument<'_, 'py>,
    top_p: Argument<'_, 'py>,
    min_p: Argument<'_, 'py>,
    rng: Argument<'_, 'py>,
    dtype: Argument<'_, 'py>,
    out: Argument<'_, 'py>,
    threads: Argument,
) -> PyResult<Bound<'py, PyAny>> {
    let py = weights.py();
    let mut call = Call::new(py, rng, dtype, out, threads)?;
    let (scale, replace) = (scale(log)?, flag("replace", replace, true)?);
    let (values, keys) =
        match Numbers::plain(weights, 1..=usize::MAX).or_else(|| plain_tensor(weights)) {
            Some(values) => (values, None),
            None => readers::batch(py, weights, scale.is_log())?,
        };
    call.pair("weights", keys)?;
    let (&width, rows) = values.shape.split_last().expect("the weights have an axis");
    let settings = settings(&mut call, [temperature, top_k, top_p, min_p], rows, scale)?;
    let shape = call.shape(rows, size)?;
    let size = shape.as_ref().map_or(&[][..], |shape| &shape[rows.len()..]);
    let each = call.count(shape.as_deref(), rows.len());
    let (distinct, limit) = (size.last().copied().filter(|_| !replace), call.limit);
    with_reals!(values.reals()?, values => {
        let values = call.apart_from_out(values)?;
        let prepare = || match &settings[..] {
            [] => OneShot::on_scale(&values, width, scale),
            settings => OneShot::from_logits(&values, width, settings),
        }?.draws(each, distinct, limit);
        let draws = detach_if_long(py, values.len(), prepare).map_err(|error| refusal_in_rows(error, rows, true))?;
        call.run(&draws, shape.as_deref())
    })
}

/// A tensor that NumPy can view as it is. The package's reader gives the same numbers, but takes as
/// long over it as a draw from 50,000 logits does.
fn plain_tensor<'py>(weights: &Bound<'py, PyAny>) -> Option<Numbers<'py, f64>> {
    weights.get_type().fully_qualified_name().ok().filter(|name| name == "torch.Tensor")?;
    let array = weights.call_method0("numpy").ok()?;
    // PyTorch widens float16 faster than NumPy does.
    array.cast::<PyUntypedArray>().ok().filter(|array| array.dtype().itemsize() >= 4)?;
    Numbers::plain(&array, 1..=usize::MAX)
}

type Setter = fn(&mut Decoding, f64);

/// The name of each setting, and how a number becomes it.
const SETTINGS: [(&str, Setter); 4] = [
    ("temperature", |settings, number| settings.temperature = number),
    ("top_k", |settings, number| settings.top_k = number as usize),
    ("top_p", |settings, number| settings.top_p = number),
    ("min_p", |settings, number| settings.min_p = number),
];

/// The settings for all `rows`, or for each. There are none if they would change nothing.
fn settings<'py>(
    call: &mut Call<'_, 'py>,
    arguments: [Argument<'_, 'py>; 4],
    rows: &[usize],
    scale: Scale,
) -> PyResult<Vec<Decoding>> {
    let mut all = Vec::new();
    for ((name, set), argument) in SETTINGS.into_iter().zip(arguments) {
        let Some(argument) = argument else { continue };
        let (numbers, is_for_all) = numbers_for(call, name, argument, rows)?;
        let mut changes_some = false;
        for (row, &number) in numbers.iter().enumerate() {
            let (mut alone, row) = (Decoding::default(), (!is_for_all).then_some(row));
            set(&mut alone, number);
            let verdict = match name == "top_k" && number < 0.0 {
                true => {
                    Err(Error::BadSetting { row, rule: "top_k must be 0 or more, and 0 keeps all" })
                }
                false => alone.check(row),
            };
            verdict.map_err(|error| refusal_in_rows(error, rows, true))?;
            changes_some |= alone != Decoding::default();
        }
        if !changes_some {
            continue;
        } else if !scale.is_log() {
            let advice = "pass the logits, or the weights' logarithms, with log=True";
            return Err(PyValueError::new_err(format!("{name} applies to logits: {advice}")));
        }
        if all.len() < numbers.len() {
            all = collect(std::iter::repeat_n(all.pop().unwrap_or_default(), numbers.len()))?;
        }
        all.iter_mut().zip(numbers.iter().cycle()).for_each(|(row, &number)| set(row, number));
    }
    Ok(all)
}

/// The numbers of one setting, and whether they are just one for all rows.
fn numbers_for<'py>(
    call: &mut Call<'_, 'py>,
    name: &'static str,
    argument: &Bound<'py, PyAny>,
    rows: &[usize],
) -> PyResult<(Vec<f64>, bool)> {
    let is_whole = name == "top_k";
    if let Some(number) =
        real(argument).filter(|_| !is_whole || numbers::integer(argument).is_some())
    {
        return Ok((vec![number], true));
    }
    let (numbers, keys) = readers::setting(call.py, name, argument, is_whole)?;
    let (shape, is_for_all) = (&numbers.shape[..], numbers.shape.is_empty());
    if !(is_for_all || matches!(shape.strip_prefix(rows), Some([] | [1]))) {
        return Err(PyValueError::new_err(format!(
            "{name} has shape {shape:?}, but must be one number or have the rows' shape, {rows:?}"
        )));
    }
    call.pair(name, keys)?;
    Ok((numbers.to_f64()?, is_for_all))
}
