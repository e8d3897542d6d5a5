//! The random bits of every position, as AES-128 in counter mode.

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use once_cell::race::OnceBox;

#[cfg(target_arch = "x86_64")]
use super::aes_ni::{self, RoundKeys};
use super::domain::{Domain, Field};

pub type Block = [u8; 16];

/// The secret of one stream.
#[derive(Clone)]
pub struct Key {
    bytes: Block,
    cipher: Cipher,
}

#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
enum Cipher {
    #[cfg(target_arch = "x86_64")]
    AesNi(RoundKeys),
    Portable(Box<Aes128Enc>),
}

impl Key {
    #[inline(always)]
    pub fn new(bytes: Block) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(cipher) = RoundKeys::new(bytes).map(Cipher::AesNi) {
            return Self { bytes, cipher };
        }
        Self { bytes, cipher: Cipher::Portable(Box::new(Aes128Enc::new(&bytes.into()))) }
    }

    /// The key for a seed of any size, given as 64-bit limbs, lowest first.
    #[inline]
    pub fn from_seed(limbs: impl IntoIterator<Item = u64>) -> Self {
        // Every seed starts from the same key, so that one is expanded only once.
        static ZEROS: OnceBox<Key> = OnceBox::new();
        let absorb = |key: &Self, limb| key.encrypt(limb, Domain::Seed as u64);
        let mut limbs = limbs.into_iter();
        let zeros = ZEROS.get_or_init(|| Box::new(Self::new([0; 16])));
        let first = absorb(zeros, limbs.next().unwrap_or(0));
        Self::new(limbs.fold(first, |key, limb| absorb(&Self::new(key), limb)))
    }

    pub fn spawned(&self, number: u64) -> Self {
        Self::new(self.encrypt(number, Domain::Child as u64))
    }

    #[inline(always)]
    pub fn bytes(&self) -> Block {
        self.bytes
    }

    /// One position's value in one field.
    #[inline(always)]
    pub fn read(&self, field: Field, position: u64) -> u64 {
        let (block, offset) = field.locate(position);
        field.value(&self.encrypt(block, field as u64)[offset..])
    }

    /// A field's blocks from number `first` on.
    pub fn fill(&self, field: Field, first: u64, blocks: &mut [Block]) {
        #[cfg(target_arch = "x86_64")]
        if let Cipher::AesNi(keys) = &self.cipher {
            return keys.fill(first, field as u64, blocks);
        }
        for (counter, block) in (first..).zip(&mut *blocks) {
            *block = plain(counter, field as u64);
        }
        self.encrypt_all(blocks);
    }

    /// Block `number` of the endless bits that a position owns beyond its fields.
    #[inline]
    pub fn further(&self, position: u64, number: u64) -> u128 {
        u128::from_le_bytes(self.encrypt(position, further(number)))
    }

    #[inline]
    pub(super) fn encrypt(&self, counter: u64, domain: u64) -> Block {
        #[cfg(target_arch = "x86_64")]
        if let Cipher::AesNi(keys) = &self.cipher {
            return keys.encrypt(counter, domain);
        }
        let mut block = plain(counter, domain);
        self.encrypt_all(std::slice::from_mut(&mut block));
        block
    }

    pub(super) fn encrypt_all(&self, blocks: &mut [Block]) {
        match &self.cipher {
            #[cfg(target_arch = "x86_64")]
            Cipher::AesNi(keys) => keys.encrypt_all(blocks),
            Cipher::Portable(aes) => aes.encrypt_blocks(Array::cast_slice_from_core_mut(blocks)),
        }
    }
}

/// Encrypts each block under a key of its own, far faster than by making each a [`Key`].
#[inline]
pub fn encrypt_under(keys: &[Block], blocks: &mut [Block]) {
    #[cfg(target_arch = "x86_64")]
    if aes_ni::encrypt_under(keys, blocks) {
        return;
    }
    for (&key, block) in keys.iter().zip(blocks) {
        Aes128Enc::new(&key.into()).encrypt_block(block.into());
    }
}

/// A block before it is encrypted.
#[inline(always)]
pub fn plain(counter: u64, domain: u64) -> Block {
    bytemuck::cast([counter.to_le(), domain.to_le()])
}

/// The second half of further block `number`.
#[inline(always)]
pub fn further(number: u64) -> u64 {
    number << 8 | Domain::Further as u64
}
