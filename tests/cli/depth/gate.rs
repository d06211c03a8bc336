//! The limits on depth, and what the gate says of it by default.

use serde_json::{Value, json};

use super::calling;
use crate::inputs::{Pair, batch_of, column, function, named, with};

/// No frame changes between its versions. Only the calls do.
fn server(of_handler: &[&str]) -> Value {
    batch_of([
        calling("app::main", 92, &["app::handle", "app::log"]),
        calling("app::handle", 992, of_handler),
        function("app::log", 1500),
        with(function("app::tick", 64), json!({"entry": "export"})),
    ])
}

fn deepened() -> Pair {
    Pair::new(&server(&[]), &server(&["app::log"]))
}

#[test]
fn by_default_a_deeper_root_is_mentioned_with_its_path_and_passes() {
    for format in ["terminal", "markdown"] {
        let run = deepened().compare(&["--fail-on-regression", "--format", format]).exits(0);
        run.says("`app::main` got 1,000 bytes deeper (1,600 → 2,600)")
            .says("`app::handle` joined the deepest path, with 1,000 bytes");
    }
    assert!(!Pair::new(&server(&[]), &server(&[])).compare(&[]).exits(0).stdout.contains("depth"));
}

#[test]
fn each_limit_fails_just_past_its_value() {
    for (flag, value) in [("max-depth", 2600), ("stack-size", 2600), ("max-depth-growth", 1000)] {
        deepened().gate(&[&format!("--{flag}={value}")]).exits(0);
        let report = deepened().gate(&[&format!("--{flag}={}", value - 1)]).exits(1).json();
        assert_eq!(column(&report["violations"], "rule"), [flag]);
        assert_eq!(column(&report["violations"], "function"), ["app::main"]);
        assert_eq!(named(&report["thresholds"], flag)["exceeded"], true);
    }
}

#[test]
fn a_root_can_have_limits_of_its_own() {
    let offenders =
        |config| column(&deepened().gate_with(config, &[]).json()["violations"], "function").join(" ");
    assert_eq!(offenders("max-depth = 100\n[[root]]\nfunction = 'app::main'\nmax-depth = '4KiB'"), "");
    assert_eq!(
        offenders("max-depth = '4KiB'\n[[root]]\nfunction = 'app::tick'\nmax-depth = 32"),
        "app::tick"
    );
    assert_eq!(offenders("[[root]]\nfunction = 'app::handle'\nmax-depth-growth = 1500"), "app::handle");
    deepened()
        .gate_with("[[root]]\nfunction = 'app::gone'\nmax-depth = 1", &[])
        .exits(2)
        .says("`app::gone` matches no function");
}

#[test]
fn the_headroom_is_shown() {
    deepened()
        .compare(&["--stack-size=tokio"])
        .exits(0)
        .says("leaves 2,094,552 bytes of headroom in a stack of 2MiB");
    assert_eq!(
        deepened().gate(&["--stack-size=wasm"]).json()["depth"]["roots"][0]["headroom"],
        1_048_576 - 2600
    );
}

#[test]
fn the_workspaces_own_recursion_fails_a_limit_and_an_import_warns() {
    let recursive = Pair::new(&server(&[]), &server(&["app::handle"]));
    for limit in ["--max-depth=1MiB", "--max-depth-growth=1MiB"] {
        recursive.gate(&[limit]).exits(1).says("recursion in `app::handle`");
    }
    recursive.gate_with("depth.recursion = { 'app::handle' = 5 }", &["--max-depth=1MiB"]).exits(0);
    recursive.gate_with("depth.recursion = { 'app::handle' = 2000 }", &["--max-depth=1MiB"]).exits(1);

    let importing = Pair::new(&server(&[]), &server(&["import malloc"]));
    importing
        .gate(&["--max-depth=1MiB"])
        .exits(0)
        .says("has no bound to hold against max-depth = 1MiB, because of the import `malloc`");
    importing.gate(&["--max-depth=1MiB", "--require-bound"]).exits(1);
}

#[test]
fn a_deep_panic_hides_no_growth() {
    let with_panic = |bytes| {
        let panic = with(function("core::panicking::panic_fmt", 30_000), json!({"origin": "std"}));
        batch_of([
            calling("app::main", 8, &["app::work", "core::panicking::panic_fmt"]),
            function("app::work", bytes),
            panic,
        ])
    };
    Pair::new(&with_panic(100), &with_panic(900))
        .gate(&["--max-depth-growth=512"])
        .exits(1)
        .says("got 800 bytes deeper");
}

