//! Reads an SQS body as a request. Pure.

mod eks;
mod envelope;
mod fields;
mod object;
#[cfg(test)]
mod tests;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::names::{self, ClusterRef, QueueUrl};
use crate::model::optional::AlsoDelete;
use crate::model::{AccountId, ClusterName, RegionName, Scope, VpcId};
use crate::text::quoted;
pub use eks::{Sign, caught_up_event};
use envelope::{Content, Envelope};
use fields::{Field, Fields};

pub const MAX_BODY_BYTES: usize = 256 * 1024;
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);

/// A request to sweep one deleted cluster, in its canonical spelling.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// The name in the cluster's tags, matched exactly, or an EKS cluster's ARN.
    #[schemars(regex(
        pattern = r"^([A-Za-z0-9._:-]{1,128}|arn:[a-z-]+:eks:[a-z0-9-]+:[0-9]{12}:cluster/[A-Za-z0-9_-]{1,100})$"
    ))]
    pub cluster: ClusterName,
    /// Limits everything to this VPC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vpc_id: Option<VpcId>,
    /// Default: the EventBridge envelope's, else the function's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<RegionName>,
    /// Default: the EventBridge envelope's, else the function's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountId>,
    #[serde(default)]
    pub scope: Scope,
    /// Report the plan and change nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Ids, ARNs, or names of load balancers or DNS records, not to delete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    /// Refuse the request if an entry of `keep` matches nothing, and there is something to remove.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict_keep: bool,
    /// Further kinds to remove, which the stack must allow: instance, launch-template, instance-profile, volume,
    /// log-group, oidc-provider, dns-record or guardduty, or all for the stack's whole list.
    #[serde(default, skip_serializing_if = "AlsoDelete::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub also_delete: AlsoDelete,
    /// When the cluster was deleted, in RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub requested_at: Option<Timestamp>,
    #[serde(flatten)]
    pub sender: Sender,
    /// Set if the message was an event that tells of an EKS cluster's deletion.
    #[serde(skip)]
    pub eks_deletion: Option<Sign>,
}

/// Who is waiting for the report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sender {
    /// The sender's own reference, echoed in the report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The URL of an SQS queue that receives the report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<String>,
    /// The reply queue is temporary: it is no failure if it has gone.
    #[serde(default)]
    pub reply_optional: bool,
    /// The token of a Step Functions task that receives the report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_token: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Reading {
    Request {
        request: Request,
        warnings: Vec<String>,
    },
    /// An event says that some EKS cluster was deleted. The request has only its account, its region and its time.
    NamelessEksDeletion(Request),
    Ignored {
        reason: String,
    },
    /// Whoever can still be made out is told, so that they do not wait for ever.
    Invalid {
        reason: String,
        sender: Sender,
    },
}

/// What is known of a message besides its body.
pub struct ParseContext<'a> {
    pub requested_at_attribute: Option<&'a str>,
    pub now: Timestamp,
    pub eks_scope: Scope,
    pub own_queues: [&'a str; 2],
}

pub fn read(body: &str, around: &ParseContext) -> Reading {
    if body.len() > MAX_BODY_BYTES {
        let reason = format!("the body is {} bytes, over the limit of 256 KiB", body.len());
        return Reading::Invalid { reason, sender: Sender::default() };
    }
    let (content, envelope) = envelope::unwrap(body);
    let (request, warnings, sender) = match content {
        Content::Ignored(reason) => return Reading::Ignored { reason },
        Content::Rejected { reason, layers } => {
            let mut senders = layers.iter().rev().map(|layer| legible_sender(&Fields::sort(layer), around));
            let sender = senders.find(|sender| sender.reply_to.is_some() || sender.task_token.is_some());
            return Reading::Invalid { reason, sender: sender.unwrap_or_default() };
        }
        Content::NamelessEksDeletion => {
            return match with_defaults(Request::default(), envelope, around) {
                Ok(request) => Reading::NamelessEksDeletion(request),
                Err(reason) => Reading::Invalid { reason, sender: Sender::default() },
            };
        }
        Content::EksDeletion { cluster, vpc_id, sign } => {
            // Catching up comes an hour late or more, when the wider scope could take a successor's new groups.
            let scope = if sign == Sign::CaughtUp { Scope::Controllers } else { around.eks_scope };
            let eks_deletion = Some(sign);
            let request =
                Request { cluster, vpc_id, scope, also_delete: AlsoDelete::all(), eks_deletion, ..Request::default() };
            (Ok(request), Vec::new(), Sender::default())
        }
        Content::Fields(object) => {
            let fields = Fields::sort(&object);
            (from_fields(&fields, around), fields.warnings(), legible_sender(&fields, around))
        }
    };
    match request.and_then(|request| with_defaults(request, envelope, around)) {
        Ok(request) => Reading::Request { request, warnings },
        Err(reason) => Reading::Invalid { reason, sender },
    }
}

