//! Reads the records of `DeleteCluster`, from the newest backwards.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::time::Duration;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::EventHistory;
use crate::aws::cloudtrail::{EventPage, Lookup};
use crate::aws::{self, Aws};
use crate::model::ClusterName;
use crate::model::event_history::{DELETE_CLUSTER, Deletion, LONGEST_DELAY, RETENTION};
use crate::plan::Sweep;

/// How far AWS's clock may be ahead of ours.
const CLOCK_ALLOWANCE: SignedDuration = SignedDuration::from_hours(1);
/// Long enough for every task that is ready to run to have asked.
const MOMENT: Duration = Duration::from_millis(1);
/// A record's time has no fraction of a second.
const SECOND: SignedDuration = SignedDuration::from_secs(1);

/// What any batch has read.
#[derive(Default)]
pub struct Cache {
    /// Each name's deletions, by their times.
    by_cluster: HashMap<ClusterName, BTreeMap<Timestamp, Deletion>>,
    /// A span that was read whole, and that is too old to gain a record.
    settled: Option<RangeInclusive<Timestamp>>,
}

/// How far this batch has read.
pub struct Reading {
    began_at: Timestamp,
    /// Every record of this time or later has been read.
    whole_from: Timestamp,
    /// The earliest time that anyone has asked about. One lookup can then serve them all.
    wanted_from: Timestamp,
    /// What reads the next page, while a lookup is under way.
    rest: Option<Lookup>,
}

impl Reading {
    pub fn new(now: Timestamp) -> Self {
        let end = now + CLOCK_ALLOWANCE;
        Self { began_at: now, whole_from: end, wanted_from: end, rest: None }
    }

    fn next_lookup(&self, cache: &Cache) -> Lookup {
        let ends_ahead = cache.settled.as_ref().map(|span| *span.end()).filter(|end| *end < self.whole_from);
        let since = ends_ahead.map_or(self.wanted_from, |end| end.max(self.wanted_from));
        let new = Lookup { event_name: DELETE_CLUSTER, since, until: self.whole_from, next_token: None };
        self.rest.clone().unwrap_or(new)
    }

    fn take_in(&mut self, lookup: &Lookup, page: EventPage, cache: &mut Cache) {
        for deletion in page.records.iter().filter_map(|record| Deletion::read(record)) {
            cache.by_cluster.entry(deletion.cluster.clone()).or_default().insert(deletion.at, deletion);
        }
        // The next page may have more records of the same second as this one's last.
        let whole_from = if page.rest.is_some() { page.oldest.map(|at| at + SECOND) } else { Some(lookup.since) };
        self.whole_from = self.whole_from.min(whole_from.unwrap_or(Timestamp::MAX));
        self.rest = page.rest;
        self.join(cache);
    }

    /// Once the reading has come down to the settled span, it skips that span, and extends it at both ends.
    fn join(&mut self, cache: &mut Cache) {
        match &cache.settled {
            Some(span) if self.whole_from > *span.end() => return,
            Some(span) if self.whole_from > *span.start() => (self.whole_from, self.rest) = (*span.start(), None),
            _ => {}
        }
        let span = self.whole_from..=self.began_at - LONGEST_DELAY;
        cache.settled = Some(span).filter(|span| !span.is_empty()).or(cache.settled.take());
    }
}

impl EventHistory {
    /// The newest deletion that can be of the cluster that is swept, in all that CloudTrail still has.
    pub async fn deletion_of(&self, aws: &Aws, sweep: &Sweep) -> aws::Result<Option<Deletion>> {
        let accept = |deletion: &Deletion| sweep.may_be_told_of_by(deletion);
        self.newest_deletion(aws, &sweep.cluster, Timestamp::MIN..=Timestamp::MAX, accept).await
    }

    /// The name's newest deletion in `span` that `accept` takes.
    pub async fn newest_deletion(
        &self,
        aws: &Aws,
        cluster: &ClusterName,
        span: RangeInclusive<Timestamp>,
        accept: impl Fn(&Deletion) -> bool,
    ) -> aws::Result<Option<Deletion>> {
        let newest_so_far = || {
            let records = self.0.cache.0.borrow();
            let in_span = records.deletions.by_cluster.get(cluster)?.range(span.clone());
            in_span.rev().map(|(_, deletion)| deletion).find(|deletion| accept(deletion)).cloned()
        };
        // A record that is known already is the newest only once all that is newer has been read.
        self.read_back_to(aws, || newest_so_far().map_or(*span.start(), |deletion| deletion.at + SECOND)).await?;
        Ok(newest_so_far())
    }

    /// Every cluster's deletions in `span`, the oldest first.
    pub async fn deletions(&self, aws: &Aws, span: RangeInclusive<Timestamp>) -> aws::Result<Vec<Deletion>> {
        self.read_back_to(aws, || *span.start()).await?;
        let records = self.0.cache.0.borrow();
        let all = records.deletions.by_cluster.values().flat_map(BTreeMap::values);
        let in_span = all.filter(|deletion| span.contains(&deletion.at)).cloned();
        Ok(in_span.sorted_by(|a, b| (a.at, &a.cluster).cmp(&(b.at, &b.cluster))).collect())
    }

    /// Reads pages until all is known from the time that `goal` gives, which may move as they come.
    async fn read_back_to(&self, aws: &Aws, goal: impl Fn() -> Timestamp) -> aws::Result<()> {
        let reading = &self.0.deletions;
        let goal = || goal().max(reading.borrow().began_at - RETENTION);
        let is_reached = || goal() >= reading.borrow().whole_from;
        let wanted_from = reading.borrow().wanted_from.min(goal());
        reading.borrow_mut().wanted_from = wanted_from;
        tokio::time::sleep(MOMENT).await;
        while !is_reached() {
            let _turn = self.take_turn(aws).await?;
            if is_reached() {
                break;
            }
            let lookup = reading.borrow().next_lookup(&self.0.cache.0.borrow().deletions);
            let page = self.read_page(aws, &lookup).await?;
            reading.borrow_mut().take_in(&lookup, page, &mut self.0.cache.0.borrow_mut().deletions);
        }
        Ok(())
    }
}
