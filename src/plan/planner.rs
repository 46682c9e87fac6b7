//! Makes a plan out of what each family says of its own resources.

use std::collections::BTreeSet;

use super::ownership::Ownership;
use super::{ClusterSelector, Item, ItemState, Leftover, Plan};
use crate::model::kind::{Family, Precedence};
use crate::model::portrait::{Fate, Portrait};
use crate::model::{Kind, Obstacle, Obstacles, ResourceId, ResourceKey, Severity};
use crate::request::Scope;

const TOO_NEW: &str = "the sweep did not see it in its first hour, so it may belong to a successor that is being \
                       built: if it does not, send a new request";

/// It follows the resource's name.
pub const NOT_FOUND: &str = "is still listed, though AWS says that it does not exist";

/// A family's pure rule, applied to what was seen of its resources.
pub trait FamilyRule {
    fn family(&self) -> Family;

    fn add_to(&self, planner: &mut Planner);

    /// Whether the latest reads still show the item's resource. It is asked only of the family's own items.
    fn exists(&self, item: &Item) -> bool;

    /// Why the latest reads could not have shown the item's resource, if they could not.
    fn why_unread(&self, _: &Item) -> Option<String> {
        None
    }
}

/// The plan as things stand, carrying on from the `earlier` plan of the same sweep.
pub fn plan(selector: &ClusterSelector, rules: &[&dyn FamilyRule], obstacles: &Obstacles, earlier: &Plan) -> Plan {
    let plan = Plan {
        journaled: earlier.journaled.clone(),
        is_limited_to_a_vpc: selector.vpc.is_some(),
        outdated_backups: earlier.outdated_backups.clone(),
        ..Plan::default()
    };
    let mut planner = Planner { selector, obstacles, earlier, plan };
    for rule in rules {
        rule.add_to(&mut planner);
        planner.add_what_is_no_longer_planned(*rule);
    }
    planner.queue_what_comes_later();
    planner.keep_to_the_precedence();
    planner.plan
}

/// A plan in the making.
pub struct Planner<'a> {
    pub selector: &'a ClusterSelector,
    pub obstacles: &'a Obstacles,
    pub earlier: &'a Plan,
    plan: Plan,
}

