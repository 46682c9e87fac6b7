//! Which tags, names and descriptions make a load balancer, a group or an interface a cluster's.

use std::collections::BTreeMap;

use super::names::{is_generated, is_generated_for_a_balancer};
use crate::kinds::network::inventory::{ElbResource, NetworkInterface, SecurityGroup};
use crate::model::claims::{
    AUTO_MODE_TAG, CILIUM_TAG, CONTROLLER_TAG, CONTROLLER_V1_TAG, EKS_TAG, FIRST_CONTROLLER_TAG, INGRESS_NAME_TAG,
    VPC_CNI_TAG, names_cluster, rival_claim,
};
use crate::model::event_history::Maker;
use crate::model::{ResourceId, Scope, Tags};
use crate::plan::Sweep;
use crate::plan::ownership::{Grounds, Marks, Ownership, judge, leftover};

/// How the VPC CNI describes the interfaces that it made. The node's id follows.
pub const VPC_CNI_DESCRIPTION: &str = "aws-K8S-";

/// The VPC CNI writes this one even if it was not told the cluster's name.
const VPC_CNI_NODE_TAG: &str = "node.k8s.amazonaws.com/instance_id";
const SERVICE_TAG: &str = "kubernetes.io/service-name";
const AUTO_MODE_RESOURCE_TAGS: [&str; 4] = [
    "ingress.eks.amazonaws.com/resource",
    "service.eks.amazonaws.com/resource",
    "gateway.eks.amazonaws.com.alb/resource",
    "gateway.eks.amazonaws.com.nlb/resource",
];
/// The AWS Load Balancer Controller writes one of these on all that it makes.
const CONTROLLER_RESOURCE_TAGS: [&str; 5] = [
    "ingress.k8s.aws/resource",
    "service.k8s.aws/resource",
    "gateway.k8s.aws.alb/resource",
    "gateway.k8s.aws.nlb/resource",
    "elbv2.k8s.aws/resource",
];
const MANAGED_GROUP_DESCRIPTION: &str = "[k8s] Managed SecurityGroup for LoadBalancer";
const BACKEND_GROUP_DESCRIPTION: &str = "[k8s] Shared Backend SecurityGroup for LoadBalancer";
/// Ends the description of each group that version 1 of the controller made.
const V1_GROUP_DESCRIPTION_END: &str = "by ALB Ingress Controller";
const RESOURCE_CONTROLLER_DESCRIPTIONS: [&str; 2] = ["aws-k8s-trunk-eni", "aws-k8s-branch-eni"];

/// What shows, beside a tag of the cluster, that no person or installer made a resource.
struct SecondMarks {
    of_the_cloud_provider: bool,
    of_the_load_balancer_controller: bool,
}

fn has_any(tags: &Tags, keys: &[&str]) -> bool {
    keys.iter().any(|key| tags.contains_key(*key))
}

/// The tag that a controller wrote, if a second mark bears it out. People write the clusters' tags too.
fn controllers_tag(marks: &Marks, second: &SecondMarks) -> Option<String> {
    let is_of_an_ingress = marks.tags.contains_key(INGRESS_NAME_TAG);
    let is_the_controllers =
        second.of_the_load_balancer_controller || is_of_an_ingress || has_any(marks.tags, &CONTROLLER_RESOURCE_TAGS);
    let by_the_controller =
        marks.one_of(&[CONTROLLER_TAG, CONTROLLER_V1_TAG, FIRST_CONTROLLER_TAG]).filter(|_| is_the_controllers);
    // Karpenter writes Auto Mode's cluster tag too.
    let by_auto_mode = marks.one_of(&[AUTO_MODE_TAG]).filter(|_| has_any(marks.tags, &AUTO_MODE_RESOURCE_TAGS));
    let by_the_cloud_provider = marks.owned_tag().filter(|_| second.of_the_cloud_provider);
    by_the_controller.or(by_auto_mode).or(by_the_cloud_provider)
}

/// The grounds for a load balancer, a target group or a security group.
fn tag_grounds(marks: &Marks, second: &SecondMarks) -> Option<Grounds> {
    if let Some(tag) = controllers_tag(marks, second) {
        return Some(Grounds::of_a_controller(tag));
    }
    // The first ALB controller wrote the owned tag, as the cloud provider does.
    if let Some(tag) = marks.owned_tag().filter(|_| marks.tags.contains_key(INGRESS_NAME_TAG)) {
        return Some(Grounds { scope_in_0_2: Some(Scope::Owned), ..Grounds::of_a_controller(tag) });
    }
    let anyones_tag = marks.one_of(&[CONTROLLER_TAG, CONTROLLER_V1_TAG]).or(marks.owned_tag());
    anyones_tag.or(marks.cluster_api_tag()).map(Grounds::in_scope_owned)
}

