//! What the loop asks of a family of kinds. A family observes and acts; its `FamilyRule` decides.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use futures::future::{LocalBoxFuture, join_all};

use super::Caches;
use crate::aws::{self, Aws, AwsError};
use crate::model::call::Cause;
use crate::model::kind::Family;
use crate::model::portrait::Features;
use crate::model::report::Unread;
use crate::model::{ClusterName, Obstacle, Obstacles, ResourceId, Severity, VpcId};
use crate::plan::freshness::{Change, Evidence, Seen};
use crate::plan::liveness::Liveness;
use crate::plan::{self, ClusterSelector, FamilyRule, Item, Plan};
use crate::share::Batch;

/// A name that a tag gives, and the VPC of the resource that has the tag.
pub type Sighting = (ClusterName, Option<VpcId>);

/// A family's reads in one account and region, shared by all the clusters of a batch.
pub trait Reader {
    /// The family's part in one cluster's sweep. `aws` is that request's own. After a survey it needs no scan.
    fn sweeper(self: Rc<Self>, selector: &ClusterSelector, aws: &Aws) -> Box<dyn Sweeper>;

    /// Reads every cluster's resources, and returns each name that a tag gives, with the VPC that it was found in.
    fn survey(&self) -> LocalBoxFuture<'_, aws::Result<Vec<Sighting>>>;

    /// What a survey that succeeded could not read all the same.
    fn unread_in_survey(&self) -> Vec<Unread> {
        Vec::new()
    }
}

/// What one family knows of one cluster. Each method that takes a `plan` is given the latest.
pub trait Sweeper {
    /// The family's rule, with all that has been seen so far.
    fn rule(&self) -> &dyn FamilyRule;

    /// Takes note of the latest proof, and of all that the selector has learned. It comes before the first scan.
    fn note_proof(&mut self, _selector: &ClusterSelector, _liveness: &Seen<Liveness>) {}

    /// Lists the cluster's resources afresh.
    fn scan<'a>(&'a mut self, plan: &'a Plan) -> LocalBoxFuture<'a, aws::Result<()>>;

    /// Finds the holds on what is to go, for a plan that will not be carried out.
    fn look_for_holds<'a>(&'a mut self, plan: &'a Plan, depth: Depth) -> LocalBoxFuture<'a, Obstacles>;

    /// Reads whatever the items of a wave need in order to go now, and returns the holds that this shows.
    fn refresh<'a>(&'a mut self, wave: &'a [Item], plan: &'a Plan) -> LocalBoxFuture<'a, aws::Result<Obstacles>>;

    /// When the item's evidence was read. `None` if some of it is missing, or has been overtaken by events.
    fn evidence(&self, item: &Item) -> Option<Evidence>;

    /// What the journal is to keep of an item's resource, from the reads that its evidence rests on.
    fn features(&self, item: &Item) -> Features;

    /// Makes the call. `aws` is good for this change alone.
    fn remove<'a>(&'a self, aws: Aws, change: &'a Change) -> LocalBoxFuture<'a, Effect>;

    /// Takes note of what `remove` did to an item, so that the next plan needs no new listing.
    fn note(&mut self, item: &Item, effect: &Effect);

    /// Looks again at what AWS is expected to release by itself.
    fn poll<'a>(&'a mut self, plan: &'a Plan) -> LocalBoxFuture<'a, ()>;

    fn aftermath(&self) -> Aftermath;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Only whether anyone is being served. That is enough before deleting: AWS itself refuses for the other reasons.
    Serving,
    /// Those reasons too, for a plan that has to foresee them.
    Everything,
}

/// What removed resources have left behind for AWS to release.
#[derive(Default)]
pub struct Aftermath {
    /// Some of it has not been seen to go.
    pub is_awaited: bool,
    pub lingering: Vec<ResourceId>,
    /// Set if the last look failed.
    pub unread: Vec<Unread>,
}

/// What came of a change.
pub enum Effect {
    Removed,
    AlreadyGone,
    /// Refused for now, and worth another try after a fresh look.
    Busy(Busy),
    Stuck(Obstacle),
    /// IAM denied the call. A policy that tests tags also denies it for a resource that has gone, and so has none.
    Denied(Obstacle),
    /// Its time ran out before the call was sent or answered.
    Late,
}

pub struct Busy {
    pub why: String,
    /// False where the fresh look is all that it takes.
    pub needs_pause: bool,
    /// What it amounts to if it goes on for the whole delivery.
    pub if_it_lasts: Severity,
}

