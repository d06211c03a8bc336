//! The changes to a build that make its output measurable.

use std::process::Command;

use super::command_line::{ENCODED_FLAGS, FLAG_SEPARATOR};
use super::remarks::{self, RemarkTopic};
use super::workspace::Workspace;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Overrides {
    pub keep_symbols: bool,
    pub no_lto: bool,
    pub line_tables: bool,
    pub remarks: Option<RemarkTopic>,
}

impl Overrides {
    /// Why the build is not the user's own, and how it differs.
    pub fn describe(self) -> String {
        let all = [
            (self.keep_symbols, "this profile strips the symbols", "strip = false"),
            (self.no_lto, "this profile leaves only LLVM bitcode in a library", "lto = false"),
            (
                self.line_tables,
                "this profile leaves private functions out of the PDB",
                r#"debug = "line-tables-only""#,
            ),
            (self.remarks.is_some(), "the code of this architecture cannot be decoded", remarks::FRAMES_FLAG),
        ];
        let set = || all.iter().filter(|(is_set, ..)| *is_set);
        let settings: Vec<_> = set().map(|(.., setting)| format!("`{setting}`")).collect();
        let cause = set().next_back().map_or("", |(_, cause, _)| cause);
        format!("{cause}, so it is built with {}", settings.join(" and "))
    }

    /// The overrides that any other commit needs on this target too. Starting with them saves a build.
    pub fn for_same_target(self) -> Self {
        Self { line_tables: self.line_tables, remarks: self.remarks, ..Self::default() }
    }

    /// Whether every crate is compiled with other flags, to learn more than the user's build tells.
    pub fn asks_for_more(self) -> bool {
        self.remarks.is_some()
    }

    /// Whether to pass `--target` for the host, which keeps the remark flags from build scripts and procedural
    /// macros. It also changes every symbol, so the build with debug info does without: its types are matched to the
    /// user's build by symbol.
    pub(super) fn names_target(self, workspace: &Workspace) -> bool {
        workspace.setup.is_for_host_by_default
            && self.remarks.is_some_and(|topic| topic != RemarkTopic::Layouts)
    }

    pub(super) fn apply(self, workspace: &Workspace, command: &mut Command) {
        let Workspace { selection, setup, .. } = workspace;
        let profile = format!("profile.{}", selection.profile());
        let mut flags = setup.rustflags.clone();
        if self.no_lto {
            command.arg(format!("--config={profile}.lto=false"));
        }
        if self.keep_symbols {
            command.arg(format!("--config={profile}.strip=false"));
            for spec in workspace.packages_setting("strip") {
                command.arg(format!("--config={profile}.package.\"{spec}\".strip=false"));
            }
            flags = flags.iter().map(|flag| without_stripping(flag)).collect();
        }
        if self.line_tables {
            let specs = workspace.packages_setting("debug").into_iter().chain(["*".to_owned()]);
            for table in specs.map(|spec| format!("{profile}.package.\"{spec}\"")).chain([profile.clone()]) {
                command.arg(format!(r#"--config={table}.debug="line-tables-only""#));
            }
        }
        if let Some(topic) = self.remarks {
            flags.extend(topic.flags(&setup.target).into_iter().map(str::to_owned));
            // A remark on spills names no function, so it is matched by its order, which needs one job.
            if topic == RemarkTopic::Spills {
                command.arg("--jobs=1").env_remove("CARGO_MAKEFLAGS").env_remove("MAKEFLAGS");
            }
            if self.names_target(workspace) {
                command.arg(format!("--target={}", setup.target));
            }
            // A build script that compiles C does not see the flags for rustc, so it is asked for debug info through
            // these variables.
            for name in ["CFLAGS", "CXXFLAGS"]
                .iter()
                .filter(|_| topic == RemarkTopic::Layouts && !setup.target.ends_with("-msvc"))
            {
                command.env(name, std::env::var(name).unwrap_or_default() + " -g");
            }
        }
        // The variable replaces all rustflags that the user has set, so `flags` starts with those.
        if flags != setup.rustflags {
            command.env(ENCODED_FLAGS, flags.join(FLAG_SEPARATOR));
        }
    }
}

fn without_stripping(flag: &str) -> String {
    let linker_flags = ["-s", "-Wl,-s", "-Wl,--strip-all"];
    let to_linker = || {
        let start = linker_flags.iter().find_map(|it| flag.strip_suffix(it)?.strip_suffix('='))?;
        start.strip_suffix("link-arg").or(start.strip_suffix("link-args"))
    };
    let start = flag.strip_suffix("strip=symbols").or_else(to_linker);
    start.map_or(flag.to_owned(), |start| format!("{start}strip=none"))
}
