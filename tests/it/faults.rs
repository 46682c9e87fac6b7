//! AWS misbehaves, or changes under us.

use std::time::Duration;

use cluster_sweeper::sandbox::{Fault, REQUESTS, Resource, Type};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn any_fault_at_any_one_call_is_harmless() {
    let calls = {
        let rig = Rig::new();
        rig.sweep_c().await;
        rig.count("")
    };
    for (number, fault) in
        itertools::iproduct!(1..=calls, [Fault::Crash { after_effect: true }, Fault::LostAnswer, Fault::Panic])
            .step_by(stride())
    {
        let rig = Rig::new();
        rig.world().hook(move |_, world| (world.calls.len() == number).then_some(fault));
        rig.sweep_c().await;
        assert_eq!((rig.removed(), rig.letters().len()), (rig.c.leaks(), 0), "{fault:?} at call {number}");
        assert!(
            !rig.replies().is_empty() && rig.replies().iter().all(|status| status == "clean"),
            "{fault:?} at call {number}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_one_requests_work_fails_that_message_alone() {
    let rig = Rig::new();
    let other = rig.with(|account| account.add_cluster("d", VPC));
    let poisoned = rig.c.network.clone();
    rig.world().hook(move |call, _| call.removes().contains(&&*poisoned).then_some(Fault::Panic));
    let failing = rig.stack.send(request(Value::Null));
    rig.stack.send(request(json!({ "cluster": "d" })));
    rig.deliver_once().await;
    assert_eq!(rig.world().queue(REQUESTS).iter().map(|message| &*message.id).collect::<Vec<_>>(), [failing]);
    assert!(rig.removed().is_superset(&other.leaks()));
}

#[tokio::test(start_paused = true)]
async fn answers_in_time_when_every_call_hangs() {
    let mut rig = Rig::new();
    rig.stack.timeout = Duration::from_secs(6);
    rig.world().fail("", Fault::Hang, usize::MAX);
    rig.stack.send(request(Value::Null));
    rig.stack.send("not json");
    rig.deliver_once().await;
    assert_eq!(rig.world().queue(REQUESTS).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_failed_scan_is_never_an_empty_one() {
    for call in [
        "DescribeLoadBalancers",
        "DescribeTargetGroups",
        "DescribeTags",
        "DescribeSecurityGroups",
        "DescribeSecurityGroupRules",
        "DescribeNetworkInterfaces",
    ] {
        let rig = Rig::new();
        rig.world().fail(call, Fault::Error("UnauthorizedOperation"), usize::MAX);
        assert_ends(&rig.sweep_c().await, "blocked", call);
        assert_ends(&rig.sweep(request(json!({ "dryRun": true }))).await, "blocked", call);
        assert!(rig.removed().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_deletion_does_not_stop_unrelated_steps() {
    let rig = Rig::new();
    rig.world().fail("DeleteTargetGroup", Fault::Error("AccessDenied"), usize::MAX);
    assert_ends(&rig.sweep_c().await, "blocked", "elasticloadbalancing:DeleteTargetGroup was denied");
    assert_eq!(rig.removed(), rig.leaks(&[&rig.c.application_targets, &rig.c.network_targets], &[]));
}

#[tokio::test(start_paused = true)]
async fn a_vanished_balancer_does_not_hide_the_rest_of_its_chunk_even_if_listings_lag() {
    for lag in [0, 20] {
        let rig = Rig::new();
        let vanishing = [Type::Classic, Type::Network].map(|kind| rig.add(new(kind)));
        rig.with(|account| {
            account.add_neighbours(30, VPC);
            account.read_lag = Duration::from_secs(lag);
        });
        rig.world().before("DescribeTags", move |account| vanishing.iter().for_each(|id| account.vanish(id)));
        rig.sweep_c().await;
        assert_eq!((rig.statuses(), rig.removed()), (vec!["clean".into()], rig.c.leaks()));
    }
}

#[tokio::test(start_paused = true)]
async fn balancers_that_arrive_or_are_tagged_during_the_sweep_go_too() {
    let rig = Rig::new();
    let created = rig.world().now();
    let newborn = rig.add(Resource { created, ..new(Type::Network) });
    rig.world().before("ec2:DeleteSecurityGroup", move |account| {
        account.edit(&newborn).tags = new(Type::Network).of_service("c").tags;
        account.add(new(Type::Classic).of_service("c"));
    });
    assert_ends(&rig.sweep_c().await, "clean", "removed 2 classic load balancers, 3 load balancers");
}

#[tokio::test(start_paused = true)]
async fn an_error_that_we_do_not_know_reaches_a_person_at_the_fourth_delivery() {
    for call in ["eks:", "DescribeTags", "DescribeTargetHealth", "DeleteSecurityGroup"] {
        let rig = Rig::new().set("SWEEPER_MAX_RECEIVES", "60");
        rig.world().fail(call, Fault::Error("SomethingNew"), usize::MAX);
        assert_ends(&rig.sweep_c().await, "blocked", "SomethingNew");
        assert_eq!(rig.statuses(), ["waiting", "waiting", "waiting", "blocked"], "{call}");
    }
}

#[tokio::test(start_paused = true)]
async fn in_use_is_tried_again_within_the_delivery() {
    for (call, code) in [("elbv2:DeleteLoadBalancer", "ResourceInUse"), ("DeleteSecurityGroup", "DependencyViolation")]
    {
        let rig = Rig::new();
        rig.world().fail(call, Fault::Error(code), 5);
        rig.sweep_c().await;
        assert_eq!((rig.statuses(), rig.removed()), (vec!["clean".into()], rig.c.leaks()));
    }
}
