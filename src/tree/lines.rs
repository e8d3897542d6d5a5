//! Lines in plainly allocated memory.
//!
//! `Vec<Line>` would ask the allocator for alignment. glibc does not reuse such blocks for the next
//! twenty calls or so, and new pages take longer than building a tree in them.

use std::ops::{Deref, DerefMut};

use bytemuck::{cast_slice, cast_slice_mut};

use crate::error::Result;
use crate::memory::with_capacity;
use crate::weights::line::Line;

pub struct Lines {
    numbers: Vec<f64>,
    /// The numbers before the first aligned one.
    skipped: usize,
}

impl Lines {
    /// Empty, and never to grow past `room` lines.
    pub fn with_room(room: usize) -> Result<Self> {
        let mut numbers = with_capacity::<f64>(8 * room + 7)?;
        let skipped = numbers.as_ptr().addr().wrapping_neg() % align_of::<Line>() / 8;
        numbers.resize(skipped, 0.0);
        Ok(Self { numbers, skipped })
    }

    /// Appends zeros until there are at least `count` lines.
    #[inline(always)]
    pub fn grow_to(&mut self, count: usize) {
        self.numbers.resize(self.numbers.len().max(self.skipped + 8 * count), 0.0);
    }

    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = Self::with_room(self.len())?;
        copy.numbers.extend_from_slice(cast_slice(self));
        Ok(copy)
    }
}

impl Clone for Lines {
    fn clone(&self) -> Self {
        self.try_clone().expect("there is memory for a copy")
    }
}

impl Deref for Lines {
    type Target = [Line];

    #[inline(always)]
    fn deref(&self) -> &[Line] {
        cast_slice(&self.numbers[self.skipped..])
    }
}

impl DerefMut for Lines {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Line] {
        cast_slice_mut(&mut self.numbers[self.skipped..])
    }
}
