//! What the operators and aggregates compute. The arithmetic is that of HPCToolkit's derived metrics.
//!
//! A condition is 1 or 0, or NaN where it cannot be decided.

use super::syntax::{Aggregate, Operator};

/// A mean at or below this counts as zero, and gives a coefficient of variation of 0 in place of a division by it.
const LEAST_MEAN: f64 = 1e-6;

pub(super) fn apply(operator: Operator, operands: &[f64]) -> f64 {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    match operator {
        // The side that decides makes the other one irrelevant, even if that is NaN.
        Operator::Or if a == 1.0 || b == 1.0 => 1.0,
        Operator::And if a == 0.0 || b == 0.0 => 0.0,
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        Operator::Or => 0.0,
        Operator::And => 1.0,
        Operator::Not => (a == 0.0).into(),
        Operator::Less => (a < b).into(),
        Operator::AtMost => (a <= b).into(),
        Operator::Greater => (a > b).into(),
        Operator::AtLeast => (a >= b).into(),
        Operator::Equal => (a == b).into(),
        Operator::Unequal => (a != b).into(),
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => divide(a, b),
        Operator::Negate => -a,
        Operator::Power => a.powf(b),
    }
}

/// A percentile's rank is the last of the values.
pub(super) fn aggregate(aggregate: Aggregate, values: &[f64]) -> f64 {
    let sum = |values: &mut dyn Iterator<Item = f64>| values.fold(0.0, |sum, value| sum + value);
    let mean = || divide(sum(&mut values.iter().copied()), values.len() as f64);
    let stddev = |mean: f64| {
        divide(sum(&mut values.iter().map(|value| (value - mean).powi(2))), values.len() as f64).sqrt()
    };
    let coefvar = |mean: f64| if mean > LEAST_MEAN { stddev(mean) / mean } else { 0.0 };
    match aggregate {
        _ if values.iter().any(|value| value.is_nan()) => f64::NAN,
        Aggregate::NumSrc => values.len() as f64,
        Aggregate::Sum => sum(&mut values.iter().copied()),
        Aggregate::Max => values.iter().copied().reduce(f64::max).unwrap_or(f64::NAN),
        // Zero means "not observed".
        Aggregate::Min => {
            values.iter().copied().filter(|&value| value != 0.0).reduce(f64::min).unwrap_or(f64::MIN_POSITIVE)
        }
        Aggregate::Mean => mean(),
        Aggregate::Stddev => stddev(mean()),
        Aggregate::Coefvar => coefvar(mean()),
        Aggregate::RStddev => 100.0 * coefvar(mean()),
        Aggregate::Median => percentile(values, 50.0),
        Aggregate::Percentile => {
            values.split_last().map_or(f64::NAN, |(&rank, values)| percentile(values, rank))
        }
    }
}

fn divide(a: f64, b: f64) -> f64 {
    if b == 0.0 || !b.is_finite() { f64::NAN } else { a / b }
}

/// Interpolates between the two nearest values, so that the 50th is the median.
fn percentile(values: &[f64], rank: f64) -> f64 {
    if values.is_empty() || !(0.0..=100.0).contains(&rank) {
        return f64::NAN;
    }
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let position = rank * (sorted.len() - 1) as f64 / 100.0;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    if below == above { below } else { below + position.fract() * (above - below) }
}
