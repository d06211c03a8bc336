//! Input past a limit is refused, and small input never takes much time or memory.

use std::fs::File;

use crate::inputs::Pair;
use crate::support::Project;

#[test]
#[cfg_attr(windows, ignore = "its files are not sparse")]
fn an_oversized_file_is_refused_unread() {
    let pair = Pair::of(&[("app::f", 8)], &[("app::f", 8)]);
    pair.0.write("huge", "{");
    File::options().write(true).open(pair.0.path("huge")).unwrap().set_len((1 << 30) + 1).unwrap();
    for (arguments, limit) in [
        (&["show", "huge"][..], "1024MiB"),
        (&["report", "huge"], "1024MiB"),
        (&["compare", "base.json", "new.json", "--weights", "huge"], "1024MiB"),
        (&["compare", "base.json", "new.json", "--config-file", "huge"], "16MiB"),
    ] {
        pair.0.frame_diff(arguments).exits(2).says(&format!("huge: it is over the limit of {limit}"));
    }
}

#[test]
#[cfg(unix)]
fn a_stream_without_end_is_refused() {
    let pair = Pair::of(&[("app::f", 8)], &[("app::f", 8)]);
    pair.gate(&["--config-file", "/dev/zero"]).exits(2).says("over the limit");
}

#[test]
#[cfg(target_os = "linux")]
fn a_stream_without_end_is_refused_as_such_where_memory_runs_out_first() {
    for command in ["show - </dev/zero", "report /dev/zero"] {
        let script = format!("ulimit -v 500000; RAYON_NUM_THREADS=1 exec \"$0\" {command}");
        Project::empty()
            .run("bash", &["-c", &script, crate::support::TOOL])
            .exits(2)
            .says("limit of 1024MiB");
    }
}

#[test]
fn nesting_is_limited_also_under_a_key_that_is_not_read() {
    let pair = Pair::of(&[("app::f", 8)], &[("app::f", 8)]);
    let result = pair.gate(&[]).exits(0).stdout;
    for (command, text) in [("show", pair.0.read("new.json")), ("report", result)] {
        for (levels, status) in [(100, 0), (200, 2)] {
            let extra = format!(r#"{{"later": {}{},"#, "[".repeat(levels), "]".repeat(levels));
            pair.0.write("nested.json", &text.replacen('{', &extra, 1));
            pair.0.frame_diff(&[command, "nested.json"]).exits(status);
        }
    }
}

#[test]
fn a_batch_of_too_many_lines_is_refused() {
    let text = "a.c:1:1:f\t8\tstatic".to_owned() + &"\n".repeat(10_000_001);
    Project::empty().write("a.su", &text).frame_diff(&["show", "a.su"]).exits(2).says("10,000,000 lines");
}

#[test]
fn deep_nesting_is_refused() {
    let (pair, nest) = (Pair::of(&[("app::f", 8)], &[("app::f", 8)]), "[".repeat(100_000));
    pair.gate_with(&format!("ignore = {nest}"), &[]).exits(2).says("recursion");
    pair.0.write("new.json", &format!(r#"{{"format": 1, "artifacts": [{{"name": "a", "x": {nest}"#));
    pair.gate(&[]).exits(2).says("recursion");
}

#[test]
fn a_name_that_doubles_with_each_parameter_stays_mangled() {
    let parameters: String =
        ('0'..='9').chain('A'..='Z').map(|last| format!("S_IS{last}_S{last}_E")).collect();
    let (project, symbol) = (Project::empty(), format!("_Z1f1AIiiE{parameters}"));
    project.write("a.su", &format!("a.cpp:1:{symbol}\t8\tstatic\n"));
    assert_eq!(
        project.frame_diff(&["show", "a.su", "--format", "json"]).json()["functions"][0]["name"],
        symbol
    );
}

#[test]
fn a_long_pattern_is_not_spell_checked() {
    let [name, pattern] = ["f", "g"].map(|letter| letter.repeat(100_000));
    let pair = Pair::of(&[(&name, 8)], &[(&name, 8)]);
    pair.gate_with(&format!("ignore = '{pattern}'"), &[]).exits(0).says("matches no function");
}
