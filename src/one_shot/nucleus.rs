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

use super::band::{Band, Blocks};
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
        let band = Band::above(row.floor);
        let pivot = Sample::of(blocks.maxima).median(band, 1).unwrap_or(f64::INFINITY);
        let (lack, total): (Lack, f64) = lack_at(pivot)?;
        let margin = if lack.margin > 0.0 { rough::ERROR * share * total } else { 0.0 };
        let mut search = Search { band, lack: Lack { weight: share * total, margin } };
        if search.narrow(pivot, lack).is_none()
            || !search.bisect(row.numbers, |pivot| lack_at(pivot).map(|(lack, _)| lack))?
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
            if !search.bisect(&self.list, lack_at)? {
                return Ok(None);
            }
            self.list.retain(|&logit| search.band.contains(logit));
        }
        self.list.sort_unstable_by(|a, b| b.total_cmp(a));
        Ok(search.finish(&row.with(&self.list)))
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

/// The cut is in `band` or at its lower bound. `lack` is that at its upper bound.
struct Search {
    band: Band,
    lack: Lack,
}

impl Search {
    fn narrow(&mut self, pivot: f64, lack: Lack) -> Option<()> {
        match lack.is_met()? {
            true => self.band.low = pivot,
            false => (self.band.high, self.lack) = (pivot, lack),
        }
        Some(())
    }

    /// Narrows the band to about a sixteenth of `logits`. Returns whether each step was sure.
    fn bisect(
        &mut self,
        logits: &[impl Weight],
        lack_at: impl Fn(f64) -> Result<Lack>,
    ) -> Result<bool> {
        if logits.len() > FEW {
            let mut sample = Sample::of(logits);
            while let Some(pivot) = sample.median(self.band, FEW / 16) {
                if self.narrow(pivot, lack_at(pivot)?).is_none() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The cut, given the band's few logits in falling order.
    fn finish(mut self, band: &Row<f64>) -> Option<f64> {
        let mut weights = [[0.0; 8]; FEW / 8];
        vectorised!(simd => {
            let weigher = band.weigher(simd);
            for (weights, eight) in weights.iter_mut().zip(band.numbers.chunks(8)) {
                let eight = padded(simd, eight, eight.len(), f64::NEG_INFINITY);
                *weights = weigher.weigh([eight])[0].into();
            }
        });
        for (place, (&logit, &weight)) in
            band.numbers.iter().zip(weights.as_flattened()).enumerate()
        {
            self.lack = self.lack.less(weight);
            if band.numbers.get(place + 1) != Some(&logit) && self.lack.is_met()? {
                return Some(logit);
            }
        }
        Some(self.band.low)
    }
}

/// A few logits from all over a list.
struct Sample {
    logits: [f64; FEW],
    len: usize,
}

impl Sample {
    fn of(list: &[impl Weight]) -> Self {
        let (mut logits, len) = ([0.0; FEW], list.len().min(FEW));
        for (place, logit) in (0u32..).zip(&mut logits[..len]) {
            // Steps of the golden ratio fall in with no period of the list.
            let share = u64::from(place.wrapping_mul(0x9e37_79b9));
            *logit = list[((share * list.len() as u64) >> 32) as usize].to_f64();
        }
        Self { logits, len }
    }

    /// The median of those in `band`, if there are at least `fewest`. It forgets the others.
    fn median(&mut self, band: Band, fewest: usize) -> Option<f64> {
        for place in 0..std::mem::take(&mut self.len) {
            self.logits[self.len] = self.logits[place];
            self.len += usize::from(band.contains(self.logits[place]));
        }
        let members = self.logits.get_mut(..self.len).filter(|members| members.len() >= fewest)?;
        Some(*members.select_nth_unstable_by(members.len() / 2, f64::total_cmp).1)
    }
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
