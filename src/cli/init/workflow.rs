//! The workflow that runs the gate on each pull request.

use crate::build::shell_word;
use crate::project::Survey;

/// `action` is the Action's repository and version. Without it, the workflow installs the command.
pub(super) fn text(survey: &Survey, action: Option<&str>) -> String {
    let target = survey.cross_target.as_deref();
    let runner = match target.unwrap_or_default() {
        target if target.contains("-windows-") => "windows-latest",
        target if target.contains("-apple-") => "macos-latest",
        _ => "ubuntu-latest",
    };
    let folder = survey.manifest.parent().and_then(|folder| folder.strip_prefix(&survey.top).ok());
    let folder = folder.map(|it| it.to_string_lossy().replace('\\', "/")).filter(|it| !it.is_empty());
    let in_folder = |indent: &str| {
        folder.as_deref().map(|it| format!("\n{indent}working-directory: {}", scalar(it))).unwrap_or_default()
    };
    let run = |command: &str| format!("run: {}{}", scalar(command), in_folder("        "));
    let mut steps = vec![
        "uses: actions/checkout@v6\n        with:\n          fetch-depth: 0\n          persist-credentials: false".to_owned(),
    ];
    steps.extend(target.map(|target| run(&format!("rustup target add {}", shell_word(target)))));
    let mut permissions = "contents: read".to_owned();
    if let Some(action) = action {
        let inputs = if folder.is_some() {
            format!("\n        with:{}", in_folder("          "))
        } else {
            String::new()
        };
        steps.push(format!("uses: {}{inputs}", scalar(action)));
        permissions += "\n      pull-requests: write";
    } else {
        let (name, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        steps.push(format!("run: cargo +stable install --locked {name} --version {version}"));
        steps.push(run("cargo frame-diff --fail-on-regression"));
    }
    let steps = String::from_iter(steps.iter().map(|step| format!("      - {step}\n")));
    format!(
        "name: Stack
on:
  pull_request:
  merge_group:

jobs:
  frames:
    runs-on: {runner}
    permissions:
      {permissions}
    steps:
{steps}"
    )
}

/// Quotes a text that YAML or GitHub would read as something else.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || " ./@_-".contains(c));
    if is_plain {
        text.to_owned()
    } else {
        serde_json::Value::from(text.replace("${{", "${{ '${{' }}")).to_string()
    }
}
