//! A machine without the tool.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tiny_http::{Response, Server};
use yaml_rust2::YamlLoader;

use super::job::Job;
use crate::support::{Project, TOOL, skipped};

/// Notes each `cargo install`, and answers it with the tool that is already built.
fn stand_in_cargo() -> String {
    format!(
        r#"#!/bin/sh
[ "$1" = install ] || exec '{cargo}' "$@"
echo "$PWD $*" >>"$0.log"
while [ "$1" != --root ]; do shift; done
mkdir -p "$2/bin"
ln -s '{TOOL}' "$2/bin/"
"#,
        cargo = env!("CARGO")
    )
}

const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const ARCHIVE: &str = "cargo-frame-diff-x86_64-unknown-linux-musl.tar.gz";

fn script(project: &Project, file: &str, text: &str) {
    project.write(file, text).run("chmod", &["+x", file]).exits(0);
}

fn job_without_the_tool() -> Job {
    let mut job = Job::pull_request(5);
    script(&job.remote, "../bin/cargo", &stand_in_cargo());
    job.programs.retain(|folder| !folder.join("cargo-frame-diff").exists());
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().to_owned();
    job.programs.splice(0..0, [job.place("bin"), toolchain]);
    job
}

fn installs(job: &Job) -> Vec<String> {
    fs::read_to_string(job.place("bin/cargo.log")).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Serves a release, whose program notes each run and passes it on to the tool. Returns the server, to stop it.
fn release(job: &mut Job) -> Arc<Server> {
    let program = format!("#!/bin/sh\necho >>'{}'\nexec '{TOOL}' \"$@\"\n", job.place("ran").display());
    script(&job.remote, "../built/cargo-frame-diff", &program);
    let (packer, folder) = (concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/archive"), job.place("release"));
    job.remote.run("bash", &[packer, "x86_64-unknown-linux-musl", "../built", "../release"]).exits(0);
    let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
    let remote = std::mem::replace(&mut job.remote, Project::empty());
    job.remote = remote.with_env("GITHUB_SERVER_URL", &format!("http://{}", server.server_addr()));
    let listener = Arc::clone(&server);
    std::thread::spawn(move || {
        for request in listener.incoming_requests() {
            let name = request.url().strip_prefix(&format!("/maker/tool/releases/download/{TAG}/"));
            let response = match name.and_then(|name| fs::read(folder.join(name)).ok()) {
                Some(contents) => Response::from_data(contents),
                None => Response::from_data([]).with_status_code(404),
            };
            request.respond(response).unwrap();
        }
    });
    server
}

#[test]
fn the_tool_is_installed_from_the_actions_own_sources_and_then_cached_for_each_system() {
    let job = job_without_the_tool();
    job.run(&[]).ends(1, "fail");
    job.run(&[]).ends(1, "fail");
    let [install] = &installs(&job)[..] else { panic!("{:?}", installs(&job)) };
    assert!(
        install.starts_with(concat!(env!("CARGO_MANIFEST_DIR"), " install --locked --path . ")),
        "{install}"
    );

    // As in another container on the same runner.
    script(&job.remote, "../bin/getconf", "#!/bin/sh\necho glibc 2.17");
    job.run(&[]).ends(1, "fail");
    assert_eq!(installs(&job).len(), 2);
}

#[test]
fn at_its_release_tag_the_tool_is_downloaded_and_used_only_if_it_matches_its_checksum() {
    let mut job = job_without_the_tool();
    if job.remote.command("curl").arg("--version").output().is_err() {
        return skipped("curl");
    }
    let server = release(&mut job);
    let has_run = |job: &Job| fs::remove_file(job.place("ran")).is_ok();
    job.action_ref = TAG;
    job.run(&[]).ends(1, "fail");
    assert_eq!((has_run(&job), installs(&job).len()), (true, 0));

    job.action_ref = "main";
    assert!(job.run(&[]).ends(1, "fail").annotations("warning").is_empty());
    assert_eq!((has_run(&job), installs(&job).len()), (false, 1));

    job.action_ref = TAG;
    let checksum = job.place(&format!("release/{ARCHIVE}.sha256"));
    for (text, cause) in
        [(Some("0".repeat(64)), "does not match"), (Some(String::new()), "does not match"), (None, "404")]
    {
        text.map_or_else(|| fs::remove_file(&checksum), |text| fs::write(&checksum, text)).unwrap();
        let finished = job.run(&[]).ends(1, "fail").annotates("warning", "so it is built");
        assert!(finished.log.contains(cause) && !has_run(&job), "{}", finished.log);
    }
    server.unblock();
}

#[test]
fn the_release_has_every_file_that_the_action_and_binstall_ask_for() {
    let workflow = YamlLoader::load_from_str(include_str!("../../../.github/workflows/release.yml")).unwrap();
    let builds = workflow[0]["jobs"]["build"]["strategy"]["matrix"]["include"].as_vec().unwrap();
    let built = Vec::from_iter(builds.iter().map(|build| build["target"].as_str().unwrap()));
    let words = include_str!("../../../.ci/download").split_whitespace();
    assert_eq!(Vec::from_iter(words.filter_map(|word| word.strip_prefix("target="))), built);

    let manifest: toml::Table = toml::from_str(include_str!("../../../Cargo.toml")).unwrap();
    let url = manifest["package"]["metadata"]["binstall"]["pkg-url"].as_str().unwrap();
    let url =
        url.replace("{ version }", env!("CARGO_PKG_VERSION")).replace("{ name }", env!("CARGO_PKG_NAME"));
    assert_eq!(url.replace("{ target }", built[0]), format!("{{ repo }}/releases/download/{TAG}/{ARCHIVE}"));
}
