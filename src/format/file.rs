//! Replacing, reading and mapping a saved table's file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::OnceLock;

use memmap2::MmapOptions;

use super::header::{CHECKSUM, HEADER, Header, VERSION};
use super::{Encoder, Saved, reader};
use crate::error::FormatFault;
use crate::interrupt;
use crate::memory::{HUGE_PAGE, Mapping, Store, zeroed};

/// The most huge pages that wait for the disk at once, since Ctrl-C must wait with them.
const UNSYNCED: usize = 16;

/// Writes a new file beside the one at `path`, and renames it once it is all on the disk.
pub fn save(table: &impl Saved, path: &Path) -> io::Result<()> {
    // As after a plain write, a link stays a link and a file keeps its permissions.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let old = fs::metadata(&path).ok().filter(|old| !old.is_dir());
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(not_a_file());
    }
    let mut new = tempfile::Builder::new()
        .prefix(".aliastable-")
        .suffix(".tmp")
        .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    write(table, new.as_file_mut())?;
    interrupt::check()?;
    new.persist(path).map(drop).map_err(|refusal| refusal.error)
}

fn write(table: &impl Saved, file: &mut File) -> io::Result<()> {
    let mut encoder = Encoder::new(table);
    // Linux can cache what is written a huge page at a time in huge pages, and map it so.
    let mut buffer = zeroed(encoder.left().min(HUGE_PAGE))?;
    for page in 1..=encoder.left().div_ceil(HUGE_PAGE) {
        buffer.truncate(encoder.left());
        encoder.write(&mut buffer)?;
        file.write_all(&buffer)?;
        if page % UNSYNCED == 0 {
            file.sync_data()?;
        }
    }
    file.sync_all()
}

/// Opens a file, in place if that is wanted and its body is a table's memory as it is.
pub fn load<T: Saved>(path: &Path, in_place: bool) -> io::Result<T> {
    // Asked first, since opening a pipe would wait for a writer.
    if fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        return Err(not_a_file());
    }
    let (file, mut start) = (File::open(path)?, Vec::with_capacity(HEADER));
    (&file).take(HEADER as u64).read_to_end(&mut start)?;
    let header = Header::read(&start, file.metadata()?.len()).map_err(crate::Error::from)?;
    if !in_place || header.version < VERSION || cfg!(target_endian = "big") {
        return read(&file, header);
    }
    let mut checksum = [0; CHECKSUM];
    read_at(&file, HEADER + header.body_len(), &mut checksum)?;
    let checksum = u32::from_le_bytes(checksum);
    Ok(reader::in_place(header, &map(file, header, checksum)?, checksum)?)
}

fn not_a_file() -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, "not a regular file: use to_bytes or from_bytes")
}

fn read<T: Saved>(file: &File, header: Header) -> io::Result<T> {
    // Threads pass on only the crate's own errors, so the system's waits here.
    let failure = OnceLock::new();
    let table = reader::copy(header, &|start, piece| {
        read_at(file, start, piece).map_err(|error| {
            failure.get_or_init(|| error);
            FormatFault::Cut.into()
        })
    });
    match failure.into_inner() {
        Some(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
        _ => Ok(table?),
    }
}

#[cfg(unix)]
fn read_at(file: &File, start: usize, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, start as u64)
}

#[cfg(not(unix))]
fn read_at(mut file: &File, start: usize, buffer: &mut [u8]) -> io::Result<()> {
    static CURSOR: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = crate::threads::lock(&CURSOR);
    io::Seek::seek(&mut file, io::SeekFrom::Start(start as u64))?;
    file.read_exact(buffer)
}

/// The body of a file that is as long as `header` says.
fn map(file: File, header: Header, checksum: u32) -> io::Result<Store<u8>> {
    let end = HEADER + header.body_len();
    // SAFETY: `load_mapped` and Python's docs leave it to the user not to shorten the file. Any
    // bytes are valid numbers, and no reader of a `Store` relies on their values to stay in bounds.
    let bytes = unsafe { MmapOptions::new().len(end).map(&file) }?;
    // What is not cached yet can then come in huge pages. A refusal does no harm.
    #[cfg(target_os = "linux")]
    let _ = bytes.advise(memmap2::Advice::HugePage);
    let mapping = Mapping {
        bytes,
        checksum,
        #[cfg(all(unix, feature = "python"))]
        file,
    };
    Ok(Store::from(mapping).part(HEADER..end))
}

/// A mapped table's open file, and all that [`map_again`] needs to know of it.
#[cfg(all(unix, feature = "python"))]
pub fn receipt(table: &impl Saved) -> Option<(&File, Vec<u8>)> {
    let Mapping { file, checksum, .. } = table.mapping()?;
    let receipt = [&table.header().to_bytes()[..], &checksum.to_le_bytes(), table.findings()];
    Some((file, receipt.concat()))
}

/// The table that another process has mapped and checked. Nothing is read from the file.
#[cfg(all(unix, feature = "python"))]
pub fn map_again<T: Saved>(file: File, receipt: &[u8]) -> io::Result<T> {
    let header = Header::read(receipt, file.metadata()?.len()).map_err(crate::Error::from)?;
    let cut = crate::Error::from(FormatFault::Cut);
    let (&checksum, findings) = receipt[HEADER..].split_first_chunk().ok_or(cut)?;
    Ok(T::open(header, &map(file, header, u32::from_le_bytes(checksum))?, findings)?)
}
