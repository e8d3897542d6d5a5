//! What the CPU offers: vector instructions and prefetching.

use std::sync::OnceLock;

use fearless_simd::Level;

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

/// Starts loading `items[index]` into the cache. An index out of range does nothing.
#[inline(always)]
#[allow(unused_variables, unused_unsafe)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    // SAFETY: a prefetch cannot fault, whatever the address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// The name of [`level`], by which tests confirm that `ALIASTABLE_SIMD` took hold.
#[cfg(feature = "python")]
pub fn level_name() -> String {
    format!("{:?}", level()).chars().take_while(char::is_ascii_alphanumeric).collect()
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
