//! Judges a build against a stored snapshot, as the gate judges it against a baseline.

use std::collections::HashSet;
use std::error::Error;

use insta::{Comparator, Snapshot};

use super::functions::Functions;
use super::rows;
use crate::api::{Frames, Gate, Report};
use crate::batch::{Artifact, Batch, Function};
use crate::diff::Diff;
use crate::gate::judge;
use crate::gate::limit::{Limit, Size};
use crate::gate::settings::Settings;
use crate::units::Bytes;

#[derive(Clone)]
pub(super) struct ByThresholds {
    pub frames: Frames,
    pub functions: Functions,
    pub gate: Gate,
}

impl Comparator for ByThresholds {
    fn matches(&self, reference: &Snapshot, test: &Snapshot) -> bool {
        if insta::DefaultComparator.matches(reference, test) {
            return true;
        }
        // Insta takes only yes or no, so the reason goes to the test's output.
        match self.judge(&reference.as_text().map(ToString::to_string).unwrap_or_default()) {
            Ok(report) if report.passed() => return true,
            Ok(report) => eprintln!("{report}\nTo accept this, run `cargo insta review`.\n"),
            Err(error) => eprintln!("The stored snapshot cannot be judged against: {error}\n"),
        }
        false
    }

    fn dyn_clone(&self) -> Box<dyn Comparator> {
        Box::new(self.clone())
    }
}

impl ByThresholds {
    /// The baseline is the new build, with the stored rows in place of the chosen functions. So the
    /// average is taken over the whole program, as the gate's is.
    fn judge(&self, stored: &str) -> Result<Report, Box<dyn Error>> {
        let new = &self.frames.0;
        let mut stored = rows::read(stored)?;
        let sizes: Vec<_> = stored.values().flatten().map(|row| row.frame.bytes()).collect();
        if sizes.is_empty() {
            return Err("it has no rows".into());
        }
        // A function that a full list of the largest left out was no larger than its last row.
        let floor = self
            .functions
            .most
            .filter(|&most| sizes.len() >= most)
            .and_then(|_| sizes.iter().flatten().min().copied());
        let is_lone = stored.len() == 1 && new.artifacts.len() == 1;
        let artifacts = new.artifacts.iter().map(|artifact| {
            let rows = if is_lone {
                stored.pop_first().map(|(_, rows)| rows)
            } else {
                stored.remove(artifact.name.as_str())
            };
            Artifact::new(
                artifact.name.clone(),
                self.base_functions(rows.unwrap_or_default(), artifact, floor),
            )
        });
        let base = Batch { artifacts: artifacts.collect(), ..Batch::clone(new) };

        let mut outcome = judge(&Diff::of(&base, new)?, &self.settings(floor), "the stored snapshot")?;
        outcome.allowances = None;
        outcome.warnings.clear();
        Ok(Report(outcome))
    }

    fn base_functions(&self, mut rows: Vec<Function>, new: &Artifact, floor: Option<Bytes>) -> Vec<Function> {
        let stored_names: HashSet<_> = rows.iter().map(|row| row.name.clone()).collect();
        let was_below_floor = |function: &Function| {
            function.frame.bytes().zip(floor).is_some_and(|(bytes, floor)| bytes <= floor)
        };
        let (chosen, others): (Vec<_>, Vec<_>) = new
            .functions
            .iter()
            .partition(|function| self.functions.matches(function) && !was_below_floor(function));

        // A row knows no callers. One that is gone, beside a newcomer of its size, was renamed or inlined.
        let new_names: HashSet<_> = new.functions.iter().map(|function| &function.name).collect();
        let mut newcomers: Vec<_> =
            chosen.into_iter().filter(|function| !stored_names.contains(&function.name)).collect();
        for row in rows.iter_mut().filter(|row| !new_names.contains(&row.name)) {
            if let Some(position) = newcomers.iter().position(|newcomer| newcomer.frame.is_near(row.frame)) {
                row.name.clone_from(&newcomers.remove(position).name);
            }
        }
        rows.extend(others.into_iter().map(|function| Function { calls: Vec::new(), ..function.clone() }));
        rows
    }

    /// Budgets are left to the gate: the functions that they name may be in another artifact.
    fn settings(&self, floor: Option<Bytes>) -> Settings {
        let thresholds = self.gate.0.thresholds();
        // A newcomer to the largest may be an old function, which then grew from the floor at most.
        let grown_too_far = floor.zip(thresholds.max_growth.value()).map(|(floor, growth)| floor + growth.0);
        let max_new_frame =
            thresholds.max_new_frame.value().map(|size| size.0).into_iter().chain(grown_too_far).min();
        Settings {
            max_new_frame: Some(max_new_frame.map_or(Limit::Off, |bytes| Limit::At(Size(bytes)))),
            budgets: Default::default(),
            ..self.gate.0.clone()
        }
    }
}
