//! CloudTrail's event history of one account and region: what is in it, and how `LookupEvents` gives it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::api::{Answer, Refusal};
use super::{Account, Request};

/// Who deletes the ready-made clusters.
pub const DELETER: &str = "arn:aws:sts::123456789012:assumed-role/teardown/run-42";
pub const CONTROLLERS_AGENT: &str = "elbv2.k8s.aws/v2.13.0 aws-sdk-go-v2/1.36.3";
pub const TERRAFORMS_AGENT: &str = "APN/1.0 HashiCorp/1.0 Terraform/1.9.0 terraform-provider-aws/6.0.0";

const RETENTION: SignedDuration = SignedDuration::from_hours(90 * 24);
const LARGEST_PAGE: u64 = 50;

#[derive(Default)]
pub struct EventHistory {
    /// How long a record takes to appear.
    pub delay: Duration,
    /// Each with its time and its event's name, in the order in which they were added.
    records: Vec<(Timestamp, String, String)>,
}

impl EventHistory {
    /// `record` has an `eventTime` and an `eventName`.
    pub fn add(&mut self, record: &Value) {
        let at = record["eventTime"].as_str().and_then(|time| time.parse().ok()).expect("the record has a time");
        self.add_text(at, record["eventName"].as_str().unwrap_or_default(), &record.to_string());
    }

    /// `text` need not be a record.
    pub fn add_text(&mut self, at: Timestamp, event_name: &str, text: &str) {
        self.records.push((to_the_second(at), event_name.into(), text.into()));
    }

    /// The newest come first. Calls that failed are among them, and so are other services' calls of the same name.
    pub(super) fn look_up(&self, request: &Request, now: Timestamp) -> Answer {
        let Request { params, .. } = request;
        let time = |name: &str| params[name].as_f64().and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
        let (start, end) = (time("StartTime").unwrap_or(Timestamp::MIN), time("EndTime").unwrap_or(Timestamp::MAX));
        let size = params["MaxResults"].as_u64().unwrap_or(LARGEST_PAGE);
        let event_name = match params["LookupAttributes"].as_array().map(Vec::as_slice) {
            Some([only]) if only["AttributeKey"] == "EventName" => &only["AttributeValue"],
            _ => return Err(Refusal("InvalidLookupAttributesException")),
        };
        if start > end {
            return Err(Refusal("InvalidTimeRangeException"));
        }
        if !(1..=LARGEST_PAGE).contains(&size) {
            return Err(Refusal("InvalidMaxResultsException"));
        }
        let shown = start.max(now - RETENTION)..=end.min(now - self.delay);
        let mut found: Vec<_> =
            self.records.iter().filter(|(at, name, _)| shown.contains(at) && event_name == name).collect();
        found.sort_by_key(|(at, ..)| std::cmp::Reverse(*at));
        let first: usize = request.text("NextToken").parse().unwrap_or(0);
        let next = first + size as usize;
        let event = |(at, name, text): &&(Timestamp, String, String)| json!({ "EventName": name, "EventTime": at.as_second(), "CloudTrailEvent": text });
        let events: Value = found.iter().take(next).skip(first).map(event).collect();
        Ok(json!({ "Events": events, "NextToken": (next < found.len()).then(|| next.to_string()) }))
    }
}

fn to_the_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).expect("it is in range")
}

/// CloudTrail's record of a `DeleteCluster` call. It is also the `detail` of the event that EventBridge makes of it.
pub fn deletion_record(cluster: &str, vpc: &str, issuer: &str, at: Timestamp) -> Value {
    json!({
        "eventSource": "eks.amazonaws.com", "eventName": "DeleteCluster", "eventTime": to_the_second(at),
        "userIdentity": { "type": "AssumedRole", "arn": DELETER }, "requestParameters": { "name": cluster },
        "responseElements": { "cluster": {
            "name": cluster, "status": "DELETING", "resourcesVpcConfig": { "vpcId": vpc },
            "identity": { "oidc": { "issuer": issuer } },
        }},
    })
}

impl Account {
    /// Adds the record of the call that made a load balancer.
    pub fn record_creation(&mut self, balancer: &str, caller: &str, user_agent: &str) {
        let made = self.ever(balancer).expect("the load balancer was added");
        let record = json!({
            "eventSource": "elasticloadbalancing.amazonaws.com", "eventName": "CreateLoadBalancer",
            "eventTime": to_the_second(made.created), "userAgent": user_agent,
            "userIdentity": { "arn": format!("arn:aws:iam::{}:role/{caller}", self.number) },
            "requestParameters": { "name": made.name },
            "responseElements": { "loadBalancers": [{ "loadBalancerName": made.name, "loadBalancerArn": made.id }] },
        });
        self.history.add(&record);
    }
}
