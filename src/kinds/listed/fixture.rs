//! For the tests of each family's rule: a plan made from a listing alone, with no SDK and no sandbox.

use jiff::{SignedDuration, Timestamp};

use super::inventory::{Coverage, Listing};
use super::{Details, Inventory, Listed};
use crate::model::kind::Family;
use crate::model::optional::KindOptions;
use crate::model::{Kind, Obstacle, Obstacles, Resource, Severity, Tags};
use crate::plan::{Assessor, Draft, Item, ItemState, Plan, Sweep, SweepSpec, SweepState, plan};

pub const OWNED: &str = "kubernetes.io/cluster/c=owned";
pub const READY: &str = "ready to go";
pub const QUEUED: &str = "waits for an earlier step";
pub const ABSENT: &str = "not in the plan";

/// So many hours after the request, which is now.
pub fn hours(count: i64) -> Timestamp {
    "2025-06-02T09:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(count)
}

/// From `key=value key=value`.
pub fn tags(text: &str) -> Tags {
    text.split_whitespace().map(|tag| tag.split_once('=').unwrap()).map(|(k, v)| (k.into(), v.into())).collect()
}

pub fn tagged<D>(kind: Kind, id: &str, tag_list: &str, details: D) -> Listed<D> {
    Listed::new(Resource { tags: tags(tag_list), ..Resource::new(kind, id) }, details)
}

impl<D> Listed<D> {
    pub fn with(mut self, change: impl FnOnce(&mut Resource)) -> Self {
        change(&mut self.resource);
        self
    }
}

impl Sweep {
    pub fn asking(mut self, change: impl FnOnce(&mut SweepSpec)) -> Self {
        change(&mut self);
        self
    }
}

pub fn kept() -> ItemState {
    ItemState::Kept("so".into())
}

pub fn held() -> ItemState {
    ItemState::Stuck(Obstacle::new(Severity::Held, "is held"))
}

/// A sweep of the cluster `c` in `vpc-a`.
pub struct Fixture {
    pub sweep: Sweep,
    /// What other families have put in the plan.
    pub others: Vec<Item>,
    pub obstacles: Obstacles,
    pub earlier: Plan,
}

impl Fixture {
    pub fn asking_for(words: &str) -> Self {
        let options = KindOptions { also_delete: words.parse().unwrap(), ..KindOptions::default() };
        let spec = SweepSpec { cluster: "c".into(), vpc: Some("vpc-a".into()), options, ..SweepSpec::default() };
        Self {
            sweep: Sweep::new(spec, SweepState::at(hours(0))),
            others: Vec::new(),
            obstacles: Obstacles::new(),
            earlier: Plan::default(),
        }
    }

    pub fn with(mut self, kind: Kind, id: &str, state: ItemState) -> Self {
        self.others.push(Item { state, ..Item::new(Resource::new(kind, id), String::new()) });
        self
    }

    pub fn plan<D: Details>(&self, listing: impl IntoIterator<Item = Listed<D>>) -> Plan {
        let inventory = Inventory::of(Listing::new(Vec::from_iter(listing), Coverage::Whole), &self.sweep, |_| true);
        plan(&self.sweep, &[self, &inventory], &self.obstacles, &self.earlier)
    }

    pub fn plan_of_the_others(&self) -> Plan {
        plan(&self.sweep, &[self], &self.obstacles, &self.earlier)
    }

    /// What the plan says of the first resource.
    pub fn outcome<D: Details>(&self, listing: impl IntoIterator<Item = Listed<D>>) -> String {
        let listing = Vec::from_iter(listing);
        let id = listing[0].id.clone();
        state_in(&self.plan(listing), &id)
    }
}

pub fn state_in(plan: &Plan, id: &str) -> String {
    let item = plan.items().find(|item| *item.id == *id).map(|item| item.state.to_string());
    let leftover = plan.leftovers().find(|leftover| *leftover.id == *id);
    item.or(leftover.map(|leftover| format!("leftover: {}", leftover.why))).unwrap_or(ABSENT.into())
}

#[track_caller]
pub fn assert_starts(outcome: String, start: &str) {
    assert!(outcome.starts_with(start), "{outcome:?} does not start with {start:?}");
}

impl Assessor for Fixture {
    fn family(&self) -> Family {
        Family::Network
    }

    fn add_to(&self, draft: &mut Draft) {
        self.others.iter().for_each(|item| draft.add(item.clone()));
    }

    fn exists(&self, _: &Item) -> bool {
        true
    }
}
