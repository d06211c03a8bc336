//! The part of GitHub's expression language that `action.yml` uses. Anything else is refused.

use std::collections::BTreeMap;

/// Values by their whole path, such as `inputs.target`.
#[derive(Default)]
pub struct Context(pub BTreeMap<String, String>);

impl Context {
    /// Fills in each `${{ … }}`. What was filled in is not read again.
    pub fn expand(&self, text: &str) -> String {
        let Some((before, rest)) = text.split_once("${{") else { return text.to_owned() };
        let (expression, after) = rest.split_once("}}").unwrap();
        format!("{before}{}{}", self.value(expression), self.expand(after))
    }

    pub fn holds(&self, condition: &str) -> bool {
        let are_equal = |(left, right)| self.value(left).eq_ignore_ascii_case(self.value(right));
        condition.split("&&").all(|term| match term.split_once("!=") {
            Some(sides) => !are_equal(sides),
            None => are_equal(term.split_once("==").unwrap()),
        })
    }

    fn value<'a>(&'a self, expression: &'a str) -> &'a str {
        let expression = expression.trim();
        let is_output_of_earlier_step = || {
            let step = expression.split_once(".outputs.").map(|(step, _)| format!("{step}.outcome"));
            step.is_some_and(|step| self.0.contains_key(&step)) && !expression.contains(' ')
        };
        let literal = expression.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        literal
            .filter(|literal| !literal.contains('\''))
            .or(self.0.get(expression).map(String::as_str))
            .or(is_output_of_earlier_step().then_some(""))
            .unwrap_or_else(|| panic!("`{expression}` has no value"))
    }
}
