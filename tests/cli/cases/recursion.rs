//! Recursions that grow, that are new, and that never end.

use std::process::{Command, Stdio};

use super::needs::ENDLESS;
use super::{BOTH_PROFILES, BOTH_PROFILES_AND_MANGLINGS, Case, RELEASE, Report};

const GROWTH: &str = "max-recursion-growth";

fn parser(buffer: u32) -> String {
    format!(
        "#[inline(never)] fn expr(levels: u32) {{ if black_box(levels) > 0 {{ term(levels - 1); }} black_box(1); }}
        #[inline(never)] fn term(levels: u32) {{ buffer!({buffer}); expr(levels); black_box(2); }}
        #[inline(never)] fn start() {{ expr(200); }}"
    )
}

impl Report {
    fn recursion_warnings(&self) -> Vec<&str> {
        let warnings = self.list("warnings").iter().map(|warning| warning.as_str().unwrap());
        warnings.filter(|warning| warning.contains("recurs")).collect()
    }

    /// Appends the tables that the report prints to the manifest.
    fn paste_into(&self, case: &Case) {
        let tables = self.0["allowances"]["toml"].as_str().unwrap();
        assert!(tables.contains("allow-recursion]]"), "{tables}");
        let manifest = std::fs::read_to_string(case.project.path("Cargo.toml")).unwrap();
        case.project.write("Cargo.toml", &format!("{manifest}\n{tables}"));
    }
}

#[test]
fn a_buffer_in_a_mutual_recursion_grows_tenfold() {
    for build in BOTH_PROFILES {
        let case = Case::below_ballast(build, &parser(160));
        let report = case.deepens_and_fails(&[("(160)", "(1600)")], 270).blames(GROWTH, "app::term");
        report.paste_into(&case);
        case.passes();
        case.edit("(1600)", "(1700)").fails().blames(GROWTH, "app::term");
    }
}

#[test]
fn a_buffer_in_a_mutual_recursion_grows_a_little() {
    for build in BOTH_PROFILES {
        let report = Case::below_ballast(build, &parser(400)).holds_and_passes(&[("(400)", "(416)")]);
        assert_eq!(report.recursion_warnings(), [""; 0]);
    }
}

#[test]
fn one_half_of_a_recursion_is_inlined_into_the_other() {
    for build in BOTH_PROFILES {
        let report = Case::below_ballast(build, &parser(1600))
            .holds_and_passes(&[("#[inline(never)] fn term", "#[inline(always)] fn term")]);
        assert_eq!(report.recursion_warnings(), [""; 0]);
    }
}

#[test]
fn a_method_that_recurses_through_its_trait_grows() {
    let code = "
        trait Node { fn visit(&self, levels: u32); }
        struct Branch;
        impl Node for Branch {
            #[inline(never)]
            fn visit(&self, levels: u32) {
                buffer!(160);
                if levels > 0 { let next: &dyn Node = black_box(self); next.visit(levels - 1); black_box(1); }
            }
        }
        #[inline(never)] fn start() { black_box(&Branch as &dyn Node).visit(200); }";
    for build in BOTH_PROFILES {
        Case::below_ballast(build, code)
            .deepens_and_fails(&[("(160)", "(1600)")], 270)
            .blames(GROWTH, "<app::Branch as app::Node>::visit");
    }
}

#[test]
fn display_writes_itself() {
    let code = r#"
        struct Id(u32);
        impl std::fmt::Display for Id {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, "id {}", self.0) }
        }
        fn main() { println!("{}", Id(black_box(7))); }"#;
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let case = Case::program(build, code);
        for (from, to) in [("self.0)", "self)"), ("{}\", self)", "{}\", self.to_string())")] {
            assert_eq!(case.edit(from, to).needs(), ENDLESS);
            case.fails().blames("endless-recursion", "<app::Id as core::fmt::Display>::fmt");
        }
        case.fails().paste_into(&case);
        case.passes();
    }
}

