//! Whether two builds can be compared, and the differences between them that the reader should know of.

use super::DiffError;
use crate::model::{Artifact, Batch, Source};

pub(super) fn check(base: &Batch, new: &Batch) -> Result<(), DiffError> {
    // Only a build that was just made knows its manifest, and only there can a flag mend the mismatch.
    let is_built_now = new.artifacts.iter().any(|artifact| artifact.manifest.is_some());
    let mismatch = |what, base: &str, new: &str| {
        let remedy = if is_built_now {
            format!("pass `--{what} {base}`, or use another baseline")
        } else {
            format!("compare two builds of one {what}")
        };
        Err(DiffError::Mismatch { what, base: base.to_owned(), new: new.to_owned(), remedy })
    };
    let profiles = base.profile.as_ref().zip(new.profile.as_ref());
    // A file shows its architecture, but not the rest of its target triple.
    let same_target = if profiles.is_some() {
        base.target == new.target
    } else {
        instruction_set(&base.target) == instruction_set(&new.target)
    };
    if !same_target && base.source.is_binary() && new.source.is_binary() {
        return mismatch("target", &base.target, &new.target);
    }
    if base.slot_bytes != new.slot_bytes {
        return Err(DiffError::SlotBytes { base: base.slot_bytes, new: new.slot_bytes });
    }
    if let Some((before, after)) = profiles.filter(|(before, after)| before != after) {
        return mismatch("profile", before, after);
    }
    match (base.has_figures(), new.has_figures()) {
        (_, false) => Err(DiffError::NothingMeasured("new build")),
        (false, _) => Err(DiffError::NothingMeasured("baseline")),
        _ => Ok(()),
    }
}

/// As much of a triple as a file tells for sure: `i386` and `i686` are one, as are `armv7` and `armv7a`.
fn instruction_set(target: &str) -> &str {
    match target.split('-').next().unwrap_or_default() {
        "i386" | "i586" | "i686" => "x86",
        "arm64e" => "aarch64",
        "x86_64h" => "x86_64",
        other => ["arm", "riscv32", "riscv64", "wasm32"]
            .into_iter()
            .find(|family| other.starts_with(family))
            .unwrap_or(other),
    }
}

pub(super) fn warnings(base: &Batch, new: &Batch) -> Vec<String> {
    let compilers = base.rustc.as_ref().zip(new.rustc.as_ref()).filter(|(before, after)| before != after);
    let compilers = compilers.map(|(before, after)| {
        format!(
            "the compilers differ: the baseline was built by rustc {before}, the new build by rustc {after}"
        )
    });
    let sources = convention_warning(base.source, new.source)
        .into_iter()
        .chain(new.source.warnings(base.source, &new.target));
    compilers.into_iter().chain(sources).collect()
}

fn convention_warning(base: Source, new: Source) -> Option<String> {
    let [base, new] = [base, new].map(|it| if it == Source::GccCallGraph { Source::Gcc } else { it });
    let has_gcc = [base, new].iter().any(|source| matches!(source, Source::Gcc | Source::GccAndClang));
    // A five-column file does not say whether it counts the return address, so it gets no warning.
    let conventions_differ = base != new && has_gcc && ![base, new].contains(&Source::FiveColumn);
    conventions_differ.then(|| format!("the two sides follow different conventions: the baseline's figures come from {base} and the new ones from {new}, and on x86 only GCC's include the return address"))
}

pub(super) fn feature_warning(base: &Artifact, new: &Artifact) -> Option<String> {
    let (before, after) =
        base.features.as_ref().zip(new.features.as_ref()).filter(|(before, after)| before != after)?;
    Some(format!(
        "the features of `{}` differ: the baseline has [{}], the new build [{}]",
        new.name,
        before.join(", "),
        after.join(", ")
    ))
}
