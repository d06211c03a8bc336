//! What the targets of `fuzz/` run. Each reads one kind of input, and takes it through the later stages.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use object::{Object, ObjectSection};

use crate::build::Remarks;
use crate::diff::Diff;
use crate::files::decode;
use crate::gate::outcome::{Outcome, Verdict};
use crate::gate::rule::Rule;
use crate::gate::settings::Settings;
use crate::measure::Detail;
use crate::model::call_graph::CallGraphs;
use crate::model::five_column::{self, Columns};
use crate::model::folded::Profile;
use crate::model::stack_usage::StackUsage;
use crate::model::{Batch, saved};
use crate::project::input::DEFAULT_SLOT_BYTES;
use crate::project::{binary, input};
use crate::report::screen::Screen;
use crate::report::{classic, depth, github, gitlab, html, json, junit, markdown, sarif, terminal};
use crate::{gate, units::Bytes};

/// Settings that turn on checks which are off by default, so that the fuzzer reaches them.
static STRICT_SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let text = r#"
        max-worsened = "2%"
        max-frame = "4KiB"
        max-depth-growth = 64
        allow = [{ function = "*s", up-to = 512, reason = "a sample" }]
        rule = [{ name = "doubled", expr = "new.bytes > 2 * base.bytes", level = "warn" }]"#;
    Settings::from_config(text, Path::new("strict.toml")).unwrap()
});

/// Fuzzes the reading of a binary of any container, with its debug info.
/// A PDB is looked for beside `file`.
pub fn binary(data: &[u8], file: &Path) {
    let Ok(batch) = binary::measure(data, file, "app".to_owned(), Detail::LinesAndCalls, None) else {
        return;
    };
    let _ = input::debug_info_of(data, file, Path::new("/"), |debug_info| {
        batch.functions().for_each(|(_, function)| drop(debug_info.subprogram(function)));
    });
    show(&batch);
}

/// Fuzzes a decoder, with `data` in place of the start of the code in `sample`, an ELF file.
pub fn code(data: &[u8], sample: &[u8]) {
    let text = object::File::parse(sample).unwrap().section_by_name(".text").unwrap().file_range().unwrap();
    let mut changed = sample.to_vec();
    let code = &mut changed[text.0 as usize..][..text.1 as usize];
    code.iter_mut().zip(data).for_each(|(byte, &new)| *byte = new);
    binary(&changed, Path::new("app"));
}

/// Fuzzes `compare` on two saved batches, with a form feed between them.
pub fn saved_batches(data: &[u8]) {
    sides(data, |text| saved::read(text).ok());
}

/// Fuzzes `compare` on two `.su` files, with a form feed between them.
pub fn stack_usage(data: &[u8]) {
    sides(data, |text| {
        let mut usage = StackUsage::default();
        usage.add_file("a.su", text).ok().map(|()| usage.into_batch(DEFAULT_SLOT_BYTES))
    });
}

/// Fuzzes `compare` on two `.ci` files, with a form feed between them.
pub fn call_graphs(data: &[u8]) {
    sides(data, |text| {
        let mut graphs = CallGraphs::default();
        graphs.add_file(text).ok().map(|()| graphs.into_batch(DEFAULT_SLOT_BYTES))
    });
}

/// Fuzzes `compare` on one five-column file that holds both sides.
pub fn five_columns(data: &[u8]) {
    let mut columns = Columns::default();
    if columns.add_file("a", &decode(data)).is_ok()
        && let Ok([base, new]) = columns.into_pair(None, DEFAULT_SLOT_BYTES)
    {
        show(&new);
        judge(&base, &new, &STRICT_SETTINGS);
    }
}

/// Fuzzes a config file, or else one rule, by judging a change to the batch `sample`.
pub fn settings(data: &[u8], sample: &str) {
    let text = decode(data);
    let settings = Settings::from_config(&text, Path::new("a.toml"))
        .unwrap_or_else(|_| Settings { rule: vec![Rule::from_flag(&text)], ..Settings::default() });
    judge_sample(sample, &settings);
}

