//! Holds the paired functions against the rules.

use super::evaluate::{Evaluator, Value};
use super::needs::Needs;
use super::syntax::{Expression, Kind, number_text};
use super::variables::Row;
use super::{Level, Rule, RuleError, Rules};
use crate::diff::{Diff, Sides};
use crate::gate::classify::Judged;
use crate::gate::outcome::{Metric, Status, Summary, Threshold, Violation};
use crate::gate::settings::Settings;
use crate::model::{Batch, Function, Pattern, Spellings};
use crate::units::counted;

const MOST_WARNINGS_OF_A_RULE: usize = 5;

#[derive(Default)]
pub(in crate::gate) struct Ruling<'a> {
    pub violations: Vec<Violation>,
    /// The functions that the violations name.
    pub offenders: Vec<&'a Judged<'a>>,
    pub warnings: Vec<String>,
    pub thresholds: Vec<Threshold>,
    pub metrics: Vec<Metric>,
}

impl Rules<'_> {
    pub(in crate::gate) fn judge<'a>(
        &self,
        functions: &'a [Judged<'a>],
        summary: &Summary,
        diff: &Diff<'_>,
        settings: &Settings,
    ) -> Result<Ruling<'a>, RuleError> {
        let (mut ruling, new) = (Ruling::default(), diff.new);
        if self.rules.is_empty() && self.metrics.is_empty() {
            return Ok(ruling);
        }
        let is_paired = |judged: &&Judged<'_>| {
            matches!(judged.entry.sides, Sides::Both { .. })
                && !judged.is_ignored
                && judged.status != Status::Allowed
        };
        let (paired, unknown): (Vec<_>, Vec<_>) =
            functions.iter().filter(is_paired).partition(|judged| row(judged).is_some());
        if let Some(first) = unknown.first() {
            ruling.warnings.push(format!(
                "rules and metrics leave out {} with an unknown frame, such as `{}`",
                counted(unknown.len(), "function"),
                first.function().name
            ));
        }

        for (rule, expression) in &self.rules {
            let patterns: Vec<_> =
                rule.scope.iter().filter(|pattern| !settings.is_about_unselected(pattern)).collect();
            let scope = rule.choose(&paired);
            if scope.is_empty() && patterns.is_empty() && !rule.scope.is_empty() {
                // It is all about members that this build leaves out.
                continue;
            }
            let idle = patterns.iter().filter_map(|pattern| why_idle(pattern, &scope, new));
            ruling.warnings.extend(idle.map(|why| format!("in the scope of {}, {why}", rule.title())));

            let needs = Needs::of(expression, &self.metrics);
            if diff.base.is_none() && needs.depth_column().is_some() {
                continue;
            }
            if let Some(problem) = needs.unmet(&paired, summary) {
                return Err(RuleError::Undecided { what: rule.title(), problem });
            }
            let scope = needs.among(&scope);
            let rows: Vec<_> = scope.iter().filter_map(|judged| row(judged)).collect();
            let evaluator = Evaluator::new(&rows, new.slot_bytes, summary, &self.metrics);
            ruling.add(rule, rule.breaches(expression, &scope, evaluator)?);
        }

        let [all, with_spills] = [false, true].map(|needs_spills| {
            let rows = paired.iter().filter_map(|judged| row(judged));
            rows.filter(|row| !needs_spills || row.spills.is_some()).collect::<Vec<_>>()
        });
        let mut evaluators =
            [&all, &with_spills].map(|rows| Evaluator::new(rows, new.slot_bytes, summary, &self.metrics));
        ruling.metrics.extend(self.metrics.iter().map(|(name, expression)| {
            let needs = Needs::of(expression, &self.metrics);
            let value = evaluators[usize::from(needs.spill_column().is_some())].named(name);
            let largest = value.all().iter().copied().reduce(f64::max).filter(|largest| largest.is_finite());
            let largest = largest.filter(|_| needs.unmet(&paired, summary).is_none());
            Metric { name: name.clone(), value: largest, is_per_function: value.is_column() }
        }));
        Ok(ruling)
    }
}

/// One case in which a rule is true: for a function, or for all together.
struct Breach<'a> {
    function: Option<&'a Judged<'a>>,
    violation: Violation,
}

