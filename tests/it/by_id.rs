//! `plan ID`, `clean ID` and the verdict.

use std::time::Duration;

use cluster_sweeper::sandbox::{Fault, Resource, Type};

use crate::support::*;

pub fn add_guarddutys_parts(rig: &Rig) -> [String; 2] {
    let group = rig.add(new(Type::Group).tag("GuardDutyManaged", "true"));
    let endpoint = rig.add(new(Type::Endpoint).tag("GuardDutyManaged", "true").using(&group));
    let interface =
        new(Type::Interface).under(&endpoint).using(&group).described(&format!("VPC Endpoint Interface {endpoint}"));
    rig.add(Resource { requester_managed: true, ..interface });
    [endpoint, group]
}

pub fn add_a_database(rig: &Rig) -> String {
    rig.add(Resource {
        requester_managed: true,
        ..new(Type::Interface).under("a database").described("RDSNetworkInterface")
    })
}

#[tokio::test(start_paused = true)]
async fn one_confirmation_frees_a_vpc_of_every_dead_cluster_and_of_nothing_else() {
    let rig = Rig::new();
    let second = rig.with(|account| account.add_cluster("d", VPC));
    rig.with(|account| account.add_cluster("c", OTHER_VPC));
    let node = rig.add(Resource::karpenter_node("d", VPC));
    rig.add(Resource::claimed_volume("d"));
    let [endpoint, group] = add_guarddutys_parts(&rig);
    let subnet = rig.add(new(Type::Subnet));

    assert_has(&said(&rig, &format!("plan {VPC}")).await, &["exit code 3", "Verdict after this plan", &endpoint]);
    assert_eq!(Screen::typing(&["no"]).run(&rig, &format!("clean {VPC}")).await, 3);
    assert!(rig.removed().is_empty());

    let transcript = Screen::typing(&["yes"]).transcript(&rig, &format!("clean '({VPC}).'")).await;
    assert_has(&transcript, &["exit code 0", "is held only by the network's own parts", &subnet]);
    assert_eq!(rig.removed(), &rig.leaks(&[], &[&node, &endpoint, &group]) | &second.leaks());
}

