//! Reads all that is in the subject's VPC.

use std::slice::from_ref;

use futures::try_join;
use itertools::{Itertools, chain};

use super::{Subject, SubjectKind};
use crate::aws;
use crate::aws::vpc::Fixture;
use crate::cli::exit::Failure;
use crate::kinds::Caches;
use crate::kinds::network::aws::{GroupQuery, InterfaceQuery};
use crate::kinds::network::inventory::{Inventory, NetworkInterface};
use crate::kinds::network::scan::whole_vpc;
use crate::model::claims::clusters_named;
use crate::model::cluster::Instance;
use crate::model::{ClusterName, Location, ResourceId, VpcId};
use crate::share::Batch;

#[derive(Default)]
pub struct Contents {
    /// `None` for an internet gateway that is attached to none.
    pub vpc: Option<VpcId>,
    pub inventory: Inventory,
    /// Attached or not.
    pub interfaces: Vec<NetworkInterface>,
    pub instances: Vec<Instance>,
    pub endpoints: Vec<Fixture>,
    pub nat_gateways: Vec<Fixture>,
}

impl Contents {
    /// Every cluster that any tag in the VPC names, as an owner or not.
    pub fn clusters_named(&self) -> impl Iterator<Item = ClusterName> {
        let tags = chain!(
            self.instances.iter().map(|instance| &instance.tags),
            self.interfaces.iter().map(|interface| &interface.tags),
            self.inventory.groups.values().map(|group| &group.tags),
        );
        tags.flat_map(clusters_named).map(ClusterName::from)
    }
}

pub fn where_it_is_not(subject: &Subject, Location { account, region }: &Location) -> String {
    format!("there is no {} in {region} of account {account}", subject.id)
}

pub fn absent(subject: &Subject, location: &Location) -> Failure {
    Failure::new(where_it_is_not(subject, location)).hint("it has gone, or --region, --profile or --account is wrong")
}

/// `None` if the subject does not exist.
pub async fn contents(batch: &Batch, caches: &Caches, subject: &Subject) -> aws::Result<Option<Contents>> {
    let (aws, id) = (&batch.aws, &ResourceId::from(subject.id.as_str()));
    let found: Option<Option<VpcId>> = match subject.kind {
        SubjectKind::Vpc => Some(Some(subject.id.as_str().into())),
        SubjectKind::Subnet => aws.vpcs_of_subnets(&[id]).await?.remove(id).map(Some),
        SubjectKind::SecurityGroup => aws.groups(GroupQuery::WithIds(from_ref(id))).await?.pop().map(|group| group.vpc),
        SubjectKind::NetworkInterface => {
            aws.interfaces(InterfaceQuery::WithIds(from_ref(id))).await?.pop().map(|interface| interface.vpc)
        }
        SubjectKind::InternetGateway => aws.vpc_of_internet_gateway(id).await?,
    };
    let Some(Some(vpc)) = found else { return Ok(found.map(|_| Contents::default())) };

    let (mut inventory, interfaces, instances, endpoints, nat_gateways) = try_join!(
        whole_vpc(batch, caches, &vpc),
        aws.interfaces(InterfaceQuery::InVpc(&vpc)),
        aws.instances_in(&vpc),
        aws.endpoints(&vpc),
        aws.nat_gateways(&vpc),
    )?;
    // Every VPC has a default group, so only where no group is listed is there any doubt.
    if inventory.groups.is_empty() && !aws.has_vpc(&vpc).await? {
        return Ok(None);
    }
    let referring = inventory.groups.values().filter(|group| match subject.kind {
        SubjectKind::Vpc => !group.refers_to.is_empty(),
        _ => group.refers_to.contains(id),
    });
    inventory.rules = aws.rules_of(&referring.map(|group| group.id.clone()).collect_vec()).await?;
    Ok(Some(Contents { vpc: Some(vpc), inventory, interfaces, instances, endpoints, nat_gateways }))
}
