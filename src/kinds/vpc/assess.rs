//! Which parts of a network are the dead cluster's, and what holds each. Pure.
//!
//! ```text
//! VPC ──▶ route tables, ACLs, gateways ──▶ subnets ──▶ NAT gateways, endpoints ──▶ all that runs in the VPC
//!  └────▶ security groups                    Elastic IP ──▶ its NAT gateway
//! ```
//!
//! An arrow points to what has to go first. If that stays, so does all that points to it.

use std::rc::Rc;

use crate::kinds::guardduty::assess::{Occupants, is_guarddutys, wait_for_an_empty_vpc};
use crate::kinds::listed::{Case, Details, Listed};
use crate::model::kind::Family;
use crate::model::{Kind, ResourceId, ResourceKey, Scope, VpcId};
use crate::plan::ownership::{Grounds, judge};
use crate::plan::{Draft, ItemState, Sweep, SweepSpec};

#[derive(Default)]
pub struct Part {
    pub is_being_deleted: bool,
    /// An Elastic IP's: what it is associated with, be that a NAT gateway or anything else.
    pub associated_with: Option<ResourceId>,
    /// A NAT gateway, or an endpoint of one of AWS's own services. Whatever runs in any subnet may rely on it.
    pub serves_every_subnet: bool,
    /// For what is in no VPC: the VPCs that have a tag of the same cluster.
    pub vpcs_of_its_cluster: Vec<VpcId>,
    /// `None` for what is in no VPC.
    pub contents: Option<Rc<Contents>>,
}

/// All that one VPC has, whoever's it is.
#[derive(Default)]
pub struct Contents {
    pub occupants: Occupants,
    /// The label of each peering, VPN gateway and the like, through which another network may rely on this one.
    pub links: Vec<String>,
    pub is_the_default_vpc: bool,
    /// Its parts, and its security groups but for the default one.
    pub inside: Vec<ResourceKey>,
}

impl Details for Part {
    const FAMILY: Family = Family::Vpc;
    const KIND: Kind = Kind::Vpc;

    fn is_worth_reading(sweep: &Sweep) -> bool {
        Self::is_asked_for(sweep)
    }

    fn is_asked_for(spec: &SweepSpec) -> bool {
        spec.may_remove(Self::KIND) && spec.scope == Scope::Owned
    }

    fn concerns(part: &Listed<Self>, sweep: &Sweep) -> bool {
        let is_in_its_place = part.vpc.is_none() || sweep.covers(part.vpc.as_ref());
        is_in_its_place && !is_guarddutys(&part.tags) && Self::clusters(part).contains(&sweep.cluster)
    }

    fn add_to(draft: &mut Draft, parts: &[&Listed<Self>]) {
        let own: Vec<ResourceKey> =
            parts.iter().filter(|part| may_go(part, draft.sweep)).map(|part| part.key()).collect();
        for part in parts {
            let mut case = part.case(owned_tag(part, draft.sweep));
            case.shows_that_the_cluster_ran = false;
            if part.details.is_being_deleted {
                case.item.state.add(ItemState::passing("is being deleted"));
            }
            match &part.details.contents {
                Some(contents) => {
                    hold_within_its_vpc(&mut case, draft, contents);
                    if part.details.serves_every_subnet {
                        keep_for_the_subnets_that_stay(&mut case, contents, &own);
                    }
                }
                None if part.vpc.is_some() => case.item.keep("what its VPC has was not read"),
                // A gateway that an earlier run has detached is in no VPC any more.
                None => {
                    if let Some(namesake) = namesake(&part.details, draft.sweep) {
                        case.item.keep(format!("it is in no VPC, and may be a namesake's: {namesake}"));
                    }
                }
            }
            if let Some(user) = &part.details.associated_with {
                case.stays_with(Kind::NatGateway.key(user), format!("it is associated with {user}"));
            }
            case.add_to(draft);
        }
    }
}

/// Nothing goes for merely being in the cluster's VPC, nor for the legacy tag, which cannot tell owned from shared.
fn owned_tag(part: &Listed<Part>, sweep: &Sweep) -> Option<String> {
    let marks = part.marks(sweep);
    marks.cluster_key_tag().or_else(|| marks.cluster_api_tag())
}

fn may_go(part: &Listed<Part>, sweep: &Sweep) -> bool {
    let grounds = owned_tag(part, sweep).map(Grounds::in_scope_owned);
    judge(sweep, &part.tags, grounds, &[&part.id]).is_delete()
}

/// A sign of a cluster of this name beyond the VPC that is swept. An installer makes the VPC long before any node.
fn namesake(part: &Part, sweep: &Sweep) -> Option<String> {
    let other_vpc = part.vpcs_of_its_cluster.iter().find(|vpc| !sweep.covers(Some(vpc)));
    sweep.state.namesake.clone().or_else(|| other_vpc.map(|vpc| format!("{vpc} has its tag")))
}

/// Keeps a part if any subnet will stay, since that subnet may route through it. `own` has the parts that may go.
///
/// A NAT gateway or an endpoint that stays counts too, because it keeps every subnet.
fn keep_for_the_subnets_that_stay(case: &mut Case, contents: &Contents, own: &[ResourceKey]) {
    for other in contents.inside.iter().filter(|other| !own.contains(other)) {
        let still_has = format!("the VPC still has the {}", other.kind.label(&other.id, None));
        let keeps_the_subnets = format!("{still_has}, which keeps the subnets");
        match other.kind {
            Kind::Subnet => case.item.keep(format!("{still_has}, which may route through it")),
            Kind::NatGateway | Kind::NetworkEndpoint => case.item.keep(keeps_the_subnets),
            // GuardDuty's endpoint is another family's, which may remove it.
            Kind::VpcEndpoint => _ = case.stays_with(other.clone(), keeps_the_subnets),
            _ => {}
        }
    }
}

fn hold_within_its_vpc(case: &mut Case, draft: &Draft, contents: &Contents) {
    wait_for_an_empty_vpc(case, draft, &contents.occupants, "which may need it");
    for link in &contents.links {
        case.item.keep(format!("the VPC still has the {link}, through which another network may need it"));
    }
    if contents.is_the_default_vpc {
        case.item.keep("the region's default VPC is never a cluster's own");
    }
    let kind = case.item.kind;
    for other in contents.inside.iter().filter(|other| must_go_first(other.kind, kind)) {
        case.stays_with(other.clone(), format!("the VPC still has the {}", other.kind.label(&other.id, None)));
    }
}

fn must_go_first(first: Kind, then: Kind) -> bool {
    match then {
        Kind::Subnet => matches!(first, Kind::NatGateway | Kind::NetworkEndpoint | Kind::VpcEndpoint),
        Kind::RouteTable | Kind::NetworkAcl | Kind::InternetGateway | Kind::EgressOnlyGateway => first == Kind::Subnet,
        Kind::Vpc => true,
        _ => false,
    }
}
