//! The kinds that cost money and are only ever reported: other people's snapshots, Elastic IPs and NAT gateways.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Call, ec2_read};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};
use crate::model::prices;
use crate::model::report::Action;

const ADDRESSES: Call = ec2_read!("ec2:DescribeAddresses");
const NAT_GATEWAYS: Call = ec2_read!("ec2:DescribeNatGateways");

pub const ELASTIC_IP: KindSpec = KindSpec {
    noun: "Elastic IP",
    swept: Swept::Never,
    extent: Extent::Region,
    phase: Phase::Rest,
    removal: Removal::Immediate,
    action: Action::Delete,
    counts_towards_cap: true,
    is_checked_for_holds: false,
    goes_by_name: false,
    id_prefix: None,
    is_in_state: |_, _| false,
    usd_an_hour: prices::ELASTIC_IP_AN_HOUR,
    metric: "",
    reads: &[&ADDRESSES],
    changes: &[],
};

pub const NAT_GATEWAY: KindSpec = KindSpec {
    noun: "NAT gateway",
    swept: Swept::Never,
    extent: Extent::Vpc,
    phase: Phase::Rest,
    removal: Removal::Immediate,
    action: Action::Delete,
    counts_towards_cap: true,
    is_checked_for_holds: false,
    goes_by_name: false,
    id_prefix: None,
    is_in_state: |_, _| false,
    usd_an_hour: prices::NAT_GATEWAY_AN_HOUR,
    metric: "",
    reads: &[&NAT_GATEWAYS],
    changes: &[],
};
