//! From a seed or a NumPy generator to a key.

use numpy::npyffi::bitgen_t;
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyCapsule, PyInt, PyList, PyRange, PyTuple};

use crate::python::process::{exit, known};
use crate::stream::Key;

/// The key for an int, a sequence of them or a `SeedSequence`. Errors call it `name`.
pub fn seed_key(name: &str, other_forms: &str, seed: &Bound<PyAny>) -> PyResult<Key> {
    if let Some(seed) = seed.cast_exact::<PyInt>().ok().and_then(|seed| seed.extract().ok()) {
        return Ok(Key::from_seed([seed]));
    }
    let (py, mixer) = (seed.py(), known().seed_sequence_class.bind(seed.py()));
    let mixed = |mixer: &Bound<PyAny>| {
        let limbs: [u64; 2] = mixer.call_method1("generate_state", (2, "uint64"))?.extract()?;
        Ok(Key::from_seed(limbs))
    };
    if is_sequence(seed) {
        let fault = format!("{name} must hold only non-negative ints");
        return mixed(&mixer.call1((seed,)).map_err(|e| PyErr::from_type(e.get_type(py), fault))?);
    }
    match sign_and_magnitude(seed) {
        Some((true, _)) => Err(PyValueError::new_err(format!("{name} must not be negative"))),
        Some((_, mut bytes)) => {
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            Ok(Key::from_seed(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)))
        }
        None if seed.is_instance(mixer)? => mixed(seed),
        None => Err(PyTypeError::new_err(format!(
            "{name} must be a non-negative int, a sequence of them{other_forms}, not {}",
            seed.get_type().fully_qualified_name()?
        ))),
    }
}

pub fn is_sequence(seed: &Bound<PyAny>) -> bool {
    seed.is_instance_of::<PyList>()
        || seed.is_instance_of::<PyTuple>()
        || seed.is_instance_of::<PyRange>()
        || seed.cast::<PyUntypedArray>().is_ok_and(|array| array.ndim() > 0)
}

/// Whether an integer of any size is negative, and its bytes, lowest first and at least eight.
pub fn sign_and_magnitude(given: &Bound<PyAny>) -> Option<(bool, Vec<u8>)> {
    let number =
        given.call_method0("__index__").ok().filter(|_| !given.is_instance_of::<PyBool>())?;
    let len = number.call_method0("bit_length").ok()?.extract::<usize>().ok()?.div_ceil(8).max(8);
    let bytes = number.abs().ok()?.call_method1("to_bytes", (len, "little")).ok()?;
    Some((number.lt(0).ok()?, bytes.extract().ok()?))
}

/// The key for a seed, or a new one from a NumPy generator, which moves it on.
#[inline]
pub fn rng_key(rng: &Bound<PyAny>) -> PyResult<Key> {
    const OTHER_FORMS: &str =
        ", a SeedSequence, a NumPy Generator or BitGenerator, a Stream, a BitSource or None";
    exit::guard();
    let is_a = |class: &Py<PyAny>| rng.is_instance(class.bind(rng.py()));
    let words = if rng.is_exact_instance_of::<PyInt>() {
        return seed_key("rng", OTHER_FORMS, rng);
    } else if is_a(&known().generator_class)? {
        raw_words(&rng.getattr(&known().bit_generator)?)?
    } else if is_a(&known().bit_generator_class)? {
        raw_words(rng)?
    } else {
        return seed_key("rng", OTHER_FORMS, rng);
    };
    Ok(Key::from_seed(words))
}

/// `generator.random_raw(4)`: four, since some give only 32 bits at a time. NumPy's interface for
/// extensions makes `sample(rng=generator)` over twice as fast.
fn raw_words(generator: &Bound<PyAny>) -> PyResult<[u64; 4]> {
    let known = known();
    let capsule = generator.getattr(&known.capsule)?.cast_into::<PyCapsule>()?;
    let bitgen = capsule.pointer_checked(Some(c"BitGenerator"))?.cast::<bitgen_t>().as_ptr();
    // SAFETY: a capsule of that name points to a `bitgen_t` in `generator`. Its functions are null
    // in a subclass written in Python, so they are not read as function pointers yet.
    let (next_raw, state) = unsafe {
        ((&raw const (*bitgen).next_raw).cast::<Option<NextRaw>>().read(), (*bitgen).state)
    };
    let Some(next_raw) = next_raw else {
        return generator.call_method1("random_raw", (4,))?.extract();
    };
    let lock = generator.getattr(&known.lock)?;
    lock.call_method0(&known.acquire)?;
    // SAFETY: this is the generator's own function and state, and we hold its lock.
    let words = [(); 4].map(|()| unsafe { next_raw(state) });
    lock.call_method0(&known.release).map(|_| words)
}

type NextRaw = unsafe extern "C" fn(*mut std::ffi::c_void) -> u64;
