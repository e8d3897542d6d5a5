//! Whole walks, with node2vec's bias.
//!
//! The plain algorithm for one step, from `previous` by way of `current`, is rejection:
//!
//! ```text
//! for each try:
//!     propose a neighbour of current from its alias table
//!     accept it with a chance in proportion to its bias
//! after too many tries: weigh every neighbour by its bias, and draw from those weights
//! ```
//!
//! Nearly every line of that waits for memory. So many walkers make their tries together, a stage
//! at a time, and each stage starts loading what the next will read.

use std::hint::select_unpredictable as select;

use super::rows::entry_for;
use crate::cpu::{prefetch, vectorised};
use crate::entries::Rows;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::interrupt;
use crate::memory::collect;
use crate::output::Output;
use crate::stream::{Block, Cursor};
use crate::tree::Tree;
use crate::weights::Scale;

/// The walkers that move together.
pub const CROWD: usize = 256;

/// On a graph with up to `CACHED` entries, up to `FEW` walkers wait too little to gain from stages.
const FEW: usize = 5;
const CACHED: usize = 1 << 14;

/// The chance of accepting a proposal, by how far it is from the previous node. The greatest is 1.
#[derive(Clone, Copy)]
pub struct Bias {
    back: f64,
    near: f64,
    far: f64,
}

impl Bias {
    pub fn new(p: f64, q: f64) -> Self {
        let least = p.min(q).min(1.0);
        Self { back: least / p, near: least, far: least / q }
    }

    /// The most tries that a step takes on average.
    pub fn spread(self) -> f64 {
        1.0 / self.back.min(self.near).min(self.far)
    }
}

/// How many tries a step from a row of `len` entries gets: they take about as long as weighing it.
#[inline(always)]
pub fn most_tries(len: u32) -> u32 {
    32 + len / 16
}

/// A node, and where its entries are.
#[derive(Clone, Copy, Default)]
struct Node {
    first: usize,
    len: u32,
    id: u32,
}

#[derive(Clone, Copy, Default)]
struct Walker {
    /// Where in the output the next node goes, and where the walk ends.
    place: usize,
    end: usize,
    /// Of no length before the first step.
    previous: Node,
    current: Node,
    tries: u32,
    proposal: u32,
    /// The entry that the try is about to read.
    entry: usize,
}

/// A binary search among the previous node's neighbours, for a walker's proposal.
#[derive(Clone, Copy, Default)]
struct Search {
    first: usize,
    len: u32,
    sought: u32,
    walker: u16,
}

/// Fills `out` with a walk of `length` nodes from each of `starts`.
pub fn walk(
    rows: &Rows,
    bias: Bias,
    starts: impl Iterator<Item = i64>,
    length: usize,
    at: Cursor,
    out: Output,
) -> Result<()> {
    let room = CROWD.min(out.len() / length);
    let is_few = room == 1 || (room <= FEW && rows.entries.len() <= CACHED);
    if is_few && bias.spread() == 1.0 {
        let mut walks = out.pieces(length).zip(starts);
        return walks
            .try_for_each(|((done, out), start)| walk_alone(rows, start, at.skip(done), out));
    }
    let mut crowd = Crowd {
        rows,
        bias,
        at,
        out,
        walkers: Vec::with_capacity(room),
        blocks: vec![[0; 16]; room],
        searches: vec![Search::default(); room + 1],
        accepted: vec![0; room + 1],
    };
    let (mut walks, mut rounds) = ((0..crowd.out.len()).step_by(length).zip(starts), 0u32);
    loop {
        while crowd.walkers.len() < room
            && let Some((place, start)) = walks.next()
        {
            crowd.begin(start, place, place + length)?;
        }
        if crowd.walkers.is_empty() {
            return Ok(());
        }
        crowd.round()?;
        rounds = rounds.wrapping_add(1);
        if rounds % 256 == 0 {
            interrupt::check()?;
        }
    }
}

/// One walk with no bias. Every first try is accepted, so the steps' bits are known in advance.
fn walk_alone(rows: &Rows, start: i64, at: Cursor, mut out: Output) -> Result<()> {
    const STEPS: usize = 128;
    let (mut node, mut blocks, mut nodes) = (node_of(rows, start)?, [[0; 16]; STEPS], [0; STEPS]);
    out.set(0, node);
    for (done, out) in out.tail(1).pieces(STEPS) {
        let (Cursor { key, position, .. }, blocks) = (at.skip(1 + done), &mut blocks[..out.len()]);
        key.fill_further((position..).map(|position| (position, 0)), blocks);
        vectorised!(_ => {
            for ((position, block), next) in (position..).zip(&*blocks).zip(&mut nodes) {
                *next = -1;
                if let Some((first, grid)) = rows.row(node.into()) {
                    node = rows.index(proposal(rows, first, grid, block, move || key.further(position, 1)));
                    *next = i64::from(node);
                }
            }
            out.store(&nodes);
        });
        if done % (STEPS << 9) == STEPS << 8 {
            interrupt::check()?;
        }
    }
    Ok(())
}

