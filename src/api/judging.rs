//! What a comparison is judged by, and what comes of it.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::Error;
use crate::error::Failure;
use crate::gate::outcome::{Outcome, Verdict};
use crate::gate::settings::Settings;
use crate::report::screen::Screen;
use crate::report::{json, terminal};

/// Thresholds, budgets, allowances and `ignore` patterns.
///
/// The default has the default thresholds. Others are parsed from the keys of a config file:
///
/// ```
/// let gate: frame_diff::Gate = "max-growth = '256'\nmax-worsened = 0".parse()?;
/// # Ok::<(), frame_diff::Error>(())
/// ```
#[non_exhaustive]
#[derive(Clone, Debug, Default)]
pub struct Gate(pub(crate) Settings);

/// The verdict on a comparison. It displays as the command's report does, without paths.
#[non_exhaustive]
#[derive(Clone, Debug)]
pub struct Report(pub(crate) Outcome);

impl FromStr for Gate {
    type Err = Error;

    fn from_str(toml: &str) -> Result<Self, Error> {
        let file = Path::new("the gate");
        Settings::from_config(toml, file)
            .map(Self)
            .map_err(|source| Error::new(Failure::Settings { file: file.to_owned(), source }))
    }
}

impl Report {
    /// Whether there is no regression.
    pub fn passed(&self) -> bool {
        self.0.verdict == Verdict::Pass
    }

    /// A sentence for each violation.
    pub fn violations(&self) -> impl Iterator<Item = &str> {
        self.0.violations.iter().map(|violation| violation.message.as_str())
    }

    /// All of it, as `--format json` writes it.
    pub fn to_json(&self) -> Result<String, Error> {
        json::outcomes(std::slice::from_ref(&self.0)).map_err(Error::new)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut outcome = self.0.clone();
        outcome.changes.iter_mut().for_each(|change| change.location = None);
        outcome.findings.iter_mut().for_each(|finding| finding.location = None);
        anstream::adapter::strip_str(&terminal::outcomes(
            &[outcome],
            Screen { top: Some(usize::MAX), ..Screen::PLAIN },
        ))
        .fmt(f)
    }
}
