//! Averages that a profile weights. The figures are worked out by hand.

use serde_json::{Value, json};

use super::assert_says;
use crate::support::{Project, Run};

/// In slots: `hot` goes from 10 to 30, `cold` stays at 100, and `Q::extra` is added with 50.
fn compared(folded: &str, flags: &[&str]) -> Run {
    let batch = |functions: &[(&str, u64)]| {
        let row = |&(name, slots)| json!({"artifact": "app", "name": name, "bytes": 8_u64 * slots, "certainty": "exact"});
        let functions: Vec<_> = functions.iter().map(row).collect();
        json!({"format": 1, "target": "x86_64-unknown-linux-gnu", "slot_bytes": 8, "functions": functions})
            .to_string()
    };
    let project = Project::empty();
    project.write("base.json", &batch(&[("app::hot", 10), ("app::cold", 100)]));
    project
        .write("new.json", &batch(&[("app::hot", 30), ("app::cold", 100), ("app::Q<[u8; 4]>::extra", 50)]));
    project.write("profile", folded);
    let fixed = [
        "compare",
        "base.json",
        "new.json",
        "--weights=profile",
        "--max-avg-growth=off",
        "--fail-on-regression",
    ];
    project.frame_diff(&[&fixed, flags].concat())
}

fn slots(folded: &str) -> [Option<f64>; 2] {
    let report = compared(folded, &["--format=json"]).exits(0).json();
    let rounded = |figure: &Value| figure.as_f64().map(|figure| (figure * 1e6).round() / 1e6);
    ["base_slots", "new_slots"].map(|side| rounded(&report["summary"]["weighted"][side]))
}

#[test]
fn a_sample_counts_for_its_innermost_known_function_and_each_side_has_its_own_total() {
    assert_eq!(slots("app::cold;app::hot 9\napp::cold 1\n"), [Some(19.0), Some(37.0)]);
    // In the baseline, 4 of these samples belong to the caller, and 10 to nobody.
    let folded =
        "app::hot 5\napp::cold 1\napp::hot;app::Q<[u8; 4]>::extra 4\napp::Q<T>::extra 10\nlibc;read 500\n";
    assert_eq!(slots(folded), [Some(19.0), Some(47.5)]);
    assert_eq!(slots("app::hot 9 0\napp::cold 1 3\n"), [Some(19.0), Some(100.0)]);
}

#[test]
fn a_profile_is_read_as_profilers_and_editors_write_it() {
    for folded in [
        "\u{feff}# perf\r\n\r\napp;app::hot::h0123456789abcdef;memcpy;page_fault_[k] 9 \r\napp::cold\t1",
        "app`app::hot+0x1f 4.5\n_ZN3app4cold17h0123456789abcdefE 0.5\n",
        "tokio worker 1; app::hot_[i] 4\napp::hot 5\n[unknown];app::cold 1\n",
    ] {
        assert_eq!(slots(folded), [Some(19.0), Some(37.0)], "{folded}");
    }
    assert_eq!(slots("<app::Q<[u8: 4]>>::extra 1\n"), [None, Some(50.0)]);
    for (folded, line) in
        [("app::hot 1\napp::cold\n", 2), ("app::hot -1", 1), ("app::hot NaN", 1), ("app::hot inf", 1)]
    {
        compared(folded, &[]).exits(2).says("profile").says(&format!("line {line}, "));
    }
}

#[test]
fn rules_and_reports_have_the_figures_and_a_zero_total_gives_none() {
    let (folded, rule) =
        ("app::hot 9\napp::cold 1\n", "--rule=new_weighted_slots > 1.5 * base_weighted_slots");
    compared(folded, &[rule]).exits(1).says("weighted slots 19.00 → 37.00");
    compared(folded, &["--format=markdown"]).exits(0).says("weighted slots 19.00 → 37.00");
    compared("app::cold 1\n", &[rule]).exits(0);
    for folded in ["", "app::hot 0\n", "elsewhere 5\n"] {
        assert_eq!(slots(folded), [None, None]);
        assert_says(&compared(folded, &["--format=json"]).json()["warnings"][0], "no sample");
        let run = compared(folded, &[rule]).exits(2).says("needs `--weights` with a sample");
        assert!(!run.stderr.contains("NaN"), "{}", run.stderr);
    }
}
