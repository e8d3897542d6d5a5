//! Fixed weights: drawing and building.

use std::hint::black_box;

use aliastable::{RowTables, Stream, Vose};
use criterion::Criterion;
use rand::distr::weighted::WeightedIndex;
use rand::prelude::*;
use rand_distr::weighted::WeightedAliasIndex;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::harness::{SIZES, check, time, zipf};
use crate::padded::{Padded, with_huge_pages};

const DRAWS: usize = 10_000_000;
/// Enough for the contenders that draw one at a time, some of which take 500 ns.
const FEWER_DRAWS: usize = 200_000;

pub fn compare(criterion: &mut Criterion) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut out = with_huge_pages(DRAWS);
    out.resize(DRAWS, 0u64);
    for size in SIZES {
        let weights = zipf(size, &mut rng);
        let (vose, padded) = (Vose::new(&weights).unwrap(), Padded::new(&weights));
        let alias_index = WeightedAliasIndex::new(weights.clone()).unwrap();
        let index = WeightedIndex::new(&weights).unwrap();
        let rows = RowTables::from_dense(&weights, size).unwrap();
        let mut stream = Stream::new(1);

        let mut time_draws = |name: &str, count: usize, fill: &mut dyn FnMut(&mut [u64])| {
            fill(&mut out[..count]);
            check(name, &weights, &out[..count]);
            time(criterion, name, size, count, || fill(black_box(&mut out[..count])));
        };
        time_draws("fill", DRAWS, &mut |out| vose.fill(&mut stream, out).unwrap());
        time_draws("padded", DRAWS, &mut |out| padded.fill(&mut rng, out));
        time_draws("draw", FEWER_DRAWS, &mut |out| out.fill_with(|| vose.draw(&mut stream) as u64));
        time_draws("row_draw", FEWER_DRAWS, &mut |out| {
            // The row is hidden at each draw, so that finding it is timed too.
            out.fill_with(|| rows.draw(&mut stream, black_box(0)).unwrap() as u64)
        });
        time_draws("distribution", FEWER_DRAWS, &mut |out| one_by_one(&vose, &mut rng, out));
        time_draws("alias_index", FEWER_DRAWS, &mut |out| one_by_one(&alias_index, &mut rng, out));
        time_draws("index", FEWER_DRAWS, &mut |out| one_by_one(&index, &mut rng, out));
        time(criterion, "build", size, size, || drop(black_box(Vose::new(&weights))));
        // The copy is part of its cost: it takes its weights by value.
        time(criterion, "alias_index_build", size, size, || {
            drop(black_box(WeightedAliasIndex::new(weights.clone())))
        });
    }
}

fn one_by_one(table: &impl Distribution<usize>, rng: &mut Xoshiro256PlusPlus, out: &mut [u64]) {
    let mut local = rng.clone();
    out.fill_with(|| table.sample(&mut local) as u64);
    *rng = local;
}
