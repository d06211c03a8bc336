#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| frame_diff::fuzzing::binary(data, "app".as_ref()));
