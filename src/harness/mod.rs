//! The test plugin. Its macros capture the call site, and leave the rest to functions.
//!
//! These functions panic, since that is how a test fails.

mod baseline;
mod comparator;
mod functions;
// Only on the hosts for which `Cargo.toml` asks for corosensei.
#[cfg(any(
    target_arch = "x86_64",
    target_arch = "x86",
    all(
        not(windows),
        any(
            target_arch = "aarch64",
            target_arch = "arm",
            target_arch = "riscv64",
            target_arch = "riscv32",
            target_arch = "loongarch64",
            target_abi = "elfv2"
        )
    )
))]
pub(crate) mod painted;
mod rows;

pub use self::functions::Functions;
use crate::api::{Build, Error, Frames, Report};
use crate::gate::depth::settings::DepthSettings;
use crate::gate::settings::Settings;
use crate::gate::thresholds::limit::Limit;
use crate::gate::thresholds::table::MAX_DEPTH;
use crate::gate::{budget_overrun, judge_depth};
use crate::model::Pattern;
use crate::report::depth::terminal;
use crate::report::screen::Screen;
use crate::report::text::one_line;
use crate::units::Bytes;

/// Keeps an [insta](https://insta.rs) snapshot of the frames of some functions.
///
/// It takes a pattern or [`Functions`], after an optional name for the snapshot. The test passes
/// while the gate would, and fails with the gate's report. Each target and profile has its own file.
///
/// ```no_run
/// use frame_diff::{Build, Functions, assert_frames_snapshot};
///
/// assert_frames_snapshot!("app::parser::*");
/// assert_frames_snapshot!("largest", Functions::largest(10).of(Build::new().bin("app")).exact());
/// ```
#[macro_export]
macro_rules! assert_frames_snapshot {
    ($functions:expr $(,)?) => {
        $crate::assert_frames_snapshot!($crate::__private::insta::internals::AutoName, $functions)
    };
    ($name:expr, $functions:expr $(,)?) => {{
        let (settings, text) = $crate::__private::frames_snapshot($crate::Functions::from($functions));
        let _scope = settings.bind_to_scope();
        $crate::__private::insta::assert_snapshot!($name, text, ::core::stringify!($functions));
    }};
}

/// Asserts that each function that matches a pattern has an exact frame of at most so many bytes.
///
/// ```no_run
/// use frame_diff::{Build, assert_frame_size};
///
/// assert_frame_size!("app::parse", <= 1024);
/// assert_frame_size!("app::parse", <= 4 * 1024, Build::new().profile("dev"));
/// ```
#[macro_export]
macro_rules! assert_frame_size {
    ($pattern:expr, <= $bytes:expr $(,)?) => {
        $crate::assert_frame_size!($pattern, <= $bytes, $crate::Build::new())
    };
    ($pattern:expr, <= $bytes:expr, $build:expr $(,)?) => {
        $crate::__private::assert_frame_size(&$pattern, $bytes, &$build)
    };
}

/// Asserts that each function that matches a pattern uses at most so many bytes, with all that it calls.
///
/// It judges as `max-depth` does, with the `depth` settings of `Cargo.toml`.
///
/// ```no_run
/// use frame_diff::{Build, assert_stack_depth};
///
/// assert_stack_depth!("app::handle", <= 32 * 1024);
/// assert_stack_depth!("app::handle", <= 64 * 1024, Build::new().profile("dev"));
/// ```
#[macro_export]
macro_rules! assert_stack_depth {
    ($pattern:expr, <= $bytes:expr $(,)?) => {
        $crate::assert_stack_depth!($pattern, <= $bytes, $crate::Build::new())
    };
    ($pattern:expr, <= $bytes:expr, $build:expr $(,)?) => {
        $crate::__private::assert_stack_depth(&$pattern, $bytes, &$build)
    };
}

