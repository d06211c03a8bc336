//! `--help` and completions.

use crate::support::Project;

pub const COMMANDS: [&str; 13] = [
    "compare",
    "show",
    "save",
    "explain",
    "depth",
    "calls",
    "trace",
    "bisect",
    "history",
    "init",
    "report",
    "clean",
    "completions",
];

#[test]
fn every_command_has_examples_whose_arguments_it_accepts() {
    let project = Project::empty();
    for command in [None].into_iter().chain(COMMANDS.map(Some)) {
        let help = project.frame_diff(&Vec::from_iter(command.into_iter().chain(["--help"]))).exits(0).stdout;
        let (_, examples) = help.split_once("Examples:\n").unwrap_or_else(|| panic!("none in {help}"));
        for line in examples.lines().take_while(|line| !line.is_empty()) {
            let words = line.strip_prefix("  cargo frame-diff ").unwrap().split(' ');
            let arguments: Vec<_> = words.take_while(|word| !["", ">"].contains(word)).collect();
            // The folder is empty, so the job itself may fail.
            let errors = project.frame_diff(&arguments).stderr;
            assert!(!errors.contains("--help") && !errors.contains("`--format`"), "{line}\n{errors}");
        }
    }
}

#[test]
fn every_shell_gets_a_script() {
    for shell in ["bash", "elvish", "fish", "PowerShell", "zsh"] {
        let script =
            Project::empty().frame_diff(&["completions", shell]).exits(0).says("fail-on-regression").stdout;
        let words = Vec::from_iter(script.split(|c: char| !c.is_alphanumeric()));
        assert!(COMMANDS.iter().all(|command| words.contains(command)), "{shell}");
        assert!(!words.contains(&"action"), "{shell} offers a hidden command");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_commands_and_their_flags() {
    let script = r#"source <("$0" completions bash)
        [[ $(complete -p cargo-frame-diff) =~ -F\ ([^ ]+) ]]
        COMP_WORDS=(cargo-frame-diff "$@") COMP_CWORD=$#
        ${BASH_REMATCH[1]} cargo-frame-diff "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}""#;
    for (typed, completed) in [(&["dep"][..], "depth\n"), (&["depth", "calls", "--stack"], "--stack-size\n")]
    {
        let run = Project::empty().run("bash", &[&["-c", script, crate::support::TOOL], typed].concat());
        assert_eq!(run.exits(0).stdout, completed);
    }
}
