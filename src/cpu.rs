//! What the machine offers: vector instructions, huge pages and prefetching.

use std::sync::OnceLock;

use bytemuck::Zeroable;
use fearless_simd::Level;

use crate::error::{Error, Result};

/// The best instruction set of this CPU, or the lower one that `ALIASTABLE_SIMD` names.
#[inline]
pub fn level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_init(|| {
        let best = Level::new();
        match std::env::var("ALIASTABLE_SIMD").as_deref() {
            Ok("baseline") => Level::baseline(),
            #[cfg(target_arch = "x86_64")]
            Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
            _ => best,
        }
    })
}

/// Compiles an expression once for each instruction set and runs the one for [`level`].
/// Only what is inlined gains, hence the `#[inline(always)]` on everything that it calls.
macro_rules! vectorised {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!($crate::cpu::level(), $simd => $work)
    };
}
pub(crate) use vectorised;

/// `vec![0; len]`, but failure is an error, and a large one asks for huge pages: they spare
/// a build most of its page faults and a draw its TLB miss.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let items: Vec<T> = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)?;
    #[cfg(target_os = "linux")]
    if size_of_val(&items[..]) >= 1 << 21 {
        let start = items.as_ptr().map_addr(|address| address & !4095);
        let bytes = items.as_ptr_range().end.addr() - start.addr();
        // SAFETY: this advice changes no byte of any page, and a refusal does no harm.
        unsafe { libc::madvise(start.cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
    Ok(items)
}

/// `Iterator::collect` into memory from [`zeroed`].
#[inline(always)]
pub fn collect<T: Zeroable>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = zeroed(items.len())?;
    for (place, item) in collected.iter_mut().zip(items) {
        *place = item;
    }
    Ok(collected)
}

/// Starts loading `items[index]` into the cache. An index out of range does nothing.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast());
    }
}
