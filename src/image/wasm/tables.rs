//! The sections of a module that say what `call_indirect` can reach, and where the stack ends.

use wasmparser::{
    ConstExpr, DataKind, DataSectionReader, ElementItems, ElementSectionReader, Operator, Result,
    TypeSectionReader,
};

use crate::digest::digest;

pub(super) fn signatures(section: TypeSectionReader<'_>) -> Result<Vec<u32>> {
    let mut signatures = Vec::new();
    for group in section {
        let hashes = group?.into_types().map(|ty| digest(ty.composite_type.inner.to_string()));
        signatures.extend(hashes.map(|hash| u32::from_str_radix(&hash[..8], 16).unwrap_or_default()));
    }
    Ok(signatures)
}

/// The indices of the functions in any table.
pub(super) fn members(section: ElementSectionReader<'_>) -> Result<Vec<u32>> {
    let mut members = Vec::new();
    for element in section {
        match element?.items {
            ElementItems::Functions(indices) => {
                members.extend(indices.into_iter().collect::<Result<Vec<_>>>()?)
            }
            ElementItems::Expressions(_, expressions) => {
                for expression in expressions {
                    if let Operator::RefFunc { function_index } = expression?.get_operators_reader().read()? {
                        members.push(function_index);
                    }
                }
            }
        }
    }
    Ok(members)
}

/// The lowest address that has data. It is 0 if a segment gets its place only at run time.
pub(super) fn first_data(section: DataSectionReader<'_>) -> Result<u64> {
    section.into_iter().try_fold(u64::MAX, |first, data| {
        Ok(match data?.kind {
            DataKind::Active { offset_expr, .. } => first.min(constant(&offset_expr).unwrap_or(0)),
            DataKind::Passive => 0,
        })
    })
}

pub(super) fn constant(expression: &ConstExpr<'_>) -> Option<u64> {
    match expression.get_operators_reader().read().ok()? {
        Operator::I32Const { value } => Some(value.cast_unsigned().into()),
        Operator::I64Const { value } => Some(value.cast_unsigned()),
        _ => None,
    }
}
