//! Edits after which no frame need be large, and yet a stack as a whole is deeper or too small.

use super::needs::ENDLESS;
use super::{BOTH_PROFILES, BOTH_PROFILES_AND_DEBUG_LEVELS, Case, DEV, RELEASE, Report};

const IN_TURN: &str = "
    #[inline(never)] fn load() { buffer!(900_000); }
    #[inline(never)] fn render() { buffer!(900_016); black_box(1); }
    fn main() { load(); render(); black_box(2); }";
const NESTED: [(&str, &str); 2] =
    [("black_box(1);", "load(); black_box(1);"), ("{ load(); render", "{ render")];
/// Both traits have their method in the same slot, so only types tell their calls apart.
const TWO_TRAITS: &str = "
    trait Heavy { fn run(&self); }
    trait Light { fn run(&self); }
    struct Job;
    impl Heavy for Job { fn run(&self) { buffer!(200_000); } }
    impl Light for Job { fn run(&self) { black_box(1); } }
    #[inline(never)] fn heavy(job: &dyn Heavy) { job.run(); black_box(2); }
    #[inline(never)] fn light(job: &dyn Light) { job.run(); black_box(3); }
    #[inline(never)] fn holder() { buffer!(150_000); black_box(4); }";

/// `link0` calls `link1` and so on, and each holds 3,000 bytes.
fn chain(length: usize) -> String {
    let link =
        |n| format!("#[inline(never)] fn link{n}() {{ buffer!(3000); link{}(); black_box({n}); }}\n", n + 1);
    String::from_iter((0..length).map(link)) + &format!("use core::hint::spin_loop as link{length};")
}

impl Report {
    #[track_caller]
    fn says(self, rule: &str, words: &str) -> Self {
        let mut violations = self.list("violations").iter().filter(|violation| violation["rule"] == rule);
        assert!(violations.any(|it| it["message"].as_str().unwrap().contains(words)), "{:#}", self.0);
        self
    }

    fn allowances(&self) -> &str {
        self.0["allowances"]["toml"].as_str().unwrap()
    }
}

#[test]
fn two_large_functions_that_ran_in_turn_now_nest() {
    for build in BOTH_PROFILES {
        let case = Case::program(build, IN_TURN);
        let report = case
            .deepens_and_fails(&NESTED, 870)
            .blames("max-depth-growth", "app::main")
            .says("max-depth-growth", "`app::render` now leads to `app::load`");
        let run = case.project.frame_diff(&["--profile", build.profile]);
        assert!(!run.stderr.contains("with debug info"), "no guess is on the path: {}", run.stderr);
        run.says("was: `app::render` (900,")
            .says("→ `app::load` (")
            .says("headroom in a stack of 8MiB (from");

        case.project.append("Cargo.toml", report.allowances());
        case.passes();
        case.judged(&["--stack-size=1MiB"], 1).blames("stack-size", "app::main");
        case.edit("900_000", "901_000").fails().blames("max-depth-growth", "app::main");
    }
}

#[test]
fn what_released_settings_accept_stays_accepted() {
    let case = Case::program(RELEASE, IN_TURN);
    NESTED.iter().for_each(|(from, to)| _ = case.edit(from, to));
    for flag in ["--max-growth=off", "--max-growth=1MiB", "--max-new-frame=1MiB", "--max-depth-growth=off"] {
        case.judged(&[flag], 0);
    }
    case.judged(&["--max-growth=512KiB"], 1);
    case.project.append("Cargo.toml", "[package.metadata.frame-diff]\nignore = 'app::load'\n");
    case.passes();
}

#[test]
fn an_overflow_fails_whatever_is_allowed_and_an_old_one_only_warns() {
    let case = Case::program(RELEASE, &IN_TURN.replace("900_0", "4_500_0"));
    NESTED.iter().for_each(|(from, to)| _ = case.edit(from, to));
    assert!(case.needs() > 8 * 1024);
    case.judged(&["--max-growth=off"], 1).blames("stack-size", "app::main").says("stack-size", "8MiB");

    case.project.commit().append("src/main.rs", "// No change.");
    let warnings = case.passes().0["warnings"].to_string();
    assert!(warnings.contains("did not fit in the baseline either"), "{warnings}");
    case.judged(&["--stack-size=8MiB"], 1).says("stack-size", "as the baseline did");
}

