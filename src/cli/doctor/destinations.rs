//! Whether reports, notices and alarms have anywhere to go. Pure.

use super::check::Diagnosis;
use crate::aws::Topic;
use crate::aws::eventbridge::EventBus;
use crate::model::ids::Arn;

/// The key that AWS manages for SNS. Its policy cannot be changed to admit another service.
const AWS_MANAGED_KEY: &str = "alias/aws/sns";

pub fn event_bus(name: &str, found: Option<EventBus>) -> Diagnosis {
    match found {
        Some(_) => Diagnosis::ok(format!("{name} exists")),
        None => Diagnosis::fault(
            format!("there is no bus {name}, and EventBridge drops the reports without an error"),
            "Create the bus, or correct the stack's EventBus.",
        ),
    }
}

/// `parameter` is the stack's, for this topic.
pub fn topic(arn: &str, parameter: &str, found: Option<Topic>) -> Diagnosis {
    match found.map(|topic| topic.confirmed_subscriptions) {
        None => Diagnosis::fault(format!("there is no topic {arn}"), format!("Correct the stack's {parameter}.")),
        Some(0) => Diagnosis::fault(
            format!("{arn} has no confirmed subscription, so it tells nobody"),
            "Subscribe to it. An email address has to follow the link that SNS sends it.",
        ),
        Some(_) => Diagnosis::ok(format!("{arn} has a subscriber")),
    }
}

/// Like `topic`, with what CloudWatch needs of one besides. `region` is that of the alarms.
pub fn alarms_topic(arn: &str, parameter: &str, found: Option<Topic>, region: &str) -> Diagnosis {
    if Arn::parse(arn).is_some_and(|parts| parts.region != region) {
        let finding = format!("{arn} is not in {region}, and an alarm can reach only a topic of its own region");
        return Diagnosis::fault(finding, format!("Give the stack's {parameter} a topic in {region}."));
    }
    if found.as_ref().and_then(|topic| topic.key.as_deref()).is_some_and(|key| key.ends_with(AWS_MANAGED_KEY)) {
        let finding =
            format!("{arn} is encrypted with {AWS_MANAGED_KEY}, which CloudWatch cannot use, so every alarm is lost");
        return Diagnosis::fault(finding, "Encrypt it with a key of your own that cloudwatch.amazonaws.com may use.");
    }
    topic(arn, parameter, found)
}
