//! Sends reports to their files, and progress to standard error.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anstream::AutoStream;
use clap::{ColorChoice, ValueEnum};
use owo_colors::OwoColorize;

use super::arguments::Output;
use crate::batch::Batch;
use crate::error::Failure;
use crate::files::{self, FileError, OnFile};
use crate::gate::outcome::Outcome;
use crate::progress::Progress;
use crate::report::{classic, github, gitlab, html, json, junit, markdown, sarif, terminal, text};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    #[value(alias = "text", alias = "human")]
    Terminal,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
    Github,
    Sarif,
    Junit,
    Gitlab,
    Classic,
    Dot,
    Folded,
}

#[derive(Clone)]
pub(super) struct Destination {
    pub format: Format,
    pub file: Option<PathBuf>,
}

impl Format {
    pub fn names() -> String {
        Self::value_variants().iter().map(|format| format.name()).collect::<Vec<_>>().join(", ")
    }

    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

impl FromStr for Destination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, file) =
            text.split_once('=').map_or((text, None), |(name, file)| (name, Some(file.into())));
        let format =
            Format::from_str(name, true).map_err(|_| format!("the formats are {}", Format::names()))?;
        Ok(Self { format, file })
    }
}

impl Output {
    /// Where each report goes. Ask before the work starts, so that a mistake costs no build.
    pub fn destinations(&self, default: Format) -> Result<Vec<Destination>, Failure> {
        let mut destinations = self.formats.clone();
        match destinations.iter().filter(|destination| destination.file.is_none()).count() {
            0 => destinations.push(Destination { format: default, file: None }),
            1 => {}
            _ => return Err(Failure::Usage("only one `--format` can go to standard output; give the others a file, as in `--format json=report.json`".to_owned())),
        }
        for destination in &mut destinations {
            destination.file = destination.file.take().or_else(|| self.file.clone());
        }
        Ok(destinations)
    }

    /// As `destinations`, for a command that reports the gate's verdict.
    pub fn outcome_destinations(&self) -> Result<Vec<Destination>, Failure> {
        match self
            .formats
            .iter()
            .find(|destination| matches!(destination.format, Format::Dot | Format::Folded))
        {
            Some(destination) => Err(only_for_depth(destination.format)),
            None => self.destinations(Format::Terminal),
        }
    }

    /// For a command that has no verdict to report.
    pub fn check_formats(&self, supported: &[Format]) -> Result<(), Failure> {
        let Some(other) = self.formats.iter().find(|destination| !supported.contains(&destination.format))
        else {
            return Ok(());
        };
        let supported: Vec<_> = supported.iter().map(|format| format.name()).collect();
        Err(Failure::Usage(format!(
            "this command cannot write {}; use `--format` with {}",
            other.format.name(),
            supported.join(" or ")
        )))
    }

    pub fn write_outcomes(&self, outcomes: &[Outcome], destinations: &[Destination]) -> Result<(), Failure> {
        // The classic report has no place for them.
        if destinations.iter().all(|destination| destination.format == Format::Classic) {
            outcomes.iter().flat_map(|outcome| &outcome.warnings).for_each(|warning| self.warn(warning));
        }
        destinations.iter().try_for_each(|destination| {
            let report = match destination.format {
                Format::Terminal => terminal::outcomes(outcomes, self.top),
                Format::Json => json::outcomes(outcomes)?,
                Format::Markdown => markdown::report(
                    outcomes,
                    self.top,
                    self.markdown_limit.unwrap_or(markdown::DEFAULT_LIMIT),
                ),
                Format::Html => html::outcomes(outcomes, self.top),
                Format::Github => github::annotations(outcomes, github::Level::Error),
                Format::Sarif => sarif::report(outcomes),
                Format::Junit => junit::report(outcomes),
                Format::Gitlab => gitlab::report(outcomes),
                Format::Classic => classic::report(outcomes),
                Format::Dot | Format::Folded => return Err(only_for_depth(destination.format)),
            };
            self.write(destination, &report)
        })
    }

    pub fn write_frames(&self, batch: &Batch, destinations: &[Destination]) -> Result<(), Failure> {
        destinations.iter().try_for_each(|destination| {
            let report = if destination.format == Format::Json {
                json::frames(batch)?
            } else {
                terminal::frames(batch, self.top)
            };
            self.write(destination, &report)
        })
    }

    pub fn write(&self, destination: &Destination, report: &str) -> Result<(), Failure> {
        let has_color = destination.format == Format::Terminal;
        let written = match destination.file.as_deref().filter(|file| *file != Path::new("-")) {
            Some(file) if has_color && self.color != ColorChoice::Always => {
                files::write_atomically(file, anstream::adapter::strip_str(report).to_string().as_bytes())
            }
            Some(file) => files::write_atomically(file, report.as_bytes()),
            None if has_color => print(AutoStream::new(io::stdout().lock(), self.color_choice()), report),
            None => print(io::stdout().lock(), report),
        };
        match written {
            // The reader has seen enough. The exit status still gives the verdict.
            Err(error) if error.is_closed_pipe() => Ok(()),
            other => Ok(other?),
        }
    }

    /// Also under `--quiet`.
    pub fn warn(&self, warning: &str) {
        self.tell(&format!("{}: {}", "warning".yellow().bold(), text::one_line(warning)));
    }

    pub fn show_failure(&self, failure: &Failure) {
        self.tell(&format!("{}: {}", "error".red().bold(), text::indented(&failure.to_string(), "  ")));
    }

    fn tell(&self, line: &str) {
        // There is nowhere left to report a failure of standard error.
        let _ = writeln!(AutoStream::new(io::stderr().lock(), self.color_choice()), "{line}");
    }

    fn color_choice(&self) -> anstream::ColorChoice {
        match self.color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        }
    }
}

fn print(mut stdout: impl Write, text: &str) -> Result<(), FileError> {
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.on_file("write to", Path::new("standard output"))
}

fn only_for_depth(format: Format) -> Failure {
    Failure::Usage(format!("only `cargo frame-diff depth` writes {}", format.name()))
}

impl Progress for Output {
    fn status(&self, verb: &str, subject: &str) {
        if !self.quiet {
            self.tell(&terminal::heading(verb, subject));
        }
    }

    fn note(&self, note: &str) {
        if !self.quiet {
            self.tell(&format!("{}: {}", "note".cyan().bold(), text::one_line(note)));
        }
    }

    fn is_quiet(&self) -> bool {
        self.quiet
    }

    fn color(&self) -> Option<&'static str> {
        match self.color {
            ColorChoice::Auto => None,
            ColorChoice::Always => Some("always"),
            ColorChoice::Never => Some("never"),
        }
    }
}