fn node_of(rows: &Rows, start: i64) -> Result<u32> {
    let exists = (0..rows.len() as i64).contains(&start);
    exists.then_some(start as u32).ok_or(Error::NoSuchRow { row: start, rows: rows.len() })
}

/// The word of a try, from the first of its two blocks.
#[inline(always)]
fn word(block: &Block) -> u32 {
    u128::from_le_bytes(*block) as u32
}

/// The entry that a try proposes. Its `second` block is only asked for at a near-tie.
#[inline(always)]
fn proposal(
    rows: &Rows,
    first: usize,
    grid: Grid,
    block: &Block,
    second: impl FnOnce() -> u128,
) -> usize {
    entry_for(&rows.entries, first, grid, word(block), || second() as u64).unwrap_or(first)
}

struct Crowd<'a> {
    rows: &'a Rows,
    bias: Bias,
    at: Cursor<'a>,
    out: Output<'a>,
    walkers: Vec<Walker>,
    /// Each walker's random bits for this try: a word for the proposal, and a 96-bit coin above it.
    blocks: Vec<Block>,
    searches: Vec<Search>,
    /// The walkers whose proposals are accepted.
    accepted: Vec<u16>,
}

impl Crowd<'_> {
    fn begin(&mut self, start: i64, place: usize, end: usize) -> Result<()> {
        let mut walker =
            Walker { place, end, proposal: node_of(self.rows, start)?, ..Walker::default() };
        if advance(self.rows, &mut walker, &mut self.out) {
            self.walkers.push(walker);
        }
        Ok(())
    }

    /// One try for every walker.
    fn round(&mut self) -> Result<()> {
        vectorised!(_ => {
            self.propose();
            let mut has_finished = false;
            if self.bias.spread() == 1.0 {
                for walker in &mut self.walkers {
                    walker.proposal = self.rows.index(walker.entry);
                    prefetch(&self.rows.offsets, walker.proposal as usize);
                }
                for walker in &mut self.walkers {
                    has_finished |= !advance(self.rows, walker, &mut self.out);
                }
            } else {
                let (accepted, searches) = self.toss_coins()?;
                let accepted = self.search(accepted, searches);
                for &number in &self.accepted[..accepted] {
                    let walker = &mut self.walkers[usize::from(number)];
                    has_finished |= !advance(self.rows, walker, &mut self.out);
                }
            }
            if has_finished {
                self.walkers.retain(|walker| walker.place < walker.end);
            }
            Ok(())
        })
    }

    /// Sets each walker's `entry` to that of its proposal.
    #[inline(always)]
    fn propose(&mut self) {
        let (entries, Cursor { key, position, .. }) = (&self.rows.entries, self.at);
        let name = |walker: &Walker| (position + walker.place as u64, 2 * u64::from(walker.tries));
        key.fill_further(self.walkers.iter().map(name), &mut self.blocks[..self.walkers.len()]);
        for (Walker { current, .. }, block) in self.walkers.iter().zip(&self.blocks) {
            let column = Grid::of(current.len).column_of_word(word(block));
            entries.prefetch(current.first + column as usize);
        }
        for (walker, block) in self.walkers.iter_mut().zip(&self.blocks) {
            let ((position, number), Node { first, len, .. }) = (name(walker), walker.current);
            let second = || key.further(position, number + 1);
            walker.entry = proposal(self.rows, first, Grid::of(len), block, second);
            entries.prefetch_index(walker.entry);
        }
    }

    /// Lists the walkers that their coins accept, and those for whom that depends on whether the
    /// proposal is near or far. Returns how many there are of each.
    #[inline(always)]
    fn toss_coins(&mut self) -> Result<(usize, usize)> {
        // A chance is at least 2^-40, so it is a whole multiple of the coin's 2^-96.
        let last_heads = |chance: f64| match chance {
            1.0 => u128::MAX,
            _ => (chance * 2f64.powi(128)) as u128 - 1,
        };
        let Bias { back, near, far } = self.bias;
        let [back, surely, maybe] = [back, near.min(far), near.max(far)].map(last_heads);
        let (rows, mut accepted, mut searches) = (self.rows, 0, 0);
        for (number, (walker, block)) in (0..).zip(self.walkers.iter_mut().zip(&self.blocks)) {
            let (coin, Walker { previous, current, .. }) = (u128::from_le_bytes(*block), *walker);
            walker.proposal = rows.index(walker.entry);
            let is_back = walker.proposal == previous.id;
            let mut is_accepted = select(is_back, coin <= back, coin <= surely);
            // A first step has no bias, and with one neighbour the bias changes nothing.
            is_accepted |= (previous.len == 0) | (current.len == 1);
            if walker.tries == most_tries(current.len) {
                (walker.proposal, is_accepted) = (weigh(rows, self.bias, walker, self.at)?, true);
            }
            walker.tries += 1;
            let is_open = !is_accepted & !is_back & (coin <= maybe);
            let Node { first, len, .. } = previous;
            self.accepted[accepted] = number;
            self.searches[searches] =
                Search { first, len, sought: walker.proposal, walker: number };
            accepted += usize::from(is_accepted);
            searches += usize::from(is_open);
            prefetch(&rows.offsets, select(is_accepted | is_open, walker.proposal as usize, 0));
        }
        Ok((accepted, searches))
    }

    /// Runs the searches, a halving at a time, and lists those that end in an acceptance.
    #[inline(always)]
    fn search(&mut self, mut accepted: usize, mut open: usize) -> usize {
        let (entries, favours_near) = (&self.rows.entries, self.bias.near > self.bias.far);
        for search in &self.searches[..open] {
            entries.prefetch_index(search.first + search.len as usize / 2);
        }
        while open > 0 {
            for number in 0..std::mem::take(&mut open) {
                let mut search = self.searches[number];
                let half = search.len / 2;
                let middle = entries.index(search.first + half as usize);
                let (is_found, is_above) = (middle == search.sought, middle < search.sought);
                search.first += select(is_above, half as usize + 1, 0);
                search.len = select(is_above, search.len - half - 1, half);
                entries.prefetch_index(search.first + search.len as usize / 2);
                let is_over = is_found | (search.len == 0);
                (self.searches[open], self.accepted[accepted]) = (search, search.walker);
                open += usize::from(!is_over);
                accepted += usize::from(is_over & (is_found == favours_near));
            }
        }
        accepted
    }
}

