//! Runs every check on one root, and sorts what they find into violations and warnings.

use super::facts::{Finding, Need, RootFacts};
use crate::gate::outcome::{Acceptance, Violation};
use crate::gate::thresholds::table;
use crate::gate::thresholds::{Check, Row};
use crate::graph::result::Parting;
use crate::model::{Function, Spellings};
use crate::units::Bytes;

#[derive(Default)]
pub(super) struct Findings {
    pub violations: Vec<Violation>,
    /// The rest of a sentence that starts with the root's name.
    pub warning: Option<String>,
    /// Each rule, with the figure that it was held against.
    pub figures: Vec<(&'static Row, Bytes)>,
    /// A guessed call may hide a violation.
    pub is_in_doubt: bool,
    /// An `[[allow-root]]` table took away a violation that this change brought. The violation of a fixed limit, such
    /// as `max-depth`, does not count: it comes again with every later change.
    pub is_change_accepted: bool,
    /// The rules that it breaks, accepted or not.
    pub broken: Vec<&'static Row>,
    pub parting: Option<Parting>,
}

impl Findings {
    pub fn of(facts: &RootFacts<'_>) -> Self {
        let (mut findings, mut all_needs) = (Self::default(), Need::default());
        for row in table::ALL {
            let Check::Root { figure, finding, is_about_room, needs_baseline, .. } = row.check else {
                continue;
            };
            findings.figures.extend(figure(facts).map(|figure| (row, figure)));
            let limit = facts.limits.get(row);
            let Some(finding) = finding(facts, limit) else { continue };
            findings.broken.extend(finding.need.map(|_| row));
            // A depth that was accepted once must not excuse a stack that shrinks later.
            match finding.need.map(|need| Need { lacks_room: is_about_room, ..need }) {
                Some(need) if is_accepted(facts, need) => {
                    findings.is_change_accepted |= needs_baseline || !limit.is_set;
                }
                Some(need) => {
                    all_needs.up_to = all_needs.up_to.max(need.up_to);
                    all_needs.unbounded |= need.unbounded;
                    all_needs.lacks_room |= need.lacks_room;
                    findings.add_violation(facts, row, finding);
                }
                None => {
                    findings.is_in_doubt |= finding.hangs_on_guess;
                    findings.warning = finding.words.or(findings.warning);
                }
            }
        }
        let Need { up_to, unbounded, lacks_room } = all_needs;
        for violation in &mut findings.violations {
            violation.accept =
                Some(Acceptance::Root { function: facts.root.name.clone(), up_to, unbounded, lacks_room });
        }
        findings
    }

    fn add_violation(&mut self, facts: &RootFacts<'_>, row: &Row, finding: Finding) {
        let (artifact, name) = (facts.sides.new.artifact, &facts.root.name);
        let words = finding.words.as_deref().unwrap_or_default();
        let plain = Violation::about(artifact, &artifact.functions[facts.function], row.name, words);
        let of_culprit = finding.culprit.and_then(|culprit| artifact.functions[culprit].location.clone());
        self.violations.push(Violation {
            function: Some(name.clone()),
            message: format!("{name} {words}"),
            location: of_culprit.or(plain.location),
            subject: finding.culprit.map_or(plain.subject, |it| artifact.functions[it].address()),
            hangs_on_guess: finding.hangs_on_guess,
            frameless: finding.frameless,
            ..plain
        });
        self.parting = self.parting.take().or(finding.parting);
    }
}

fn is_accepted(facts: &RootFacts<'_>, need: Need) -> bool {
    let tables = facts.settings.allow_root.iter();
    let mut large_enough = tables.filter(|it| {
        it.up_to.0 >= need.up_to && it.unbounded >= need.unbounded && it.lacks_room >= need.lacks_room
    });
    large_enough.any(|table| {
        let as_reported = Function::new(facts.root.name.clone(), Default::default());
        let names = [&as_reported, &facts.sides.new.artifact.functions[facts.function]].map(Spellings::of);
        table.function.iter().any(|pattern| names.iter().any(|names| pattern.matches(names)))
    })
}
