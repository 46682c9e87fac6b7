//! An SQS batch: sweep each account and region at once, and settle each message as it concludes.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::AssertUnwindSafe;

use futures::channel::mpsc::unbounded;
use futures::future::{join, join_all};
use futures::stream::{self, FuturesUnordered, LocalBoxStream, select_all};
use futures::{FutureExt, StreamExt};
use itertools::Itertools;
use tracing::debug_span;

use super::incoming::{Incoming, Route};
use super::log::{Figures, Level};
use super::{Function, InvocationContext};
use crate::aws::Aws;
use crate::model::Location;
use crate::model::message::Received;
use crate::model::report::{Report, Status};
use crate::plan::{Conclusion, Ending, Finding};
use crate::settle::{Delivery, SweepMark, decide};
use crate::share::EventHistory;
use crate::sweep::{Event, SweepContext, conclude_unswept, sweep};

const CONCURRENT_SETTLEMENTS: usize = 64;

/// A message, and its position in the batch.
type Numbered<'a> = (usize, &'a Incoming);

/// A message that ends before its first scan, and why.
type Stopped<'a> = (Numbered<'a>, Finding);

/// Each message's position in the batch and its conclusion, in the order in which they end.
type Conclusions<'a> = LocalBoxStream<'a, (usize, Conclusion)>;

/// How far a message has come when it is ready to be settled.
enum Ended<'a> {
    Swept(&'a Location, Box<Conclusion>),
    Unswept(Status, String),
}

