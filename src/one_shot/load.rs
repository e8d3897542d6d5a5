//! From a row to its tree, for the draws that need one.

use fearless_simd::Simd;

use super::row::Row;
use crate::cpu::vectorised;
use crate::error::Result;
use crate::memory::collect;
use crate::tree::Tree;
use crate::weights::logs;
use crate::weights::{Scale, Weight};

/// The logarithms that are looked over while they are still in the nearest cache.
const STRETCH: usize = 1 << 10;

/// Sees a row's logarithms, and may change them, before they become a tree's weights.
pub type Look<'a> = &'a mut dyn FnMut(&mut [f64]) -> Result<()>;

impl<W: Weight> Row<'_, W> {
    /// Judges the row and loads it. For logarithms it gives a fingerprint, by which to tell whether
    /// two readings agree, and lets `look` see them.
    pub fn load(&self, tree: &mut Tree, mut look: Option<Look>) -> Result<u64> {
        let mut print = 0;
        vectorised!(simd => match self.scale {
            Scale::Plain => tree.load(simd, self.numbers, Scale::Plain),
            Scale::Log => tree.load_with(simd, #[inline(always)] |leaves| {
                let mut greatest = match self.indices {
                    None => self.write_logs(simd, leaves, &mut print),
                    Some(indices) => {
                        print = fingerprint(0, indices.iter().map(|&index| index.into()));
                        let mut few = collect(self.numbers.iter().map(|_| 0.0))?;
                        let greatest = self.write_logs(simd, &mut few, &mut print);
                        if look.is_none() {
                            logs::exponentiate_below(simd, greatest, &mut few)?;
                            scatter(&few, indices, 0.0, leaves);
                            return Ok(());
                        }
                        scatter(&few, indices, f64::NEG_INFINITY, leaves);
                        greatest
                    }
                };
                if let Some(look) = &mut look {
                    look(leaves)?;
                    greatest = logs::greatest(simd, leaves);
                }
                logs::exponentiate_below(simd, greatest, leaves)
            }),
        })?;
        Ok(print)
    }

    /// Writes the logarithms, divided and cut, and adds them to `print`. Returns their greatest.
    #[inline(always)]
    fn write_logs<S: Simd>(&self, simd: S, logs: &mut [f64], print: &mut u64) -> f64 {
        let mut greatest = f64::NEG_INFINITY;
        for (logs, numbers) in logs.chunks_mut(STRETCH).zip(self.numbers.chunks(STRETCH)) {
            let is_as_given = self.temperature == 1.0 && self.floor == f64::NEG_INFINITY;
            for (log, &number) in logs.iter_mut().zip(numbers) {
                *log = if is_as_given { number.to_f64() } else { self.log(number) };
            }
            *print = fingerprint(*print, logs.iter().map(|log| log.to_bits()));
            let top = logs::greatest(simd, logs);
            greatest = if top > greatest || top.is_nan() { top } else { greatest };
        }
        greatest
    }
}

#[inline(always)]
fn scatter(values: &[f64], indices: &[u32], others: f64, leaves: &mut [f64]) {
    leaves.fill(others);
    for (&index, &value) in indices.iter().zip(values) {
        leaves[index as usize] = value;
    }
}

/// `print`, with more words mixed in.
#[inline(always)]
fn fingerprint(print: u64, words: impl Iterator<Item = u64>) -> u64 {
    let (mut sum, mut factor) = (0u64, 1u64);
    for word in words {
        sum = sum.wrapping_add(u64::from((word ^ word >> 32) as u32) * u64::from(factor as u32));
        factor = factor.wrapping_add(0x9e37_79ba);
    }
    print.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(sum)
}
