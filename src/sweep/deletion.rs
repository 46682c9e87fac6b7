//! When a task asks CloudTrail's event history whether its cluster was deleted on EKS, and how long it waits to hear.
//!
//! It asks only where the answer can change the result: for nodes or Auto Scaling groups that only a deletion would
//! show to be leaks, and for the issuer of an OIDC provider that is to go.

use std::time::Duration;

use tokio::time::Instant;

use super::task::{Interruption, Task};
use crate::model::call::Cause;
use crate::plan::liveness::Liveness;
use crate::plan::{Ending, Finding};

/// The issuer holds up nothing else, so before the sweep it gets only the time for a few pages.
const FIRST_LOOK: Duration = Duration::from_millis(1500);
/// Any other search leaves this much of the time, or `LONGEST_REST`, for acting on its answer.
const SHARE_FOR_THE_REST: f64 = 0.25;
const LONGEST_REST: Duration = Duration::from_secs(30);

impl Task<'_> {
    /// Before the first scan, searches for the cluster's deletion if anything depends on it.
    pub(super) async fn search_for_the_deletion(&mut self, liveness: &Liveness) -> Result<(), Interruption> {
        if liveness.hinges_on_a_deletion(&self.sweep) {
            self.search(self.longest_search()).await
        } else if self.wants_the_issuer() && liveness.prove_gone(&self.sweep).is_some() {
            // A dry run has no second chance.
            self.search(if self.dry_run { self.longest_search() } else { FIRST_LOOK.min(self.longest_search()) }).await
        } else {
            Ok(())
        }
    }

    /// Once all else is done, finishes the search for the issuer. Says whether it has found one that calls for a scan.
    pub(super) async fn finds_the_issuer_at_last(&mut self) -> Result<bool, Interruption> {
        let was_cut_short = self.history_failure.as_ref().is_some_and(|failure| failure.cause == Cause::Late);
        if !was_cut_short || !self.wants_the_issuer() {
            return Ok(false);
        }
        self.search(self.longest_search()).await?;
        if self.sweep.lacks_the_issuer() {
            return Ok(false);
        }
        let liveness = self.shared.proofs.renewed(&self.aws, &self.sweep.cluster, Instant::now()).await;
        self.take_proof(liveness)?;
        Ok(true)
    }

    /// What keeps a sweep that has done all else from ending, since a later delivery may learn the issuer.
    pub(super) fn wait_for_the_issuer(&self) -> Option<Finding> {
        let why = match &self.history_failure {
            _ if !self.sweep.lacks_the_issuer() => return None,
            Some(failure) if failure.cause == Cause::Late => "has yet to be read that far".into(),
            Some(failure) if !failure.is_final() => format!("could not be read: {failure}"),
            None if self.sweep.state.awaits_its_record => "has not shown the deletion yet".into(),
            Some(_) | None => return None,
        };
        let reason = format!("the cluster's OIDC issuer is not known, since CloudTrail's event history {why}");
        Some(Finding { ending: Ending::Waiting, reason })
    }

    /// While an event's own record is awaited, any that a search found would be an earlier namesake's.
    fn wants_the_issuer(&self) -> bool {
        self.sweep.lacks_the_issuer() && !self.sweep.state.awaits_its_record
    }

    fn longest_search(&self) -> Duration {
        let left = self.aws.deadline().left();
        left - left.mul_f64(SHARE_FOR_THE_REST).min(LONGEST_REST)
    }

    /// A history that cannot be read is noted, and leaves the sweep knowing what it knew.
    async fn search(&mut self, time: Duration) -> Result<(), Interruption> {
        let found = self.shared.batch.history.deletion_of(&self.aws.within(time), &self.sweep).await;
        self.history_failure = found.as_ref().err().cloned();
        match found {
            Ok(Some(deletion)) => self.learn(deletion.past(), &self.open_positions()).await,
            Ok(None) | Err(_) => Ok(()),
        }
    }
}
