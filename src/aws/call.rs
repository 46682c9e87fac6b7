//! The one loop that paces, calls and retries.

use std::cell::Cell;
use std::collections::HashSet;
use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::time::Duration;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::Instant;
use tracing::debug;
use tracing::field::display;

use super::clients::Clients;
use super::pace::Pacer;
use super::{AwsError, Result};
use crate::model::RegionName;
use crate::model::call::{Bucket, Call, Cause, Purpose};
use crate::plan::freshness::Change;
use crate::time::Deadline;

const ATTEMPTS: u32 = 4;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(20);
const BACK_OFF: Duration = Duration::from_millis(100);
const BACK_OFF_WHEN_THROTTLED: Duration = Duration::from_millis(400);
/// Each call in flight takes a socket, and Lambda allows 1,024 open files.
const MAX_CALLS_IN_FLIGHT: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub calls: u64,
    pub throttles: u64,
}

/// What all the calls of a process have in common.
pub(super) struct Traffic {
    pub usage: Cell<Usage>,
    sockets: Semaphore,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { usage: Cell::default(), sockets: Semaphore::new(MAX_CALLS_IN_FLIGHT) }
    }
}

/// One account and region, until a deadline.
#[derive(Clone)]
pub struct Aws {
    clients: Rc<Clients>,
    pacer: Pacer,
    traffic: Rc<Traffic>,
    deadline: Deadline,
    /// No attempt starts after this, though one in flight may finish.
    last_start: Deadline,
    /// Where one request's calls wait, so that only one of them at a time stands in the pacer's line.
    own_line: Option<Rc<Mutex<()>>>,
    /// How many of the pacer's tokens each call takes.
    tokens_per_call: u32,
    may_change: bool,
    /// Set once an attempt at a change has got no answer that shows what came of it.
    is_in_doubt: Rc<Cell<bool>>,
}

impl Aws {
    pub(super) fn new(clients: Rc<Clients>, pacer: Pacer, traffic: Rc<Traffic>, deadline: &Deadline) -> Self {
        let (deadline, last_start) = (deadline.clone(), deadline.clone());
        Self {
            clients,
            pacer,
            traffic,
            deadline,
            last_start,
            own_line: None,
            tokens_per_call: 1,
            may_change: false,
            is_in_doubt: Rc::default(),
        }
    }

    pub fn clients(&self) -> &Clients {
        &self.clients
    }

    pub fn region(&self) -> RegionName {
        self.clients.region().into()
    }

    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    /// Whether it is too late to start another attempt.
    pub fn is_late(&self) -> bool {
        self.last_start.left().is_zero()
    }

    /// A handle for one request. Requests then take turns at the rate limits, however many calls each has waiting.
    pub fn for_one_request(&self) -> Self {
        Self { own_line: Some(Rc::default()), ..self.clone() }
    }

    /// A handle that uses half of our share of the rate limits, for work that runs beside the sweeps.
    pub fn at_half_pace(&self) -> Self {
        Self { tokens_per_call: 2, ..self.clone() }
    }

    /// A handle whose calls take no longer than `time` from now.
    pub fn within(&self, time: Duration) -> Self {
        let end = Instant::now() + time;
        let (deadline, last_start) = (self.deadline.no_later_than(end), self.last_start.no_later_than(end));
        Self { deadline, last_start, ..self.clone() }
    }

    /// A handle whose calls take no more than this share of the time that is left.
    pub fn within_share(&self, share: f64) -> Self {
        self.within(self.deadline.left().mul_f64(share))
    }

    /// The only kind of handle that can change a resource, and only for as long as `change` is justified.
    pub fn for_change(&self, change: &Change) -> Self {
        let last_start = self.last_start.no_later_than(change.not_after());
        Self { last_start, may_change: true, is_in_doubt: Rc::default(), ..self.clone() }
    }

    /// For a handle from `for_change`: whether an attempt that seemed to fail may have worked.
    pub fn is_in_doubt(&self) -> bool {
        self.is_in_doubt.get()
    }

    /// How many calls the bucket admits in `time`, if it starts full.
    pub fn allowance(&self, bucket: &Bucket, time: Duration) -> usize {
        self.pacer.allowance(bucket, time)
    }

