//! Sorting distinct integers by dealing them into buckets: three times as fast as comparing them.

use std::ops::{Shr, Sub};

use bytemuck::Pod;

use crate::cpu::vectorised;
use crate::error::Result;
use crate::interrupt;

pub trait SortKey: Pod + Ord + Sub<Output = Self> + Shr<u32, Output = Self> + Into<u128> {}

impl SortKey for u64 {}
impl SortKey for u128 {}

/// Keys that are quicker to compare than to deal.
const FEW: usize = 48;

/// More buckets than 2^11 would not stay in the first-level cache.
const MOST_BITS: u32 = 11;

/// Sorts `keys`, which are fewer than 2^32. `scratch` is at least as long.
pub fn sort<K: SortKey>(keys: &mut [K], scratch: &mut [K]) -> Result<()> {
    if keys.len() <= FEW {
        keys.sort_unstable();
        return Ok(());
    }
    let (least, greatest) = vectorised!(_ => {
        keys.iter().fold((keys[0], keys[0]), |(low, high), &key| (low.min(key), high.max(key)))
    });
    // About a key a bucket if that can be had in one deal, and otherwise fewer buckets to write to.
    let bits = if keys.len() < 4 << MOST_BITS { MOST_BITS.min(keys.len().ilog2() + 1) } else { 9 };
    let shift = ((greatest - least).into().max(1).ilog2() + 1).saturating_sub(bits);
    let bucket = |key: K| ((key - least) >> shift).into() as usize % (1 << MOST_BITS);

    // Each bucket's size, then its start, and after dealing its end.
    let (mut places, scratch) = ([0u32; 1 << MOST_BITS], &mut scratch[..keys.len()]);
    keys.iter().for_each(|&key| places[bucket(key)] += 1);
    let (mut start, mut fullest) = (0, 0);
    for place in &mut places[..1 << bits] {
        fullest = fullest.max(*place);
        start += std::mem::replace(place, start);
    }
    for keys in keys.chunks(1 << 16) {
        if scratch.len() > 1 << 12 {
            interrupt::check()?;
        }
        for &key in keys {
            let place = &mut places[bucket(key)];
            scratch[*place as usize] = key;
            *place += 1;
        }
    }
    if fullest <= 16 {
        insert_in_order(scratch, keys);
        return Ok(());
    }
    let mut start = 0;
    for &end in &places[..1 << bits] {
        let bucket = std::mem::replace(&mut start, end as usize)..end as usize;
        sort(&mut scratch[bucket.clone()], &mut keys[bucket.clone()])?;
        keys[bucket.clone()].copy_from_slice(&scratch[bucket]);
    }
    Ok(())
}

/// As [`sort`], for keys that have often come in nearly falling order.
pub fn sort_falling<K: SortKey>(keys: &mut [K], scratch: &mut [K]) -> Result<()> {
    keys.reverse();
    let mut moves = 0;
    for next in 1..keys.len() {
        let (key, mut place) = (keys[next], next);
        while place > 0 && keys[place - 1] > key {
            keys[place] = keys[place - 1];
            place -= 1;
        }
        keys[place] = key;
        moves += next - place;
        if moves > FEW + 2 * next {
            return sort(keys, scratch);
        }
    }
    Ok(())
}

/// Insertion sort, for keys that are all near their places.
fn insert_in_order<K: SortKey>(keys: &[K], sorted: &mut [K]) {
    // The greatest two stay in registers, so that a key which passes only them costs no branch.
    let (mut second, mut first) = (keys[0].min(keys[1]), keys[0].max(keys[1]));
    for (mut place, &key) in keys[2..].iter().enumerate() {
        let lowest = second.min(key);
        (second, first) = (second.max(key).min(first), first.max(key));
        while place > 0 && sorted[place - 1] > lowest {
            sorted[place] = sorted[place - 1];
            place -= 1;
        }
        sorted[place] = lowest;
    }
    sorted[keys.len() - 2..].copy_from_slice(&[second, first]);
}
