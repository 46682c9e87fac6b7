//! VPCs, and those of their parts that have no interface.

use serde_json::{Value, json};

use super::ec2::{select, state_or, tags};
use super::{Answer, Refusal, each};
use crate::sandbox::{Account, Request, Resource, Type};

/// The name of the route table or ACL that a VPC comes with.
const BUILT_IN: &str = "default";

pub fn answer(account: &Account, operation: &str, request: &Request) -> Answer {
    let describe = |kind, field: &str, render: fn(&Resource) -> Value| {
        let (resources, token) = select(account, request, kind)?;
        Ok(json!({ field: each(resources, render), "nextToken": token }))
    };
    match operation {
        // A VPC exists for as long as anything is in it, as its default group always is.
        "DescribeVpcs" => {
            let mut asked = request.list("Filter.1.Value");
            asked.retain(|vpc| account.all().any(|resource| resource.vpc.as_deref() == Some(vpc)));
            Ok(json!({ "vpcSet": Value::from_iter(asked.iter().map(|vpc| json!({ "vpcId": vpc }))) }))
        }
        "DescribeSubnets" => {
            describe(Type::Subnet, "subnetSet", |s| json!({ "subnetId": s.id, "vpcId": s.vpc, "tagSet": tags(s) }))
        }
        "DescribeRouteTables" => describe(
            Type::RouteTable,
            "routeTableSet",
            |table| json!({ "routeTableId": table.id, "associationSet": [{ "main": table.name == BUILT_IN }], "tagSet": tags(table) }),
        ),
        "DescribeNetworkAcls" => describe(
            Type::NetworkAcl,
            "networkAclSet",
            |acl| json!({ "networkAclId": acl.id, "default": acl.name == BUILT_IN, "tagSet": tags(acl) }),
        ),
        "DescribeInternetGateways" => describe(
            Type::InternetGateway,
            "internetGatewaySet",
            |gateway| json!({ "internetGatewayId": gateway.id, "attachmentSet": attachments(gateway), "tagSet": tags(gateway) }),
        ),
        "DescribeEgressOnlyInternetGateways" => describe(
            Type::EgressOnlyGateway,
            "egressOnlyInternetGatewaySet",
            |gateway| json!({ "egressOnlyInternetGatewayId": gateway.id, "attachmentSet": attachments(gateway) }),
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

fn attachments(gateway: &Resource) -> Value {
    gateway.vpc.iter().map(|vpc| json!({ "vpcId": vpc, "state": state_or(gateway, "attached") })).collect()
}
