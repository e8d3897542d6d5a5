//! Distinct draws from log-weights that span more than an `f64` can.
//!
//! Weights far below the greatest are not told apart. Before any of those could matter, the
//! greatest ones that are left become a new tree, a *tier*, and the draws go on from that.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::error::{Error, Result};
use crate::interrupt;
use crate::memory::{collect, zeroed};
use crate::output::Output;
use crate::stream::Cursor;
use crate::tree::{Dealer, Stock, Tree};
use crate::weights::logs::DEPTH;
use crate::weights::{Scale, Weight};

/// 2^-500, or about `e^(-DEPTH / 2)`: a tier is used until its total falls to this.
const FLOOR: f64 = f64::from_bits((1023 - 500) << 52);

/// Fills `out` with distinct draws from `logs`, whose first tier is `stock`.
#[inline]
pub fn deal(
    logs: &[impl Weight],
    stock: &Stock,
    dealer: &mut Dealer,
    at: Cursor,
    mut out: Output,
) -> Result<()> {
    let mut next = 0;
    let drawn = dealer.deal(stock, at, &mut next, out.len(), FLOOR)?;
    out.tail(0).store(drawn);
    if drawn.len() == out.len() {
        return Ok(());
    }
    let mut logs = collect(logs.iter().map(Weight::to_f64))?;
    drawn.iter().for_each(|&outcome| logs[outcome as usize] = f64::NEG_INFINITY);
    deal_later_tiers(&logs, at, next, out.tail(drawn.len()))
}

fn deal_later_tiers(logs: &[f64], at: Cursor, mut next: u64, mut out: Output) -> Result<()> {
    // A heap, so that an outcome is looked at only when a tier comes near it.
    let left = (0..).zip(logs).filter(|(_, log)| log.is_finite());
    let mut below =
        BinaryHeap::from(collect(left.map(|(outcome, &log)| (rank(log), Reverse(outcome))))?);
    let (mut tier, log) = (Vec::<u32>::new(), |outcome: u32| logs[outcome as usize]);
    while out.len() > 0 {
        while let Some(&(_, Reverse(outcome))) = below.peek()
            && tier.first().is_none_or(|&greatest| log(greatest) - log(outcome) <= DEPTH)
        {
            tier.try_reserve(1)?;
            tier.push(outcome);
            below.pop();
        }
        if tier.is_empty() {
            // Another thread has written to the row since it was checked.
            return Err(Error::AllZero);
        }
        let tree = Tree::new(&collect(tier.iter().copied().map(log))?, Scale::Log)?;
        let count = out.len().min(tier.len());
        let (mut dealer, mut is_drawn) =
            (Dealer::new(tier.len(), Some(count), count)?, zeroed(tier.len())?);
        let drawn = dealer.deal(&Stock::new(&tree, 0, 0)?, at, &mut next, count, FLOOR)?;
        for (place, &member) in drawn.iter().enumerate() {
            out.set(place, tier[member as usize]);
            is_drawn[member as usize] = true;
        }
        let mut is_drawn = is_drawn.into_iter();
        tier.retain(|_| is_drawn.next() == Some(false));
        out = out.split_at(drawn.len()).1;
        interrupt::check()?;
    }
    Ok(())
}

/// An integer that sorts as `log` does.
fn rank(log: f64) -> i64 {
    let bits = (log + 0.0).to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
