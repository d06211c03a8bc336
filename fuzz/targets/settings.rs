#![no_main]

const SAMPLE: &str = include_str!("../../tests/fixtures/batches/format-1.frames.json");

libfuzzer_sys::fuzz_target!(|data: &[u8]| frame_diff::fuzzing::settings(data, SAMPLE));
