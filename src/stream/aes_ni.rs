//! AES-128 in counter mode on x86-64's own instructions.
//!
//! The `aes` crate gives the same blocks, but with the counters made in registers a block
//! costs a third as much in bulk and a quarter as much alone.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::key::Block;

/// An expanded key. That one exists proves that the CPU has AES-NI.
#[derive(Clone)]
pub struct RoundKeys {
    keys: [__m128i; 11],
    has_vaes: bool,
}

impl RoundKeys {
    /// `None` where the CPU lacks AES-NI or `ALIASTABLE_SIMD` asks for the baseline.
    pub fn new(key: Block) -> Option<Self> {
        let level = crate::cpu::level();
        (level.as_sse4_2().is_some() && is_x86_feature_detected!("aes")).then(|| Self {
            // SAFETY: AES-NI was detected just above.
            keys: unsafe { expand(cast(key)) },
            has_vaes: level.as_avx2().is_some() && is_x86_feature_detected!("vaes"),
        })
    }

    #[inline]
    pub fn encrypt(&self, counter: u64, domain: u64) -> Block {
        // SAFETY: `new` detected AES-NI.
        unsafe { encrypt(&self.keys, counter, domain) }
    }

    pub fn fill(&self, first: u64, domain: u64, blocks: &mut [Block]) {
        let mut done = 0;
        if self.has_vaes {
            let (batches, _) = blocks.as_chunks_mut();
            // SAFETY: `new` detected AVX2 and VAES.
            unsafe { fill_wide(&self.keys, first, domain, batches) };
            done = batches.as_flattened().len();
        }
        // SAFETY: `new` detected AES-NI.
        unsafe { fill(&self.keys, first + done as u64, domain, &mut blocks[done..]) };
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
fn encrypt(keys: &[__m128i; 11], counter: u64, domain: u64) -> Block {
    let mut state = _mm_xor_si128(cast([counter, domain]), keys[0]);
    for &key in &keys[1..10] {
        state = _mm_aesenc_si128(state, key);
    }
    cast(_mm_aesenclast_si128(state, keys[10]))
}

#[target_feature(enable = "aes")]
fn fill(keys: &[__m128i; 11], first: u64, domain: u64, blocks: &mut [Block]) {
    for (counter, block) in (first..).zip(blocks) {
        *block = encrypt(keys, counter, domain);
    }
}

/// Sixteen blocks at a time, which hides the latency of a round.
#[target_feature(enable = "avx2,vaes")]
fn fill_wide(keys: &[__m128i; 11], first: u64, domain: u64, batches: &mut [[Block; 16]]) {
    let key = |round: usize| _mm256_broadcastsi128_si256(keys[round]);
    let mut counters: __m256i = cast([first, domain, first + 1, domain]);
    for batch in batches {
        let mut states = [counters; 8];
        for state in &mut states {
            *state = _mm256_xor_si256(counters, key(0));
            counters = _mm256_add_epi64(counters, cast([2u64, 0, 2, 0]));
        }
        for round in 1..10 {
            for state in &mut states {
                *state = _mm256_aesenc_epi128(*state, key(round));
            }
        }
        for state in &mut states {
            *state = _mm256_aesenclast_epi128(*state, key(10));
        }
        *batch = cast(states);
    }
}
