//! The kinds that cost money and are only ever reported: other people's snapshots, Elastic IPs and NAT gateways.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Call, ec2_read};
use crate::model::kind::{Extent, KindSpec};
use crate::model::prices;

const ADDRESSES: Call = ec2_read!("ec2:DescribeAddresses");
const NAT_GATEWAYS: Call = ec2_read!("ec2:DescribeNatGateways");

pub const ELASTIC_IP: KindSpec = KindSpec {
    noun: "Elastic IP",
    extent: Extent::Region,
    usd_an_hour: prices::ELASTIC_IP_AN_HOUR,
    reads: &[&ADDRESSES],
    ..KindSpec::USUAL
};

pub const NAT_GATEWAY: KindSpec = KindSpec {
    noun: "NAT gateway",
    extent: Extent::Vpc,
    usd_an_hour: prices::NAT_GATEWAY_AN_HOUR,
    reads: &[&NAT_GATEWAYS],
    ..KindSpec::USUAL
};
