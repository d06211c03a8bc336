//! The reports for CI, and `report`.

mod names;

use serde_json::{Value, json};

use crate::inputs::{Pair, batch, column, package, with, work};
use crate::reports::{assert_snapshot, eventful};
use crate::support::{Project, Run};

const FORMATS: [&str; 5] = ["markdown", "github", "sarif", "junit", "gitlab"];

/// So that a release changes no snapshot.
fn without_version(report: &str) -> String {
    report.replace(concat!("\"version\": \"", env!("CARGO_PKG_VERSION"), "\""), "\"version\": \"[version]\"")
}

/// The results `failed.json` and, for another profile, `passed.json`.
fn matrix() -> Project {
    let Pair(project) = eventful();
    project.frame_diff(&["compare", "base.json", "new.json", "--format", "json=failed.json"]).exits(0);
    let frames = with(batch(&[("app::main", 40)]), json!({"profile": "dev"}));
    project.write("passed.json", &Pair::new(&frames, &frames).gate(&[]).exits(0).stdout);
    project
}

/// `count` functions that each grew past the limit.
fn many_violations(count: usize) -> Pair {
    let names: Vec<_> = (0..count).map(|number| format!("app::größe_{number}")).collect();
    let frames = |bytes| names.iter().map(|name| (name.as_str(), bytes)).collect::<Vec<_>>();
    Pair::of(&frames(8), &frames(4000))
}

#[test]
fn one_run_writes_every_format_as_separate_runs_do() {
    let pair = eventful();
    pair.0.write("limits.toml", "ignore = [\"app::gone\"]\nbudgets = { \"app::run\" = \"4KiB\" }");
    let compare = |flags: &[&str]| pair.compare(&[&["--config-file", "limits.toml"], flags].concat());
    let flags = FORMATS.map(|format| format!("--format={format}=reports/{format}"));
    compare(&flags.each_ref().map(String::as_str)).exits(0).says("the stack got worse");
    for format in FORMATS {
        let report = compare(&["--fail-on-regression", "--format", format]).exits(1).stdout;
        assert_eq!(pair.0.read(&format!("reports/{format}")), report);
        assert_snapshot(format, &without_version(&report));
    }
}

#[test]
fn a_pass_has_no_finding_in_any_format() {
    let pair = Pair::of(&[("app::main", 40)], &[("app::main", 40)]);
    let report = |format| pair.compare(&["--format", format]).exits(0);
    assert_eq!(report("github").stdout, "");
    assert_eq!(report("gitlab").json(), json!([]));
    assert_eq!(report("sarif").json()["runs"][0]["results"], json!([]));
    assert!(!report("junit").says("<testcase ").stdout.contains("<failure"));
}

#[test]
fn report_merges_a_matrix_into_one_verdict() {
    let project = matrix();
    let report = |arguments: &[&str]| project.frame_diff(&[&["report"], arguments].concat());
    let merged = report(&["passed.json", "failed.json", "--format", "markdown", "--top", "2"]).exits(0);
    assert_snapshot("merged", &merged.stdout);
    report(&["passed.json", "failed.json", "--fail-on-regression", "--format", "json=all.json"]).exits(1);
    report(&["passed.json", "passed.json", "--fail-on-regression"]).exits(0);
    let again = report(&["all.json", "--fail-on-regression", "--format", "json"]).exits(1).json();
    assert_eq!(column(&again["results"], "verdict"), ["pass", "fail"]);
}

#[test]
fn report_draws_from_a_result_what_the_gate_drew() {
    let project = matrix();
    for format in FORMATS {
        let direct = project.frame_diff(&["compare", "base.json", "new.json", "--format", format]).exits(0);
        assert_eq!(
            project.frame_diff(&["report", "failed.json", "--format", format]).exits(0).stdout,
            direct.stdout
        );
    }
}

