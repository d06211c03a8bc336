//! One line of the table.

use std::fmt;

use super::Function;
use super::scan::Uncounted;

/// The result for one target and profile. The lists describe one function each.
#[derive(Debug, Default)]
pub struct Row {
    pub target: String,
    pub profile: &'static str,
    pub functions: usize,
    pub equal: usize,
    pub pushes: usize,
    pub outlining: usize,
    pub realigns: usize,
    pub unexplained: Vec<String>,
    pub below: Vec<String>,
    pub unknown: Vec<String>,
}

impl Row {
    pub const HEADER: &str = "\
| target | profile | functions | compared | equal | pushes | outlining | realigns | unexplained | below | unknown |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|";

    pub(super) fn add(&mut self, function: &Function, figures: &[u64], uncounted: Uncounted) {
        let Uncounted { pushed, outlined, padding } = uncounted;
        self.functions += 1;
        let Some(bytes) = function.bytes else {
            return self.unknown.push(format!("{} is unknown", function.name));
        };
        if figures.is_empty() {
            return;
        }
        let finding = || {
            format!(
                "{} has {bytes} bytes ({}), and the compiler says {figures:?}",
                function.name, function.certainty
            )
        };
        match figures.iter().filter_map(|&figure| bytes.checked_sub(figure)).min() {
            None => self.below.push(finding()),
            // Rust has no frames that grow at run time.
            Some(_) if function.certainty != "exact" => self.unexplained.push(finding()),
            Some(0) => self.equal += 1,
            Some(excess) if excess <= pushed => self.pushes += 1,
            Some(excess) if excess <= pushed + outlined => self.outlining += 1,
            Some(excess) if excess - pushed - outlined <= padding => self.realigns += 1,
            Some(_) => self.unexplained.push(finding()),
        }
    }

    fn compared(&self) -> usize {
        self.equal + self.pushes + self.outlining + self.realigns + self.unexplained.len() + self.below.len()
    }

    pub fn passes(&self) -> bool {
        self.compared() > 0
            && self.below.is_empty()
            && self.unexplained.is_empty()
            && self.unknown.len() * 1000 < self.functions
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { target, profile, functions, equal, pushes, outlining, realigns, .. } = self;
        let [unexplained, below, unknown] = [&self.unexplained, &self.below, &self.unknown].map(Vec::len);
        write!(f, "| {target} | {profile} |")?;
        [*functions, self.compared(), *equal, *pushes, *outlining, *realigns, unexplained, below, unknown]
            .iter()
            .try_for_each(|count| write!(f, " {count} |"))
    }
}
