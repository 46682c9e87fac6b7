//! When a request must change nothing, or stop changing things.

use std::time::Duration;

use cluster_sweeper::sandbox::{Account, Fault, Resource, Type};
use jiff::SignedDuration;
use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn each_guard_refuses_and_a_dry_run_says_so() {
    type Arrange = fn(Rig) -> Rig;
    let cases: [(Arrange, &str); 5] = [
        (|rig| rig.set("SWEEPER_PROTECTED_CLUSTERS", "prod-*, c"), "protected"),
        (|rig| rig.set("SWEEPER_CLUSTERS", "ci-*"), "SWEEPER_CLUSTERS"),
        (|rig| rig.set("SWEEPER_MAX_DELETIONS", "6"), "7 resources"),
        (|rig| (rig.add(new(Type::Eks).named("c").in_state("FAILED")), rig).1, "FAILED"),
        (
            |rig| {
                (
                    rig.add(Resource { hidden: true, ..new(Type::Instance).in_state("stopped").cluster_tag("c", "1") }),
                    rig,
                )
                    .1
            },
            "i-0",
        ),
    ];
    for (arrange, naming) in cases {
        let rig = arrange(Rig::new());
        assert_ends(&rig.sweep_c().await, "refused", naming);
        assert_eq!(rig.letters()[0].attributes["retry"], "false");
        let dry_run = rig.sweep(request(json!({ "dryRun": true }))).await;
        assert_ends(&dry_run, "reported", naming);
        assert_eq!((&dry_run["matched"], rig.removed().len()), (&json!(8), 0));
    }
}

#[tokio::test(start_paused = true)]
async fn requests_swept_together_are_judged_by_their_own_times() {
    let rig = Rig::new();
    let old = rig.stack.send(request(json!({ "requestedAt": "2020-01-01T00:00:00Z" })));
    assert_ends(&rig.sweep_c().await, "clean", "removed");
    assert_ends(&rig.reports_of(&old)[0], "refused", "over an hour after the request");
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_proof_or_health_is_no_licence() {
    for (call, naming) in
        [("eks:", "eks:DescribeCluster"), ("DescribeInstances", "ec2:DescribeInstances"), ("Health", "Health")]
    {
        for (code, status) in [("AccessDenied", "blocked"), ("InternalError", "exhausted")] {
            let rig = Rig::new();
            rig.world().fail(call, Fault::Error(code), usize::MAX);
            assert_ends(&rig.sweep_c().await, status, naming);
            assert!(rig.removed().is_empty());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_created_again_stops_the_sweep_at_the_next_listing() {
    for (call, removed) in [("elb:DescribeTags", 0), ("elbv2:DeleteTargetGroup", 5)] {
        let rig = Rig::new();
        let created = rig.world().now() + SignedDuration::from_secs(1);
        rig.world().before(call, move |account| {
            _ = account.add(Resource { created, ..new(Type::Eks).named("c").in_state("CREATING") })
        });
        assert_ends(&rig.sweep_c().await, "superseded", "was created at");
        assert_eq!((rig.removed().len(), rig.letters().len()), (removed, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn no_change_is_made_on_a_proof_over_thirty_seconds_old() {
    let rig = Rig::new().set("SWEEPER_API_BUDGET_PERCENT", "5");
    (0..30).for_each(|_| _ = rig.add(new(Type::Classic).of_service("c")));
    rig.sweep_c().await;
    let mut proved = None;
    for call in &rig.world().calls {
        match &*call.name {
            "eks:DescribeCluster" => proved = Some(call.at),
            name if name.contains(":Delete") => assert!(call.at - proved.unwrap() <= Duration::from_secs(30)),
            _ => {}
        }
    }
    assert_eq!(rig.removed().len(), 39);
}

#[tokio::test(start_paused = true)]
async fn what_changes_while_a_step_stands_in_line_is_noticed() {
    let rig = Rig::new();
    for cluster in (0..40).map(|number| format!("earlier-{number}")) {
        (0..2).for_each(|_| _ = rig.add(new(Type::Network).of_service(&cluster)));
        rig.add(new(Type::Classic).of_service(&cluster));
        rig.stack.send(request(json!({ "cluster": cluster, "requestedAt": "2025-01-01T00:00:00Z" })));
    }
    let c = rig.c.clone();
    rig.world().before("elbv2:DeleteLoadBalancer", move |account: &mut Account| {
        account.edit(&c.classic).tags.insert("cluster-sweeper/keep".into(), "".into());
        account.add(Resource { health: vec!["healthy".into()], ..new(Type::TargetGroup).under(&c.application) });
    });
    assert_ends(&rig.sweep_c().await, "blocked", "healthy target");
    let of_c: Vec<String> = rig.removed().intersection(&rig.c.leaks()).cloned().collect();
    assert_eq!(of_c, [&*rig.c.network, &rig.c.network_targets]);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_gains_a_user_or_the_keep_tag_meanwhile_keeps_its_rules() {
    let rig = Rig::new();
    let c = rig.c.clone();
    rig.add(new(Type::Interface).of_the_cni("c"));
    rig.world().before("ec2:DeleteNetworkInterface", move |account| {
        account.add(new(Type::Interface).under("a database").using(&c.classic_group));
        account.edit(&c.application_group).tags.insert("cluster-sweeper/keep".into(), "".into());
    });
    assert_ends(&rig.sweep_c().await, "blocked", &rig.c.classic_group);
    assert_eq!(rig.count(":Revoke"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_lost_answer_does_not_delete_the_next_balancer_of_that_name() {
    let rig = Rig::new();
    let (name, created) = (rig.c.classic.clone(), rig.world().now());
    rig.world().hook(move |_, world| {
        if world.home().get(&name).is_none() {
            world.home().add(Resource { created, ..new(Type::Classic).named(&name).of_service("other") });
        }
        None
    });
    rig.world().fail("elb:DeleteLoadBalancer", Fault::LostAnswer, 1);
    assert_ends(&rig.sweep_c().await, "clean", "removed");
    assert_eq!(rig.count("elb:DeleteLoadBalancer"), 1);
}

#[tokio::test(start_paused = true)]
async fn tags_that_grow_old_while_a_health_check_hangs_are_read_again() {
    let rig = Rig::new();
    let classic = rig.c.classic.clone();
    rig.world().before("DescribeInstanceHealth", move |account| {
        account.edit(&classic).tags.insert("cluster-sweeper/keep".into(), "".into());
    });
    rig.world().fail("DescribeInstanceHealth", Fault::Hang, 3);
    assert_ends(&rig.sweep_c().await, "clean", "removed 2 load balancers");
}
