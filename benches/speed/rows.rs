//! What is timed, against what, and to which goal.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;

use crate::Result;
use crate::generated::{self, Program, Side};
use crate::timing::Goal::{AtLeast, AtMost};
use crate::timing::{Cost, judge, race};

const MANY_ROUNDS: usize = 15;
const FEW_ROUNDS: usize = 5;
const FASTER: &str = "times as fast";
const SLOWER: &str = "times as long";
const GAWK_JOIN: &str = "NR == FNR { base[$3, $4, $5] = $2; next }
    ($3, $4, $5) in base { growth += $2 - base[$3, $4, $5] }
    END { print growth }";

#[derive(Clone, Copy, ValueEnum)]
pub enum Row {
    Show,
    StackSizes,
    Depth,
    TypedDepth,
    Driver,
    Drivers,
    Columns,
    CachedGate,
    ColdGate,
    Namesakes,
    Chain,
    Giant,
    Tangle,
    Allowances,
}

pub struct Bench {
    pub tool: PathBuf,
    pub readobj: PathBuf,
    pub ripgrep: Option<PathBuf>,
    /// Keeps what takes long to make for the next run.
    pub scratch: PathBuf,
}

impl Bench {
    pub fn run(&self, row: Row) -> Result<()> {
        match row {
            Row::Show => self.against_objdump(&self.ripgrep_binary()?, MANY_ROUNDS).map(drop),
            Row::StackSizes => self.stack_sizes(),
            Row::Depth => self.depth(),
            Row::TypedDepth => self.typed_depth(),
            Row::Driver => {
                // objdump takes most of a minute.
                judge(self.against_objdump(&driver("stable")?, 1)?.megabytes, "MB", AtMost(500.0));
                Ok(())
            }
            Row::Drivers => self.drivers(),
            Row::Columns => self.columns(),
            Row::CachedGate => self.cached_gate(),
            Row::ColdGate => self.cold_gate(),
            Row::Namesakes => self.scaling("namesakes", generated::namesakes),
            Row::Chain => self.scaling("chain", generated::chain),
            Row::Giant => self.scaling("giant", generated::giant),
            Row::Tangle => self.scaling_of_batches(20_000, 5),
            Row::Allowances => self.scaling_of_batches(40_000, 0),
        }
    }

    fn against_objdump(&self, binary: &Path, rounds: usize) -> Result<Cost> {
        // The first to read the file would otherwise wait for the disk.
        output(&mut self.tool(&["show"], &[binary]))?;
        let objdump = command("objdump", &["-d"], &[binary]);
        let [ours, peer] =
            race(rounds, [("show --format json", self.show(binary)), ("objdump -d", objdump)])?;
        judge(peer.wall.div_duration_f64(ours.wall), FASTER, AtLeast(25.0));
        Ok(ours)
    }

