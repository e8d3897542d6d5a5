//! The vector pass of an alias table: from a tile of words to draws, near-ties aside.

use fearless_simd::prelude::*;

use super::GROUP;
use super::screen::screen;
use crate::cpu::prefetch;
use crate::grid::Grid;
use crate::output::store;

/// How far ahead of the stores their lines are fetched, in bytes.
const OUTPUT_LEAD: usize = 2048;

pub struct Pass<'a, S> {
    simd: S,
    grid: Grid,
    hot: &'a [u32],
    words: &'a [u8],
    /// The column of each word, so each is an index into `hot`.
    columns: &'a [u32],
    /// One bit for each draw that is left to be redone.
    near_ties: &'a mut [u64],
}

impl<'a, S: Simd> Pass<'a, S> {
    /// Finds the columns of `words`, which are whole groups.
    #[inline(always)]
    pub fn new(
        simd: S,
        grid: Grid,
        hot: &'a [u32],
        words: &'a [u8],
        columns: &'a mut [u32],
        near_ties: &'a mut [u64],
    ) -> Self {
        assert!(
            hot.len() == grid.len()
                && words.len() == 4 * columns.len()
                && columns.len().is_multiple_of(GROUP)
        );
        let lanes = S::u32s::LEN;
        let len = S::u32s::splat(simd, grid.len() as u32).bitcast::<S::u64s>() & 0xffff_ffff;
        for (columns, words) in columns.chunks_exact_mut(lanes).zip(words.chunks_exact(4 * lanes)) {
            // `Grid::column_of_word`: vectors multiply only every other lane to 64 bits.
            let pairs: S::u64s = load_words(simd, words).bitcast();
            let (low, high) = ((pairs & 0xffff_ffff) * len, (pairs >> 32) * len);
            (low >> 32 | high & 0xffff_ffff_0000_0000).bitcast::<S::u32s>().store_slice(columns);
        }
        Self { simd, grid, hot, words, columns, near_ties }
    }

    /// Writes the draws to `out` as integers of `WIDTH` bytes.
    #[inline(always)]
    pub fn run<const WIDTH: usize>(self, out: &mut [u8]) {
        let (simd, hot, out) = (self.simd, self.hot, out.as_chunks_mut::<WIDTH>().0);
        if S::u32s::LEN >= 8 && hot.len() <= S::u32s::LEN {
            let table = S::u32s::from_fn(simd, |lane| *hot.get(lane).unwrap_or(&0));
            self.screen_all(
                out,
                #[inline(always)]
                |columns| shuffle(simd, table, columns),
            );
        } else {
            // SAFETY: `new` made every column `word * hot.len() >> 32`, which is below `hot.len()`.
            self.screen_all(
                out,
                #[inline(always)]
                |columns| unsafe { gather(simd, hot, columns) },
            );
        }
    }

    #[inline(always)]
    fn screen_all<const WIDTH: usize>(
        self,
        out: &mut [[u8; WIDTH]],
        load_hot: impl Fn(&[u32]) -> S::u32s,
    ) {
        let (simd, lanes) = (self.simd, S::u32s::LEN);
        let inputs = self
            .words
            .as_chunks::<{ 4 * GROUP }>()
            .0
            .iter()
            .zip(self.columns.as_chunks::<GROUP>().0);
        let outputs = out.as_chunks_mut::<GROUP>().0.iter_mut().zip(self.near_ties);
        for ((words, columns), (out, near_ties)) in inputs.zip(outputs) {
            let mut marks = 0;
            for step in 0..GROUP / lanes {
                let at = step * lanes;
                for line in 0..(lanes * WIDTH).div_ceil(64) {
                    prefetch(out, at + (OUTPUT_LEAD + 64 * line) / WIDTH);
                }
                let (word, columns) =
                    (load_words(simd, &words[4 * at..][..4 * lanes]), &columns[at..][..lanes]);
                let column = S::u32s::from_slice(simd, columns);
                let (draws, is_near_tie) =
                    screen::<S, _>(self.grid, word, column, load_hot(columns));
                // A cell in a mapped file can change after it was checked.
                let draws = draws.min(S::u32s::splat(simd, self.grid.len() as u32 - 1));
                store(&mut out[at..][..lanes], draws.as_slice());
                marks |= is_near_tie.to_bitmask() << at;
            }
            *near_ties = marks;
        }
    }
}

#[inline(always)]
fn load_words<S: Simd>(simd: S, bytes: &[u8]) -> S::u32s {
    let words: S::u32s = S::u8s::from_slice(simd, bytes).bitcast();
    if cfg!(target_endian = "big") { words.swap_bytes() } else { words }
}

/// As [`gather`], for a table that fits a register.
#[inline(always)]
fn shuffle<S: Simd>(simd: S, table: S::u32s, places: &[u32]) -> S::u32s {
    #[cfg(target_arch = "x86_64")]
    if let (Some(avx2), Ok(table), Ok(places)) =
        (simd.level().as_avx2(), table.as_slice().try_into(), places.try_into())
    {
        // One instruction, where AVX2 needs seven to shuffle bytes.
        fearless_simd::kernel!(
            #[inline(always)]
            fn permute(_avx2: Avx2, table: [u32; 8], places: [u32; 8]) -> [u32; 8] {
                use bytemuck::cast;
                cast(std::arch::x86_64::_mm256_permutevar8x32_epi32(cast(table), cast(places)))
            }
        );
        return S::u32s::from_slice(simd, &permute(avx2, table, places));
    }
    let bytes = S::u32s::from_slice(simd, places) * 0x0404_0404 + 0x0302_0100;
    table.swizzle_dyn(bytes.to_bytes())
}

/// `table[places[lane]]` in each lane.
///
/// # Safety
/// Every place is below `table.len()`.
#[inline(always)]
pub unsafe fn gather<S: Simd>(simd: S, table: &[u32], places: &[u32]) -> S::u32s {
    S::u32s::from_fn(
        simd,
        #[inline(always)]
        |lane| {
            // SAFETY: the first read is through a reference, and the caller vouches for the second.
            // Being volatile, the first stays a plain load: the compiler would otherwise extract the
            // place from a vector, or use a gather instruction, and both are slower.
            unsafe { *table.get_unchecked(std::ptr::read_volatile(&places[lane]) as usize) }
        },
    )
}
