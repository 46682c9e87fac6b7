//! Whether GuardDuty still has anything to watch in the VPC. Pure.

use std::rc::Rc;

use crate::kinds::listed::{Case, Details, Listed};
use crate::kinds::network::assess::holder_behind;
use crate::kinds::network::inventory::{
    BALANCER_DESCRIPTION, CONTROL_PLANE_DESCRIPTION, ENDPOINT_DESCRIPTION, NetworkInterface,
};
use crate::model::claims::names_cluster;
use crate::model::kind::Family;
use crate::model::{ClusterName, Kind, ResourceId, Tags};
use crate::plan::{Draft, ItemState, Sweep};
use crate::text::quoted;

pub const MANAGED_TAG: &str = "GuardDutyManaged";
/// The types of interface that are a VPC's own plumbing, and have no workload behind them.
const PLUMBING: [&str; 3] = ["nat_gateway", "natGateway", "vpc_endpoint"];
/// How AWS's services start the descriptions of those.
const PLUMBING_DESCRIPTIONS: [&str; 2] = ["Interface for NAT Gateway ", ENDPOINT_DESCRIPTION];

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

    fn may_be_anyones(part: &Listed<Self>) -> bool {
        is_guarddutys(&part.tags)
    }

    fn concerns(part: &Listed<Self>, sweep: &Sweep) -> bool {
        match is_guarddutys(&part.tags) {
            true => part.vpc == sweep.vpc,
            false => sweep.covers(part.vpc.as_ref()) && names_cluster(&part.tags, &sweep.cluster),
        }
    }

    fn add_to(draft: &mut Draft, parts: &[&Listed<Self>]) {
        if Self::is_asked_for(draft.sweep) && draft.sweep.vpc.is_none() {
            draft.add_unread(Self::KIND, "GuardDuty's endpoint is looked for only if the request names the VPC");
        }
        let (parts, others): (Vec<&Listed<Self>>, Vec<_>) = parts.iter().partition(|part| is_guarddutys(&part.tags));
        let is_only_reported = !draft.sweep.may_remove(Kind::NetworkEndpoint);
        for endpoint in others.into_iter().filter(|part| part.kind == Kind::VpcEndpoint && is_only_reported) {
            let mut case = endpoint.case(None);
            case.why_not_ours = Some(INSTALLERS_ENDPOINT);
            case.spare(INSTALLERS_ENDPOINT);
            case.add_to(draft);
        }
        let (endpoints, groups): (Vec<&Listed<Self>>, Vec<_>) =
            parts.iter().partition(|part| part.kind == Kind::VpcEndpoint);
        for endpoint in &endpoints {
            let mut case = case_of(draft, endpoint);
            if endpoint.details.is_being_deleted {
                case.item.state.add(ItemState::passing("is being deleted"));
            }
            case.add_to(draft);
        }
        for group in groups {
            // A group that also has a tag of the cluster is the network family's.
            if draft.get(&Kind::SecurityGroup.key(&group.id)).is_none() {
                add_group(draft, group, &endpoints);
            }
        }
    }
}

pub fn is_guarddutys(tags: &Tags) -> bool {
    tags.get(MANAGED_TAG).is_some_and(|value| value == "true")
}

/// Deleting GuardDuty's parts blinds it, so they wait for what the sweep removes, and stay for anything else.
fn case_of(draft: &Draft, part: &Listed<Part>) -> Case {
    let mut case = part.case(Some(format!("{MANAGED_TAG}=true, in the cluster's VPC")));
    case.item.matched = false;
    case.remark = Some("it goes only if nothing else is left in the VPC".into());
    wait_for_an_empty_vpc(&mut case, draft, &part.details.occupants, "which GuardDuty may watch");
    case
}

/// Has a resource wait for each occupant that the sweep removes, and stay for any other. `so_what` ends the reason.
pub fn wait_for_an_empty_vpc(case: &mut Case, draft: &Draft, occupants: &Occupants, so_what: &str) {
    let Occupants { instances, eks_clusters, interfaces } = occupants;
    let still_has = |what: String| format!("the VPC still has {what}, {so_what}");
    for cluster in eks_clusters {
        case.item.keep(still_has(format!("the EKS cluster {cluster}")));
    }
    for instance in instances {
        case.stays_with(Kind::Instance.key(instance), still_has(format!("the instance {instance}")));
    }
    for interface in interfaces.iter().filter(|interface| !has_no_workload(interface, draft.sweep)) {
        let what = format!("the interface {} ({})", interface.id, quoted(&interface.description));
        case.stays_with(holder_behind(interface, draft), still_has(what));
    }
}

fn add_group(draft: &mut Draft, group: &Listed<Part>, endpoints: &[&Listed<Part>]) {
    let mut case = case_of(draft, group);
    for endpoint in endpoints.iter().filter(|endpoint| endpoint.details.groups.contains(&group.id)) {
        case.stays_with(endpoint.key(), format!("the kept {} uses it", endpoint.label())).if_foreign = None;
    }
    for user in group.details.occupants.interfaces.iter().filter(|interface| interface.groups.contains(&group.id)) {
        if let Some(endpoint) = user.description.strip_prefix(ENDPOINT_DESCRIPTION) {
            let edge = case.stays_with(Kind::VpcEndpoint.key(&endpoint.into()), format!("endpoint {endpoint} uses it"));
            edge.if_gone = Some(ItemState::passing(format!("waits for AWS to release interface {}", user.id)));
        }
    }
    case.add_to(draft);
}

/// Whether it is plumbing, or what AWS has yet to release of the cluster's control plane or of a deleted load balancer.
fn has_no_workload(interface: &NetworkInterface, sweep: &Sweep) -> bool {
    let description = interface.description.as_str();
    let is_described_as_plumbing = PLUMBING_DESCRIPTIONS.iter().any(|start| description.starts_with(start));
    PLUMBING.contains(&interface.interface_type.as_str())
        || (interface.managed && is_described_as_plumbing)
        || (interface.managed && interface.available && description.starts_with(BALANCER_DESCRIPTION))
        || description.strip_prefix(CONTROL_PLANE_DESCRIPTION) == Some(&sweep.cluster)
}
