//! Asks the sweep itself, by dry runs, what it would do with the resources that are in the way.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::audit;
use crate::cli::exit::Failure;
use crate::cli::holders::tree::Node;
use crate::cli::plan::dry_run;
use crate::cli::session::Session;
use crate::cli::targets::{ANY_CLUSTER, Target};
use crate::model::kind::Extent;
use crate::model::optional::{AlsoDelete, KindOptions};
use crate::model::{ClusterName, Kind, Location, Scope};
use crate::plan::liveness::{Life, Liveness};
use crate::plan::{Conclusion, Item, Plan, Sweep, SweepSpec, SweepState};
use crate::share::Batch;

/// One that a tag in the tree names.
pub struct Cluster {
    pub sweep: Sweep,
    pub liveness: Liveness,
    pub by_default: Forecast,
    pub in_scope_owned: Forecast,
}

impl Cluster {
    pub fn life(&self) -> Life<'_> {
        self.liveness.life(&self.sweep, Extent::Vpc)
    }
}

/// A sweep that could be asked for, and its plan.
pub struct Forecast {
    pub spec: SweepSpec,
    pub plan: Plan,
    /// Why there is no plan, if a read failed.
    pub failure: Option<String>,
}

impl Forecast {
    pub fn removes_any_of(&self, nodes: &[&Node]) -> bool {
        let mut keys = nodes.iter().filter_map(|node| node.plan_key.as_ref());
        keys.any(|key| self.plan.get(key).is_some_and(Item::is_pending))
    }
}

pub fn also_deleting(kind: Kind, spec: &SweepSpec) -> SweepSpec {
    let options = KindOptions { also_delete: AlsoDelete::for_kinds(&[kind]), ..KindOptions::default() };
    SweepSpec { options, ..spec.clone() }
}

pub struct Forecaster<'a> {
    pub session: &'a Session<'a>,
    pub batch: &'a Batch,
    pub location: &'a Location,
}

impl Forecaster<'_> {
    /// `any_cluster` has the VPC and the keep tags.
    pub async fn for_clusters(
        &self,
        tree: &Node,
        any_cluster: &SweepSpec,
    ) -> Result<BTreeMap<ClusterName, Cluster>, Failure> {
        let Self { session, batch, .. } = self;
        let spec_of = |cluster: &ClusterName| SweepSpec { cluster: cluster.clone(), ..any_cluster.clone() };
        let names = tree.obstacles().into_iter().filter_map(|node| node.owner.cluster()).unique();
        let mut sweeps = names.map(|name| Sweep::new(spec_of(name), SweepState::at(batch.clock.now()))).collect_vec();
        let liveness = session.with_progress("Looking for the clusters", audit::liveness_of(batch, &mut sweeps)).await;

        let in_both_scopes = |sweep: &Sweep| {
            [Scope::Controllers, Scope::Owned].map(|scope| SweepSpec { scope, ..spec_of(&sweep.cluster) })
        };
        let planned = self.plan_each(sweeps.iter().flat_map(in_both_scopes).collect()).await?;
        let mut clusters = BTreeMap::new();
        for (sweep, liveness, (by_default, in_scope_owned)) in
            itertools::izip!(sweeps, liveness, planned.into_iter().tuples())
        {
            let cluster = Cluster { sweep, liveness: liveness.value, by_default, in_scope_owned };
            clusters.insert(cluster.sweep.cluster.clone(), cluster);
        }
        Ok(clusters)
    }

    /// GuardDuty's parts belong to the VPC, so the name of any cluster that has gone will do for their sweep.
    pub async fn for_guardduty(
        &self,
        clusters: &BTreeMap<ClusterName, Cluster>,
        any_cluster: SweepSpec,
    ) -> Result<Option<Forecast>, Failure> {
        let gone = clusters.iter().find(|(name, cluster)| {
            matches!(cluster.life(), Life::Gone) && self.session.policy.objection_to_name(name).is_none()
        });
        let spec = SweepSpec { cluster: gone.map_or(ANY_CLUSTER.into(), |(name, _)| name.clone()), ..any_cluster };
        Ok(self.plan_each(vec![also_deleting(Kind::VpcEndpoint, &spec)]).await?.pop())
    }

    async fn plan_each(&self, specs: Vec<SweepSpec>) -> Result<Vec<Forecast>, Failure> {
        let Self { session, batch, location } = self;
        let targets = specs.into_iter().map(|spec| Target::new(session, location, spec)).collect_vec();
        let requests = targets.iter().map(|target| (target, dry_run(target))).collect_vec();
        let conclusions = session.sweep(&requests, batch.aws.deadline(), &|_, _| {}).await;
        if session.is_interrupted() {
            return Err(Failure::interrupted());
        }
        let forecast = |(target, end): (Target, Conclusion)| Forecast {
            spec: target.spec,
            failure: (!end.is_forecast).then_some(end.finding.reason),
            plan: end.plan,
        };
        Ok(targets.into_iter().zip(conclusions).map(forecast).collect())
    }
}
