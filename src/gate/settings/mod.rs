//! What the user can set, in `Cargo.toml`, in a config file or by flags.

mod joining;
mod reading;

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Deserializer};

pub(super) use self::joining::clash;
pub(crate) use self::reading::ManifestSettings;
use super::depth::settings::{DepthSettings, RecursionAllowance, RootAllowance, RootSettings};
use super::rule::{Definition, Rule};
use super::thresholds::limit::Size;
use super::thresholds::table::{self, MAX_FUTURE, MAX_GROWTH, MAX_SPILL_COST_GROWTH, TASK_ARENA};
use super::thresholds::{ThresholdKeys, Thresholds};
use crate::build::{BuildKeys, PublishedVersion};
use crate::model::folded::Profile;
use crate::model::{Artifact, Batch, Pattern};
use crate::runtime::{self, embassy};

#[derive(Debug, thiserror::Error)]
pub(crate) enum SettingsError {
    #[error("{0}")]
    Toml(#[from] toml::de::Error),
    #[error("both `{0}` and `{1}` are set; keep one")]
    TwoBaselines(&'static str, &'static str),
    #[error("a `[[build]]` table has builds of its own; list them side by side")]
    NestedBuilds,
    #[error("the table `[{found}]` is not read; name it `[{section}.metadata.frame-diff]`")]
    Misnamed { found: String, section: &'static str },
    #[error(
        "`{0}` differs from that of another selected package; set it once, in `[workspace.metadata.frame-diff]`, or gate each package by itself with `-p`"
    )]
    Conflict(&'static str),
}

/// `None` is a setting that was not given, which leaves it to a lower layer or to the default.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(remote = "Self", default, rename_all = "kebab-case")]
pub(crate) struct Settings {
    #[serde(skip)]
    pub thresholds: Thresholds,
    /// Where several packages are built: the limits of each on its own roots, by the file of its manifest.
    #[serde(skip)]
    pub of_members: Vec<(PathBuf, Thresholds)>,
    #[serde(skip)]
    pub build_keys: BuildKeys,
    /// The builds of a run. Each table's settings lie over the others.
    pub build: Vec<Settings>,
    pub explain: Option<bool>,
    pub fail_on_regression: Option<bool>,
    pub depth: DepthSettings,
    pub root: Vec<RootSettings>,
    pub spills: Option<bool>,
    pub baseline: Option<PathBuf>,
    pub baseline_rev: Option<String>,
    pub baseline_version: Option<PublishedVersion>,
    #[serde(deserialize_with = "one_or_many")]
    pub ignore: Vec<Pattern>,
    pub budgets: BTreeMap<String, Size>,
    pub allow: Vec<Allowance>,
    pub allow_root: Vec<RootAllowance>,
    pub allow_recursion: Vec<RecursionAllowance>,
    pub rule: Vec<Rule>,
    pub metrics: BTreeMap<String, Definition>,
    pub slot_bytes: Option<NonZeroU8>,
    #[serde(skip)]
    pub weights: Option<Arc<Profile>>,
    #[serde(skip)]
    pub home: Home,
    /// The crates of the members that are left out of this build.
    #[serde(skip)]
    pub unselected_crates: Vec<String>,
}

/// Accepts the growth of some functions, up to a frame size.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Allowance {
    #[serde(deserialize_with = "one_or_many")]
    pub function: Vec<Pattern>,
    /// Leaves out namesakes whose source file does not end with this.
    pub file: Option<String>,
    /// Also covers the code of std and of dependencies that runs for these functions.
    #[serde(default)]
    pub generic_code: bool,
    pub up_to: Size,
    /// The table holds only while the frames that it covers add up to no more.
    pub total: Option<Size>,
    /// Also accepts a frame that is dynamic or unknown.
    #[serde(default)]
    pub inexact: bool,
    #[serde(deserialize_with = "stated_reason")]
    pub reason: String,
}

/// Where a new allowance belongs.
#[derive(Clone, Debug, Default)]
pub(crate) enum Home {
    Package,
    Workspace,
    File(PathBuf),
    #[default]
    Nowhere,
}

