//! The batch file: versioned JSON, one function a line, with nothing that changes between builds.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::firmware::Mark;
use super::pointer::{Doubt, Entry, Format1Pointer, Linkage, TakenAddress, Through};
use super::stack::{AskedSize, TaskStack};
use super::types::PointerType;
use super::{
    Artifact, Batch, Call, Callee, Certainty, Details, Frame, Function, FunctionId, Mangling, Origin, Source,
};
use crate::spills::Spills;
use crate::units::Bytes;

/// Format 2 has taken addresses where format 1 has conclusions from them.
const FORMAT: u64 = 2;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SavedError {
    #[error("it is not a whole batch ({0}); write it again with `cargo frame-diff save`")]
    Json(#[from] serde_json::Error),
    #[error("it has format {0}, and this version reads formats up to {FORMAT}; upgrade cargo-frame-diff")]
    Newer(u64),
    #[error("{0}; write it again with `cargo frame-diff save`")]
    Inconsistent(String),
}

#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Serialize, Deserialize)]
struct File<'a> {
    format: u64,
    target: Cow<'a, str>,
    slot_bytes: u8,
    profile: Option<String>,
    rustc: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    source: Source,
    #[serde(default)]
    artifacts: Vec<ArtifactRow<'a>>,
    #[serde(skip_serializing, borrow)]
    functions: Vec<Row<'a>>,
}

#[derive(Default, Serialize, Deserialize)]
struct ArtifactRow<'a> {
    name: Cow<'a, str>,
    features: Option<Vec<String>>,
    #[serde(flatten)]
    linkage: Linkage,
    /// The taken addresses of imports. All others are in the rows of their functions. Format 1 has no such list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    addresses: Option<Vec<AddressRow<'a>>>,
}

#[derive(Serialize, Deserialize)]
struct Row<'a> {
    #[serde(borrow)]
    artifact: Cow<'a, str>,
    name: Cow<'a, str>,
    bytes: Option<Bytes>,
    certainty: Certainty,
    #[serde(default, skip_serializing_if = "is_default")]
    red_zone: Bytes,
    #[serde(default, skip_serializing_if = "is_default")]
    code_size: Option<Bytes>,
    #[serde(default, skip_serializing_if = "is_default")]
    spills: Option<Spills>,
    #[serde(default, rename = "crate", skip_serializing_if = "is_default")]
    crate_name: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    unit: Option<Cow<'a, str>>,
    #[serde(default)]
    origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    aliases: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "is_default")]
    entry: Option<Entry>,
    #[serde(default, skip_serializing_if = "is_default")]
    more_vectors: u16,
    #[serde(default, skip_serializing_if = "is_default")]
    priorities: Cow<'a, [u8]>,
    #[serde(default, skip_serializing_if = "is_default")]
    marks: Cow<'a, [Mark]>,
    #[serde(default, skip_serializing_if = "is_default")]
    tasks: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "is_default")]
    moves_vectors: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    no_format_args: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    no_writer: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    stored_traits: Cow<'a, [PointerType]>,
    #[serde(default, skip_serializing_if = "is_default")]
    mangling: Mangling,
    #[serde(default, skip_serializing_if = "is_default")]
    thread_stacks: Cow<'a, [AskedSize]>,
    #[serde(default, skip_serializing_if = "is_default")]
    task_stacks: Cow<'a, [TaskStack]>,
    #[serde(default, skip_serializing_if = "is_default")]
    instance_of: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pointers: Cow<'a, [Format1Pointer]>,
    #[serde(default, skip_serializing_if = "is_default")]
    scope: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", borrow)]
    calls: Vec<CallRow<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    always_calls: Vec<Cow<'a, str>>,
    /// The function's own taken address, and those of the vtables in which it is the first function.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    addresses: Vec<AddressRow<'a>>,
}

