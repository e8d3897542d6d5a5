//! Spreading one call over the cores.
//!
//! Threads are scoped to the call: a global pool would hang in a forked child.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::Output;
use crate::memory::HUGE_PAGE;

/// About 100 µs of draws, below which starting a thread costs more than it gains.
const WORK_PER_THREAD: usize = 1 << 17;

/// How many threads to use for `work` draws or weights: at most `limit`, or by default
/// `OMP_NUM_THREADS`, and no more than the process has CPUs.
pub fn count(limit: Option<NonZero<usize>>, work: usize) -> usize {
    let useful = work / WORK_PER_THREAD;
    if useful < 2 || limit == NonZero::new(1) {
        return 1;
    }
    let limit = limit.or_else(|| {
        // OpenMP allows a list, with the outermost level first.
        let levels = std::env::var("OMP_NUM_THREADS").ok()?;
        levels.split(',').next()?.trim().parse().ok()
    });
    let cpus = thread::available_parallelism().map_or(1, NonZero::get);
    useful.min(cpus).min(limit.map_or(cpus, NonZero::get))
}

/// Fills `out` in pieces; `fill` gets each with the index of its first item.
pub fn fill<E: Send>(
    out: Output,
    threads: usize,
    fill: impl Fn(u64, Output) -> Result<(), E> + Sync,
    between_pieces: impl FnMut() -> Result<(), E>,
) -> Result<(), E> {
    // Small enough to even out the threads and to answer an interrupt soon.
    let longest = (HUGE_PAGE / out.width).clamp(1 << 15, 1 << 19);
    let len = (out.len() / (4 * threads)).clamp(1 << 15, longest).next_power_of_two();
    // Cut where huge pages meet, or two threads would each clear the same new page.
    let address = out.bytes.as_ptr().addr();
    let lead = ((address.next_multiple_of(HUGE_PAGE) - address) / out.width % len).min(out.len());
    let (first, rest) = out.split_at(lead);
    let rest = rest.pieces(len).map(|(offset, piece)| (lead as u64 + offset, piece));
    run(first.pieces(len).chain(rest), threads, |(offset, out)| fill(offset, out), between_pieces)
}

/// Runs `work` on every job, here and on up to `threads - 1` helpers. This thread also calls
/// `between_jobs`. An error stops the run, and that of the earliest job is returned.
pub fn run<J, E: Send>(
    jobs: impl Iterator<Item = J> + Send,
    threads: usize,
    work: impl Fn(J) -> Result<(), E> + Sync,
    mut between_jobs: impl FnMut() -> Result<(), E>,
) -> Result<(), E> {
    let shared = Mutex::new((jobs.enumerate(), None::<(usize, E)>));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let next_job = || match &mut *lock() {
        (jobs, None) => jobs.next(),
        (_, Some(_)) => None,
    };
    let drain = |between_jobs: &mut dyn FnMut() -> Result<(), E>| {
        while let Some((number, job)) = next_job() {
            if let Err(error) = work(job).and_then(|()| between_jobs()) {
                let (_, failure) = &mut *lock();
                if failure.as_ref().is_none_or(|(first, _)| number < *first) {
                    *failure = Some((number, error));
                }
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // A helper that cannot start leaves its jobs to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, || drain(&mut || Ok(())));
        }
        drain(&mut between_jobs);
    });
    lock().1.take().map_or(Ok(()), |(_, error)| Err(error))
}
