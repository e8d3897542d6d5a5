//! A Python urn.

use std::ffi::{CStr, c_void};
use std::fmt;

use pyo3::prelude::*;

use super::capsule::{Handle, Owner, import};
use super::fault::Reply;
use super::order::{Callback, Order};
use crate::error::Result;
use crate::memory::collect;
use crate::output::Integer;
use crate::stream::{Claim, NextPosition, Source, Sources, blocks_of};
use crate::weights::Weight;

/// A handle to a Python `Urn`, to be taken as an argument of a `#[pyfunction]`.
///
/// It reads, writes and draws by index, on the very urn that Python holds, and keeps it alive. Each
/// call sees one state. Python can add outcomes meanwhile, but remove none while a handle exists.
#[derive(Clone)]
#[repr(C)]
pub struct SharedUrn {
    owner: Owner,
    size: unsafe extern "C" fn(*const c_void) -> Size,
    weight: unsafe extern "C" fn(*const c_void, i64) -> Reply<f64>,
    set: unsafe extern "C" fn(*const c_void, usize, f64) -> Reply<()>,
    set_many:
        unsafe extern "C" fn(*const c_void, *const i64, usize, *const f64, usize) -> Reply<()>,
    draw: unsafe extern "C" fn(*const c_void, Callback<u64, Halves>) -> Reply<usize>,
    fill: unsafe extern "C" fn(*const c_void, bool, Order) -> Reply<()>,
}

#[repr(C)]
struct Size {
    len: usize,
    total: f64,
}

/// A further block, low half first.
#[repr(C)]
struct Halves(u64, u64);

impl SharedUrn {
    /// The number of outcomes.
    pub fn len(&self) -> usize {
        self.size().len
    }

    /// Whether there are no outcomes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of the weights.
    pub fn total(&self) -> f64 {
        self.size().total
    }

    /// One outcome's weight.
    ///
    /// # Errors
    /// [`Error::NoSuchOutcome`](crate::Error::NoSuchOutcome).
    #[inline]
    pub fn weight(&self, outcome: usize) -> Result<f64> {
        // SAFETY: each function was made for this owner.
        unsafe { (self.weight)(self.owner.pointer, outcome.saturate()) }.result()
    }

    /// As [`Urn::set`](crate::Urn::set).
    #[inline]
    pub fn set(&self, outcome: usize, weight: impl Weight) -> Result<()> {
        // SAFETY: as in `weight`.
        unsafe { (self.set)(self.owner.pointer, outcome, weight.to_f64()) }.result()
    }

    /// As [`Urn::set_many`](crate::Urn::set_many).
    pub fn set_many(&self, outcomes: &[impl Integer], weights: &[impl Weight]) -> Result<()> {
        let outcomes = collect(outcomes.iter().map(|outcome| outcome.saturate()))?;
        let (urn, weights) = (self.owner.pointer, collect(weights.iter().map(Weight::to_f64))?);
        // SAFETY: as in `weight`; and these are the parts of two slices.
        unsafe {
            (self.set_many)(urn, outcomes.as_ptr(), outcomes.len(), weights.as_ptr(), weights.len())
        }
        .result()
    }

    /// As [`Urn::draw`](crate::Urn::draw).
    #[inline]
    pub fn draw(&self, stream: &mut impl Source) -> Result<usize> {
        self.draw_next(stream)
    }

    /// As [`Urn::draw_rng`](crate::Urn::draw_rng). The generator runs while the urn is locked, and
    /// aborts the process if it panics.
    pub fn draw_rng(&self, rng: &mut (impl rand::Rng + ?Sized)) -> Result<usize> {
        self.draw_with(blocks_of(rng))
    }

    /// As [`Urn::fill`](crate::Urn::fill).
    pub fn fill<T: Integer>(&self, stream: &mut impl Sources, out: &mut [T]) -> Result<()> {
        // SAFETY: as in `weight`.
        Order::place(stream, out, |order| unsafe { (self.fill)(self.owner.pointer, false, order) })
    }

    /// As [`Urn::fill_distinct`](crate::Urn::fill_distinct).
    pub fn fill_distinct<T: Integer>(
        &self,
        stream: &mut impl Sources,
        out: &mut [T],
    ) -> Result<()> {
        // SAFETY: as in `weight`.
        Order::place(stream, out, |order| unsafe { (self.fill)(self.owner.pointer, true, order) })
    }

    #[inline(always)]
    pub(crate) fn draw_next(&self, stream: &mut impl Claim) -> Result<usize> {
        let mut next = NextPosition::of(stream);
        let draw = self.draw_with(|number| next.further(number));
        next.verdict().and(draw)
    }

