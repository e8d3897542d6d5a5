//! Distinct entries from each of many rows.
//!
//! The plain algorithm for one row is rejection:
//!
//! ```text
//! until there are enough:
//!     draw an entry from the row's alias table, and keep it unless it is taken
//! after too many tries: weigh the entries that are left, and draw the rest from those weights
//! ```
//!
//! A try reads one cell, so a hub costs no more than a short row. But that read misses the cache,
//! so the first tries of some rows ahead are always on their way.

use bytemuck::cast_slice;

use super::rows::entry_for;
use crate::cpu::vectorised;
use crate::entries::{DEAD, Rows};
use crate::error::{Error, Result};
use crate::grid::{self, Grid};
use crate::interrupt;
use crate::memory::zeroed;
use crate::output::Output;
use crate::stream::{Block, Cursor};

/// The most rows that are drawn from together, and the most draws that several may give.
const TOGETHER: usize = 64;
const MOST_DRAWS: usize = 1 << 12;

/// How many rows ahead of its turn a row's first cells are fetched.
const LEAD: usize = 6;

/// The most blocks that a row is given at a time. Each holds the words of four tries.
const BLOCKS: usize = 16;

/// Up to this many entries are sorted by counting, in vectors, how many are below each.
const FEW: usize = 32;

/// What was counted is not there: another process wrote to the file, or a thread to the ids.
const CHANGED: Error = Error::Mismatch("the mapped file or the row ids changed during the call");

/// How many tries a row gets: they take about as long as weighing it and drawing from the weights.
#[inline(always)]
fn most_tries(len: usize, wanted: usize) -> u64 {
    16 + 2 * wanted as u64 + len as u64 / 2
}

/// How many entries of a row can be drawn, or `most` if more can.
#[inline]
pub fn count(rows: &Rows, id: i64, most: usize) -> Result<usize> {
    match rows.row(id) {
        Some((_, grid)) if !rows.inventory.has_zeros() => Ok(grid.len().min(most)),
        Some((first, grid)) => count_among_zeros(rows, first, grid, most),
        None if (0..rows.len() as i64).contains(&id) => Ok(0),
        None => Err(Error::NoSuchRow { row: id, rows: rows.len() }),
    }
}

fn count_among_zeros(rows: &Rows, first: usize, grid: Grid, most: usize) -> Result<usize> {
    let cell = |column| rows.entries.cell(first + column);
    if cell(0) == DEAD {
        return Ok(0);
    }
    // Each sweep samples the whole row, so that a long run of zeros in a hub is not read.
    let (sweeps, mut found) = (grid.len().div_ceil(64), 0);
    for start in 0..sweeps {
        let columns = (start..grid.len()).step_by(sweeps);
        found += columns
            .filter(|&column| !grid.keeps_nothing(column as u32, grid::words(cell(column))))
            .count();
        if found >= most.min(grid.len()) {
            return Ok(most.min(grid.len()));
        }
    }
    // The format allows an entry to have tickets in other columns only.
    Ok(masses(rows, first, grid)?.iter().filter(|&&mass| mass > 0).count().min(most))
}

fn masses(rows: &Rows, first: usize, grid: Grid) -> Result<Vec<u64>> {
    if grid.len() > 1 << 10 {
        interrupt::check()?;
    }
    grid.masses(|column| rows.entries.cell(first + column))
}

/// What is asked of one row.
#[derive(Clone, Copy)]
struct RowOrder {
    first: usize,
    grid: Grid,
    wanted: usize,
    position: u64,
    /// Where its entries go, among those of the rows that are drawn from together.
    place: usize,
}

impl RowOrder {
    /// The blocks that are likely to be enough.
    #[inline(always)]
    fn first_blocks(&self) -> usize {
        (self.wanted / 2 + 1).min(BLOCKS)
    }
}

