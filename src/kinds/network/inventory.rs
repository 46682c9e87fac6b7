//! What was seen of load balancers, target groups, security groups, rules and network interfaces. Plain data.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::model::event_history::Maker;
use crate::model::ids::Arn;
use crate::model::recorded::Features;
use crate::model::rule::{Permission, Rule};
use crate::model::{Kind, Resource, ResourceId, ResourceKey, Tags, VpcId};

/// How AWS describes a load balancer's interfaces. The load balancer's name, or the end of its ARN, follows.
pub const BALANCER_DESCRIPTION: &str = "ELB ";
/// How AWS describes the interfaces of an EKS control plane. The cluster's name follows.
pub const CONTROL_PLANE_DESCRIPTION: &str = "Amazon EKS ";

/// The kinds that the two Elastic Load Balancing APIs list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ElbKind {
    Classic,
    /// An application, network or gateway load balancer.
    V2,
    TargetGroup,
}

impl ElbKind {
    pub const ALL: [Self; 3] = [Self::Classic, Self::V2, Self::TargetGroup];

    pub fn of(kind: Kind) -> Option<Self> {
        Self::ALL.into_iter().find(|own| own.kind() == kind)
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Classic => Kind::ClassicLoadBalancer,
            Self::V2 => Kind::LoadBalancer,
            Self::TargetGroup => Kind::TargetGroup,
        }
    }

    pub fn is_balancer(self) -> bool {
        self != Self::TargetGroup
    }
}

/// A load balancer or a target group: what is listed without its tags.
#[derive(Clone, Debug)]
pub struct ElbResource {
    pub kind: ElbKind,
    /// The ARN, or a classic load balancer's name.
    pub id: ResourceId,
    pub name: String,
    pub vpc: Option<VpcId>,
    pub created: Option<Timestamp>,
    pub dns_name: Option<String>,
    /// A load balancer's security groups, or a target group's load balancers.
    pub attached: Vec<ResourceId>,
    /// `None` where they were not read.
    pub tags: Option<Tags>,
    pub maker: Maker,
}

/// Tells a classic load balancer from a later one of the same name.
pub type Identity = (ResourceId, Option<Timestamp>);

impl ElbResource {
    pub fn key(&self) -> ResourceKey {
        self.kind.kind().key(&self.id)
    }

    pub fn resource(&self) -> Resource {
        let Self { kind, id, name, vpc, created, tags, .. } = self.clone();
        Resource { name: Some(name), vpc, created, tags: tags.unwrap_or_default(), ..Resource::new(kind.kind(), id) }
    }

    pub fn identity(&self) -> Identity {
        (self.id.clone(), self.created)
    }

    /// How AWS describes this load balancer's network interfaces.
    pub fn interface_description(&self) -> String {
        interface_description(&self.id)
    }
}

/// How AWS describes the network interfaces of the load balancer with this ARN or classic name.
pub fn interface_description(balancer: &str) -> String {
    format!("{BALANCER_DESCRIPTION}{}", balancer_path(balancer).unwrap_or(balancer))
}

/// The `app/NAME/ID` of a load balancer's ARN, or `None` for anything else.
fn balancer_path(id: &str) -> Option<&str> {
    Arn::parse(id)?.resource.strip_prefix("loadbalancer/")
}

#[derive(Clone, Debug, Default)]
pub struct SecurityGroup {
    pub id: ResourceId,
    pub name: String,
    pub description: String,
    pub vpc: Option<VpcId>,
    pub tags: Tags,
    /// The groups that its rules name.
    pub refers_to: BTreeSet<ResourceId>,
    /// The descriptions of its address rules.
    pub rule_descriptions: BTreeSet<String>,
    /// Its own rules, for the journal. A listing of whole VPCs leaves them out, to spare memory.
    pub permissions: Vec<Permission>,
}

