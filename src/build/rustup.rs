//! Has rustup give the baseline the working tree's toolchain, unless the commit itself names another.
//!
//! Rustup chooses by the folder, and the baseline's copy lies outside the folder that an override is for.

use std::env;
use std::path::Path;
use std::process::Command;

use super::command::output_of;

const NAME: &str = "RUSTUP_TOOLCHAIN";
const SOURCE: &str = "RUSTUP_TOOLCHAIN_SOURCE";

/// How rustup is to choose a toolchain.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Choice {
    /// As it would for any command that this process starts.
    Inherited,
    /// By the `rust-toolchain` files around the folder. The variables that name the toolchain which started us are
    /// removed, since they would outrank those files.
    ByFolder,
    Named(String),
}

impl Choice {
    /// The choice for the copy of `folder` at some commit. `files_differ` says whether the commit's `rust-toolchain`
    /// files differ from the working tree's.
    pub fn for_copy(folder: &Path, files_differ: bool) -> Self {
        let is_inherited = env::var_os(NAME).is_some();
        if is_inherited && (!files_differ || is_named_by_user()) {
            return Self::Inherited;
        }
        match Active::in_folder(folder) {
            Some(active) if active.is_override || !files_differ => Self::Named(active.name),
            _ if files_differ => Self::ByFolder,
            _ => Self::Inherited,
        }
    }

    pub(super) fn apply(&self, command: &mut Command) {
        match self {
            Self::Inherited => {}
            Self::ByFolder => _ = command.env_remove(NAME).env_remove(SOURCE).env_remove("CARGO"),
            Self::Named(name) => _ = command.env(NAME, name),
        }
    }
}

/// Whether the user chose `RUSTUP_TOOLCHAIN`, which rustup also sets for each cargo that it starts. An older rustup
/// does not state the source. `CARGO` then shows that cargo started us, and so that rustup may have set it.
fn is_named_by_user() -> bool {
    env::var(SOURCE).map_or(env::var_os("CARGO").is_none(), |source| source == "cli" || source == "env")
}

/// The toolchain that rustup chooses in a folder.
struct Active {
    name: String,
    /// Whether `rustup override` chose it, which outranks the folder's files.
    is_override: bool,
}

impl Active {
    /// `None` without rustup.
    fn in_folder(folder: &Path) -> Option<Self> {
        let mut command = Command::new("rustup");
        Choice::ByFolder.apply(command.current_dir(folder).args(["show", "active-toolchain"]));
        let answer = output_of(&mut command).ok()?;
        let (name, reason) = answer.lines().next()?.split_once(" (")?;
        Some(Self { name: name.to_owned(), is_override: reason.starts_with("directory override") })
    }
}
