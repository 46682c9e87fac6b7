//! The loop that sweeps one cluster.

use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::Instant;
use tracing::debug;

use super::job::{Job, OpenRequest};
use super::next::{Next, Progress, Slack};
use super::retries::Retries;
use super::{Event, Shared};
use crate::aws::{Aws, AwsError};
use crate::journal::Recorder;
use crate::kinds::family::{Depth, Sweepers};
use crate::model::call::Cause;
use crate::model::{Kind, Obstacles, Severity};
use crate::plan::freshness::Seen;
use crate::plan::liveness::{Gone, Liveness};
use crate::plan::{Conclusion, Ending, Finding, Plan, Sweep};
use crate::text::counted;

/// How long a pause is, unless a retry is due sooner.
pub const PAUSE: Duration = Duration::from_secs(3);
/// A pause has to leave time for a scan afterwards. One that has no new tags to read takes about this long at most.
const LONGEST_CLOSING_SCAN: Duration = Duration::from_secs(10);
/// Work that is ready is put off only while this much of the delivery is left.
const TIME_TO_SPARE: Duration = Duration::from_secs(30);

/// Why a task stopped short.
pub enum Interruption {
    /// It holds what the task was doing, to follow "while".
    TimeRanOut(&'static str),
    ReadFailed(AwsError),
    JournalFailed(Finding),
}

impl From<AwsError> for Interruption {
    fn from(error: AwsError) -> Self {
        Self::ReadFailed(error)
    }
}

pub struct Task<'a> {
    pub shared: Rc<Shared<'a>>,
    pub aws: Aws,
    pub sweep: Sweep,
    pub dry_run: bool,
    /// The requests that have no conclusion yet. When there are none, the task ends.
    pub open: Vec<OpenRequest>,
    pub concluded: Vec<(usize, Conclusion)>,

    pub recorder: Recorder<'a>,
    /// A failure of the journal that did not stop the task.
    pub journal_failure: Option<Finding>,

    /// Why the last search of the event history gave no answer.
    pub history_failure: Option<AwsError>,

    pub sweepers: Sweepers,
    pub plan: Plan,
    pub obstacles: Obstacles,
    pub retries: Retries,
    pub proof: Option<Seen<Gone>>,

    pub progress: Progress,
    /// How many waves in a row have changed nothing.
    pub fruitless_waves: u32,
    /// The kind of each removal that AWS has accepted.
    pub removals: Vec<Kind>,
    /// How long the last scan took, once there has been one.
    scan_time: Option<Duration>,
    waited: Duration,
}

/// Sweeps for one job, and returns the conclusion of each of its requests.
pub async fn run(shared: Rc<Shared<'_>>, job: Job) -> Vec<(usize, Conclusion)> {
    let positions: Vec<usize> = job.requests.iter().map(|request| request.position).collect();
    match AssertUnwindSafe(work_and_conclude(shared, job)).catch_unwind().await {
        Ok(conclusions) => conclusions,
        Err(_) => positions.into_iter().map(|position| (position, panicked().into())).collect(),
    }
}

fn panicked() -> Finding {
    Finding { ending: Ending::Fault, reason: "the sweep panicked".into() }
}

/// After a panic in the work itself, the conclusions still tell what had been removed.
async fn work_and_conclude(shared: Rc<Shared<'_>>, job: Job) -> Vec<(usize, Conclusion)> {
    let mut task = Task::new(shared, job);
    let finding = match AssertUnwindSafe(task.work()).catch_unwind().await {
        Ok(Ok(())) => task.final_finding(),
        Ok(Err(interruption)) => task.finding_after(interruption),
        Err(_) => panicked(),
    };
    for request in std::mem::take(&mut task.open) {
        task.conclude(request.position, Conclusion::from(finding.clone()));
    }
    task.close_journal().await;
    task.concluded
}