/// Fuzzes a profile in folded stacks, by weighing a change to the batch `sample`.
pub fn folded_stacks(data: &[u8], sample: &str) {
    if let Ok(profile) = Profile::parse(&decode(data)) {
        judge_sample(sample, &Settings { weights: Some(Arc::new(profile)), ..Settings::default() });
    }
}

/// Fuzzes a pasted backtrace, by adding it up in the binary `sample`.
pub fn backtrace(data: &[u8], sample: &[u8]) {
    let batch = binary::measure(sample, "sample".as_ref(), String::new(), Detail::Calls, None).unwrap();
    let backtraces = crate::model::backtrace::find(&decode(data));
    crate::trace::trace(&backtraces, &batch, &Default::default(), Some(Bytes(1024)));
}

/// Fuzzes the parser of the compiler's remarks, with `note: ` before each.
pub fn remarks(data: &[u8]) {
    let remarks = Remarks::parse(decode(data).split("note: "), true);
    remarks.of(&remarks.symbols().cloned().collect::<Vec<_>>(), Bytes(64));
    // Remarks are cached as JSON between builds, so whatever was parsed must be readable again.
    serde_json::from_str::<Remarks>(&serde_json::to_string(&remarks).unwrap()).unwrap();
}

/// Fuzzes `report` on a JSON result.
pub fn results(data: &[u8]) {
    if let Ok(outcomes) = json::read_outcomes(&decode(data)) {
        render(&outcomes);
    }
}

fn sides(data: &[u8], read: impl Fn(&str) -> Option<Batch>) {
    let batches: Vec<_> = decode(data).splitn(2, '\x0C').filter_map(read).collect();
    batches.last().into_iter().for_each(show);
    if let [base, new] = &batches[..] {
        judge(base, new, &STRICT_SETTINGS);
    }
}

/// Takes one batch through every report, and checks that it can be saved and read back.
fn show(batch: &Batch) {
    terminal::frames(batch, Screen::PLAIN);
    json::frames(batch).unwrap();
    five_column::write(batch, "01");
    if let Ok(outcome) = gate::judge_depth(batch, &Settings::default()) {
        depth::terminal::report(&outcome, Screen::PLAIN);
        markdown::depth(&outcome, None, Bytes(1_000));
        html::depth(&outcome, None);
        depth::dot::report(&outcome.depths);
        depth::folded::report(&outcome.depths);
    }
    let again = saved::read(&saved::write(batch).unwrap()).expect("a saved batch can be read");
    let verdict = judge(&again, batch, &Settings::default());
    assert_ne!(verdict, Some(Verdict::Fail), "a batch is no worse than itself");
}

fn judge_sample(sample: &str, settings: &Settings) {
    let changed = sample.replace(":1048", ":5144").replace(":152", ":24").replace("ring::at", "ring::get");
    let [base, new] = [sample, &changed.replace(":29", ":31")].map(|text| saved::read(text).unwrap());
    judge(&base, &new, settings);
}

fn judge(base: &Batch, new: &Batch, settings: &Settings) -> Option<Verdict> {
    let diff = Diff::of(base, new, &settings.depth.assumptions()).ok()?;
    let outcomes = [gate::judge(&diff, settings, "base").map_err(|error| error.to_string()).ok()?];
    render(&outcomes);
    Some(outcomes[0].verdict)
}

fn render(outcomes: &[Outcome]) {
    json::read_outcomes(&json::outcomes(outcomes).unwrap()).expect("a result can be read");
    terminal::outcomes(outcomes, Screen::PLAIN);
    html::outcomes(outcomes, None);
    markdown::report(outcomes, None, Bytes(1_000));
    github::annotations(outcomes, github::Level::Error);
    for report in [sarif::report, junit::report, gitlab::report, classic::report] {
        report(outcomes);
    }
}
