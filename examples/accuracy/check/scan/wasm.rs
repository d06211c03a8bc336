//! What the compiler's figure leaves out in wasm: only the padding of an aligned frame.

use wasmparser::{FunctionBody, KnownCustom, Name, Operator, Parser, Payload, TypeRef};

use super::super::Result;
use super::{Uncounted, most_padding};

/// A prologue is not longer than this many instructions.
const PROLOGUE_LENGTH: usize = 20;

pub fn uncounted(module: &[u8]) -> Result<Vec<(String, Uncounted)>> {
    // By function index, in which imports come first.
    let mut paddings = Vec::new();
    let mut found = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    paddings.extend(matches!(import?.ty, TypeRef::Func(_)).then_some(0));
                }
            }
            Payload::CodeSectionEntry(body) => paddings.push(padding(&body)?),
            Payload::CustomSection(section) => {
                let KnownCustom::Name(subsections) = section.as_known() else { continue };
                for subsection in subsections {
                    let Name::Function(names) = subsection? else { continue };
                    for naming in names {
                        let naming = naming?;
                        let padding = paddings[naming.index as usize];
                        found.push((naming.name.to_owned(), Uncounted { padding, ..Uncounted::default() }));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(found)
}

/// Looks for `i32.sub; i32.const -N; i32.and` in a prologue.
fn padding(body: &FunctionBody<'_>) -> Result<u64> {
    let operators = body.get_operators_reader()?.into_iter().take(PROLOGUE_LENGTH);
    let mut prologue = operators.collect::<wasmparser::Result<Vec<_>>>()?;
    if !matches!(prologue.first(), Some(Operator::GlobalGet { .. })) {
        return Ok(0);
    }
    prologue.retain(|operator| {
        !matches!(operator, Operator::LocalGet { .. } | Operator::LocalSet { .. } | Operator::LocalTee { .. })
    });
    Ok(most_padding(prologue.windows(3).filter_map(|window| match window {
        [Operator::I32Sub, Operator::I32Const { value }, Operator::I32And] => {
            Some(value.unsigned_abs().into())
        }
        _ => None,
    })))
}
