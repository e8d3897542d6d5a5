//! The `serde` feature. Whatever is loaded goes through the checks of its type's own loader.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_bytes::ByteBuf;

use crate::rows::RowTables;
use crate::stream::{Sequence, Stream};
use crate::table::{CondensedTable, RobinHood, SquareHistogram, Table, Vose};
use crate::urn::Urn;

macro_rules! as_saved_bytes {
    ($($name:ident)*) => {$(
        /// As the bytes of `to_bytes`.
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(&self.to_bytes().map_err(ser::Error::custom)?)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::from_bytes(&ByteBuf::deserialize(deserializer)?).map_err(de::Error::custom)
            }
        }
    )*};
}
as_saved_bytes!(Table Vose RobinHood SquareHistogram CondensedTable RowTables);

/// As its weights.
impl Serialize for Urn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.weights().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Urn {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_slice(&Vec::<f64>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// As its key, its position and its number of children. The key gives away every draw.
impl Serialize for Stream {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.sequence.state().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Stream {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let state = Deserialize::deserialize(deserializer)?;
        Sequence::restore(state).map(Self::of).map_err(de::Error::custom)
    }
}
