//! The stack and the name of each thread and task, and how they pair between two builds.

use serde_json::Value;

use crate::support::{Project, manifest};

const THREADS: &str = include_str!("../../fixtures/threads.rs");
const DEFAULT: u64 = 2 * 1024 * 1024;

/// The roots of one kind whose own buffer has so many times 10,000 bytes.
fn holding<'a>(roots: &'a Value, kind: &str, buffer: u64) -> Vec<&'a Value> {
    let holds = |root: &&Value| {
        root["kind"] == kind && root["without_panics"]["known_bytes"].as_u64().unwrap() / 10_000 == buffer
    };
    let found: Vec<_> = roots.as_array().unwrap().iter().filter(holds).collect();
    assert!(!found.is_empty(), "no {kind} holds buffer {buffer}: {roots:#}");
    found
}

fn roots(project: &Project, arguments: &[&str]) -> Value {
    project.frame_diff(&[&["depth", "--format=json"], arguments].concat()).exits(0).json()["roots"].take()
}

fn compiled(source: &str, flags: &[&str]) -> Project {
    let project = Project::empty();
    project.write("app.rs", source).run("rustc", &[&["--edition=2021", "app.rs"], flags].concat()).exits(0);
    project
}

#[test]
fn each_thread_has_the_stack_that_it_asks_for() {
    let sizes = [
        Some(111_000),
        Some(222_000),
        Some(DEFAULT),
        None,
        Some(555 * 1024),
        Some(DEFAULT),
        Some(777_000),
        Some(DEFAULT),
    ];
    for flags in [&[][..], &["-O"], &["-Copt-level=z", "-Ccodegen-units=1"]] {
        let project = compiled(THREADS, flags);
        project.frame_diff(&["save", "app", "--output=app.json"]).exits(0);
        for input in ["app", "app.json"] {
            let roots = roots(&project, &[input]);
            for (buffer, size) in (1..).zip(sizes) {
                assert_eq!(
                    holding(&roots, "thread", buffer)[0]["stack_size"].as_u64(),
                    size,
                    "{buffer} {flags:?}"
                );
            }
            // A builder from another function cannot always be followed, but it never has the default.
            let roomy = holding(&roots, "thread", 9)[0]["stack_size"].as_u64();
            assert!([None, Some(3 * 1024 * 1024)].contains(&roomy), "{roomy:?} {flags:?}");

            let first = holding(&roots, "thread", 1)[0];
            assert_eq!(first["name"], "app::main::{{closure}}");
            assert_eq!(first["stack_source"], "`stack_size` in `app::main`");
            assert_eq!(holding(&roots, "thread", 2)[0]["name"], "app::work");
        }
    }
}

#[test]
fn an_inlined_start_of_a_thread_still_gives_its_size() {
    let source = "fn main() {
        let hold = || _ = std::hint::black_box(&mut [0u8; 10_000]);
        std::thread::Builder::new().stack_size(111_000).spawn(hold).unwrap().join().unwrap();
    }";
    let roots = roots(&compiled(source, &["-O", "-Clto", "-Ccodegen-units=1"]), &["app"]);
    let threads: Vec<_> = roots.as_array().unwrap().iter().filter(|root| root["kind"] == "thread").collect();
    assert_eq!(Vec::from_iter(threads.iter().map(|it| it["stack_size"].as_u64())), [Some(111_000)]);
}

#[test]
fn a_pattern_matches_the_reported_name_and_the_functions_own() {
    let project = compiled(THREADS, &["-O"]);
    for pattern in ["app::main::{{closure}}", "*::__rust_begin_short_backtrace"] {
        holding(&roots(&project, &["app", "--root", pattern]), "thread", 1);
    }
}

