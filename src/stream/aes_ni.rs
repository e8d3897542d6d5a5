//! AES-128 on x86-64's own instructions.
//!
//! The `aes` crate gives the same blocks, but with the counters made in registers a block
//! costs a third as much in bulk and a quarter as much alone.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice, pod_read_unaligned};

use super::key::Block;

/// An expanded key. That one exists proves that the CPU has AES-NI.
#[derive(Clone)]
pub struct RoundKeys {
    keys: [__m128i; 11],
    /// The blocks in the widest vector that this CPU can encrypt.
    widest: u8,
}

/// The blocks in the widest vector that this CPU can encrypt. `None` where it lacks AES-NI or
/// `ALIASTABLE_SIMD` asks for the baseline.
#[inline(always)]
fn widest() -> Option<u8> {
    let level = crate::cpu::level();
    if level.as_sse4_2().is_none() || !is_x86_feature_detected!("aes") {
        return None;
    }
    Some(match level.as_avx2().is_some() && is_x86_feature_detected!("vaes") {
        true if level.as_avx512().is_some() => 4,
        true => 2,
        false => 1,
    })
}

/// Encrypts each block under a key of its own. Returns false if the CPU cannot.
#[inline]
pub fn encrypt_under(keys: &[Block], blocks: &mut [Block]) -> bool {
    let Some(widest) = widest() else { return false };
    // SAFETY: `widest` detected the instructions of this width, and those of each narrower one.
    unsafe {
        match (widest, blocks.len()) {
            (4, 16..) => four_keys::encrypt::<4>(keys, blocks),
            (2.., 8..) => two_keys::encrypt::<4>(keys, blocks),
            _ => one_key::encrypt::<1>(keys, blocks),
        }
    }
    true
}

impl RoundKeys {
    #[inline(always)]
    pub fn new(key: Block) -> Option<Self> {
        let widest = widest()?;
        // SAFETY: `widest` detected AES-NI, and SSSE3 as part of SSE4.2.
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

const ROUND_CONSTANTS: [i32; 10] = [0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36];

#[target_feature(enable = "aes,ssse3")]
fn expand(key: __m128i) -> [__m128i; 11] {
    let mut keys = [key; 11];
    for (round, constant) in ROUND_CONSTANTS.into_iter().enumerate() {
        keys[round + 1] = one_key::next(keys[round], constant);
    }
    keys
}

/// The key schedule, for as many keys side by side as a vector holds.
macro_rules! schedule {
    ($name:ident($vector:ty, $width:literal, $features:literal):
     $splat:ident $shuffle:ident $shift:ident $xor:ident $round:ident $last:ident) => {
        mod $name {
            use super::*;

            #[inline]
            #[target_feature(enable = $features)]
            pub fn next(key: $vector, constant: i32) -> $vector {
                // With the rotated last word in every place, a last round only substitutes and adds.
                let substituted = $last($shuffle(key, $splat(0x0c0f_0e0d)), $splat(constant));
                let near = $xor(key, $shift::<4>(key));
                $xor($xor(near, $shift::<8>(near)), substituted)
            }

            /// Uses each round key as it is made, on `N` vectors at a time.
            #[target_feature(enable = $features)]
            pub fn encrypt<const N: usize>(keys: &[Block], blocks: &mut [Block]) {
                let (keys, whole) =
                    (&keys[..blocks.len()], blocks.len() / ($width * N) * $width * N);
                let (batches, rest) = blocks.split_at_mut(whole);
                for (keys, batch) in
                    keys.chunks_exact($width * N).zip(batches.chunks_exact_mut($width * N))
                {
                    let mut keys: [$vector; N] = pod_read_unaligned(keys.as_flattened());
                    let mut states: [$vector; N] = pod_read_unaligned(batch.as_flattened());
                    for (state, key) in states.iter_mut().zip(keys) {
                        *state = $xor(*state, key);
                    }
                    for constant in &ROUND_CONSTANTS[..9] {
                        for (state, key) in states.iter_mut().zip(&mut keys) {
                            *key = next(*key, *constant);
                            *state = $round(*state, *key);
                        }
                    }
                    for (state, key) in states.iter_mut().zip(keys) {
                        *state = $last(*state, next(key, ROUND_CONSTANTS[9]));
                    }
                    batch.copy_from_slice(cast_slice(&states));
                }
                if !rest.is_empty() {
                    one_key::encrypt::<1>(&keys[whole..], rest);
                }
            }
        }
    };
}

schedule!(one_key(__m128i, 1, "aes,ssse3"): _mm_set1_epi32 _mm_shuffle_epi8 _mm_bslli_si128
    _mm_xor_si128 _mm_aesenc_si128 _mm_aesenclast_si128);
schedule!(two_keys(__m256i, 2, "avx2,vaes"): _mm256_set1_epi32 _mm256_shuffle_epi8
    _mm256_bslli_epi128 _mm256_xor_si256 _mm256_aesenc_epi128 _mm256_aesenclast_epi128);
schedule!(four_keys(__m512i, 4, "avx512bw,vaes"): _mm512_set1_epi32 _mm512_shuffle_epi8
    _mm512_bslli_epi128 _mm512_xor_si512 _mm512_aesenc_epi128 _mm512_aesenclast_epi128);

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
