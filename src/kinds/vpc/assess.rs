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
use crate::model::{Kind, ResourceId, ResourceKey, Scope};
use crate::plan::ownership::{Grounds, judge};
use crate::plan::{Draft, ItemState, Sweep, SweepSpec};

#[derive(Default)]
pub struct Part {
    pub is_being_deleted: bool,
    /// An Elastic IP's: what it is associated with, be that a NAT gateway or anything else.
    pub associated_with: Option<ResourceId>,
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
        let own_subnets: Vec<ResourceKey> =
            parts.iter().filter(|part| is_a_subnet_that_may_go(part, draft.sweep)).map(|part| part.key()).collect();
        for part in parts {
            let mut case = part.case(owned_tag(part, draft.sweep));
            case.shows_that_the_cluster_ran = false;
            if part.details.is_being_deleted {
                case.item.state.add(ItemState::passing("is being deleted"));
            }
            match (&part.details.contents, &part.details.associated_with, &draft.sweep.state.namesake) {
                (Some(contents), ..) => hold_within_its_vpc(&mut case, draft, contents, &own_subnets),
                // A gateway that an earlier run has detached is in no VPC any more.
                (None, None, Some(namesake)) => {
                    case.item.keep(format!("it is in no VPC, and may be a namesake's: {namesake}"))
                }
                (None, ..) => {}
            }
            if let Some(user) = &part.details.associated_with {
                case.stays_with(Kind::NatGateway.key(user), format!("it is associated with {user}"));
            }
            case.add_to(draft);
        }
    }
}

/// Nothing goes for merely being in the cluster's VPC.
fn owned_tag(part: &Listed<Part>, sweep: &Sweep) -> Option<String> {
    let marks = part.marks(sweep);
    marks.owned_tag().or_else(|| marks.cluster_api_tag())
}

fn is_a_subnet_that_may_go(part: &Listed<Part>, sweep: &Sweep) -> bool {
    let grounds = owned_tag(part, sweep).map(Grounds::in_scope_owned);
    part.kind == Kind::Subnet && judge(sweep, &part.tags, grounds, &[&part.id]).is_delete()
}

fn hold_within_its_vpc(case: &mut Case, draft: &Draft, contents: &Contents, own_subnets: &[ResourceKey]) {
    wait_for_an_empty_vpc(case, draft, &contents.occupants, "which may need it");
    for link in &contents.links {
        case.item.keep(format!("the VPC still has the {link}, through which another network may need it"));
    }
    if contents.is_the_default_vpc {
        case.item.keep("the region's default VPC is never a cluster's own");
    }
    let kind = case.item.kind;
    for other in &contents.inside {
        let why = format!("the VPC still has the {}", other.kind.label(&other.id, None));
        if must_go_first(other.kind, kind) {
            case.stays_with(other.clone(), why);
        } else if kind == Kind::NatGateway && other.kind == Kind::Subnet && !own_subnets.contains(other) {
            case.item.keep(format!("{why}, which may route through it"));
        }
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