    #[inline(always)]
    fn draw_with(&self, mut further: impl FnMut(u64) -> u128) -> Result<usize> {
        let mut halves = |number| {
            let block = further(number);
            Halves(block as u64, (block >> 64) as u64)
        };
        // SAFETY: as in `weight`.
        unsafe { (self.draw)(self.owner.pointer, Callback::new(&mut halves)) }.result()
    }

    #[inline]
    fn size(&self) -> Size {
        // SAFETY: as in `weight`.
        unsafe { (self.size)(self.owner.pointer) }
    }
}

// SAFETY: it is `#[repr(C)]`.
unsafe impl Handle for SharedUrn {
    const NAME: &'static CStr = c"aliastable.Urn";
    const VERSION: u32 = 1;
}

impl FromPyObject<'_, '_> for SharedUrn {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        import(&object)
    }
}

impl fmt::Debug for SharedUrn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedUrn").field("len", &self.len()).finish_non_exhaustive()
    }
}

#[cfg(feature = "python")]
pub use lender::Lend;

/// The side that has the urn.
#[cfg(feature = "python")]
mod lender {
    use std::slice::from_raw_parts;
    use std::sync::Arc;

    use super::*;
    use crate::error::Error;
    use crate::urn::{Rules, Urn, UrnDraws};

    /// An urn that threads share.
    pub trait Lend: Send + Sync + Sized + 'static {
        /// A short look, or one draw.
        fn read<T>(&self, look: impl FnOnce(&Urn) -> T) -> T;

        /// The present state, for long draws.
        fn snapshot(&self) -> Arc<Urn>;

        fn write(&self, change: impl FnOnce(&mut Urn) -> Result<()>) -> Result<()>;

        fn lend(self) -> SharedUrn {
            SharedUrn {
                owner: Owner::new(Arc::new(self)),
                size: size::<Self>,
                weight: weight::<Self>,
                set: set::<Self>,
                set_many: set_many::<Self>,
                draw: draw::<Self>,
                fill: fill::<Self>,
            }
        }
    }

    /// # Safety
    /// The pointer is that of a live owner which `lend` made of an `L`.
    unsafe fn lent<'a, L>(urn: *const c_void) -> &'a L {
        // SAFETY: the caller vouches for it.
        unsafe { &*urn.cast() }
    }

    unsafe extern "C" fn size<L: Lend>(urn: *const c_void) -> Size {
        // SAFETY: a handle passes its own owner.
        unsafe { lent::<L>(urn) }.read(|urn| Size { len: urn.len(), total: urn.total() })
    }

    unsafe extern "C" fn weight<L: Lend>(urn: *const c_void, outcome: i64) -> Reply<f64> {
        let look = |urn: &Urn| {
            let weight = usize::try_from(outcome).ok().and_then(|index| urn.weights().get(index));
            weight.copied().ok_or(Error::NoSuchOutcome { outcome, len: urn.len() })
        };
        // SAFETY: as in `size`.
        unsafe { lent::<L>(urn) }.read(look).into()
    }

    unsafe extern "C" fn set<L: Lend>(
        urn: *const c_void,
        outcome: usize,
        weight: f64,
    ) -> Reply<()> {
        // SAFETY: as in `size`.
        unsafe { lent::<L>(urn) }.write(|urn| urn.set(outcome, weight)).into()
    }

    unsafe extern "C" fn set_many<L: Lend>(
        urn: *const c_void,
        outcomes: *const i64,
        count: usize,
        weights: *const f64,
        len: usize,
    ) -> Reply<()> {
        // SAFETY: as in `size`; and the caller passes the parts of two slices.
        let (urn, outcomes, weights) = unsafe {
            (lent::<L>(urn), from_raw_parts(outcomes, count), from_raw_parts(weights, len))
        };
        urn.write(|urn| urn.set_many(outcomes, weights)).into()
    }

    unsafe extern "C" fn draw<L: Lend>(
        urn: *const c_void,
        mut further: Callback<u64, Halves>,
    ) -> Reply<usize> {
        let block = |number| {
            let Halves(low, high) = further.call(number);
            u128::from(high) << 64 | u128::from(low)
        };
        // SAFETY: as in `size`.
        unsafe { lent::<L>(urn) }.read(|urn| urn.draw_with(block)).into()
    }

    unsafe extern "C" fn fill<L: Lend>(
        urn: *const c_void,
        distinct: bool,
        order: Order,
    ) -> Reply<()> {
        // SAFETY: as in `size`.
        let (urn, count) = (unsafe { lent::<L>(urn) }.snapshot(), order.len());
        let rules =
            Rules { row_len: if distinct { count } else { 1 }, distinct, ..Rules::default() };
        UrnDraws::new(&urn, &rules, count).and_then(|draws| order.fill(&draws)).into()
    }
}
