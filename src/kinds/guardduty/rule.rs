//! Whether GuardDuty still has anything to watch in the VPC. Pure.

use std::rc::Rc;

use crate::kinds::listed::{Case, Details, Listed};
use crate::kinds::network::inventory::{
    BALANCER_DESCRIPTION, CONTROL_PLANE_DESCRIPTION, NetworkInterface, interface_description,
};
use crate::model::claims::names_cluster;
use crate::model::kind::Family;
use crate::model::text::quoted;
use crate::model::{ClusterName, Kind, Obstacle, ResourceId, Severity};
use crate::plan::{ClusterSelector, Item, ItemState, Plan, Planner};

pub const MANAGED_TAG: &str = "GuardDutyManaged";
/// The types of interface that are a VPC's own plumbing, and have no workload behind them.
const PLUMBING: [&str; 3] = ["nat_gateway", "natGateway", "vpc_endpoint"];
/// How AWS's services start the descriptions of those.
const PLUMBING_DESCRIPTIONS: [&str; 2] = ["Interface for NAT Gateway ", ENDPOINT_DESCRIPTION];
const ENDPOINT_DESCRIPTION: &str = "VPC Endpoint Interface ";

const INSTALLERS_ENDPOINT: &str =
    "the cluster's installer made it, and other things may use it: if none do, delete it yourself";

/// GuardDuty's endpoint or group, or another endpoint, which is only reported.
pub struct Part {
    /// An endpoint's groups.
    pub groups: Vec<ResourceId>,
    pub is_being_deleted: bool,
    /// Read only if the part may be removed.
    pub occupants: Rc<Occupants>,
}

/// All that could show that a VPC is still in use.
#[derive(Default)]
pub struct Occupants {
    pub instances: Vec<ResourceId>,
    pub eks_clusters: Vec<ClusterName>,
    pub interfaces: Vec<NetworkInterface>,
}

impl Details for Part {
    const FAMILY: Family = Family::GuardDuty;
    const KIND: Kind = Kind::VpcEndpoint;

    fn concerns(part: &Listed<Self>, selector: &ClusterSelector) -> bool {
        match is_guarddutys(part) {
            true => part.vpc == selector.vpc,
            false => selector.covers(part.vpc.as_ref()) && names_cluster(&part.tags, &selector.cluster),
        }
    }

    fn add_to(planner: &mut Planner, parts: &[&Listed<Self>]) {
        if Self::is_asked_for(planner.selector) && planner.selector.vpc.is_none() {
            planner.add_unread(Self::KIND, "GuardDuty's endpoint is looked for only if the request names the VPC");
        }
        let (parts, others): (Vec<&Listed<Self>>, Vec<_>) = parts.iter().partition(|part| is_guarddutys(part));
        for endpoint in others.into_iter().filter(|part| part.kind == Kind::VpcEndpoint) {
            let mut case = endpoint.case(None);
            case.why_not_ours = Some(INSTALLERS_ENDPOINT);
            case.spare(INSTALLERS_ENDPOINT);
            case.add_to_plan(planner);
        }
        let (endpoints, groups): (Vec<&Listed<Self>>, Vec<_>) =
            parts.iter().partition(|part| part.kind == Kind::VpcEndpoint);
        for endpoint in &endpoints {
            let mut case = case_of(planner, endpoint);
            if endpoint.details.is_being_deleted {
                case.hindrances.push(passing("is being deleted".into()));
            }
            case.add_to_plan(planner);
        }
        for group in groups {
            // A group that also has a tag of the cluster is the network family's.
            if planner.so_far().get(&Kind::SecurityGroup.key(&group.id)).is_none() {
                add_group(planner, group, &endpoints);
            }
        }
    }
}

pub fn is_guarddutys(part: &Listed<Part>) -> bool {
    part.tags.get(MANAGED_TAG).is_some_and(|value| value == "true")
}

fn passing(why: String) -> ItemState {
    ItemState::Stuck(Obstacle::new(Severity::Passing, why))
}

