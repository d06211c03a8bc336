use super::*;

/// Each backtrace as `name@address` for each frame, with a `+` for each line that was inlined.
fn read(text: &str) -> Vec<String> {
    let frame = |it: &TracedFrame| {
        let address = it.address.map(|address| format!("@{address:x}")).unwrap_or_default();
        format!("{}{address}{}", it.name.name, "+".repeat(it.inlined))
    };
    find(text).iter().map(|trace| Vec::from_iter(trace.frames.iter().map(frame)).join(" ")).collect()
}

#[test]
fn each_tool_gives_one_frame_for_a_function_and_what_was_inlined_into_it() {
    for text in [
        "#0  0x10 in a::leaf (n=1) at a.rs:1\n#1  0x20 in a::inner () at a.rs:2\n#2  a::host<u8> (x=...)\n    at a.rs:3",
        "* frame #0: 0x10 a`a::leaf + 4\n frame #1: 0x20 a`a::host<u8> [inlined] a::inner at a.rs:2\n frame #2: 0x1c a`a::host<u8>(x=1) at a.rs:3",
        "frame #0: 0x10 a`a::leaf + 4\nframe #1: 0x20 a`a::inner at a.rs:2 [inlined]\nframe #2: 0x1c a`a::host<u8> at a.rs:3 [opt]",
        "  0:  0x10 - a::leaf\n   at a.rs:1:2\n  1:  0x20 - a::inner\n  2:  0x20 - a::host::<u8>\n  3:  0x0 - <unknown>",
        "Core 0\n Frame 0: a::leaf @ 0x10\n  a.rs:1:2\n Frame 1: a::inner @ 0x20 inline\n Frame 2: a::host<u8> @ 0x1c",
    ] {
        assert_eq!(read(text), ["a::leaf@10 a::host<u8>@20+"], "{text}");
    }
}

#[test]
fn windbg_gives_each_frame_its_address_on_the_line_before() {
    let text = " # Child-SP          RetAddr           Call Site\n\
        00 000000d4`19c9cbb8 00007ff6`00001020 a!a::leaf+0x37 [C:\\a b\\a.rs @ 3]\n\
        01 (Inline Function) --------`-------- a!a::inner+0x5\n\
        02 000000d4`19c9cbd0 00000000`00000000 a!a::impl$0::go+0x10\n\
        Help! It calls panic!(\"x\")";
    assert_eq!(read(text), ["a::leaf a::{{impl}}::go@7ff600001020+"]);
}

#[test]
fn an_address_that_the_monitor_decodes_counts_once() {
    let decoded = "Backtrace:\n0x42\n0x42 - a::f\n  at a.rs:1\n0x42\n0x42 - a::f\n  at ??:??";
    assert_eq!(read(decoded), ["a::f@42 a::f@42"]);
    assert_eq!(read("Backtrace: 0x42:0x3f 0x48:0x4f\n0x42 - a::f\n0x3f - STACK"), ["@42 @48"]);
}

#[test]
fn a_recursion_at_one_address_keeps_its_levels() {
    assert_eq!(read("0: 0x8 - a::f\n1: 0x8 - a::f"), ["a::f@8 a::f@8"]);
    assert_eq!(read("0: 0x8 - a::g\n1: 0x8 - a::f\n2: 0x8 - a::g\n3: 0x8 - a::f"), ["a::f@8+ a::f@8+"]);
}

#[test]
fn threads_are_apart_and_skipped_numbers_are_missed() {
    let text = "See #12 for more.\n> #0  0x8 in a::f ()\n> ...\n> #900 0x9 in a::g ()\nThread 2:\n#0  0x7 in a::h ()";
    assert_eq!(read(text), ["a::f@8 a::g@9", "a::h@7"]);
    assert_eq!(find(text)[0].missing, 899);
}

#[test]
fn a_tuple_among_the_generic_arguments_does_not_end_the_name() {
    assert_eq!(read("#0  0x8 in a::run<u8, ()> (f=...) at a.rs:1"), ["a::run<u8, ()>@8"]);
}

proptest::proptest! {
    #[test]
    fn no_text_causes_a_panic(
        text in "(#|frame #|Frame |Backtrace:|0x|[0-9]|: | in | - | @ | at |::h|_ZN|a!|[ \\n`<>(){}$+é\\[\\]]|\\[inlined\\]){0,40}"
    ) {
        find(&text).iter().flat_map(|it| &it.frames).for_each(|frame| drop(frame.name.pattern()));
    }
}
