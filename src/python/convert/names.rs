//! The arguments of `child`.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyList, PyString};

use super::array::{as_slice, changed};
use super::numbers::integer;
use super::readers;
use super::seed::sign_and_magnitude;
use crate::python::process::{detach_if_long, known};
use crate::stream::name::{NameKind, Namer, Parents, child_keys};
use crate::stream::{Block, Name};

pub enum OneName<'a> {
    Small(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Large(NameKind, Vec<u8>),
}

impl Name for OneName<'_> {
    #[inline(always)]
    fn spell<T>(&self, take: impl FnOnce(NameKind, &[u8]) -> T) -> T {
        match self {
            Self::Small(number) => number.spell(take),
            Self::Text(text) => text.spell(take),
            Self::Bytes(bytes) => bytes.spell(take),
            Self::Large(kind, magnitude) => take(*kind, magnitude),
        }
    }
}

impl<'a> OneName<'a> {
    /// `None` for anything but an int, text or bytes.
    #[inline(always)]
    pub fn plain(name: &'a Bound<PyAny>) -> PyResult<Option<Self>> {
        if let Ok(text) = name.cast::<PyString>() {
            return text.to_str().map(|text| Some(Self::Text(text)));
        }
        let is_a = |class: &Py<PyAny>| name.get_type().is_subclass(class.bind(name.py()));
        Ok(match (integer(name), name.cast::<PyBytes>()) {
            (Some(number), _) => Some(Self::Small(number)),
            // NumPy's own bytes have lost their trailing zeros.
            (_, Ok(bytes)) => (!is_a(&known().bytes_class)?).then(|| Self::Bytes(bytes.as_bytes())),
            _ if name.is_instance_of::<PyInt>() || is_a(&known().integer_class)? => {
                let kind =
                    |is_negative| if is_negative { NameKind::Negative } else { NameKind::Natural };
                sign_and_magnitude(name)
                    .map(|(is_negative, bytes)| Self::Large(kind(is_negative), bytes))
            }
            _ => None,
        })
    }
}

/// An argument that is not a plain name.
pub enum Names<'py> {
    /// What an array or a tensor with no axes holds.
    One(Bound<'py, PyAny>),
    /// A list, or an array of 64-bit integers; and the keys of a Series.
    Column(Bound<'py, PyAny>, Option<Bound<'py, PyAny>>),
}

impl<'py> Names<'py> {
    pub fn read(argument: &Bound<'py, PyAny>) -> PyResult<Self> {
        if argument.is_instance_of::<PyList>() {
            return Ok(Self::Column(argument.clone(), None));
        }
        Ok(match readers::names(argument.py(), argument)? {
            (column, true, keys) => Self::Column(column, keys),
            (name, false, _) => Self::One(name),
        })
    }
}

/// Runs `take` on one name. `index` is its place in a column.
#[inline(always)]
pub fn with_name<T>(
    name: &Bound<PyAny>,
    index: Option<usize>,
    take: impl FnOnce(OneName) -> T,
) -> PyResult<T> {
    let inner = match OneName::plain(name)? {
        Some(name) => return Ok(take(name)),
        None => Names::read(name).ok(),
    };
    if let Some(Names::One(inner)) = &inner
        && let Some(name) = OneName::plain(inner)?
    {
        return Ok(take(name));
    }
    let place = index.map_or(String::new(), |index| format!(", at index {index}"));
    Err(PyTypeError::new_err(format!(
        "a name must be an int, a str or bytes, not {}{place}; child takes several names as \
         several arguments, and a flat list or column for one stream an item",
        name.get_type().name()?
    )))
}

/// The key of a child for each name in a [`Names::Column`].
pub fn keys_for(parents: Parents, column: &Bound<PyAny>) -> PyResult<Vec<Block>> {
    let py = column.py();
    let Ok(list) = column.cast::<PyList>() else {
        let (signed, unsigned) = (as_slice::<i64>(column), as_slice::<u64>(column));
        return match (signed, unsigned) {
            (Some(ids), _) => Ok(detach_if_long(py, 4 * ids.len(), || child_keys(parents, ids))?),
            (_, Some(ids)) => Ok(detach_if_long(py, 4 * ids.len(), || child_keys(parents, ids))?),
            _ => Err(changed()),
        };
    };
    let mut namer = Namer::new(parents, list.len())?;
    for (index, name) in list.iter().enumerate() {
        with_name(
            &name,
            Some(index),
            #[inline(always)]
            |name| namer.push(name),
        )??;
        if index % (1 << 16) == 0 {
            py.check_signals()?;
        }
    }
    Ok(namer.finish()?)
}
