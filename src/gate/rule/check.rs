//! Finds the mistakes that need no data: unknown names, wrong types and metrics that use themselves.

use std::collections::BTreeMap;

use super::mistake::Mistake;
use super::parse::too_deep;
use super::syntax::{Aggregate, Expression, Kind, MOST_NESTING};
use super::{Metrics, variables};

#[derive(Clone, Copy, Default)]
pub(super) struct Type {
    pub is_condition: bool,
    /// It has a value for each function.
    pub is_column: bool,
    height: usize,
}

/// A mistake, and the metric that it is in, if it is not in the expression that was asked about.
pub(super) struct Located<'a>(pub Option<&'a str>, pub Mistake);

impl From<Mistake> for Located<'_> {
    fn from(mistake: Mistake) -> Self {
        Self(None, mistake)
    }
}

pub(super) struct Checker<'a> {
    metrics: &'a Metrics,
    /// `None` for a metric that is being checked.
    types: BTreeMap<&'a str, Option<Type>>,
}

impl<'a> Checker<'a> {
    pub fn new(metrics: &'a Metrics) -> Self {
        Self { metrics, types: BTreeMap::new() }
    }

    /// `depth` is how many nodes lie above this one.
    pub fn check(&mut self, expression: &Expression, depth: usize) -> Result<Type, Located<'a>> {
        let here = |problem: &str| Located::from(Mistake::new(expression.place, problem));
        let operands = expression
            .operands()
            .iter()
            .map(|operand| self.check(operand, depth + 1))
            .collect::<Result<Vec<_>, _>>()?;
        let wants_conditions =
            matches!(expression.kind, Kind::Apply(operator, _) if operator.takes_conditions());
        if operands.iter().any(|operand| operand.is_condition != wants_conditions) {
            return Err(here(if wants_conditions {
                "this takes conditions, and got a number; compare it with something"
            } else {
                "this takes numbers, and got a condition; join conditions with `and` or `or`"
            }));
        }
        let mut result = Type {
            is_condition: false,
            is_column: operands.iter().any(|operand| operand.is_column),
            height: 1 + operands.iter().map(|operand| operand.height).max().unwrap_or(0),
        };
        match &expression.kind {
            Kind::Number(_) => {}
            Kind::Name(name) => result = self.name(name, expression.place, depth)?,
            Kind::Apply(operator, _) => result.is_condition = operator.gives_condition(),
            Kind::Call(aggregate, arguments) => {
                if let Some(problem) = arguments_problem(*aggregate, arguments, &operands) {
                    return Err(here(problem));
                }
                result.is_column &= !expression.runs_over_column();
            }
        }
        if depth + result.height > MOST_NESTING { Err(too_deep(expression.place).into()) } else { Ok(result) }
    }

    fn name(&mut self, name: &str, place: usize, depth: usize) -> Result<Type, Located<'a>> {
        let metrics = self.metrics;
        let Some((name, expression)) = metrics.get_key_value(name) else {
            if variables::names().any(|known| known == name) {
                return Ok(Type { is_condition: false, is_column: variables::is_column(name), height: 1 });
            }
            let known = variables::names().chain(metrics.keys().map(String::as_str));
            return Err(Mistake::unknown(place, "name", name, known).into());
        };
        let found = match self.types.insert(name, None) {
            Some(None) => {
                return Err(Mistake::new(place, format!("the metric `{name}` is defined by itself")).into());
            }
            Some(Some(found)) => found,
            None if depth >= MOST_NESTING => return Err(too_deep(place).into()),
            None => self
                .check(expression, depth + 1)
                .map_err(|Located(inner, mistake)| Located(inner.or(Some(name)), mistake))?,
        };
        self.types.insert(name, Some(found));
        Ok(Type { height: found.height + 1, ..found })
    }
}

fn arguments_problem(aggregate: Aggregate, arguments: &[Expression], types: &[Type]) -> Option<&'static str> {
    match (aggregate, arguments, types) {
        (Aggregate::NumSrc, [], _) => None,
        (Aggregate::NumSrc, ..) => Some("`num-src` takes no operand"),
        (Aggregate::Percentile, [] | [_], _)
        | (Aggregate::Percentile, _, [.., Type { is_column: true, .. }]) => {
            Some("`percentile` takes the values and then a rank, as in `percentile(new.bytes, 95)`")
        }
        (Aggregate::Percentile, [.., Expression { kind: Kind::Number(rank), .. }], _) if *rank > 100.0 => {
            Some("the rank of a percentile is from 0 to 100")
        }
        (_, [], _) => Some("this takes a column, or some operands"),
        _ => None,
    }
}