#[test]
fn a_chain_of_small_frames_outgrows_its_thread() {
    let main = "fn main() { std::thread::Builder::new().stack_size(64 * 1024).spawn(|| link0()).unwrap().join().unwrap(); }";
    for build in BOTH_PROFILES {
        let case = Case::program(build, &format!("{main}\n{}", chain(8)));
        assert!(case.needs() < ENDLESS);
        case.edit(&chain(8), &chain(24));
        assert_eq!(case.needs(), ENDLESS, "no main stack helps a thread that overflows its own");
        case.fails().says("stack-size", "its stack of 64KiB").says("stack-size", "like it");
    }
}

#[test]
fn min_headroom_is_held_against_the_stack_that_there_is() {
    let case = Case::program(RELEASE, IN_TURN);
    case.project.append("src/main.rs", "// No change.");
    assert!((870..900).contains(&case.needs()));
    case.judged(&["--min-headroom=6MiB"], 0);
    case.judged(&["--min-headroom=7500KiB"], 1).says("min-headroom", "of its stack of 8MiB");
}

#[test]
fn match_arms_with_temporaries_grow_only_the_dev_frame() {
    let arms = |count| {
        String::from_iter((1..=count).map(|n| format!("{n} => {{ black_box(&mut [{n}u8; 700]); }}\n")))
    };
    let code = format!("#[inline(never)] fn start() {{ match black_box(1) {{ {} _ => {{}} }} }}", arms(4));
    Case::below_ballast(DEV, &code)
        .deepens_and_fails(&[(&arms(4), &arms(40))], 20)
        .blames("max-growth", "app::start");
    Case::below_ballast(RELEASE, &code).holds_and_passes(&[(&arms(4), &arms(40))]);
}

/// No frame changes, and only types tell this call from one of the other trait's method.
#[test]
fn a_new_call_through_a_trait_is_judged_alike_with_and_without_debug_info() {
    let main = "fn main() { heavy(black_box(&Job)); light(black_box(&Job)); holder(); black_box(5); }";
    for (build, debug) in BOTH_PROFILES_AND_DEBUG_LEVELS {
        let case = Case::program(build, &format!("{TWO_TRAITS}\n{main}")).with_debug(debug);
        case.holds_and_passes(&[("black_box(4);", "light(black_box(&Job));  black_box(4);")]);
        case.deepens_and_fails(&[("light(black_box(&Job));  ", "heavy(black_box(&Job)); ")], 140)
            .says("max-depth-growth", "`app::holder` now leads to");
        let again = case.project.frame_diff(&["--profile", build.profile]).stderr;
        assert_eq!(
            again.contains("Reusing the cached baseline") && again.contains("for its types"),
            debug == 0
        );
        assert!(!again.contains("Building the baseline"), "{again}");
        case.project.frame_diff(&["clean"]).exits(0);
        // The working tree and the baseline are each built at most once with debug info, and once without.
        let cold = case.project.frame_diff(&["--profile", build.profile]).stderr;
        assert!(cold.matches("Compiling app").count() <= 3, "{cold}");
    }
}

/// The other trait's larger method is guessed everywhere, and so hides the change from the depth with guesses.
#[test]
fn a_new_call_of_an_old_dispatcher_fails_and_a_generic_call_that_became_dyn_does_not() {
    let code = "
        trait Step { fn run(&self); }
        trait Other { fn run(&self); }
        struct Heavy;
        struct Light;
        impl Step for Heavy { fn run(&self) { buffer!(100_000); } }
        impl Step for Light { fn run(&self) { black_box(1); } }
        impl Other for Light { fn run(&self) { buffer!(500_000); } }
        #[inline(never)] fn apply(step: &dyn Step) { black_box(step).run(); black_box(2); }
        #[inline(never)] fn render() { buffer!(100_016); Step::run(&Light); black_box(3); }
        fn main() { black_box(&Light as &dyn Other); apply(&Heavy); render(); black_box(5); }";
    let case = Case::program(RELEASE, code);
    case.holds_and_passes(&[("Step::run(&Light);", "apply(&Light);")]);
    case.deepens_and_fails(&[("apply(&Light);", "apply(&Heavy);")], 90)
        .blames("max-depth-growth", "app::main");
}

