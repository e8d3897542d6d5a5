//! The strongest known design, that of AliasTables.jl: a table padded to a power of two, a 16-byte
//! cell, one 64-bit xoshiro256++ word a draw, top bits for the column and a branch-free select.

use std::hint::select_unpredictable;

use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Cell {
    /// On the scale of the whole word, so that a draw need not mask off the column.
    threshold: u64,
    alias: u64,
}

pub struct Padded {
    cells: Vec<Cell>,
    shift: u32,
}

impl Padded {
    pub fn new(weights: &[f64]) -> Self {
        let len = weights.len().next_power_of_two().max(2);
        let shift = 64 - len.ilog2();
        let scale = len as f64 / weights.iter().sum::<f64>();
        let mut heights: Vec<f64> = weights.iter().map(|weight| weight * scale).collect();
        heights.resize(len, 0.0);

        let mut cells = with_huge_pages(len);
        cells.extend((0..len as u64).map(|alias| Cell { threshold: 0, alias }));
        let (mut short, mut tall): (Vec<_>, Vec<_>) = (0..len).partition(|&i| heights[i] < 1.0);
        while let (Some(column), Some(giver)) = (short.pop(), tall.pop()) {
            let own = (heights[column] * (1u64 << shift) as f64) as u64;
            cells[column] =
                Cell { threshold: ((column as u64) << shift) + own, alias: giver as u64 };
            heights[giver] -= 1.0 - heights[column];
            if heights[giver] < 1.0 { &mut short } else { &mut tall }.push(giver);
        }
        Self { cells, shift }
    }

    pub fn fill(&self, rng: &mut Xoshiro256PlusPlus, out: &mut [u64]) {
        // Compiled for the best instruction set, as the library is: BMI2 shortens this loop.
        fearless_simd::dispatch!(fearless_simd::Level::new(), _ => {
            // A copy of the generator stays in registers.
            let (mut local, cells, shift) = (rng.clone(), &self.cells[..], self.shift);
            for draw in out {
                let word = local.next_u64();
                let column = word >> shift;
                // SAFETY: `shift` leaves as many bits as index `cells`.
                let cell = unsafe { cells.get_unchecked(column as usize) };
                *draw = select_unpredictable(word < cell.threshold, column, cell.alias);
            }
            *rng = local;
        });
    }
}

/// An empty vector with room for `len` items, on huge pages where Linux grants them.
pub fn with_huge_pages<T>(len: usize) -> Vec<T> {
    let items = Vec::<T>::with_capacity(len);
    #[cfg(target_os = "linux")]
    // SAFETY: this advice changes no byte of any page.
    unsafe {
        let start = items.as_ptr().map_addr(|address| address & !4095);
        libc::madvise(start.cast_mut().cast(), len * size_of::<T>(), libc::MADV_HUGEPAGE);
    }
    items
}
