//! EC2's listings of the kinds that are only reported.

use aws_sdk_ec2::types as sdk;

use super::assess::{Address, NatGateway, Snapshot};
use super::{ADDRESSES, NAT_GATEWAYS};
use crate::aws::ec2::{PAGE_SIZE, describe, tags};
use crate::aws::{Aws, Result, all_pages, required, timestamp};
use crate::kinds::listed::{Listed, Lister, Wanted};
use crate::kinds::volume::SNAPSHOTS;
use crate::model::{Kind, Resource, prices};

fn snapshot(snapshot: sdk::Snapshot) -> Listed<Snapshot> {
    let resource = Resource {
        created: timestamp(snapshot.start_time),
        monthly_usd: snapshot.volume_size.map(prices::snapshot_a_month),
        tags: tags(snapshot.tags),
        ..Resource::new(Kind::Snapshot, snapshot.snapshot_id.unwrap_or_default())
    };
    Listed::new(resource, Snapshot)
}

fn address(address: sdk::Address) -> Listed<Address> {
    let resource = Resource::new(Kind::ElasticIp, address.allocation_id.unwrap_or_default());
    Listed::new(Resource { name: address.public_ip, tags: tags(address.tags), ..resource }, Address)
}

/// `None` for one that has been deleted or never came up, and is listed for a while longer.
fn nat_gateway(gateway: sdk::NatGateway) -> Option<Listed<NatGateway>> {
    let exists = !matches!(gateway.state, Some(sdk::NatGatewayState::Deleted | sdk::NatGatewayState::Failed));
    let resource = Resource {
        vpc: gateway.vpc_id.map(Into::into),
        created: timestamp(gateway.create_time),
        tags: tags(gateway.tags),
        ..Resource::new(Kind::NatGateway, gateway.nat_gateway_id.filter(|_| exists)?)
    };
    Some(Listed::new(resource, NatGateway))
}

impl Lister for Snapshot {
    async fn list(aws: &Aws, wanted: &Wanted) -> Result<Vec<Listed<Self>>> {
        let request = aws.ec2().describe_snapshots().owner_ids("self");
        Ok(describe!(aws, SNAPSHOTS, request.clone(), wanted.by_owned_tag(), snapshots, snapshot))
    }
}

impl Lister for Address {
    /// This listing has no pages.
    async fn list(aws: &Aws, wanted: &Wanted) -> Result<Vec<Listed<Self>>> {
        let mut found = Vec::new();
        for filters in wanted.by_installers_tag() {
            let request = aws.ec2().describe_addresses().set_filters(Some(filters));
            let output = aws.call(&ADDRESSES, || request.clone().send()).await?;
            found.extend(required(&ADDRESSES, output.addresses)?.into_iter().map(address));
        }
        Ok(found)
    }
}

impl Lister for NatGateway {
    /// Unlike EC2's other listings, this one calls its filters `filter`, so the macro does not serve.
    async fn list(aws: &Aws, wanted: &Wanted) -> Result<Vec<Listed<Self>>> {
        let mut found = Vec::new();
        for filters in wanted.by_installers_tag() {
            let request = aws.ec2().describe_nat_gateways().set_filter(Some(filters)).max_results(PAGE_SIZE);
            let pages = all_pages(&NAT_GATEWAYS, async |token| {
                let page = aws.call(&NAT_GATEWAYS, || request.clone().set_next_token(token.clone()).send()).await?;
                Ok((
                    required(&NAT_GATEWAYS, page.nat_gateways)?.into_iter().filter_map(nat_gateway).collect(),
                    page.next_token,
                ))
            });
            found.extend(pages.await?);
        }
        Ok(found)
    }
}
