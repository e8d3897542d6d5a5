//! Applying a row's [`Decoding`] settings, without a sort.
//!
//! Division keeps the order of the logits, so each cut comes down to a floor on the logits as they
//! were given. The greatest logit of each block tells where to look, and once a floor leaves few,
//! the work goes on with a shortlist of those.

use std::f64::consts::{LN_2, SQRT_2};

use super::band::{Band, Blocks, keep_only};
use super::decoding::Decoding;
use super::nucleus::Nucleus;
use super::row::Row;
use crate::cpu::vectorised;
use crate::error::Result;
use crate::weights::logs::{REWRITTEN, greatest};
use crate::weights::{Scale, Weight};

const LONGEST_BLOCK: usize = 128;

/// A row of so many logits is quicker to copy whole than in part.
const SHORT: usize = 2048;

/// Room to cut one row after another.
pub struct Cutter<W> {
    /// A copy of the row or a shortlist, on which all passes agree whatever other threads write.
    logits: Vec<W>,
    /// The shortlist's indices in the row. Empty until there is one.
    indices: Vec<u32>,
    maxima: Vec<f64>,
    block_len: usize,
    origins: Vec<u32>,
    found: Vec<u32>,
    candidates: Vec<f64>,
    nucleus: Nucleus,
}

impl<W: Weight> Cutter<W> {
    pub fn new() -> Self {
        Self {
            logits: Vec::new(),
            indices: Vec::new(),
            maxima: Vec::new(),
            block_len: 0,
            origins: Vec::new(),
            found: Vec::new(),
            candidates: Vec::new(),
            nucleus: Nucleus::default(),
        }
    }

    /// What `settings` leave of a `whole` row.
    pub fn cut<'a>(&'a mut self, whole: Row<'a, W>, settings: &Decoding) -> Result<Row<'a, W>> {
        let Decoding { temperature, top_k, top_p, min_p } = *settings;
        let (logits, mut row) = (whole.numbers, Row { temperature, ..whole });
        if !settings.cuts(logits.len()) {
            let greatest =
                row.greatest.unwrap_or_else(|| vectorised!(simd => greatest(simd, logits)));
            if (greatest / temperature).is_finite() {
                return Ok(Row { greatest: Some(greatest), ..row });
            }
        }
        let with_ties = |logit: f64| match temperature {
            0.0 => logit,
            _ => least_reaching(logit / temperature, temperature),
        };
        let top_k = if temperature == 0.0 {
            1
        } else if top_k < logits.len() {
            top_k
        } else {
            0
        };
        let greatest = self.copy(logits, top_k, with_ties)?;
        row.greatest = Some(greatest);
        let top = greatest / temperature;
        if greatest == f64::NEG_INFINITY {
            row.temperature = 1.0;
        } else if temperature == 0.0 {
            let blocks_before = self.maxima.iter().take_while(|&&other| other < greatest).count();
            self.maxima.truncate(blocks_before + 1);
            self.shortlist(greatest, 1)?;
            row.temperature = 1.0;
        } else if top.is_infinite() {
            // Only the greatest are kept, and each quotient is 0.
            (row.floor, row.temperature) = (greatest, f64::INFINITY);
        } else {
            if top_k > 0 {
                row.floor = with_ties(self.nth_greatest(top_k)?);
                self.shortlist_if_few(row.floor)?;
            }
            if top_p < 1.0 {
                let blocks = Blocks { maxima: &self.maxima, len: self.block_len };
                row.floor =
                    with_ties(self.nucleus.floor(&row.with(&self.logits), blocks, top_p)?);
            }
            if min_p > 0.0 {
                let (gap, nearest) = (ln(min_p), top + ln(min_p));
                let least = if nearest - top < gap { nearest.next_up() } else { nearest };
                row.floor = row.floor.max(least_reaching(least, temperature));
            }
            if top_p < 1.0 || min_p > 0.0 {
                self.shortlist_if_few(row.floor)?;
            }
        }
        let indices = (!self.indices.is_empty()).then_some(&self.indices[..]);
        Ok(Row { indices, ..row.with(&self.logits) })
    }

