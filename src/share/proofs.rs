//! Asks AWS whether clusters still exist, with calls that the whole batch shares.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join3;
use itertools::Itertools;
use tokio::time::Instant;

use super::sleep::SleepReader;
use super::{Batch, BatchingWindow, SharedRead};
use crate::aws::{self, Aws};
use crate::model::ClusterName;
use crate::model::claims::clusters_named;
use crate::model::cluster::{EksCluster, Instance, SignOfSleep};
use crate::model::names::could_be_eks;
use crate::plan::freshness::Seen;
use crate::plan::liveness::Liveness;

/// Short, since one round serves all who ask in the next few seconds anyway.
const WINDOW: BatchingWindow = BatchingWindow::millis(100, 1000);
/// For fewer clusters than this, asking EKS about each is as cheap as a listing.
const MIN_CLUSTERS_TO_LIST: usize = 3;
/// The same for a survey. EKS may well have its clusters, and a listing is then a call more.
const MIN_CLUSTERS_TO_LIST_IN_A_SURVEY: usize = 10;

type NodesByCluster = HashMap<ClusterName, Vec<Instance>>;

pub struct Proofs {
    batch: Batch,
    nodes: SharedRead<ClusterName, NodesByCluster>,
    eks_names: SharedRead<(), HashSet<ClusterName>>,
    sleep: SleepReader,
    /// The clusters that are being swept. Each renewal covers them all, since all will ask for one.
    renewing: RefCell<BTreeSet<ClusterName>>,
    has_many_nodes: Cell<bool>,
}

impl Proofs {
    pub fn new(batch: &Batch) -> Self {
        Self {
            batch: batch.clone(),
            nodes: SharedRead::new(&batch.tasks, WINDOW),
            eks_names: SharedRead::new(&batch.tasks, WINDOW),
            sleep: SleepReader::new(batch),
            renewing: RefCell::default(),
            has_many_nodes: false.into(),
        }
    }

    /// A sweep's first look at its cluster. EKS is asked by name, so that no deletion rests on a listing alone.
    pub async fn first(&self, aws: &Aws, cluster: &ClusterName) -> Seen<Liveness> {
        self.look(aws, cluster, describe(aws, cluster)).await
    }

    /// A look that no change rests on, at a cluster which is one of `among`.
    pub async fn in_a_survey(&self, aws: &Aws, cluster: &ClusterName, among: usize) -> Seen<Liveness> {
        let eks = async {
            match self.look_in_eks(aws, cluster, among >= MIN_CLUSTERS_TO_LIST_IN_A_SURVEY, Instant::now()).await {
                // A cluster may have gone since it was listed.
                Err(_) if among >= MIN_CLUSTERS_TO_LIST_IN_A_SURVEY => describe(aws, cluster).await,
                answer => answer,
            }
        };
        self.look(aws, cluster, eks).await
    }

    async fn look(
        &self,
        aws: &Aws,
        cluster: &ClusterName,
        eks: impl Future<Output = Answer<Option<EksCluster>>>,
    ) -> Seen<Liveness> {
        let nodes = self.nodes_of(cluster, [cluster.clone()].into(), Instant::now());
        let (eks, nodes, signs) = join3(eks, nodes, self.sleep.signs_of(aws, cluster)).await;
        combine(eks, nodes, signs)
    }

    /// Has every renewal from now on cover this cluster too.
    pub fn will_renew(&self, cluster: &ClusterName) {
        self.renewing.borrow_mut().insert(cluster.clone());
    }

    /// Another look at a cluster that had gone, made of reads that began no earlier than `since`.
    pub async fn renewed(&self, aws: &Aws, cluster: &ClusterName, since: Instant) -> Seen<Liveness> {
        self.will_renew(cluster);
        let all = self.renewing.borrow().clone();
        let eks = self.look_in_eks(aws, cluster, self.batch.tasks.size() >= MIN_CLUSTERS_TO_LIST, since);
        let nodes = self.nodes_of(cluster, all, since);
        let (eks, nodes, signs) = join3(eks, nodes, self.sleep.signs_of(aws, cluster)).await;
        combine(eks, nodes, signs)
    }

    /// In a large batch, one listing answers for all the clusters that it lacks.
    async fn look_in_eks(
        &self,
        aws: &Aws,
        cluster: &ClusterName,
        is_large: bool,
        since: Instant,
    ) -> Answer<Option<EksCluster>> {
        if !is_large || !could_be_eks(cluster) {
            return describe(aws, cluster).await;
        }
        let names = self.eks_names.read([()].into(), since, async |_| self.batch.aws.eks_cluster_names().await).await?;
        let found = if names.value.contains(cluster) { Some(aws.listed_eks_cluster(cluster).await?) } else { None };
        Ok(Seen { value: found, at: names.at })
    }

    async fn nodes_of(
        &self,
        cluster: &ClusterName,
        asked: BTreeSet<ClusterName>,
        since: Instant,
    ) -> Answer<Vec<Instance>> {
        let nodes = self.nodes.read(asked, since, async |clusters| self.read_nodes(clusters).await).await?;
        Ok(Seen { value: nodes.value.get(cluster).cloned().unwrap_or_default(), at: nodes.at })
    }

    /// Reads the whole region's, so that one answer serves a proof of any extent.
    async fn read_nodes(&self, clusters: &BTreeSet<ClusterName>) -> aws::Result<NodesByCluster> {
        let (aws, clusters) = (&self.batch.aws, clusters.iter().cloned().collect_vec());
        let few = if self.has_many_nodes.get() { None } else { aws.nodes_if_few(&clusters).await? };
        self.has_many_nodes.set(few.is_none());
        let nodes = match few {
            Some(nodes) => nodes,
            None => aws.nodes(&clusters).await?,
        };
        let mut by_cluster = NodesByCluster::new();
        for node in nodes.iter().unique_by(|node| &node.id) {
            for cluster in clusters_named(&node.tags).unique() {
                by_cluster.entry(cluster.into()).or_default().push(node.clone());
            }
        }
        Ok(by_cluster)
    }
}

type Answer<T> = aws::Result<Seen<T>>;

async fn describe(aws: &Aws, cluster: &ClusterName) -> Answer<Option<EksCluster>> {
    let at = Instant::now();
    let value = if could_be_eks(cluster) { aws.eks_cluster(cluster).await? } else { None };
    Ok(Seen { value, at })
}

/// The answers are as old as the older of EKS's and EC2's. One that failed proves nothing, whatever its age.
fn combine(
    eks: Answer<Option<EksCluster>>,
    nodes: Answer<Vec<Instance>>,
    signs_of_sleep: aws::Result<Vec<SignOfSleep>>,
) -> Seen<Liveness> {
    let times = [eks.as_ref().map(|seen| seen.at), nodes.as_ref().map(|seen| seen.at)];
    let at = times.into_iter().flatten().min().unwrap_or_else(Instant::now);
    let liveness = Liveness {
        eks: eks.map(|seen| seen.value).map_err(|error| error.obstacle()),
        instances: nodes.map(|seen| seen.value).map_err(|error| error.obstacle()),
        signs_of_sleep: signs_of_sleep.map_err(|error| error.obstacle()),
    };
    Seen { value: liveness, at }
}
