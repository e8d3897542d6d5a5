//! A few draws from each of many narrow rows, with no tree: eight rows at a time, one in each lane.
//!
//! The rows of a tile take each step together, so that their random bits are made in bulk. A row
//! that meets a near-tie, or anything else unusual, is drawn from again on its own.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::OneShot;
use super::tiers::FLOOR;
use crate::cpu::vectorised;
use crate::error::Result;
use crate::output::Output;
use crate::stream::{Block, Cursor};
use crate::tree::{UNSURE, pick_eight, uniform};
use crate::weights::Weight;
use crate::weights::line::{Line, padded, transpose};
use crate::weights::logs::Exponential;

/// A running sum of so many weights is off by at most 2^-45 of their total: half of the margin.
const WIDEST: usize = 256;

/// With fewer, most lanes would be idle.
pub const FEWEST_ROWS: usize = 4;

/// The most rows in a tile, and the lines that their weights should fit.
const TILE: usize = 256;
const TILE_LINES: usize = 256;

/// The candidates between two looks at how much is barred, as in [`Dealer`](crate::tree::Dealer).
const ROUND: u64 = 8;

/// Fills the draws of the row with this number.
pub type Alone<'a> = &'a mut dyn FnMut(usize, Cursor, Output) -> Result<()>;

/// Whether `each` draws a row, in runs of so many `distinct` ones, are best made side by side.
pub fn suits<W>(batch: &OneShot<W>, each: usize, distinct: Option<usize>) -> bool {
    let fits = match distinct {
        None => batch.width <= WIDEST && each <= 32 && batch.width * each <= 8 * WIDEST,
        // A lane has a bit for each outcome, and a byte for each draw.
        Some(run_len) => batch.width <= 64 && run_len == each && each <= 8,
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
        let mut tile = Tile {
            width,
            weights: vec![Line::ZEROS; groups * width + 7],
            ends: vec![Line::ZEROS; groups * width],
            blocks: vec![[[0; 16]; 8]; groups],
            hands: Vec::new(),
            positions: Vec::new(),
        };
        let mut draws = vec![0; 8 * groups * each];
        for (done, out) in out.pieces(draws.len()) {
            let (at, rows) = (at.skip(done), out.len() / each);
            let (first_row, groups) = (at.done / each, rows.div_ceil(8));
            vectorised!(simd => for group in 0..groups {
                let weights = &mut tile.weights[group * width..][..width.next_multiple_of(8)];
                self.weigh_eight(simd, first_row + 8 * group, weights);
                add_up(simd, &weights[..width], &mut tile.ends[group * width..]);
            });
            match are_distinct {
                true => tile.deal(at, each, &mut draws[..8 * groups * each]),
                false => tile.draw(at, each, &mut draws[..8 * groups * each]),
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
    /// eights. Rows past the last count as zeros, and a row with a bad number gets a NaN.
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
        } else {
            for line in &*weights {
                are_allowed &= line.load(simd).simd_ge(0.0);
            }
        }
        weights[0] = Line(are_allowed.select(weights[0].load(simd), zeros + f64::NAN).to_array());
    }
}

/// Groups of eight rows, each with a line for each of its `width` outcomes.
struct Tile {
    width: usize,
    weights: Vec<Line>,
    /// The running sums of the weights.
    ends: Vec<Line>,
    blocks: Vec<[Block; 8]>,
    /// The groups that still need distinct draws, and the first position of each of their rows.
    hands: Vec<Hands>,
    positions: Vec<[u64; 8]>,
}

/// The distinct draws that the rows of a group have so far.
#[derive(Clone, Copy)]
struct Hands {
    /// A bit for each outcome that is drawn.
    marks: [u64; 8],
    /// A byte for each draw, the latest lowest. Every bit is set in a row that has given up.
    draws: [u64; 8],
    wanted: [u64; 8],
    group: usize,
}

impl Tile {
    /// Fills `draws` with `each` from every row.
    fn draw(&mut self, at: Cursor, each: usize, draws: &mut [u32]) {
        let blocks = &mut self.blocks[..draws.len() / each / 8];
        vectorised!(simd => for place in 0..each {
            let names = (0..8 * blocks.len()).map(|row| (at.position + (row * each + place) as u64, 0));
            at.key.fill_further(names, blocks.as_flattened_mut());
            let groups = self.ends.chunks_exact(self.width).zip(&*blocks);
            for ((ends, blocks), draws) in groups.zip(draws.chunks_exact_mut(8 * each)) {
                let items = pick(simd, ends, blocks).to_array().map(|item| item as u32);
                match each {
                    1 => draws.copy_from_slice(&items),
                    _ => (0..8).for_each(|lane| draws[lane * each + place] = items[lane]),
                }
            }
        });
    }

    /// The same for distinct draws, by the steps of [`Dealer`](crate::tree::Dealer).
    fn deal(&mut self, at: Cursor, each: usize, draws: &mut [u32]) {
        let Self { width, weights, ends, blocks, hands, positions } = self;
        vectorised!(simd => {
            for group in 0..draws.len() / each / 8 {
                hands.push(Hands { marks: [0; 8], draws: [0; 8], wanted: [each as u64; 8], group });
                positions.push(std::array::from_fn(|lane| at.position + ((8 * group + lane) * each) as u64));
            }
            let mut number = 0;
            while !hands.is_empty() {
                let names = positions.as_flattened().iter().map(|&position| (position, number));
                at.key.fill_further(names, blocks[..hands.len()].as_flattened_mut());
                number += 1;
                let mut open = 0;
                for place in 0..hands.len() {
                    let mut group = hands[place];
                    let ends = &mut ends[group.group * *width..][..*width];
                    group.keep(pick(simd, ends, &blocks[place]));
                    if number.is_multiple_of(ROUND) {
                        group.end_round(simd, &mut weights[group.group * *width..][..*width], ends);
                    }
                    (hands[open], positions[open]) = (group, positions[place]);
                    if u64x8::load_array(simd, group.wanted).simd_eq(0).all_true() {
                        group.lay_out(&mut draws[8 * group.group * each..][..8 * each]);
                    } else {
                        open += 1;
                    }
                }
                hands.truncate(open);
                positions.truncate(open);
            }
        });
    }
}

impl Hands {
    /// Keeps each row's candidate, if the row wants one and does not have it yet.
    #[inline(always)]
    fn keep<S: Simd>(&mut self, items: u64x8<S>) {
        let simd = items.token();
        let [marks, draws, wanted] = [self.marks, self.draws, self.wanted].map(
            #[inline(always)]
            |lanes| u64x8::load_array(simd, lanes),
        );
        let with_item = marks | u64x8::splat(simd, 1) << (items & 63);
        let is_kept = wanted.simd_ne(0) & with_item.simd_ne(marks);
        self.marks = with_item.to_array();
        self.draws = is_kept.select(draws << 8 | items, draws).to_array();
        self.wanted = is_kept.select(wanted - 1, wanted).to_array();
        self.give_up(simd, wanted.simd_ne(0) & items.simd_eq(u64::MAX));
    }

    /// Removes what is drawn from each row where it holds over half of the weight.
    #[inline(always)]
    fn end_round<S: Simd>(&mut self, simd: S, weights: &mut [Line], ends: &mut [Line]) {
        let (marks, zeros) = (u64x8::load_array(simd, self.marks), f64x8::splat(simd, 0.0));
        let (totals, mut barred) = (ends[ends.len() - 1].load(simd), zeros);
        for (outcome, line) in weights.iter().enumerate() {
            barred += (marks & 1 << outcome).simd_ne(0).select(line.load(simd), zeros);
        }
        let excess = barred - totals * 0.5;
        for (outcome, line) in weights.iter_mut().enumerate() {
            let is_removed = (marks & 1 << outcome).simd_ne(0) & excess.simd_gt(0.0);
            *line = Line(is_removed.select(zeros, line.load(simd)).to_array());
        }
        let is_clear =
            excess.abs().simd_gt(totals * 1e-13) & add_up(simd, weights, ends).simd_gt(2.0 * FLOOR);
        self.give_up(simd, u64x8::load_array(simd, self.wanted).simd_ne(0) & !is_clear);
    }

    #[inline(always)]
    fn give_up<S: Simd>(&mut self, simd: S, rows: fearless_simd::mask64x8<S>) {
        let zeros = u64x8::splat(simd, 0);
        self.draws = rows.select(!zeros, u64x8::load_array(simd, self.draws)).to_array();
        self.wanted = rows.select(zeros, u64x8::load_array(simd, self.wanted)).to_array();
    }

    #[inline(always)]
    fn lay_out(&self, draws: &mut [u32]) {
        let each = draws.len() / 8;
        for place in 0..each {
            for (lane, packed) in self.draws.iter().enumerate() {
                draws[lane * each + place] = (packed >> (8 * (each - 1 - place))) as i8 as u32;
            }
        }
    }
}

/// Writes the running sums of `weights` to `ends`, and returns the totals.
#[inline(always)]
fn add_up<S: Simd>(simd: S, weights: &[Line], ends: &mut [Line]) -> f64x8<S> {
    let mut totals = f64x8::splat(simd, 0.0);
    for (line, end) in weights.iter().zip(ends) {
        totals += line.load(simd);
        *end = Line(totals.to_array());
    }
    totals
}

/// The outcome that each row's block gives. Every bit is set where that is unsure.
#[inline(always)]
fn pick<S: Simd>(simd: S, ends: &[Line], blocks: &[Block; 8]) -> u64x8<S> {
    let totals = ends[ends.len() - 1].load(simd);
    let shares = f64x8::from_fn(
        simd,
        #[inline(always)]
        |lane| uniform(&blocks[lane]),
    );
    pick_eight(ends, shares * totals, totals)
}
