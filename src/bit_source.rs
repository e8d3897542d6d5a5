//! Drawing near the entropy bound, by Draper and Saad's randomness recycling.

use std::fmt;
use std::io::{self, Read};

use crate::error::Error;
use crate::output::{Integer, Output};
use crate::table::{Cumulative, Table};

/// Draws from your own random bytes, and spends as few as information theory allows.
///
/// What a draw leaves unused is kept for the next one, from any table, so an outcome of
/// probability `p` costs `log2(1 / p)` bits. Between calls, at most 512 bytes are read and unused.
/// A table's first draw here builds its cumulative masses, about 24 bytes an outcome.
///
/// ```
/// use aliastable::{BitSource, Vose};
///
/// let coin = Vose::new(&[1, 1])?;
/// let mut source = BitSource::new(&[0b1011_0000; 32][..]);
/// let mut tosses = [0u8; 4];
/// source.fill(&coin, &mut tosses)?;
/// assert_eq!(tosses, [1, 0, 1, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct BitSource<R> {
    reader: R,
    reservoir: Reservoir,
}

impl<R: Read> BitSource<R> {
    /// Wraps a reader of uniformly random bytes.
    pub fn new(reader: R) -> Self {
        let reservoir = Reservoir::default();
        Self { reader, reservoir }
    }

    /// Eight times the bytes that the reader has returned.
    pub fn bits_read(&self) -> u64 {
        self.reservoir.bits_read
    }

    /// One draw.
    ///
    /// # Errors
    /// The reader's own, or `UnexpectedEof` once it runs dry. Neither biases later draws.
    pub fn draw(&mut self, table: &Table) -> io::Result<usize> {
        let mut draw = [0];
        self.fill(table, &mut draw).map(|()| draw[0])
    }

    /// Fills `out` with what [`draw`](Self::draw) would give.
    ///
    /// # Errors
    /// As `draw`, which leaves `out` unspecified; `InvalidInput` if `T` is too narrow.
    pub fn fill<T: Integer>(&mut self, table: &Table, out: &mut [T]) -> io::Result<()> {
        T::RANGE.check_len(table.len())?;
        self.reservoir.fill(&mut self.reader, table.cumulative()?, out.len(), Output::new(out))
    }
}

impl<R> fmt::Debug for BitSource<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BitSource")
            .field("bits_read", &self.reservoir.bits_read)
            .finish_non_exhaustive()
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory => io::ErrorKind::OutOfMemory.into(),
            Error::Format(_) => Self::new(io::ErrorKind::InvalidData, error),
            _ => Self::new(io::ErrorKind::InvalidInput, error),
        }
    }
}

/// The randomness that has been read and not yet spent.
#[derive(Default)]
pub struct Reservoir {
    state: Uniform,
    bytes: Vec<u8>,
    used: usize,
    pub bits_read: u64,
}

impl Reservoir {
    const READ_AHEAD: usize = 256;
    const LONGEST_READ: usize = 1 << 16;

    /// `left` counts the draws that the call has yet to make, these included. The sizes asked of
    /// `reader` follow it, and not the way that the call is cut into pieces.
    pub fn fill(
        &mut self,
        reader: &mut dyn Read,
        masses: &Cumulative,
        mut left: usize,
        out: Output,
    ) -> io::Result<()> {
        let mut draws = [0; 64];
        for (_, out) in out.pieces(draws.len()) {
            for draw in &mut draws[..out.len()] {
                left -= 1;
                *draw = self.draw(reader, masses, left as f64 * masses.fewest_bits)?;
            }
            out.store(&draws);
        }
        Ok(())
    }

    #[inline]
    fn draw(
        &mut self,
        reader: &mut dyn Read,
        masses: &Cumulative,
        later_bits: f64,
    ) -> io::Result<u32> {
        // Random bytes need a second try less than once in 2^41.
        for _ in 0..8 {
            self.top_up(reader, later_bits)?;
            if let Some(outcome) = self.state.draw(masses) {
                return Ok(outcome);
            }
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, "the source's bytes are stuck, not random"))
    }

    /// Widens the state to over 2^120 values. It is as uniform after a failed read as before.
    /// The call is sure to need `later_bits` more, so reading those too wastes nothing.
    #[inline]
    fn top_up(&mut self, reader: &mut dyn Read, later_bits: f64) -> io::Result<()> {
        while self.state.count < 1 << 120 {
            if self.used == self.bytes.len() {
                self.read(reader, Self::READ_AHEAD + (later_bits / 8.0) as usize)?;
            }
            self.state.value = self.state.value << 8 | u128::from(self.bytes[self.used]);
            self.state.count <<= 8;
            self.used += 1;
        }
        Ok(())
    }

    #[cold]
    fn read(&mut self, reader: &mut dyn Read, wanted: usize) -> io::Result<()> {
        let mut bytes = vec![0; wanted.min(Self::LONGEST_READ)];
        let count = loop {
            match reader.read(&mut bytes) {
                Ok(0) => {
                    return Err(io::Error::new(
                        io::ErrorKind::UnexpectedEof,
                        "the source of random bytes ran dry",
                    ));
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                reply => break reply?,
            }
        };
        bytes.truncate(count);
        (self.bytes, self.used) = (bytes, 0);
        self.bits_read += 8 * count as u64;
        Ok(())
    }
}

/// A `value` that is uniform in `0..count`, whatever has been drawn so far.
#[derive(Clone, Copy)]
struct Uniform {
    value: u128,
    count: u128,
}

impl Default for Uniform {
    fn default() -> Self {
        Self { value: 0, count: 1 }
    }
}

impl Uniform {
    /// Deals the values out to the outcomes in proportion to their masses, and keeps as the new
    /// state the value's place among those of its outcome. The few values left over give `None`.
    #[inline]
    fn draw(&mut self, masses: &Cumulative) -> Option<u32> {
        let per_unit = self.count / masses.total();
        let dealt = per_unit * masses.total();
        let (outcome, values) = if self.value < dealt {
            let outcome = masses.owner(self.value / per_unit);
            let units = masses.units(outcome);
            (Some(outcome as u32), units.start * per_unit..units.end * per_unit)
        } else {
            (None, dealt..self.count)
        };
        (self.value, self.count) = (self.value - values.start, values.end - values.start);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    /// Each result, with each value of its new state, comes from exactly one old state; and the
    /// outcomes' states are as large as their masses say. So draws are exact, and the new state is
    /// uniform whatever was drawn.
    #[test]
    fn recycling_is_exact_for_every_state_of_up_to_nine_bits() {
        for masses in [&[1, 1][..], &[3, 0, 5, 1], &[0, 0, 7, 0], &[1, 1, 1, 1, 1, 40, 2]] {
            let cumulative = Cumulative::new(masses.iter().copied()).unwrap();
            let total = cumulative.total();
            for count in 1..=512 {
                let mut new_states = HashMap::<_, Vec<_>>::new();
                for value in 0..count {
                    let mut state = Uniform { value, count };
                    let result = state.draw(&cumulative);
                    new_states.entry(result).or_default().push((state.value, state.count));
                }
                let outcomes = (0..).zip(masses).map(|(i, mass)| (Some(i), count / total * mass));
                for (result, size) in outcomes.chain([(None, count % total)]) {
                    let each_once: Vec<_> = (0..size).map(|value| (value, size)).collect();
                    assert_eq!(new_states.remove(&result).unwrap_or_default(), each_once);
                }
                assert!(new_states.is_empty());
            }
        }
    }
}
