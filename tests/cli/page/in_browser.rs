//! The page as Chromium shows it, worked with the keyboard.

use serde_json::json;

use super::browser::Browser;
use super::{MARKUP, caller, with_markup};
use crate::inputs::{Pair, batch_of, program, resize, with};
use crate::support::Project;

pub(super) const NAMES: &str = ".changes td.name";
pub(super) const SEARCH: &str = ".changes input";

pub(super) fn page(pair: &Pair, flags: &[&str]) -> String {
    pair.compare(&[&["--format=html"], flags].concat()).exits(0).stdout
}

fn four_changes() -> Pair {
    Pair::of(
        &[("app::parse", 900), ("app::Render", 10_000), ("app::gone", 72), ("lib::parse", 16)],
        &[("app::parse", 5000), ("app::Render", 8000), ("lib::parse", 96)],
    )
}

pub(super) fn heading(column: usize) -> String {
    format!(".changes th:nth-child({column}) button")
}

/// Each frame of the chart: its tooltip, its class, and its left, top, width and height.
fn frames(browser: &mut Browser, section: &str) -> Vec<(String, String, [f64; 4])> {
    let place = "['x', 'y', 'width', 'height'].map(side => it[side].baseVal.valueInSpecifiedUnits)";
    browser
        .each(&format!("{section} .block"), &format!("[it.firstChild.textContent, it.classList[1], {place}]"))
}

