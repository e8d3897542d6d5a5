//! `Urn`.

mod changes;
mod keys;
mod locked;
mod members;
mod roster;

use std::sync::{Arc, Mutex, MutexGuard};

use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3::types::{PyBytes, PyInt};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use self::keys::{Keys, Subscript};
pub use self::locked::UrnHandle;
use self::locked::{Contents, LockedUrn};
use self::members::Member;
use self::roster::{Roster, is_plain};
use super::shortcut::shortcut;
use crate::bridge::{self, Lend};
use crate::memory::collect;
use crate::python::call::Call;
use crate::python::convert::numbers::integer;
use crate::python::convert::{
    Argument, Numbers, Reals, array, flag, label, pickle, readers, real, weights, with_reals,
};
use crate::python::process::lock::Held;
use crate::python::process::{GuardOnDrop, SHORT_WORK, detach_if_long, exit};
use crate::python::sources::{PyStream, with_thread_stream};
use crate::threads::lock;
use crate::urn::UrnDraws;
use crate::weights::Scale;
use crate::{Rules, Urn};

/// Weights that change, and draws that are distinct or avoid some outcomes.
///
/// `weights` and `labels` are as for `Vose`, but all weights may be zero, and there may be none.
/// `urn[key]` reads, `urn[key] = weight` writes, and with labels `del urn[key]` removes.
///
/// A key is a label if the urn has labels, and otherwise an index or
/// a slice; a list or an array of keys stands for many, and a boolean array is a mask. A write is
/// all or nothing. A draw and a write each take O(log n), and threads may do both at once.
#[pyclass(name = "Urn", module = "aliastable", frozen, mapping, weakref)]
pub struct PyUrn {
    _guard: GuardOnDrop,
    /// Every other reference is a handle.
    weights: Arc<LockedUrn>,
    /// Locked only by attached threads that run no Python code meanwhile, so neither a fork nor the
    /// garbage collector finds it held.
    roster: Mutex<Option<Arc<Roster>>>,
    /// As in [`Keys`].
    are_misleading: bool,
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
        Ok(Self {
            _guard: GuardOnDrop,
            weights: Arc::new(LockedUrn::new(urn, given.labels.is_some())),
            roster: Mutex::new(given.labels.map(|labels| Arc::new(Roster::new(py, labels)))),
            are_misleading: given.are_misleading,
        })
    }

    /// Add outcomes at the end, from whatever the constructor takes.
    ///
    /// They come with new labels if the urn has labels, and otherwise without.
    #[pyo3(signature = (weights, *, labels = None))]
    fn extend<'py>(&self, weights: &Bound<'py, PyAny>, labels: Argument<'_, 'py>) -> PyResult<()> {
        changes::extend(self, weights, labels)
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
        self.draw(Call::new(py, rng, dtype, out, threads)?, size, replace, exclude, false)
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
        self.draw(Call::new(py, rng, None, None, threads)?, size, replace, exclude, true)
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
        let copy;
        let shares = match numbers.reals()? {
            Reals::F64(shares) => shares,
            _ => {
                copy = numbers.to_f64()?;
                &copy
            }
        };
        let is_array = !numbers.shape.is_empty() || u.is_instance_of::<numpy::PyUntypedArray>();
        let (urn, call) =
            (self.weights.read(py, Arc::clone), Call::new(py, None, None, None, None)?);
        call.run(&urn.quantiles(shares)?, is_array.then_some(&numbers.shape))
    }

    /// The sum of the weights.
    #[getter]
    fn total(&self, py: Python) -> f64 {
        self.weights.read(py, |urn| urn.total())
    }

    /// The least positive weight, or `inf` if there is none. Only its first use takes O(n).
    #[getter]
    fn min_weight(&self, py: Python) -> PyResult<f64> {
        let is_short = |Contents { urn, .. }: &_| urn.knows_min_weight() || urn.len() <= SHORT_WORK;
        // Under the lock, since a fork must not meet its first use.
        Ok(self.weights.run(py, is_short, |contents| contents.urn.min_weight())?)
    }

    /// A read-only float64 copy of the weights.
    #[getter]
    fn weights<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        copy_weights(py, &self.weights.read(py, Arc::clone))
    }

    /// The labels as a read-only array, or None.
    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.keys(py).view(py)
    }

    /// The bytes that the urn holds, labels aside.
    #[getter]
    fn nbytes(&self, py: Python) -> usize {
        self.weights.read(py, |urn| urn.nbytes())
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = key.py();
        let read =
            |(contents, index): (Held<Contents>, usize)| contents.urn.weights().get(index).copied();
        if let Some(weight) = self.glance(key).and_then(read) {
            return weight.into_bound_py_any(py);
        }
        let (urn, keys) = self.state(py);
        match keys.subscript(key)? {
            Subscript::One(outcome) => urn.weights()[outcome as usize].into_bound_py_any(py),
            Subscript::Many(outcomes, shape, _) => {
                let weights = urn.weights();
                let read = || collect(outcomes.iter().map(|&outcome| weights[outcome as usize]));
                array::from_vec(py, detach_if_long(py, outcomes.len(), read)?, &shape)
            }
        }
    }

    fn __setitem__<'py>(&self, key: &Bound<'py, PyAny>, value: &Bound<'py, PyAny>) -> PyResult<()> {
        // What a loop in Python does. After an error, the general way meets it too and reports it.
        if let Some(weight) = real(value)
            && let Some((mut contents, index)) = self.glance(key)
            && !contents.has_readers()
            && contents.own_urn().and_then(|urn| urn.set(index, weight)).is_ok()
        {
            return Ok(());
        }
        changes::write(self, key, value)
    }

    fn __delitem__(&self, key: &Bound<PyAny>) -> PyResult<()> {
        changes::remove(self, key)
    }

    fn __contains__(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        self.keys(key.py()).contain(key)
    }

    fn __len__(&self, py: Python) -> usize {
        self.weights.read(py, |urn| urn.len())
    }

    fn __repr__(&self, py: Python) -> String {
        let (len, total) = self.weights.read(py, |urn| (urn.len(), urn.total()));
        let outcomes = weights::describe(len, self.weights.has_labels);
        format!("<aliastable.Urn of {outcomes} with total {total:?}>")
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (urn, Keys { roster, .. }) = self.state(py);
        // As bytes, since an array would need NumPy's own classes to load.
        let weights =
            copy_weights(py, &urn)?.call_method1("astype", ("<f8",))?.call_method0("tobytes")?;
        let labels = roster.map(|roster| roster.labels(py)?.stored(py)).transpose()?;
        pickle::reduce(py.get_type::<Self>(), (weights, labels, self.are_misleading))
    }

    /// The pickles of release 0.2.0 name this method.
    #[staticmethod]
    fn _restore<'py>(
        weights: &Bound<'py, PyAny>,
        labels: Argument<'_, 'py>,
        are_misleading: bool,
    ) -> PyResult<Self> {
        let mut urn = Self::new(weights, labels)?;
        urn.are_misleading = are_misleading;
        Ok(urn)
    }

    fn _capsule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        bridge::export(py, self.handle().lend())
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        lock(&self.roster).as_ref().map_or(Ok(()), |roster| roster.traverse(&visit))
    }

    /// An urn can be among its own labels.
    fn __clear__(&self) {
        let roster = lock(&self.roster).take();
        exit::guard();
        drop(roster);
    }
}

