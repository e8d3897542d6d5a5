//! Walker's and Vose's construction, in O(n).

use std::hint::select_unpredictable as select;

use crate::grid::Grid;

/// Turns the masses in `columns` into cells. `queue` is scratch space of the same length.
///
/// Each short column is filled from a tall one, both in index order, and a tall one that turns
/// short is filled next. The masses add up exactly, so both kinds run out together.
#[inline(always)]
pub fn build(grid: Grid, columns: &mut [u64], queue: &mut [u32]) {
    let height = grid.height();
    line_up(columns, height, queue);

    let (mut front, mut back) = (0, queue.len() - 1);
    let mut tall = queue[back];
    let mut left = columns[tall as usize];
    while front < back {
        let (short, next_tall) = (queue[front], queue[back - 1]);
        let (short_mass, next_mass) = (columns[short as usize], columns[next_tall as usize]);
        // Either `tall` fills `short`, or it is done giving and `next_tall` takes over.
        // Which it is depends on the weights like a coin toss, so nothing here may branch.
        let gives = left > height;
        let (filled, threshold) = select(gives, (short, short_mass), (tall, left));
        tall = select(gives, tall, next_tall);
        let alias = select(threshold == height, filled, tall);
        columns[filled as usize] = grid.cell(threshold, alias);
        left = (left + select(gives, short_mass, next_mass)) - height;
        front += usize::from(gives);
        back -= usize::from(!gives);
    }
    columns[tall as usize] = grid.cell(height, tall);
}

/// Lists the short columns from the front of `queue` and the tall ones from its back.
#[inline(always)]
fn line_up(masses: &[u64], height: u64, queue: &mut [u32]) {
    let (mut front, mut back) = (0, queue.len());
    for (column, &mass) in masses.iter().enumerate() {
        queue[front] = column as u32;
        queue[back - 1] = column as u32;
        front += usize::from(mass < height);
        back -= usize::from(mass >= height);
    }
}