    fn stack_sizes(&self) -> Result<()> {
        let mut build = self.cargo(&["build", "--release", "--target-dir=../stack-sizes"])?;
        output(build.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", "-Zemit-stack-sizes"))?;
        let binary = &self.scratch.join("stack-sizes/release/rg");
        let readobj = command(&self.readobj, &["--stack-sizes"], &[binary]);
        let [ours, peer] = race(
            MANY_ROUNDS,
            [("show --format json", self.show(binary)), ("llvm-readobj --stack-sizes", readobj)],
        )?;
        judge(peer.wall.div_duration_f64(ours.wall), FASTER, AtLeast(1.0));
        Ok(())
    }

    fn depth(&self) -> Result<()> {
        let binary = &self.ripgrep_binary()?;
        let [depth, show] =
            race(MANY_ROUNDS, ["depth", "show"].map(|name| (name, self.tool(&[name], &[binary]))))?;
        judge(depth.wall.div_duration_f64(show.wall), SLOWER, AtMost(2.0));
        Ok(())
    }

    fn typed_depth(&self) -> Result<()> {
        let mut build = self.cargo(&["build", "--release", "--target-dir=../typed"])?;
        output(build.env("CARGO_PROFILE_RELEASE_DEBUG", "2"))?;
        let binary = &self.scratch.join("typed/release/rg");
        let [depth] = race(MANY_ROUNDS, [("depth", self.tool(&["depth"], &[binary]))])?;
        judge(depth.wall.as_secs_f64(), "s", AtMost(1.0));
        judge(depth.megabytes, "MB", AtMost(500.0));
        Ok(())
    }

    fn drivers(&self) -> Result<()> {
        let (stable, nightly) = (&driver("stable")?, &driver("nightly")?);
        let [both, first, second] = race(
            FEW_ROUNDS,
            [
                ("compare", self.tool(&["compare"], &[stable, nightly])),
                ("show --format json, stable", self.show(stable)),
                ("show --format json, nightly", self.show(nightly)),
            ],
        )?;
        judge(both.wall.div_duration_f64(first.wall + second.wall), "times their sum", AtMost(1.5));
        Ok(())
    }

    fn columns(&self) -> Result<()> {
        let [base, new] = &["base.columns", "new.columns"].map(|name| self.scratch.join(name));
        generated::five_columns(base, 1_000_000, Side::Base)?;
        generated::five_columns(new, 1_000_000, Side::New)?;
        let gawk = command("gawk", &[GAWK_JOIN], &[base, new]);
        let [ours, peer] =
            race(FEW_ROUNDS, [("compare", self.tool(&["compare"], &[base, new])), ("gawk", gawk)])?;
        judge(peer.wall.div_duration_f64(ours.wall), FASTER, AtLeast(2.0));
        judge(ours.megabytes, "MB", AtMost(400.0));
        Ok(())
    }

    fn cached_gate(&self) -> Result<()> {
        output(&mut self.gate()?)?;
        let build = self.cargo(&["build", "--release"])?;
        let [ours, peer] = race(MANY_ROUNDS, [("the gate", self.gate()?), ("cargo build --release", build)])?;
        judge(ours.wall.div_duration_f64(peer.wall), SLOWER, AtMost(3.0));
        Ok(())
    }

    /// The working tree's dependencies are compiled by now, so any that is compiled is so again.
    fn cold_gate(&self) -> Result<()> {
        self.ripgrep_binary()?;
        let clone = self.clone_of_ripgrep()?;
        let (main, kept) = (clone.join("crates/core/main.rs"), clone.join("target/frame-diff"));
        if kept.exists() {
            fs::remove_dir_all(kept)?;
        }
        let original = fs::read_to_string(&main)?;
        fs::write(&main, format!("{original}const _: u8 = 0;\n"))?;
        let log = output(&mut self.gate()?);
        fs::write(&main, original)?;
        // Cargo names the folder of a package that is not from a registry.
        let again = log?.lines().filter(|line| line.contains("Compiling") && !line.contains('(')).count();
        judge(again as f64, "registry dependencies compiled twice", AtMost(0.0));
        Ok(())
    }

    fn scaling(&self, name: &str, program: Program) -> Result<()> {
        let pair = |count| -> Result<_> {
            Ok([self.link(name, program, count, Side::Base)?, self.link(name, program, count, Side::New)?])
        };
        let sizes = [pair(10_000)?, pair(100_000)?];
        for (subcommand, inputs) in [("show", 1), ("compare", 2), ("depth", 1)] {
            let [small, large] = sizes.each_ref().map(|[base, new]| {
                self.tool(&[subcommand, "--format=json"], &[base.as_path(), new][..inputs])
            });
            let [small, large] = race(FEW_ROUNDS, [(subcommand, small), ("of ten times as much", large)])?;
            judge(large.wall.div_duration_f64(small.wall), SLOWER, AtMost(12.0));
            judge(large.megabytes / small.megabytes, "times the memory", AtMost(12.0));
        }
        Ok(())
    }

    /// Compares batches whose functions each make `calls` random calls. Without calls, each eighth has an allowance.
    fn scaling_of_batches(&self, count: u64, calls: u64) -> Result<()> {
        let compare = |count: u64| -> Result<_> {
            let [base, new, config] =
                ["base", "new", "toml"].map(|it| self.scratch.join(format!("{count}-{calls}.{it}")));
            fs::write(&base, generated::batch(count, calls, Side::Base))?;
            fs::write(&new, generated::batch(count, calls, Side::New))?;
            fs::write(&config, generated::allowances(if calls == 0 { count } else { 0 }))?;
            Ok(self.tool(&["compare", "--config-file"], &[&config, &base, &new]))
        };
        let [small, large] =
            race(FEW_ROUNDS, [("compare", compare(count / 10)?), ("of ten times as much", compare(count)?)])?;
        judge(large.wall.div_duration_f64(small.wall), SLOWER, AtMost(12.0));
        Ok(())
    }

    fn link(&self, name: &str, program: Program, count: u64, side: Side) -> Result<PathBuf> {
        let binary = self.scratch.join(format!("{name}-{count}-{}", side as u8));
        let source = binary.with_extension("s");
        let mut out = BufWriter::new(File::create(&source)?);
        program(&mut out, count, side)?;
        out.flush()?;
        output(&mut command("cc", &["-nostdlib", "-static", "-Wl,--entry=main", "-o"], &[&binary, &source]))?;
        Ok(binary)
    }

    fn tool(&self, arguments: &[&str], files: &[&Path]) -> Command {
        command(&self.tool, arguments, files)
    }

    fn show(&self, binary: &Path) -> Command {
        self.tool(&["show", "--format=json"], &[binary])
    }

    fn gate(&self) -> Result<Command> {
        self.in_ripgrep(self.tool(&["--baseline-rev=HEAD", "--fail-on-regression"], &[]))
    }

    fn cargo(&self, arguments: &[&str]) -> Result<Command> {
        self.in_ripgrep(command(env!("CARGO"), arguments, &[]))
    }

    /// The profile that built the benchmark is not ripgrep's.
    fn in_ripgrep(&self, mut command: Command) -> Result<Command> {
        for (name, _) in std::env::vars_os() {
            if ["CARGO_PROFILE_", "CARGO_TARGET_DIR"].iter().any(|it| name.to_string_lossy().starts_with(it))
            {
                command.env_remove(name);
            }
        }
        command.current_dir(self.clone_of_ripgrep()?);
        Ok(command)
    }

    fn clone_of_ripgrep(&self) -> Result<PathBuf> {
        let clone = self.scratch.join("ripgrep");
        if !clone.exists() {
            let original = self.ripgrep.as_ref().ok_or("pass `--ripgrep FOLDER`")?;
            output(&mut command("git", &["clone"], &[original, &clone]))?;
        }
        Ok(clone)
    }

    fn ripgrep_binary(&self) -> Result<PathBuf> {
        output(&mut self.cargo(&["build", "--release"])?)?;
        Ok(self.clone_of_ripgrep()?.join("target/release/rg"))
    }
}

fn driver(toolchain: &str) -> Result<PathBuf> {
    let sysroot = output(&mut command("rustup", &["run", toolchain, "rustc", "--print=sysroot"], &[]))?;
    let mut libraries = fs::read_dir(Path::new(sysroot.trim()).join("lib"))?.flatten();
    let driver = libraries.find(|entry| entry.file_name().to_string_lossy().starts_with("librustc_driver"));
    Ok(driver.ok_or("the toolchain has no librustc_driver")?.path())
}

fn command(program: impl AsRef<OsStr>, arguments: &[&str], files: &[&Path]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).args(files);
    command
}

/// Both streams of a command that is not timed.
fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(format!("{command:?} failed:\n{text}").into()) }
}
