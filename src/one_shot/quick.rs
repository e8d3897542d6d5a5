//! One draw from a row, without a tree.
//!
//! But for near-ties, a tree's draw is the outcome at which the running sum of the weights passes a
//! uniform share of their total. Sums of any kind find that outcome, if their error is known:
//!
//! ```text
//! until the stretch is as short as a leaf:
//!     add up each of its parts, and go on with the part that holds the target
//! answer if the target is further than that error from both ends of its outcome
//! ```
//!
//! The answer rests on the last reading of each number alone. So if another thread writes to the
//! row meanwhile, it is still the draw from one mix of old and new values.

use fearless_simd::{f64x8, prelude::*};

use super::rough::{self, Rough};
use super::row::{Row, TOGETHER, Weigher};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::tree::{Tree, uniform};
use crate::weights::line::{self, Line, ends};
use crate::weights::{Scale, Weight};

const PARTS: usize = 32;

/// The most numbers whose weights are stored: twice eight lines.
const LEAF: usize = 128;

/// The draw that `tree` would give, which is built only if the row is odd or the draw a near-tie.
/// `further` gives the draw's numbered blocks, and is first called once the row is known to be good.
#[inline(always)]
pub fn draw<W: Weight>(
    row: &Row<W>,
    mut further: impl FnMut(u64) -> u128,
    tree: impl FnOnce() -> Result<Tree>,
) -> Result<u32> {
    let mut first = None;
    let mut share = || uniform(&first.get_or_insert_with(|| further(0)).to_le_bytes());
    match locate(row, &mut share) {
        Some(place) => Ok(row.index(place)),
        None => Ok(tree()?.draw(|number| first.take().unwrap_or_else(|| further(number)))),
    }
}

/// The place of the number that holds a `share` of the total. `None` for a near-tie, for a bad row, and for a
/// total so large or small that only a tree will do.
#[inline]
fn locate<W: Weight>(row: &Row<W>, share: &mut dyn FnMut() -> f64) -> Option<u32> {
    if row.numbers.len() > LEAF {
        return locate_in_parts(row, share, true);
    }
    vectorised!(simd => {
        let mut lines = [Line::ZEROS; LEAF / 8];
        let leaf = Leaf::of(&row.weigher(simd), row.numbers, &mut lines);
        if !is_ordinary(leaf.total, row.scale) {
            return None;
        }
        leaf.pick(share() * leaf.total, rounding(LEAF) * leaf.total)
    })
}

#[inline(never)]
fn locate_in_parts<W: Weight>(
    row: &Row<W>,
    share: &mut dyn FnMut() -> f64,
    may_be_rough: bool,
) -> Option<u32> {
    let mut is_rough = false;
    let outcome = vectorised!(simd => {
        let weigher = row.weigher(simd);
        let rough = Rough::new(row, &weigher).filter(|_| may_be_rough);
        is_rough = rough.is_some();
        descend(row, &weigher, rough.as_ref(), share)
    });
    if outcome.is_none() && is_rough { locate_in_parts(row, share, false) } else { outcome }
}

#[inline(always)]
fn descend<S: Simd, W: Weight>(
    row: &Row<W>,
    weigher: &Weigher<S>,
    rough: Option<&Rough>,
    share: &mut dyn FnMut() -> f64,
) -> Option<u32> {
    // The stretch, its first index, and the weight on either side of it.
    let (mut numbers, mut first, mut before, mut after) = (row.numbers, 0, 0.0, 0.0);
    // A part is weighed twice, which for plain weights costs less than having more parts.
    let unit = if row.scale.is_log() { rough.map_or(TOGETHER, |_| rough::TOGETHER) } else { LEAF };
    let mut starts = [0.0; PARTS + 1];
    while numbers.len() > LEAF {
        let (len, mut count, mut own) =
            (numbers.len().div_ceil(PARTS).next_multiple_of(unit), 0, 0.0);
        for part in numbers.chunks(len) {
            (count, own) = (count + 1, own + weigher.sum::<false>(part, 0.0, rough)[0]);
            starts[count] = own;
        }
        if !is_ordinary(before + own + after, row.scale) {
            return None;
        }
        let target = share() * (before + own + after) - before;
        let part = starts[1..count].partition_point(|&start| start <= target);
        (before, after) = (before + starts[part], after + (own - starts[part + 1]));
        (numbers, first) = (numbers.chunks(len).nth(part)?, first + part * len);
    }
    let (share, mut lines) = (share(), [Line::ZEROS; LEAF / 8]);
    let leaf = Leaf::of(weigher, numbers, &mut lines);
    let total = before + leaf.total + after;
    // If the sums on both sides of a boundary are each off by e, their ratio is off by 2e.
    let error = rough.map_or(0.0, |_| 2.0 * rough::ERROR * share * (1.0 - share));
    let item = leaf.pick(share * total - before, (rounding(row.numbers.len()) + error) * total)?;
    is_ordinary(total, row.scale).then_some(first as u32 + item)
}

/// How far a boundary among `len` weights may be from the tree's, as a share of the total.
///
/// A term is rounded `len / 1000` times within its part, and fewer than 500 times after that. The
/// tree's widening is worth 128 roundings more, and its exponentials 10.
#[inline(always)]
fn rounding(len: usize) -> f64 {
    (len / 512 + 1024) as f64 * (f64::EPSILON / 2.0)
}

/// Whether a total is far from overflow and from subnormal numbers. Logarithms weigh more than a
/// half, unless another thread has taken their greatest away.
#[inline(always)]
fn is_ordinary(total: f64, scale: Scale) -> bool {
    (if scale.is_log() { 0.5 } else { 1e-280 }..1e300).contains(&total)
}