impl PyUrn {
    /// The very weights of this urn, for compiled code.
    pub fn handle(&self) -> UrnHandle {
        UrnHandle(self.weights.clone())
    }

    /// The weights and the labels, which change only together.
    #[inline]
    fn lock(&self, py: Python) -> (Held<'_, Contents>, MutexGuard<'_, Option<Arc<Roster>>>) {
        (self.weights.contents.lock_attached(py), lock(&self.roster))
    }

    fn keys(&self, py: Python) -> Keys {
        self.keys_and(py, |_| ()).1
    }

    /// A snapshot of the weights, and what their outcomes are called.
    fn state(&self, py: Python) -> (Arc<Urn>, Keys) {
        self.keys_and(py, Arc::clone)
    }

    #[inline]
    fn keys_and<T>(&self, py: Python, look: impl FnOnce(&Arc<Urn>) -> T) -> (T, Keys) {
        exit::guard();
        let contents = self.weights.contents.lock_attached(py);
        let (len, removals) = (contents.urn.len(), contents.removals);
        let roster = self.weights.has_labels.then(|| lock(&self.roster).clone()).flatten();
        (look(&contents.urn), Keys { len, removals, roster, are_misleading: self.are_misleading })
    }

    /// The locked weights and the key's index, if a glance finds both. The index may be too great.
    #[inline(always)]
    fn glance(&self, key: &Bound<PyAny>) -> Option<(Held<'_, Contents>, usize)> {
        if !self.weights.has_labels {
            let index = key.is_exact_instance_of::<PyInt>().then(|| integer(key))??;
            return Some((self.weights.contents.try_lock()?, index.try_into().ok()?));
        }
        let sought =
            (is_plain(key) && !self.are_misleading).then(|| Member::new(key.clone()))?.ok()?;
        let contents = self.weights.contents.try_lock()?;
        let roster = lock(&self.roster);
        let (index, Member { label, .. }) =
            roster.as_ref()?.members_at_hand()?.like(&sought).next()?;
        let label = label.bind(key.py());
        let is_equal =
            label.is(key) || label.get_type().is(key.get_type()) && label.eq(key).ok()?;
        is_equal.then_some((contents, index as usize))
    }

