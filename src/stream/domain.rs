//! What each AES block is for.

/// The second half of every block that a key encrypts. No two uses can meet the same block,
/// since the compiler refuses two variants with one number.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Domain {
    Word = 0,
    Tail = 1,
    FirstByte = 2,
    SecondByte = 3,
    /// Absorbs a seed.
    Seed = 4,
    /// Gives the keys of children.
    Child = 5,
    /// A position's further blocks, which are numbered in the bytes above this one.
    Further = 6,
    /// Absorbs a piece of a child's name, which fills all the other bytes.
    Name = 7,
}

/// The values of a fixed width that each position owns. Each is packed into the blocks of its own
/// domain, so that samplers which read different fields never meet the same bit.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Field {
    /// 32 bits: nearly always all that an alias table needs.
    Word = Domain::Word as u8,
    /// The 64 bits that follow the word, for near-ties.
    Tail = Domain::Tail as u8,
    /// A condensed table's first digit.
    FirstByte = Domain::FirstByte as u8,
    /// Its second.
    SecondByte = Domain::SecondByte as u8,
}

impl Field {
    /// Bytes a position.
    #[inline(always)]
    pub const fn width(self) -> usize {
        match self {
            Self::Word => 4,
            Self::Tail => 8,
            Self::FirstByte | Self::SecondByte => 1,
        }
    }

    /// The block that holds `position`, and the byte at which its value starts there.
    #[inline(always)]
    pub fn locate(self, position: u64) -> (u64, usize) {
        let shift = self.width().trailing_zeros();
        (position >> (4 - shift), (position << shift) as usize % 16)
    }

    /// The value at the start of `bytes`.
    #[inline(always)]
    pub fn value(self, bytes: &[u8]) -> u64 {
        // An arm for each width, or a field that is not known at compile time would call `memcpy`.
        match self.width() {
            1 => bytes[0].into(),
            4 => u32::from_le_bytes(bytes.as_chunks().0[0]).into(),
            _ => u64::from_le_bytes(bytes.as_chunks().0[0]),
        }
    }
}
