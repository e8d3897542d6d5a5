//! Writing, adding and removing from Python.
//!
//! Reading the arguments and looking up labels can run any Python code, so that is done first, on
//! one state of the urn and under no lock. The change itself then runs none. It checks under the
//! lock that what was looked up still holds, and otherwise the labels are looked up again.

use std::sync::Arc;

use numpy::prelude::*;
use pyo3::exceptions::{PyKeyError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PySlice};
use rustc_hash::{FxHashMap, FxHashSet};

use super::PyUrn;
use super::keys::{Keys, Subscript};
use super::locked::{Contents, Patience};
use super::members::Member;
use super::roster::{Leftovers, Roster, items, members_of};
use crate::memory::{collect, with_capacity};
use crate::python::convert::{Argument, Labels, Numbers, readers, real, refusal, weights};
use crate::python::process::SHORT_WORK;
use crate::python::process::lock::NAP;
use crate::weights::Scale;
use crate::{Result, Urn};

/// `urn[key] = value`.
pub fn write<'py>(urn: &PyUrn, key: &Bound<'py, PyAny>, value: &Bound<'py, PyAny>) -> PyResult<()> {
    let (py, keys) = (key.py(), urn.keys(key.py()));
    let subscript = keys.subscript(key).map_err(|error| pointing_to_extend(key, error))?;
    let (outcomes, mut one, mut many) = (subscript.outcomes(), [0.0], None);
    let weights = match (outcomes, real(value)) {
        ([_], Some(weight)) => {
            one[0] = weight;
            &mut one[..]
        }
        _ => &mut many.insert(new_weights(&keys, &subscript, value)?)[..],
    };
    let removals = keys.removals;
    let written = urn.weights.run(py, is_short(outcomes.len()), |contents| {
        let is_current = contents.removals == removals;
        is_current.then(|| contents.after_readers()?.write(outcomes, weights))
    });
    let refuse = |error| keys.refusal(py, error);
    if let Some(written) = written {
        return written.map_err(refuse);
    }
    Urn::judge(outcomes, weights).map_err(refuse)?;
    let members = keys.into_members(py, outcomes)?;
    urn.change_members(py, members, |contents, _, outcomes| {
        Ok(contents.own_urn()?.write(outcomes, weights)?)
    })
}

fn is_short(count: usize) -> impl Fn(&Contents) -> bool {
    move |contents| !contents.has_readers() && 32 * count <= SHORT_WORK
}

/// A write to an unknown label could be meant to add it.
fn pointing_to_extend(key: &Bound<PyAny>, error: PyErr) -> PyErr {
    let py = key.py();
    let explain = || {
        let (label,): (Bound<PyAny>,) = error.value(py).getattr("args")?.extract()?;
        let label = readers::show(py, &label)?;
        Ok(PyKeyError::new_err(format!("{label} is no label of this urn: add it with extend")))
    };
    let is_unknown = error.is_instance_of::<PyKeyError>(py) && !key.is_instance_of::<PySlice>();
    if is_unknown { explain().unwrap_or_else(|error| error) } else { error }
}

/// One weight for each outcome of the subscript.
fn new_weights<'py>(
    keys: &Keys,
    subscript: &Subscript<'py>,
    value: &Bound<'py, PyAny>,
) -> PyResult<Vec<f64>> {
    let (py, outcomes) = (value.py(), subscript.outcomes());
    let (shape, subscript_keys) = match subscript {
        Subscript::One(_) => (&[][..], None),
        Subscript::Many(_, shape, keys) => (&shape[..], keys.as_ref()),
    };
    let (values, own_keys) = match Numbers::plain(value, 0..=usize::MAX) {
        Some(values) => (values, None),
        None => readers::new_weights(py, value)?,
    };
    if let Some(own_keys) = own_keys {
        let written = match &keys.roster {
            Some(roster) => roster.take(py, outcomes)?,
            None => collect(outcomes.iter().copied())?.into_pyarray(py).into_any(),
        };
        readers::check_written(py, own_keys, subscript_keys, written)?;
    }
    match values.to_f64()? {
        weights if values.shape[..] == *shape => Ok(weights),
        one if one.len() == 1 => Ok(collect(std::iter::repeat_n(one[0], outcomes.len()))?),
        _ => Err(PyValueError::new_err(format!(
            "the keys have shape {shape:?}, but the new weights have shape {:?}",
            &values.shape[..]
        ))),
    }
}