impl SecurityGroup {
    pub fn resource(&self) -> Resource {
        let (name, vpc, tags) = (Some(self.name.clone()), self.vpc.clone(), self.tags.clone());
        Resource { name, vpc, tags, ..Resource::new(Kind::SecurityGroup, self.id.clone()) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct NetworkInterface {
    pub id: ResourceId,
    pub description: String,
    pub vpc: Option<VpcId>,
    pub subnet: Option<ResourceId>,
    /// In a shared VPC, that may be another account.
    pub owner_id: Option<String>,
    pub has_public_address: bool,
    pub available: bool,
    /// An AWS service manages it, as `RequesterManaged`, `Operator.Managed` or its type shows.
    pub managed: bool,
    pub interface_type: String,
    pub instance: Option<ResourceId>,
    pub groups: Vec<ResourceId>,
    pub tags: Tags,
}

/// The endpoint's id follows.
pub const ENDPOINT_DESCRIPTION: &str = "VPC Endpoint Interface ";

/// The types of interface that an account's own people and programs make. Every other type is an AWS service's.
pub const ORDINARY_INTERFACE_TYPES: [&str; 6] = ["", "interface", "trunk", "branch", "efa", "efa-only"];

/// How AWS's services start the descriptions of their interfaces. Most have no type of their own.
const SERVICE_DESCRIPTIONS: [(&str, &str); 14] = [
    (CONTROL_PLANE_DESCRIPTION, "the EKS control plane"),
    ("RDSNetworkInterface", "RDS"),
    ("Network interface for DBProxy", "RDS Proxy"),
    ("AWS Lambda VPC", "Lambda"),
    ("EFS mount target", "EFS"),
    ("ElastiCache", "ElastiCache"),
    ("Network Interface for Transit Gateway", "a transit gateway"),
    ("VPC Endpoint Interface", "a VPC endpoint"),
    ("Interface for NAT Gateway", "a NAT gateway"),
    ("ENI managed by APIGateway", "API Gateway"),
    ("Route 53 Resolver", "Route 53 Resolver"),
    ("arn:aws:ecs:", "ECS"),
    ("RedshiftNetworkInterface", "Redshift"),
    ("DMSNetworkInterface", "DMS"),
];

impl NetworkInterface {
    pub fn resource(&self) -> Resource {
        Resource {
            vpc: self.vpc.clone(),
            tags: self.tags.clone(),
            ..Resource::new(Kind::NetworkInterface, self.id.clone())
        }
    }
    /// The AWS service that it belongs to, as well as that can be told. `None` if it is no service's.
    pub fn service(&self) -> Option<String> {
        if let Some((_, service)) = SERVICE_DESCRIPTIONS.iter().find(|(start, _)| self.description.starts_with(start)) {
            Some((*service).into())
        } else if !ORDINARY_INTERFACE_TYPES.contains(&self.interface_type.as_str()) {
            Some(format!("a service of the type {}", self.interface_type))
        } else {
            self.managed.then(|| "an AWS service".into())
        }
    }
}

/// One registered target or instance of a load balancer.
#[derive(Clone, Debug, Default)]
pub struct TargetHealth {
    pub target: ResourceId,
    pub state: String,
    pub reason: Option<String>,
}

impl TargetHealth {
    /// Whether the target is an ALB behind an NLB.
    pub fn is_balancer(&self) -> bool {
        balancer_path(&self.target).is_some()
    }
}

/// A VPC endpoint service, which holds the load balancers behind it.
#[derive(Clone, Debug)]
pub struct EndpointService {
    pub id: ResourceId,
    pub balancers: Vec<ResourceId>,
}

/// All that bears on one cluster's plan: its own resources, and whatever uses them or is used by them.
#[derive(Debug, Default)]
pub struct Inventory {
    /// Of both APIs.
    pub balancers: Vec<ElbResource>,
    pub target_groups: Vec<ElbResource>,
    pub groups: BTreeMap<ResourceId, SecurityGroup>,
    /// The rules of those groups that may hold one in the way.
    pub rules: Vec<Rule>,
    /// Those that are detached, and any that a plan has but that has been attached since.
    pub detached_interfaces: Vec<NetworkInterface>,
    /// The interfaces that use a group which may be deleted.
    pub group_users: Vec<NetworkInterface>,
    /// Each port rule's group and description, if a listing made after that group was read lacked its load balancer.
    pub unused_port_rules: BTreeSet<(ResourceId, String)>,
    /// Each ALB that a health read showed to be a target, with the target group that it is registered in.
    pub balancer_targets: BTreeSet<(ResourceId, ResourceId)>,
    /// The load balancers and target groups that are listed, and that a later call said do not exist.
    pub not_found: BTreeSet<ResourceId>,
    /// How many target groups of other clusters' load balancers were too many to have their tags read.
    pub target_groups_left_unread: usize,
}

impl Inventory {
    pub fn elb_resources(&self) -> impl Iterator<Item = &ElbResource> {
        self.balancers.iter().chain(&self.target_groups)
    }

    pub fn add_elb_resource(&mut self, resource: ElbResource) {
        let list = if resource.kind.is_balancer() { &mut self.balancers } else { &mut self.target_groups };
        list.push(resource);
    }

    /// What the journal is to keep of a resource. A rule has nothing here, since its item holds all of it.
    pub fn features_of(&self, id: &ResourceId) -> Features {
        let described = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        if let Some(resource) = self.elb_resources().find(|resource| resource.id == *id) {
            let target_groups = self.target_groups.iter().filter(|group| group.attached.contains(id));
            Features {
                dns_name: resource.dns_name.clone(),
                target_groups: target_groups.map(|group| group.id.clone()).collect(),
                security_groups: if resource.kind.is_balancer() { resource.attached.clone() } else { Vec::new() },
                ..Features::default()
            }
        } else if let Some(group) = self.groups.get(id) {
            Features {
                description: described(&group.description),
                rules: group.permissions.clone(),
                ..Features::default()
            }
        } else if let Some(interface) = self.detached_interfaces.iter().find(|interface| interface.id == *id) {
            Features {
                description: described(&interface.description),
                security_groups: interface.groups.clone(),
                ..Features::default()
            }
        } else {
            Features::default()
        }
    }

    /// Takes note that a call said that a load balancer or target group does not exist. Only a listing can show that.
    pub fn doubt(&mut self, id: &ResourceId) {
        for resource in self.balancers.iter_mut().chain(&mut self.target_groups).filter(|resource| resource.id == *id) {
            resource.tags = None;
            self.not_found.insert(id.clone());
        }
    }

    /// Drops a resource that has gone, so that the next plan needs no new listing. No two of these kinds share an id.
    pub fn remove(&mut self, id: &ResourceId) {
        self.balancers.retain(|balancer| balancer.id != *id);
        self.target_groups.retain(|group| group.id != *id);
        self.not_found.remove(id);
        self.groups.remove(id);
        self.rules.retain(|rule| rule.id != *id && rule.group_id != *id);
        self.detached_interfaces.retain(|interface| interface.id != *id);
        self.group_users.retain(|interface| interface.id != *id);
    }
}
