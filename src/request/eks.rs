//! The events that tell of an EKS cluster's deletion: CloudTrail's record, EKS's own events, and the audit's.

use jiff::Timestamp;
use serde_json::json;

use super::envelope::{Content, Envelope};
use super::fields::{self, Field};
use super::object::Object;
use crate::model::cluster::{EksPast, Place};
use crate::model::names::{self, ClusterRef};
use crate::model::text::quoted;

const EKS_SOURCE: &str = "aws.eks";
const CLOUDTRAILS_RECORD: &str = "AWS API Call via CloudTrail";
const DELETION_STARTED: &str = "EKS Cluster Deletion Started";
const DELETION_SUCCEEDED: &str = "EKS Cluster Deletion Succeeded";
const AUDIT_SOURCE: &str = "cluster-sweeper.audit";
const FOUND_DELETED: &str = "EKS Cluster Found Deleted";

/// What an event says beyond the request that it makes.
#[derive(Clone, Debug, PartialEq)]
pub struct EksDeletion {
    pub sign: Sign,
    /// The ARN in CloudTrail's `userIdentity`.
    pub deleted_by: Option<String>,
    pub oidc_issuer: Option<String>,
}

/// What showed that the cluster was deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// CloudTrail's record of `DeleteCluster`.
    Call,
    DeletionStarted,
    DeletionSucceeded,
    /// The audit saw the cluster in EKS, and a later one did not.
    Audit,
}

/// The event that the audit sends in place of one that was lost.
///
/// It is dated when the cluster was last seen, so that what was created since is taken for a successor's.
pub fn audits_event(place: &Place, past: &EksPast, last_seen_at: Timestamp) -> String {
    let detail = json!({ "clusterName": place.cluster, "vpcId": past.vpc, "oidcIssuer": past.oidc_issuer });
    let event = json!({
        "source": AUDIT_SOURCE,
        "detail-type": FOUND_DELETED,
        "account": place.account,
        "region": place.region,
        "time": last_seen_at,
        "detail": detail,
    });
    event.to_string()
}

pub fn is_cloudtrail_record(object: &Object) -> bool {
    object.has("eventSource") && object.has("eventName")
}

pub fn read_cloudtrail_record(event: &Object) -> Result<Content, String> {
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
            details: EksDeletion {
                sign: Sign::Call,
                deleted_by: text_within(event, &["userIdentity"], "arn"),
                oidc_issuer: text_within(&cluster, &["identity", "oidc"], "issuer"),
            },
        })
    };
    read().map_err(|why: String| format!("responseElements: {why}"))
}

/// Reads an EventBridge event of EKS's own, or the audit's. `None` for any other.
///
/// An ARN in the event adds its account and region to `envelope`.
pub fn read_lifecycle_event(event: &Object, envelope: &mut Envelope) -> Result<Option<Content>, String> {
    let source = event.text("source").unwrap_or_default().unwrap_or_default();
    let detail = event.object("detail");
    if ![EKS_SOURCE, AUDIT_SOURCE].contains(&&*source)
        || matches!(&detail, Ok(Some(detail)) if is_cloudtrail_record(detail))
    {
        return Ok(None);
    }
    let detail_type = event.text("detail-type")?.unwrap_or_default();
    let sign = match &*detail_type {
        CLOUDTRAILS_RECORD => return Ok(None),
        DELETION_STARTED => Sign::DeletionStarted,
        DELETION_SUCCEEDED => Sign::DeletionSucceeded,
        FOUND_DELETED => Sign::Audit,
        _ => return Ok(Some(Content::Ignored(format!("{} is no EKS cluster's deletion", quoted(&detail_type))))),
    };
    let detail = detail?.unwrap_or(Object(Vec::new()));
    reject_request_fields(&detail)?;

    let cluster = match cluster_in_resources(event)? {
        Some(cluster) => cluster,
        None => cluster_in_detail(&detail)?,
    };
    let as_text = |name: Option<&str>| name.map(str::to_owned);
    envelope.account = names::agreed(as_text(cluster.account.as_deref()), envelope.account.take(), "account")?;
    envelope.region = names::agreed(as_text(cluster.region.as_deref()), envelope.region.take(), "region")?;

    let vpc = detail
        .text("vpcId")?
        .or(detail.text("vpc")?)
        .or_else(|| text_within(&detail, &["resourcesVpcConfig"], "vpcId"));
    let oidc_issuer = text_within(&detail, &[], "oidcIssuer").filter(|_| sign == Sign::Audit);
    Ok(Some(Content::EksDeletion {
        cluster: cluster.name,
        vpc_id: vpc.as_deref().map(names::vpc).transpose()?,
        details: EksDeletion { sign, deleted_by: None, oidc_issuer },
    }))
}

/// Dropping a `dryRun` or a `keep` that someone added to a sample event would delete what they meant to spare.
fn reject_request_fields(detail: &Object) -> Result<(), String> {
    let only_in_requests =
        [Field::DryRun, Field::Keep, Field::Scope, Field::AlsoDelete, Field::ReplyTo, Field::TaskToken];
    let is_misplaced = |key: &&String| fields::meant_by(key).is_some_and(|field| only_in_requests.contains(&field));
    match detail.0.iter().map(|(key, _)| key).find(is_misplaced) {
        Some(key) => Err(format!("{} is in an EKS event, where it would have no effect", quoted(key))),
        None => Ok(()),
    }
}

fn cluster_in_resources(event: &Object) -> Result<Option<ClusterRef>, String> {
    let Some(resources) = event.get("resources")? else { return Ok(None) };
    let arns: Vec<String> = serde_json::from_str(resources.get()).map_err(|_| "resources: expected a list of ARNs")?;
    let mut clusters = arns.iter().filter_map(|arn| ClusterRef::parse(arn).ok()).filter(|arn| arn.account.is_some());
    let first = clusters.next();
    if clusters.any(|other| Some(&other) != first.as_ref()) {
        return Err("resources: the event names more than one cluster".into());
    }
    Ok(first)
}

/// These are the names that EKS's API has for a cluster. They have not been compared with a real event's `detail`.
fn cluster_in_detail(detail: &Object) -> Result<ClusterRef, String> {
    for field in ["clusterArn", "arn", "clusterName", "name"] {
        if let Some(text) = detail.text(field)? {
            return ClusterRef::parse(&text).map_err(|why| format!("detail: {why}"));
        }
    }
    Err("the event names no cluster, in resources or in detail".into())
}

/// The text of a field in nested objects. No request depends on it, so one that cannot be read counts as absent.
fn text_within(outermost: &Object, path: &[&str], field: &str) -> Option<String> {
    let mut object = outermost.clone();
    for name in path {
        object = object.object(name).ok()??;
    }
    object.text(field).ok()?
}
