//! How the side that draws gets its random bits from the side that calls.

use std::ffi::c_void;
use std::marker::PhantomData;

use super::fault::Reply;
use crate::error::{Error, Result};
use crate::output::{Integer, Output, Range};
use crate::sampler::{self, Sampler};
use crate::stream::{Bits, Block, Cursor, Key, Sources, Stretches};
use crate::threads;

/// A closure that the other side can call. `A` and `R` are types that C has.
///
/// One that panics aborts the process, since a panic cannot cross the C ABI.
#[repr(C)]
pub struct Callback<'a, A, R> {
    pub function: unsafe extern "C" fn(*mut c_void, A) -> R,
    pub state: *mut c_void,
    closure: PhantomData<&'a mut ()>,
}

impl<'a, A, R> Callback<'a, A, R> {
    #[inline(always)]
    pub fn new<F: FnMut(A) -> R>(closure: &'a mut F) -> Self {
        unsafe extern "C" fn call<A, R, F: FnMut(A) -> R>(closure: *mut c_void, argument: A) -> R {
            // SAFETY: this is the pointer given below, which stays borrowed.
            unsafe { (*closure.cast::<F>())(argument) }
        }
        let state = std::ptr::from_mut(closure).cast();
        Self { function: call::<A, R, F>, state, closure: PhantomData }
    }

    #[inline(always)]
    pub fn call(&mut self, argument: A) -> R {
        // SAFETY: `function` was made for this state.
        unsafe { (self.function)(self.state, argument) }
    }
}

/// Bulk draws that are asked for: where they go, and a way to their positions.
#[repr(C)]
pub struct Order<'a> {
    out: *mut u8,
    bytes: usize,
    width: usize,
    is_signed: bool,
    claim: Callback<'a, Request, Grant>,
}

#[repr(C)]
struct Request {
    count: usize,
    run_len: usize,
}

/// The keys of `streams` streams, and `each` positions of each. A refusal has null for the keys.
#[repr(C)]
struct Grant {
    keys: *const Block,
    streams: usize,
    first: u64,
    each: usize,
}

impl Order<'_> {
    /// Has `send` pass on an order for the draws in `out`.
    pub fn place<T: Integer>(
        sources: &mut impl Sources,
        out: &mut [T],
        send: impl FnOnce(Order) -> Reply<()>,
    ) -> Result<()> {
        let (mut sources, mut refusal, mut only_key) = (Some(sources), Ok(()), [[0; 16]]);
        let mut claim = |Request { count, run_len }| {
            let at = sources.take().expect("an order is filled once").claim(count, run_len);
            let Stretches { keys, first, each } = match at.map(|at| (at.key, at.position)) {
                Ok((Bits::Many(stretches), _)) => stretches,
                Ok((Bits::One(key), first)) => {
                    only_key = [key.bytes()];
                    Stretches { keys: &only_key, first, each: count }
                }
                Err(error) => {
                    refusal = Err(error);
                    return Grant { keys: std::ptr::null(), streams: 0, first: 0, each: 0 };
                }
            };
            Grant { keys: keys.as_ptr(), streams: keys.len(), first, each }
        };
        let Output { bytes, width } = Output::new(out);
        let (out, bytes, is_signed) = (bytes.as_mut_ptr(), bytes.len(), T::RANGE.signed);
        let reply = send(Order { out, bytes, width, is_signed, claim: Callback::new(&mut claim) });
        refusal.and(reply.result())
    }

    /// The draws that are asked for.
    pub fn len(&self) -> usize {
        self.bytes / self.width
    }

    pub fn fill(mut self, sampler: &dyn Sampler) -> Result<()> {
        sampler.check(Range { bytes: self.width, signed: self.is_signed })?;
        let request = Request { count: self.len(), run_len: sampler.run_len() };
        let Grant { keys, streams, first, each } = self.claim.call(request);
        if keys.is_null() {
            return Err(Error::Interrupted);
        }
        // SAFETY: `place` made both from slices, which stay borrowed while the order lives.
        let (keys, bytes) = unsafe {
            (
                std::slice::from_raw_parts(keys, streams),
                std::slice::from_raw_parts_mut(self.out, self.bytes),
            )
        };
        let only_key = if let [key] = keys { Some(Key::new(*key)) } else { None };
        let at = match &only_key {
            Some(key) => Cursor::new(key, first),
            None => {
                Cursor { key: Bits::Many(Stretches { keys, first, each }), position: 0, done: 0 }
            }
        };
        let out = Output { bytes, width: self.width };
        sampler::spread(sampler, at, out, threads::ONE, &|at, out| sampler.fill_at(at, out))
    }
}
