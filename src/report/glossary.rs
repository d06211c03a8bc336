//! The words of the reports that a newcomer cannot guess. A report explains those that it uses.

pub(super) struct Term {
    pub word: &'static str,
    pub meaning: &'static str,
    /// A report uses the term if it has one of these.
    signs: &'static [&'static str],
}

const TERMS: [Term; 9] = [
    Term {
        word: "frame",
        meaning: "the bytes of stack that one function takes for itself, without its callees",
        signs: &["the stack got worse"],
    },
    Term {
        word: "moved",
        meaning: "bytes that only went from one function to another, as by inlining; the stack is no deeper for them",
        signs: &[" moved", ">moved"],
    },
    Term {
        word: "level",
        meaning: "one round of a recursion; as many as \"fit\" can nest before the stack overflows",
        signs: &[" a level", " per level", "levels fit", "levels of "],
    },
    Term {
        word: "without panics",
        meaning: "leaves out the calls that only a panic makes, such as to print its message",
        signs: &["without panics", "outside panics"],
    },
    Term {
        word: "at least, ≥",
        meaning: "some part has no known size, such as the C library or a recursion, so a run can take more",
        signs: &["at least ", "≥"],
    },
    Term {
        word: "guessed",
        meaning: "counts each function that a pointer may lead to, though no run may call it from there",
        signs: &["guessed "],
    },
    Term {
        word: "dynamic",
        meaning: "a frame that grows at run time, as with `alloca`",
        signs: &[" dynamic"],
    },
    Term {
        word: "exception frame",
        meaning: "the registers that the processor puts on the stack for an interrupt",
        signs: &["exception frame"],
    },
    Term {
        word: "future",
        meaning: "the state that an async task keeps across `.await`",
        signs: &["future"],
    },
];

pub(super) fn used_in(report: &str) -> impl Iterator<Item = &'static Term> {
    TERMS.iter().filter(|term| term.signs.iter().any(|sign| report.contains(sign)))
}
