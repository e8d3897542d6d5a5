//! Copying a table out of memory, with its header and checksums.

use crc32fast::Hasher;

use super::Saved;
use super::header::{CHECKSUM, HEADER, Header};
use crate::error::{Error, Result};
use crate::interrupt;

/// The bytes that stay in the cache from being copied until they are summed.
const STEP: usize = 1 << 18;

/// Gives a table's saved bytes, a buffer at a time.
pub struct Encoder<'a> {
    header: Header,
    /// What is left of the body.
    parts: [&'a [u8]; 2],
    done: usize,
    hasher: Hasher,
    /// A mapped body must still have this checksum, or a new one would vouch for its damage.
    expected: Option<u32>,
}

impl<'a> Encoder<'a> {
    pub fn new(table: &'a impl Saved) -> Self {
        let expected = table.mapping().map(|mapping| mapping.checksum);
        let (header, parts) = (table.header(), table.body());
        Self { header, parts, done: 0, hasher: Hasher::new(), expected }
    }

    /// How many bytes are still to come.
    pub fn left(&self) -> usize {
        HEADER + self.header.body_len() + CHECKSUM - self.done
    }

    /// Fills `buffer` with the next bytes: all that are left, or a whole number of steps.
    pub fn write(&mut self, buffer: &mut [u8]) -> Result<()> {
        buffer.chunks_mut(STEP).try_for_each(|step| self.write_step(step))
    }

    fn write_step(&mut self, mut step: &mut [u8]) -> Result<()> {
        interrupt::check()?;
        if self.done == 0 {
            let front;
            (front, step) = step.split_at_mut(HEADER);
            front.copy_from_slice(&self.header.to_bytes());
            self.done = HEADER;
        }
        for part in &mut self.parts {
            let (front, source);
            (front, step) = step.split_at_mut(part.len().min(step.len()));
            (source, *part) = part.split_at(front.len());
            front.copy_from_slice(source);
            self.header.reorder(self.done - HEADER, front);
            self.hasher.update(front);
            self.done += front.len();
        }
        if !step.is_empty() {
            let checksum = self.hasher.clone().finalize();
            if self.expected.is_some_and(|expected| expected != checksum) {
                return Err(Error::Mismatch("the mapped file was changed after it was loaded"));
            }
            step.copy_from_slice(&checksum.to_le_bytes());
            self.done += CHECKSUM;
        }
        Ok(())
    }
}
