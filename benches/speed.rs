//! Times `show --format json` against `objdump -d`, as whole processes.
//!
//! `cargo bench --bench speed -- BINARY`

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const ROUNDS: usize = 15;

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo adds `--bench`. Without it, this is `cargo test --all-targets`, which times nothing.
    let (flags, files): (Vec<_>, Vec<_>) = std::env::args_os().skip(1).partition(|word| word == "--bench");
    if flags.is_empty() {
        return Ok(());
    }
    let [binary] = &files[..] else { return Err("usage: cargo bench --bench speed -- BINARY".into()) };

    let mut show = Command::new(env!("CARGO_BIN_EXE_cargo-frame-diff"));
    show.args(["show", "--format", "json"]).arg(binary);
    let mut objdump = Command::new("objdump");
    objdump.arg("-d").arg(binary);

    // They take turns, so that a change in the machine's load meets both.
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(time(&mut show)?);
        theirs.push(time(&mut objdump)?);
    }
    let (ours, theirs) = (median(ours), median(theirs));
    println!("show --format json  {:5} ms", ours.as_millis());
    println!("objdump -d          {:5} ms", theirs.as_millis());
    println!("{:.1} times as fast, by the medians of {ROUNDS} runs", theirs.div_duration_f64(ours));
    Ok(())
}

fn time(command: &mut Command) -> Result<Duration, String> {
    let start = Instant::now();
    match command.stdout(Stdio::null()).status() {
        Ok(status) if status.success() => Ok(start.elapsed()),
        Ok(status) => Err(format!("{} failed with {status}", command.get_program().display())),
        Err(error) => Err(format!("cannot run {}: {error}", command.get_program().display())),
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
