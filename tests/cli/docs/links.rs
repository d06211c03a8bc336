//! Links within the repository.

use std::path::Path;

use pulldown_cmark::{Event, Tag};

use super::{Page, ROOT, pages, text_until};

/// As GitHub makes them from the headings.
fn anchors(page: &Page) -> Vec<String> {
    let (mut events, mut anchors) = (page.events(), Vec::new());
    while let Some(event) = events.next() {
        if let Event::Start(heading @ Tag::Heading { .. }) = event {
            let title = text_until(&mut events, heading.to_end()).to_lowercase().replace(' ', "-");
            anchors
                .push(title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), ""));
        }
    }
    anchors
}

fn relative_links(page: &Page) -> impl Iterator<Item = String> {
    let destination = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
        _ => None,
    };
    page.events().filter_map(destination).filter(|link| !link.contains("://"))
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.parent().unwrap().join(file) };
    path.exists() && (anchor.is_empty() || anchors(&Page::read(path)).iter().any(|it| it == anchor))
}

#[test]
fn every_link_leads_to_its_file_and_heading() {
    let mut broken = Vec::new();
    let beside_code = ["checks/README.md", "tests/README.md", "tests/fixtures/batches/README.md"];
    for page in pages().into_iter().chain(beside_code.map(|file| Page::read(Path::new(ROOT).join(file)))) {
        let links = relative_links(&page).filter(|link| !resolves(&page, link));
        broken.extend(links.map(|link| format!("{}: {link}", page.path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let mut pages = pages();
    let readme = pages.pop().unwrap();
    for page in pages {
        let is_linked = relative_links(&readme).any(|link| page.path.ends_with(link));
        assert!(is_linked, "{}", page.path.display());
    }
}
