//! The frame sizes that the compiler prints when it is asked to.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, CompilerMessage};
use serde::{Deserialize, Serialize};

use super::selection::is_library;
use crate::digest::digest;
use crate::files::{self, FileError};

pub(super) const FLAG: &str = "-Cremark=prologepilog";

/// The bytes of each frame, by symbol.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Remarks(BTreeMap<String, u64>);

/// The remarks of each unit of a build that was compiled for the target.
pub(super) struct RemarksByUnit<'a>(Vec<(&'a Artifact, Remarks)>);

impl Remarks {
    pub fn bytes_of(&self, symbol: &str) -> Option<u64> {
        // 32-bit Windows puts `_` before each name.
        self.0.get(symbol).or_else(|| self.0.get(symbol.strip_prefix('_')?)).copied()
    }

    /// Each codegen unit can have its own copy of an inline function, and the largest counts.
    fn add(&mut self, symbol: &str, bytes: u64) {
        let largest = self.0.entry(symbol.to_owned()).or_default();
        *largest = bytes.max(*largest);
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
            let mut remarks = Remarks::default();
            if unit.fresh {
                let kept = fs::read(&record).ok().and_then(|text| serde_json::from_slice(&text).ok());
                let Some((_, kept)) = kept.filter(|(of, _): &(String, Remarks)| *of == version(unit)) else {
                    return Ok(None);
                };
                remarks = kept;
            } else {
                let own =
                    messages.iter().filter(|it| it.package_id == unit.package_id && it.target == unit.target);
                for (symbol, bytes) in own.filter_map(|it| parse(&it.message.message)) {
                    remarks.add(symbol, bytes);
                }
                let text = serde_json::json!([version(unit), remarks]).to_string();
                files::write_atomically(&record, text.as_bytes())?;
            }
            all.push((unit, remarks));
        }
        Ok(Some(Self(all)))
    }

    /// Those of `unit` and of the libraries. Another program has a `main` of its own.
    pub fn linked_into(&self, unit: &Artifact) -> Remarks {
        let mut linked = Remarks::default();
        let libraries = self.0.iter().filter(|(other, _)| is_library(&other.target) && !other.profile.test);
        for (symbol, &bytes) in libraries.flat_map(|(_, remarks)| &remarks.0) {
            linked.add(symbol, bytes);
        }
        let own = self.0.iter().filter(|(other, _)| other.filenames == unit.filenames);
        linked.0.extend(own.flat_map(|(_, remarks)| remarks.0.clone()));
        linked
    }
}

fn record_path(unit: &Artifact, folder: &Path) -> PathBuf {
    folder.join("remarks").join(digest((&unit.filenames, &unit.features)))
}

/// Tells a unit's output from that of another build of it.
fn version(unit: &Artifact) -> String {
    let files = unit.filenames.iter().flat_map(fs::metadata);
    digest(files.map(|file| (file.len(), file.modified().ok())).collect::<Vec<_>>())
}

/// `… prologepilog (analysis): 24 stack bytes in function 'main'`
fn parse(message: &str) -> Option<(&str, u64)> {
    let (before, symbol) = message.split_once(" stack bytes in function '")?;
    Some((symbol.trim_end().strip_suffix('\'')?, before.rsplit(' ').next()?.parse().ok()?))
}
