//! Finds the functions of a library that no measured file has code for.

mod declared;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use cargo_metadata::Package;

use self::declared::Declared;
use super::records;
use crate::build::BuiltArtifact;
use crate::model::{Batch, Origin, Unseen};
use crate::name;

/// Sets `unseen` for each library of the batch that is measured without a program that uses it.
pub(super) fn mark_unseen(batch: &mut Batch, built: &[BuiltArtifact], packages: &[Package]) {
    let package_of =
        |artifact: &BuiltArtifact| packages.iter().find(|it| it.manifest_path == artifact.manifest);
    let (libraries, programs): (Vec<_>, Vec<_>) = built.iter().partition(|artifact| artifact.is_rlib);
    let mut measured = None;
    for library in libraries {
        let Some(package) = package_of(library) else { continue };
        // A program can inline all that it takes from the library, so a missing name says nothing there.
        let uses_library = |user: &Package| {
            user.id == package.id || user.dependencies.iter().any(|it| it.name == package.name.as_str())
        };
        if programs.iter().filter_map(|program| package_of(program)).any(uses_library) {
            continue;
        }
        let measured = measured.get_or_insert_with(|| measured_names(batch));
        let unseen = unseen(&declared_in(&library.file, package), measured);
        if let Some(artifact) = batch.artifacts.iter_mut().find(|it| it.name == library.name) {
            artifact.unseen = unseen;
        }
    }
}

/// The functions in the files that the compiler read for `rlib`, which leaves out modules that are turned off.
fn declared_in(rlib: &Path, package: &Package) -> Vec<Declared> {
    let root = package.targets.iter().find(|target| target.is_lib() || target.is_rlib());
    let Some(folder) = root.and_then(|target| target.src_path.parent()) else { return Vec::new() };
    // Cargo's list also has the sources of the library's path dependencies.
    let files = records::prerequisites(&fs::read_to_string(rlib.with_extension("d")).unwrap_or_default());
    let sources = files.iter().filter(|file| file.ends_with(".rs") && Path::new(file).starts_with(folder));
    sources
        .filter_map(|file| fs::read_to_string(file).ok())
        .flat_map(|text| declared::functions(&text))
        .collect()
}

/// The last segment of the name of each of the workspace's functions that has machine code.
fn measured_names(batch: &Batch) -> BTreeSet<String> {
    let own = batch.functions().map(|(_, function)| function).filter(|it| it.origin == Origin::Workspace);
    own.flat_map(|function| function.names())
        .map(|name| name::last_segment(name::without_closures(&name::without_generics(name))).to_owned())
        .collect()
}

fn unseen(declared: &[Declared], measured: &BTreeSet<String>) -> Option<Unseen> {
    let is_compiled = |function: &&Declared| !function.may_lack_code || measured.contains(&function.name);
    // What a compiled function calls is compiled too, though it may be inlined and so lose its name.
    let called: BTreeSet<_> =
        declared.iter().filter(is_compiled).flat_map(|function| &function.mentions).collect();
    let unseen: Vec<_> =
        declared.iter().filter(|it| !is_compiled(it) && !called.contains(&it.name)).collect();
    let longest = unseen.iter().max_by_key(|function| function.tokens)?;
    let unseen_tokens: usize = unseen.iter().map(|function| function.tokens).sum();
    let all_tokens: usize = declared.iter().map(|function| function.tokens).sum();
    Some(Unseen {
        functions: unseen.len(),
        declared: declared.len(),
        percent: (100 * unseen_tokens).checked_div(all_tokens)?,
        longest: longest.name.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generic_function_is_seen_if_it_has_code_or_a_compiled_function_calls_it() {
        let declared = declared::functions(
            "fn plain() { inlined(1); }
            fn inlined<T>(_: T) {}
            pub fn kept<T>(_: T) {}
            pub fn open<T>(it: T) { helper(it); }
            fn helper<T>(_: T) {}",
        );
        let unseen = unseen(&declared, &BTreeSet::from(["kept".to_owned()])).unwrap();
        assert_eq!((unseen.functions, unseen.declared, unseen.longest.as_str()), (2, 5, "open"));
    }
}