fn from_fields(fields: &Fields, around: &ParseContext) -> Result<Request, String> {
    fields.reject_near_misses()?;
    let cluster = fields.text(Field::Cluster, ClusterRef::parse)?.ok_or("cluster: this field is required")?;
    Ok(Request {
        cluster: cluster.name,
        vpc_id: fields.text(Field::VpcId, names::vpc)?,
        region: names::agreed(cluster.region, fields.text(Field::Region, names::region)?, "region")?,
        account: names::agreed(cluster.account, fields.account()?, "account")?,
        scope: fields.text(Field::Scope, str::parse)?.unwrap_or_default(),
        dry_run: fields.flag(Field::DryRun)?,
        keep: fields.keep()?,
        strict_keep: fields.flag(Field::StrictKeep)?,
        also_delete: fields.also_delete()?,
        requested_at: fields.text(Field::RequestedAt, timestamp)?,
        sender: Sender {
            id: fields.id()?,
            reply_to: fields.text(Field::ReplyTo, |url| reply_queue(url, around))?,
            reply_optional: fields.flag(Field::ReplyOptional)?,
            task_token: fields.text(Field::TaskToken, task_token)?,
        },
        eks_deletion: None,
    })
}

fn legible_sender(fields: &Fields, around: &ParseContext) -> Sender {
    Sender {
        id: fields.id().unwrap_or_default(),
        reply_to: fields.text(Field::ReplyTo, |url| reply_queue(url, around)).unwrap_or_default(),
        reply_optional: fields.flag(Field::ReplyOptional).unwrap_or_default(),
        task_token: fields.text(Field::TaskToken, task_token).unwrap_or_default(),
    }
}

fn with_defaults(mut request: Request, envelope: Envelope, around: &ParseContext) -> Result<Request, String> {
    fn fill<T>(
        slot: &mut Option<T>,
        text: Option<&str>,
        source: &str,
        parse: fn(&str) -> Result<T, String>,
    ) -> Result<(), String> {
        if slot.is_none() {
            *slot = text.map(parse).transpose().map_err(|why| format!("{source}: {why}"))?;
        }
        Ok(())
    }
    fill(&mut request.account, envelope.account.as_deref(), "the envelope's account", names::account)?;
    fill(&mut request.region, envelope.region.as_deref(), "the envelope's region", names::region)?;
    fill(&mut request.requested_at, around.requested_at_attribute, "the attribute requestedAt", timestamp)?;
    fill(&mut request.requested_at, envelope.time.as_deref(), "the envelope's time", timestamp)?;
    // A later date would switch off the checks for a name that was taken again.
    match request.requested_at {
        Some(at) if at.duration_since(around.now) > CLOCK_SKEW => {
            Err(format!("requestedAt: {at} is in the future (check the time zone)"))
        }
        _ => Ok(request),
    }
}

fn timestamp(text: &str) -> Result<Timestamp, String> {
    let parsed = text.trim().parse().ok().filter(|at| *at >= Timestamp::UNIX_EPOCH);
    parsed.ok_or_else(|| format!("{} is not an RFC 3339 time such as 2025-01-31T12:00:00Z", quoted(text)))
}

fn reply_queue(url: &str, around: &ParseContext) -> Result<String, String> {
    let queue = QueueUrl::parse(url)?;
    let is_own = |own: &&str| QueueUrl::parse(own).is_ok_and(|own| own.is_same_queue(&queue));
    if around.own_queues.iter().any(is_own) {
        return Err("this is one of the sweeper's own queues, so replies would loop".into());
    }
    Ok(queue.url)
}

fn task_token(token: &str) -> Result<String, String> {
    // The token is a credential, so the message does not repeat it.
    if token.len() > 2048 { Err("it is over 2,048 characters".into()) } else { Ok(token.into()) }
}
