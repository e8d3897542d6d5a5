//! Urns that grow and shrink, their quantiles, and long lists of exclusions.

use aliastable::*;
use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Everything that a caller can learn from an urn.
fn behaviour(urn: &Urn) -> impl PartialEq + std::fmt::Debug + use<> {
    let mut stream = Stream::new(urn.len() as u64);
    let (mut draws, mut distinct, mut quantiles) = ([0u32; 20], [0u32; 3], [0u32; 9]);
    let shares: Vec<f64> = (0..9).map(|eighths| f64::from(eighths) / 8.0).collect();
    let results = [
        urn.fill(&mut stream, &mut draws),
        urn.fill_distinct(&mut stream, &mut distinct),
        urn.fill_quantiles(&shares, &mut quantiles),
    ];
    let sums = (urn.total(), urn.min_weight(), urn.weights().to_vec());
    (results, draws, distinct, quantiles, urn.draw(&mut stream), sums)
}

#[test]
fn after_any_history_an_urn_is_like_a_fresh_one() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut urn, mut model) = (Urn::default(), Vec::new());
    // Across each change of height, in both directions.
    for goal in [9, 0, 70, 3, 520, 60, 4100, 500, 0, 65] {
        while model.len() != goal {
            let weight = [0.0, 1.0, rng.random(), 1e-30][rng.random_range(0..4)];
            let (some, rises) = (rng.random_range(0..model.len().max(1)), model.len() < goal);
            match (rng.random_range(0..8), rises) {
                (0, _) if !model.is_empty() => {
                    urn.set(some, weight).unwrap();
                    model[some] = weight;
                }
                (1, true) => {
                    let more = vec![weight; rng.random_range(0..40).min(goal - model.len())];
                    urn.extend(&more).unwrap();
                    model.extend(more);
                }
                (2, false) | (3.., true) => {
                    assert_eq!(urn.push(weight), Ok(model.len()));
                    model.push(weight);
                }
                _ if !model.is_empty() => {
                    assert_eq!(urn.swap_remove(some), Ok(model.swap_remove(some)));
                }
                _ => {}
            }
            assert_eq!(behaviour(&urn), behaviour(&Urn::from_slice(&model).unwrap()));
            assert!(urn.nbytes() <= 24 * urn.len() + 4096, "{} for {}", urn.nbytes(), urn.len());
        }
    }
}

#[test]
fn pushes_are_summed_for_whoever_reads_first() {
    let weights: Vec<f64> = (1..5000).map(|i| 1.0 / f64::from(i)).collect();
    for (first, len) in
        (0..70).chain([511, 512, 4000]).flat_map(|n| [1, 2, 600].map(|k| (n, n + k)))
    {
        let mut urn = Urn::new(&weights[..first]).unwrap();
        for (outcome, weight) in (first..).zip(&weights[first..len]) {
            assert_eq!((urn.push(weight), urn.len()), (Ok(outcome), outcome + 1));
        }
        let fresh = Urn::new(&weights[..len]).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| assert_eq!(urn.clone().total(), fresh.total()));
            assert_eq!(behaviour(&urn), behaviour(&fresh));
        });
    }
    let mut urn = Urn::default();
    let pushes = [(); 6].map(|()| urn.push(f64::MAX / 4.5).is_ok());
    assert_eq!((pushes, urn.len()), ([true, true, true, true, false, false], 4));
}

#[test]
fn spare_room_changes_no_draw_that_is_settled_exactly() {
    /// Gives the same word each time.
    struct Constant(u64);
    impl rand::TryRng for Constant {
        type Error = std::convert::Infallible;
        fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
            Ok(self.0)
        }
        fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
            unreachable!()
        }
        fn try_fill_bytes(&mut self, _: &mut [u8]) -> Result<(), Self::Error> {
            unreachable!()
        }
    }
    let (mut shrunk, fresh) = (Urn::new([1; 9]).unwrap(), Urn::new([1; 8]).unwrap());
    shrunk.swap_remove(8).unwrap();
    assert!(shrunk.nbytes() > fresh.nbytes());
    // Each level moves the middle boundary by 2^-51, so these words tell the heights apart.
    let draws = |urn: &Urn| [1, 3, 5].map(|k| urn.draw_rng(&mut Constant((1 << 63) - (k << 12))));
    assert_eq!(draws(&fresh), [Ok(4), Ok(3), Ok(3)]);
    assert_eq!(draws(&shrunk), draws(&fresh));
}

