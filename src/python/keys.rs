//! From an urn's subscripts and exclusions to its outcomes.

use once_cell::race::OnceBox;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::arguments::Shape;
use super::array::as_slice;
use super::interpreter::{detach_if_long, helper};
use super::labels::Labels;
use super::numbers::Numbers;
use crate::memory::collect;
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
        let places = self.places(key.py())?;
        let plain = match (places, key.cast::<PySlice>()) {
            (None, Ok(slice)) => {
                let slice = slice.indices(self.len as isize)?;
                let steps = 0..slice.slicelength as isize;
                let outcomes = collect(steps.map(|step| (slice.start + step * slice.step) as u32))?;
                return Ok(Subscript::Many(outcomes, Shape::from_slice(&[slice.slicelength])));
            }
            (Some(_), Ok(_)) => return Err(PyKeyError::new_err("labels cannot be sliced")),
            // A tuple is one key, and never a position.
            (None, _) if key.is_instance_of::<PyTuple>() => None,
            (None, _) => Numbers::plain_integers(key),
            (Some(_), _) if key.is_exact_instance_of::<PyList>() => None,
            (Some(places), _) => match places.get_item(key) {
                Ok(Some(place)) => return Ok(Subscript::One(place.extract()?)),
                _ => None,
            },
        };
        let positions = match plain {
            Some(positions) => positions,
            None => Numbers::cleaned(&self.ask("keys", key, places)?)?,
        };
        let outcomes = self.outcomes(positions.integers()?)?;
        Ok(match positions.shape[..] {
            [] => Subscript::One(outcomes[0]),
            _ => Subscript::Many(outcomes, positions.shape),
        })
    }

    /// `exclude` holds labels if `by_label`, and otherwise positions.
    pub fn exclusions(&self, exclude: &Bound<PyAny>, by_label: bool) -> PyResult<Exclusions> {
        let (py, by_label) = (exclude.py(), by_label && self.labels.is_some());
        let plain = (!by_label).then(|| Numbers::plain_integers(exclude)).flatten();
        let (indices, indptr) = match plain.filter(|positions| positions.shape.len() == 1) {
            Some(positions) => (positions, None),
            None => {
                // Masks and matrices need no label looked up, and so work where labels repeat.
                let needs_places = by_label
                    && helper(py, ("_subscripts", "names_labels"), (exclude,))?.is_truthy()?;
                let places = if needs_places { self.places(py)? } else { None };
                let (indices, indptr): (Bound<PyAny>, Option<Bound<PyAny>>) =
                    self.ask("exclusions", exclude, places)?.extract()?;
                // SciPy's indices are int32, and need not be widened first.
                if let (Some(indices), Some(indptr)) =
                    (as_slice::<i32>(&indices), indptr.as_ref().and_then(as_slice::<i64>))
                {
                    return Ok(detach_if_long(py, indices.len(), || {
                        Exclusions::for_rows(indptr, indices)
                    })?);
                }
                (
                    Numbers::cleaned(&indices)?,
                    indptr.as_ref().map(Numbers::<i64>::cleaned).transpose()?,
                )
            }
        };
        let (indices, indptr) =
            (indices.integers()?, indptr.as_ref().map(Numbers::integers).transpose()?);
        Ok(detach_if_long(py, 4 * indices.len(), || match indptr {
            Some(indptr) => Exclusions::for_rows(indptr, indices),
            None => Exclusions::new(indices),
        })?)
    }

    pub fn view<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.labels.as_ref().map(|labels| labels.view(py)).transpose()
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        Labels::traverse(&self.labels, visit)?;
        visit.call(self.places.get())
    }

    fn ask<'py>(
        &self,
        function: &str,
        argument: &Bound<'py, PyAny>,
        places: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = argument.py();
        helper(py, ("_subscripts", function), (argument, places, self.len, self.view(py)?))
    }

    fn places<'py>(&self, py: Python<'py>) -> PyResult<Option<&Bound<'py, PyDict>>> {
        let Some(labels) = &self.labels else { return Ok(None) };
        let places = self.places.get_or_try_init(|| {
            let places = helper(py, ("_subscripts", "lookup"), (labels.view(py)?,))?;
            PyResult::Ok(Box::new(places.cast_into()?.unbind()))
        })?;
        Ok(Some(places.bind(py)))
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
