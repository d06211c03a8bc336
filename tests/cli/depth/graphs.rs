//! Depths of call graphs that are small enough to work out on paper.

use proptest::collection::vec;
use serde_json::{Value, json};

use super::{Graph, calling, figure};
use crate::inputs::{batch_of, column, function, named, with};
use crate::support::runner;

#[test]
fn the_deepest_path_counts_return_addresses_and_the_red_zone() {
    let leaf = with(function("app::leaf", 16), json!({"red_zone": 120}));
    let root = Graph::of([
        calling("app::main", 40, &["app::wide", "app::deep"]),
        function("app::wide", 200),
        calling("app::deep", 104, &["app::leaf"]),
        leaf,
    ])
    .root();
    assert_eq!(figure(&root), (48 + 112 + 136, true));
    assert_eq!(column(&root["path"], "name"), ["app::main", "app::deep", "app::leaf"]);
}

#[test]
fn tail_calls_reuse_the_frame_even_in_a_loop() {
    let jumping = |name, bytes, to| {
        with(function(name, bytes), json!({"calls": [{"to": to, "offset": 0, "tail": true}]}))
    };
    let graph = Graph::of([
        calling("app::main", 8, &["app::a"]),
        jumping("app::a", 100, "app::b"),
        jumping("app::b", 50, "app::c"),
        jumping("app::c", 700, "app::a"),
    ]);
    assert_eq!(figure(&graph.root()), (16 + 700, true));
    assert_eq!(graph.json(&[])["cycles"], json!([]));
}

#[test]
fn each_kind_of_unknown_is_listed_and_leaves_no_bound() {
    let root = Graph::of([
        calling("app::main", 8, &["import puts", "app::grows", "app::blob", "app::jumps", "app::again"]),
        with(function("app::grows", 64), json!({"certainty": "dynamic"})),
        with(function("app::blob", 0), json!({"certainty": "unknown", "bytes": null})),
        with(function("app::jumps", 8), json!({"calls": [{"offset": 16}]})),
        calling("app::again", 24, &["app::again"]),
    ])
    .root();
    assert_eq!(figure(&root), (16 + 64, false));
    assert_eq!(
        column(&root["unknowns"], "kind"),
        ["recursion", "dynamic-frame", "unknown-frame", "unresolved-call", "import"]
    );
    assert_eq!(
        column(&root["unknowns"], "name"),
        ["app::again", "app::grows", "app::blob", "app::jumps", "puts"]
    );
}

#[test]
fn assumptions_make_a_bound_and_those_in_use_are_listed() {
    let graph = Graph::of([
        calling("app::main", 8, &["import puts", "import exit", "app::dispatch"]),
        with(function("app::dispatch", 8), json!({"calls": [{"offset": 16}]})),
        calling("app::handler", 24, &["import puts"]),
        calling("app::unused", 8, &["import getpid"]),
    ]);
    graph.configured("[depth]\ncosts = { puts = '1KiB', '*' = 64, getpid = 8 }\ncalls = { 'app::dispatch' = ['app::handler'] }");
    assert_eq!(figure(&graph.root()), (16 + 16 + 32 + 1024, true));
    let expected = [
        "`puts` uses at most 1,024 bytes",
        "each other import uses at most 64 bytes",
        "the indirect calls of `app::dispatch` reach only `app::handler`",
    ];
    assert_eq!(graph.json(&[])["assumptions"], json!(expected));

    graph.configured("[depth]\ncosts = { '*' = 64 }\ncalls = { 'app::dispatch' = ['app::renamed'] }");
    assert_eq!(column(&graph.root()["unknowns"], "name"), ["app::dispatch"]);
    graph.run(&[]).exits(0).says("`app::renamed` matches no function");
}

#[test]
fn a_panic_has_its_own_figure() {
    let in_std = |function| with(function, json!({"origin": "std"}));
    let graph = Graph::of([
        calling(
            "app::main",
            8,
            &[
                "core::panicking::panic_fmt",
                "import _Unwind_Resume",
                "core::ptr::drop_in_place<app::on_fail>",
            ],
        ),
        in_std(calling("core::panicking::panic_fmt", 3000, &["core::panicking::panic_fmt"])),
        in_std(function("core::ptr::drop_in_place<app::on_fail>", 100)),
    ]);
    let root = graph.root();
    assert_eq!((figure(&root), figure(&root["without_panics"])), ((3016, false), (116, true)));
    graph.run(&["--max-depth=1KiB", "--fail-on-regression"]).exits(1).says("without panics it is 116");
    graph.run(&["--max-depth=1KiB", "--fail-on-regression", "--without-panics", "--require-bound"]).exits(0);
}