/// Fills `out` with distinct draws from each of the rows that `id` names by number. Each row's go
/// from one of `offsets` to the next.
pub fn choose(
    rows: &Rows,
    id: impl Fn(usize) -> i64,
    offsets: &[i64],
    at: Cursor,
    mut out: Output,
) -> Result<()> {
    let mut chooser = Chooser { rows, at, taken: Vec::new(), chosen: Vec::new() };
    let (mut requests, mut blocks, mut entries, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while next < offsets.len() - 1 {
        let (done, offsets) = (next, &offsets[next..offsets.len().min(next + TOGETHER + 1)]);
        let count =
            offsets[1..].partition_point(|&end| end - offsets[0] <= MOST_DRAWS as i64).max(1);
        let (offsets, len) = (&offsets[..=count], (offsets[count] - offsets[0]) as usize);
        let draws;
        (draws, out) = out.split_at(len);
        next += count;
        if len > MOST_DRAWS
            && let Some((first, _)) = rows.row(id(done)).filter(|(_, grid)| grid.len() == len)
        {
            copy_long_row(rows, first, draws)?;
            continue;
        }
        if entries.len() < len + FEW {
            entries = zeroed::<i64>(len + len / 4 + FEW)?;
        }
        vectorised!(_ => {
            requests.clear();
            for (number, span) in (done..).zip(offsets.windows(2)) {
                let position = at.skip(number).position;
                let (place, wanted) = ((span[0] - offsets[0]) as usize, (span[1] - span[0]) as usize);
                match rows.row(id(number)) {
                    _ if wanted == 0 => {}
                    Some((first, grid)) if wanted < grid.len() => {
                        requests.push(RowOrder { first, grid, wanted, position, place });
                    }
                    Some((first, grid)) if wanted == grid.len() => {
                        list_whole_row(rows, first, wanted, &mut entries[place..]);
                    }
                    _ => return Err(CHANGED),
                }
            }
            chooser.serve(&requests, &mut blocks, &mut entries)?;
            for entry in &mut entries[..len] {
                *entry = rows.outcome(*entry as usize);
            }
            draws.store(&entries);
            Ok(())
        })?;
    }
    Ok(())
}

fn copy_long_row(rows: &Rows, first: usize, out: Output) -> Result<()> {
    let mut draws = zeroed(MOST_DRAWS)?;
    out.pieces(MOST_DRAWS).try_for_each(|(done, out)| {
        for (draw, entry) in draws[..out.len()].iter_mut().zip(first + done..) {
            *draw = rows.outcome(entry);
        }
        out.store(&draws);
        interrupt::check()
    })
}

/// It writes past the row's end, since a loop of a fixed length spares a mispredicted branch.
#[inline(always)]
fn list_whole_row(rows: &Rows, first: usize, len: usize, entries: &mut [i64]) {
    for (start, entries) in (first..first + len).step_by(FEW).zip(entries.as_chunks_mut::<FEW>().0)
    {
        *entries = std::array::from_fn(|column| (start + column) as i64);
    }
    for quarter in 0..=4 {
        rows.entries.prefetch_index(first + (len - 1) * quarter / 4);
    }
}

struct Chooser<'a> {
    rows: &'a Rows,
    at: Cursor<'a>,
    /// A bit for each entry of the row at hand. All are clear between rows.
    taken: Vec<u64>,
    /// The columns of those entries, and spare room.
    chosen: Vec<u32>,
}

