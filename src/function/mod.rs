//! The Lambda function: one event in, one answer out.

mod audit;
mod batch;
mod catch_up;
mod deletion;
mod hourly;
mod incoming;
mod journaling;
mod log;
mod reach;
mod runtime;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::FutureExt;
use serde_json::{Value, json};

use crate::aws::{Caller, Cloud};
use crate::journal::Journal;
use crate::kinds::Caches;
use crate::model::ids::Arn;
use crate::model::message::Received;
use crate::model::{Location, RegionName};
use crate::settings::Settings;
use crate::settle::settler::Settler;
use crate::share::EventHistory;
use crate::time::Deadline;
use audit::Auditor;
use log::{Level, Log, Subject};
pub use runtime::run;

const RETRY_DEAD_LETTERS: &str = "retry-dead-letters";
const AUDIT: &str = "audit";

/// What lives from one invocation to the next.
pub struct Function {
    settings: Settings,
    cloud: Cloud,
    region: RegionName,
    log: Log,
    caller: OnceCell<Caller>,
    caches: RefCell<HashMap<Location, Caches>>,
}

/// What Lambda says about one invocation.
pub struct Invocation<'a> {
    pub request_id: &'a str,
    pub function_arn: &'a str,
    /// Until Lambda stops the function.
    pub time: Duration,
}

/// What all the work of one invocation has in common.
struct InvocationContext<'a> {
    function: &'a Function,
    caller: &'a Caller,
    time: &'a Deadlines,
    journal: Journal<'a>,
    /// For the member role.
    session_name: String,
}

impl InvocationContext<'_> {
    /// The stack's own account and region.
    fn home(&self) -> Location {
        Location { account: self.caller.account.clone(), region: self.function.region.clone() }
    }

    fn caches(&self, location: &Location) -> Caches {
        self.function.caches.borrow_mut().entry(location.clone()).or_default().clone()
    }

    fn event_history(&self, location: &Location) -> EventHistory {
        EventHistory::new(self.function.cloud.clock, &self.caches(location).history)
    }

    fn settler(&self) -> Settler<'_> {
        let Function { cloud, settings, region, .. } = self.function;
        Settler { cloud, settings, account: &self.caller.account, region, deadline: &self.time.settling }
    }
}

struct Deadlines {
    work: Deadline,
    settling: Deadline,
}

impl Deadlines {
    fn within(time: Duration) -> Self {
        let reserve = (time / 4).min(Duration::from_secs(10));
        // The last fifth of the reserve is for handing in the answer.
        Self { work: Deadline::after(time - reserve), settling: Deadline::after(time - reserve / 5) }
    }
}

/// The task that a schedule asks for in its input. A schedule without an input asks for the hourly retry.
fn scheduled_task(event: &Value) -> Option<&str> {
    let has_no_input = event["source"] == "aws.events" && event["detail-type"] == "Scheduled Event";
    if has_no_input { Some(RETRY_DEAD_LETTERS) } else { event["task"].as_str() }
}

impl Function {
    /// `write_line` receives the log.
    pub fn new(settings: Settings, cloud: Cloud, write_line: impl Fn(String) + 'static) -> Result<Self, String> {
        let region = cloud.region().ok_or("AWS_REGION: it is not set")?;
        let log = Log::new(write_line, cloud.clock, settings.function_name.clone());
        Ok(Self { settings, cloud, region, log, caller: OnceCell::new(), caches: RefCell::default() })
    }

    /// An error fails the whole invocation, so that nothing is acknowledged. It is logged too.
    pub async fn invoke(&self, event: Value, invocation: &Invocation<'_>) -> Result<Value, String> {
        self.log.begin(invocation.request_id);
        let answer = AssertUnwindSafe(self.answer(event, invocation)).catch_unwind().await;
        self.cloud.tidy();
        self.caches.borrow_mut().retain(|_, caches| caches.is_worth_keeping(self.cloud.clock.now()));
        let answer = answer.unwrap_or_else(|_| Err("the function panicked".into()));
        answer.inspect_err(|error| self.log.say(Level::Error, Subject::default(), error))
    }

