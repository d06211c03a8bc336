#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| frame_diff::fuzzing::call_graphs(data));