/// `urn.extend(weights, labels=labels)`.
pub fn extend<'py>(
    urn: &PyUrn,
    weights: &Bound<'py, PyAny>,
    labels: Argument<'_, 'py>,
) -> PyResult<()> {
    let (py, given) = (weights.py(), weights::read(weights, labels, Scale::Plain)?);
    let mut values = given.values.to_f64()?;
    let refuse = |error| refusal(py, error, given.labels.as_ref(), false);
    match (&given.labels, urn.weights.has_labels) {
        (None, false) => {
            let is_short = is_short(values.len());
            let append = |contents: &mut Contents| contents.after_readers()?.append(&mut values);
            urn.weights.run(py, is_short, append).map_err(refuse)
        }
        (Some(new), true) => {
            if labels.is_none() && !weights.is_instance_of::<PyDict>() {
                readers::check_brought(py, weights, new.view(py)?, given.are_misleading)?;
            }
            loop {
                if let Some(added) = try_to_add(py, urn, new, &mut values)? {
                    return added.map_err(refuse);
                }
            }
        }
        (None, true) => Err(PyValueError::new_err(
            "this urn has labels, so new outcomes need them too: pass a dict, or labels=",
        )),
        (Some(_), false) => Err(PyValueError::new_err(
            "this urn has no labels, so new outcomes cannot bring any: pass a list or an array \
             of weights alone, or start from Urn({})",
        )),
    }
}

/// `None` if the urn's labels have changed meanwhile in a way that matters.
fn try_to_add(
    py: Python,
    urn: &PyUrn,
    labels: &Labels,
    weights: &mut [f64],
) -> PyResult<Option<Result<()>>> {
    let roster = urn.keys(py).into_roster()?;
    let (known, old_dtype) = (roster.members(py)?, roster.dtype.clone_ref(py));
    let (labels, mut new_dtype) = match roster.holds_objects(py) {
        true => (items(py, labels)?, old_dtype.clone_ref(py)),
        false => readers::fit_labels(py, labels.view(py)?, old_dtype.bind(py))?,
    };
    let new = members_of(&labels, "added")?;
    // The labels that share a new one's hash, and are known to differ from it.
    let mut rivals = Vec::new();
    for member in new.in_order() {
        if roster.find(member.label.bind(py))?.is_some() {
            let label = readers::show(py, member.label.bind(py))?;
            let advice =
                format!("{label} is in the urn already: write to it with urn[label] = weight");
            return Err(PyValueError::new_err(advice));
        }
        rivals.extend(known.like(member).map(|(_, rival)| rival.label.clone_ref(py)));
    }
    let differing: FxHashSet<_> = rivals.iter().map(Py::as_ptr).collect();
    drop(roster);
    let mut leftovers = Leftovers::default();
    Ok(urn.change(py, |contents, roster| {
        let mut rivals = new.in_order().iter().flat_map(|new| roster.known_members().like(new));
        let are_new = rivals.all(|(_, rival)| differing.contains(&rival.label.as_ptr()));
        drop(rivals);
        (are_new && roster.dtype.is(&old_dtype)).then(|| {
            let (dtype, members) = Roster::edit(roster, py, &mut leftovers)?;
            members.reserve(weights.len())?;
            contents.own_urn()?.append(weights)?;
            new.in_order().iter().for_each(|member| members.push(member.clone_ref(py)));
            std::mem::swap(dtype, &mut new_dtype);
            Ok(())
        })
    }))
}

