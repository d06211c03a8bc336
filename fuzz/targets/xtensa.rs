#![no_main]

const SAMPLE: &[u8] = include_bytes!("../../tests/fixtures/xtensa/app.linked");

libfuzzer_sys::fuzz_target!(|data: &[u8]| frame_diff::fuzzing::code(data, SAMPLE));
