//! The values that thresholds take, from a flag or from TOML alike.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer};

use crate::units::{Bytes, Percent, UnitError};

pub(super) const OFF: &str = "off";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limit<T> {
    Off,
    At(T),
}

/// A number of functions, or a share of the paired ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Count {
    Functions(usize),
    Share(Percent),
}

/// A rise in spill cost, or a share of the baseline's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CostGrowth {
    Cost(f64),
    Share(Percent),
}

/// A size that cannot be `off`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Size(pub Bytes);

impl<T: Copy> Limit<T> {
    pub fn value(self) -> Option<T> {
        match self {
            Self::Off => None,
            Self::At(value) => Some(value),
        }
    }
}

impl<T: FromStr> FromStr for Limit<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        if text.trim().eq_ignore_ascii_case(OFF) { Ok(Self::Off) } else { text.parse().map(Self::At) }
    }
}

impl<T: fmt::Display> fmt::Display for Limit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str(OFF),
            Self::At(value) => value.fmt(f),
        }
    }
}

impl FromStr for Count {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        if text.contains('%') {
            return text.parse().map(Self::Share);
        }
        text.trim().parse().map(Self::Functions).map_err(|_| UnitError::Count(text.to_owned()))
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Functions(count) => count.fmt(f),
            Self::Share(share) => share.fmt(f),
        }
    }
}

impl FromStr for CostGrowth {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let number: Percent = text.parse().map_err(|_| UnitError::Cost(text.to_owned()))?;
        Ok(if text.contains('%') { Self::Share(number) } else { Self::Cost(number.0) })
    }
}

impl fmt::Display for CostGrowth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cost(cost) => cost.fmt(f),
            Self::Share(share) => share.fmt(f),
        }
    }
}

impl FromStr for Size {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        text.parse().map(Self)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.as_setting())
    }
}

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Limit<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_as_typed(deserializer)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_as_typed(deserializer)
    }
}

/// Reads a TOML string or number as the same text would be read after a flag.
fn parse_as_typed<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(
    deserializer: D,
) -> Result<T, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text.parse(),
        other => other.to_string().parse(),
    }
    .map_err(de::Error::custom)
}
