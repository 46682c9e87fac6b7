//! What costs money and is only reported: other people's snapshots and, unless the network is asked for, Elastic IPs
//! and NAT gateways.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Call, ec2_read};
pub const ADDRESSES: Call = ec2_read!("ec2:DescribeAddresses");
pub const NAT_GATEWAYS: Call = ec2_read!("ec2:DescribeNatGateways");
