//! The endpoint and the security group that GuardDuty puts in a VPC. They belong to the VPC, and keep it from going.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use super::network::calls::{DELETE_GROUP, GROUPS, INTERFACES};
use crate::model::call::{Bucket, Call, Cause, Purpose, ec2_read};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};
use crate::model::names::is_ec2_id;
use crate::model::report::Action;

const ENDPOINTS: Call = ec2_read!("ec2:DescribeVpcEndpoints");
const DELETE_ENDPOINT: Call = Call {
    action: "ec2:DeleteVpcEndpoints",
    purpose: Purpose::Change,
    bucket: Some(&Bucket::regional("ec2:DeleteVpcEndpoints", 4.0, 0.3)),
    errors: &[("InvalidVpcEndpoint.NotFound", Cause::Gone), ("InvalidVpcEndpointId.NotFound", Cause::Gone)],
};

pub const VPC_ENDPOINT: KindSpec = KindSpec {
    noun: "VPC endpoint",
    swept: Swept::Optional("guardduty"),
    extent: Extent::Vpc,
    phase: Phase::Groups,
    removal: Removal::Eventual,
    action: Action::Delete,
    counts_towards_cap: true,
    is_checked_for_holds: false,
    goes_by_name: false,
    id_prefix: Some("vpce"),
    is_in_state: |_, id| is_ec2_id(id, "vpce"),
    usd_an_hour: 0.0,
    metric: "DeletedVpcEndpoints",
    reads: &[&ENDPOINTS, &GROUPS, &INTERFACES],
    changes: &[&DELETE_ENDPOINT],
};

pub const GROUP: KindSpec = KindSpec {
    noun: "security group",
    swept: Swept::Optional("guardduty"),
    extent: Extent::Vpc,
    phase: Phase::Groups,
    removal: Removal::Immediate,
    action: Action::Delete,
    counts_towards_cap: true,
    is_checked_for_holds: false,
    goes_by_name: false,
    id_prefix: Some("sg"),
    is_in_state: |_, id| is_ec2_id(id, "sg"),
    usd_an_hour: 0.0,
    metric: "DeletedSecurityGroups",
    reads: &[&ENDPOINTS, &GROUPS, &INTERFACES],
    changes: &[&DELETE_GROUP],
};
