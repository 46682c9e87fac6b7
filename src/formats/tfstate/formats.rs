//! The parts of each format that we read. Everything else is skipped as it streams by.

use std::fmt;
use std::ops::AddAssign;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::managed::{Instances, Managed};
use super::streaming::{Scalar, Summed, SummedMap};

pub const TERRAFORMER_KEY: &str = "terraform.tfstate";
pub const TERRAFORMER_FINALIZER: &str = "gardener.cloud/terraformer";
const MAX_TOP_LEVEL_KEYS: usize = 100;
const MAX_TOP_LEVEL_KEY_BYTES: usize = 1024;

/// The top level of every format that we read, or recognise in order to refuse.
#[derive(Default)]
pub struct Document {
    pub keys: Vec<String>,
    pub version: Scalar,
    /// Version 4's.
    pub resources: Option<Summed<Resource, Managed>>,
    /// Version 3's.
    pub modules: Option<Summed<V3Module, Managed>>,
    pub format_version: Option<String>,
    pub values: Option<ShownValues>,
    pub kind: Option<String>,
    pub metadata: Option<Metadata>,
    pub data: Option<SummedMap<String, ConfigMapData>>,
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
            if self.has(&key) || self.keys.len() == MAX_TOP_LEVEL_KEYS || key.len() > MAX_TOP_LEVEL_KEY_BYTES {
                return Err(A::Error::custom("a repeated key, or more or longer keys than any format has"));
            }
            match key.as_str() {
                "version" => self.version = map.next_value()?,
                "resources" => self.resources = map.next_value()?,
                "modules" => self.modules = map.next_value()?,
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
    pub instances: Summed<Instance, Instances>,
}

#[derive(Deserialize)]
pub struct Instance {
    #[serde(alias = "attributes_flat")]
    pub attributes: Attributes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attributes {
    pub id: Scalar,
    pub arn: Scalar,
    pub security_group_rule_id: Scalar,
}

#[derive(Deserialize)]
pub struct V3Module {
    pub resources: SummedMap<V3Resource, Managed>,
}

#[derive(Deserialize)]
pub struct V3Resource {
    pub r#type: String,
    pub primary: Option<V3Instance>,
    /// Replaced instances that Terraform has yet to destroy.
    pub deposed: Option<Summed<V3Instance, Instances>>,
}

#[derive(Deserialize)]
pub struct V3Instance {
    pub id: Scalar,
    pub attributes: Option<Attributes>,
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
    pub resources: Summed<ShownResource, Managed>,
    #[serde(default)]
    pub child_modules: Summed<ShownModule, Managed>,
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
    pub finalizers: Summed<String, Finalizers>,
}

#[derive(Default)]
pub struct Finalizers {
    pub has_terraformers: bool,
}

impl AddAssign<String> for Finalizers {
    fn add_assign(&mut self, finalizer: String) {
        self.has_terraformers |= finalizer == TERRAFORMER_FINALIZER;
    }
}

#[derive(Default)]
pub struct ConfigMapData {
    pub state: Option<String>,
    pub has_other_keys: bool,
}

impl AddAssign<(String, String)> for ConfigMapData {
    fn add_assign(&mut self, (key, value): (String, String)) {
        if key == TERRAFORMER_KEY {
            self.state = Some(value);
        } else {
            self.has_other_keys = true;
        }
    }
}