/// Keeps an [insta](https://insta.rs) snapshot of a [`Report`], after an optional name for it.
///
/// ```no_run
/// use frame_diff::{Build, Gate, assert_report_snapshot};
///
/// let (plain, traced) = (Build::new().measure()?, Build::new().features("trace").measure()?);
/// assert_report_snapshot!(plain.compare(&traced)?.judge(&Gate::default())?);
/// # Ok::<(), frame_diff::Error>(())
/// ```
#[macro_export]
macro_rules! assert_report_snapshot {
    ($report:expr $(,)?) => {
        $crate::assert_report_snapshot!($crate::__private::insta::internals::AutoName, $report)
    };
    ($name:expr, $report:expr $(,)?) => {{
        let (settings, text) = $crate::__private::report_snapshot(&$report);
        let _scope = settings.bind_to_scope();
        $crate::__private::insta::assert_snapshot!($name, text, ::core::stringify!($report));
    }};
}

/// The settings and the text for `assert_frames_snapshot!`.
#[track_caller]
pub fn frames_snapshot(functions: Functions) -> (insta::Settings, String) {
    let frames = or_fail(functions.build.measure_once());
    let batch = &frames.0;
    if let Some(pattern) = functions.patterns.iter().find(|pattern| frames.matching(pattern).is_empty()) {
        panic!("{}", one_line(&pattern.explain_no_match(batch)));
    }
    let chosen = functions.choose(batch);
    assert!(functions.most != Some(0), "a snapshot of the largest 0 functions would hold nothing");
    let text = rows::write(batch, &functions, &chosen);
    let mut settings = settings_for(&batch.target, batch.profile.as_deref());
    if functions.is_exact {
        settings.set_comparator(Box::new(insta::DefaultComparator));
    } else {
        let gate = or_fail(functions.gate.clone().map_or_else(|| functions.build.gate(), Ok));
        settings.set_comparator(Box::new(comparator::ByThresholds { frames, functions, gate }));
    }
    (settings, text)
}

/// The settings and the text for `assert_report_snapshot!`.
pub fn report_snapshot(report: &Report) -> (insta::Settings, String) {
    (settings_for(&report.0.target, report.0.profile.as_deref()), report.to_string())
}

/// The body of `assert_frame_size!`.
#[track_caller]
pub fn assert_frame_size(pattern: &str, bytes: impl TryInto<u64>, build: &Build) {
    let limit = budget(bytes);
    let (frames, pattern) = (or_fail(build.measure_once()), Pattern::from(pattern.to_owned()));
    let functions = frames.matching(&pattern);
    assert!(!functions.is_empty(), "{}", one_line(&pattern.explain_no_match(&frames.0)));
    let overruns: Vec<_> = functions
        .iter()
        .filter_map(|(_, function)| {
            Some(format!("{} {}", one_line(&function.name), budget_overrun(function.frame, limit)?))
        })
        .collect();
    assert!(overruns.is_empty(), "{}", overruns.join("\n"));
}

/// The body of `assert_stack_depth!`.
#[track_caller]
pub fn assert_stack_depth(pattern: &str, bytes: impl TryInto<u64>, build: &Build) {
    let limit = Limit::Size(budget(bytes));
    let depth = DepthSettings { roots: vec![pattern.to_owned().into()], ..or_fail(build.gate()).0.depth };
    let mut settings = Settings { depth, ..Settings::default() };
    settings.thresholds.set(&MAX_DEPTH, limit);
    let judged = |frames| or_fail(judge_depth(&or_fail::<Frames>(frames).0, &settings).map_err(Error::new));
    let mut outcome = judged(build.measure_once());
    if outcome.violations.iter().any(|violation| violation.hangs_on_guess) {
        outcome = judged(build.measure());
    }
    assert!(
        outcome.violations.is_empty(),
        "{}",
        anstream::adapter::strip_str(&terminal::report(&outcome, Screen::PLAIN))
    );
    outcome.warnings.iter().for_each(|warning| eprintln!("warning: {}", one_line(warning)));
}

#[track_caller]
fn budget(bytes: impl TryInto<u64>) -> Bytes {
    let Ok(bytes) = bytes.try_into() else { panic!("a budget cannot be negative") };
    Bytes(bytes)
}

fn settings_for(target: &str, profile: Option<&str>) -> insta::Settings {
    let mut settings = insta::Settings::clone_current();
    let parts: Vec<_> = settings.snapshot_suffix().into_iter().chain([target]).chain(profile).collect();
    settings.set_snapshot_suffix(parts.join("-"));
    settings
}

#[track_caller]
fn or_fail<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
