//! Each cause names the right variable, type and line.

use serde_json::{Value, json};

use super::{PROFILES, assert_says, described, edited, explained, grown_parser, line_with, list};

#[track_caller]
fn leading<'a>(explanation: &'a Value, kind: &str) -> &'a Value {
    let cause = &explanation["causes"][0];
    assert_eq!(cause["kind"], kind);
    cause
}

#[test]
fn a_grown_array() {
    let project = grown_parser();
    for profile in PROFILES {
        let explanation = explained(&project, &["app::parse", "--profile", profile]);
        let cause = leading(&explanation, "array");
        let line = line_with(&project, "let mut window");
        assert_eq!(described(&cause["variable"]), json!(["window", "[u8; 4160]", 4160, line]));
        assert_eq!(cause["message"], "`window: [u8; 4160]` at src/main.rs:6 was `[u8; 64]`");
        assert_eq!(cause["bytes"], 4160 - 64);
        let row = &explanation["rows"][0];
        assert_eq!([&row["base"]["bytes"], &row["new"]["bytes"]], [64, 4160]);
    }
}

#[test]
fn an_array_that_is_boxed_in_a_dev_build() {
    let main = "
        fn table() -> Box<[u32]> {
            black_box(1);
            Box::new([7u32; 10])
        }
        fn main() { black_box(table()); }";
    let project = edited(main, "; 10]", "; 2000]");
    let explanation = explained(&project, &["app::table", "--profile=dev"]);
    let cause = leading(&explanation, "boxed");
    assert_says(&cause["message"], "a `[u32; 2000]` is built on the stack for `Box::new`");
    assert_eq!(cause["location"], line_with(&project, "Box::new"));
    assert_says(&cause["remedy"], "into_boxed_slice");
}

#[test]
fn a_copied_struct() {
    let main = "
        #[derive(Clone, Copy)]
        struct Board { cells: [u64; 200], turn: u64 }
        #[inline(never)]
        fn play(board: &Board) {
            let mut first = *board;
            black_box(&mut first);
            // more
            black_box(&first);
        }
        fn main() { play(black_box(&Board { cells: [0; 200], turn: 1 })) }";
    let project = edited(main, "// more", "let mut second = first; black_box(&mut second);");
    for profile in PROFILES {
        let explanation = explained(&project, &["app::play", "--profile", profile]);
        let cause = leading(&explanation, "copies");
        let line = line_with(&project, "let mut second");
        assert_eq!(described(&cause["variable"]), json!(["second", "Board", 201 * 8, line]));
        assert_says(&cause["message"], "2 slots have the 1,608 bytes of a `Board`: `first` at");
        assert_says(&explanation["base"]["line"], "[locals: [_,first");
        assert_says(&explanation["new"]["line"], "[locals: [second,first");
    }
}

#[test]
fn the_buffer_of_an_inlined_callee() {
    let main = "
        #[inline(never)]
        fn decode() {
            let mut scratch = [0u16; 1500];
            black_box(&mut scratch);
        }
        #[inline(never)] fn handle() {
            decode();
            black_box(1);
        }
        fn main() { handle() }";
    let project = edited(main, "#[inline(never)]\n", "#[inline(always)]\n");
    for profile in PROFILES {
        let explanation = explained(&project, &["app::handle", "--profile", profile]);
        let variable = &leading(&explanation, "inlined")["variable"];
        let line = line_with(&project, "let mut scratch");
        assert_eq!(described(variable), json!(["scratch", "[u16; 1500]", 3000, line]));
        assert_eq!(variable["inlined_from"], "app::decode");
        assert_eq!(variable["inlined_at"], line_with(&project, "decode();"));
    }
}