fn parser() -> Graph {
    Graph::of([
        calling("app::main", 92, &["app::value"]),
        calling("app::value", 192, &["app::array", "app::object", "app::number"]),
        calling("app::array", 92, &["app::value"]),
        calling("app::object", 792, &["app::value"]),
        function("app::number", 50),
    ])
}

#[test]
fn each_way_round_a_recursion_has_its_bytes_and_its_levels() {
    let report = parser().json(&["--stack-size=windows"]);
    let deepest_without_a_repeat = 100 + 200 + 792;
    assert_eq!(figure(&report["roots"][0]), (deepest_without_a_repeat, false));
    let rows = report["cycles"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cycle| json!([cycle["functions"], cycle["bytes_per_level"], cycle["levels"]]));
    let kept_for_the_system = 16 * 1024;
    let room = 1_048_576 - kept_for_the_system - deepest_without_a_repeat;
    assert_eq!(
        Value::from_iter(rows),
        json!([
            [["app::object", "app::value"], 1000, room / 1000],
            [["app::array", "app::value"], 300, room / 300]
        ])
    );
}

#[test]
fn a_recursion_limit_makes_a_bound() {
    let root = parser().configured("depth.recursion = { 'app::value' = 10 }").root();
    assert_eq!(figure(&root), (100 + 9 * 1000 + 200 + 792, true));
    // Objects can still nest without end.
    assert!(!figure(&parser().configured("depth.recursion = { 'app::array' = 10 }").root()).1);
}

/// The deepest path from `function` on which none is more often than `left` allows.
fn by_trying_every_path(frames: &[u64], calls: &[Vec<usize>], left: &mut [u64], function: usize) -> u64 {
    left[function] -= 1;
    let mut deepest = frames[function];
    for &callee in &calls[function] {
        if left[callee] > 0 {
            deepest = deepest.max(frames[function] + 8 + by_trying_every_path(frames, calls, left, callee));
        }
    }
    left[function] += 1;
    deepest
}

#[test]
fn a_bound_is_never_below_a_path_and_is_exact_without_recursion() {
    const COUNT: usize = 5;
    let graphs = (vec(0..500_u64, COUNT), vec(vec(0..COUNT, 0..3), COUNT), vec(1..3_u64, COUNT));
    let check = |(frames, mut calls, mut limits): (Vec<u64>, Vec<Vec<usize>>, Vec<u64>)| {
        let name = |index: usize| format!("app::f{index}");
        let stated: String = limits
            .iter()
            .enumerate()
            .map(|(index, limit)| format!("'{}' = {limit}\n", name(index)))
            .collect();
        for is_acyclic in [false, true] {
            calls
                .iter_mut()
                .enumerate()
                .for_each(|(caller, callees)| callees.retain(|&callee| !is_acyclic || callee > caller));
            let graph = Graph::of((0..COUNT).map(|index| {
                let callees: Vec<_> = calls[index].iter().copied().map(name).collect();
                calling(&name(index), frames[index], &Vec::from_iter(callees.iter().map(String::as_str)))
            }));
            let (bytes, is_bound) = figure(
                &graph.configured(&format!("[depth]\nroots = 'app::f0'\n[depth.recursion]\n{stated}")).root(),
            );
            let truth = by_trying_every_path(&frames, &calls, &mut limits, 0);
            assert!(is_bound && bytes >= truth && (bytes == truth || !is_acyclic), "{bytes} for {truth}");
        }
        Ok(())
    };
    runner(40).run(&graphs, check).unwrap();
}

#[test]
fn handlers_nest_by_the_stated_rule() {
    let entered = |function, entry| with(function, json!({"entry": entry}));
    let functions = [
        ("Reset", 1000, "start"),
        ("SysTick", 100, "interrupt"),
        ("UART", 300, "interrupt"),
        ("HardFault", 20, "fault"),
    ];
    let batch = batch_of(functions.map(|(name, bytes, entry)| entered(function(name, bytes), entry)));
    let on = |target| Graph::of_batch(&with(batch.clone(), json!({"target": target})));
    let graph = on("thumbv6m-none-eabi");
    assert_eq!(figure(&graph.root()), (1000 + 136 + 336 + 56, true));
    graph.run(&[]).says("each can preempt every other handler, once").says("each exception stacks 36 bytes");
    assert_eq!(
        graph.run(&[]).stdout.matches("deepest path of").count(),
        1,
        "the start's path has the handlers' too"
    );
    assert_eq!(named(&graph.json(&[])["roots"], "UART")["bytes"], 300);
    assert_eq!(graph.configured("depth.nesting = 1").root()["bytes"], 1000 + 336 + 56);
    assert_eq!(graph.configured("depth.nesting = 0").root()["bytes"], 1000);
    let merged = with(entered(function("UART0", 300), "interrupt"), json!({"more_vectors": 1}));
    assert_eq!(
        Graph::of([entered(function("Reset", 1000), "start"), merged]).root()["bytes"],
        1000 + 2 * 336
    );
    assert_eq!(on("thumbv7em-none-eabihf").root()["bytes"], 1420 + 3 * 108);
    assert_eq!(
        on("thumbv7em-none-eabihf").configured("depth.exception-frame = 32").root()["bytes"],
        1420 + 3 * 32
    );
}