#[test]
fn a_refused_change_of_length_changes_nothing() {
    let (huge, fault) = (f64::MAX, WeightFault::Negative);
    // Each small weight is lost beside the huge one, but two together tip it over.
    let small = 0.75 * 2f64.powi(970);
    let fresh = Urn::new([huge, 0.0, small, 1.0, small]).unwrap();
    let mut urn = fresh.clone();
    assert_eq!(urn.push(-1), Err(Error::BadWeight { position: 0, fault }));
    assert_eq!(urn.extend([1, 2, -3]), Err(Error::BadWeight { position: 2, fault }));
    assert_eq!(urn.push(huge), Err(Error::Overflow { row: None }));
    assert_eq!(urn.extend([huge; 1000]), Err(Error::Overflow { row: None }));
    assert_eq!(urn.extend(0..u64::MAX), Err(Error::TooManyOutcomes));
    assert_eq!(urn.swap_remove(3), Err(Error::Overflow { row: None }));
    assert_eq!(urn.swap_remove(5), Err(Error::NoSuchOutcome { outcome: 5, len: 5 }));
    assert_eq!(behaviour(&urn), behaviour(&fresh));
    assert!(urn.nbytes() < 1000);

    let mut empty = Urn::new([0; 0]).unwrap();
    assert_eq!(empty.swap_remove(0), Err(Error::NoSuchOutcome { outcome: 0, len: 0 }));
    assert_eq!(empty.draw(&mut Stream::new(1)), Err(Error::AllZero));
    assert_eq!((empty.is_empty(), empty.min_weight()), (true, Ok(f64::INFINITY)));
}

/// The weights are whole numbers, times `scale`, and the shares lie on and beside every boundary.
fn check_quantiles(whole: &[u128], scale: f64) {
    let urn = Urn::new(whole.iter().map(|&weight| weight as f64 * scale)).unwrap();
    let ends = whole.iter().scan(0, |end, weight| Some(*end + weight).inspect(|&new| *end = new));
    let ends: Vec<u128> = ends.collect();
    let total = ends[ends.len() - 1];
    let on_boundaries = ends.iter().map(|&end| end as f64 / total as f64);
    let shares = on_boundaries.flat_map(|u| [u.next_down(), u, u.next_up()]);
    let shares: Vec<f64> = shares.filter(|u| (1e-9..1.0).contains(u)).collect();
    let mut outcomes = vec![0usize; shares.len()];
    urn.fill_quantiles(&shares, &mut outcomes).unwrap();
    for (u, outcome) in shares.into_iter().zip(outcomes) {
        let (digits, shift) = (u.to_bits() & ((1 << 52) - 1) | 1 << 52, 1075 - (u.to_bits() >> 52));
        // The floor of `total * u`, a digit at a time.
        let target = (0..shift).fold(0, |sum, bit| {
            (sum + total * u128::from(digits.checked_shr(bit as u32).unwrap_or(0) & 1)) >> 1
        });
        assert_eq!(outcome, ends.partition_point(|&end| end <= target), "{u} at scale {scale}");
    }
}

#[test]
fn quantiles_are_exact_on_and_beside_every_boundary() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    for len in [2, 9, 513, 5000] {
        for (digits, span) in [(1, 0), (3, 2), (40, 0), (44, 0), (53, 0), (53, 40), (50, 62)] {
            let mut weight = || rng.random_range(0..1u128 << digits) << rng.random_range(0..=span);
            let whole: Vec<u128> = (0..len).map(|i| weight().max(u128::from(i == 0))).collect();
            for scale in [1.0, 2f64.powi(-70), 2f64.powi(898), 2f64.powi(-700), 5e-324] {
                check_quantiles(&whole, scale);
            }
        }
    }
}

#[test]
fn a_write_that_makes_the_sums_round_is_noticed() {
    let mut urn = Urn::new([1, 0, 1]).unwrap();
    assert_eq!(urn.quantile(0.5), Ok(2));
    urn.set(1, 1e-300).unwrap();
    assert_eq!((urn.total(), urn.quantile(0.5)), (2.0, Ok(1)));
}

#[test]
fn very_many_exclusions_ignore_order_and_repeats_too() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let mut given: Vec<u32> = (0..600_000).map(|_| rng.random_range(0..1 << 20)).collect();
    given.extend(vec![7; 300_000]);
    let shuffled = Exclusions::new(&given);
    given.sort_unstable();
    given.dedup();
    assert!(shuffled == Exclusions::new(&given));
}
