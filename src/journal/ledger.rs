//! The one fold over a cluster's entries, from which every reader learns of its sweeps. Pure.
//!
//! It keeps no entry. Its size follows the number of sweeps and resources, however often they were tried.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::entry::{Asking, ChangeResult, DeliveryEnd, Entry, Fact, Via};
use crate::model::cluster::EksPast;
use crate::model::event_history::Deletion;
use crate::model::recorded::{ChangeOutcome, RecordedResource};
use crate::model::{Kind, ResourceId, VpcId};
use crate::plan::{Past, Plan, TEARDOWN};

/// The default has each sweep's record. One that is made by `following` has the changes too.
#[derive(Default)]
pub struct Ledger {
    has_changes: bool,
    /// The sweeps that a plan is being made for. A dry run at a terminal has none.
    followed: BTreeSet<String>,
    /// The followed sweeps' VPC, if they have one.
    vpc: Option<VpcId>,
    /// By their ids.
    pub sweeps: BTreeMap<String, SweepRecord>,
    /// By their times and ids, since they are read again before each wave.
    cancellations: BTreeMap<(Timestamp, String), Entry>,
    own_changes: Changes,
    /// Those of any sweep in the VPC, without their tags and rules.
    all_changes: Changes,
    pub outdated_backups: BTreeSet<ResourceId>,
}

/// What the entries say of one sweep.
#[derive(Default)]
pub struct SweepRecord {
    /// One for each message, or for the command.
    pub askings: Vec<Asking>,
    /// The last word counts, since CloudTrail's may have come after the first delivery.
    pub requested_by: Option<String>,
    pub on_eks: Vec<EksPast>,
    /// Only a followed sweep has one, once it has scanned.
    pub first_hour: Option<FirstHour>,
    pub deliveries: usize,
    /// The deliveries since the first that saw a hold, with that one.
    pub deliveries_held: u32,
    pub last_delivery: Option<DeliveryEnd>,
    /// The latest request or delivery sets it. A retry's request opens a sweep again.
    pub open_until: Option<Timestamp>,
    pub first_entry_at: Timestamp,
    pub last_entry_at: Timestamp,
}

/// The hour from a sweep's first scan.
pub struct FirstHour {
    pub ends_at: Timestamp,
    /// The ids of the resources without a creation time that it saw.
    pub seen: BTreeSet<ResourceId>,
}

/// What a plan knows of the followed sweeps' changes that no entry has yet.
#[derive(Default)]
pub struct News {
    pub results: Vec<ChangeResult>,
    /// The kind of each removal that not even another sweep's entry tells of.
    pub first_removals: Vec<Kind>,
}

impl Ledger {
    pub fn following(sweeps: impl IntoIterator<Item = String>, vpc: Option<VpcId>) -> Self {
        Self { has_changes: true, followed: sweeps.into_iter().collect(), vpc, ..Self::default() }
    }

    /// Entries have to come once each, and in the order of their writing. Cancellations are exempt from both.
    pub fn add(&mut self, entry: &Entry) {
        if matches!(entry.fact, Fact::Cancellation { .. }) {
            self.cancellations.insert((entry.at, entry.id.clone()), entry.clone());
            return;
        }
        for sweep in &entry.sweeps {
            let new = || SweepRecord { first_entry_at: entry.at, ..SweepRecord::default() };
            let record = self.sweeps.entry(sweep.id.clone()).or_insert_with(new);
            record.requested_by = sweep.requested_by.clone().or(record.requested_by.take());
            record.add(entry, self.followed.contains(&sweep.id));
        }
        if self.has_changes {
            self.add_changes(entry);
        }
    }

    fn add_changes(&mut self, entry: &Entry) {
        let is_own = entry.sweeps.iter().any(|sweep| self.followed.contains(&sweep.id));
        match &entry.fact {
            Fact::Change { resources } => {
                for resource in resources {
                    if is_own {
                        self.own_changes.add_attempt(resource.clone());
                    }
                    if self.vpc.is_none() || resource.vpc_id.is_none() || resource.vpc_id == self.vpc {
                        self.all_changes.add_attempt(without_tags_and_rules(resource));
                    }
                }
            }
            Fact::Outcome { results } => {
                for result in results {
                    if is_own {
                        self.own_changes.add_result(result);
                    }
                    self.all_changes.add_result(result);
                }
            }
            Fact::Outdated { snapshots } => self.outdated_backups.extend(snapshots.iter().cloned()),
            _ => {}
        }
    }

