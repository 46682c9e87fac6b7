//! One cluster's part of the journal, as the requests that are swept together read and write it.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::Unreadable;
use super::entry::{Asking, Entry, Fact, SweepRef};
use super::ledger::{Ledger, News, SweepRecord};
use super::open::LONGEST_SILENCE;
use super::store::{Journal, Search};
use crate::model::cluster::{EksPast, Place};
use crate::model::{Kind, ResourceId, VpcId};
use crate::plan::{Conclusion, Ending, Finding, Past, Plan, TEARDOWN};
use crate::text::few;

/// How long before a request other sweeps' changes are still read, in order to find what they left behind.
/// Each delivery pays for reading them, and some teams use one name for many clusters a day.
const LOOK_BACK: SignedDuration = LONGEST_SILENCE;

/// For how long a request's keep list binds the sweeps that the trigger starts.
const KEEP_LIST_LIFETIME: SignedDuration = SignedDuration::from_hours(14 * 24);

/// What the journal is to know of one request.
#[derive(Clone, Debug)]
pub struct Origin {
    pub sweep: SweepRef,
    pub asking: Asking,
    /// The sweep has no entry from before this.
    pub not_before: Timestamp,
    /// For an event, what AWS has shown of its cluster.
    pub eks: Option<EksPast>,
    /// For an event, who CloudTrail says deleted its cluster. It replaces the sender as the one who asked.
    pub deleted_by: Option<String>,
    /// The request's own keep list.
    pub keep: Vec<String>,
    /// A cluster's deletion started the sweep, and so nobody has given it a keep list.
    pub is_the_triggers: bool,
}

/// Each request is known by its position in its batch. One without an origin leaves no trace in the journal.
pub struct Recorder<'a> {
    journal: Journal<'a>,
    place: Place,
    vpc: Option<VpcId>,
    origins: BTreeMap<usize, Origin>,
    ledger: Ledger,
    /// This delivery's own entries, which a command's journal does not give back if it has no file to write to.
    written: Vec<Entry>,
    /// What other requests' keep lists want of these sweeps.
    pub kept: BTreeSet<String>,
    is_read: bool,
    /// The entries that could not be read. None is a cancellation or a keep list.
    unreadable: Vec<Unreadable>,
}

impl<'a> Recorder<'a> {
    pub fn new(journal: Journal<'a>, place: Place, vpc: Option<VpcId>, origins: BTreeMap<usize, Origin>) -> Self {
        let (ledger, written, kept, unreadable) = Default::default();
        Self { journal, place, vpc, origins, ledger, written, kept, is_read: false, unreadable }
    }

    /// Reads what has gone before, and records each request that is new.
    pub async fn begin(&mut self) -> Result<(), Finding> {
        self.read().await?;
        self.record_keep_lists().await?;
        let mut news = Vec::new();
        for origin in self.origins.values_mut() {
            let sweep = &mut origin.sweep;
            let nothing = SweepRecord::default();
            let record = self.ledger.sweeps.get(&sweep.id).unwrap_or(&nothing);
            sweep.requested_by =
                origin.deleted_by.clone().or(record.requested_by.clone()).or(sweep.requested_by.take());
            if !record.askings.iter().any(|known| known.message_id == origin.asking.message_id) {
                news.push((sweep.clone(), Fact::Request(origin.asking.clone())));
            }
            if let Some(past) = origin.eks.clone().filter(|past| !record.on_eks.contains(past)) {
                news.push((sweep.clone(), past.into()));
            }
        }
        let writes = news.into_iter().map(|(sweep, fact)| self.journal.record(&self.place, vec![sweep], fact));
        let written = try_join_all(writes).await?.concat();
        self.note_written(written);
        self.read_keep_lists().await
    }

    /// Records each request's keep list, unless its sweep has done so lately.
    async fn record_keep_lists(&self) -> Result<(), Finding> {
        let mut with_lists = self.origins.values().filter(|origin| !origin.keep.is_empty()).peekable();
        let Some(since) = with_lists.peek().and(self.origins.values().map(|origin| origin.not_before).min()) else {
            return Ok(());
        };
        let recorded = self.journal.read(Search::KeepLists { place: &self.place, since }).await?.entries;
        for Origin { sweep, keep, .. } in with_lists.unique_by(|origin| &origin.sweep.id) {
            if !recorded.iter().any(|entry| entry.is_about(&sweep.id)) {
                self.journal.record(&self.place, vec![sweep.clone()], Fact::Keep { entries: keep.clone() }).await?;
            }
        }
        Ok(())
    }

