//! Auto Scaling's one call.

use aws_sdk_autoscaling::types::AutoScalingGroup;
use jiff::Timestamp;

use super::{Aws, Result, all_pages, client, required, timestamp};
use crate::model::call::{Bucket, Call, Purpose};
use crate::model::claims::clusters_named;
use crate::model::{ClusterName, ResourceId, Tags};

/// Auto Scaling documents no rate limit, so it gets a cautious one.
pub const DESCRIBE_GROUPS: Call = Call {
    action: "autoscaling:DescribeAutoScalingGroups",
    purpose: Purpose::Read,
    bucket: Some(&Bucket::regional("autoscaling", 40.0, 10.0)),
    errors: &[],
};
const PAGE_SIZE: i32 = 100;

pub struct ScalingGroup {
    pub name: String,
    /// Those that its tags name.
    pub clusters: Vec<ClusterName>,
    pub subnets: Vec<ResourceId>,
    pub created: Option<Timestamp>,
}

/// `None` for a group that is being deleted, which is the only state that has a status, and for one of no cluster.
fn clusters_group(group: AutoScalingGroup) -> Option<ScalingGroup> {
    let tags = group.tags.into_iter().flatten();
    let tags: Tags = tags.filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default()))).collect();
    let clusters: Vec<ClusterName> = clusters_named(&tags).map(Into::into).collect();
    let is_being_deleted = group.status.is_some_and(|status| status.to_ascii_lowercase().contains("delet"));
    let subnets = group.vpc_zone_identifier.unwrap_or_default();
    (!clusters.is_empty() && !is_being_deleted).then(|| ScalingGroup {
        name: group.auto_scaling_group_name.unwrap_or_default(),
        clusters,
        subnets: subnets.split(',').map(str::trim).filter(|id| !id.is_empty()).map(Into::into).collect(),
        created: timestamp(group.created_time),
    })
}

impl Aws {
    /// Every cluster's groups, of any size. It lists them all, since a filter takes too few tags for a batch.
    pub async fn scaling_groups(&self) -> Result<Vec<ScalingGroup>> {
        let request = client!(self, aws_sdk_autoscaling, Xml).describe_auto_scaling_groups().max_records(PAGE_SIZE);
        all_pages(&DESCRIBE_GROUPS, async |token| {
            let page = self.call(&DESCRIBE_GROUPS, || request.clone().set_next_token(token.clone()).send()).await?;
            let groups = required(&DESCRIBE_GROUPS, page.auto_scaling_groups)?;
            Ok((groups.into_iter().filter_map(clusters_group).collect(), page.next_token))
        })
        .await
    }
}
