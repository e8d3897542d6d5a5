//! Reading a stream one position at a time, at the bulk price.

use super::bits::Bits;
use super::domain::Field;
use super::key::Block;

const WINDOW: usize = 16;

/// One key's blocks around the last position read in each field.
#[derive(Clone)]
pub struct Reader {
    numbers: [u64; 4],
    windows: [[Block; WINDOW]; 4],
}

impl Reader {
    pub(crate) const EMPTY: Self = Self { numbers: [u64::MAX; 4], windows: [[[0; 16]; WINDOW]; 4] };

    /// The word at `position` if it is at hand, and otherwise some other word.
    #[inline(always)]
    pub(crate) fn guess_word(&self, position: u64) -> u32 {
        let (block, offset) = Field::Word.locate(position);
        let window = &self.windows[Field::Word as usize];
        Field::Word.value(&window[block as usize % WINDOW][offset..]) as u32
    }

    /// Makes way for another key.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub(crate) fn forget(&mut self) {
        self.numbers = Self::EMPTY.numbers;
    }

    /// The same as [`Bits::read`]. The key is the same at every call.
    #[inline(always)]
    pub(crate) fn read(&mut self, key: Bits, field: Field, position: u64) -> u64 {
        let (block, offset) = field.locate(position);
        let (number, place) = (block / WINDOW as u64, block as usize % WINDOW);
        let window = &mut self.windows[field as usize];
        if self.numbers[field as usize] != number {
            self.numbers[field as usize] = number;
            let count = size_of_val(window) / field.width();
            key.read_many(field, number * count as u64, count, window);
        }
        field.value(&window[place][offset..])
    }
}