pub fn judge_balancer(sweep: &Sweep, balancer: &ElbResource) -> Ownership {
    if sweep.covers(balancer.vpc.as_ref()) { judge_elb_resource(sweep, balancer) } else { Ownership::NotOurs }
}

/// Judges a load balancer or a target group, whatever VPC it is in.
pub fn judge_elb_resource(sweep: &Sweep, resource: &ElbResource) -> Ownership {
    let Some(tags) = &resource.tags else { return Ownership::NotOurs };
    let second = SecondMarks {
        of_the_cloud_provider: tags.contains_key(SERVICE_TAG),
        // A load balancer's second mark is its name or its maker, which the next step looks at.
        of_the_load_balancer_controller: resource.kind.is_balancer() || is_generated(&resource.name),
    };
    let marks = Marks { tags, cluster: &sweep.cluster };
    let mut grounds = tag_grounds(&marks, &second);
    if may_have_been_adopted(resource, &marks) {
        grounds = grounds.map(|grounds| given_its_maker(grounds, &resource.maker));
    }
    judge(sweep, tags, grounds, &[&resource.id, &resource.name])
}

/// People give a load balancer of their own all the controller's tags, so that it is adopted. It then keeps its name.
///
/// Neither the cloud provider nor the first ALB controller adopts one.
fn may_have_been_adopted(resource: &ElbResource, marks: &Marks) -> bool {
    let is_of_one_that_never_adopts = has_any(marks.tags, &[SERVICE_TAG, INGRESS_NAME_TAG])
        && marks.owned_tag().or(marks.one_of(&[FIRST_CONTROLLER_TAG])).is_some();
    resource.kind.is_balancer() && !is_generated_for_a_balancer(&resource.name) && !is_of_one_that_never_adopts
}

fn given_its_maker(grounds: Grounds, maker: &Maker) -> Grounds {
    let doubt = match maker {
        _ if !grounds.by_controller => return grounds,
        Maker::Controller => {
            return Grounds {
                evidence: format!("{}, and CloudTrail shows that a controller made it", grounds.evidence),
                ..grounds
            };
        }
        Maker::Other(caller) => format!("CloudTrail shows that {caller} made it, and not as a controller that we know"),
        Maker::Unrecorded => {
            "no controller generated its name, and CloudTrail's 90 days do not show who made it".into()
        }
        Maker::Unreadable(why) => format!("no controller generated its name, and who made it cannot be read ({why})"),
        Maker::NotAsked | Maker::NotYetKnown(_) => "no controller generated its name".into(),
    };
    Grounds { doubt: Some(doubt), ..Grounds::in_scope_owned(grounds.evidence) }
}

/// Whether a load balancer goes if a controller made it, and stays otherwise.
pub fn hinges_on_its_maker(sweep: &Sweep, balancer: &ElbResource) -> bool {
    let goes_if = |maker| judge_balancer(sweep, &ElbResource { maker, ..balancer.clone() }).is_delete();
    !goes_if(Maker::NotAsked) && goes_if(Maker::Controller)
}

pub fn judge_group(sweep: &Sweep, group: &SecurityGroup) -> Ownership {
    if !sweep.covers(group.vpc.as_ref()) || !names_cluster(&group.tags, &sweep.cluster) {
        return Ownership::NotOurs;
    }
    match judge(sweep, &group.tags, group_grounds(group, &sweep.cluster), &[&group.id, &group.name]) {
        Ownership::Delete { evidence, .. } if group.name == "default" => {
            Ownership::Keep { evidence, why: "it is the VPC's default group".into() }
        }
        ownership => ownership,
    }
}

fn group_grounds(group: &SecurityGroup, cluster: &str) -> Option<Grounds> {
    let marks = Marks { tags: &group.tags, cluster };
    let description = group.description.as_str();
    let second = SecondMarks {
        of_the_cloud_provider: group.name.starts_with("k8s-elb-") || description == MANAGED_GROUP_DESCRIPTION,
        of_the_load_balancer_controller: is_generated(&group.name)
            || [MANAGED_GROUP_DESCRIPTION, BACKEND_GROUP_DESCRIPTION].contains(&description)
            || description.ends_with(V1_GROUP_DESCRIPTION_END),
    };
    marks.one_of(&[EKS_TAG]).map(Grounds::of_a_controller).or_else(|| tag_grounds(&marks, &second))
}

