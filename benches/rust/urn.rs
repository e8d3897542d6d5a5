//! Weights that change, and distinct draws.

use std::hint::black_box;

use aliastable::{Stream, Urn};
use criterion::Criterion;
use rand::prelude::*;
use rand::seq::index::sample_weighted;
use rand_distr::weighted::WeightedTreeIndex;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::harness::{SIZES, check, time, zipf};

const STEPS: usize = 50_000;

pub fn changing(criterion: &mut Criterion) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    for &size in &SIZES[1..] {
        let weights = zipf(size, &mut rng);
        time_steps(
            criterion,
            "urn_step",
            &weights,
            (Urn::from_slice(&weights).unwrap(), Stream::new(2)),
            |(urn, stream)| urn.draw(stream).unwrap(),
            |(urn, _), outcome, weight| urn.set(outcome, weight).unwrap(),
        );
        time_steps(
            criterion,
            "tree_step",
            &weights,
            (WeightedTreeIndex::<f64>::new(&weights).unwrap(), rng.clone()),
            |(tree, rng)| tree.sample(rng),
            |(tree, _), outcome, weight| tree.update(outcome, weight).unwrap(),
        );
    }
}

/// A step draws an outcome and gives it a new weight, picked from the first ones.
fn time_steps<S>(
    criterion: &mut Criterion,
    name: &str,
    weights: &[f64],
    mut sampler: S,
    draw: impl Fn(&mut S) -> usize,
    write: impl Fn(&mut S, usize, f64),
) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let fresh: Vec<f64> = (0..STEPS).map(|_| *weights.choose(&mut rng).unwrap()).collect();

    // One heavy write shows in the check whether writes take effect.
    let mut changed = weights.to_vec();
    changed[1] = weights.iter().sum();
    write(&mut sampler, 1, changed[1]);
    let draws: Vec<u64> = (0..STEPS).map(|_| draw(&mut sampler) as u64).collect();
    check(name, &changed, &draws);
    write(&mut sampler, 1, weights[1]);

    time(criterion, name, weights.len(), STEPS, || {
        for &weight in &fresh {
            let outcome = draw(&mut sampler);
            write(&mut sampler, outcome, weight);
        }
    });
}

/// Pushes every weight and then draws, so that no sum is left for later.
pub fn growing(criterion: &mut Criterion) {
    let (mut rng, mut stream) = (Xoshiro256PlusPlus::seed_from_u64(6), Stream::new(6));
    for &size in &SIZES[2..] {
        let weights = zipf(size, &mut rng);
        time_pushes(
            criterion,
            "urn_push",
            &weights,
            |urn: &mut Urn, weight| urn.push(weight).is_ok(),
            |urn| urn.draw(&mut stream).unwrap(),
        );
        time_pushes(
            criterion,
            "tree_push",
            &weights,
            |tree: &mut WeightedTreeIndex<f64>, weight| tree.push(weight).is_ok(),
            |tree| tree.sample(&mut rng),
        );
    }
}

fn time_pushes<S: Default>(
    criterion: &mut Criterion,
    name: &str,
    weights: &[f64],
    push: impl Fn(&mut S, f64) -> bool,
    mut draw: impl FnMut(&S) -> usize,
) {
    let grow = || {
        let mut sampler = S::default();
        assert!(weights.iter().all(|&weight| push(&mut sampler, weight)));
        sampler
    };
    let grown = grow();
    check(name, weights, &(0..STEPS).map(|_| draw(&grown) as u64).collect::<Vec<_>>());
    time(criterion, name, weights.len(), weights.len(), || _ = black_box(draw(&grow())));
}

pub fn distinct(criterion: &mut Criterion) {
    let (mut rng, mut stream) = (Xoshiro256PlusPlus::seed_from_u64(4), Stream::new(4));
    time_halves(criterion, "urn_half", |weights, count| {
        let mut out = vec![0u32; count];
        Urn::from_slice(weights).unwrap().fill_distinct(&mut stream, &mut out).unwrap();
        out.into_iter().map(u64::from)
    });
    time_halves(criterion, "sample_weighted_half", |weights, count| {
        let outcomes = sample_weighted(&mut rng, weights.len(), |i| weights[i], count).unwrap();
        outcomes.into_iter().map(|outcome| outcome as u64)
    });
}

/// Times distinct draws of half the outcomes, from nothing but the weights.
fn time_halves<I: Iterator<Item = u64>>(
    criterion: &mut Criterion,
    name: &str,
    mut sample: impl FnMut(&[f64], usize) -> I,
) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
    // `sample_weighted` gives its draws in no set order, so a first draw is a sample of one.
    let few = zipf(1_000, &mut rng);
    check(name, &few, &(0..5_000).flat_map(|_| sample(&few, 1)).collect::<Vec<_>>());

    for &size in &SIZES[1..] {
        let (weights, half) = (zipf(size, &mut rng), size / 2);
        let mut seen = vec![false; size];
        sample(&weights, half).for_each(|outcome| seen[outcome as usize] = true);
        assert_eq!(seen.iter().filter(|&&seen| seen).count(), half, "{name} repeats an outcome");
        time(criterion, name, size, half, || drop(black_box(sample(&weights, half))));
    }
}
