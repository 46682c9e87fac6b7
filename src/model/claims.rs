//! The tags that name a cluster.

use std::collections::BTreeMap;

pub type Tags = BTreeMap<String, String>;

/// Followed by the cluster's name. The value is `owned`, `shared` or the like.
pub const CLUSTER_PREFIX: &str = "kubernetes.io/cluster/";
pub const CLUSTER_API_PREFIX: &str = "sigs.k8s.io/cluster-api-provider-aws/cluster/";

// These have the cluster's name as their value.
pub const LEGACY_TAG: &str = "KubernetesCluster";
pub const AUTO_MODE_TAG: &str = "eks:eks-cluster-name";
pub const EKS_TAG: &str = "aws:eks:cluster-name";
pub const CONTROLLER_TAG: &str = "elbv2.k8s.aws/cluster";
pub const CONTROLLER_V1_TAG: &str = "ingress.k8s.aws/cluster";
pub const EBS_DRIVER_TAG: &str = "ebs.csi.aws.com/cluster-name";
/// Karpenter wrote it on its launch templates up to release 1.0.
pub const KARPENTER_CLUSTER_TAG: &str = "karpenter.k8s.aws/cluster";
pub const VPC_CNI_TAG: &str = "cluster.k8s.amazonaws.com/name";
/// The first ALB controller's. It counts only beside `INGRESS_NAME_TAG`.
pub const FIRST_CONTROLLER_TAG: &str = "kubernetes.io/cluster-name";
/// Holds Cilium's own name for the cluster, which need not be the name in the other tags.
pub const CILIUM_TAG: &str = "io.cilium/cluster-name";

pub const INGRESS_NAME_TAG: &str = "kubernetes.io/ingress-name";
/// What Cilium calls a cluster that it was given no name for.
const CILIUM_DEFAULT_NAME: &str = "default";

/// A tag that names a cluster.
pub struct Claim<'a> {
    pub cluster: &'a str,
    /// False for `shared` and the like.
    pub owns: bool,
    pub key: &'a str,
    value: &'a str,
}

impl Claim<'_> {
    pub fn tag(&self) -> String {
        format!("{}={}", self.key, self.value)
    }

    /// Whether the name may be just another name for the cluster that the other tags give.
    pub fn may_be_an_alias(&self) -> bool {
        self.key == CILIUM_TAG
    }
}

pub fn claims(tags: &Tags) -> impl Iterator<Item = Claim<'_>> {
    tags.iter().filter_map(|(key, value)| claim(key, value, tags)).filter(|claim| !claim.cluster.is_empty())
}

fn claim<'a>(key: &'a str, value: &'a str, tags: &Tags) -> Option<Claim<'a>> {
    if let Some(cluster) = key.strip_prefix(CLUSTER_PREFIX).or_else(|| key.strip_prefix(CLUSTER_API_PREFIX)) {
        return Some(Claim { cluster, owns: value == "owned", key, value });
    }
    let value_is_a_name = match key {
        LEGACY_TAG | AUTO_MODE_TAG | EKS_TAG | CONTROLLER_TAG | CONTROLLER_V1_TAG | VPC_CNI_TAG => true,
        EBS_DRIVER_TAG | KARPENTER_CLUSTER_TAG => true,
        FIRST_CONTROLLER_TAG => tags.contains_key(INGRESS_NAME_TAG),
        CILIUM_TAG => value != CILIUM_DEFAULT_NAME,
        _ => false,
    };
    value_is_a_name.then_some(Claim { cluster: value, owns: true, key, value })
}

pub fn clusters_named(tags: &Tags) -> impl Iterator<Item = &str> {
    claims(tags).map(|claim| claim.cluster)
}

pub fn names_cluster(tags: &Tags, cluster: &str) -> bool {
    clusters_named(tags).any(|named| named == cluster)
}

pub fn names_any_cluster(tags: &Tags) -> bool {
    claims(tags).next().is_some()
}

/// A tag that says that some other cluster than this one owns or uses the resource.
pub fn rival_claim<'a>(tags: &'a Tags, cluster: &str) -> Option<Claim<'a>> {
    claims(tags).find(|claim| claim.cluster != cluster && !claim.may_be_an_alias())
}

/// The tag keys that hold a node's cluster in the key itself.
pub fn node_tag_keys(cluster: &str) -> [String; 2] {
    [CLUSTER_PREFIX, CLUSTER_API_PREFIX].map(|prefix| format!("{prefix}{cluster}"))
}

/// The tag keys that hold a node's cluster in their value.
pub const NODE_NAME_TAGS: [&str; 3] = [LEGACY_TAG, AUTO_MODE_TAG, EKS_TAG];