/// Only without optimisation, which would make loops of most of them.
#[test]
fn functions_and_methods_call_themselves_on_every_path() {
    let code = r#"
        #[derive(Clone)] struct A { name: String, size: u32 }
        impl PartialEq for A { fn eq(&self, other: &A) -> bool { self.size == other.size } }
        impl Default for A { fn default() -> A { A { name: String::new(), size: 0 } } }
        impl From<u32> for A { fn from(size: u32) -> A { A { size, name: String::new() } } }
        impl std::ops::Deref for A { type Target = str; fn deref(&self) -> &str { &self.name } }
        fn ping(n: u32) { if n > 0 { pong(n); } }
        fn pong(n: u32) { println!("{n}"); ping(n / 2); }
        fn main() {
            let a = A { name: String::new(), size: 1 };
            black_box((a == a, A::default(), A::from(1), a.len(), ping(9)));
        }"#;
    let case = Case::program(super::DEV, code);
    let edits = [
        ("self.size == other.size", "self == other"),
        ("size: 0 }", "..Default::default() }"),
        ("A { size, name: String::new() }", "size.into()"),
        ("&self.name", "&**self"),
        ("if n > 0 { pong(n); }", "pong(n);"),
    ];
    for (from, to) in edits {
        assert_eq!(case.edit(from, to).needs(), ENDLESS, "{to}");
        case.edit(to, from);
    }
    edits.iter().for_each(|(from, to)| _ = case.edit(from, to));
    assert_eq!(case.fails().offenders("endless-recursion").len(), edits.len());
}

#[test]
fn a_function_calls_itself_through_a_pointer_that_it_makes_or_after_other_work() {
    let code = r#"
        trait Step { fn run(&self); }
        struct Retry;
        #[inline(never)] fn perform(step: &dyn Step) { black_box(step).run(); black_box(1); }
        impl Step for Retry { fn run(&self) { black_box(10); black_box(2); } }
        #[inline(never)] fn by_pointer() { black_box(20); black_box(3); }
        #[inline(never)] fn check(n: u32) { assert!(n < 9); }
        #[inline(never)] fn after_work() {
            buffer!(20_000);
            for n in 0..black_box(3) { check(n); }
            std::thread::spawn(|| check(1)).join().unwrap();
            black_box(30);
            black_box(4);
        }
        fn main() { perform(&Retry); by_pointer(); after_work(); }"#;
    let edits = [
        ("black_box(10);", "perform(&Retry); black_box(10);"),
        ("black_box(20);", "black_box(by_pointer as fn())(); black_box(20);"),
        ("black_box(30);", "after_work(); black_box(30);"),
    ];
    for build in BOTH_PROFILES {
        let case = Case::program(build, code);
        for (from, to) in edits {
            assert_eq!(case.edit(from, to).needs(), ENDLESS, "{to}");
            assert_eq!(case.fails().offenders("endless-recursion").len(), 1, "{to}");
            case.edit(to, from);
        }
    }
}

/// It makes a pointer to itself, and always calls a method of its trait, but that of another value.
#[test]
fn a_method_that_hands_itself_to_its_child_is_new_but_not_endless() {
    let code = "
        trait Node { fn visit(&self, parent: &dyn Node); }
        struct Leaf;
        struct Branch(&'static dyn Node);
        impl Node for Leaf { fn visit(&self, parent: &dyn Node) { black_box(parent); } }
        impl Node for Branch { fn visit(&self, _: &dyn Node) { black_box(self.0); black_box(1); } }
        #[inline(never)] fn start() { black_box(&Branch(&Branch(&Leaf)) as &dyn Node).visit(&Leaf); }";
    for build in BOTH_PROFILES {
        let case = Case::below_ballast(build, code).with_debug(0);
        let report = case.holds_and_passes(&[("black_box(self.0);", "self.0.visit(self);")]);
        let [warning] = report.recursion_warnings()[..] else { panic!("{:#}", report.0) };
        assert!(warning.starts_with("`<app::Branch as app::Node>::visit` now recurses"), "{warning}");
    }
}

#[test]
fn a_recursion_with_any_way_out_is_not_endless() {
    let code = r#"
        use std::fmt;
        #[inline(never)] fn by_panic(n: u32) { assert!(n > 0); by_panic(n / 2); black_box(1); }
        #[inline(never)] fn leave_at_0(n: u32) { if n == 0 { std::process::exit(0) } }
        #[inline(never)] fn by_exit(n: u32) { leave_at_0(n); by_exit(n / 2); black_box(2); }
        #[inline(never)] fn by_expect(mut n: std::ops::Range<u32>) { n.next().expect("more"); by_expect(n); black_box(3); }
        #[inline(never)] fn by_halt(n: u32) { if n == 0 { loop {} } by_halt(n / 2); black_box(4); }
        enum Sum { One(u32), Minus(Box<Sum>) }
        impl fmt::Display for Sum {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                match self { Sum::One(n) => write!(f, "{n}"), Sum::Minus(sum) => write!(f, "{sum}") }
            }
        }
        #[inline(never)] fn added() {
            println!("{}", black_box(Sum::Minus(Box::new(Sum::One(1)))));
            let _ = std::panic::catch_unwind(|| by_panic(black_box(9)));
            let _ = std::panic::catch_unwind(|| by_expect(black_box(0..9)));
            if black_box(false) { by_halt(black_box(9)); }
            by_exit(black_box(9));
        }
        fn main() { println!("{}", black_box(1)); black_box(0); }"#;
    for build in BOTH_PROFILES {
        let case = Case::program(build, code);
        assert!(case.edit("black_box(0);", "added();").needs() < 64);
        let flags = ["--profile", build.profile];
        let report = Report(case.project.gate(&flags).json());
        assert_eq!(report.offenders("endless-recursion"), [""; 0]);
        assert!(report.0["depth"]["cycles"].as_array().unwrap().len() >= 5, "{:#}", report.0);
    }
}

