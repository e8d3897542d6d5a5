//! Arrays of numbers as arguments. Clean arrays and nested lists are read here, and every other
//! container is first made an array by the package's Python half.

use std::ops::RangeInclusive;

use bytemuck::Pod;
use numpy::prelude::*;
use numpy::{Element, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};

use super::arguments::{Shape, count};
use super::array::{self, as_slice, changed};
use super::readers;
use crate::grid::MOST_OUTCOMES;
use crate::memory::{collect, with_capacity};
use crate::python::process::known;
use crate::weights::Weight;

/// Numbers of any shape: a copy as `T`, or the caller's own array.
pub struct Numbers<'py, T> {
    pub shape: Shape,
    copy: Vec<T>,
    array: Option<Bound<'py, PyAny>>,
}

/// Real numbers in the type that they came in.
#[derive(Clone, Copy)]
pub enum Reals<'a> {
    F64(&'a [f64]),
    F32(&'a [f32]),
    I64(&'a [i64]),
}

/// Evaluates `$work` on the slice in a [`Reals`], whatever its type.
macro_rules! with_reals {
    ($reals:expr, $slice:ident => $work:expr) => {
        match $reals {
            $crate::python::convert::numbers::Reals::F64($slice) => $work,
            $crate::python::convert::numbers::Reals::F32($slice) => $work,
            $crate::python::convert::numbers::Reals::I64($slice) => $work,
        }
    };
}

/// Evaluates `$work` on a cleaned array of column numbers as a slice of the same name. SciPy's are
/// int32, and widening them would take more memory than their tables.
macro_rules! with_columns {
    ($array:ident => $work:expr) => {
        match (as_slice::<i32>($array), as_slice::<i64>($array)) {
            (Some($array), _) => $work,
            (_, Some($array)) => $work,
            _ => Err(changed()),
        }
    };
}
pub(crate) use {with_columns, with_reals};

impl<'py> Numbers<'py, f64> {
    /// The numbers, if they need no more than a glance and have so many dimensions.
    #[inline(always)]
    pub fn plain(object: &Bound<'py, PyAny>, dimensions: RangeInclusive<usize>) -> Option<Self> {
        let has_dimensions = |numbers: &Self| dimensions.contains(&numbers.shape.len());
        let Some(numbers) = Self::in_place(object) else {
            return Self::nested(object, real).filter(has_dimensions);
        };
        match (has_dimensions(&numbers).then_some(numbers)?, dtype_of(object)?) {
            (numbers, _) if numbers.reals().is_ok() => Some(numbers),
            (numbers, (b'f', ..=4)) => numbers.converted::<f32>(),
            (numbers, (b'b' | b'i' | b'u' | b'f', ..=8)) => numbers.converted::<f64>(),
            _ => None,
        }
    }

    pub fn to_f64(&self) -> PyResult<Vec<f64>> {
        Ok(with_reals!(self.reals()?, reals => collect(reals.iter().map(Weight::to_f64)))?)
    }

    #[inline]
    pub fn reals(&self) -> PyResult<Reals<'_>> {
        let Some(array) = &self.array else { return Ok(Reals::F64(&self.copy)) };
        (self.items(array).map(Reals::F64))
            .or_else(|| self.items(array).map(Reals::F32))
            .or_else(|| self.items(array).map(Reals::I64))
            .ok_or_else(changed)
    }
}

impl<'py> Numbers<'py, i64> {
    /// Any integer or container of them, and its keys. Errors call it `name`.
    pub fn read(
        name: &str,
        object: &Bound<'py, PyAny>,
    ) -> PyResult<(Self, Option<Bound<'py, PyAny>>)> {
        match Self::plain_integers(object) {
            Some(integers) => Ok((integers, None)),
            None => readers::indices(object.py(), name, object),
        }
    }

    pub fn plain_integers(object: &Bound<'py, PyAny>) -> Option<Self> {
        let Some(integers) = Self::in_place(object) else { return Self::nested(object, integer) };
        match dtype_of(object)? {
            _ if as_slice::<i64>(object).is_some() => Some(integers),
            (b'i', _) | (b'u', ..8) => integers.converted::<i64>(),
            _ => None,
        }
    }

    pub fn integers(&self) -> PyResult<&[i64]> {
        self.array.as_ref().map_or(Ok(&self.copy), |array| self.items(array).ok_or_else(changed))
    }
}

/// An array that the package's Python half has put in shape.
impl<'py, T> FromPyObject<'_, 'py> for Numbers<'py, T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Self::in_place(&array).ok_or_else(changed)
    }
}

