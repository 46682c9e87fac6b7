//! Takes off SNS, EventBridge and string encodings, and recognises CloudTrail events and our own reports.

use super::fields;
use super::object::{Object, fold};
use crate::names;
use crate::text::quoted;

const MAX_LAYERS: usize = 8;

/// Defaults from the envelopes. The innermost wins.
#[derive(Default)]
pub struct Envelope {
    pub account: Option<String>,
    pub region: Option<String>,
    pub time: Option<String>,
}

pub enum Content {
    Fields(Object),
    EksDeletion { cluster: String, vpc_id: Option<String> },
    Ignored(String),
}

pub fn unwrap(body: &str) -> Result<(Content, Envelope), String> {
    let mut envelope = Envelope::default();
    let mut layer = body.to_owned();
    for _ in 0..MAX_LAYERS {
        let json = layer.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let not_json = |error: serde_json::Error| format!("the body is not a JSON object: {error}");
        if json.starts_with('"') {
            layer = serde_json::from_str(json).map_err(not_json)?;
            continue;
        }
        if !json.starts_with('{') {
            return Err(r#"the body is not a JSON object: expected something like {"cluster": "NAME"}"#.into());
        }
        let object: Object = serde_json::from_str(json).map_err(not_json)?;
        let names_cluster = object.has("cluster") || object.has("clusterName");
        let payload = if object.has("detail") && (object.has("detail-type") || !names_cluster) {
            envelope.take_from(&object, "account", "region", "time")?;
            "detail"
        } else if object.has("Message") && (object.has("Type") || object.has("TopicArn")) && !names_cluster {
            envelope.time = object.text("Timestamp")?.or(envelope.time);
            "Message"
        } else if object.has("version") && object.has("status") {
            return Ok((Content::Ignored("this is a sweep's report, not a request".into()), envelope));
        } else if object.has("eventSource") && object.has("eventName") && !names_cluster {
            reject_misplaced_fields(&object, &["awsRegion"])?;
            envelope.take_from(&object, "recipientAccountId", "awsRegion", "eventTime")?;
            return Ok((cloudtrail(&object)?, envelope));
        } else {
            return Ok((Content::Fields(object), envelope));
        };
        reject_misplaced_fields(&object, if payload == "detail" { &["id", "account", "region"] } else { &[] })?;
        layer = object.get(payload)?.ok_or(format!("{payload}: the envelope is empty"))?.get().to_owned();
    }
    Err(format!("the body is wrapped more than {MAX_LAYERS} times"))
}

impl Envelope {
    fn take_from(&mut self, object: &Object, account: &str, region: &str, time: &str) -> Result<(), String> {
        self.account = object.text(account)?.or(self.account.take());
        self.region = object.text(region)?.or(self.region.take());
        self.time = object.text(time)?.or(self.time.take());
        Ok(())
    }
}

/// Dropping a `dryRun` that was put on the envelope would turn a rehearsal into a deletion.
fn reject_misplaced_fields(envelope: &Object, its_own: &[&str]) -> Result<(), String> {
    let is_misplaced = |key: &str| fields::meant_by(key).is_some() && !its_own.iter().any(|own| fold(own) == fold(key));
    match envelope.0.iter().find(|(key, _)| is_misplaced(key)) {
        Some((key, _)) => Err(format!("{} is on the envelope, where it would have no effect", quoted(key))),
        None => Ok(()),
    }
}

fn cloudtrail(event: &Object) -> Result<Content, String> {
    let source = event.text("eventSource")?.unwrap_or_default();
    let call = event.text("eventName")?.unwrap_or_default();
    if source != "eks.amazonaws.com" || call != "DeleteCluster" {
        return Ok(Content::Ignored(format!("{} of {} deletes no EKS cluster", quoted(&call), quoted(&source))));
    }
    if let Some(code) = event.text("errorCode")? {
        return Ok(Content::Ignored(format!("the DeleteCluster call failed with {}", quoted(&code))));
    }
    let read = || {
        let missing = "the event names no cluster";
        let cluster = event.object("responseElements")?.ok_or(missing)?.object("cluster")?.ok_or(missing)?;
        let vpc = cluster.object("resourcesVpcConfig")?.map(|config| config.text("vpcId")).transpose()?.flatten();
        Ok(Content::EksDeletion {
            cluster: names::cluster(&cluster.text("name")?.ok_or(missing)?)?,
            vpc_id: vpc.as_deref().map(names::vpc).transpose()?,
        })
    };
    read().map_err(|why: String| format!("responseElements: {why}"))
}