impl Chooser<'_> {
    /// Puts the entries that each request gets in their place. `blocks` is scratch space.
    #[inline(always)]
    fn serve(
        &mut self,
        requests: &[RowOrder],
        blocks: &mut Vec<Block>,
        entries: &mut [i64],
    ) -> Result<()> {
        blocks.resize(blocks.len().max(requests.iter().map(RowOrder::first_blocks).sum()), [0; 16]);
        let names = requests
            .iter()
            .flat_map(|request| word_blocks(request, 0).take(request.first_blocks()));
        let count = requests.iter().map(RowOrder::first_blocks).sum();
        self.at.key.fill_further(names, &mut blocks[..count]);

        let (mut ahead, mut at_hand) = (&blocks[..], &blocks[..]);
        for lead in 0..requests.len() + LEAD {
            if let Some(request) = requests.get(lead) {
                let own;
                (own, ahead) = ahead.split_at(request.first_blocks());
                self.fetch(request, own, request.wanted);
            }
            if let Some(request) = requests.get(lead.wrapping_sub(LEAD)) {
                let own;
                (own, at_hand) = at_hand.split_at(request.first_blocks());
                self.draw(request, own)?;
                self.hand_over(request, &mut entries[request.place..][..request.wanted]);
            }
        }
        Ok(())
    }

    /// Starts loading the cells that the first `tries` with these blocks will read.
    #[inline(always)]
    fn fetch(&self, &RowOrder { first, grid, .. }: &RowOrder, blocks: &[Block], tries: usize) {
        for word in words(blocks).take(tries) {
            self.rows.entries.prefetch(first + grid.column_of_word(word) as usize);
        }
    }

    /// Fills the front of `chosen`, given the blocks of the first tries.
    #[inline(always)]
    fn draw(&mut self, request: &RowOrder, first_blocks: &[Block]) -> Result<()> {
        let &RowOrder { first, grid, wanted, position, .. } = request;
        if self.taken.len() * 64 < grid.len() {
            self.taken = zeroed(grid.len().div_ceil(64).next_power_of_two())?;
        }
        if self.chosen.len() < wanted.max(FEW) {
            self.chosen = zeroed(wanted.max(FEW))?;
        }
        let (most, mut later_blocks) = (most_tries(grid.len(), wanted), [[0; 16]; BLOCKS]);
        let (mut blocks, mut tries, mut count) = (first_blocks, 0, 0);
        loop {
            let at = &self.at;
            let (taken, chosen) = (&mut self.taken[..], &mut self.chosen[..wanted]);
            for word in words(blocks).take((most - tries) as usize) {
                let tail = move || tail_of(at, position, tries);
                let entry =
                    entry_for(&self.rows.entries, first, grid, word, tail).ok_or(CHANGED)?;
                let (column, bit) = (entry - first, 1 << ((entry - first) % 64));
                chosen[count] = column as u32;
                count += usize::from(taken[column / 64] & bit == 0);
                taken[column / 64] |= bit;
                tries += 1;
                if count == wanted {
                    return Ok(());
                }
            }
            if tries == most {
                return self.weigh(request, count);
            }
            if tries % (1 << 16) < 4 * BLOCKS as u64 && tries > 1 << 16 {
                interrupt::check()?;
            }
            let more = &mut later_blocks[..((most - tries).div_ceil(4) as usize).min(BLOCKS)];
            self.at.key.fill_further(word_blocks(request, tries), more);
            if grid.len() > 1 << 8 {
                // The longer a row has taken, the likelier it is to need them all.
                self.fetch(request, more, 2 * (wanted - count) + tries as usize / 4);
            }
            blocks = more;
        }
    }

    /// Makes the draws after the first `count` from the masses of the entries that are left.
    #[inline(never)]
    fn weigh(&mut self, request: &RowOrder, count: usize) -> Result<()> {
        let &RowOrder { first, grid, wanted, position, .. } = request;
        let mut masses = masses(self.rows, first, grid)?;
        self.chosen[..count].iter().for_each(|&column| masses[column as usize] = 0);
        let (mut left, most) = (Remainder::new(masses), most_tries(grid.len(), wanted));
        for place in count..wanted {
            if place % (1 << 14) == (1 << 14) - 1 {
                interrupt::check()?;
            }
            let column = left
                .take(self.at.key.further(position, 2 * (most + place as u64)))
                .ok_or(CHANGED)?;
            self.chosen[place] = column as u32;
            self.taken[column / 64] |= 1 << (column % 64);
        }
        Ok(())
    }

    /// Lists the chosen entries in rising order, and makes ready for the next row.
    #[inline(always)]
    fn hand_over(&mut self, &RowOrder { first, grid, wanted, .. }: &RowOrder, entries: &mut [i64]) {
        let taken = &mut self.taken[..grid.len().div_ceil(64)];
        if taken.len() == 1 || (wanted > FEW && taken.len() < 8 * wanted) {
            let mut entries = entries.iter_mut();
            for (start, bits) in (first..).step_by(64).zip(taken) {
                for entry in entries.by_ref().take(bits.count_ones() as usize) {
                    *entry = (start + bits.trailing_zeros() as usize) as i64;
                    *bits &= *bits - 1;
                }
            }
        } else if wanted > FEW {
            self.chosen[..wanted].sort_unstable();
            for (entry, &column) in entries.iter_mut().zip(&self.chosen) {
                (*entry, taken[column as usize / 64]) = ((first + column as usize) as i64, 0);
            }
        } else {
            let (all, mut ranks) = (&self.chosen[..FEW], [0u32; FEW]);
            for &column in &all[..wanted] {
                ranks
                    .iter_mut()
                    .zip(all)
                    .for_each(|(rank, &other)| *rank += u32::from(column < other));
            }
            for (&column, rank) in all[..wanted].iter().zip(ranks) {
                (entries[rank as usize], taken[column as usize / 64]) =
                    ((first + column as usize) as i64, 0);
            }
        }
        for &entry in entries.iter() {
            self.rows.entries.prefetch_index(entry as usize);
        }
    }
}