fn case_of<'a>(planner: &Planner, part: &'a Listed<Part>) -> Case<'a, Part> {
    let mut case = part.case(Some(format!("{MANAGED_TAG}=true, in the cluster's VPC")));
    case.item.matched = false;
    case.remark = Some("it goes only if nothing else is left in the VPC".into());
    case.hindrances = hindrances_in(&part.details.occupants, planner);
    case
}

fn add_group(planner: &mut Planner, group: &Listed<Part>, endpoints: &[&Listed<Part>]) {
    let mut case = case_of(planner, group);
    for endpoint in endpoints.iter().filter(|endpoint| endpoint.details.groups.contains(&group.id)) {
        match planner.so_far().get(&endpoint.key()) {
            Some(item) if item.is_kept() => case.keep(format!("the kept {} uses it", item.label())),
            Some(item) => case.hindrances.push(item.state_of_dependant()),
            None => {}
        }
    }
    for user in group.details.occupants.interfaces.iter().filter(|interface| interface.groups.contains(&group.id)) {
        let Some(endpoint) = user.description.strip_prefix(ENDPOINT_DESCRIPTION) else { continue };
        let key = Kind::VpcEndpoint.key(&endpoint.into());
        match planner.so_far().get(&key) {
            Some(_) => {}
            None if planner.earlier.get(&key).is_some() => {
                case.hindrances.push(passing(format!("waits for AWS to release interface {}", user.id)))
            }
            None => case.keep(format!("endpoint {endpoint} uses it")),
        }
    }
    case.add_to_plan(planner);
}

/// Deleting GuardDuty's parts blinds it, so they wait for what the sweep removes, and stay for anything else.
fn hindrances_in(occupants: &Occupants, planner: &Planner) -> Vec<ItemState> {
    let (plan, mut hindrances) = (planner.so_far(), Vec::new());
    let mut add = |item: Option<&Item>, what: String| match item {
        Some(item) if item.is_pending() => hindrances.push(item.state_of_dependant()),
        Some(item) if !item.is_kept() => {}
        _ => hindrances.push(ItemState::Kept(format!("the VPC still has {what}, which GuardDuty may watch"))),
    };
    for cluster in &occupants.eks_clusters {
        add(None, format!("the EKS cluster {cluster}"));
    }
    for instance in &occupants.instances {
        add(plan.get(&Kind::Instance.key(instance)), format!("the instance {instance}"));
    }
    for interface in occupants.interfaces.iter().filter(|interface| !has_no_workload(interface, planner.selector)) {
        add(
            item_behind(interface, plan),
            format!("the interface {} ({})", interface.id, quoted(&interface.description)),
        );
    }
    hindrances
}

/// Whether it is plumbing, or what AWS has yet to release of the cluster's control plane or of a deleted load balancer.
fn has_no_workload(interface: &NetworkInterface, selector: &ClusterSelector) -> bool {
    let description = interface.description.as_str();
    let is_described_as_plumbing = PLUMBING_DESCRIPTIONS.iter().any(|start| description.starts_with(start));
    PLUMBING.contains(&interface.interface_type.as_str())
        || (interface.managed && is_described_as_plumbing)
        || (interface.managed && interface.available && description.starts_with(BALANCER_DESCRIPTION))
        || description.strip_prefix(CONTROL_PLANE_DESCRIPTION) == Some(&selector.cluster)
}

/// The plan's item for the interface itself, its instance or its load balancer.
fn item_behind<'a>(interface: &NetworkInterface, plan: &'a Plan) -> Option<&'a Item> {
    let is_its_balancer = |item: &&Item| {
        matches!(item.kind, Kind::ClassicLoadBalancer | Kind::LoadBalancer)
            && interface_description(&item.id) == interface.description
    };
    let its_instance = || plan.get(&Kind::Instance.key(interface.instance.as_ref()?));
    plan.get(&Kind::NetworkInterface.key(&interface.id))
        .or_else(its_instance)
        .or_else(|| plan.items().find(is_its_balancer))
}