/// A call with neither `to` nor `import` is indirect.
#[derive(Default, Serialize, Deserialize)]
struct CallRow<'a> {
    #[serde(default, skip_serializing_if = "is_default", borrow)]
    to: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    import: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    through: Through,
    offset: Bytes,
    #[serde(default, skip_serializing_if = "is_default")]
    tail: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    types: Option<Arc<[PointerType]>>,
    #[serde(default, skip_serializing_if = "is_default")]
    merged_types: Option<Arc<[PointerType]>>,
    #[serde(default, skip_serializing_if = "is_default")]
    doubt: Doubt,
}

#[derive(Serialize, Deserialize)]
struct AddressRow<'a> {
    #[serde(default, skip_serializing_if = "is_default")]
    functions: Vec<(Through, Cow<'a, str>)>,
    #[serde(default, skip_serializing_if = "is_default")]
    import: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    taken_by: Vec<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    in_data: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    words: Cow<'a, [u32]>,
    #[serde(default, skip_serializing_if = "is_default")]
    may_be_merged: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    may_be_spill: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    only_method: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    types: Cow<'a, [PointerType]>,
    #[serde(default, skip_serializing_if = "is_default")]
    merged_types: Option<Cow<'a, [PointerType]>>,
    #[serde(default, skip_serializing_if = "is_default")]
    traced: bool,
}

/// The id of each function of an artifact, by its label.
struct Ids<'a>(FxHashMap<Cow<'a, str>, FunctionId>);

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Each name, with `#n` after its second and later uses.
pub(crate) fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Cow<'a, str>> {
    let mut uses = FxHashMap::<&str, usize>::default();
    let label = |name| match uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
        1 => Cow::Borrowed(name),
        count => Cow::Owned(format!("{name}#{count}")),
    };
    names.map(label).collect()
}

pub(crate) fn write(batch: &Batch) -> Result<String, serde_json::Error> {
    let names = batch.artifacts.iter().map(|it| it.functions.iter().map(|function| function.name.as_str()));
    let labels: Vec<_> = names.map(numbered).collect();
    let (mut artifacts, mut lines) = (Vec::new(), Vec::new());
    for (artifact, labels) in batch.artifacts.iter().zip(&labels) {
        let mut rows: Vec<_> =
            artifact.functions.iter().map(|it| Row::of(it, &artifact.name, labels)).collect();
        let mut of_imports = Vec::new();
        for address in artifact.addresses() {
            let list = address.functions.first().map_or(&mut of_imports, |&(_, id)| &mut rows[id].addresses);
            list.push(AddressRow::of(address, labels));
        }
        lines.extend(rows.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?);
        artifacts.push(ArtifactRow {
            name: (&artifact.name).into(),
            features: artifact.features.clone(),
            linkage: Linkage { addresses: None, ..artifact.linkage.clone() },
            addresses: artifact.linkage.addresses.as_ref().map(|_| of_imports),
        });
    }
    let mut head = serde_json::to_string(&File {
        // A batch that needs nothing of the newer format stays open to older releases.
        format: if artifacts.iter().any(|artifact| artifact.addresses.is_some()) { FORMAT } else { 1 },
        target: (&batch.target).into(),
        slot_bytes: batch.slot_bytes,
        profile: batch.profile.clone(),
        rustc: batch.rustc.clone(),
        source: batch.source,
        artifacts,
        functions: Vec::new(),
    })?;
    // Reopens the object, to add the list with a line for each function.
    head.pop();
    Ok(format!("{head},\"functions\":[\n{}\n]}}\n", lines.join(",\n")))
}

