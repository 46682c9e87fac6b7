//! The deployed stack: Lambda's SQS pollers and the schedules, around the real function.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    ACCOUNT, AUDIT_TASKS, DEAD_LETTERS, JOURNAL_TABLE, Message, REGION, REQUESTS, SENDER_ID, Sandbox, Signer,
    Variables, queue_url,
};
use crate::function::{Function, Invocation};
use crate::model::optional::AlsoDelete;
use crate::settings::Settings;

/// One of Lambda's execution environments.
#[derive(Default)]
pub struct Environment(Option<(Function, CancellationToken)>);

pub struct Stack {
    pub sandbox: Sandbox,
    pub variables: Variables,
    pub function_arn: String,
    pub timeout: Duration,
    pub batch_size: usize,
    pub window: Duration,
    pub concurrency: usize,
    pub visibility: Duration,
    pub log: Rc<RefCell<Vec<String>>>,
    invocations: Cell<usize>,
    /// Held by whichever instance is filling its batch.
    polling: tokio::sync::Mutex<()>,
}

impl Stack {
    /// As the template deploys it, in delete mode, with the audit on and every further kind allowed.
    pub fn new(sandbox: &Sandbox) -> Self {
        let variables = [
            ("SWEEPER_MODE", "delete".into()),
            ("SWEEPER_QUEUE_URL", queue_url(REQUESTS)),
            ("SWEEPER_DEAD_LETTER_QUEUE_URL", queue_url(DEAD_LETTERS)),
            ("SWEEPER_AUDIT", "true".into()),
            ("SWEEPER_AUDIT_QUEUE_URL", queue_url(AUDIT_TASKS)),
            ("SWEEPER_JOURNAL_TABLE", JOURNAL_TABLE.into()),
            ("SWEEPER_ALSO_DELETE", AlsoDelete::every_word().to_string()),
        ];
        Self {
            sandbox: sandbox.clone(),
            variables: variables.into(),
            function_arn: format!("arn:aws:lambda:{REGION}:{ACCOUNT}:function:cluster-sweeper"),
            timeout: Duration::from_secs(300),
            batch_size: 50,
            window: Duration::from_secs(5),
            concurrency: 2,
            visibility: Duration::from_secs(900),
            log: Rc::default(),
            invocations: Cell::new(0),
            polling: Default::default(),
        }
    }

    /// Returns the message's id.
    pub fn send(&self, body: impl ToString) -> String {
        self.sandbox.world().send(REQUESTS, &body.to_string()).id.clone()
    }

