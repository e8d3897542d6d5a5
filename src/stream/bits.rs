//! The random bits that one call draws from: those of one stream, or of many.
//!
//! Kernels know only positions. Many streams pass for one by laying their reserved positions end to
//! end, so every kernel serves them as it is, and gives each stream the draws that it would get alone.

use super::domain::Field;
use super::key::{Block, Key, encrypt_under, further, plain};

/// The blocks that are encrypted together, each under its own key.
const BATCH: usize = 64;

/// From so many positions of a stream on, expanding its key once is the quicker way.
const LONG_STRETCH: usize = 24;

#[derive(Clone, Copy)]
pub enum Bits<'a> {
    One(&'a Key),
    Many(Stretches<'a>),
}

/// For each of `keys` in turn, `each` positions from `first` on. Neither is empty when it is read.
#[derive(Clone, Copy)]
pub struct Stretches<'a> {
    pub keys: &'a [Block],
    pub first: u64,
    pub each: usize,
}

impl Bits<'_> {
    /// One position's value in one field.
    #[inline(always)]
    pub fn read(&self, field: Field, position: u64) -> u64 {
        match self {
            Self::One(key) => key.read(field, position),
            Self::Many(many) => many.alone(position, |key, position| key.read(field, position)),
        }
    }

    /// The values of `count` positions from `start` on, back to back in `scratch`, which needs
    /// room for them and one block more.
    #[inline(always)]
    pub fn read_many<'a>(
        &self,
        field: Field,
        start: u64,
        count: usize,
        scratch: &'a mut [Block],
    ) -> &'a [u8] {
        match self {
            Self::One(key) => {
                let (first, offset) = field.locate(start);
                let end = offset + count * field.width();
                key.fill(field, first, &mut scratch[..end.div_ceil(size_of::<Block>())]);
                &scratch.as_flattened()[offset..end]
            }
            Self::Many(many) => {
                let values = &mut scratch.as_flattened_mut()[..count * field.width()];
                many.read_into(field, start, values);
                values
            }
        }
    }

    /// Block `number` of the endless bits that a position owns beyond its fields.
    #[inline]
    pub fn further(&self, position: u64, number: u64) -> u128 {
        match self {
            Self::One(key) => key.further(position, number),
            Self::Many(many) => many.alone(position, |key, position| key.further(position, number)),
        }
    }

    /// The same for many pairs of position and number, one for each of `blocks`.
    #[inline(always)]
    pub fn fill_further(&self, names: impl Iterator<Item = (u64, u64)>, blocks: &mut [Block]) {
        for (block, (position, number)) in blocks.iter_mut().zip(names) {
            *block = plain(position, further(number));
        }
        match self {
            Self::One(key) => key.encrypt_all(blocks),
            Self::Many(many) => many.encrypt_further(blocks),
        }
    }
}

impl Stretches<'_> {
    /// The key of the stream that a position falls in, and its position there. Kernels round their
    /// work up, so what lies past the end counts as the last stream's.
    #[inline(always)]
    fn locate(&self, position: u64) -> (Block, u64) {
        let each = self.each as u64;
        let (stream, offset) =
            if each <= 1 { (position, 0) } else { (position / each, position % each) };
        (self.keys[(stream as usize).min(self.keys.len() - 1)], self.first + offset)
    }

    #[inline(never)]
    fn alone<T>(&self, position: u64, read: impl FnOnce(&Key, u64) -> T) -> T {
        let (key, position) = self.locate(position);
        read(&Key::new(key), position)
    }

    fn read_into(&self, field: Field, start: u64, values: &mut [u8]) {
        match field {
            _ if self.each >= LONG_STRETCH => self.read_by_stream(field, start, values),
            // With a constant width, a value is copied in one move.
            Field::Word => self.read_by_position(Field::Word, start, values),
            _ => self.read_by_position(field, start, values),
        }
    }

    fn read_by_stream(&self, field: Field, mut position: u64, mut values: &mut [u8]) {
        let mut scratch = [[0; 16]; 4 * BATCH + 1];
        while !values.is_empty() {
            let (key, first) = self.locate(position);
            let left = self.each - (first - self.first) as usize;
            let count = left.min(values.len().min(16 * 4 * BATCH) / field.width());
            let read = Bits::One(&Key::new(key)).read_many(field, first, count, &mut scratch);
            values[..read.len()].copy_from_slice(read);
            (position, values) = (position + count as u64, &mut values[read.len()..]);
        }
    }

    #[inline(always)]
    fn read_by_position(&self, field: Field, start: u64, values: &mut [u8]) {
        let (mut keys, mut blocks, mut offsets) = ([[0; 16]; BATCH], [[0; 16]; BATCH], [0; BATCH]);
        let width = field.width();
        for (start, values) in (start..).step_by(BATCH).zip(values.chunks_mut(BATCH * width)) {
            let count = values.len() / width;
            for place in 0..count {
                let (key, position) = self.locate(start + place as u64);
                let (counter, offset) = field.locate(position);
                (keys[place], blocks[place], offsets[place]) =
                    (key, plain(counter, field as u64), offset);
            }
            encrypt_under(&keys, &mut blocks[..count]);
            for ((value, block), &offset) in
                values.chunks_exact_mut(width).zip(&blocks).zip(&offsets)
            {
                value.copy_from_slice(&block[offset..][..width]);
            }
        }
    }

    /// Each block begins with a position of the call, which becomes that of its stream.
    fn encrypt_further(&self, blocks: &mut [Block]) {
        let mut keys = [[0; 16]; BATCH];
        for blocks in blocks.chunks_mut(BATCH) {
            for (key, block) in keys.iter_mut().zip(&mut *blocks) {
                let [position, domain] = bytemuck::cast::<_, [u64; 2]>(*block).map(u64::from_le);
                let (own_key, position) = self.locate(position);
                (*key, *block) = (own_key, plain(position, domain));
            }
            encrypt_under(&keys, blocks);
        }
    }
}
