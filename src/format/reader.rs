//! Bringing a body in, summing it and checking it, all in one pass.
//!
//! Reading memory a second time would take half as long again as the copy from the file. So each
//! step is summed and checked while it is still in the cache.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::cast_slice_mut;
use crc32fast::Hasher;

use super::Saved;
use super::header::{CHECKSUM, HEADER, Header, VERSION};
use crate::error::{Error, FormatFault, Result};
use crate::memory::{Store, zeroed};
use crate::threads;

/// The columns or entries that stay in the cache together.
const STEP: usize = 1 << 15;

/// Those that a thread takes at a time: many huge pages, since two threads that meet in a new one
/// both clear it.
const PIECE: usize = 1 << 21;

/// Fills a buffer with the saved bytes from some offset on.
pub type ReadAt<'a> = dyn Fn(usize, &mut [u8]) -> Result<()> + Sync + 'a;

/// Opens a copy of the body.
pub fn copy<T: Saved>(header: Header, read_at: &ReadAt) -> Result<T> {
    let (len, mut checksum) = (header.body_len(), [0; CHECKSUM]);
    let mut memory = zeroed::<u64>(len.div_ceil(8))?;
    read_at(HEADER + len, &mut checksum)?;
    let bytes = Bytes::Unread(&mut cast_slice_mut(&mut memory)[..len], read_at);
    let findings = check::<T>(header, bytes, u32::from_le_bytes(checksum))?;
    let memory = Store::from(memory);
    T::open(header, &memory.part::<u8>(0..memory.len()).part(0..len), &findings)
}

/// Opens a mapped body where it is.
pub fn in_place<T: Saved>(header: Header, body: &Store<u8>, checksum: u32) -> Result<T> {
    T::open(header, body, &check::<T>(header, Bytes::InPlace(body), checksum)?)
}

/// The findings of [`Saved::inspect`], if the body matches its checksum. Version 1 is only summed.
fn check<T: Saved>(header: Header, mut bytes: Bytes, checksum: u32) -> Result<Vec<u8>> {
    let mut pass = |inspect: &dyn Fn(Stretch) -> Result<Vec<u8>>| {
        let (sum, bytes) = (AtomicU32::new(0), bytes.reborrow());
        let findings = inspect(Stretch { header, start: 0, bytes, sum: &sum })?;
        (sum.into_inner() == checksum).then_some(findings).ok_or(FormatFault::Changed.into())
    };
    let only_sum =
        |body: Stretch| sweep([(body, 4)], |end| end, |_, _| Ok(())).map(|()| Vec::new());
    if header.version < VERSION {
        return pass(&only_sum);
    }
    match pass(&|body| T::inspect(header, body)) {
        // Damage is the likelier cause of a broken rule, and the whole sum tells.
        Err(fault @ Error::Format(FormatFault::Invalid(_))) => pass(&only_sum).and(Err(fault)),
        result => result,
    }
}

enum Bytes<'a> {
    Unread(&'a mut [u8], &'a ReadAt<'a>),
    InPlace(&'a [u8]),
}

impl Bytes<'_> {
    fn reborrow(&mut self) -> Bytes<'_> {
        match self {
            Self::Unread(room, read_at) => Bytes::Unread(room, *read_at),
            Self::InPlace(bytes) => Bytes::InPlace(bytes),
        }
    }
}

/// A part of a body that has not been summed yet.
pub struct Stretch<'a> {
    header: Header,
    start: usize,
    bytes: Bytes<'a>,
    /// The body's checksum, to which each stretch adds its share in any order.
    sum: &'a AtomicU32,
}

impl<'a> Stretch<'a> {
    fn len(&self) -> usize {
        match &self.bytes {
            Bytes::Unread(room, _) => room.len(),
            Bytes::InPlace(bytes) => bytes.len(),
        }
    }

    /// Cuts off the first `len` bytes.
    pub fn take(&mut self, len: usize) -> Self {
        let front;
        (front, self.bytes) = match std::mem::replace(&mut self.bytes, Bytes::InPlace(&[])) {
            Bytes::Unread(room, read_at) => {
                let (front, rest) = room.split_at_mut(len);
                (Bytes::Unread(front, read_at), Bytes::Unread(rest, read_at))
            }
            Bytes::InPlace(bytes) => (Bytes::InPlace(&bytes[..len]), Bytes::InPlace(&bytes[len..])),
        };
        self.start += len;
        Self { start: self.start - len, bytes: front, ..*self }
    }

    /// Reads and sums the stretch, and gives it in the CPU's byte order.
    pub fn fetch(self) -> Result<&'a [u8]> {
        let (mut hasher, after) = (Hasher::new(), self.header.body_len() - self.start - self.len());
        let bytes = match self.bytes {
            Bytes::InPlace(bytes) => {
                hasher.update(bytes);
                bytes
            }
            Bytes::Unread(room, read_at) => {
                for (start, step) in
                    (self.start..).step_by(16 * STEP).zip(room.chunks_mut(16 * STEP))
                {
                    crate::interrupt::check()?;
                    read_at(HEADER + start, step)?;
                    hasher.update(step);
                    self.header.reorder(start, step);
                }
                room
            }
        };
        // A CRC is linear: it is the XOR of its parts' own, each carried past the bytes after it.
        hasher.combine(&Hasher::new_with_initial_len(0, after as u64));
        self.sum.fetch_xor(hasher.finalize(), Relaxed);
        Ok(bytes)
    }
}

/// Has threads fetch and `visit` arrays of equal length, each with its items' width, side by side
/// in steps. A step that would end before item `i` ends before `extend(i)`, which is no less.
pub fn sweep<const N: usize>(
    mut arrays: [(Stretch, usize); N],
    extend: impl Fn(usize) -> usize + Sync,
    visit: impl Fn(Range<usize>, [&[u8]; N]) -> Result<()> + Sync,
) -> Result<()> {
    let len = arrays[0].0.len() / arrays[0].1;
    let threads = threads::count(None, 4 * len).min(len.div_ceil(PIECE).max(1));
    threads::run(cut(&mut arrays, 0..len, PIECE, &extend), threads, |(items, mut piece)| {
        cut(&mut piece, items, STEP, &extend).try_for_each(|(items, step)| {
            let mut fetched = [&[][..]; N];
            for (bytes, (stretch, _)) in fetched.iter_mut().zip(step) {
                *bytes = stretch.fetch()?;
            }
            visit(items, fetched)
        })
    })
}

/// Parts of about `len` items each, from arrays that hold `items`.
fn cut<'a, const N: usize>(
    arrays: &mut [(Stretch<'a>, usize); N],
    mut items: Range<usize>,
    len: usize,
    extend: &(impl Fn(usize) -> usize + Sync),
) -> impl Iterator<Item = (Range<usize>, [(Stretch<'a>, usize); N])> + Send {
    std::iter::from_fn(move || {
        let part = items.start..extend(items.start + len).min(items.end);
        items.start = part.end;
        let take =
            |(array, width): &mut (Stretch<'a>, usize)| (array.take(part.len() * *width), *width);
        (!part.is_empty()).then(|| (part.clone(), arrays.each_mut().map(take)))
    })
}
