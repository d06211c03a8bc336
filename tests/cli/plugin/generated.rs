//! Programs with every kind of call, which run all their paths and print each root's high-water mark.

use proptest::collection::vec;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

const FUNCTIONS: usize = 12;
/// The later functions make only direct calls, so that a pointer to one leaves a bound.
const FIRST_PLAIN: usize = 6;
const KINDS_OF_CALL: usize = 10;

const PRELUDE: &str = "
#![allow(unused)]
use std::arch::asm;
use std::hint::black_box;
struct Hooks { before: [usize; 3], run: fn() -> u8 }
#[inline(never)] fn apply(run: fn() -> u8) -> u8 { run() ^ 1 }
#[inline(never)] fn nothing() -> u8 { unsafe { asm!(\"\", options(nostack)) }; 0 }
";

pub fn program(runner: &mut TestRunner) -> String {
    let call = (0..KINDS_OF_CALL, 0..FUNCTIONS, 0..FUNCTIONS);
    let functions =
        vec((0..12_usize, 1..600_usize, vec(call, 0..3)), FUNCTIONS).new_tree(runner).unwrap().current();
    let (mut source, mut main) = (PRELUDE.to_owned(), String::new());
    for (index, (shape, words, calls)) in functions.into_iter().enumerate() {
        let mut body = Vec::new();
        for (number, (kind, first, second)) in calls.into_iter().enumerate().filter(|_| index + 1 < FUNCTIONS)
        {
            let kind = if index < FIRST_PLAIN { kind } else { 0 };
            // Now and then a pointer leads to a function that calls through pointers itself.
            let least = if kind == 0 || shape == 11 { index + 1 } else { FIRST_PLAIN };
            let callees = [first, second].map(|choice| format!("f{}", least + choice % (FUNCTIONS - least)));
            body.push(call_of(kind, &format!("{index}_{number}"), callees, &mut source));
        }
        let buffer = match shape {
            0..3 if !body.is_empty() => String::new(),
            3 => format!("#[repr(align(128))] struct Wide([u64; {words}]); {}", buffer("Wide")),
            _ => buffer(&format!("[u64; {}]", if shape == 4 { words * 20 } else { words })),
        };
        // Without a buffer, the last call is a tail call.
        let result = body.pop().unwrap_or(index.to_string());
        let others: String = body.iter().map(|call| format!("black_box({call}); ")).collect();
        source += &format!("#[inline(never)] fn f{index}() -> u8 {{ {buffer} {others} {result} }}\n");
        if index < FIRST_PLAIN {
            source += &format!("#[inline(never)] fn root{index}() -> u8 {{ f{index}() ^ {} }}\n", index + 2);
            main += &format!("println!(\"{{}}\", frame_diff::measure_stack(root{index}) - overhead);\n");
        }
    }
    format!("{source}fn main() {{ let overhead = frame_diff::measure_stack(nothing);\n{main}}}")
}

/// Its lowest word is written, so that the paint shows it.
fn buffer(ty: &str) -> String {
    format!(
        "let mut buffer = std::mem::MaybeUninit::<{ty}>::uninit(); unsafe {{ *black_box((&raw mut buffer).cast::<u8>()) = 1 }};"
    )
}

/// An expression that calls one or both functions. The items that it needs go to `source`.
fn call_of(kind: usize, id: &str, [a, b]: [String; 2], source: &mut String) -> String {
    if (1..=4).contains(&kind) {
        let unused: String =
            (0..kind - 1).map(|slot| format!("fn m{slot}(&self) -> u8 {{ {slot} }} ")).collect();
        *source += &format!(
            "trait T{id} {{ {unused} fn go(&self) -> u8; }} struct A{id}; struct B{id}(u8);
            impl T{id} for A{id} {{ fn go(&self) -> u8 {{ {a}() }} }}
            impl T{id} for B{id} {{ fn go(&self) -> u8 {{ {b}() ^ self.0 }} }}
            #[inline(never)] fn use{id}(it: &dyn T{id}) -> u8 {{ let mut sum = 0; let mut go = true; while go {{ sum ^= it.go(); go = black_box(false) }} sum }}\n"
        );
    }
    let [first, second] =
        [format!("A{id}"), format!("B{id}(1)")].map(|value| format!("black_box(&{value} as &dyn T{id})"));
    match kind {
        0 => format!("{a}()"),
        1 | 2 => format!("{{ black_box({first}.go()); {second}.go() }}"),
        3 | 4 => format!("(use{id}({first}) ^ use{id}({second}))"),
        5 => format!("black_box({a} as fn() -> u8)()"),
        6 => format!("(apply(if black_box(true) {{ {a} }} else {{ {b} }}) ^ apply({b}))"),
        7 => format!("(black_box(&Hooks {{ before: [0, 0, 1], run: {a} }}).run)()"),
        8 => format!(
            "{{ static TABLE: [fn() -> u8; 2] = [{a}, {b}]; TABLE[black_box(0) & 1]() ^ TABLE[black_box(1) & 1]() }}"
        ),
        _ => format!("{{ let key = black_box(3); black_box(&(|| {a}() ^ key) as &dyn Fn() -> u8)() }}"),
    }
}
