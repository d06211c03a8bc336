//! The size of each task's future, from the type in which its runtime keeps it.

use std::collections::BTreeSet;

use super::DebugInfo;
use super::index::Node;
use crate::model::Function;
use crate::model::firmware::TaskFuture;
use crate::name;
use crate::runtime::rust_std::values::PIN;
use crate::units::Bytes;

impl DebugInfo<'_> {
    /// The future of each task in the program, sorted.
    pub fn task_futures(&self) -> Vec<TaskFuture> {
        let holders =
            self.0.iter().flat_map(|index| index.task_holders.iter().filter_map(|&it| index.node_at(it)));
        Vec::from_iter(BTreeSet::from_iter(holders.filter_map(|holder| future_in(&holder))))
    }

    /// The size of the type that an instance of a generic function was made for.
    pub fn first_type_argument_bytes(&self, function: &Function) -> Option<Bytes> {
        let argument = self.find(function)?.forms().find_map(|form| first_type_argument(&form))?;
        argument.number(gimli::DW_AT_byte_size).map(Bytes)
    }
}

fn future_in(holder: &Node<'_, '_>) -> Option<TaskFuture> {
    let (name, held) = (holder.name()?, first_type_argument(holder)?);
    // A runtime boxes a large future. The size to report is still the future's, and not the pointer's.
    let boxed = || first_type_argument(&held).filter(|_| held.name().is_some_and(|it| it.starts_with(PIN)));
    let future = boxed().and_then(|pointer| pointer.type_node()).unwrap_or(held);
    let last_argument = name.strip_suffix('>')?.rsplit(", ").next()?;
    Some(TaskFuture {
        type_name: name::respell_type(name::first_argument(name)?),
        bytes: Bytes(future.number(gimli::DW_AT_byte_size)?),
        stored_bytes: Bytes(holder.number(gimli::DW_AT_byte_size)?),
        copies: last_argument.parse().ok(),
    })
}

fn first_type_argument<'a, 'data>(generic: &Node<'a, 'data>) -> Option<Node<'a, 'data>> {
    generic.children(gimli::DW_TAG_template_type_parameter).next()?.type_node()
}
