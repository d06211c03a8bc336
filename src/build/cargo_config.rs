//! Finds and reads cargo's config files, with those that they `include`.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_config2::{Config, ResolveOptions, Walk};
use toml::{Table, Value};

use super::error::BuildError;
use crate::files::OnFile;

/// Every file that cargo reads when it runs in `folder`. An earlier one outranks a later one.
pub(super) fn files(folder: &Path) -> Vec<PathBuf> {
    Walk::new(folder).flat_map(with_includes).collect()
}

/// A config file, and then all that it includes. An earlier one outranks a later one.
pub(super) fn with_includes(file: PathBuf) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![file]);
    while let Some(file) = pending.pop() {
        // Cargo itself reports a cycle, and a missing file that is not optional.
        if !found.contains(&file) {
            pending.extend(includes_of(&file));
            found.push(file);
        }
    }
    found
}

pub(super) fn table_in(file: &Path) -> Option<Table> {
    toml::from_str(&fs::read_to_string(file).ok()?).ok()
}

fn includes_of(file: &Path) -> Vec<PathBuf> {
    let table = table_in(file).unwrap_or_default();
    let entries = table.get("include").and_then(Value::as_array).into_iter().flatten();
    let paths = entries.filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
    // Only the folder is resolved, since a file that is a link includes from where the link is.
    let resolved = |path: PathBuf| Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    paths.filter_map(|path| resolved(file.parent()?.join(path))).filter(|path| path.exists()).collect()
}

/// `cargo_config2` reads no `include`. So where there is one, each file is copied to the `.cargo` of a folder
/// of its own, and the folders are nested so that the library ranks the files as cargo does.
pub(super) fn load(folder: &Path) -> Result<Config, BuildError> {
    let mut files = files(folder);
    if files.len() == Walk::new(folder).count() {
        return Ok(Config::load_with_cwd(folder)?);
    }
    let scratch = tempfile::tempdir().on_file("create a folder in", &std::env::temp_dir())?;
    let mut nested = dunce::canonicalize(scratch.path()).on_file("find", scratch.path())?;
    let read_anyway = Vec::from_iter(Walk::with_cargo_home(&nested, None));
    files.retain(|file| !read_anyway.contains(file));
    for file in files.iter().rev() {
        let mut table = table_in(file).unwrap_or_default();
        make_absolute(&mut table, file.ancestors().nth(2).unwrap_or(file));
        nested.push("c");
        let copy = nested.join(".cargo/config.toml");
        fs::create_dir_all(nested.join(".cargo"))
            .and_then(|()| fs::write(&copy, table.to_string()))
            .on_file("write", &copy)?;
    }
    Ok(Config::load_with_options(&nested, ResolveOptions::default().cargo_home(None))?)
}

/// Rewrites the paths that we use, which start from `root`, so that the table means the same anywhere.
fn make_absolute(table: &mut Table, root: &Path) {
    let rewrite = |value: &mut Value, is_path: fn(&str) -> bool| {
        if let Some(path) = value.as_str().filter(|text| is_path(text)) {
            *value = root.join(path).display().to_string().into();
        }
    };
    for (key, value) in table.get_mut("build").and_then(Value::as_table_mut).into_iter().flatten() {
        match (key.as_str(), value) {
            ("rustc" | "rustc-wrapper" | "rustc-workspace-wrapper", program) => {
                rewrite(program, |text| text.contains(['/', '\\']))
            }
            ("target", Value::Array(targets)) => {
                targets.iter_mut().for_each(|it| rewrite(it, is_target_file))
            }
            ("target", target) => rewrite(target, is_target_file),
            _ => {}
        }
    }
    for (_, variable) in table.get_mut("env").and_then(Value::as_table_mut).into_iter().flatten() {
        let is_relative = variable.get("relative").and_then(Value::as_bool) == Some(true);
        if let Some(value) = variable.get_mut("value").filter(|_| is_relative) {
            rewrite(value, |_| true);
        }
    }
}

fn is_target_file(target: &str) -> bool {
    target.ends_with(".json")
}
