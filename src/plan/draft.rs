//! Collects what each family says of its own resources: a verdict on each, and what holds what. It orders nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::ownership::Ownership;
use super::resolve::{Edge, resolve};
use super::{Item, ItemState, Leftover, Plan, Sweep};
use crate::model::kind::Family;
use crate::model::recorded::ChangeOutcome;
use crate::model::{Kind, Obstacle, Obstacles, Resource, ResourceId, ResourceKey, Scope, Severity};

const TOO_NEW: &str = "the sweep did not see it in its first hour, so it may belong to a successor that is being \
                       built: if it does not, send a new request";

/// It follows the resource's name.
pub const NOT_FOUND: &str = "is still listed, though AWS says that it does not exist";

/// What was seen of a family's resources, with the pure code that judges them.
pub trait Assessor {
    fn family(&self) -> Family;

    fn add_to(&self, draft: &mut Draft);

    /// Whether the latest reads still show the item's resource. It is asked only of the family's own items.
    fn exists(&self, item: &Item) -> bool;

    /// Why the latest reads could not have shown the item's resource, if they could not.
    fn why_unread(&self, _: &Item) -> Option<String> {
        None
    }
}

/// The plan as things stand, carrying on from the `earlier` plan of the same sweep.
pub fn plan(sweep: &Sweep, assessors: &[&dyn Assessor], obstacles: &Obstacles, earlier: &Plan) -> Plan {
    let plan = Plan {
        journaled: earlier.journaled.clone(),
        is_limited_to_a_vpc: sweep.vpc.is_some(),
        outdated_backups: earlier.outdated_backups.clone(),
        ..Plan::default()
    };
    let mut draft =
        Draft { sweep, obstacles, earlier, plan, not_asked_for: BTreeMap::new(), dns_names: BTreeSet::new() };
    for assessor in assessors {
        assessor.add_to(&mut draft);
        draft.add_what_is_no_longer_planned(*assessor);
    }
    resolve(draft)
}

/// A plan before it is ordered. An item's state is only its own verdict: one that is `Ready` may yet be kept by an edge.
pub struct Draft<'a> {
    pub sweep: &'a Sweep,
    pub obstacles: &'a Obstacles,
    pub earlier: &'a Plan,
    /// The DNS names of the listed load balancers that bear on the plan, whoever's they are.
    pub dns_names: BTreeSet<String>,
    pub(super) plan: Plan,
    pub(super) not_asked_for: BTreeMap<ResourceKey, NotAskedFor>,
}

/// What to say of a resource of an optional kind that the sweep may not remove.
pub struct NotAskedFor {
    pub how_to_ask: String,
    pub remark: Option<String>,
    pub is_unwanted: bool,
}

