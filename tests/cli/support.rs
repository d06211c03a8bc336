//! Real projects in temporary folders, and the real command.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use tempfile::TempDir;

pub const TOOL: &str = env!("CARGO_BIN_EXE_cargo-frame-diff");

/// A folder for one test. Its path has a space in it.
pub struct Project {
    root: PathBuf,
    env: Vec<(String, String)>,
    _folder: TempDir,
}

/// What a command did.
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{rest}")
}

/// Says that the running test checked nothing, because `tool` is not installed. Under `CI=true` it fails.
#[track_caller]
pub fn skipped(tool: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "this test needs {tool}, which is not installed");
    skipped_even_in_ci(tool);
}

/// As `skipped`, for a tool that `.ci/run` does not install.
pub fn skipped_even_in_ci(tool: &str) {
    let thread = std::thread::current();
    // The test runner captures `eprintln!`, and shows it only for a test that fails.
    let line = format!("SKIPPED {}: {tool} is not installed\n", thread.name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Runs a property on the same cases every time.
pub fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

impl Project {
    pub fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().join("my project");
        fs::create_dir(&root).unwrap();
        Self { root, env: Vec::new(), _folder: folder }
    }

    /// A git repository on `main`, with nothing committed yet.
    pub fn repository() -> Self {
        let project = Self::empty();
        project.git(&["init", "--quiet", "--initial-branch=main"]);
        project.write(".gitignore", "target/\n");
        project
    }

    /// A repository in which the program `app` is committed.
    pub fn program(main: &str) -> Self {
        let project = Self::repository();
        project.write("Cargo.toml", &manifest("app", "")).write("src/main.rs", main).commit();
        project
    }

    /// Sets a variable for every later command.
    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Goes down into a folder, as `cd` does.
    pub fn enter(&mut self, folder: &str) {
        self.root.push(folder);
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, text: &str) -> &Self {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub fn append(&self, file: &str, text: &str) -> &Self {
        self.write(file, &(self.read(file) + "\n" + text))
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(from), "{file} does not contain {from:?}");
        self.write(file, &text.replace(from, to))
    }

    pub fn commit(&self) -> &Self {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=change"]);
        self
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.run("git", arguments).exits(0).stdout.trim().to_owned()
    }

    /// A command in the project, free of the settings of whoever runs the tests.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root);
        for (name, _) in std::env::vars_os() {
            let prefixes = [
                "GIT_",
                "GITHUB_",
                "CARGO_BUILD_",
                "CARGO_PROFILE_",
                "CARGO_TARGET_DIR",
                "CARGO_ENCODED_",
                "CARGO_TERM_",
                "RUSTFLAGS",
                "INSTA_",
                "NO_COLOR",
                "CLICOLOR",
                "COLUMNS",
            ];
            if name == "CI" || prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.env("GIT_CONFIG_GLOBAL", self.path("../gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        command.envs(self.env.iter().cloned());
        command
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Run {
        Run::of(self.command(program).args(arguments))
    }

    /// Runs `cargo frame-diff`, with the arguments that cargo passes on.
    pub fn frame_diff(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(TOOL).arg("frame-diff").args(arguments))
    }

    /// Runs the gate with a JSON report.
    pub fn gate(&self, arguments: &[&str]) -> Run {
        self.frame_diff(&[&["--fail-on-regression", "--format", "json"], arguments].concat())
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        Self {
            status: status.code(),
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that one of the two streams holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in\n{}\n{}", self.stdout, self.stderr))
    }
}
