//! Which sweeps are open, according to the entries. Pure.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::entry::{Entry, SweepRef};
use super::ledger::{Ledger, SweepRecord};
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
    pub fn sweep(&self) -> SweepRef {
        SweepRef { id: self.id.clone(), requested_by: self.requested_by.clone() }
    }
}

/// The open sweeps, the oldest first. `entries` are in the order of their times.
pub fn open_sweeps(entries: &[Entry], now: Timestamp) -> Vec<OpenSweep> {
    let mut ledgers: BTreeMap<&Place, Ledger> = BTreeMap::new();
    for entry in entries {
        ledgers.entry(&entry.place).or_default().add(entry);
    }
    let mut open = Vec::new();
    for (place, ledger) in &ledgers {
        for (id, record) in ledger.sweeps.iter().filter(|(_, record)| record.open_until > Some(now)) {
            open.push(describe(id, record, place, ledger));
        }
    }
    // A dead letter has no delivery to come at which its cancellation would end it.
    open.retain(|sweep| sweep.cancelled_by.is_none() || sweep.status.is_none_or(|status| status == Status::Waiting));
    open.sort_by_key(|sweep| sweep.since);
    open
}

fn describe(id: &str, record: &SweepRecord, place: &Place, ledger: &Ledger) -> OpenSweep {
    let first_asking = record.askings.first();
    let since = first_asking.map_or(record.first_entry_at, |asking| asking.asked_at);
    OpenSweep {
        id: id.into(),
        place: place.clone(),
        vpc_id: first_asking.and_then(|asking| asking.vpc_id.clone()),
        requested_by: record.requested_by.clone(),
        since,
        deliveries: record.deliveries,
        status: record.last_delivery.as_ref().map(|end| end.status),
        reason: record.last_delivery.as_ref().map(|end| end.reason.clone()),
        last_active_at: record.last_entry_at,
        cancelled_by: ledger.cancellation(id, since).map(|(by, _)| by.into()),
    }
}
