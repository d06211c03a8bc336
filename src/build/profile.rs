//! What the manifest and cargo's config say of the profile.

use toml::{Table, Value};

use super::cargo_config;
use super::workspace::Workspace;

/// Ends a cycle of `inherits`. Cargo refuses one, but only when it builds, and the profile is read before that.
const MOST_ANCESTORS: usize = 16;

impl Workspace {
    /// Whether the profile is seen to strip symbols, which spares a build that cannot be measured.
    pub fn strips_symbols(&self) -> bool {
        let tables = self.profile_tables();
        let strip = tables.iter().find_map(|table| table.get("strip"));
        // With MSVC the names are in the PDB, which is written whatever `strip` says.
        !self.setup.target.ends_with("-msvc")
            && strip.is_some_and(|strip| strip.as_bool() == Some(true) || strip.as_str() == Some("symbols"))
    }

    /// The specs of the profile's `package` tables that set `key`. Only the same spec can overrule one, since
    /// cargo refuses two that match one package.
    pub(super) fn packages_setting(&self, key: &str) -> Vec<String> {
        let tables = self.profile_tables();
        let packages = tables.iter().filter_map(|table| table.get("package")?.as_table()).flatten();
        packages.filter(|(_, table)| table.get(key).is_some()).map(|(spec, _)| spec.clone()).collect()
    }

    /// The tables of the profile and of those that it inherits from. An earlier one outranks a later one.
    fn profile_tables(&self) -> Vec<Value> {
        let files = cargo_config::files(&self.toolchain.folder).into_iter().chain([self.root_manifest()]);
        let files: Vec<Table> = files.filter_map(|file| cargo_config::table_in(&file)).collect();
        let tables_of =
            |name: &str| Vec::from_iter(files.iter().filter_map(|it| it.get("profile")?.get(name)));
        let lineage = std::iter::successors(Some(self.selection.profile()), |&name| match name {
            "bench" => Some("release"),
            "test" => Some("dev"),
            _ => tables_of(name).into_iter().find_map(|table| table.get("inherits")?.as_str()),
        });
        lineage.take(MOST_ANCESTORS).flat_map(tables_of).cloned().collect()
    }
}
