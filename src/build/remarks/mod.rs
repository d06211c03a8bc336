//! What the compiler says of each function when it is asked to: frame, slots and spills.

mod parse;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, CompilerMessage};
use serde::{Deserialize, Serialize};

use super::selection::is_library;
use crate::digest::digest;
use crate::files::{self, FileError};
use crate::location::Location;
use crate::spills::Spills;
use crate::units::Bytes;

pub(super) const FRAMES_FLAG: &str = "-Cremark=prologepilog";

/// What a build asks the compiler about. Each topic includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    Frames,
    Spills,
    Layouts,
}

/// By symbol. Each codegen unit can have its own copy of an inline function.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Remarks(BTreeMap<String, Vec<FunctionRemarks>>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FunctionRemarks {
    pub bytes: Bytes,
    /// From the top of the frame down.
    pub slots: Option<Vec<RemarkedSlot>>,
    /// `None` without optimisation, whose register allocator reports nothing.
    pub spills: Option<Spills>,
    pub loops: Vec<LoopSpills>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RemarkedSlot {
    /// Of its lowest byte, from the stack pointer at entry.
    pub offset: i64,
    pub bytes: Bytes,
    pub alignment: Bytes,
    /// Whether it holds a register, as against a value that lives in memory.
    pub is_spill: bool,
    pub variables: Vec<(String, Location)>,
}

/// The spills of a loop, those of its inner loops included.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LoopSpills {
    pub location: Option<Location>,
    #[serde(flatten)]
    pub spills: Spills,
}

/// The remarks of each unit of a build that was compiled for the target.
pub(super) struct RemarksByUnit<'a>(Vec<(&'a Artifact, Remarks)>);

impl Topic {
    /// Flags outrank the profile, and so also its settings for single packages.
    pub(super) fn flags(self, target: &str) -> Vec<&'static str> {
        let spills = [FRAMES_FLAG, "-Cremark=regalloc"];
        let layouts = ["-Cremark=stack-frame-layout", "-Cdebuginfo=2", "-Cstrip=none"];
        let unsplit = match target {
            _ if target.contains("-apple-") => Some("-Csplit-debuginfo=unpacked"),
            _ if target.ends_with("-msvc") => None,
            _ => Some("-Csplit-debuginfo=off"),
        };
        match self {
            Self::Frames => vec![FRAMES_FLAG],
            Self::Spills => spills.into(),
            Self::Layouts => spills.into_iter().chain(layouts).chain(unsplit).collect(),
        }
    }
}

impl FunctionRemarks {
    pub fn is_unoptimised(&self) -> bool {
        self.spills.is_none()
    }
}

impl Remarks {
    pub fn parse<'a>(messages: impl Iterator<Item = &'a str>, is_optimised: bool) -> Self {
        parse::parse(messages, is_optimised)
    }

    /// The largest copy counts.
    pub fn bytes_of(&self, symbol: &str) -> Option<u64> {
        self.copies(symbol).iter().map(|copy| copy.bytes.0).max()
    }

    /// The copy that best fits a measured frame, which is never below the compiler's figure.
    pub fn of(&self, symbols: &[String], frame: Bytes) -> Option<&FunctionRemarks> {
        let cost = |copy: &FunctionRemarks| copy.spills.map_or(0.0, |spills| spills.cost);
        let fit = |copy: &FunctionRemarks| (copy.bytes <= frame, copy.bytes);
        let copies = symbols.iter().flat_map(|symbol| self.copies(symbol));
        // The order of the copies changes from build to build, so it must not decide.
        copies.max_by(|a, b| fit(a).cmp(&fit(b)).then(cost(a).total_cmp(&cost(b))))
    }

    pub fn symbols(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// `None` unless the record is whole, and of this build of `unit`.
    fn load(record: &Path, unit: &Artifact) -> Option<Self> {
        let file = fs::read_to_string(record).ok()?;
        let (_, text) = file.split_once('\n').filter(|&(head, text)| head == seal(unit, text))?;
        serde_json::from_str(text).ok()
    }

    fn store(&self, record: &Path, unit: &Artifact) -> Result<(), FileError> {
        let text = serde_json::to_string(self).unwrap_or_default();
        files::write_atomically(record, format!("{}\n{text}", seal(unit, &text)).as_bytes())
    }

    fn copies(&self, symbol: &str) -> &[FunctionRemarks] {
        // 32-bit Windows puts `_` before each name.
        self.0.get(symbol).or_else(|| self.0.get(symbol.strip_prefix('_')?)).map_or(&[], Vec::as_slice)
    }
}

impl<'a> RemarksByUnit<'a> {
    /// Cargo does not repeat the messages of a dependency that it reuses, so they are kept in
    /// `folder`. `None` if those of a reused unit are not there, as after an interrupted build.
    pub fn collect(
        units: impl Iterator<Item = &'a Artifact>,
        messages: &[CompilerMessage],
        folder: &Path,
    ) -> Result<Option<Self>, FileError> {
        let mut all = Vec::new();
        for unit in units {
            let record = record_path(unit, folder);
            let remarks = if unit.fresh {
                let Some(kept) = Remarks::load(&record, unit) else { return Ok(None) };
                kept
            } else {
                let own =
                    messages.iter().filter(|it| it.package_id == unit.package_id && it.target == unit.target);
                let remarks =
                    Remarks::parse(own.map(|it| &*it.message.message), unit.profile.opt_level != "0");
                remarks.store(&record, unit)?;
                remarks
            };
            all.push((unit, remarks));
        }
        Ok(Some(Self(all)))
    }

    /// Those of `unit` and of the libraries. Another program has a `main` of its own.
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

fn record_path(unit: &Artifact, folder: &Path) -> PathBuf {
    folder.join("remarks").join(digest((&unit.filenames, &unit.features)))
}

/// Differs for another build of the unit, and for another text.
fn seal(unit: &Artifact, text: &str) -> String {
    let versions = unit.filenames.iter().flat_map(fs::metadata).map(|file| files::version(&file));
    digest((versions.collect::<Vec<_>>(), text))
}
