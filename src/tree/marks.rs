//! A set of outcomes.

use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::memory::zeroed;

pub enum Marks {
    /// A bit for every outcome.
    Dense(Vec<u64>),
    /// For a few outcomes among so many that clearing their bits would be the whole cost.
    Sparse(FxHashSet<u32>),
}

impl Marks {
    /// For `len` outcomes, of which at most `most` are marked at a time, and `uses` uses in all.
    #[inline]
    pub fn new(len: usize, most: usize, uses: usize) -> Result<Self> {
        if most > 0 && uses >= len / 2048 {
            return zeroed(len.div_ceil(64)).map(Self::Dense);
        }
        let mut set = FxHashSet::default();
        set.try_reserve(most)?;
        Ok(Self::Sparse(set))
    }

    #[inline(always)]
    pub fn contains(&self, outcome: u32) -> bool {
        match self {
            Self::Dense(bits) => bits[outcome as usize / 64] >> (outcome % 64) & 1 == 1,
            Self::Sparse(set) => !set.is_empty() && set.contains(&outcome),
        }
    }

    /// Inserts the outcome if it `is_wanted`, and returns whether the set grew.
    #[inline(always)]
    pub fn insert_if(&mut self, outcome: u32, is_wanted: bool) -> bool {
        match self {
            Self::Dense(bits) => {
                let (word, bit) =
                    (&mut bits[outcome as usize / 64], u64::from(is_wanted) << (outcome % 64));
                !std::mem::replace(word, *word | bit) & bit != 0
            }
            Self::Sparse(set) => is_wanted && set.insert(outcome),
        }
    }

    /// `marked` lists all that is in the set.
    #[inline]
    pub fn clear(&mut self, marked: &[u32]) {
        match self {
            Self::Dense(bits) if marked.len() > bits.len() / 4 => bits.fill(0),
            Self::Dense(bits) => marked.iter().for_each(|&outcome| bits[outcome as usize / 64] = 0),
            Self::Sparse(set) => set.clear(),
        }
    }
}
