//! Reads an expression.

use super::mistake::Mistake;
use super::syntax::{Aggregate, Expression, Kind, MOST_NESTING, Operator};
use crate::units::Bytes;

const LONGEST_NAME: usize = 100;

pub(super) fn parse(source: &str) -> Result<Expression, Mistake> {
    let mut parser = Parser { source, rest: source.trim_start(), depth: 0 };
    let expression = parser.expression(0)?;
    if parser.rest.is_empty() { Ok(expression) } else { Err(parser.expected("an operator or the end")) }
}

pub(super) fn too_deep(place: usize) -> Mistake {
    Mistake::new(
        place,
        format!("this is nested more than {MOST_NESTING} deep; for a long sum, use `sum(a, b, …)`"),
    )
}

struct Parser<'a> {
    source: &'a str,
    /// Never starts with white space.
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Takes in the operators that bind tighter than `precedence`.
    fn expression(&mut self, precedence: u8) -> Result<Expression, Mistake> {
        // A printed node takes two levels here: its parentheses, and its operand.
        self.depth += 1;
        if self.depth > 2 * MOST_NESTING {
            return Err(too_deep(self.place()));
        }
        let mut left = self.operand()?;
        while let Some(operator) =
            self.binary_operator().filter(|operator| operator.precedence() > precedence)
        {
            let place = self.place();
            self.advance();
            let right = self.expression(operator.precedence() - u8::from(operator == Operator::Power))?;
            left = node(Kind::Apply(operator, vec![left, right]), place)?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression, Mistake> {
        let (place, token) = (self.place(), self.token());
        if let Some(operator) = [Operator::Not, Operator::Negate]
            .into_iter()
            .find(|operator| token.eq_ignore_ascii_case(operator.symbol()))
        {
            self.advance();
            return node(Kind::Apply(operator, vec![self.expression(operator.precedence())?]), place);
        }
        if self.skip("(") {
            let inner = self.expression(0)?;
            return if self.skip(")") { Ok(inner) } else { Err(self.expected("an operator or `)`")) };
        }
        if starts_number(token) {
            self.advance();
            return node(Kind::Number(number(token).map_err(|problem| Mistake::new(place, problem))?), place);
        }
        if !token.starts_with(is_word) || token.len() > LONGEST_NAME || self.binary_operator().is_some() {
            return Err(self.expected("a number, a name or `(`"));
        }
        self.advance();
        let name = token.to_ascii_lowercase();
        match Aggregate::ALL.into_iter().find(|aggregate| aggregate.name() == name) {
            Some(aggregate) if self.skip("(") => node(Kind::Call(aggregate, self.arguments()?), place),
            Some(_) => Err(self.expected(&format!("`(`, since `{name}` is a function"))),
            None if self.token() == "(" => Err(Mistake::unknown(
                place,
                "function",
                &name,
                Aggregate::ALL.map(Aggregate::name).into_iter(),
            )),
            None => node(Kind::Name(name), place),
        }
    }

    fn arguments(&mut self) -> Result<Vec<Expression>, Mistake> {
        let mut arguments = Vec::new();
        while !self.skip(")") {
            if !arguments.is_empty() && !self.skip(",") {
                return Err(self.expected("an operator, `,` or `)`"));
            }
            arguments.push(self.expression(0)?);
        }
        Ok(arguments)
    }

    fn binary_operator(&self) -> Option<Operator> {
        let token = self.token();
        Operator::BINARY.into_iter().find(|operator| token.eq_ignore_ascii_case(operator.symbol()))
    }

    /// The next token, which is empty at the end.
    fn token(&self) -> &'a str {
        let rest = self.rest;
        let word_end = |from: usize| {
            rest[from..].find(|c| !is_word(c) && c != '.').map_or(rest.len(), |length| from + length)
        };
        let (word, after) = rest.split_at(word_end(0));
        let joined = after.starts_with(['-', '+']).then(|| &rest[..word_end(word.len() + 1)]);
        // A sign is an operator, except in an exponent and in two functions' names.
        let is_one_token = |joined: &&str| {
            (starts_number(word) && joined.parse::<f64>().is_ok())
                || Aggregate::ALL.iter().any(|aggregate| joined.eq_ignore_ascii_case(aggregate.name()))
        };
        if !word.is_empty() {
            return joined.filter(is_one_token).unwrap_or(word);
        }
        let pair = ["**", "<=", ">=", "==", "!=", "&&", "||"].into_iter().find(|pair| rest.starts_with(pair));
        pair.unwrap_or(&rest[..rest.chars().next().map_or(0, char::len_utf8)])
    }

    fn advance(&mut self) {
        self.rest = self.rest[self.token().len()..].trim_start();
    }

    fn skip(&mut self, token: &str) -> bool {
        let is_next = self.token() == token;
        if is_next {
            self.advance();
        }
        is_next
    }

    fn place(&self) -> usize {
        self.source.len() - self.rest.len()
    }

    fn expected(&self, what: &str) -> Mistake {
        let token = self.token();
        let found = if token.is_empty() { "the end".to_owned() } else { format!("`{token:.40}`") };
        let hint = match token {
            "&&" | "&" => "; write `and`",
            "||" | "|" => "; write `or`",
            "!" => "; write `not`",
            "=" => "; write `==`",
            "^" => "; write `**`",
            "%" => "; write `/ 100`",
            "KiB" | "MiB" => "; write a size without a space, as in `4KiB`",
            _ => "",
        };
        Mistake::new(self.place(), format!("expected {what}, but found {found}{hint}"))
    }
}