/// The names of the blocks that hold the words of a request's tries, from a multiple of four on.
#[inline(always)]
fn word_blocks(request: &RowOrder, tries: u64) -> impl Iterator<Item = (u64, u64)> + use<> {
    let position = request.position;
    (tries / 4..).map(move |number| (position, 2 * number))
}

#[cold]
fn tail_of(at: &Cursor, position: u64, number: u64) -> u64 {
    at.key.further(position, 2 * number + 1) as u64
}

#[inline(always)]
fn words(blocks: &[Block]) -> impl Iterator<Item = u32> {
    cast_slice::<_, [u8; 4]>(blocks).iter().map(|&word| u32::from_le_bytes(word))
}

/// Masses that are drawn and removed one by one, exactly, as a Fenwick tree.
struct Remainder {
    /// Item `i` is the sum of the `2^t` masses that end with mass `i`, for the `t` trailing ones of `i`.
    sums: Vec<u64>,
    total: u64,
}

impl Remainder {
    fn new(mut sums: Vec<u64>) -> Self {
        let total = sums.iter().sum();
        for item in 0..sums.len() {
            let sum = sums[item];
            if let Some(parent) = sums.get_mut(item | (item + 1)) {
                *parent += sum;
            }
        }
        Self { sums, total }
    }

    /// Removes the owner of ticket `bits * total >> 128`, if any mass is left.
    fn take(&mut self, bits: u128) -> Option<usize> {
        let (total, [high, low]) =
            (u128::from(self.total), [bits >> 64, bits & u128::from(u64::MAX)]);
        let mut ticket = ((high * total + ((low * total) >> 64)) >> 64) as u64;
        let (mut owner, mut mass) = (0, self.total);
        for step in (0..=self.sums.len().ilog2()).rev().map(|level| 1 << level) {
            // The lower half of the span that the ticket is in, which holds `mass` in all.
            let lower = self.sums.get(owner + step - 1).copied().unwrap_or(mass);
            (owner, ticket, mass) = std::hint::select_unpredictable(
                ticket < lower,
                (owner, ticket, lower),
                (owner + step, ticket.wrapping_sub(lower), mass - lower),
            );
        }
        let mut item = owner;
        while let Some(sum) = self.sums.get_mut(item) {
            (*sum, item) = (*sum - mass, item | (item + 1));
        }
        self.total -= mass;
        (mass > 0).then_some(owner)
    }
}