    pub async fn call<T, E, F>(&self, call: &Call, send: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = std::result::Result<T, SdkError<E, HttpResponse>>>,
        E: ProvideErrorMetadata + Error + 'static,
    {
        let attempt = || send().map(|result| result.map_err(|error| AwsError::from_sdk(call, &error))).boxed_local();
        self.repeat(call, &attempt).await
    }

    /// Like `call`, for an attempt that is more than one request to the SDK.
    pub async fn repeat<'a, T>(&self, call: &Call, attempt: &dyn Fn() -> LocalBoxFuture<'a, Result<T>>) -> Result<T> {
        assert!(self.may_change || call.purpose != Purpose::Change, "{} needs a justified change", call.action);
        let (action, region) = (call.action, self.clients.region());
        let mut error = AwsError::late(call);
        for attempts_made in 0..ATTEMPTS {
            let queued = Instant::now();
            let pause = back_off(attempts_made, error.cause);
            let Some(_socket) = self.last_start.allow(self.wait_for_turn(call, pause)).await else {
                debug!(call = action, region, waited_ms = millis_since(queued), "not sent, since its time ran out");
                break;
            };
            let (waited_ms, sent) = (millis_since(queued), Instant::now());
            let result = self.attempt_once(call, attempt()).await;
            let (attempt, took_ms, why) = (attempts_made + 1, millis_since(sent), result.as_ref().err().map(display));
            debug!(call = action, region, attempt, waited_ms, took_ms, why, "{}", outcome(&result));
            error = match result {
                Ok(output) => return Ok(output),
                Err(error) => error,
            };
            self.note_failure(call, error.cause);
            if !error.is_worth_repeating() {
                break;
            }
        }
        Err(error)
    }

    async fn wait_for_turn(&self, call: &Call, pause: Duration) -> SemaphorePermit<'_> {
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        if let Some(bucket) = call.bucket {
            let _first_of_our_own = match &self.own_line {
                Some(line) => Some(line.lock().await),
                None => None,
            };
            for _ in 0..self.tokens_per_call {
                self.pacer.admit(bucket).await;
            }
        }
        self.traffic.sockets.acquire().await.expect("the semaphore is never closed")
    }

    /// Counts an attempt, and waits for its answer.
    async fn attempt_once<T>(&self, call: &Call, attempt: LocalBoxFuture<'_, Result<T>>) -> Result<T> {
        self.traffic.usage.update(|usage| Usage { calls: usage.calls + 1, ..usage });
        let limit = self.deadline.at.min(Instant::now() + ATTEMPT_TIMEOUT);
        let answer = tokio::time::timeout_at(limit, AssertUnwindSafe(attempt).catch_unwind());
        // When stopped, we wait to learn what a change or a message did, but not for a read.
        let answer = match call.purpose {
            Purpose::Read => self.deadline.stop.run_until_cancelled(answer).await,
            Purpose::Message | Purpose::Restore | Purpose::Change => Some(answer.await),
        };
        match answer {
            Some(Ok(Ok(result))) => result,
            Some(Ok(Err(_panic))) => Err(AwsError::new(call, Cause::Panicked, "panicked")),
            Some(Err(_)) if limit < self.deadline.at => {
                Err(AwsError::new(call, Cause::Transient, "got no answer in time"))
            }
            // The call is not to blame for our own deadline.
            Some(Err(_)) | None => Err(AwsError::new(call, Cause::Late, "was still under way when time ran out")),
        }
    }

    fn note_failure(&self, call: &Call, cause: Cause) {
        if call.purpose == Purpose::Change && matches!(cause, Cause::Transient | Cause::Late | Cause::Panicked) {
            self.is_in_doubt.set(true);
        }
        if cause == Cause::Throttled {
            self.traffic.usage.update(|usage| Usage { throttles: usage.throttles + 1, ..usage });
            if let Some(bucket) = call.bucket {
                self.pacer.empty(bucket);
            }
        }
        // A session that was revoked, or whose role was made anew, is denied and does not say why.
        if matches!(cause, Cause::Expired | Cause::Denied) {
            self.clients.distrust_session();
        }
    }
}

fn outcome<T>(result: &Result<T>) -> &'static str {
    match result.as_ref().map_err(|error| error.cause) {
        Ok(_) => "answered",
        Err(Cause::Throttled) => "throttled",
        Err(Cause::Gone) => "not found",
        Err(_) => "failed",
    }
}

fn millis_since(instant: Instant) -> u64 {
    instant.elapsed().as_millis() as u64
}

fn back_off(attempts_made: u32, cause: Cause) -> Duration {
    if attempts_made == 0 {
        return Duration::ZERO;
    }
    let base = if cause == Cause::Throttled { BACK_OFF_WHEN_THROTTLED } else { BACK_OFF };
    (base * 2u32.pow(attempts_made)).mul_f64(0.5 + fastrand::f64() / 2.0)
}

/// Follows a listing to its end. A page gives its items and the next one's token.
pub async fn all_pages<T>(
    call: &Call,
    page: impl AsyncFn(Option<String>) -> Result<(Vec<T>, Option<String>)>,
) -> Result<Vec<T>> {
    let (mut items, mut token, mut seen_tokens) = (Vec::new(), None, HashSet::new());
    loop {
        let (more, next) = page(token).await?;
        items.extend(more);
        let Some(next) = next.filter(|next| !next.is_empty()) else { return Ok(items) };
        if !seen_tokens.insert(next.clone()) {
            return Err(AwsError::new(call, Cause::Transient, "repeated a page token, so its listing would never end"));
        }
        token = Some(next);
    }
}
