//! Turns a cluster that seems to have gone into an orphan, and decides whether that is set apart. Pure.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::SignedDuration;

use crate::kinds::family::Sweepers;
use crate::kinds::instance::assess::node;
use crate::model::cluster::Instance;
use crate::model::event_history::Deletion;
use crate::model::kind::monthly_usd;
use crate::model::names::ClusterRef;
use crate::model::orphan::{Orphan, OrphansResource};
use crate::model::{Location, Resource, ResourceKey, prices};
use crate::plan::liveness::how_to_end;
use crate::plan::{Leftover, Plan, Policy, Sweep};

/// No installer takes longer to bring a cluster up.
const TIME_TO_BUILD: SignedDuration = SignedDuration::from_hours(24);
const UNNAMEABLE: &str = "its tags give a name that no request can, so it has to be removed by hand";
const MAY_NEVER_HAVE_RUN: &str = "no controller made any of it, so it may belong to a cluster that is still being \
    built; only --scope owned takes it, also with --from";
const NO_CONTROL_PLANE: &str = "it still has nodes, though EKS has no such cluster and none of them is a control plane";
const NODE_STAYS: &str = "no sweep terminates it, since nothing proves that its cluster has gone";

/// A cluster in one VPC, with what a sweep would do there.
pub struct Suspect {
    pub sweep: Sweep,
    pub sweepers: Sweepers,
    pub plan: Plan,
    pub has_stranded_nodes: bool,
    pub doubt: Option<Doubt>,
}

/// Why there is no proof that a suspect has gone.
pub enum Doubt {
    /// In words that follow "it".
    MayBeAsleep(String),
    /// Their control plane may be hosted elsewhere.
    HasNodes(Vec<Instance>),
}

impl Suspect {
    pub fn has_waste(&self) -> bool {
        self.plan.has_work() || self.unwanted().any(|leftover| leftover.matched) || !self.nodes().is_empty()
    }

    fn unwanted(&self) -> impl Iterator<Item = &Leftover> {
        self.plan.leftovers().filter(|leftover| leftover.is_unwanted)
    }

    /// The nodes in its VPC that no sweep would terminate, and that nobody has tagged to keep.
    fn nodes(&self) -> Vec<&Instance> {
        let Some(Doubt::HasNodes(nodes)) = &self.doubt else { return Vec::new() };
        let is_kept = |node: &Instance| self.sweep.reason_to_keep(&node.tags, &[&node.id]).is_some();
        nodes.iter().filter(|node| node.vpc == self.sweep.vpc && !is_kept(node)).collect()
    }

    /// Why nothing may sweep it, in any scope.
    fn reason_not_to_sweep(&self, policy: &Policy) -> Option<String> {
        if !ClusterRef::can_name(&self.sweep.cluster) {
            return Some(UNNAMEABLE.into());
        }
        if let Some(refusal) = policy.objection_to_name(&self.sweep.cluster) {
            return Some(refusal.reason);
        }
        self.doubt.as_ref().map(|doubt| match doubt {
            Doubt::MayBeAsleep(why) => format!("it {why}"),
            Doubt::HasNodes(nodes) => {
                format!("{NO_CONTROL_PLANE}; if it has none elsewhere, {}", how_to_end(&nodes.iter().collect_vec()))
            }
        })
    }

    fn has_run(&self, orphan: &Orphan) -> bool {
        let mut creations = orphan.resources.iter().filter_map(|resource| resource.created_at);
        let is_old = creations.any(|created| self.sweep.state.now.duration_since(created) >= TIME_TO_BUILD);
        self.plan.shows_that_the_cluster_ran() || is_old || orphan.deleted_at.is_some()
    }
}

/// `counted` has the leftovers of the orphans so far. One that is in no VPC is found for each of its cluster's VPCs.
pub fn orphan(
    suspect: &Suspect,
    deletion: Option<Deletion>,
    location: &Location,
    policy: &Policy,
    counted: &mut BTreeSet<ResourceKey>,
) -> Orphan {
    let Suspect { sweep, plan, .. } = suspect;
    let leaks = plan.items().filter(|item| item.is_pending()).collect_vec();
    let mut leftovers = Vec::new();
    for instance in suspect.nodes() {
        let evidence = format!("a node of the type {}", instance.instance_type);
        leftovers.push(describe(&node(instance, false), &evidence, Some(NODE_STAYS)));
    }
    for leftover in suspect.unwanted().filter(|leftover| counted.insert(leftover.kind.key(&leftover.id))) {
        leftovers.push(describe(leftover, &leftover.evidence, Some(&leftover.why)));
    }
    let leftovers_usd: f64 = leftovers.iter().filter_map(|leftover| leftover.monthly_usd).sum();
    let has_unpriced_resources = leftovers.iter().any(OrphansResource::is_unpriced);
    let resources = leaks.iter().map(|item| describe(item, &item.evidence, None));
    let mut orphan = Orphan {
        cluster: sweep.cluster.clone(),
        account: location.account.clone(),
        region: location.region.clone(),
        vpc_id: sweep.vpc.clone(),
        found_at: sweep.state.now,
        keep_tags: sweep.keep_tags.entries().collect(),
        resources: resources.chain(leftovers).collect(),
        monthly_usd: prices::in_cents(monthly_usd(leaks.iter().map(|item| item.kind)) + leftovers_usd),
        has_unpriced_resources,
        reason: suspect.reason_not_to_sweep(policy),
        ..Orphan::default()
    };
    // A resource that was made after a deletion is a successor's.
    let newest = orphan.newest_resource();
    if let Some(deletion) = deletion.filter(|deletion| newest.is_none_or(|created| created <= deletion.at)) {
        (orphan.deleted_at, orphan.deleted_by) = (Some(deletion.at), deletion.by);
    }
    if orphan.reason.is_none() && !suspect.has_run(&orphan) {
        (orphan.reason, orphan.may_never_have_run) = (Some(MAY_NEVER_HAVE_RUN.into()), true);
    }
    orphan
}

/// `why_it_stays` is set for a leftover.
fn describe(resource: &Resource, evidence: &str, why_it_stays: Option<&str>) -> OrphansResource {
    OrphansResource {
        kind: resource.kind.name().into(),
        id: resource.id.clone(),
        name: resource.name.clone(),
        created_at: resource.created,
        monthly_usd: resource.monthly_usd,
        evidence: evidence.into(),
        detail: why_it_stays.map(Into::into),
        tags: resource.tags.clone(),
    }
}
