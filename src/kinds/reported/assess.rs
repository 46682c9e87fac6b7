//! Why each of these stays. Pure.

use crate::kinds::listed::{Details, Listed, report};
use crate::model::Kind;
use crate::model::claims::names_cluster;
use crate::model::kind::Family;
use crate::plan::{Draft, Sweep, SweepSpec};

pub struct Snapshot;
pub struct Address;
pub struct NatGateway;

impl Details for Snapshot {
    const FAMILY: Family = Family::Snapshot;
    const KIND: Kind = Kind::Snapshot;

    /// Asking for volumes takes our own expired snapshots, and never these.
    fn is_asked_for(_: &SweepSpec) -> bool {
        false
    }

    fn add_to(draft: &mut Draft, resources: &[&Listed<Self>]) {
        let why = "it may be a backup, and costs at most its price: if it is not needed, delete it yourself";
        report(draft, resources, why);
    }
}

impl Details for Address {
    const FAMILY: Family = Family::ElasticIp;
    const KIND: Kind = Kind::ElasticIp;

    fn is_worth_reading(sweep: &Sweep) -> bool {
        !sweep.may_remove(Self::KIND)
    }

    fn add_to(draft: &mut Draft, resources: &[&Listed<Self>]) {
        let why = "a DNS record or someone's allow list may name it: if none does, release it yourself";
        report(draft, resources, why);
    }
}

impl Details for NatGateway {
    const FAMILY: Family = Family::NatGateway;
    const KIND: Kind = Kind::NatGateway;

    fn is_worth_reading(sweep: &Sweep) -> bool {
        !sweep.may_remove(Self::KIND)
    }

    fn concerns(gateway: &Listed<Self>, sweep: &Sweep) -> bool {
        sweep.covers(gateway.vpc.as_ref()) && names_cluster(&gateway.tags, &sweep.cluster)
    }

    fn add_to(draft: &mut Draft, resources: &[&Listed<Self>]) {
        let why =
            "the cluster's installer made it, and other things may route through it: if none do, delete it yourself";
        report(draft, resources, why);
    }
}