impl<'a> Task<'a> {
    fn new(shared: Rc<Shared<'a>>, job: Job) -> Self {
        let aws = shared.context.aws.for_one_request();
        let place = shared.context.location.of(&job.sweep.cluster);
        Self {
            recorder: Recorder::new(shared.context.journal.clone(), place, job.sweep.vpc.clone(), job.origins),
            journal_failure: None,
            history_failure: None,
            sweepers: shared.readers.sweepers(&job.sweep, &aws),
            shared,
            aws,
            sweep: job.sweep,
            dry_run: job.dry_run,
            open: job.requests,
            concluded: Vec::new(),
            plan: job.earlier.for_another_sweep(),
            obstacles: Obstacles::new(),
            retries: Retries::default(),
            proof: None,
            progress: Progress::default(),
            fruitless_waves: 0,
            removals: Vec::new(),
            scan_time: None,
            waited: Duration::ZERO,
        }
    }

    async fn work(&mut self) -> Result<(), Interruption> {
        let shared = self.shared.clone();
        let guard = shared.batch.tasks.join();

        self.admit().await?;
        if !self.is_open() {
            return Ok(());
        }
        if !self.dry_run {
            shared.proofs.will_renew(&self.sweep.cluster);
        }
        self.scan().await?;

        if self.dry_run {
            // Nothing that is left to do is shared, so the others should not wait for us.
            drop(guard);
            self.forecast().await;
            return Ok(());
        }
        // Stranded nodes take longer to end than is worth waiting for, so the next delivery does the rest.
        while self.is_open() && (!self.has_stranded_nodes() || self.plan.ready().next().is_some()) {
            let next = self.progress.next(&self.plan, self.sweepers.aftermath().is_awaited, self.slack());
            if next != Next::Finish && self.is_out_of_time() {
                return Err(Interruption::TimeRanOut("sweeping"));
            }
            match next {
                Next::Wave => self.run_wave().await?,
                Next::Poll => self.poll().await,
                Next::Pause => self.pause_and_poll().await,
                Next::Scan => self.scan().await?,
                Next::ScanAfterPause => {
                    self.pause().await;
                    self.scan().await?;
                }
                Next::Finish if self.journal_has_news().await? => self.scan().await?,
                Next::Finish if self.finds_the_issuer_at_last().await? => self.scan().await?,
                Next::Finish => break,
            }
        }
        Ok(())
    }

