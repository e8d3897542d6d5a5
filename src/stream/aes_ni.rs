//! AES-128 on x86-64's own instructions.
//!
//! The `aes` crate gives the same blocks, but with the counters made in registers a block
//! costs a third as much in bulk and a quarter as much alone.

use std::arch::x86_64::*;

use bytemuck::cast;

type Block = [u8; 16];

/// An expanded key. That one exists proves that the CPU has AES-NI.
#[derive(Clone)]
pub struct RoundKeys {
    keys: [__m128i; 11],
    /// The blocks in the widest vector that this CPU can encrypt.
    widest: u8,
}

impl RoundKeys {
    /// `None` where the CPU lacks AES-NI or `ALIASTABLE_SIMD` asks for the baseline.
    #[inline]
    pub fn new(key: Block) -> Option<Self> {
        let level = crate::cpu::level();
        (level.as_sse4_2().is_some() && is_x86_feature_detected!("aes")).then(|| Self {
            // SAFETY: AES-NI was detected just above.
            keys: unsafe { expand(cast(key)) },
            widest: match level.as_avx2().is_some() && is_x86_feature_detected!("vaes") {
                true if level.as_avx512().is_some() => 4,
                true => 2,
                false => 1,
            },
        })
    }

    #[inline]
    pub fn encrypt(&self, block: Block) -> Block {
        // SAFETY: `new` detected AES-NI.
        cast(unsafe { encrypt(&self.keys, cast(block)) })
    }

    /// Overwrites `blocks` with the encrypted pairs of `domain` and a counter from `first` on.
    pub fn fill(&self, first: u64, domain: u64, blocks: &mut [Block]) {
        self.run::<true>(cast([first, domain]), blocks);
    }

    pub fn encrypt_all(&self, blocks: &mut [Block]) {
        self.run::<false>(cast([0u64; 2]), blocks);
    }

    #[inline(always)]
    fn run<const COUNTS: bool>(&self, first: __m128i, blocks: &mut [Block]) {
        // SAFETY: `new` detected the instructions of this width.
        unsafe {
            match self.widest {
                4 => four_wide::<COUNTS>(&self.keys, first, blocks),
                2 => two_wide::<COUNTS>(&self.keys, first, blocks),
                _ => one_wide::<COUNTS>(&self.keys, first, blocks),
            }
        }
    }
}

#[target_feature(enable = "aes")]
fn expand(key: __m128i) -> [__m128i; 11] {
    let mut keys = [key; 11];
    let constants = [0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36];
    for (round, constant) in constants.into_iter().enumerate() {
        let mut key = keys[round];
        let substituted = _mm_shuffle_epi32::<0xff>(_mm_aeskeygenassist_si128::<0>(key));
        key = _mm_xor_si128(key, _mm_slli_si128::<4>(key));
        key = _mm_xor_si128(key, _mm_slli_si128::<8>(key));
        keys[round + 1] = _mm_xor_si128(key, _mm_xor_si128(substituted, _mm_set1_epi32(constant)));
    }
    keys
}

#[inline]
#[target_feature(enable = "aes")]
fn encrypt(keys: &[__m128i; 11], block: __m128i) -> __m128i {
    let mut state = _mm_xor_si128(block, keys[0]);
    for &key in &keys[1..10] {
        state = _mm_aesenc_si128(state, key);
    }
    _mm_aesenclast_si128(state, keys[10])
}

/// Encrypts `blocks` in place or, if `COUNTS`, the blocks from `counter` on into them.
#[target_feature(enable = "aes")]
fn one_wide<const COUNTS: bool>(keys: &[__m128i; 11], mut counter: __m128i, blocks: &mut [Block]) {
    for block in blocks {
        *block = cast(encrypt(keys, if COUNTS { counter } else { cast(*block) }));
        counter = _mm_add_epi64(counter, cast([1u64, 0]));
    }
}

/// As [`one_wide`], eight vectors at a time, which hides the latency of a round.
macro_rules! wide {
    ($name:ident($width:literal, $features:literal, $narrower:ident):
     $splat:ident $add:ident $xor:ident $round:ident $last:ident) => {
        #[target_feature(enable = $features)]
        fn $name<const COUNTS: bool>(keys: &[__m128i; 11], first: __m128i, blocks: &mut [Block]) {
            let (batches, rest) = blocks.as_chunks_mut::<{ 8 * $width }>();
            let steps: [[u64; 2]; $width] = std::array::from_fn(|step| [step as u64, 0]);
            let mut counters = $add($splat(first), cast(steps));
            for batch in batches {
                let mut states = if COUNTS { [counters; 8] } else { cast(*batch) };
                for state in &mut states {
                    *state = $xor(if COUNTS { counters } else { *state }, $splat(keys[0]));
                    counters = $add(counters, $splat(cast([$width as u64, 0])));
                }
                for &key in &keys[1..10] {
                    for state in &mut states {
                        *state = $round(*state, $splat(key));
                    }
                }
                for state in &mut states {
                    *state = $last(*state, $splat(keys[10]));
                }
                *batch = cast(states);
            }
            $narrower::<COUNTS>(keys, cast::<_, [__m128i; $width]>(counters)[0], rest);
        }
    };
}

wide!(two_wide(2, "avx2,vaes", one_wide): _mm256_broadcastsi128_si256 _mm256_add_epi64
    _mm256_xor_si256 _mm256_aesenc_epi128 _mm256_aesenclast_epi128);
wide!(four_wide(4, "avx512f,vaes", two_wide): _mm512_broadcast_i32x4 _mm512_add_epi64
    _mm512_xor_si512 _mm512_aesenc_epi128 _mm512_aesenclast_epi128);
