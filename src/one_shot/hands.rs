//! Distinct draws from narrow rows, eight rows at a time, by the steps of [`Dealer`](crate::tree::Dealer).

use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};

use super::narrow::{EightBlocks, add_up, targets};
use super::tiers::FLOOR;
use crate::cpu::vectorised;
use crate::stream::Cursor;
use crate::weights::line::Line;

/// A lane has a bit for each outcome, and a byte for each draw with one to spare.
pub const WIDEST: usize = 64;
pub const LONGEST: usize = 7;

/// The candidates between two looks at how much is barred.
const ROUND: usize = 8;

/// As a share of the total, more than the rounding of any sum here and than a tree's margin.
const MARGIN: f64 = 1e-13;

/// In place of an outcome.
const UNSURE: u64 = u64::MAX;

/// Room to deal one tile after another.
#[derive(Default)]
pub struct Deck {
    /// The weights that are still in each pool.
    pub weights: Vec<Line>,
    /// The groups that still need draws, and the first position of each of their rows.
    open: Vec<Hands>,
    positions: Vec<[u64; 8]>,
    blocks: Vec<EightBlocks>,
}

impl Deck {
    /// Fills `draws` with `each` from every row. `ends` are the running sums of the weights.
    pub fn deal(&mut self, ends: &mut [Line], at: Cursor, each: usize, draws: &mut [u32]) {
        let (Self { weights, open, positions, blocks }, groups) = (self, draws.len() / each / 8);
        let (width, mut number) = (weights.len() / groups, 0);
        blocks.resize(ROUND * groups, [Line::ZEROS; 2]);
        vectorised!(simd => {
            for group in 0..groups {
                let first = at.position + (8 * group * each) as u64;
                open.push(Hands { marks: [0; 8], draws: [0; 8], used: [0; 8], group });
                positions.push(std::array::from_fn(|lane| first + (lane * each) as u64));
            }
            while !open.is_empty() {
                // A round begins with the fewest candidates that could do, or with all for a pair.
                let count = match (number % ROUND, number) {
                    (0, 0) if each == 2 => ROUND,
                    (0, 0) => each,
                    (0, _) => each - 1,
                    (done, _) => ROUND - done,
                };
                let (groups, mut still_open) = (open.len(), 0);
                for blocks in blocks.chunks_exact_mut(groups).take(count) {
                    let names = positions.as_flattened().iter().map(|&at| (at, number as u64));
                    at.key.fill_further(names, bytemuck::cast_slice_mut(blocks));
                    number += 1;
                }
                // Each step has a loop of its own, so that the groups' waits overlap.
                if each == 2 && number == ROUND {
                    for (place, (hands, ends)) in open.iter_mut().zip(ends.chunks_exact(width)).enumerate() {
                        hands.take_a_pair(simd, ends, &blocks[place..], groups);
                    }
                } else {
                    for blocks in blocks.chunks_exact(groups).take(count) {
                        for (hands, blocks) in open.iter_mut().zip(blocks) {
                            let ends = &ends[hands.group * width..][..width];
                            hands.keep(Pick::of(ends, targets(blocks, ends[width - 1].load(simd))).items);
                        }
                    }
                }
                for place in 0..groups {
                    let hands = &mut open[place];
                    if u64x8::load_array(simd, hands.used).simd_ge(8 * each as u64).all_true() {
                        let draws = &mut draws[8 * each * hands.group..];
                        match each {
                            // With a constant length, the pairs are stored in one move.
                            2 => hands.lay_out(simd, &mut draws[..16]),
                            _ => hands.lay_out(simd, &mut draws[..8 * each]),
                        }
                        continue;
                    } else if number.is_multiple_of(ROUND) {
                        let own = hands.group * width..(hands.group + 1) * width;
                        hands.end_round(simd, &mut weights[own.clone()], &mut ends[own]);
                    }
                    (open[still_open], positions[still_open]) = (open[place], positions[place]);
                    still_open += 1;
                }
                open.truncate(still_open);
                positions.truncate(still_open);
            }
        });
    }
}

/// The outcome that holds each row's target, and the stretch of targets that surely give it.
struct Pick<S: Simd> {
    items: u64x8<S>,
    low: f64x8<S>,
    high: f64x8<S>,
}

