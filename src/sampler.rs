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

    /// For a sampler whose positions give more or fewer draws than one: where in the output each
    /// position's draws begin, from 0, and where the last one's end.
    fn offsets(&self) -> Option<&[i64]> {
        None
    }

    /// The positions that a call for `count` draws takes.
    #[inline]
    fn positions(&self, count: usize) -> usize {
        self.offsets().map_or(count, |offsets| offsets.len() - 1)
    }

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
    let at = source.claim(sampler.positions(out.len()), sampler.run_len())?;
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
            let len = piece_len(sampler, &out, threads);
            let fill = |(done, out)| fill(at.skip(done), out);
            match sampler.offsets() {
                None => threads::run(cut(out, len, sampler.run_len()), threads, fill),
                Some(offsets) => threads::run(cut_at(offsets, out, len), threads, fill),
            }
        }
    }
}

/// The draws that a thread takes at a time.
fn piece_len(sampler: &dyn Sampler, out: &Output, threads: usize) -> usize {
    // Short enough to even out the threads and to answer an interrupt soon.
    let longest = (HUGE_PAGE / out.width).min((1 << 24) / sampler.cost()).min(1 << 19);
    let even = if threads == 1 { longest } else { out.len() / (16 * threads) };
    let (run_len, share) = (sampler.run_len(), out.len().div_ceil(threads));
    let shortest = run_len.saturating_mul(sampler.runs_together()).min(share);
    even.min(longest).next_power_of_two().max(shortest).next_multiple_of(run_len)
}

/// The pieces of `out`, each after the number of positions before it.
fn cut(out: Output, len: usize, run_len: usize) -> impl Iterator<Item = (usize, Output)> + Send {
    // Cut where huge pages meet, or two threads would each clear the same new page.
    let address = out.bytes.as_ptr().addr();
    let lead = (address.next_multiple_of(HUGE_PAGE) - address) / out.width % len;
    let lead = if run_len == 1 { lead.min(out.len()) } else { 0 };
    let (first, rest) = out.split_at(lead);
    first.pieces(len).chain(rest.pieces(len).map(move |(done, piece)| (lead + done, piece)))
}

/// The same for a sampler with [`offsets`](Sampler::offsets): a piece ends where a position does.
fn cut_at<'a>(
    offsets: &[i64],
    Output { mut bytes, width }: Output<'a>,
    len: usize,
) -> impl Iterator<Item = (usize, Output<'a>)> + Send {
    let (last, mut next) = (offsets.len() - 1, 0);
    std::iter::from_fn(move || {
        let done = next;
        next = offsets.partition_point(|&offset| offset < offsets[done] + len as i64).min(last);
        let bytes = bytes.split_off_mut(..(offsets[next] - offsets[done]) as usize * width)?;
        (!bytes.is_empty()).then_some((done, Output { bytes, width }))
    })
}
