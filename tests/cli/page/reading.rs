//! What a reader can learn from the page, and do with it, in Chromium.

use serde_json::{Value, json};

use super::browser::Browser;
use super::caller;
use super::in_browser::{NAMES, SEARCH, heading, page};
use crate::inputs::{Pair, batch_of, function, with};
use crate::support::Project;

const LONG: &str =
    "app::protocol::Decoder<app::transport::Buffered<app::transport::Encrypted<app::Socket>>>::decode";

/// `app::run` holds 1,000 bytes while it calls `LONG`, which grows from 1,000 bytes to 6,000.
fn overflowing() -> Pair {
    let side = |bytes| {
        batch_of([
            caller("app::run", 992, &[LONG, "app::idle"]),
            caller(LONG, bytes, &[]),
            caller("app::idle", 500, &[]),
        ])
    };
    Pair::new(&side(1000), &side(6000))
}

const OVERFLOW: [&str; 2] = ["--root=app::run", "--stack-size=5000"];

fn depth_page(functions: impl IntoIterator<Item = Value>, flags: &[&str]) -> Browser {
    let project = Project::empty();
    project.write("app.json", &batch_of(functions).to_string());
    Browser::showing(
        &project.frame_diff(&[&["depth", "app.json", "--format=html"], flags].concat()).exits(0).stdout,
    )
}

