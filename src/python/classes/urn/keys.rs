//! From an urn's subscripts and exclusions to its outcomes.

use numpy::PyUntypedArray;
use once_cell::race::OnceBox;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::memory::collect;
use crate::python::convert::arguments::Shape;
use crate::python::convert::array::{as_slice, changed};
use crate::python::convert::labels::Labels;
use crate::python::convert::numbers::Numbers;
use crate::python::process::interpreter::{detach_if_long, helper};
use crate::{Error, Exclusions};

/// What an urn's outcomes are called.
pub struct Keys {
    pub len: usize,
    pub labels: Option<Labels>,
    /// Whether the labels are a Series' integer index, for which a position would pass.
    pub are_misleading: bool,
    /// Each label's position, once a label has been looked up.
    places: OnceBox<Py<PyDict>>,
}

/// The outcomes that a subscript stands for.
pub enum Subscript {
    One(u32),
    Many(Vec<u32>, Shape),
}

impl Keys {
    pub fn new(len: usize, labels: Option<Labels>, are_misleading: bool) -> Self {
        Self { len, labels, are_misleading, places: OnceBox::new() }
    }

    pub fn subscript(&self, key: &Bound<PyAny>) -> PyResult<Subscript> {
        if self.are_misleading {
            return Err(PyValueError::new_err(
                "this urn's labels are a Series' integer index, so a position would pass for a \
                 label: build it with labels=series.index, or from series.to_numpy()",
            ));
        }
        let is_many = key.is_instance_of::<PyList>() || key.is_instance_of::<PyUntypedArray>();
        let plain = match (&self.labels, key.cast::<PySlice>()) {
            (None, Ok(slice)) => return self.slice(slice),
            (Some(_), Ok(_)) => {
                return Err(PyKeyError::new_err(
                    "labels cannot be sliced: urn[urn.labels] stands for all",
                ));
            }
            // A tuple is one key, and never a position.
            (None, _) if key.is_instance_of::<PyTuple>() => None,
            (None, _) => Numbers::plain_integers(key),
            (Some(_), _) if is_many => None,
            (Some(labels), _) => match self.places(key.py(), labels)?.get_item(key) {
                Ok(Some(place)) => return Ok(Subscript::One(place.extract()?)),
                _ => None,
            },
        };
        let positions = match plain {
            Some(positions) => positions,
            None => Numbers::cleaned(&self.ask("keys", key, self.labels.as_ref())?)?,
        };
        let outcomes = self.outcomes(positions.integers()?)?;
        Ok(match positions.shape[..] {
            [] => Subscript::One(outcomes[0]),
            _ => Subscript::Many(outcomes, positions.shape),
        })
    }

    /// `exclude` holds labels if `by_label`, and otherwise positions.
    pub fn exclusions(&self, exclude: &Bound<PyAny>, by_label: bool) -> PyResult<Exclusions> {
        let (py, labels) = (exclude.py(), self.labels.as_ref().filter(|_| by_label));
        let plain = labels.is_none().then(|| Numbers::plain_integers(exclude)).flatten();
        let positions = match plain.filter(|positions| positions.shape.len() == 1) {
            Some(positions) => positions,
            None => match self.ask("exclusions", exclude, labels)?.extract()? {
                (indices, Some(indptr)) => return exclusions_for_rows(&indptr, &indices),
                (positions, None) => Numbers::cleaned(&positions)?,
            },
        };
        let positions = positions.integers()?;
        Ok(detach_if_long(py, 16 * positions.len(), || Exclusions::new(positions))?)
    }

    pub fn view<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.labels.as_ref().map(|labels| labels.view(py)).transpose()
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        Labels::traverse(&self.labels, visit)?;
        visit.call(self.places.get())
    }

    /// Has Python read an argument that is not plain. It names outcomes by `labels`, if given.
    fn ask<'py>(
        &self,
        function: &str,
        argument: &Bound<'py, PyAny>,
        labels: Option<&Labels>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = argument.py();
        let names_labels =
            || helper(py, ("_input.subscripts", "names_labels"), (argument,))?.is_truthy();
        let places = match labels {
            Some(labels) if names_labels()? => Some(self.places(py, labels)?),
            _ => None,
        };
        helper(py, ("_input.subscripts", function), (argument, places, self.len, self.view(py)?))
    }

    fn places<'py>(&self, py: Python<'py>, labels: &Labels) -> PyResult<&Bound<'py, PyDict>> {
        let places = self.places.get_or_try_init(|| {
            let places = helper(py, ("_input.subscripts", "lookup"), (labels.view(py)?,))?;
            PyResult::Ok(Box::new(places.cast_into()?.unbind()))
        })?;
        Ok(places.bind(py))
    }

    fn slice(&self, slice: &Bound<PySlice>) -> PyResult<Subscript> {
        let slice = slice.indices(self.len as isize)?;
        let (start, step, len) = (slice.start, slice.step, slice.slicelength);
        let outcomes = collect((0..len as isize).map(|steps| (start + steps * step) as u32))?;
        Ok(Subscript::Many(outcomes, Shape::from_slice(&[len])))
    }

    fn outcomes(&self, positions: &[i64]) -> PyResult<Vec<u32>> {
        let (len, mut stray) = (self.len as i64, None);
        let outcomes = collect(positions.iter().map(|&position| {
            let outcome = if position < 0 { position + len } else { position };
            if !(0..len).contains(&outcome) {
                stray = stray.or(Some(position));
            }
            outcome as u32
        }))?;
        stray.map_or(Ok(outcomes), |outcome| {
            Err(Error::NoSuchOutcome { outcome, len: self.len }.into())
        })
    }
}

fn exclusions_for_rows(indptr: &Bound<PyAny>, indices: &Bound<PyAny>) -> PyResult<Exclusions> {
    let (py, indptr) = (indptr.py(), as_slice::<i64>(indptr).ok_or_else(changed)?);
    // SciPy's indices are int32, and need not be widened first.
    let (narrow, wide) = (as_slice::<i32>(indices), as_slice::<i64>(indices));
    Ok(detach_if_long(py, indptr.len() + indices.len()?, || match narrow {
        Some(narrow) => Exclusions::for_rows(indptr, narrow),
        None => Exclusions::for_rows(indptr, wide.unwrap_or_default()),
    })?)
}
