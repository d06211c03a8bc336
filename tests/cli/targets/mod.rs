//! Each architecture and container, on the builds of the probe that `cross/fixtures.sh` writes.

mod calls;
mod containers;
mod frames;
mod random_code;

use std::fs;

use crate::accuracy::check::cargo::Figures;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/targets");

const TARGETS: [&str; 11] = [
    "aarch64-apple-darwin",
    "aarch64-unknown-linux-gnu",
    "riscv32imac-unknown-none-elf",
    "riscv64gc-unknown-none-elf",
    "thumbv6m-none-eabi",
    "thumbv7em-none-eabihf",
    "wasm32-unknown-unknown",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-gnu",
    "x86_64-pc-windows-msvc",
    "x86_64-unknown-linux-gnu",
];

/// One compilation of the probe.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    target: &'static str,
    name: &'static str,
    unlinked_extension: &'static str,
}

impl Build {
    /// At `opt-level = "z"`.
    pub fn small(target: &'static str) -> Self {
        Self { target, name: "small", unlinked_extension: "object" }
    }

    /// At `opt-level = 3`.
    fn fast(target: &'static str) -> Self {
        Self { target, name: "fast", unlinked_extension: "archive" }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        TARGETS.into_iter().flat_map(|target| [Self::small(target), Self::fast(target)])
    }

    fn file(self, extension: &str) -> String {
        format!("{FIXTURES}/{}/{}.{extension}", self.target, self.name)
    }

    pub fn linked(self) -> String {
        self.file("linked")
    }

    fn unlinked(self) -> String {
        self.file(self.unlinked_extension)
    }

    fn files(self) -> [String; 2] {
        [self.linked(), self.unlinked()]
    }

    pub fn figures(self) -> Figures {
        let text = fs::read_to_string(self.file("figures")).unwrap();
        let lines = text.lines().map(|line| line.split_once(' ').unwrap());
        lines.map(|(symbol, bytes)| (symbol.to_owned(), vec![bytes.parse().unwrap()])).collect()
    }
}
