//! Tells whether what cargo reused in a shared target folder was built from this checkout.
//!
//! Cargo knows a workspace's packages by relative paths and file times, so it takes another
//! checkout's newer output for this one's.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::build::Built;
use crate::digest::digest;
use crate::files;

/// Whether each file that cargo reused is listed in `record`, as one that an earlier build of this checkout made.
/// Then rewrites `record` with the files of this build that are known to be this checkout's.
pub(super) fn is_from_this_checkout(built: &Built, record: &Path) -> bool {
    let text = fs::read_to_string(record).unwrap_or_default();
    let recorded: BTreeSet<_> = text.lines().collect();
    let stamps = built.local_files.iter().map(|(file, is_reused)| {
        let version = fs::metadata(file).map(|metadata| files::version(&metadata)).ok();
        Some(digest((file, version))).filter(|stamp| !is_reused || recorded.contains(stamp.as_str()))
    });
    let own: Vec<_> = stamps.flatten().collect();
    // Without the record, the next run merely builds in its own folder.
    let _ = files::write_atomically(record, own.join("\n").as_bytes());
    own.len() == built.local_files.len()
}