    /// Reads the keep lists that bind the trigger's sweeps, if any of ours is one.
    async fn read_keep_lists(&mut self) -> Result<(), Finding> {
        let of_the_trigger = self.origins.values().filter(|origin| origin.is_the_triggers);
        let Some(asked_at) = of_the_trigger.map(|origin| origin.asking.asked_at).min() else { return Ok(()) };
        let since = asked_at.saturating_sub(KEEP_LIST_LIFETIME).expect("it has no days");
        let mut take = |entry: Entry| {
            if let Fact::Keep { entries } = entry.fact {
                self.kept.extend(entries);
            }
        };
        self.journal.read_for_a_sweep(Search::KeepLists { place: &self.place, since }, &mut take).await.map(drop)
    }

    fn record_of(&self, request: usize) -> Option<&SweepRecord> {
        self.ledger.sweeps.get(&self.origins.get(&request)?.sweep.id)
    }

    pub fn began_in_0_2(&self) -> bool {
        let records = self.origins.keys().filter_map(|request| self.record_of(*request));
        records.flat_map(|record| &record.askings).any(|asking| asking.rules == 0)
    }

    /// When the latest entry was written that could not be read. It may have said that a snapshot is out of date.
    pub fn last_unreadable_at(&self) -> Option<Timestamp> {
        self.unreadable.iter().filter_map(|entry| entry.ordinary_entry_at).max()
    }

    /// Reads the cluster's entries afresh.
    pub async fn read(&mut self) -> Result<(), Finding> {
        let earliest = self.origins.values().map(|origin| origin.not_before).min();
        let since = earliest.unwrap_or(self.journal.clock.now()).saturating_sub(LOOK_BACK).expect("it has no days");
        let mut ledger =
            Ledger::following(self.origins.values().map(|origin| origin.sweep.id.clone()), self.vpc.clone());
        let mut not_given_back = self.written.iter().collect_vec();
        let mut take = |entry: Entry| {
            not_given_back.retain(|own| own.id != entry.id);
            ledger.add(&entry);
        };
        self.unreadable =
            self.journal.read_for_a_sweep(Search::Cluster { place: &self.place, since }, &mut take).await?;
        not_given_back.into_iter().for_each(|entry| ledger.add(entry));
        (self.ledger, self.is_read) = (ledger, true);
        Ok(())
    }

    /// Reads afresh what people can do to stop a sweep that is under way: cancellations and keep lists.
    pub async fn read_objections(&mut self) -> Result<(), Finding> {
        let mut take = |entry: Entry| self.ledger.add(&entry);
        self.journal.read_for_a_sweep(Search::Cancellations(&self.place), &mut take).await?;
        self.read_keep_lists().await
    }

    pub fn past(&self) -> Past {
        self.ledger.past()
    }

    /// What these requests' sweeps know of their cluster on EKS.
    pub fn eks_past(&self, requests: &[usize]) -> Vec<EksPast> {
        let records = requests.iter().filter_map(|request| self.record_of(*request));
        records.flat_map(|record| record.on_eks.clone()).collect()
    }

    /// Records the plan's outdated backups that no entry has yet.
    pub async fn record_outdated_backups(&mut self, plan: &Plan) -> Result<(), Finding> {
        let snapshots = plan.outdated_backups().difference(&self.ledger.outdated_backups).cloned().collect_vec();
        let requests = self.origins.keys().copied().collect_vec();
        if snapshots.is_empty() { Ok(()) } else { self.record(&requests, Fact::Outdated { snapshots }).await }
    }

    /// How a request ends if its sweep was cancelled.
    pub fn cancellation(&self, request: usize) -> Option<Finding> {
        let Origin { sweep, asking, .. } = self.origins.get(&request)?;
        let (by, at) = self.ledger.cancellation(&sweep.id, asking.asked_at)?;
        Some(Finding { ending: Ending::Superseded, reason: format!("the sweep was cancelled by {by} at {at:.0}") })
    }

