//! Reads all that is in the subject's VPC.

use std::slice::from_ref;

use futures::try_join;
use itertools::Itertools;

use super::{Subject, SubjectKind};
use crate::aws::vpc::Fixture;
use crate::cli::exit::Failure;
use crate::cli::session::Session;
use crate::kinds::network::aws::{GroupQuery, InterfaceQuery};
use crate::kinds::network::inventory::{Inventory, NetworkInterface};
use crate::kinds::network::scan::whole_vpc;
use crate::model::cluster::Instance;
use crate::model::{ResourceId, VpcId};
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

pub fn absent(session: &Session, subject: &Subject) -> Failure {
    Failure::new(format!("there is no {} in {}", subject.id, session.region))
        .hint("it has gone, or --region or --profile is wrong")
}

pub async fn contents(session: &Session<'_>, batch: &Batch, subject: &Subject) -> Result<Contents, Failure> {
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
    let Some(vpc) = found.ok_or_else(|| absent(session, subject))? else { return Ok(Contents::default()) };

    let (mut inventory, interfaces, instances, endpoints, nat_gateways) = try_join!(
        whole_vpc(batch, &vpc),
        aws.interfaces(InterfaceQuery::InVpc(&vpc)),
        aws.instances_in(&vpc),
        aws.endpoints(&vpc),
        aws.nat_gateways(&vpc),
    )?;
    let referring = inventory.groups.values().filter(|group| match subject.kind {
        SubjectKind::Vpc => !group.refers_to.is_empty(),
        _ => group.refers_to.contains(id),
    });
    inventory.rules = aws.rules_of(&referring.map(|group| group.id.clone()).collect_vec()).await?;
    Ok(Contents { vpc: Some(vpc), inventory, interfaces, instances, endpoints, nat_gateways })
}