    /// Judges a row, and copies at least what could be among its `top_k`. Returns its greatest.
    fn copy(&mut self, logits: &[W], top_k: usize, with_ties: impl Fn(f64) -> f64) -> Result<f64> {
        // There should be a good many more blocks than `top_k`.
        let len = (logits.len() / (4 * top_k).max(1)).next_power_of_two().clamp(8, LONGEST_BLOCK);
        self.block_len = len;
        self.indices.clear();
        if top_k > 0 && logits.len() > SHORT && !measure(logits, len, &mut self.maxima)?.is_nan() {
            let floor = with_ties(nth_greatest(&self.maxima, top_k, &mut self.candidates)?);
            if self.are_few_from(floor) {
                return self.copy_blocks_from(floor, logits);
            }
        }
        make_room(&mut self.logits, logits.len())?;
        self.logits.extend_from_slice(logits);
        match measure(&self.logits, len, &mut self.maxima)? {
            bad if bad.is_nan() => Scale::Log.judge(&self.logits).map(|()| bad),
            greatest => Ok(greatest),
        }
    }

    /// Makes a shortlist from `floor` up, out of the blocks that reach it.
    fn copy_blocks_from(&mut self, floor: f64, logits: &[W]) -> Result<f64> {
        let (len, mut origins) = (self.block_len, std::mem::take(&mut self.origins));
        Band::at_least(floor).find(&self.maxima, Blocks::ONE, &mut origins)?;
        make_room(&mut self.logits, origins.len() * len)?;
        for first in origins.iter().map(|&block| block as usize * len) {
            self.logits.extend_from_slice(&logits[first..logits.len().min(first + len)]);
        }
        let greatest = measure(&self.logits, len, &mut self.maxima)?;
        if !self.maxima.iter().all(|&maximum| maximum >= floor) {
            return Err(REWRITTEN);
        }
        self.shortlist(floor, usize::MAX)?;
        for index in &mut self.indices {
            *index = origins[(*index >> len.ilog2()) as usize] * len as u32
                + (*index & (len as u32 - 1));
        }
        self.origins = origins;
        Ok(greatest)
    }

    /// The `n`-th greatest logit. It is not below the `n`-th greatest of the blocks' maxima.
    fn nth_greatest(&mut self, n: usize) -> Result<f64> {
        let bound = nth_greatest(&self.maxima, n, &mut self.candidates)?;
        self.find(Band::above(bound))?;
        let above = self.found.iter().map(|&place| self.logits[place as usize]);
        nth_greatest(above, n, &mut self.candidates).map(|nth| nth.max(bound))
    }

    fn are_few_from(&self, floor: f64) -> bool {
        let reaching = self.maxima.iter().filter(|&&maximum| maximum >= floor).count();
        8 * reaching <= 7 * self.maxima.len()
    }

    fn shortlist_if_few(&mut self, floor: f64) -> Result<()> {
        if self.are_few_from(floor) { self.shortlist(floor, usize::MAX) } else { Ok(()) }
    }

    /// Drops all but the first `most` logits from `floor` up. Those are then one block.
    fn shortlist(&mut self, floor: f64, most: usize) -> Result<()> {
        self.find(Band::at_least(floor))?;
        self.found.truncate(most);
        keep_only(&mut self.logits, &self.found);
        match self.indices.is_empty() {
            true => std::mem::swap(&mut self.indices, &mut self.found),
            false => keep_only(&mut self.indices, &self.found),
        }
        self.block_len = self.logits.len().max(1);
        measure(&self.logits, self.block_len, &mut self.maxima).map(drop)
    }

    fn find(&mut self, band: Band) -> Result<()> {
        band.find(
            &self.logits,
            Blocks { maxima: &self.maxima, len: self.block_len },
            &mut self.found,
        )
    }
}

