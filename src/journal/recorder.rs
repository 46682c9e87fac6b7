//! One cluster's part of the journal, as the requests that are swept together read and write it.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::Unreadable;
use super::entry::{Asking, Fact, Sweep};
use super::memory::{Memory, News};
use super::open::LONGEST_SILENCE;
use super::store::{Journal, Search};
use crate::model::cluster::{EksPast, Place};
use crate::model::text::few;
use crate::model::{Kind, ResourceId};
use crate::plan::{Conclusion, Ending, Finding, Past, Plan, TEARDOWN};

/// How long before a request other sweeps' changes are still read, in order to find what they left behind.
/// Each delivery pays for reading them, and some teams use one name for many clusters a day.
const LOOK_BACK: SignedDuration = LONGEST_SILENCE;

/// For how long a request's keep list binds the sweeps that the trigger starts.
const KEEP_LIST_LIFETIME: SignedDuration = SignedDuration::from_hours(14 * 24);

/// What the journal is to know of one request.
#[derive(Clone, Debug)]
pub struct Origin {
    pub sweep: Sweep,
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
    origins: BTreeMap<usize, Origin>,
    memory: Memory,
    is_read: bool,
    /// The entries that could not be read. None is a cancellation or a keep list.
    unreadable: Vec<Unreadable>,
}

impl<'a> Recorder<'a> {
    pub fn new(journal: Journal<'a>, place: Place, origins: BTreeMap<usize, Origin>) -> Self {
        Self { journal, place, origins, memory: Memory::default(), is_read: false, unreadable: Vec::new() }
    }

    /// Reads what has gone before, and records each request that is new.
    pub async fn begin(&mut self) -> Result<(), Finding> {
        self.read().await?;
        self.record_keep_lists().await?;
        let mut news = Vec::new();
        for origin in self.origins.values_mut() {
            let sweep = &mut origin.sweep;
            let recorded = self.memory.requested_by(&sweep.id);
            sweep.requested_by = origin.deleted_by.clone().or(recorded).or(sweep.requested_by.take());
            if !self.memory.has_request(&sweep.id, &origin.asking) {
                news.push((sweep.clone(), Fact::Request(origin.asking.clone())));
            }
            if let Some(eks) = origin.eks.clone().map(Fact::from).filter(|eks| !self.memory.has_fact(&sweep.id, eks)) {
                news.push((sweep.clone(), eks));
            }
        }
        let writes = news.into_iter().map(|(sweep, fact)| self.journal.record(&self.place, vec![sweep], fact));
        self.memory.extend(try_join_all(writes).await?.into_iter().flatten());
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
        self.memory
            .extend(self.journal.read_for_a_sweep(Search::KeepLists { place: &self.place, since }).await?.entries);
        Ok(())
    }

    /// What other requests' keep lists want of these sweeps.
    pub fn kept(&self) -> impl Iterator<Item = &String> {
        self.memory.kept()
    }

    pub fn began_in_0_2(&self) -> bool {
        self.sweep_ids().iter().any(|sweep| self.memory.began_in_0_2(sweep))
    }

    /// When the latest entry was written that could not be read. It may have said that a snapshot is out of date.
    pub fn last_unreadable_at(&self) -> Option<Timestamp> {
        self.unreadable.iter().filter_map(|entry| entry.ordinary_entry_at).max()
    }

    /// Reads the cluster's entries afresh.
    pub async fn read(&mut self) -> Result<(), Finding> {
        let earliest = self.origins.values().map(|origin| origin.not_before).min();
        let since = earliest.unwrap_or(self.journal.clock.now()).saturating_sub(LOOK_BACK).expect("it has no days");
        let found = self.journal.read_for_a_sweep(Search::Cluster { place: &self.place, since }).await?;
        self.memory.extend(found.entries);
        self.unreadable = found.unreadable;
        self.is_read = true;
        Ok(())
    }

    /// Reads afresh what people can do to stop a sweep that is under way: cancellations and keep lists.
    pub async fn read_objections(&mut self) -> Result<(), Finding> {
        self.memory.extend(self.journal.read_for_a_sweep(Search::Cancellations(&self.place)).await?.entries);
        self.read_keep_lists().await
    }

    fn sweep_ids(&self) -> Vec<&str> {
        self.origins.values().map(|origin| origin.sweep.id.as_str()).collect()
    }

    pub fn past(&self) -> Past {
        self.memory.past(&self.sweep_ids())
    }

    /// What these requests' sweeps know of their cluster on EKS.
    pub fn eks_past(&self, requests: &[usize]) -> Vec<EksPast> {
        let origins = requests.iter().filter_map(|request| self.origins.get(request));
        origins.flat_map(|origin| self.memory.eks_past(&origin.sweep.id)).collect()
    }

    /// Records the plan's outdated backups that no entry has yet.
    pub async fn record_outdated_backups(&mut self, plan: &Plan) -> Result<(), Finding> {
        let snapshots = plan.outdated_backups().difference(&self.memory.outdated_backups()).cloned().collect_vec();
        let requests = self.origins.keys().copied().collect_vec();
        if snapshots.is_empty() { Ok(()) } else { self.record(&requests, Fact::Outdated { snapshots }).await }
    }

    /// How a request ends if its sweep was cancelled.
    pub fn cancellation(&self, request: usize) -> Option<Finding> {
        let Origin { sweep, asking, .. } = self.origins.get(&request)?;
        let (by, at) = self.memory.cancellation(&sweep.id, asking.asked_at)?;
        Some(Finding { ending: Ending::Superseded, reason: format!("the sweep was cancelled by {by} at {at:.0}") })
    }

    fn sweeps_of(&self, requests: &[usize]) -> Vec<Sweep> {
        let origins = requests.iter().filter_map(|request| self.origins.get(request));
        origins.map(|origin| &origin.sweep).unique_by(|sweep| &sweep.id).cloned().collect()
    }

    /// Writes one entry for the sweeps of `requests`.
    pub async fn record(&mut self, requests: &[usize], fact: Fact) -> Result<(), Finding> {
        let sweeps = self.sweeps_of(requests);
        if !sweeps.is_empty() {
            self.memory.extend(self.journal.record(&self.place, sweeps, fact).await?);
        }
        Ok(())
    }

    /// Like `record`, for a fact that each delivery may see anew.
    pub async fn record_once(&mut self, requests: &[usize], fact: Fact) -> Result<(), Finding> {
        let is_known = self.sweeps_of(requests).iter().all(|sweep| self.memory.has_fact(&sweep.id, &fact));
        if is_known { Ok(()) } else { self.record(requests, fact).await }
    }

    /// Records what a scan saw, if it is a sweep's first, or has news within a sweep's first hour.
    pub async fn record_scan(&mut self, requests: &[usize], seen: Vec<ResourceId>) -> Result<(), Finding> {
        let now = self.journal.clock.now();
        let is_news_to = |sweep: &Sweep| match self.memory.first_hour(&sweep.id) {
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
            let hour = self.memory.first_hour(&origin.sweep.id)?;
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
            seen.extend(hour.seen);
        }
        Some(seen)
    }

    /// Records what has come of the sweeps' changes. Returns the kind of each removal that no entry had told of.
    pub async fn record_outcomes(&mut self, plan: &Plan) -> Result<Vec<Kind>, Finding> {
        let News { results, first_removals } = self.memory.news_in(plan, &self.sweep_ids());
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
            conclusion.deliveries_held = self.is_read.then(|| self.memory.deliveries_held(&sweep.id));
        }
    }
}
