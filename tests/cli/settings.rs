//! Thresholds, the config and its patterns.

use serde_json::json;

use crate::inputs::{Pair, batch, batch_of, column, function, named, package, program, resize, with};
use crate::support::{Project, Run};

/// Keeps the average still, so that one rule can be seen by itself.
const BALLAST: (&str, u64) = ("app::ballast", 1 << 20);

fn growing(before: u64, after: u64) -> Pair {
    Pair::of(&[BALLAST, ("app::parse", before)], &[BALLAST, ("app::parse", after)])
}

/// The rules that were broken, which the exit status must agree with.
#[track_caller]
fn broken(run: Run) -> String {
    let rules = column(&run.json()["violations"], "rule").join(" ");
    run.exits(i32::from(!rules.is_empty()));
    rules
}

/// Checks, by flag and by config, that `rule` passes at one value and fails at the other.
#[track_caller]
fn assert_boundary(pair: &Pair, rule: &str, passes: &str, fails: &str) {
    for (value, expected) in [(passes, ""), (fails, rule), ("off", "")] {
        assert_eq!(broken(pair.gate(&[&format!("--{rule}"), value])), expected, "--{rule} {value}");
        assert_eq!(
            broken(pair.gate_with(&format!("{rule} = \"{value}\""), &[])),
            expected,
            "{rule} = {value}"
        );
    }
}

#[test]
fn a_function_may_grow_by_exactly_max_growth() {
    assert_eq!(broken(growing(8, 8 + 2048).gate(&[])), "");
    assert_eq!(broken(growing(8, 8 + 2049).gate(&[])), "max-growth");
    assert_boundary(&growing(8, 8 + 3072), "max-growth", "3KiB", "3071");
}

#[test]
fn a_new_function_may_have_exactly_max_new_frame_or_twice_that_outside_the_workspace() {
    let adding = |bytes, origin| {
        Pair::new(
            &batch(&[BALLAST]),
            &batch_of([
                function(BALLAST.0, BALLAST.1),
                with(function("x::new", bytes), json!({"origin": origin})),
            ]),
        )
    };
    for (origin, limit) in [("workspace", 4096), ("dependency", 8192), ("std", 8192)] {
        assert_eq!(broken(adding(limit, origin).gate(&[])), "");
        assert_eq!(broken(adding(limit + 1, origin).gate(&[])), "max-new-frame");
    }
    assert_boundary(&adding(5000, "workspace"), "max-new-frame", "5000", "4999");
}

#[test]
fn max_frame_holds_even_for_a_function_that_did_not_change() {
    assert_boundary(&growing(8, 8), "max-frame", "1MiB", "1048575");
}

#[test]
fn the_average_may_grow_by_exactly_max_avg_growth() {
    let alone = |before, after| Pair::of(&[("app::parse", before)], &[("app::parse", after)]);
    assert_eq!(broken(alone(8000, 8400).gate(&[])), "");
    assert_eq!(broken(alone(8000, 8401).gate(&[])), "max-avg-growth");
    assert_boundary(&alone(8000, 8560), "max-avg-growth", "7%", "6.99%");

    // Only the default spares a total growth under 256 bytes.
    assert_eq!(broken(alone(8, 8 + 255).gate(&[])), "");
    assert_eq!(broken(alone(8, 8 + 256).gate(&[])), "max-avg-growth");
    assert_eq!(broken(alone(8, 16).gate(&["--max-avg-growth", "5%"])), "max-avg-growth");
}

#[test]
fn max_worsened_is_a_count_or_a_share_of_the_paired_functions() {
    let pair = Pair::of(
        &[BALLAST, ("app::a", 8), ("app::b", 8), ("app::c", 24)],
        &[BALLAST, ("app::a", 16), ("app::b", 16), ("app::c", 8), ("app::added", 40)],
    );
    assert_eq!(broken(pair.gate(&[])), "");
    assert_boundary(&pair, "max-worsened", "2", "1");
    assert_boundary(&pair, "max-worsened", "50%", "49.9%");
}

