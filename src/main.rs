//! The `cargo frame-diff` command.

/// Measuring makes many small allocations on all cores, where the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    frame_diff::cli::main()
}