pub(crate) fn read(text: &str) -> Result<Batch, SavedError> {
    super::nesting::check(text)?;
    let parsed = serde_json::from_str::<File<'_>>(text);
    // A newer file need not parse as this version's, so its number is read by itself.
    let format = parsed
        .as_ref()
        .map(|file| file.format)
        .or_else(|_| serde_json::from_str::<Version>(text).map(|version| version.format));
    if let Some(newer) = format.ok().filter(|&format| format > FORMAT) {
        return Err(SavedError::Newer(newer));
    }
    let file = parsed?;
    if file.slot_bytes == 0 {
        return Err(SavedError::Inconsistent("`slot_bytes` is 0".to_owned()));
    }

    let mut rows = BTreeMap::<_, Vec<_>>::new();
    file.functions.into_iter().for_each(|row| rows.entry(row.artifact.clone()).or_default().push(row));
    let mut listed: FxHashMap<_, _> = file.artifacts.into_iter().map(|row| (row.name.clone(), row)).collect();
    if let Some(name) = rows.keys().find(|name| !listed.is_empty() && !listed.contains_key(*name)) {
        return Err(SavedError::Inconsistent(format!(
            "a function is in `{name}`, which `artifacts` does not list"
        )));
    }
    for name in listed.keys() {
        rows.entry(name.clone()).or_default();
    }
    let artifacts = rows.into_iter().map(|(name, functions)| {
        let ArtifactRow { features, mut linkage, addresses, .. } = listed.remove(&name).unwrap_or_default();
        let labels = numbered(functions.iter().map(|row| &*row.name));
        let ids = Ids(labels.into_iter().zip(FunctionId::all(functions.len())).collect());
        if let Some(of_imports) = addresses {
            let all = of_imports.iter().chain(functions.iter().flat_map(|row| &row.addresses));
            linkage.addresses = Some(all.map(|row| row.to_address(&ids)).collect::<Result<_, _>>()?);
        }
        let functions = functions.iter().map(|row| row.to_function(&ids)).collect::<Result<_, _>>()?;
        Ok(Artifact { features, ..Artifact::linked(name.into_owned(), functions, linkage) })
    });
    Ok(Batch {
        target: file.target.into_owned(),
        slot_bytes: file.slot_bytes,
        profile: file.profile,
        rustc: file.rustc,
        source: file.source,
        skipped: Vec::new(),
        artifacts: artifacts.collect::<Result<_, SavedError>>()?,
    })
}

impl Ids<'_> {
    fn of(&self, label: &str) -> Result<FunctionId, SavedError> {
        let missing =
            || SavedError::Inconsistent(format!("it refers to `{label}`, which is not in the file"));
        self.0.get(label).copied().ok_or_else(missing)
    }
}

impl<'a> AddressRow<'a> {
    fn of(address: &'a TakenAddress, labels: &'a [Cow<'a, str>]) -> Self {
        let label = |id: FunctionId| Cow::from(&*labels[id]);
        Self {
            functions: address.functions.iter().map(|&(through, id)| (through, label(id))).collect(),
            import: address.import.as_deref().map(Cow::from),
            taken_by: address.takers.iter().copied().map(label).collect(),
            in_data: address.is_in_data,
            words: (&address.words).into(),
            may_be_merged: address.may_be_merged,
            may_be_spill: address.may_be_spill,
            only_method: address.is_only_method,
            types: (&address.types).into(),
            merged_types: address.merged_types.as_deref().map(Cow::from),
            traced: address.is_traced,
        }
    }

    fn to_address(&self, ids: &Ids<'_>) -> Result<TakenAddress, SavedError> {
        let functions = self.functions.iter().map(|(through, label)| Ok((*through, ids.of(label)?)));
        Ok(TakenAddress {
            functions: functions.collect::<Result<_, SavedError>>()?,
            import: self.import.as_deref().map(str::to_owned),
            takers: self.taken_by.iter().map(|label| ids.of(label)).collect::<Result<_, _>>()?,
            is_in_data: self.in_data,
            words: self.words.to_vec(),
            may_be_merged: self.may_be_merged,
            may_be_spill: self.may_be_spill,
            is_only_method: self.only_method,
            types: self.types.to_vec(),
            merged_types: self.merged_types.as_deref().map(Vec::from),
            is_traced: self.traced,
        })
    }
}

impl<'a> Row<'a> {
    fn of(function: &'a Function, artifact: &'a str, labels: &'a [Cow<'a, str>]) -> Self {
        let calls = function.calls.iter().map(|call| {
            let row = CallRow {
                offset: call.offset,
                tail: call.is_tail,
                types: call.types.clone(),
                merged_types: call.merged_types.clone(),
                doubt: call.doubt,
                ..CallRow::default()
            };
            match &call.callee {
                Callee::Function(index) => CallRow { to: Some(Cow::from(&*labels[*index])), ..row },
                Callee::Import(name) => CallRow { import: Some(name.into()), ..row },
                Callee::Indirect(through) => CallRow { through: *through, ..row },
            }
        });
        Self {
            artifact: artifact.into(),
            name: (&function.name).into(),
            bytes: function.frame.bytes(),
            certainty: function.frame.certainty(),
            red_zone: function.red_zone,
            code_size: function.code_size,
            spills: function.spills,
            crate_name: function.crate_name.as_deref().map(Cow::from),
            unit: function.unit.as_deref().map(Cow::from),
            origin: function.origin,
            aliases: (&function.aliases).into(),
            entry: function.entry,
            more_vectors: function.more_vectors,
            priorities: (&function.priorities).into(),
            marks: (&function.marks).into(),
            tasks: (&function.tasks).into(),
            moves_vectors: function.moves_vectors,
            no_format_args: function.is_handed_no_arguments,
            no_writer: function.is_handed_no_writer,
            stored_traits: (&function.stored_traits).into(),
            mangling: function.mangling,
            thread_stacks: (&function.thread_stacks).into(),
            task_stacks: (&function.task_stacks).into(),
            instance_of: function.instance_of.as_deref().map(Cow::from),
            pointers: (&function.format_1.0).into(),
            scope: function.format_1.1.as_deref().map(Cow::from),
            calls: calls.collect(),
            always_calls: function.always_calls.iter().map(|&id| Cow::from(&*labels[id])).collect(),
            addresses: Vec::new(),
        }
    }

