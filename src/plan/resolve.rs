//! The only code that orders a plan. It has two means: edges between resources, and the phases of the kinds.
//!
//! ```text
//! volume ──▶ instance         An arrow points from what is held to its holder, which has to go first.
//! group ──▶ load balancer     If the holder is stuck, all behind it is stuck. If the holder stays, the edge says
//! group ──▶ rule              whether what it holds stays too, or is held until a person acts.
//! ```

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::{Draft, Item, ItemState, Leftover, Plan};
use crate::model::{Obstacle, ResourceKey, Severity};

/// `held` cannot go while `holder` is there. The holder need not be the cluster's, or in the plan at all.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub held: ResourceKey,
    pub holder: ResourceKey,
    /// What it means for `held` if the holder is the cluster's and stays. `None` means nothing, here and below.
    pub if_kept: Option<ItemState>,
    /// The same if the holder is not this sweep's to remove.
    pub if_foreign: Option<ItemState>,
    /// The same if the holder has gone, though it still seems to hold.
    pub if_gone: Option<ItemState>,
    /// The holder goes only to free `held`, and so only once nothing else holds that.
    pub is_cleared_for_it: bool,
}

impl Edge {
    pub fn new(held: ResourceKey, holder: ResourceKey) -> Self {
        Self { held, holder, if_kept: None, if_foreign: None, if_gone: None, is_cleared_for_it: false }
    }

    /// Sets what it means for `held` if the holder stays, whoever's it is.
    pub fn if_it_stays(self, state: ItemState) -> Self {
        Self { if_kept: Some(state.clone()), if_foreign: Some(state), ..self }
    }
}

pub(super) fn resolve(mut draft: Draft) -> Plan {
    let mut resolver = Resolver {
        draft: &draft,
        holders: draft.plan.edges.iter().filter(|edge| !edge.is_cleared_for_it).into_group_map_by(|edge| &edge.held),
        cleared_for: draft.plan.edges_of_what_is_cleared().map(|edge| (&edge.holder, &edge.held)).collect(),
        states: HashMap::new(),
    };
    let states = draft.plan.items().map(|item| resolver.state_of(item)).collect_vec();
    let mut plan = std::mem::take(&mut draft.plan);
    plan.items.values_mut().zip(states).for_each(|(item, state)| item.state = state);

    wait_for_what_is_cleared(&mut plan);
    set_aside_what_was_not_asked_for(&mut plan, draft);
    keep_to_the_phases(&mut plan.items);
    plan
}

/// Works out each item's state from those of its holders.
struct Resolver<'a> {
    draft: &'a Draft<'a>,
    holders: HashMap<&'a ResourceKey, Vec<&'a Edge>>,
    /// For each item that goes only to free another, that other.
    cleared_for: HashMap<&'a ResourceKey, &'a ResourceKey>,
    states: HashMap<ResourceKey, ItemState>,
}

impl Resolver<'_> {
    fn state_of(&mut self, item: &Item) -> ItemState {
        let key = item.key();
        if !item.is_pending() || item.state == ItemState::Deleting || self.draft.plan.undecided.contains(&key) {
            return item.state.clone();
        }
        if let Some(state) = self.states.get(&key) {
            return state.clone();
        }
        // Should the edges ever form a cycle, all on it would wait, and the sweep would say so.
        self.states.insert(key.clone(), ItemState::Queued);

        let mut state = item.state.clone();
        for edge in self.holders.get(&key).cloned().unwrap_or_default() {
            self.effect_of(edge, item).into_iter().for_each(|effect| state.add(effect));
        }
        if let Some(freed) = self.cleared_for.get(&key).and_then(|freed| self.draft.get(freed)) {
            match self.state_of(freed) {
                ItemState::Ready => {}
                its_state => state.add(behind(freed, &its_state)),
            }
        }
        self.own_obstacles(&key).for_each(|obstacle| state.add(ItemState::Stuck(obstacle)));
        self.states.insert(key, state.clone());
        state
    }

    fn effect_of(&mut self, edge: &Edge, held: &Item) -> Option<ItemState> {
        let Some(holder) = self.draft.get(&edge.holder) else { return edge.if_foreign.clone() };
        match self.state_of(holder) {
            ItemState::Kept(_) => edge.if_kept.clone(),
            ItemState::Spared => edge.if_foreign.clone(),
            ItemState::Removed | ItemState::Vanished => edge.if_gone.clone(),
            ItemState::Ready if holder.call() == held.call() => None,
            state => Some(behind(holder, &state)),
        }
    }

    /// What a person has not confirmed, and what AWS or a check has said against it.
    fn own_obstacles(&self, key: &ResourceKey) -> impl Iterator<Item = Obstacle> {
        let approval = self.draft.sweep.state.approval.as_ref();
        let unconfirmed = approval.filter(|approval| !approval.may_go.contains(key));
        let unconfirmed =
            unconfirmed.map(|_| Obstacle::new(Severity::Unconfirmed, "was not in the plan that was confirmed"));
        unconfirmed.into_iter().chain(self.draft.obstacles.get(key).or_else(|| approval?.staying.get(key)).cloned())
    }
}

/// The state of something that cannot go before `first`, which is in that state.
fn behind(first: &Item, state: &ItemState) -> ItemState {
    match state.gravity() {
        Some((severity, _)) => {
            ItemState::Behind(Obstacle::new(severity, format!("stays as long as {}", first.label())))
        }
        None => ItemState::Queued,
    }
}

fn wait_for_what_is_cleared(plan: &mut Plan) {
    let freed: HashSet<ResourceKey> = plan.edges_of_what_is_cleared().map(|edge| edge.held.clone()).collect();
    for (_, item) in plan.items.iter_mut().filter(|(key, item)| freed.contains(key) && item.state == ItemState::Ready) {
        item.state = ItemState::Queued;
    }
}

/// Each becomes a leftover, whose reason is why it would stay anyway, or else how to ask for it.
fn set_aside_what_was_not_asked_for(plan: &mut Plan, draft: Draft) {
    for (key, not_asked_for) in draft.not_asked_for {
        let Some(item) = plan.items.remove(&key) else { continue };
        let why = if let ItemState::Kept(why) = &item.state { why.clone() } else { not_asked_for.how_to_ask };
        let why = [why].into_iter().chain(not_asked_for.remark).join("; ");
        plan.leftovers.insert(key, Leftover::of(item, why, not_asked_for.is_unwanted));
    }
}

fn keep_to_the_phases(items: &mut BTreeMap<ResourceKey, Item>) {
    let phase = |item: &Item| item.kind.spec().phase;
    if let Some(first) = items.values().filter(|item| item.is_pending()).min_by_key(|item| phase(item)).cloned() {
        let state = behind(&first, &first.state);
        let severity = |state: &ItemState| state.gravity().map(|(severity, _)| severity);
        for item in items.values_mut().filter(|item| phase(item).outwaits(phase(&first))) {
            // What was left out of a confirmed plan because of that very obstacle has no need of confirming.
            let is_only_unconfirmed =
                severity(&item.state) == Some(Severity::Unconfirmed) && severity(&state) > Some(Severity::Unconfirmed);
            if is_only_unconfirmed || matches!(item.state, ItemState::Ready | ItemState::AwaitsListing) {
                item.state = state.clone();
            }
        }
    }
    let current = items.values().filter(|item| item.state == ItemState::Ready).map(phase).min();
    for item in items.values_mut().filter(|item| item.state == ItemState::Ready && Some(phase(item)) > current) {
        item.state = ItemState::Queued;
    }
}
