//! One cluster's sweep: what was asked for, which never changes, and what has been learnt since.

use std::collections::BTreeSet;
use std::ops::Deref;

use jiff::Timestamp;

use super::{KeepList, KeepTags, TEARDOWN};
use crate::model::cluster::EksPast;
use crate::model::event_history::Deletion;
use crate::model::kind::Extent;
use crate::model::names::could_be_eks;
use crate::model::optional::KindOptions;
use crate::model::{ClusterName, Kind, Obstacles, ResourceId, ResourceKey, Scope, VpcId};

/// The task that does the sweep has the one copy, and lends it to whatever reads, assesses or removes.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    spec: SweepSpec,
    pub state: SweepState,
}

impl From<SweepSpec> for Sweep {
    fn from(spec: SweepSpec) -> Self {
        Self::new(spec, SweepState::default())
    }
}

impl Deref for Sweep {
    type Target = SweepSpec;

    fn deref(&self) -> &SweepSpec {
        &self.spec
    }
}

/// Only a test can change what a sweep was asked for.
#[cfg(test)]
impl std::ops::DerefMut for Sweep {
    fn deref_mut(&mut self) -> &mut SweepSpec {
        &mut self.spec
    }
}

/// What is asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SweepSpec {
    pub cluster: ClusterName,
    pub vpc: Option<VpcId>,
    pub scope: Scope,
    pub keep: KeepList,
    /// The entries of `keep` that a person typed, each of which has to match something.
    pub strict_keep: KeepList,
    pub keep_tags: KeepTags,
    pub options: KindOptions,
}

/// What the sweep knows, apart from its cluster's resources. It is kept up to date for each plan.
#[derive(Clone, Debug, Default)]
pub struct SweepState {
    /// Set where a person has seen a plan: nothing else may go.
    pub approval: Option<Approval>,
    /// What other requests' keep lists want kept, if the trigger started this sweep.
    pub journaled_keep: KeepList,
    /// Set once the sweep is old: the ids of the resources without a creation time that it saw in its first hour.
    pub seen_in_time: Option<BTreeSet<ResourceId>>,
    pub now: Timestamp,
    /// Of the latest of the requests that are being served.
    pub requested_at: Timestamp,
    /// When the latest of them was sent to the queue, or its command began.
    pub sent_at: Timestamp,
    /// When the latest of the sweeps began, or later if the journal may have lost word of an outdated backup.
    /// A retry of a dead letter goes on with its sweep.
    pub trusts_backups_from: Timestamp,
    /// Version 0.2 began one of the sweeps, which may therefore take no more than that version would have.
    pub began_in_0_2: bool,
    /// Set if the cluster is known to have been on EKS.
    pub on_eks: Option<EksPast>,
    /// An event tells of a deletion so recent that its record may have yet to reach the event history.
    pub awaits_its_record: bool,
    /// A sign that a cluster of the same name lives elsewhere in the region, once one has been seen.
    pub namesake: Option<String>,
}

impl SweepState {
    /// For a look at the account that no request has asked for.
    pub fn at(now: Timestamp) -> Self {
        Self { now, requested_at: now, sent_at: now, trusts_backups_from: now, ..Self::default() }
    }

    /// A backup from before this may lack something, since its volume may have been written to between two sweeps.
    pub fn backups_count_from(&self) -> Timestamp {
        self.requested_at.max(self.trusts_backups_from)
    }

    /// Takes in what is known to another request that is swept with this one.
    pub fn add(&mut self, other: Self) {
        self.sent_at = self.sent_at.max(other.sent_at);
        self.trusts_backups_from = self.trusts_backups_from.max(other.trusts_backups_from);
        self.awaits_its_record |= other.awaits_its_record;
        other.on_eks.into_iter().for_each(|past| self.learn(past));
    }

    /// Adds to what is known of the cluster on EKS. News of another VPC is of a namesake, and changes nothing.
    pub fn learn(&mut self, news: EksPast) {
        let Some(known) = self.on_eks.take() else {
            self.on_eks = Some(news);
            return;
        };
        let is_of_a_namesake = known.vpc.is_some() && news.vpc.is_some() && known.vpc != news.vpc;
        self.on_eks = Some(if is_of_a_namesake { known } else { combined(known, news) });
    }
}

/// What a sweep has seen for itself goes before any record, and a later record before an earlier one.
fn combined(one: EksPast, other: EksPast) -> EksPast {
    let recency = |past: &EksPast| past.deleted_at.unwrap_or(Timestamp::MAX);
    let (first, second) = if recency(&other) > recency(&one) { (other, one) } else { (one, other) };
    EksPast { vpc: first.vpc.or(second.vpc), oidc_issuer: first.oidc_issuer.or(second.oidc_issuer), ..first }
}

impl EksPast {
    /// Whether something that is in `vpc`, and was made at `created`, can have been this very cluster's.
    pub fn speaks_for(&self, vpc: Option<&VpcId>, created: Option<Timestamp>) -> bool {
        let is_in_its_vpc = self.vpc.is_none() || vpc.is_none() || self.vpc.as_ref() == vpc;
        let is_as_old = |deleted_at| created.is_some_and(|created| created.duration_since(deleted_at) <= TEARDOWN);
        is_in_its_vpc && self.deleted_at.is_none_or(is_as_old)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Approval {
    pub may_go: BTreeSet<ResourceKey>,
    /// The holds that the plan showed. A sweep would not find them again, since it checks only what may go.
    pub staying: Obstacles,
}

impl Sweep {
    pub fn new(spec: SweepSpec, state: SweepState) -> Self {
        Self { spec, state }
    }

    /// Whether something was made so long after the request that it may be a successor's.
    pub fn is_too_new(&self, created: Timestamp) -> bool {
        created.duration_since(self.state.requested_at) > TEARDOWN
    }

    /// Whether the OIDC provider is asked for, and cannot be found for want of the cluster's issuer.
    pub fn lacks_the_issuer(&self) -> bool {
        let is_known = self.state.on_eks.as_ref().is_some_and(|past| past.oidc_issuer.is_some());
        self.may_remove(Kind::OidcProvider) && could_be_eks(&self.cluster) && !is_known
    }

    /// Whether a record of the cluster's deletion can be of the cluster that is swept.
    pub fn may_be_told_of_by(&self, deletion: &Deletion) -> bool {
        let known_vpc = self.state.on_eks.as_ref().and_then(|past| past.vpc.as_ref());
        deletion.vpc.is_some()
            && self.covers(deletion.vpc.as_ref())
            && known_vpc.is_none_or(|vpc| Some(vpc) == deletion.vpc.as_ref())
    }
}

impl SweepSpec {
    pub fn may_remove(&self, kind: Kind) -> bool {
        self.options.also_delete.covers(kind)
    }

    pub fn covers(&self, vpc: Option<&VpcId>) -> bool {
        self.vpc.is_none() || self.vpc.as_ref() == vpc
    }

    /// Whether a cluster of this name in `vpc` could own the resources of this extent that we would remove.
    pub fn could_be_confused_with_one_in(&self, vpc: Option<&VpcId>, extent: Extent) -> bool {
        match extent {
            // What does not say where it is may be in our VPC.
            Extent::Vpc => vpc.is_none() || self.covers(vpc),
            Extent::Region => true,
        }
    }
}
