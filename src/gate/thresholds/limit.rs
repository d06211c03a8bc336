//! The values that thresholds take, from a flag or from TOML alike.

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer};

use crate::gate::depth::settings::parse_stack_size;
use crate::units::{Bytes, Percent, UnitError};

pub(crate) const OFF: &str = "off";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limit {
    Off,
    /// Turns on a rule that has no figure, such as `lost-bound`.
    On,
    Size(Bytes),
    Share(Percent),
    Count(usize),
    Cost(f64),
    /// A default that the check works out for itself. The words describe it in `--help`.
    Derived(&'static str),
}

/// How the limit of a threshold is written.
#[derive(Clone, Copy)]
pub(crate) struct Unit {
    /// What stands after the flag in `--help`.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub placeholder: &'static str,
    parse: fn(&str) -> Result<Limit, UnitError>,
}

pub(super) const SIZE: Unit = Unit { placeholder: "SIZE", parse: |text| text.parse().map(Limit::Size) };
pub(super) const STACK_SIZE_OR_PRESET: Unit =
    Unit { placeholder: "SIZE", parse: |text| parse_stack_size(text).map(Limit::Size) };
pub(super) const PERCENT: Unit =
    Unit { placeholder: "PERCENT", parse: |text| text.parse().map(Limit::Share) };
pub(super) const COUNT: Unit = Unit { placeholder: "COUNT", parse: count_or_share };
pub(super) const COST: Unit = Unit { placeholder: "COST", parse: cost_or_share };
pub(super) const SWITCH: Unit = Unit { placeholder: "on|off", parse: switch };

/// A size in the settings that is no threshold, and so cannot be `off`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Size(pub Bytes);

impl Unit {
    pub fn parse(self, text: &str) -> Result<Limit, UnitError> {
        if text.trim().eq_ignore_ascii_case(OFF) { Ok(Limit::Off) } else { (self.parse)(text) }
    }
}

fn count_or_share(text: &str) -> Result<Limit, UnitError> {
    if text.contains('%') {
        return text.parse().map(Limit::Share);
    }
    text.trim().parse().map(Limit::Count).map_err(|_| UnitError::Count(text.to_owned()))
}

fn switch(text: &str) -> Result<Limit, UnitError> {
    match &*text.trim().to_ascii_lowercase() {
        "on" | "true" => Ok(Limit::On),
        "false" => Ok(Limit::Off),
        _ => Err(UnitError::Switch(text.to_owned())),
    }
}

fn cost_or_share(text: &str) -> Result<Limit, UnitError> {
    let number: Percent = text.parse().map_err(|_| UnitError::Cost(text.to_owned()))?;
    Ok(if text.contains('%') { Limit::Share(number) } else { Limit::Cost(number.0) })
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str(OFF),
            Self::On => f.write_str("on"),
            Self::Size(bytes) => f.write_str(&bytes.as_setting()),
            Self::Share(share) => share.fmt(f),
            Self::Count(count) => count.fmt(f),
            Self::Cost(cost) => cost.fmt(f),
            Self::Derived(words) => f.write_str(words),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Unit {
    type Value = Limit;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Limit, D::Error> {
        self.parse(&as_typed(deserializer)?).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        as_typed(deserializer)?.parse().map(Self).map_err(de::Error::custom)
    }
}

/// A TOML string or number, as it would be typed after a flag.
fn as_typed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    })
}
