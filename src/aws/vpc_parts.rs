//! What holds a VPC without having an interface in it.

use aws_sdk_ec2::types as sdk;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, join, join_all};

use super::ec2::{describe, filter, filter_sets, tags};
use super::vpc::{INTERNET_GATEWAYS, SUBNETS};
use super::{Aws, AwsError, Result, required};
use crate::model::call::{Call, Cause, ec2_read};
use crate::model::{Tags, VpcId};

pub const VPCS: Call = ec2_read!("ec2:DescribeVpcs");
pub const ROUTE_TABLES: Call = ec2_read!("ec2:DescribeRouteTables");
pub const ACLS: Call = ec2_read!("ec2:DescribeNetworkAcls");
pub const EGRESS_ONLY_GATEWAYS: Call = ec2_read!("ec2:DescribeEgressOnlyInternetGateways");
const VPN_GATEWAYS: Call = ec2_read!("ec2:DescribeVpnGateways");
const PEERINGS: Call = ec2_read!("ec2:DescribeVpcPeeringConnections");
const GROUP_ASSOCIATIONS: Call = ec2_read!("ec2:DescribeSecurityGroupVpcAssociations");
/// A region with no Wavelength zone or Outpost may refuse the listing of what only those can have.
const NOT_IN_THIS_REGION: &[(&str, Cause)] = &[("UnsupportedOperation", Cause::Gone), ("InvalidAction", Cause::Gone)];
const CARRIER_GATEWAYS: Call = Call { errors: NOT_IN_THIS_REGION, ..ec2_read!("ec2:DescribeCarrierGateways") };
const OUTPOSTS_ASSOCIATIONS: Call =
    Call { errors: NOT_IN_THIS_REGION, ..ec2_read!("ec2:DescribeLocalGatewayRouteTableVpcAssociations") };

pub const ROUTE_TABLES_PER_PAGE: i32 = 100;
pub const EGRESS_ONLY_GATEWAYS_PER_PAGE: i32 = 255;

pub struct VpcPart {
    pub noun: &'static str,
    pub id: String,
    pub tags: Tags,
}

/// The id and tags of each one that a listing shows. `None` stands for one that does not hold the VPC.
type Found = Vec<Option<(String, Option<Vec<sdk::Tag>>)>>;

