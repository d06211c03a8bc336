//! What expressions are worth. Each value was worked out by hand, for the functions of [`super::pair`].

use super::{is_true, with_config, with_rule};
use crate::inputs::named;

/// Works the expressions out as metrics, which the JSON report gives in full.
#[track_caller]
fn assert_values(cases: &[(&str, f64)]) {
    let metrics =
        cases.iter().enumerate().map(|(index, (expression, _))| format!("m{index} = '{expression}'\n"));
    let report = with_config(&format!("[metrics]\n{}", metrics.collect::<String>())).exits(0).json();
    for (index, &(expression, expected)) in cases.iter().enumerate() {
        let value = named(&report["metrics"], &format!("m{index}"))["value"].as_f64();
        let is_right = value.is_some_and(|value| (value - expected).abs() <= expected.abs() * 1e-12);
        assert!(is_right, "{expression} is {value:?}, not {expected}");
    }
}

#[test]
fn constants_are_numbers_or_sizes() {
    assert_values(&[
        ("42", 42.0),
        (".5", 0.5),
        ("1e3", 1000.0),
        ("25e-2", 0.25),
        ("1E+2-1", 99.0),
        ("4KiB", 4096.0),
        ("4KiB-1", 4095.0),
        ("1.5MiB", 1_572_864.0),
    ]);
}

#[test]
fn operators_bind_as_in_mathematics() {
    assert_values(&[
        ("2 + 3 * 4", 14.0),
        ("(2 + 3) * 4", 20.0),
        ("10 - 4 - 3", 3.0),
        ("24 / 4 / 3", 2.0),
        ("7 / 2", 3.5),
        ("2 * 3 ** 2", 18.0),
        ("2 ** 3 ** 2", 512.0),
        ("-2 ** 2", -4.0),
        ("(-2) ** 2", 4.0),
        ("2 ** -1 * 6", 3.0),
        ("1 - -1", 2.0),
        ("0 ** 0", 1.0),
    ]);
}

#[test]
fn comparisons_and_logic_give_their_truth_tables() {
    for (operator, truths) in [
        ("<", [1, 0, 0]),
        ("<=", [1, 1, 0]),
        (">", [0, 0, 1]),
        (">=", [0, 1, 1]),
        ("==", [0, 1, 0]),
        ("!=", [1, 0, 1]),
    ] {
        for (left, truth) in (1..).zip(truths) {
            assert_eq!(is_true(&format!("{left} {operator} 1 + 1")), truth == 1, "{left} {operator} 2");
        }
    }
    for (rule, truth) in [
        ("T and T", true),
        ("T and F", false),
        ("F and T", false),
        ("F or T", true),
        ("T or F", true),
        ("F or F", false),
        ("not T", false),
        ("not not T", true),
        ("T or T and F", true),
        ("not F and F", false),
    ] {
        assert_eq!(is_true(&rule.replace('T', "1 > 0").replace('F', "1 < 0")), truth, "{rule}");
    }
}

#[test]
fn aggregates_take_any_number_of_operands() {
    assert_values(&[
        ("sum(7)", 7.0),
        ("sum(1, 2, -4)", -1.0),
        ("max(-3, -1, -2)", -1.0),
        ("min(3, 1, 2)", 1.0),
        ("mean(1, 2, 6)", 3.0),
        // The mean is 5, and the squares of the deviations add up to 32.
        ("stddev(2, 4, 4, 4, 5, 5, 7, 9)", 2.0),
        ("coefvar(2, 4, 4, 4, 5, 5, 7, 9)", 0.4),
        ("r-stddev(2, 4, 4, 4, 5, 5, 7, 9)", 40.0),
        ("stddev(5)", 0.0),
        ("stddev(1e9 + 1, 1e9 + 3)", 1.0),
        ("median(9, 1, 5)", 5.0),
        ("median(9, 1, 5, 2)", 3.5),
        ("percentile(40, 10, 20, 25)", 15.0),
    ]);
}

#[test]
fn aggregates_take_a_whole_column() {
    assert_values(&[
        ("sum(base.bytes)", 128.0),
        ("sum(new.bytes)", 124.0),
        ("sum(new.slots * base.slots)", 92.0),
        ("max(base.slots)", 10.0),
        ("min(base.slots)", 2.0),
        ("mean(new.slots)", 4.0),
        // 2, 3, 4 and 7 lie 2, 1, 0 and 3 from their mean.
        ("stddev(new.slots)", 3.5_f64.sqrt()),
        ("coefvar(new.slots)", 3.5_f64.sqrt() / 4.0),
        ("r-stddev(new.slots)", 3.5_f64.sqrt() * 25.0),
        ("median(new.slots)", 3.5),
        ("percentile(new.slots, 0)", 2.0),
        ("percentile(new.slots, 90)", 6.1),
        ("percentile(new.slots, 100)", 7.0),
        ("sum(max(base.slots, new.slots))", 19.0),
        ("max(new.slots - mean(new.slots))", 3.0),
        ("num-src()", 4.0),
    ]);
}

#[test]
fn min_is_the_least_operand_that_is_not_zero() {
    assert_values(&[
        ("min(0, 5, 3)", 3.0),
        ("min(0, -2, 1)", -2.0),
        ("min(0, -0)", 2.225_073_858_507_201_4e-308),
    ]);
}

#[test]
fn the_relative_deviations_are_zero_unless_the_mean_exceeds_a_millionth() {
    assert_values(&[
        ("coefvar(0, 2e-6)", 0.0),
        ("coefvar(0, 2.1e-6)", 1.0),
        ("coefvar(-1, -3)", 0.0),
        ("r-stddev(0, 2e-6)", 0.0),
        ("r-stddev(0, 2.1e-6)", 100.0),
        ("r-stddev(0, 0)", 0.0),
    ]);
}

#[test]
fn division_by_zero_or_by_a_value_that_is_not_finite_is_nan_which_spreads() {
    let divisions = ["1 / 0", "0 / 0", "1 / -0", "1 / 10 ** 400", "1 / -10 ** 400", "1 / (0 / 0)"];
    let others = ["(-8) ** 0.5", "(1 / 0) ** 0", "0 * (1 / 0)", "percentile(1, 2, 50 + 51)"];
    let aggregates = ["sum", "max", "min", "mean", "stddev", "coefvar", "r-stddev", "median", "percentile"]
        .map(|name| format!("{name}(1, 1 / 0, 2)"));
    for expression in divisions.into_iter().chain(others).chain(aggregates.iter().map(String::as_str)) {
        with_rule(&format!("{expression} > 0")).exits(2).says("NaN");
    }
    assert!(is_true("10 ** 400 / 2 > 1e308"));
}

#[test]
fn scalars_are_the_summarys_counts() {
    let report = with_config("").json();
    let counts = report["summary"].as_object().unwrap().iter().filter(|(name, _)| *name != "avg_growth");
    assert_values(&counts.map(|(name, count)| (name.as_str(), count.as_f64().unwrap())).collect::<Vec<_>>());
    assert_values(&[
        ("matched", 4.0),
        ("worsened", 2.0),
        ("improved", 1.0),
        ("new_slots", 16.0),
        ("ADDED", 1.0),
    ]);
}
