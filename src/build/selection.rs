//! What to build: cargo's own flags.

use std::path::PathBuf;

use cargo_metadata::camino::Utf8Path;
use cargo_metadata::{Metadata, Package, TargetKind};
use wildmatch::WildMatch;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Build"))]
pub(crate) struct Selection {
    /// Package to build
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "SPEC"))]
    pub package: Vec<String>,
    /// Build all packages of the workspace
    #[cfg_attr(feature = "cli", arg(long, alias = "all"))]
    pub workspace: bool,
    /// Leave a package out of --workspace
    #[cfg_attr(feature = "cli", arg(long, value_name = "SPEC"))]
    pub exclude: Vec<String>,
    /// Build the library
    #[cfg_attr(feature = "cli", arg(long))]
    pub lib: bool,
    /// Build this binary
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub bin: Vec<String>,
    /// Build all binaries
    #[cfg_attr(feature = "cli", arg(long))]
    pub bins: bool,
    /// Build this example
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub example: Vec<String>,
    /// Build all examples
    #[cfg_attr(feature = "cli", arg(long))]
    pub examples: bool,
    /// Build this integration test
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub test: Vec<String>,
    /// Build all tests
    #[cfg_attr(feature = "cli", arg(long))]
    pub tests: bool,
    /// Build the library and all binaries, examples, tests and benchmarks
    #[cfg_attr(feature = "cli", arg(long))]
    pub all_targets: bool,
    /// Features to activate, separated by commas or spaces
    #[cfg_attr(feature = "cli", arg(short = 'F', long))]
    pub features: Vec<String>,
    /// Activate all features
    #[cfg_attr(feature = "cli", arg(long))]
    pub all_features: bool,
    /// Do not activate the `default` feature
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_default_features: bool,
    /// Build for this target
    #[cfg_attr(feature = "cli", arg(long, value_name = "TRIPLE"))]
    pub target: Option<String>,
    /// Build with this profile (release unless given)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub profile: Option<String>,
    /// Build with the release profile
    #[cfg_attr(feature = "cli", arg(short, long, conflicts_with = "profile"))]
    pub release: bool,
    /// Path to Cargo.toml
    #[cfg_attr(feature = "cli", arg(long, value_name = "PATH"))]
    pub manifest_path: Option<PathBuf>,
    /// Folder for all generated files
    #[cfg_attr(feature = "cli", arg(long, value_name = "FOLDER"))]
    pub target_dir: Option<PathBuf>,
    /// Require that Cargo.lock is up to date
    #[cfg_attr(feature = "cli", arg(long))]
    pub locked: bool,
    /// Do not use the network
    #[cfg_attr(feature = "cli", arg(long))]
    pub offline: bool,
    /// Both --locked and --offline
    #[cfg_attr(feature = "cli", arg(long))]
    pub frozen: bool,
}

impl Selection {
    pub fn profile(&self) -> &str {
        self.profile.as_deref().unwrap_or("release")
    }

