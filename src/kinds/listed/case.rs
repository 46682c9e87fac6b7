//! What all these kinds share: whether a resource becomes an item that goes, one that stays, or a leftover.

use super::Listed;
use crate::model::kind::Extent;
use crate::model::{Resource, ResourceKey};
use crate::plan::ownership::{Grounds, Ownership, judge};
use crate::plan::{Draft, Edge, Item, ItemState, Leftover, NotAskedFor, Sweep};

impl<D> Listed<D> {
    /// Its case, for its family to fill in and add to the draft. Without evidence, the cluster did not make it.
    pub fn case(&self, evidence: Option<String>) -> Case {
        Case {
            item: Item::new(self.resource.clone(), evidence.clone().unwrap_or_default()),
            evidence,
            edges: Vec::new(),
            aliases: Vec::new(),
            remark: None,
            why_not_ours: None,
            is_wanted: false,
            shows_that_the_cluster_ran: true,
        }
    }
}

/// What a family has made of one resource, before the checks that all kinds share.
pub struct Case {
    evidence: Option<String>,
    pub item: Item,
    pub edges: Vec<Edge>,
    /// Further names by which a keep list may know it.
    pub aliases: Vec<String>,
    /// Added to what a leftover's entry says.
    pub remark: Option<String>,
    /// Why a resource with no evidence is not taken for the cluster's, where its kind has a reason of its own.
    pub why_not_ours: Option<&'static str>,
    /// Something shows that a person wants it.
    is_wanted: bool,
    /// False for what an installer makes before the cluster ever runs.
    pub shows_that_the_cluster_ran: bool,
}

impl Case {
    /// Keeps a resource that a person seems to want.
    pub fn spare(&mut self, why: impl Into<String>) {
        self.is_wanted = true;
        self.item.keep(why);
    }

    /// Has it wait for `holder` to go, and stay for this reason if that stays. Returns the edge.
    pub fn stays_with(&mut self, holder: ResourceKey, why: String) -> &mut Edge {
        self.edges.push(Edge::new(self.item.key(), holder).if_it_stays(ItemState::Kept(why)));
        self.edges.last_mut().expect("one was just added")
    }

    /// Adds the resource as an item if its kind was asked for, and otherwise as a leftover.
    pub fn add_to(self, draft: &mut Draft) {
        let Self { evidence, mut item, mut edges, aliases, remark, why_not_ours, is_wanted, .. } = self;
        let sweep = draft.sweep;
        aliases.iter().for_each(|alias| draft.note_other_name(alias));
        let names: Vec<&str> = item.name.iter().chain(&aliases).map(String::as_str).chain([&*item.id]).collect();
        let mut is_unwanted = !is_wanted;
        match judge(sweep, &item.tags, evidence.map(Grounds::of_a_controller), &names) {
            Ownership::NotOurs => return,
            Ownership::Leftover { evidence, why } => {
                let is_unwanted = is_unwanted && would_go_if_it_were_ours(&item, sweep);
                let why = why_not_ours.map_or(why, Into::into);
                let why = remark.map_or(why.clone(), |remark| format!("{why}; {remark}"));
                return draft.add_leftover(Leftover::of(Item { evidence, ..item }, why, is_unwanted));
            }
            Ownership::Keep { evidence, why } => {
                (item.evidence, item.state, is_unwanted) = (evidence, ItemState::Kept(why), false)
            }
            Ownership::Delete { .. } => {}
        }
        if let Some(why) = why_it_may_be_anothers(&item, sweep) {
            is_unwanted = false;
            item.keep(why);
        }
        if is_unwanted && item.matched && self.shows_that_the_cluster_ran {
            draft.note_that_the_cluster_ran();
        }
        // Only the name ties such a resource to the cluster, so every other sign of life has to be ruled out first.
        if item.kind.spec().extent == Extent::Region {
            edges.extend(draft.edge_to_a_sign_of_life(item.key()));
        }
        edges.into_iter().for_each(|edge| draft.add_edge(edge));
        match item.kind.word().filter(|_| !sweep.may_remove(item.kind)) {
            None => draft.add(item),
            Some(word) => {
                let how_to_ask = format!("to remove it, ask for {word} with --also-delete or alsoDelete");
                draft.add_not_asked_for(item, NotAskedFor { how_to_ask, remark, is_unwanted });
            }
        }
    }
}

/// Adds each resource that has the cluster's owned tag, for a kind that is only ever reported.
pub fn report<D>(draft: &mut Draft, resources: &[&Listed<D>], why: &str) {
    for listed in resources {
        let marks = listed.marks(draft.sweep);
        if let Some(evidence) = marks.cluster_key_tag().or_else(|| marks.cluster_api_tag()) {
            let is_unwanted = would_go_if_it_were_ours(listed, draft.sweep);
            draft.add_leftover(Leftover::of(Item::new(listed.resource.clone(), evidence), why.into(), is_unwanted));
        }
    }
}

fn would_go_if_it_were_ours(resource: &Resource, sweep: &Sweep) -> bool {
    let as_if_ours = judge(sweep, &resource.tags, Some(Grounds::of_a_controller(String::new())), &[&resource.id]);
    as_if_ours.is_delete() && why_it_may_be_anothers(resource, sweep).is_none()
}

fn why_it_may_be_anothers(resource: &Resource, sweep: &Sweep) -> Option<String> {
    match (&sweep.state.namesake, resource.created) {
        (Some(namesake), _) if resource.kind.spec().extent == Extent::Region => {
            Some(format!("only the name ties it to the cluster, and it may be a namesake's: {namesake}"))
        }
        (_, Some(created)) if sweep.is_too_new(created) => {
            Some(format!("it was created at {created:.0}, over an hour after the request, so it may be a successor's"))
        }
        _ => None,
    }
}
