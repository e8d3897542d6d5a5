//! Allocations that grow with the input: they can fail, and their pages are worth some care.

mod store;

use bytemuck::Zeroable;

pub use store::{Mapping, Store};

use crate::error::{Error, Result};

pub const HUGE_PAGE: usize = 1 << 21;

/// `vec![0; len]`, but failure is an error and a large one gets huge pages.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map(with_huge_pages).map_err(|()| Error::OutOfMemory)
}

/// An empty vector with room for `len` items, as [`zeroed`] would allocate it.
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len)?;
    Ok(with_huge_pages(items))
}

/// `Iterator::collect`, but failure is an error and a large result gets huge pages.
#[inline(always)]
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let (mut items, mut len) = (items.into_iter(), 0);
    let mut collected = with_capacity(items.size_hint().0)?;
    // `extend` is not always inlined, and would then miss the caller's instruction set.
    for (place, item) in collected.spare_capacity_mut().iter_mut().zip(&mut items) {
        place.write(item);
        len += 1;
    }
    // SAFETY: the loop has written the first `len` items.
    unsafe { collected.set_len(len) };
    for item in items {
        collected.try_reserve(1)?;
        collected.push(item);
    }
    collected.shrink_to_fit();
    Ok(collected)
}

/// Huge pages spare a build most of its page faults, and a draw its TLB miss.
fn with_huge_pages<T>(items: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if items.capacity() * size_of::<T>() >= HUGE_PAGE {
        let end = items.as_ptr().wrapping_add(items.capacity());
        advise(items.as_ptr().cast(), end.addr(), libc::MADV_HUGEPAGE);
    }
    items
}

/// Maps the pages of `piece` in one go, where they lie too near an end of the new allocation
/// `whole` to be huge. That takes half as long as a fault for each.
#[cfg(feature = "python")]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn fault_in_small_pages(piece: &mut [u8], whole: &std::ops::Range<usize>) {
    #[cfg(target_os = "linux")]
    if whole.len() >= HUGE_PAGE {
        let (start, end) = (piece.as_ptr().addr(), piece.as_ptr_range().end.addr());
        let (first_huge, past_huge) =
            (whole.start.next_multiple_of(HUGE_PAGE), whole.end / HUGE_PAGE * HUGE_PAGE);
        for (start, end) in [(start, end.min(first_huge)), (start.max(past_huge), end)] {
            advise(piece.as_ptr().with_addr(start), end, libc::MADV_POPULATE_WRITE);
        }
    }
}

/// Gives the kernel advice that changes no byte, on the memory from `start` to the address `end`.
#[cfg(target_os = "linux")]
fn advise(start: *const u8, end: usize, advice: libc::c_int) {
    // A multiple of any size that ordinary pages have.
    let start = start.map_addr(|address| address.next_multiple_of(1 << 16));
    if start.addr() < end {
        // SAFETY: both kinds of advice that are passed here only map pages; a refusal does no harm.
        unsafe { libc::madvise(start.cast_mut().cast(), end - start.addr(), advice) };
    }
}