const DISPATCHER: &str = "
    trait Step { fn run(&self); }
    struct Heavy;
    struct Light;
    impl Step for Heavy { #[inline(never)] fn run(&self) { buffer!(100_000); } }
    impl Step for Light { #[inline(never)] fn run(&self) { black_box(1); } }
    #[inline(never)] fn apply(step: &dyn Step) { black_box(step).run(); black_box(2); }
    #[inline(never)] fn render() { buffer!(100_016); apply(&Light); black_box(3); }
    #[inline(never)] fn start() { apply(&Heavy); render(); black_box(5); }
    fn main() { start(); }";

#[test]
fn a_dispatcher_is_handed_a_heavier_value_that_it_already_got_elsewhere() {
    for (build, debug) in BOTH_PROFILES_AND_DEBUG_LEVELS {
        Case::program(build, DISPATCHER)
            .with_debug(debug)
            .deepens_and_fails(&[("apply(&Light);", "apply(&Heavy);")], 90)
            .says("max-depth-growth", "`app::render` now leads to `<app::Heavy as app::Step>::run`");
    }
}

#[test]
fn a_generic_call_that_became_dyn_does_not_overflow_its_thread() {
    let thread = "std::thread::Builder::new().stack_size(160 * 1024).spawn(start).unwrap().join().unwrap();";
    let code =
        DISPATCHER.replace("&dyn Step", "&impl Step").replace("{ start(); }", &format!("{{ {thread} }}"));
    let case = Case::program(RELEASE, &code);
    assert!(case.edit("&impl Step", "&dyn Step").needs() < ENDLESS);
    let warnings = case.passes().0["warnings"].to_string();
    assert!(warnings.contains("160KiB") && warnings.contains("may well lead elsewhere"), "{warnings}");
}

#[test]
fn a_new_call_of_a_light_field_is_not_charged_with_another_field() {
    let code = "
        struct Hooks { on_load: fn(u32), on_log: fn(u32) }
        #[inline(never)] fn load(_: u32) { buffer!(100_000); }
        #[inline(never)] fn log(code: u32) { black_box(code); }
        #[inline(never)] fn render(hooks: &Hooks) { buffer!(100_016); black_box(hooks); black_box(3); }
        #[inline(never)] fn start(hooks: &Hooks) { (hooks.on_load)(1); (hooks.on_log)(2); render(hooks); black_box(4); }
        fn main() { start(black_box(&Hooks { on_load: load, on_log: log })); }";
    for build in BOTH_PROFILES {
        Case::program(build, code)
            .holds_and_passes(&[("black_box(hooks);", "(black_box(hooks).on_log)(3);")]);
    }
}

#[test]
fn a_root_that_had_a_bound_gains_a_recursion() {
    let code = "
        #[inline(never)] fn count(levels: u32) { buffer!(100); black_box(levels); }
        #[inline(never)] fn start() { count(black_box(1000)); black_box(1); }";
    let case = Case::below_ballast(RELEASE, code);
    let before = case.needs();
    case.edit("black_box(levels);", "if levels > 0 { count(levels - 1); } black_box(levels);");
    assert!(case.needs() > before + 100);
    let report = case.judged(&["--root=app::start"], 1).says("lost-bound", "recursion in `app::count`");
    case.judged(&["--root=app::start", "--lost-bound=off"], 0);
    case.project.append("Cargo.toml", report.allowances());
    case.judged(&["--root=app::start"], 0);
}

#[test]
fn a_stack_size_from_the_settings_gives_the_default_on_growth_its_share() {
    let case = Case::program(RELEASE, &IN_TURN.replace("900_0", "20_0"));
    let before = case.needs();
    NESTED.iter().for_each(|(from, to)| _ = case.edit(from, to));
    assert!(case.needs() >= before + 16);
    case.passes();
    case.judged(&["--stack-size=128KiB"], 1).says("max-depth-growth", "5% of its stack");
}

/// `main` breaks its `max-depth` in every change, which a table accepts. Only types show the thread's growth.
#[test]
fn a_standing_allowance_for_one_root_hides_no_growth_of_another() {
    let main = "
        fn work() { heavy(black_box(&Job)); light(black_box(&Job)); holder(); black_box(5); }
        fn main() { buffer!(5000); std::thread::spawn(work).join().unwrap(); }";
    let case = Case::program(RELEASE, &format!("{TWO_TRAITS}{main}")).with_debug(0);
    let settings = "[[package.metadata.frame-diff.root]]\nfunction = 'app::main'\nmax-depth = 1000\n\
        [[package.metadata.frame-diff.allow-root]]\nfunction = 'app::main'\nup-to = '8MiB'\nreason = 'known'\n";
    case.project.append("Cargo.toml", settings).commit();
    case.edit("black_box(4);", "heavy(black_box(&Job)); black_box(4);")
        .fails()
        .says("max-depth-growth", "`app::holder` now leads to");
}
