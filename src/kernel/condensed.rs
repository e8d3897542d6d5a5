//! Draws from a condensed table: two digit places, then a square histogram.

use std::fmt::Debug;
use std::hint::select_unpredictable;
use std::iter::repeat_n;

use fearless_simd::{prelude::*, u8x16, u8x64};

use super::columns::Scratch;
use super::pass::gather;
use super::{ByteBlocks, Columns, GROUP, TILE, Tile, list_marked};
use crate::build::digits::{SLOTS, Share};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::output::Output;
use crate::stream::{Cursor, Field};

/// What a slot holds that the digits leave to the histogram.
pub const UNSETTLED: u32 = u32::MAX;

/// If at most this many first bytes settle nothing, it is cheaper to finish those draws one by
/// one than to run the later steps on every draw.
const FEW_OPEN: usize = 16;

/// The digit tables, in which each outcome stands as often as its digit says.
pub struct Digits {
    shares: Vec<Share>,
    /// The first place's table, the second's, and `UNSETTLED`.
    entries: Vec<u32>,
    first_len: usize,
    runs: Option<Runs>,
}

/// A first place that fits a vector register: at most 16 outcomes, in a table of at most 256.
#[derive(Default)]
struct Runs {
    outcomes: [u8; 16],
    /// The first byte of each run.
    starts: [u8; 16],
    len: usize,
}

impl Digits {
    /// `shares` fill at most [`SLOTS`] slots of a table with `outcomes` outcomes.
    pub fn new(shares: Vec<Share>, outcomes: usize) -> Result<Self> {
        let place = |digit: fn(u32) -> u32| {
            let run = move |share: &Share| repeat_n(share.outcome, digit(share.slots) as usize);
            shares.iter().flat_map(run)
        };
        let (first, second) = (place(|slots| slots >> 8), place(|slots| slots & 0xff));
        let first_len = first.clone().count();
        let mut entries = Vec::new();
        entries.try_reserve_exact(first_len + second.clone().count() + 1)?;
        entries.extend(first.chain(second).chain([UNSETTLED]));
        let runs = Runs::new(&entries[..first_len]).filter(|_| outcomes <= 256);
        Ok(Self { shares, entries, first_len, runs })
    }

    pub fn shares(&self) -> &[Share] {
        &self.shares
    }

