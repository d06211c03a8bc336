//! Writes the files of a commit, and of its submodules, to a folder.

use std::fs;
use std::path::Path;

use super::command::output_of;
use super::error::BuildError;
use super::git::Repository;
use crate::files::OnFile;

/// Makes `destination` a repository that borrows the objects of `source`, for build scripts that
/// ask git for a version. The files come through `source`, whose filters and remotes they may need.
pub(super) fn extract(source: &Repository, commit: &str, destination: &Path) -> Result<(), BuildError> {
    fs::create_dir_all(destination).on_file("create", destination)?;
    let format = source.ask(&["rev-parse", "--show-object-format"])?;
    let copy = Repository { root: destination.to_owned() };
    // The refs are written as files below, whatever format the user prefers. Older git has no flag for that.
    let mut init = copy.git();
    init.env("GIT_DEFAULT_REF_FORMAT", "files").args(["init", "--quiet", "--template="]);
    output_of(init.arg(format!("--object-format={format}")))?;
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
        submodule.fetching_as_needed(|| submodule.commit(commit).ok_or_else(not_fetched))?;
        extract(&submodule, commit, &destination.join(path))?;
    }
    Ok(())
}
