//! The rules that all these kinds share: whether a resource becomes an item that goes, one that stays, or a leftover.

use super::Listed;
use crate::model::kind::{Reach, Swept};
use crate::model::{Obstacle, Severity};
use crate::plan::ownership::{Grounds, Ownership, judge};
use crate::plan::{ClusterSelector, Item, ItemState, Leftover, Planner};

impl<D> Listed<D> {
    /// Its item, for a rule to fill in and pass to `add_to_plan`. Without evidence, the cluster did not make it.
    pub fn case(&self, evidence: Option<String>) -> Case<'_, D> {
        let item = Item::new(self.kind, &self.id, evidence.clone().unwrap_or_default(), ItemState::Queued);
        let item = Item { name: self.name.clone(), vpc: self.vpc.clone(), created: self.created, ..item };
        Case {
            listed: self,
            evidence,
            item,
            hindrances: Vec::new(),
            aliases: Vec::new(),
            remark: None,
            why_not_ours: None,
            is_wanted: false,
            shows_that_the_cluster_ran: true,
        }
    }
}

/// What a rule has made of one resource, before the rules that all kinds share.
pub struct Case<'a, D> {
    listed: &'a Listed<D>,
    evidence: Option<String>,
    pub item: Item,
    pub hindrances: Vec<ItemState>,
    /// Further names by which a keep list may know it.
    pub aliases: Vec<String>,
    /// Added to what a leftover's entry says.
    pub remark: Option<String>,
    /// Why a resource with no evidence is not taken for the cluster's, where its kind has a reason of its own.
    pub why_not_ours: Option<&'static str>,
    /// Something shows that a person wants it, so it is no waste.
    is_wanted: bool,
    /// False for what an installer makes before the cluster ever runs.
    pub shows_that_the_cluster_ran: bool,
}

impl<D> Case<'_, D> {
    pub fn keep(&mut self, why: impl Into<String>) {
        self.hindrances.push(ItemState::Kept(why.into()));
    }

    /// Like `keep`, for a resource that a person seems to want.
    pub fn spare(&mut self, why: impl Into<String>) {
        self.is_wanted = true;
        self.keep(why);
    }

    /// Adds the resource as an item if its kind was asked for, and otherwise as a leftover. Returns the item's state.
    pub fn add_to_plan(mut self, planner: &mut Planner) -> Option<ItemState> {
        let (selector, listed) = (planner.selector, self.listed);
        let names = listed.name.iter().chain(&self.aliases).map(String::as_str).chain([&*listed.id]);
        let grounds = self.evidence.clone().map(Grounds::of_a_controller);
        self.aliases.iter().for_each(|alias| planner.note_other_name(alias));
        let mut is_waste = !self.is_wanted;
        match judge(selector, &listed.tags, grounds, &names.collect::<Vec<_>>()) {
            Ownership::NotOurs => return None,
            Ownership::Leftover { evidence, why } => {
                let is_waste = is_waste && is_waste_though_not_ours_to_remove(listed, selector);
                let why = self.why_not_ours.map_or(why, Into::into);
                self.item.evidence = evidence;
                self.add_leftover(planner, why, is_waste);
                return None;
            }
            Ownership::Keep { evidence, why } => {
                (self.item.evidence, is_waste) = (evidence, false);
                self.hindrances.insert(0, ItemState::Kept(why));
            }
            Ownership::Delete { .. } => {}
        }
        if let Some(why) = why_it_may_be_anothers(listed, selector) {
            is_waste = false;
            self.keep(why);
        }
        if is_waste && self.item.matched && self.shows_that_the_cluster_ran {
            planner.note_that_the_cluster_ran();
        }
        if listed.kind.spec().reach == Reach::Region {
            // A load balancer that still serves is a sign of life, and only its own wave shows whether it does.
            let unproven =
                planner.so_far().items().find(|item| item.is_pending() && item.kind.spec().is_checked_for_holds);
            self.hindrances.extend(unproven.map(Item::state_of_dependant));
            let unknown = planner.so_far().not_found().find(|(kind, _)| kind.spec().is_checked_for_holds);
            self.hindrances.extend(unknown.map(|(_, label)| {
                ItemState::Stuck(Obstacle::new(Severity::Passing, format!("waits until {label} can be read")))
            }));
        }

        let state = planner.state_given(&listed.key(), std::mem::take(&mut self.hindrances));
        if selector.may_remove(listed.kind) {
            planner.add(Item { state, ..self.item });
            return planner.so_far().get(&listed.key()).map(|item| item.state.clone());
        }
        let why = match (state, listed.kind.spec().swept) {
            (ItemState::Kept(why), _) => why,
            (_, Swept::OnRequest(word)) => format!("to remove it, ask for {word} with --also-delete or alsoDelete"),
            (_, Swept::Always | Swept::Never) => {
                unreachable!("a kind that is always swept, or only reported, is not judged here")
            }
        };
        self.add_leftover(planner, why, is_waste);
        None
    }

    fn add_leftover(self, planner: &mut Planner, why: String, is_waste: bool) {
        let Item { kind, id, name, created, evidence, matched, .. } = self.item;
        let why = self.remark.map_or(why.clone(), |remark| format!("{why}; {remark}"));
        let (tags, monthly_usd) = (self.listed.tags.clone(), self.listed.monthly_usd);
        planner.add_leftover(Leftover { kind, id, name, created, tags, evidence, matched, why, monthly_usd, is_waste });
    }
}

/// Adds a resource of a kind that is only ever reported, if it has the cluster's owned tag.
pub fn report<D>(planner: &mut Planner, listed: &Listed<D>, why: &str) {
    let marks = listed.marks(planner.selector);
    if let Some(evidence) = marks.cluster_key_tag().or_else(|| marks.cluster_api_tag()) {
        let is_waste = is_waste_though_not_ours_to_remove(listed, planner.selector);
        listed.case(Some(evidence)).add_leftover(planner, why.into(), is_waste);
    }
}

fn is_waste_though_not_ours_to_remove<D>(listed: &Listed<D>, selector: &ClusterSelector) -> bool {
    let as_if_ours = judge(selector, &listed.tags, Some(Grounds::of_a_controller(String::new())), &[&listed.id]);
    as_if_ours.is_delete() && why_it_may_be_anothers(listed, selector).is_none()
}

fn why_it_may_be_anothers<D>(listed: &Listed<D>, selector: &ClusterSelector) -> Option<String> {
    match (&selector.known.namesake, listed.created) {
        (Some(namesake), _) if listed.kind.spec().reach == Reach::Region => {
            Some(format!("only the name ties it to the cluster, and it may be a namesake's: {namesake}"))
        }
        (_, Some(created)) if selector.is_too_new(created) => {
            Some(format!("it was created at {created:.0}, over an hour after the request, so it may be a successor's"))
        }
        _ => None,
    }
}
