//! Cargo's config files that are no part of any commit, and so apply to both sides. The files that they `include`
//! count too.

use std::fs;
use std::path::{Path, PathBuf};

use super::cargo_config;
use super::checkout::Checkout;
use super::error::BuildError;
use super::git::Repository;
use crate::files::{self, OnFile};

pub(crate) struct SharedConfig {
    /// Around the repository, where the copy has links to them.
    outside: Vec<PathBuf>,
    /// In the working tree, but ignored by git.
    ignored: Vec<PathBuf>,
    /// In cargo's home, which CI jobs often put in the repository's own `.cargo`.
    home: Vec<PathBuf>,
}

impl SharedConfig {
    /// What cargo reads when it runs in `folder`.
    pub fn find(repository: &Repository, folder: &Path) -> Self {
        let files_in = |folder: PathBuf| {
            ["config.toml", "config"].map(|name| folder.join(name)).into_iter().filter(|file| file.exists())
        };
        let home: Vec<_> = home::cargo_home_with_cwd(folder).into_iter().flat_map(files_in).collect();
        let found = folder.ancestors().flat_map(|folder| files_in(folder.join(".cargo")));
        let found = found.chain(home.clone()).flat_map(cargo_config::with_includes);
        let (mut ignored, outside): (Vec<_>, _) =
            found.filter(|file| !home.contains(file)).partition(|file| file.starts_with(&repository.root));
        ignored.retain(|file| repository.ignores(file));
        Self { outside, ignored, home }
    }

    pub fn contents(&self) -> Vec<Vec<u8>> {
        self.outside.iter().chain(&self.ignored).chain(&self.home).flat_map(fs::read).collect()
    }

    /// Makes cargo read each file exactly once in the copy, since a second reading repeats its flags.
    pub fn apply_to(&self, checkout: &Checkout) -> Result<(), BuildError> {
        for file in &self.ignored {
            let copy = checkout.path_of(file);
            if !copy.exists() {
                files::write_atomically(&copy, &fs::read(file).on_file("read", file)?)?;
            }
        }
        for copy in self.home.iter().map(|file| checkout.path_of(file)).filter(|copy| checkout.contains(copy))
        {
            fs::remove_file(&copy).on_file("remove", &copy)?;
        }
        Ok(())
    }
}
