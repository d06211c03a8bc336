//! The files of the workspace, and what changed in those that are no Rust: manifests, C and the versions
//! of dependencies.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::explain::diagnosis::Diagnosis;
use crate::location::Location;

pub(crate) struct SourceFile {
    /// From the workspace's root.
    pub path: String,
    /// Of a Rust file, as in `app::queue`.
    pub module: String,
    /// `None` if it is gone.
    pub text: Option<String>,
    /// `None` if it is new.
    pub before: Option<String>,
}

/// A dependency that has another version now.
pub(crate) struct Upgrade {
    pub package: String,
    /// As in `1.0.0 → 1.1.0`.
    pub versions: String,
    /// The edited line of a manifest that names it, or else its line in the lockfile.
    pub location: Location,
}

#[derive(Default, Deserialize)]
struct Lockfile {
    package: BTreeSet<Locked>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Locked {
    name: String,
    version: String,
}

impl SourceFile {
    /// Whether a file of this name can change what is built.
    pub fn matters(path: &str) -> bool {
        let endings = [
            ".rs",
            ".toml",
            "Cargo.lock",
            "rust-toolchain",
            ".c",
            ".h",
            ".cc",
            ".cpp",
            ".s",
            ".S",
            ".x",
            ".ld",
        ];
        endings.iter().any(|ending| path.ends_with(ending))
    }

    pub(super) fn has_changed(&self) -> bool {
        self.text.as_deref().map(str::trim_end) != self.before.as_deref().map(str::trim_end)
    }

    /// The first edited line of a file that goes into the build and is not Rust, such as a manifest or C. Lines in a
    /// `metadata` table, such as this tool's settings, change no code and do not count.
    pub(super) fn other_edit(&self) -> Option<Location> {
        let is_code = !self.path.ends_with(".rs") && !self.path.ends_with(".lock") && self.has_changed();
        let is_config =
            ["Cargo.toml", "config.toml", "rust-toolchain.toml"].iter().any(|it| self.path.ends_with(it));
        if !is_code || (self.path.ends_with(".toml") && !is_config) {
            return None;
        }
        let line = self.new_lines().find(|(_, _, table)| !table.contains(".metadata"))?.0;
        Some(Location { file: self.path.clone(), line })
    }

    /// The lines that the baseline lacks, each with its number and the heading of its TOML table.
    fn new_lines(&self) -> impl Iterator<Item = (u64, &str, &str)> {
        let before = BTreeSet::from_iter(self.before.iter().flat_map(|text| text.lines()).map(str::trim));
        let lines = (1..).zip(self.text.iter().flat_map(|text| text.lines()).map(str::trim));
        let lines = lines.scan("", |table, (number, line)| {
            *table = if line.starts_with('[') { line } else { table };
            Some((number, line, *table))
        });
        lines.filter(move |(_, line, _)| !line.is_empty() && !before.contains(line))
    }
}

impl Upgrade {
    pub(super) fn diagnosis(&self) -> Diagnosis {
        Diagnosis {
            message: Some(format!("the dependency `{}` ({}) needs more stack", self.package, self.versions)),
            dependency: Some(self.package.clone()),
            ..Diagnosis::at(self.location.clone())
        }
    }
}

pub(super) fn upgrades(files: &[SourceFile]) -> Vec<Upgrade> {
    let Some(lockfile) = files.iter().find(|file| file.path == "Cargo.lock" && file.has_changed()) else {
        return Vec::new();
    };
    let read = |text: &Option<String>| toml::from_str::<Lockfile>(text.as_deref()?).ok();
    let [before, after] =
        [&lockfile.before, &lockfile.text].map(|text| read(text).unwrap_or_default().package);
    let manifests =
        Vec::from_iter(files.iter().filter(|it| it.path.ends_with("Cargo.toml") && it.has_changed()));
    let upgrade = |new: &Locked| {
        let old = before.difference(&after).find(|old| old.name == new.name)?;
        let in_manifest = manifests.iter().find_map(|file| {
            let names_it = |&(_, line, table): &(u64, &str, &str)| {
                line.split([' ', '=', '.']).next() == Some(&new.name)
                    || table.ends_with(&format!(".{}]", new.name))
            };
            Some(Location { file: file.path.clone(), line: file.new_lines().find(names_it)?.0 })
        });
        let entry = format!("name = \"{}\"\nversion = \"{}\"", new.name, new.version);
        let line =
            lockfile.text.as_ref()?.split_once(&entry).map_or(0, |(above, _)| above.lines().count() + 1);
        Some(Upgrade {
            package: new.name.clone(),
            versions: format!("{} → {}", old.version, new.version),
            location: in_manifest.unwrap_or(Location { file: lockfile.path.clone(), line: line as u64 + 1 }),
        })
    };
    // A member's own version says nothing of its code.
    let is_member = |package: &&Locked| {
        let name = format!("name = \"{}\"", package.name);
        manifests.iter().any(|file| file.text.iter().any(|text| text.lines().any(|line| line == name)))
    };
    after.difference(&before).filter(|it| !is_member(it)).filter_map(upgrade).collect()
}