    /// Ends the requests that may not be swept, or not yet, so that they cost no scan.
    async fn admit(&mut self) -> Result<(), Interruption> {
        let shared = self.shared.clone();
        let opened = self.open_journal().await;
        self.screen(|task, _| shared.context.policy.objection_to_request(&task.sweep));
        self.end_the_cancelled();
        self.stop_or_note_failure(opened)?;
        if self.is_open() {
            let liveness = shared.proofs.first(&self.aws, &self.sweep.cluster).await;
            self.learn_of_eks(&liveness.value).await?;
            self.update_times();
            self.search_for_the_deletion(&liveness.value).await?;
            self.take_proof(liveness)?;
        }
        Ok(())
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_out_of_time(&self) -> bool {
        self.aws.deadline().left().is_zero()
    }

    /// Puts an objection to each request. It ends a real one, and is noted for a dry run.
    pub fn screen(&mut self, objection: impl Fn(&Self, &OpenRequest) -> Option<Finding>) {
        // The requests stay open until all is decided, so that a panic here cannot lose one.
        let findings: Vec<_> = self.open.iter().map(|request| objection(self, request)).collect();
        for (mut request, finding) in std::mem::take(&mut self.open).into_iter().zip(findings) {
            match finding {
                Some(finding) if !self.dry_run => self.conclude(request.position, finding.into()),
                finding => {
                    request.objections.extend(finding);
                    self.open.push(request);
                }
            }
        }
    }

    /// Keeps the proof if the cluster has gone, and otherwise ends the requests.
    pub fn take_proof(&mut self, liveness: Seen<Liveness>) -> Result<(), Interruption> {
        if self.is_out_of_time() {
            return Err(Interruption::TimeRanOut("asking whether the cluster has gone"));
        }
        self.update_times();
        self.sweep.state.namesake = self.sweep.state.namesake.take().or_else(|| liveness.value.namesake(&self.sweep));
        self.screen(|task, request| liveness.value.objection(&task.sweep, request.requested_at));
        self.sweepers.note_proof(&self.sweep, &liveness);
        self.proof = liveness.value.prove_gone(&self.sweep).map(|gone| Seen { value: gone, at: liveness.at });
        debug!(cluster = &*self.sweep.cluster, has_gone = self.proof.is_some(), "asked EKS and EC2");
        Ok(())
    }

    async fn scan(&mut self) -> Result<(), Interruption> {
        debug!(cluster = &*self.sweep.cluster, "listing the account");
        let started = Instant::now();
        self.sweepers.scan(&self.sweep, &self.plan, |_| true).await?;
        self.scan_time = Some(started.elapsed());
        self.revise_plan();
        self.progress.note_scan(&self.plan);
        // The scan is recorded before a guard can refuse the request, since a refused request can be sent back later.
        self.record_scan().await?;
        self.record_outdated_backups().await?;
        self.put_plan_to_the_guards();
        Ok(())
    }

    /// Plans again on what is known now, and puts the new plan to the guards.
    pub fn replan(&mut self) {
        self.revise_plan();
        self.put_plan_to_the_guards();
    }

    fn revise_plan(&mut self) {
        self.retries.lift_due(&mut self.obstacles);
        if !self.can_wait() {
            self.retries.give_up(&mut self.obstacles);
        }
        self.update_plan();
    }

    fn put_plan_to_the_guards(&mut self) {
        let policy = self.shared.context.policy;
        self.screen(|task, request| policy.objection_to_plan(&task.sweep, &task.plan, request.requested_at));
    }

    fn update_times(&mut self) {
        let state = &mut self.sweep.state;
        state.now = self.shared.context.clock.now();
        state.requested_at = self.open.iter().map(|request| request.requested_at).max().unwrap_or(state.requested_at);
    }

    pub fn has_stranded_nodes(&self) -> bool {
        self.proof.as_ref().is_some_and(|proof| proof.value.has_stranded_nodes())
    }

    fn update_plan(&mut self) {
        self.update_times();
        self.limit_old_requests();
        let plan = self.sweepers.plan(&self.sweep, &self.obstacles, &self.plan);
        for item in plan.items() {
            if self.plan.get(&item.key()).is_none_or(|old| old.state != item.state) {
                debug!(cluster = &*self.sweep.cluster, resource = item.label(), "{}", item.state);
            }
        }
        self.plan = plan;
    }

    async fn forecast(&mut self) {
        self.obstacles = self.sweepers.look_for_holds(&self.sweep, &self.plan, Depth::Everything).await;
        self.update_plan();
        let findings: Vec<_> = self.open.iter().map(|request| self.plan.forecast(request.objections.clone())).collect();
        for (request, finding) in std::mem::take(&mut self.open).into_iter().zip(findings) {
            let was_objected_to = !request.objections.is_empty();
            self.conclude(request.position, Conclusion { is_forecast: true, was_objected_to, ..finding.into() });
        }
    }

    fn can_wait(&self) -> bool {
        let to_verify = self.scan_time.unwrap_or_default().min(LONGEST_CLOSING_SCAN);
        self.waited < self.shared.context.wait && self.aws.deadline().left() > PAUSE + to_verify
    }

    fn slack(&self) -> Slack {
        // One pause is kept back, for a first refusal of the work that was put off.
        let has_two_pauses = self.waited + 2 * PAUSE <= self.shared.context.wait;
        if has_two_pauses && self.aws.deadline().left() > TIME_TO_SPARE {
            Slack::Ample
        } else if self.can_wait() {
            Slack::Little
        } else {
            Slack::None
        }
    }

    pub async fn poll(&mut self) {
        self.sweepers.poll(&self.sweep, &self.plan).await;
        self.progress.is_unpolled = false;
        self.replan();
    }

    async fn pause(&mut self) {
        let time = PAUSE.min(self.retries.until_next()).min(self.shared.context.wait.saturating_sub(self.waited));
        debug!(cluster = &*self.sweep.cluster, ms = time.as_millis() as u64, "pausing");
        self.aws.deadline().sleep(time).await;
        self.waited += time;
    }

    async fn pause_and_poll(&mut self) {
        self.progress.note_pause(&self.plan);
        let reason = self.reason_to_wait();
        self.tell(|| Event::Waiting(&reason));
        self.pause().await;
        self.poll().await;
    }

    fn reason_to_wait(&self) -> String {
        let aftermath = self.sweepers.aftermath();
        if self.plan.is_stuck(Severity::Brief) {
            self.plan.conclude(None).reason
        } else if let Some(unread) = aftermath.unread.first() {
            format!("cannot tell whether AWS has released every {}: {}", unread.kind, unread.reason)
        } else {
            format!("AWS has yet to release {}", counted(aftermath.lingering.len(), "network interface"))
        }
    }

    pub fn tell<'e>(&self, event: impl Fn() -> Event<'e>) {
        for request in &self.open {
            (self.shared.context.listener)(request.position, event());
        }
    }

