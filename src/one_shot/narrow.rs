//! One draw from each of many narrow rows, with no tree: eight rows at a time, one in each lane.

use fearless_simd::{f64x8, prelude::*};

use super::OneShot;
use crate::cpu::vectorised;
use crate::error::Result;
use crate::output::Output;
use crate::stream::{Block, Cursor};
use crate::tree::{UNSURE, pick_eight, uniform};
use crate::weights::Weight;
use crate::weights::line::{Line, padded, transpose};
use crate::weights::logs::Exponential;

/// A running sum of so many weights is off by at most 2^-45 of their total: half of the margin.
pub const WIDEST: usize = 256;

impl<W: Weight> OneShot<'_, W> {
    /// Draws that are too near a boundary go to `by_tree`, with their row.
    pub(super) fn fill_side_by_side(
        &self,
        at: Cursor,
        out: Output,
        mut by_tree: impl FnMut(usize, Cursor, Output) -> Result<()>,
    ) -> Result<()> {
        let (mut blocks, mut draws) = ([[0; 16]; 256], [0; 256]);
        vectorised!(simd => {
            let mut ends = vec![Line::ZEROS; self.width.next_multiple_of(8)];
            for (done, out) in out.pieces(draws.len()) {
                let (at, count) = (at.skip(done), out.len().next_multiple_of(8));
                let names = (0..count as u64).map(|place| (at.position + place, 0));
                at.key.fill_further(names, &mut blocks[..count]);
                let eights = blocks[..count].as_chunks().0.iter().zip(draws.as_chunks_mut().0);
                for (first_row, (blocks, draws)) in (at.done..).step_by(8).zip(eights) {
                    self.draw_eight(simd, first_row, blocks, &mut ends, draws);
                }
                let draws = &mut draws[..out.len()];
                if draws.contains(&UNSURE) {
                    for (place, draw) in draws.chunks_mut(1).enumerate().filter(|(_, d)| d[0] == UNSURE) {
                        by_tree(at.done + place, at.skip(place), Output::new(draw))?;
                    }
                }
                out.store(draws);
            }
            Ok(())
        })
    }

    /// Rows past the last count as zeros. `ends` is scratch space for a row, in whole eights.
    #[inline(always)]
    fn draw_eight<S: Simd>(
        &self,
        simd: S,
        first_row: usize,
        blocks: &[Block; 8],
        ends: &mut [Line],
        draws: &mut [u32; 8],
    ) {
        let zeros = f64x8::splat(simd, 0.0);
        for (first, eight) in (first_row * self.width..).step_by(8).zip(ends.as_chunks_mut::<8>().0)
        {
            let mut rows = [zeros; 8];
            for (lane, row) in rows.iter_mut().enumerate() {
                let weights = self.weights.get(first + lane * self.width..).unwrap_or(&[]);
                *row = padded(simd, weights, 8, 0.0);
            }
            for (line, outcome) in eight.iter_mut().zip(transpose(rows)) {
                *line = Line(outcome.to_array());
            }
        }
        let (ends, mut totals) = (&mut ends[..self.width], zeros);
        if self.scale.is_log() {
            let mut greatest = ends[0].load(simd);
            for logs in &*ends {
                greatest = greatest.max(logs.load(simd));
            }
            Exponential::new(greatest).apply(bytemuck::cast_slice_mut(ends));
        }
        for end in &mut *ends {
            totals += end.load(simd);
            *end = Line(totals.to_array());
        }
        let targets = f64x8::from_fn(
            simd,
            #[inline(always)]
            |lane| uniform(&blocks[lane]),
        ) * totals;
        for (draw, item) in draws.iter_mut().zip(pick_eight(ends, targets, totals).to_array()) {
            *draw = item as u32;
        }
    }
}
