//! A loot service: Rust threads answer `GET /loot` from a table that Python swaps under load, and
//! `GET /advert` from an urn that Python reweights.

use std::sync::Arc;
use std::time::Instant;

use aliastable::Node2Vec;
use aliastable::bridge::{SharedRows, SharedStream, SharedTable, SharedUrn};
use arc_swap::ArcSwap;
use axum::{Router, http::StatusCode, routing::get};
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
    #[pyo3(signature = (table, names, stream, adverts = None))]
    fn new(
        table: SharedTable,
        names: Vec<String>,
        stream: SharedStream,
        adverts: Option<SharedUrn>,
    ) -> PyResult<Self> {
        let loot = Arc::new(ArcSwap::new(Loot::new(table, names)?));
        let live = loot.clone();
        let mut routes = Router::new();
        if let Some(adverts) = adverts {
            let mut stream = stream.clone();
            // The urn is Python's own, so a write there holds for the very next request.
            let answer = move || async move {
                let advert = adverts.draw(&mut stream).map_err(|_| StatusCode::NO_CONTENT);
                advert.map(|index| index.to_string())
            };
            routes = routes.route("/advert", get(answer));
        }
        // Each request gets a clone of this closure, and so a handle of its own to the one stream.
        let answer = move || async move {
            let (loot, mut stream) = (live.load(), stream);
            loot.names[loot.table.draw(&mut stream)].clone()
        };

        let workers = Runtime::new()?;
        let listener = workers.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let port = listener.local_addr()?.port();
        workers.spawn(axum::serve(listener, routes.route("/loot", get(answer))).into_future());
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

/// Takes `count` different outcomes out of an urn, and gives each with the weight that it had.
#[pyfunction]
fn deal(urn: SharedUrn, mut stream: SharedStream, count: usize) -> PyResult<Vec<(usize, f64)>> {
    let mut hand = vec![0; count];
    urn.fill_distinct(&mut stream, &mut hand)?;
    let dealt = hand.iter().map(|&index| Ok((index, urn.weight(index)?))).collect();
    urn.set_many(&hand, &vec![0; count])?;
    dealt
}

/// Each user's advert, which does not depend on who else is asked for.
#[pyfunction]
fn adverts_for(urn: SharedUrn, stream: SharedStream, users: Vec<u64>) -> PyResult<Vec<u32>> {
    let mut adverts = vec![0; users.len()];
    urn.fill(&mut stream.child("adverts").children(users)?, &mut adverts)?;
    Ok(adverts)
}

/// A walk of `length` nodes on a graph.
#[pyfunction]
fn stroll(
    graph: SharedRows,
    mut stream: SharedStream,
    start: u32,
    length: usize,
) -> PyResult<Vec<i64>> {
    let mut walk = vec![0; length];
    graph.fill_walks(&mut stream, &[start], Node2Vec::default(), &mut walk)?;
    Ok(walk)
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
    use super::{Service, adverts_for, deal, drops, stroll, time_fill};
}
