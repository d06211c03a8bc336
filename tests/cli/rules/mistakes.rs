//! Rules that cannot be run, and what is said of them.

use super::{is_true, with_config, with_rule};

const TOO_DEEP: &str = "nested more than 128 deep";

#[test]
fn an_error_points_at_the_place() {
    let run = with_rule("worsened > 3 and new.byts > 1").exits(2);
    let lines: Vec<_> = run.stderr.lines().collect();
    assert_eq!(
        lines[0],
        "error: in the rule, at column 18: there is no name `new.byts`; did you mean `new.bytes`?"
    );
    assert_eq!(lines[2].find('^'), lines[1].find("new.byts"));
}

#[test]
fn each_kind_of_mistake_says_what_to_write() {
    for (rule, column, advice) in [
        ("", 1, "expected a number, a name or `(`, but found the end"),
        ("worsend > 1", 1, "did you mean `worsened`?"),
        ("maen(new.slots) > 1", 1, "no function `maen`; did you mean `mean`?"),
        ("num_src() > 1", 1, "did you mean `num-src`?"),
        ("mean > 1", 6, "`mean` is a function"),
        ("(1 > 2", 7, "expected an operator or `)`"),
        ("max(1 2) > 1", 7, "expected an operator, `,` or `)`"),
        ("1 > 2)", 6, "expected an operator or the end"),
        ("1 > 2 && 2 > 1", 7, "write `and`"),
        ("added = 1", 7, "write `==`"),
        ("added ≥ 1", 7, "found `≥`"),
        ("new.bytes > 4KB", 13, "write `KiB`"),
        ("new.bytes > 4 KiB", 15, "without a space"),
        ("1e999 > 1", 1, "too large"),
        ("added + 1", 7, "a rule is a condition"),
        ("1 < added < 3", 11, "join conditions with `and`"),
        ("added and 1 > 0", 7, "this takes conditions"),
        ("sum() > 1", 1, "takes a column, or some operands"),
        ("num-src(1) > 1", 1, "takes no operand"),
        ("percentile(new.bytes) > 1", 1, "and then a rank"),
        ("percentile(95, new.bytes) > 1", 1, "and then a rank"),
        ("percentile(new.bytes, 101) > 1", 1, "from 0 to 100"),
    ] {
        with_rule(rule).exits(2).says(&format!("at column {column}: ")).says(advice);
    }
}

#[test]
fn a_mistake_in_the_config_names_its_rule_or_metric_and_its_file() {
    for (config, culprit, advice) in [
        ("rule = [{ name = 'r', expr = 'grwth > 1' }]\nmetrics.growth = '1'", "the rule `r`", "`growth`?"),
        ("metrics = { a = 'b', b = '1 + aded' }", "the metric `b`", "at column 5"),
        ("metrics = { a = 'b', b = 'a' }", "the metric `b`", "`a` is defined by itself"),
        ("metrics.worsened = '1'", "the metric `worsened`", "the name is taken"),
        ("metrics.mean = '1'", "the metric `mean`", "the name is taken"),
        ("metrics.net-growth = '1'", "the metric `net-growth`", "letters, digits and `_`"),
        ("rule = [{ name = 'r', expr = '1 > 0', level = 'allow' }]", "line 1", "`deny`"),
        ("rule = [{ name = 'r', expr = '1 > 0', scop = 'a' }]", "line 1", "`scop`"),
    ] {
        with_config(config).exits(2).says("limits.toml").says(culprit).says(advice);
    }
}

#[test]
fn an_expression_may_be_128_deep_and_so_may_its_printed_form() {
    // The comparison and the constant are a level each.
    let negated = |depth: usize| format!("{}1 != 0", "-".repeat(depth - 2));
    let report = with_rule(&negated(128)).exits(1).json();
    let printed = report["violations"][0]["message"].as_str().unwrap().split_once(": ").unwrap().1;
    assert!(is_true(printed));
    with_rule(&negated(129)).exits(2).says(TOO_DEEP);
}

#[test]
fn far_deeper_nesting_of_any_kind_is_an_error_and_no_crash() {
    for opening in ["(", "-", "not ", "max(", "2 ** ", "1 + "] {
        with_rule(&format!("{}1", opening.repeat(20_000))).exits(2).says(TOO_DEEP);
    }
    let chain: String = (0..5000).map(|index| format!("m{index} = 'm{}'\n", index + 1)).collect();
    with_config(&format!("[metrics]\n{chain}m5000 = '1'")).exits(2).says(TOO_DEEP);
}

#[test]
fn a_metric_that_is_used_twice_is_worked_out_once() {
    let doubling: String = (0..60).map(|index| format!("m{} = 'm{index} + m{index}'\n", index + 1)).collect();
    with_config(&format!(
        "rule = [{{ name = 'r', expr = 'm60 == 2 ** 60' }}]\n[metrics]\nm0 = '1'\n{doubling}"
    ))
    .exits(1);
}
