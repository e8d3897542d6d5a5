//! The one table through which the extension calls the package's Python half, `aliastable._input`.

use std::sync::OnceLock;

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::numbers::Numbers;
use crate::python::process::exit;

type Any<'py> = Bound<'py, PyAny>;
type Optional<'py> = Option<Any<'py>>;
type Floats<'py> = Numbers<'py, f64>;

/// Declares a Rust function for each Python function of that name.
macro_rules! table {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        struct Functions {
            $($name: Py<PyAny>,)*
        }

        static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

        /// Fills the table. The package does so at import, so that no later call imports anything.
        #[pyfunction(name = "_connect")]
        pub fn connect(functions: &Bound<PyAny>) -> PyResult<()> {
            let find = |name| functions.get_item(name).map(Bound::unbind);
            let _ = FUNCTIONS.set(Functions { $($name: find(stringify!($name))?,)* });
            Ok(())
        }

        $(pub fn $name<'py>(py: Python<'py>, $($argument: $kind),*) -> PyResult<$result> {
            exit::guard();
            let functions = FUNCTIONS.get().expect("the package is imported");
            functions.$name.bind(py).call1(($($argument,)*))?.extract().map_err(Into::into)
        })*
    };
}

table! {
    distribution(weights: &Any<'py>, labels: Option<&Any<'py>>, log: bool)
        -> (Floats<'py>, Optional<'py>, bool);
    batch(weights: &Any<'py>, log: bool) -> (Floats<'py>, Optional<'py>);
    matrix(weights: &Any<'py>, indptr: Option<&Any<'py>>, indices: Option<&Any<'py>>, log: bool)
        -> (Floats<'py>, Option<Numbers<'py, i64>>, Optional<'py>);
    read_labels(labels: &Any<'py>, count: usize) -> Any<'py>;
    label_items(labels: Any<'py>) -> Bound<'py, PyTuple>;
    pack_labels(items: &Bound<'py, PyTuple>, dtype: &Bound<'py, PyArrayDescr>) -> Any<'py>;
    fit_labels(labels: Any<'py>, dtype: &Bound<'py, PyArrayDescr>)
        -> (Bound<'py, PyTuple>, Py<PyArrayDescr>);
    as_stored(label: &Any<'py>, stored: &Any<'py>) -> Optional<'py>;
    show(label: &Any<'py>) -> String;
    name_outcome(index: usize, label: Any<'py>) -> String;

    indices(name: &str, container: &Any<'py>) -> (Numbers<'py, i64>, Optional<'py>);
    uniforms(u: &Any<'py>) -> Floats<'py>;
    shares(u: &Any<'py>) -> Floats<'py>;
    setting(name: &str, value: &Any<'py>, is_whole: bool) -> (Floats<'py>, Optional<'py>);
    names(argument: &Any<'py>) -> (Any<'py>, bool, Optional<'py>);
    check_paired(name: &str, keys: &Any<'py>, other_name: &str, other_keys: &Any<'py>) -> Any<'py>;

    subscript(key: &Any<'py>, has_labels: bool) -> (Any<'py>, Option<Vec<usize>>, Optional<'py>);
    exclusions(exclude: &Any<'py>, count: usize, by_label: bool)
        -> (Any<'py>, Optional<'py>, Optional<'py>);
    marked(name: &str, mask: &Any<'py>, keys: Option<&Any<'py>>, count: usize, labels: Optional<'py>)
        -> Numbers<'py, i64>;
    new_weights(value: &Any<'py>) -> (Floats<'py>, Optional<'py>);
    check_written(keys: Any<'py>, subscript_keys: Option<&Any<'py>>, written: Any<'py>) -> Any<'py>;
    check_brought(weights: &Any<'py>, labels: Any<'py>, are_misleading: bool) -> Any<'py>;
    check_columns(labels: Any<'py>) -> Any<'py>;

    plot(table: &Any<'py>, ax: Option<&Any<'py>>) -> Any<'py>;
}
