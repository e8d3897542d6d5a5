//! Python's `RowTables`.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::Arc;

use pyo3::prelude::*;

use super::capsule::{Handle, Owner, import};
use super::fault::Reply;
use super::order::{Callback, Order};
use crate::error::Result;
use crate::memory::collect;
use crate::output::Integer;
use crate::rows::{Node2Vec, RowTables, Step, Walks};
use crate::sampler;
use crate::stream::{Field, Source, Sources, fields_of};

/// A handle to a Python `RowTables`, to be taken as an argument of a `#[pyfunction]`.
///
/// It keeps the tables alive after Python has dropped them. Clones share the tables.
#[derive(Clone)]
#[repr(C)]
pub struct SharedRows {
    owner: Owner,
    len: usize,
    draw:
        unsafe extern "C" fn(*const c_void, i64, Option<&i64>, Callback<Field, u64>) -> Reply<i64>,
    fill: unsafe extern "C" fn(*const c_void, *const i64, usize, Job, Order) -> Reply<()>,
}

/// What to draw for each row id, and how many draws that is.
#[repr(C, u32)]
enum Job<'a> {
    Steps { each: usize, empty: Option<&'a i64> },
    Walks { each: usize, p: f64, q: f64 },
}

impl SharedRows {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// As [`RowTables::draw`].
    pub fn draw(&self, stream: &mut impl Source, row: usize) -> Result<usize> {
        let (at, reader) = stream.reserve(1)?;
        let read = |field| reader.read(at.key, field, at.position);
        self.draw_with(row.saturate(), None, read).map(|draw| draw as usize)
    }

    /// As [`RowTables::draw_rng`]. A generator that panics here aborts the process.
    pub fn draw_rng(&self, rng: &mut (impl rand::Rng + ?Sized), row: usize) -> Result<usize> {
        self.draw_with(row.saturate(), None, fields_of(rng)).map(|draw| draw as usize)
    }

    /// As [`RowTables::fill`].
    pub fn fill<T: Integer>(
        &self,
        stream: &mut impl Sources,
        rows: &[impl Integer],
        empty: Option<i64>,
        out: &mut [T],
    ) -> Result<()> {
        let job = Job::Steps { each: sampler::each(rows.len(), out)?, empty: empty.as_ref() };
        self.order(stream, rows, job, out)
    }

    /// As [`RowTables::fill_walks`].
    pub fn fill_walks<T: Integer>(
        &self,
        stream: &mut impl Sources,
        starts: &[impl Integer],
        Node2Vec { p, q }: Node2Vec,
        out: &mut [T],
    ) -> Result<()> {
        self.order(
            stream,
            starts,
            Job::Walks { each: sampler::each(starts.len(), out)?, p, q },
            out,
        )
    }

    #[inline(always)]
    pub(crate) fn draw_with(
        &self,
        row: i64,
        empty: Option<i64>,
        mut read: impl FnMut(Field) -> u64,
    ) -> Result<i64> {
        // SAFETY: `draw` was made for this owner.
        unsafe { (self.draw)(self.owner.pointer, row, empty.as_ref(), Callback::new(&mut read)) }
            .result()
    }

    fn order<T: Integer>(
        &self,
        stream: &mut impl Sources,
        ids: &[impl Integer],
        job: Job,
        out: &mut [T],
    ) -> Result<()> {
        let ids = collect(ids.iter().map(|id| id.saturate()))?;
        // SAFETY: `fill` was made for this owner, and gets the parts of a slice.
        Order::place(stream, out, |order| unsafe {
            (self.fill)(self.owner.pointer, ids.as_ptr(), ids.len(), job, order)
        })
    }
}

impl From<RowTables> for SharedRows {
    fn from(tables: RowTables) -> Self {
        unsafe extern "C" fn draw(
            tables: *const c_void,
            row: i64,
            empty: Option<&i64>,
            mut read: Callback<Field, u64>,
        ) -> Reply<i64> {
            // SAFETY: the caller passes the live `RowTables` below.
            let (tables, empty) = (unsafe { &*tables.cast::<RowTables>() }, empty.copied());
            let draw = |()| tables.draw_with(row, empty, |field| read.call(field));
            tables.check_empty(empty).and_then(draw).into()
        }
        unsafe extern "C" fn fill(
            tables: *const c_void,
            ids: *const i64,
            count: usize,
            job: Job,
            order: Order,
        ) -> Reply<()> {
            // SAFETY: the caller passes the live `RowTables` below, and the parts of a slice.
            let (tables, ids) =
                unsafe { (&*tables.cast::<RowTables>(), std::slice::from_raw_parts(ids, count)) };
            Reply::from(match job {
                Job::Steps { each, empty } => {
                    order.fill(&Step { tables, ids, each, empty: empty.copied() })
                }
                Job::Walks { each, p, q } => Walks::new(tables, ids, each, Node2Vec { p, q })
                    .and_then(|walks| order.fill(&walks)),
            })
        }
        Self { len: tables.len(), owner: Owner::new(Arc::new(tables)), draw, fill }
    }
}

// SAFETY: it is `#[repr(C)]`.
unsafe impl Handle for SharedRows {
    const NAME: &'static CStr = c"aliastable.RowTables";
    const VERSION: u32 = 1;
}

impl FromPyObject<'_, '_> for SharedRows {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        import(&object)
    }
}

impl fmt::Debug for SharedRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedRows").field("len", &self.len).finish_non_exhaustive()
    }
}