impl Settings {
    /// The keys by which the user has named a baseline.
    pub fn baseline_keys(&self) -> Vec<&'static str> {
        let keys = [
            self.baseline.is_some().then_some("baseline"),
            self.baseline_rev.is_some().then_some("baseline-rev"),
            self.baseline_version.is_some().then_some("baseline-version"),
        ];
        keys.into_iter().flatten().collect()
    }

    /// With the roots read as `batch` has them, where they are addresses or symbols.
    pub(super) fn with_roots_in(&self, batch: &Batch) -> Self {
        let mut read = self.clone();
        read.depth.roots = read.depth.roots.into_iter().map(|root| root.in_batch(batch)).collect();
        read
    }

    /// Whether a pattern is about a member that is left out, and so need not match.
    pub fn is_about_unselected(&self, pattern: &Pattern) -> bool {
        let text = pattern.to_string();
        text.trim_start_matches('<')
            .split_once("::")
            .is_some_and(|(start, _)| self.unselected_crates.iter().any(|name| name == start))
    }

    /// For each `async fn` that a limit is set on, and that has no frame of its own: whose frame stands for it.
    pub fn explain_inlining(&self, batch: &Batch) -> Vec<String> {
        let roots = self.depth.roots.iter().chain(self.root.iter().flat_map(|table| &table.function));
        let patterns =
            self.budgets.keys().cloned().map(Pattern::from).chain(roots.chain(&self.ignore).cloned());
        let hosts =
            Vec::from_iter(batch.functions().map(|(_, it)| it).filter(|it| !it.inlined_async_fns.is_empty()));
        patterns.filter_map(|pattern| pattern.explain_inlining(&hosts)).collect()
    }

    /// The limits on an artifact's roots, before any `[[root]]` table.
    pub fn thresholds_of(&self, artifact: &Artifact) -> Thresholds {
        let own = self
            .of_members
            .iter()
            .find(|(file, _)| Some(file.as_path()) == artifact.manifest.as_deref().map(Path::new));
        own.map_or_else(|| self.thresholds.clone(), |(_, own)| own.over(self.thresholds.clone()))
    }

    /// The limits that hold only for some roots.
    pub fn narrower_thresholds(&self) -> impl Iterator<Item = &Thresholds> {
        self.root.iter().map(|table| &table.thresholds).chain(self.of_members.iter().map(|(_, own)| own))
    }

    /// Whether the verdict needs the names and futures of tasks, which only debug info has.
    pub fn needs_tasks_of(&self, batch: &Batch) -> bool {
        let mut all = self.narrower_thresholds().chain([&self.thresholds]);
        let names_roots =
            !self.root.is_empty() || !self.depth.roots.is_empty() || !self.allow_root.is_empty();
        let has_arena = |it| self.thresholds.get(&TASK_ARENA).is_on() && embassy::arena_size(it).is_some();
        all.any(|limits| limits.get(&MAX_FUTURE).is_on())
            || batch
                .artifacts
                .iter()
                .any(|it| has_arena(it) || (names_roots && runtime::has_static_tasks(it)))
    }

    pub fn has_depth_limits(&self) -> bool {
        let mut limits =
            table::ALL.iter().filter(|row| row.is_about_depth()).map(|row| self.thresholds.get(row));
        limits.any(|limit| limit.is_set && limit.is_on())
            || !self.root.is_empty()
            || self.of_members.iter().any(|(_, own)| own.first_difference(&Thresholds::default()).is_some())
    }

    /// Whether the defaults on growth and recursion are on. A user who turned `max-growth` off wants none of them.
    pub fn judges_stacks(&self) -> bool {
        self.thresholds.get(&MAX_GROWTH).is_on()
    }

    pub fn needs_spills(&self) -> bool {
        self.spills == Some(true) || self.thresholds.get(&MAX_SPILL_COST_GROWTH).is_on()
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        let (mut thresholds, mut build_keys) = Default::default();
        // `remote = "Self"` makes the derived code this inherent function, and leaves the trait to us.
        let table = ThresholdKeys::new(table, |_| true, &mut thresholds).and_build_keys(&mut build_keys);
        let fields = Self::deserialize(table)?;
        Ok(Self { thresholds, build_keys, ..fields })
    }
}

pub(super) fn stated_reason<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Some(String::deserialize(deserializer)?)
        .filter(|reason| !reason.trim().is_empty())
        .ok_or_else(|| serde::de::Error::custom("the `reason` is empty; say why this is safe"))
}

pub(super) fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a function's name or a list of names")]
    enum Patterns {
        One(Pattern),
        Many(Vec<Pattern>),
    }
    Ok(match Patterns::deserialize(deserializer)? {
        Patterns::One(pattern) => vec![pattern],
        Patterns::Many(patterns) => patterns,
    })
}
