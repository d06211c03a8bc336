//! An `async fn` goes by the name that the user wrote.

use super::program;
use crate::support::Run;

const SERVER: &str = "
struct Server;
impl Server {
    async fn step(&self) {
        black_box(&mut [0u8; 20_000]);
        tokio::task::yield_now().await;
    }
    async fn serve(self) {
        self.step().await;
    }
}
#[inline(never)]
fn sum(values: &[u8]) -> u8 {
    values.iter().fold(0, |total, it| black_box([total; 30_000])[usize::from(*it)])
}
fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(runtime.spawn(Server.serve())).unwrap();
    sum(black_box(&[1]));
}";

#[test]
fn it_is_a_name_in_budgets_and_roots_in_both_profiles() {
    let project = program(SERVER);
    let plain = project.read("Cargo.toml");
    project.append("src/main.rs", "// An edit.");
    for profile in ["--profile=dev", "--profile=release"] {
        let with_budget = |name: &str, bytes: u32| -> Run {
            let budget = format!("{plain}[package.metadata.frame-diff.budgets]\n\"{name}\" = {bytes}\n");
            project.write("Cargo.toml", &budget).gate(&[profile])
        };
        with_budget("app::Server::step", 19_000).exits(1);
        let run = with_budget("app::Server::step", 25_000).exits(0);
        assert_eq!(
            run.stdout.contains("`app::Server::step` is inlined into `"),
            profile.ends_with("release")
        );

        let depth = |flags: &[&str]| {
            project.frame_diff(&[&["depth", "--format=json", profile], flags].concat()).exits(0).json()
        };
        let chosen = depth(&["--root=app::Server::step"]);
        assert!(chosen["roots"][0]["known_bytes"].as_u64().unwrap() >= 20_000, "{chosen:#}");
        let all = depth(&[]);
        let is_task =
            |root: &serde_json::Value| root["name"] == "app::Server::serve" && root["kind"] == "task";
        assert!(all["roots"].as_array().unwrap().iter().any(is_task), "{:#}", all["roots"]);
    }
    // A plain closure is still no part of its function's name.
    let budget = format!("{plain}[package.metadata.frame-diff.budgets]\n\"app::sum\" = 1000\n");
    project.write("Cargo.toml", &budget).gate(&["--profile=dev"]).exits(0);
}

/// `#[instrument]` expands to a block that the function awaits, which is written out here.
#[test]
fn a_body_that_moves_into_a_block_is_the_same_function() {
    let main = "
        async fn handle() {
            /* Open. */ black_box(&mut [0u8; 5000]); std::future::ready(()).await; /* Close. */
        }
        fn main() {
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            let _ = std::future::Future::poll(black_box(std::pin::pin!(handle())), &mut context);
        }";
    let project = program(main);
    project.edit("src/main.rs", "/* Open. */", "let body = async {").edit(
        "src/main.rs",
        "/* Close. */",
        "}; body.await",
    );
    let report = project.gate(&["--profile=dev"]).exits(0).json();
    let shrank = |it: &&serde_json::Value| {
        it["base_bytes"].as_u64() > Some(4000) && it["new_bytes"].as_u64() < Some(4000)
    };
    assert_eq!(report["changes"].as_array().unwrap().iter().find(shrank), None);
}

#[test]
fn a_cached_commit_still_knows_the_name() {
    let project = program(SERVER);
    project.append("src/main.rs", "// An edit.").commit();
    let history = ["history", "HEAD~1..", "--function=app::Server::step", "--profile=dev", "--format=json"];
    let [built, cached] = [(); 2].map(|()| project.frame_diff(&history).exits(0));
    assert!(cached.stderr.contains("cached"), "{}", cached.stderr);
    let functions = built.json()["commits"][0]["functions"].take();
    assert!(
        functions.as_array().unwrap().iter().any(|it| it["bytes"].as_u64() >= Some(20_000)),
        "{functions}"
    );
    assert_eq!(built.stdout, cached.stdout);
}
