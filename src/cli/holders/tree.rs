//! Works out what holds the subject, and whose each holder is. Pure.

use itertools::Itertools;
use serde::Serialize;

use super::read::Contents;
use super::{Subject, SubjectKind};
use crate::aws::vpc::Fixture;
use crate::cli::render;
use crate::kinds::guardduty::assess::is_guarddutys;
use crate::kinds::network::assess::View;
use crate::kinds::network::assess::ownership::{VPC_CNI_DESCRIPTION, judge_interface};
use crate::kinds::network::inventory::{
    BALANCER_DESCRIPTION, CONTROL_PLANE_DESCRIPTION, ElbResource, NetworkInterface, SecurityGroup,
};
use crate::model::claims::{Claim, claims, clusters_named};
use crate::model::cluster::Instance;
use crate::model::{ClusterName, Kind, ResourceKey, Tags};
use crate::plan::ownership::{Ownership, STACK_TAG};
use crate::plan::{Sweep, SweepSpec, keep};

pub const GROUP: &str = "security group";
pub const RULE: &str = "rule";
pub const INTERFACE: &str = "network interface";
pub const INSTANCE: &str = "instance";
pub const ENDPOINT: &str = "endpoint";
pub const NAT_GATEWAY: &str = "NAT gateway";

/// Whose a resource is. The order is that of the output.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Cluster(ClusterName),
    SharedWith(ClusterName),
    Stack(String),
    GuardDuty,
    /// The interface of a load balancer that has been deleted.
    LoadBalancing,
    Unknown,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub kind: &'static str,
    pub id: String,
    pub detail: String,
    /// All that its tags say about whose it is.
    #[serde(rename = "owner")]
    pub tagged_owners: Option<String>,
    pub held_by: Vec<Node>,
    #[serde(skip)]
    pub owner: Owner,
    /// How a plan would know it, if it is of a kind that is swept.
    #[serde(skip)]
    pub plan_key: Option<ResourceKey>,
}

impl Node {
    fn new(kind: &'static str, id: &str, detail: &str, tags: &Tags) -> Self {
        Self {
            kind,
            id: id.into(),
            detail: detail.into(),
            tagged_owners: tagged_owners(tags),
            held_by: Vec::new(),
            owner: owner(tags),
            plan_key: None,
        }
    }

    /// What has to be dealt with: the holders, and the subject too if it is of a kind that a cluster can own.
    pub fn obstacles(&self) -> Vec<&Self> {
        let is_tagged_subject = self.plan_key.is_some() && self.owner != Owner::Unknown;
        let is_loose_interface = self.kind == INTERFACE && self.held_by.is_empty();
        (is_tagged_subject || is_loose_interface).then_some(self).into_iter().chain(&self.held_by).collect()
    }
}

impl Owner {
    pub fn cluster(&self) -> Option<&ClusterName> {
        match self {
            Self::Cluster(name) | Self::SharedWith(name) => Some(name),
            _ => None,
        }
    }
}

fn stack_name(tags: &Tags) -> Option<&str> {
    tags.get(STACK_TAG).map(|arn| arn.split('/').nth(1).unwrap_or(arn))
}

pub fn tagged_owners(tags: &Tags) -> Option<String> {
    let clusters =
        claims(tags).map(|claim| format!("{} {}", if claim.owns { "cluster" } else { "shared with" }, claim.cluster));
    let stack = stack_name(tags).map(|name| format!("stack {name}"));
    let keep = keep::has_keep_tag(tags).then(|| "tagged to keep".to_owned());
    Some(clusters.unique().chain(stack).chain(keep).join(", ")).filter(|owners| !owners.is_empty())
}

fn owner(tags: &Tags) -> Owner {
    // Most telling is a tag that owns the resource, and that gives the cluster's real name.
    let claim: Option<Claim> = claims(tags).min_by_key(|claim| (!claim.owns, claim.may_be_an_alias()));
    match (claim, stack_name(tags)) {
        _ if is_guarddutys(tags) => Owner::GuardDuty,
        (Some(claim), _) if claim.owns => Owner::Cluster(claim.cluster.into()),
        (_, Some(stack)) => Owner::Stack(stack.into()),
        (Some(claim), None) => Owner::SharedWith(claim.cluster.into()),
        (None, None) => Owner::Unknown,
    }
}

