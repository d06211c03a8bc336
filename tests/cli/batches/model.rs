//! Holds `compare` on five columns to a plain model of Mercury's `compare_frame_sizes`.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::{Project, runner};

/// Slots by procedure.
type Sizes = BTreeMap<String, u32>;

/// The batches in the order of their labels, and the bad lines.
fn read(text: &str) -> (Vec<Sizes>, Vec<&str>) {
    let (mut labels, mut batches, mut bad_lines) = (Vec::new(), Vec::new(), Vec::new());
    for line in text.lines() {
        let [label, slots, a, b, c] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            bad_lines.push(line);
            continue;
        };
        if !labels.contains(&label) {
            labels.push(label);
            batches.push(Sizes::new());
        }
        let batch = &mut batches[labels.iter().position(|known| *known == label).unwrap()];
        let mut names =
            std::iter::once(format!("{a} {b} {c}")).chain((2..).map(|n| format!("{a} {b} {c}#{n}")));
        batch.insert(names.find(|name| !batch.contains_key(name)).unwrap(), slots.parse().unwrap());
    }
    (batches, bad_lines)
}

/// The summary and the classic report. `None` if there is nothing to compare.
fn model(text: &str) -> Option<(Value, String)> {
    let (batches, bad_lines) = read(text);
    let [base, new] = &batches[..] else { return None };
    let common: Vec<_> = base.keys().filter(|name| new.contains_key(*name)).collect();
    let count = Some(common.len()).filter(|&count| count > 0)?;
    let [base_slots, new_slots] =
        [base, new].map(|batch| common.iter().map(|name| batch[*name]).sum::<u32>());
    let list = |is_listed: fn(&u32, &u32) -> bool| -> Vec<String> {
        let names = common.iter().filter(|name| is_listed(&new[**name], &base[**name]));
        names.map(|name| format!("{name}  {}->{}\n", base[*name], new[*name])).collect()
    };
    let (improved, worsened) = (list(u32::lt), list(u32::gt));
    let summary = json!({
        "matched": count, "base_slots": base_slots, "new_slots": new_slots,
        "worsened": worsened.len(), "improved": improved.len(),
        "added": new.len() - count, "removed": base.len() - count, "moved": 0,
    });

    let mut mismatches: Vec<_> =
        base.keys().chain(new.keys()).filter(|name| !common.contains(name)).collect();
    mismatches.sort();
    let totals = |slots: u32| {
        let (average, share) =
            (f64::from(slots) / count as f64, 100.0 * f64::from(slots) / f64::from(base_slots));
        format!("{slots:5}, {average:5.2}, {share:6.2}")
    };
    let share = |list: &[String]| format!("{}, {:5.2}", list.len(), 100.0 * list.len() as f64 / count as f64);
    let mut report: Vec<_> = bad_lines.iter().map(|line| format!("error: NF != 5\n{line}\n")).collect();
    report.extend(mismatches.iter().map(|name| format!("error: mismatch for {name}\n")));
    report.extend([
        format!("base slots: {}\nnew  slots: {}\n", totals(base_slots), totals(new_slots)),
        format!("number of procedures: {count}\n"),
        format!("base better: {}\nnew  better: {}\n", share(&worsened), share(&improved)),
        format!("\nimproved:\n{}\nworsened:\n{}", improved.concat(), worsened.concat()),
    ]);
    Some((summary, report.concat()))
}

/// Few names and few sizes, so that both repeat.
fn line() -> impl Strategy<Value = String> {
    let name = select(vec!["det pred a/1", "det func a/1", "non pred a/1", "det pred b/2", "det pred c<T>"]);
    let procedure =
        (select(vec!["01", "02"]), prop_oneof![1..4, 1..40_000], name, select(vec![" ", "\t", "  "]))
            .prop_map(|(label, slots, name, gap)| format!("{label} {slots} {name}").replace(' ', gap));
    let bad = select(vec!["bad line", "03 1 det pred", "01 1 det pred a/1 more"]).prop_map(str::to_owned);
    prop_oneof![9 => procedure, 1 => bad]
}

#[test]
fn the_summary_and_the_classic_report_are_those_of_the_model() {
    let project = Project::empty();
    let property = |lines: Vec<String>| {
        let text = lines.join("\n");
        let run = project.write("both", &text).frame_diff(&[
            "compare",
            "both",
            "--format=classic",
            "--format=json=result",
        ]);
        let expected = model(&text);
        prop_assert_eq!(run.status, Some(if expected.is_some() { 0 } else { 2 }), "{}", run.stderr);
        if let Some((summary, report)) = expected {
            prop_assert_eq!(run.stdout, report);
            let result: Value = serde_json::from_str(&project.read("result")).unwrap();
            for (key, value) in summary.as_object().unwrap() {
                prop_assert_eq!(&result["summary"][key], value, "{}", key);
            }
        }
        Ok(())
    };
    runner(150).run(&vec(line(), 0..40), property).unwrap();
}