impl InvocationContext<'_> {
    /// Returns the ids of the messages that must come back: all but those that were settled for good.
    pub async fn handle_requests(&self, messages: Vec<Received>) -> Vec<String> {
        let batch: Vec<Incoming> =
            messages.into_iter().map(|message| self.function.read(message, self.caller)).collect();
        let (mut endings, mut nameless) = (Vec::new(), Vec::new());
        let mut places: BTreeMap<&Location, Vec<Numbered>> = BTreeMap::new();
        for (index, incoming) in batch.iter().enumerate() {
            match &incoming.route {
                Route::Sweep(location) => places.entry(location).or_default().push((index, incoming)),
                Route::Settle(status, reason) => {
                    endings.push(stream::iter([(index, Ended::Unswept(*status, reason.clone()))]).boxed_local());
                }
                Route::CatchUp(location) => nameless.push((index, incoming, location)),
            }
        }
        for (location, messages) in places {
            endings.push(self.sweep_location(location, messages).flatten_stream().boxed_local());
        }
        // They take turns, and so do not crowd the history, whose rate limit is very low.
        let answer = async |(index, incoming, location)| (index, self.answer_nameless(incoming, location).await);
        endings.push(stream::iter(nameless).then(answer).boxed_local());
        // The queue between the two lets the sweeps go on while settling is slow.
        let (queue, concluded) = unbounded();
        let sweeps = select_all(endings).map(Ok).forward(queue);

        let settlements = concluded.map(|(index, ended)| {
            let settling = AssertUnwindSafe(self.settle(&batch[index], ended)).catch_unwind();
            settling.map(move |done| done.unwrap_or(false).then_some(index))
        });
        let acknowledged = settlements.buffer_unordered(CONCURRENT_SETTLEMENTS).filter_map(std::future::ready);
        let (_, acknowledged) = join(sweeps, acknowledged.collect::<BTreeSet<usize>>()).await;
        let owed = batch.iter().enumerate().filter(|(index, _)| !acknowledged.contains(index));
        owed.map(|(_, incoming)| incoming.message.id.clone()).collect()
    }

    async fn answer_nameless(&self, incoming: &Incoming, location: &Location) -> Ended<'_> {
        let caught_up = self.catch_up_for_an_event(location, incoming.requested_at()).await;
        let (status, reason) =
            caught_up.unwrap_or_else(|finding| (self.status_of(incoming, &finding.clone().into()), finding.reason));
        Ended::Unswept(status, reason)
    }

    /// Yields an ending for each of `messages`, even if the account cannot be reached or its sweep panics.
    async fn sweep_location<'a>(
        &'a self,
        location: &'a Location,
        messages: Vec<Numbered<'a>>,
    ) -> LocalBoxStream<'a, (usize, Ended<'a>)> {
        let conclusions = match self.reach(location).await {
            Ok(aws) => {
                let history = self.event_history(location);
                let (ready, stopped) = self.trace_deletions(&aws, &history, location, messages).await;
                let swept = self.sweep_ready(aws, history, location, ready);
                stream::select(self.conclude_stopped(location, stopped), swept).boxed_local()
            }
            Err(finding) => {
                let stopped = messages.into_iter().map(|message| (message, finding.clone())).collect();
                self.conclude_stopped(location, stopped)
            }
        };
        conclusions.map(|(index, conclusion)| (index, Ended::Swept(location, conclusion.into()))).boxed_local()
    }

    /// Sorts `messages` into those whose sweeps can start and those that must stop.
    async fn trace_deletions<'a>(
        &self,
        aws: &Aws,
        history: &EventHistory,
        location: &Location,
        messages: Vec<Numbered<'a>>,
    ) -> (Vec<Numbered<'a>>, Vec<Stopped<'a>>) {
        let trace = |(_, incoming): &Numbered<'a>| self.trace_deletion(aws, history, location, incoming);
        let traces = join_all(messages.iter().map(trace)).await;
        let traced = messages.into_iter().zip(traces);
        traced.map(|(message, trace)| trace.map(|()| message).map_err(|finding| (message, finding))).partition_result()
    }

    fn sweep_ready<'a>(
        &'a self,
        aws: Aws,
        history: EventHistory,
        location: &Location,
        ready: Vec<Numbered<'a>>,
    ) -> Conclusions<'a> {
        let requests = ready.iter().map(|(_, incoming)| incoming.sweep_request(&self.function.settings)).collect();
        let (function, messages) = (self.function, ready.clone());
        let log_removals = move |position: usize, event: Event| {
            let (_, incoming) = messages[position];
            if let Event::Removing(item) = event {
                function.log.removing(incoming.subject(), item);
            }
        };
        let context = SweepContext {
            aws,
            location: location.clone(),
            journal: self.journal.clone(),
            clock: function.cloud.clock,
            caches: self.caches(location),
            history,
            policy: &function.settings.policy,
            wait: function.settings.wait,
            listener: Box::new(log_removals),
            span: debug_span!("sweep", account = &*location.account, region = &*location.region),
        };
        sweep(context, requests).map(move |(position, conclusion)| (ready[position].0, conclusion)).boxed_local()
    }

    fn conclude_stopped<'a>(&'a self, location: &'a Location, stopped: Vec<Stopped<'a>>) -> Conclusions<'a> {
        let conclusions = FuturesUnordered::new();
        for ((index, incoming), finding) in stopped {
            let request = incoming.sweep_request(&self.function.settings);
            let concluding = conclude_unswept(self.journal.clone(), location, request, finding);
            conclusions.push(concluding.map(move |conclusion| (index, conclusion)));
        }
        conclusions.boxed_local()
    }

    pub fn status_of(&self, incoming: &Incoming, conclusion: &Conclusion) -> Status {
        decide::status(conclusion, incoming.message.receives, self.function.settings.max_receives)
    }

    /// Records how the delivery ended, and returns its report.
    async fn report_on(&self, incoming: &Incoming, location: &Location, conclusion: &mut Conclusion) -> Report {
        if let Err(failure) = self.record_delivery(incoming, location, conclusion).await {
            conclusion.note_unrecorded(failure);
        }
        let mut report = Report::of(conclusion, self.status_of(incoming, conclusion));
        report.warnings.extend(conclusion.warning_about(&incoming.request.keep));
        report
    }

    /// Returns whether the message is acknowledged.
    async fn settle(&self, incoming: &Incoming, ended: Ended<'_>) -> bool {
        let Function { cloud, settings, log, .. } = self.function;
        let (report, faulty, removals) = match ended {
            Ended::Swept(location, mut conclusion) => {
                let report = self.report_on(incoming, location, &mut conclusion).await;
                (report, conclusion.finding.ending == Ending::Fault, conclusion.removals)
            }
            Ended::Unswept(status, reason) => (Report::new(status, reason), false, Vec::new()),
        };
        let (Incoming { message, request, .. }, report) = (incoming, &incoming.addressed(report));
        let origin = incoming.origin(settings);
        log.report(incoming.subject(), report);
        let sweep = origin.as_ref().map(|origin| SweepMark { id: &origin.sweep.id, asked_at: origin.asking.asked_at });
        let settled = self.settler().settle(&Delivery { message, request, report, faulty, sweep }).await;
        for trouble in &settled.troubles {
            log.say(Level::Warn, incoming.subject(), trouble);
        }
        let stays_open = self.open_until(incoming, report.status).is_some();
        let figures = Figures {
            status: report.status,
            settled: &settled,
            removals: &removals,
            requested_at: incoming.requested_at(),
            queued_at: message.sent,
            open_since: origin.as_ref().filter(|_| stays_open).map(|origin| origin.asking.asked_at),
        };
        log.request_metrics(incoming.subject(), &figures, cloud.take_usage());
        settled.acknowledged
    }
}
