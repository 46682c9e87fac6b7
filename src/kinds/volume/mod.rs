//! The volumes of a cluster's persistent volume claims, and the snapshots that we take before deleting them.

pub mod assess;
#[cfg(feature = "aws")]
pub mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Bucket, Call, Cause, Purpose, ec2_read};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};
use crate::model::names::is_ec2_id;
use crate::model::report::Action;

pub const VOLUMES: Call = ec2_read!("ec2:DescribeVolumes");
pub const SNAPSHOTS: Call = ec2_read!("ec2:DescribeSnapshots");
const DELETE_VOLUME: Call = Call {
    action: "ec2:DeleteVolume",
    purpose: Purpose::Change,
    bucket: Some(&Bucket::regional("ec2:DeleteVolume", 100.0, 5.0)),
    errors: &[("InvalidVolume.NotFound", Cause::Gone), ("VolumeInUse", Cause::InUse)],
};
const CREATE_SNAPSHOT: Call = Call {
    action: "ec2:CreateSnapshot",
    purpose: Purpose::Change,
    bucket: Some(&Bucket::regional("ec2:CreateSnapshot", 100.0, 5.0)),
    errors: &[
        ("InvalidVolume.NotFound", Cause::Gone),
        ("SnapshotCreationPerVolumeRateExceeded", Cause::InUse),
        ("ConcurrentSnapshotLimitExceeded", Cause::InUse),
    ],
};
const DELETE_SNAPSHOT: Call = Call {
    action: "ec2:DeleteSnapshot",
    purpose: Purpose::Change,
    bucket: Some(&Bucket::regional("ec2:DeleteSnapshot", 100.0, 5.0)),
    errors: &[("InvalidSnapshot.NotFound", Cause::Gone)],
};

pub const VOLUME: KindSpec = KindSpec {
    noun: "volume",
    swept: Swept::Optional("volume"),
    extent: Extent::Region,
    phase: Phase::Rest,
    removal: Removal::Immediate,
    action: Action::Delete,
    counts_towards_cap: true,
    is_checked_for_holds: false,
    goes_by_name: false,
    id_prefix: Some("vol"),
    is_in_state: |_, id| is_ec2_id(id, "vol"),
    usd_an_hour: 0.0,
    metric: "DeletedVolumes",
    reads: &[&VOLUMES, &SNAPSHOTS],
    changes: &[&DELETE_VOLUME, &CREATE_SNAPSHOT],
};

/// Only our own are ever removed, once they have expired. They belong to no cluster, so no namesake protects them.
pub const SNAPSHOT: KindSpec = KindSpec {
    noun: "snapshot",
    swept: Swept::Optional("volume"),
    extent: Extent::Vpc,
    phase: Phase::Rest,
    removal: Removal::Immediate,
    action: Action::Delete,
    counts_towards_cap: false,
    is_checked_for_holds: false,
    goes_by_name: false,
    id_prefix: Some("snap"),
    is_in_state: |_, id| is_ec2_id(id, "snap"),
    usd_an_hour: 0.0,
    metric: "DeletedSnapshots",
    reads: &[&SNAPSHOTS],
    changes: &[&DELETE_SNAPSHOT],
};