impl Effect {
    /// What a call's result usually means.
    pub fn of(result: Result<(), AwsError>) -> Self {
        let Err(error) = result else { return Self::Removed };
        match error.cause {
            Cause::Late => Self::Late,
            Cause::Gone => Self::AlreadyGone,
            Cause::InUse => Self::busy(format!("is still in use: {error}")),
            Cause::Denied => Self::Denied(error.obstacle().in_step("removed")),
            _ => Self::Stuck(error.obstacle().in_step("removed")),
        }
    }

    pub fn busy(why: String) -> Self {
        Self::Busy(Busy { why, needs_pause: true, if_it_lasts: Severity::Passing })
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Removed => write!(formatter, "taken"),
            Self::AlreadyGone => write!(formatter, "not needed: AWS says that it has gone"),
            Self::Busy(Busy { why, .. }) | Self::Stuck(Obstacle { why, .. }) | Self::Denied(Obstacle { why, .. }) => {
                write!(formatter, "failed: it {why}")
            }
            Self::Late => write!(formatter, "not taken: its evidence grew too old, or time ran out"),
        }
    }
}

/// Every family's reader for one batch.
pub struct Readers(BTreeMap<Family, Rc<dyn Reader>>);

impl Readers {
    pub fn new(batch: &Batch, caches: &Caches) -> Self {
        Self(Family::all().map(|family| (family, family.reader(batch, caches))).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = (Family, &dyn Reader)> {
        self.0.iter().map(|(family, reader)| (*family, reader.as_ref()))
    }

    pub fn sweepers(&self, selector: &ClusterSelector, aws: &Aws) -> Sweepers {
        Sweepers(self.0.iter().map(|(family, reader)| (*family, reader.clone().sweeper(selector, aws))).collect())
    }
}

/// Every family's sweeper for one cluster. Each method asks them all, in the order of the families.
pub struct Sweepers(BTreeMap<Family, Box<dyn Sweeper>>);

impl Sweepers {
    pub fn of(&self, item: &Item) -> &dyn Sweeper {
        self.0[&item.kind.spec().family].as_ref()
    }

    pub fn note(&mut self, item: &Item, effect: &Effect) {
        self.0.get_mut(&item.kind.spec().family).expect("every family has a sweeper").note(item, effect);
    }

    pub fn plan(&self, selector: &ClusterSelector, obstacles: &Obstacles, earlier: &Plan) -> Plan {
        let rules: Vec<&dyn FamilyRule> = self.0.values().map(|sweeper| sweeper.rule()).collect();
        plan::plan(selector, &rules, obstacles, earlier)
    }

    pub fn note_proof(&mut self, selector: &ClusterSelector, liveness: &Seen<Liveness>) {
        self.0.values_mut().for_each(|sweeper| sweeper.note_proof(selector, liveness));
    }

    /// The families that `is_picked` picks scan side by side. None is cut short, since others may share its reads.
    pub async fn scan(&mut self, plan: &Plan, is_picked: impl Fn(Family) -> bool) -> aws::Result<()> {
        let picked = self.0.iter_mut().filter(|(family, _)| is_picked(**family));
        join_all(picked.map(|(_, sweeper)| sweeper.scan(plan))).await.into_iter().collect()
    }

    pub async fn look_for_holds(&mut self, plan: &Plan, depth: Depth) -> Obstacles {
        let mut holds = Obstacles::new();
        for sweeper in self.0.values_mut() {
            holds.extend(sweeper.look_for_holds(plan, depth).await);
        }
        holds
    }

    pub async fn refresh(&mut self, wave: &[Item], plan: &Plan) -> aws::Result<Obstacles> {
        let mut holds = Obstacles::new();
        for (family, sweeper) in &mut self.0 {
            let its_own: Vec<Item> = wave.iter().filter(|item| item.kind.spec().family == *family).cloned().collect();
            holds.extend(sweeper.refresh(&its_own, plan).await?);
        }
        Ok(holds)
    }

    pub async fn poll(&mut self, plan: &Plan) {
        for sweeper in self.0.values_mut() {
            sweeper.poll(plan).await;
        }
    }

    pub fn aftermath(&self) -> Aftermath {
        let mut all = Aftermath::default();
        for aftermath in self.0.values().map(|sweeper| sweeper.aftermath()) {
            all.is_awaited |= aftermath.is_awaited;
            all.lingering.extend(aftermath.lingering);
            all.unread.extend(aftermath.unread);
        }
        all
    }
}
