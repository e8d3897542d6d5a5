//! To and from bytes and files. `docs/format.md` describes the format.
//!
//! The body of version 2 is a table's memory as it is. So it is written and read by copying, and a
//! mapped file can stand in for that memory.

mod encoder;
mod file;
mod header;
mod reader;
mod rows;
mod tables;

use std::io;
use std::path::Path;

pub use encoder::Encoder;
#[cfg(feature = "python")]
pub use file::{load, save};
#[cfg(all(unix, feature = "python"))]
pub use file::{map_again, receipt};

use self::header::Header;
use self::reader::Stretch;
use crate::error::{FormatFault, Result};
use crate::memory::{Mapping, Store, zeroed};
use crate::rows::RowTables;
use crate::table::{CondensedTable, Method, RobinHood, SquareHistogram, Table, Vose};

/// What has a saved form.
pub trait Saved: Sized + Send + Sync {
    fn header(&self) -> Header;

    /// The body, in two parts and in the CPU's byte order.
    fn body(&self) -> [&[u8]; 2];

    /// The file that it is read from in place.
    fn mapping(&self) -> Option<&Mapping>;

    /// Fetches a body of the present version, and checks the format's rules. Returns its
    /// *findings*: what must be known of it to draw, apart from what is read in place.
    fn inspect(header: Header, body: Stretch) -> Result<Vec<u8>>;

    /// From a body that has been inspected, or one of version 1 that matches its checksum.
    fn open(header: Header, body: &Store<u8>, findings: &[u8]) -> Result<Self>;

    /// What `inspect` would give, for a process that maps the file again.
    #[cfg(all(unix, feature = "python"))]
    fn findings(&self) -> &[u8];
}

fn to_bytes(table: &impl Saved) -> Result<Vec<u8>> {
    let mut encoder = Encoder::new(table);
    let mut bytes = zeroed(encoder.left())?;
    encoder.write(&mut bytes).map(|()| bytes)
}

pub fn from_bytes<T: Saved>(bytes: &[u8]) -> Result<T> {
    let header = Header::read(bytes, bytes.len() as u64)?;
    reader::copy(header, &|start, piece| {
        piece.copy_from_slice(&bytes[start..][..piece.len()]);
        Ok(())
    })
}

fn require(holds: bool, broken_rule: &'static str) -> Result<(), FormatFault> {
    holds.then_some(()).ok_or(FormatFault::Invalid(broken_rule))
}

macro_rules! saving {
    ($($name:ident)*) => {$(
        impl $name {
            /// Its versioned, checksummed form, which Python reads too.
            ///
            /// # Errors
            /// If memory runs out, or if it is mapped from a file that has been written to since.
            pub fn to_bytes(&self) -> Result<Vec<u8>> {
                to_bytes(self)
            }

            /// Writes what [`to_bytes`](Self::to_bytes) gives to a file, which is replaced in one
            /// step: whatever happens, `path` holds all that it held before or the whole new table.
            ///
            /// # Errors
            /// The system's, and those of `to_bytes`.
            pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
                file::save(self, path.as_ref())
            }
        }
    )*};
}
saving!(Table RowTables);

/// `$check` turns what was opened into a `$name`.
macro_rules! opening {
    ($name:ident, $check:expr) => {
        impl $name {
            /// Opens what `to_bytes` gave, in this release or an earlier one.
            ///
            /// # Errors
            /// [`Error::Format`](crate::Error::Format) if the bytes are cut, changed, foreign, from
            /// a newer release or of another type, or if memory runs out.
            pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
                from_bytes(bytes).and_then($check)
            }

            /// Reads a file that `save` wrote. A large one is checked on the process's CPUs.
            ///
            /// # Errors
            /// The system's, or one that holds the error of [`from_bytes`](Self::from_bytes).
            pub fn load(path: impl AsRef<Path>) -> io::Result<Self> {
                Ok($check(file::load(path.as_ref(), false)?)?)
            }

            /// As [`load`](Self::load), but the file is read in place, so all processes that map it
            /// share one copy. A file of format version 1 is loaded into memory instead.
            ///
            /// # Safety
            /// While the result or a clone of it lives, the file may be deleted, or replaced as
            /// `save` does, but not changed in place. Shortening it ends the process. Writing to
            /// it is a data race, although every reader here is made to stay in range even then.
            pub unsafe fn load_mapped(path: impl AsRef<Path>) -> io::Result<Self> {
                Ok($check(file::load(path.as_ref(), true)?)?)
            }
        }
    };
}
opening!(Table, Result::<Self>::Ok);
opening!(RowTables, Result::<Self>::Ok);
opening!(Vose, |table| of_method(table, Method::Vose).map(Self));
opening!(RobinHood, |table| of_method(table, Method::RobinHood).map(Self));
opening!(SquareHistogram, |table| of_method(table, Method::SquareHistogram).map(Self));
opening!(CondensedTable, |table| of_method(table, Method::CondensedTable).map(Self));

fn of_method(table: Table, method: Method) -> Result<Table> {
    match table.method() {
        other if other != method => Err(FormatFault::OtherType(other.name()).into()),
        _ => Ok(table),
    }
}
