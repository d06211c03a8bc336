//! The manual names all that a user can set.

use std::collections::BTreeSet;

use yaml_rust2::YamlLoader;

use super::pages;
use crate::help::COMMANDS;
use crate::support::Project;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '-')
}

#[track_caller]
fn assert_named<'a>(names: impl Iterator<Item = &'a str>, text: &str) {
    let (names, known): (BTreeSet<_>, BTreeSet<_>) = (names.collect(), words(text).collect());
    assert!(!names.is_empty());
    assert_eq!(Vec::from_iter(names.difference(&known)), Vec::<&&str>::new());
}

fn manual() -> String {
    pages().into_iter().map(|page| page.text).collect()
}

#[test]
fn every_flag_is_in_the_manual() {
    let help = |arguments: &[&str]| Project::empty().frame_diff(arguments).exits(0).stdout;
    let helps = help(&["--help"]) + &COMMANDS.map(|command| help(&[command, "--help"])).concat();
    // A threshold's flag has the name of its key.
    let flags = words(&helps).filter_map(|word| word.strip_prefix("--"));
    assert_named(flags, &manual().replace("--", " "));
}

#[test]
fn every_key_of_the_settings_is_in_the_manual() {
    for table in ["", "[depth]", "[[root]]", "[[allow]]", "[[rule]]"] {
        let project = Project::empty();
        project.write("settings.toml", &format!("{table}\nunheard-of = 1\n"));
        let error =
            project.frame_diff(&["compare", "a", "b", "--config-file", "settings.toml"]).exits(2).stderr;
        let (_, keys) = error.split_once("expected one of").unwrap_or_else(|| panic!("{error}"));
        assert_named(keys.split('`').skip(1).step_by(2), &manual().replace("--", " "));
    }
}

#[test]
fn every_input_and_output_of_the_action_is_on_its_page() {
    let action = YamlLoader::load_from_str(include_str!("../../../action.yml")).unwrap().remove(0);
    for list in ["inputs", "outputs"] {
        let names = action[list].as_hash().unwrap().keys().map(|name| name.as_str().unwrap());
        assert_named(names, include_str!("../../../docs/ci.md"));
    }
}
