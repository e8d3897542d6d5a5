//! One pass over finished rows, which checks their cells and notes what draws need to know.
//!
//! A loop for each row would spend its time on starting and ending. So each entry of a tile is
//! first told where its row begins and how long it is, and then one vector loop takes them all.

use bytemuck::{Pod, Zeroable};

use super::Entries;
use crate::cpu::vectorised;
use crate::error::FormatFault;
use crate::grid::{Grid, MOST_OUTCOMES};

const TILE: usize = 1024;

/// The entries that are told about their row at a time, whether it has so many or not.
const SPLASH: usize = 32;

/// What holds for some rows. It is plain numbers, so that it can go to a worker with a mapped file.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Inventory {
    pub greatest_index: u32,
    flags: u32,
}

const IMPOSSIBLE: u32 = 1;
const DISORDERED: u32 = 2;
const ZEROS: u32 = 4;

impl Inventory {
    /// For the rows between `offsets`, which rise, and all their `entries`. Fails if a cell breaks a
    /// rule of the saved format.
    pub fn take(offsets: &[u64], entries: Entries<&[u32]>) -> Result<Self, FormatFault> {
        let inventory = vectorised!(_ => match entries.has_indices {
            true => Self::of::<3>(offsets, entries.words.as_chunks().0),
            false => Self::of::<2>(offsets, entries.words.as_chunks().0),
        });
        let is_possible = inventory.flags & IMPOSSIBLE == 0;
        is_possible
            .then_some(inventory)
            .ok_or(FormatFault::Invalid("a cell has an impossible alias"))
    }

    /// What holds for the rows of both.
    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        let greatest_index = self.greatest_index.max(other.greatest_index);
        Self { greatest_index, flags: self.flags | other.flags }
    }

    /// Whether a row with indices is dead, or they do not ascend. Only forged bytes have that.
    pub fn is_disordered(self) -> bool {
        self.flags & DISORDERED != 0
    }

    /// Whether a column has no ticket of its own, so that some entry may never be drawn.
    #[inline(always)]
    pub fn has_zeros(self) -> bool {
        self.flags & ZEROS != 0
    }

    #[inline(always)]
    fn of<const STRIDE: usize>(offsets: &[u64], entries: &[[u32; STRIDE]]) -> Self {
        let (mut tile, mut inventory): (EntryTile, _) = (Zeroable::zeroed(), Self::default());
        let (base, mut rows) = (offsets.first().copied().unwrap_or(0), offsets);
        for (number, entries) in entries.chunks(TILE).enumerate() {
            rows = tile.find_rows(rows, base.wrapping_add((number * TILE) as u64), entries.len());
            tile.unpack(entries);
            for place in 0..entries.len().min(TILE) {
                inventory = inventory.merge(tile.inventory_of(place, STRIDE == 3));
            }
        }
        inventory
    }
}

/// An array for each thing that is known of an entry.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
struct EntryTile {
    /// Where in the tile, or before it, their rows begin, and how long those are.
    firsts: [u32; TILE + SPLASH],
    lens: [u32; TILE + SPLASH],
    /// The entries' words, from `FRONT` on. The last of the tile before stand just ahead of them.
    words: [[u32; FRONT + TILE]; 3],
}

/// A cache line, so that the arrays stay aligned.
const FRONT: usize = 16;

impl EntryTile {
    /// For `len` entries from number `start` on. Returns the offsets of the rows that go on after them.
    #[inline(always)]
    fn find_rows<'a>(&mut self, mut offsets: &'a [u64], start: u64, len: usize) -> &'a [u64] {
        let mut place = 0;
        while let [first, end, ..] = *offsets {
            let stop = end.saturating_sub(start).min(len as u64) as usize;
            let row_len = end.wrapping_sub(first).clamp(1, MOST_OUTCOMES as u64) as u32;
            loop {
                self.firsts[place..][..SPLASH].fill(first.wrapping_sub(start) as u32);
                self.lens[place..][..SPLASH].fill(row_len);
                place += SPLASH;
                if place >= stop {
                    break;
                }
            }
            if end.saturating_sub(start) > len as u64 {
                break;
            }
            (place, offsets) = (stop, &offsets[1..]);
        }
        offsets
    }

    #[inline(always)]
    fn unpack<const STRIDE: usize>(&mut self, entries: &[[u32; STRIDE]]) {
        self.words.iter_mut().for_each(|words| words[FRONT - 1] = words[FRONT + TILE - 1]);
        for (place, entry) in entries[..entries.len().min(TILE)].iter().enumerate() {
            for (words, &word) in self.words.iter_mut().zip(entry) {
                words[FRONT + place] = word;
            }
        }
    }

    #[inline(always)]
    fn inventory_of(&self, place: usize, has_indices: bool) -> Inventory {
        let (grid, column) =
            (Grid::of(self.lens[place].max(1)), (place as u32).wrapping_sub(self.firsts[place]));
        let ([low, high, indices], own, before) = (&self.words, FRONT + place, FRONT + place - 1);
        // `DEAD` has every bit set.
        let [is_dead, was_dead] = [low[own] & high[own] == !0, low[before] & high[before] == !0];
        let (cell, is_first) = ([low[own], high[own]], column == 0);
        let is_possible =
            (is_dead | grid.allows(column, cell)) & (is_first | (is_dead == was_dead));
        let ascends = is_first | (indices[before] < indices[own]);
        let flag = |flag, is_set: bool| flag * u32::from(is_set);
        let flags = flag(IMPOSSIBLE, !is_possible)
            | flag(DISORDERED, has_indices & (is_dead | !ascends))
            | flag(ZEROS, is_dead | grid.keeps_nothing(column, cell));
        Inventory { greatest_index: indices[own], flags }
    }
}