#[test]
fn a_level_of_recursion_is_gated_also_after_inlining() {
    let main = || calling("app::main", 8, &["app::expr"]);
    let split = batch_of([
        main(),
        calling("app::expr", 192, &["app::term"]),
        calling("app::term", 92, &["app::expr"]),
    ]);
    let inlined = |bytes| Pair::new(&split, &batch_of([main(), calling("app::expr", bytes, &["app::expr"])]));
    let gate = |bytes, config| inlined(bytes).gate_with(config, &["--max-avg-growth=off"]);
    gate(292, "max-recursion-growth = 0").exits(0);
    gate(492, "max-recursion-growth = 200").exits(0);
    gate(492, "max-recursion-growth = 199")
        .exits(1)
        .says("app::expr recurses with 200 more bytes a level (300 → 500)");
    gate(492, "[[root]]\nfunction = 'app::main'\nmax-recursion-growth = 199").exits(1);
    inlined(492).compare(&[]).says("each level of the recursion in `app::expr` takes 500 bytes, up from 300");
}

#[test]
fn depth_is_a_column_for_rules() {
    let report = deepened()
        .gate(&["--rule=new.depth - base.depth > 1200"])
        .exits(1)
        .says("new.depth = 2500, base.depth = 992")
        .json();
    assert_eq!(column(&report["violations"], "function"), ["app::handle"]);
}

#[test]
fn choosing_roots_leaves_a_roots_own_limit_on() {
    deepened().gate_with("[[root]]\nfunction = 'app::main'\nmax-depth = 100", &["--root=app::tick"]).exits(1);
    deepened()
        .gate_with("[[root]]\nfunction = []\nmax-depth = 100", &[])
        .exits(2)
        .says("names no `function`");
}

#[test]
fn a_new_root_is_not_passed_in_silence() {
    let mut grown = server(&[]);
    grown["functions"]
        .as_array_mut()
        .unwrap()
        .push(with(calling("app::flush", 8, &["app::log"]), json!({"entry": "export"})));
    Pair::new(&server(&[]), &grown)
        .gate(&["--max-depth-growth=1KiB"])
        .exits(0)
        .says("`app::flush` is a new root that uses 1,516 bytes");
}

#[test]
fn a_recursion_through_the_workspaces_own_pointers_is_gated() {
    let dispatches = json!({"calls": [{"through": {"slot": 3}, "offset": 16}]});
    let method = json!({"pointers": [{"through": {"slot": 3}, "purpose": "general"}]});
    let main = || calling("app::main", 8, &["app::layer"]);
    let base = batch_of([main(), with(with(function("app::layer", 8), dispatches.clone()), method.clone())]);
    let new = batch_of([
        main(),
        with(calling("app::layer", 8, &["app::next"]), method),
        with(function("app::next", 8), dispatches),
    ]);
    let pair = Pair::new(&base, &new);
    pair.gate(&["--max-depth=1MiB"]).exits(1).says("possible recursion through a pointer in `app::next`");
    pair.gate(&["--max-recursion-growth=8"]).exits(1).says("16 more bytes a level (16 → 32)");
}

#[test]
fn every_recursion_through_a_pointer_is_gated() {
    let with_last = |last: u64| {
        let method = |number| {
            calling(&format!("app::visit_{number:02}"), if number == 99 { last } else { 8 }, &["app::walk"])
        };
        dispatching((0..100).map(method), [calling("app::main", 8, &["app::walk"])])
    };
    Pair::new(&with_last(8), &with_last(40))
        .gate(&["--max-recursion-growth=16"])
        .exits(1)
        .says("app::visit_99 recurses with 32 more bytes a level (32 → 64)");
}

#[test]
fn more_recursions_than_can_be_searched_are_not_passed_in_silence() {
    let with_arms = |count: usize| {
        let arms: Vec<_> = (0..count).map(|number| format!("app::arm_{number}")).collect();
        let hub = calling("app::any", 8, &Vec::from_iter(arms.iter().map(String::as_str)));
        let arms = arms.iter().map(|arm| calling(arm, 8, &["app::any"]));
        let batch = batch_of(arms.chain([hub, calling("app::main", 8, &["app::any"])]));
        Pair::new(&batch, &batch).gate(&["--max-recursion-growth=0"]).exits(0)
    };
    with_arms(3000).says("max-recursion-growth is checked for only some");
    assert_eq!(with_arms(1000).json()["warnings"], json!([]));
}

