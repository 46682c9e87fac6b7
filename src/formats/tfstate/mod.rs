//! Reads which resources a Terraform or OpenTofu state manages.
//!
//! A state holds secrets, so nothing leaves this module but ids: not even in an error.

mod bounded;
mod formats;
mod managed;
mod streaming;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};

use serde_json::error::Category;

use crate::model::names::made_of;
use bounded::Bounded;
pub use bounded::{MAX_BYTES, too_large};
use formats::{Document, Metadata, TERRAFORMER_FINALIZER, TERRAFORMER_KEY};
use managed::Managed;
use streaming::Scalar;

#[derive(Debug, Default, PartialEq)]
pub struct TfState {
    /// Of the kinds of resource that a sweep can remove.
    pub ids: BTreeSet<String>,
    /// How many resources it manages, of any kind.
    pub managed: usize,
    /// The command that releases an empty Terraformer ConfigMap which still has its finalizer.
    pub release_command: Option<String>,
}

/// Reads a state of version 3 or 4, the output of `show -json`, or Gardener Terraformer's ConfigMap.
pub fn read(source: impl Read) -> Result<TfState, String> {
    let document = parse(source)?;
    match document.kind.as_deref() {
        Some("ConfigMap") => from_config_map(document),
        Some(_) => Err("it is a Kubernetes object, but not one ConfigMap: get NAME.infra.tf-state by its name".into()),
        None => from_terraform(document),
    }
}

fn parse(source: impl Read) -> Result<Document, String> {
    let decoded = encoding_rs_io::DecodeReaderBytes::new(source);
    let mut text = BufReader::with_capacity(1 << 16, Bounded::new(decoded));
    match text.fill_buf().map_err(|error| error.to_string())?.trim_ascii_start() {
        [] => return Err("it is blank, as after a command that failed; an empty state is still a JSON object".into()),
        [b'P', b'K', ..] => return Err("it is a saved plan, not a state".into()),
        [b'[', ..] => return Err("it is a JSON list, not a state".into()),
        _ => {}
    }
    serde_json::from_reader(text).map_err(|error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        match error.classify() {
            Category::Io => std::io::Error::from(error).to_string(),
            Category::Eof => format!("it is cut short at {place}"),
            Category::Syntax => format!("it is not JSON at {place}"),
            Category::Data => format!("it is JSON, but not laid out as a state at {place}"),
        }
    })
}

fn from_terraform(document: Document) -> Result<TfState, String> {
    if document.has("encrypted_data") {
        return Err("it is encrypted: pipe `tofu show -json` to `--keep-state -`".into());
    }
    if document.has("planned_values") {
        return Err("it is a plan, not a state: run `show -json` with no plan file".into());
    }
    // .terraform/terraform.tfstate has the form of an empty state of version 3, and would keep nothing.
    if document.has("backend") || document.has("remote") {
        return Err("it only says where the state is stored: pipe `terraform state pull` to `--keep-state -`".into());
    }
    let managed = match document.version {
        Scalar::Whole(4) => document.resources.map(|resources| resources.0),
        Scalar::Whole(3) => document.modules.map(|modules| modules.0),
        Scalar::Whole(version @ ..100) => {
            return Err(format!("it has state version {version}, and only 3 and 4 are read"));
        }
        _ => from_show_json(document),
    };
    let managed =
        managed.ok_or("it is not a state of version 3 or 4, `show -json` of one, or a Terraformer ConfigMap")?;
    Ok(TfState { ids: managed.ids, managed: managed.count, release_command: None })
}

fn from_show_json(document: Document) -> Option<Managed> {
    let major_version = document.format_version.as_deref()?.split('.').next()?;
    if !matches!(major_version, "0" | "1") || document.resources.is_some() {
        return None;
    }
    // Other commands print a format_version too, and must not pass for an empty state.
    let is_bare =
        document.keys.iter().all(|key| matches!(key.as_str(), "format_version" | "terraform_version" | "values"));
    let mut managed = Managed::default();
    match document.values {
        Some(values) => managed += values.root_module,
        None if is_bare => {}
        None => return None,
    }
    Some(managed)
}

fn from_config_map(document: Document) -> Result<TfState, String> {
    let has_binary_data = document.has("binaryData");
    let (Metadata { name, namespace, finalizers }, data) =
        (document.metadata.unwrap_or_default(), document.data.unwrap_or_default().0);
    let prefix = name.strip_suffix(".tf-state");
    let mut state = match data.state.as_deref().map(str::trim) {
        Some("") => TfState::default(),
        Some(text) => {
            parse(text.as_bytes()).and_then(from_terraform).map_err(|why| format!("in {TERRAFORMER_KEY}, {why}"))?
        }
        None if prefix.is_some() && !data.has_other_keys && !has_binary_data => TfState::default(),
        None => return Err(format!("this ConfigMap has no {TERRAFORMER_KEY}: the state is in NAME.infra.tf-state")),
    };
    if state.managed == 0 && finalizers.0.has_terraformers {
        // The command may be pasted into a shell.
        let safe = |text: &str, placeholder: &str| if made_of(text, ".-") { text } else { placeholder }.to_owned();
        let (namespace, prefix) = (safe(&namespace, "NAMESPACE"), safe(prefix.unwrap_or_default(), "NAME.infra"));
        state.release_command = Some(format!(
            "kubectl -n {namespace} patch configmap/{prefix}.tf-state configmap/{prefix}.tf-config secret/{prefix}.tf-vars \
             -p '{{\"metadata\":{{\"$deleteFromPrimitiveList/finalizers\":[\"{TERRAFORMER_FINALIZER}\"]}}}}'"
        ));
    }
    Ok(state)
}
