//! The cut of top-p, without sorting the row.
//!
//! ```text
//! until few logits are left in the band that holds the cut:
//!     weigh the logits on either side of one of them, and narrow the band to one side
//!     once it holds a small part of the list, make that part the list
//! sort the band, and add up its weights
//! ```
//!
//! The first try weighs the row roughly, and gives up if that could matter. The second makes the
//! same additions on every CPU, and each of its sums is within 2e-14 of the truth.

use super::band::{Band, Blocks, keep_only};
use super::rough::{self, Rough};
use super::row::Row;
use crate::cpu::vectorised;
use crate::error::Result;
use crate::interrupt;
use crate::weights::line::padded;
use crate::weights::{Sum, Weight};

/// The length of a list that is sorted, and of a sample from a longer one.
const FEW: usize = 64;

/// The numbers that are added up before rounding is made up for.
const STRETCH: usize = 1 << 12;

/// Room to find one cut after another.
#[derive(Default)]
pub struct Nucleus {
    found: Vec<u32>,
    list: Vec<f64>,
}

impl Nucleus {
    /// The least of the fewest greatest logits that hold `share` of the row's weight.
    pub fn floor<W: Weight>(&mut self, row: &Row<W>, blocks: Blocks, share: f64) -> Result<f64> {
        match self.search(row, blocks, share, true)? {
            Some(floor) => Ok(floor),
            None => self.search(row, blocks, share, false).map(|floor| floor.unwrap_or(row.floor)),
        }
    }

    fn search<W: Weight>(
        &mut self,
        row: &Row<W>,
        blocks: Blocks,
        share: f64,
        may_be_rough: bool,
    ) -> Result<Option<f64>> {
        let lack_at = |pivot| {
            let ([lower, upper], is_rough) = split(row, pivot, may_be_rough)?;
            let (owed, held) = (share * lower, (1.0 - share) * upper);
            let margin = rough::ERROR * (owed + held) + f64::EPSILON * (lower + upper);
            let margin = if is_rough { margin } else { 0.0 };
            Ok((Lack { weight: owed - held, margin }, lower + upper))
        };
        // A language model's cut is usually among the greatest of its blocks, so those come first.
        let (band, hints) = (Band::above(row.floor), &mut [0.0; FEW]);
        let pivot = match sample(blocks.maxima, band, hints) {
            [] => f64::INFINITY,
            hints => *hints.select_nth_unstable_by(hints.len() / 2, f64::total_cmp).1,
        };
        let (lack, total): (Lack, f64) = lack_at(pivot)?;
        let margin = if lack.margin > 0.0 { rough::ERROR * share * total } else { 0.0 };
        let (all, surplus) = (Lack { weight: share * total, margin }, (1.0 - share) * total);
        let mut search = Bracket { band, lack: all, surplus };
        if search.narrow(pivot, lack).is_none()
            || !search.close_in(row, |pivot| lack_at(pivot).map(|(lack, _)| lack))?
        {
            return Ok(None);
        }
        search.band.find(row.numbers, blocks, &mut self.found)?;
        self.list.clear();
        self.list.try_reserve(self.found.len())?;
        self.list.extend(self.found.iter().map(|&index| row.numbers[index as usize].to_f64()));
        while self.list.len() > FEW {
            let (list, lack) = (row.with(&self.list), search.lack);
            let lack_at =
                |pivot| split(&list, pivot, false).map(|([_, upper], _)| lack.less(upper));
            if !search.close_in(&list, lack_at)? {
                return Ok(None);
            }
            search.band.find(&self.list, Blocks::ONE, &mut self.found)?;
            keep_only(&mut self.list, &self.found);
        }
        let weights = sort_and_weigh(row, &mut self.list);
        Ok(search.finish(&self.list, &weights))
    }
}

/// How much more weight must be kept than that from some logit up, and how far that may be off.
#[derive(Clone, Copy)]
struct Lack {
    weight: f64,
    margin: f64,
}

impl Lack {
    fn less(self, kept: f64) -> Self {
        Self { weight: self.weight - kept, ..self }
    }

    /// `None` if it is too near to tell.
    fn is_met(self) -> Option<bool> {
        (self.weight.abs() >= self.margin).then_some(self.weight <= 0.0)
    }
}

