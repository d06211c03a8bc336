//! Cargo writes Cargo.lock when it is missing or out of date. The user's tree must not change.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::command::output_of;
use super::workspace::Workspace;
use crate::files;

/// Undoes what a build did to the file, when dropped. A change that the user made meanwhile stays.
pub(crate) struct LockfileGuard {
    path: PathBuf,
    original: Option<Vec<u8>>,
    /// The workspace's manifests, each with its contents before the build.
    manifests: Vec<(PathBuf, Option<Vec<u8>>)>,
    /// A command that succeeds if a build would leave the file as it is. It takes as long as a build with nothing to
    /// do, so it runs only after the file has changed.
    check: Command,
}

impl LockfileGuard {
    /// `None` where no build of ours can write the file.
    pub fn of(workspace: &Workspace) -> Option<Self> {
        let Workspace { toolchain, selection, metadata, .. } = workspace;
        let path = Some(workspace.lockfile()).filter(|_| !selection.locked && !selection.frozen)?;
        // A file that is there but cannot be read is not ours to remove.
        let original = if path.symlink_metadata().is_ok() { Some(fs::read(&path).ok()?) } else { None };
        let members = metadata.packages.iter().map(|package| package.manifest_path.clone().into());
        let manifests = members.chain([workspace.root_manifest()]).map(|it| (it.clone(), fs::read(it).ok()));
        let mut check = toolchain.cargo("update", selection);
        check.args(["--workspace", "--locked", "--offline"]);
        Some(Self { path, original, manifests: manifests.collect(), check })
    }
}

impl Drop for LockfileGuard {
    // A failure leaves what the user's own build would have left, which is no reason to stop.
    fn drop(&mut self) {
        let Some(changed) = fs::read(&self.path).ok().filter(|now| Some(now) != self.original.as_ref())
        else {
            return;
        };
        let Some(original) = &self.original else { return drop(fs::remove_file(&self.path)) };
        let is_edited = self.manifests.iter().any(|(file, before)| fs::read(file).ok() != *before);
        // If the original needs no update, then it was not our build that changed it.
        if !is_edited
            && files::write_atomically(&self.path, original).is_ok()
            && output_of(&mut self.check).is_ok()
        {
            let _ = files::write_atomically(&self.path, &changed);
        }
    }
}
