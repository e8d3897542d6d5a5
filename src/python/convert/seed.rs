//! From a seed or a NumPy generator to a key.

use numpy::npyffi::bitgen_t;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyInt};

use crate::python::process::exit;
use crate::python::process::interpreter::{helper, known};
use crate::stream::Key;

/// The key for an int or a `SeedSequence`. Errors call it `name`.
pub fn seed_key(name: &str, seed: &Bound<PyAny>) -> PyResult<Key> {
    if let Some(seed) = seed.cast_exact::<PyInt>().ok().and_then(|seed| seed.extract().ok()) {
        return Ok(Key::from_seed([seed]));
    }
    let limbs = helper(seed.py(), ("_input.seeds", "limbs"), (name, seed))?;
    Ok(Key::from_seed(limbs.extract::<Vec<u64>>()?))
}

/// The key for a seed, or a new one from a NumPy generator, which moves it on.
#[inline]
pub fn rng_key(rng: &Bound<PyAny>) -> PyResult<Key> {
    exit::guard();
    let is_a = |class: &Py<PyAny>| rng.is_instance(class.bind(rng.py()));
    let words = if rng.is_exact_instance_of::<PyInt>() {
        return seed_key("rng", rng);
    } else if is_a(&known().generator_class)? {
        raw_words(&rng.getattr(&known().bit_generator)?)?
    } else if is_a(&known().bit_generator_class)? {
        raw_words(rng)?
    } else {
        return seed_key("rng", rng);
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
