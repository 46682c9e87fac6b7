//! Karpenter's nodes, which run on once their cluster has gone.
//!
//! They need no listing of their own: the proof reads them, and `Liveness::stranded_nodes` says whether they are orphaned.

pub mod assess;
#[cfg(feature = "aws")]
pub mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Bucket, Call, Cause, Purpose, ec2_read};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};
use crate::model::names::is_ec2_id;
use crate::model::report::Action;

const PROTECTION: Call =
    Call { errors: &[("InvalidInstanceID.NotFound", Cause::Gone)], ..ec2_read!("ec2:DescribeInstanceAttribute") };
const TERMINATE: Call = Call {
    action: "ec2:TerminateInstances",
    purpose: Purpose::Change,
    bucket: Some(&Bucket::regional("ec2:TerminateInstances", 100.0, 5.0)),
    errors: &[("InvalidInstanceID.NotFound", Cause::Gone), ("OperationNotPermitted", Cause::Protected)],
};

pub const INSTANCE: KindSpec = KindSpec {
    noun: "instance",
    swept: Swept::Optional("instance"),
    extent: Extent::Vpc,
    phase: Phase::Nodes,
    removal: Removal::Eventual,
    action: Action::Delete,
    counts_towards_cap: true,
    is_checked_for_holds: true,
    goes_by_name: false,
    id_prefix: Some("i"),
    is_in_state: |_, id| is_ec2_id(id, "i"),
    usd_an_hour: 0.0,
    metric: "TerminatedInstances",
    reads: &[&ec2_read!("ec2:DescribeInstances"), &PROTECTION, &super::volume::VOLUMES],
    changes: &[&TERMINATE],
};