pub fn judge_interface(
    sweep: &Sweep,
    interface: &NetworkInterface,
    groups: &BTreeMap<ResourceId, SecurityGroup>,
) -> Ownership {
    if !interface.available || !sweep.covers(interface.vpc.as_ref()) {
        return Ownership::NotOurs;
    }
    let marks = Marks { tags: &interface.tags, cluster: &sweep.cluster };
    if interface.managed {
        return leftover(&marks, "an AWS service manages it, and should remove it: if it stays, delete it yourself");
    }
    let interfaces_groups: Option<Vec<&SecurityGroup>> = interface.groups.iter().map(|id| groups.get(id)).collect();
    if let Some(evidence) = marks.any_tag() {
        if was_attached_by_a_person(interface) {
            return Ownership::Keep { evidence, why: "the VPC CNI tagged it but did not make it".into() };
        }
        if rests_on_an_alias(&marks, interfaces_groups.as_deref().unwrap_or_default()) {
            let why = "only Cilium's name ties it to the cluster, and its groups are another cluster's".into();
            return Ownership::Keep { evidence, why };
        }
    }
    judge(sweep, &interface.tags, interface_grounds(interface, &marks, interfaces_groups.as_deref()), &[&interface.id])
}

/// `groups` is `None` if one of the interface's groups was not listed, and so might be another cluster's.
fn interface_grounds(
    interface: &NetworkInterface,
    marks: &Marks,
    groups: Option<&[&SecurityGroup]>,
) -> Option<Grounds> {
    let made_by_vpc_cni = interface.description.starts_with(VPC_CNI_DESCRIPTION);
    if let Some(tag) = marks.one_of(&[CILIUM_TAG, AUTO_MODE_TAG]) {
        Some(Grounds::of_a_controller(tag))
    } else if let Some(tag) = marks.one_of(&[VPC_CNI_TAG]).filter(|_| made_by_vpc_cni) {
        Some(Grounds::of_a_controller(tag))
    } else if let Some(tag) = marks.owned_tag().filter(|_| is_described_by_a_controller(interface)) {
        Some(Grounds::of_a_controller(tag))
    } else if let Some(tag) = marks.owned_tag().or(marks.cluster_api_tag()) {
        Some(Grounds::in_scope_owned(tag))
    } else if is_described_by_a_controller(interface) && rival_claim(marks.tags, marks.cluster).is_none() {
        // The VPC CNI and the VPC resource controller tag their interfaces with the cluster only if told its name.
        let maker = if made_by_vpc_cni { "the VPC CNI" } else { "the VPC resource controller" };
        let group = clusters_group(marks.cluster, groups?)?;
        let grounds = Grounds::of_a_controller(format!("made by {maker}, in the cluster's group {}", group.id));
        Some(Grounds { scope_in_0_2: made_by_vpc_cni.then_some(Scope::Controllers), ..grounds })
    } else {
        None
    }
}

fn is_described_by_a_controller(interface: &NetworkInterface) -> bool {
    let description = interface.description.as_str();
    description.starts_with(VPC_CNI_DESCRIPTION) || RESOURCE_CONTROLLER_DESCRIPTIONS.contains(&description)
}

/// The VPC CNI tags every interface of a node, and can be set to add the owned tag as well. So where it has been at
/// work, only the description tells the cluster's interfaces from one that a person attached.
fn was_attached_by_a_person(interface: &NetworkInterface) -> bool {
    let cni_was_at_work = [VPC_CNI_TAG, VPC_CNI_NODE_TAG].iter().any(|key| interface.tags.contains_key(*key));
    cni_was_at_work && !is_described_by_a_controller(interface)
}

/// Whether the name is probably just what Cilium calls some other cluster, which may be alive under its real name.
fn rests_on_an_alias(marks: &Marks, groups: &[&SecurityGroup]) -> bool {
    let has_real_name = marks.own_claim(|claim| !claim.may_be_an_alias()).is_some()
        || groups.iter().any(|group| names_cluster(&group.tags, marks.cluster));
    !has_real_name && groups.iter().any(|group| rival_claim(&group.tags, marks.cluster).is_some())
}

/// One of an interface's groups that is the cluster's, unless any of them has a tag of another cluster.
fn clusters_group<'a>(cluster: &str, groups: &[&'a SecurityGroup]) -> Option<&'a SecurityGroup> {
    if groups.iter().any(|group| rival_claim(&group.tags, cluster).is_some()) {
        return None;
    }
    groups.iter().copied().find(|group| {
        let is_shared = Marks { tags: &group.tags, cluster }.shared_tag().is_some();
        group_grounds(group, cluster).is_some() && !is_shared
    })
}
