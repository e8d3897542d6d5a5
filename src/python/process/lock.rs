//! A lock for any thread, with or without the GIL, that a forked child finds free.
//!
//! Taking it is one atomic operation and leaving it is none, since compiled loops do so for every
//! write. A fork first takes every lock, so the child finds each value whole. That needs no list
//! of them, since all values share a fixed set of latches.
//!
//! A holder must not run Python code, wait for the GIL, or take another of these locks.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use pyo3::prelude::*;

/// How long a thread sleeps between two looks at what it waits for.
pub const NAP: Duration = Duration::from_micros(20);

/// So many that two busy values seldom share one.
static LATCHES: [Latch; 512] = [const { Latch::new() }; 512];

/// In a cache line of its own.
#[repr(align(64))]
struct Latch {
    is_held: AtomicBool,
    /// A thread has waited for long, so others stand back.
    is_wanted: AtomicBool,
}

impl Latch {
    const fn new() -> Self {
        Self { is_held: AtomicBool::new(false), is_wanted: AtomicBool::new(false) }
    }

    #[inline(always)]
    fn try_take(&self) -> bool {
        !self.is_wanted.load(Relaxed) && !self.is_held.swap(true, Acquire)
    }

    #[inline(always)]
    fn take(&self) {
        if !self.try_take() {
            self.wait();
        }
    }

    #[cold]
    fn wait(&self) {
        for naps in 0u64.. {
            let insists = naps >= 10;
            self.is_wanted.fetch_or(insists, Relaxed);
            for _ in 0..100 {
                let may_try = insists || !self.is_wanted.load(Relaxed);
                if may_try && !self.is_held.load(Relaxed) && !self.is_held.swap(true, Acquire) {
                    self.is_wanted.fetch_and(!insists, Relaxed);
                    return;
                }
                std::hint::spin_loop();
            }
            std::thread::sleep(NAP);
        }
    }
}

/// Before a fork.
#[cfg(unix)]
pub(super) fn take_all() {
    LATCHES.iter().for_each(Latch::take);
}

/// After it, on both sides.
#[cfg(unix)]
pub(super) fn release_all() {
    for latch in &LATCHES {
        latch.is_wanted.store(false, Relaxed);
        latch.is_held.store(false, Release);
    }
}

pub struct Lock<T> {
    latch: &'static Latch,
    value: UnsafeCell<T>,
}

// SAFETY: only the one thread that holds the latch reaches the value.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T: Send> Lock<T> {
    pub fn new(value: T) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        Self { latch: &LATCHES[MADE.fetch_add(1, Relaxed) % LATCHES.len()], value: value.into() }
    }

    #[inline(always)]
    pub fn try_lock(&self) -> Option<Held<'_, T>> {
        self.latch.try_take().then(|| Held(self, PhantomData))
    }

    #[inline(always)]
    pub fn lock(&self) -> Held<'_, T> {
        self.latch.take();
        Held(self, PhantomData)
    }

    /// The same, but Python's other threads run while this one waits for the present holder.
    #[inline(always)]
    pub fn lock_attached(&self, py: Python) -> Held<'_, T> {
        self.try_lock().unwrap_or_else(|| {
            super::exit::guard();
            py.detach(|| drop(self.lock()));
            self.lock()
        })
    }
}

/// It lends the value as a `&mut T` does, so threads may share it only if they may share that.
pub struct Held<'a, T>(&'a Lock<T>, PhantomData<&'a mut T>);

impl<T> Deref for Held<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this holds the latch.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Held<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this holds the latch.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Held<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.latch.is_held.store(false, Release);
    }
}
