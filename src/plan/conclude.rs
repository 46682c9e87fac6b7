//! What a plan amounts to when work on it stops.

use itertools::Itertools;

use super::{Item, ItemState, NOT_FOUND, Plan};
use crate::model::cluster::EksPast;
use crate::model::report::Unread;
use crate::model::{Kind, Obstacle, ResourceId, Severity};
use crate::text::{clip, counted, few};

/// Enough of a keep list's entry for any real ARN.
const MAX_QUOTED_ENTRY_BYTES: usize = 200;

const NOTHING_FOUND: &str = "nothing that a sweep looks at bears the cluster's tags: it was swept already, or the name, \
    VPC or region is wrong";

/// How a sweep ended. The delivery's number turns this into a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Clean,
    Superseded,
    Refused,
    Waiting,
    /// Waiting, for throttling or an error.
    Fault,
    /// Waiting, for instances that are not even shutting down.
    NodesRemain,
    /// A call was refused with an error that we do not know.
    Rejected,
    Held,
    Blocked,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub ending: Ending,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Conclusion {
    pub finding: Finding,
    /// The finding is what a real run would come to.
    pub is_forecast: bool,
    /// A guard or the proof would have stopped that run.
    pub was_objected_to: bool,
    /// Without a scan, an empty plan says nothing.
    pub has_scanned: bool,
    pub plan: Plan,
    /// Interfaces of deleted load balancers that AWS has yet to release.
    pub lingering: Vec<ResourceId>,
    /// What could not be looked for.
    pub unread: Vec<Unread>,
    /// The kind of each removal that no other conclusion counts. Requests for one cluster share their removals.
    pub removals: Vec<Kind>,
    /// Who asked, according to the journal.
    pub requested_by: Option<String>,
    /// How many deliveries there have been since the first that saw a hold, if the journal can tell. It includes that
    /// one, and not this one.
    pub deliveries_held: Option<u32>,
    /// What the sweep learned of the cluster on EKS.
    pub on_eks: Option<EksPast>,
    pub warnings: Vec<String>,
}

/// Whether it is worth trying a sweep again, and for how long. The function counts deliveries, and the command time.
#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    Never,
    /// A hold often clears by itself: targets fail their health checks, and Terraform detaches what it manages.
    /// An error that we do not know gets the same patience, so that a person hears of it within minutes.
    Briefly,
    UntilTheLimit,
}

impl Conclusion {
    pub fn retry(&self) -> Retry {
        match self.finding.ending {
            _ if self.is_forecast => Retry::Never,
            Ending::Waiting | Ending::Fault | Ending::NodesRemain => Retry::UntilTheLimit,
            Ending::Held | Ending::Rejected => Retry::Briefly,
            Ending::Clean | Ending::Superseded | Ending::Refused | Ending::Blocked => Retry::Never,
        }
    }
    /// Takes note that the journal could not be given the end of this delivery.
    ///
    /// A `clean` sweep would never come back to complete its record, so it is made to. Any other keeps its ending.
    pub fn note_unrecorded(&mut self, failure: Finding) {
        if self.finding.ending == Ending::Clean && !self.is_forecast {
            self.finding = Finding { reason: format!("{}, but {}", self.finding.reason, failure.reason), ..failure };
        } else if !self.finding.reason.contains(&failure.reason) && !self.warnings.contains(&failure.reason) {
            self.warnings.push(failure.reason);
        }
    }

    /// A mistyped entry keeps nothing, so the sender is told.
    pub fn warning_about(&self, keep: &[String]) -> Option<String> {
        let found = self.plan.names();
        let unmatched = keep.iter().filter(|entry| !found.contains(entry));
        let unmatched = few(unmatched.map(|entry| clip(entry, MAX_QUOTED_ENTRY_BYTES)), ", ");
        (self.has_scanned && !unmatched.is_empty())
            .then(|| format!("on the keep list, but not found among the cluster's resources: {unmatched}"))
    }
}

impl From<Finding> for Conclusion {
    fn from(finding: Finding) -> Self {
        Self {
            finding,
            is_forecast: false,
            was_objected_to: false,
            has_scanned: false,
            plan: Plan::default(),
            lingering: Vec::new(),
            unread: Vec::new(),
            removals: Vec::new(),
            requested_by: None,
            deliveries_held: None,
            on_eks: None,
            warnings: Vec::new(),
        }
    }
}

impl Severity {
    fn ending(self) -> Ending {
        match self {
            Self::Brief | Self::Passing | Self::Unconfirmed => Ending::Waiting,
            Self::Fault => Ending::Fault,
            Self::Rejected => Ending::Rejected,
            Self::Held => Ending::Held,
            Self::Blocked => Ending::Blocked,
        }
    }
}

impl Finding {
    pub fn of(obstacle: &Obstacle, subject: &str) -> Self {
        Self { ending: obstacle.severity.ending(), reason: format!("{subject} {}", obstacle.why) }
    }
}

