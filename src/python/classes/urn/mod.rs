//! `Urn`.

mod keys;
mod locked;

use std::sync::Arc;

use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use self::keys::{Keys, Subscript};
use self::locked::LockedUrn;
use crate::memory::{collect, zeroed};
use crate::python::call::Call;
use crate::python::convert::{
    Argument, Numbers, array, flag, pickle, readers, real, weights, with_reals,
};
use crate::python::process::{GuardOnDrop, detach_if_long, exit};
use crate::urn::UrnDraws;
use crate::weights::Scale;
use crate::{Rules, Urn};

/// Weights that change, and draws that are distinct or avoid some outcomes.
///
/// `weights` and `labels` are as for `Vose`, but all weights may be zero. `urn[key]` reads and
/// `urn[key] = weight` writes. A key is a label if the urn has labels, and otherwise an index or
/// a slice; a list or an array of keys stands for many, and a boolean array is a mask. A write is
/// all or nothing. A draw and a write each take O(log n), and threads may do both at once.
#[pyclass(name = "Urn", module = "aliastable", frozen, mapping, weakref)]
pub struct PyUrn {
    _guard: GuardOnDrop,
    urn: LockedUrn,
    keys: Keys,
}

#[pymethods]
impl PyUrn {
    #[new]
    #[pyo3(signature = (weights, *, labels = None))]
    fn new<'py>(weights: &Bound<'py, PyAny>, labels: Argument<'_, 'py>) -> PyResult<Self> {
        if let Some(state) = pickle::state(weights) {
            let (bytes, labels, are_misleading): (Bound<PyBytes>, Option<Bound<PyAny>>, _) =
                state.extract()?;
            let weights =
                collect(bytes.as_bytes().as_chunks().0.iter().copied().map(f64::from_le_bytes))?;
            return Self::_restore(
                &weights.into_pyarray(state.py()),
                labels.as_ref(),
                are_misleading,
            );
        }
        let (py, given) = (weights.py(), weights::read(weights, labels, Scale::Plain)?);
        let (reals, len) = (given.values.reals()?, given.values.len());
        let urn = detach_if_long(py, len, || with_reals!(reals, values => Urn::from_slice(values)));
        let urn = urn.map_err(|error| weights::refusal(py, error, given.labels.as_ref(), false))?;
        let keys = Keys::new(len, given.labels, given.are_misleading);
        Ok(Self { _guard: GuardOnDrop, urn: LockedUrn::new(Arc::new(urn)), keys })
    }

    /// Draw indices.
    ///
    /// replace: if False, the draws along the last axis of `size` are distinct. They come in the
    ///     order drawn, each in proportion to the weights left. The urn does not change.
    /// exclude: indices or a boolean mask that this call must not give; or a sparse matrix of
    ///     shape (m, len(self)), with `size` m or (m, k), whose non-zero columns each row avoids.
    ///     One sparse row holds for the whole call.
    ///
    /// The other arguments are those of `Table.sample`.
    #[pyo3(
        signature = (size = None, *, replace = None, exclude = None, rng = None, dtype = None, out = None, threads = None),
        text_signature = "($self, size=None, *, replace=True, exclude=None, rng=None, dtype=None, out=None, threads=None)"
    )]
    #[expect(clippy::too_many_arguments)]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        size: Argument,
        replace: Argument,
        exclude: Argument,
        rng: Argument<'_, 'py>,
        dtype: Argument<'_, 'py>,
        out: Argument<'_, 'py>,
        threads: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.draw(Call::new(py, rng, dtype, out, threads)?, size, replace, exclude)
    }

    /// The labels of the draws that `sample` makes. A flat `exclude` holds labels.
    #[pyo3(
        signature = (size = None, *, replace = None, exclude = None, rng = None, threads = None),
        text_signature = "($self, size=None, *, replace=True, exclude=None, rng=None, threads=None)"
    )]
    fn choice<'py>(
        &self,
        py: Python<'py>,
        size: Argument,
        replace: Argument,
        exclude: Argument,
        rng: Argument<'_, 'py>,
        threads: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        let call = Call::new(py, rng, None, None, threads)?.with_labels(self.keys.labels.as_ref());
        self.draw(call, size, replace, exclude)
    }

    /// The inverse CDF as indices, for `u` in [0, 1]: a float, or an array of any shape.
    ///
    /// A boundary belongs to the later outcome, and a zero weight is never given.
    fn quantile<'py>(&self, u: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        exit::guard();
        let py = u.py();
        let numbers = match Numbers::plain(u, 0..=usize::MAX) {
            Some(numbers) => numbers,
            None => readers::shares(py, u)?,
        };
        let (shares, urn) = (numbers.to_f64()?, self.urn.snapshot(py));
        let mut outcomes = zeroed::<i64>(shares.len())?;
        // Even one share on a boundary takes a pass over the weights.
        let work = 16 * shares.len() + urn.len() / 64;
        detach_if_long(py, work, || urn.fill_quantiles(&shares, &mut outcomes))?;
        match numbers.shape.is_empty() && !u.is_instance_of::<numpy::PyUntypedArray>() {
            true => outcomes[0].into_bound_py_any(py),
            false => array::from_vec(py, outcomes, &numbers.shape),
        }
    }

    /// The sum of the weights.
    #[getter]
    fn total(&self, py: Python) -> f64 {
        self.urn.snapshot(py).total()
    }

    /// The least positive weight, or `inf` if there is none. Only its first use takes O(n).
    #[getter]
    fn min_weight(&self, py: Python) -> PyResult<f64> {
        Ok(self.urn.min_weight(py)?)
    }

    /// A read-only float64 copy of the weights.
    #[getter]
    fn weights<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        exit::guard();
        let urn = self.urn.snapshot(py);
        let copy = detach_if_long(py, urn.len(), || collect(urn.weights().iter().copied()))?;
        array::read_only(copy.into_pyarray(py).into_any())
    }

    /// The labels as a read-only array, or None.
    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.keys.view(py)
    }

    /// The bytes that the urn holds, labels aside.
    #[getter]
    fn nbytes(&self, py: Python) -> usize {
        self.urn.snapshot(py).nbytes()
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        exit::guard();
        let (py, subscript) = (key.py(), self.keys.subscript(key)?);
        let urn = self.urn.snapshot(py);
        let weight = |outcome: u32| urn.weights()[outcome as usize];
        match subscript {
            Subscript::One(outcome) => weight(outcome).into_bound_py_any(py),
            Subscript::Many(outcomes, shape, _) => {
                let read = || collect(outcomes.iter().copied().map(weight));
                array::from_vec(py, detach_if_long(py, outcomes.len(), read)?, &shape)
            }
        }
    }

    fn __setitem__<'py>(&self, key: &Bound<'py, PyAny>, value: &Bound<'py, PyAny>) -> PyResult<()> {
        exit::guard();
        let (py, subscript) = (key.py(), self.keys.subscript(key)?);
        let (outcomes, shape, keys) = match &subscript {
            Subscript::One(outcome) => (std::slice::from_ref(outcome), &[][..], None),
            Subscript::Many(outcomes, shape, keys) => (&outcomes[..], &shape[..], keys.as_ref()),
        };
        let written = match (outcomes, real(value)) {
            ([_], Some(weight)) => self.urn.write(py, outcomes, &mut [weight]),
            _ => self.urn.write(py, outcomes, &mut self.new_weights(keys, value, outcomes, shape)?),
        };
        written.map_err(|error| weights::refusal(py, error, self.keys.labels.as_ref(), false))
    }

    fn __len__(&self) -> usize {
        self.keys.len
    }

    fn __repr__(&self, py: Python) -> String {
        let outcomes = weights::describe(self.keys.len, &self.keys.labels);
        format!("<aliastable.Urn of {outcomes} with total {:?}>", self.total(py))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        // As bytes, since an array would need NumPy's own classes to load.
        let weights =
            self.weights(py)?.call_method1("astype", ("<f8",))?.call_method0("tobytes")?;
        let labels = self.keys.labels.as_ref().map(|labels| labels.stored(py)).transpose()?;
        pickle::reduce(py.get_type::<Self>(), (weights, labels, self.keys.are_misleading))
    }

    /// The pickles of release 0.2.0 name this method.
    #[staticmethod]
    fn _restore<'py>(
        weights: &Bound<'py, PyAny>,
        labels: Argument<'_, 'py>,
        are_misleading: bool,
    ) -> PyResult<Self> {
        let mut urn = Self::new(weights, labels)?;
        urn.keys.are_misleading = are_misleading;
        Ok(urn)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.keys.traverse(&visit)
    }
}

