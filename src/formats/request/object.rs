//! A JSON object that remembers repeated keys, which a map would hide.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Clone)]
pub struct Object(pub Vec<(String, Box<RawValue>)>);

/// A field name without its case and separators.
pub fn fold(name: &str) -> String {
    let is_noise = |c: &char| matches!(c, '_' | '-' | '\u{feff}' | '\u{200b}') || c.is_whitespace();
    name.chars().filter(|c| !is_noise(c)).flat_map(char::to_lowercase).collect()
}

impl Object {
    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    pub fn get(&self, name: &str) -> Result<Option<&RawValue>, String> {
        let mut values = self.all(name);
        match (values.next(), values.next()) {
            (_, Some(_)) => Err(format!("{name}: this field is given twice")),
            (value, None) => Ok(value.filter(|value| value.get() != "null")),
        }
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, String> {
        let Some(value) = self.get(name)? else { return Ok(None) };
        let text = serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
        Ok(Some(text).filter(|text| !text.trim().is_empty()))
    }

    pub fn object(&self, name: &str) -> Result<Option<Object>, String> {
        let parse = |value: &RawValue| serde_json::from_str(value.get()).map_err(|_| format!("{name}: not an object"));
        self.get(name)?.map(parse).transpose()
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &RawValue> {
        let wanted = fold(name);
        self.0.iter().filter(move |(key, _)| fold(key) == wanted).map(|(_, value)| &**value)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = Object;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a JSON object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Object)
            }
        }

        deserializer.deserialize_map(Entries)
    }
}