    fn to_function(&self, ids: &Ids<'_>) -> Result<Function, SavedError> {
        let inconsistent = |problem: &str| SavedError::Inconsistent(format!("`{}` {problem}", self.name));
        let frame = Frame::from_parts(self.bytes, self.certainty)
            .ok_or_else(|| inconsistent("has `bytes` that do not fit its `certainty`"))?;
        let calls = self.calls.iter().map(|call| {
            let callee = match (&call.to, &call.import) {
                (Some(label), _) => Callee::Function(ids.of(label)?),
                (None, Some(name)) => Callee::Import(name.to_string()),
                (None, None) => Callee::Indirect(call.through),
            };
            Ok(Call {
                types: call.types.clone(),
                merged_types: call.merged_types.clone(),
                doubt: call.doubt,
                ..Call::new(callee, call.offset, call.tail)
            })
        });
        let details = Details {
            aliases: self.aliases.to_vec(),
            entry: self.entry,
            more_vectors: self.more_vectors,
            priorities: self.priorities.to_vec(),
            marks: self.marks.to_vec(),
            tasks: self.tasks.to_vec(),
            moves_vectors: self.moves_vectors,
            is_handed_no_arguments: self.no_format_args,
            is_handed_no_writer: self.no_writer,
            stored_traits: self.stored_traits.to_vec(),
            mangling: self.mangling,
            thread_stacks: self.thread_stacks.to_vec(),
            task_stacks: self.task_stacks.to_vec(),
            instance_of: self.instance_of.as_deref().map(str::to_owned),
            format_1: (self.pointers.to_vec(), self.scope.as_deref().map(str::to_owned)),
            crate_name: self.crate_name.as_deref().map(str::to_owned),
            unit: self.unit.as_deref().map(str::to_owned),
            origin: self.origin,
            red_zone: self.red_zone,
            code_size: self.code_size,
            spills: self.spills,
            calls: calls.collect::<Result<_, SavedError>>()?,
            always_calls: self.always_calls.iter().map(|label| ids.of(label)).collect::<Result<_, _>>()?,
            ..Details::default()
        };
        Ok(Function::with_details(self.name.to_string(), frame, details))
    }
}
