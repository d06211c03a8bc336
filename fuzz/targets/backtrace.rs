#![no_main]

const SAMPLE: &[u8] = include_bytes!("../../tests/fixtures/targets/thumbv7em-none-eabihf/small.linked");

libfuzzer_sys::fuzz_target!(|data: &[u8]| frame_diff::fuzzing::backtrace(data, SAMPLE));
