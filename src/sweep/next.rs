//! Chooses what a task does next. Pure.

use std::collections::BTreeSet;

use crate::model::Severity;
use crate::plan::{Item, ItemState, Plan};

/// How often a task lists again for something that the listings are slow to show. Then the next delivery takes over.
const MAX_SCANS_IN_VAIN: u32 = 10;
/// The same for port rules, which are worth it even with no time to pause: without a journal, the next delivery
/// will not know their load balancers' names.
const MAX_SCANS_FOR_PORTS: u32 = 4;
/// How many pauses a task spends on waiting for items that could share a call with those that are ready.
const MAX_PAUSES_WHILE_READY: u32 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Wave,
    /// Look at once whether AWS has released what the last removals left behind.
    Poll,
    /// Wait a little, and then look.
    Pause,
    Scan,
    /// Wait a little, and then scan, since the last scan still showed what is expected to go.
    ScanAfterPause,
    Finish,
}

/// How much time a task has for pauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slack {
    None,
    /// Enough for a pause and a closing scan.
    Little,
    /// Enough to put off work that is ready, and still finish it.
    Ample,
}

/// How far a task has come, apart from its plan.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Something has been deleted since the last scan, and a dying controller may have made more in the meantime.
    pub is_unverified: bool,
    /// A change has been denied since the last scan, and only a scan can tell whether its resource is still there.
    pub has_denial: bool,
    /// Something has been removed since the last poll.
    pub is_unpolled: bool,
    /// How many scans have ended with something that awaits another.
    pub scans_in_vain: u32,
    /// How many pauses there have been while something was ready.
    pauses_while_ready: u32,
}

/// Whether each ready item that holds the VPC shares its call with one that is expected to be ready soon.
///
/// A cluster's load balancers go seconds apart, and so its groups come free seconds apart. The VPC needs them all gone,
/// so waiting for the last hardly delays it, and saves a revoke and a round of reads.
fn shares_its_calls_with_items_to_come(plan: &Plan) -> bool {
    let is_coming = |item: &&Item| match &item.state {
        ItemState::Stuck(obstacle) | ItemState::Behind(obstacle) => obstacle.severity == Severity::Brief,
        _ => false,
    };
    let calls_to_come: BTreeSet<_> = plan.items().filter(is_coming).map(Item::call).collect();
    let urgent: Vec<&Item> = plan.ready().filter(|item| item.kind.spec().phase.holds_the_vpc()).collect();
    !urgent.is_empty() && urgent.iter().all(|item| calls_to_come.contains(&item.call()))
}

impl Progress {
    pub fn note_scan(&mut self, plan: &Plan) {
        self.is_unverified = false;
        // What was denied may turn out to have gone, and to have left interfaces behind.
        self.is_unpolled |= self.has_denial;
        self.has_denial = false;
        self.scans_in_vain += u32::from(plan.has(&ItemState::AwaitsListing) || plan.awaits_a_later_listing());
    }

    pub fn note_pause(&mut self, plan: &Plan) {
        self.pauses_while_ready += u32::from(plan.ready().next().is_some());
    }

    /// `awaits_release` says that AWS has yet to release something.
    pub fn next(&self, plan: &Plan, awaits_release: bool, slack: Slack) -> Next {
        let can_wait = slack != Slack::None;
        let expects_change = awaits_release || plan.is_stuck(Severity::Brief);
        // A request that comes back anyway is verified then.
        let comes_back = plan.is_stuck(Severity::Brief) || plan.is_stuck(Severity::Fault);
        let may_put_off = slack == Slack::Ample && self.pauses_while_ready < MAX_PAUSES_WHILE_READY;
        if may_put_off && awaits_release && shares_its_calls_with_items_to_come(plan) {
            Next::Pause
        } else if plan.ready().next().is_some() {
            Next::Wave
        } else if expects_change && self.is_unpolled {
            Next::Poll
        } else if expects_change && can_wait {
            Next::Pause
        } else if self.has_denial && !comes_back {
            // The listings lag, and would still show what had only just gone.
            if can_wait { Next::ScanAfterPause } else { Next::Scan }
        } else if plan.has(&ItemState::AwaitsListing) && self.scans_in_vain <= MAX_SCANS_FOR_PORTS {
            if can_wait && self.scans_in_vain > 1 { Next::ScanAfterPause } else { Next::Scan }
        } else if self.is_unverified && !comes_back {
            Next::Scan
        } else if plan.awaits_a_later_listing() && can_wait && self.scans_in_vain < MAX_SCANS_IN_VAIN {
            Next::ScanAfterPause
        } else {
            Next::Finish
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::listed::fixture::Fixture;
    use crate::model::{Kind, Obstacle};

    fn plan_of(state: ItemState) -> Plan {
        Fixture::asking_for("").with(Kind::SecurityGroup, "id", state).plan_of_the_others()
    }

    #[test]
    fn a_brief_obstacle_is_waited_for_only_while_there_is_time() {
        let plan = plan_of(ItemState::Stuck(Obstacle::new(Severity::Brief, "is in use")));
        let progress = Progress { is_unverified: true, ..Progress::default() };
        assert_eq!(
            [Slack::Little, Slack::None].map(|slack| progress.next(&plan, false, slack)),
            [Next::Pause, Next::Finish]
        );
    }

    #[test]
    fn a_deletion_is_followed_by_a_scan_before_the_end() {
        let (plan, mut progress) =
            (plan_of(ItemState::Removed), Progress { is_unverified: true, ..Progress::default() });
        assert_eq!(progress.next(&plan, false, Slack::None), Next::Scan);
        progress.note_scan(&plan);
        assert_eq!(progress.next(&plan, false, Slack::None), Next::Finish);
    }

    #[test]
    fn a_denial_is_followed_by_one_scan_and_by_a_pause_first_if_there_is_time() {
        let plan = plan_of(ItemState::Stuck(Obstacle::new(Severity::Blocked, "was denied")));
        let mut progress = Progress { has_denial: true, ..Progress::default() };
        assert_eq!(
            [Slack::Little, Slack::None].map(|slack| progress.next(&plan, false, slack)),
            [Next::ScanAfterPause, Next::Scan]
        );
        progress.note_scan(&plan);
        assert_eq!(progress.next(&plan, false, Slack::Ample), Next::Finish);
        assert_eq!(progress.next(&plan, true, Slack::None), Next::Poll);
    }

    #[test]
    fn scans_that_show_no_change_come_to_an_end() {
        for (state, expected) in [(ItemState::AwaitsListing, 5), (ItemState::Deleting, 10)] {
            let (plan, mut progress) = (plan_of(state), Progress::default());
            let scans = (1..100).find(|_| {
                progress.note_scan(&plan);
                progress.next(&plan, false, Slack::Ample) == Next::Finish
            });
            assert_eq!(scans, Some(expected));
        }
    }
}
