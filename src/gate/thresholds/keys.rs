//! Reads a TOML table in which thresholds stand among the fields of a struct.
//!
//! `#[serde(flatten)]` would do that, but its errors have no line, and it cannot list the known keys.

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::{Row, Thresholds, table};
use crate::build::BuildKeys;

/// Wraps a struct's deserializer, and then its visitor and its map, to take the thresholds out.
pub(in crate::gate) struct ThresholdKeys<'a, T> {
    inner: T,
    rows: Vec<&'static Row>,
    fields: &'static [&'static str],
    found: &'a mut Thresholds,
    build_keys: Option<&'a mut BuildKeys>,
}

impl<'a, T> ThresholdKeys<'a, T> {
    /// The thresholds that the table `accepts` go into `found`.
    pub fn new(inner: T, accepts: fn(&Row) -> bool, found: &'a mut Thresholds) -> Self {
        let rows = table::ALL.iter().filter(|row| accepts(row)).collect();
        Self { inner, rows, fields: &[], found, build_keys: None }
    }

    /// Takes the flags of a build out of the table too.
    pub fn and_build_keys(self, found: &'a mut BuildKeys) -> Self {
        Self { build_keys: Some(found), ..self }
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for ThresholdKeys<'_, D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(ThresholdKeys {
            inner: visitor,
            rows: self.rows,
            fields,
            found: self.found,
            build_keys: self.build_keys,
        })
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for ThresholdKeys<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<V::Value, M::Error> {
        let Self { inner: visitor, rows, fields, found, build_keys } = self;
        visitor.visit_map(ThresholdKeys { inner: map, rows, fields, found, build_keys })
    }
}

impl<'de, M: MapAccess<'de>> MapAccess<'de> for ThresholdKeys<'_, M> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, field: K) -> Result<Option<K::Value>, M::Error> {
        let of_builds = BuildKeys::names().filter(|_| self.build_keys.is_some());
        let names = self.rows.iter().map(|row| row.name).chain(self.fields.iter().copied());
        let keys: Vec<_> = names.chain(of_builds).collect();
        while let Some(key) = self.inner.next_key_seed(OneOf(&keys))? {
            let mut read_flag = |build: &mut BuildKeys| build.read(&key, &mut self.inner);
            if self.build_keys.as_deref_mut().map_or(Ok(false), &mut read_flag)? {
                continue;
            }
            match self.rows.iter().find(|row| row.name == key) {
                Some(row) => self.found.set(row, self.inner.next_value_seed(row.unit)?),
                None => return field.deserialize(key.into_deserializer()).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, value: V) -> Result<V::Value, M::Error> {
        self.inner.next_value_seed(value)
    }
}

/// Refuses an unknown key while it is being read, so that the error points at that key.
struct OneOf<'a>(&'a [&'static str]);

impl<'de> DeserializeSeed<'de> for OneOf<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        let key = String::deserialize(deserializer)?;
        if self.0.contains(&key.as_str()) {
            return Ok(key);
        }
        Err(de::Error::custom(format!("unknown field `{key}`, expected one of `{}`", self.0.join("`, `"))))
    }
}