impl<S: Simd> Pick<S> {
    #[inline(always)]
    fn of(ends: &[Line], targets: f64x8<S>) -> Self {
        let simd = targets.token();
        let (mut items, mut low, mut high) =
            (u64x8::splat(simd, 0), f64x8::splat(simd, 0.0), ends[0].load(simd));
        for (outcome, (start, end)) in (1..).zip(ends.iter().zip(&ends[1..])) {
            let is_passed = start.load(simd).simd_le(targets);
            items = is_passed.select(u64x8::splat(simd, outcome), items);
            (low, high) =
                (is_passed.select(start.load(simd), low), is_passed.select(end.load(simd), high));
        }
        // Subnormal numbers have too few digits for any margin.
        let margin = (ends[ends.len() - 1].load(simd) * MARGIN).max(f64::MIN_POSITIVE);
        let pick = Self { items, low: low + margin, high: high - margin };
        Self { items: pick.holds(targets).select(items, u64x8::splat(simd, UNSURE)), ..pick }
    }

    #[inline(always)]
    fn holds(&self, targets: f64x8<S>) -> mask64x8<S> {
        targets.simd_gt(self.low) & targets.simd_lt(self.high)
    }
}

/// What the rows of a group have drawn so far.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Hands {
    /// A bit for each outcome that is drawn.
    marks: [u64; 8],
    /// A byte for each draw, the first lowest.
    draws: [u64; 8],
    /// How many bits of those are used. An unsure draw sets and uses all that are left.
    used: [u64; 8],
    group: usize,
}

impl Hands {
    /// Keeps each row's candidate, unless the row has it already.
    #[inline(always)]
    fn keep<S: Simd>(&mut self, items: u64x8<S>) {
        let simd = items.token();
        let own = u64x8::splat(simd, 1) << (items & 63);
        let marks = u64x8::load_array(simd, self.marks);
        self.marks = (marks | own).to_array();
        self.append(items, (marks & own).simd_eq(0) | items.simd_eq(UNSURE));
    }

    /// The first round, whose blocks lie `step` apart, for rows that want two draws. After the
    /// first draw, only the first candidate that is not surely the same needs to be looked up.
    #[inline(always)]
    fn take_a_pair<S: Simd>(
        &mut self,
        simd: S,
        ends: &[Line],
        blocks: &[EightBlocks],
        step: usize,
    ) {
        let (totals, none) = (ends[ends.len() - 1].load(simd), f64x8::splat(simd, -1.0));
        let (first, mut second) = (Pick::of(ends, targets(&blocks[0], totals)), none);
        for candidate in (1..ROUND).rev() {
            let targets = targets(&blocks[candidate * step], totals);
            second = first.holds(targets).select(second, targets);
        }
        self.marks = (u64x8::splat(simd, 1) << (first.items & 63)).to_array();
        (self.draws, self.used) = (first.items.to_array(), (first.items & 64 | 8).to_array());
        self.append(Pick::of(ends, second).items, second.simd_ne(none));
    }

    #[inline(always)]
    fn append<S: Simd>(&mut self, items: u64x8<S>, rows: mask64x8<S>) {
        let simd = items.token();
        let (draws, used) =
            (u64x8::load_array(simd, self.draws), u64x8::load_array(simd, self.used));
        self.draws = rows.select(draws | items << used.min(56), draws).to_array();
        self.used = rows.select(used + (items & 64 | 8), used).to_array();
    }

    /// Removes what is drawn from each pool of which it holds over half.
    #[inline(always)]
    fn end_round<S: Simd>(&mut self, simd: S, weights: &mut [Line], ends: &mut [Line]) {
        let (marks, zeros) = (u64x8::load_array(simd, self.marks), f64x8::splat(simd, 0.0));
        let totals = ends[ends.len() - 1].load(simd);
        let mut excess = totals * -0.5;
        for (outcome, line) in weights.iter().enumerate() {
            excess += (marks & 1 << outcome).simd_eq(0).select(zeros, line.load(simd));
        }
        let removed = excess.simd_gt(0.0).select(marks, u64x8::splat(simd, 0));
        for (outcome, (line, end)) in weights.iter_mut().zip(&mut *ends).enumerate() {
            let left =
                Line((removed & 1 << outcome).simd_eq(0).select(line.load(simd), zeros).to_array());
            (*line, *end) = (left, left);
        }
        let is_clear =
            excess.abs().simd_gt(totals * MARGIN) & add_up(simd, ends).simd_gt(2.0 * FLOOR);
        self.append(u64x8::splat(simd, UNSURE), !is_clear);
    }

    #[inline(always)]
    fn lay_out<S: Simd>(&self, simd: S, draws: &mut [u32]) {
        let (bytes, each) = (u64x8::load_array(simd, self.draws).cast_signed(), draws.len() / 8);
        for place in 0..each {
            let items = (bytes << (56 - 8 * place as u32) >> 56).to_array();
            for (lane, &item) in items.iter().enumerate() {
                draws[lane * each + place] = item as u32;
            }
        }
    }
}
