//! The check of `examples/accuracy`, on a crate that has each shape of frame.

#[path = "../../examples/accuracy/check/mod.rs"]
pub mod check;

use std::path::Path;

use self::check::{Check, PROFILES, Row, cargo};
use crate::support::TOOL;

#[test]
fn every_frame_is_the_compilers_figure_unless_it_pushes_arguments_or_realigns() {
    let crate_folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/probe");
    let target = cargo::host(&crate_folder).unwrap();
    let check = Check { tool: Path::new(TOOL), crate_folder: &crate_folder, target: &target };
    let rows = PROFILES.map(|profile| check.run(&profile).unwrap());
    for row in &rows {
        assert!(row.passes(), "{}\n{row}\n{row:#?}", Row::HEADER);
        assert!(row.equal >= 15 && row.realigns >= 3, "the probe's shapes were not compared: {row:#?}");
    }
    // Unoptimised code stores its arguments instead.
    assert!(rows.iter().any(|row| row.pushes > 0), "{rows:#?}");
}
