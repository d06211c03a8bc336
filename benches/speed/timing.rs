//! Runs commands in turn, and prints their medians.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: Duration,
    /// User and system time, with that of the processes that it waited for.
    pub cpu: Duration,
    /// The peak resident set, mapped files included.
    pub megabytes: f64,
}

pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

pub fn heading(row: &str) {
    println!("\n{row:46}{:>12}{:>12}{:>12}", "wall", "CPU", "peak");
}

/// They take turns, so that a change in the machine's load meets all.
pub fn race<const N: usize>(rounds: usize, mut commands: [(&str, Command); N]) -> Result<[Cost; N]> {
    let mut costs = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for ((_, command), costs) in commands.iter_mut().zip(&mut costs) {
            costs.push(time(command)?);
        }
    }
    let medians = costs.map(|costs| Cost {
        wall: median(costs.iter().map(|cost| cost.wall)),
        cpu: median(costs.iter().map(|cost| cost.cpu)),
        megabytes: costs.iter().map(|cost| cost.megabytes).fold(0.0, f64::max),
    });
    for ((label, _), Cost { wall, cpu, megabytes }) in commands.iter().zip(&medians) {
        let [wall, cpu] = [wall, cpu].map(|time| time.as_secs_f64() * 1e3);
        println!("  {label:44}{wall:9.1} ms{cpu:9.1} ms{megabytes:9.0} MB");
    }
    Ok(medians)
}

pub fn judge(figure: f64, unit: &str, goal: Goal) {
    let (is_met, relation, limit) = match goal {
        Goal::AtLeast(limit) => (figure >= limit, "at least", limit),
        Goal::AtMost(limit) => (figure <= limit, "at most", limit),
    };
    println!("  {} {figure:.1} {unit} (goal: {relation} {limit})", if is_met { "met   " } else { "MISSED" });
}

fn time(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let used = child.map_err(|error| format!("cannot run {command:?}: {error}"))?.wait4()?;
    let wall = start.elapsed();
    if !used.status.success() {
        return Err(format!("{command:?} failed with {}", used.status).into());
    }
    Ok(Cost { wall, cpu: used.rusage.utime + used.rusage.stime, megabytes: used.rusage.maxrss as f64 / 1e6 })
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort_unstable();
    times[times.len() / 2]
}
