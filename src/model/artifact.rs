//! The functions of one file, in an order that does not depend on addresses or hashes.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::coverage::Unseen;
use super::function::Function;
use super::id::FunctionId;
use super::pointer::{Linkage, TakenAddress};

/// One file that a build produces.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Artifact {
    pub name: String,
    pub features: Option<Vec<String>>,
    /// Its package's `Cargo.toml`.
    pub manifest: Option<String>,
    /// How much of its source has no machine code. Known only for a library of the working tree. A batch file leaves it
    /// out.
    pub unseen: Option<Unseen>,
    pub linkage: Linkage,
    /// Sorted by name, then largest first.
    pub functions: Vec<Function>,
}

impl Artifact {
    pub fn new(name: String, functions: Vec<Function>) -> Self {
        Self::linked(name, functions, Linkage::default())
    }

    /// Puts the functions in order, and gives every mention of one its new id.
    pub fn linked(name: String, mut functions: Vec<Function>, mut linkage: Linkage) -> Self {
        let mut new_id = vec![FunctionId::new(0); functions.len()];
        order(&functions)
            .into_iter()
            .zip(FunctionId::all(functions.len()))
            .for_each(|(old, new)| new_id[old] = new);
        functions.par_iter_mut().for_each(|function| function.renumber_callees(&new_id));
        if let Some(addresses) = &mut linkage.addresses {
            for address in &mut *addresses {
                let members = address.functions.iter_mut().map(|(_, function)| function);
                members.chain(&mut address.takers).for_each(|id| *id = new_id[*id]);
                address.takers.sort_unstable();
                address.takers.dedup();
            }
            addresses.par_sort_unstable();
            addresses.dedup();
        }
        for place in 0..functions.len() {
            while new_id[place].index() != place {
                let destination = new_id[place].index();
                functions.swap(place, destination);
                new_id.swap(place, destination);
            }
        }
        Self { name, functions, linkage, ..Self::default() }
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = FunctionId> + ExactSizeIterator + Clone + use<> {
        FunctionId::all(self.functions.len())
    }

    /// Whether it has no types from debug info, though they would help: they narrow down calls through pointers, and
    /// name the tasks of firmware.
    pub fn lacks_types(&self) -> bool {
        let has_statics = !self.linkage.statics.is_empty();
        !self.linkage.has_types && (has_statics || self.functions.iter().any(Function::calls_indirectly))
    }

    pub fn addresses(&self) -> &[TakenAddress] {
        self.linkage.addresses.as_deref().unwrap_or_default()
    }
}

/// The indices of the functions: by name, then largest first, then by the names of their callees.
fn order(functions: &[Function]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..functions.len()).collect();
    order.par_sort_by_key(|&index| &functions[index].name);
    // Names are slow to compare, so from here on each name's rank in the sorted order stands for it.
    let mut ranks = vec![0; functions.len()];
    for (rank, namesakes) in order.chunk_by(|&a, &b| functions[a].name == functions[b].name).enumerate() {
        namesakes.iter().for_each(|&index| ranks[index] = rank);
    }
    let among_namesakes = |&index: &usize| {
        let function = &functions[index];
        let mut callees: Vec<_> = function.callees().map(|callee| ranks[callee]).collect();
        callees.sort_unstable();
        (Reverse((function.frame.bytes(), function.code_size)), callees)
    };
    order
        .par_chunk_by_mut(|&a, &b| ranks[a] == ranks[b])
        .for_each(|namesakes| namesakes.sort_by_cached_key(among_namesakes));
    order
}
