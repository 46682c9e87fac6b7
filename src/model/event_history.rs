//! The records of CloudTrail's event history that a sweep goes by: who deleted a cluster, and who made a load balancer.
//!
//! Nobody can write or alter these records, unlike a tag or a message. Pure.

use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::cluster::EksPast;
use super::{ClusterName, ResourceId, VpcId, names};

/// How long CloudTrail keeps its event history.
pub const RETENTION: SignedDuration = SignedDuration::from_hours(90 * 24);
/// How long a sweep waits for a record to appear. AWS promises no time, and gives five minutes for a trail.
pub const USUAL_DELAY: SignedDuration = SignedDuration::from_mins(15);
/// A reading of the history is taken to be complete up to this long before it began.
pub const LONGEST_DELAY: SignedDuration = SignedDuration::from_hours(6);

/// How far apart a deletion's record and an event of its start can be dated.
///
/// EKS takes longer than this to make a cluster, so two deletions of one name cannot start this close together.
pub const SAME_MOMENT: SignedDuration = SignedDuration::from_mins(5);
/// How far a record's time may be from the time of the load balancer that its call made.
pub const CREATION_MARGIN: SignedDuration = SignedDuration::from_mins(1);

pub const DELETE_CLUSTER: &str = "DeleteCluster";
pub const CREATE_LOAD_BALANCER: &str = "CreateLoadBalancer";
const EKS: &str = "eks.amazonaws.com";
const ELASTIC_LOAD_BALANCING: &str = "elasticloadbalancing.amazonaws.com";
/// How the AWS Load Balancer Controller and the cloud provider start one of the words of their user agents.
const CONTROLLERS_AGENTS: [&str; 2] = ["elbv2.k8s.aws/", "kubernetes/"];

/// A `DeleteCluster` call that EKS accepted.
#[derive(Clone, Debug, PartialEq)]
pub struct Deletion {
    pub cluster: ClusterName,
    /// `None` if the record leaves out EKS's answer. Such a record speaks for no VPC.
    pub vpc: Option<VpcId>,
    pub oidc_issuer: Option<String>,
    pub at: Timestamp,
    /// The caller's ARN.
    pub by: Option<String>,
}

impl Deletion {
    /// `None` for a call that failed, for another service's call of that name, and for a record that cannot be read.
    pub fn read(record: &str) -> Option<Self> {
        let record = successful_call(record, EKS, DELETE_CLUSTER)?;
        let cluster = &record["responseElements"]["cluster"];
        let name = cluster["name"].as_str().or(record["requestParameters"]["name"].as_str())?;
        Some(Self {
            cluster: names::cluster(name).ok()?,
            vpc: cluster["resourcesVpcConfig"]["vpcId"].as_str().and_then(|vpc| names::vpc(vpc).ok()),
            oidc_issuer: cluster["identity"]["oidc"]["issuer"].as_str().map(Into::into),
            at: record["eventTime"].as_str()?.parse().ok()?,
            by: record["userIdentity"]["arn"].as_str().map(Into::into),
        })
    }

    pub fn moment(&self) -> RangeInclusive<Timestamp> {
        self.at - SAME_MOMENT..=self.at + SAME_MOMENT
    }

    pub fn past(&self) -> EksPast {
        EksPast { vpc: self.vpc.clone(), oidc_issuer: self.oidc_issuer.clone(), deleted_at: Some(self.at) }
    }
}

/// Who made a load balancer, as far as the history shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Maker {
    /// The history was not asked, since its answer would change nothing.
    #[default]
    NotAsked,
    /// One of a cluster's controllers, or EKS itself.
    Controller,
    /// Anyone else, by the caller's ARN.
    Other(String),
    /// The history has no record of it, and is not expected to gain one.
    Unrecorded,
    /// The history cannot be read, for this reason, and waiting will not change that.
    Unreadable(String),
    /// It is not known for this reason, and a later delivery may learn it.
    NotYetKnown(String),
}

/// A `CreateLoadBalancer` call that gave a load balancer's ARN.
pub struct Creation {
    pub arn: ResourceId,
    pub at: Timestamp,
    pub caller: Maker,
}

impl Creation {
    /// A caller chooses its own user agent, so this guards against a mistake, and not against a lie.
    pub fn read(record: &str) -> Option<Self> {
        let record = successful_call(record, ELASTIC_LOAD_BALANCING, CREATE_LOAD_BALANCER)?;
        let (agent, identity) = (record["userAgent"].as_str().unwrap_or_default(), &record["userIdentity"]);
        let is_a_controllers = |word: &str| CONTROLLERS_AGENTS.iter().any(|start| word.starts_with(start));
        let is_by_eks = agent == EKS || identity["invokedBy"] == EKS || record["sourceIPAddress"] == EKS;
        let caller = if is_by_eks || agent.split_whitespace().any(is_a_controllers) {
            Maker::Controller
        } else {
            Maker::Other(identity["arn"].as_str().unwrap_or("someone").into())
        };
        let arn = record["responseElements"]["loadBalancers"][0]["loadBalancerArn"].as_str()?.into();
        Some(Self { arn, at: record["eventTime"].as_str()?.parse().ok()?, caller })
    }
}

