//! Edits that make the stack deeper. The report must name the function.

use super::{BOTH_PROFILES, BOTH_PROFILES_AND_MANGLINGS, Build, Case, source};
use crate::support::manifest;

const GROWTH: &str = "max-growth";
const NEW_FRAME: &str = "max-new-frame";
/// Each program marks the place of its edit with this.
const HERE: &str = "/* here */";
const BUFFER: &str = "buffer!(4096);";

const PARSER: &str = "
mod reader {
    #[inline(never)]
    pub fn parse() { buffer!(1000); /* here */ }
}
fn main() { reader::parse(); }
";

const INLINING: (&str, &str) = ("#[inline(never)] fn decode", "#[inline(always)] fn decode");

#[test]
fn a_buffer_added_in_a_function() {
    for build in BOTH_PROFILES {
        Case::program(build, PARSER).edit(HERE, BUFFER).fails().blames(GROWTH, "app::reader::parse");
    }
}

#[test]
fn a_buffer_added_in_a_closure() {
    let main = "
        #[inline(never)]
        fn run(job: &dyn Fn()) { black_box(job)() }
        fn main() {
            run(&|| { buffer!(300); /* here */ });
            run(&|| { buffer!(4000); });
        }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        // In release, the closure's `FnOnce` shim is a copy of it, and grows too.
        let report = Case::program(build, main).edit(HERE, BUFFER).fails();
        assert!(report.offenders(GROWTH).contains(&"app::main::{{closure}}"), "{:#}", report.0);
    }
}

#[test]
fn a_buffer_added_in_one_instance_of_a_generic() {
    let main = "
        struct Small([u8; 200]);
        struct Medium([u8; 400], /* here */);
        struct Large([u8; 8000]);
        #[inline(never)]
        fn hold<T>() { black_box(&mut std::mem::MaybeUninit::<T>::uninit()); }
        fn main() { hold::<Small>(); hold::<Medium>(); hold::<Large>(); }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        Case::program(build, main).edit(HERE, "[u8; 4096]").fails().blames(GROWTH, "app::hold");
    }
}

#[test]
fn a_buffer_added_in_a_dependency() {
    for build in BOTH_PROFILES {
        let case = with_dependency(
            build,
            "codec",
            "#[inline(never)] pub fn decode() { buffer!(300); /* here */ }",
            "fn main() { codec::decode(); }",
        );
        case.project.edit("codec/src/lib.rs", HERE, BUFFER);
        let report = case.fails().blames(GROWTH, "codec::decode");
        assert_eq!(report.change("codec::decode")["origin"], "dependency");
    }
}

#[test]
fn a_buffer_added_while_the_module_is_renamed() {
    for build in BOTH_PROFILES {
        Case::program(build, PARSER)
            .edit(HERE, BUFFER)
            .edit("reader", "syntax")
            .fails()
            .blames(GROWTH, "app::syntax::parse");
    }
}

#[test]
fn a_buffer_added_while_the_old_body_is_kept_under_another_name() {
    for build in BOTH_PROFILES {
        let case = Case::program(build, PARSER);
        case.edit(HERE, &format!("{BUFFER} }} #[inline(never)] pub fn parse_short() {{ buffer!(1000);"));
        case.edit("reader::parse();", "reader::parse(); reader::parse_short();");
        case.fails().blames(GROWTH, "app::reader::parse").has_status("app::reader::parse_short", "added");
    }
}

#[test]
fn a_new_function_with_a_huge_frame() {
    for build in BOTH_PROFILES {
        let case = Case::program(build, PARSER);
        case.edit("fn main() {", "#[inline(never)] fn render() { buffer!(65536); } fn main() { render();");
        case.fails().blames(NEW_FRAME, "app::render");
    }
}

#[test]
fn a_new_function_with_a_huge_frame_that_only_a_dyn_call_reaches() {
    let main = "
        trait Job { fn run(&self); }
        struct Ping;
        impl Job for Ping { fn run(&self) { buffer!(300); } }
        /* here */
        fn main() { for job in black_box([&Ping as &dyn Job]) { job.run(); } }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let case = Case::program(build, main);
        case.edit(HERE, "struct Render; impl Job for Render { fn run(&self) { buffer!(65536); } }");
        case.edit("&Ping as &dyn Job", "&Ping as &dyn Job, &Render");
        case.fails().blames(NEW_FRAME, "<app::Render as app::Job>::run");
    }
}