    fn sweeps_of(&self, requests: &[usize]) -> Vec<SweepRef> {
        let origins = requests.iter().filter_map(|request| self.origins.get(request));
        origins.map(|origin| &origin.sweep).unique_by(|sweep| &sweep.id).cloned().collect()
    }

    /// Writes one entry for the sweeps of `requests`.
    pub async fn record(&mut self, requests: &[usize], fact: Fact) -> Result<(), Finding> {
        let sweeps = self.sweeps_of(requests);
        if !sweeps.is_empty() {
            let written = self.journal.record(&self.place, sweeps, fact).await?;
            self.note_written(written);
        }
        Ok(())
    }

    fn note_written(&mut self, entries: Vec<Entry>) {
        entries.iter().for_each(|entry| self.ledger.add(entry));
        self.written.extend(entries);
    }

    /// Records what AWS has shown of the cluster on EKS, unless an earlier delivery has.
    pub async fn record_eks_past(&mut self, requests: &[usize], past: EksPast) -> Result<(), Finding> {
        let knows_it = |request: &usize| self.record_of(*request).is_some_and(|record| record.on_eks.contains(&past));
        if requests.iter().all(knows_it) { Ok(()) } else { self.record(requests, past.into()).await }
    }

    /// Records what a scan saw, if it is a sweep's first, or has news within a sweep's first hour.
    pub async fn record_scan(&mut self, requests: &[usize], seen: Vec<ResourceId>) -> Result<(), Finding> {
        let now = self.journal.clock.now();
        let is_news_to =
            |sweep: &SweepRef| match self.ledger.sweeps.get(&sweep.id).and_then(|record| record.first_hour.as_ref()) {
                None => true,
                Some(hour) => now <= hour.ends_at && seen.iter().any(|id| !hour.seen.contains(id)),
            };
        let is_news = self.sweeps_of(requests).iter().any(is_news_to);
        if is_news { self.record(requests, Fact::Scan { seen }).await } else { Ok(()) }
    }

    /// What the sweeps saw in their first hours. `None` while any of them may still take what is new.
    pub fn seen_in_time(&self, requests: &[usize]) -> Option<BTreeSet<ResourceId>> {
        let mut seen = BTreeSet::new();
        for request in requests {
            let origin = self.origins.get(request)?;
            let hour = self.record_of(*request)?.first_hour.as_ref()?;
            // An entry that cannot be read may have been the first scan's. If it is over an hour older than the first
            // scan that can be read, the true first hour had ended by then, and what that scan saw does not count.
            let first_legible_scan = hour.ends_at - TEARDOWN;
            let unreadable = self.unreadable.iter().filter_map(|entry| entry.ordinary_entry_at);
            if unreadable.filter(|at| *at >= origin.not_before).any(|at| at + TEARDOWN < first_legible_scan) {
                continue;
            }
            if self.journal.clock.now() <= hour.ends_at {
                return None;
            }
            seen.extend(hour.seen.iter().cloned());
        }
        Some(seen)
    }

    /// Records what has come of the sweeps' changes. Returns the kind of each removal that no entry had told of.
    ///
    /// `removals` are the delivery's own. If it has written no entry, none can have told of them.
    pub async fn record_outcomes(&mut self, plan: &Plan, removals: Vec<Kind>) -> Result<Vec<Kind>, Finding> {
        if self.origins.is_empty() {
            return Ok(removals);
        }
        let News { results, first_removals } = self.ledger.news_in(plan);
        if !results.is_empty() {
            let requests = self.origins.keys().copied().collect_vec();
            self.record(&requests, Fact::Outcome { results }).await?;
        }
        Ok(first_removals)
    }

    /// Adds what the journal knows of a request to its conclusion.
    pub fn complete(&self, request: usize, conclusion: &mut Conclusion) {
        if let Some(Origin { sweep, .. }) = self.origins.get(&request) {
            let unread = few(self.unreadable.iter().map(|entry| &entry.description), "; ");
            if !unread.is_empty() {
                conclusion.warnings.push(format!(
                    "this report may lack earlier changes, since the journal has entries that cannot be read: {unread}"
                ));
            }
            conclusion.requested_by.clone_from(&sweep.requested_by);
            let deliveries_held = self.record_of(request).map_or(0, |record| record.deliveries_held);
            conclusion.deliveries_held = self.is_read.then_some(deliveries_held);
        }
    }
}
