//! Finds the machine code of each symbol.

use object::{Architecture, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::super::{Result, compilers_name};

pub struct Function<'a> {
    pub symbol: String,
    pub address: u64,
    pub bytes: &'a [u8],
}

/// A size of 0 means that the file states none.
struct Symbol {
    name: String,
    address: u64,
    size: u64,
}

pub fn functions<'a>(file: &object::File<'a>) -> Result<Vec<Function<'a>>> {
    let mut symbols = symbols(file)?;
    symbols.sort_by_key(|symbol| symbol.address);

    let mut functions = Vec::new();
    for section in file.sections().filter(|section| section.kind() == SectionKind::Text) {
        let range = section.address()..section.address() + section.size();
        for Symbol { name, address, size } in symbols.iter().filter(|symbol| range.contains(&symbol.address))
        {
            let next = symbols.get(symbols.partition_point(|other| other.address <= *address));
            let room = next.map_or(range.end, |next| next.address.min(range.end)) - address;
            let bytes = section.data_range(*address, if *size == 0 { room } else { *size })?;
            functions.push(Function {
                symbol: name.clone(),
                address: *address,
                bytes: bytes.unwrap_or_default(),
            });
        }
    }
    Ok(functions)
}

fn symbols(file: &object::File<'_>) -> Result<Vec<Symbol>> {
    let thumb_bit = u64::from(file.architecture() == Architecture::Arm);
    let mut symbols = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let name = compilers_name(file.format(), symbol.name()?).to_owned();
        symbols.push(Symbol { name, address: symbol.address() & !thumb_bit, size: symbol.size() });
    }
    Ok(symbols)
}
