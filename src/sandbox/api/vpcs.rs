//! VPCs, and those of their parts that have no interface.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::ec2::{remove, select, state_or, tags};
use super::{Answer, Refusal, each, require};
use crate::sandbox::{Account, Request, Resource, Type};

/// The name of the route table or ACL that a VPC comes with.
const BUILT_IN: &str = "default";

pub fn answer(account: &mut Account, operation: &str, request: &Request) -> Answer {
    let describe = |kind, field: &str, render: fn(&Resource) -> Value| {
        let (resources, token) = select(account, request, kind)?;
        Ok(json!({ field: each(resources, render), "nextToken": token }))
    };
    match operation {
        "DescribeVpcs" => {
            let asked = request.list("Filter.1.Value");
            let ids: BTreeSet<&str> = account.all().filter_map(|resource| resource.vpc.as_deref()).collect();
            let shown = ids.into_iter().filter(|id| id.starts_with("vpc-") && (asked.is_empty() || asked.contains(id)));
            let described = |id| {
                let vpc = account.get(id);
                json!({ "vpcId": id, "isDefault": vpc.is_some_and(|vpc| vpc.name == BUILT_IN), "tagSet": vpc.and_then(tags) })
            };
            Ok(json!({ "vpcSet": Value::from_iter(shown.map(described)) }))
        }
        "DeleteVpc" => remove(account, request, "InvalidVpcID.NotFound"),
        "DeleteSubnet" => remove(account, request, "InvalidSubnetID.NotFound"),
        "DeleteRouteTable" => remove(account, request, "InvalidRouteTableID.NotFound"),
        "DeleteNetworkAcl" => remove(account, request, "InvalidNetworkAclID.NotFound"),
        "DeleteInternetGateway" => remove(account, request, "InvalidInternetGatewayID.NotFound"),
        "DeleteEgressOnlyInternetGateway" => remove(account, request, "InvalidGatewayID.NotFound"),
        "DeleteNatGateway" => remove(account, request, "NatGatewayNotFound"),
        "ReleaseAddress" => remove(account, request, "InvalidAllocationID.NotFound"),
        "DetachInternetGateway" => detach(account, request.text("InternetGatewayId"), request.text("VpcId")),
        "DescribeSubnets" => {
            describe(Type::Subnet, "subnetSet", |s| json!({ "subnetId": s.id, "vpcId": s.vpc, "tagSet": tags(s) }))
        }
        "DescribeRouteTables" => describe(
            Type::RouteTable,
            "routeTableSet",
            |table| json!({ "routeTableId": table.id, "vpcId": table.vpc, "associationSet": [{ "main": table.name == BUILT_IN }], "tagSet": tags(table) }),
        ),
        "DescribeNetworkAcls" => describe(
            Type::NetworkAcl,
            "networkAclSet",
            |acl| json!({ "networkAclId": acl.id, "vpcId": acl.vpc, "default": acl.name == BUILT_IN, "tagSet": tags(acl) }),
        ),
        "DescribeInternetGateways" => describe(
            Type::InternetGateway,
            "internetGatewaySet",
            |gateway| json!({ "internetGatewayId": gateway.id, "attachmentSet": attachments(gateway), "tagSet": tags(gateway) }),
        ),
        "DescribeEgressOnlyInternetGateways" => describe(
            Type::EgressOnlyGateway,
            "egressOnlyInternetGatewaySet",
            |gateway| json!({ "egressOnlyInternetGatewayId": gateway.id, "attachmentSet": attachments(gateway), "tagSet": tags(gateway) }),
        ),
        "DescribeVpnGateways" => describe(
            Type::VpnGateway,
            "vpnGatewaySet",
            |gateway| json!({ "vpnGatewayId": gateway.id, "attachments": attachments(gateway) }),
        ),
        "DescribeVpcPeeringConnections" => describe(
            Type::Peering,
            "vpcPeeringConnectionSet",
            |peering| json!({ "vpcPeeringConnectionId": peering.id, "status": { "code": state_or(peering, "active") } }),
        ),
        "DescribeSecurityGroupVpcAssociations" => describe(
            Type::GroupAssociation,
            "securityGroupVpcAssociationSet",
            |each| json!({ "groupId": each.groups.first(), "vpcId": each.vpc, "state": state_or(each, "associated") }),
        ),
        "DescribeCarrierGateways" => Err(Refusal("UnsupportedOperation")),
        "DescribeLocalGatewayRouteTableVpcAssociations" => Ok(json!({ "localGatewayRouteTableVpcAssociationSet": [] })),
        _ => Err(Refusal("InvalidAction")),
    }
}

/// A public address in the VPC keeps the gateway attached.
fn detach(account: &mut Account, gateway: &str, vpc: &str) -> Answer {
    let attached_to = &account.get(gateway).ok_or(Refusal("InvalidInternetGatewayID.NotFound"))?.vpc;
    require(attached_to.as_deref() == Some(vpc), "Gateway.NotAttached")?;
    require(!account.inside(vpc).any(|other| other.public || other.kind == Type::NatGateway), "DependencyViolation")?;
    account.edit(gateway).vpc = None;
    Ok(json!({ "return": true }))
}

fn attachments(gateway: &Resource) -> Value {
    gateway.vpc.iter().map(|vpc| json!({ "vpcId": vpc, "state": state_or(gateway, "attached") })).collect()
}