impl PyUrn {
    fn draw<'py>(
        &self,
        call: Call<'_, 'py>,
        size: Argument,
        replace: Argument,
        exclude: Argument,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (distinct, shape) = (!flag("replace", replace, true)?, call.shape(&[], size)?);
        let exclude = exclude.map(|exclude| self.keys.exclusions(exclude, call.gives_labels()));
        let (exclude, lengths) =
            (exclude.transpose()?.unwrap_or_default(), shape.as_deref().unwrap_or(&[]));
        if exclude.rows().is_some() {
            call.check_rng_for_rows()?;
        }
        let row_len = match (exclude.rows(), lengths) {
            (Some(rows), []) if call.streams().is_some_and(|all| all.__len__() == rows) => 1,
            (None, [.., last]) => *last,
            (None, []) => 1,
            (Some(rows), &[m]) if m == rows => 1,
            (Some(rows), &[m, k]) if m == rows => k,
            (Some(rows), _) => {
                let message =
                    format!("size must be {rows} or ({rows}, k), since exclude has {rows} rows");
                return Err(PyValueError::new_err(message));
            }
        };
        let (work, count) = (4 * exclude.count(), call.count(shape.as_deref(), 0));
        let (rules, urn) = (Rules { row_len, distinct, exclude }, self.urn.snapshot(call.py));
        let draws = detach_if_long(call.py, work, || UrnDraws::new(&urn, &rules, count))?;
        call.run(&draws, shape.as_deref())
    }

    /// One weight for each of `outcomes`, for which a subscript with these `keys` stands in this shape.
    fn new_weights<'py>(
        &self,
        keys: Argument<'_, 'py>,
        value: &Bound<'py, PyAny>,
        outcomes: &[u32],
        shape: &[usize],
    ) -> PyResult<Vec<f64>> {
        let py = value.py();
        let values = match Numbers::plain(value, 0..=usize::MAX) {
            Some(values) => values,
            None => {
                let written = collect(outcomes.iter().copied())?.into_pyarray(py).into_any();
                readers::new_weights(py, value, keys, written, self.keys.view(py)?)?
            }
        };
        match values.to_f64()? {
            weights if values.shape[..] == *shape => Ok(weights),
            one if one.len() == 1 => Ok(collect(std::iter::repeat_n(one[0], outcomes.len()))?),
            _ => Err(PyValueError::new_err(format!(
                "the keys have shape {shape:?}, but the new weights have shape {:?}",
                &values.shape[..]
            ))),
        }
    }
}

pub fn install_shortcuts(_module: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}
