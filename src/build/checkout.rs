//! A copy of one commit, outside the user's repository.
//!
//! Inside it, cargo would also read the working tree's `.cargo/config.toml` and take its manifest
//! for the workspace root. So the copy goes to a temporary folder, under the repository's own path,
//! and links stand in for all that lies around the repository.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::scratch::Scratch;
use super::{BuildError, Repository, output_of};
use crate::files::OnFile;

pub(crate) struct Checkout {
    scratch: Scratch,
}

impl Checkout {
    pub fn of(repository: &Repository, commit: &str) -> Result<Self, BuildError> {
        let checkout = Self { scratch: Scratch::new().on_file("create a folder in", &std::env::temp_dir())? };
        extract(repository, commit, &checkout.path_of(&repository.root))?;
        checkout.link_surroundings(&repository.root);
        Ok(checkout)
    }

    /// Where an absolute path of the user's is found in the copy.
    pub fn path_of(&self, path: &Path) -> PathBuf {
        self.scratch
            .path
            .join(path.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
    }

    /// Whether a path exists as part of the copy, and not behind one of its links.
    pub fn contains(&self, path: &Path) -> bool {
        dunce::canonicalize(path).is_ok_and(|resolved| resolved.starts_with(&self.scratch.path))
    }

    /// The real place of a path that exists outside the copy, or behind one of its links.
    pub fn resolve_outside(&self, path: &Path) -> Option<PathBuf> {
        dunce::canonicalize(path).ok().filter(|resolved| !resolved.starts_with(&self.scratch.path))
    }

    /// A link that cannot be made matters only if the build needs it, and then cargo says so.
    fn link_surroundings(&self, root: &Path) {
        let cargo_home = home::cargo_home_with_cwd(root).ok();
        for folder in root.ancestors().skip(1) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                // Cargo finds these by itself, and reading them twice would repeat their flags.
                let is_read_anyway = entry.file_name() == ".cargo"
                    && (self.scratch.path.starts_with(folder) || cargo_home.as_ref() == Some(&path));
                if !is_read_anyway && !root.starts_with(&path) && path != self.scratch.path {
                    let _ = symlink::symlink_auto(&path, self.path_of(&path));
                }
            }
        }
    }
}

/// Makes `destination` a repository that borrows the objects of `source`, for build scripts that
/// ask git for a version. The files come through `source`, whose filters and remotes they may need.
fn extract(source: &Repository, commit: &str, destination: &Path) -> Result<(), BuildError> {
    fs::create_dir_all(destination).on_file("create", destination)?;
    let format = source.ask(&["rev-parse", "--show-object-format"])?;
    Repository { root: destination.to_owned() }.ask(&[
        "init",
        "--quiet",
        "--template=",
        &format!("--object-format={format}"),
    ])?;
    let (git_dir, source_dir) =
        (destination.join(".git"), source.root.join(source.ask(&["rev-parse", "--git-common-dir"])?));
    let tags = source.ask(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])?;
    let shallow = fs::read_to_string(source_dir.join("shallow")).unwrap_or_default();
    let objects = source_dir.join("objects");
    for (name, text) in [
        ("HEAD", commit),
        ("objects/info/alternates", &objects.to_string_lossy()),
        ("packed-refs", &tags),
        ("shallow", shallow.trim_end()),
    ] {
        if !text.is_empty() {
            fs::write(git_dir.join(name), format!("{text}\n")).on_file("write", &git_dir.join(name))?;
        }
    }

    let mut read_tree = source.git();
    for setting in [
        "core.sparseCheckout=false",
        "core.splitIndex=false",
        "core.fsmonitor=false",
        "core.hooksPath=",
        "submodule.recurse=false",
    ] {
        read_tree.args(["-c", setting]);
    }
    read_tree.env("GIT_INDEX_FILE", git_dir.join("index")).arg("--work-tree").arg(destination);
    output_of(read_tree.args(["read-tree", "--reset", "-u", commit]))?;
    extract_submodules(source, commit, destination, &source_dir)
}

fn extract_submodules(
    source: &Repository,
    commit: &str,
    destination: &Path,
    source_dir: &Path,
) -> Result<(), BuildError> {
    if !destination.join(".gitmodules").exists() {
        return Ok(());
    }
    let listing = source.ask(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
    let names = source
        .ask(&["config", "-z", "--blob", &format!("{commit}:.gitmodules"), "--list"])
        .unwrap_or_default();
    for (commit, path) in
        listing.split('\0').filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'))
    {
        // A submodule that was moved or removed since still has its repository under its name.
        let name = names
            .split('\0')
            .find_map(|entry| entry.strip_prefix("submodule.")?.strip_suffix(path)?.strip_suffix(".path\n"));
        let places = [
            (source.root.join(path), ".git"),
            (source_dir.join("modules").join(name.unwrap_or(path)), "HEAD"),
        ];
        // One that the user never initialised is missing from their own build too.
        let Some((root, _)) = places.into_iter().find(|(place, marker)| place.join(marker).exists()) else {
            continue;
        };
        let submodule = Repository { root };
        let not_fetched = || BuildError::NotFetched {
            what: format!("the submodule `{path}` lacks the baseline's commit"),
            arguments: ["-C", &submodule.root.to_string_lossy(), "fetch", "origin", commit]
                .map(str::to_owned)
                .into(),
        };
        submodule.fetching(|| submodule.commit(commit).ok_or_else(not_fetched))?;
        extract(&submodule, commit, &destination.join(path))?;
    }
    Ok(())
}
