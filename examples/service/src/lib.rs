//! A loot service: Rust threads answer `GET /loot` from a table that Python swaps under load.

use std::sync::Arc;
use std::time::Instant;

use aliastable::bridge::{SharedStream, SharedTable};
use arc_swap::ArcSwap;
use axum::{Router, routing::get};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tokio::{net::TcpListener, runtime::Runtime};

/// A table and its items' names, which are swapped together.
struct Loot {
    table: SharedTable,
    names: Vec<String>,
}

impl Loot {
    fn new(table: SharedTable, names: Vec<String>) -> PyResult<Arc<Self>> {
        if names.len() != table.len() {
            return Err(PyValueError::new_err("names must be as long as the table"));
        }
        Ok(Arc::new(Self { table, names }))
    }
}

/// Serves on a free loopback port for as long as it lives.
#[pyclass(frozen)]
struct Service {
    loot: Arc<ArcSwap<Loot>>,
    #[pyo3(get)]
    port: u16,
    _workers: Runtime,
}

#[pymethods]
impl Service {
    #[new]
    fn new(table: SharedTable, names: Vec<String>, stream: SharedStream) -> PyResult<Self> {
        let loot = Arc::new(ArcSwap::new(Loot::new(table, names)?));
        let live = loot.clone();
        // Each request gets a clone of this closure, and so a handle of its own to the one stream.
        let answer = move || async move {
            let (loot, mut stream) = (live.load(), stream);
            loot.names[loot.table.draw(&mut stream)].clone()
        };

        let workers = Runtime::new()?;
        let listener = workers.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let port = listener.local_addr()?.port();
        workers
            .spawn(axum::serve(listener, Router::new().route("/loot", get(answer))).into_future());
        Ok(Self { loot, port, _workers: workers })
    }

    /// Requests under way finish on the old table, which is freed after the last of them.
    fn swap(&self, table: SharedTable, names: Vec<String>) -> PyResult<()> {
        self.loot.store(Loot::new(table, names)?);
        Ok(())
    }
}

/// Bulk draws, without the GIL.
#[pyfunction]
fn drops(
    py: Python,
    table: SharedTable,
    mut stream: SharedStream,
    count: u32,
) -> PyResult<Vec<u32>> {
    let mut draws = vec![0; count as usize];
    py.detach(|| table.fill(&mut stream, &mut draws))?;
    Ok(draws)
}

/// The seconds that a bulk call into a reused buffer takes, for the benchmark of the bridge.
#[pyfunction]
fn time_fill(table: SharedTable, mut stream: SharedStream, count: u32) -> PyResult<f64> {
    let mut draws = vec![1u32; count as usize];
    let start = Instant::now();
    table.fill(&mut stream, &mut draws)?;
    Ok(start.elapsed().as_secs_f64())
}

#[pymodule]
mod loot_service {
    #[pymodule_export]
    use super::{Service, drops, time_fill};
}
