//! The call that deletes each part of a network.

use super::*;
use crate::aws::{Aws, Result};
use crate::kinds::guardduty::aws::delete_endpoint;
use crate::model::{Kind, Resource};

pub async fn remove(aws: &Aws, part: &Resource) -> Result<()> {
    let (ec2, id) = (aws.ec2(), &*part.id);
    match part.kind {
        Kind::NetworkEndpoint => delete_endpoint(aws, &part.id).await,
        Kind::NatGateway => {
            aws.call(&DELETE_NAT_GATEWAY, || ec2.delete_nat_gateway().nat_gateway_id(id).send()).await.map(drop)
        }
        Kind::ElasticIp => {
            aws.call(&RELEASE_ADDRESS, || ec2.release_address().allocation_id(id).send()).await.map(drop)
        }
        Kind::Subnet => aws.call(&DELETE_SUBNET, || ec2.delete_subnet().subnet_id(id).send()).await.map(drop),
        Kind::RouteTable => {
            aws.call(&DELETE_ROUTE_TABLE, || ec2.delete_route_table().route_table_id(id).send()).await.map(drop)
        }
        Kind::NetworkAcl => {
            aws.call(&DELETE_ACL, || ec2.delete_network_acl().network_acl_id(id).send()).await.map(drop)
        }
        Kind::InternetGateway => detach_and_delete(aws, part).await,
        Kind::EgressOnlyGateway => {
            let request = ec2.delete_egress_only_internet_gateway().egress_only_internet_gateway_id(id);
            aws.call(&DELETE_EGRESS_ONLY_GATEWAY, || request.clone().send()).await.map(drop)
        }
        Kind::Vpc => aws.call(&DELETE_VPC, || ec2.delete_vpc().vpc_id(id).send()).await.map(drop),
        other => unreachable!("a {} is no part of a network", other.noun()),
    }
}

/// A run that ends between the two calls leaves the gateway with its tag, by which the next run finds it.
async fn detach_and_delete(aws: &Aws, gateway: &Resource) -> Result<()> {
    let (ec2, id) = (aws.ec2(), &*gateway.id);
    if let Some(vpc) = gateway.vpc.as_deref() {
        let detached = aws
            .call(&DETACH_GATEWAY, || ec2.detach_internet_gateway().internet_gateway_id(id).vpc_id(vpc).send())
            .await;
        if let Err(error) = detached
            && error.cause != Cause::Gone
        {
            return Err(error);
        }
    }
    aws.call(&DELETE_GATEWAY, || ec2.delete_internet_gateway().internet_gateway_id(id).send()).await.map(drop)
}
