//! What the compiler says of each function when it is asked to: frame, slots and spills.

mod function;
mod parse;

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, CompilerMessage};

pub(crate) use self::function::{FunctionRemarks, LoopSpills, RemarkedSlot, Remarks};
use super::selection::is_library;
use crate::digest::digest;
use crate::files::{self, FileError};

pub(super) const FRAMES_FLAG: &str = "-Cremark=prologepilog";

/// What a build asks the compiler about. Each topic includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RemarkTopic {
    Frames,
    Spills,
    Layouts,
}

/// The remarks of each unit of a build that was compiled for the target.
pub(super) struct RemarksByUnit<'a>(Vec<(&'a Artifact, Remarks)>);

impl RemarkTopic {
    pub(super) fn flags(self, target: &str) -> Vec<&'static str> {
        let spills = [FRAMES_FLAG, "-Cremark=regalloc"].into_iter();
        match self {
            Self::Frames => vec![FRAMES_FLAG],
            Self::Spills => spills.collect(),
            Self::Layouts => {
                spills.chain(["-Cremark=stack-frame-layout"]).chain(debug_flags(target)).collect()
            }
        }
    }
}

/// These are flags and not profile settings, since flags also outrank the settings for single packages.
fn debug_flags(target: &str) -> impl Iterator<Item = &'static str> {
    let unsplit = match target {
        _ if target.contains("-apple-") => Some("-Csplit-debuginfo=unpacked"),
        _ if target.ends_with("-msvc") => None,
        _ => Some("-Csplit-debuginfo=off"),
    };
    ["-Cdebuginfo=2", "-Cstrip=none"].into_iter().chain(unsplit)
}

impl Remarks {
    pub fn parse<'a>(messages: impl Iterator<Item = &'a str>, is_optimised: bool) -> Self {
        parse::parse(messages, is_optimised)
    }

    /// `None` unless the record is whole, and of this build of `unit`.
    fn load(record: &Path, unit: &Artifact) -> Option<Self> {
        let file = fs::read_to_string(record).ok()?;
        let (_, text) = file.split_once('\n').filter(|&(head, text)| head == checksum(unit, text))?;
        serde_json::from_str(text).ok()
    }

    fn store(&self, record: &Path, unit: &Artifact) -> Result<(), FileError> {
        let text = serde_json::to_string(self).unwrap_or_default();
        files::write_atomically(record, format!("{}\n{text}", checksum(unit, &text)).as_bytes())
    }
}

impl<'a> RemarksByUnit<'a> {
    /// Cargo does not repeat the messages of a dependency that it reuses, so they are kept beside
    /// its output. `None` if those of a reused unit are not there, as after an interrupted build.
    pub fn collect(units: impl Iterator<Item = &'a Artifact>, messages: &[CompilerMessage]) -> Option<Self> {
        let mut all = Vec::new();
        for unit in units {
            let Some(record) = record_path(unit) else { continue };
            let remarks = if unit.fresh {
                Remarks::load(&record, unit)?
            } else {
                let own =
                    messages.iter().filter(|it| it.package_id == unit.package_id && it.target == unit.target);
                let remarks =
                    Remarks::parse(own.map(|it| &*it.message.message), unit.profile.opt_level != "0");
                // Without the record, the next run merely compiles the unit again.
                let _ = remarks.store(&record, unit);
                remarks
            };
            all.push((unit, remarks));
        }
        Some(Self(all))
    }

    /// The remarks of `unit` and of the libraries. Other programs are left out, since each has its own `main`.
    pub fn linked_into(&self, unit: &Artifact) -> Remarks {
        let mut linked = Remarks::default();
        let libraries = self.0.iter().filter(|(other, _)| is_library(&other.target) && !other.profile.test);
        for (symbol, copies) in libraries.flat_map(|(_, remarks)| &remarks.0) {
            linked.0.entry(symbol.clone()).or_default().extend_from_slice(copies);
        }
        let own = self.0.iter().filter(|(other, _)| other.filenames == unit.filenames);
        linked.0.extend(own.flat_map(|(_, remarks)| remarks.0.clone()));
        linked
    }
}

/// Where the remarks of a unit are kept. The name has the unit's hash in it, so the file is copied to the baseline
/// along with a dependency.
fn record_path(unit: &Artifact) -> Option<PathBuf> {
    Some(format!("{}.{:.8}.remarks", unit.filenames.first()?, digest(&unit.features)).into())
}

/// Changes when the unit is built again, or when the stored text is damaged.
fn checksum(unit: &Artifact, text: &str) -> String {
    let versions = unit.filenames.iter().flat_map(fs::metadata).map(|file| files::version(&file));
    digest((versions.collect::<Vec<_>>(), text))
}
