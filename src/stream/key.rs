//! The random bits of every position, as AES-128 in counter mode.

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use once_cell::race::OnceBox;

#[cfg(target_arch = "x86_64")]
use super::aes_ni::RoundKeys;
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

    pub fn child(&self, number: u64) -> Self {
        Self::new(self.encrypt(number, Domain::Child as u64))
    }

    pub fn bytes(&self) -> Block {
        self.bytes
    }

    /// One position's value in one field.
    #[inline(always)]
    pub fn read(&self, field: Field, position: u64) -> u64 {
        let (block, offset) = field.locate(position);
        field.value(&self.encrypt(block, field as u64)[offset..])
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
        let (first, offset) = field.locate(start);
        let end = offset + count * field.width();
        self.fill(field, first, &mut scratch[..end.div_ceil(size_of::<Block>())]);
        &scratch.as_flattened()[offset..end]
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

    /// The same for many pairs of position and number, one for each of `blocks`.
    #[inline(always)]
    pub fn fill_further(&self, names: impl Iterator<Item = (u64, u64)>, blocks: &mut [Block]) {
        for (block, (position, number)) in blocks.iter_mut().zip(names) {
            *block = plain(position, further(number));
        }
        self.encrypt_all(blocks);
    }

    #[inline]
    fn encrypt(&self, counter: u64, domain: u64) -> Block {
        #[cfg(target_arch = "x86_64")]
        if let Cipher::AesNi(keys) = &self.cipher {
            return keys.encrypt(counter, domain);
        }
        let mut block = plain(counter, domain);
        self.encrypt_all(std::slice::from_mut(&mut block));
        block
    }

    fn encrypt_all(&self, blocks: &mut [Block]) {
        match &self.cipher {
            #[cfg(target_arch = "x86_64")]
            Cipher::AesNi(keys) => keys.encrypt_all(blocks),
            Cipher::Portable(aes) => aes.encrypt_blocks(Array::cast_slice_from_core_mut(blocks)),
        }
    }
}

/// A block before it is encrypted.
#[inline(always)]
fn plain(counter: u64, domain: u64) -> Block {
    bytemuck::cast([counter.to_le(), domain.to_le()])
}

/// The second half of further block `number`.
#[inline(always)]
fn further(number: u64) -> u64 {
    number << 8 | Domain::Further as u64
}
