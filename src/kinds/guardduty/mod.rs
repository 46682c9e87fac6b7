//! The endpoint and the security group that GuardDuty puts in a VPC. They belong to the VPC, and keep it from going.

pub mod assess;
#[cfg(feature = "aws")]
pub mod aws;
#[cfg(test)]
mod tests;

use super::network::calls::{DELETE_GROUP, GROUPS, INTERFACES};
use crate::model::call::{Call, Cause, ec2_read, paced};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};

const ENDPOINTS: Call = ec2_read!("ec2:DescribeVpcEndpoints");
pub const DELETE_ENDPOINT: Call = paced!(
    Change,
    "ec2:DeleteVpcEndpoints",
    burst = 4.0,
    per_second = 0.3,
    &[("InvalidVpcEndpoint.NotFound", Cause::Gone), ("InvalidVpcEndpointId.NotFound", Cause::Gone)]
);

pub const VPC_ENDPOINT: KindSpec = KindSpec {
    noun: "VPC endpoint",
    swept: Swept::Optional("guardduty"),
    extent: Extent::Vpc,
    phase: Phase::Groups,
    removal: Removal::Eventual,
    id_prefix: Some("vpce"),
    metric: "DeletedVpcEndpoints",
    reads: &[&ENDPOINTS, &GROUPS, &INTERFACES],
    changes: &[&DELETE_ENDPOINT],
    ..KindSpec::USUAL
};

pub const GROUP: KindSpec = KindSpec {
    noun: "security group",
    swept: Swept::Optional("guardduty"),
    extent: Extent::Vpc,
    phase: Phase::Groups,
    id_prefix: Some("sg"),
    metric: "DeletedSecurityGroups",
    reads: &[&ENDPOINTS, &GROUPS, &INTERFACES],
    changes: &[&DELETE_GROUP],
    ..KindSpec::USUAL
};
