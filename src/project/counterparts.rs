//! Finds each measured function again in the rebuild that has its remarks and debug info.

use rustc_hash::{FxHashMap, FxHashSet};

use super::rebuild::Rebuild;
use crate::build::{FunctionRemarks, Remarks};
use crate::diff::{Diff, Sides};
use crate::error::Failure;
use crate::model::{Artifact, Batch, Function};
use crate::name;
use crate::units::Bytes;

/// The function of the rebuild that corresponds to one of the measured build.
#[derive(Clone, Copy)]
pub(super) struct Counterpart<'a> {
    pub function: &'a Function,
    pub artifact: &'a Artifact,
    pub remarks: Option<&'a FunctionRemarks>,
}

/// Pairs the measured build with its rebuild. A function is keyed by the address of its `Function`,
/// since several can have one name.
pub(super) struct Counterparts<'a> {
    measured: &'a Batch,
    rebuild: &'a Rebuild,
    by_measured: FxHashMap<usize, (&'a Artifact, &'a Function)>,
    /// The functions that only the rebuild has, because the measured build inlined them.
    unpaired: FxHashSet<usize>,
    /// The remarks' symbols by function name. A PDB gives a private function a name but no symbol.
    lost_symbols: FxHashMap<String, Vec<String>>,
}

impl<'a> Counterparts<'a> {
    /// The rebuild's flags change the hashes in the symbols, so the two are paired by `Diff`.
    pub fn of(measured: &'a Batch, batch: &'a Batch, rebuild: &'a Rebuild) -> Result<Self, Failure> {
        let (mut by_measured, mut unpaired) = (FxHashMap::default(), FxHashSet::default());
        for entry in Diff::without_moves(measured, batch)?.entries {
            match entry.sides {
                Sides::Both { base, new } => _ = by_measured.insert(address(base), (entry.artifact, new)),
                Sides::Added(function) => _ = unpaired.insert(address(function)),
                Sides::Removed(_) => {}
            }
        }
        let mut lost_symbols = FxHashMap::<_, Vec<_>>::default();
        let remarks = rebuild.artifacts.iter().flat_map(|built| &built.remarks);
        for symbol in remarks.filter(|_| batch.target.ends_with("-msvc")).flat_map(Remarks::symbols) {
            let name = name::without_generics(&name::demangle(symbol).name).into_owned();
            lost_symbols.entry(name).or_default().push(symbol.clone());
        }
        Ok(Self { measured, rebuild, by_measured, unpaired, lost_symbols })
    }

    pub fn get(&self, measured: &Function) -> Option<Counterpart<'a>> {
        self.by_measured
            .get(&address(measured))
            .map(|&(artifact, function)| self.counterpart(artifact, function))
    }

    /// The function to explain in place of `measured`, where debug info changed what is inlined: a callee
    /// that only the rebuild has and that holds most of the frame, or the caller that took the frame in.
    pub fn stand_in(&self, measured: &Function) -> Option<Counterpart<'a>> {
        let distance = |function: &Function| bytes(function).0.abs_diff(bytes(measured).0);
        let Some(counterpart) = self.get(measured) else {
            let has_grown =
                |caller| self.get(caller).filter(|counterpart| bytes(counterpart.function) > bytes(caller));
            return self
                .callers(measured)
                .filter_map(has_grown)
                .min_by_key(|counterpart| distance(counterpart.function));
        };
        if bytes(counterpart.function) + bytes(counterpart.function) >= bytes(measured) {
            return None;
        }
        let (mut reached, mut waiting) = (FxHashSet::default(), vec![counterpart.function]);
        let mut nearest = counterpart.function;
        while let Some(function) = waiting.pop() {
            nearest = std::cmp::min_by_key(nearest, function, |function| distance(function));
            let callees = function.callees().map(|index| &counterpart.artifact.functions[index]);
            waiting.extend(
                callees.filter(|it| self.unpaired.contains(&address(it)) && reached.insert(address(it))),
            );
        }
        (address(nearest) != address(counterpart.function))
            .then(|| self.counterpart(counterpart.artifact, nearest))
    }

    fn callers(&self, callee: &Function) -> impl Iterator<Item = &'a Function> {
        let calls_it = move |(artifact, caller): &(&Artifact, &Function)| {
            caller.callees().any(|index| address(&artifact.functions[index]) == address(callee))
        };
        self.measured.functions().filter(calls_it).map(|(_, caller)| caller)
    }

    fn counterpart(&self, artifact: &'a Artifact, function: &'a Function) -> Counterpart<'a> {
        let built = self.rebuild.artifacts.iter().find(|built| built.name == artifact.name);
        let of = |symbols| built?.remarks.as_ref()?.of(symbols, bytes(function));
        let remarks = of(&function.symbols)
            .or_else(|| of(self.lost_symbols.get(&*name::without_generics(&function.name))?));
        Counterpart { function, artifact, remarks }
    }
}

fn address(function: &Function) -> usize {
    std::ptr::from_ref(function).addr()
}

fn bytes(function: &Function) -> Bytes {
    function.frame.bytes().unwrap_or_default()
}
