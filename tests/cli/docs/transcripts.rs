//! Follows each page from top to bottom in an empty folder, as a reader would.
//!
//! A block marked `write=FILE`, `append=FILE` or, as a diff, `edit=FILE` changes that file. In a `console`
//! block, `cat` brings its file into being, and `cargo frame-diff` must print what the page shows, where a
//! line of `…` stands for any lines.

use wildmatch::WildMatchPattern;

use super::{Block, Page, host, pages};
use crate::support::{Project, Run};

/// The target for which the pages show their output.
const SHOWN_TARGET: &str = "x86_64-unknown-linux-gnu";

/// Stand for any text and any letter. `*` and `?` could be part of the output.
const ANY_TEXT: char = '\u{1}';
const ANY_LETTER: char = '\u{2}';

struct Reader {
    project: Project,
    last_status: Option<i32>,
}

impl Reader {
    fn follow(page: &Page) {
        let mut reader = Self { project: Project::empty(), last_status: None };
        for block in page.blocks() {
            if block.is_in("console") {
                steps(&block).iter().for_each(|(command, shown)| reader.enter(command, shown));
            } else if let Some((_, mark)) = block.info.split_once(' ') {
                reader.change_file(mark, &block.text);
            }
        }
    }

    fn change_file(&self, mark: &str, text: &str) {
        let side =
            |sign| text.split_inclusive('\n').filter_map(|line| line.strip_prefix(sign)).collect::<String>();
        match mark.split_once('=') {
            Some(("write", file)) => self.project.write(file, text),
            Some(("append", file)) => self.project.append(file, text),
            Some(("edit", file)) => self.project.edit(file, &side('-'), &side('+')),
            _ => panic!("a block is marked {mark}"),
        };
    }

    fn enter(&mut self, command: &str, shown: &str) {
        let words = shell_words::split(command).unwrap();
        match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["cat", file] => _ = self.project.write(file, shown),
            ["cd", folder] => self.project.enter(folder),
            ["echo", "$?"] => assert_eq!(self.last_status, shown.trim().parse().ok()),
            ["cargo", "frame-diff", arguments @ ..] => {
                let run = self.project.frame_diff(arguments);
                self.last_status = run.status;
                assert!(self.prints(&run, shown), "$ {command}\n{}{}", run.stderr, run.stdout);
            }
            [program @ ("cargo" | "git"), arguments @ ..] => {
                _ = self.project.run(program, arguments).exits(0)
            }
            _ => panic!("cannot run {command}"),
        }
    }

    fn prints(&self, run: &Run, shown: &str) -> bool {
        // Where a project is built, the pages leave out the progress, and the figures hang on the compiler.
        if self.project.path("Cargo.toml").exists() {
            matches(&without_figures(shown), &without_figures(&run.stdout.replace(&host(), SHOWN_TARGET)))
        } else {
            matches(shown, &(run.stderr.clone() + &run.stdout))
        }
    }
}

/// Each command with the lines below it.
fn steps(block: &Block) -> Vec<(&str, String)> {
    let mut steps = Vec::<(&str, String)>::new();
    for line in block.text.split_inclusive('\n') {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push((command.trim_end(), String::new())),
            None => steps.last_mut().expect("a transcript starts with a command").1 += line,
        }
    }
    steps
}

fn matches(shown: &str, printed: &str) -> bool {
    let pattern = shown.split_inclusive('\n').map(|line| match line.trim() {
        "…" => ANY_TEXT.to_string(),
        _ => line.to_owned(),
    });
    WildMatchPattern::<ANY_TEXT, ANY_LETTER>::new(&pattern.collect::<String>()).matches(printed)
}

/// Masks the numbers and hashes that stand by themselves, and drops the padding that aligns them.
fn without_figures(text: &str) -> String {
    let mask = |word: &'_ str| {
        let bare = word.replace(|letter| "(),.+%".contains(letter), "");
        let is_number = !bare.is_empty() && bare.chars().all(|letter| letter.is_ascii_digit());
        let is_hash = bare.len() >= 7 && bare.chars().all(|letter| letter.is_ascii_hexdigit());
        if is_number || is_hash { "#".to_owned() } else { word.to_owned() }
    };
    text.lines().map(|line| line.split_whitespace().map(mask).collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[test]
fn every_transcript_prints_what_it_shows() {
    let mut pages = pages();
    pages.retain(|page| page.blocks().iter().any(|block| block.is_in("console")));
    assert!(!pages.is_empty());
    pages.iter().for_each(Reader::follow);
}

#[test]
fn a_transcript_forgives_figures_and_gaps_but_no_other_words() {
    let shown = without_figures("main (4bf2882)\n…\nerror: grew by 4,096 bytes\n");
    let holds = |printed| matches(&shown, &without_figures(printed));
    assert!(holds("main (0123456)\n  a table\nerror:  grew by 80 bytes\n"));
    assert!(!holds("main (0123456)\nwarning: grew by 80 bytes\n"));
    assert!(!holds("main (0123456)\nerror: grew by 80 bytes\nand more\n"));
}
