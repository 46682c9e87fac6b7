//! Catching up: queues the trigger's request for each deletion that CloudTrail's event history has and the journal lacks.

use std::ops::RangeInclusive;

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::InvocationContext;
use super::deletion::history_failure;
use super::log::{Level, Subject};
use crate::audit::archive::Archive;
use crate::audit::records::CatchUp;
use crate::aws::Aws;
use crate::formats::request;
use crate::model::cluster::Place;
use crate::model::event_history::{Deletion, LONGEST_DELAY, SAME_MOMENT, USUAL_DELAY};
use crate::model::message::Outgoing;
use crate::model::report::Status;
use crate::model::{Location, Obstacle};
use crate::plan::{Ending, Finding};
use crate::text::counted;

/// No event would have waited in the queue for longer, and no keep list binds the trigger for longer.
const LONGEST_REACH: SignedDuration = SignedDuration::from_hours(14 * 24);
/// How long before an event that names no cluster its deletion is looked for.
const BEFORE_A_NAMELESS_EVENT: SignedDuration = SignedDuration::from_hours(1);
const CONCURRENT_DELETIONS: usize = 8;

#[derive(Default)]
pub struct CaughtUp {
    /// The clusters whose sweeps were asked for.
    pub queued: Vec<Place>,
    /// How many deletions the history had, with those that the journal had too.
    pub found: usize,
    /// The first failure. One that is about a single deletion does not hold up the others.
    pub failure: Option<Finding>,
    /// The time from which the work has to be done again.
    unfinished_from: Option<Timestamp>,
}

impl CaughtUp {
    fn failed(failure: Finding) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

impl InvocationContext<'_> {
    /// Carries on from the last run in `location`. It needs the journal, and does nothing without one.
    pub(super) async fn catch_up(&self, aws: &Aws, location: &Location) -> CaughtUp {
        let Some(archive) = self.archive() else { return CaughtUp::default() };
        if !self.function.settings.has_eks_trigger {
            let noted = archive.add_trigger_off().await;
            return CaughtUp { failure: noted.err().map(|why| table_failure(&why)), ..CaughtUp::default() };
        }
        let ran_at = self.function.cloud.clock.now();
        let (mut caught_up, next_from) = match start_of_run(&archive, location, ran_at).await {
            Err(why) => return CaughtUp::failed(table_failure(&why)),
            Ok(None) => (CaughtUp::default(), ran_at),
            Ok(Some(from)) => {
                let caught_up = self.queue_lost_deletions(aws, location, from..=Timestamp::MAX).await;
                // The runs overlap, since a record can reach the history late.
                let next_from = from.max(ran_at - LONGEST_DELAY).min(caught_up.unfinished_from.unwrap_or(ran_at));
                (caught_up, next_from)
            }
        };
        if let Err(why) = archive.add_catch_up(location, &CatchUp { ran_at, next_from }).await {
            caught_up.failure.get_or_insert(table_failure(&why));
        }
        caught_up
    }

    /// Answers an event of a deletion that names no cluster, and is dated `at`. An error has the event come back.
    pub(super) async fn catch_up_for_an_event(
        &self,
        location: &Location,
        at: Timestamp,
    ) -> Result<(Status, String), Finding> {
        if !self.function.settings.has_eks_trigger {
            return Ok((
                Status::Invalid,
                "the event names no cluster, and the EKS trigger is off (SWEEPER_EKS_TRIGGER)".into(),
            ));
        }
        let (aws, now) = (self.reach(location).await?, self.function.cloud.clock.now());
        let mut from = (at - BEFORE_A_NAMELESS_EVENT).max(now - LONGEST_REACH);
        if let Some(archive) = self.archive() {
            from = archive.last_trigger_off(from).await.map_err(|why| table_failure(&why))?.unwrap_or(from);
        }
        let caught_up = self.queue_lost_deletions(&aws, location, from..=at + SAME_MOMENT).await;
        caught_up.failure.map_or(Ok(()), Err)?;
        // What was found may be other clusters' deletions. At home, the hourly pass finds a record that is late.
        let is_answered = !caught_up.queued.is_empty() || (caught_up.found > 0 && *location == self.home());
        if !is_answered && now.duration_since(at) < USUAL_DELAY {
            let reason = "the event names no cluster, and CloudTrail's event history may not have its deletion yet";
            return Err(Finding { ending: Ending::Waiting, reason: reason.into() });
        }
        let (found, queued) = (counted(caught_up.found, "deletion"), caught_up.queued.len());
        Ok((
            Status::Ignored,
            format!(
                "the event names no cluster; CloudTrail has {found} in the hour before it, and {queued} had no sweep and now have a request"
            ),
        ))
    }

