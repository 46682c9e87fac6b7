//! How recent the evidence must be for a change. This is the only place that decides it.
//!
//! Reading and deleting are separate calls, and the account can change between them. A change therefore rests on two
//! things, each of which carries the time at which it was read:
//!
//! - **Evidence** about the resource: its tags, what uses it, its targets' health. Someone may add the keep tag or
//!   start using the resource at any moment, so evidence lasts for a minute.
//! - **A proof** that the cluster has gone. A cluster of the same name may be created at any moment, so a proof lasts
//!   for half a minute. It must also be *newer* than the read that found the resource. Were it older, a successor
//!   created between the two could own the resource, and the proof would know nothing of it.
//!
//! A wave reads the slowest things first, then the rest of its evidence, and its proof last. It renews whatever is
//! past its time of renewal, which leaves the rest of each lifetime for waiting on the rate limits. If that wait
//! takes longer, the call is not made: every `Change` has a last moment at which it may be sent.

use std::time::Duration;

use tokio::time::Instant;

use super::Item;
use super::liveness::Gone;
use crate::model::kind::Phase;

const EVIDENCE_RENEWAL: Duration = Duration::from_secs(30);
const EVIDENCE_LIFETIME: Duration = Duration::from_secs(60);
const PROOF_RENEWAL: Duration = Duration::from_secs(10);
const PROOF_LIFETIME: Duration = Duration::from_secs(30);

/// A value, and when the read that gave it began.
#[derive(Clone, Debug)]
pub struct Seen<T> {
    pub value: T,
    pub at: Instant,
}

/// When the things were read on which the plan for one resource rests.
#[derive(Clone, Copy, Debug)]
pub struct ReadTimes {
    /// When the oldest of those reads began.
    pub read_at: Instant,
    /// When the last read ended that could have brought a resource into the plan.
    pub found_at: Instant,
}

impl ReadTimes {
    /// The times for something that rests on both.
    pub fn and(self, other: Self) -> Self {
        Self { read_at: self.read_at.min(other.read_at), found_at: self.found_at.max(other.found_at) }
    }
}

/// Evidence that was read before this has to be read again before a wave starts on it.
pub fn oldest_usable_evidence(now: Instant) -> Instant {
    now.checked_sub(EVIDENCE_RENEWAL).unwrap_or(now)
}

/// A proof that began before this has to be renewed before a wave starts on `evidence`.
pub fn oldest_usable_proof(evidence: &ReadTimes, now: Instant) -> Instant {
    now.checked_sub(PROOF_RENEWAL).unwrap_or(now).max(evidence.found_at)
}

/// One call that removes something. There is no other way to get one than `justified_by`.
#[derive(Debug)]
pub struct Change {
    items: Vec<Item>,
    not_after: Instant,
}

/// Why a change may not be made now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stale {
    #[error("what was read of it grew too old before the call could be made")]
    Evidence,
    #[error("the proof that the cluster has gone grew too old before the call could be made")]
    Proof,
    #[error("the proof that the cluster has gone is older than the listing")]
    ProofBeforeListing,
    #[error("the proof that the cluster has gone does not cover its whole extent")]
    ProofTooNarrow,
    #[error("the cluster still has nodes")]
    NodesRemain,
}

