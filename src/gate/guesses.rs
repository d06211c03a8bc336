//! Finds the violations that come only from a guess at where a pointer leads.

use std::collections::HashSet;

use super::classify::classify;
use super::outcome::Violation;
use super::per_function::PerFunction;
use super::settings::Settings;
use super::totals::Totals;
use crate::diff::{Diff, Entry};

/// Judges the frames as the diff has them and as they are if no guessed call is real, and marks the
/// violations that only the first verdict has.
pub(super) fn mark(violations: &mut [Violation], diff: &Diff<'_>, settings: &Settings) {
    if violations.is_empty()
        || diff.entries.iter().all(|entry| entry.shift.known_growth == entry.shift.growth)
    {
        return;
    }
    let key = |it: &Violation| (it.rule.clone(), it.artifact.clone(), it.function.clone(), it.frames);
    let broken = |entries: &[Entry<'_>]| -> HashSet<_> {
        let (functions, checks) =
            (classify(entries, settings).functions, PerFunction::new(&settings.thresholds));
        let totals = Totals::of(&functions, diff.new, &settings.thresholds);
        functions
            .iter()
            .flat_map(|judged| checks.violations(judged))
            .chain(totals.violations())
            .map(|it| key(&it))
            .collect()
    };
    let without_guesses =
        diff.entries.iter().map(|&entry| Entry { shift: entry.shift.without_guesses(), ..entry });
    let guessed = &broken(&diff.entries) - &broken(&Vec::from_iter(without_guesses));
    violations.iter_mut().for_each(|violation| violation.hangs_on_guess |= guessed.contains(&key(violation)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Assumptions;
    use crate::graph::testing::artifact;
    use crate::model::{Batch, Source};

    #[test]
    fn only_growth_that_a_guessed_call_convicts_hangs_on_a_guess() {
        let base = "a::f 100 a::helper *3 \n a::helper 6000 \n a::method 5000 &3 \n a::g 8";
        let new = "a::f 6100 *3 \n a::method 5000 &3 \n a::g 3000";
        let [base, new] = [base, new].map(|text| Batch::of_figures(Source::Code, 8, artifact(text)));
        let diff = Diff::of(&base, &new, &Assumptions::default()).unwrap();
        let violations = crate::gate::judge(&diff, &Settings::default(), "base").unwrap().violations;
        let grown = violations.iter().filter(|violation| violation.rule == "max-growth");
        let marks: Vec<_> = grown.map(|it| (it.function.as_deref().unwrap(), it.hangs_on_guess)).collect();
        assert_eq!(marks, [("a::f", true), ("a::g", false)]);
    }
}