fn node(kind: Kind, place: usize) -> Result<Expression, Mistake> {
    Some(Expression::new(kind, place))
        .filter(|expression| expression.height <= MOST_NESTING)
        .ok_or_else(|| too_deep(place))
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn starts_number(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit() || c == '.')
}

fn number(token: &str) -> Result<f64, String> {
    match token.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        Ok(_) => Err("this number is too large".to_owned()),
        Err(_) => token.parse::<Bytes>().map(|bytes| bytes.0 as f64).map_err(|error| error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::num::f64::{NORMAL, POSITIVE, SUBNORMAL, ZERO};
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Any tree, well typed or not. The names are those that could run into their neighbours.
    fn tree() -> impl Strategy<Value = Expression> {
        let names =
            ["new.bytes", "worsened", "r", "num", "src", "e", "e5", "kib", "inf", "nan", "note", "order"];
        let leaf = prop_oneof![
            (POSITIVE | NORMAL | SUBNORMAL | ZERO).prop_map(Kind::Number),
            (0..5000).prop_map(|eighths| Kind::Number(f64::from(eighths) / 8.0)),
            select(names.to_vec()).prop_map(|name| Kind::Name(name.to_owned())),
        ];
        let placed = |kind| Expression::new(kind, 0);
        leaf.prop_map(placed).prop_recursive(6, 48, 3, move |inner| {
            let apply = |operators: &[Operator], operands| {
                (select(operators.to_vec()), vec(inner.clone(), operands..=operands))
                    .prop_map(|(operator, operands)| Kind::Apply(operator, operands))
            };
            let call = (select(Aggregate::ALL.to_vec()), vec(inner.clone(), 0..4))
                .prop_map(|(aggregate, operands)| Kind::Call(aggregate, operands));
            prop_oneof![apply(&Operator::BINARY, 2), apply(&[Operator::Not, Operator::Negate], 1), call]
                .prop_map(placed)
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(1000) })]

        #[test]
        fn printing_and_parsing_again_gives_the_same_tree(tree in tree()) {
            prop_assert_eq!(parse(&tree.to_string()).unwrap(), tree);
        }

        #[test]
        fn any_text_gives_a_tree_that_prints_or_a_mistake_that_can_be_shown(
            tokens in vec(select("( ) , - + ** < = . 1 e 4KiB r stddev min not or é \t \u{a0}".split(' ').collect::<Vec<_>>()), 0..8),
        ) {
            let text = tokens.concat();
            match parse(&text) {
                Ok(tree) => prop_assert_eq!(parse(&tree.to_string()).unwrap(), tree),
                Err(mistake) => prop_assert!(mistake.shown_in(&text).ends_with('^')),
            }
        }
    }
}
