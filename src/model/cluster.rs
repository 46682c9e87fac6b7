//! A cluster's signs of life: its control plane in EKS, its nodes, and what would bring its nodes back.

use std::fmt;

use jiff::Timestamp;

use serde::{Deserialize, Serialize};

use super::{AccountId, ClusterName, RegionName, ResourceId, Tags, VpcId};

/// Karpenter writes one of these on each node, depending on its release.
pub const KARPENTER_TAGS: [&str; 2] = ["karpenter.sh/nodepool", "karpenter.sh/provisioner-name"];

/// Auto Scaling writes it on each instance of a group, with the group's name.
pub const SCALING_GROUP_TAG: &str = "aws:autoscaling:groupName";

#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub id: ResourceId,
    pub vpc: Option<VpcId>,
    pub state: String,
    pub tags: Tags,
    pub instance_type: String,
    /// When it was last started.
    pub launched: Option<Timestamp>,
    pub is_managed_by_aws: bool,
    /// The ARN of its instance profile.
    pub profile: Option<String>,
}

impl Instance {
    /// Whether Karpenter launched it, so that nothing but Karpenter would ever stop it.
    ///
    /// EKS Auto Mode's nodes are left out: they come from a Karpenter that AWS runs, and EKS removes them.
    pub fn is_karpenters(&self) -> bool {
        let has_any = |keys: &[&str]| keys.iter().any(|key| self.tags.contains_key(*key));
        has_any(&KARPENTER_TAGS)
            && !self.is_managed_by_aws
            && !has_any(&[SCALING_GROUP_TAG, "eks:kubernetes-node-pool-name"])
    }
}

#[derive(Clone, Debug, Default)]
pub struct EksCluster {
    pub status: String,
    pub vpc: Option<VpcId>,
    pub created: Option<Timestamp>,
    pub oidc_issuer: Option<String>,
}

impl EksCluster {
    pub fn is_deleting(&self) -> bool {
        self.status == "DELETING"
    }

    /// What a sweep must remember of the cluster, for when EKS no longer shows it.
    pub fn past(&self) -> EksPast {
        EksPast { vpc: self.vpc.clone(), oidc_issuer: self.oidc_issuer.clone(), deleted_at: None }
    }
}

/// What AWS itself has shown of a cluster that was on EKS. No message's claim is ever among it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EksPast {
    pub vpc: Option<VpcId>,
    pub oidc_issuer: Option<String>,
    /// The time of CloudTrail's record, if that is all that shows the deletion. It may be an earlier namesake's.
    pub deleted_at: Option<Timestamp>,
}

/// What stays in place while a cluster has no nodes, and would be deleted with the cluster.
#[derive(Clone, Debug)]
pub struct SignOfSleep {
    /// Such as `Auto Scaling group nodes-a`.
    pub label: String,
    /// `None` if it is in none, or in none that still exists.
    pub vpc: Option<VpcId>,
    pub created: Option<Timestamp>,
}

/// One cluster, in one account and region.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub account: AccountId,
    pub region: RegionName,
    pub cluster: ClusterName,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} in account {}, {}", self.cluster, self.account, self.region)
    }
}