#[test]
fn report_refuses_what_is_no_result() {
    let project = matrix();
    project.write("empty.json", r#"{"format": 1, "results": []}"#).write("newer.json", r#"{"format": 99}"#);
    for (file, reason) in [
        ("new.json", "not a result"),
        ("empty.json", "no result"),
        ("newer.json", "upgrade"),
        ("gone.json", "cannot read"),
    ] {
        project.frame_diff(&["report", "passed.json", file]).exits(2).says(file).says(reason);
    }
}

#[test]
fn fingerprints_are_unique_and_outlast_a_change_of_size() {
    let fingerprints = |run: Run| column(&run.exits(0).json(), "fingerprint").join(" ");
    let [smaller, larger] =
        [5000, 9000].map(|bytes| Pair::of(&[("app::parse", 8)], &[("app::parse", bytes)]));
    assert_eq!(
        fingerprints(smaller.compare(&["--format", "gitlab"])),
        fingerprints(larger.compare(&["--format", "gitlab"]))
    );

    let twice =
        fingerprints(matrix().frame_diff(&["report", "failed.json", "failed.json", "--format", "gitlab"]));
    assert!(twice.contains(' ') && twice.split(' ').all(|one| twice.matches(one).count() == 1), "{twice}");
}

#[test]
fn markdown_is_cut_to_its_limit_and_counts_what_is_left_out() {
    let pair = many_violations(900);
    for limit in [256, 1000, 5000, 60_000] {
        let report = pair.compare(&["--format", "markdown", "--markdown-limit", &limit.to_string()]).exits(0);
        let report = report.says("the stack got worse").says("left out").stdout;
        assert!(report.len() <= limit, "{} bytes for a limit of {limit}", report.len());
        assert_eq!(report.matches("<details>").count(), report.matches("</details>").count());
        let shown = report.matches("| worsened |").count();
        assert!(
            limit < 5000 || shown > 0 && report.contains(&format!(" {} changes", 900 - shown)),
            "{report}"
        );
    }
    assert!(pair.compare(&["--format", "markdown"]).stdout.len() <= 60_000);
    pair.compare(&["--format", "markdown", "--markdown-limit", "10"]).exits(2);
}

#[test]
fn annotations_stop_at_githubs_ten_and_count_the_rest() {
    let run = many_violations(14).compare(&["--format", "github", "--max-avg-growth", "off"]).exits(0);
    assert_eq!(run.says("::4 more findings").stdout.matches("::error ").count(), 10);
}

#[test]
fn a_finding_is_on_the_edited_line_or_the_functions_or_else_on_its_packages_manifest() {
    let project = Project::repository();
    project.write("rust/Cargo.toml", "[workspace]\nmembers = [\"my app\"]\nresolver = \"2\"\n");
    package(&project, "rust/my app", "app", "", ("lib.rs", &work(1)));
    project.commit().write("rust/my app/src/lib.rs", &work(5));
    let check = |file: &str, line: u64, has_advice: bool| {
        let mut arguments = FORMATS.map(|format| format!("--format={format}=target/{format}")).to_vec();
        arguments.extend(["--manifest-path=rust/Cargo.toml", "--max-avg-growth=off"].map(str::to_owned));
        project.frame_diff(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
        let [_, github, sarif, junit, gitlab] =
            FORMATS.map(|format| project.read(&format!("target/{format}")));
        for report in [&github, &sarif, &junit, &gitlab] {
            assert_eq!(report.contains("line-tables-only"), has_advice, "{report}");
        }
        assert!(github.starts_with(&format!("::error file={file},line={line},")), "{github}");
        assert!(junit.contains(&format!("file=\"{file}\" line=\"{line}\"")), "{junit}");
        let [sarif, gitlab] = [sarif, gitlab].map(|report| serde_json::from_str::<Value>(&report).unwrap());
        assert_eq!(gitlab[0]["location"], json!({"path": file, "lines": {"begin": line}}));
        assert_eq!(
            sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
            json!({"artifactLocation": {"uri": file.replace(' ', "%20")}, "region": {"startLine": line}})
        );
    };
    check("rust/my app/src/lib.rs", 3, false);
    // A function that a macro writes has no declaration in the source, and a file has no edits.
    let written = |size| {
        format!(
            "macro_rules! write {{ ($name:ident) => {{ {} }} }}\nwrite!(work);",
            work(size).replace("work", "$name")
        )
    };
    project.write("rust/my app/src/lib.rs", &written(1));
    project.frame_diff(&["save", "--manifest-path=rust/Cargo.toml"]).exits(0);
    project.commit().write("rust/my app/src/lib.rs", &written(5));
    check("rust/my app/Cargo.toml", 1, true);
    project.append("rust/Cargo.toml", "[profile.release]\ndebug = \"line-tables-only\"\n");
    check("rust/my app/src/lib.rs", 2, false);
}

#[test]
fn findings_on_one_line_differ_in_the_fingerprint_that_github_reads() {
    let pair = Pair::of(&[("app::f", 8), ("app::g", 8)], &[("app::f", 4000), ("app::g", 6000)]);
    let report = pair.compare(&["--format=sarif", "--max-avg-growth=off"]).exits(0).json();
    let [first, second] = &report["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(first["locations"][0]["physicalLocation"], second["locations"][0]["physicalLocation"]);
    let [first, second] =
        [first, second].map(|it| it["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap());
    assert_ne!(first, second);
}
