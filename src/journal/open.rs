//! Which sweeps are open, according to the entries. Pure.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::entry::{Asking, DeliveryEnd, Entry, Fact, Sweep};
use super::memory::Memory;
use crate::model::VpcId;
use crate::model::cluster::Place;
use crate::model::report::Status;

/// An open sweep has had an entry in this time: SQS keeps a message for 14 days, and retries end within as many.
pub const LONGEST_SILENCE: SignedDuration = SignedDuration::from_hours(15 * 24);

/// What `status` shows. Its fields are a public format.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenSweep {
    pub id: String,
    #[serde(flatten)]
    pub place: Place,
    pub vpc_id: Option<VpcId>,
    pub requested_by: Option<String>,
    pub since: Timestamp,
    pub deliveries: usize,
    /// Of the last delivery that ended, if one has.
    pub status: Option<Status>,
    pub reason: Option<String>,
    /// The time of its latest entry.
    pub last_active_at: Timestamp,
    /// Set if it will end at its next delivery or wave.
    pub cancelled_by: Option<String>,
}

impl OpenSweep {
    pub fn sweep(&self) -> Sweep {
        Sweep { id: self.id.clone(), requested_by: self.requested_by.clone() }
    }
}

/// The open sweeps, the oldest first. `entries` are in the order of their times.
pub fn open_sweeps(entries: &[Entry], now: Timestamp) -> Vec<OpenSweep> {
    let mut by_sweep: BTreeMap<(&Place, &str), Vec<&Entry>> = BTreeMap::new();
    let mut cancellations: BTreeMap<&Place, Memory> = BTreeMap::new();
    for entry in entries {
        if matches!(entry.fact, Fact::Cancellation { .. }) {
            cancellations.entry(&entry.place).or_default().extend([entry.clone()]);
            continue;
        }
        for sweep in &entry.sweeps {
            by_sweep.entry((&entry.place, &sweep.id)).or_default().push(entry);
        }
    }
    let mut open = Vec::new();
    for ((place, id), entries) in by_sweep {
        if open_until(&entries).is_some_and(|until| until > now) {
            open.push(describe(id, &entries, cancellations.get(place)));
        }
    }
    // A dead letter has no delivery to come at which its cancellation would end it.
    open.retain(|sweep| sweep.cancelled_by.is_none() || sweep.status.is_none_or(|status| status == Status::Waiting));
    open.sort_by_key(|sweep| sweep.since);
    open
}

/// The latest request or delivery decides. A retry's request opens a sweep again.
fn open_until(entries: &[&Entry]) -> Option<Timestamp> {
    entries.iter().rev().find_map(|entry| match &entry.fact {
        Fact::Request(asking) => Some(Some(asking.open_until)),
        Fact::Delivery(end) => Some(end.open_until),
        _ => None,
    })?
}

/// `entries` are the sweep's own, and there is at least one.
fn describe(id: &str, entries: &[&Entry], cancellations: Option<&Memory>) -> OpenSweep {
    let (mut first_asking, mut ends): (Option<&Asking>, Vec<&DeliveryEnd>) = (None, Vec::new());
    for entry in entries {
        match &entry.fact {
            Fact::Request(asking) => first_asking = first_asking.or(Some(asking)),
            Fact::Delivery(end) => ends.push(end),
            _ => {}
        }
    }
    let mentions = entries.iter().flat_map(|entry| &entry.sweeps).filter(|sweep| sweep.id == id);
    let since = first_asking.map_or(entries[0].at, |asking| asking.asked_at);
    OpenSweep {
        id: id.into(),
        place: entries[0].place.clone(),
        vpc_id: first_asking.and_then(|asking| asking.vpc_id.clone()),
        requested_by: mentions.filter_map(|sweep| sweep.requested_by.clone()).next_back(),
        since,
        deliveries: ends.len(),
        status: ends.last().map(|end| end.status),
        reason: ends.last().map(|end| end.reason.clone()),
        last_active_at: entries[entries.len() - 1].at,
        cancelled_by: cancellations.and_then(|memory| memory.cancellation(id, since)).map(|(by, _)| by.into()),
    }
}