/// Who made a load balancer, by calls that include all those within `CREATION_MARGIN` of its creation.
///
/// A call that repeats another's name and settings gets that one's ARN, and has made nothing. So a controller made it
/// only if nobody else's call of that moment has its ARN.
pub fn maker_among(calls: &[Creation], arn: &ResourceId, created: Timestamp) -> Option<Maker> {
    let is_its_own = |call: &&Creation| call.arn == *arn && call.at.duration_since(created).abs() <= CREATION_MARGIN;
    let own = calls.iter().filter(is_its_own);
    own.min_by_key(|call| call.caller == Maker::Controller).map(|call| call.caller.clone())
}

fn successful_call(record: &str, service: &str, operation: &str) -> Option<Value> {
    let record: Value = record.parse().ok()?;
    let is_that_call = record["eventSource"] == service && record["eventName"] == operation;
    (is_that_call && record["errorCode"].is_null()).then_some(record)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with(mut record: Value, changes: Value) -> String {
        record.as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap());
        record.to_string()
    }

    #[test]
    fn only_a_successful_call_to_eks_is_a_deletion() {
        let record = json!({
            "eventSource": EKS, "eventName": DELETE_CLUSTER, "eventTime": "2025-01-01T00:00:00Z",
            "requestParameters": { "name": "c" },
            "responseElements": { "cluster": { "name": "c", "resourcesVpcConfig": { "vpcId": "vpc-0000000a" } } },
        });
        let vpc_given = |changes| Deletion::read(&with(record.clone(), changes)).map(|deletion| deletion.vpc);
        assert_eq!(vpc_given(json!({})), Some(Some("vpc-0000000a".into())));
        assert_eq!(vpc_given(json!({ "responseElements": null })), Some(None));
        assert_eq!(vpc_given(json!({ "errorCode": "ResourceInUseException" })), None);
        assert_eq!(vpc_given(json!({ "eventSource": "ecs.amazonaws.com" })), None);
        assert_eq!(vpc_given(json!({ "eventTime": "yesterday" })), None);
        assert_eq!(Deletion::read(&record.to_string()[..40]), None);
    }

    #[test]
    fn a_maker_is_a_controller_only_by_a_whole_word_of_its_agent_or_by_being_eks() {
        let record = json!({
            "eventSource": ELASTIC_LOAD_BALANCING, "eventName": CREATE_LOAD_BALANCER, "userIdentity": { "arn": "who" },
            "eventTime": "2025-01-01T00:00:00Z",
            "responseElements": { "loadBalancers": [{ "loadBalancerArn": "arn" }] },
        });
        let other = Some(Maker::Other("who".into()));
        for (changes, expected) in [
            (json!({ "userAgent": "elbv2.k8s.aws/v3.2.2" }), Some(Maker::Controller)),
            (json!({ "userAgent": "aws-sdk-go-v2/1.36 kubernetes/v1.33" }), Some(Maker::Controller)),
            (json!({ "sourceIPAddress": EKS }), Some(Maker::Controller)),
            (json!({ "userAgent": "HashiCorp/1.0 Terraform/1.9.0 our-kubernetes/1" }), other.clone()),
            (json!({}), other),
            (json!({ "userAgent": "elbv2.k8s.aws/v3.2.2", "errorCode": "AccessDenied" }), None),
            (json!({ "userAgent": "elbv2.k8s.aws/v3.2.2", "eventSource": "lightsail.amazonaws.com" }), None),
        ] {
            let call = Creation::read(&with(record.clone(), changes.clone()));
            assert_eq!(call.map(|call| call.caller), expected, "{changes}");
        }
    }

    #[test]
    fn a_controllers_call_that_only_repeats_anothers_has_made_nothing() {
        let at = |seconds| Timestamp::from_second(seconds).unwrap();
        let call =
            |arn: &str, seconds, caller: &Maker| Creation { arn: arn.into(), at: at(seconds), caller: caller.clone() };
        let (controller, other) = (Maker::Controller, Maker::Other("who".into()));
        for (calls, expected) in [
            (vec![call("a", 60, &controller), call("b", 0, &other)], Some(&controller)),
            (vec![call("a", 61, &controller)], None),
            (vec![call("a", 5, &controller), call("a", 0, &other), call("a", 9, &controller)], Some(&other)),
        ] {
            assert_eq!(maker_among(&calls, &"a".into(), at(0)).as_ref(), expected);
        }
    }
}
