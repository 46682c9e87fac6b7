//! What was found in each account and region, and what that adds up to. Pure.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::orphan::Orphan;
use crate::model::report::Unread;
use crate::model::{AccountId, Location, RegionName, prices};
use crate::text::{clip, counted};

pub const HIBERNATION_WARNING: &str = "A cluster outside EKS that has no nodes, Auto Scaling group or Gardener profile may still be asleep. Ask its owner first.";
/// Enough of an error to show the call and the code. The JSON has all of it.
pub const BRIEF_REASON_BYTES: usize = 200;

/// What a region has of clusters that have gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Survey {
    pub orphans: Vec<Orphan>,
    /// The kinds that could not be looked for, and are in no orphan's price.
    pub unread_kinds: Vec<Unread>,
}

/// What came of looking at one account and region.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LookResult {
    Read(Survey),
    /// The account could not be entered, for this reason.
    AccountUnread(String),
    RegionUnread(String),
}

/// What many looks found.
#[derive(Default)]
pub struct Findings {
    /// The dearest first.
    pub orphans: Vec<Orphan>,
    pub read: Vec<Location>,
    pub unread_accounts: Vec<UnreadAccount>,
    pub unread_regions: Vec<UnreadRegion>,
    pub unread_kinds: Vec<UnreadKind>,
}

#[derive(Serialize)]
pub struct UnreadAccount {
    pub account: AccountId,
    pub reason: String,
}

#[derive(Serialize)]
pub struct UnreadRegion {
    pub account: AccountId,
    pub region: RegionName,
    pub reason: String,
}

#[derive(Serialize)]
pub struct UnreadKind {
    pub account: AccountId,
    pub region: RegionName,
    #[serde(flatten)]
    pub unread: Unread,
}

impl Findings {
    pub fn of(looks: BTreeMap<Location, LookResult>) -> Self {
        let mut findings = Self::default();
        for (account, looks) in &looks.into_iter().chunk_by(|(location, _)| location.account.clone()) {
            let looks = looks.collect_vec();
            // An account that was entered for one region and not for another is listed by its regions.
            let was_never_entered = looks.iter().all(|(_, look)| matches!(look, LookResult::AccountUnread(_)));
            match &looks[0] {
                (_, LookResult::AccountUnread(reason)) if was_never_entered => {
                    findings.unread_accounts.push(UnreadAccount { account, reason: reason.clone() });
                }
                _ => looks.into_iter().for_each(|(location, look)| findings.add_region(location, look)),
            }
        }
        findings.orphans.sort_by(|a, b| b.monthly_usd.total_cmp(&a.monthly_usd));
        findings
    }

    fn add_region(&mut self, location: Location, look: LookResult) {
        let Location { account, region } = location.clone();
        match look {
            LookResult::Read(Survey { orphans, unread_kinds }) => {
                let in_this_region = |unread| UnreadKind { account: account.clone(), region: region.clone(), unread };
                self.unread_kinds.extend(unread_kinds.into_iter().map(in_this_region));
                self.orphans.extend(orphans);
                self.read.push(location);
            }
            LookResult::AccountUnread(reason) | LookResult::RegionUnread(reason) => {
                self.unread_regions.push(UnreadRegion { account, region, reason });
            }
        }
    }

    pub fn monthly_usd(&self) -> f64 {
        prices::in_cents(self.orphans.iter().fold(0.0, |sum, orphan| sum + orphan.monthly_usd))
    }

    /// The first failure to read each kind, and in how many regions that kind was not read.
    pub fn unread_kinds_once_each(&self) -> Vec<(&UnreadKind, usize)> {
        let counts = self.unread_kinds.iter().counts_by(|each| &each.unread.kind);
        let firsts = self.unread_kinds.iter().unique_by(|each| &each.unread.kind);
        firsts.map(|first| (first, counts[&first.unread.kind])).collect()
    }

    /// The accounts and regions that were read, in words. `None` if none was.
    pub fn coverage(&self) -> Option<String> {
        (!self.read.is_empty()).then(|| Location::in_words(&self.read))
    }

    /// Each account, region or kind that was not read, with the start of the reason.
    pub fn unread(&self) -> Vec<(String, String)> {
        let brief = |reason: &str| clip(reason, BRIEF_REASON_BYTES);
        let gaps = self.gaps().into_iter().map(|gap| (gap.place(), brief(gap.reason)));
        let kinds = self.unread_kinds_once_each().into_iter().map(|(first, times)| {
            (format!("the kind {} in {}", first.unread.kind, counted(times, "region")), brief(&first.unread.reason))
        });
        gaps.chain(kinds).collect()
    }

    /// Each account that was not read, or not in every region, once.
    pub fn gaps(&self) -> Vec<Gap<'_>> {
        let mut gaps = Vec::new();
        for UnreadAccount { account, reason } in &self.unread_accounts {
            gaps.push(Gap { account, regions: Vec::new(), reason });
        }
        for regions in self.unread_regions.chunk_by(|a, b| a.account == b.account) {
            let UnreadRegion { account, reason, .. } = &regions[0];
            gaps.push(Gap { account, regions: regions.iter().map(|unread| &unread.region).collect(), reason });
        }
        gaps
    }
}

/// What was not read of one account.
pub struct Gap<'a> {
    pub account: &'a AccountId,
    /// Empty for the whole account.
    pub regions: Vec<&'a RegionName>,
    /// The first region's, since a policy that denies regions fails them all alike.
    pub reason: &'a str,
}

impl Gap<'_> {
    pub fn place(&self) -> String {
        match &self.regions[..] {
            [] => format!("account {}", self.account),
            regions => format!("{} of account {}", regions.iter().join(", "), self.account),
        }
    }
}