    /// How the task ends when nothing more can be done.
    fn final_finding(&self) -> Finding {
        let mut finding = self.plan.conclude(None);
        if finding.ending == Ending::Clean {
            finding = self.wait_for_the_issuer().unwrap_or(finding);
        }
        if !self.sweepers.aftermath().unread.is_empty() {
            finding.reason += "; whether AWS has released what they left behind could not be read";
        }
        finding
    }

    fn finding_after(&self, interruption: Interruption) -> Finding {
        // Without the journal nothing can progress, and before a scan the plan's obstacles may have passed.
        let decides_alone = matches!(interruption, Interruption::JournalFailed(_)) || self.scan_time.is_none();
        let cause = self.explain(interruption);
        let with_obstacles = self.plan.conclude(Some(cause.clone()));
        if decides_alone { Finding { ending: cause.ending, ..with_obstacles } } else { with_obstacles }
    }

    /// Blames a call only if it failed by itself, and not if the deadline cut it short.
    fn explain(&self, interruption: Interruption) -> Finding {
        let mut reason = match interruption {
            Interruption::TimeRanOut(activity) => format!("time ran out while {activity}"),
            Interruption::ReadFailed(error) if error.cause == Cause::Late => {
                format!("time ran out while reading the account ({error})")
            }
            Interruption::ReadFailed(error) => return Finding::of(&error.obstacle(), "the account could not be read:"),
            Interruption::JournalFailed(failure) => return failure,
        };
        let left = self.plan.items().filter(|item| item.is_pending()).count();
        if left > 0 {
            reason += &format!(", with {} still to remove", counted(left, "resource"));
        }
        Finding { ending: Ending::Waiting, reason }
    }

    /// Adds all that the task knows to a request's conclusion.
    fn conclude(&mut self, position: usize, conclusion: Conclusion) {
        let Finding { ending, reason } = &conclusion.finding;
        debug!(cluster = &*self.sweep.cluster, ?ending, "{reason}");
        let aftermath = self.sweepers.aftermath();
        let conclusion = Conclusion {
            has_scanned: self.scan_time.is_some(),
            plan: self.plan.clone(),
            lingering: aftermath.lingering,
            unread: aftermath.unread,
            on_eks: self.sweep.state.on_eks.clone(),
            warnings: Vec::from_iter(self.history_failure.iter().map(|failure| {
                format!("CloudTrail's event history may show the cluster's deletion, and was not read: {failure}")
            })),
            ..conclusion
        };
        self.concluded.push((position, conclusion));
    }
}