    /// The slots that the digits leave to the histogram: the last ones.
    pub fn spare_slots(&self) -> u32 {
        SLOTS - (self.first_len * 255 + self.entries.len() - 1) as u32
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.shares[..]) + size_of_val(&self.entries[..])
    }

    /// The outcome for the slot with these two digits, or `UNSETTLED` if it is spare.
    #[inline(always)]
    pub fn outcome(&self, first: u8, second: u8) -> u32 {
        self.entries[entry(&self.entries, self.first_len as u32, first, second) as usize]
    }

    /// One draw from the bits that `read` gives.
    #[inline(always)]
    pub fn draw(&self, rest: &Columns, mut read: impl FnMut(Field) -> u64) -> u32 {
        let first = read(Field::FirstByte) as u8;
        if usize::from(first) < self.first_len {
            return self.entries[usize::from(first)];
        }
        self.finish(first, rest, read)
    }

    #[inline(always)]
    fn finish(&self, first: u8, rest: &Columns, mut read: impl FnMut(Field) -> u64) -> u32 {
        match self.outcome(first, read(Field::SecondByte) as u8) {
            UNSETTLED => rest.draw(read),
            outcome => outcome,
        }
    }

    /// The draws for the positions from the cursor on.
    pub fn fill(&self, rest: &Columns, at: Cursor, out: Output) {
        if self.shares.is_empty() {
            rest.fill(at, out);
        } else if self.first_len + FEW_OPEN < 256 {
            vectorised!(simd => self.fill_by_all_places(simd, rest, at, out));
        } else if let Some(runs) = &self.runs {
            vectorised!(simd => self.fill_by_first_place(
                simd, rest, at, out,
                #[inline(always)] |bytes, draws| runs.look_up(simd, bytes, draws),
            ));
        } else {
            let table: [u32; 256] = std::array::from_fn(|first| self.outcome(first as u8, 0));
            vectorised!(simd => self.fill_by_first_place(
                simd, rest, at, out,
                #[inline(always)] |bytes, draws: &mut [u32]| {
                    for (draw, &byte) in draws.iter_mut().zip(bytes) {
                        *draw = table[usize::from(byte)];
                    }
                },
            ));
        }
    }

    /// Settles most draws with `look_up` on their first bytes, and the few others one by one.
    #[inline(always)]
    fn fill_by_first_place<S: Simd, T: bytemuck::Pod + Into<i64> + TryFrom<u32, Error: Debug>>(
        &self,
        simd: S,
        rest: &Columns,
        at: Cursor,
        out: Output,
        look_up: impl Fn(&[u8], &mut [T]),
    ) {
        // A byte a draw leaves room for longer tiles.
        const LONG: usize = 2 * TILE;
        let mut blocks = Tile::<_, { LONG / 16 + 1 }>::new();
        let (mut draws, mut places) = (Tile::<T, LONG>::new(), Tile::<u16, LONG>::new());
        let last_settled = (self.first_len - 1) as u8;
        for (done, out) in out.pieces(LONG) {
            let (at, count) = (at.skip(done), out.len().next_multiple_of(GROUP));
            let bytes = at.key.read_many(Field::FirstByte, at.position, count, &mut blocks.0);
            look_up(bytes, &mut draws.0);
            let marks = bytes.chunks_exact(GROUP).map(
                #[inline(always)]
                |group| u8x64::from_slice(simd, group).simd_gt(last_settled).to_bitmask(),
            );
            for &place in list_marked(marks, &mut places.0) {
                let read = |field| at.key.read(field, at.position + u64::from(place));
                let draw = self.finish(bytes[usize::from(place)], rest, read);
                draws.0[usize::from(place)] = T::try_from(draw).expect("`T` holds every outcome");
            }
            out.store(&draws.0);
        }
    }

    /// Draws every position from the histogram, then overwrites those that the digits settle.
    #[inline(always)]
    fn fill_by_all_places<S: Simd>(&self, simd: S, rest: &Columns, at: Cursor, out: Output) {
        let (mut firsts, mut seconds) = (ByteBlocks::new(), ByteBlocks::new());
        let (mut scratch, mut draws, mut entries) =
            (Scratch::new(), Tile::<u32>::new(), Tile::<u32>::new());
        let (lanes, table, first_len) = (S::u32s::LEN, &self.entries[..], self.first_len as u32);
        for (done, out) in out.pieces(TILE) {
            let (at, count) = (at.skip(done), out.len().next_multiple_of(GROUP));
            let (draws, entries) = (&mut draws.0[..count], &mut entries.0[..count]);
            let firsts = at.key.read_many(Field::FirstByte, at.position, count, &mut firsts.0);
            let seconds = at.key.read_many(Field::SecondByte, at.position, count, &mut seconds.0);
            for ((place, &first), &second) in entries.iter_mut().zip(firsts).zip(seconds) {
                *place = entry(table, first_len, first, second);
            }
            rest.fill_tile(at, Output::new(draws), &mut scratch);
            for (draws, entries) in draws.chunks_exact_mut(lanes).zip(entries.chunks_exact(lanes)) {
                // SAFETY: `entry` gives places in `table`.
                let outcomes = unsafe { gather(simd, table, entries) };
                let leftover = S::u32s::from_slice(simd, draws);
                outcomes.simd_eq(UNSETTLED).select(leftover, outcomes).store_slice(draws);
            }
            out.store(draws);
        }
    }
}

/// Where in `entries` the slot with these two digits stands; the last place if it is spare.
#[inline(always)]
fn entry(entries: &[u32], first_len: u32, first: u8, second: u8) -> u32 {
    let (first, second) = (u32::from(first), u32::from(second));
    let in_second_place = (first << 8 | second).wrapping_sub(first_len * 255);
    select_unpredictable(first < first_len, first, in_second_place).min(entries.len() as u32 - 1)
}

impl Runs {
    fn new(first_place: &[u32]) -> Option<Self> {
        let (mut runs, mut start) = (Self::default(), 0);
        for run in first_place.chunk_by(|a, b| a == b) {
            *runs.outcomes.get_mut(runs.len)? = run[0] as u8;
            runs.starts[runs.len] = start as u8;
            runs.len += 1;
            start += run.len();
        }
        Some(runs)
    }

    /// Counts the runs that start at or below each byte, and looks that rank up in a register.
    #[inline(always)]
    fn look_up<S: Simd>(&self, simd: S, bytes: &[u8], draws: &mut [u8]) {
        let outcomes = u8x64::block_splat(u8x16::from_slice(simd, &self.outcomes));
        for (draws, bytes) in draws.chunks_exact_mut(GROUP).zip(bytes.chunks_exact(GROUP)) {
            let bytes = u8x64::from_slice(simd, bytes);
            let mut ranks = u8x64::splat(simd, 0);
            for &start in &self.starts[1..self.len] {
                // A true lane is -1.
                ranks -= bytes.simd_ge(start).to_vector().to_bytes();
            }
            outcomes.swizzle_dyn_within_blocks(ranks).store_slice(draws);
        }
    }
}