    pub(super) fn archive(&self) -> Option<Archive> {
        Some(Archive { table: self.function.table(self.time)?, clock: self.function.cloud.clock })
    }

    async fn queue_lost_deletions(&self, aws: &Aws, location: &Location, span: RangeInclusive<Timestamp>) -> CaughtUp {
        let deletions = match self.event_history(location).deletions(aws, span.clone()).await {
            Ok(deletions) => deletions,
            Err(error) => {
                return CaughtUp { unfinished_from: Some(*span.start()), ..CaughtUp::failed(history_failure(&error)) };
            }
        };
        let mut caught_up = CaughtUp { found: deletions.len(), ..CaughtUp::default() };
        let follow_up = async |deletion| (deletion, self.queue_if_lost(location, deletion).await);
        let mut results = stream::iter(&deletions).map(follow_up).buffered(CONCURRENT_DELETIONS);
        while let Some((deletion, result)) = results.next().await {
            match result {
                Ok(true) => caught_up.queued.push(location.of(&deletion.cluster)),
                Ok(false) => {}
                Err(failure) => {
                    caught_up.failure.get_or_insert(failure);
                    caught_up.unfinished_from.get_or_insert(deletion.at);
                }
            }
        }
        caught_up
    }

    /// Says whether it has queued a request. Cancellations and keep lists bind that request as they do any event.
    async fn queue_if_lost(&self, location: &Location, deletion: &Deletion) -> Result<bool, Finding> {
        let (function, place) = (self.function, location.of(&deletion.cluster));
        if deletion.vpc.is_none() {
            self.warn(&place, None, "was deleted, and CloudTrail's record gives no VPC to sweep");
            return Ok(false);
        }
        // The journal's own deadline is later, and that time is for the run's record.
        if self.time.work.left().is_zero() {
            return Err(Finding { ending: Ending::Waiting, reason: "time ran out".into() });
        }
        if self.has_a_sweep(&place, deletion).await? {
            return Ok(false);
        }
        let event = Outgoing { body: &request::caught_up_event(location, deletion), ..Outgoing::default() };
        let home = function.cloud.own_account(&function.region, &self.time.work);
        let sent = home.send_message(&function.settings.queue_url, &event).await;
        let id =
            sent.map_err(|error| Finding::of(&error.obstacle(), &format!("the sweep of {place} was not requested:")))?;
        self.warn(&place, Some(&id), "was deleted with no event, and its sweep has been asked for");
        Ok(true)
    }

    fn warn(&self, place: &Place, message_id: Option<&str>, what: &str) {
        let subject = Subject { message_id, cluster: Some(&place.cluster) };
        self.function.log.say(Level::Warn, subject, &format!("{place} {what}"));
    }

    /// An entry that cannot be read costs at worst a second sweep of the deletion.
    async fn has_a_sweep(&self, place: &Place, deletion: &Deletion) -> Result<bool, Finding> {
        let ledger = self.journal.ledger(place, *deletion.moment().start()).await?;
        Ok(ledger.sweeps.values().any(|record| record.is_the_triggers_sweep_of(deletion)))
    }
}

/// The time of the earliest deletion that a run looks at. `None` for the first since the trigger was turned on.
async fn start_of_run(archive: &Archive, location: &Location, now: Timestamp) -> Result<Option<Timestamp>, Obstacle> {
    let Some(last) = archive.last_catch_up(location).await? else { return Ok(None) };
    let was_off_since = archive.last_trigger_off(last.ran_at).await?.is_some();
    Ok((!was_off_since).then(|| last.next_from.max(now - LONGEST_REACH)))
}

fn table_failure(obstacle: &Obstacle) -> Finding {
    Finding::of(obstacle, "the journal's table could not be used:")
}
