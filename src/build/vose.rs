//! Walker's and Vose's construction, in O(n).
//!
//! A column is *short* if its mass is below a column's height, and otherwise *tall*. The plain
//! algorithm is:
//!
//! ```text
//! for each tall column, in index order:
//!     while it has more than a column's height left:
//!         top up the next short column from it, and become that one's alias
//!     if it is now short itself, the next tall column tops it up first
//! ```
//!
//! The masses add up exactly, so both kinds run out together. [`line_up`] finds the two orders,
//! and [`level`] and [`pour`] are that loop without and with branches.

use std::hint::select_unpredictable as select;

use fearless_simd::prelude::*;

use crate::grid::Grid;

/// Turns the masses in `columns` into cells. `queue` is scratch space of the same length.
#[inline(always)]
pub fn build<S: Simd>(simd: S, grid: Grid, columns: &mut [u64], queue: &mut [u32]) {
    line_up(simd, columns, grid.height(), queue);
    let mut waiting = &queue[..];
    while let [.., _, tall] = *waiting {
        waiting = match columns[tall as usize] >= towering(grid) {
            true => pour(grid, columns, waiting),
            false => level(grid, columns, waiting),
        };
    }
    columns[waiting[0] as usize] = grid.cell(grid.height(), waiting[0]);
}

/// A mass that is sure to fill several short columns in a row.
#[inline(always)]
fn towering(grid: Grid) -> u64 {
    grid.height().saturating_mul(6)
}

/// Fills columns until one is left or a towering one is next to give. Returns those unfilled.
#[inline(never)] // This loop needs every register.
fn level<'a>(grid: Grid, columns: &mut [u64], waiting: &'a [u32]) -> &'a [u32] {
    let height = grid.height();
    let (mut front, mut back) = (0, waiting.len() - 1);
    let mut tall = waiting[back] as usize;
    let mut left = columns[tall];
    while front < back && left < towering(grid) {
        let (short, next_tall) = (waiting[front] as usize, waiting[back - 1] as usize);
        let (short_mass, next_mass) = (columns[short], columns[next_tall]);
        // Either `tall` fills `short`, or it is done giving and `next_tall` takes over.
        // Which it is falls like a coin, so nothing here may branch.
        let gives = left > height;
        let filled = select(gives, short, tall);
        tall = select(gives, tall, next_tall);
        let alias = select(left == height, filled, tall);
        columns[filled] = grid.cell(select(gives, short_mass, left), alias as u32);
        left = left.wrapping_sub(height).wrapping_add(select(gives, short_mass, next_mass));
        front += usize::from(gives);
        back -= usize::from(!gives);
    }
    columns[tall] = left;
    &waiting[front..=back]
}

/// The same steps while one tall column gives, which is where a heavy tail spends most of them.
/// Here a branch predicts well and is three times as fast.
#[inline(always)]
fn pour<'a>(grid: Grid, columns: &mut [u64], mut waiting: &'a [u32]) -> &'a [u32] {
    let tall = waiting[waiting.len() - 1];
    let mut left = columns[tall as usize];
    while left > grid.height() {
        let short = &mut columns[waiting[0] as usize];
        left -= grid.height() - *short;
        *short = grid.cell(*short, tall);
        waiting = &waiting[1..];
    }
    columns[tall as usize] = left;
    waiting
}

/// Lists the short columns from the front of `queue` and the tall ones from its back.
#[inline(always)]
fn line_up<S: Simd>(simd: S, masses: &[u64], height: u64, queue: &mut [u32]) {
    let (lanes, mut front, mut back) = (S::u32s::LEN, 0, queue.len());
    // Whole vectors are stored at both ends, so stop while the gap still holds two.
    let vectors = (masses.len() / lanes).saturating_sub(1);
    let mut columns = S::u32s::from_fn(simd, |lane| lane as u32);
    for masses in masses.chunks_exact(lanes).take(vectors) {
        let (low, high) = masses.split_at(lanes / 2);
        let short = S::u64s::from_slice(simd, low).simd_lt(height).to_bitmask()
            | S::u64s::from_slice(simd, high).simd_lt(height).to_bitmask() << (lanes / 2);
        let is_short = S::mask32s::from_bitmask(simd, short);
        columns.compress(is_short).store_slice(&mut queue[front..front + lanes]);
        columns.compress(!is_short).reverse().store_slice(&mut queue[back - lanes..back]);
        front += short.count_ones() as usize;
        back -= lanes - short.count_ones() as usize;
        columns += lanes as u32;
    }
    for (column, &mass) in masses.iter().enumerate().skip(vectors * lanes) {
        (queue[front], queue[back - 1]) = (column as u32, column as u32);
        front += usize::from(mass < height);
        back -= usize::from(mass >= height);
    }
}
