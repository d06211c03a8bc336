//! Annotations for GitHub Actions.

use std::borrow::Cow;

use super::text::one_line;
use crate::gate::outcome::Outcome;
use crate::units::counted;

/// GitHub drops the annotations of a step past this many of one level.
const MOST_PER_LEVEL: usize = 10;
/// Starts a command in the runner's older syntax.
const OLDER_COMMAND: &str = "##[";
const INERT_OLDER_COMMAND: &str = r"##\u005B";

#[derive(Clone, Copy)]
pub(crate) enum Level {
    Error,
    Warning,
    Notice,
}

/// `level` is that of the findings.
pub(crate) fn annotations(outcomes: &[Outcome], level: Level) -> String {
    let all = super::annotations::annotations(outcomes);
    let located = all.iter().take(MOST_PER_LEVEL).map(|it| {
        let (title, line) = (format!("frame-diff: {}", it.violation.rule), it.line.to_string());
        command(level, &[("file", &it.file), ("line", &line), ("title", &title)], &it.lines.join("\n"))
    });
    let left_out = (all.len() > MOST_PER_LEVEL).then(|| {
        let count = counted(all.len() - MOST_PER_LEVEL, "more finding");
        annotation(Level::Notice, &format!("{count} did not fit here; the full report has all"))
    });
    let warnings = outcomes.iter().flat_map(|outcome| &outcome.warnings);
    located.chain(left_out).chain(warnings.map(|warning| annotation(Level::Warning, warning))).collect()
}

/// An annotation that belongs to no file.
pub(crate) fn annotation(level: Level, message: &str) -> String {
    command(level, &[("title", "frame-diff")], message)
}

/// The runner takes `##[` anywhere in a line for a command, and `::` at its start. The escapes are
/// those of JSON and TOML, whose strings thus keep their values.
pub(crate) fn without_commands(log: &str) -> Cow<'_, str> {
    let starts_command = |line: &str| line.trim_start().starts_with("::");
    if !log.contains(OLDER_COMMAND) && !log.lines().any(starts_command) {
        return log.into();
    }
    let inert = |line: &str| line.replacen("::", r"\u003A:", usize::from(starts_command(line)));
    log.replace(OLDER_COMMAND, INERT_OLDER_COMMAND).split_inclusive('\n').map(inert).collect()
}

fn command(level: Level, properties: &[(&str, &str)], message: &str) -> String {
    let name = match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Notice => "notice",
    };
    let properties: Vec<_> = properties
        .iter()
        .map(|(key, value)| format!("{key}={}", escape(value).replace(':', "%3A").replace(',', "%2C")))
        .collect();
    format!("::{name} {}::{}\n", properties.join(","), escape(message))
}

fn escape(text: &str) -> String {
    let text = text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    one_line(&text).replace(OLDER_COMMAND, INERT_OLDER_COMMAND)
}
