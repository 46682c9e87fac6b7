use std::rc::Rc;

use super::assess::{Occupants, Part};
use crate::kinds::listed::Listed;
use crate::kinds::listed::fixture::*;
use crate::kinds::network::inventory::NetworkInterface;
use crate::model::Kind;
use crate::plan::ItemState;

const WATCHED: &str = "kept: the VPC still has";

fn part(kind: Kind, id: &str, occupants: Occupants) -> Listed<Part> {
    let details = Part { groups: vec!["sg".into()], is_being_deleted: false, occupants: Rc::new(occupants) };
    tagged(kind, id, "GuardDutyManaged=true", details).with(|it| it.vpc = Some("vpc-a".into()))
}

fn endpoint() -> Listed<Part> {
    part(Kind::VpcEndpoint, "vpce", Occupants::default())
}

fn group(interfaces: Vec<NetworkInterface>) -> Listed<Part> {
    part(Kind::GuardDutyGroup, "sg", Occupants { interfaces, ..Occupants::default() })
}

fn interface(description: &str, managed: bool, available: bool) -> NetworkInterface {
    NetworkInterface {
        id: "eni".into(),
        description: description.into(),
        managed,
        available,
        ..NetworkInterface::default()
    }
}

fn asking() -> Fixture {
    Fixture::asking_for("guardduty")
}

#[test]
fn only_guarddutys_own_in_the_requests_vpc_count() {
    assert_eq!(asking().outcome([endpoint()]), READY);
    assert_eq!(asking().outcome([endpoint().with(|it| it.vpc = Some("vpc-b".into()))]), ABSENT);
    assert_eq!(asking().outcome([endpoint().with(|it| it.tags = tags("GuardDutyManaged=false"))]), ABSENT);
    let unread = |mut fixture: Fixture| {
        fixture.sweep.vpc = None;
        fixture.plan([endpoint()]).unread().count()
    };
    assert_eq!([unread(asking()), unread(Fixture::asking_for(""))], [1, 0]);
}

#[test]
fn a_cluster_or_an_instance_that_stays_keeps_them() {
    let with_a_cluster = Occupants { eks_clusters: vec!["live".into()], ..Occupants::default() };
    assert_starts(asking().outcome([part(Kind::VpcEndpoint, "vpce", with_a_cluster)]), WATCHED);
    for (node, state, outcome) in [
        ("i-1", ItemState::Ready, QUEUED),
        ("i-1", ItemState::Removed, READY),
        ("i-1", kept(), WATCHED),
        ("i-2", ItemState::Removed, WATCHED),
    ] {
        let with_a_node = Occupants { instances: vec!["i-1".into()], ..Occupants::default() };
        let fixture = asking().with(Kind::Instance, node, state);
        assert_starts(fixture.outcome([part(Kind::VpcEndpoint, "vpce", with_a_node)]), outcome);
    }
}

#[test]
fn an_interface_keeps_them_unless_it_has_no_workload() {
    for (interface, outcome) in [
        (interface("a server", false, false), WATCHED),
        (interface("a database", true, true), WATCHED),
        (NetworkInterface { interface_type: "nat_gateway".into(), ..interface("", false, false) }, READY),
        (interface("Interface for NAT Gateway nat-1", true, false), READY),
        (interface("Interface for NAT Gateway nat-1", false, false), WATCHED),
        (interface("ELB gone", true, true), READY),
        (interface("ELB serving", true, false), WATCHED),
        (interface("ELB forged", false, true), WATCHED),
        (interface("Amazon EKS c", false, false), READY),
        (interface("Amazon EKS other", false, false), WATCHED),
    ] {
        assert_starts(asking().outcome([group(vec![interface])]), outcome);
    }
}

#[test]
fn an_interface_follows_what_it_belongs_to() {
    let of_a_node = NetworkInterface { instance: Some("i-1".into()), ..interface("", false, false) };
    for (kind, id, interface, outcome) in [
        (Kind::NetworkInterface, "eni", interface("", false, true), READY),
        (Kind::Instance, "i-1", of_a_node, READY),
        (Kind::ClassicLoadBalancer, "web", interface("ELB web", true, false), READY),
        (Kind::ClassicLoadBalancer, "other", interface("ELB web", true, false), WATCHED),
        (Kind::TargetGroup, "web", interface("ELB web", true, false), WATCHED),
    ] {
        assert_starts(asking().with(kind, id, ItemState::Removed).outcome([group(vec![interface])]), outcome);
    }
}

#[test]
fn they_wait_as_long_as_a_balancer_that_is_to_go() {
    let fixture = asking().with(Kind::ClassicLoadBalancer, "web", held());
    assert_starts(
        fixture.outcome([group(vec![interface("ELB web", true, false)])]),
        "cannot go now: it stays as long as",
    );
}

#[test]
fn the_group_follows_the_endpoints_that_use_it() {
    let mut deleting = endpoint();
    deleting.details.is_being_deleted = true;
    assert_starts(asking().outcome([group(vec![]), deleting]), "cannot go now: it stays as long as");
    let marked = endpoint().with(|it| it.tags = tags("GuardDutyManaged=true cluster-sweeper/keep="));
    assert_starts(asking().outcome([group(vec![]), marked]), "kept: the kept");

    let in_use = || {
        group(vec![NetworkInterface {
            groups: vec!["sg".into()],
            ..interface("VPC Endpoint Interface vpce", true, false)
        }])
    };
    assert_eq!(asking().outcome([in_use()]), "kept: endpoint vpce uses it");
    let mut fixture = asking();
    fixture.earlier = fixture.plan([endpoint()]);
    assert_eq!(fixture.outcome([in_use()]), "cannot go now: it waits for AWS to release interface eni");
}

#[test]
fn a_group_that_the_network_family_has_is_not_planned_twice() {
    assert_eq!(asking().with(Kind::SecurityGroup, "sg", kept()).plan([group(vec![])]).items().count(), 1);
}