#[test]
fn a_change_within_the_tolerance_is_neither_worsened_nor_improved() {
    let pair = Pair::of(
        &[BALLAST, ("app::up", 8), ("app::down", 64)],
        &[BALLAST, ("app::up", 24), ("app::down", 48)],
    );
    for (tolerance, count) in [("16", 0), ("15", 1), ("off", 1)] {
        for run in [
            pair.gate(&["--tolerance", tolerance]),
            pair.gate_with(&format!("tolerance = \"{tolerance}\""), &[]),
        ] {
            let summary = &run.json()["summary"];
            assert_eq!([&summary["worsened"], &summary["improved"]], [count, count], "{tolerance}");
        }
    }
}

#[test]
fn a_regression_exits_1_only_when_that_is_asked_for() {
    assert_eq!(growing(8, 8000).compare(&["--format", "json"]).exits(0).json()["verdict"], "fail");
}

#[test]
fn flags_beat_the_config() {
    let pair = growing(8, 1008);
    assert_eq!(broken(pair.gate_with("max-growth = 999", &["--max-growth", "off"])), "");
    assert_eq!(broken(pair.gate_with("max-growth = \"off\"", &["--max-growth", "999"])), "max-growth");
    assert_eq!(broken(pair.gate_with("max-growth = 999", &["--tolerance", "8"])), "max-growth");
}

#[test]
fn a_mistake_in_the_config_is_an_error_with_its_file_and_line() {
    let pair = growing(8, 8);
    for (mistake, culprit) in [
        ("max-grwoth = 1", "max-grwoth"),
        ("max-growth = \"4KB\"", "4KB"),
        ("max-worsened = -1", "-1"),
        ("allow = [{ function = \"app::parse\", up-to = 8 }]", "reason"),
        ("allow = [{ function = \"app::parse\", up-to = 8, reason = \" \" }]", "`reason` is empty"),
    ] {
        pair.gate_with(&format!("# limits\n\n{mistake}\n"), &[])
            .exits(2)
            .says("limits.toml")
            .says("line 3")
            .says(culprit);
    }
    pair.gate(&["--config-file", "absent.toml"]).exits(2).says("absent.toml");
    pair.gate(&["--max-growth", "much"]).exits(2).says("--max-growth");
}

#[test]
fn a_config_saved_on_windows_is_read() {
    assert_eq!(
        broken(growing(8, 1008).gate_with("\u{feff}tolerance = 0\r\nmax-growth = 999\r\n", &[])),
        "max-growth"
    );
}

#[test]
fn an_ignored_function_breaks_no_threshold_and_stays_out_of_the_totals() {
    let pair = growing(8, 4 << 20);
    let report = pair
        .gate_with("ignore = [\"app::par*\"]\nmax-worsened = 0\nmax-frame = \"1MiB\"", &[])
        .exits(0)
        .json();
    assert_eq!(named(&report["changes"], "app::parse")["status"], "ignored");
    assert_eq!(report["summary"]["new_slots"], BALLAST.1 / 8);
    pair.gate_with("ignore = [\"*\"]", &[]).exits(2).says("ignore");
}

#[test]
fn a_budget_shows_its_headroom_and_fails_one_byte_over() {
    let budget = |bytes: u64| format!("[budgets]\n\"app::parse\" = {bytes}\n");
    let pair = growing(1000, 1000);
    assert_eq!(pair.gate_with(&budget(1777), &[]).exits(0).json()["budgets"][0]["headroom"], 777);
    pair.compare(&["--config-file", "limits.toml"]).exits(0).says("777");
    assert_eq!(broken(pair.gate_with(&budget(1000), &[])), "");
    assert_eq!(broken(pair.gate_with(&budget(999), &[])), "budget");
    assert_eq!(broken(pair.gate_with(&format!("ignore = \"app::parse\"\n{}", budget(999)), &[])), "budget");
}

