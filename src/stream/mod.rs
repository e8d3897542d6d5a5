//! Where random bits come from.

#[cfg(target_arch = "x86_64")]
mod aes_ni;
#[cfg(test)]
mod dieharder;
mod key;
mod reader;

use std::fmt;

pub use key::{Block, Key, Lane};
pub use reader::Reader;

use crate::error::{Error, Result};

/// The position after `count` draws from `position` on.
#[inline]
pub fn advance(position: u64, count: u64) -> Result<u64> {
    let end = position.checked_add(count).filter(|&end| end <= 1 << 63);
    end.ok_or(Error::EndOfStream)
}

/// A seeded source of draws that can jump to any position.
///
/// A position is one draw, whatever the table. Draw number `i` depends on the table, the seed
/// and `i` alone: not on the CPU, the thread count, the way that calls are split, or the
/// language. A `Stream` is not a `rand` generator, so that one seed cannot mean two sequences.
///
/// ```
/// use aliastable::{Stream, Vose};
///
/// let table = Vose::new(&[1, 2, 5])?;
/// let mut stream = Stream::new(42);
/// let mut draws = [0usize; 10];
/// table.fill(&mut stream, &mut draws)?;
///
/// stream.set_position(7)?;
/// assert_eq!(table.draw(&mut stream), draws[7]);
/// # Ok::<(), aliastable::Error>(())
/// ```
#[derive(Clone)]
pub struct Stream {
    reader: Reader,
    position: u64,
    children: u64,
}

impl Stream {
    /// The stream that Python calls `Stream(seed)`.
    pub fn new(seed: u64) -> Self {
        Self::with_key(Key::from_seed([seed]))
    }

    /// A stream keyed with 128 bits from `rng`, for draws that must be hard to guess.
    pub fn from_rng<R: rand::Rng + ?Sized>(rng: &mut R) -> Self {
        let mut key = [0; 16];
        rng.fill_bytes(&mut key);
        Self::with_key(Key::new(key))
    }

    pub(crate) fn with_key(key: Key) -> Self {
        Self { reader: Reader::new(key), position: 0, children: 0 }
    }

    /// The number of the next draw.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Jumps to a position in O(1).
    ///
    /// # Errors
    /// [`Error::EndOfStream`] from 2^63 on.
    pub fn set_position(&mut self, position: u64) -> Result<()> {
        advance(position, 1)?;
        self.position = position;
        Ok(())
    }

    /// `count` independent streams, new ones at each call: one for each worker.
    pub fn spawn(&mut self, count: usize) -> Vec<Self> {
        let numbers = self.children..self.children + count as u64;
        self.children = numbers.end;
        let child = |number| Self::with_key(self.reader.key().child(number));
        numbers.map(child).collect()
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The key stays out of logs: it gives away every draw.
        f.debug_struct("Stream").field("position", &self.position).finish_non_exhaustive()
    }
}

/// What tables draw from: a [`Stream`] or, with the `bridge` feature, one that Python shares.
pub trait Source {
    /// Uses up `count` positions; returns their bits and the first of them.
    #[doc(hidden)]
    fn reserve(&mut self, count: usize) -> Result<(&mut Reader, u64)>;

    #[doc(hidden)]
    #[inline(always)]
    fn reserve_one(&mut self) -> (&mut Reader, u64) {
        self.reserve(1).expect("the stream has a position left")
    }
}

impl Source for Stream {
    #[inline]
    fn reserve(&mut self, count: usize) -> Result<(&mut Reader, u64)> {
        let start = self.position;
        self.position = advance(start, count as u64)?;
        Ok((&mut self.reader, start))
    }
}

/// The bits of one draw from any `rand` generator.
#[inline(always)]
pub fn lanes_of<R: rand::Rng + ?Sized>(rng: &mut R) -> impl FnMut(Lane) -> u64 {
    |lane| match lane {
        Lane::Word => rng.next_u32().into(),
        Lane::Tail => rng.next_u64(),
        Lane::FirstByte | Lane::SecondByte => (rng.next_u32() >> 24).into(),
    }
}