/// The cut is in `band` or at its lower bound.
struct Bracket {
    band: Band,
    /// What the logits above the band lack.
    lack: Lack,
    /// About how much of the band's weight is too much.
    surplus: f64,
}

impl Bracket {
    fn narrow(&mut self, pivot: f64, lack: Lack) -> Option<()> {
        match lack.is_met()? {
            true => (self.band.low, self.surplus) = (pivot, -lack.weight),
            false => (self.band.high, self.lack) = (pivot, lack),
        }
        Some(())
    }

    /// Narrows the band to a few hundredths of `list`. Returns whether each step was sure.
    fn close_in<W: Weight>(
        &mut self,
        list: &Row<W>,
        lack_at: impl Fn(f64) -> Result<Lack>,
    ) -> Result<bool> {
        let room = &mut [0.0; FEW];
        let sample = sample(list.numbers, self.band, room);
        if sample.len() < 4 || list.numbers.len() <= FEW {
            return Ok(true);
        }
        let (weights, stands_for) =
            (sort_and_weigh(list, sample), list.numbers.len() as f64 / FEW as f64);
        let mut inside = 0..sample.len();
        while inside.len() >= 4 {
            // The sample tells best how much the lesser logits weigh. A guess near one end of the
            // band is moved inwards, so that it is likely to leave that end alone.
            let mut surplus = self.surplus / stands_for;
            let guess = inside.clone().find(|&place| {
                surplus -= weights[place];
                surplus < 0.0
            });
            let pivot = sample[guess.unwrap_or(FEW).max(inside.start + 2).min(inside.end - 3)];
            if self.narrow(pivot, lack_at(pivot)?).is_none() {
                return Ok(false);
            }
            inside = sample.partition_point(|&logit| logit <= self.band.low)
                ..sample.partition_point(|&logit| logit < self.band.high);
        }
        Ok(true)
    }

    /// The cut, given the band's few logits in rising order.
    fn finish(mut self, logits: &[f64], weights: &[f64]) -> Option<f64> {
        for (place, &logit) in logits.iter().enumerate().rev() {
            self.lack = self.lack.less(weights[place]);
            if logits[..place].last() != Some(&logit) && self.lack.is_met()? {
                return Some(logit);
            }
        }
        Some(self.band.low)
    }
}

/// Those of a few logits from all over `list` that are in `band`.
fn sample<'a>(list: &[impl Weight], band: Band, room: &'a mut [f64; FEW]) -> &'a mut [f64] {
    let mut len = 0;
    for number in 0..list.len().min(FEW) as u32 {
        // Steps of the golden ratio fall in with no period of the list.
        let share = u64::from(number.wrapping_mul(0x9e37_79b9));
        room[len] = list[((share * list.len() as u64) >> 32) as usize].to_f64();
        len += usize::from(band.contains(room[len]));
    }
    &mut room[..len]
}

/// Sorts a few of a row's logits, and gives their weights.
fn sort_and_weigh<W: Weight>(row: &Row<W>, logits: &mut [f64]) -> [f64; FEW] {
    logits.sort_unstable_by(f64::total_cmp);
    let (few, mut weights) = (row.with(logits), [0.0; FEW]);
    vectorised!(simd => {
        let weigher = few.weigher(simd);
        for (weights, eight) in weights.as_chunks_mut().0.iter_mut().zip(logits.chunks(8)) {
            *weights = weigher.weigh([padded(simd, eight, eight.len(), f64::NEG_INFINITY)])[0].into();
        }
    });
    weights
}

/// The weight below `pivot`, that from it up, and whether they are rough.
fn split<W: Weight>(row: &Row<W>, pivot: f64, may_be_rough: bool) -> Result<([f64; 2], bool)> {
    if row.numbers.len() > 1 << 16 {
        interrupt::check()?;
    }
    vectorised!(simd => {
        let (weigher, mut sides) = (row.weigher(simd), [Sum::default(); 2]);
        let rough = Rough::new(row, &weigher).filter(|_| may_be_rough);
        for stretch in row.numbers.chunks(STRETCH) {
            let [lower, upper] = weigher.sum::<true>(stretch, pivot, rough.as_ref());
            sides[0].add(lower);
            sides[1].add(upper);
        }
        Ok((sides.map(Sum::value), rough.is_some()))
    })
}