/// The weights of a short stretch, eight to a line.
struct Leaf<'a, S: Simd> {
    lines: &'a [Line; LEAF / 8],
    /// Where each line ends.
    ends: [f64x8<S>; 2],
    total: f64,
    len: usize,
}

impl<'a, S: Simd> Leaf<'a, S> {
    #[inline(always)]
    fn of(weigher: &Weigher<S>, numbers: &[impl Weight], lines: &'a mut [Line; LEAF / 8]) -> Self {
        let (simd, len) = (weigher.simd, numbers.len());
        for (first, four) in (0..len).step_by(TOGETHER).zip(lines.as_chunks_mut::<4>().0) {
            for (line, weights) in four.iter_mut().zip(&weigher.weigh(weigher.read(numbers, first)))
            {
                *line = Line(weights.to_array());
            }
        }
        let halves = lines.as_chunks().0;
        let low = ends(line::sums(simd, &halves[0]));
        let high = ends(line::sums(simd, &halves[1])) + low[7];
        Self { lines, ends: [low, high], total: high[7], len }
    }

    /// The item that holds `target`, if both its ends are further away than `margin`.
    #[inline(always)]
    fn pick(&self, target: f64, margin: f64) -> Option<u32> {
        let simd = self.ends[0].token();
        let number = (passed(self.ends[0], target) + passed(self.ends[1], target)) as usize;
        let starts =
            [self.ends[0].shift_elements_right::<1>(0.0), self.ends[0].slide::<7>(self.ends[1])];
        let start = starts.get(number / 8)?[number % 8];
        let (ends, target) = (ends(self.lines[number].load(simd)), target - start);
        let (item, maybe) = (passed(ends, target - margin), passed(ends, target + margin));
        // A last line that is not full holds its numbers at its end.
        let first = (8 * number).min(self.len.saturating_sub(8)) as u32;
        ((item == maybe) & (maybe < 8) & (target >= margin)).then_some(first + item)
    }
}

/// How many of `ends` are not above `target`.
#[inline(always)]
fn passed<S: Simd>(ends: f64x8<S>, target: f64) -> u32 {
    ends.simd_le(target).to_bitmask().count_ones()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::level;

    /// Draws at every small distance from the end of each of `outcomes`. Returns how many of them
    /// were decided at the first try, at the second, and by the tree.
    fn agree_with_the_tree<W: Weight>(
        row: &Row<W>,
        outcomes: impl Iterator<Item = usize>,
    ) -> [u32; 3] {
        let (mut tree, mut counts) = (Tree::with_room(row.numbers.len()).unwrap(), [0; 3]);
        row.load(&mut tree, None).unwrap();
        for outcome in outcomes {
            let edge = tree.weights()[..=outcome].iter().sum::<f64>() / tree.total();
            for step in (70..112).flat_map(|power| [2u128 << power, 3 << power]) {
                let edge = (edge * 2f64.powi(128)) as u128;
                for bits in [edge.wrapping_sub(step), edge.wrapping_add(step)] {
                    let further = |number: u64| bits.rotate_left(number as u32);
                    let mut needs_tree = false;
                    let share = &mut || uniform(&bits.to_le_bytes());
                    let by_tree = || Ok(tree.clone()).inspect(|_| needs_tree = true);
                    assert_eq!(draw(row, further, by_tree), Ok(tree.draw(further)));
                    let is_first = vectorised!(simd => {
                        let weigher = row.weigher(simd);
                        descend(row, &weigher, Rough::new(row, &weigher).as_ref(), share).is_some()
                    });
                    counts[if needs_tree { 2 } else { usize::from(!is_first) }] += 1;
                }
            }
        }
        counts
    }

    #[test]
    fn draws_beside_a_boundary_are_the_trees() {
        for len in [1, 7, 8, 9, 31, 33, 127, 128, 129, 255, 256, 1001, 4097, 9000] {
            let numbers = Vec::from_iter((1..=len).map(|i| (i * 7919 % 13) as f32 / 3.0));
            for scale in [Scale::Plain, Scale::Log] {
                let outcomes = (0..len).step_by(len / 5 + 1).chain([len.max(2) - 2]);
                let [first, second, by_tree] =
                    agree_with_the_tree(&Row::new(&numbers, scale), outcomes);
                assert!(first > 0 && by_tree > 0);
                assert_eq!(second > 0, scale.is_log() && len >= 256);
            }
        }
    }

    #[test]
    fn so_are_those_between_the_worst_errors_of_either_sign() {
        for (greatest, temperature) in [(0.0, 1.0), (-80.0, 0.7), (300.0, 1.3)] {
            let chunks = Vec::from_iter((0..20_000).map(|i| [greatest - i as f32 / 2e4; 64]));
            let errors = rough::tests::errors(level(), &chunks, greatest, temperature);
            let mut ranked = Vec::from_iter(errors.into_iter().zip(chunks));
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            let [(low, light), .., (high, heavy)] = ranked[..] else { unreachable!() };
            assert!(high - low > rough::ERROR / 2.0);
            for [front, back] in [[light, heavy], [heavy, light]] {
                let mut logits = [[front; 16], [back; 16]].as_flattened().as_flattened().to_vec();
                logits.push(greatest);
                let row = Row { temperature, ..Row::new(&logits, Scale::Log) };
                assert!(!agree_with_the_tree(&row, 1022..1025).contains(&0));
            }
        }
    }
}