impl Draft<'_> {
    /// The verdict on a resource, if it has been assessed and its kind is the sweep's to remove.
    pub fn get(&self, key: &ResourceKey) -> Option<&Item> {
        self.plan.get(key).filter(|_| !self.not_asked_for.contains_key(key))
    }

    /// The same for every resource of a kind.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Item> {
        let from_the_first = self.plan.items.range(kind.key(&ResourceId::default())..).map(|(_, item)| item);
        from_the_first.take_while(move |item| item.kind == kind && self.sweep.may_remove(kind))
    }

    /// Adds an item. One that was removed already is not removed again: a listing may lag, and deleting takes time.
    ///
    /// What an earlier delivery removed, and AWS still lists, does get another try.
    pub fn add(&mut self, mut item: Item) {
        let earlier = self.earlier.get(&item.key()).filter(|earlier| earlier.created == item.created);
        item.attempted = earlier.and_then(|earlier| earlier.attempted);
        if item.attempted.is_none() && earlier.is_some_and(|earlier| earlier.state.was_removed()) {
            item.state = ItemState::Deleting;
        }
        self.plan.items.insert(item.key(), item);
    }

    pub fn add_edge(&mut self, edge: Edge) {
        self.plan.edges.push(edge);
    }

    /// Adds a resource that stays, as `ownership` says. If it is to go, returns its item for the caller to add.
    pub fn sort_out(&mut self, ownership: Ownership, item: impl FnOnce(String) -> Item) -> Option<Item> {
        match ownership {
            Ownership::Delete { evidence, by_controller, scope } => {
                let item = item(evidence);
                if scope == Scope::Controllers || !self.may_be_a_successors(&item) {
                    self.plan.has_controllers_items |= by_controller;
                    return Some(item);
                }
                self.add(Item { state: ItemState::Kept(TOO_NEW.into()), ..item });
            }
            Ownership::Keep { evidence, why } => self.add(Item { state: ItemState::Kept(why), ..item(evidence) }),
            Ownership::Leftover { evidence, why } => self.add_leftover(Leftover::of(item(evidence), why, false)),
            Ownership::NotOurs => {}
        }
        None
    }

    /// Whether an old sweep has no way to tell that the resource is as old as its request.
    fn may_be_a_successors(&self, item: &Item) -> bool {
        item.created.is_none() && self.sweep.state.seen_in_time.as_ref().is_some_and(|seen| !seen.contains(&item.id))
    }

    /// Adds an item that is stuck until it is known whether it is to go at all.
    pub fn add_undecided(&mut self, item: Item) {
        self.plan.undecided.insert(item.key());
        self.add(item);
    }

    /// Adds what will be a leftover. It is an item until then, since its edges may show that it would stay anyway.
    pub fn add_not_asked_for(&mut self, item: Item, what_to_say: NotAskedFor) {
        self.not_asked_for.insert(item.key(), what_to_say);
        self.plan.items.insert(item.key(), item);
    }

    pub fn add_leftover(&mut self, leftover: Leftover) {
        self.plan.leftovers.insert(leftover.key(), leftover);
    }

    pub fn add_unread(&mut self, kind: Kind, why: &str) {
        self.plan.unread.insert(kind, why.into());
    }

    /// Adds a listed resource that a later call said does not exist. Whose it is, and whether it has gone, is unknown.
    pub fn add_not_found(&mut self, resource: &Resource) {
        match self.earlier.get(&resource.key()) {
            // Its item goes on waiting for a listing without it.
            Some(item) if item.state.was_removed() => return,
            Some(item) if item.is_kept() => return self.add(item.clone()),
            Some(item) => self.add(Item { state: ItemState::passing(NOT_FOUND), ..item.clone() }),
            None => {}
        }
        self.plan.not_found.insert(resource.key(), resource.label());
    }

    /// The edge to the first thing that may be a sign of life, such as a load balancer whose health is yet to be read.
    pub fn edge_to_a_sign_of_life(&self, held: ResourceKey) -> Option<Edge> {
        let mut checked =
            Kind::all().filter(|kind| kind.spec().is_checked_for_holds).flat_map(|kind| self.of_kind(kind));
        if let Some(item) = checked.find(|item| item.is_pending()) {
            return Some(Edge::new(held, item.key()));
        }
        let (key, label) = self.plan.not_found.iter().find(|(key, _)| key.kind.spec().is_checked_for_holds)?;
        Some(Edge::new(held, key.clone()).if_it_stays(ItemState::passing(format!("waits until {label} can be read"))))
    }

    /// Notes a name that a keep list can have, though no item goes by it.
    pub fn note_other_name(&mut self, name: &str) {
        self.plan.other_names.insert(name.into());
    }

    pub fn note_that_the_cluster_ran(&mut self) {
        self.plan.has_controllers_items = true;
    }

    pub fn note_outdated_backup(&mut self, backup: &ResourceId) {
        self.plan.note_outdated_backup(backup);
    }

    pub fn is_outdated(&self, backup: &ResourceId) -> bool {
        self.plan.outdated_backups.contains(backup)
    }

    /// Says what became of each of a family's items that was to go and is no longer planned.
    fn add_what_is_no_longer_planned(&mut self, assessor: &dyn Assessor) {
        for item in self.earlier.items().filter(|item| item.kind.family() == assessor.family()) {
            let key = item.key();
            let is_accounted_for = self.plan.items.contains_key(&key) || self.plan.leftovers.contains_key(&key);
            if is_accounted_for || matches!(item.state, ItemState::Kept(_)) {
                continue;
            }
            let was_removed = item.state.was_removed() || item.attempted.is_some_and(ChangeOutcome::is_removal);
            let state = match (assessor.why_unread(item), was_removed, assessor.exists(item)) {
                (Some(why), ..) if item.is_pending() => {
                    ItemState::Stuck(Obstacle::new(Severity::Rejected, format!("could not be read: {why}")))
                }
                (Some(_), ..) => item.state.clone(),
                (None, true, true) => ItemState::Deleting,
                (None, true, false) => ItemState::Removed,
                (None, false, true) => ItemState::Spared,
                (None, false, false) if item.attempted == Some(ChangeOutcome::Unknown) => ItemState::Removed,
                (None, false, false) => ItemState::Vanished,
            };
            self.plan.items.insert(key, Item { state, ..item.clone() });
        }
    }
}
