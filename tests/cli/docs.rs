//! Runs the `console` examples of the manual.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::Project;

/// Each command with the lines below it.
fn transcript(page: &str) -> Vec<(String, String)> {
    let (mut steps, mut is_console) = (Vec::<(String, String)>::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                is_console = &*language == "console"
            }
            Event::Text(text) if is_console => {
                for line in text.split_inclusive('\n') {
                    match line.strip_prefix("$ ") {
                        Some(command) => steps.push((command.to_owned(), String::new())),
                        None => steps.last_mut().unwrap().1 += line,
                    }
                }
            }
            _ => is_console = false,
        }
    }
    steps
}

/// `cat` brings its file into being. The other commands must print what the page shows.
fn assert_examples_hold(page: &str) {
    let (project, steps, mut status) = (Project::empty(), transcript(page), None);
    assert!(!steps.is_empty());
    for (command, shown) in steps {
        let words = shell_words::split(&command).unwrap();
        match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["cat", file] => _ = project.write(file, &shown),
            ["echo", "$?"] => assert_eq!(status, shown.trim().parse().ok()),
            ["cargo", "frame-diff", arguments @ ..] => {
                let run = project.frame_diff(arguments);
                status = run.status;
                let printed = run.stderr + &run.stdout;
                assert!(printed == shown, "$ {command}{printed}");
            }
            _ => panic!("cannot run {command}"),
        }
    }
}

#[test]
fn the_examples_on_inputs_print_what_they_show() {
    assert_examples_hold(include_str!("../../docs/inputs.md"));
}

#[test]
fn the_examples_on_rules_print_what_they_show() {
    assert_examples_hold(include_str!("../../docs/rules.md"));
}
