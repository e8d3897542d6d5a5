//! Walker's and Vose's construction, in O(n).

use std::hint::select_unpredictable as select;

use fearless_simd::prelude::*;

use crate::grid::Grid;

/// Turns the masses in `columns` into cells. `queue` is scratch space of the same length.
#[inline(always)]
pub fn build<S: Simd>(simd: S, grid: Grid, columns: &mut [u64], queue: &mut [u32]) {
    line_up(simd, columns, grid.height(), queue);
    level(grid, columns, queue);
}

/// Fills each short column from a tall one, both in index order; a tall one that turns short is
/// filled next. The masses add up exactly, so both kinds run out together.
#[inline(never)] // This loop needs every register.
fn level(grid: Grid, columns: &mut [u64], queue: &[u32]) {
    let (height, unit) = (grid.height(), grid.cell(1, 0));
    let (mut front, mut back) = (0, queue.len() - 1);
    let mut tall = queue[back] as usize;
    let mut left = columns[tall];
    while front < back {
        let (short, next_tall) = (queue[front] as usize, queue[back - 1] as usize);
        let (short_mass, next_mass) = (columns[short], columns[next_tall]);
        // Either `tall` fills `short`, or it is done giving and `next_tall` takes over.
        // Which it is falls like a coin, so nothing here may branch.
        let gives = left > height;
        let filled = select(gives, short, tall);
        tall = select(gives, tall, next_tall);
        let alias = select(left == height, filled, tall);
        columns[filled] = select(gives, short_mass, left).wrapping_mul(unit) | alias as u64;
        left = left.wrapping_sub(height).wrapping_add(select(gives, short_mass, next_mass));
        front += usize::from(gives);
        back -= usize::from(!gives);
    }
    columns[tall] = grid.cell(height, tall as u32);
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