impl Rule {
    fn choose<'a>(&self, functions: &[&'a Judged<'a>]) -> Vec<&'a Judged<'a>> {
        let is_in_scope = |judged: &&Judged<'_>| {
            let spellings = Spellings::of(judged.function());
            self.scope.iter().any(|pattern| pattern.matches(&spellings))
        };
        functions.iter().copied().filter(|judged| self.scope.is_empty() || is_in_scope(judged)).collect()
    }

    fn breaches<'a, 'e>(
        &self,
        expression: &'e Expression,
        scope: &[&'a Judged<'a>],
        mut evaluator: Evaluator<'e>,
    ) -> Result<Vec<Breach<'a>>, RuleError> {
        let result = evaluator.value(expression);
        if let Some(row) = result.first_nan() {
            return Err(RuleError::Undecided {
                what: self.title(),
                problem: evaluator.explain_nan(expression, row),
            });
        }
        let mut terms = Vec::new();
        collect_terms(expression, &mut evaluator, &mut terms);
        let stated = |row| {
            let values: Vec<_> = terms
                .iter()
                .map(|(term, value)| format!("{term} = {}", number_text(value.at(row))))
                .collect();
            format!(
                "{}: {expression}{}{}",
                self.title(),
                if values.is_empty() { "" } else { ", where " },
                values.join(", ")
            )
        };
        let true_rows =
            result.all().iter().enumerate().filter(|(_, value)| **value == 1.0).map(|(row, _)| row);
        let breach = |row: usize| match result.is_column().then(|| scope[row]) {
            Some(judged) if judged.allowance.is_some() => None,
            Some(judged) => Some(Breach {
                function: Some(judged),
                violation: Violation::of(judged.entry, &self.name, &format!("breaks {}", stated(row))),
            }),
            None => Some(Breach {
                function: None,
                violation: Violation {
                    rule: self.name.clone(),
                    message: format!("the change breaks {}", stated(row)),
                    ..Violation::default()
                },
            }),
        };
        Ok(true_rows.filter_map(breach).collect())
    }
}

impl<'a> Ruling<'a> {
    fn add(&mut self, rule: &Rule, breaches: Vec<Breach<'a>>) {
        let value = match breaches.first() {
            None => "false".to_owned(),
            Some(Breach { function: None, .. }) => "true".to_owned(),
            Some(_) => format!("true for {}", counted(breaches.len(), "function")),
        };
        let is_denied = rule.level == Level::Deny;
        let limit = if is_denied { "deny" } else { "warn" }.to_owned();
        self.thresholds.push(Threshold {
            name: rule.name.clone(),
            value: value.clone(),
            limit,
            exceeded: is_denied && !breaches.is_empty(),
            is_unsure: false,
        });
        if is_denied {
            self.offenders.extend(breaches.iter().filter_map(|breach| breach.function));
            self.violations.extend(breaches.into_iter().map(|breach| breach.violation));
        } else {
            let total = (breaches.len() > MOST_WARNINGS_OF_A_RULE)
                .then(|| format!("{} is {value} in all", rule.title()));
            self.warnings.extend(
                breaches
                    .into_iter()
                    .take(MOST_WARNINGS_OF_A_RULE)
                    .map(|breach| breach.violation.message)
                    .chain(total),
            );
        }
    }
}

/// Why a pattern brings no function into the scope, if it does not.
fn why_idle(pattern: &Pattern, scope: &[&Judged<'_>], new: &Batch) -> Option<String> {
    let matches = |function: &Function| pattern.matches(&Spellings::of(function));
    if scope.iter().any(|judged| matches(judged.function())) {
        None
    } else if new.functions().any(|(_, function)| matches(function)) {
        Some(format!("`{pattern}` matches only functions that are added, ignored, allowed or unknown"))
    } else {
        Some(pattern.explain_no_match(new))
    }
}

fn row<'a>(judged: &Judged<'a>) -> Option<Row<'a>> {
    let function = judged.function();
    Some(Row {
        name: &function.name,
        base: judged.entry.sides.base()?.frame.bytes()?,
        new: function.frame.bytes()?,
        spills: judged.spills(),
        depths: judged.depths.as_deref().copied(),
    })
}

/// The names and the calls that the operators work on, each once, with its value.
fn collect_terms(expression: &Expression, evaluator: &mut Evaluator<'_>, terms: &mut Vec<(String, Value)>) {
    match &expression.kind {
        Kind::Number(_) => {}
        Kind::Apply(_, operands) => {
            operands.iter().for_each(|operand| collect_terms(operand, evaluator, terms))
        }
        Kind::Name(_) | Kind::Call(..) => {
            let text = expression.to_string();
            if terms.iter().all(|(known, _)| *known != text) {
                terms.push((text, evaluator.value(expression)));
            }
        }
    }
}
