//! A few draws from each of many narrow rows, with no tree: eight rows at a time, one in each lane.
//!
//! The rows of a tile take each step together, so that their random bits are made in bulk. A row
//! that meets a near-tie, or anything else unusual, is drawn from again on its own.

use fearless_simd::{f64x8, prelude::*};

use super::OneShot;
use super::hands::{self, Deck};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::output::Output;
use crate::stream::Cursor;
use crate::tree::{UNSURE, pick_eight};
use crate::weights::Weight;
use crate::weights::line::{Line, padded, transpose};
use crate::weights::logs::Exponential;

/// A running sum of so many weights is off by at most 2^-45 of their total: half of the margin.
const WIDEST: usize = 256;

/// With fewer, most lanes would be idle.
pub const FEWEST_ROWS: usize = 4;

/// The most rows in a tile, and the lines that their weights should fit.
const TILE: usize = 128;
const TILE_LINES: usize = 256;

/// A block of random bits for each row of a group, aligned.
pub type EightBlocks = [Line; 2];

/// Fills the draws of the row with this number.
pub type Alone<'a> = &'a mut dyn FnMut(usize, Cursor, Output) -> Result<()>;

/// Whether `each` draws a row, in runs of so many `distinct` ones, are best made side by side.
pub fn suits<W>(batch: &OneShot<W>, each: usize, distinct: Option<usize>) -> bool {
    let fits = match distinct {
        None => batch.width <= WIDEST && each <= 32 && batch.width * each <= 8 * WIDEST,
        Some(run_len) => batch.width <= hands::WIDEST && run_len == each && each <= hands::LONGEST,
    };
    fits && !batch.decoding.iter().any(|settings| settings.cuts(batch.width))
}

impl<W: Weight> OneShot<'_, W> {
    pub(super) fn fill_side_by_side(
        &self,
        each: usize,
        are_distinct: bool,
        at: Cursor,
        out: Output,
        alone: Alone,
    ) -> Result<()> {
        let width = self.width;
        let groups = (TILE_LINES / width).clamp(1, TILE / 8).min((out.len() / each).div_ceil(8));
        // Each group of eight rows has a line for each outcome.
        let (mut ends, mut deck) = (vec![Line::ZEROS; groups * width + 7], Deck::default());
        let mut blocks = vec![[Line::ZEROS; 2]; groups];
        let mut draws = vec![0; 8 * groups * each];
        for (done, out) in out.pieces(draws.len()) {
            let (at, rows) = (at.skip(done), out.len() / each);
            let (first_row, groups) = (at.done / each, rows.div_ceil(8));
            deck.weights.resize(if are_distinct { groups * width } else { 0 }, Line::ZEROS);
            vectorised!(simd => for group in 0..groups {
                let lines = &mut ends[group * width..][..width.next_multiple_of(8)];
                self.weigh_eight(simd, first_row + 8 * group, lines);
                if are_distinct {
                    // Adding zero keeps this from becoming a call of `memcpy`, which costs more.
                    for (own, line) in deck.weights[group * width..][..width].iter_mut().zip(&*lines) {
                        *own = Line((line.load(simd) + 0.0).to_array());
                    }
                }
                add_up(simd, &mut lines[..width]);
            });
            let (ends, padded_draws) =
                (&mut ends[..groups * width], &mut draws[..8 * groups * each]);
            match are_distinct {
                true => deck.deal(ends, at, each, padded_draws),
                false => draw(ends, &mut blocks[..groups], at, padded_draws),
            }
            let draws = &mut draws[..out.len()];
            if vectorised!(_ => draws.iter().fold(false, |any, &draw| any | (draw == UNSURE))) {
                for (place, draws) in draws.chunks_mut(each).enumerate() {
                    if draws.contains(&UNSURE) {
                        alone(first_row + place, at.skip(place * each), Output::new(draws))?;
                    }
                }
            }
            vectorised!(_ => out.store(draws));
        }
        Ok(())
    }

    /// Puts the weights of each outcome of eight rows in a line of `weights`, which is in whole
    /// eights. Rows past the last count as zeros, and a row with a bad logarithm gets a NaN.
    #[inline(always)]
    fn weigh_eight<S: Simd>(&self, simd: S, first_row: usize, weights: &mut [Line]) {
        let zeros = f64x8::splat(simd, 0.0);
        for (first, eight) in
            (first_row * self.width..).step_by(8).zip(weights.as_chunks_mut::<8>().0)
        {
            let mut rows = [zeros; 8];
            for (lane, row) in rows.iter_mut().enumerate() {
                let numbers = self.weights.get(first + lane * self.width..).unwrap_or(&[]);
                *row = padded(simd, numbers, 8, 0.0);
            }
            for (line, outcome) in eight.iter_mut().zip(&transpose(rows)) {
                *line = Line(outcome.to_array());
            }
        }
        let (weights, mut are_allowed) = (&mut weights[..self.width], zeros.simd_eq(0.0));
        if !self.decoding.is_empty() {
            let temperature =
                |lane| self.settings(first_row + lane).map_or(1.0, |row| row.temperature);
            let temperatures = f64x8::from_fn(simd, temperature);
            for logs in &mut *weights {
                *logs = Line((logs.load(simd) / temperatures).to_array());
            }
        }
        if self.scale.is_log() {
            let mut greatest = weights[0].load(simd);
            for logs in &*weights {
                greatest = greatest.max(logs.load(simd));
                are_allowed &= logs.load(simd).simd_lt(f64::INFINITY);
            }
            Exponential::new(greatest).apply(bytemuck::cast_slice_mut(weights));
            weights[0] =
                Line(are_allowed.select(weights[0].load(simd), zeros + f64::NAN).to_array());
        }
    }
}

