//! One resource in a plan, and how far it has come.

use std::fmt;

use jiff::Timestamp;

use crate::model::kind::Removal;
use crate::model::portrait::Fate;
use crate::model::rule::Rule;
use crate::model::{Kind, Obstacle, ResourceId, ResourceKey, Tags, VpcId};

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
    pub kind: Kind,
    pub id: ResourceId,
    pub name: Option<String>,
    pub vpc: Option<VpcId>,
    pub created: Option<Timestamp>,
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
    /// Where there is a journal, what came of the attempts to remove it so far, until one of this delivery's succeeds.
    pub attempted: Option<Fate>,
}

impl Item {
    /// An item that a tag of the cluster ties to it, with none of the details that only some kinds have.
    pub fn new(kind: Kind, id: &ResourceId, evidence: String, state: ItemState) -> Self {
        let (name, vpc, created, rule, dns_name, batch, backup, attempted) = Default::default();
        Self {
            kind,
            id: id.clone(),
            name,
            vpc,
            created,
            evidence,
            matched: true,
            rule,
            dns_name,
            batch,
            backup,
            state,
            attempted,
        }
    }

    pub fn key(&self) -> ResourceKey {
        self.kind.key(&self.id)
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.state, ItemState::Kept(_) | ItemState::Spared)
    }

    /// It has to go, and has not gone yet.
    pub fn is_pending(&self) -> bool {
        !self.is_kept() && !matches!(self.state, ItemState::Removed | ItemState::Vanished)
    }

    pub fn label(&self) -> String {
        self.kind.label(&self.id, self.name.as_deref())
    }

    /// Items that have this in common go in one call, as the rules of one group and direction do.
    pub fn call(&self) -> (Kind, ResourceId, bool) {
        match &self.rule {
            Some(rule) => (self.kind, rule.group_id.clone(), rule.egress),
            None => (self.kind, self.batch.as_ref().unwrap_or(&self.id).clone(), false),
        }
    }

    /// The state of something that cannot go before this does.
    pub fn state_of_dependant(&self) -> ItemState {
        match &self.state {
            ItemState::Stuck(obstacle) | ItemState::Behind(obstacle) => {
                ItemState::Behind(Obstacle::new(obstacle.severity, format!("stays as long as {}", self.label())))
            }
            _ => ItemState::Queued,
        }
    }
}

/// Something that is tied to the cluster, but that this request will not remove.
#[derive(Clone, Debug, PartialEq)]
pub struct Leftover {
    pub kind: Kind,
    pub id: ResourceId,
    pub name: Option<String>,
    /// This and the tags are filled in only for the kinds that can be waste.
    pub created: Option<Timestamp>,
    pub tags: Tags,
    pub evidence: String,
    /// Whether the evidence is a tag of the cluster.
    pub matched: bool,
    /// Why it stays, and how to remove it.
    pub why: String,
    pub monthly_usd: Option<f64>,
    /// It is of a kind that is not always swept, and nothing marks it as wanted or as someone else's.
    pub is_waste: bool,
}

impl Leftover {
    /// One that no tag ties to the cluster, and that costs nothing. The caller adds its evidence and why it stays.
    pub fn unmatched(kind: Kind, id: &ResourceId) -> Self {
        let (name, created, tags, evidence, why, monthly_usd) = Default::default();
        Self { kind, id: id.clone(), name, created, tags, evidence, matched: false, why, monthly_usd, is_waste: false }
    }
}
