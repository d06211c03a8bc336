//! Works out an expression, a whole column at a time, so that each aggregate is computed once.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::syntax::{Aggregate, Expression, Kind, Operator};
use super::variables::{self, Row};
use super::{Metrics, arithmetic};
use crate::gate::outcome::Summary;

#[derive(Clone)]
pub(super) enum Value {
    Scalar(f64),
    Column(Rc<[f64]>),
}

pub(super) struct Evaluator<'a> {
    pub rows: &'a [Row<'a>],
    slot_bytes: u8,
    summary: &'a Summary,
    metrics: &'a Metrics,
    known_metrics: BTreeMap<&'a str, Value>,
}

impl Value {
    pub fn at(&self, row: usize) -> f64 {
        match self {
            Self::Scalar(value) => *value,
            Self::Column(values) => values[row],
        }
    }

    pub fn all(&self) -> &[f64] {
        match self {
            Self::Scalar(value) => std::slice::from_ref(value),
            Self::Column(values) => values,
        }
    }

    pub fn is_column(&self) -> bool {
        matches!(self, Self::Column(_))
    }

    pub fn first_nan(&self) -> Option<usize> {
        self.all().iter().position(|value| value.is_nan())
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(rows: &'a [Row<'a>], slot_bytes: u8, summary: &'a Summary, metrics: &'a Metrics) -> Self {
        Self { rows, slot_bytes, summary, metrics, known_metrics: BTreeMap::new() }
    }

    /// The expression must have passed its check.
    pub fn value(&mut self, expression: &Expression) -> Value {
        let operands: Vec<_> = expression.operands().iter().map(|operand| self.value(operand)).collect();
        match &expression.kind {
            Kind::Number(number) => Value::Scalar(*number),
            Kind::Name(name) => self.named(name),
            Kind::Apply(operator, _) => {
                self.combine(&operands, |values| arithmetic::apply(*operator, values))
            }
            Kind::Call(Aggregate::NumSrc, _) => Value::Scalar(self.rows.len() as f64),
            Kind::Call(aggregate, _) if expression.runs_over_column() => {
                let values: Vec<_> = operands.iter().flat_map(Value::all).copied().collect();
                Value::Scalar(arithmetic::aggregate(*aggregate, &values))
            }
            Kind::Call(aggregate, _) => {
                self.combine(&operands, |values| arithmetic::aggregate(*aggregate, values))
            }
        }
    }

    pub fn named(&mut self, name: &str) -> Value {
        if let Some(column) = variables::column(name) {
            return Value::Column(self.rows.iter().map(|row| column(row, self.slot_bytes) as f64).collect());
        }
        if let Some(column) = variables::spill_column(name) {
            return Value::Column(self.rows.iter().map(|row| row.spills.map_or(f64::NAN, column)).collect());
        }
        if let Some(side) = variables::depth_column(name) {
            return Value::Column(
                self.rows
                    .iter()
                    .map(|row| row.depths.map_or(f64::NAN, |depths| depths[side].0 as f64))
                    .collect(),
            );
        }
        if let Some(scalar) = variables::weighted_scalar(name) {
            return Value::Scalar(self.summary.weighted.and_then(scalar).unwrap_or(f64::NAN));
        }
        let Some((name, expression)) = self.metrics.get_key_value(name) else {
            return Value::Scalar(
                variables::scalar(name).map_or(f64::NAN, |scalar| scalar(self.summary) as f64),
            );
        };
        let value = self.known_metrics.get(name.as_str()).cloned().unwrap_or_else(|| self.value(expression));
        self.known_metrics.insert(name, value.clone());
        value
    }

    fn combine(&self, operands: &[Value], compute: impl Fn(&[f64]) -> f64) -> Value {
        let mut values = vec![0.0; operands.len()];
        let mut at = |row| {
            values.iter_mut().zip(operands).for_each(|(value, operand)| *value = operand.at(row));
            compute(&values)
        };
        if operands.iter().any(Value::is_column) {
            Value::Column((0..self.rows.len()).map(at).collect())
        } else {
            Value::Scalar(at(0))
        }
    }

    /// Names the part of `expression` that makes it NaN at `row`, and says how to guard it.
    pub fn explain_nan(&mut self, mut expression: &'a Expression, mut row: usize) -> String {
        let mut is_inside_aggregate = false;
        loop {
            let runs_over_column = expression.runs_over_column();
            let parts = match &expression.kind {
                Kind::Name(name) => self.metrics.get(name).map_or(&[][..], std::slice::from_ref),
                _ => expression.operands(),
            };
            let nan_row = |value: Value| {
                if runs_over_column { value.first_nan() } else { value.at(row).is_nan().then_some(row) }
            };
            let Some(inner) = parts.iter().find_map(|part| Some((part, nan_row(self.value(part))?))) else {
                break;
            };
            (expression, row) = inner;
            is_inside_aggregate |= runs_over_column;
        }
        let function = self.value(expression).is_column().then(|| format!(" for {}", self.rows[row].name));
        let guard = match &expression.kind {
            Kind::Apply(Operator::Divide, operands) if self.value(&operands[1]).at(row).is_infinite() => {
                format!("the divisor is infinite, so guard it, as in `{} < 1e300 and …`", operands[1])
            }
            Kind::Apply(Operator::Divide, operands) if is_inside_aggregate => {
                format!("divide by `max({}, 1)`", operands[1])
            }
            Kind::Apply(Operator::Divide, operands) => {
                format!("guard it, as in `{} != 0 and …`", operands[1])
            }
            Kind::Call(Aggregate::Percentile, _) if !self.rows.is_empty() => {
                "keep its rank from 0 to 100".to_owned()
            }
            Kind::Call(..) if self.rows.is_empty() => {
                "no function is in scope, so guard it with `num-src() > 0 and …`".to_owned()
            }
            _ => "guard it with a condition on its operands, as in `… > 0 and …`".to_owned(),
        };
        format!("`{expression}` is not a number (NaN){}; {guard}", function.unwrap_or_default())
    }
}
