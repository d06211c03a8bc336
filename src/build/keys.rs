//! The flags of a build, as keys of the settings.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::MapAccess;

use super::selection::Selection;

/// The part of a build that a flag chooses. A source that outranks another replaces all that the other says of that
/// part: the flag `--lib` drops the key `bin = "app"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Packages,
    Targets,
    Features,
    Platform,
    Profile,
}

#[derive(Clone, Copy)]
enum Field {
    Switch(fn(&mut Selection) -> &mut bool),
    List(fn(&mut Selection) -> &mut Vec<String>),
    Word(fn(&mut Selection) -> &mut Option<String>),
}

type Key = (&'static str, Option<Choice>, Field);

const KEYS: &[Key] = &[
    ("package", Some(Choice::Packages), Field::List(|it| &mut it.package)),
    ("workspace", Some(Choice::Packages), Field::Switch(|it| &mut it.workspace)),
    ("exclude", Some(Choice::Packages), Field::List(|it| &mut it.exclude)),
    ("lib", Some(Choice::Targets), Field::Switch(|it| &mut it.lib)),
    ("bin", Some(Choice::Targets), Field::List(|it| &mut it.bin)),
    ("bins", Some(Choice::Targets), Field::Switch(|it| &mut it.bins)),
    ("example", Some(Choice::Targets), Field::List(|it| &mut it.example)),
    ("examples", Some(Choice::Targets), Field::Switch(|it| &mut it.examples)),
    ("test", Some(Choice::Targets), Field::List(|it| &mut it.test)),
    ("tests", Some(Choice::Targets), Field::Switch(|it| &mut it.tests)),
    ("all-targets", Some(Choice::Targets), Field::Switch(|it| &mut it.all_targets)),
    ("features", Some(Choice::Features), Field::List(|it| &mut it.features)),
    ("all-features", Some(Choice::Features), Field::Switch(|it| &mut it.all_features)),
    ("no-default-features", Some(Choice::Features), Field::Switch(|it| &mut it.no_default_features)),
    ("target", Some(Choice::Platform), Field::Word(|it| &mut it.target)),
    ("profile", Some(Choice::Profile), Field::Word(|it| &mut it.profile)),
    ("release", Some(Choice::Profile), Field::Switch(|it| &mut it.release)),
    ("locked", None, Field::Switch(|it| &mut it.locked)),
    ("offline", None, Field::Switch(|it| &mut it.offline)),
    ("frozen", None, Field::Switch(|it| &mut it.frozen)),
];

/// The flags that one place gives, such as the command line or one table, by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BuildKeys(BTreeMap<&'static str, Value>);

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Switch(bool),
    Words(Vec<String>),
}

impl BuildKeys {
    pub fn names() -> impl Iterator<Item = &'static str> {
        KEYS.iter().map(|&(name, ..)| name)
    }

    /// Reads the value of `key` from a table. `false` if that is no flag of a build.
    pub fn read<'de, M: MapAccess<'de>>(&mut self, key: &str, table: &mut M) -> Result<bool, M::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a name or a list of names")]
        enum Names {
            One(String),
            Many(Vec<String>),
        }
        let Some(&(name, _, field)) = KEYS.iter().find(|(name, ..)| *name == key) else { return Ok(false) };
        let value = match field {
            Field::Switch(_) => Value::Switch(table.next_value()?),
            Field::Word(_) => Value::Words(vec![table.next_value()?]),
            Field::List(_) => match table.next_value()? {
                Names::One(name) => Value::Words(vec![name]),
                Names::Many(names) => Value::Words(names),
            },
        };
        self.0.insert(name, value);
        Ok(true)
    }

    pub fn of(flags: &Selection) -> Self {
        let mut flags = flags.clone();
        let given = KEYS.iter().filter_map(|&(name, _, field)| {
            let value = match field {
                Field::Switch(of) => of(&mut flags).then_some(Value::Switch(true)),
                Field::List(of) => Some(of(&mut flags).clone()).filter(|it| !it.is_empty()).map(Value::Words),
                Field::Word(of) => of(&mut flags).take().map(|word| Value::Words(vec![word])),
            };
            Some((name, value?))
        });
        Self(given.collect())
    }

    /// These keys, with `lower` making the choices that they leave open.
    pub fn over(&self, mut lower: Self) -> Self {
        for (name, choice, _) in KEYS {
            if choice.is_some_and(|choice| self.makes(choice)) {
                lower.0.remove(name);
            }
        }
        lower.0.extend(self.0.clone());
        lower
    }

    pub fn without_targets(mut self) -> Self {
        let is_of_targets =
            |key: &str| KEYS.iter().any(|&(name, choice, _)| name == key && choice == Some(Choice::Targets));
        self.0.retain(|name, _| !is_of_targets(name));
        self
    }

    /// Whether these flags take the place of a list of `[[build]]` tables. `--package` does so only if the tables
    /// choose packages too. Otherwise it merely says whose settings hold the list.
    pub fn replaces<'a>(&self, mut list: impl Iterator<Item = &'a Self>) -> bool {
        let of_one_package = [Choice::Targets, Choice::Features, Choice::Platform, Choice::Profile];
        of_one_package.into_iter().any(|choice| self.makes(choice))
            || (self.makes(Choice::Packages) && list.any(|build| build.makes(Choice::Packages)))
    }

    /// The build that these keys choose, in the folders that `flags` name.
    pub fn selection(&self, flags: &Selection) -> Selection {
        let (manifest_path, target_dir) = (flags.manifest_path.clone(), flags.target_dir.clone());
        let mut selection = Selection { manifest_path, target_dir, ..Selection::default() };
        for (name, _, field) in KEYS {
            match (field, self.0.get(name)) {
                (Field::Switch(of), Some(Value::Switch(is_on))) => *of(&mut selection) = *is_on,
                (Field::List(of), Some(Value::Words(words))) => of(&mut selection).clone_from(words),
                (Field::Word(of), Some(Value::Words(words))) => *of(&mut selection) = words.first().cloned(),
                _ => {}
            }
        }
        selection
    }

    /// One line of TOML for each key.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        Self::names().filter_map(|name| {
            let value = match self.0.get(name)? {
                Value::Switch(is_on) => toml::Value::from(*is_on),
                Value::Words(words) if words.len() == 1 => words[0].clone().into(),
                Value::Words(words) => words.clone().into(),
            };
            Some(format!("{name} = {value}"))
        })
    }

    /// The name of a key that the two do not set alike.
    pub fn first_difference(&self, other: &Self) -> Option<&'static str> {
        Self::names().find(|name| self.0.get(name) != other.0.get(name))
    }

    fn makes(&self, choice: Choice) -> bool {
        KEYS.iter().any(|(name, its, _)| *its == Some(choice) && self.0.contains_key(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_replaces_the_keys_that_make_the_same_choice_and_no_others() {
        let keys = Selection { bin: vec!["app".into()], profile: Some("dev".into()), ..Selection::default() };
        let flags = Selection { lib: true, locked: true, ..Selection::default() };
        let joined = BuildKeys::of(&flags).over(BuildKeys::of(&keys)).selection(&flags);
        assert_eq!(joined.arguments(), ["--profile=dev", "--lib", "--locked"]);
    }
}
