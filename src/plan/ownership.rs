//! Whose a resource is, by its tags, and whether it is kept all the same.

use std::collections::{BTreeMap, BTreeSet};

use super::Target;
use crate::inventory::{ElbResource, Group, Interface, Tags};
use crate::request::Scope;

pub const KEEP_TAG: &str = "cluster-sweeper/keep";
pub const STACK_TAG: &str = "aws:cloudformation:stack-id";
/// Followed by the cluster's name.
pub const CLUSTER_PREFIX: &str = "kubernetes.io/cluster/";
pub const CLUSTER_API_PREFIX: &str = "sigs.k8s.io/cluster-api-provider-aws/cluster/";
/// These have the cluster's name as their value.
pub const LEGACY_TAG: &str = "KubernetesCluster";
pub const AUTO_MODE_TAG: &str = "eks:eks-cluster-name";
pub const EKS_TAG: &str = "aws:eks:cluster-name";
const CONTROLLER_TAGS: [&str; 2] = ["elbv2.k8s.aws/cluster", "ingress.k8s.aws/cluster"];
const CNI_TAGS: [&str; 2] = ["cluster.k8s.amazonaws.com/name", "io.cilium/cluster-name"];

const SERVICE_TAG: &str = "kubernetes.io/service-name";
const AUTO_MODE_RESOURCE_TAGS: [&str; 4] = [
    "ingress.eks.amazonaws.com/resource",
    "service.eks.amazonaws.com/resource",
    "gateway.eks.amazonaws.com.alb/resource",
    "gateway.eks.amazonaws.com.nlb/resource",
];
const MANAGED_GROUP_DESCRIPTION: &str = "[k8s] Managed SecurityGroup for LoadBalancer";

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Delete { evidence: String },
    Keep { evidence: String, why: String },
    NotOurs,
}

impl Verdict {
    pub fn is_delete(&self) -> bool {
        matches!(self, Self::Delete { .. })
    }
}

/// Ids, ARNs and names, compared without regard to case or to which form was given.
#[derive(Clone, Debug, Default)]
pub struct KeepList(BTreeSet<String>);

impl KeepList {
    pub fn contains(&self, id: &str) -> bool {
        self.0.contains(&Self::shortest_form(id))
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    fn shortest_form(id: &str) -> String {
        // An EC2 or classic ARN ends in `type/id`, and a v2 ARN in `type/name/suffix`.
        let parts: Vec<&str> = id.split('/').collect();
        let telling = if id.starts_with("arn:") && parts.len() == 2 { 1 } else { parts.len().min(2) };
        parts[parts.len() - telling..].join("/").to_ascii_lowercase()
    }
}

impl<S: AsRef<str>> FromIterator<S> for KeepList {
    fn from_iter<I: IntoIterator<Item = S>>(ids: I) -> Self {
        Self(ids.into_iter().map(|id| Self::shortest_form(id.as_ref())).collect())
    }
}

/// A tag that names a cluster.
pub struct Claim<'a> {
    pub cluster: &'a str,
    /// False for `shared` and the like.
    pub owns: bool,
    key: &'a str,
    value: &'a str,
}

impl Claim<'_> {
    pub fn tag(&self) -> String {
        format!("{}={}", self.key, self.value)
    }
}

pub fn claims(tags: &Tags) -> impl Iterator<Item = Claim<'_>> {
    tags.iter().filter_map(|(key, value)| {
        let (key, value) = (key.as_str(), value.as_str());
        let names_by_value = [LEGACY_TAG, AUTO_MODE_TAG, EKS_TAG].iter().chain(&CONTROLLER_TAGS).chain(&CNI_TAGS);
        let (cluster, owns) = match key.strip_prefix(CLUSTER_PREFIX).or_else(|| key.strip_prefix(CLUSTER_API_PREFIX)) {
            Some(cluster) => (cluster, value == "owned"),
            None => (names_by_value.into_iter().find(|name| **name == key).map(|_| value)?, true),
        };
        (!cluster.is_empty()).then_some(Claim { cluster, owns, key, value })
    })
}

pub fn clusters_named(tags: &Tags) -> impl Iterator<Item = &str> {
    claims(tags).map(|claim| claim.cluster)
}

pub fn names_cluster(tags: &Tags, cluster: &str) -> bool {
    clusters_named(tags).any(|named| named == cluster)
}

pub fn has_keep_tag(tags: &Tags) -> bool {
    tags.keys().any(|key| key.trim().eq_ignore_ascii_case(KEEP_TAG))
}

/// The tag that makes a resource the cluster's, and the narrowest scope that accepts it.
type Proof = (String, Scope);

struct Marks<'a> {
    tags: &'a Tags,
    cluster: &'a str,
}

