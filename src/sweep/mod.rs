//! One delivery's work in one account and region. It names no kind of resource.
//!
//! Each cluster is swept by a task of its own, which observes, decides and acts until nothing more can be done for it.
//! The tasks share their reads and take turns at the rate limits, through `share`.

mod deletion;
mod job;
mod journaling;
mod next;
mod retries;
mod task;
mod wave;

use std::rc::Rc;
use std::time::Duration;

use futures::stream::{self, select_all};
use futures::{Stream, StreamExt};
use jiff::Timestamp;
use tracing::{Instrument, Span};

use crate::aws::Aws;
use crate::journal::{Journal, Origin, Recorder};
use crate::kinds::Caches;
use crate::kinds::family::Readers;
use crate::model::Location;
use crate::plan::{Conclusion, Finding, Item, Plan, Policy, SweepSpec, SweepState};
use crate::share::{Batch, EventHistory, Proofs, Turns};
use crate::time::Clock;

#[derive(Clone, Debug)]
pub struct SweepRequest {
    pub spec: SweepSpec,
    /// What the caller knows already.
    pub state: SweepState,
    pub dry_run: bool,
    pub requested_at: Timestamp,
    /// The plan with which an earlier sweep of this request ended, where the caller still has it.
    pub earlier: Plan,
    /// `None` if the journal is only to be read.
    pub origin: Option<Origin>,
}

/// Something that happens during a sweep, and that someone may want to know of at once.
pub enum Event<'a> {
    /// Told before the call is made.
    Removing(&'a Item),
    Removed(&'a Item),
    /// A pause, with its reason.
    Waiting(&'a str),
}

pub struct SweepContext<'a> {
    pub aws: Aws,
    pub location: Location,
    pub journal: Journal<'a>,
    pub clock: Clock,
    pub caches: Caches,
    pub history: EventHistory,
    pub policy: &'a Policy,
    /// How long all of one request's pauses together may take.
    pub wait: Duration,
    /// Hears of each event, with the position of the request that it belongs to.
    pub listener: Box<dyn Fn(usize, Event) + 'a>,
    /// The diagnostics are written within it.
    pub span: Span,
}

/// What all the tasks of a sweep have in common.
struct Shared<'a> {
    context: SweepContext<'a>,
    batch: Batch,
    readers: Readers,
    proofs: Proofs,
    turns: Turns,
}

/// Sweeps for all the requests at once, and yields each one's position and conclusion as soon as it has ended.
///
/// Every request gets exactly one conclusion, whatever fails or panics, and gets it by the deadline of `context.aws`,
/// plus the time that the journal takes. The work goes on only while the stream is polled.
pub fn sweep<'a>(
    context: SweepContext<'a>,
    requests: Vec<SweepRequest>,
) -> impl Stream<Item = (usize, Conclusion)> + 'a {
    let batch = Batch { history: context.history.clone(), ..Batch::new(&context.aws, context.clock) };
    let shared = Rc::new(Shared {
        readers: Readers::new(&batch, &context.caches),
        proofs: Proofs::new(&batch),
        turns: Turns::new(&batch),
        batch,
        context,
    });
    let mut lines = Vec::new();
    for line in job::lines(requests) {
        let shared = shared.clone();
        let run = move |job| task::run(shared.clone(), job).instrument(shared.context.span.clone());
        lines.push(stream::iter(line).then(run).flat_map(stream::iter).boxed_local());
    }
    select_all(lines)
}

/// The conclusion of a delivery that stops before its first scan, as when its account cannot be reached.
///
/// Its sweep can still be cancelled, and may have a past.
pub async fn conclude_unswept(
    journal: Journal<'_>,
    location: &Location,
    request: SweepRequest,
    finding: Finding,
) -> Conclusion {
    let origins = request.origin.into_iter().enumerate().collect();
    let mut recorder = Recorder::new(journal, location.of(&request.spec.cluster), request.spec.vpc, origins);
    let begun = recorder.begin().await;
    let mut conclusion = Conclusion::from(recorder.cancellation(0).unwrap_or(finding));
    conclusion.plan.recall(recorder.past());
    recorder.complete(0, &mut conclusion);
    if let Err(failure) = begun {
        conclusion.note_unrecorded(failure);
    }
    conclusion
}
