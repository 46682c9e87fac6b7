//! Looks for what shows that a cluster with no nodes is only asleep, with calls that the whole batch shares.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures::future::join;
use itertools::Itertools;
use tokio::time::Instant;

use super::{Batch, BatchingWindow, SharedRead};
use crate::aws::autoscaling::ScalingGroup;
use crate::aws::{self, Aws};
use crate::model::cluster::SignOfSleep;
use crate::model::{ClusterName, ResourceId, VpcId};
use crate::plan::freshness::Seen;

/// Gardener starts the name of each of its clusters so.
const SHOOT_PREFIX: &str = "shoot-";
/// A cluster that falls asleep had nodes a moment before, which every proof reads afresh. So these reads may be older.
const RENEWAL: Duration = Duration::from_secs(60);
/// IAM's limit.
const MAX_PROFILE_NAME_LENGTH: usize = 128;

pub struct SleepReader {
    aws: Aws,
    groups: SharedRead<(), Vec<ScalingGroup>>,
    vpcs_of_subnets: SharedRead<ResourceId, HashMap<ResourceId, VpcId>>,
    found: RefCell<HashMap<ClusterName, Seen<Vec<SignOfSleep>>>>,
}

impl SleepReader {
    pub fn new(batch: &Batch) -> Self {
        let no_wait = BatchingWindow::millis(0, 0);
        Self {
            aws: batch.aws.clone(),
            groups: SharedRead::new(&batch.tasks, no_wait),
            vpcs_of_subnets: SharedRead::new(&batch.tasks, no_wait),
            found: RefCell::default(),
        }
    }

    /// `aws` is the request's own.
    pub async fn signs_of(&self, aws: &Aws, cluster: &ClusterName) -> aws::Result<Vec<SignOfSleep>> {
        let (at, since) = (Instant::now(), Instant::now().checked_sub(RENEWAL).unwrap_or(Instant::now()));
        if let Some(signs) = self.found.borrow().get(cluster).filter(|signs| signs.at >= since) {
            return Ok(signs.value.clone());
        }
        let (groups, profile) = join(self.scaling_groups_of(cluster, since), gardeners_profile(aws, cluster)).await;
        let signs = groups?.into_iter().chain(profile?).collect_vec();
        self.found.borrow_mut().insert(cluster.clone(), Seen { value: signs.clone(), at });
        Ok(signs)
    }

    async fn scaling_groups_of(&self, cluster: &ClusterName, since: Instant) -> aws::Result<Vec<SignOfSleep>> {
        let all = self.groups.read([()].into(), since, async |_| self.aws.scaling_groups().await).await?.value;
        let own = all.iter().filter(|group| group.clusters.contains(cluster)).collect_vec();
        if own.is_empty() {
            return Ok(Vec::new());
        }
        // A group does not say which VPC it is in.
        let subnets = own.iter().flat_map(|group| group.subnets.clone()).collect();
        let read = async |ids: &BTreeSet<ResourceId>| self.aws.vpcs_of_subnets(&ids.iter().collect_vec()).await;
        let vpcs = self.vpcs_of_subnets.read(subnets, since, read).await?.value;
        let sign = |group: &ScalingGroup| SignOfSleep {
            label: format!("Auto Scaling group {}", group.name),
            vpc: group.subnets.iter().find_map(|subnet| vpcs.get(subnet)).cloned(),
            created: group.created,
        };
        Ok(own.into_iter().map(sign).collect())
    }
}

/// Gardener keeps its nodes' instance profile while a cluster hibernates, and deletes it early in a deletion.
async fn gardeners_profile(aws: &Aws, cluster: &ClusterName) -> aws::Result<Option<SignOfSleep>> {
    let name = format!("{cluster}-nodes");
    let is_a_profiles_name = name.len() <= MAX_PROFILE_NAME_LENGTH && !name.contains(':');
    if !cluster.starts_with(SHOOT_PREFIX) || !is_a_profiles_name {
        return Ok(None);
    }
    let created = aws.instance_profile_created(&name).await?;
    let label = format!("Gardener's instance profile {name}");
    Ok(created.map(|created| SignOfSleep { label, vpc: None, created: Some(created) }))
}
