//! Which instance profiles are the cluster's. Pure.

use crate::kinds::listed::{Details, Listed};
use crate::model::kind::Family;
use crate::model::{ClusterName, Kind, RegionName, ResourceId};
use crate::plan::Draft;

const NODE_CLASS_TAG: &str = "karpenter.k8s.aws/ec2nodeclass";
const REGION_TAG: &str = "topology.kubernetes.io/region";

pub struct Profile {
    pub arn: String,
    pub path: String,
    pub roles: Vec<String>,
    /// The region that is being swept. IAM has every region's profiles, and a namesake may live in another.
    pub swept_region: RegionName,
    /// The listing has no tags, and they are read only where they are needed.
    pub has_tags: bool,
    /// The region's instances that use it. They are read only if it may be removed.
    pub instances: Vec<ResourceId>,
}

impl Listed<Profile> {
    /// From Karpenter 1.7, the path is `/karpenter/REGION/CLUSTER/ID/`.
    pub fn region_and_cluster_in_path(&self) -> Option<(&str, &str)> {
        let mut parts = self.details.path.strip_prefix("/karpenter/")?.split('/');
        parts.next().zip(parts.next())
    }

    /// The cluster of this region that it may be, going by the listing alone. Karpenter names it `CLUSTER_DIGITS`.
    pub fn likely_cluster(&self) -> Option<&str> {
        if let Some((region, cluster)) = self.region_and_cluster_in_path() {
            return (region == &*self.details.swept_region).then_some(cluster);
        }
        let (cluster, hash) = self.id.rsplit_once('_')?;
        (!hash.is_empty() && hash.bytes().all(|byte| byte.is_ascii_digit())).then_some(cluster)
    }

    fn is_another_regions(&self) -> bool {
        self.tags.get(REGION_TAG).is_some_and(|region| *region != *self.details.swept_region)
    }
}

impl Details for Profile {
    const FAMILY: Family = Family::InstanceProfile;
    const KIND: Kind = Kind::InstanceProfile;

    fn clusters(profile: &Listed<Self>) -> Vec<ClusterName> {
        Vec::from_iter(profile.likely_cluster().filter(|_| !profile.is_another_regions()).map(Into::into))
    }

    fn add_to(draft: &mut Draft, profiles: &[&Listed<Self>]) {
        for profile in profiles {
            let evidence = if profile.details.has_tags {
                let is_karpenters = [NODE_CLASS_TAG, REGION_TAG].iter().all(|key| profile.tags.contains_key(*key));
                profile.marks(draft.sweep).cluster_key_tag().filter(|_| is_karpenters)
            } else {
                // The path is enough to report it, and never enough to remove it.
                Some(format!("its path {}", profile.details.path)).filter(|_| !Self::is_asked_for(draft.sweep))
            };
            let mut case = profile.case(evidence);
            case.aliases.push(profile.details.arn.clone());
            // IAM would delete a profile that is in use, and so take its instances' credentials away.
            for instance in &profile.details.instances {
                let edge = case.stays_with(Kind::Instance.key(instance), format!("instance {instance} uses it"));
                edge.if_gone = edge.if_kept.clone();
            }
            case.add_to(draft);
        }
    }

    fn describe(profile: &Listed<Self>) -> Option<String> {
        Some(format!("path {}, roles [{}]", profile.details.path, profile.details.roles.join(", ")))
    }
}
