//! One resource in a plan, and how far it has come.

use std::fmt;
use std::ops::Deref;

use crate::model::kind::Removal;
use crate::model::recorded::ChangeOutcome;
use crate::model::rule::Rule;
use crate::model::{Kind, Obstacle, Resource, ResourceId, Severity};

#[derive(Clone, Debug, PartialEq)]
pub enum ItemState {
    Kept(String),
    /// It was to go, but has changed since: it lost its tags, say, or was attached. It stays.
    Spared,
    Ready,
    /// Goes once an earlier step has been taken.
    Queued,
    /// Goes once a new listing shows that what it served has gone.
    AwaitsListing,
    Stuck(Obstacle),
    /// Stays because another item is stuck.
    Behind(Obstacle),
    /// AWS has accepted its removal, but a listing still shows it.
    Deleting,
    Removed,
    /// Someone else removed it first.
    Vanished,
}

impl ItemState {
    /// The state of an item whose removal AWS has just accepted.
    pub fn after(removal: Removal) -> Self {
        match removal {
            Removal::Immediate => Self::Removed,
            Removal::Eventual => Self::Deleting,
        }
    }

    /// The state of what waits for this reason, which should pass by the next delivery.
    pub fn passing(why: impl Into<String>) -> Self {
        Self::Stuck(Obstacle::new(Severity::Passing, why))
    }

    /// Adds a reason not to go now. The first reason to stay outranks all, and otherwise the gravest counts.
    pub fn add(&mut self, other: Self) {
        if !matches!(self, Self::Kept(_)) && (matches!(other, Self::Kept(_)) || other.gravity() >= self.gravity()) {
            *self = other;
        }
    }

    /// Of two equally grave obstacles, an item's own is the one to report.
    pub fn gravity(&self) -> Option<(Severity, bool)> {
        match self {
            Self::Stuck(obstacle) => Some((obstacle.severity, true)),
            Self::Behind(obstacle) => Some((obstacle.severity, false)),
            _ => None,
        }
    }

    /// Whether AWS has accepted its removal.
    pub fn was_removed(&self) -> bool {
        matches!(self, Self::Deleting | Self::Removed)
    }
}

impl fmt::Display for ItemState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Kept(why) => write!(formatter, "kept: {why}"),
            Self::Spared => write!(formatter, "kept: it changed during the sweep"),
            Self::Ready => write!(formatter, "ready to go"),
            Self::Queued => write!(formatter, "waits for an earlier step"),
            Self::AwaitsListing => write!(formatter, "waits for a new listing"),
            Self::Stuck(obstacle) | Self::Behind(obstacle) => write!(formatter, "cannot go now: it {}", obstacle.why),
            Self::Deleting => write!(formatter, "removed, but still listed"),
            Self::Removed => write!(formatter, "removed"),
            Self::Vanished => write!(formatter, "has gone"),
        }
    }
}

/// Whether a resource's contents are saved before it goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Backup {
    #[default]
    NotWanted,
    /// Its next change makes the backup, and removes nothing.
    Missing,
    Saved(ResourceId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub resource: Resource,
    /// What ties it to the cluster.
    pub evidence: String,
    /// Whether that is a tag of the cluster.
    pub matched: bool,
    pub rule: Option<Rule>,
    /// A load balancer's.
    pub dns_name: Option<String>,
    /// Items of one kind that have this in common go in one call.
    pub batch: Option<ResourceId>,
    pub backup: Backup,
    pub state: ItemState,
    /// What came of the attempts to remove it so far, until one of this delivery's succeeds.
    pub attempted: Option<ChangeOutcome>,
}

impl Deref for Item {
    type Target = Resource;

    fn deref(&self) -> &Resource {
        &self.resource
    }
}

impl Item {
    /// An item that a tag of the cluster ties to it, that nothing holds, and that has no kind's own details.
    pub fn new(resource: Resource, evidence: String) -> Self {
        let (rule, dns_name, batch, backup, attempted) = Default::default();
        Self { resource, evidence, matched: true, rule, dns_name, batch, backup, state: ItemState::Ready, attempted }
    }

    pub fn keep(&mut self, why: impl Into<String>) {
        self.state.add(ItemState::Kept(why.into()));
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.state, ItemState::Kept(_) | ItemState::Spared)
    }

    /// It has to go, and has not gone yet.
    pub fn is_pending(&self) -> bool {
        !self.is_kept() && !matches!(self.state, ItemState::Removed | ItemState::Vanished)
    }

    /// Items that have this in common go in one call, as the rules of one group and direction do.
    pub fn call(&self) -> (Kind, ResourceId, bool) {
        match &self.rule {
            Some(rule) => (self.kind, rule.group_id.clone(), rule.egress),
            None => (self.kind, self.batch.as_ref().unwrap_or(&self.id).clone(), false),
        }
    }
}

/// Something that is tied to the cluster, but that this request will not remove.
#[derive(Clone, Debug, PartialEq)]
pub struct Leftover {
    pub resource: Resource,
    pub evidence: String,
    /// Whether the evidence is a tag of the cluster.
    pub matched: bool,
    /// Why it stays, and how to remove it.
    pub why: String,
    /// It is of a kind that is not always swept, and nothing marks it as wanted or as someone else's.
    pub is_unwanted: bool,
}

impl Deref for Leftover {
    type Target = Resource;

    fn deref(&self) -> &Resource {
        &self.resource
    }
}

impl Leftover {
    /// One that no tag ties to the cluster.
    pub fn unmatched(resource: Resource, evidence: String, why: &str) -> Self {
        Self { resource, evidence, matched: false, why: why.into(), is_unwanted: false }
    }

    pub fn of(Item { resource, evidence, matched, .. }: Item, why: String, is_unwanted: bool) -> Self {
        Self { resource, evidence, matched, why, is_unwanted }
    }
}