/// Makes `maxima` the greatest of each block of `len`. Returns the greatest of all, or NaN if a
/// logit is not allowed.
fn measure(logits: &[impl Weight], len: usize, maxima: &mut Vec<f64>) -> Result<f64> {
    make_room(maxima, logits.len().div_ceil(len))?;
    vectorised!(simd => {
        for block in logits.chunks(len) {
            maxima.push(match <&[_; LONGEST_BLOCK]>::try_from(block) {
                Ok(known_length) => greatest(simd, known_length),
                Err(_) => greatest(simd, block),
            });
        }
        Ok(greatest(simd, maxima))
    })
}

/// The `n`-th greatest of `logits`, or negative infinity if there are too few.
fn nth_greatest(
    logits: impl IntoIterator<Item: Weight, IntoIter: ExactSizeIterator>,
    n: usize,
    scratch: &mut Vec<f64>,
) -> Result<f64> {
    let logits = logits.into_iter();
    let Some(place) = logits.len().checked_sub(n) else { return Ok(f64::NEG_INFINITY) };
    make_room(scratch, logits.len())?;
    scratch.extend(logits.map(Weight::to_f64));
    Ok(*scratch.select_nth_unstable_by(place, f64::total_cmp).1)
}

/// Empties `items`, and makes room for `len`.
fn make_room<T>(items: &mut Vec<T>, len: usize) -> Result<()> {
    items.clear();
    Ok(items.try_reserve(len)?)
}

/// The least logit that gives `quotient` or more when it is divided by `temperature`.
fn least_reaching(quotient: f64, temperature: f64) -> f64 {
    if temperature == 1.0 || quotient == f64::NEG_INFINITY {
        return quotient;
    }
    // Turns the bits of a number into an integer that sorts as it does, and back.
    let flip = |bits: i64| if bits < 0 { bits ^ i64::MAX } else { bits };
    let number = |rank: i64| f64::from_bits(flip(rank) as u64);
    let bounds =
        [(quotient.next_down() * temperature).next_down(), (quotient * temperature).next_up()];
    let [mut too_low, mut enough] = bounds.map(|bound| flip(bound.to_bits() as i64));
    while too_low.abs_diff(enough) > 1 {
        let middle = too_low.midpoint(enough);
        *if number(middle) / temperature >= quotient { &mut enough } else { &mut too_low } = middle;
    }
    number(enough)
}

/// The logarithm of a number above 0 and up to 1. Unlike the platform's, it is the same everywhere.
fn ln(number: f64) -> f64 {
    // Scaled up, a subnormal number becomes a normal one.
    let bits = (number * (1u64 << 60) as f64).to_bits();
    let power = (bits as i64 - (SQRT_2 / 2.0).to_bits() as i64) >> 52;
    let near_one = f64::from_bits((bits as i64 - (power << 52)) as u64);
    let s = (near_one - 1.0) / (near_one + 1.0);
    let series = (0..10).rev().fold(0.0, |sum, term| sum * (s * s) + 2.0 / f64::from(2 * term + 1));
    (power - 60) as f64 * LN_2 + s * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_is_close_and_never_positive() {
        assert_eq!(ln(1.0), 0.0);
        let numbers = (0..74_400).map(|step| (-0.01 * f64::from(step)).exp());
        for number in numbers.chain([5e-324, 1f64.next_down(), SQRT_2 / 2.0]) {
            assert!((ln(number) / number.ln() - 1.0).abs() < 5e-16 || number == 1.0, "{number}");
        }
    }

    #[test]
    fn a_floor_is_the_least_logit_that_reaches_its_quotient() {
        let sizes = [0.0, 5e-324, 1e-310, 1e-300, 0.1, 1.0, 3.0, 1e300, f64::MAX];
        for temperature in &sizes[1..] {
            for quotient in sizes.into_iter().flat_map(|size| [size, -size]) {
                let least = least_reaching(quotient, *temperature);
                assert!(
                    least / temperature >= quotient && least.next_down() / temperature < quotient
                );
            }
        }
    }
}