impl Planner<'_> {
    pub fn so_far(&self) -> &Plan {
        &self.plan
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

    /// Adds what `ownership` calls for, and returns the evidence if the resource is to go, which the caller then adds.
    ///
    /// `item` makes the resource's item out of its evidence and its state.
    pub fn sort_out(&mut self, ownership: Ownership, item: impl FnOnce(String, ItemState) -> Item) -> Option<String> {
        match ownership {
            Ownership::Delete { evidence, by_controller, scope } => {
                let item = item(evidence.clone(), ItemState::Queued);
                if scope == Scope::Owned && self.may_be_a_successors(&item) {
                    self.add(Item { state: ItemState::Kept(TOO_NEW.into()), ..item });
                    return None;
                }
                self.plan.has_controllers_items |= by_controller;
                return Some(evidence);
            }
            Ownership::Keep { evidence, why } => self.add(item(evidence, ItemState::Kept(why))),
            Ownership::Leftover { evidence, why } => {
                let Item { kind, id, name, evidence, .. } = item(evidence, ItemState::Queued);
                let monthly_usd = kind.monthly_usd();
                self.add_leftover(Leftover {
                    created: None,
                    tags: Default::default(),
                    kind,
                    id,
                    name,
                    evidence,
                    matched: true,
                    why,
                    monthly_usd,
                    is_waste: false,
                });
            }
            Ownership::NotOurs => {}
        }
        None
    }

    /// Whether an old sweep has no way to tell that the resource is as old as its request.
    fn may_be_a_successors(&self, item: &Item) -> bool {
        item.created.is_none() && self.selector.seen_in_time.as_ref().is_some_and(|seen| !seen.contains(&item.id))
    }

    /// Adds an item that is stuck until it is known whether it is to go at all.
    pub fn add_undecided(&mut self, item: Item) {
        self.plan.undecided.insert(item.key());
        self.add(item);
    }

    pub fn add_leftover(&mut self, leftover: Leftover) {
        self.plan.leftovers.insert(leftover.kind.key(&leftover.id), leftover);
    }

    pub fn add_unread(&mut self, kind: Kind, why: &str) {
        self.plan.unread.insert(kind, why.into());
    }

    /// Adds a listed resource that a later call said does not exist. Whose it is, and whether it has gone, is unknown.
    pub fn add_not_found(&mut self, key: ResourceKey, name: Option<&str>) {
        match self.earlier.get(&key) {
            // Its item goes on waiting for a listing without it.
            Some(item) if item.state.was_removed() => return,
            Some(item) if item.is_kept() => return self.add(item.clone()),
            Some(item) => {
                let state = ItemState::Stuck(Obstacle::new(Severity::Passing, NOT_FOUND));
                self.add(Item { state, ..item.clone() });
            }
            None => {}
        }
        self.plan.not_found.insert(key.clone(), key.kind.label(&key.id, name));
    }

    /// Notes a name that a keep list can have, though no item goes by it.
    pub fn note_other_name(&mut self, name: &str) {
        self.plan.other_names.insert(name.into());
    }

    pub fn note_dns_name_in_use(&mut self, name: &str) {
        self.plan.dns_names_in_use.insert(name.into());
    }

    pub fn note_that_the_cluster_ran(&mut self) {
        self.plan.has_controllers_items = true;
    }

    /// Notes that a fresh listing lacks a resource that the journal has.
    pub fn note_gone(&mut self, portrait: &Portrait) {
        self.plan.gone_since_journaled.push(portrait.clone());
    }

    pub fn note_outdated_backup(&mut self, backup: &ResourceId) {
        self.plan.note_outdated_backup(backup);
    }

    /// Gives an item that would have been ready another state.
    pub fn hold_back(&mut self, key: &ResourceKey, state: ItemState) {
        if let Some(item) = self.plan.items.get_mut(key).filter(|item| item.state == ItemState::Ready) {
            item.state = state;
        }
    }

    /// The state of something that is to go: kept if a hindrance says so, else its gravest hindrance, else ready.
    pub fn state_given(&self, key: &ResourceKey, mut hindrances: Vec<ItemState>) -> ItemState {
        if let Some(kept) = hindrances.iter().find(|state| matches!(state, ItemState::Kept(_))) {
            return kept.clone();
        }
        let approval = self.selector.approval.as_ref();
        if approval.is_some_and(|approval| !approval.may_go.contains(key)) {
            let unconfirmed = Obstacle::new(Severity::Unconfirmed, "was not in the plan that was confirmed");
            hindrances.push(ItemState::Stuck(unconfirmed));
        }
        let known = self.obstacles.get(key).or_else(|| approval?.staying.get(key));
        hindrances.extend(known.cloned().map(ItemState::Stuck));
        hindrances.into_iter().max_by_key(gravity).unwrap_or(ItemState::Ready)
    }

    /// Keeps to the order of the kinds.
    fn queue_what_comes_later(&mut self) {
        let ready: BTreeSet<Kind> = self.plan.ready().map(|item| item.kind).collect();
        for item in self.plan.items.values_mut().filter(|item| item.state == ItemState::Ready) {
            if item.kind.spec().after.iter().any(|kind| ready.contains(kind)) {
                item.state = ItemState::Queued;
            }
        }
    }

    /// Has what is ready wait for whatever takes precedence and has yet to go.
    fn keep_to_the_precedence(&mut self) {
        let pending = self.plan.items().filter(|item| item.is_pending());
        let Some(next) = pending.min_by_key(|item| item.kind.spec().precedence) else { return };
        let (precedence, state): (Precedence, ItemState) = (next.kind.spec().precedence, next.state_of_dependant());
        for item in self.plan.items.values_mut().filter(|item| item.kind.spec().precedence > precedence) {
            // What was left out of a confirmed plan because of that very obstacle has no need of confirming.
            let is_only_unconfirmed = gravity(&item.state)
                .is_some_and(|(severity, _)| severity == Severity::Unconfirmed)
                && gravity(&state).is_some_and(|(severity, _)| severity > Severity::Unconfirmed);
            if is_only_unconfirmed || matches!(item.state, ItemState::Ready | ItemState::AwaitsListing) {
                item.state = state.clone();
            }
        }
    }

    /// Says what became of each of a family's items that was to go and is no longer planned.
    fn add_what_is_no_longer_planned(&mut self, rule: &dyn FamilyRule) {
        for item in self.earlier.items().filter(|item| item.kind.spec().family == rule.family()) {
            let key = item.key();
            let is_accounted_for = self.plan.items.contains_key(&key) || self.plan.leftovers.contains_key(&key);
            if is_accounted_for || matches!(item.state, ItemState::Kept(_)) {
                continue;
            }
            if let Some(why) = rule.why_unread(item) {
                let unread = ItemState::Stuck(Obstacle::new(Severity::Rejected, format!("could not be read: {why}")));
                let state = if item.is_pending() { unread } else { item.state.clone() };
                self.plan.items.insert(key, Item { state, ..item.clone() });
                continue;
            }
            let exists = rule.exists(item);
            let was_removed = item.state.was_removed() || item.attempted.is_some_and(Fate::is_removal);
            let state = match (was_removed, exists) {
                (true, true) => ItemState::Deleting,
                (true, false) => ItemState::Removed,
                (false, true) => ItemState::Spared,
                (false, false) if item.attempted == Some(Fate::Unknown) => ItemState::Removed,
                (false, false) => ItemState::Vanished,
            };
            self.plan.items.insert(key, Item { state, ..item.clone() });
        }
    }
}

/// Of two equally grave hindrances, an item's own is the one to report.
fn gravity(state: &ItemState) -> Option<(Severity, bool)> {
    match state {
        ItemState::Stuck(obstacle) => Some((obstacle.severity, true)),
        ItemState::Behind(obstacle) => Some((obstacle.severity, false)),
        _ => None,
    }
}
