//! A finding's table accepts it, and nothing else.

use super::{MODES, findings, only_finding, program, text};
use crate::support::manifest;

pub(super) const TASKS: &str = "
async fn serve() {
    // Serving.
    tokio::task::yield_now().await;
    // Served.
}
async fn purge(name: String) {
    // Purging.
    tokio::task::yield_now().await;
    // Purged.
    black_box(name);
}
fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let purging = tokio::spawn(purge(String::new()));
        tokio::spawn(serve()).await.unwrap();
        purging.await.unwrap();
    });
}";

#[test]
fn accepting_one_task_accepts_no_other_and_no_more_of_itself() {
    let project = program(TASKS);
    let (source, plain) = (project.read("src/main.rs"), project.read("Cargo.toml"));
    let holding = |source: &str, task: &str, name: &str, bytes: u32| {
        let source = source.replace(
            &format!("// {task}ing."),
            &format!("let mut {name} = [0u8; {bytes}];\nblack_box(&mut {name});"),
        );
        source.replace(&format!("// {task}ed."), &format!("black_box(&mut {name});"))
    };
    let serving = holding(&source, "Serv", "scratch", 8192);
    let both = holding(&serving, "Purg", "batch", 4000);
    for flags in MODES {
        project.write("Cargo.toml", &plain).write("src/main.rs", &both);
        assert_eq!(findings(&project, flags).len(), 2, "{flags:?}");

        project.write("src/main.rs", &serving);
        let message = "app::serve now holds `scratch` (8,192 bytes) across an .await";
        let finding = only_finding(&project, flags, "let mut scratch", &[message]);
        let (table, profile) = (text(&finding["accept"]), &flags[..1]);
        assert!(!["tokio", "core::", "std::", "*", "purge"].iter().any(|it| table.contains(it)), "{table}");
        project.append("Cargo.toml", table).gate(profile).exits(0);
        project.write("src/main.rs", &both).gate(profile).exits(1).says("`batch`");
        project.write("src/main.rs", &serving.replace("8192", "9000")).gate(profile).exits(1);
    }
}

#[test]
fn a_table_for_several_functions_lets_none_grow_to_the_largest() {
    let main = "
        struct Page { bytes: [u8; 16] }
        #[inline(never)] fn one() { let mut page = Page { bytes: [0; _] }; black_box(&mut page); /* More. */ }
        #[inline(never)] fn three() { let mut pages = [(); 3].map(|()| Page { bytes: [0; _] }); black_box(&mut pages); }
        fn main() { one(); three() }";
    let project = program(main);
    project.edit("src/main.rs", "[u8; 16]", "[u8; 3000]");
    let finding = only_finding(&project, &[], "struct Page", &["field `bytes`"]);
    project.write("Cargo.toml", &manifest("app", text(&finding["accept"]))).gate(&[]).exits(0);
    project.edit("src/main.rs", "/* More. */", "black_box((&mut page, &mut [0u8; 2500]));");
    project.gate(&[]).exits(1).says("does not hold: its frames add up to");

    // The table stays once the change is merged, and must not accept the next one.
    project.edit("src/main.rs", "[0u8; 2500]", "[0u8; 0]").commit().edit(
        "src/main.rs",
        "[0u8; 0]",
        "[0u8; 2500]",
    );
    project.gate(&[]).exits(1);
}