/// The parts that were found, and each listing that failed, with the noun of what it would have shown.
type Listed = (Vec<VpcPart>, Vec<(&'static str, AwsError)>);

async fn gather<const N: usize>(listings: [(&'static str, LocalBoxFuture<'_, Result<Found>>); N]) -> Listed {
    let (mut parts, mut failures) = (Vec::new(), Vec::new());
    for (noun, found) in join_all(listings.map(async |(noun, listing)| (noun, listing.await))).await {
        match found {
            Ok(found) => {
                parts.extend(found.into_iter().flatten().map(|(id, its)| VpcPart { noun, id, tags: tags(its) }))
            }
            Err(error) if error.cause == Cause::Gone => {}
            Err(error) => failures.push((noun, error)),
        }
    }
    (parts, failures)
}

impl Aws {
    pub async fn has_vpc(&self, vpc: &VpcId) -> Result<bool> {
        let filters = filter_sets("vpc-id", &[vpc]);
        Ok(!describe!(self, VPCS, self.ec2().describe_vpcs(), filters, vpcs, drop).is_empty())
    }

    pub async fn parts_of(&self, vpc: &VpcId) -> Listed {
        let own = gather([
            ("subnet", self.subnets_of(vpc).boxed_local()),
            ("route table", self.route_tables_of(vpc).boxed_local()),
            ("network ACL", self.acls_of(vpc).boxed_local()),
            ("internet gateway", self.internet_gateways_of(vpc).boxed_local()),
            ("egress-only gateway", self.egress_only_gateways_of(vpc).boxed_local()),
        ]);
        let ((mut parts, mut failures), (links, more_failures)) = join(own, self.links_of(vpc)).await;
        parts.extend(links);
        failures.extend(more_failures);
        (parts, failures)
    }

    /// The parts that tie it to another network.
    pub async fn links_of(&self, vpc: &VpcId) -> Listed {
        gather([
            ("VPN gateway", self.vpn_gateways_of(vpc).boxed_local()),
            ("carrier gateway", self.carrier_gateways_of(vpc).boxed_local()),
            ("peering connection", self.peerings_of(vpc).boxed_local()),
            ("associated security group", self.group_associations_of(vpc).boxed_local()),
            ("Outposts association", self.outposts_associations_of(vpc).boxed_local()),
        ])
        .await
    }

    async fn subnets_of(&self, vpc: &VpcId) -> Result<Found> {
        let part = |subnet: sdk::Subnet| Some((subnet.subnet_id?, subnet.tags));
        Ok(describe!(self, SUBNETS, self.ec2().describe_subnets(), filter_sets("vpc-id", &[vpc]), subnets, part))
    }

    /// The main table goes with the VPC.
    async fn route_tables_of(&self, vpc: &VpcId) -> Result<Found> {
        let part = |table: sdk::RouteTable| {
            let is_main = table.associations().iter().any(|association| association.main == Some(true));
            Some((table.route_table_id.filter(|_| !is_main)?, table.tags))
        };
        let (request, filters) = (self.ec2().describe_route_tables(), filter_sets("vpc-id", &[vpc]));
        Ok(describe!(self, ROUTE_TABLES, request.clone(), filters, route_tables, part, ROUTE_TABLES_PER_PAGE))
    }

    /// So does the default ACL.
    async fn acls_of(&self, vpc: &VpcId) -> Result<Found> {
        let part =
            |acl: sdk::NetworkAcl| Some((acl.network_acl_id.filter(|_| acl.is_default != Some(true))?, acl.tags));
        Ok(describe!(self, ACLS, self.ec2().describe_network_acls(), filter_sets("vpc-id", &[vpc]), network_acls, part))
    }

    async fn internet_gateways_of(&self, vpc: &VpcId) -> Result<Found> {
        let part = |gateway: sdk::InternetGateway| Some((gateway.internet_gateway_id?, gateway.tags));
        let (request, filters) = (self.ec2().describe_internet_gateways(), filter_sets("attachment.vpc-id", &[vpc]));
        Ok(describe!(self, INTERNET_GATEWAYS, request.clone(), filters, internet_gateways, part))
    }

    /// This listing has no filter for the VPC.
    async fn egress_only_gateways_of(&self, vpc: &VpcId) -> Result<Found> {
        let part = |gateway: sdk::EgressOnlyInternetGateway| {
            let is_attached = gateway.attachments().iter().any(|attachment| attachment.vpc_id() == Some(vpc));
            Some((gateway.egress_only_internet_gateway_id.filter(|_| is_attached)?, gateway.tags))
        };
        let request = self.ec2().describe_egress_only_internet_gateways();
        Ok(describe!(
            self,
            EGRESS_ONLY_GATEWAYS,
            request.clone(),
            [Vec::new()],
            egress_only_internet_gateways,
            part,
            EGRESS_ONLY_GATEWAYS_PER_PAGE
        ))
    }

    /// This listing has no pages. It goes on showing an attachment that has been undone.
    async fn vpn_gateways_of(&self, vpc: &VpcId) -> Result<Found> {
        let holds_it = |attachment: &sdk::VpcAttachment| {
            attachment.vpc_id() == Some(vpc) && attachment.state != Some(sdk::AttachmentStatus::Detached)
        };
        let part = |gateway: sdk::VpnGateway| {
            let is_attached = gateway.vpc_attachments().iter().any(holds_it);
            Some((gateway.vpn_gateway_id.filter(|_| is_attached)?, gateway.tags))
        };
        let request = self.ec2().describe_vpn_gateways().filters(filter("attachment.vpc-id", &[vpc]));
        let output = self.call(&VPN_GATEWAYS, || request.clone().send()).await?;
        Ok(required(&VPN_GATEWAYS, output.vpn_gateways)?.into_iter().map(part).collect())
    }

    async fn carrier_gateways_of(&self, vpc: &VpcId) -> Result<Found> {
        let part = |gateway: sdk::CarrierGateway| {
            let exists = gateway.state != Some(sdk::CarrierGatewayState::Deleted);
            Some((gateway.carrier_gateway_id.filter(|_| exists)?, gateway.tags))
        };
        let (request, filters) = (self.ec2().describe_carrier_gateways(), filter_sets("vpc-id", &[vpc]));
        Ok(describe!(self, CARRIER_GATEWAYS, request.clone(), filters, carrier_gateways, part))
    }

    /// Even a request that is still pending holds the VPC.
    async fn peerings_of(&self, vpc: &VpcId) -> Result<Found> {
        use sdk::VpcPeeringConnectionStateReasonCode::{Deleted, Expired, Failed, Rejected};
        let part = |peering: sdk::VpcPeeringConnection| {
            let has_ended = matches!(
                peering.status().and_then(|status| status.code()),
                Some(Deleted | Expired | Failed | Rejected)
            );
            Some((peering.vpc_peering_connection_id.filter(|_| !has_ended)?, peering.tags))
        };
        let filters = ["requester-vpc-info.vpc-id", "accepter-vpc-info.vpc-id"].map(|side| vec![filter(side, &[vpc])]);
        Ok(describe!(
            self,
            PEERINGS,
            self.ec2().describe_vpc_peering_connections(),
            filters,
            vpc_peering_connections,
            part
        ))
    }

    async fn group_associations_of(&self, vpc: &VpcId) -> Result<Found> {
        use sdk::SecurityGroupVpcAssociationState::{AssociationFailed, Disassociated};
        let part = |association: sdk::SecurityGroupVpcAssociation| {
            let has_ended = matches!(association.state, Some(AssociationFailed | Disassociated));
            Some((association.group_id.filter(|_| !has_ended)?, None))
        };
        let (request, filters) = (self.ec2().describe_security_group_vpc_associations(), filter_sets("vpc-id", &[vpc]));
        Ok(describe!(self, GROUP_ASSOCIATIONS, request.clone(), filters, security_group_vpc_associations, part))
    }

    async fn outposts_associations_of(&self, vpc: &VpcId) -> Result<Found> {
        let part = |association: sdk::LocalGatewayRouteTableVpcAssociation| {
            let has_ended = association.state() == Some("disassociated");
            Some((association.local_gateway_route_table_vpc_association_id.filter(|_| !has_ended)?, association.tags))
        };
        let (request, filters) =
            (self.ec2().describe_local_gateway_route_table_vpc_associations(), filter_sets("vpc-id", &[vpc]));
        Ok(describe!(
            self,
            OUTPOSTS_ASSOCIATIONS,
            request.clone(),
            filters,
            local_gateway_route_table_vpc_associations,
            part
        ))
    }

    /// The other VPCs with which a security group is associated, each of which keeps it from being deleted.
    pub async fn vpcs_associated_with(&self, group: &str) -> Result<Vec<String>> {
        use sdk::SecurityGroupVpcAssociationState::{AssociationFailed, Disassociated};
        let vpc = |association: sdk::SecurityGroupVpcAssociation| {
            association.vpc_id.filter(|_| !matches!(association.state, Some(AssociationFailed | Disassociated)))
        };
        let (request, filters) =
            (self.ec2().describe_security_group_vpc_associations(), filter_sets("group-id", &[group]));
        let found = describe!(self, GROUP_ASSOCIATIONS, request.clone(), filters, security_group_vpc_associations, vpc);
        Ok(found.into_iter().flatten().collect())
    }
}