    async fn answer(&self, event: Value, invocation: &Invocation<'_>) -> Result<Value, String> {
        let deadlines = Deadlines::within(invocation.time);
        match scheduled_task(&event) {
            Some(RETRY_DEAD_LETTERS) => {
                let moved = self.context(invocation, &deadlines).await?.hourly_pass().await?;
                Ok(json!({ "retried": moved }))
            }
            Some(AUDIT) => {
                let looks = Auditor::new(&self.context(invocation, &deadlines).await?)?.start().await?;
                Ok(json!({ "looks": looks }))
            }
            Some(_) => Err(format!("the event's task is unknown: this version has {RETRY_DEAD_LETTERS} and {AUDIT}")),
            None => self.answer_batch(event, invocation, &deadlines).await,
        }
    }

    async fn answer_batch(&self, event: Value, invocation: &Invocation<'_>, time: &Deadlines) -> Result<Value, String> {
        let not_sqs = "the event is neither an SQS batch nor a schedule's; see events/ for samples";
        // The parser's message could quote a body, and with it a task token.
        let event: SqsEvent = serde_json::from_value(event).map_err(|_| not_sqs)?;
        let is_the_audits = event.records.first().is_some_and(|record| self.is_from_the_audits_queue(record));
        let messages = event.records.into_iter().map(|record| self.received(record)).collect::<Result<Vec<_>, _>>()?;
        let context = self.context(invocation, time).await?;
        let owed = match is_the_audits {
            true => Auditor::new(&context)?.handle_tasks(messages).await?,
            false => context.handle_requests(messages).await,
        };
        let mut response = SqsBatchResponse::default();
        response.set_failures(owed);
        Ok(json!(response))
    }

    /// The queue decides what a message is. Its body never does, since its sender wrote that.
    fn is_from_the_audits_queue(&self, record: &SqsMessage) -> bool {
        let source = record.event_source_arn.as_deref().and_then(Arn::parse);
        let audits_name = self.settings.audit_queue_url.as_deref().and_then(|url| url.rsplit('/').next());
        source.is_some_and(|source| Some(source.resource) == audits_name)
    }

    async fn context<'a>(
        &'a self,
        invocation: &Invocation<'_>,
        time: &'a Deadlines,
    ) -> Result<InvocationContext<'a>, String> {
        Ok(InvocationContext {
            function: self,
            caller: self.caller(invocation.function_arn, &time.work).await?,
            time,
            journal: self.journal(invocation.request_id, time),
            session_name: self.session_name(invocation.request_id),
        })
    }

    fn received(&self, record: SqsMessage) -> Result<Received, String> {
        let attributes = record.message_attributes.into_iter();
        let message = Received {
            id: record
                .message_id
                .filter(|id| !id.is_empty())
                .ok_or("a record has no messageId, so it cannot be failed")?,
            receipt: record.receipt_handle.unwrap_or_default(),
            body: record.body.unwrap_or_default(),
            attributes: attributes.filter_map(|(name, value)| Some((name, value.string_value?))).collect(),
            sender_id: record.attributes.get("SenderId").filter(|id| !id.is_empty()).cloned(),
            ..Received::default()
        };
        let (sent, receives) =
            (record.attributes.get("SentTimestamp"), record.attributes.get("ApproximateReceiveCount"));
        Ok(message.with_history(sent, receives, self.cloud.clock.now()))
    }

    async fn caller(&self, function_arn: &str, deadline: &Deadline) -> Result<&Caller, String> {
        if let Some(caller) = self.caller.get() {
            return Ok(caller);
        }
        let caller = match Caller::from_arn(function_arn).filter(|_| !self.settings.runs_locally) {
            Some(caller) => caller,
            None => self
                .cloud
                .own_account(&self.region, deadline)
                .caller()
                .await
                .map(|(caller, _)| caller)
                .map_err(|error| error.to_string())?,
        };
        Ok(self.caller.get_or_init(|| caller))
    }
}