    /// Who cancelled the sweep, and when. `asked_at` is what its latest message says.
    ///
    /// A cancellation names the sweeps that were known to be open, so for those no clocks are compared.
    pub fn cancellation(&self, sweep: &str, asked_at: Timestamp) -> Option<(&str, Timestamp)> {
        let askings = self.sweeps.get(sweep).into_iter().flat_map(|record| &record.askings);
        let asked_at = askings.map(|known| known.asked_at).fold(asked_at, Timestamp::min);
        self.cancellations.values().find_map(|entry| match &entry.fact {
            Fact::Cancellation { by } if entry.is_about(sweep) || asked_at <= entry.at => Some((by.as_str(), entry.at)),
            _ => None,
        })
    }

    /// The changes that a plan for the followed sweeps takes over.
    pub fn past(&self) -> Past {
        Past {
            own: self.own_changes.0.values().cloned().collect(),
            all: self.all_changes.0.values().map(|(resource, _)| resource.clone()).collect(),
            outdated_backups: self.outdated_backups.clone(),
        }
    }

    pub fn news_in(&self, plan: &Plan) -> News {
        let mut news = News::default();
        for (key, (resource, recorded)) in &self.own_changes.0 {
            let item = resource.key().and_then(|key| plan.get(&key));
            let Some(item) = item.filter(|item| item.created == resource.created_at) else { continue };
            let outcome = item.outcome();
            if outcome == ChangeOutcome::Unknown || recorded.then(outcome) == *recorded {
                continue;
            }
            news.results.push(ChangeResult { kind: resource.kind.clone(), id: item.id.clone(), outcome });
            let is_told_of = self.all_changes.0.get(key).is_some_and(|(_, by_any_sweep)| by_any_sweep.is_removal());
            if outcome.is_removal() && !is_told_of {
                news.first_removals.push(item.kind);
            }
        }
        news
    }
}

impl SweepRecord {
    fn add(&mut self, entry: &Entry, is_followed: bool) {
        self.last_entry_at = entry.at;
        match &entry.fact {
            Fact::Request(asking) => {
                self.open_until = Some(asking.open_until);
                self.askings.push(asking.clone());
            }
            Fact::Delivery(end) => {
                self.open_until = end.open_until;
                self.deliveries += 1;
                self.deliveries_held += u32::from(end.held || self.deliveries_held > 0);
                self.last_delivery = Some(end.clone());
            }
            Fact::Eks { vpc_id, oidc_issuer, deleted_at } => {
                let past = EksPast { vpc: vpc_id.clone(), oidc_issuer: oidc_issuer.clone(), deleted_at: *deleted_at };
                self.on_eks.push(past);
            }
            Fact::Scan { seen } if is_followed => {
                let hour =
                    self.first_hour.get_or_insert(FirstHour { ends_at: entry.at + TEARDOWN, seen: BTreeSet::new() });
                if entry.at <= hour.ends_at {
                    hour.seen.extend(seen.iter().cloned());
                }
            }
            _ => {}
        }
    }

    /// Whether the trigger started it for this very deletion: in its VPC, and at its time.
    pub fn is_the_triggers_sweep_of(&self, deletion: &Deletion) -> bool {
        self.askings.iter().any(|asking| {
            // An event may have learned of its deletion after its request was recorded.
            let learned = self.on_eks.iter().map(|past| (&past.vpc, past.deleted_at.unwrap_or(asking.asked_at)));
            let mut told_of = learned.chain([(&asking.vpc_id, asking.asked_at)]);
            matches!(asking.via, Via::EksEvent | Via::EksCompletion | Via::Audit)
                && told_of.any(|(vpc, at)| *vpc == deletion.vpc && deletion.moment().contains(&at))
        })
    }
}

/// Each resource as it was last recorded, and what came of the changes to it, by its kind and id.
#[derive(Default)]
struct Changes(BTreeMap<(String, ResourceId), (RecordedResource, ChangeOutcome)>);

impl Changes {
    fn add_attempt(&mut self, resource: RecordedResource) {
        let key = (resource.kind.clone(), resource.id.clone());
        let outcome = match self.0.get(&key) {
            Some((earlier, outcome)) if earlier.is_of_the_same_resource(&resource) => {
                outcome.then(ChangeOutcome::Unknown)
            }
            _ => ChangeOutcome::Unknown,
        };
        self.0.insert(key, (resource, outcome));
    }

    fn add_result(&mut self, result: &ChangeResult) {
        if let Some((_, outcome)) = self.0.get_mut(&(result.kind.clone(), result.id.clone())) {
            *outcome = outcome.then(result.outcome);
        }
    }
}

fn without_tags_and_rules(resource: &RecordedResource) -> RecordedResource {
    let mut slim = RecordedResource { evidence: String::new(), ..resource.clone() };
    (slim.features.tags, slim.features.rules) = Default::default();
    slim
}
