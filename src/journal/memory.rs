//! What one cluster's entries say about its sweeps. Pure.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::entry::{Asking, ChangeResult, Entry, Fact, Via};
use crate::model::cluster::EksPast;
use crate::model::event_history::Deletion;
use crate::model::portrait::{Fate, Portrait};
use crate::model::{Kind, ResourceId};
use crate::plan::{Past, Plan, TEARDOWN};

/// A resource's latest portrait, and what came of the changes to it.
struct Changed<'a> {
    portrait: &'a Portrait,
    fate: Fate,
}

/// By the resource's kind and id.
type Changes<'a> = BTreeMap<(&'a str, &'a ResourceId), Changed<'a>>;

/// What a plan knows of some sweeps' changes that no entry has yet.
#[derive(Default)]
pub struct News {
    pub results: Vec<ChangeResult>,
    /// The kind of each removal that not even another sweep's entry tells of.
    pub first_removals: Vec<Kind>,
}

/// The entries, in the order of their times. One that is added twice counts once.
#[derive(Default)]
pub struct Memory(BTreeMap<(Timestamp, String), Entry>);

impl Extend<Entry> for Memory {
    fn extend<T: IntoIterator<Item = Entry>>(&mut self, entries: T) {
        self.0.extend(entries.into_iter().map(|entry| ((entry.at, entry.id.clone()), entry)));
    }
}

impl Memory {
    fn about<'a>(&'a self, sweep: &'a str) -> impl Iterator<Item = &'a Entry> {
        self.0.values().filter(move |entry| entry.is_about(sweep))
    }

    fn askings<'a>(&'a self, sweep: &'a str) -> impl Iterator<Item = &'a Asking> {
        self.about(sweep).filter_map(|entry| match &entry.fact {
            Fact::Request(asking) => Some(asking),
            _ => None,
        })
    }

    pub fn has_request(&self, sweep: &str, asking: &Asking) -> bool {
        self.askings(sweep).any(|known| known.message_id == asking.message_id)
    }

    pub fn began_in_0_2(&self, sweep: &str) -> bool {
        self.askings(sweep).any(|asking| asking.rules == 0)
    }

    pub fn has_fact(&self, sweep: &str, fact: &Fact) -> bool {
        self.about(sweep).any(|entry| entry.fact == *fact)
    }

    /// Who asked. The last word counts, since CloudTrail's may have come after the first delivery.
    pub fn requested_by(&self, sweep: &str) -> Option<String> {
        let mentions = self.0.values().flat_map(|entry| &entry.sweeps).filter(|known| known.id == sweep);
        mentions.filter_map(|known| known.requested_by.clone()).next_back()
    }

    /// Who cancelled the sweep, and when. `asked_at` is what its latest message says.
    ///
    /// A cancellation names the sweeps that were known to be open, so for those no clocks are compared.
    pub fn cancellation(&self, sweep: &str, asked_at: Timestamp) -> Option<(&str, Timestamp)> {
        let asked_at = self.askings(sweep).map(|known| known.asked_at).fold(asked_at, Timestamp::min);
        self.0.values().find_map(|entry| match &entry.fact {
            Fact::Cancellation { by } if entry.is_about(sweep) || asked_at <= entry.at => Some((by.as_str(), entry.at)),
            _ => None,
        })
    }

    /// Every entry of the keep lists that have been read.
    pub fn kept(&self) -> impl Iterator<Item = &String> {
        let lists = self.0.values().filter_map(|entry| match &entry.fact {
            Fact::Keep { entries } => Some(entries),
            _ => None,
        });
        lists.flatten()
    }

    /// How many deliveries there have been since the first that saw a hold, with that one.
    pub fn deliveries_held(&self, sweep: &str) -> u32 {
        let holds = self.about(sweep).filter_map(|entry| match &entry.fact {
            Fact::Delivery(end) => Some(end.held),
            _ => None,
        });
        holds.skip_while(|held| !held).count() as u32
    }

    /// What the sweep's scans have seen in its first hour. `None` if it has not scanned yet.
    pub fn first_hour(&self, sweep: &str) -> Option<FirstHour> {
        let mut first_hour: Option<FirstHour> = None;
        for entry in self.about(sweep) {
            let Fact::Scan { seen } = &entry.fact else { continue };
            let hour = first_hour.get_or_insert(FirstHour { ends_at: entry.at + TEARDOWN, seen: BTreeSet::new() });
            if entry.at <= hour.ends_at {
                hour.seen.extend(seen.iter().cloned());
            }
        }
        first_hour
    }

