//! `--format html`. The tests of `in_browser` and `reading` need Chromium, so they run only with `--ignored`.

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod in_browser;
#[cfg(unix)]
mod reading;

use serde_json::{Value, json};

use crate::inputs::{Pair, batch_of, function, with};

const MARKUP: [&str; 5] = [
    "<T as app::Trait<U>>::run",
    "app::</script><script>document.title='ran'</script>",
    "app::<!--<script>",
    "app::</title></svg></option><img src=x onerror=\"document.title='ran'\">",
    "app::&amp;\"'\\u003c",
];

/// A function that calls each of `callees` with its whole frame and a return address in use.
fn caller(name: &str, bytes: u64, callees: &[&str]) -> Value {
    let calls = callees.iter().map(|callee| json!({"to": callee, "offset": bytes + 8}));
    with(function(name, bytes), json!({"calls": Vec::from_iter(calls)}))
}

/// Each name of `MARKUP` grows by 3,000 bytes, and calls itself and the next one.
fn with_markup() -> Pair {
    let side = |bytes| {
        let callees = |place: usize| &MARKUP[place..MARKUP.len().min(place + 2)];
        batch_of(MARKUP.iter().enumerate().map(|(place, name)| caller(name, bytes, callees(place))))
    };
    Pair::new(&side(8), &side(3008))
}

#[test]
fn the_same_result_gives_the_same_page_from_compare_and_from_report() {
    let pair = with_markup();
    let page = pair.compare(&["--root=*", "--format=html", "--format=json=result.json"]).exits(0).stdout;
    assert!(page.contains("Deepest path"), "{page}");
    assert_eq!(pair.compare(&["--root=*", "--format=html", "--fail-on-regression"]).exits(1).stdout, page);
    assert_eq!(pair.0.frame_diff(&["report", "result.json", "--format=html"]).exits(0).stdout, page);
}

#[test]
fn the_page_names_no_other_file_and_forbids_all_requests() {
    let page = with_markup().compare(&["--root=*", "--format=html"]).exits(0).stdout;
    assert!(page.contains(r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none';"#));
    for text in ["://", "url(", "@import", "<link", "<img", "unsafe-"] {
        assert!(!page.contains(text), "{text} in\n{page}");
    }
    assert_eq!(page.matches("<script").count(), 4);
}
