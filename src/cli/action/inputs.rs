//! The Action's inputs, which `action.yml` passes as `FRAME_DIFF_*` variables.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use clap::Parser;

use super::runner::{random_word, variable};
use crate::cli::arguments::{Arguments, Gate};
use crate::digest::digest;
use crate::error::Failure;
use crate::gate::thresholds::table;

const PREFIX: &str = "FRAME_DIFF_";
const PACKED: &str = "FRAME_DIFF_INPUTS";
const SWITCHES: &[&str] = &["workspace", "lib", "tests", "all-features", "no-default-features", "locked"];
const LISTS: &[&str] = &["package", "bin", "example", "features"];
/// The inputs that take one value. Each threshold is such an input too.
const VALUES: &[&str] = &[
    "target",
    "profile",
    "manifest-path",
    "baseline",
    "baseline-rev",
    "baseline-version",
    "weights",
    "config-file",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Commenting {
    Always,
    /// Starts a comment only for a failure, and then keeps it up to date.
    OnFailure,
    Never,
}

/// `None` for an input that is empty, which is how GitHub passes one that is not given.
pub(super) fn input(name: &str) -> Option<String> {
    let name = variable_of(name);
    variable(&name)
        .or_else(|| serde_json::from_str::<BTreeMap<String, String>>(&variable(PACKED)?).ok()?.remove(&name))
}

fn variable_of(input: &str) -> String {
    format!("{PREFIX}{}", input.to_uppercase().replace('-', "_"))
}

/// All inputs as one value for the later steps, so that `action.yml` lists them once.
pub(super) fn packed() -> String {
    let names = env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(|name| name.starts_with(PREFIX) && !name.ends_with("TOKEN"));
    names
        .filter_map(|name| variable(&name).map(|value| (name, value)))
        .collect::<serde_json::Value>()
        .to_string()
}

/// The command line that the inputs stand for. No shell ever sees it.
pub(super) fn gate() -> Result<Gate, Failure> {
    let mut words = vec!["cargo-frame-diff".to_owned()];
    // An expression that comes out empty must not turn the gate off.
    for (name, default) in
        SWITCHES.iter().map(|&name| (name, false)).chain([("fail-on-regression", true), ("explain", true)])
    {
        if switch(name)?.unwrap_or(default) {
            words.push(format!("--{name}"));
        }
    }
    for name in LISTS {
        let list = input(name).unwrap_or_default().replace(',', " ");
        words.extend(list.split_whitespace().map(|item| format!("--{name}={item}")));
    }
    let values = VALUES.iter().copied().chain(table::ALL.iter().map(|row| row.name));
    words.extend(values.filter_map(|name| Some(format!("--{name}={}", input(name)?))));
    let more = shell_words::split(&input("args").unwrap_or_default())
        .map_err(|error| Failure::Usage(format!("in the input `args`: {error}")))?;
    // Clap refuses a switch that is given twice, and `--fail-on-regression` is on by default.
    words.retain(|word| word.contains('=') || !more.contains(word));
    words.extend(more);
    match Arguments::try_parse_from(words) {
        Ok(Arguments { command: None, gate }) => Ok(gate),
        Ok(_) => Err(Failure::Usage("the input `args` takes flags of the gate, not a command".to_owned())),
        Err(error) => Err(Failure::Usage(format!(
            "in the inputs: {}",
            error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")
        ))),
    }
}

fn switch(name: &str) -> Result<Option<bool>, Failure> {
    let parse = |value: String| {
        let wrong = |_| Failure::Usage(format!("the input `{name}` is `{value}`; write `true` or `false`"));
        value.to_lowercase().parse().map_err(wrong)
    };
    input(name).map(parse).transpose()
}

pub(super) fn commenting() -> Result<Commenting, Failure> {
    match input("comment").map(|value| value.to_lowercase()).as_deref() {
        Some("true" | "always") | None => Ok(Commenting::Always),
        Some("on-failure") => Ok(Commenting::OnFailure),
        Some("false" | "never") => Ok(Commenting::Never),
        Some(other) => Err(Failure::Usage(format!(
            "the input `comment` is `{other}`; write `true`, `on-failure` or `false`"
        ))),
    }
}

pub(super) fn uploads_page() -> Result<bool, Failure> {
    Ok(switch("upload-html")?.unwrap_or(true))
}

/// GitHub refuses a name that the run already has, and the jobs of a matrix can be alike in every
/// input. So the name ends in digits that are drawn by chance.
pub(super) fn artifact_name() -> String {
    let labels = [variable("GITHUB_JOB"), input("comment-key"), input("target"), input("profile")];
    let labels =
        labels.iter().flatten().flat_map(|label| label.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let words = ["frame-diff"].into_iter().chain(labels).filter(|word| !word.is_empty());
    format!("{:.100}-{:.8}", words.collect::<Vec<_>>().join("-"), random_word())
}

/// Tells this use of the Action from the others on one pull request, such as those of a matrix.
pub(super) fn key() -> String {
    let job = ["GITHUB_WORKFLOW", "GITHUB_JOB", "RUNNER_OS", "RUNNER_ARCH"].map(variable);
    let build = LISTS.iter().chain(SWITCHES).chain(&[
        "working-directory",
        "target",
        "profile",
        "manifest-path",
        "baseline",
        "config-file",
        "args",
    ]);
    input("comment-key")
        .map_or_else(|| digest((job, build.map(|name| input(name)).collect::<Vec<_>>())), digest)
}

/// The reports go outside the checkout, which must stay as it is. Uses of the Action that differ in any input get
/// different folders.
pub(super) fn report_folder() -> PathBuf {
    variable("RUNNER_TEMP")
        .map_or_else(env::temp_dir, PathBuf::from)
        .join(format!("frame-diff-{}", digest((key(), variable(PACKED)))))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::gate::thresholds::Row;

    /// Checks the text between two marks in a file, or rewrites it under `UPDATE_ACTION=1`.
    fn assert_between(file: &str, [start, end]: [&str; 2], text: &str) {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        let whole = fs::read_to_string(&path).unwrap();
        let (before, rest) = whole.split_once(start).unwrap();
        let (found, after) = rest.split_once(end).unwrap();
        if env::var_os("UPDATE_ACTION").is_some() {
            fs::write(path, [before, start, text, end, after].concat()).unwrap();
        } else {
            assert_eq!(found, text, "{file} is out of date; run `UPDATE_ACTION=1 cargo test --lib action`");
        }
    }

    #[test]
    fn the_action_has_an_input_for_each_threshold() {
        let each = |text: fn(&Row) -> String| table::ALL.iter().map(text).collect::<Vec<_>>();
        let inputs =
            each(|row| format!("  {}:\n    description: {:?}\n    default: \"\"\n", row.name, row.help()));
        let marks = ["# Start of the thresholds' inputs, which a test writes.\n", "  # End of"];
        assert_between("action.yml", marks, &inputs.concat());

        let variables =
            each(|row| format!("        {}: ${{{{ inputs.{} }}}}\n", variable_of(row.name), row.name));
        let marks = ["# Start of the thresholds' variables, which a test writes.\n", "        # End of"];
        assert_between("action.yml", marks, &variables.concat());

        let names = each(|row| format!("`{}`", row.name)).join(", ");
        assert_between("docs/ci.md", ["| Each threshold: ", " |"], &names);
    }
}
