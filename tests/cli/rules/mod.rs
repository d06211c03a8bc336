//! The users' own rules and metrics.

mod arithmetic;
mod mistakes;

use serde_json::{Value, json};

use crate::inputs::{Pair, batch, batch_of, column, function, program, resize, with};
use crate::support::{Project, Run};

/// Four paired functions, of 0, 2, 4 and 10 slots before and 2, 3, 4 and 7 now, and one on each side alone.
fn pair() -> Pair {
    Pair::of(
        &[
            ("app::leaf", 0),
            ("app::io::read", 16),
            ("app::io::write", 32),
            ("app::parse", 80),
            ("app::old", 800),
        ],
        &[
            ("app::leaf", 16),
            ("app::io::read", 20),
            ("app::io::write", 32),
            ("app::parse", 56),
            ("app::fresh", 900),
        ],
    )
}

fn with_rule(expression: &str) -> Run {
    pair().gate(&["--rule", expression])
}

fn with_config(config: &str) -> Run {
    pair().gate_with(config, &[])
}

#[track_caller]
fn is_true(expression: &str) -> bool {
    let run = with_rule(expression);
    assert!(matches!(run.status, Some(0 | 1)), "{}", run.stderr);
    run.status == Some(1)
}

#[track_caller]
fn offenders(run: Run) -> Vec<String> {
    let report = run.exits(1).json();
    let mut names: Vec<_> =
        column(&report["violations"], "function").into_iter().map(str::to_owned).collect();
    names.sort();
    names
}

#[test]
fn a_rule_on_all_functions_fails_once_and_prints_itself_with_its_values() {
    let report = with_rule("mean(new.slots) / mean(base.slots) > 0.5 and worsened > 1").exits(1).json();
    assert_eq!(
        column(&report["violations"], "message"),
        ["the change breaks the rule: (((mean(new.slots) / mean(base.slots)) > 0.5) and (worsened > 1)), \
          where mean(new.slots) = 4, mean(base.slots) = 4, worsened = 2"]
    );
    assert_eq!(report["violations"][0]["function"], Value::Null);
    assert!(!is_true("mean(new.slots) / mean(base.slots) > 1.02 and worsened > 1"));
}

#[test]
fn a_column_outside_an_aggregate_applies_the_rule_to_each_paired_function() {
    let report = with_rule("new.bytes > 8 and new.bytes > 2 * base.bytes").exits(1).json();
    assert_eq!(
        column(&report["violations"], "message"),
        ["app::leaf breaks the rule: ((new.bytes > 8) and (new.bytes > (2 * base.bytes))), \
          where new.bytes = 16, base.bytes = 0"]
    );
    assert_eq!(offenders(with_rule("new.slots >= mean(new.slots)")), ["app::io::write", "app::parse"]);
    assert_eq!(offenders(with_rule("max(base.bytes, new.bytes) < 21")), ["app::io::read", "app::leaf"]);
}

#[test]
fn rules_from_flags_and_from_the_config_add_up() {
    let config = r#"rule = [{ name = "calm", expr = "worsened > 0" }]"#;
    let run =
        pair().gate_with(config, &["--rule", "added > 0", "--rule", "added > 1", "--rule", "-added < 0"]);
    assert_eq!(column(&run.exits(1).json()["violations"], "rule"), ["calm", "rule", "rule"]);
}

#[test]
fn a_scope_narrows_the_columns_and_num_src_but_not_the_summarys_counts() {
    let scoped =
        |scope, expr| with_config(&format!("[[rule]]\nname = 'io'\nscope = {scope}\nexpr = '{expr}'"));
    assert_eq!(offenders(scoped("'app::io::*'", "new.bytes > 0")), ["app::io::read", "app::io::write"]);
    scoped("['*::read', 'app::leaf']", "sum(new.bytes) == 36 and num-src() == 2 and matched == 4").exits(1);
    scoped("['app::prase', 'app::leaf']", "1 < 0").exits(0).says("`app::prase` matches no function");
    scoped("'app::fresh'", "new.bytes > 0")
        .exits(0)
        .says("`app::fresh` matches only functions that are added");
    scoped("'none'", "mean(new.bytes) > 0").exits(2).says("`num-src() > 0 and …`");
    scoped("'none'", "max(new.bytes) > 0").exits(2);
    scoped("'none'", "median(new.bytes) > 0").exits(2);
    scoped("'none'", "num-src() > 0 and mean(new.bytes) > 0").exits(0);
    scoped("'none'", "sum(new.bytes) == 0 and min(new.bytes) == 2 ** -1022 and coefvar(new.bytes) == 0")
        .exits(1);
}