/// It calls itself and 300 imports.
fn unbounded() -> Value {
    let imports = (0..300).map(|number| json!({"import": format!("c_{number:03}"), "offset": 16}));
    let calls = imports.chain([json!({"to": "app::run", "offset": 16})]);
    with(function("app::run", 8), json!({"calls": Vec::from_iter(calls)}))
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_answers_in_the_order_of_a_readers_questions() {
    let mut browser = Browser::showing(&page(&overflowing(), &OVERFLOW));
    assert_eq!(browser.texts(".verdict h3"), ["What got worse", "Does it still fit?", "Why", "What to do"]);
    assert!(browser.texts("footer")[0].contains("frame: the bytes of stack"));
    assert!(browser.texts(".legend")[0].contains("can differ from its whole frame"));
}

#[test]
#[ignore = "needs Chromium"]
fn each_stack_has_a_bar_before_and_after_against_its_size() {
    let mut browser = Browser::showing(&page(&overflowing(), &OVERFLOW));
    assert_eq!(browser.texts(".bar .number"), ["2,000 of 5,000 bytes", "7,000 of 5,000 bytes"]);
    let widths = browser.each::<f64>(".bar rect", "it.getBoundingClientRect().width");
    let bytes = Vec::from_iter(widths.iter().map(|width| (width / widths[0] * 50.0).round() * 100.0));
    assert_eq!(bytes, [5000.0, 2000.0, 5000.0, 7000.0, 2000.0]);
}

#[test]
#[ignore = "needs Chromium"]
fn nothing_is_cut_off_on_a_phone_or_a_tablet() {
    let mut browser = Browser::showing(&page(&overflowing(), &OVERFLOW));
    browser.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)");
    for width in [390, 820, 1400] {
        let metrics = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", metrics);
        let scrolls = browser.each::<bool>("html, section, figure", "it.scrollWidth > it.clientWidth");
        assert!(!scrolls.contains(&true), "{width}");
        let is_cut = "it.getBBox().x + it.getBBox().width > it.parentNode.width.baseVal.value";
        let labels = browser.each::<bool>(".block text, .column text", is_cut);
        assert!(!labels.is_empty() && !labels.contains(&true), "{width}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_settings_to_paste_can_be_copied_by_keyboard() {
    let pair = overflowing();
    let mut browser = Browser::showing(&page(&pair, &OVERFLOW));
    browser.press(".verdict .settings button", "Enter");
    let selected =
        browser.each::<String>(".verdict textarea", "it.value.slice(it.selectionStart, it.selectionEnd)");
    pair.0.write("pasted.toml", &selected[0]);
    pair.gate(&[OVERFLOW[0], OVERFLOW[1], "--config-file=pasted.toml"]).exits(0);
}

#[test]
#[ignore = "needs Chromium"]
fn unknowns_are_counted_by_kind_and_their_settings_give_a_bound() {
    let mut browser = depth_page([unbounded()], &["--root=app::run"]);
    assert!(browser.texts(".unknowns > summary")[0].ends_with("1 recursive function, 300 imports"));
    browser.press(".unknowns > summary", "Enter");
    let settings = browser.each::<String>(".unknowns textarea", "it.value").remove(0);

    let project = Project::empty();
    let depth = ["depth", "app.json", "--root=app::run", "--config-file=pasted.toml", "--format=json"];
    project.write("app.json", &batch_of([unbounded()]).to_string()).write("pasted.toml", &settings);
    project.frame_diff(&depth).exits(2).says("pasted.toml");
    project.write("pasted.toml", &settings.replace("\"BYTES\"", "100").replace("\"LEVELS\"", "3"));
    let root = &project.frame_diff(&depth).exits(0).json()["roots"][0];
    assert_eq!([&root["bounded"], &root["bytes"]], [&json!(true), &json!(3 * 16 + 100)]);
}

#[test]
#[ignore = "needs Chromium"]
fn only_a_bound_within_a_limit_is_a_green_pass() {
    let badge = |function: Value, flag| {
        depth_page([function], &["--root=app::run", flag]).texts("h1 .badge").remove(0)
    };
    assert_eq!(badge(function("app::run", 8), "--max-depth=1KiB"), "✓ Pass");
    assert_eq!(badge(function("app::run", 8), "--quiet"), "No verdict");
    let with_import = with(function("app::run", 8), json!({"calls": [{"import": "write", "offset": 16}]}));
    assert_eq!(badge(with_import.clone(), "--max-depth=1KiB"), "No verdict");

    let batch = batch_of([with_import]);
    let mut browser =
        Browser::showing(&page(&Pair::new(&batch, &batch), &["--root=app::run", "--max-depth=1KiB"]));
    assert!(
        browser
            .texts(".thresholds tr")
            .contains(&"max-depth16 bytes, and a run can take more1KiB? no bound".to_owned())
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_figure_that_passes_above_its_limit_says_why() {
    let sort = with(function("core::slice::sort", 4152), json!({"origin": "std", "crate": "core"}));
    let pair = Pair::new(&batch_of([function("app::run", 8)]), &batch_of([function("app::run", 8), sort]));
    let rows = Browser::showing(&page(&pair, &[])).texts(".thresholds tr");
    assert!(
        rows.iter().any(|row| row.contains("4,152 bytes, but in std or a dependency") && row.ends_with("ok"))
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_menu_tells_threads_apart_and_follows_the_switch_for_panics() {
    let project = Project::program(
        "fn main() {
            let small = std::thread::spawn(|| assert!(std::hint::black_box(&mut [0u8; 100])[0] == 0));
            let large = std::thread::spawn(|| assert!(std::hint::black_box(&mut [0u8; 9000])[0] == 0));
            (small.join().unwrap(), large.join().unwrap());
        }",
    );
    project.run("cargo", &["build", "--release"]).exits(0);
    let mut browser =
        Browser::showing(&project.frame_diff(&["depth", "target/release/app", "--format=html"]).stdout);
    let entries = |browser: &mut Browser| {
        browser.each::<Vec<String>>(".depth select", "[...it].map(it => it.text)").remove(0)
    };
    let with_panics = entries(&mut browser);
    let names = std::collections::BTreeSet::from_iter(with_panics.iter().map(|it| it.split(" · ").next()));
    assert_eq!(names.len(), 3, "{with_panics:?}");
    browser.press(".depth input", " ");
    let figure = browser.texts("p.figures b").remove(0);
    let without = entries(&mut browser);
    assert!(without[0] != with_panics[0] && without[0].contains(&figure), "{without:?} {figure}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_filter_finds_a_name_as_it_is_shown_and_the_file_of_a_finding() {
    let mut browser = Browser::showing(&page(&overflowing(), &[]));
    let shown = browser.texts(".error code").remove(0);
    assert!(shown.contains('…'), "{shown}");
    browser.enter(SEARCH, &shown);
    assert_eq!(browser.texts(NAMES), [LONG]);

    let project = Project::program(&crate::inputs::program(1));
    crate::inputs::resize(&project, 5);
    let mut browser = Browser::showing(&project.frame_diff(&["--format=html"]).exits(0).stdout);
    browser.enter(SEARCH, "main.rs");
    assert_eq!(browser.texts(NAMES), ["app::work"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_worsened_row_never_reads_as_negative() {
    let base = batch_of([caller("app::split", 4000, &[]), function("app::small", 900)]);
    let new = batch_of([
        caller("app::split", 8, &["app::part"]),
        caller("app::part", 7000, &[]),
        function("app::small", 100),
    ]);
    let mut browser = Browser::showing(&page(&Pair::new(&base, &new), &[]));
    browser.press(&heading(4), "Enter");
    let rows = browser.each::<[String; 2]>(".changes tbody tr", "[it.className, it.cells[3].textContent]");
    assert!(rows.iter().any(|[status, change]| status == "worsened" && change.starts_with('+')), "{rows:?}");
    assert_eq!(rows.last().unwrap(), &["improved", "-800"]);
}
