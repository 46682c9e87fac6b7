//! EKS's calls.

use std::collections::HashSet;

use futures::future::try_join_all;
use itertools::Itertools;

use super::{Aws, AwsError, Result, all_pages, client, required, timestamp, unless_gone};
use crate::model::ClusterName;
use crate::model::call::{Bucket, Call, Cause, Purpose};
use crate::model::cluster::EksCluster;

/// EKS documents no limits, so it is paced like one of EC2's reads.
const BUCKET: Option<&Bucket> = Some(&Bucket::regional("eks", 100.0, 20.0));
const DESCRIBE_CLUSTER: Call = Call {
    action: "eks:DescribeCluster",
    purpose: Purpose::Read,
    bucket: BUCKET,
    errors: &[("ResourceNotFoundException", Cause::Gone)],
};
const LIST_CLUSTERS: Call = Call { action: "eks:ListClusters", purpose: Purpose::Read, bucket: BUCKET, errors: &[] };
const PAGE_SIZE: i32 = 100;

impl Aws {
    /// `None` only where EKS says that there is no such cluster.
    pub async fn eks_cluster(&self, cluster: &ClusterName) -> Result<Option<EksCluster>> {
        let request = client!(self, aws_sdk_eks, Json).describe_cluster().name(cluster.to_string());
        let Some(output) = unless_gone(self.call(&DESCRIBE_CLUSTER, || request.clone().send()).await)? else {
            return Ok(None);
        };
        let found = required(&DESCRIBE_CLUSTER, output.cluster)?;
        let vpc = found.resources_vpc_config.and_then(|config| config.vpc_id).filter(|vpc| !vpc.is_empty());
        Ok(Some(EksCluster {
            status: found.status.map_or("in an unknown state".into(), |status| status.as_str().into()),
            vpc: vpc.map(Into::into),
            created: timestamp(found.created_at),
            oidc_issuer: found.identity.and_then(|identity| identity.oidc?.issuer),
        }))
    }

    /// A cluster that a listing has just shown. "Not found" does not outweigh that listing.
    pub async fn listed_eks_cluster(&self, cluster: &ClusterName) -> Result<EksCluster> {
        let contradiction = format!("says that there is no cluster {cluster}, which EKS still lists");
        self.eks_cluster(cluster)
            .await?
            .ok_or_else(|| AwsError::new(&DESCRIBE_CLUSTER, Cause::Transient, &contradiction))
    }

    /// Every cluster in the region, at a call each.
    pub async fn eks_clusters(&self) -> Result<Vec<(ClusterName, EksCluster)>> {
        let names = self.eks_cluster_names().await?.into_iter().sorted().collect_vec();
        let clusters = try_join_all(names.iter().map(|name| self.listed_eks_cluster(name))).await?;
        Ok(names.into_iter().zip(clusters).collect())
    }

    /// Every cluster that `eks_cluster` would find, in whatever state, and those that run elsewhere too.
    pub async fn eks_cluster_names(&self) -> Result<HashSet<ClusterName>> {
        let request = client!(self, aws_sdk_eks, Json).list_clusters().include("all").max_results(PAGE_SIZE);
        let names = all_pages(&LIST_CLUSTERS, async |token| {
            let page = self.call(&LIST_CLUSTERS, || request.clone().set_next_token(token.clone()).send()).await?;
            Ok((required(&LIST_CLUSTERS, page.clusters)?, page.next_token))
        });
        Ok(names.await?.into_iter().map(Into::into).collect())
    }
}
