//! The draw as `docs/format.md` defines it, in 128-bit integers.
//!
//! Each weight is worth a whole number of *units*. Rounding can leave a sum short of its items, so
//! each level's sums are widened a little, until the items fit. A ticket that lands in the spare
//! room gives nothing, and the caller tries another. What is left is in exact proportion.

use super::Tree;

/// A number that is not negative, as `digits * 2^(power - 1074)`.
#[inline]
pub fn split(number: f64) -> (u64, usize) {
    let power = ((number.to_bits() >> 52) as usize).saturating_sub(1);
    (number.to_bits() - ((power as u64) << 52), power)
}

/// The tickets of an item of this level, on the scale where `total` has 2^125 units or more, but
/// less than 2^126. It goes by the bits, which flush-to-zero mode leaves alone.
#[inline]
fn width(total: f64, level: usize, item: f64) -> u128 {
    let ((digits, power), (total_digits, total_power)) = (split(item), split(total));
    let shift = 125 - total_digits.max(1).ilog2() as isize + power as isize - total_power as isize;
    let units = match shift {
        0.. => u128::from(digits) << shift.min(126),
        _ => u128::from(digits) >> (-shift).min(127),
    };
    units + level as u128 * (units >> 50)
}

/// `floor(a * b / 2^128)`.
fn multiply_high(a: u128, b: u128) -> u128 {
    let halves = |number: u128| (number >> 64, u128::from(number as u64));
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    let (carry, middle) = halves(a_high * b_low + ((a_low * b_low) >> 64));
    a_high * b_high + carry + ((a_low * b_high + middle) >> 64)
}

/// The outcome for 128 random `bits`, if any, in a tree of this shape whose lines `line` gives.
pub fn outcome<'a>(
    shape: &Tree,
    line: impl Fn(usize) -> &'a [f64; 8],
    total: f64,
    bits: u128,
) -> Option<u32> {
    let (mut ticket, mut number) = (multiply_high(bits, width(total, shape.height, total)), 0);
    for level in (0..shape.height).rev() {
        let holds_ticket = |&item: &f64| {
            let rest = ticket.checked_sub(width(total, level, item));
            ticket = rest.unwrap_or(ticket);
            rest.is_none()
        };
        number =
            8 * number + line(shape.level(level).start + number).iter().position(holds_ticket)?;
    }
    Some(number as u32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::vectorised;
    use crate::tree::{UNSURE, uniform};
    use crate::weights::Scale;

    /// Weights over so many orders of magnitude below `greatest`, with zeros among them.
    fn spread(len: usize, greatest: f64, orders: usize) -> Vec<f64> {
        let weight = |i: usize| {
            let digits = (i * 7919 % 1009) as f64 / 1009.0;
            let order = (i * 104_729 % (orders + 1)) as i32;
            digits * greatest * 0.1f64.powi(order / 2) * 0.1f64.powi(order - order / 2)
        };
        (1..=len).map(|i| if i % 5 == 2 { 0.0 } else { weight(i) }).collect()
    }

    fn trees() -> impl Iterator<Item = Tree> {
        let scales = [(1.0, 0), (1e300, 600), (1e300, 20), (1e-290, 30), (1e-320, 2)];
        [1, 7, 8, 9, 64, 65, 513, 4097].into_iter().flat_map(move |len| {
            scales.map(|(top, orders)| {
                let mut tree = Tree::new(&spread(len, top, orders), Scale::Plain).unwrap();
                // A single write rounds its lines' starts in a way of its own.
                (0..len as u32 / 2).for_each(|outcome| tree.write(&[outcome], |_, same| same));
                tree
            })
        })
    }

    fn exactly(tree: &Tree, bits: u128) -> Option<u32> {
        outcome(tree, |line| &tree.lines[line].0, tree.total, bits)
    }

    /// The first bits that give `outcome` or a later one, found by bisection on the draw itself.
    fn first_bits(tree: &Tree, outcome: u32) -> u128 {
        // Spare room is a sliver, so stepping on by powers of two soon leaves it.
        let at_or_after = |bits: u128| {
            let steps = (0..128).map(|power| (1 << power) - 1);
            steps.map(|step| bits.saturating_add(step)).find_map(|bits| exactly(tree, bits))
        };
        (0..128).rev().fold(0, |bits, bit| {
            let is_before = at_or_after(bits + (1 << bit) - 1).is_some_and(|found| found < outcome);
            bits + (u128::from(is_before) << bit)
        })
    }

    #[test]
    fn the_bits_of_each_outcome_are_in_proportion_to_its_weight() {
        for tree in trees().filter(|tree| tree.len <= 513) {
            for (number, &weight) in (0..).zip(tree.weights()) {
                let (first, share) = (first_bits(&tree, number), weight / tree.total);
                assert!(weight > 0.0 || exactly(&tree, first) != Some(number));
                if share < 1e-13 {
                    continue;
                }
                let inside = first + (share * 2f64.powi(127)) as u128;
                let reach = |step: fn(u128, u128) -> Option<u128>| {
                    (0..128).rev().fold(inside, |bits, bit| {
                        let further = step(bits, 1 << bit);
                        further.filter(|&bits| exactly(&tree, bits) == Some(number)).unwrap_or(bits)
                    })
                };
                let span = (reach(u128::checked_add) - reach(u128::checked_sub)) as f64;
                // The spare room is left out, and is the same share for every outcome.
                let widening = 1.0 + tree.height as f64 * 2f64.powi(-50);
                assert!((span * widening / 2f64.powi(128) / share - 1.0).abs() < 5e-16);
            }
        }
    }

    #[test]
    fn the_quick_way_agrees_or_abstains_at_every_distance_from_a_boundary() {
        let (mut answers, mut abstentions) = (0, 0);
        for tree in trees() {
            for number in (0..tree.len as u32).step_by(tree.len / 40 + 1) {
                let edge = first_bits(&tree, number);
                for step in (70..100).map(|power| 1u128 << power).chain([0, 1]) {
                    for bits in [edge.wrapping_sub(step), edge.wrapping_add(step)] {
                        let (mut target, mut quick) =
                            ([uniform(&bits.to_le_bytes()) * tree.total], [0]);
                        vectorised!(simd => tree.locate(simd, &mut target, &mut quick));
                        assert!(quick[0] == UNSURE || Some(quick[0]) == exactly(&tree, bits));
                        let target = uniform(&bits.to_le_bytes()) * tree.total;
                        let alone = vectorised!(simd => tree.locate_one(simd, target));
                        assert!(alone.is_none() || alone == exactly(&tree, bits));
                        *if quick[0] == UNSURE { &mut abstentions } else { &mut answers } += 1;
                    }
                }
            }
        }
        assert!(answers > 5000 && abstentions > 5000, "{answers} {abstentions}");
    }
}
