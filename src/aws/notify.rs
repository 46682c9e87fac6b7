//! The calls that tell others: Step Functions, EventBridge and SNS.

use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use futures::FutureExt;

use super::{Aws, AwsError, Result, client, required, unless_gone};
use crate::model::call::{Call, Cause, Purpose};

const EVENT_SOURCE: &str = "cluster-sweeper";
const EVENT_TYPE: &str = "Cluster Sweep Finished";

/// `TaskTimedOut` is also the answer for a task that has been answered already.
const TASK_HAS_ENDED: &[(&str, Cause)] = &[("TaskDoesNotExist", Cause::Gone), ("TaskTimedOut", Cause::Gone)];
const SEND_TASK_SUCCESS: Call = Call::unpaced("states:SendTaskSuccess", Purpose::Message, TASK_HAS_ENDED);
const SEND_TASK_FAILURE: Call = Call::unpaced("states:SendTaskFailure", Purpose::Message, TASK_HAS_ENDED);
const PUT_EVENTS: Call = Call::unpaced("events:PutEvents", Purpose::Message, &[]);
const TOPIC_ERRORS: &[(&str, Cause)] = &[("NotFound", Cause::Gone), ("AuthorizationError", Cause::Denied)];
const PUBLISH: Call = Call::unpaced("sns:Publish", Purpose::Message, TOPIC_ERRORS);
const GET_TOPIC_ATTRIBUTES: Call = Call::unpaced("sns:GetTopicAttributes", Purpose::Read, TOPIC_ERRORS);

pub struct Topic {
    pub confirmed_subscriptions: usize,
    /// The KMS key with which it is encrypted, as its owner named that.
    pub key: Option<String>,
}

impl Aws {
    pub async fn publish_to_topic(&self, topic_arn: &str, subject: &str, message: &str) -> Result<()> {
        let request = client!(self, aws_sdk_sns, Xml).publish().topic_arn(topic_arn).subject(subject).message(message);
        required(&PUBLISH, self.call(&PUBLISH, || request.clone().send()).await?.message_id).map(drop)
    }

    /// `None` if there is no such topic.
    pub async fn topic(&self, arn: &str) -> Result<Option<Topic>> {
        let request = client!(self, aws_sdk_sns, Xml).get_topic_attributes().topic_arn(arn);
        let Some(output) = unless_gone(self.call(&GET_TOPIC_ATTRIBUTES, || request.clone().send()).await)? else {
            return Ok(None);
        };
        let mut attributes = output.attributes.unwrap_or_default();
        let confirmed = attributes.get("SubscriptionsConfirmed").and_then(|count| count.parse().ok());
        Ok(Some(Topic {
            confirmed_subscriptions: required(&GET_TOPIC_ATTRIBUTES, confirmed)?,
            key: attributes.remove("KmsMasterKeyId"),
        }))
    }

    pub async fn succeed_task(&self, token: &str, output: &str) -> Result<()> {
        let send = || client!(self, aws_sdk_sfn, Json).send_task_success().task_token(token).output(output).send();
        self.call(&SEND_TASK_SUCCESS, send).await.map(drop)
    }

    pub async fn fail_task(&self, token: &str, error: &str, cause: &str) -> Result<()> {
        let send =
            || client!(self, aws_sdk_sfn, Json).send_task_failure().task_token(token).error(error).cause(cause).send();
        self.call(&SEND_TASK_FAILURE, send).await.map(drop)
    }

    pub async fn publish_to_bus(&self, bus: &str, detail: &str) -> Result<()> {
        let entry = PutEventsRequestEntry::builder().event_bus_name(bus).source(EVENT_SOURCE).detail_type(EVENT_TYPE);
        let entry = entry.detail(detail).build();
        let attempt = || async {
            let sent = self.eventbridge().put_events().entries(entry.clone()).send().await;
            let output = sent.map_err(|error| AwsError::from_sdk(&PUT_EVENTS, &error))?;
            // The call succeeds even when its entries fail.
            let result = required(&PUT_EVENTS, output.entries().first())?;
            match result.error_code() {
                Some(code) => {
                    Err(AwsError::from_code(&PUT_EVENTS, code, result.error_message().unwrap_or_default(), 400))
                }
                None => Ok(()),
            }
        };
        self.repeat(&PUT_EVENTS, &|| attempt().boxed_local()).await
    }
}
