//! Where random bits come from.

#[cfg(target_arch = "x86_64")]
mod aes_ni;
mod bits;
#[cfg(test)]
mod dieharder;
mod domain;
mod key;
pub mod name;
mod reader;
mod sequence;
mod streams;

use std::fmt;

#[cfg(any(test, feature = "bridge"))]
pub use bits::Bits;
#[cfg(feature = "bridge")]
pub use bits::Stretches;
pub use domain::Field;
pub use key::{Block, Key};
pub use name::Name;
pub use reader::Reader;
#[cfg(feature = "python")]
pub use sequence::Position;
pub use sequence::{Cursor, Sequence};
pub use streams::Streams;

use crate::error::Result;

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
    pub(crate) sequence: Sequence,
    reader: Reader,
}

impl Stream {
    /// The stream that Python calls `Stream(seed)`.
    pub fn new(seed: u64) -> Self {
        Self::of(Sequence::new(Key::from_seed([seed])))
    }

    /// A stream keyed with 128 bits from `rng`, for draws that must be hard to guess.
    pub fn from_rng<R: rand::Rng + ?Sized>(rng: &mut R) -> Self {
        let mut key = [0; 16];
        rng.fill_bytes(&mut key);
        Self::of(Sequence::new(Key::new(key)))
    }

    pub(crate) fn of(sequence: Sequence) -> Self {
        Self { sequence, reader: Reader::EMPTY }
    }

    /// The number of the next draw.
    pub fn position(&self) -> u64 {
        self.sequence.position.get()
    }

    /// Jumps to a position in O(1).
    ///
    /// # Errors
    /// [`Error::EndOfStream`](crate::Error::EndOfStream) from 2^63 on.
    pub fn set_position(&mut self, position: u64) -> Result<()> {
        self.sequence.position.set(position)
    }

    /// A new stream at position 0, whose key depends on this one's and on `name` alone. It is
    /// independent of this stream and of all its other children, and does not give away its key.
    pub fn child(&self, name: impl Name) -> Self {
        Self::of(self.sequence.child(name))
    }

    /// The [`child`](Self::child) of each of `names`, for draws in bulk.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn children(&self, names: impl IntoIterator<Item: Name>) -> Result<Streams> {
        name::child_keys(name::Parents::One(&self.sequence.key), names).map(Streams::new)
    }

    /// `count` independent streams, new ones at each call: one for each worker.
    pub fn spawn(&mut self, count: usize) -> Vec<Self> {
        self.sequence.spawn(count as u64).map(Self::of).collect()
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        self.sequence.state() == other.sequence.state()
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The key stays out of logs: it gives away every draw.
        f.debug_struct("Stream").field("position", &self.position()).finish_non_exhaustive()
    }
}

/// What tables draw from: a [`Stream`] or, with the `bridge` feature, one that Python shares.
///
/// The trait is sealed: no other crate can implement it.
pub trait Source: Reserve {}

/// What a [`Source`] does. Other crates cannot name this trait.
pub trait Reserve {
    /// Uses up `count` positions. Returns the first, and a reader for single draws.
    fn reserve(&mut self, count: usize) -> Result<(Cursor<'_>, &mut Reader)>;
}

/// What bulk calls draw from: a [`Source`], or [`Streams`]. It is sealed too.
pub trait Sources: Claim {}

/// What [`Sources`] do.
pub trait Claim {
    /// Uses up `count` positions, which come in runs of `run_len`, and returns the first.
    fn claim(&mut self, count: usize, run_len: usize) -> Result<Cursor<'_>>;
}

impl<S: Source> Sources for S {}

impl<S: Source> Claim for S {
    #[inline(always)]
    fn claim(&mut self, count: usize, _: usize) -> Result<Cursor<'_>> {
        self.reserve(count).map(|(at, _)| at)
    }
}

impl Source for Stream {}

impl Reserve for Stream {
    #[inline(always)]
    fn reserve(&mut self, count: usize) -> Result<(Cursor<'_>, &mut Reader)> {
        let first = self.sequence.position.take(count)?;
        Ok((Cursor::new(&self.sequence.key, first), &mut self.reader))
    }
}

/// The bits of one draw from any `rand` generator.
#[inline(always)]
pub fn fields_of<R: rand::Rng + ?Sized>(rng: &mut R) -> impl FnMut(Field) -> u64 {
    |field| match field {
        Field::Word => rng.next_u32().into(),
        Field::Tail => rng.next_u64(),
        Field::FirstByte | Field::SecondByte => (rng.next_u32() >> 24).into(),
    }
}

/// The further blocks of one draw from any `rand` generator.
#[inline(always)]
pub fn blocks_of<R: rand::Rng + ?Sized>(rng: &mut R) -> impl FnMut(u64) -> u128 {
    |_| u128::from(rng.next_u64()) << 64 | u128::from(rng.next_u64())
}

/// A stream's next position, which is taken only once a draw asks for its bits. So a draw that is
/// refused leaves the stream as it was.
pub struct NextPosition<'a, S> {
    stream: Option<&'a mut S>,
    at: Option<Result<Cursor<'a>>>,
}

impl<'a, S: Claim> NextPosition<'a, S> {
    #[inline(always)]
    pub fn of(stream: &'a mut S) -> Self {
        Self { stream: Some(stream), at: None }
    }

    /// A further block. It is 0 if the stream has no position to give, and the draw is then void.
    #[inline(always)]
    pub fn further(&mut self, number: u64) -> u128 {
        self.take().map_or(0, |at| at.key.further(at.position, number))
    }

    /// The same for a field.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub fn read(&mut self, field: Field) -> u64 {
        self.take().map_or(0, |at| at.key.read(field, at.position))
    }

    /// The stream's error, if it had one.
    #[inline(always)]
    pub fn verdict(self) -> Result<()> {
        self.at.transpose().map(drop)
    }

    #[inline(always)]
    fn take(&mut self) -> Option<&Cursor<'a>> {
        if let Some(stream) = self.stream.take() {
            self.at = Some(stream.claim(1, 1));
        }
        self.at.as_ref()?.as_ref().ok()
    }
}