#[test]
#[ignore = "needs Chromium"]
fn the_table_sorts_by_figure_and_by_name() {
    let mut browser = Browser::showing(&page(&four_changes(), &[]));
    browser.press(&heading(3), "Enter");
    assert_eq!(browser.texts(".changes td:nth-child(3)"), ["8,000", "5,000", "96", "-"]);
    browser.press(&heading(3), "Enter");
    assert_eq!(browser.texts(".changes td:nth-child(3)"), ["96", "5,000", "8,000", "-"]);
    assert_eq!(browser.texts("[aria-sort=ascending]"), ["New"]);
    browser.press(&heading(4), " ");
    assert_eq!(browser.texts(".changes td:nth-child(4)"), ["+4,100", "+80", "-72", "-2,000"]);
    browser.press(&heading(5), "Enter");
    assert_eq!(browser.texts(NAMES), ["app::gone", "app::parse", "app::Render", "lib::parse"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_table_filters_by_words_and_by_status() {
    let mut browser = Browser::showing(&page(&four_changes(), &[]));
    browser.enter(SEARCH, "PARSE");
    assert_eq!(browser.texts(NAMES), ["app::parse", "lib::parse"]);
    browser.enter(SEARCH, "parse lib");
    assert_eq!(browser.texts(NAMES), ["lib::parse"]);
    browser.enter(SEARCH, ".*");
    assert_eq!(browser.texts(".changes output"), ["No match"]);
    browser.enter(SEARCH, "app");
    browser.press(".changes select", "ArrowDown");
    assert_eq!(browser.texts(NAMES), ["app::parse"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_hundred_thousand_changes_are_shown_a_page_at_a_time() {
    let names: Vec<_> = (0..100_000).map(|number| format!("app::f{number:05}")).collect();
    let frames = |bytes| names.iter().map(|name| (name.as_str(), bytes)).collect::<Vec<_>>();
    let mut browser = Browser::showing(&page(&Pair::of(&frames(8), &frames(4000)), &[]));
    assert!(browser.evaluate("document.querySelectorAll('*').length").as_u64().unwrap() < 10_000);
    browser.press(&heading(5), "Enter");
    browser.press(".next", "Enter");
    assert_eq!(browser.texts(".changes output"), ["51–100 of 100,000"]);
    assert_eq!(browser.texts(NAMES), names[50..100]);
    browser.enter(SEARCH, "f9999");
    browser.press(".next", "Enter");
    assert_eq!(browser.texts(NAMES), names[99_990..]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_chart_draws_the_paths_of_the_chosen_root_to_scale() {
    let side = |parse, render| {
        batch_of([
            caller("app::run", 992, &["app::parse", "app::render"]),
            caller("app::parse", parse, &[]),
            caller("app::render", render, &[]),
            with(caller("app::idle", 92, &[]), json!({"calls": [{"import": "sleep", "offset": 100}]})),
        ])
    };
    let pair = Pair::new(&side(2000, 1500), &side(3000, 1000));
    let mut browser =
        Browser::showing(&page(&pair, &["--root=app::run", "--root=app::idle", "--stack-size=5000"]));
    let [run, parse, render] = frames(&mut browser, ".depth").try_into().unwrap();
    assert_eq!([&run.0, &run.1], ["app::run: 1,000", "same"]);
    assert_eq!([&parse.0, &parse.1], ["app::parse: 3,000 ▲ +1,000", "worse"]);
    assert_eq!([&render.0, &render.1], ["app::render: 1,000 ▼ -500", "better"]);
    let [_, top, width, height] = run.2;
    assert_eq!(parse.2, [0.0, top + height, render.2[0], 3.0 * height]);
    assert_eq!([render.2[1], render.2[3]], [top + height, height]);
    assert_eq!(render.2[0] + render.2[2], width);
    assert_eq!(browser.each::<f64>(".line.end line", "it.y1.baseVal.value"), [top + 5.0 * height]);
    assert!(
        browser.texts("p.figures")[0].contains("leaves 1,000 bytes of headroom in a stack of 5,000 bytes")
    );

    browser.press(".depth select", "ArrowDown");
    assert!(browser.texts("p.figures")[0].contains("takes at least 100 bytes"));
    browser.press(".path summary", "Enter");
    assert_eq!(browser.texts(".path td:first-child"), ["100", "≥0"]);
    browser.press(".unknowns > summary", "Enter");
    browser.press(".unknowns details summary", "Enter");
    assert_eq!(browser.texts(".unknowns li"), ["sleep"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_real_build_shows_its_slots_and_its_paths_with_and_without_panics() {
    let project = Project::program(&program(1));
    resize(&project, 5).edit("src/main.rs", "work();", "work();\n    assert!(std::hint::black_box(true));");
    let run = project.frame_diff(&["--explain", "--root=app::main", "--format=html"]).exits(0);
    let mut browser = Browser::showing(&run.stdout);
    let error = &browser.texts(".error")[0];
    assert!(error.contains("it is [u8; 5120], and was [u8; 1024] src/main.rs:3"), "{error}");
    let buffers = frames(&mut browser, ".layouts").into_iter().filter(|slot| slot.0.starts_with("buffer"));
    let [base, new] = Vec::from_iter(buffers).try_into().unwrap();
    assert_eq!([&base.0, &new.0], ["buffer: [u8; 1024]: 1,024", "buffer: [u8; 5120]: 5,120 ▲ +4,096"]);
    assert!(
        base.2[0] + base.2[2] < new.2[0] && (new.2[3] / base.2[3] - 5.0).abs() < 0.05,
        "{base:?} {new:?}"
    );

    let panics = |browser: &mut Browser| browser.texts(".root")[0].contains("core::panicking");
    assert!(panics(&mut browser));
    browser.press(".depth input", " ");
    assert!(!panics(&mut browser) && browser.texts("p.figures")[0].contains("without panics"));
}

#[test]
#[ignore = "needs Chromium"]
fn names_that_hold_markup_stay_text() {
    let mut browser = Browser::showing(&page(&with_markup(), &["--root=*"]));
    browser.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)");
    let options = browser.evaluate("document.querySelector('.depth select').textContent").to_string();
    for name in MARKUP {
        for selector in [NAMES, ".error code", ".path .name", ".cycles .name"] {
            assert!(browser.texts(selector).contains(&name.to_owned()), "no {name} in {selector}");
        }
        assert!(frames(&mut browser, ".depth").iter().any(|frame| frame.0.starts_with(name)), "{name}");
        assert!(options.contains(json!(name).to_string().trim_matches('"')), "{options}");
    }
    browser.enter(SEARCH, "</script>");
    assert_eq!(browser.texts(NAMES), [MARKUP[1]]);
    assert_eq!(browser.evaluate("[document.scripts.length, document.images.length]"), json!([4, 0]));
}

#[test]
#[ignore = "needs Chromium"]
fn depth_shows_its_verdict_without_scripts_and_in_the_dark() {
    let flags = ["depth", "new.json", "--root=*", "--stack-size=4KiB", "--format=html"];
    let mut browser = Browser::start();
    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    let mut browser = browser.show(&with_markup().0.frame_diff(&flags).exits(0).stdout);
    assert!(browser.texts("h1")[0].starts_with("✗ Fail"));
    assert!(browser.texts(".error")[0].contains("4KiB"));
    assert!(browser.texts("p.figures")[0].contains("overflows a stack of 4KiB"));
    assert!(browser.texts(".controls").is_empty() && !frames(&mut browser, ".depth").is_empty());
    for (scheme, is_light) in [("light", true), ("dark", false)] {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        browser.call("Emulation.setEmulatedMedia", features);
        let red = "Number(getComputedStyle(it).backgroundColor.match(/\\d+/)[0])";
        assert_eq!(browser.each::<u8>("body", red)[0] > 128, is_light);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn each_build_of_a_matrix_has_its_own_verdict_and_table() {
    let (failed, passed) = (four_changes(), Pair::of(&[("app::main", 48)], &[("app::main", 16)]));
    let project = &failed.0;
    project
        .write("a.json", &passed.gate(&[]).exits(0).stdout)
        .write("b.json", &failed.gate(&[]).exits(1).stdout);
    let mut browser =
        Browser::showing(&project.frame_diff(&["report", "a.json", "b.json", "--format=html"]).stdout);
    assert_eq!(browser.texts("h1 .badge, h2 .badge"), ["✗ Fail", "✓ Pass", "✗ Fail"]);
    browser.enter("#build-1 .changes input", "gone");
    assert_eq!(browser.texts(NAMES), ["app::main", "app::gone"]);
}
