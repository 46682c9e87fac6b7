//! Matches keys to fields however they are spelled, and reads their values.

use serde_json::Value;
use serde_json::value::RawValue;

use super::object::{Object, fold};
use crate::model::optional::AlsoDelete;
use crate::model::{AccountId, names};
use crate::text::{few, quoted};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Cluster,
    VpcId,
    Region,
    Account,
    Scope,
    DryRun,
    Keep,
    StrictKeep,
    AlsoDelete,
    RequestedAt,
    Id,
    ReplyTo,
    ReplyOptional,
    TaskToken,
}

/// Each spelling, the canonical one first, and how many edits away a key is taken for a typo of it.
/// Two would catch honest fields such as `reason` (region) and `requestedBy`.
const SPELLINGS: [(&str, Field, usize); 18] = [
    ("cluster", Field::Cluster, 1),
    ("clusterName", Field::Cluster, 2),
    ("vpcId", Field::VpcId, 1),
    ("vpc", Field::VpcId, 1),
    ("region", Field::Region, 1),
    ("awsRegion", Field::Region, 1),
    ("account", Field::Account, 1),
    ("accountId", Field::Account, 2),
    ("scope", Field::Scope, 1),
    ("dryRun", Field::DryRun, 2),
    ("keep", Field::Keep, 1),
    ("strictKeep", Field::StrictKeep, 2),
    ("alsoDelete", Field::AlsoDelete, 2),
    ("requestedAt", Field::RequestedAt, 1),
    ("id", Field::Id, 0),
    ("replyTo", Field::ReplyTo, 1),
    ("replyOptional", Field::ReplyOptional, 2),
    ("taskToken", Field::TaskToken, 2),
];

impl Field {
    fn name(self) -> &'static str {
        SPELLINGS.iter().find(|(_, field, _)| *field == self).map_or("", |(name, ..)| name)
    }
}

fn spelled_by(key: &str) -> Option<Field> {
    let key = fold(key);
    SPELLINGS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(&key)).map(|(_, field, _)| *field)
}

/// The field that a key spells or nearly spells.
pub fn meant_by(key: &str) -> Option<Field> {
    let folded = fold(key);
    let is_near = |name: &str, edits: usize| {
        folded.chars().count().abs_diff(name.len()) <= edits
            && strsim::osa_distance(&folded, &name.to_ascii_lowercase()) <= edits
    };
    let typo = || SPELLINGS.iter().find(|(name, _, edits)| is_near(name, *edits)).map(|(_, field, _)| *field);
    let paraphrase = || match folded.as_str() {
        key if key.contains("dryrun") || key == "dry" => Some(Field::DryRun),
        key if key.starts_with("keep") => Some(Field::Keep),
        key if key.ends_with("vpc") || key.ends_with("vpcid") => Some(Field::VpcId),
        key if key.ends_with("at") && is_near("requestedAt", 2) => Some(Field::RequestedAt),
        "awsaccount" | "awsaccountid" => Some(Field::Account),
        "regionname" => Some(Field::Region),
        _ => None,
    };
    spelled_by(key).or_else(typo).or_else(paraphrase)
}

pub struct Fields<'a> {
    known: Vec<(Field, &'a RawValue)>,
    unknown: Vec<(&'a str, &'a RawValue)>,
}

impl<'a> Fields<'a> {
    pub fn sort(object: &'a Object) -> Self {
        let mut fields = Self { known: Vec::new(), unknown: Vec::new() };
        for (key, value) in &object.0 {
            match spelled_by(key) {
                Some(field) => fields.known.push((field, value)),
                None => fields.unknown.push((key, value)),
            }
        }
        fields
    }

    pub fn reject_near_misses(&self) -> Result<(), String> {
        for (key, value) in &self.unknown {
            if let Some(field) = meant_by(key) {
                return Err(format!("{} is not a field: did you mean {}?", quoted(key), field.name()));
            }
            let nested = serde_json::from_str::<Object>(value.get()).ok();
            if let Some(field) = ["dryRun", "keep"].iter().find(|field| nested.as_ref().is_some_and(|n| n.has(field))) {
                return Err(format!("{field} is inside {}, where it would have no effect", quoted(key)));
            }
        }
        Ok(())
    }

    pub fn warnings(&self) -> Vec<String> {
        let keys = few(self.unknown.iter().map(|(key, _)| quoted(key)), ", ");
        Vec::from_iter((!keys.is_empty()).then(|| format!("unknown fields were ignored: {keys}")))
    }

    fn read<T>(&self, field: Field, parse: impl Fn(Value) -> Result<T, String>) -> Result<T, String> {
        let mut values = self.known.iter().filter(|(known, _)| *known == field);
        let value = match (values.next(), values.next()) {
            (None, _) => Ok(Value::Null),
            (Some((_, raw)), None) => serde_json::from_str(raw.get()).map_err(|error| error.to_string()),
            _ => Err("this field is given twice".to_owned()),
        };
        value.and_then(parse).map_err(|why| format!("{}: {why}", field.name()))
    }

    pub fn text<T>(&self, field: Field, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
        self.read(field, |value| optional_text(&value)?.map(&parse).transpose())
    }

    pub fn flag(&self, field: Field) -> Result<bool, String> {
        self.read(field, |value| match value {
            Value::Null => Ok(false),
            Value::Bool(flag) => Ok(flag),
            Value::String(text) if text.trim().is_empty() => Err("it is empty (an unset variable?)".into()),
            Value::String(text) => {
                text.trim().to_ascii_lowercase().parse().map_err(|_| format!("{} is not true or false", quoted(&text)))
            }
            _ => Err("expected true or false".into()),
        })
    }

    pub fn account(&self) -> Result<Option<AccountId>, String> {
        self.read(Field::Account, |value| match value.as_u64() {
            // As a number, an id loses its leading zeros.
            Some(number @ 100_000_000..) => names::account(&format!("{number:012}")).map(Some),
            Some(number) => names::account(&number.to_string()).map(Some),
            None => optional_text(&value)?.map(names::account).transpose(),
        })
    }

    pub fn id(&self) -> Result<Option<String>, String> {
        self.read(Field::Id, |value| match value {
            Value::Number(number) => Ok(Some(number.to_string())),
            other => Ok(optional_text(&other)?.map(str::to_owned)),
        })
    }

    pub fn also_delete(&self) -> Result<AlsoDelete, String> {
        self.read(Field::AlsoDelete, |value| match value {
            Value::Array(entries) => {
                let words: Option<Vec<&str>> = entries.iter().map(Value::as_str).collect();
                words.ok_or("every entry must be a string")?.join(",").parse()
            }
            other => optional_text(&other)?.unwrap_or_default().parse(),
        })
    }

    pub fn keep(&self) -> Result<Vec<String>, String> {
        self.read(Field::Keep, |value| match value {
            Value::Array(entries) => {
                let read = |entry: &Value| names::keep_entries(entry.as_str().ok_or("every entry must be a string")?);
                Ok(entries.iter().map(read).collect::<Result<Vec<_>, _>>()?.concat())
            }
            other => optional_text(&other)?.map_or(Ok(Vec::new()), names::keep_entries),
        })
    }
}

fn optional_text(value: &Value) -> Result<Option<&str>, String> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
        _ => Err("expected a string".into()),
    }
}
