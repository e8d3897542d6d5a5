//! From an urn's subscripts and exclusions to its outcomes.

use numpy::PyUntypedArray;
use once_cell::race::OnceBox;
use pyo3::exceptions::{PyKeyError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::memory::collect;
use crate::python::convert::{Labels, Numbers, Shape, as_slice, changed, readers, with_columns};
use crate::python::process::detach_if_long;
use crate::{Error, Exclusions};

/// What an urn's outcomes are called.
pub struct Keys {
    pub len: usize,
    pub labels: Option<Labels>,
    /// Whether the labels are a Series' index of numbers, for which an index would pass.
    pub are_misleading: bool,
    /// Each label's index, once a label has been looked up.
    indices: OnceBox<Py<PyDict>>,
    /// Set once the labels are known not to pass for other columns of a sparse matrix.
    suit_columns: OnceBox<()>,
}

/// The outcomes that a subscript stands for. Many have a shape, and a Series' own keys.
pub enum Subscript<'py> {
    One(u32),
    Many(Vec<u32>, Shape, Option<Bound<'py, PyAny>>),
}

impl Keys {
    pub fn new(len: usize, labels: Option<Labels>, are_misleading: bool) -> Self {
        Self { len, labels, are_misleading, indices: OnceBox::new(), suit_columns: OnceBox::new() }
    }

    pub fn subscript<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Subscript<'py>> {
        if self.are_misleading {
            return Err(PyValueError::new_err(
                "this urn's labels are a Series' index of numbers, so an index would pass for a \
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
            // A tuple is one key, and never an index.
            (None, _) if key.is_instance_of::<PyTuple>() => None,
            (None, _) => Numbers::plain_integers(key),
            (Some(_), _) if is_many => None,
            (Some(_), _) => match self.indices(key.py())?.get_item(key) {
                Ok(Some(index)) => return Ok(Subscript::One(index.extract()?)),
                _ => None,
            },
        };
        let (shape, indices, keys) = match plain {
            Some(indices) => (indices.shape.clone(), indices, None),
            None => {
                let (named, shape, keys) =
                    readers::subscript(key.py(), key, self.len, self.view(key.py())?)?;
                (shape.into(), self.look_up(&named)?, keys)
            }
        };
        let outcomes = self.outcomes(indices.integers()?)?;
        Ok(match shape[..] {
            [] => Subscript::One(outcomes[0]),
            _ => Subscript::Many(outcomes, shape, keys),
        })
    }

    /// `exclude` holds labels if `by_label`, and otherwise indices.
    pub fn exclusions(&self, exclude: &Bound<PyAny>, by_label: bool) -> PyResult<Exclusions> {
        let py = exclude.py();
        if by_label && exclude.is_instance_of::<PyTuple>() && self.find(exclude)?.is_some() {
            let advice = "exclude is itself a label: put the labels to exclude in a list";
            return Err(PyValueError::new_err(advice));
        }
        let plain = (!by_label).then(|| Numbers::plain_integers(exclude)).flatten();
        // One number for each outcome could be meant as a mask, and needs a closer look.
        let indices = match plain.filter(|all| all.shape.len() == 1 && all.len() != self.len) {
            Some(indices) => indices,
            None => match readers::exclusions(py, exclude, self.len, self.view(py)?, by_label)? {
                (named, None) => self.look_up(&named)?,
                (columns, Some(indptr)) => {
                    if let (true, Some(labels)) = (by_label, &self.labels) {
                        let check = || readers::check_columns(py, labels.view(py)?);
                        self.suit_columns.get_or_try_init(|| check().map(|_| Box::new(())))?;
                    }
                    return sparse_exclusions(&indptr, &columns);
                }
            },
        };
        let indices = indices.integers()?;
        Ok(detach_if_long(py, 16 * indices.len(), || Exclusions::new(indices))?)
    }

    pub fn view<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.labels.as_ref().map(|labels| labels.view(py)).transpose()
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        Labels::traverse(&self.labels, visit)?;
        visit.call(self.indices.get())
    }

    /// The indices for what Python has read: an array of them, or a list of labels.
    fn look_up<'py>(&self, named: &Bound<'py, PyAny>) -> PyResult<Numbers<'py, i64>> {
        let Ok(labels) = named.cast::<PyList>() else { return named.extract() };
        let index = |label: Bound<PyAny>| match self.find(&label)? {
            Some(index) => Ok(i64::from(index)),
            None => Err(PyKeyError::new_err((label.unbind(),))),
        };
        labels.iter().map(index).collect::<PyResult<_>>().map(Numbers::flat)
    }

    fn find(&self, label: &Bound<PyAny>) -> PyResult<Option<u32>> {
        let (py, indices) = (label.py(), self.indices(label.py())?);
        match indices.get_item(label) {
            Ok(Some(index)) => index.extract().map(Some),
            Ok(None) => readers::find(py, label, indices),
            // What cannot be hashed is no label.
            Err(error) if error.is_instance_of::<PyTypeError>(py) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn indices<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyDict>> {
        let look_up = || readers::lookup(py, self.view(py)?).map(|all| Box::new(all.unbind()));
        Ok(self.indices.get_or_try_init(look_up)?.bind(py))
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
