//! Reads which resources a Terraform or OpenTofu state manages.
//!
//! A state holds secrets, so nothing leaves this module but ids: not even in an error.

mod bounded;
mod formats;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};

use serde_json::Value;
use serde_json::error::Category;

use crate::names::{is_ec2_id, made_of};
use bounded::Bounded;
pub use bounded::{MAX_BYTES, too_large};
use formats::{Attributes, Document, Metadata, ShownModule};

const TERRAFORMER_KEY: &str = "terraform.tfstate";
const TERRAFORMER_FINALIZER: &str = "gardener.cloud/terraformer";

#[derive(Debug, Default, PartialEq)]
pub struct State {
    /// Of the kinds of resource that a sweep can remove.
    pub ids: BTreeSet<String>,
    /// How many resources it manages, of any kind.
    pub managed: usize,
    /// The command that releases an empty Terraformer ConfigMap which still has its finalizer.
    pub release_command: Option<String>,
}

/// Reads a version 4 state, the output of `show -json`, or Gardener Terraformer's ConfigMap.
pub fn read(source: impl Read) -> Result<State, String> {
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

fn from_terraform(document: Document) -> Result<State, String> {
    let mut state = State::default();
    let shown_version = document.format_version.as_deref().and_then(|version| version.split('.').next());
    // Other commands print a format_version too, and must not pass for an empty state.
    let is_bare =
        document.keys.iter().all(|key| matches!(key.as_str(), "format_version" | "terraform_version" | "values"));
    let (is_encrypted, is_plan) = (document.has("encrypted_data"), document.has("planned_values"));
    match (document.version.as_ref().and_then(Value::as_u64), document.resources, shown_version, document.values) {
        _ if is_encrypted => {
            return Err("it is encrypted: pipe `tofu show -json` to `--keep-state -`".into());
        }
        _ if is_plan => {
            return Err("it is a plan, not a state: run `show -json` with no plan file".into());
        }
        (Some(4), Some(resources), ..) => {
            for resource in resources {
                resource.instances.iter().for_each(|i| state.add(&resource.mode, &resource.r#type, &i.attributes));
            }
        }
        (Some(version @ (..4 | 5..100)), ..) => {
            return Err(format!("it has state version {version}, and only 4 is read"));
        }
        (None, None, Some("0" | "1"), Some(values)) => state.add_module(&values.root_module),
        (None, _, Some("0" | "1"), None) if is_bare => {}
        _ => return Err("it is not a version 4 state, `show -json` of one, or a Terraformer ConfigMap".into()),
    }
    Ok(state)
}

fn from_config_map(document: Document) -> Result<State, String> {
    let has_binary_data = document.has("binaryData");
    let (Metadata { name, namespace, finalizers }, data) =
        (document.metadata.unwrap_or_default(), document.data.unwrap_or_default());
    let prefix = name.strip_suffix(".tf-state");
    let mut state = match data.get(TERRAFORMER_KEY).map(|text| text.trim()) {
        Some("") => State::default(),
        Some(text) => {
            parse(text.as_bytes()).and_then(from_terraform).map_err(|why| format!("in {TERRAFORMER_KEY}, {why}"))?
        }
        None if prefix.is_some() && data.is_empty() && !has_binary_data => State::default(),
        None => return Err(format!("this ConfigMap has no {TERRAFORMER_KEY}: the state is in NAME.infra.tf-state")),
    };
    if state.managed == 0 && finalizers.iter().any(|finalizer| finalizer == TERRAFORMER_FINALIZER) {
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

impl State {
    fn add_module(&mut self, module: &ShownModule) {
        module.resources.iter().for_each(|resource| self.add(&resource.mode, &resource.r#type, &resource.values));
        module.child_modules.iter().for_each(|child| self.add_module(child));
    }

    /// Goes by the shape of an id, so that aliases and other providers count, and no secret can pass for one.
    fn add(&mut self, mode: &str, resource_type: &str, attributes: &Attributes) {
        if mode == "data" {
            return;
        }
        self.managed += 1;
        let is_classic = matches!(resource_type, "aws_elb" | "awscc_elasticloadbalancing_load_balancer");
        let is_sweepable = |id: &&str| {
            let elb_resource = id.strip_prefix("arn:").and_then(|arn| arn.split_once(":elasticloadbalancing:"));
            let is_elb =
                elb_resource.is_some_and(|(_, rest)| rest.contains(":loadbalancer/") || rest.contains(":targetgroup/"));
            let is_ec2 = ["sg", "sgr", "eni"].iter().any(|prefix| is_ec2_id(id, prefix));
            is_ec2 || is_elb && made_of(id, "-:/") || is_classic && made_of(id, "-")
        };
        let candidates = [&attributes.id, &attributes.arn, &attributes.security_group_rule_id];
        self.ids.extend(
            candidates
                .into_iter()
                .filter_map(|id| Some(id.as_ref()?.as_str()?.trim()))
                .find(is_sweepable)
                .map(str::to_owned),
        );
    }
}
