//! Ways to read a value of any size in little memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::AddAssign;

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Longer than any id or ARN that a sweep could remove.
const MAX_SCALAR_BYTES: usize = 512;

/// A short string or a whole number. Anything else is skipped as it streams by.
#[derive(Default, PartialEq)]
pub enum Scalar {
    Text(String),
    Whole(u64),
    #[default]
    Other,
}

impl Scalar {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text.trim()),
            Self::Whole(_) | Self::Other => None,
        }
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Other)
    }
}

impl<'de> Visitor<'de> for Scalar {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(if text.len() <= MAX_SCALAR_BYTES { Self::Text(text.into()) } else { Self::Other })
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self::Whole(number))
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(Self::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(Self::Other)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(Self::Other)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self::Other)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Self::Other)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(map).map(|_| Self::Other)
    }
}

/// A list whose elements, of type `T`, are each added to a `Total` and dropped.
pub struct Summed<T, Total>(pub Total, PhantomData<T>);

/// The same for the entries of a map, whose values are of type `T`.
pub struct SummedMap<T, Total>(pub Total, PhantomData<T>);

impl<T, Total: Default> Default for Summed<T, Total> {
    fn default() -> Self {
        Self(Total::default(), PhantomData)
    }
}

impl<T, Total: Default> Default for SummedMap<T, Total> {
    fn default() -> Self {
        Self(Total::default(), PhantomData)
    }
}

impl<'de, T: Deserialize<'de>, Total: Default + AddAssign<T>> Deserialize<'de> for Summed<T, Total> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de, T: Deserialize<'de>, Total: AddAssign<T>> Visitor<'de> for Summed<T, Total> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(element) = list.next_element()? {
            self.0 += element;
        }
        Ok(self)
    }
}

impl<'de, T: Deserialize<'de>, Total: Default + AddAssign<(String, T)>> Deserialize<'de> for SummedMap<T, Total> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, T: Deserialize<'de>, Total: AddAssign<(String, T)>> Visitor<'de> for SummedMap<T, Total> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0 += entry;
        }
        Ok(self)
    }
}