#[test]
fn a_bounded_recursion_over_a_tree_is_added() {
    let code = "
        #[inline(never)] fn size(tree: &[Vec<usize>], node: usize) -> usize {
            let mut total = 1;
            for &child in &tree[node] { total += black_box(child); }
            total
        }
        #[inline(never)] fn start() { println!(\"{}\", size(&black_box([vec![1, 2], vec![], vec![]]), black_box(0))); }";
    for build in BOTH_PROFILES {
        let report =
            Case::below_ballast(build, code).holds_and_passes(&[("black_box(child)", "size(tree, child)")]);
        let [warning] = report.recursion_warnings()[..] else { panic!("{:#}", report.0) };
        assert!(
            warning.starts_with("`app::size` now recurses") && warning.contains("levels fit"),
            "{warning}"
        );
    }
}

#[test]
fn the_drop_of_a_list_starts_to_recurse() {
    let code = "
        struct Item { text: String, next: Option<Box<u8>> }
        fn link(last: Item) -> Option<Box<u8>> { None }
        #[inline(never)] fn start() {
            let mut list = Item { text: String::new(), next: None };
            for _ in 0..black_box(10_000) { list = black_box(Item { text: String::new(), next: link(list) }); }
            println!(\"{}\", list.text);
        }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let case = Case::below_ballast(build, code);
        let before = case.needs();
        case.edit("Box<u8>> }", "Box<Self>> }")
            .edit("Box<u8>> { None }", "Box<Item>> { Some(Box::new(last)) }");
        assert!(case.needs() > before + 128);
        let report = case.passes();
        let [warning] = report.recursion_warnings()[..] else { panic!("{:#}", report.0) };
        assert!(warning.starts_with("the drop of `app::Item` now recurses"), "{warning}");
    }
}

/// Each of the two detours has a shortcut beside it, so the way through both is the shortest for no call.
#[test]
fn the_levels_that_fit_do_fit_and_few_more_would() {
    let code = "
        #[inline(never)] fn expr(n: u32) { if n > 0 { if black_box(true) { cast(n) } else { term(n) } } black_box(1); }
        #[inline(never)] fn cast(n: u32) { buffer!(300); term(n); black_box(2); }
        #[inline(never)] fn term(n: u32) { if black_box(true) { group(n) } else { expr(n - 1) } black_box(3); }
        #[inline(never)] fn group(n: u32) { buffer!(400); if n == 1 { leaf() } expr(n - 1); black_box(4); }
        #[inline(never)] fn leaf() { buffer!(50_000); }
        fn main() { buffer!(40_000); expr(std::env::args().nth(1).unwrap().parse().unwrap()); }";
    let case = Case::program(RELEASE, code);
    let depth =
        |format| case.project.frame_diff(&["depth", "--release", "--stack-size=1MiB", format]).exits(0);
    let report = depth("--format=json").json();
    let levels = report["roots"][0]["recursion"]["levels"].as_u64().unwrap();
    assert_eq!(report["cycles"][0]["levels"], levels);
    depth("--format=terminal").says("levels of `app::group` in a stack of 1MiB");

    case.project.run("cargo", &["build", "--quiet", "--release"]).exits(0);
    let survives = |levels: u64| {
        let mut run = Command::new("/bin/sh");
        run.args(["-c", "ulimit -c 0 && ulimit -s 1024 && exec \"$0\" \"$1\""])
            .env_clear()
            .stderr(Stdio::null());
        run.arg(case.project.path("target/release/app")).arg(levels.to_string()).status().unwrap().success()
    };
    assert!(survives(levels) && !survives(levels + levels / 20), "{levels}");
}