#[tokio::test(start_paused = true)]
async fn guarddutys_parts_go_with_no_cluster_at_hand_and_stay_for_anything_else_or_for_another_subject() {
    for (has_a_database, is_about_the_vpc) in [(false, true), (true, true), (false, false)] {
        let rig = Rig::new();
        said(&rig, "clean c --yes").await;
        let [endpoint, _] = add_guarddutys_parts(&rig);
        has_a_database.then(|| add_a_database(&rig));
        let subject = if is_about_the_vpc { VPC } else { &rig.c.node_group };
        let code = Screen::default().run(&rig, &format!("clean {subject} --yes")).await;
        assert_eq!(
            (code, rig.removed().contains(&endpoint)),
            (if has_a_database { 4 } else { 0 }, is_about_the_vpc && !has_a_database)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_groups_id_leads_only_to_the_cluster_that_holds_it() {
    let rig = Rig::new();
    rig.with(|account| account.add_cluster("d", VPC));
    assert_has(&said(&rig, &format!("clean {} --yes", rig.c.classic_group)).await, &["exit code 0", "has gone."]);
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn beside_a_live_cluster_only_a_name_whose_deletion_is_on_record_is_swept() {
    let live_clusters = [
        new(Type::Eks).named("blue").in_state("ACTIVE"),
        new(Type::Instance).in_state("running").cluster_tag("kops", "owned"),
        new(Type::Instance)
            .in_state("running")
            .cluster_tag("own", "shared")
            .tag("aws:cloudformation:stack-id", "nodes"),
    ];
    for live in live_clusters {
        let rig = Rig::new();
        rig.add(live);
        assert_has(
            &said(&rig, &format!("clean {VPC} --yes")).await,
            &["exit code 4", &format!("cluster-sweeper clean c --vpc {VPC}")],
        );
        assert!(rig.removed().is_empty());

        let deleted_at = rig.world().now() - Duration::from_hours(1);
        rig.with(|account| {
            account.history.add(&cluster_sweeper::sandbox::event_history::deletion_record("c", VPC, "", deleted_at))
        });
        said(&rig, &format!("clean {VPC} --yes")).await;
        assert_eq!(rig.removed(), rig.c.leaks());
    }
}

#[tokio::test(start_paused = true)]
async fn what_else_holds_it_is_named_and_fails_only_the_command_that_was_given_its_id() {
    let rig = Rig::new();
    let database = add_a_database(&rig);
    for (command, code) in
        [(format!("plan {VPC}"), 4), (format!("clean {VPC} --yes"), 4), (format!("clean c --vpc {VPC} --yes"), 0)]
    {
        assert_has(
            &said(&rig, &command).await,
            &[&format!("exit code {code}"), "is held by 1 resource", &database, "RDS"],
        );
    }
}

#[tokio::test(start_paused = true)]
async fn interfaces_that_aws_is_releasing_are_waited_for_within_the_timeout() {
    let rig = Rig::new();
    rig.with(|account| {
        account.linger = Duration::from_mins(5);
        let balancer = account.add(Resource::new(Type::Network, OTHER_VPC));
        account.delete(&balancer).unwrap();
        account.add(Resource::new(Type::Group, OTHER_VPC).named("default"));
    });
    assert_has(&said(&rig, &format!("clean {OTHER_VPC} --yes --timeout 1m")).await, &["exit code 6", "usually takes"]);
    assert_has(&said(&rig, &format!("clean {OTHER_VPC} --yes")).await, &["exit code 0", "is free."]);
}

#[tokio::test(start_paused = true)]
async fn the_verdict_sees_what_has_no_interface_and_only_what_holds_this_vpc() {
    let rig = Rig::new();
    let kinds = [
        Type::Subnet,
        Type::RouteTable,
        Type::NetworkAcl,
        Type::InternetGateway,
        Type::EgressOnlyGateway,
        Type::VpnGateway,
        Type::Peering,
    ];
    let mut holders = Vec::from(kinds.map(|kind| rig.add(new(kind))));
    holders.push(rig.add(Resource::new(Type::Peering, OTHER_VPC).under(VPC)));
    let mut others = Vec::from(kinds.map(|kind| rig.add(Resource::new(kind, OTHER_VPC))));
    others.extend([Type::RouteTable, Type::NetworkAcl].map(|kind| rig.add(new(kind).named("default"))));
    others
        .extend([rig.add(new(Type::VpnGateway).in_state("detached")), rig.add(new(Type::Peering).in_state("deleted"))]);
    let text = said(&rig, &format!("explain {VPC}")).await;
    assert!(holders.iter().all(|id| text.contains(id)) && !others.iter().any(|id| text.contains(id)), "{text}");

    let group = rig.add(new(Type::Group));
    rig.add(Resource::new(Type::GroupAssociation, OTHER_VPC).using(&group));
    assert_has(&said(&rig, &format!("clean {group} --yes")).await, &["exit code 4", OTHER_VPC]);
}

#[tokio::test(start_paused = true)]
async fn a_denied_read_is_never_taken_for_free() {
    let rig = Rig::new();
    rig.add(Resource::new(Type::Group, OTHER_VPC).named("default"));
    rig.world().fail("ec2:DescribeVpcPeering", Fault::Error("UnauthorizedOperation"), usize::MAX);
    let text = said(&rig, &format!("clean {OTHER_VPC} --yes")).await;
    assert_has(&text, &["may still be held", "Could not see any peering connection"]);

    let group = rig.add(new(Type::Group));
    rig.world().fail("ec2:DescribeSecurityGroupVpcAssociations", Fault::Error("UnauthorizedOperation"), usize::MAX);
    assert_has(&said(&rig, &format!("clean {group} --yes")).await, &["exit code 1", "may still be held"]);
}

#[tokio::test(start_paused = true)]
async fn another_accounts_interface_is_not_taken_for_one_that_aws_is_releasing() {
    for description in ["ELB net/theirs/0a1b", "Amazon EKS theirs"] {
        let rig = Rig::new();
        let interface = Resource::new(Type::Interface, OTHER_VPC).under("its user").described(description);
        rig.add(Resource { other_owner: Some("210987654321".into()), requester_managed: true, ..interface });
        rig.add(Resource::new(Type::Group, OTHER_VPC).named("default"));
        assert_has(&said(&rig, &format!("clean {OTHER_VPC} --yes")).await, &["exit code 4"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_id_that_is_not_there_says_where_it_was_looked_for() {
    let rig = Rig::new();
    for id in ["vpc-0000000f", "sg-0000000f", "subnet-0000000f", "eni-0000000f", "igw-0000000f"] {
        let text = said(&rig, &format!("clean {VPC} {id} --yes")).await;
        assert_has(&text, &["exit code 1", &format!("no {id} in us-east-1 of account 123456789012")]);
    }
    assert!(rig.removed().is_empty());
}