/// The array lives in the future, and the future in the frame of whoever polls it.
#[test]
fn an_array_held_across_an_await() {
    let executor = "
        use std::future::Future;
        use std::task::{Context, Waker};
        #[inline(never)]
        pub fn block_on<F: Future>(start: fn() -> F) {
            let mut future = std::pin::pin!(start());
            let mut future: std::pin::Pin<&mut dyn Future<Output = F::Output>> = black_box(future);
            while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
        }";
    let main = "
        async fn serve() {
            let mut request = [0u8; 16];
            black_box(&mut request);
            std::future::poll_fn(|_| black_box(std::task::Poll::Ready(()))).await;
            black_box(&mut request);
        }
        fn main() { executor::block_on(serve); }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let report =
            with_dependency(build, "executor", executor, main).edit("[0u8; 16]", "[0u8; 4096]").fails();
        assert!(report.offenders(GROWTH).contains(&"executor::block_on"), "{:#}", report.0);
        assert_eq!(report.change("executor::block_on")["origin"], "dependency");
    }
}

#[test]
fn a_large_callee_inlined_into_a_caller_that_also_calls_something_deep() {
    let main = "
        #[inline(never)] fn decode() { buffer!(6000); }
        #[inline(never)] fn store() { buffer!(7000); }
        #[inline(never)] fn handle() { buffer!(200); decode(); store(); black_box(1); }
        fn main() { handle(); }";
    for build in BOTH_PROFILES {
        Case::program(build, main)
            .edit(INLINING.0, INLINING.1)
            .fails()
            .shows_inlining("app::decode", "app::handle")
            .blames(GROWTH, "app::handle");
    }
}

#[test]
fn a_large_callee_inlined_into_a_recursive_caller() {
    let main = "
        #[inline(never)] fn decode() { buffer!(6000); }
        #[inline(never)] fn visit(level: u32) { if level > 0 { decode(); visit(level - 1); black_box(1); } }
        fn main() { visit(black_box(3)); }";
    for build in BOTH_PROFILES {
        Case::program(build, main)
            .edit(INLINING.0, INLINING.1)
            .fails()
            .shows_inlining("app::decode", "app::visit")
            .blames(GROWTH, "app::visit");
    }
}

#[test]
fn a_function_split_into_two_that_are_each_nearly_as_large() {
    let main = "
        #[inline(never)] fn convert() { buffer!(4000); }
        fn main() { convert(); }";
    let halves = "buffer!(3800); finish(); black_box(1); } #[inline(never)] fn finish() { buffer!(3800);";
    for build in BOTH_PROFILES {
        Case::program(build, main).edit("buffer!(4000);", halves).fails().blames(GROWTH, "app::convert");
    }
}

#[test]
fn many_functions_each_a_little_larger() {
    const COUNT: usize = 60;
    let functions: String = (0..COUNT)
        .map(|n| format!("#[inline(never)] fn step{n}() {{ buffer!(256); black_box({n}); }}\n"))
        .collect();
    let calls: String = (0..COUNT).map(|n| format!("step{n}();")).collect();
    for build in BOTH_PROFILES {
        let case = Case::program(build, &format!("{functions} fn main() {{ {calls} }}"));
        case.edit("buffer!(256)", "buffer!(512)");
        for (flags, rule) in
            [(&[][..], "max-avg-growth"), (&["--max-avg-growth=off", "--max-worsened=10"], "max-worsened")]
        {
            let report = case.judged(flags, 1).has_status("app::step0", "worsened");
            let rules: Vec<_> =
                report.list("violations").iter().map(|violation| &violation["rule"]).collect();
            assert_eq!(rules, [rule]);
            assert_eq!(report.0["summary"]["worsened"], COUNT);
        }
    }
}

#[test]
fn a_buffer_added_while_an_unwrap_is_dropped() {
    let main = "
        #[inline(never)]
        fn first(bytes: &[u8]) -> u8 { *bytes.first().unwrap() }
        fn main() { black_box(first(black_box(&[1]))); }";
    for build in BOTH_PROFILES {
        Case::program(build, main)
            .edit("*bytes.first().unwrap()", "buffer!(4096); *bytes.first().unwrap_or(&0)")
            .fails()
            .blames(GROWTH, "app::first");
    }
}

#[test]
fn a_buffer_moved_into_a_new_recursive_function() {
    let main = "
        #[inline(never)]
        fn descend(levels: u32) { buffer!(30_000); if levels > 0 { descend(levels - 1); black_box(1); } }
        #[inline(never)]
        fn start() { buffer!(30_000); /* here */ }
        fn main() { start(); }";
    for build in BOTH_PROFILES {
        Case::program(build, main)
            .edit("buffer!(30_000); /* here */", "descend(black_box(1000)); black_box(1);")
            .fails()
            .blames(NEW_FRAME, "app::descend");
    }
}

/// The dependency is in the repository, but is no member of the workspace.
fn with_dependency(build: Build, name: &str, library: &str, main: &str) -> Case {
    let case = Case::uncommitted(
        build,
        &format!("[dependencies]\n{name}.path = \"{name}\"\n[workspace]\nexclude = [\"{name}\"]\n"),
    );
    case.project
        .write(&format!("{name}/Cargo.toml"), &manifest(name, ""))
        .write(&format!("{name}/src/lib.rs"), &source(library));
    case.project.write("src/main.rs", &source(main)).commit();
    case
}