#[test]
fn a_chain_of_a_hundred_thousand_calls_does_not_overflow_our_own_stack() {
    const COUNT: u64 = 100_000;
    let link =
        |index: u64| calling(&format!("app::f{index}"), 8, &[&format!("app::f{}", (index + 1) % COUNT)]);
    let report = Graph::of((0..COUNT).map(link)).json(&["--root=app::f0"]);
    assert_eq!(figure(&report["roots"][0]), (16 * COUNT - 8, false));
    assert_eq!(report["cycles"][0]["bytes_per_level"], 16 * COUNT);
}

#[test]
fn names_stay_text_in_a_graph_and_in_folded_stacks() {
    let odd = "app::f<[u8; 4]>\" -> x \\ &lt;\n";
    let graph = Graph::of([
        calling("app::main", 8, &[odd, "app::other"]),
        function(odd, 100),
        function("app::other", 30),
    ]);
    assert_eq!(
        graph.run(&["--format=folded"]).exits(0).stdout,
        "app::main 16\napp::main;app::f<[u8, 4]>\" -> x \\ &lt,\\n 100\n"
    );
    let dot = graph.run(&["--format=dot"]).exits(0);
    dot.says(r#"n1 [label="app::f<[u8; 4]>\" -> x \\ &amp;lt;\\n\n100 bytes"];"#)
        .says("n0 -> n1 [style=solid, penwidth=3")
        .says("n0 -> n2 [style=solid];");
}

#[test]
fn what_cannot_be_judged_is_refused() {
    let graph = parser();
    graph.run(&["--root=app::valeu"]).exits(2).says("Did you mean `app::value`?");
    graph.run(&["--stack-size=android"]).exits(2).says("`tokio`");
    graph.configured("depth.recursion = { 'app::value' = 0 }").run(&[]).exits(2).says("config.toml");
    graph
        .0
        .write("app.su", "app.c:1:5:main\t16\tstatic\n")
        .frame_diff(&["depth", "app.su"])
        .exits(2)
        .says("needs the calls");
    graph.0.frame_diff(&["compare", "app.su", "app.su", "--max-depth=1MiB"]).exits(2).says("needs the calls");
    graph
        .0
        .frame_diff(&["compare", "app.su", "app.su", "--rule=new.depth > 1"])
        .exits(2)
        .says("needs the calls");
    graph
        .0
        .frame_diff(&["compare", "app.json", "app.json", "--format=dot"])
        .exits(2)
        .says("frame-diff depth");
}

#[test]
fn on_windows_the_part_of_a_stack_that_std_keeps_is_no_headroom() {
    let root_on = |target: &str, bytes: u64| {
        let main = with(calling("main", bytes, &["std::rt::init"]), json!({"origin": "workspace"}));
        let of_std = with(calling("std::rt::init", 0, &[]), json!({"origin": "std"}));
        let mut batch = with(crate::inputs::batch_of([main, of_std]), json!({"target": target}));
        batch["artifacts"] = json!([{"name": "app", "stack_size": 1 << 20}]);
        Graph::of_batch(&batch)
    };
    let (windows, nearly_all) = ("x86_64-pc-windows-msvc", (1 << 20) - 10_000);
    for (target, reserved) in [(windows, 20 * 1024), ("x86_64-apple-darwin", 0)] {
        let root = &root_on(target, 1000).json(&[])["roots"][0];
        assert_eq!(
            (&root["stack_size"], &root["headroom"]),
            (&json!(1 << 20), &json!((1 << 20) - reserved - 1008))
        );
    }
    let (base, new) = (root_on(windows, nearly_all - 20_000), root_on(windows, nearly_all));
    let base = base.0.path("app.json");
    let arguments =
        ["compare", base.to_str().unwrap(), "app.json", "--max-growth=off", "--fail-on-regression"];
    new.0.frame_diff(&arguments).exits(1).says("less the 20KiB that std keeps");
}
