//! Inlining beside calls through pointers, and changes between `dyn` and generics.

use super::{BOTH_PROFILES_AND_DEBUG_LEVELS, BOTH_PROFILES_AND_MANGLINGS, Case, Report};

const INLINE_HELPER: (&str, &str) = ("#[inline(never)] fn helper", "#[inline(always)] fn helper");

const JOBS: &str = "
    trait Job { fn run(&self); }
    struct Decode;
    struct Render;
    impl Job for Decode { #[inline(always)] fn run(&self) { buffer!(9000); } }
    impl Job for Render { #[inline(always)] fn run(&self) { buffer!(6000); } }
    #[inline(never)] fn perform(job: &dyn Job) { black_box(job).run(); black_box(1); }
    #[inline(never)] fn start() { perform(&Decode); perform(&Render); black_box(2); }";

#[test]
fn a_helper_is_inlined_into_a_method_that_recurses_through_its_trait() {
    let code = "
        trait Node { fn visit(&self, levels: u32); }
        struct Branch;
        #[inline(never)] fn helper() { buffer!(16_000); }
        impl Node for Branch {
            #[inline(never)]
            fn visit(&self, levels: u32) {
                helper();
                if levels > 0 { black_box(self as &dyn Node).visit(levels - 1); black_box(1); }
            }
        }
        #[inline(never)] fn start() { black_box(&Branch as &dyn Node).visit(40); }";
    for (build, debug) in BOTH_PROFILES_AND_DEBUG_LEVELS {
        Case::below_ballast(build, code)
            .with_debug(debug)
            .deepens_and_fails(&[INLINE_HELPER], 600)
            .blames("max-growth", "<app::Branch as app::Node>::visit");
    }
}

#[test]
fn a_helper_is_inlined_into_a_function_that_then_calls_a_large_method() {
    let code = "
        trait Job { fn run(&self); }
        struct Render;
        impl Job for Render { fn run(&self) { buffer!(50_000); } }
        #[inline(never)] fn helper() { buffer!(50_016); }
        #[inline(never)] fn start() { helper(); black_box(&Render as &dyn Job).run(); black_box(1); }";
    for (build, debug) in BOTH_PROFILES_AND_DEBUG_LEVELS {
        Case::below_ballast(build, code)
            .with_debug(debug)
            .deepens_and_fails(&[INLINE_HELPER], 48)
            .blames("max-growth", "app::start");
    }
}

#[test]
fn a_helper_is_inlined_beside_a_tiny_method_whose_slot_another_trait_fills_with_a_large_one() {
    let code = "
        trait Job { fn run(&self); }
        trait Log { fn note(&self); }
        struct Render;
        impl Job for Render { fn run(&self) { buffer!(50_000); } }
        impl Log for Render { fn note(&self) { black_box(3); } }
        #[inline(never)] fn helper() { buffer!(50_016); }
        #[inline(never)] fn work(log: &dyn Log) { helper(); log.note(); black_box(1); }
        #[inline(never)] fn start() { work(black_box(&Render)); black_box(&Render as &dyn Job).run(); black_box(2); }";
    for (build, debug) in BOTH_PROFILES_AND_DEBUG_LEVELS {
        Case::below_ballast(build, code)
            .with_debug(debug)
            .holds_and_passes(&[INLINE_HELPER])
            .shows_inlining("app::helper", "app::work");
    }
}

/// Each level holds the buffer before as after, so it does not matter where the pointer leads.
#[test]
fn a_helper_that_makes_the_recursive_call_itself_is_inlined() {
    let code = "
        trait Node { fn visit(&self, levels: u32); }
        struct Branch;
        #[inline(never)] fn helper(node: &dyn Node, levels: u32) {
            buffer!(16_000);
            if levels > 0 { black_box(node).visit(levels - 1); black_box(1); }
        }
        impl Node for Branch { fn visit(&self, levels: u32) { helper(self, levels); black_box(2); } }
        #[inline(never)] fn start() { black_box(&Branch as &dyn Node).visit(10); }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        Case::below_ballast(build, code)
            .holds_and_passes(&[INLINE_HELPER])
            .shows_inlining("app::helper", "<app::Branch as app::Node>::visit");
    }
}

#[test]
fn a_dyn_argument_becomes_generic_and_back() {
    let by_pointer = "job: &dyn Job) { black_box(job).run();";
    let generic = "job: &impl Job) { job.run();";
    let has_large_change = |report: Report| {
        report.list("changes").iter().any(|change| change["new_bytes"].as_u64() > Some(4096))
    };
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let case = Case::below_ballast(build, JOBS);
        assert!(has_large_change(case.holds_and_passes(&[(by_pointer, generic)])));
        case.project.commit();
        assert!(has_large_change(case.holds_and_passes(&[(generic, by_pointer)])));
    }
}

#[test]
fn static_calls_become_methods_of_boxes_that_a_constructor_makes() {
    let constructor = "#[inline(never)] fn make(large: bool) -> Box<dyn Job> {
        if large { Box::new(Decode) } else { Box::new(Render) }
    }";
    let calls = "Decode.run(); Render.run();";
    let code = JOBS.replace("perform(&Decode); perform(&Render);", calls) + constructor;
    let boxed = "for large in black_box([true, false]) { make(large).run(); }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        Case::below_ballast(build, &code)
            .holds_and_passes(&[(calls, boxed)])
            .has_status("<app::Decode as app::Job>::run", "moved");
    }
}

/// What lies below the method is behind a pointer too, so the method's known depth does not include it.
#[test]
fn a_method_that_calls_something_deep_is_inlined_into_a_generic_caller() {
    let code = "
        trait Job { fn run(&self); }
        struct Decode;
        #[inline(never)] fn deep() { buffer!(12_000); }
        #[inline(never)] fn dispatch() { black_box(deep as fn())(); black_box(3); }
        impl Job for Decode { #[inline(always)] fn run(&self) { buffer!(16_000); dispatch(); black_box(4); } }
        #[inline(never)] fn perform(job: &dyn Job) { black_box(job).run(); black_box(1); }
        #[inline(never)] fn start() { perform(&Decode); black_box(2); }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        Case::below_ballast(build, code).holds_and_passes(&[("job: &dyn Job", "job: &impl Job")]);
    }
}

#[test]
fn a_deleted_method_does_not_excuse_one_of_another_trait_in_its_slot() {
    let code = "
        trait Load { fn load(&self); }
        trait Draw { fn draw(&self); }
        struct File;
        struct Page;
        impl Load for File { fn load(&self) { buffer!(20_000); } }
        impl Draw for Page { fn draw(&self) { buffer!(20_000); } }
        #[inline(never)] fn deep(page: Option<&dyn Draw>) { buffer!(30_000); if let Some(it) = page { it.draw(); } black_box(1); }
        #[inline(never)] fn start() { black_box(&File as &dyn Load).load(); deep(black_box(None)); black_box(2); }";
    let edit =
        ("black_box(&File as &dyn Load).load(); deep(black_box(None));", "deep(black_box(Some(&Page)));");
    for build in BOTH_PROFILES_AND_MANGLINGS {
        Case::below_ballast(build, code)
            .deepens_and_fails(&[edit], 16)
            .blames("max-new-frame", "<app::Page as app::Draw>::draw");
    }
}
