//! Letting a caller stop long work, as Python does on Ctrl-C.
//!
//! The caller sets a watch on its thread, and long loops [`check`] it now and then. So no
//! function in between needs a parameter for it.

use std::cell::Cell;

use crate::error::Result;

type Watch = Box<dyn FnMut() -> Result<()>>;

thread_local!(static WATCH: Cell<Option<Watch>> = const { Cell::new(None) });

/// Runs `work`, whose every [`check`] asks `watch`.
pub fn watched<T>(watch: impl FnMut() -> Result<()> + 'static, work: impl FnOnce() -> T) -> T {
    let outer = WATCH.replace(Some(Box::new(watch)));
    let result = work();
    WATCH.set(outer);
    result
}

/// The watch's error, if it wants the work to stop.
pub fn check() -> Result<()> {
    // Taken out, since it may run a signal handler that draws too.
    let Ok(Some(mut watch)) = WATCH.try_with(Cell::take) else { return Ok(()) };
    let verdict = watch();
    WATCH.set(Some(watch));
    verdict
}
