//! `init`, and the gate that it sets up.

use yaml_rust2::YamlLoader;

use crate::inputs::{package, program};
use crate::support::{Project, Run, manifest, skipped_even_in_ci};

const WORKFLOW: &str = ".github/workflows/frame-diff.yml";

/// Runs the last step of the written workflow.
fn gate_of_workflow(project: &Project) -> Run {
    let workflow = YamlLoader::load_from_str(&project.read(WORKFLOW)).unwrap().remove(0);
    let step = workflow["jobs"]["frames"]["steps"].as_vec().unwrap().last().unwrap();
    let words = step["run"].as_str().unwrap().strip_prefix("cargo ").unwrap().split(' ');
    let folder = project.path(step["working-directory"].as_str().unwrap_or_default());
    Run::of(project.command(crate::support::TOOL).args(words).current_dir(folder))
}

fn lint(project: &Project) {
    if project.command("actionlint").arg("--version").output().is_err() {
        return skipped_even_in_ci("actionlint");
    }
    project.run("actionlint", &[WORKFLOW]).exits(0);
}

#[test]
fn a_program_gets_a_gate_and_keeps_every_byte_that_it_had() {
    let project = Project::program(&program(1));
    let original = format!("# Ours.\n{}  [dependencies]   # none", manifest("app", "")).replace('\n', "\r\n");
    project
        .write("Cargo.toml", &original)
        .write(".github/workflows/ci.yml", "# runs-on: windows-latest")
        .commit();
    project.frame_diff(&["init", "--dry-run"]).exits(0).says("Would write").says("app::main").says("8MiB");
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    project.frame_diff(&["init"]).exits(0);
    let written = project.read("Cargo.toml");
    assert!(written.starts_with(&original) && written.ends_with("stack-size = \"windows\"\r\n"), "{written}");
    lint(&project);
    project.commit().frame_diff(&["init"]).exits(0).says("there already");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    gate_of_workflow(&project).exits(0);
    gate_of_workflow(project.write("src/main.rs", &program(8)).commit()).exits(1).says("app::work");
}

#[test]
fn a_generic_library_is_gated_in_its_tests() {
    let library =
        "#[inline(never)] pub fn work<T>(value: T) { std::hint::black_box((value, &mut [0u8; 64])); }
        #[test] fn works() { work(1); }";
    let project = Project::repository();
    package(&project, "my codec", "codec", "", ("lib.rs", library));
    project
        .commit()
        .frame_diff(&["init", "--manifest-path=my codec/Cargo.toml"])
        .exits(0)
        .says("tests = true");
    lint(&project);
    gate_of_workflow(project.commit()).exits(0);
    project.edit("my codec/src/lib.rs", "&mut [0u8; 64]", "std::hint::black_box(&mut [0u8; 9000])").commit();
    gate_of_workflow(&project).exits(1).says("codec::work");
}

#[test]
fn a_workspace_is_gated_whole_and_a_recursion_in_dev_too() {
    let recursion = "fn main() { walk(3) }
        #[inline(never)] fn walk(n: u32) { if std::hint::black_box(n) > 0 { walk(n - 1) } std::hint::black_box(n); }";
    let project = Project::program(recursion);
    package(
        project.append("Cargo.toml", "[workspace]\nmembers = [\"tool\"]\n"),
        "tool",
        "tool",
        "",
        ("main.rs", &program(1)),
    );
    project
        .commit()
        .frame_diff(&["init", "--uses=an-owner/cargo-frame-diff@v1"])
        .exits(0)
        .says("profile = \"dev\"");
    assert!(project.read(WORKFLOW).ends_with("- uses: an-owner/cargo-frame-diff@v1\n"));
    lint(&project);
    project
        .commit()
        .write("tool/src/main.rs", &program(8))
        .frame_diff(&[])
        .exits(1)
        .says("tool::work")
        .says("2 builds");
}

#[test]
fn nothing_is_written_where_the_settings_cannot_be_appended() {
    let project = Project::program(&program(1));
    project.append("Cargo.toml", "metadata = { other = 1 }\n").commit();
    project.frame_diff(&["init"]).exits(2).says("Add them by hand");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}