#[test]
fn a_budget_that_matches_nothing_is_an_error_and_another_such_pattern_a_warning() {
    let pair = growing(8, 8);
    pair.gate_with("budgets = { \"app::prase\" = 64 }", &[]).exits(2).says("app::prase").says("app::parse");
    for config in
        ["ignore = [\"app::gone\"]", "[[allow]]\nfunction = \"app::gone\"\nup-to = 64\nreason = \"old\""]
    {
        let report = pair.gate_with(config, &[]).exits(0).json();
        assert!(report["warnings"][0].as_str().unwrap().contains("app::gone"), "{report}");
    }
}

#[test]
fn an_allowance_accepts_growth_up_to_its_size_and_no_further() {
    let allowance = "[[allow]]\nfunction = \"app::parse\"\nup-to = \"5KiB\"\nreason = \"a line buffer\"\n";
    let report = growing(8, 5120).gate_with(allowance, &["--max-worsened", "0"]).exits(0).json();
    let change = named(&report["changes"], "app::parse");
    assert_eq!([&change["status"], &change["reason"]], ["allowed", "a line buffer"]);
    assert_eq!(broken(growing(8, 5121).gate_with(allowance, &[]).says("allowance")), "max-growth");
}

#[test]
fn a_frame_that_stops_being_exact_fails_until_the_printed_allowance_is_pasted() {
    let dynamic = with(function("app::parse", 8), json!({"certainty": "dynamic"}));
    let pair = Pair::new(
        &batch(&[BALLAST, ("app::parse", 8)]),
        &batch_of([function(BALLAST.0, BALLAST.1), dynamic]),
    );
    let report = pair.gate(&[]).exits(1).json();
    assert_eq!(column(&report["violations"], "rule"), ["certainty"]);
    pair.gate_with(report["allowances"]["toml"].as_str().unwrap(), &[]).exits(0);
}

#[test]
fn a_package_beats_its_workspace_and_a_config_file_replaces_both() {
    let project = Project::repository();
    project.write("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"app\"]\n");
    package(&project, "app", "app", "", ("main.rs", &program(1)));
    project.commit().write("app/src/main.rs", &program(2));
    let gate = |arguments: &[&str]| broken(project.gate(&[&["--max-avg-growth", "off"], arguments].concat()));
    assert_eq!(gate(&[]), "");
    project.append("Cargo.toml", "[workspace.metadata.frame-diff]\nmax-growth = 512\n");
    assert_eq!(gate(&[]), "max-growth");
    project.append("app/Cargo.toml", "[package.metadata.frame-diff]\nmax-growth = \"off\"\n");
    assert_eq!(gate(&[]), "");
    project.write("limits.toml", "max-growth = 512");
    assert_eq!(gate(&["--config-file", "limits.toml"]), "max-growth");
}

#[test]
fn an_unknown_key_in_the_manifest_is_an_error_before_anything_is_built() {
    let project = Project::program(&program(1));
    resize(&project, 2).append("Cargo.toml", "[package.metadata.frame-diff]\nmax-grwoth = 1\n");
    let run = project.gate(&[]).exits(2).says("Cargo.toml").says("line 7").says("max-grwoth");
    assert!(!run.stderr.contains("Compiling"), "{}", run.stderr);
}

#[test]
fn one_member_cannot_turn_off_the_exit_status_for_another() {
    let project = Project::repository();
    let settings = "[workspace.metadata.frame-diff]\nfail-on-regression = true\n";
    project.write("Cargo.toml", &format!("[workspace]\nresolver = '2'\nmembers = ['a', 'b']\n{settings}"));
    package(
        &project,
        "a",
        "a",
        "[package.metadata.frame-diff]\nfail-on-regression = false",
        ("main.rs", &program(1)),
    );
    package(&project, "b", "b", "", ("main.rs", &program(1)));
    project.commit().write("b/src/main.rs", &program(9));
    project.frame_diff(&["--workspace"]).exits(2).says("fail-on-regression");
    project.frame_diff(&["--package=b"]).exits(1);
}
