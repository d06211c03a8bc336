//! Chooses a build, and shares it among the tests of a process.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::{Error, Frames, Gate};
use crate::build::Selection;
use crate::gate::thresholds::limit::Limit;
use crate::gate::thresholds::table::MAX_SPILL_COST_GROWTH;
use crate::progress::Progress;
use crate::project::Project;

/// What to build, in the terms of cargo's flags.
///
/// By default, that is the package under test, in the release profile.
#[non_exhaustive]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Build(Selection);

struct Silent;

impl Build {
    /// What `cargo build --release` builds in the package under test.
    pub fn new() -> Self {
        Self::default()
    }

    /// As `--manifest-path`.
    pub fn manifest_path(self, path: impl Into<PathBuf>) -> Self {
        Self(Selection { manifest_path: Some(path.into()), ..self.0 })
    }

    /// As `--package`.
    pub fn package(mut self, spec: &str) -> Self {
        self.0.package.push(spec.to_owned());
        self
    }

    /// As `--lib`.
    pub fn lib(self) -> Self {
        Self(Selection { lib: true, ..self.0 })
    }

    /// As `--bin`.
    pub fn bin(mut self, name: &str) -> Self {
        self.0.bin.push(name.to_owned());
        self
    }

    /// As `--example`.
    pub fn example(mut self, name: &str) -> Self {
        self.0.example.push(name.to_owned());
        self
    }

    /// As `--test`.
    pub fn test(mut self, name: &str) -> Self {
        self.0.test.push(name.to_owned());
        self
    }

    /// As `--features`.
    pub fn features(mut self, list: &str) -> Self {
        self.0.features.push(list.to_owned());
        self
    }

    /// As `--all-features`.
    pub fn all_features(self) -> Self {
        Self(Selection { all_features: true, ..self.0 })
    }

    /// As `--no-default-features`.
    pub fn no_default_features(self) -> Self {
        Self(Selection { no_default_features: true, ..self.0 })
    }

    /// As `--profile`.
    pub fn profile(self, name: &str) -> Self {
        Self(Selection { profile: Some(name.to_owned()), ..self.0 })
    }

    /// As `--target`.
    pub fn target(self, triple: &str) -> Self {
        Self(Selection { target: Some(triple.to_owned()), ..self.0 })
    }

    /// Builds, and measures every function. Each call sees the sources as they are now.
    ///
    /// A profile without debug info is built a second time with it, to learn where its pointers lead.
    pub fn measure(&self) -> Result<Frames, Error> {
        let mut project = self.project()?.apart();
        let mut batch = project.measure().map_err(Error::new)?;
        project.add_types(&mut batch).map_err(Error::new)?;
        Ok(Frames(Arc::new(batch)))
    }

    /// The settings that `cargo frame-diff` would read from `Cargo.toml` for this build, but for
    /// `max-spill-cost-growth`: only the command records spills.
    pub fn gate(&self) -> Result<Gate, Error> {
        let mut settings = self.project()?.settings(None).map_err(Error::new)?;
        settings.thresholds.set(&MAX_SPILL_COST_GROWTH, Limit::Off);
        Ok(Gate(settings))
    }

    /// Measures once for all the tests of a process, and makes no second build for types. Another process measures
    /// again, but cargo reuses the build.
    pub(crate) fn measure_once(&self) -> Result<Frames, Error> {
        static MEASURED: LazyLock<Mutex<HashMap<Build, Frames>>> = LazyLock::new(Mutex::default);
        let mut measured = MEASURED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(frames) = measured.get(self) {
            return Ok(frames.clone());
        }
        let frames = Frames(Arc::new(self.project()?.apart().measure().map_err(Error::new)?));
        measured.insert(self.clone(), frames.clone());
        Ok(frames)
    }

    fn project(&self) -> Result<Project<'static>, Error> {
        let package = std::env::var_os("CARGO_MANIFEST_DIR").map_or(PathBuf::from("."), PathBuf::from);
        // Cargo reads its configuration from the folder that it runs in.
        let manifest = self.0.manifest_path.as_ref().map(|manifest| package.join(manifest));
        let folder = manifest.as_deref().and_then(|manifest| manifest.parent()).unwrap_or(&package);
        Project::open(folder, Selection { manifest_path: manifest.clone(), ..self.0.clone() }, &Silent)
            .map_err(Error::new)
    }
}

impl Progress for Silent {
    fn status(&self, _verb: &str, _subject: &str) {}

    fn note(&self, _text: &str) {}

    fn is_quiet(&self) -> bool {
        true
    }
}
