//! The tree of an expression, and how it is printed.

use std::fmt;

/// The greatest height of a tree, with the metrics that it uses. It bounds the recursion of all code that walks one.
pub(super) const MOST_NESTING: usize = 128;

#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub kind: Kind,
    /// The byte position of its operator or name in the source.
    pub place: usize,
    pub height: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Number(f64),
    Name(String),
    Apply(Operator, Vec<Expression>),
    Call(Aggregate, Vec<Expression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Not,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aggregate {
    Sum,
    Max,
    Min,
    Mean,
    Stddev,
    Coefvar,
    RStddev,
    Median,
    Percentile,
    NumSrc,
}

impl Operator {
    pub const BINARY: [Self; 13] = {
        use Operator::*;
        [Or, And, Less, AtMost, Greater, AtLeast, Equal, Unequal, Add, Subtract, Multiply, Divide, Power]
    };

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "or",
            Self::And => "and",
            Self::Not => "not",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::Add => "+",
            Self::Subtract | Self::Negate => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Power => "**",
        }
    }

    /// The higher binds the tighter.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Not => 3,
            Self::Less | Self::AtMost | Self::Greater | Self::AtLeast | Self::Equal | Self::Unequal => 4,
            Self::Add | Self::Subtract => 5,
            Self::Multiply | Self::Divide => 6,
            Self::Negate => 7,
            Self::Power => 8,
        }
    }

    pub fn takes_conditions(self) -> bool {
        matches!(self, Self::Or | Self::And | Self::Not)
    }

    pub fn gives_condition(self) -> bool {
        self.precedence() <= Self::Less.precedence()
    }
}

impl Aggregate {
    pub const ALL: [Self; 10] = {
        use Aggregate::*;
        [Sum, Max, Min, Mean, Stddev, Coefvar, RStddev, Median, Percentile, NumSrc]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Max => "max",
            Self::Min => "min",
            Self::Mean => "mean",
            Self::Stddev => "stddev",
            Self::Coefvar => "coefvar",
            Self::RStddev => "r-stddev",
            Self::Median => "median",
            Self::Percentile => "percentile",
            Self::NumSrc => "num-src",
        }
    }
}

impl Expression {
    pub fn new(kind: Kind, place: usize) -> Self {
        let mut expression = Self { kind, place, height: 1 };
        expression.height += expression.operands().iter().map(|operand| operand.height).max().unwrap_or(0);
        expression
    }

    /// Whether it is an aggregate of one operand, which runs over a whole column. One of several
    /// operands combines them for each function.
    pub fn runs_over_column(&self) -> bool {
        match &self.kind {
            Kind::Call(Aggregate::Percentile, operands) => operands.len() == 2,
            Kind::Call(_, operands) => operands.len() == 1,
            _ => false,
        }
    }

    pub fn operands(&self) -> &[Self] {
        match &self.kind {
            Kind::Number(_) | Kind::Name(_) => &[],
            Kind::Apply(_, operands) | Kind::Call(_, operands) => operands,
        }
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

/// Fully parenthesised, so that it shows how the text was understood.
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined =
            |separator: &str| self.operands().iter().map(Self::to_string).collect::<Vec<_>>().join(separator);
        match &self.kind {
            Kind::Number(number) => f.write_str(&number_text(*number)),
            Kind::Name(name) => f.write_str(name),
            Kind::Apply(Operator::Not, _) => write!(f, "(not {})", joined("")),
            Kind::Apply(Operator::Negate, _) => write!(f, "(-{})", joined("")),
            Kind::Apply(operator, _) => write!(f, "({})", joined(&format!(" {} ", operator.symbol()))),
            Kind::Call(aggregate, _) => write!(f, "{}({})", aggregate.name(), joined(", ")),
        }
    }
}

/// The shortest text that reads back as the same number.
pub(crate) fn number_text(number: f64) -> String {
    let text = format!("{number:?}");
    text.strip_suffix(".0").map_or_else(|| text.clone(), str::to_owned)
}