#[test]
fn a_threshold_shows_the_largest_figure_of_all_roots() {
    let export = |name: &str, bytes| with(function(name, bytes), json!({"entry": "export"}));
    let with_small = |bytes| {
        let small = (0..20).map(|number| export(&format!("app::small_{number}"), bytes));
        batch_of(small.chain([export("app::large", 9000)]))
    };
    let limits = ["--max-depth=16KiB", "--max-avg-growth=off"];
    let report = Pair::new(&with_small(8), &with_small(1008)).gate(&limits).exits(0).json();
    assert_eq!(named(&report["thresholds"], "max-depth")["value"], "9,000 bytes");
}

/// `app::walk` calls any of `methods`, which are in slot 3 of a vtable.
fn dispatching(methods: impl IntoIterator<Item = Value>, others: impl IntoIterator<Item = Value>) -> Value {
    let method = json!({"pointers": [{"through": {"slot": 3}, "purpose": "general"}]});
    let walk = with(function("app::walk", 8), json!({"calls": [{"through": {"slot": 3}, "offset": 16}]}));
    batch_of(methods.into_iter().map(|it| with(it, method.clone())).chain([walk]).chain(others))
}

#[test]
fn a_new_recursion_is_gated_however_many_cycles_go_through_pointers() {
    let link =
        |number: usize| if number < 300 { format!("app::link_{number}") } else { "app::walk".to_owned() };
    let with_calls = |of_again: &[&str]| {
        let methods = (0..1000).map(|number| calling(&format!("app::visit_{number}"), 8, &["app::link_0"]));
        let chain = (0..300).map(|number| calling(&link(number), 8, &[&link(number + 1)]));
        let rest =
            [calling("app::main", 8, &["app::walk", "app::again"]), calling("app::again", 992, of_again)];
        dispatching(methods, chain.chain(rest))
    };
    Pair::new(&with_calls(&[]), &with_calls(&["app::again"]))
        .gate(&["--max-recursion-growth=512"])
        .exits(1)
        .says("app::again now recurses, with 1,000 bytes a level")
        .says("is checked for only some");
}

#[test]
fn a_cycle_that_a_shorter_one_hid_is_no_growth() {
    let with_calls = |of_visit: &[&str]| {
        let rest = [calling("app::main", 8, &["app::walk"]), calling("app::long_way", 992, &["app::walk"])];
        dispatching([calling("app::visit", 8, of_visit)], rest)
    };
    let pair = Pair::new(&with_calls(&["app::long_way", "app::walk"]), &with_calls(&["app::long_way"]));
    let report = pair.gate(&["--max-recursion-growth=0"]).exits(0).json();
    assert_eq!(report["depth"]["cycles"][0]["base_bytes_per_level"], 16 + 16 + 1000);
}

#[test]
fn a_root_that_only_a_guess_leads_from_does_not_turn_off_the_limit_on_a_recursion() {
    let side = |bytes| {
        let tick = with(calling("app::tick", 8, &["app::walk"]), json!({"entry": "export"}));
        let others = [calling("app::main", 8, &["app::parse"]), tick];
        dispatching([calling("app::parse", bytes, &["app::parse"])], others)
    };
    let pair = Pair::new(&side(100), &side(1000));
    for overall in ["", "max-recursion-growth = 64\n"] {
        let off_for = |root: &str| {
            let table = format!("[[root]]\nfunction = '{root}'\nmax-recursion-growth = 'off'");
            pair.gate_with(&format!("max-avg-growth = 'off'\n{overall}{table}"), &[])
        };
        off_for("app::tick").exits(1).says("900 more bytes a level");
        off_for("app::main").exits(0);
    }
}

#[test]
fn a_limit_on_a_recursion_holds_for_its_heaviest_way_round() {
    // Each call is on a cycle that leaves out `a`, `b` or `c`.
    let side = |bytes| {
        batch_of([
            calling("app::main", 8, &["app::any"]),
            calling("app::any", 8, &["app::a", "app::b", "app::c"]),
            calling("app::a", bytes, &["app::any", "app::b"]),
            calling("app::b", bytes, &["app::any", "app::c"]),
            calling("app::c", bytes, &["app::any"]),
        ])
    };
    let pair = Pair::new(&side(92), &side(192));
    let gate = |limit| pair.gate(&["--max-avg-growth=off", "--max-recursion-growth", limit]);
    gate("300").exits(0);
    gate("299").exits(1).says("300 more bytes a level (316 → 616)");
}
