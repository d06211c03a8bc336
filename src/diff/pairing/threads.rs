//! Pairs the roots of threads and tasks by what they run, since their functions share a few of std's names.

use std::collections::{BTreeMap, BTreeSet};

use super::{Candidates, Pairing};
use crate::model::stack::AskedSize;
use crate::model::{Artifact, FunctionId, Origin};
use crate::runtime::{self, started};
use crate::units::Bytes;

/// What a root has in common with itself in another build. A comparison may leave out some of it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Marks<'a> {
    function: &'a str,
    name: &'a str,
    spawner: Option<&'a str>,
    sizes: Vec<AskedSize>,
    /// The names of the nearest functions that it calls outside std and its runtime.
    callees: BTreeSet<&'a str>,
    /// The frames of the root and of the nearest functions below it.
    frames: Vec<Option<Bytes>>,
}

/// The ways to compare two roots, the surest first. Each blanks the marks that one kind of edit changes, and gives
/// `None` if the marks that are left say too little.
const COMPARISONS: [for<'a> fn(Marks<'a>) -> Option<Marks<'a>>; 7] = [
    |marks| Some(marks),
    |marks| Some(Marks { name: "", spawner: None, ..marks }),
    |marks| Some(Marks { frames: Vec::new(), ..marks }),
    |Marks { spawner, sizes, .. }| {
        let is_stated = sizes.iter().any(|size| matches!(size, AskedSize::Bytes(_)));
        is_stated.then(|| Marks { spawner, sizes, ..Marks::default() })
    },
    |Marks { name, callees, .. }| Some(Marks { name, callees, ..Marks::default() }),
    |Marks { name, sizes, .. }| Some(Marks { name, sizes, ..Marks::default() }),
    |Marks { name, .. }| Some(Marks { name, ..Marks::default() }),
];

impl Pairing<'_> {
    pub(super) fn pair_threads(&mut self, artifacts: [&Artifact; 2]) {
        let all = |side: usize| started::all(artifacts[side], &runtime::roots(artifacts[side]));
        let started: [_; 2] = rayon::join(|| all(0), || all(1)).into();
        let roots = [0, 1].map(|side| {
            Vec::from_iter(
                started[side].iter().map(|(&root, started)| (root, marks(artifacts[side], root, started))),
            )
        });
        for (rank, compared) in COMPARISONS.into_iter().enumerate() {
            let mut groups = BTreeMap::<_, Candidates>::new();
            for (side, roots) in roots.iter().enumerate() {
                let is_left = |id| if side == 0 { self.is_removed(id) } else { self.partner(id).is_none() };
                let left = roots.iter().filter(|(root, _)| is_left(*root));
                for (root, key) in left.filter_map(|(root, marks)| Some((*root, compared(marks.clone())?))) {
                    groups.entry(key).or_default()[side].push(root);
                }
            }
            // Roots that agree in every mark may pair in any order. So may the roots of one task, which has one for
            // each scheduler. Otherwise a match must be the only one on both sides.
            for [base, new] in groups.into_values() {
                let is_one_task = || base.len() == new.len() && started[1][&new[0]].future.is_some();
                if rank == 0 || (base.len(), new.len()) == (1, 1) || is_one_task() {
                    let pairs = Vec::from_iter(base.into_iter().zip(new));
                    pairs.into_iter().for_each(|(base, new)| self.pair_roots(base, new));
                }
            }
        }
    }

    /// Functions of different names are left to the other rules, since each may have a namesake.
    fn pair_roots(&mut self, base: FunctionId, new: FunctionId) {
        if self.base[base].name == self.new[new].name {
            self.pair(base, new);
        }
    }
}

fn marks<'a>(artifact: &'a Artifact, root: FunctionId, started: &'a started::Started) -> Marks<'a> {
    let functions = &artifact.functions;
    let is_wrapper = |id: FunctionId| {
        let function = &functions[id];
        let is_of_runtime =
            function.origin != Origin::Workspace && function.crate_name == functions[root].crate_name;
        id == root || function.origin == Origin::Std || is_of_runtime
    };
    let below = started::search([root], |id| functions[id].callees().filter(move |_| is_wrapper(id)));
    Marks {
        function: &functions[root].name,
        name: &started.name,
        spawner: started.spawner.map(|id| &*functions[id].name),
        sizes: started.sizes.iter().copied().collect(),
        callees: below.iter().filter(|&&id| !is_wrapper(id)).map(|&id| &*functions[id].name).collect(),
        frames: below.iter().map(|&id| functions[id].frame.bytes()).collect(),
    }
}
