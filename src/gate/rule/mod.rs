//! The users' own rules and metrics.

mod arithmetic;
mod check;
mod evaluate;
mod judge;
mod mistake;
mod parse;
mod syntax;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use self::check::{Checker, Located};
use self::mistake::Mistake;
pub(crate) use self::syntax::number_text;
use self::syntax::{Expression, Kind};
use super::settings::{Settings, one_or_many};
use crate::batch::Pattern;

/// The name of a rule that a flag gives.
const UNNAMED: &str = "rule";

#[derive(Debug, thiserror::Error)]
pub(crate) enum RuleError {
    #[error("in {what}, {problem}")]
    Invalid { what: String, problem: String },
    #[error("{what} has no verdict: {problem}")]
    Undecided { what: String, problem: String },
}

/// A rule as the user wrote it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    name: String,
    #[serde(alias = "expression", alias = "when")]
    expr: String,
    #[serde(default, alias = "function", deserialize_with = "one_or_many")]
    scope: Vec<Pattern>,
    #[serde(default)]
    level: Level,
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

/// A metric as the user wrote it.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct Definition {
    pub expr: String,
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    #[default]
    #[serde(alias = "Deny", alias = "DENY")]
    Deny,
    #[serde(alias = "Warn", alias = "WARN")]
    Warn,
}

/// By lower-case name.
type Metrics = BTreeMap<String, Expression>;

/// The rules and metrics of some settings, parsed and checked.
pub(crate) struct Rules<'a> {
    rules: Vec<(&'a Rule, Expression)>,
    metrics: Metrics,
}

impl Rule {
    pub fn from_flag(expr: &str) -> Self {
        Self {
            name: UNNAMED.to_owned(),
            expr: expr.to_owned(),
            scope: Vec::new(),
            level: Level::Deny,
            file: None,
        }
    }

    fn title(&self) -> String {
        if self.name == UNNAMED { "the rule".to_owned() } else { format!("the rule `{}`", self.name) }
    }
}

impl<'a> Rules<'a> {
    pub fn of(settings: &'a Settings) -> Result<Self, RuleError> {
        let in_metric = |name: &str, mistake: Mistake| {
            let mut definitions =
                settings.metrics.iter().filter(|(written, _)| written.eq_ignore_ascii_case(name));
            let (expr, file) = definitions
                .next()
                .map_or(("", None), |(_, definition)| (&definition.expr, definition.file.as_ref()));
            invalid(format!("the metric `{name}`"), file, mistake.shown_in(expr))
        };
        let mut metrics = Metrics::new();
        for (name, definition) in &settings.metrics {
            let expression = parse::parse(&definition.expr).map_err(|mistake| in_metric(name, mistake))?;
            if free_name(name).is_none_or(|name| metrics.insert(name, expression).is_some()) {
                let problem =
                    "the name is taken, or is not made of letters, digits and `_`; choose another".to_owned();
                return Err(invalid(format!("the metric `{name}`"), definition.file.as_ref(), problem));
            }
        }
        let mut checker = Checker::new(&metrics);
        for name in metrics.keys() {
            let used = Expression::new(Kind::Name(name.clone()), 0);
            checker
                .check(&used, 0)
                .map_err(|Located(inner, mistake)| in_metric(inner.unwrap_or(name), mistake))?;
        }
        let checked = |rule: &'a Rule| {
            let expression = parse::parse(&rule.expr)?;
            let found = checker.check(&expression, 0).map_err(|Located(_, mistake)| mistake)?;
            if found.is_condition {
                Ok((rule, expression))
            } else {
                Err(Mistake::new(
                    expression.place,
                    "a rule is a condition, and this is a number; compare it with something",
                ))
            }
        };
        let results = settings.rule.iter().map(checked).zip(&settings.rule);
        let rules = results
            .map(|(result, rule)| {
                result.map_err(|mistake| {
                    invalid(rule.title(), rule.file.as_ref(), mistake.shown_in(&rule.expr))
                })
            })
            .collect::<Result<_, _>>()?;
        Ok(Self { rules, metrics })
    }
}

/// The name as expressions spell it, if they can and nothing built in has it.
fn free_name(written: &str) -> Option<String> {
    match parse::parse(written).ok()?.kind {
        Kind::Name(name) if name.len() == written.len() && variables::names().all(|taken| taken != name) => {
            Some(name)
        }
        _ => None,
    }
}

fn invalid(title: String, file: Option<&PathBuf>, problem: String) -> RuleError {
    RuleError::Invalid {
        what: file.map_or(title.clone(), |file| format!("{title} of {}", file.display())),
        problem,
    }
}