    /// The arguments of `cargo build`, less those that are paths on this machine.
    pub fn arguments(&self) -> Vec<String> {
        let switches = [
            ("workspace", self.workspace),
            ("lib", self.lib),
            ("bins", self.bins),
            ("examples", self.examples),
            ("tests", self.tests),
            ("all-targets", self.all_targets),
            ("all-features", self.all_features),
            ("no-default-features", self.no_default_features),
            ("locked", self.locked || self.frozen),
            ("offline", self.offline || self.frozen),
        ];
        let lists = [
            ("package", &self.package[..]),
            ("exclude", &self.exclude),
            ("bin", &self.bin),
            ("example", &self.example),
            ("test", &self.test),
            ("features", &self.features),
            ("target", self.target.as_slice()),
        ];
        let switches = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!("--{name}"));
        let lists = lists
            .into_iter()
            .flat_map(|(name, values)| values.iter().map(move |value| format!("--{name}={value}")));
        std::iter::once(format!("--profile={}", self.profile())).chain(switches).chain(lists).collect()
    }

    /// Those of `arguments` that choose features.
    pub fn feature_flags(&self) -> Vec<String> {
        let Self { features, all_features, no_default_features, .. } = self.clone();
        Self { features, all_features, no_default_features, ..Self::default() }.arguments().split_off(1)
    }

    /// Whether any flag chooses among a package's targets.
    pub fn names_targets(&self) -> bool {
        self.lib
            || self.wants_bins()
            || self.examples
            || self.tests
            || !self.example.is_empty()
            || !self.test.is_empty()
    }

    pub fn wants_bins(&self) -> bool {
        self.all_targets || self.bins || !self.bin.is_empty()
    }

    /// The workspace members that cargo builds for these flags.
    pub fn members<'a>(&self, metadata: &'a Metadata) -> Vec<&'a Package> {
        let named =
            |specs: &[String], package: &Package| specs.iter().any(|spec| names_package(spec, &package.name));
        let is_selected = |package: &&Package| match (self.workspace, self.package.is_empty()) {
            (true, _) => !named(&self.exclude, package),
            (false, false) => named(&self.package, package),
            (false, true) => {
                metadata.workspace_default_members.is_missing()
                    || metadata.workspace_default_members.contains(&package.id)
            }
        };
        metadata.packages.iter().filter(is_selected).collect()
    }

    /// Replaces the name of each selected package or program that was renamed with its name in an older commit. It is
    /// recognised by having the same file there.
    fn with_names_in(&self, older: &Metadata, current: &Metadata) -> Self {
        type Named<'a> = Vec<(&'a str, Option<&'a Utf8Path>)>;
        fn packages_and_programs(metadata: &Metadata) -> [Named<'_>; 2] {
            let within = |file| Utf8Path::strip_prefix(file, &metadata.workspace_root).ok();
            let packages =
                metadata.packages.iter().map(|it| (it.name.as_str(), within(it.manifest_path.as_path())));
            let programs = metadata.packages.iter().flat_map(|it| &it.targets).filter(|it| it.is_bin());
            [
                packages.collect(),
                programs.map(|it| (it.name.as_str(), within(it.src_path.as_path()))).collect(),
            ]
        }
        let mut renamed = self.clone();
        let sides = packages_and_programs(older).into_iter().zip(packages_and_programs(current));
        for (names, (before, now)) in [&mut renamed.package, &mut renamed.bin].into_iter().zip(sides) {
            for name in names.iter_mut().filter(|name| before.iter().all(|it| it.0 != *name)) {
                let file = now.iter().find(|it| it.0 == name).and_then(|it| it.1);
                if let Some((old, _)) = before.iter().find(|it| file.is_some() && it.1 == file) {
                    *name = (*old).to_owned();
                }
            }
        }
        renamed
    }

    /// Drops the packages, targets and features that an older commit does not have yet.
    /// `None` if that leaves nothing to build.
    pub fn limited_to(&self, older: &Metadata, current: &Metadata) -> Option<Self> {
        let mut limited = self.with_names_in(older, current);
        let is_member = |spec: &str, metadata: &Metadata| {
            metadata.packages.iter().any(|package| names_package(spec, &package.name))
        };
        limited.package.retain(|spec| is_member(spec, older) || !is_member(spec, current));
        if limited.package.is_empty() && !self.package.is_empty() {
            return None;
        }
        let members = limited.members(older);
        let targets = || members.iter().flat_map(|package| &package.targets);
        for (names, kind) in [
            (&mut limited.bin, TargetKind::Bin),
            (&mut limited.example, TargetKind::Example),
            (&mut limited.test, TargetKind::Test),
        ] {
            names.retain(|name| {
                targets()
                    .any(|target| target.is_kind(kind.clone()) && WildMatch::new(name).matches(&target.name))
            });
        }
        limited.lib &= members.is_empty() || targets().any(is_library);
        let has_feature = |feature: &&str| match feature.split_once('/') {
            Some((owner, name)) => {
                let owner = owner.trim_end_matches('?');
                let mut dependencies = members.iter().flat_map(|package| &package.dependencies);
                match older.packages.iter().find(|package| package.name == owner) {
                    Some(member) => member.features.contains_key(name),
                    None => dependencies.any(|it| it.rename.as_ref().unwrap_or(&it.name) == owner),
                }
            }
            None => members.iter().any(|package| package.features.contains_key(*feature)),
        };
        let features = self.features.iter().flat_map(|list| list.split([',', ' ']));
        limited.features = features.filter(has_feature).map(str::to_owned).collect();
        (limited.names_targets() == self.names_targets()).then_some(limited)
    }
}

pub(super) fn is_library(target: &cargo_metadata::Target) -> bool {
    target.is_lib() || target.is_rlib() || target.is_dylib() || target.is_cdylib() || target.is_staticlib()
}

/// Whether a package spec (`name`, `na*`, `name@1.0`) or a package id is about this package.
pub(super) fn names_package(spec: &str, package: &str) -> bool {
    WildMatch::new(package_name(spec)).matches(package)
}

/// A package id ends in `#name@version`, or in `/name#version` where its folder has its name.
pub(super) fn package_name(spec: &str) -> &str {
    let named = match spec.rsplit_once('#') {
        Some((url, version)) if version.starts_with(|c: char| c.is_ascii_digit()) => {
            url.rsplit('/').next().unwrap_or(url)
        }
        Some((_, named)) => named,
        None => spec,
    };
    named.split(['@', ':', '?']).next().unwrap_or(named)
}
