//! Takes off SNS, EventBridge and string encodings, and recognises EKS's events and our own reports.

use super::eks::{self, Sign};
use super::fields;
use super::object::{Object, fold};
use crate::model::report::Status;
use crate::model::{ClusterName, VpcId};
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
    EksDeletion {
        cluster: ClusterName,
        vpc_id: Option<VpcId>,
        sign: Sign,
    },
    /// An event of a cluster's deletion in which we find no name.
    NamelessEksDeletion,
    Ignored(String),
    /// `layers` are the objects that could be read, the outermost first. One of them may say who waits for an answer.
    Rejected {
        reason: String,
        layers: Vec<Object>,
    },
}

pub fn unwrap(body: &str) -> (Content, Envelope) {
    let mut unwrapper = Unwrapper::default();
    let content = match (unwrapper.peel(body), unwrapper.misplaced) {
        (Ok(content), None) => content,
        (_, Some(reason)) | (Err(reason), None) => Content::Rejected { reason, layers: unwrapper.layers },
    };
    (content, unwrapper.envelope)
}

#[derive(Default)]
struct Unwrapper {
    envelope: Envelope,
    layers: Vec<Object>,
    /// The complaint about the first field that was put on an envelope. Peeling goes on, to find the sender.
    misplaced: Option<String>,
}

impl Unwrapper {
    fn peel(&mut self, body: &str) -> Result<Content, String> {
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
            self.layers.push(object.clone());
            let names_cluster = object.has("cluster") || object.has("clusterName");
            let payload = if object.has("detail") && (object.has("detail-type") || !names_cluster) {
                self.note_misplaced_fields(&object, &["id", "account", "region"]);
                self.envelope.take_from(&object, "account", "region", "time")?;
                if let Some(content) = eks::read_lifecycle_event(&object, &mut self.envelope)? {
                    return Ok(content);
                }
                "detail"
            } else if object.has("Message") && (object.has("Type") || object.has("TopicArn")) && !names_cluster {
                self.note_misplaced_fields(&object, &[]);
                self.envelope.time = object.text("Timestamp")?.or(self.envelope.time.take());
                "Message"
            } else if object.has("version") && object.has("status") {
                return own_report(&object);
            } else if eks::is_cloudtrail_record(&object) && !names_cluster {
                self.note_misplaced_fields(&object, &["awsRegion"]);
                self.envelope.take_from(&object, "recipientAccountId", "awsRegion", "eventTime")?;
                return eks::read_cloudtrail_record(&object);
            } else {
                return Ok(Content::Fields(object));
            };
            layer = object.get(payload)?.ok_or(format!("{payload}: the envelope is empty"))?.get().to_owned();
        }
        Err(format!("the body is wrapped more than {MAX_LAYERS} times"))
    }

    /// Dropping a `dryRun` that was put on the envelope would turn a rehearsal into a deletion.
    fn note_misplaced_fields(&mut self, envelope: &Object, its_own: &[&str]) {
        let is_its_own = |key: &str| its_own.iter().any(|own| fold(own) == fold(key));
        if let Some((key, _)) = envelope.0.iter().find(|(key, _)| fields::meant_by(key).is_some() && !is_its_own(key)) {
            self.misplaced.get_or_insert(format!("{} is on the envelope, where it would have no effect", quoted(key)));
        }
    }
}

/// Judges an object with both `version` and `status`.
///
/// Our own report is ignored, so that one routed back cannot loop. Any other may be a platform's event or a damaged
/// report: sweeping on it would be a guess, and ignoring it could lose a request.
fn own_report(object: &Object) -> Result<Content, String> {
    let has_whole_version = object.get("version")?.is_some_and(|version| version.get().parse::<u32>().is_ok());
    let has_our_status = object.get("status")?.is_some_and(|json| serde_json::from_str::<Status>(json.get()).is_ok());
    if has_whole_version && has_our_status {
        return Ok(Content::Ignored("this is a sweep's report, not a request".into()));
    }
    Err("the body has both version and status, as only a sweep's report may: leave one of them out".into())
}

impl Envelope {
    fn take_from(&mut self, object: &Object, account: &str, region: &str, time: &str) -> Result<(), String> {
        self.account = object.text(account)?.or(self.account.take());
        self.region = object.text(region)?.or(self.region.take());
        self.time = object.text(time)?.or(self.time.take());
        Ok(())
    }
}
