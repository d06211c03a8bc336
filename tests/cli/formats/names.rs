//! A function's name stays text in every format, as that format's own parser reads it.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::inputs::{Pair, column};

const NAMES: [&str; 9] = [
    "<T as app::Trait<U>>::run",
    "app::a|b||c",
    "`app::``tick`",
    "app::```fence",
    "app::ping @name #1 :smile:",
    "app::two\n\n# lines\r\n::error::forged",
    "app::[link](x) *a* _b_ ~~c~~ $d$",
    "app::</details>]]>&amp;\"'<!--",
    "app::100%0A,\u{1b}",
];

/// Each name, with the report on a function of that name that grew and has an unused pattern.
fn reports(format: &str) -> [(&'static str, String); 9] {
    NAMES.map(|name| {
        let pair = Pair::of(&[(name, 8)], &[(name, 4000)]);
        pair.0.write("limits.toml", "max-avg-growth = \"off\"\nignore = [\"<b>@gone|`x\"]");
        (name, pair.compare(&["--format", format, "--config-file", "limits.toml"]).exits(0).stdout)
    })
}

/// Where a format cannot hold a control character, it shows Rust's escape for it.
fn spelled_out(name: &str) -> String {
    name.replace('\n', "\\n").replace('\r', "\\r").replace('\u{1b}', "\\u{1b}")
}

#[test]
fn in_markdown_a_name_is_one_code_span() {
    for (name, report) in reports("markdown") {
        let (mut spans, mut headings, mut is_in_block) = (Vec::new(), 0, false);
        for event in Parser::new_ext(
            &report,
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH,
        ) {
            match event {
                Event::Code(span) => spans.push(span.into_string()),
                Event::Start(Tag::Heading { .. }) => headings += 1,
                Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
                Event::End(_) => is_in_block = false,
                // GitHub links these in any text that is not code.
                Event::Text(text) => assert!(is_in_block || !text.contains(['@', '#']), "{report}"),
                Event::Html(html) => {
                    assert!(html.starts_with("<details><summary>") || &*html == "</details>\n", "{report}")
                }
                Event::InlineHtml(_)
                | Event::InlineMath(_)
                | Event::Start(Tag::Link { .. } | Tag::Emphasis | Tag::Strikethrough) => {
                    panic!("{event:?} in\n{report}")
                }
                _ => {}
            }
        }
        // In the violation, as the root of a stack, and in the table.
        assert_eq!(spans.iter().filter(|span| **span == spelled_out(name)).count(), 3, "{report}");
        assert_eq!((headings, is_in_block), (1, false), "{report}");
        assert!(report.contains("@gone"), "{report}");
    }
}

#[test]
fn in_an_annotation_a_name_is_part_of_the_message() {
    for (name, report) in reports("github") {
        let [error, warning] = report.split_terminator(['\r', '\n']).collect::<Vec<_>>().try_into().unwrap();
        assert!(warning.starts_with("::warning "), "{report}");
        // The runner ends the properties at the first `::`, and undoes these three escapes.
        let (properties, message) = error.strip_prefix("::error ").unwrap().split_once("::").unwrap();
        let message = message.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%");
        assert_eq!(properties.split(',').count(), 3, "{report}");
        assert!(spelled_out(&message).starts_with(&spelled_out(name)), "{report}");
    }
}

#[test]
fn in_junit_a_name_is_the_name_of_one_failed_test() {
    for (name, report) in reports("junit") {
        let document = roxmltree::Document::parse(&report).unwrap();
        let failures: Vec<_> = document.descendants().filter(|node| node.has_tag_name("failure")).collect();
        let [failure] = failures.try_into().unwrap();
        assert_eq!(
            failure.parent().unwrap().attribute("name").unwrap(),
            format!("max-growth: {}", spelled_out(name))
        );
        assert!(failure.text().unwrap().starts_with(&spelled_out(name)), "{report}");
    }
}

#[test]
fn in_sarif_and_gitlab_a_name_is_whole() {
    let parsed = |format| {
        reports(format)
            .map(|(name, report)| (name, serde_json::from_str::<serde_json::Value>(&report).unwrap()))
    };
    for (name, report) in parsed("sarif") {
        let result = &report["runs"][0]["results"][0];
        assert_eq!(result["locations"][0]["logicalLocations"][0]["fullyQualifiedName"], name);
        // SARIF reads `[text](target)` as a link, unless a bracket is escaped.
        let message = result["message"]["text"].as_str().unwrap();
        assert!(message.replace("\\]", "]").starts_with(name) && !message.contains("[link]("), "{message}");
    }
    for (name, report) in parsed("gitlab") {
        assert!(column(&report, "description")[0].starts_with(name), "{report}");
    }
}

#[test]
fn in_a_workflows_log_no_line_is_a_command() {
    let name = "::error::app##[error]forged";
    let mut pair = Pair::of(&[(name, 8)], &[(name, 4000)]);
    pair.0 = pair.0.with_env("GITHUB_ACTIONS", "true");
    let reports =
        ["terminal", "markdown", "classic", "json", "junit"].map(|it| pair.compare(&["--format", it]));
    let failure = pair.0.frame_diff(&["show", "a\n::error::b##[error]forged"]).exits(2);
    for run in reports.iter().chain([&failure]) {
        let log = format!("{}{}", run.stdout, run.stderr);
        // The runner finds the old form anywhere in a line, and the new one after any indent.
        assert!(log.contains("forged") && !log.contains("##["), "{log}");
        assert!(!log.lines().any(|line| line.trim_start().starts_with("::")), "{log}");
    }
    assert_eq!(reports[3].json()["changes"][0]["name"], name);
    let (_, allowance) = reports[0].stdout.split_once("[[").unwrap();
    let allowance = format!("[[{}", allowance.split_once("\n\n").unwrap().0);
    pair.gate_with(&allowance, &[]).exits(0);
    let annotations = pair.compare(&["--format=github"]).stdout;
    assert!(annotations.starts_with("::error file=") && !annotations.contains("##["), "{annotations}");
}
