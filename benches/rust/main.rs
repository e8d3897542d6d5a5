//! The crate beside its Rust peers. `make bench` runs this and prints the ratios.

mod harness;
mod padded;
mod tables;
mod urn;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .nresamples(1001)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(250));
    targets = tables::compare, urn::changing, urn::growing, urn::distinct
}
criterion_main!(benches);
