//! From an urn's subscripts and exclusions to its outcomes.

use std::sync::Arc;

use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::exceptions::{PyKeyError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySlice, PyTuple};

use super::members::Member;
use super::roster::{Roster, is_plain};
use crate::memory::{collect, with_capacity};
use crate::python::convert::{Numbers, Shape, as_slice, changed, readers, refusal, with_columns};
use crate::python::process::detach_if_long;
use crate::{Error, Exclusions};

/// What the outcomes of one state of an urn are called.
pub struct Keys {
    pub len: usize,
    /// As the urn's contents counted them then.
    pub removals: u64,
    pub roster: Option<Arc<Roster>>,
    /// Whether the labels are a Series' index of numbers, for which an index would pass.
    pub are_misleading: bool,
}

/// The outcomes that a subscript stands for. Many have a shape, and a Series' own keys.
pub enum Subscript<'py> {
    One(u32),
    Many(Vec<u32>, Shape, Option<Bound<'py, PyAny>>),
}

impl Subscript<'_> {
    pub fn outcomes(&self) -> &[u32] {
        match self {
            Self::One(outcome) => std::slice::from_ref(outcome),
            Self::Many(outcomes, ..) => outcomes,
        }
    }
}

impl Keys {
    pub fn subscript<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Subscript<'py>> {
        self.refuse_misleading()?;
        let is_many = key.is_instance_of::<PyList>() || key.is_instance_of::<PyUntypedArray>();
        let plain = match (&self.roster, key.cast::<PySlice>()) {
            (None, Ok(slice)) => return self.slice(slice),
            (Some(_), Ok(_)) => {
                return Err(PyKeyError::new_err(
                    "labels cannot be sliced: urn[urn.labels] stands for all",
                ));
            }
            // A tuple is one key, and never an index.
            (None, _) if key.is_instance_of::<PyTuple>() => None,
            (None, _) => Numbers::plain_integers(key),
            (Some(_), _) if is_many => None,
            (Some(roster), _) => match roster.find(key)? {
                Some(index) => return Ok(Subscript::One(index)),
                None => None,
            },
        };
        let (shape, indices, keys) = match plain {
            Some(indices) => (indices.shape.clone(), indices, None),
            None => {
                let (named, shape, keys) =
                    readers::subscript(key.py(), key, self.roster.is_some())?;
                let indices = self.look_up("key", &named, keys.as_ref())?;
                (shape.map_or_else(|| indices.shape.clone(), Shape::from), indices, keys)
            }
        };
        let outcomes = self.outcomes(indices.integers()?)?;
        Ok(match shape[..] {
            [] => Subscript::One(outcomes[0]),
            _ => Subscript::Many(outcomes, shape, keys),
        })
    }

    /// `key in urn`.
    pub fn contain(self, key: &Bound<PyAny>) -> PyResult<bool> {
        let roster = self.into_roster()?;
        let is_many = key.is_instance_of::<PyList>() || key.is_instance_of::<PyUntypedArray>();
        if !is_many && roster.find(key)?.is_some() {
            return Ok(true);
        }
        match is_plain(key)
            || !is_many && readers::subscript(key.py(), key, true)?.1 == Some(vec![])
        {
            true => Ok(false),
            false => Err(PyTypeError::new_err(
                "`in` takes one label: for many, use [key in urn for key in keys]",
            )),
        }
    }

    /// The labels, if an index cannot pass for one.
    pub fn into_roster(self) -> PyResult<Arc<Roster>> {
        self.refuse_misleading()?;
        self.roster.ok_or_else(|| {
            PyTypeError::new_err(
                "this urn has no labels to look for: compare an index with len(urn)",
            )
        })
    }

    /// The labels of `outcomes`, by which they can be found again in a later state.
    pub fn into_members(self, py: Python, outcomes: &[u32]) -> PyResult<Vec<Member>> {
        Ok(self.into_roster()?.members(py)?.select(py, outcomes)?)
    }

    /// The exception for `error`, with the label of the bad weight if it has one.
    pub fn refusal(&self, py: Python, error: Error) -> PyErr {
        let labels = self.roster.as_ref().map(|roster| roster.labels(py)).transpose();
        labels.map_or_else(|error| error, |labels| refusal(py, error, labels, false))
    }

    /// `exclude` holds labels if `by_label` and there are any, and otherwise indices.
    pub fn exclusions(&self, exclude: &Bound<PyAny>, by_label: bool) -> PyResult<Exclusions> {
        let (py, roster) = (exclude.py(), self.roster.as_ref().filter(|_| by_label));
        if let Some(roster) = roster
            && exclude.is_instance_of::<PyTuple>()
            && roster.find(exclude)?.is_some()
        {
            let advice = "exclude is itself a label: put the labels to exclude in a list";
            return Err(PyValueError::new_err(advice));
        }
        let plain = roster.is_none().then(|| Numbers::plain_integers(exclude)).flatten();
        // One number for each outcome could be meant as a mask, and needs a closer look.
        let indices = match plain.filter(|all| all.shape.len() == 1 && all.len() != self.len) {
            Some(indices) => indices,
            None => match readers::exclusions(py, exclude, self.len, roster.is_some())? {
                (named, None, keys) => self.look_up("exclude", &named, keys.as_ref())?,
                (columns, Some(indptr), _) => {
                    roster.map_or(Ok(()), |roster| roster.check_columns(py))?;
                    return sparse_exclusions(&indptr, &columns);
                }
            },
        };
        let indices = indices.integers()?;
        Ok(detach_if_long(py, 16 * indices.len(), || Exclusions::new(indices))?)
    }

    pub fn view<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.roster.as_ref().map(|roster| roster.labels(py)?.view(py)).transpose()
    }

    fn refuse_misleading(&self) -> PyResult<()> {
        let advice = "this urn's labels are a Series' index of numbers, so an index would pass for \
                      a label: build it with labels=series.index, or from series.to_numpy()";
        if self.are_misleading { Err(PyValueError::new_err(advice)) } else { Ok(()) }
    }

    /// The indices for what Python has read of an argument with these `keys`: a list of labels, a
    /// mask, or the indices themselves.
    fn look_up<'py>(
        &self,
        name: &str,
        named: &Bound<'py, PyAny>,
        keys: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Numbers<'py, i64>> {
        let py = named.py();
        if let (Some(roster), Ok(labels)) = (&self.roster, named.cast::<PyList>()) {
            let mut indices = with_capacity(labels.len())?;
            for label in labels {
                indices.push(roster.index(&label)?.into());
            }
            return Ok(Numbers::flat(indices));
        }
        if named.cast::<PyUntypedArray>()?.dtype().kind() == b'b' {
            // The labels take O(n) to make after a change, and most masks need none.
            let labels = if keys.is_some() || self.len <= 3 { self.view(py)? } else { None };
            return readers::marked(py, name, named, keys, self.len, labels);
        }
        named.extract()
    }

    fn slice<'py>(&self, slice: &Bound<PySlice>) -> PyResult<Subscript<'py>> {
        let slice = slice.indices(self.len as isize)?;
        let (start, step, len) = (slice.start, slice.step, slice.slicelength);
        let outcomes = collect((0..len as isize).map(|steps| (start + steps * step) as u32))?;
        Ok(Subscript::Many(outcomes, Shape::from_slice(&[len]), None))
    }

    fn outcomes(&self, indices: &[i64]) -> PyResult<Vec<u32>> {
        let (len, mut stray) = (self.len as i64, None);
        let outcomes = collect(indices.iter().map(|&index| {
            let outcome = if index < 0 { index + len } else { index };
            if !(0..len).contains(&outcome) {
                stray = stray.or(Some(index));
            }
            outcome as u32
        }))?;
        stray.map_or(Ok(outcomes), |outcome| {
            Err(Error::NoSuchOutcome { outcome, len: self.len }.into())
        })
    }
}

fn sparse_exclusions(indptr: &Bound<PyAny>, columns: &Bound<PyAny>) -> PyResult<Exclusions> {
    let (py, indptr) = (indptr.py(), as_slice::<i64>(indptr).ok_or_else(changed)?);
    let work = indptr.len() + columns.len()?;
    with_columns!(columns => Ok(detach_if_long(py, work, || match indptr.len() {
        // One row holds for the whole call.
        2 => Exclusions::new(columns),
        _ => Exclusions::for_rows(indptr, columns),
    })?))
}
