//! The weights to time on, checking draws, and timing them.

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use rand::prelude::*;

pub const SIZES: [usize; 5] = [5, 1_000, 100_000, 1_000_000, 10_000_000];

pub fn zipf(size: usize, rng: &mut impl Rng) -> Vec<f64> {
    let mut weights: Vec<f64> = (1..=size).map(|rank| (rank as f64).powf(-0.75)).collect();
    weights.shuffle(rng);
    weights
}

/// Times `work`, which handles so many `items`, on `size` outcomes.
pub fn time(
    criterion: &mut Criterion,
    name: &str,
    size: usize,
    items: usize,
    mut work: impl FnMut(),
) {
    criterion
        .benchmark_group("aliastable")
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(items as u64))
        .bench_function(BenchmarkId::new(name, size), |bencher| bencher.iter(&mut work));
}

/// Pearson's test on 32 bins of outcomes.
pub fn check(name: &str, weights: &[f64], draws: &[u64]) {
    let (mut expected, mut counts) = ([0.0; 32], [0.0; 32]);
    let scale = draws.len() as f64 / weights.iter().sum::<f64>();
    weights
        .iter()
        .enumerate()
        .for_each(|(outcome, weight)| expected[outcome % 32] += weight * scale);
    draws.iter().for_each(|&draw| counts[draw as usize % 32] += 1.0);
    let term = |(count, expected): (&f64, f64)| (count - expected).powi(2) / expected.max(1e-9);
    let statistic: f64 = counts.iter().zip(expected).map(term).sum();
    assert!(statistic < 100.0, "the draws of {name} do not fit the weights");
}
