//! The end of each command's `--help`.

pub(super) const GATE: &str = "\
Examples:
  cargo frame-diff --fail-on-regression           Gate this branch against the default branch
  cargo frame-diff --baseline-rev v1.2.0          See what changed since a release
  cargo frame-diff show --top 10                  List the ten largest frames
  cargo frame-diff explain app::parse             See what is in a frame, and what changed
  cargo frame-diff depth --stack-size 64KiB       See whether the stack can overflow
  cargo frame-diff compare old/app new/app        Compare two binaries

Exit status: 0 done; 1 a regression, under --fail-on-regression; 2 the job could not be done.";

pub(super) const COMPARE: &str = "\
Examples:
  cargo frame-diff compare old/app new/app                  Compare two binaries
  cargo frame-diff compare old new --fail-on-regression     Gate two folders of `.su` files";

pub(super) const SHOW: &str = "\
Examples:
  cargo frame-diff show --top 10                  List this project's ten largest frames
  cargo frame-diff show --own-code                Leave out std and the dependencies
  cargo frame-diff show libapp.a --format json    List every frame of a file";

pub(super) const SAVE: &str = "\
Examples:
  cargo frame-diff save                           Write a baseline to snapshots/, to commit
  cargo frame-diff save app --output app.json     Keep the frames of a binary";

pub(super) const EXPLAIN: &str = "\
Examples:
  cargo frame-diff explain app::parse             See what is in a frame, and what changed
  cargo frame-diff explain parse --no-baseline    See only what is in it now";

pub(super) const DEPTH: &str = "\
Examples:
  cargo frame-diff depth --root app::main                           Start from one function
  cargo frame-diff depth --stack-size 64KiB --fail-on-regression    Fail if the stack can overflow";

pub(super) const CALLS: &str = "\
Examples:
  cargo frame-diff calls --function app::send     See what a function can call, and why
  cargo frame-diff calls app --format dot         Draw the calls of a binary";

pub(super) const TRACE: &str = "\
Examples:
  cargo frame-diff trace crash.txt target/debug/app    Add up a backtrace of this binary
  cargo frame-diff trace crash.txt --explain           Build, and name the variables

To get a backtrace: gdb -batch -ex run -ex bt target/debug/app > crash.txt";

pub(super) const BISECT: &str = "\
Examples:
  cargo frame-diff bisect v1.2.0                       Find what got worse since a release
  cargo frame-diff bisect v1.2.0 main --profile dev    The same, for a crash in the tests";

pub(super) const HISTORY: &str = "\
Examples:
  cargo frame-diff history v1.2.0..                           See how each stack drifted
  cargo frame-diff history HEAD~20.. --function app::parse    Follow one frame
  cargo frame-diff history v1.2.0.. --format html=a.html      Draw a chart";

pub(super) const INIT: &str = "\
Examples:
  cargo frame-diff init --dry-run                 See what it would write
  cargo frame-diff init --features usb            Gate this build from now on";

pub(super) const REPORT: &str = "\
Examples:
  cargo frame-diff report linux.json arm.json --format markdown    Make one report of a CI matrix";

pub(super) const CLEAN: &str = "\
Examples:
  cargo frame-diff clean                          Clear target/frame-diff
  cargo frame-diff clean --target-dir out         Clear out/frame-diff";

pub(super) const COMPLETIONS: &str = "\
Examples:
  cargo frame-diff completions zsh > ~/.zfunc/_cargo-frame-diff
  cargo frame-diff completions bash > ~/.local/share/bash-completion/completions/cargo-frame-diff

The script completes `cargo-frame-diff`. In zsh, cargo's own script passes `cargo frame-diff` on to it.";
