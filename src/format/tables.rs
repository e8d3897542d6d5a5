//! The body of a table: its columns, and then a condensed table's shares.

use std::ops::Range;

use bytemuck::cast_slice;

use super::header::{Header, VERSION};
use super::reader::{Stretch, sweep};
use super::{Saved, require};
use crate::build::digits::{SLOTS, Share};
use crate::cpu::vectorised;
use crate::error::{FormatFault, Result};
use crate::grid::{Grid, words};
use crate::kernel::{Columns, Digits, Exact};
use crate::memory::{Mapping, Store, collect, zeroed};
use crate::table::{Method, Table};

const IMPOSSIBLE: &str = "a cell has an impossible alias or threshold";

impl Saved for Table {
    fn header(&self) -> Header {
        Header {
            version: VERSION,
            kind: self.parts.method as u8,
            flag: self.flag,
            len: self.len() as u64,
            entries: self.shares().len() as u64,
        }
    }

    fn body(&self) -> [&[u8]; 2] {
        [cast_slice(self.parts.columns.memory()), cast_slice(self.shares())]
    }

    fn mapping(&self) -> Option<&Mapping> {
        self.parts.columns.memory().mapping()
    }

    fn inspect(header: Header, mut body: Stretch) -> Result<Vec<u8>> {
        let (exact, grid) = (header.method()?.exact(), grid_of(header)?);
        let width = if exact == Exact::Cold { 4 } else { 8 };
        let arrays = [width, 4].map(|width| (body.take(width * grid.len()), width));
        sweep(
            arrays,
            |end| end,
            |columns, [rest, hot]| {
                Ok(require(are_possible(grid, exact, columns, rest, cast_slice(hot)), IMPOSSIBLE)?)
            },
        )?;
        let padding = body.take((width + 4) * grid.len() % 8).fetch()?;
        require(padding.iter().all(|&byte| byte == 0), "the padding is not zero")?;
        collect(body.fetch()?.iter().copied())
    }

    fn open(header: Header, body: &Store<u8>, findings: &[u8]) -> Result<Self> {
        let (method, grid) = (header.method()?, grid_of(header)?);
        let end = body.len() - size_of::<Share>() * header.entries as usize;
        let (columns, shares) = match header.version {
            1 => (lay_out(grid, cast_slice(&body[..end]), method.exact())?, &body[end..]),
            _ => (Columns::of(grid, body.part(0..end), method.exact()), findings),
        };
        let digits = match method {
            Method::CondensedTable => Some(Digits::new(read_shares(grid, shares)?, grid.len())?),
            _ => require(shares.is_empty(), "an alias table has no digits").map(|()| None)?,
        };
        let mut table = Self::assemble(method, columns, digits);
        table.flag = header.flag;
        Ok(table)
    }

    /// The shares, which are copied and never read in place.
    #[cfg(all(unix, feature = "python"))]
    fn findings(&self) -> &[u8] {
        cast_slice(self.shares())
    }
}

/// Version 1 holds whole cells.
fn lay_out(grid: Grid, cells: &[u64], exact: Exact) -> Result<Columns> {
    vectorised!(_ => {
        let checks = cells.iter().enumerate().map(|(column, &cell)| grid.allows(column as u32, words(cell)));
        require(checks.fold(true, |all, holds| all & holds), IMPOSSIBLE)?;
        Columns::new(grid, collect(cells.iter().copied())?, &mut zeroed(grid.len())?, exact)
    })
}

fn grid_of(header: Header) -> Result<Grid, FormatFault> {
    Grid::new(header.len as usize).map_err(|_| FormatFault::Invalid("no outcomes, or too many"))
}

/// Whether the grid allows the cells with these hot halves, and `rest` is what near-ties read of them.
fn are_possible(grid: Grid, exact: Exact, columns: Range<usize>, rest: &[u8], hot: &[u32]) -> bool {
    // No early exit, so that the loops vectorise.
    vectorised!(_ => {
        let (mut faults, first) = (0, columns.start as u32);
        match exact {
            Exact::Cold => {
                for (place, (&hot, &cold)) in hot.iter().zip(cast_slice::<_, u32>(rest)).enumerate() {
                    let column = first + place as u32;
                    let cell = grid.join(hot, cold);
                    faults |= u32::from(!grid.allows(column, words(cell))) | cold >> 31;
                }
            }
            Exact::Bounds => {
                for (column, (&hot, &bound)) in columns.zip(hot.iter().zip(cast_slice::<_, u64>(rest))) {
                    let cell = grid.join(hot, grid.cold_of_bound(bound));
                    faults |= u32::from(!grid.allows(column as u32, words(cell)) | (bound != grid.bound(column, cell)));
                }
            }
        }
        faults == 0
    })
}

fn read_shares(grid: Grid, bytes: &[u8]) -> Result<Vec<Share>> {
    let shares: Vec<Share> = collect(bytes.as_chunks::<8>().0.iter().copied().map(bytemuck::cast))?;
    let is_valid = |share: &Share| (share.outcome as usize) < grid.len() && share.slots > 0;
    let slots: u128 = shares.iter().map(|share| u128::from(share.slots)).sum();
    let are_valid =
        shares.iter().all(is_valid) && shares.is_sorted_by(|a, b| a.outcome < b.outcome);
    require(are_valid && slots <= SLOTS.into(), "the digits are impossible")?;
    Ok(shares)
}
