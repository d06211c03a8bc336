//! Measure, compare and judge, without macros.

use frame_diff::{Build, Frames, Gate};

use super::PROGRAM;
use crate::support::{Project, manifest};

#[test]
fn the_api_measures_compares_and_judges() {
    // Its own name, since a target folder that the environment sets is shared.
    let project = Project::empty();
    project.write("Cargo.toml", &manifest("api", "")).write("src/main.rs", PROGRAM);
    let build = Build::new().manifest_path(project.path("Cargo.toml"));
    build.measure().unwrap().save(project.path("base.json")).unwrap();
    let base = Frames::read(project.path("base.json")).unwrap();

    project.edit("src/main.rs", "buffer!(1000)", "buffer!(5096)");
    let new = build.measure().unwrap();
    let [before, after] = [&base, &new].map(|frames| frames.functions("api::parse").remove(0));
    assert_eq!(after.bytes.unwrap() - before.bytes.unwrap(), 4096);
    assert!(after.is_exact && after.artifact == "api");
    assert_eq!(new.functions("api::*")[0].name, "api::decode");

    let comparison = base.compare(&new).unwrap();
    let report = comparison.judge(&Gate::default()).unwrap();
    assert!(!report.passed());
    assert!(report.violations().next().unwrap().starts_with("api::parse grew by 4,096 bytes"), "{report}");
    let json: serde_json::Value = serde_json::from_str(&report.to_json().unwrap()).unwrap();
    assert_eq!(json["verdict"], "fail");

    let lenient = "max-growth = '8KiB'\nmax-avg-growth = 'off'".parse().unwrap();
    assert!(comparison.judge(&lenient).unwrap().passed());
    assert!(new.compare(&base).unwrap().judge(&build.gate().unwrap()).unwrap().passed());
}

#[test]
fn the_apis_errors_name_the_mistake() {
    let project = Project::empty();
    let missing = project.path("missing.toml");
    for (error, mistake) in [
        ("max-grwth = 1".parse::<Gate>().unwrap_err(), "max-grwth"),
        (Frames::read(&missing).unwrap_err(), "missing.toml"),
        (Build::new().manifest_path(&missing).measure().unwrap_err(), "missing.toml"),
    ] {
        assert!(format!("{error:?}").contains(mistake), "{error}");
    }
}
