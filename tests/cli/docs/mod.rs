//! Holds the README and every page of `docs/` against the real command.

mod commands;
mod coverage;
mod links;
mod transcripts;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

use crate::support::Project;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Page {
    path: PathBuf,
    text: String,
}

/// A fenced block of code.
struct Block {
    /// What follows the opening fence: the language, and perhaps a word for the tests.
    info: String,
    text: String,
}

fn pages() -> Vec<Page> {
    let root = Path::new(ROOT);
    let files = WalkDir::new(root.join("docs")).sort_by_file_name().into_iter();
    files
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([root.join("README.md")])
        .map(Page::read)
        .collect()
}

fn host() -> String {
    Project::empty().run("rustc", &["--print", "host-tuple"]).exits(0).stdout.trim().to_owned()
}

impl Page {
    fn read(path: PathBuf) -> Self {
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    fn blocks(&self) -> Vec<Block> {
        let (mut events, mut blocks) = (self.events(), Vec::new());
        while let Some(event) = events.next() {
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event {
                blocks
                    .push(Block { info: info.to_string(), text: text_until(&mut events, TagEnd::CodeBlock) });
            }
        }
        blocks
    }
}

impl Block {
    fn is_in(&self, language: &str) -> bool {
        self.info.split(' ').next() == Some(language)
    }
}

fn text_until(events: &mut Parser<'_>, end: TagEnd) -> String {
    let text = |event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        _ => None,
    };
    events.take_while(|event| *event != Event::End(end)).filter_map(text).collect()
}