#[test]
fn one_instance_of_a_generic_under_both_manglings() {
    let main = "
        #[inline(never)]
        fn fill<T: Default + Copy, const N: usize>() {
            let mut items = [T::default(); N];
            black_box(&mut items);
        }
        fn main() { fill::<u8, 300>(); fill::<u32, 200>(); fill::<u64, 2000>(); }";
    for (flags, name) in [("", "app::fill"), ("-Csymbol-mangling-version=v0", "app::fill<u32, 1200>")] {
        let project = edited(main, "u32, 200", "u32, 1200").with_env("RUSTFLAGS", flags);
        let explanation = explained(&project, &[name]);
        let cause = leading(&explanation, "array");
        let line = line_with(&project, "let mut items");
        assert_eq!(described(&cause["variable"]), json!(["items", "[u32; 1200]", 4800, line]));
        assert_says(&cause["message"], "was `[u32; 200]`");
        assert_eq!(explanation["instance"], "fill<u32, 1200>");
    }
}

#[test]
fn a_new_lock_guard_reshapes_the_frame() {
    let main = "
        use std::{cell::RefCell, sync::Mutex};
        #[inline(never)]
        fn count(hits: &Mutex<u32>, log: &RefCell<u8>) {
            let entry = log.borrow_mut();
            // more
            black_box(*entry);
        }
        fn main() { count(black_box(&Mutex::new(1)), black_box(&RefCell::new(1))) }";
    let project = edited(main, "// more", "let _guard = hits.lock().unwrap();");
    for profile in PROFILES {
        let explanation = explained(&project, &["app::count", "--profile", profile]);
        let locks: Vec<_> = list(&explanation["new"]["locks"]).iter().map(described).collect();
        let borrow = json!(["entry", "RefMut<u8>", 16, line_with(&project, "let entry")]);
        assert_eq!(
            locks,
            [borrow, json!(["_guard", "MutexGuard<u32>", 16, line_with(&project, "let _guard")])]
        );
        assert_eq!(explanation["change"]["kind"], "reshaped");
        assert_says(&explanation["change"]["reason"], "it holds 2 locks and held 1");
        assert_says(&explanation["new"]["line"], "locks: [entry,_guard]]");
    }
}

#[test]
fn a_large_variant_and_a_grown_field() {
    let main = "
        enum Message { Ping(u8), Data([u8; 100]) }
        struct Session { id: u64, history: [u64; 100], key: [u64; 300] }
        #[inline(never)] fn send() { let mut message = Message::Ping(1); black_box(&mut message); }
        #[inline(never)] fn open() {
            let mut session = Session { id: 1, history: [0; _], key: [0; _] };
            black_box(&mut session);
        }
        fn main() { send(); open() }";
    let project = edited(main, "; 100]", "; 250]");
    let explanation = explained(&project, &["app::send"]);
    assert_says(&leading(&explanation, "enum-variant")["message"], "its variant `Data` has 250 bytes");
    let explanation = explained(&project, &["app::open"]);
    assert_says(&leading(&explanation, "value")["message"], "its field `history` grew from 800 to 2,000");
}

#[test]
fn match_arms_that_each_own_temporaries_in_a_dev_build() {
    let main = "
        fn load(key: u8) -> Result<[u64; 40], String> { Ok([0; 40]) }
        fn eval(op: u8) -> Result<u64, String> {
            Ok(match op {
                0 => load(0)?[0],
                // more
                _ => 0,
            })
        }
        fn main() { black_box(eval(1)); }";
    let arms: String = (1..6).map(|op| format!("{op} => load({op})?[{op}],\n")).collect();
    let project = edited(main, "// more", &arms);
    let explanation = explained(&project, &["app::eval", "--profile=dev"]);
    let cause = leading(&explanation, "match-arms");
    assert_eq!(cause["location"], line_with(&project, "match op"));
    assert_says(&cause["message"], "has 7 arms");
}

#[test]
fn where_the_evidence_shows_nothing_it_says_so() {
    let main = "#[inline(never)] fn work() { black_box(&mut [0u8; 300]); }\nfn main() { work() }";
    let explanation = explained(&edited(main, "300", "3000"), &["app::work"]);
    assert_says(&leading(&explanation, "unknown")["message"], "the evidence shows no cause");
    let row = &explanation["rows"][0];
    assert_eq!(
        json!([row["kind"], row["base"]["bytes"], row["new"]["bytes"]]),
        json!(["temporary", 300, 3000])
    );
}