#[test]
fn a_task_has_the_name_of_its_async_fn_and_the_stack_of_its_executor() {
    let main = "use std::hint::black_box;
    async fn serve() { black_box(&mut [0u8; 50_000]); }
    fn main() {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(3).thread_stack_size(333 * 1024).thread_name(\"pool\").build().unwrap();
        runtime.block_on(runtime.spawn(serve())).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(444_000).build().unwrap();
        pool.install(|| black_box(()));
    }";
    let rest = "[dependencies]\nrayon = \"1\"\ntokio = { version = \"1\", features = [\"rt-multi-thread\"] }\n\
        [profile.dev]\ndebug = false\n";
    let project = Project::repository();
    project.write("Cargo.toml", &manifest("app", rest)).write("src/main.rs", main);
    let stacks = |profile: &str, name: &str| {
        let roots = roots(&project, &["--offline", "--profile", profile]);
        let named = roots.as_array().unwrap().iter().filter(|root| root["name"] == name);
        let mut sizes: Vec<_> = named.map(|root| root["stack_size"].as_u64()).collect();
        sizes.dedup();
        sizes
    };
    for profile in ["dev", "release"] {
        assert_eq!(stacks(profile, "app::serve"), [Some(333 * 1024)], "{profile}");
        assert_eq!(stacks(profile, "rayon_core::registry::ThreadBuilder::run"), [Some(444_000)], "{profile}");
    }
    project.edit(
        "src/main.rs",
        "{ black_box(&mut [0u8; 50_000]); }",
        "{ let mut held = [0u8; 50_000]; async {}.await; black_box(&mut held); }",
    );
    project.edit(
        "src/main.rs",
        "let mut builder",
        "println!(\"{}\", size_of_val(&serve())); let mut builder",
    );
    let of_compiler =
        project.run("cargo", &["run", "--quiet", "--offline"]).exits(0).stdout.trim().to_owned();
    let limited = |most| {
        project.frame_diff(&[
            "depth",
            "--offline",
            "--profile=dev",
            "--max-future",
            most,
            "--fail-on-regression",
        ])
    };
    limited(&of_compiler).exits(0);
    limited("50000").exits(1).says("app::serve has a future of 50,00");
    project.edit("src/main.rs", "333 * 1024", "std::env::args().count() << 20");
    for profile in ["dev", "release"] {
        assert_eq!(stacks(profile, "app::serve"), [None], "{profile}");
    }
    project.edit("src/main.rs", "new_multi_thread", "new_current_thread");
    assert_eq!(stacks("dev", "app::serve"), stacks("dev", "app::main"));
}

#[test]
fn threads_pair_with_their_own_when_another_is_put_before_them() {
    let spawn = |stack: u32, buffer: u32| {
        format!(
            "Builder::new().stack_size({stack}).spawn(|| _ = black_box(&mut [0u8; {buffer}])).unwrap().join().unwrap();"
        )
    };
    let program = |threads: &[(u32, u32)]| {
        let body: String = threads.iter().map(|&(stack, buffer)| spawn(stack, buffer)).collect();
        format!("use std::{{hint::black_box, thread::Builder}}; fn main() {{ {body} }}")
    };
    let project =
        Project::program(&program(&[(1_000_000, 10_000), (2_000_000, 30_000), (3_000_000, 50_000)]));
    // By size alone, the new thread would pair with the largest, and the first two with each other.
    project.write(
        "src/main.rs",
        &program(&[(4_000_000, 90_000), (1_000_000, 40_000), (2_000_000, 20_000), (3_500_000, 50_000)]),
    );
    for profile in ["dev", "release"] {
        let report = project.gate(&["--baseline-rev=HEAD", "--profile", profile]).exits(1).json();
        let before = |buffer| {
            let root = holding(&report["depth"]["roots"], "thread", buffer)[0];
            root["without_panics"]["base_bytes"].as_u64().map(|bytes| bytes / 10_000)
        };
        assert_eq!([4, 2, 5, 9].map(before), [Some(1), Some(3), Some(5), None], "{profile}");
    }
}
