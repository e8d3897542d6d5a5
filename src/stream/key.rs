//! The random bits of every position, as AES-128 in counter mode.

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};

#[cfg(target_arch = "x86_64")]
use super::aes_ni::RoundKeys;

pub type Block = [u8; 16];

/// The values that each position owns. Every lane is a key stream of its own, so that tables
/// which read different lanes never meet the same bit.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Lane {
    /// 32 bits: nearly always all that an alias table needs.
    Word,
    /// The 64 bits that follow the word, for near-ties.
    Tail,
    /// A condensed table's first digit.
    FirstByte,
    /// Its second.
    SecondByte,
}

impl Lane {
    /// Bytes a position.
    #[inline(always)]
    pub const fn width(self) -> usize {
        match self {
            Self::Word => 4,
            Self::Tail => 8,
            Self::FirstByte | Self::SecondByte => 1,
        }
    }

    /// The block that holds `position`, and the byte at which its value starts there.
    #[inline(always)]
    pub fn locate(self, position: u64) -> (u64, usize) {
        let per_block = (size_of::<Block>() / self.width()) as u64;
        let offset = (position % per_block) as usize * self.width();
        (position / per_block, offset)
    }

    /// The value at the start of `bytes`.
    #[inline(always)]
    pub fn value(self, bytes: &[u8]) -> u64 {
        let mut value = [0; 8];
        value[..self.width()].copy_from_slice(&bytes[..self.width()]);
        u64::from_le_bytes(value)
    }
}

// Domains for new keys, apart from the lanes.
const SEED: u64 = 4;
const CHILD: u64 = 5;

/// The secret of one stream.
#[derive(Clone)]
pub struct Key {
    bytes: Block,
    cipher: Cipher,
}

#[derive(Clone)]
enum Cipher {
    #[cfg(target_arch = "x86_64")]
    AesNi(RoundKeys),
    Portable(Aes128Enc),
}

impl Key {
    pub fn new(bytes: Block) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(cipher) = RoundKeys::new(bytes).map(Cipher::AesNi) {
            return Self { bytes, cipher };
        }
        let cipher = Cipher::Portable(Aes128Enc::new(&bytes.into()));
        Self { bytes, cipher }
    }

    /// The key for a seed of any size, given as 64-bit limbs, lowest first.
    pub fn from_seed(limbs: impl IntoIterator<Item = u64>) -> Self {
        let absorb = |key, limb| Self::new(key).encrypt(limb, SEED);
        Self::new(limbs.into_iter().fold([0; 16], absorb))
    }

    pub fn child(&self, number: u64) -> Self {
        Self::new(self.encrypt(number, CHILD))
    }

    #[cfg_attr(not(feature = "bridge"), allow(dead_code))]
    pub fn bytes(&self) -> Block {
        self.bytes
    }

    /// One position's value in one lane.
    #[inline(always)]
    pub fn read(&self, lane: Lane, position: u64) -> u64 {
        let (block, offset) = lane.locate(position);
        lane.value(&self.encrypt(block, lane as u64)[offset..])
    }

    /// The values of `count` positions from `start` on, back to back in `scratch`, which needs
    /// room for them and one block more.
    #[inline(always)]
    pub fn read_many<'a>(
        &self,
        lane: Lane,
        start: u64,
        count: usize,
        scratch: &'a mut [Block],
    ) -> &'a [u8] {
        let (first, offset) = lane.locate(start);
        let end = offset + count * lane.width();
        self.fill(lane, first, &mut scratch[..end.div_ceil(size_of::<Block>())]);
        &scratch.as_flattened()[offset..end]
    }

    /// A lane's blocks from number `first` on.
    pub fn fill(&self, lane: Lane, first: u64, blocks: &mut [Block]) {
        match &self.cipher {
            #[cfg(target_arch = "x86_64")]
            Cipher::AesNi(keys) => keys.fill(first, lane as u64, blocks),
            Cipher::Portable(cipher) => fill_portably(cipher, first, lane as u64, blocks),
        }
    }

    #[inline]
    fn encrypt(&self, counter: u64, domain: u64) -> Block {
        match &self.cipher {
            #[cfg(target_arch = "x86_64")]
            Cipher::AesNi(keys) => keys.encrypt(counter, domain),
            Cipher::Portable(cipher) => {
                let mut block = [[0; 16]];
                fill_portably(cipher, counter, domain, &mut block);
                block[0]
            }
        }
    }
}

fn fill_portably(cipher: &Aes128Enc, first: u64, domain: u64, blocks: &mut [Block]) {
    for (step, block) in blocks.iter_mut().enumerate() {
        *block = bytemuck::cast([(first + step as u64).to_le(), domain.to_le()]);
    }
    cipher.encrypt_blocks(Array::cast_slice_from_core_mut(blocks));
}