#[test]
fn a_rule_at_the_level_warn_is_reported_and_passes() {
    let run = with_config("[[rule]]\nname = 'calm'\nexpr = 'worsened > 0'\nlevel = 'warn'").exits(0);
    assert_eq!(
        run.json()["warnings"],
        json!(["the change breaks the rule `calm`: (worsened > 0), where worsened = 2"])
    );
}

#[test]
fn ignored_functions_break_no_rule_and_the_printed_allowance_accepts_the_others() {
    let (pair, rule) = (pair(), ["--rule", "new.bytes >= base.bytes"]);
    assert_eq!(offenders(pair.gate_with("ignore = 'app::io::*'", &rule)), ["app::leaf"]);
    let report = pair.gate(&rule).exits(1).json();
    pair.gate_with(report["allowances"]["toml"].as_str().unwrap(), &rule).exits(0);
}

#[test]
fn an_unknown_frame_is_left_out_with_a_warning_and_never_read_as_0() {
    let unknown = with(function("app::odd", 0), json!({"bytes": null, "certainty": "unknown"}));
    let side = batch_of([function("app::parse", 80), unknown]);
    let run = Pair::new(&side, &side).gate(&["--rule", "mean(new.bytes) < 80"]);
    run.exits(0).says("leave out 1 function with an unknown frame");
}

#[test]
fn metrics_build_on_each_other_and_are_shown_in_reports() {
    let pair = pair();
    let config = "[metrics]\ngrowth = 'new.bytes - base.bytes'\nnet = 'sum(growth) / 3'\nodd = '1 / 0'";
    assert_eq!(offenders(pair.gate_with(config, &["--rule", "growth > 4"])), ["app::leaf"]);
    for format in ["terminal", "markdown"] {
        pair.compare(&["--config-file", "limits.toml", "--format", format])
            .exits(0)
            .says("growth up to 16 · net = -1.33333 · odd = undefined");
    }
}

#[test]
fn a_result_that_hangs_on_a_nan_exits_2_with_the_part_and_a_guard_that_works() {
    with_rule("new.bytes / base.bytes > 2")
        .exits(2)
        .says("`(new.bytes / base.bytes)` is not a number (NaN) for app::leaf")
        .says("`base.bytes != 0 and …`");
    assert!(!is_true("base.bytes != 0 and new.bytes / base.bytes > 2"));

    with_rule("max(new.bytes / base.bytes) > 2")
        .exits(2)
        .says("app::leaf")
        .says("divide by `max(base.bytes, 1)`");
    assert!(is_true("max(new.bytes / max(base.bytes, 1)) > 2"));

    with_rule("1 / 10 ** 400 > 0").exits(2).says("the divisor is infinite");
    with_rule("percentile(new.bytes, -1) > 0").exits(2).says("rank from 0 to 100");
    with_config(
        "metrics = { ratio = 'added / moved' }\nrule = [{ name = 'r', expr = 'ratio > 1', level = 'warn' }]",
    )
    .exits(2)
    .says("the rule `r` has no verdict: `(added / moved)`");
}

#[test]
fn a_nan_counts_only_where_it_decides() {
    for (rule, status) in [
        ("1 < 0 and NAN", 0),
        ("NAN and 1 < 0", 0),
        ("1 > 0 or NAN", 1),
        ("NAN or 1 > 0", 1),
        ("1 > 0 and NAN", 2),
        ("1 < 0 or NAN", 2),
        ("not NAN", 2),
    ] {
        with_rule(&rule.replace("NAN", "0 / 0 != 1")).exits(status);
    }
}

#[test]
fn slots_follow_the_word_size_of_the_batch() {
    let side = with(batch(&[("app::parse", 10)]), json!({"slot_bytes": 4}));
    Pair::new(&side, &side).gate(&["--rule", "new.slots == 3 and base.slots == 3"]).exits(1);
}

#[test]
fn the_gate_reads_rules_from_the_manifest_and_checks_them_before_it_builds() {
    let project = Project::program(&program(1));
    resize(&project, 2).append(
        "Cargo.toml",
        "[[package.metadata.frame-diff.rule]]\nname = 'jump'\nexpr = 'new.byts > base.bytes + 512'\n",
    );
    let run = project.gate(&[]).exits(2).says("Cargo.toml").says("did you mean `new.bytes`?");
    assert!(!run.stderr.contains("Compiling"), "{}", run.stderr);
    project.edit("Cargo.toml", "byts", "bytes");
    assert_eq!(offenders(project.gate(&["--max-avg-growth", "off"])), ["app::work"]);
}
