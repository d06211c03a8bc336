//! Finds the DWARF of a linked Mach-O file, which never holds its own.

use object::read::archive::ArchiveFile;
use object::{File, Object, ObjectMapEntry, ObjectMapFile, ObjectSymbol, SymbolKind};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::moves::Linked;
use super::universal::slices;
use crate::image::dwarf::{Placing, Sections};
use crate::image::named_files;
use crate::image::placed::PlacedObject;
use crate::location::Location;

type Lines = Vec<(u64, Location)>;

/// Reads the `.dSYM` bundle beside the file, if it is of the same build.
pub(super) fn with_bundle<T>(object: &PlacedObject<'_>, read: impl Fn(&PlacedObject<'_>) -> T) -> Option<T> {
    let uuid = object.file.mach_uuid().ok()??;
    let mut folder = object.sidecars.binary.clone().into_os_string();
    folder.push(".dSYM/Contents/Resources/DWARF");
    std::fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        let data = named_files::map(&entry.path())?.ok()?;
        let mut files = slices(&data).ok()?.into_iter().filter_map(|slice| File::parse(slice.data).ok());
        let file = files.find(|file| file.mach_uuid() == Ok(Some(uuid)))?;
        Some(read(&PlacedObject::new(file, object.container, object.sidecars)))
    })
}

/// Reads the lines from the object files that the linker recorded, where cargo leaves debug info by default.
pub(super) fn in_recorded_objects(object: &PlacedObject<'_>) -> Lines {
    let map = object.file.object_map();
    let mut by_object = FxHashMap::<_, Vec<_>>::default();
    for function in map.symbols() {
        by_object.entry(function.object_index()).or_default().push(function);
    }
    by_object
        .into_par_iter()
        .filter_map(|(index, functions)| {
            with_object(map.objects().get(index)?, object, |recorded| in_object(recorded, &functions))
        })
        .flatten_iter()
        .collect()
}

/// The object files are preferred to a `.dSYM` bundle, since a bundle leaves out the variables that name vtables. The
/// sections are copied, since each file is closed again at once.
pub(super) fn sections(object: &PlacedObject<'_>, stored: &[(u64, u64)]) -> Vec<Sections<'static>> {
    let copy = |file: &PlacedObject<'_>| {
        Sections::load(true, |name| Some(file.debug_section(name)?.into_owned().into()))
    };
    let map = object.file.object_map();
    let linked = Linked::new(&object.file, &map, stored);
    let of_object = |(index, source)| {
        with_object(source, object, |recorded| {
            let mut sections = copy(recorded);
            sections.placing = Placing::Moved(linked.moves(&recorded.file, index));
            Some(sections)
        })
    };
    let recorded: Vec<_> = map.objects().par_iter().enumerate().filter_map(of_object).collect();
    let is_whole = !recorded.is_empty() && recorded.len() == map.objects().len();
    let bundle = if is_whole { None } else { with_bundle(object, copy) };
    bundle.map_or(recorded, |bundle| vec![bundle])
}

fn with_object<T>(
    source: &ObjectMapFile<'_>,
    linked: &PlacedObject<'_>,
    read: impl FnOnce(&PlacedObject<'_>) -> Option<T>,
) -> Option<T> {
    let contents =
        named_files::map(named_files::recorded_path(str::from_utf8(source.path()).ok()?)?)?.ok()?;
    let mut data = &contents[..];
    if let Some(name) = source.member() {
        let mut members = ArchiveFile::parse(data).ok()?.members().map_while(Result::ok);
        data = members.find(|member| member.name() == name)?.data(data).ok()?;
    }
    read(&PlacedObject::new(File::parse(data).ok()?, linked.container, linked.sidecars))
}

fn in_object(object: &PlacedObject<'_>, functions: &[&ObjectMapEntry<'_>]) -> Option<Lines> {
    let linked: FxHashMap<_, _> =
        functions.iter().map(|function| (function.name(), function.address())).collect();
    let symbols = object.file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let moves: Vec<_> = symbols
        .filter_map(|symbol| Some((symbol.address(), linked.get(symbol.name_bytes().ok()?).copied())))
        .collect();
    let mut entries: Vec<_> = moves.iter().map(|&(entry, _)| entry).collect();
    entries.sort_unstable();
    let kept: FxHashMap<_, _> =
        moves.into_iter().filter_map(|(entry, moved)| Some((entry, moved?))).collect();
    let lines = object.dwarf_lines(&entries).into_iter();
    Some(lines.filter_map(|(entry, line)| Some((*kept.get(&entry)?, line))).collect())
}
