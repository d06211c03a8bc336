//! Sends reports to their files, and progress to standard error.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::AutoStream;
use clap::{Args, ColorChoice};
use owo_colors::OwoColorize;
use terminal_size::terminal_size_of;

use super::format::{Destination, Format};
use crate::build::is_in_workflow;
use crate::error::Failure;
use crate::files::{self, FileError, OnFile};
use crate::progress::Progress;
use crate::report::markdown::{DEFAULT_LIMIT, LEAST_LIMIT};
use crate::report::screen::Screen;
use crate::report::{github, style, text};
use crate::units::Bytes;

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub(super) struct Output {
    #[arg(long = "format", value_name = "NAME[=FILE]", help = format!("Write a report, in one of these that the command has: {}. Can be repeated", Format::names()))]
    pub formats: Vec<Destination>,
    /// Write to this file, and not to standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// List this many functions
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Cut a Markdown report to this size [default: 60000]
    #[arg(long, value_name = "SIZE", value_parser = markdown_limit)]
    pub markdown_limit: Option<Bytes>,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
    /// Log each step with its time, each command that is run, and the use of the cache
    #[arg(short, long)]
    pub verbose: bool,
}

/// Writes the lines of `--verbose` to standard error.
struct VerboseLog;

impl Output {
    /// Where each report goes; the first of `supported` is the default. Ask before the work starts, so
    /// that a mistake costs no build.
    pub fn destinations(&self, supported: &[Format]) -> Result<Vec<Destination>, Failure> {
        if let Some(other) = self.formats.iter().find(|it| !supported.contains(&it.format)) {
            return Err(other.unsupported(supported));
        }
        let mut destinations = self.formats.clone();
        match destinations.iter().filter(|destination| destination.file.is_none()).count() {
            0 => destinations.extend(supported.first().map(|&format| Destination { format, file: None })),
            1 => {}
            _ => return Err(Failure::Usage("only one `--format` can go to standard output; give the others a file, as in `--format json=report.json`".to_owned())),
        }
        for destination in &mut destinations {
            destination.file = destination.file.take().or_else(|| self.file.clone());
        }
        Ok(destinations)
    }

    /// Only standard output can be a terminal. `COLUMNS` also gives a width to a pipe.
    pub fn screen(&self, destination: &Destination) -> Screen {
        let columns = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok());
        let width = terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()).or(columns);
        Screen {
            top: self.top,
            width: width.filter(|_| destination.file.is_none()).unwrap_or(Screen::PLAIN.width),
        }
    }

    pub fn markdown_limit(&self) -> Bytes {
        self.markdown_limit.unwrap_or(DEFAULT_LIMIT)
    }

    pub fn write(&self, destination: &Destination, report: &str) -> Result<(), Failure> {
        let has_color = destination.format == Format::Terminal;
        let written = match destination.file.as_deref().filter(|file| *file != Path::new("-")) {
            Some(file) if files::is_input(file) => {
                let file = file.display();
                return Err(Failure::Usage(format!(
                    "{file} is an input of this run, so it is not overwritten; write to another file"
                )));
            }
            Some(file) if has_color && self.color != ColorChoice::Always => {
                files::write_atomically(file, anstream::adapter::strip_str(report).to_string().as_bytes())
            }
            Some(file) => files::write_atomically(file, report.as_bytes()),
            None if has_color => {
                print(AutoStream::new(io::stdout().lock(), self.color_choice()), &for_log(report))
            }
            None if destination.format == Format::Github => print(io::stdout().lock(), report),
            None => print(io::stdout().lock(), &for_log(report)),
        };
        match written {
            // The reader has seen enough. The exit status still gives the verdict.
            Err(error) if error.is_closed_pipe() => Ok(()),
            other => Ok(other?),
        }
    }

    pub fn start_log(&self) {
        if self.verbose && log::set_logger(&VerboseLog).is_ok() {
            log::set_max_level(log::LevelFilter::Debug);
        }
    }

    /// A warning is shown even under `--quiet`.
    pub fn warn(&self, warning: &str) {
        self.tell(&format!("{}: {}", "warning".yellow().bold(), text::one_line(warning)));
    }

    pub fn show_failure(&self, failure: &Failure) {
        self.tell(&format!("{}: {}", "error".red().bold(), text::indented(&failure.to_string(), "  ")));
    }

    fn tell(&self, line: &str) {
        // There is nowhere left to report a failure of standard error.
        let _ = writeln!(AutoStream::new(io::stderr().lock(), self.color_choice()), "{}", for_log(line));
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

/// GitHub's runner would obey a command in a symbol or a path.
fn for_log(text: &str) -> Cow<'_, str> {
    if is_in_workflow() { github::without_commands(text) } else { text.into() }
}

fn markdown_limit(text: &str) -> Result<Bytes, String> {
    let limit = text.parse::<Bytes>().map_err(|error| error.to_string())?;
    if limit < LEAST_LIMIT {
        Err(format!("the verdict alone can take {LEAST_LIMIT} bytes"))
    } else {
        Ok(limit)
    }
}

impl Progress for Output {
    fn status(&self, verb: &str, subject: &str) {
        if !self.quiet {
            self.tell(&style::heading(verb, subject));
        }
    }

    fn note(&self, note: &str) {
        if !self.quiet {
            self.tell(&format!("{}: {}", "note".cyan().bold(), text::indented(note, "  ")));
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

impl log::Log for VerboseLog {
    /// Dependencies log too, and what the HTTP client says is not for a job's public log.
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            Output::default().tell(&format!("verbose: {}", text::one_line(&record.args().to_string())));
        }
    }

    fn flush(&self) {}
}
