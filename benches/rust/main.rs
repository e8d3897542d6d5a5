//! The crate beside its Rust peers. `make bench` runs this and prints the ratios.

mod padded;

use std::hint::black_box;
use std::time::Duration;

use aliastable::{Stream, Vose};
use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use padded::{Padded, with_huge_pages};
use rand::distr::weighted::WeightedIndex;
use rand::prelude::*;
use rand_distr::weighted::WeightedAliasIndex;
use rand_xoshiro::Xoshiro256PlusPlus;

const SIZES: [usize; 5] = [5, 1_000, 100_000, 1_000_000, 10_000_000];
const DRAWS: usize = 10_000_000;
/// Enough for the contenders that draw one at a time, some of which take 500 ns.
const FEWER_DRAWS: usize = 500_000;

fn compare(criterion: &mut Criterion) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut out = with_huge_pages(DRAWS);
    out.resize(DRAWS, 0u64);
    for size in SIZES {
        let mut weights: Vec<f64> = (1..=size).map(|rank| (rank as f64).powf(-0.75)).collect();
        weights.shuffle(&mut rng);
        let (vose, padded) = (Vose::new(&weights).unwrap(), Padded::new(&weights));
        let alias_index = WeightedAliasIndex::new(weights.clone()).unwrap();
        let index = WeightedIndex::new(&weights).unwrap();
        let mut stream = Stream::new(1);

        let mut group = criterion.benchmark_group("aliastable");
        group.sampling_mode(SamplingMode::Flat);
        let mut time = |name: &str, items: usize, work: &mut dyn FnMut()| {
            group.throughput(Throughput::Elements(items as u64));
            group.bench_function(BenchmarkId::new(name, size), |bencher| bencher.iter(&mut *work));
        };
        let mut time_draws = |name: &str, count: usize, fill: &mut dyn FnMut(&mut [u64])| {
            fill(&mut out[..count]);
            check(name, &weights, &out[..count]);
            time(name, count, &mut || fill(black_box(&mut out[..count])));
        };
        time_draws("fill", DRAWS, &mut |out| vose.fill(&mut stream, out).unwrap());
        time_draws("padded", DRAWS, &mut |out| padded.fill(&mut rng, out));
        time_draws("draw", FEWER_DRAWS, &mut |out| out.fill_with(|| vose.draw(&mut stream) as u64));
        time_draws("distribution", FEWER_DRAWS, &mut |out| one_by_one(&vose, &mut rng, out));
        time_draws("alias_index", FEWER_DRAWS, &mut |out| one_by_one(&alias_index, &mut rng, out));
        time_draws("index", FEWER_DRAWS, &mut |out| one_by_one(&index, &mut rng, out));
        time("build", size, &mut || drop(black_box(Vose::new(&weights))));
        // The copy is part of its cost: it takes its weights by value.
        time("alias_index_build", size, &mut || {
            drop(black_box(WeightedAliasIndex::new(weights.clone())))
        });
    }
}

fn one_by_one(table: &impl Distribution<usize>, rng: &mut Xoshiro256PlusPlus, out: &mut [u64]) {
    let mut local = rng.clone();
    out.fill_with(|| table.sample(&mut local) as u64);
    *rng = local;
}

/// Pearson's test on 32 bins of outcomes.
fn check(name: &str, weights: &[f64], draws: &[u64]) {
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

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500));
    targets = compare
}
criterion_main!(benches);
