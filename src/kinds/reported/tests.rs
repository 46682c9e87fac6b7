use super::assess::{Address, NatGateway, Snapshot};
use crate::kinds::listed::Details;
use crate::kinds::listed::fixture::*;
use crate::model::Kind;

#[test]
fn each_is_a_leftover_whatever_is_asked_for() {
    let fixture = Fixture::asking_for("volume");
    assert!(!Snapshot::is_asked_for(&fixture.sweep));
    assert_starts(fixture.outcome([tagged(Kind::Snapshot, "id", OWNED, Snapshot)]), "leftover: it may be a backup");
    assert_starts(fixture.outcome([tagged(Kind::ElasticIp, "id", OWNED, Address)]), "leftover: a DNS record");
    assert_eq!(fixture.outcome([tagged(Kind::ElasticIp, "id", "kubernetes.io/cluster/c=shared", Address)]), ABSENT);
}

#[test]
fn a_nat_gateway_counts_only_in_the_clusters_vpc() {
    let in_vpc = |vpc: &str| tagged(Kind::NatGateway, "id", OWNED, NatGateway).with(|it| it.vpc = Some(vpc.into()));
    assert_starts(Fixture::asking_for("").outcome([in_vpc("vpc-a")]), "leftover: the cluster's installer");
    assert_eq!(Fixture::asking_for("").outcome([in_vpc("vpc-b")]), ABSENT);
}