/// The subject with all that holds it, or `None` if it does not exist.
pub fn tree(subject: &Subject, contents: &Contents) -> Option<Node> {
    let builder = Builder { contents, view: View::of(&contents.inventory) };
    let id = subject.id.as_str();
    let untagged = |kind, held_by| Node { held_by, ..Node::new(kind, id, "", &Tags::new()) };
    match subject.kind {
        SubjectKind::Vpc => Some(untagged("VPC", builder.all_in_the_vpc())),
        SubjectKind::Subnet => Some(untagged("subnet", builder.behind(|i| i.subnet.as_deref() == Some(id)))),
        // Only public addresses keep a gateway from being detached.
        SubjectKind::InternetGateway => Some(untagged("internet gateway", builder.behind(|i| i.has_public_address))),
        SubjectKind::SecurityGroup => contents.inventory.groups.get(id).map(|group| builder.group(group)),
        SubjectKind::NetworkInterface => {
            let interface = contents.interfaces.iter().find(|interface| *interface.id == *id)?;
            let mut held_by = builder.behind(|other| *other.id == *id);
            held_by.retain(|host| host.id != id);
            Some(Node { held_by, ..builder.loose_interface(interface) })
        }
    }
}

struct Builder<'a> {
    contents: &'a Contents,
    view: View<'a>,
}