    /// The changes in the entries that `counts` picks.
    fn changes(&self, counts: impl Fn(&Entry) -> bool) -> Changes<'_> {
        let mut changes = Changes::new();
        for entry in self.0.values().filter(|entry| counts(entry)) {
            match &entry.fact {
                Fact::Change { resources } => {
                    for portrait in resources {
                        let key = (portrait.kind.as_str(), &portrait.id);
                        let earlier =
                            changes.get(&key).filter(|known| known.portrait.is_of_the_same_resource(portrait));
                        let fate = earlier.map_or(Fate::Unknown, |known| known.fate.then(Fate::Unknown));
                        changes.insert(key, Changed { portrait, fate });
                    }
                }
                Fact::Outcome { results } => {
                    for result in results {
                        if let Some(Changed { fate, .. }) = changes.get_mut(&(result.kind.as_str(), &result.id)) {
                            *fate = fate.then(result.outcome);
                        }
                    }
                }
                _ => {}
            }
        }
        changes
    }

    /// What the sweep's entries say of its cluster on EKS.
    pub fn eks_past<'a>(&'a self, sweep: &'a str) -> impl Iterator<Item = EksPast> {
        self.about(sweep).filter_map(|entry| match &entry.fact {
            Fact::Eks { vpc_id, oidc_issuer, deleted_at } => {
                Some(EksPast { vpc: vpc_id.clone(), oidc_issuer: oidc_issuer.clone(), deleted_at: *deleted_at })
            }
            _ => None,
        })
    }

    /// Whether the trigger has started a sweep for this very deletion: in its VPC, and at its time.
    pub fn has_the_triggers_sweep_of(&self, deletion: &Deletion) -> bool {
        self.0.values().any(|entry| {
            let Fact::Request(asking) = &entry.fact else { return false };
            // An event may have learned of its deletion after its request was recorded.
            let learned = entry.sweeps.iter().flat_map(|sweep| self.eks_past(&sweep.id));
            let learned = learned.map(|past| (past.vpc, past.deleted_at.unwrap_or(asking.asked_at)));
            let mut told_of = learned.chain([(asking.vpc_id.clone(), asking.asked_at)]);
            matches!(asking.via, Via::EksEvent | Via::EksCompletion | Via::Audit)
                && told_of.any(|(vpc, at)| vpc == deletion.vpc && deletion.moment().contains(&at))
        })
    }

    pub fn outdated_backups(&self) -> BTreeSet<ResourceId> {
        let lists = self.0.values().filter_map(|entry| match &entry.fact {
            Fact::Outdated { snapshots } => Some(snapshots),
            _ => None,
        });
        lists.flatten().cloned().collect()
    }

    fn changes_by(&self, sweeps: &[&str]) -> Changes<'_> {
        self.changes(|entry| sweeps.iter().any(|sweep| entry.is_about(sweep)))
    }

    /// The changes that a plan for these sweeps takes over.
    pub fn past(&self, sweeps: &[&str]) -> Past {
        Past {
            own: self.changes_by(sweeps).into_values().map(|own| (own.portrait.clone(), own.fate)).collect(),
            all: self.changes(|_| true).into_values().map(|any| any.portrait.clone()).collect(),
            outdated_backups: self.outdated_backups(),
        }
    }

    pub fn news_in(&self, plan: &Plan, sweeps: &[&str]) -> News {
        let (mut news, by_any_sweep) = (News::default(), self.changes(|_| true));
        for (key, Changed { portrait, fate: recorded }) in self.changes_by(sweeps) {
            let item = portrait.key().and_then(|key| plan.get(&key));
            let Some(item) = item.filter(|item| item.created == portrait.created_at) else { continue };
            let outcome = item.fate();
            if outcome == Fate::Unknown || recorded.then(outcome) == recorded {
                continue;
            }
            news.results.push(ChangeResult { kind: portrait.kind.clone(), id: item.id.clone(), outcome });
            if outcome.is_removal() && !by_any_sweep[&key].fate.is_removal() {
                news.first_removals.push(item.kind);
            }
        }
        news
    }
}

/// The hour from a sweep's first scan.
pub struct FirstHour {
    pub ends_at: Timestamp,
    /// The ids of the resources without a creation time that it saw.
    pub seen: BTreeSet<ResourceId>,
}
