//! Sizes and shares, as people type and read them.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const KIB: u64 = 1024;
const MIB: u64 = KIB * KIB;

#[derive(Debug, thiserror::Error)]
pub(crate) enum UnitError {
    #[error("`{0}` is not a size; write bytes, such as `512`, or a unit, such as `4KiB` or `1MiB`")]
    Size(String),
    #[error("`{0}` could count in 1,000s or in 1,024s; write `KiB`, `MiB` or plain bytes")]
    AmbiguousSize(String),
    #[error(
        "`{0}` is no stack size; write a size, such as `64KiB`, or `windows`, `thread`, `tokio`, `wasm`, `linux` or `macos`"
    )]
    StackSize(String),
    #[error("`{0}` is not a percentage; write one such as `5%` or `0.5%`")]
    Percent(String),
    #[error("`{0}` is neither a count, such as `10`, nor a percentage, such as `2%`")]
    Count(String),
    #[error("`{0}` is neither a cost, such as `50`, nor a percentage, such as `20%`")]
    Cost(String),
    #[error("`{0}` is neither `on` nor `off`")]
    Switch(String),
}

/// A number of bytes. Sums and differences saturate, since figures can come from any file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Bytes(pub u64);

/// A number of pointer-sized words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Slots(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) struct Percent(pub f64);

/// A count, shown with thousands separators.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grouped<T>(pub T);

impl Bytes {
    pub const ZERO: Self = Self(0);

    pub const fn kibibytes(count: u64) -> Self {
        Self(count * KIB)
    }

    pub const fn mebibytes(count: u64) -> Self {
        Self(count * MIB)
    }

    /// A negative depth, where the stack pointer is above its value at entry, counts as 0 bytes.
    pub fn of_depth(depth: i64) -> Self {
        Self(depth.try_into().unwrap_or(0))
    }

    pub fn slots(self, slot_bytes: u8) -> Slots {
        Slots(self.0.div_ceil(slot_bytes.max(1).into()))
    }

    /// Negative where `other` is larger.
    pub fn signed_minus(self, other: Self) -> i64 {
        (i128::from(self.0) - i128::from(other.0)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// The size as it is written in a sentence: `2KiB` or `1,500 bytes`.
    pub fn in_words(self) -> String {
        if self.0.is_multiple_of(KIB) { self.as_setting() } else { format!("{self} bytes") }
    }

    /// As a setting is written: `2KiB` or `1500`.
    pub fn as_setting(self) -> String {
        match self.0 {
            0 => "0".to_owned(),
            bytes if bytes % MIB == 0 => format!("{}MiB", bytes / MIB),
            bytes if bytes % KIB == 0 => format!("{}KiB", bytes / KIB),
            bytes => bytes.to_string(),
        }
    }
}

impl Add for Bytes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, Self::add)
    }
}

impl Sub for Bytes {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Slots {
    /// The growth as a percentage of `base`. `None` for growth from 0.
    pub fn growth_from(self, base: Self) -> Option<Percent> {
        if self == base {
            Some(Percent(0.0))
        } else {
            Percent::of(self.0 as f64 - base.0 as f64, base.0 as f64)
        }
    }
}

impl Add for Slots {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl FromStr for Bytes {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let invalid = || UnitError::Size(text.to_owned());
        let lower = text.trim().to_ascii_lowercase().replace('_', "");
        let (number, unit) =
            lower.split_at(lower.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(lower.len()));
        let scale = match unit.trim_start() {
            "" | "b" | "byte" | "bytes" => 1,
            "k" | "kib" => KIB,
            "m" | "mib" => MIB,
            "g" | "gib" => MIB * KIB,
            "kb" | "mb" | "gb" => return Err(UnitError::AmbiguousSize(text.to_owned())),
            _ => return Err(invalid()),
        };
        if scale > 1 && number.contains('.') {
            return number
                .parse::<f64>()
                .map(|number| Self((number * scale as f64) as u64))
                .map_err(|_| invalid());
        }
        number.parse::<u64>().ok().and_then(|number| number.checked_mul(scale)).map(Self).ok_or_else(invalid)
    }
}

impl Percent {
    /// `None` where there is no whole to take a share of.
    pub fn of(part: f64, whole: f64) -> Option<Self> {
        (whole > 0.0).then(|| Self(100.0 * part / whole))
    }
}

impl FromStr for Percent {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let number = text.trim().strip_suffix('%').unwrap_or(text).trim().parse::<f64>();
        number
            .ok()
            .filter(|number| number.is_finite() && *number >= 0.0)
            .map(Self)
            .ok_or_else(|| UnitError::Percent(text.to_owned()))
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Grouped(self.0).fmt(f)
    }
}

impl<T: fmt::Display> fmt::Display for Grouped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self.0.to_string();
        let mut grouped = String::new();
        for (index, digit) in digits.char_indices() {
            if index > 0 && (digits.len() - index).is_multiple_of(3) {
                grouped.push(',');
            }
            grouped.push(digit);
        }
        f.pad(&grouped)
    }
}

/// `1 function`, `2,048 functions`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", Grouped(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for (text, bytes) in [
            ("512", 512),
            ("4KiB", 4096),
            (" 4 kib ", 4096),
            ("4K", 4096),
            ("1.5KiB", 1536),
            ("1MiB", 1_048_576),
            ("10_000", 10_000),
            ("64 bytes", 64),
        ] {
            assert_eq!(text.parse::<Bytes>().unwrap(), Bytes(bytes), "{text}");
        }
    }

    #[test]
    fn sizes_that_could_mean_two_things_are_refused() {
        for text in
            ["4KB", "4.096", "4,096", "-1", "", "KiB", "99999999999999999999", "18446744073709551615KiB"]
        {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn counts_are_grouped_by_thousands() {
        assert_eq!(
            [0, 999, 1000, 1_234_567].map(|count| Grouped(count).to_string()),
            ["0", "999", "1,000", "1,234,567"]
        );
    }
}
