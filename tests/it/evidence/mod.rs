//! What a tag or an event claims is checked against AWS's own records.

mod deletions;
mod makers;
mod sleep;

use cluster_sweeper::sandbox::event_history::deletion_record;
use cluster_sweeper::sandbox::scenarios::issuer;
use cluster_sweeper::sandbox::{Fault, REGION, Resource, Type};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::*;

const DENIED: Fault = Fault::Error("AccessDeniedException");
/// The ways in which the history can fail to answer, and that may pass.
const PASSING_FAULTS: [Fault; 4] =
    [Fault::Error("ThrottlingException"), Fault::Hang, Fault::Hollow, Fault::CutShort(3)];

fn hours_ago(rig: &Rig, hours: i64) -> Timestamp {
    rig.world().now() - SignedDuration::from_hours(hours)
}

/// Returns the record.
fn record_a_deletion(rig: &Rig, cluster: &str, vpc: &str, at: Timestamp) -> Value {
    let record = deletion_record(cluster, vpc, &issuer(REGION, 7), at);
    rig.with(|account| account.history.add(&record));
    record
}
