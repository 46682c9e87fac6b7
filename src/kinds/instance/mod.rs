//! Karpenter's nodes, which run on once their cluster has gone.
//!
//! They need no listing of their own: the proof reads them, and `Liveness::stranded_nodes` says which they are.

pub mod assess;
#[cfg(feature = "aws")]
pub mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Call, Cause, ec2_read, paced};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};

const PROTECTION: Call =
    Call { errors: &[("InvalidInstanceID.NotFound", Cause::Gone)], ..ec2_read!("ec2:DescribeInstanceAttribute") };
const TERMINATE: Call = paced!(
    Change,
    "ec2:TerminateInstances",
    burst = 100.0,
    per_second = 5.0,
    &[("InvalidInstanceID.NotFound", Cause::Gone), ("OperationNotPermitted", Cause::Protected)]
);

pub const INSTANCE: KindSpec = KindSpec {
    noun: "instance",
    swept: Swept::Optional("instance"),
    extent: Extent::Vpc,
    phase: Phase::Nodes,
    removal: Removal::Eventual,
    is_checked_for_holds: true,
    id_prefix: Some("i"),
    metric: "TerminatedInstances",
    reads: &[&ec2_read!("ec2:DescribeInstances"), &PROTECTION, &super::volume::VOLUMES],
    changes: &[&TERMINATE],
    ..KindSpec::USUAL
};
