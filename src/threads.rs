//! Spreading one call over the cores.
//!
//! Each call starts its own helper threads: a global pool would hang in a forked child.

use std::cell::Cell;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::interrupt;

/// The most threads that a call may use. `None` leaves it to `OMP_NUM_THREADS` and the CPUs.
pub type Limit = Option<NonZero<usize>>;

pub const ONE: Limit = NonZero::new(1);

/// About 200 µs of a small table's draws. With less, a thread gains little on an idle machine, and
/// loses on a busy one.
const WORK_PER_THREAD: usize = 1 << 19;

static HELPERS_CALLED: AtomicUsize = AtomicUsize::new(0);

/// How many helper threads this process has asked for. By this a test of threads knows that it is one.
#[doc(hidden)]
#[cfg_attr(feature = "python", pyo3::pyfunction(name = "_helpers_called"))]
pub fn helpers_called() -> usize {
    HELPERS_CALLED.load(Relaxed)
}

/// How many threads to use for as much work as `work` draws from a small table.
#[inline]
pub fn count(limit: Limit, work: usize) -> usize {
    let useful = work / WORK_PER_THREAD;
    if useful < 2 || limit == ONE {
        return 1;
    }
    let limit = limit.or_else(|| {
        // OpenMP allows a list, with the outermost level first.
        let levels = std::env::var("OMP_NUM_THREADS").ok()?;
        levels.split(',').next()?.trim().parse().ok()
    });
    useful.min(cpus()).min(limit.map_or(usize::MAX, NonZero::get))
}

/// The CPUs that this process may use. Asking reads several files, so an answer is kept a moment.
fn cpus() -> usize {
    thread_local!(static ANSWER: Cell<Option<(Instant, usize)>> = const { Cell::new(None) });
    let recent = ANSWER.get().filter(|(asked, _)| asked.elapsed() < Duration::from_millis(50));
    let ask = || (Instant::now(), thread::available_parallelism().map_or(1, NonZero::get));
    let answer = recent.unwrap_or_else(ask);
    ANSWER.set(Some(answer));
    answer.1
}

/// Runs `work` on every job, here and on up to `threads - 1` helpers. An error stops the run, and
/// that of the earliest job is returned.
pub fn run<J>(
    mut jobs: impl Iterator<Item = J> + Send,
    threads: usize,
    work: impl Fn(J) -> Result<()> + Sync,
) -> Result<()> {
    let work = |job| interrupt::check().and_then(|()| work(job));
    if threads == 1 {
        return jobs.try_for_each(work);
    }
    let (jobs, failure) = (Mutex::new(jobs.enumerate()), Mutex::new(None));
    let next_job = || if lock(&failure).is_none() { lock(&jobs).next() } else { None };
    with_helpers(threads - 1, &|| {
        while let Some((number, job)) = next_job() {
            match work(job) {
                Ok(()) => {}
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => {
                    let mut failure = lock(&failure);
                    if failure.is_none_or(|(first, _)| number < first) {
                        *failure = Some((number, error));
                    }
                }
            }
        }
        Ok(())
    })?;
    lock(&failure).map_or(Ok(()), |(_, error)| Err(error))
}

/// Locks a mutex whose contents no panic can leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type Task<'a> = &'a (dyn Fn() -> Result<()> + Sync);

#[derive(Default)]
struct Crew {
    shift: Mutex<Shift>,
    has_left: Condvar,
    must_stop: AtomicBool,
}

#[derive(Default)]
struct Shift {
    /// `None` once the caller has finished it.
    task: Option<Task<'static>>,
    at_work: usize,
    has_panicked: bool,
}

/// Runs `task` here and on the helpers that start in time. `thread::scope` would also wait for
/// those that do not, which on a busy machine takes longer than the whole task.
fn with_helpers(helpers: usize, task: Task) -> Result<()> {
    let crew = Arc::<Crew>::default();
    // SAFETY: a helper uses the task only while `at_work` counts it. Nothing below unwinds or
    // returns until the task is withdrawn and that count is 0.
    lock(&crew.shift).task = Some(unsafe { std::mem::transmute::<Task, Task<'static>>(task) });
    let own_part = catch_unwind(AssertUnwindSafe(|| {
        for _ in 0..helpers {
            let crew = crew.clone();
            HELPERS_CALLED.fetch_add(1, Relaxed);
            // A helper that cannot start leaves its jobs to the others.
            let _ = thread::Builder::new().spawn(move || crew.help());
        }
        task()?;
        // Sleeping would give the core away for far longer than a helper needs to finish its job.
        let patience = Instant::now() + Duration::from_micros(200);
        while lock(&crew.shift).at_work > 0 && Instant::now() < patience {
            std::hint::spin_loop();
        }
        while !crew.dismiss() {
            interrupt::check()?;
        }
        Ok(())
    }));
    crew.must_stop.store(true, Relaxed);
    while !crew.dismiss() {}
    assert!(!lock(&crew.shift).has_panicked, "a helper thread panicked");
    own_part.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Crew {
    fn help(self: Arc<Self>) {
        let mut shift = lock(&self.shift);
        let Some(task) = shift.task else { return };
        shift.at_work += 1;
        drop(shift);
        let crew = self.clone();
        let watch = move || (!crew.must_stop.load(Relaxed)).then_some(()).ok_or(Error::Interrupted);
        let has_panicked =
            catch_unwind(AssertUnwindSafe(|| interrupt::watched(watch, task))).is_err();
        shift = lock(&self.shift);
        shift.at_work -= 1;
        shift.has_panicked |= has_panicked;
        self.has_left.notify_one();
    }

    /// Withdraws the task and waits a moment. Returns whether every helper has left it.
    fn dismiss(&self) -> bool {
        let mut shift = lock(&self.shift);
        shift.task = None;
        let moment = Duration::from_millis(20);
        let waited = self.has_left.wait_timeout_while(shift, moment, |shift| shift.at_work > 0);
        waited.unwrap_or_else(PoisonError::into_inner).0.at_work == 0
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn seven_threads_work_at_once_and_the_earliest_error_wins() {
        let all_seven = Barrier::new(7);
        let result = run(0..7, 7, |row| {
            all_seven.wait();
            if row < 2 { Ok(()) } else { Err(Error::EmptyRow { row }) }
        });
        assert_eq!(result, Err(Error::EmptyRow { row: 2 }));
    }

    #[test]
    fn an_interrupt_reaches_a_helper_in_the_middle_of_its_job() {
        let (both, caller) = (Barrier::new(2), thread::current().id());
        let has_met = Arc::new(AtomicBool::new(false));
        let seen = has_met.clone();
        let watch = move || (!seen.load(Relaxed)).then_some(()).ok_or(Error::Interrupted);
        let endless_on_a_helper = |_| {
            both.wait();
            has_met.store(true, Relaxed);
            while thread::current().id() != caller {
                interrupt::check()?;
            }
            Ok(())
        };
        let result = interrupt::watched(watch, || run(0..2, 2, endless_on_a_helper));
        assert_eq!(result, Err(Error::Interrupted));
    }
}
