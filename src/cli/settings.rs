//! The flags that stand for settings, and outrank the configured ones.

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use crate::build::PublishedVersion;
use crate::error::Failure;
use crate::files;
use crate::gate::depth::settings::DepthSettings;
use crate::gate::rule::Rule;
use crate::gate::settings::Settings;
use crate::gate::thresholds::{Row, Thresholds, table};
use crate::model::Pattern;
use crate::model::folded::Profile;

#[derive(Args, Clone)]
pub(super) struct BaselineFlags {
    /// Compare with this batch or binary
    #[arg(long, value_name = "FILE", help_heading = "Baseline", conflicts_with = "baseline_rev")]
    pub baseline: Option<PathBuf>,
    /// Compare with this commit [default: the merge base with the default branch]
    #[arg(long, value_name = "REV", help_heading = "Baseline")]
    pub baseline_rev: Option<String>,
    /// Compare with this published version of the package
    #[arg(long, value_name = "VERSION", help_heading = "Baseline", conflicts_with_all = ["baseline", "baseline_rev"], value_parser = |text: &str| PublishedVersion::try_from(text.to_owned()))]
    pub baseline_version: Option<PublishedVersion>,
}

impl BaselineFlags {
    pub fn settings(&self) -> Settings {
        let Self { baseline, baseline_rev, baseline_version } = self.clone();
        Settings { baseline, baseline_rev, baseline_version, ..Settings::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Gate (each threshold also takes `off`)")]
pub(super) struct Judging {
    /// Exit with status 1 if the stack got worse
    #[arg(long)]
    pub fail_on_regression: bool,
    #[command(flatten)]
    thresholds: ThresholdFlags<false>,
    /// Add averages that are weighted by this profile, given as folded stacks
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Fail if this expression is true, such as `new.bytes > 2 * base.bytes`. Can be repeated
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    rule: Vec<String>,
    /// The word size of an input that states none [default: 8]
    #[arg(long, value_name = "BYTES")]
    slot_bytes: Option<NonZeroU8>,
    /// Read the settings from this file, and not from Cargo.toml
    #[arg(long, value_name = "FILE")]
    pub config_file: Option<PathBuf>,
    #[command(flatten)]
    depth: DepthFlags,
}

impl Judging {
    pub fn settings(&self) -> Result<Settings, Failure> {
        let depth = self.depth.settings();
        let profile = |file: &PathBuf| {
            Profile::parse(&files::read_text(file)?).map_err(|error| Failure::input(file, error))
        };
        Ok(Settings {
            thresholds: self.thresholds.0.over(depth.thresholds),
            weights: self.weights.as_ref().map(profile).transpose()?.map(Arc::new),
            slot_bytes: self.slot_bytes,
            fail_on_regression: self.fail_on_regression.then_some(true),
            rule: self.rule.iter().map(|expr| Rule::from_flag(expr)).collect(),
            ..depth
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Depth")]
pub(super) struct DepthFlags {
    /// Start from the functions that match this, and not from the binary's own roots. Can be repeated
    #[arg(long, value_name = "NAME")]
    root: Vec<String>,
    #[command(flatten)]
    thresholds: ThresholdFlags<true>,
    /// Judge the depth without the paths that only a panic takes
    #[arg(long)]
    without_panics: bool,
    /// Let a limit pass only a bound, and no "at least"
    #[arg(long)]
    require_bound: bool,
}

impl DepthFlags {
    pub fn settings(&self) -> Settings {
        let depth = DepthSettings {
            roots: self.root.iter().cloned().map(Pattern::from).collect(),
            panics: self.without_panics.then_some(false),
            require_bound: self.require_bound.then_some(true),
            ..DepthSettings::default()
        };
        Settings { thresholds: self.thresholds.0.clone(), depth, ..Settings::default() }
    }
}

/// A flag for each threshold: those that the `depth` command has too, or else all the others.
struct ThresholdFlags<const OF_DEPTH_COMMAND: bool>(Thresholds);

impl<const OF_DEPTH_COMMAND: bool> ThresholdFlags<OF_DEPTH_COMMAND> {
    fn rows() -> impl Iterator<Item = &'static Row> {
        table::ALL.iter().filter(|row| row.is_flag_of_depth_command() == OF_DEPTH_COMMAND)
    }
}

impl<const OF_DEPTH_COMMAND: bool> Args for ThresholdFlags<OF_DEPTH_COMMAND> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::rows().map(|row| {
            let flag = Arg::new(row.name).long(row.name).value_name(row.unit.placeholder).help(row.help());
            flag.value_parser(|text: &str| row.unit.parse(text))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const OF_DEPTH_COMMAND: bool> FromArgMatches for ThresholdFlags<OF_DEPTH_COMMAND> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Thresholds::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        let given = Self::rows().filter_map(|row| Some((row, *matches.get_one(row.name)?)));
        given.for_each(|(row, limit)| self.0.set(row, limit));
        Ok(())
    }
}
