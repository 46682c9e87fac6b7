//! The parts of each format that we read. Everything else is skipped as it streams by.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The top level of every format that we read, or recognise in order to refuse.
#[derive(Default)]
pub struct Document {
    pub keys: Vec<String>,
    pub version: Option<Value>,
    pub resources: Option<Vec<Resource>>,
    pub format_version: Option<String>,
    pub values: Option<ShownValues>,
    pub kind: Option<String>,
    pub metadata: Option<Metadata>,
    pub data: Option<BTreeMap<String, String>>,
}

impl Document {
    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|known| known == key)
    }
}

/// By hand, because serde's way of collecting the other keys holds their values in memory.
impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Document {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if self.has(&key) || self.keys.len() == 100 {
                return Err(A::Error::custom("a repeated key, or more than any format has"));
            }
            match key.as_str() {
                "version" => self.version = map.next_value()?,
                "resources" => self.resources = map.next_value()?,
                "format_version" => self.format_version = map.next_value()?,
                "values" => self.values = map.next_value()?,
                "kind" => self.kind = map.next_value()?,
                "metadata" => self.metadata = map.next_value()?,
                "data" => self.data = map.next_value()?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
            self.keys.push(key);
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
pub struct Resource {
    pub mode: String,
    pub r#type: String,
    pub instances: Vec<Instance>,
}

#[derive(Deserialize)]
pub struct Instance {
    #[serde(alias = "attributes_flat")]
    pub attributes: Attributes,
}

#[derive(Deserialize)]
pub struct Attributes {
    pub id: Option<Value>,
    pub arn: Option<Value>,
    pub security_group_rule_id: Option<Value>,
}

#[derive(Deserialize)]
pub struct ShownValues {
    pub root_module: ShownModule,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShownModule {
    #[serde(rename = "address")]
    _address: Option<IgnoredAny>,
    #[serde(default)]
    pub resources: Vec<ShownResource>,
    #[serde(default)]
    pub child_modules: Vec<ShownModule>,
}

#[derive(Deserialize)]
pub struct ShownResource {
    pub mode: String,
    pub r#type: String,
    pub values: Attributes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub finalizers: Vec<String>,
}
