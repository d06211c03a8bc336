//! Large programs and long settings give the right verdict, in a report of a readable length.

use serde_json::json;

use crate::inputs::{Pair, batch_of, column, function, with};

const FUNCTIONS: usize = 2_000;

/// A chain of calls from `main`, each of whose frames grows from 32 bytes to 96.
fn grown_chain() -> Pair {
    let [base, new] = [32, 96].map(|bytes| {
        batch_of((0..FUNCTIONS).map(|place| {
            let name = if place == 0 { "main".to_owned() } else { format!("app::m{place}::f") };
            let call = (place + 1 < FUNCTIONS)
                .then(|| json!({"to": format!("app::m{}::f", place + 1), "offset": bytes + 8}));
            with(function(&name, bytes), json!({"origin": "workspace", "calls": Vec::from_iter(call)}))
        }))
    });
    Pair::new(&base, &new)
}

#[test]
fn a_failure_of_thousands_of_functions_fits_a_few_screens_and_can_still_be_accepted() {
    let pair = grown_chain();
    let report = pair.compare(&[]).exits(0).says("max-depth-growth").stdout;
    assert!(report.lines().count() < 100, "{report}");
    let count = report.rsplit_once("`--top ").unwrap().1.split_once('`').unwrap().0;
    let whole = pair.compare(&["--top", count]).exits(0).stdout;
    let tables = whole[whole.find("[[allow]]").unwrap()..].split_once("\n\n").unwrap().0;
    pair.gate_with(tables, &[]).exits(0);
}

#[test]
fn each_of_thousands_of_allowances_and_budgets_holds_for_its_own_function() {
    let pattern = |place: usize| match place % 3 {
        0 => format!("app::m{place}::f"),
        1 => format!("app::m{place}::*"),
        _ => format!("*::m{place}::f"),
    };
    let size = |place, odd_one| if place == odd_one { 64 } else { 96 };
    let budgets = (1..FUNCTIONS).map(|it| format!("budgets.'{}' = {}\n", pattern(it), size(it, 1_000)));
    let allowances = (1..FUNCTIONS + 50).map(|it| {
        format!("[[allow]]\nfunction = '{}'\nup-to = {}\nreason = 'safe'\n", pattern(it), size(it, 500))
    });
    let config = String::from_iter(budgets.chain(allowances));
    let report = grown_chain().gate_with(&config, &["--max-avg-growth=off"]).exits(1).json();
    assert_eq!(column(&report["violations"], "function"), ["app::m500::f", "app::m1000::f"]);
    assert_eq!(report["warnings"].to_string().matches("matches no function").count(), 50);
}
