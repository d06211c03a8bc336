#![no_main]

const PROGRAM: &[u8] = include_bytes!("../../tests/fixtures/targets/x86_64-pc-windows-msvc/fast.linked");

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("fast.pdb"), data).unwrap();
    frame_diff::fuzzing::binary(PROGRAM, &folder.path().join("fast.linked"));
});
