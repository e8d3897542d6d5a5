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
    #[inline(always)]
    pub fn new(key: Block) -> Option<Self> {
        let level = crate::cpu::level();
        if level.as_sse4_2().is_none() || !is_x86_feature_detected!("aes") {
            return None;
        }
        let widest = match level.as_avx2().is_some() && is_x86_feature_detected!("vaes") {
            true if level.as_avx512().is_some() => 4,
            true => 2,
            false => 1,
        };
        // SAFETY: AES-NI, and SSSE3 as part of SSE4.2, were detected just above.
        Some(Self { keys: unsafe { expand(cast(key)) }, widest })
    }

    #[inline]
    pub fn encrypt(&self, counter: u64, domain: u64) -> Block {
        // SAFETY: `new` detected AES-NI.
        unsafe { encrypt(&self.keys, counter, domain) }
    }

    /// Overwrites `blocks` with the encrypted pairs of `domain` and a counter from `first` on.
    pub fn fill(&self, first: u64, domain: u64, blocks: &mut [Block]) {
        self.run::<true>(first, domain, blocks);
    }

    pub fn encrypt_all(&self, blocks: &mut [Block]) {
        self.run::<false>(0, 0, blocks);
    }

    #[inline(always)]
    fn run<const COUNTS: bool>(&self, first: u64, domain: u64, blocks: &mut [Block]) {
        // SAFETY: `new` detected the instructions of this width.
        unsafe {
            match (self.widest, blocks.len()) {
                (4, 32..) => four_wide::<COUNTS>(&self.keys, first, domain, blocks),
                (2.., 16..) => two_wide::<COUNTS>(&self.keys, first, domain, blocks),
                _ => one_wide::<COUNTS>(&self.keys, first, domain, blocks),
            }
        }
    }
}

#[target_feature(enable = "aes,ssse3")]
fn expand(key: __m128i) -> [__m128i; 11] {
    let mut keys = [key; 11];
    let constants = [0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36];
    for (round, constant) in constants.into_iter().enumerate() {
        let key = keys[round];
        // With the rotated last word in every place, a last round only substitutes and adds.
        let rotated = _mm_shuffle_epi8(key, _mm_set1_epi32(0x0c0f_0e0d));
        let substituted = _mm_aesenclast_si128(rotated, _mm_set1_epi32(constant));
        let near = _mm_xor_si128(key, _mm_slli_si128::<4>(key));
        let far = _mm_xor_si128(_mm_slli_si128::<8>(key), _mm_slli_si128::<12>(key));
        keys[round + 1] = _mm_xor_si128(_mm_xor_si128(near, far), substituted);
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

/// Encrypts `blocks` in place or, if `COUNTS`, the blocks from `first` on into them.
#[target_feature(enable = "aes")]
fn one_wide<const COUNTS: bool>(
    keys: &[__m128i; 11],
    first: u64,
    domain: u64,
    blocks: &mut [Block],
) {
    for (counter, block) in (first..).zip(blocks) {
        let [counter, domain] = if COUNTS { [counter, domain] } else { cast(*block) };
        *block = encrypt(keys, counter, domain);
    }
}

/// As [`one_wide`], eight vectors at a time, which hides the latency of a round.
macro_rules! wide {
    ($name:ident($width:literal, $features:literal, $narrower:ident):
     $splat:ident $add:ident $xor:ident $round:ident $last:ident) => {
        #[target_feature(enable = $features)]
        fn $name<const COUNTS: bool>(
            keys: &[__m128i; 11],
            first: u64,
            domain: u64,
            blocks: &mut [Block],
        ) {
            let (batches, rest) = blocks.as_chunks_mut::<{ 8 * $width }>();
            let steps: [[u64; 2]; $width] = std::array::from_fn(|step| [step as u64, 0]);
            let mut counters = $add($splat(cast([first, domain])), cast(steps));
            let next = first + batches.as_flattened().len() as u64;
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
            $narrower::<COUNTS>(keys, next, domain, rest);
        }
    };
}

wide!(two_wide(2, "avx2,vaes", one_wide): _mm256_broadcastsi128_si256 _mm256_add_epi64
    _mm256_xor_si256 _mm256_aesenc_epi128 _mm256_aesenclast_epi128);
wide!(four_wide(4, "avx512f,vaes", two_wide): _mm512_broadcast_i32x4 _mm512_add_epi64
    _mm512_xor_si512 _mm512_aesenc_epi128 _mm512_aesenclast_epi128);
