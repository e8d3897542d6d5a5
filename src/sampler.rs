//! The one way from a request to its draws: check, reserve positions, choose threads, fill.

use crate::error::{Error, Result};
use crate::memory::HUGE_PAGE;
use crate::output::{Integer, Output, Range};
use crate::stream::{Cursor, Sources};
use crate::threads::{self, Limit};

/// One call's draws. Each takes a position, so any thread can make any stretch of them.
pub trait Sampler: Sync {
    /// Refuses the call, before it takes any position, unless every draw fits `range`.
    fn check(&self, range: Range) -> Result<()>;

    /// Makes the draws from the cursor on: whole runs, and at least one.
    fn fill_at(&self, at: Cursor, out: Output) -> Result<()>;

    /// How many draws in a row must be made together, such as the steps of a walk.
    fn run_len(&self) -> usize {
        1
    }

    /// How many runs it takes to reach full speed.
    fn runs_together(&self) -> usize {
        1
    }

    /// The time of one draw, in draws from a small table.
    fn cost(&self) -> usize {
        1
    }

    /// The time of `count` draws, in draws from a small table.
    #[inline]
    fn work(&self, count: usize) -> usize {
        count.saturating_mul(self.cost())
    }
}

/// Work that is not worth cutting into pieces.
const ONE_PIECE: usize = 1 << 15;

/// How many of the draws in `out` each of `rows` rows gets.
pub fn each<T>(rows: usize, out: &[T]) -> Result<usize> {
    match out.len().is_multiple_of(rows) {
        true => Ok(out.len() / rows.max(1)),
        false => Err(Error::Mismatch("out must hold as many draws for each row")),
    }
}

/// Fills `out` from the next positions of `source`.
#[inline]
pub fn fill<T: Integer>(
    sampler: &impl Sampler,
    source: &mut impl Sources,
    out: &mut [T],
    limit: Limit,
) -> Result<()> {
    sampler.check(T::RANGE)?;
    let at = source.reserve(out.len())?.0;
    spread(sampler, at, Output::new(out), limit, &|at, out| sampler.fill_at(at, out))
}

/// [`Sampler::fill_at`], or something that wraps it.
pub type Fill<'a> = dyn Fn(Cursor, Output) -> Result<()> + Sync + 'a;

/// Fills `out` from positions that are reserved already, in pieces that threads share.
#[inline]
pub fn spread(
    sampler: &dyn Sampler,
    at: Cursor,
    out: Output,
    limit: Limit,
    fill: &Fill,
) -> Result<()> {
    match sampler.work(out.len()) {
        0 => Ok(()),
        1..=ONE_PIECE => fill(at, out),
        work => {
            let threads = threads::count(limit, work);
            threads::run(cut(sampler, out, threads), threads, |(done, out)| {
                fill(at.skip(done), out)
            })
        }
    }
}

/// The pieces of `out`, each with the index of its first item.
fn cut<'a>(
    sampler: &dyn Sampler,
    out: Output<'a>,
    threads: usize,
) -> impl Iterator<Item = (usize, Output<'a>)> + Send + use<'a> {
    // Short enough to even out the threads and to answer an interrupt soon.
    let longest = (HUGE_PAGE / out.width).min((1 << 24) / sampler.cost()).min(1 << 19);
    let even = if threads == 1 { longest } else { out.len() / (16 * threads) };
    let (run_len, share) = (sampler.run_len(), out.len().div_ceil(threads));
    let shortest = run_len.saturating_mul(sampler.runs_together()).min(share);
    let len = even.min(longest).next_power_of_two().max(shortest).next_multiple_of(run_len);
    // Cut where huge pages meet, or two threads would each clear the same new page.
    let address = out.bytes.as_ptr().addr();
    let lead = (address.next_multiple_of(HUGE_PAGE) - address) / out.width % len;
    let lead = if run_len == 1 { lead.min(out.len()) } else { 0 };
    let (first, rest) = out.split_at(lead);
    first.pieces(len).chain(rest.pieces(len).map(move |(done, piece)| (lead + done, piece)))
}
