//! What goes and what stays when AWS behaves.

use std::time::Duration;

use cluster_sweeper::sandbox::{Environment, Resource, Stack, Type};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn removes_one_cluster_and_nothing_else_in_one_delivery() {
    let rig = Rig::new();
    rig.with(|account| {
        account.add_cluster("c1", VPC);
        account.add_cluster("c", OTHER_VPC);
        (account.linger, account.target_group_lag) = (Duration::from_secs(30), Duration::from_secs(15));
    });
    let report = rig.sweep(request(json!({ "id": "job-7" }))).await;
    assert_eq!((rig.statuses(), rig.removed()), (vec!["clean".into()], rig.c.leaks()));
    insta::assert_snapshot!(format!("{report:#}"));
}

#[tokio::test(start_paused = true)]
async fn lesson_tags_are_read_twenty_at_a_time_for_21_and_for_401_load_balancers() {
    for (count, pages, tag_calls) in [(21, 1, 2), (401, 2, 21)] {
        let sandbox = cluster_sweeper::sandbox::Sandbox::paused();
        let add = |kind, owner| sandbox.with(|account| account.add(new(kind).of_service(owner)));
        (1..count).for_each(|_| _ = [add(Type::Classic, "other"), add(Type::Network, "other")]);
        let last = [add(Type::Classic, "c"), add(Type::Network, "c")];
        let stack = Stack::new(&sandbox);
        stack.send(request(Value::Null));
        stack.drain().await;
        assert_eq!(sandbox.with(|account| account.removed()), last.into());
        for api in ["elb", "elbv2"] {
            assert_eq!(sandbox.world().count(&format!("{api}:DescribeTags")), tag_calls);
            assert_eq!(sandbox.world().count(&format!("{api}:DescribeLoadBalancers")), pages + 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn lesson_a_revoke_by_rule_id_leaves_the_rules_neighbours_alone() {
    let rig = Rig::new();
    let (holder, other) = (rig.add(new(Type::Group).named("default")), rig.add(new(Type::Group)));
    let rule = |source: &str, egress| rig.add(Resource { egress, ..new(Type::Rule).under(&holder).using(source) });
    let in_the_way = [rule(&rig.c.classic_group, false), rule(&rig.c.classic_group, true)];
    let neighbours = [rule(&other, false), rule(&other, true), rig.with(|a| a.allow_addresses(&holder, 443, ""))];
    rig.sweep_c().await;
    assert_eq!(rig.removed(), rig.leaks(&[], &in_the_way.each_ref()));
    assert!(rig.with(|account| neighbours.iter().all(|id| account.get(id).is_some())));
    let logged = |id: &String| {
        rig.stack
            .log
            .borrow()
            .iter()
            .any(|line| line.contains("revoking") && line.contains(id) && line.contains("fromPort"))
    };
    assert!(in_the_way.iter().all(logged));
}

#[tokio::test(start_paused = true)]
async fn report_mode_changes_nothing_whatever_the_request_says() {
    let rig = Rig::new().set("SWEEPER_MODE", "report");
    let report = rig.sweep(request(json!({ "dryRun": false, "taskToken": "t" }))).await;
    assert_ends(&report, "reported", "would remove 1 classic load balancer, 2 load balancers");
    assert_eq!(rig.count(":Delete") + rig.count(":Revoke"), 0);
    assert_eq!(rig.world().tasks["t"]["error"], "ClusterSweeper.reported");
}

#[tokio::test(start_paused = true)]
async fn comes_back_for_interfaces_that_outlast_the_wait() {
    let rig = Rig::new();
    rig.with(|account| account.linger = Duration::from_secs(100));
    rig.sweep_c().await;
    assert_eq!((rig.statuses(), rig.replies()), (vec!["waiting".into(), "clean".into()], vec!["clean".into()]));
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn names_lingering_interfaces_that_hold_no_group_and_is_clean_all_the_same() {
    let rig = Rig::new();
    rig.with(|account| account.edit(&rig.c.network).linger = Some(Duration::from_hours(1)));
    let started = tokio::time::Instant::now();
    let report = rig.sweep_c().await;
    let interface = rig.with(|account| account.children(&rig.c.network, Type::Interface)[0].id.clone());
    assert_eq!((&report["status"], &report["lingeringInterfaces"]), (&json!("clean"), &json!([interface])));
    assert!(started.elapsed() > Duration::from_secs(60));
}

#[tokio::test(start_paused = true)]
async fn a_balancer_that_cannot_be_deleted_keeps_working_and_the_rest_goes() {
    type Change = fn(&mut Resource);
    let cases: [(Change, &str); 2] =
        [(|b| b.protected = true, "deletion protection"), (|b| b.endpoint_service = true, "vpce-svc-")];
    for (change, naming) in cases {
        let rig = Rig::new();
        rig.with(|account| change(account.edit(&rig.c.application)));
        let forecast = rig.sweep(request(json!({ "dryRun": true }))).await;
        assert_ends(&forecast, "reported", naming);
        assert_ends(&rig.sweep_c().await, "blocked", naming);
        assert_eq!((&forecast["forecast"], rig.removed()), (&json!("blocked"), rig.leaks(&rig.application(), &[])));
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_that_may_be_serving_holds_its_balancer_for_three_deliveries() {
    for state in ["healthy", "unavailable"] {
        let rig = Rig::new();
        rig.add(Resource { health: vec![state.into()], vpc: None, ..new(Type::TargetGroup).under(&rig.c.application) });
        assert_ends(&rig.sweep_c().await, "blocked", "c-web");
        assert_eq!(rig.statuses(), ["waiting", "waiting", "waiting", "blocked"]);
        assert_eq!(rig.removed(), rig.leaks(&rig.application(), &[]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_hidden_interface_keeps_a_groups_rules() {
    let rig = Rig::new();
    let user =
        rig.add(Resource { hidden: true, ..new(Type::Interface).under("a database").using(&rig.c.classic_group) });
    assert_ends(&rig.sweep_c().await, "blocked", &user);
    assert_eq!(rig.removed(), rig.leaks(&[&rig.c.classic_group, &rig.c.rules[0]], &[]));
}

#[tokio::test(start_paused = true)]
async fn a_keep_list_binds_the_whole_batch_and_a_stray_entry_earns_a_warning() {
    let rig = Rig::new();
    let keeper = rig
        .stack
        .send(request(json!({ "dryRun": true, "scope": "controllers", "keep": [rig.c.application, "c-wbe"] })));
    rig.stack.send(request(json!({ "vpcId": null })));
    rig.sweep_c().await;
    assert_eq!(rig.removed(), rig.leaks(&rig.application(), &[]));
    assert_eq!(
        (rig.replies(), rig.count("elb:DeleteLoadBalancer")),
        (vec!["reported".into(), "clean".into(), "clean".into()], 1)
    );
    assert!(rig.reports_of(&keeper)[0]["warnings"][0].as_str().unwrap().ends_with(": c-wbe"));
}

#[tokio::test(start_paused = true)]
async fn closes_a_deleted_balancers_ports_even_in_an_untagged_group() {
    let rig = Rig::new().set("SWEEPER_WAIT_SECONDS", "0");
    rig.with(|account| account.linger = Duration::from_secs(15));
    let nodes = rig.add(new(Type::Group));
    let port = |holder, name| rig.with(|a| a.allow_addresses(holder, 31000, &format!("kubernetes.io/rule/nlb/{name}")));
    let open =
        [port(&nodes, "client=c-grpc"), port(&nodes, "health=c-grpc"), port(&rig.c.node_group, "client=long-gone")];
    rig.add(Resource::new(Type::Network, OTHER_VPC).named("alive"));
    _ = [port(&nodes, "client=a-strangers"), port(&nodes, "mtu"), port(&rig.c.node_group, "client=alive")];
    // One stale id fails the call that names both.
    let stale = open[1].clone();
    rig.world().before("ec2:Revoke", move |account| account.vanish(&stale));
    rig.sweep_c().await;
    assert_eq!(rig.removed(), rig.leaks(&[], &[&open[0], &open[2]]));
}

#[tokio::test(start_paused = true)]
async fn a_neighbours_new_balancer_keeps_the_port_that_it_has_just_opened() {
    let rig = Rig::new();
    let nodes = rig.c.node_group.clone();
    rig.world().before("ec2:DeleteSecurityGroup", move |account| {
        account.add(new(Type::Network).named("fresh").of_service("other"));
        account.allow_addresses(&nodes, 31000, "kubernetes.io/rule/nlb/client=fresh");
    });
    rig.sweep_c().await;
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn a_warm_function_finds_what_was_tagged_late_or_named_again() {
    let (rig, mut warm) = (Rig::new(), Environment::default());
    let (untagged, moved) = (rig.add(new(Type::Network)), rig.add(new(Type::Network).of_service("other")));
    let reused = rig.add(new(Type::Classic).of_service("other"));
    let mut sweep = async |cluster| {
        rig.stack.send(request(json!({ "cluster": cluster })));
        rig.stack.deliver(&mut warm).await;
    };
    sweep("c").await;
    let created = rig.world().now();
    rig.with(|account| {
        account.vanish(&reused);
        account.add(Resource { created, ..new(Type::Classic).named(&reused).of_service("d") });
        [&untagged, &moved].iter().for_each(|id| account.edit(id).tags = new(Type::Network).of_service("d").tags);
    });
    sweep("d").await;
    assert_eq!(rig.removed(), rig.leaks(&[], &[&untagged, &reused, &moved]));
}
