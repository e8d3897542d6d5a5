//! One stream for each of many names.

use std::fmt;
use std::iter::repeat_n;

use super::key::Block;
use super::name::{Name, Parents, child_keys};
use super::sequence::{Cursor, Position};
use super::{Claim, Sources};
use crate::error::Result;

/// Many streams that share one position, from [`Stream::children`](crate::Stream::children).
///
/// A bulk call deals its output out evenly to the streams in turn, and each part is what the call
/// gives for that part alone, from that stream. So a user's draw does not depend on the batch.
///
/// ```
/// use aliastable::{Stream, Vose};
///
/// let (arms, experiment) = (Vose::new([1, 1, 2])?, Stream::new(42).child("checkout"));
/// let mut assigned = [0usize; 3];
/// arms.fill(&mut experiment.children([101, 205, 309])?, &mut assigned)?;
/// assert_eq!(assigned[1], arms.draw(&mut experiment.child(205)));
/// # Ok::<(), aliastable::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Streams {
    pub(crate) keys: Vec<Block>,
    pub(crate) position: Position,
}

impl Streams {
    pub(crate) fn new(keys: Vec<Block>) -> Self {
        Self { keys, position: Position::default() }
    }

    /// The number of streams.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether there are no streams.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The number of each stream's next draw.
    pub fn position(&self) -> u64 {
        self.position.get()
    }

    /// As [`Stream::set_position`](crate::Stream::set_position), for all.
    pub fn set_position(&mut self, position: u64) -> Result<()> {
        self.position.set(position)
    }

    /// Each stream's [child](crate::Stream::child) of this one name.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn child(&self, name: impl Name) -> Result<Self> {
        self.children(repeat_n(&name, self.len()))
    }

    /// Each stream's child of its own name.
    ///
    /// # Errors
    /// Unless there is one name for each stream, or if memory runs out.
    pub fn children(&self, names: impl IntoIterator<Item: Name>) -> Result<Self> {
        child_keys(Parents::Each(&self.keys), names).map(Self::new)
    }
}

impl Sources for Streams {}

impl Claim for Streams {
    fn claim(&mut self, count: usize, run_len: usize) -> Result<Cursor<'_>> {
        Cursor::over(&self.keys, count, run_len, |each| self.position.take(each))
    }
}

impl fmt::Debug for Streams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, position) = (self.len(), self.position());
        f.debug_struct("Streams")
            .field("len", &len)
            .field("position", &position)
            .finish_non_exhaustive()
    }
}
