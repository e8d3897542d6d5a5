//! Outcomes' labels, and the array of the labels of many draws.

use numpy::prelude::*;
use numpy::{PyArrayDescr, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PySlice, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::array::{self, Array};
use super::readers;
use crate::memory::collect;

pub enum Labels {
    /// A tuple, since an array would hide its objects from the garbage collector.
    Objects(Py<PyTuple>),
    /// A read-only array of any other dtype, as `_input/labels.py` makes it.
    Array {
        /// A view that nobody else has, so nobody can set its `shape` or `dtype`.
        view: Py<PyUntypedArray>,
        /// Users can reach this as the `base` of their views. While it has the reference from here
        /// beside the view's, NumPy refuses to resize it.
        owner: Py<PyAny>,
    },
}

impl Labels {
    pub fn read(labels: &Bound<PyAny>, count: usize) -> PyResult<Self> {
        let py = labels.py();
        let tuple = labels.cast_exact::<PyList>().map(|list| list.as_sequence().to_tuple());
        let tuple = tuple.ok().transpose()?.or_else(|| labels.cast_exact().ok().cloned());
        if let Some(tuple) = tuple.filter(|tuple| tuple.len() == count) {
            return Ok(Self::Objects(tuple.unbind()));
        }
        Self::own(readers::read_labels(py, labels, count)?)
    }

    /// Takes an array that the package's Python half has made.
    pub fn own(owner: Bound<PyAny>) -> PyResult<Self> {
        let view: Array = owner.call_method0("view")?.cast_into()?;
        match view.dtype().kind() {
            b'O' => Self::read(&view.call_method0("tolist")?, view.len()),
            _ => Ok(Self::Array { view: view.unbind(), owner: owner.unbind() }),
        }
    }

    pub fn clone_ref(&self, py: Python) -> Self {
        match self {
            Self::Objects(tuple) => Self::Objects(tuple.clone_ref(py)),
            Self::Array { view, owner } => {
                Self::Array { view: view.clone_ref(py), owner: owner.clone_ref(py) }
            }
        }
    }

    /// A read-only array that shares the labels' memory.
    pub fn view<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        crate::python::process::exit::guard();
        match self {
            Self::Objects(tuple) => array::view_of_tuple(tuple.bind(py)),
            Self::Array { view, .. } => view.bind(py).call_method0("view"),
        }
    }

    /// What a pickle holds: for objects a tuple, which needs none of NumPy's classes to load.
    pub fn stored<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Objects(tuple) => Ok(tuple.bind(py).clone().into_any()),
            Self::Array { .. } => self.view(py),
        }
    }

    pub fn traverse(labels: &Option<Self>, visit: &PyVisit) -> Result<(), PyTraverseError> {
        match labels {
            Some(Self::Objects(tuple)) => visit.call(tuple),
            _ => Ok(()),
        }
    }

    pub fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        match self {
            Self::Objects(_) => PyArrayDescr::object(py),
            Self::Array { view, .. } => view.bind(py).dtype(),
        }
    }

    /// The labels' memory, if they are only bytes: numbers, dates and fixed-width text.
    pub fn plain_bytes<'a>(&'a self, py: Python<'a>) -> Option<&'a [u8]> {
        let Self::Array { view, .. } = self else { return None };
        let view = view.bind(py);
        array::as_bytes(view).filter(|bytes| !bytes.is_empty() && !view.dtype().has_object())
    }

    /// Writes the labels of `draws` to a new array from item `first` on, as only Python may for
    /// labels that own something.
    pub fn copy_counted(&self, draws: &[u32], result: &Array, first: usize) -> PyResult<()> {
        let py = result.py();
        match self {
            Self::Objects(tuple) => {
                let labels = tuple.bind(py).as_slice();
                array::put_objects(
                    result,
                    first,
                    draws.iter().map(|&i| labels[i as usize].clone()),
                );
                Ok(())
            }
            Self::Array { view, .. } => {
                let places = PySlice::new(py, first as isize, (first + draws.len()) as isize, 1);
                let draws = collect(draws.iter().copied())?.into_pyarray(py);
                let chosen = view.bind(py).call_method1("take", (draws,))?;
                result.call_method1("reshape", (-1,))?.set_item(places, chosen)
            }
        }
    }
}

/// An outcome's label or, if there are none, its index.
#[inline(always)]
pub fn label<'py>(
    py: Python<'py>,
    labels: Option<&Labels>,
    outcome: usize,
) -> PyResult<Bound<'py, PyAny>> {
    match labels {
        // By way of `i32`, for which CPython has its quickest constructor.
        None => Ok(PyInt::new(py, outcome as i32).into_any()),
        Some(Labels::Objects(tuple)) => Ok(tuple.bind(py).as_slice()[outcome].clone()),
        Some(Labels::Array { view, .. }) => view.bind(py).get_item(outcome),
    }
}