impl Plan {
    fn stuck(&self) -> impl Iterator<Item = (&Item, &Obstacle)> {
        self.items().filter_map(|item| match &item.state {
            ItemState::Stuck(obstacle) => Some((item, obstacle)),
            _ => None,
        })
    }

    pub fn is_stuck(&self, severity: Severity) -> bool {
        self.stuck().any(|(_, obstacle)| obstacle.severity == severity)
    }

    fn obstacles(&self, least: Severity) -> Vec<Finding> {
        let stuck = self.stuck().filter(|(_, obstacle)| obstacle.severity >= least);
        let gravest_first = stuck.sorted_by_key(|(_, obstacle)| std::cmp::Reverse(obstacle.severity));
        gravest_first.map(|(item, obstacle)| Finding::of(obstacle, &item.label())).collect()
    }

    /// A finding for each resource that is listed and may be the cluster's, but whose tags AWS would not give.
    fn doubts(&self) -> impl Iterator<Item = Finding> {
        let of_unknown_owner = self.not_found.iter().filter(|(key, _)| self.get(key).is_none());
        of_unknown_owner.map(|(_, label)| Finding {
            ending: Ending::Waiting,
            reason: format!("{label} may be the cluster's, and {NOT_FOUND}"),
        })
    }

    /// The end of a real run. `interruption` is what stopped it early.
    pub fn conclude(&self, interruption: Option<Finding>) -> Finding {
        let mut findings = Vec::from_iter(interruption);
        let was_interrupted = !findings.is_empty();
        findings.extend(self.obstacles(Severity::Brief));
        let still_listed =
            few(self.items().filter(|item| item.state == ItemState::Deleting).map(|item| item.label()), ", ");
        if !still_listed.is_empty() {
            let reason = format!("removed, but AWS still lists {still_listed}");
            findings.push(Finding { ending: Ending::Waiting, reason });
        }
        findings.extend(self.doubts());
        let is_unexplained = |item: &&Item| match item.state {
            ItemState::Ready | ItemState::AwaitsListing => !was_interrupted,
            _ => item.is_pending() && findings.is_empty(),
        };
        let unfinished = few(self.items().filter(is_unexplained).map(|item| item.label()), ", ");
        if !unfinished.is_empty() {
            findings.push(Finding { ending: Ending::Waiting, reason: format!("still to remove: {unfinished}") });
        }
        let removed = self.items().filter(|item| item.state == ItemState::Removed);
        combine(findings).unwrap_or_else(|| self.summary("removed", removed))
    }

    /// What a real run would come to, if all that passes by itself did pass. `objections` would have stopped it.
    pub fn forecast(&self, mut objections: Vec<Finding>) -> Finding {
        // A refusal is final, so it outranks whatever might pass.
        objections.sort_by_key(|finding| !matches!(finding.ending, Ending::Refused | Ending::Superseded));
        if let Some(first) = objections.first() {
            return Finding {
                ending: first.ending,
                reason: objections.iter().map(|finding| &finding.reason).join("; "),
            };
        }
        let pending = self.items().filter(|item| item.is_pending());
        let undecided = self.stuck().filter(|(item, _)| self.undecided.contains(&item.key()));
        let undecided = undecided.map(|(item, obstacle)| Finding::of(obstacle, &item.label()));
        let findings = self.obstacles(Severity::Fault).into_iter().chain(self.doubts()).chain(undecided).collect();
        combine(findings).unwrap_or_else(|| self.summary("would remove", pending))
    }

    fn summary<'a>(&self, verb: &str, items: impl Iterator<Item = &'a Item>) -> Finding {
        let kinds = items.map(|item| item.kind.as_reported()).sorted().dedup_with_count();
        let reason = match kinds.map(|(count, kind)| counted(count, kind.noun())).join(", ") {
            list if !list.is_empty() => format!("{verb} {list}"),
            _ if self.items().next().is_some() || self.leftovers().next().is_some() => "nothing to remove".into(),
            _ => NOTHING_FOUND.into(),
        };
        let reason = match self.leftovers().count() {
            0 => reason,
            1 => format!("{reason}; 1 leftover stays"),
            count => format!("{reason}; {count} leftovers stay"),
        };
        let reason = match self.unread().count() {
            0 => reason,
            count => format!("{reason}; {} could not be read in full", counted(count, "kind")),
        };
        Finding { ending: Ending::Clean, reason }
    }
}

/// Waiting outranks blocked while anything can still progress.
fn combine(findings: Vec<Finding>) -> Option<Finding> {
    let ranking = [Ending::Fault, Ending::Waiting, Ending::Rejected, Ending::Held, Ending::Blocked];
    let ending = ranking.into_iter().find(|ending| findings.iter().any(|finding| finding.ending == *ending))?;
    Some(Finding { ending, reason: few(findings.iter().map(|finding| &finding.reason), "; ") })
}