impl Builder<'_> {
    fn all_in_the_vpc(&self) -> Vec<Node> {
        let mut nodes = self.hosts_with(self.contents.interfaces.iter().collect());
        let groups = self.contents.inventory.groups.values().filter(|group| group.name != "default");
        nodes.extend(groups.map(|group| self.group(group)));
        nodes
    }

    fn group(&self, group: &SecurityGroup) -> Node {
        let interfaces = self.contents.interfaces.iter().filter(|interface| interface.groups.contains(&group.id));
        let mut held_by = self.hosts_with(interfaces.collect());
        held_by.retain(|node| node.kind == INTERFACE || !node.held_by.is_empty() || self.is_attached(node, group));
        for rule in self.view.rules_naming(&group.id) {
            let Some(holder) = self.contents.inventory.groups.get(&rule.group_id) else { continue };
            held_by.push(Node::new(RULE, &rule.id, &render::rule(rule), &holder.tags));
        }
        let plan_key = Some(Kind::SecurityGroup.key(&group.id));
        Node { held_by, plan_key, ..Node::new(GROUP, &group.id, &group.name, &group.tags) }
    }

    /// Whether the node is a load balancer that has the group, which holds it even with no interface.
    fn is_attached(&self, node: &Node, group: &SecurityGroup) -> bool {
        let balancers = self.view.attached_to(&group.id);
        node.plan_key.as_ref().is_some_and(|key| balancers.iter().any(|balancer| balancer.id == key.id))
    }

    /// The picked interfaces, each under what it belongs to.
    fn behind(&self, is_picked: impl Fn(&NetworkInterface) -> bool) -> Vec<Node> {
        let mut nodes =
            self.hosts_with(self.contents.interfaces.iter().filter(|interface| is_picked(interface)).collect());
        nodes.retain(|node| node.kind == INTERFACE || !node.held_by.is_empty());
        nodes
    }

    /// Everything in the VPC that can have interfaces, each with its own of `interfaces`. Then those that are left.
    fn hosts_with(&self, mut interfaces: Vec<&NetworkInterface>) -> Vec<Node> {
        let Contents { vpc, inventory, instances, endpoints, nat_gateways, .. } = self.contents;
        let mut nodes = Vec::new();
        for balancer in inventory.balancers.iter().filter(|balancer| balancer.vpc == *vpc) {
            let description = balancer.interface_description();
            let held_by = take(&mut interfaces, |interface| interface.description == description);
            nodes.push(Node { held_by, ..balancer_node(balancer) });
        }
        for instance in instances {
            let held_by = take(&mut interfaces, |interface| interface.instance.as_ref() == Some(&instance.id));
            nodes.push(Node { held_by, ..instance_node(instance) });
        }
        for (kind, fixtures) in [(ENDPOINT, endpoints), (NAT_GATEWAY, nat_gateways)] {
            for Fixture { id, detail, interfaces: own, tags } in fixtures {
                let held_by = take(&mut interfaces, |interface| own.contains(&interface.id));
                nodes.push(Node { held_by, ..Node::new(kind, id, detail, tags) });
            }
        }
        nodes.extend(interfaces.into_iter().map(|interface| self.loose_interface(interface)));
        nodes
    }

    /// An interface that is shown by itself, so that its description has to say what it is.
    fn loose_interface(&self, interface: &NetworkInterface) -> Node {
        let mut node = Node::new(INTERFACE, &interface.id, &self.service_behind(interface), &interface.tags);
        node.plan_key = Some(Kind::NetworkInterface.key(&interface.id));
        if let Some(cluster) = interface.description.strip_prefix(CONTROL_PLANE_DESCRIPTION) {
            node.owner = Owner::Cluster(cluster.into());
        } else if self.outlives_its_balancer(interface) {
            node.owner = Owner::LoadBalancing;
        } else if let Some(cluster) = self.cluster_by_groups(interface).filter(|_| node.owner == Owner::Unknown) {
            node.owner = Owner::Cluster(cluster);
        }
        node
    }

    fn outlives_its_balancer(&self, interface: &NetworkInterface) -> bool {
        interface.description.starts_with(BALANCER_DESCRIPTION) && self.view.balancer_behind(interface).is_none()
    }

    /// The cluster whose sweep would take this untagged interface.
    fn cluster_by_groups(&self, interface: &NetworkInterface) -> Option<ClusterName> {
        let groups = &self.contents.inventory.groups;
        let candidates =
            interface.groups.iter().filter_map(|id| groups.get(id)).flat_map(|group| clusters_named(&group.tags));
        let mut sweeps =
            candidates.map(|cluster| Sweep::from(SweepSpec { cluster: cluster.into(), ..SweepSpec::default() }));
        sweeps
            .find(|sweep| judge_interface(sweep, interface, groups) != Ownership::NotOurs)
            .map(|sweep| sweep.cluster.clone())
    }

    fn service_behind(&self, interface: &NetworkInterface) -> String {
        let by_the_cni = interface.description.starts_with(VPC_CNI_DESCRIPTION).then(|| "the VPC CNI".to_owned());
        let is_a_balancers = interface.description.starts_with(BALANCER_DESCRIPTION);
        let service = by_the_cni.or_else(|| interface.service().filter(|_| !is_a_balancers));
        let parts = [
            self.outlives_its_balancer(interface).then_some("a deleted load balancer's; AWS will release it"),
            service.as_deref().or(Some(&*interface.interface_type).filter(|kind| *kind != "interface")),
            Some(&*interface.description),
            interface.instance.as_deref(),
            interface.available.then_some("detached"),
        ];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).join(", ")
    }
}

/// Moves the interfaces that belong to one host out of the list.
fn take(interfaces: &mut Vec<&NetworkInterface>, belongs: impl Fn(&NetworkInterface) -> bool) -> Vec<Node> {
    let own = interfaces.extract_if(.., |interface| belongs(interface));
    own.map(|interface| Node::new(INTERFACE, &interface.id, "", &interface.tags)).collect()
}

fn balancer_node(balancer: &ElbResource) -> Node {
    let node =
        Node::new(balancer.key().kind.noun(), &balancer.name, "", balancer.tags.as_ref().unwrap_or(&Tags::new()));
    Node { plan_key: Some(balancer.key()), ..node }
}

fn instance_node(instance: &Instance) -> Node {
    let maker = if instance.is_karpenters() { ", made by Karpenter" } else { "" };
    let mut node = Node::new(INSTANCE, &instance.id, &format!("{}{maker}", instance.state), &instance.tags);
    // A node is the cluster's whatever the value of its tag.
    if let Owner::SharedWith(cluster) = node.owner {
        node.owner = Owner::Cluster(cluster);
    }
    node
}
