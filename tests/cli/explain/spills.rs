//! Spills that move into a loop, where no frame shows them.

use serde_json::{Value, json};

use super::{assert_says, edited, explained, line_with, list};
use crate::support::Project;

/// Twenty values outlive the calls, which is more than any target keeps in registers. The edit
/// changes them in each round, so that they are stored there, and not once.
fn moved_into_a_loop() -> Project {
    let each = |text: &str| (0..20).map(|n| text.replace('#', &n.to_string())).collect::<String>();
    let main = format!(
        "#[inline(never)]
        fn mix(step: fn(u64) -> u64, mut left: u64) {{
            {}
            while left != 0 {{
                left = step(left);
                // more
            }}
            {}
        }}
        fn main() {{ mix(black_box(|n| n / 2), black_box(9)) }}",
        each("let mut v# = step(#);"),
        each("step(v#);"),
    );
    edited(&main, "// more", &each("v# = step(v#);"))
}

/// The sum of the costs in the compiler's own remark on `mix`.
fn remarked_cost(project: &Project) -> f64 {
    let flags = ["src/main.rs", "-O", "-g", "-Cremark=regalloc", "--emit=obj", "-o", "../reference.o"];
    let remarks = project.run("rustc", &flags).exits(0).stderr;
    let place = format!("main.rs:{}:", line_with(project, "fn mix")["line"]);
    let total = remarks.lines().find(|line| line.contains(&place) && line.ends_with("in function")).unwrap();
    let costs = total.split(" cost").filter(|part| part.ends_with("spills") || part.ends_with("reloads"));
    costs
        .map(|part| part.split(" total").next().unwrap().rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .sum()
}

fn cost(state: &Value) -> f64 {
    state["spills"]["cost"].as_f64().unwrap()
}

#[test]
fn a_spill_cost_rises_with_the_frame_unchanged() {
    let project = moved_into_a_loop();
    let report = project.gate(&["--max-growth=0"]).exits(0).json();
    assert_eq!(report["changes"], json!([]));

    let explanation = explained(&project, &["app::mix"]);
    assert_eq!(explanation["base_bytes"], explanation["new_bytes"]);
    assert!((cost(&explanation["new"]) - remarked_cost(&project)).abs() < 0.01);
    assert!(cost(&explanation["new"]) > 5.0 * cost(&explanation["base"]));
    let line = line_with(&project, "while left");
    assert_eq!(explanation["new"]["loops"][0]["location"], line);

    let report = project.gate(&["--max-spill-cost-growth=50", "--explain"]).exits(1).json();
    let [violation] = list(&report["violations"]) else { panic!("{report:#}") };
    assert_eq!([&violation["rule"], &violation["function"]], ["max-spill-cost-growth", "app::mix"]);
    assert_says(&violation["cause"]["message"], &format!("the loop at src/main.rs:{}", line["line"]));
    project.gate(&["--max-spill-cost-growth=100%"]).exits(1);
    project.gate(&["--max-spill-cost-growth=1e6"]).exits(0);

    project.append("Cargo.toml", "[package.metadata.frame-diff]\nmax-spill-cost-growth = 50\n");
    let report = project.gate(&[]).exits(1).json();
    project.append("Cargo.toml", report["allowances"]["toml"].as_str().unwrap()).gate(&[]).exits(0);
}

#[test]
fn spills_are_columns_of_the_batch_and_are_never_taken_for_none() {
    let project = moved_into_a_loop();
    let rule = "--rule=new.spill_cost > 2 * base.spill_cost and new.spills + new.reloads > base.spills + base.reloads";
    let report = project.gate(&["--spills", rule]).exits(1).json();
    let functions: Vec<_> =
        list(&report["violations"]).iter().map(|violation| &violation["function"]).collect();
    assert_eq!(functions, ["app::mix"]);
    project.gate(&[rule]).exits(2).says("`base.reloads` needs `--spills`");
    project.gate(&["--max-spill-cost-growth=0", "--profile=dev"]).exits(2).says("an optimised profile");

    project.write("profile", "main;app::main;app::mix 7\n");
    let weighted = &project.gate(&["--spills", "--weights=profile"]).exits(0).json()["summary"]["weighted"];
    assert!((weighted["new_spill_cost"].as_f64().unwrap() - remarked_cost(&project)).abs() < 0.01);

    project.frame_diff(&["save", "--output=plain.json"]).exits(0);
    project.gate(&["--baseline=plain.json", "--max-spill-cost-growth=0"]).exits(2).says("save --spills");
    project.frame_diff(&["save", "--spills", "--output=new.json"]).exits(0);
    project.gate(&["--baseline=new.json", "--max-spill-cost-growth=0"]).exits(0);
    let saved = project.read("new.json");
    let has_spills = |name| saved.lines().find(|line| line.contains(name)).unwrap().contains("\"spills\"");
    assert!(has_spills("\"name\":\"app::mix\"") && !has_spills("\"name\":\"std::rt::lang_start_internal\""));
}
