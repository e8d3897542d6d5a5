//! Reading a stream one position at a time, at the bulk price.

use super::key::{Block, Key, Lane};

const WINDOW: usize = 16;

/// A key, and the blocks around the last position read in each lane.
#[derive(Clone)]
pub struct Reader {
    key: Key,
    numbers: [u64; 4],
    windows: [[Block; WINDOW]; 4],
}

impl Reader {
    pub(crate) fn new(key: Key) -> Self {
        Self { key, numbers: [u64::MAX; 4], windows: [[[0; 16]; WINDOW]; 4] }
    }

    pub(crate) fn key(&self) -> &Key {
        &self.key
    }

    /// The word at `position` if it is at hand, and otherwise some other word.
    #[inline(always)]
    pub(crate) fn guess_word(&self, position: u64) -> u32 {
        let (block, offset) = Lane::Word.locate(position);
        Lane::Word.value(&self.windows[Lane::Word as usize][block as usize % WINDOW][offset..])
            as u32
    }

    /// The same as [`Key::read`].
    #[inline(always)]
    pub(crate) fn read(&mut self, lane: Lane, position: u64) -> u64 {
        let (block, offset) = lane.locate(position);
        let (number, place) = (block / WINDOW as u64, block as usize % WINDOW);
        let window = &mut self.windows[lane as usize];
        if self.numbers[lane as usize] != number {
            self.numbers[lane as usize] = number;
            self.key.fill(lane, number * WINDOW as u64, window);
        }
        lane.value(&window[place][offset..])
    }
}
