//! From random bits and cells to outcomes.
//!
//! Bulk draws go a tile at a time: random words first, then one vector pass, then the few draws
//! that it could not decide. Each step is written once and compiled for every instruction set.

mod columns;
mod condensed;
pub mod neighbours;
mod pass;
mod rows;
mod screen;
pub mod walks;

pub use columns::{Columns, Exact};
pub use condensed::{Digits, UNSETTLED};
pub use rows::{look_ahead, step, step_once};

use crate::stream::Block;

/// Draws in a tile: few enough that all its passes stay in the first-level cache.
const TILE: usize = 1024;

/// Passes work on whole groups, which any vector width divides and one `u64` can mark.
const GROUP: usize = 64;

/// One value for each draw of a tile, aligned so that no vector straddles two cache lines.
#[repr(align(64))]
struct Tile<T, const LEN: usize = TILE>([T; LEN]);

impl<T: bytemuck::Zeroable, const LEN: usize> Tile<T, LEN> {
    #[inline(always)]
    fn new() -> Self {
        Self(bytemuck::Zeroable::zeroed())
    }
}

/// Room for a tile's words or bytes, wherever in a block they start.
type WordBlocks = Tile<Block, { TILE / 4 + 1 }>;
type ByteBlocks = Tile<Block, { TILE / 16 + 1 }>;

/// The places of the set bits in `marks`, from the first word's lowest bit on.
#[inline(always)]
fn list_marked(marks: impl Iterator<Item = u64>, places: &mut [u16]) -> &[u16] {
    let mut count = 0;
    for (group, mut bits) in marks.enumerate() {
        while bits != 0 {
            places[count] = (group * GROUP) as u16 + bits.trailing_zeros() as u16;
            count += 1;
            bits &= bits - 1;
        }
    }
    &places[..count]
}
