//! The `cargo frame-diff` command.

fn main() -> std::process::ExitCode {
    frame_diff::cli::main()
}
