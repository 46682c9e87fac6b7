//! A dead cluster's own network, as its installer made it. Only a person at a terminal can ask for it.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "aws")]
mod remove;

use super::guardduty::DELETE_ENDPOINT;
use super::reported::{ADDRESSES, NAT_GATEWAYS};
use crate::model::call::{Call, Cause, paced};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};
use crate::model::prices;

/// A deletion with EC2's usual limits. The codes are those that it gives for what has gone.
macro_rules! deletion {
    ($action:literal, $($gone:literal),+) => {
        paced!(Change, $action, burst = 50.0, per_second = 5.0, &[$(($gone, Cause::Gone),)+ ("DependencyViolation", Cause::InUse)])
    };
}

const DELETE_NAT_GATEWAY: Call =
    paced!(Change, "ec2:DeleteNatGateway", burst = 10.0, per_second = 1.0, &[("NatGatewayNotFound", Cause::Gone)]);
const DELETE_SUBNET: Call = deletion!("ec2:DeleteSubnet", "InvalidSubnetID.NotFound");
const DELETE_ROUTE_TABLE: Call = deletion!("ec2:DeleteRouteTable", "InvalidRouteTableID.NotFound");
const DELETE_ACL: Call = deletion!("ec2:DeleteNetworkAcl", "InvalidNetworkAclID.NotFound");
const DETACH_GATEWAY: Call =
    deletion!("ec2:DetachInternetGateway", "InvalidInternetGatewayID.NotFound", "Gateway.NotAttached");
const DELETE_GATEWAY: Call = deletion!("ec2:DeleteInternetGateway", "InvalidInternetGatewayID.NotFound");
const DELETE_EGRESS_ONLY_GATEWAY: Call = deletion!("ec2:DeleteEgressOnlyInternetGateway", "InvalidGatewayID.NotFound");
const DELETE_VPC: Call = deletion!("ec2:DeleteVpc", "InvalidVpcID.NotFound");
const RELEASE_ADDRESS: Call = paced!(
    Change,
    "ec2:ReleaseAddress",
    burst = 50.0,
    per_second = 5.0,
    &[("InvalidAllocationID.NotFound", Cause::Gone), ("InvalidIPAddress.InUse", Cause::InUse)]
);

/// A kind's `reads` are only those with which any sweep reports it, since no role of ours may make the others.
const PART: KindSpec = KindSpec { swept: Swept::WithTheNetwork, extent: Extent::Vpc, ..KindSpec::USUAL };
/// What has interfaces of its own, and so may hold a security group.
const WITH_INTERFACES: KindSpec = KindSpec { phase: Phase::Interfaces, removal: Removal::Eventual, ..PART };

pub const NAT_GATEWAY: KindSpec = KindSpec {
    noun: "NAT gateway",
    id_prefix: Some("nat"),
    usd_an_hour: prices::NAT_GATEWAY_AN_HOUR,
    reads: &[&NAT_GATEWAYS],
    changes: &[&DELETE_NAT_GATEWAY],
    ..WITH_INTERFACES
};
pub const ENDPOINT: KindSpec =
    KindSpec { noun: "VPC endpoint", id_prefix: Some("vpce"), changes: &[&DELETE_ENDPOINT], ..WITH_INTERFACES };
pub const ELASTIC_IP: KindSpec = KindSpec {
    noun: "Elastic IP",
    extent: Extent::Region,
    id_prefix: Some("eipalloc"),
    usd_an_hour: prices::ELASTIC_IP_AN_HOUR,
    reads: &[&ADDRESSES],
    changes: &[&RELEASE_ADDRESS],
    ..PART
};
pub const SUBNET: KindSpec = KindSpec { noun: "subnet", id_prefix: Some("subnet"), changes: &[&DELETE_SUBNET], ..PART };
pub const ROUTE_TABLE: KindSpec =
    KindSpec { noun: "route table", id_prefix: Some("rtb"), changes: &[&DELETE_ROUTE_TABLE], ..PART };
pub const ACL: KindSpec = KindSpec { noun: "network ACL", id_prefix: Some("acl"), changes: &[&DELETE_ACL], ..PART };
pub const INTERNET_GATEWAY: KindSpec =
    KindSpec { noun: "internet gateway", id_prefix: Some("igw"), changes: &[&DELETE_GATEWAY, &DETACH_GATEWAY], ..PART };
pub const EGRESS_ONLY_GATEWAY: KindSpec =
    KindSpec { noun: "egress-only gateway", id_prefix: Some("eigw"), changes: &[&DELETE_EGRESS_ONLY_GATEWAY], ..PART };
pub const VPC: KindSpec = KindSpec { noun: "VPC", id_prefix: Some("vpc"), changes: &[&DELETE_VPC], ..PART };