    /// One draw with `rng` a `Stream` or nothing, unless that takes more than a glance.
    #[inline(always)]
    fn draw_one<'py>(
        &self,
        py: Python<'py>,
        rng: Argument,
        gives_label: bool,
    ) -> Option<Bound<'py, PyAny>> {
        let contents = self.weights.contents.try_lock()?;
        let roster = (gives_label && self.weights.has_labels).then(|| lock(&self.roster).clone());
        let roster = roster.flatten();
        if contents.urn.check_total().is_err() || roster.as_ref().is_some_and(|r| !r.is_quick(py)) {
            return None;
        }
        let outcome = match rng {
            None => with_thread_stream(|stream| contents.urn.draw(stream).ok()).ok()??,
            Some(rng) => {
                contents.urn.draw_at(rng.cast_exact::<PyStream>().ok()?.get().0.reserve(1).ok()?)
            }
        };
        drop(contents);
        match roster {
            Some(roster) => roster.label(py, outcome).ok(),
            None => label(py, None, outcome).ok(),
        }
    }

    fn draw<'py>(
        &self,
        call: Call<'_, 'py>,
        size: Argument,
        replace: Argument,
        exclude: Argument,
        gives_labels: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (distinct, shape) = (!flag("replace", replace, true)?, call.shape(&[], size)?);
        let (py, (urn, keys)) = (call.py, self.state(call.py));
        let exclude = exclude.map(|exclude| keys.exclusions(exclude, gives_labels));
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
        let rules = Rules { row_len, distinct, exclude };
        let draws = detach_if_long(py, work, || UrnDraws::new(&urn, &rules, count))?;
        let Some(roster) = keys.roster.as_ref().filter(|_| gives_labels) else {
            return call.run(&draws, shape.as_deref());
        };
        if roster.labels_at_hand().is_some() || count >= keys.len {
            return call.with_labels(Some(roster.labels(py)?)).run(&draws, shape.as_deref());
        }
        // The labels have changed, and the draws are too few to pay for an array of them all.
        let drawn = call.run(&draws, shape.as_deref())?;
        let Some(outcomes) = array::as_slice::<i64>(&drawn) else {
            return roster.label(py, drawn.extract()?);
        };
        let labels = roster.take(py, &collect(outcomes.iter().map(|&outcome| outcome as u32))?)?;
        labels.call_method1("reshape", (drawn.getattr("shape")?,))
    }
}

fn copy_weights<'py>(py: Python<'py>, urn: &Urn) -> PyResult<Bound<'py, PyAny>> {
    exit::guard();
    let copy = detach_if_long(py, urn.len(), || collect(urn.weights().iter().copied()))?;
    array::read_only(copy.into_pyarray(py).into_any())
}

pub fn install_shortcuts(module: &Bound<PyModule>) -> PyResult<()> {
    shortcut!(module, "Urn", PyUrn, "sample", |this, arguments, rng| {
        arguments.is_empty().then(|| this.get().draw_one(this.py(), rng, false))?
    })?;
    shortcut!(module, "Urn", PyUrn, "choice", |this, arguments, rng| {
        arguments.is_empty().then(|| this.get().draw_one(this.py(), rng, true))?
    })
}
