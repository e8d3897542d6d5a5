//! The first step of Marsaglia, Tsang and Wang's table method: write each probability in digits.

use std::hint::select_unpredictable;

use crate::error::Result;
use crate::grid::Grid;

/// Two base-256 digits count this many slots.
pub const SLOTS: u32 = 1 << 16;

/// An outcome and its probability's first two digits: the whole slots that it fills.
#[derive(Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Share {
    pub outcome: u32,
    pub slots: u32,
}

/// Takes the whole slots out of `masses`, and scales what they leave over back up to
/// `grid.total()`, ready for a square histogram. Outcomes with no whole slot are not listed.
pub fn split(grid: Grid, masses: &mut [u64]) -> Result<Vec<Share>> {
    let total = grid.total();
    // A slot is a whole number of units, since a column's height is a multiple of 2^32.
    let slot = total / u64::from(SLOTS);
    let mut shares = Vec::new();
    shares.try_reserve_exact(masses.iter().filter(|&&mass| mass >= slot).count())?;
    for (outcome, &mass) in (0..).zip(masses.iter()).filter(|&(_, &mass)| mass >= slot) {
        let slots = (mass / slot) as u32;
        shares.push(Share { outcome, slots });
    }

    let spare = u64::from(SLOTS - shares.iter().map(|share| share.slots).sum::<u32>());
    // With no slot spare the histogram is never reached, and with all spare nothing changes.
    if spare != 0 && !shares.is_empty() {
        // Carrying each remainder on keeps the total exact, and cannot lift a zero.
        let mut carry = 0;
        for mass in masses {
            let leftover = if *mass < slot { *mass } else { *mass % slot };
            // The division does not wait for the carry, so several are under way at once.
            let scaled = leftover * u64::from(SLOTS);
            carry += scaled % spare;
            let is_whole = carry >= spare;
            carry -= select_unpredictable(is_whole, spare, 0);
            *mass = scaled / spare + u64::from(is_whole);
        }
    }
    Ok(shares)
}
