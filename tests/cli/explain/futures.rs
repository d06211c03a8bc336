//! The frames of an executor lead back to the user's `async fn`.

use serde_json::json;

use super::{PROFILES, assert_says, described, line_with, list};
use crate::support::{Project, manifest};

const SERVER: &str = "use std::hint::black_box;
struct Server;
impl Server {
    async fn handle(&self) {
        tokio::task::yield_now().await;
        let mut request = [0u8; 16];
        black_box(&mut request);
        std::future::ready(()).await;
        black_box(&mut request);
    }
}
async fn serve() { Server.handle().await }
fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { tokio::spawn(serve()).await.unwrap() });
}
";

#[test]
fn an_array_across_an_await_is_the_one_cause_of_all_of_tokios_frames() {
    // Tokio is a dev-dependency of this package, so that cargo has it without the network.
    let project = Project::repository().with_env("CARGO_NET_OFFLINE", "true");
    let dependency = "[dependencies]\ntokio = { version = \"1\", features = [\"rt\"] }\n";
    project.write("Cargo.toml", &manifest("app", dependency)).write("src/main.rs", SERVER).commit();
    project.edit("src/main.rs", "; 16]", "; 4096]");
    let (declared, awaited) = (line_with(&project, "let mut request"), line_with(&project, "ready(())"));

    for profile in PROFILES {
        let flags = ["--explain", "--profile", profile, "--max-avg-growth=off"];
        let report =
            project.gate(&[&flags[..], &["--format=terminal=report", "--format=github=notes"]].concat());
        let report = report.exits(1).json();
        let [cause] = list(&report["causes"]) else { panic!("{:#}", report["causes"]) };
        assert_eq!(cause["kind"], "future");
        assert_eq!(described(&cause["variable"]), json!(["request", "[u8; 4096]", 4096, declared]));
        let place =
            format!("the `.await` at src/main.rs:{} in `async fn app::Server::handle`", awaited["line"]);
        assert_says(&cause["message"], &place);

        let frames = list(&cause["functions"]);
        assert_eq!(frames.len(), list(&report["violations"]).len());
        assert!(frames.iter().any(|name| name.as_str().unwrap().starts_with("tokio::")), "{frames:?}");
        let terminal = project.read("report");
        assert_eq!(terminal.matches("error:").count(), 1, "{terminal}");
        assert_eq!(list(&report["findings"][0]["violations"]).len(), frames.len());
        let annotations = project.read("notes");
        assert!(
            annotations.starts_with("::error file=src/main.rs,") && annotations.lines().count() == 1,
            "{annotations}"
        );
    }
}

#[test]
fn an_async_fn_inside_another_has_its_own_name() {
    let main = "use std::hint::black_box;
        async fn outer() {
            async fn inner() { let mut held = [0u8; 4096]; std::future::ready(()).await; black_box(&mut held); }
            inner().await
        }
        fn main() {
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            let _ = std::future::Future::poll(black_box(std::pin::pin!(outer())), &mut context);
        }";
    let run = Project::program(main).frame_diff(&["explain", "app::main", "--no-baseline"]);
    run.exits(0).says("in `async fn app::outer::{{closure}}::inner`");
}