/// Moves a walker to its proposal. Returns whether it has further to go.
#[inline(always)]
fn advance(rows: &Rows, walker: &mut Walker, out: &mut Output) -> bool {
    let id = walker.proposal;
    out.set(walker.place, id);
    (walker.place, walker.tries) = (walker.place + 1, 0);
    if let Some((first, grid)) = rows.row(id.into()) {
        (walker.previous, walker.current) =
            (walker.current, Node { first, len: grid.len() as u32, id });
    } else {
        // Every bit set is -1, at any width.
        out.bytes[walker.place * out.width..walker.end * out.width].fill(u8::MAX);
        walker.place = walker.end;
    }
    walker.place < walker.end
}

/// The step itself, from the row's masses times their biases.
#[cold]
fn weigh(rows: &Rows, bias: Bias, walker: &Walker, at: Cursor) -> Result<u32> {
    let (entries, Walker { previous, current, .. }) = (&rows.entries, *walker);
    if current.len > 1 << 10 {
        interrupt::check()?;
    }
    let masses = Grid::of(current.len).masses(|column| entries.cell(current.first + column))?;
    // Both rows ascend, so each search goes on from the last, in steps that double.
    let (mut first, end) = (previous.first, previous.first + previous.len as usize);
    let mut is_near = |id: u32| {
        let mut step = 1;
        while first < end && entries.index(first) < id {
            let fits = first + step < end && entries.index(first + step) < id;
            (first, step) = if fits { (first + step, 2 * step) } else { (first + 1, 1) };
        }
        first < end && entries.index(first) == id
    };
    let weights = collect((current.first..).zip(masses).map(|(entry, mass)| {
        mass as f64
            * match entries.index(entry) {
                id if id == previous.id => bias.back,
                id if is_near(id) => bias.near,
                _ => bias.far,
            }
    }))?;
    let (tree, position) = (Tree::new(&weights, Scale::Plain)?, at.skip(walker.place).position);
    let column = tree.draw(|number| at.key.further(position, 2 * u64::from(walker.tries) + number));
    Ok(rows.index(current.first + column as usize))
}
