//! The parts of a VPC that are never swept, only read.

use std::collections::HashMap;

use aws_sdk_ec2::types as sdk;

use super::ec2::{PAGE_SIZE, describe, filter, filter_sets, tags};
use super::{Aws, Result, all_pages, required};
use crate::model::call::{Call, ec2_read};
use crate::model::{ResourceId, Tags, VpcId};

pub const ENDPOINTS: Call = ec2_read!("ec2:DescribeVpcEndpoints");
const NAT_GATEWAYS: Call = ec2_read!("ec2:DescribeNatGateways");
pub const SUBNETS: Call = ec2_read!("ec2:DescribeSubnets");
pub const INTERNET_GATEWAYS: Call = ec2_read!("ec2:DescribeInternetGateways");

/// A VPC endpoint or a NAT gateway.
#[derive(Clone, Debug)]
pub struct Fixture {
    pub id: ResourceId,
    pub detail: String,
    pub interfaces: Vec<ResourceId>,
    pub tags: Tags,
}

/// A deleted endpoint stays listed for a while, and holds nothing.
fn endpoint(endpoint: sdk::VpcEndpoint) -> Option<Fixture> {
    let is_deleted = endpoint.state.is_some_and(|state| state.as_str().eq_ignore_ascii_case("deleted"));
    Some(Fixture {
        id: endpoint.vpc_endpoint_id.filter(|_| !is_deleted)?.into(),
        detail: endpoint.service_name.unwrap_or_default(),
        interfaces: endpoint.network_interface_ids.into_iter().flatten().map(Into::into).collect(),
        tags: tags(endpoint.tags),
    })
}

/// So does a deleted gateway.
fn nat_gateway(gateway: sdk::NatGateway) -> Option<Fixture> {
    let addresses = gateway.nat_gateway_addresses.into_iter().flatten();
    Some(Fixture {
        id: gateway.nat_gateway_id?.into(),
        detail: gateway.state.filter(|state| *state != sdk::NatGatewayState::Deleted)?.as_str().into(),
        interfaces: addresses.filter_map(|address| address.network_interface_id).map(Into::into).collect(),
        tags: tags(gateway.tags),
    })
}

fn vpc_of(gateway: sdk::InternetGateway) -> Option<VpcId> {
    gateway.attachments.into_iter().flatten().find_map(|attachment| attachment.vpc_id).map(Into::into)
}

impl Aws {
    pub async fn endpoints(&self, vpc: &VpcId) -> Result<Vec<Fixture>> {
        let filters = filter_sets("vpc-id", &[vpc]);
        let found = describe!(self, ENDPOINTS, self.ec2().describe_vpc_endpoints(), filters, vpc_endpoints, endpoint);
        Ok(found.into_iter().flatten().collect())
    }

    /// Unlike EC2's other listings, this one calls its filters `filter`, so the macro does not serve.
    pub async fn nat_gateways(&self, vpc: &VpcId) -> Result<Vec<Fixture>> {
        let request = self.ec2().describe_nat_gateways().filter(filter("vpc-id", &[vpc])).max_results(PAGE_SIZE);
        all_pages(&NAT_GATEWAYS, async |token| {
            let page = self.call(&NAT_GATEWAYS, || request.clone().set_next_token(token.clone()).send()).await?;
            let gateways = required(&NAT_GATEWAYS, page.nat_gateways)?;
            Ok((gateways.into_iter().filter_map(nat_gateway).collect(), page.next_token))
        })
        .await
    }

    /// The VPC of each of these subnets that exists.
    pub async fn vpcs_of_subnets(&self, ids: &[&ResourceId]) -> Result<HashMap<ResourceId, VpcId>> {
        let with_its_vpc = |subnet: sdk::Subnet| Some((subnet.subnet_id?.into(), subnet.vpc_id?.into()));
        let filters = filter_sets("subnet-id", ids);
        let found = describe!(self, SUBNETS, self.ec2().describe_subnets(), filters, subnets, with_its_vpc);
        Ok(found.into_iter().flatten().collect())
    }

    /// `None` if there is no such gateway, and `Some(None)` if it is attached to no VPC.
    pub async fn vpc_of_internet_gateway(&self, id: &ResourceId) -> Result<Option<Option<VpcId>>> {
        let (request, filters) = (self.ec2().describe_internet_gateways(), filter_sets("internet-gateway-id", &[id]));
        Ok(describe!(self, INTERNET_GATEWAYS, request.clone(), filters, internet_gateways, vpc_of).pop())
    }
}
