//! What the machine offers: vector instructions, huge pages and prefetching.

use std::sync::OnceLock;

use bytemuck::Zeroable;
use fearless_simd::Level;

use crate::error::{Error, Result};

/// The best instruction set of this CPU, or the lower one that `ALIASTABLE_SIMD` names.
#[inline]
pub fn level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL
        .get_or_init(|| lower(Level::new(), &std::env::var("ALIASTABLE_SIMD").unwrap_or_default()))
}

fn lower(best: Level, limit: &str) -> Level {
    match limit {
        "baseline" => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        "avx2" => best.as_avx2().map_or(best, Level::Avx2),
        _ => best,
    }
}

/// Compiles an expression once for each instruction set and runs the one for [`level`].
/// Only what is inlined gains, hence the `#[inline(always)]` on everything that it calls.
macro_rules! vectorised {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!($crate::cpu::level(), $simd => $work)
    };
}
pub(crate) use vectorised;

/// `vec![0; len]`, but failure is an error and a large one gets huge pages.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map(with_huge_pages).map_err(|()| Error::OutOfMemory)
}

/// `Iterator::collect`, but failure is an error and a large result gets huge pages.
#[inline(always)]
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = Vec::new();
    collected.try_reserve_exact(items.len())?;
    let (mut collected, mut len) = (with_huge_pages(collected), 0);
    // `extend` is not always inlined, and would then miss the caller's instruction set.
    for (place, item) in collected.spare_capacity_mut().iter_mut().zip(items) {
        place.write(item);
        len += 1;
    }
    // SAFETY: the loop has written the first `len` items.
    unsafe { collected.set_len(len) };
    Ok(collected)
}

/// Huge pages spare a build most of its page faults, and a draw its TLB miss.
fn with_huge_pages<T>(items: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if items.capacity() * size_of::<T>() >= 1 << 21 {
        // A multiple of any size that ordinary pages have.
        let start = items.as_ptr().map_addr(|address| address.next_multiple_of(1 << 16));
        let bytes = items.as_ptr().wrapping_add(items.capacity()).addr() - start.addr();
        // SAFETY: this advice changes no byte of any page, and a refusal does no harm.
        unsafe { libc::madvise(start.cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
    items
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

#[cfg(all(test, target_arch = "x86_64", not(target_feature = "sse4.2")))]
#[test]
fn the_limit_lowers_the_level_and_never_raises_it() {
    let best = Level::new();
    assert!(lower(best, "baseline").as_sse4_2().is_none());
    assert!(lower(best, "avx2").as_avx512().is_none());
    assert_eq!(lower(best, "avx2").as_avx2().is_some(), best.as_avx2().is_some());
    assert!(lower(Level::baseline(), "avx2").as_avx2().is_none());
}