impl<'py, T> Numbers<'py, T> {
    pub fn flat(copy: Vec<T>) -> Self {
        Self { shape: Shape::from_slice(&[copy.len()]), copy, array: None }
    }

    pub fn len(&self) -> usize {
        count(&self.shape)
    }

    /// The array's items, unless another dtype has changed their number since its shape was read.
    #[inline]
    fn items<'a, U: Element + Pod>(&self, array: &'a Bound<PyAny>) -> Option<&'a [U]> {
        as_slice(array).filter(|items| items.len() == self.len())
    }

    #[inline(always)]
    fn in_place(object: &Bound<'py, PyAny>) -> Option<Self> {
        let shape = Shape::from_slice(object.cast_exact::<PyUntypedArray>().ok()?.shape());
        Some(Self { shape, copy: Vec::new(), array: Some(object.clone()) })
    }

    /// NumPy's contiguous copy as `U`, unless a row is too long to be worth copying.
    fn converted<U: Element>(self) -> Option<Self> {
        let array =
            self.array.filter(|_| self.shape.last().is_none_or(|&len| len <= MOST_OUTCOMES))?;
        Self::in_place(&array::converted::<U>(array.cast().ok()?).ok()?)
    }

    /// One number, or lists and tuples of them, equally long at each depth.
    #[inline(always)]
    fn nested(
        object: &Bound<PyAny>,
        read: impl Fn(&Bound<PyAny>) -> Option<T> + Copy,
    ) -> Option<Self> {
        let (mut shape, mut first) = (Shape::new(), object.clone());
        // The bound ends a list that holds itself.
        while let Some((len, item)) = len_and_first(&first).filter(|_| shape.len() < 4) {
            shape.push(len);
            let Some(item) = item else { break };
            first = item;
        }
        let mut copy = with_capacity(count(&shape)).ok()?;
        flatten(object, &shape, read, &mut copy)?;
        (copy.len() == count(&shape)).then_some(Self { shape, copy, array: None })
    }
}

/// An array's kind and item size.
fn dtype_of(array: &Bound<PyAny>) -> Option<(u8, usize)> {
    let dtype = array.cast::<PyUntypedArray>().ok()?.dtype();
    Some((dtype.kind(), dtype.itemsize()))
}

#[inline(always)]
fn len_and_first<'py>(object: &Bound<'py, PyAny>) -> Option<(usize, Option<Bound<'py, PyAny>>)> {
    match (object.cast_exact::<PyList>(), object.cast_exact::<PyTuple>()) {
        (Ok(list), _) => Some((list.len(), list.iter().next())),
        (_, Ok(tuple)) => Some((tuple.len(), tuple.iter().next())),
        _ => None,
    }
}

fn flatten<T>(
    object: &Bound<PyAny>,
    shape: &[usize],
    read: impl Fn(&Bound<PyAny>) -> Option<T> + Copy,
    numbers: &mut Vec<T>,
) -> Option<()> {
    let mut visit = |item: &Bound<PyAny>| match shape {
        [] | [_] => read(item).map(|number| numbers.push(number)),
        [_, inner @ ..] => flatten(item, inner, read, numbers),
    };
    match (shape.first(), object.cast_exact::<PyList>(), object.cast_exact::<PyTuple>()) {
        (None, ..) => visit(object),
        (Some(&len), Ok(list), _) if list.len() == len => list.iter().try_for_each(|x| visit(&x)),
        (Some(&len), _, Ok(tuple)) if tuple.len() == len => {
            tuple.as_slice().iter().try_for_each(visit)
        }
        _ => None,
    }
}

/// A float, or an int that fits 64 bits.
#[inline(always)]
pub fn real(item: &Bound<PyAny>) -> Option<f64> {
    match item.cast_exact::<PyFloat>() {
        Ok(float) => Some(float.value()),
        Err(_) => integer(item).map(|integer| integer as f64),
    }
}

/// Python's or NumPy's integer, if it fits 64 bits.
#[inline(always)]
pub fn integer(item: &Bound<PyAny>) -> Option<i64> {
    (item.is_exact_instance_of::<PyInt>() || is_numpy_integer(item)).then(|| item.extract().ok())?
}

fn is_numpy_integer(item: &Bound<PyAny>) -> bool {
    item.get_type().is_subclass(known().integer_class.bind(item.py())).unwrap_or(false)
}