/// `del urn[key]`.
pub fn remove(urn: &PyUrn, key: &Bound<PyAny>) -> PyResult<()> {
    if !urn.weights.has_labels {
        return Err(PyTypeError::new_err(
            "an urn without labels cannot remove outcomes, since others would change their \
             indices: write a zero instead, with urn[index] = 0",
        ));
    }
    let (py, keys) = (key.py(), urn.keys(key.py()));
    let subscript = keys.subscript(key)?;
    let (members, mut leftovers) =
        (keys.into_members(py, subscript.outcomes())?, Leftovers::default());
    urn.change_members(py, members, |contents, roster, outcomes| {
        if Arc::strong_count(&urn.weights) > 1 {
            return Err(PyRuntimeError::new_err(
                "compiled code holds this urn and goes by its indices, so outcomes cannot be \
                 removed until it lets go: write a zero instead",
            ));
        }
        let (len, moves) = moves_for(outcomes, contents.urn.len())?;
        let members = Roster::edit(roster, py, &mut leftovers)?.1;
        leftovers.members = with_capacity(outcomes.len())?;
        contents.own_urn()?.shrink_to(len, &moves)?;
        members.shrink_to(len, &moves, &mut leftovers.members);
        contents.removals += 1;
        Ok(())
    })
}

/// What comes of moving the last of `len` outcomes into the place of each of `removed` in turn:
/// the new length, and the moves `(from, to)` of those that are left.
fn moves_for(removed: &[u32], len: usize) -> Result<(usize, Vec<(u32, u32)>)> {
    // Where each outcome is that has moved or gone, and who is in each place that has been refilled.
    let (mut places, mut holders) = (FxHashMap::default(), FxHashMap::default());
    places.try_reserve(2 * removed.len()).and(holders.try_reserve(removed.len()))?;
    let mut len = len as u32;
    for &outcome in removed {
        let Some(hole) = places.insert(outcome, None).unwrap_or(Some(outcome)) else { continue };
        len -= 1;
        let last = holders.remove(&len).unwrap_or(len);
        if last != outcome {
            places.insert(last, Some(hole));
            holders.insert(hole, last);
        }
    }
    Ok((len as usize, collect(holders.into_iter().map(|(to, from)| (from, to)))?))
}

impl PyUrn {
    /// Runs `work` on the weights and labels under the lock, after giving readers time to leave.
    fn change<T>(&self, py: Python, work: impl FnOnce(&mut Contents, &mut Arc<Roster>) -> T) -> T {
        let mut patience = None;
        loop {
            let (mut contents, mut roster) = self.lock(py);
            let held = roster.as_mut().expect("the urn has labels");
            let has_readers = contents.has_readers() || Arc::strong_count(held) > 1;
            let new_patience = || Patience::for_copy_of(8 * contents.urn.len());
            if !(has_readers && patience.get_or_insert_with(new_patience).lasts()) {
                return work(&mut contents, held);
            }
            drop((roster, contents));
            py.detach(|| std::thread::sleep(NAP));
        }
    }

    /// The same for work on the outcomes that `members` are by then.
    fn change_members(
        &self,
        py: Python,
        mut members: Vec<Member>,
        mut work: impl FnMut(&mut Contents, &mut Arc<Roster>, &[u32]) -> PyResult<()>,
    ) -> PyResult<()> {
        let mut outcomes = with_capacity(members.len())?;
        loop {
            let done = self.change(py, |contents, roster| {
                outcomes.clear();
                outcomes.extend(members.iter().map_while(|m| roster.known_members().index_of(m)));
                (outcomes.len() == members.len()).then(|| work(contents, roster, &outcomes))
            });
            if let Some(done) = done {
                return done;
            }
            // One has gone, but an equal label may have come.
            let roster = self.keys(py).into_roster()?;
            for member in &mut members {
                let index = roster.index(member.label.bind(py))?;
                *member = roster.known_members().in_order()[index as usize].clone_ref(py);
            }
        }
    }
}