impl Marks<'_> {
    fn own_claim(&self, accept: impl Fn(&Claim) -> bool) -> Option<String> {
        claims(self.tags).find(|claim| claim.cluster == self.cluster && accept(claim)).map(|claim| claim.tag())
    }

    fn one_of(&self, keys: &[&str]) -> Option<String> {
        self.own_claim(|claim| keys.contains(&claim.key))
    }

    fn cluster_tag(&self, owns: bool) -> Option<String> {
        self.own_claim(|claim| claim.key.starts_with(CLUSTER_PREFIX) && claim.owns == owns)
    }

    /// `made_by_cloud_provider` is the second mark that sets the provider's resources apart from Terraform's.
    fn proof(&self, made_by_cloud_provider: bool) -> Option<Proof> {
        let is_auto_mode = AUTO_MODE_RESOURCE_TAGS.iter().any(|key| self.tags.contains_key(*key));
        let by_controller = self.one_of(&CONTROLLER_TAGS).or(self.one_of(&[AUTO_MODE_TAG]).filter(|_| is_auto_mode));
        let scope = if made_by_cloud_provider { Scope::Controllers } else { Scope::Owned };
        let owned = || Some((self.cluster_tag(true).or_else(|| self.one_of(&[LEGACY_TAG]))?, scope));
        by_controller.map(|tag| (tag, Scope::Controllers)).or_else(owned)
    }

    fn of_another_cluster(&self) -> Option<String> {
        claims(self.tags).find(|claim| claim.cluster != self.cluster).map(|claim| claim.tag())
    }
}

fn group_proof(group: &Group, cluster: &str) -> Option<Proof> {
    let marks = Marks { tags: &group.tags, cluster };
    let made_by_cloud_provider = group.name.starts_with("k8s-elb-") || group.description == MANAGED_GROUP_DESCRIPTION;
    marks.one_of(&[EKS_TAG]).map(|tag| (tag, Scope::Controllers)).or_else(|| marks.proof(made_by_cloud_provider))
}

fn judge(target: &Target, tags: &Tags, proof: Option<Proof>, names: &[&str]) -> Verdict {
    let marks = Marks { tags, cluster: &target.cluster };
    if let Some(evidence) = marks.cluster_tag(false) {
        return Verdict::Keep { evidence, why: "the cluster used it but does not own it".into() };
    }
    let Some((evidence, scope)) = proof else { return Verdict::NotOurs };
    let why = if has_keep_tag(tags) {
        format!("it has the tag {KEEP_TAG}")
    } else if names.iter().any(|name| target.keep.contains(name)) {
        "it is on the keep list".into()
    } else if let Some(tag) = marks.of_another_cluster() {
        format!("it also has another cluster's tag, {tag}")
    } else if tags.contains_key(STACK_TAG) {
        "a CloudFormation stack manages it".into()
    } else if scope == Scope::Owned && target.scope == Scope::Controllers {
        "no controller made it, and the scope is controllers".into()
    } else {
        return Verdict::Delete { evidence };
    };
    Verdict::Keep { evidence, why }
}

pub fn judge_elb_resource(target: &Target, resource: &ElbResource) -> Verdict {
    let Some(tags) = &resource.tags else { return Verdict::NotOurs };
    let proof = Marks { tags, cluster: &target.cluster }.proof(tags.contains_key(SERVICE_TAG));
    judge(target, tags, proof, &[&resource.id, &resource.name])
}

pub fn judge_group(target: &Target, group: &Group) -> Verdict {
    if !target.covers(group.vpc.as_deref()) || !names_cluster(&group.tags, &target.cluster) {
        return Verdict::NotOurs;
    }
    match judge(target, &group.tags, group_proof(group, &target.cluster), &[&group.id, &group.name]) {
        Verdict::Delete { evidence } if group.name == "default" => {
            Verdict::Keep { evidence, why: "it is the VPC's default group".into() }
        }
        verdict => verdict,
    }
}

pub fn judge_interface(target: &Target, interface: &Interface, groups: &BTreeMap<String, Group>) -> Verdict {
    if !interface.available || interface.requester_managed || !target.covers(interface.vpc.as_deref()) {
        return Verdict::NotOurs;
    }
    let cluster = &*target.cluster;
    let marks = Marks { tags: &interface.tags, cluster };
    let tagged = marks.one_of(&CNI_TAGS).or_else(|| marks.one_of(&[AUTO_MODE_TAG])).or_else(|| marks.cluster_tag(true));
    // The VPC CNI tags its interfaces with the cluster only if it was told the name.
    let by_groups = || {
        let is_the_clusters_alone = |group: &Group| {
            group_proof(group, cluster).is_some() && claims(&group.tags).all(|c| c.cluster == cluster && c.owns)
        };
        let proven = interface.description.starts_with("aws-K8S-")
            && claims(&interface.tags).next().is_none()
            && !interface.groups.is_empty()
            && interface.groups.iter().all(|id| groups.get(id).is_some_and(is_the_clusters_alone));
        proven.then(|| format!("made by the VPC CNI, in the cluster's groups only ({})", interface.groups.join(", ")))
    };
    let proof = tagged.or_else(by_groups).map(|evidence| (evidence, Scope::Controllers));
    judge(target, &interface.tags, proof, &[&interface.id])
}
