//! When a task reads and writes the journal.

use itertools::Itertools;

use super::task::{Interruption, Task};
use crate::journal::entry::Fact;
use crate::kinds::family::{Busy, Effect};
use crate::model::cluster::EksPast;
use crate::model::kind::Extent;
use crate::model::{Obstacle, Scope, Severity};
use crate::plan::freshness::Change;
use crate::plan::liveness::{Life, Liveness};
use crate::plan::{Ending, FailedAttempt, Finding, Item};

impl Task<'_> {
    pub(super) fn open_positions(&self) -> Vec<usize> {
        self.open.iter().map(|request| request.position).collect()
    }

    /// A failure of the journal stops a real run. A dry run goes on, and its report says so.
    pub(super) fn stop_or_note_failure(&mut self, result: Result<(), Finding>) -> Result<(), Interruption> {
        match result {
            Err(failure) if !self.dry_run => return Err(Interruption::JournalFailed(failure)),
            Err(failure) => self.journal_failure = Some(failure),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Records the requests, and takes what earlier deliveries did into the plan.
    pub(super) async fn open_journal(&mut self) -> Result<(), Finding> {
        let begun = self.recorder.begin().await;
        self.plan.recall(self.recorder.past());
        let state = &mut self.sweep.state;
        state.trusts_backups_from =
            state.trusts_backups_from.max(self.recorder.last_unreadable_at().unwrap_or_default());
        state.began_in_0_2 = self.recorder.began_in_0_2();
        self.obey_keep_lists();
        begun
    }

    /// Takes in the journal's keep lists, and says whether they keep anything more.
    pub(super) fn obey_keep_lists(&mut self) -> bool {
        let (kept, obeyed) = (&self.recorder.kept, &mut self.sweep.state.journaled_keep);
        let has_news = kept.iter().any(|entry| !obeyed.contains(entry));
        if has_news {
            *obeyed = kept.iter().collect();
        }
        has_news
    }

    /// Ends each request whose sweep was cancelled, as far as the journal has been read.
    pub(super) fn end_the_cancelled(&mut self) {
        self.screen(|task, request| task.recorder.cancellation(request.position));
    }

    /// Learns what the journal and the latest answers show of the cluster on EKS, and records what is new.
    pub(super) async fn learn_of_eks(&mut self, liveness: &Liveness) -> Result<(), Interruption> {
        let (news, requests) = match liveness.life(&self.sweep, Extent::Vpc) {
            Life::InEks(eks) if eks.is_deleting() => {
                let about_it = self.open.iter().filter(|request| eks.created <= Some(request.requested_at));
                (Some(eks.past()), about_it.map(|request| request.position).collect_vec())
            }
            // The node that has EKS's tag may be terminated before the others are.
            _ => (liveness.eks_past_in_tags(&self.sweep), self.open_positions()),
        };
        for remembered in self.recorder.eks_past(&self.open_positions()) {
            self.sweep.state.learn(remembered);
        }
        match news.filter(|_| !requests.is_empty()) {
            Some(past) => self.learn(past, &requests).await,
            None => Ok(()),
        }
    }

    /// Takes in what AWS has shown of the cluster on EKS, and records it for the later deliveries of `requests`.
    pub(super) async fn learn(&mut self, past: EksPast, requests: &[usize]) -> Result<(), Interruption> {
        self.sweep.state.learn(past.clone());
        let recorded = self.recorder.record_eks_past(requests, past).await;
        self.stop_or_note_failure(recorded)
    }

    pub(super) async fn record_outdated_backups(&mut self) -> Result<(), Interruption> {
        let recorded = self.recorder.record_outdated_backups(&self.plan).await;
        self.stop_or_note_failure(recorded)
    }

    /// Records which resources without a creation time the last scan saw. Only scope `owned` needs to know.
    pub(super) async fn record_scan(&mut self) -> Result<(), Interruption> {
        if self.dry_run || self.sweep.scope != Scope::Owned {
            return Ok(());
        }
        let undated = self.plan.items().filter(|item| item.matched && item.created.is_none());
        let seen = undated.map(|item| item.id.clone()).collect();
        self.recorder.record_scan(&self.open_positions(), seen).await.map_err(Interruption::JournalFailed)
    }

    /// Once all the open requests are old, limits the plan to what they saw in time.
    pub(super) fn limit_old_requests(&mut self) {
        if self.is_open() {
            self.sweep.state.seen_in_time = self.recorder.seen_in_time(&self.open_positions());
        }
    }

    /// Records the changes, and returns those that may now be made.
    ///
    /// There are none if a cancellation, which was read with the proof, hits a request: the plan may rest on that one.
    pub(super) async fn record_changes(&mut self, changes: Vec<Change>) -> Result<Vec<Change>, Interruption> {
        if changes.is_empty() {
            return Ok(changes);
        }
        let requests = self.open_positions();
        if requests.iter().any(|request| self.recorder.cancellation(*request).is_some()) {
            self.end_the_cancelled();
            return Ok(Vec::new());
        }
        let record_of = |item: &Item| item.recorded(self.sweepers.of(item).features(item));
        let resources = changes.iter().flat_map(Change::items).map(record_of).collect();
        self.recorder.record(&requests, Fact::Change { resources }).await.map_err(Interruption::JournalFailed)?;
        Ok(changes)
    }

    /// Notes in the plan what is known after a change that AWS did not accept.
    pub(super) fn note_attempt(&mut self, item: &Item, effect: &Effect, is_in_doubt: bool) {
        let failure = match effect {
            Effect::Removed => return,
            _ if is_in_doubt => FailedAttempt::Unanswered,
            Effect::AlreadyGone
            | Effect::Late
            | Effect::Busy(Busy { needs_pause: false, .. })
            | Effect::Stuck(Obstacle { severity: Severity::Fault, .. }) => FailedAttempt::WithoutEffect,
            // A denial may mean that the resource has gone, but it was listed just before, so this counts as a refusal.
            Effect::Busy(_) | Effect::Stuck(_) | Effect::Denied(_) => FailedAttempt::Refused,
        };
        self.plan.note_failed_attempt(&item.key(), failure);
    }

    /// Before a `clean`, whether another invocation has changed something that our scans knew nothing of.
    /// It may have crashed since, and left behind what only its entries lead to.
    pub(super) async fn journal_has_news(&mut self) -> Result<bool, Interruption> {
        if self.plan.conclude(None).ending != Ending::Clean {
            return Ok(false);
        }
        self.recorder.read().await.map_err(Interruption::JournalFailed)?;
        Ok(self.plan.recall(self.recorder.past()))
    }

    /// Records what came of the changes, and completes the conclusions.
    ///
    /// The first of them counts the removals that no earlier entry has told of, so that none counts twice.
    pub(super) async fn close_journal(&mut self) {
        let recorded = self.recorder.record_outcomes(&self.plan, std::mem::take(&mut self.removals)).await;
        let mut removals = recorded.unwrap_or_else(|failure| {
            self.journal_failure = Some(failure);
            Vec::new()
        });
        for (position, conclusion) in &mut self.concluded {
            self.recorder.complete(*position, conclusion);
            conclusion.removals = std::mem::take(&mut removals);
            if let Some(failure) = &self.journal_failure {
                conclusion.note_unrecorded(failure.clone());
            }
        }
    }
}