    /// Every report that was logged, with its message's id.
    pub fn reports(&self) -> Vec<(String, Value)> {
        let log = self.log.borrow();
        let lines =
            log.iter().filter(|line| line.contains(r#""report":"#)).filter_map(|line| line.parse::<Value>().ok());
        lines.map(|mut line| (line["messageId"].as_str().unwrap_or_default().into(), line["report"].take())).collect()
    }

    /// # Panics
    /// If a setting is bad, or the function misses its deadline.
    pub async fn invoke(&self, instance: &mut Environment, event: Value) -> Result<Value, String> {
        let (function, alive) = instance.0.get_or_insert_with(|| self.cold_start());
        let request_id = format!("invocation-{}", self.invocations.replace(self.invocations.get() + 1));
        let invocation = Invocation { request_id: &request_id, function_arn: &self.function_arn, time: self.timeout };
        // The function's future is boxed, or those of its callers would be too deep for the compiler.
        let running = timeout(self.timeout, Box::pin(function.invoke(event, &invocation)));
        let answer = alive.run_until_cancelled(running).await;
        instance.0.take_if(|_| answer.is_none());
        answer.ok_or("the function crashed")?.expect("the function missed its deadline")
    }

    fn cold_start(&self) -> (Function, CancellationToken) {
        let settings = Settings::read(|name| self.variables.get(name).cloned()).expect("valid settings");
        let (alive, log) = (CancellationToken::new(), self.log.clone());
        let signer = Signer::Function(Arc::new(self.variables.clone()));
        let cloud = self.sandbox.cloud(signer, settings.api_budget_percent, alive.clone());
        (Function::new(settings, cloud, move |line| log.borrow_mut().push(line)).expect("a region"), alive)
    }

    pub async fn run_schedule(&self) -> Result<Value, String> {
        self.invoke(&mut Environment::default(), json!({ "source": "aws.events", "detail-type": "Scheduled Event" }))
            .await
    }

    /// Hands over a batch of requests, and deletes the messages that the answer does not list.
    pub async fn hand_over(&self, instance: &mut Environment, batch: &[Message]) {
        self.hand_over_from(REQUESTS, instance, batch).await;
    }

    async fn hand_over_from(&self, queue: &str, instance: &mut Environment, batch: &[Message]) {
        let Ok(answer) = self.invoke(instance, Self::event_from(queue, batch)).await else { return };
        let failures = answer["batchItemFailures"].as_array().expect("a batch response");
        for message in batch.iter().filter(|message| !failures.iter().any(|f| f["itemIdentifier"] == message.id)) {
            self.sandbox.world().acknowledge(queue, &message.receipt());
        }
    }

    /// Runs a whole audit. The requests that it makes stay in their queue.
    pub async fn audit(&self) -> Result<(), String> {
        self.start_audit().await?;
        self.drain_audit().await;
        Ok(())
    }

    pub async fn start_audit(&self) -> Result<Value, String> {
        self.invoke(&mut Environment::default(), json!({ "task": "audit" })).await
    }

    /// Hands over the audit's tasks one at a time, until their queue is empty.
    pub async fn drain_audit(&self) {
        let poll = |_| async {
            let mut instance = Environment::default();
            while !self.sandbox.world().queue(AUDIT_TASKS).is_empty() {
                let batch = self.sandbox.world().receive(AUDIT_TASKS, 1, self.visibility);
                match batch.is_empty() {
                    true => sleep(Duration::from_millis(500)).await,
                    false => self.hand_over_from(AUDIT_TASKS, &mut instance, &batch).await,
                }
            }
        };
        join_all((0..self.concurrency).map(poll)).await;
    }

    /// Waits for the next batch and hands it over. Returns false if the queue is empty.
    pub async fn deliver(&self, instance: &mut Environment) -> bool {
        let turn = self.polling.lock().await;
        let mut window_ends = None;
        loop {
            let Some(visible) = self.count_visible() else { return false };
            let tick = Instant::now() + Duration::from_millis(500);
            if visible == 0 {
                // Another instance may change a message's visibility meanwhile.
                sleep_until(tick).await;
                continue;
            }
            let ends = *window_ends.get_or_insert(Instant::now() + self.window);
            if visible >= self.batch_size || ends <= Instant::now() {
                break;
            }
            sleep_until(tick.min(ends)).await;
        }
        let batch = self.sandbox.world().receive(REQUESTS, self.batch_size, self.visibility);
        drop(turn);
        if !batch.is_empty() {
            self.hand_over(instance, &batch).await;
        }
        true
    }

    fn count_visible(&self) -> Option<usize> {
        let mut world = self.sandbox.world();
        let queue = world.queue(REQUESTS);
        (!queue.is_empty()).then(|| queue.iter().filter(|message| message.is_visible()).count())
    }

    /// Polls until the queue is empty and no more is `expected`.
    pub async fn run_while(&self, expected: impl Fn() -> bool) {
        let poll = |_| async {
            let mut instance = Environment::default();
            loop {
                match self.deliver(&mut instance).await {
                    true => {}
                    false if expected() => sleep(Duration::from_millis(500)).await,
                    false => return,
                }
            }
        };
        join_all((0..self.concurrency).map(poll)).await;
    }

    pub async fn drain(&self) {
        self.run_while(|| false).await;
    }

    pub fn event(batch: &[Message]) -> Value {
        Self::event_from(REQUESTS, batch)
    }

    pub fn event_from(queue: &str, batch: &[Message]) -> Value {
        let record = |message: &Message| {
            let typed =
                |(name, value): (&String, _)| (name.clone(), json!({ "dataType": "String", "stringValue": value }));
            json!({
                "messageId": message.id, "receiptHandle": message.receipt(), "body": message.body, "eventSource": "aws:sqs",
                "eventSourceARN": format!("arn:aws:sqs:{REGION}:{ACCOUNT}:{queue}"),
                "messageAttributes": message.attributes.iter().map(typed).collect::<Map<_, _>>(),
                "attributes": {
                    "SentTimestamp": message.sent.as_millisecond().to_string(),
                    "ApproximateReceiveCount": message.receives.to_string(),
                    "SenderId": SENDER_ID,
                },
            })
        };
        json!({ "Records": batch.iter().map(record).collect::<Value>() })
    }
}
