//! From a parent's key and a name to a child's key.
//!
//! A name is cut into pieces of 14 bytes. Each goes into a block beside its domain and a tag, and
//! that block, encrypted, is the key for the next. The tag holds the name's kind, and the piece's
//! length or a mark that more follows, so no two sequences of names give the same blocks.

use super::domain::Domain;
use super::key::{Block, Key, encrypt_under, plain};
use crate::error::{Error, Result};
use crate::interrupt;
use crate::memory::with_capacity;

const PIECE: usize = 14;

/// The names that are encrypted together.
const BATCH: usize = 256;

#[derive(Clone, Copy)]
pub enum NameKind {
    Natural = 0,
    Negative = 1,
    Text = 2,
    Bytes = 3,
}

/// What a [child](crate::Stream::child) can be called: any primitive integer, text or bytes.
///
/// A number's value counts, and not its type. `5`, `"5"` and `b"5"` are three names.
pub trait Name {
    /// A number is spelt as its magnitude, lowest byte first, in as few bytes as it can but eight.
    #[doc(hidden)]
    fn spell<T>(&self, take: impl FnOnce(NameKind, &[u8]) -> T) -> T;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Name for $integer {
            #[inline(always)]
            fn spell<T>(&self, take: impl FnOnce(NameKind, &[u8]) -> T) -> T {
                let kind = if *self >= Self::default() { NameKind::Natural } else { NameKind::Negative };
                let magnitude = self.abs_diff(0) as u128;
                take(kind, &magnitude.to_le_bytes()[..(16 - magnitude.leading_zeros() as usize / 8).max(8)])
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! sequences {
    ($($kind:ident: $sequence:ty $(, $len:ident)?;)*) => {$(
        impl$(<const $len: usize>)? Name for $sequence {
            #[inline(always)]
            fn spell<T>(&self, take: impl FnOnce(NameKind, &[u8]) -> T) -> T {
                take(NameKind::$kind, self.as_ref())
            }
        }
    )*};
}
sequences!(Text: str; Text: String; Bytes: [u8]; Bytes: Vec<u8>; Bytes: [u8; LEN], LEN;);

impl<N: Name + ?Sized> Name for &N {
    #[inline(always)]
    fn spell<T>(&self, take: impl FnOnce(NameKind, &[u8]) -> T) -> T {
        (**self).spell(take)
    }
}

/// Gives `take` each of a name's blocks, after its number.
#[inline(always)]
fn each_block(name: impl Name, mut take: impl FnMut(usize, Block)) {
    name.spell(
        #[inline(always)]
        |kind, mut bytes| {
            for number in 0.. {
                let piece = little_endian(&bytes[..bytes.len().min(PIECE)]);
                let tag = (kind as u64) << 4 | bytes.len().min(PIECE + 1) as u64;
                take(
                    number,
                    plain(
                        piece as u64,
                        Domain::Name as u64 | tag << 8 | ((piece >> 64) as u64) << 16,
                    ),
                );
                let Some(rest @ [_, ..]) = bytes.get(PIECE..) else { break };
                bytes = rest;
            }
        },
    );
}

/// Up to 16 bytes as a number. Two loads that overlap are faster than a copy of varying length.
#[inline(always)]
fn little_endian(bytes: &[u8]) -> u128 {
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&first), Some(&last)) => {
            let [first, last] = [first, last].map(|half| u128::from(u64::from_le_bytes(half)));
            first | last << (8 * (bytes.len() - 8))
        }
        _ => bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)).into(),
    }
}

/// The key of the child of this name.
#[inline]
pub fn child_key(mut key: Block, name: impl Name) -> Block {
    each_block(name, |_, mut block| {
        encrypt_under(&[key], std::slice::from_mut(&mut block));
        key = block;
    });
    key
}

/// Whose children are being named.
#[derive(Clone, Copy)]
pub enum Parents<'a> {
    /// One for all the names.
    One(&'a Key),
    /// One for each.
    Each(&'a [Block]),
}

/// Makes the keys of many children, from one name after another.
pub struct Namer<'a> {
    parents: Parents<'a>,
    /// Keys, and after the first `done` the first blocks of the names that are waiting.
    keys: Vec<Block>,
    done: usize,
    /// The second blocks of the waiting names that have one, then the third and so on.
    later: Vec<Vec<(usize, Block)>>,
}

impl<'a> Namer<'a> {
    pub fn new(parents: Parents<'a>, expected: usize) -> Result<Self> {
        Ok(Self { parents, keys: with_capacity(expected)?, done: 0, later: Vec::new() })
    }

    #[inline(always)]
    pub fn push(&mut self, name: impl Name) -> Result<()> {
        self.keys.try_reserve(1)?;
        each_block(
            name,
            #[inline(always)]
            |number, block| match number {
                0 => self.keys.push(block),
                _ => self.push_later(number - 1, block),
            },
        );
        if self.keys.len() - self.done == BATCH { self.encrypt() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Vec<Block>> {
        self.encrypt()?;
        match self.parents {
            Parents::Each(parents) if parents.len() != self.done => Err(UNEVEN),
            _ => Ok(self.keys),
        }
    }

    fn push_later(&mut self, round: usize, block: Block) {
        if round == self.later.len() {
            self.later.push(Vec::new());
        }
        self.later[round].push((self.keys.len() - 1, block));
    }

    fn encrypt(&mut self) -> Result<()> {
        let waiting = std::mem::replace(&mut self.done, self.keys.len())..self.keys.len();
        match self.parents {
            Parents::One(parent) => parent.encrypt_all(&mut self.keys[waiting]),
            Parents::Each(parents) => {
                encrypt_under(parents.get(waiting.clone()).ok_or(UNEVEN)?, &mut self.keys[waiting]);
            }
        }
        for round in self.later.iter_mut().take_while(|round| !round.is_empty()) {
            let (keys, mut blocks): (Vec<_>, Vec<_>) =
                round.iter().map(|&(child, block)| (self.keys[child], block)).unzip();
            encrypt_under(&keys, &mut blocks);
            round.drain(..).zip(blocks).for_each(|((child, _), key)| self.keys[child] = key);
        }
        if self.done.is_multiple_of(256 * BATCH) { interrupt::check() } else { Ok(()) }
    }
}

const UNEVEN: Error = Error::Mismatch("names must be equally long, with one for each stream");

/// The keys of the children of these names.
#[inline]
pub fn child_keys(parents: Parents, names: impl IntoIterator<Item: Name>) -> Result<Vec<Block>> {
    let names = names.into_iter();
    let mut namer = Namer::new(parents, names.size_hint().0)?;
    for name in names {
        namer.push(name)?;
    }
    namer.finish()
}
