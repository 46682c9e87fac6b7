//! When a task reads and writes the journal. Without a journal, none of this does anything.

use itertools::Itertools;

use super::task::{Interruption, Task};
use crate::journal::entry::Fact;
use crate::kinds::family::{Busy, Effect};
use crate::model::cluster::EksPast;
use crate::model::kind::Reach;
use crate::model::{Obstacle, Severity};
use crate::plan::freshness::Change;
use crate::plan::liveness::{Life, Liveness};
use crate::plan::{Ending, FailedAttempt, Finding, Item};
use crate::request::Scope;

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
        let Some(recorder) = &mut self.recorder else { return Ok(()) };
        let begun = recorder.begin().await;
        self.plan.recall(recorder.past(), &self.selector);
        let known = &mut self.selector.known;
        known.trusts_backups_from = known.trusts_backups_from.max(recorder.last_unreadable_at().unwrap_or_default());
        known.began_in_0_2 = recorder.began_in_0_2();
        self.obey_keep_lists();
        begun
    }

    /// Adds the journal's keep lists to the sweep's own, and says whether they keep anything more.
    pub(super) fn obey_keep_lists(&mut self) -> bool {
        let (Some(recorder), keep) = (&self.recorder, &mut self.selector.keep) else { return false };
        let has_news = recorder.kept().any(|entry| !keep.contains(entry));
        if has_news {
            *keep = keep.ids().chain(recorder.kept().map(String::as_str)).collect();
        }
        has_news
    }

    /// Ends each request whose sweep was cancelled, as far as the journal has been read.
    pub(super) fn end_the_cancelled(&mut self) {
        self.screen(|task, request| task.recorder.as_ref()?.cancellation(request.position));
    }

    /// Learns what the journal and the latest answers show of the cluster on EKS, and records what is new.
    pub(super) async fn learn_of_eks(&mut self, liveness: &Liveness) -> Result<(), Interruption> {
        let (news, requests) = match liveness.life(&self.selector, Reach::Vpc) {
            Life::InEks(eks) if eks.is_deleting() => {
                let about_it = self.open.iter().filter(|request| eks.created <= Some(request.requested_at));
                (Some(eks.past()), about_it.map(|request| request.position).collect_vec())
            }
            // The node that has EKS's tag may be terminated before the others are.
            _ => (liveness.eks_past_in_tags(&self.selector), self.open_positions()),
        };
        let remembered =
            self.recorder.iter().flat_map(|recorder| recorder.eks_past(&self.open_positions())).collect_vec();
        remembered.into_iter().for_each(|past| self.selector.known.learn(past));
        match news.filter(|_| !requests.is_empty()) {
            Some(past) => self.learn(past, &requests).await,
            None => Ok(()),
        }
    }

    /// Takes in what AWS has shown of the cluster on EKS, and records it for the later deliveries of `requests`.
    pub(super) async fn learn(&mut self, past: EksPast, requests: &[usize]) -> Result<(), Interruption> {
        self.selector.known.learn(past.clone());
        let Some(recorder) = &mut self.recorder else { return Ok(()) };
        let recorded = recorder.record_once(requests, past.into()).await;
        self.stop_or_note_failure(recorded)
    }

    pub(super) async fn record_outdated_backups(&mut self) -> Result<(), Interruption> {
        let Some(recorder) = self.recorder.as_mut().filter(|_| !self.plan.outdated_backups().is_empty()) else {
            return Ok(());
        };
        let recorded = recorder.record_outdated_backups(&self.plan).await;
        self.stop_or_note_failure(recorded)
    }

    /// Records which resources without a creation time the last scan saw. Only scope `owned` needs to know.
    pub(super) async fn record_scan(&mut self) -> Result<(), Interruption> {
        let (requests, is_needed) = (self.open_positions(), !self.dry_run && self.selector.scope == Scope::Owned);
        let Some(recorder) = self.recorder.as_mut().filter(|_| is_needed) else { return Ok(()) };
        let undated = self.plan.items().filter(|item| item.matched && item.created.is_none());
        let seen = undated.map(|item| item.id.clone()).collect();
        recorder.record_scan(&requests, seen).await.map_err(Interruption::JournalFailed)
    }

    /// Once all the open requests are old, limits the plan to what they saw in time.
    pub(super) fn limit_old_requests(&mut self) {
        if let Some(recorder) = self.recorder.as_ref().filter(|_| self.is_open()) {
            self.selector.seen_in_time = recorder.seen_in_time(&self.open_positions());
        }
    }

    /// Records the changes, and returns those that may now be made.
    ///
    /// If the cancellations, which were read with the proof, hit a request, there are none, since the plan may rest on that request.
    pub(super) async fn record_changes(&mut self, changes: Vec<Change>) -> Result<Vec<Change>, Interruption> {
        let requests = self.open_positions();
        let Some(recorder) = self.recorder.as_mut().filter(|_| !changes.is_empty()) else { return Ok(changes) };
        if requests.iter().any(|request| recorder.cancellation(*request).is_some()) {
            self.end_the_cancelled();
            return Ok(Vec::new());
        }
        let portray = |item: &Item| item.portrait(self.sweepers.of(item).features(item));
        let resources = changes.iter().flat_map(Change::items).map(portray).collect();
        recorder.record(&requests, Fact::Change { resources }).await.map_err(Interruption::JournalFailed)?;
        Ok(changes)
    }

    /// Notes in the plan what is known after a change that AWS did not accept.
    pub(super) fn note_attempt(&mut self, item: &Item, effect: &Effect, is_in_doubt: bool) {
        if self.recorder.is_none() {
            return;
        }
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
        let would_be_clean = self.plan.conclude(None).ending == Ending::Clean;
        let Some(recorder) = self.recorder.as_mut().filter(|_| would_be_clean) else { return Ok(false) };
        recorder.read().await.map_err(Interruption::JournalFailed)?;
        Ok(self.plan.recall(recorder.past(), &self.selector))
    }

    /// Records what came of the changes, and completes the conclusions.
    ///
    /// The removals that they count become those which this entry is the first to tell of, so none counts twice.
    pub(super) async fn close_journal(&mut self) {
        let Some(recorder) = &mut self.recorder else { return };
        let mut removals = recorder.record_outcomes(&self.plan).await.unwrap_or_else(|failure| {
            self.journal_failure = Some(failure);
            Vec::new()
        });
        for (position, conclusion) in &mut self.concluded {
            recorder.complete(*position, conclusion);
            conclusion.removals = std::mem::take(&mut removals);
            if let Some(failure) = &self.journal_failure {
                conclusion.note_unrecorded(failure.clone());
            }
        }
    }
}
