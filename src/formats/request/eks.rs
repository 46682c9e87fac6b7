//! The events that tell of an EKS cluster's deletion: CloudTrail's record, EKS's own events, and ours.

use serde_json::json;

use super::envelope::{Content, Envelope};
use super::fields::{self, Field};
use super::object::Object;
use crate::model::Location;
use crate::model::event_history::Deletion;
use crate::model::names::{self, ClusterRef};
use crate::text::quoted;

const EKS_SOURCE: &str = "aws.eks";
const CLOUDTRAILS_RECORD: &str = "AWS API Call via CloudTrail";
const DELETION_STARTED: &str = "EKS Cluster Deletion Started";
const DELETION_SUCCEEDED: &str = "EKS Cluster Deletion Succeeded";
const AUDIT_SOURCE: &str = "cluster-sweeper.audit";
const FOUND_DELETED: &str = "EKS Cluster Found Deleted";

/// What sort of event says that the cluster was deleted. Anyone who may send to the queue can write any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// CloudTrail's record of `DeleteCluster`.
    Call,
    DeletionStarted,
    DeletionSucceeded,
    /// Our own, for a deletion that CloudTrail's event history has and the journal lacks.
    CaughtUp,
}

/// The event that catching up sends in place of one that was lost. It is dated by the deletion's record.
pub fn caught_up_event(location: &Location, deletion: &Deletion) -> String {
    let event = json!({
        "source": AUDIT_SOURCE,
        "detail-type": FOUND_DELETED,
        "account": location.account,
        "region": location.region,
        "time": deletion.at,
        "detail": { "clusterName": deletion.cluster, "vpcId": deletion.vpc },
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
        let cluster = event.object("responseElements")?.map(|answer| answer.object("cluster")).transpose()?.flatten();
        let Some(cluster) = cluster else { return Ok(Content::NamelessEksDeletion) };
        let Some(name) = cluster.text("name")? else { return Ok(Content::NamelessEksDeletion) };
        let vpc = cluster.object("resourcesVpcConfig")?.map(|config| config.text("vpcId")).transpose()?.flatten();
        let vpc_id = vpc.as_deref().map(names::vpc).transpose()?;
        Ok(Content::EksDeletion { cluster: names::cluster(&name)?, vpc_id, sign: Sign::Call })
    };
    read().map_err(|why: String| format!("responseElements: {why}"))
}

/// Reads an EventBridge event of EKS's own, or of ours. `None` for any other.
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
        FOUND_DELETED => Sign::CaughtUp,
        _ => return Ok(Some(Content::Ignored(format!("{} is no EKS cluster's deletion", quoted(&detail_type))))),
    };
    let detail = detail?.unwrap_or(Object(Vec::new()));
    reject_request_fields(&detail)?;

    let named = match cluster_in_resources(event)? {
        None => cluster_in_detail(&detail)?,
        in_resources => in_resources,
    };
    let Some(cluster) = named else { return Ok(Some(Content::NamelessEksDeletion)) };
    let as_text = |name: Option<&str>| name.map(str::to_owned);
    envelope.account = names::agreed(as_text(cluster.account.as_deref()), envelope.account.take(), "account")?;
    envelope.region = names::agreed(as_text(cluster.region.as_deref()), envelope.region.take(), "region")?;

    // A VPC that is not where we guess is no fault, since the event history gives it too.
    let in_config = || detail.object("resourcesVpcConfig").ok()??.text("vpcId").ok()?;
    let vpc = detail.text("vpcId")?.or(detail.text("vpc")?).or_else(in_config);
    let vpc_id = vpc.as_deref().map(names::vpc).transpose()?;
    Ok(Some(Content::EksDeletion { cluster: cluster.name, vpc_id, sign }))
}

/// Dropping a `dryRun` or a `keep` that someone added to a sample event would delete what they meant to spare.
fn reject_request_fields(detail: &Object) -> Result<(), String> {
    let only_in_requests = [
        Field::DryRun,
        Field::Keep,
        Field::StrictKeep,
        Field::Scope,
        Field::AlsoDelete,
        Field::ReplyTo,
        Field::TaskToken,
    ];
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
fn cluster_in_detail(detail: &Object) -> Result<Option<ClusterRef>, String> {
    for field in ["clusterArn", "arn", "clusterName", "name"] {
        if let Some(text) = detail.text(field)? {
            return ClusterRef::parse(&text).map(Some).map_err(|why| format!("detail: {why}"));
        }
    }
    Ok(None)
}