impl Change {
    /// `items` are those of one call, and there is at least one.
    pub fn justified_by(
        items: Vec<Item>,
        evidence: &ReadTimes,
        proof: &Seen<Gone>,
        now: Instant,
    ) -> Result<Self, Stale> {
        let (evidence_ends, proof_ends) = (evidence.read_at + EVIDENCE_LIFETIME, proof.at + PROOF_LIFETIME);
        if items.iter().any(|item| item.kind.spec().extent > proof.value.extent()) {
            Err(Stale::ProofTooNarrow)
        } else if proof.value.has_stranded_nodes() && items.iter().any(|item| item.kind.spec().phase != Phase::Nodes) {
            Err(Stale::NodesRemain)
        } else if proof.at < evidence.found_at {
            Err(Stale::ProofBeforeListing)
        } else if now >= proof_ends {
            Err(Stale::Proof)
        } else if now >= evidence_ends {
            Err(Stale::Evidence)
        } else {
            Ok(Self { items, not_after: evidence_ends.min(proof_ends) })
        }
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The first of the items, which stands for them all.
    pub fn item(&self) -> &Item {
        &self.items[0]
    }

    /// No attempt at the call may start later than this.
    pub fn not_after(&self) -> Instant {
        self.not_after
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::Instance;
    use crate::model::{Kind, Resource};
    use crate::plan::liveness::Liveness;
    use crate::plan::{Sweep, SweepSpec};

    /// All times are in seconds. Returns the change's last moment.
    fn justify(read_at: u64, found_at: u64, proved_at: u64, now: u64) -> Result<u64, Stale> {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let silence = Liveness { eks: Ok(None), instances: Ok(Vec::new()), signs_of_sleep: Ok(Vec::new()) };
        let gone = silence.prove_gone(&Sweep::default()).unwrap();
        let item = Item::new(Resource::new(Kind::all().next().unwrap(), "id"), String::new());
        let evidence = ReadTimes { read_at: at(read_at), found_at: at(found_at) };
        let change = Change::justified_by(vec![item], &evidence, &Seen { value: gone, at: at(proved_at) }, at(now))?;
        Ok((change.not_after() - start).as_secs())
    }

    #[test]
    fn a_change_ends_with_the_first_of_its_evidence_and_its_proof() {
        assert_eq!(justify(0, 1, 1, 2), Ok(31));
        assert_eq!(justify(0, 1, 50, 59), Ok(60));
        assert_eq!(justify(0, 1, 50, 60), Err(Stale::Evidence));
        assert_eq!(justify(0, 1, 1, 30), Ok(31));
        assert_eq!(justify(0, 1, 1, 31), Err(Stale::Proof));
    }

    #[test]
    fn a_proof_from_before_the_listing_justifies_nothing() {
        assert_eq!(justify(0, 5, 4, 6), Err(Stale::ProofBeforeListing));
    }

    #[test]
    fn a_proof_justifies_only_the_kinds_that_it_covers() {
        let node = |vpc: &str, tags: &[(&str, &str)]| Instance {
            vpc: Some(vpc.into()),
            state: "running".into(),
            tags: tags.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(),
            launched: Some(Default::default()),
            ..Instance::default()
        };
        let owned = ("kubernetes.io/cluster/c", "owned");
        let namesakes = node("vpc-b", &[owned]);
        let orphaned = node("vpc-a", &[owned, ("karpenter.sh/nodepool", "p"), ("aws:eks:cluster-name", "c")]);
        let sweep = Sweep::from(SweepSpec { cluster: "c".into(), vpc: Some("vpc-a".into()), ..SweepSpec::default() });
        for (instance, kind, expected) in [
            (None, Kind::Volume, Ok(1)),
            (None, Kind::LoadBalancer, Ok(1)),
            (Some(&namesakes), Kind::LoadBalancer, Ok(1)),
            (Some(&namesakes), Kind::Volume, Err(Stale::ProofTooNarrow)),
            (Some(&orphaned), Kind::Instance, Ok(1)),
            (Some(&orphaned), Kind::LoadBalancer, Err(Stale::NodesRemain)),
        ] {
            let liveness = Liveness {
                eks: Ok(None),
                instances: Ok(Vec::from_iter(instance.cloned())),
                signs_of_sleep: Ok(Vec::new()),
            };
            let now = Instant::now();
            let proof = Seen { value: liveness.prove_gone(&sweep).unwrap(), at: now };
            let item = Item::new(Resource::new(kind, "id"), String::new());
            let change = Change::justified_by(vec![item], &ReadTimes { read_at: now, found_at: now }, &proof, now);
            assert_eq!(change.map(|change| change.items().len()), expected, "{kind:?} beside {instance:?}");
        }
    }

    #[test]
    fn renewal_leaves_time_for_the_rate_limits() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let found = |seconds| ReadTimes { read_at: start, found_at: at(seconds) };
        assert_eq!(oldest_usable_evidence(at(100)), at(70));
        assert_eq!([0, 95].map(|seconds| oldest_usable_proof(&found(seconds), at(100))), [at(90), at(95)]);
    }
}