/// Fills `draws` with as many from every row. `blocks` is scratch space for each group.
fn draw(ends: &[Line], blocks: &mut [EightBlocks], at: Cursor, draws: &mut [u32]) {
    let (width, each) = (ends.len() / blocks.len(), draws.len() / blocks.len() / 8);
    vectorised!(simd => for place in 0..each {
        let names = (0..8 * blocks.len()).map(|row| (at.position + (row * each + place) as u64, 0));
        at.key.fill_further(names, bytemuck::cast_slice_mut(blocks));
        let groups = ends.chunks_exact(width).zip(&*blocks);
        for ((ends, blocks), draws) in groups.zip(draws.chunks_exact_mut(8 * each)) {
            let totals = ends[width - 1].load(simd);
            let items = pick_eight(ends, targets(blocks, totals), totals).to_array();
            match each {
                1 => draws.copy_from_slice(&items.map(|item| item as u32)),
                _ => (0..8).for_each(|lane| draws[lane * each + place] = items[lane] as u32),
            }
        }
    });
}

/// Replaces weights by their running sums, and returns the totals. A negative weight, which another
/// thread must have written, makes its total NaN.
#[inline(always)]
pub fn add_up<S: Simd>(simd: S, lines: &mut [Line]) -> f64x8<S> {
    let [mut totals, mut least] = [f64x8::splat(simd, 0.0); 2];
    for line in &mut *lines {
        (totals, least) = (totals + line.load(simd), least.min(line.load(simd)));
        *line = Line(totals.to_array());
    }
    totals = least.simd_lt(0.0).select(f64x8::splat(simd, f64::NAN), totals);
    lines[lines.len() - 1] = Line(totals.to_array());
    totals
}

/// Each row's [`uniform`](crate::tree::uniform) share of its total.
#[inline(always)]
pub fn targets<S: Simd>([front, back]: &EightBlocks, totals: f64x8<S>) -> f64x8<S> {
    let simd = totals.token();
    let bits = front.load(simd).to_bits().unzip_high(back.load(simd).to_bits());
    let bits = if cfg!(target_endian = "big") { bits.swap_bytes() } else { bits };
    (f64x8::from_bits(bits >> 12 | 1f64.to_bits()) - 1.0) * totals
}
