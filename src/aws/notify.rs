//! The calls that tell others: Step Functions, EventBridge and SNS.

use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use aws_sdk_sns::types::Subscription;
use futures::FutureExt;

use super::{Aws, AwsError, Result, all_pages, client, required, unless_gone};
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
const LIST_SUBSCRIPTIONS: Call = Call::unpaced("sns:ListSubscriptionsByTopic", Purpose::Read, TOPIC_ERRORS);

impl Aws {
    pub async fn publish_to_topic(&self, topic_arn: &str, subject: &str, message: &str) -> Result<()> {
        let request = client!(self, aws_sdk_sns, Xml).publish().topic_arn(topic_arn).subject(subject).message(message);
        required(&PUBLISH, self.call(&PUBLISH, || request.clone().send()).await?.message_id).map(drop)
    }

    /// How many of the topic's subscriptions have been confirmed. `None` if there is no such topic.
    pub async fn confirmed_subscriptions(&self, topic_arn: &str) -> Result<Option<usize>> {
        let request = client!(self, aws_sdk_sns, Xml).list_subscriptions_by_topic().topic_arn(topic_arn);
        let listing = all_pages(&LIST_SUBSCRIPTIONS, async |token| {
            let page = self.call(&LIST_SUBSCRIPTIONS, || request.clone().set_next_token(token.clone()).send()).await?;
            Ok((required(&LIST_SUBSCRIPTIONS, page.subscriptions)?, page.next_token))
        });
        // In place of any other subscription's ARN, SNS gives a word such as `PendingConfirmation`.
        let is_confirmed = |each: &&Subscription| each.subscription_arn().is_some_and(|arn| arn.starts_with("arn:"));
        Ok(unless_gone(listing.await)?.map(|subscriptions| subscriptions.iter().filter(is_confirmed).count()))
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
