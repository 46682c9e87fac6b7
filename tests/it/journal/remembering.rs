//! What a delivery makes of the earlier ones' entries.

use std::collections::BTreeSet;

use cluster_sweeper::sandbox::{Fault, Resource, SENDER_ID, Type};
use serde_json::{Value, json};

use super::*;

fn reported_as_removed(report: &Value) -> BTreeSet<String> {
    let removed = report["resources"].as_array().unwrap().iter().filter(|resource| resource["outcome"] == "removed");
    removed.map(|resource| resource["id"].as_str().unwrap().to_owned()).collect()
}

/// The function dies just after it has deleted the load balancer.
async fn crash_after_deleting(rig: &Rig, balancer: &str) {
    let balancer = balancer.to_owned();
    rig.world()
        .hook(move |call, _| call.removes().contains(&&*balancer).then_some(Fault::Crash { after_effect: true }));
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    rig.world().clear_hooks();
}

#[tokio::test(start_paused = true)]
async fn the_last_report_covers_every_delivery_and_retry_and_each_removal_counts_once() {
    let in_one_delivery = Rig::new();
    let expected = in_one_delivery.sweep_c().await;

    let rig = Rig::new();
    rig.world().table_page_items = 2;
    protect(&rig, true);
    assert_eq!(rig.sweep_c().await["status"], "blocked");
    retry_an_hour_later(&rig).await;
    protect(&rig, false);
    retry_an_hour_later(&rig).await;

    let report = last_report(&rig);
    assert_eq!(reported_as_removed(&report), rig.c.leaks());
    for field in ["status", "reason", "matched", "requestedBy"] {
        assert_eq!(report[field], expected[field]);
    }
    let metrics = ["DeletedLoadBalancers", "DeletedTargetGroups", "DeletedSecurityGroups", "RevokedRules"];
    assert_eq!(metrics.map(|name| rig.metric(name).iter().sum::<u64>()), [3, 2, 2, 2]);
    let sweeps: BTreeSet<String> = rig.world().journal().iter().map(|entry| entry["sweeps"].to_string()).collect();
    assert!(sweeps.len() == 1 && sweeps.first().unwrap().contains(SENDER_ID), "{sweeps:?}");
}

#[tokio::test(start_paused = true)]
async fn a_later_request_claims_nothing_of_an_earlier_sweep() {
    let rig = Rig::new();
    rig.sweep_c().await;
    let report = rig.sweep_c().await;
    assert_eq!((&report["status"], reported_as_removed(&report)), (&json!("clean"), BTreeSet::new()));
}

#[tokio::test(start_paused = true)]
async fn a_crash_orphans_no_port_rule_and_no_untagged_target_group() {
    let rig = Rig::new();
    let (rule, untagged) = (add_port_rule(&rig), rig.add(new(Type::TargetGroup).under(&rig.c.network)));
    crash_after_deleting(&rig, &rig.c.network).await;
    assert!(!rig.removed().contains(&rule));
    rig.stack.drain().await;

    let report = last_report(&rig);
    assert_eq!((&report["status"], rig.removed()), (&json!("clean"), rig.leaks(&[], &[&rule])));
    assert_eq!((reported_as_removed(&report), leftovers(&report)), (rig.removed(), vec![&*untagged]));
}

#[tokio::test(start_paused = true)]
async fn the_journal_alone_justifies_no_deletion() {
    // Each load balancer's name is another cluster's by the time of the next delivery.
    let rig = Rig::new();
    let rule = add_port_rule(&rig);
    crash_after_deleting(&rig, &rig.c.network).await;
    rig.with(|account| account.vanish(&rig.c.classic));
    let created = rig.world().now();
    let successors = [(Type::Network, "c-grpc"), (Type::Classic, &*rig.c.classic)]
        .map(|(kind, name)| rig.add(Resource { created, ..new(kind).named(name).of_service("other") }));
    rig.stack.drain().await;

    assert_eq!(last_report(&rig)["status"], "clean");
    assert!(rig.with(|account| successors.iter().chain([&rule]).all(|id| account.get(id).is_some())));
}

#[tokio::test(start_paused = true)]
async fn what_was_recorded_but_has_lost_its_tags_stays() {
    let rig = Rig::new();
    rig.world().fail("elb:DeleteLoadBalancer", Fault::Crash { after_effect: false }, 1);
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    assert_eq!(portrait_of(&rig, &rig.c.classic)["matched"], true);
    rig.with(|account| account.edit(&rig.c.classic).tags.clear());
    rig.stack.drain().await;

    assert!(!rig.removed().contains(&rig.c.classic));
    assert!(!reported_as_removed(&last_report(&rig)).contains(&rig.c.classic), "{:#}", last_report(&rig));
}

#[tokio::test(start_paused = true)]
async fn a_hold_gets_three_deliveries_from_the_first_that_saw_it() {
    let rig = Rig::new().set("SWEEPER_MAX_RECEIVES", "20");
    rig.world().redrive_after = 22;
    let cluster = rig.add(new(Type::Eks).named("c").in_state("DELETING"));
    hold(&rig, &rig.c.classic_group);
    rig.stack.send(request(Value::Null));
    for _ in 0..5 {
        rig.deliver_once().await;
    }
    rig.with(|account| account.vanish(&cluster));
    rig.stack.drain().await;
    assert_eq!(rig.statuses()[5..], ["waiting", "waiting", "waiting", "blocked"]);
}

#[tokio::test(start_paused = true)]
async fn an_old_request_takes_no_new_group_that_only_the_clusters_tag_claims() {
    let rig = Rig::new();
    let owned_group = || rig.add(new(Type::Group).cluster_tag("c", "owned"));
    let seen_in_time = owned_group();
    let database = hold(&rig, &seen_in_time);
    assert_eq!(rig.sweep(request(json!({ "scope": "owned" }))).await["status"], "blocked");

    let (successors, controllers) = (owned_group(), rig.add(new(Type::Group).of_ingress("c")));
    rig.with(|account| account.vanish(&database));
    retry_an_hour_later(&rig).await;
    assert_eq!(rig.removed(), rig.leaks(&[], &[&seen_in_time, &controllers]));
    assert_eq!(outcome_of(&last_report(&rig), &successors), "kept");

    rig.sweep(request(json!({ "scope": "owned" }))).await;
    assert!(rig.removed().contains(&successors), "a new request takes it");
}

#[tokio::test(start_paused = true)]
async fn a_refused_requests_first_hour_starts_too() {
    let mut rig = Rig::new().set("SWEEPER_MAX_DELETIONS", "1");
    assert_eq!(rig.sweep(request(json!({ "scope": "owned" }))).await["status"], "refused");
    tokio::time::sleep(Duration::from_hours(48)).await;
    let successors = rig.add(new(Type::Group).cluster_tag("c", "owned"));

    rig.stack.variables.remove("SWEEPER_MAX_DELETIONS");
    assert_eq!(as_json(&rig, "dlq retry --all").await.0, 0);
    rig.stack.drain().await;
    assert_eq!((outcome_of(&last_report(&rig), &successors), rig.removed()), ("kept", rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn a_new_request_finds_the_port_rule_of_a_sweep_that_stopped_days_ago() {
    let rig = Rig::new();
    let rule = add_port_rule(&rig);
    rig.world().fail("ec2:Revoke", Fault::Error("UnauthorizedOperation"), usize::MAX);
    assert_eq!(rig.sweep_c().await["status"], "blocked");
    rig.world().clear_hooks();
    tokio::time::sleep(Duration::from_hours(14 * 24)).await;
    assert_eq!(outcome_of(&rig.sweep_c().await, &rule), "removed");
}

#[tokio::test(start_paused = true)]
async fn only_a_call_that_may_have_worked_is_credited_with_what_has_gone() {
    use Fault::{Error, Hang, LostAnswer};
    for (faults, in_the_report, in_the_history) in [
        (&[LostAnswer][..], "removed", "presumed-removed"),
        (&[Hang], "removed", "presumed-removed"),
        (&[Hang, Error("Throttling")], "removed", "presumed-removed"),
        (&[Error("Throttling")], "gone", "gone"),
        (&[Hang, Error("UnauthorizedOperation")], "gone", "gone"),
    ] {
        // Each delivery meets one of the faults, and then someone deletes the interface if it is still there.
        let rig = Rig::new();
        let interface = rig.add(new(Type::Interface).of_the_cni("c"));
        rig.stack.send(request(Value::Null));
        for fault in faults {
            let times = if *fault == LostAnswer { 1 } else { usize::MAX };
            rig.world().fail("ec2:DeleteNetworkInterface", *fault, times);
            rig.deliver_once().await;
            rig.world().clear_hooks();
        }
        rig.with(|account| account.vanish(&interface));
        retry_an_hour_later(&rig).await;

        assert_eq!(outcome_of(&last_report(&rig), &interface), in_the_report, "{faults:?}");
        let (_, history) = as_json(&rig, "history c").await;
        let change = history.as_array().unwrap().iter().find(|event| event["resource"]["id"] == interface).unwrap();
        assert_eq!(change["outcome"], in_the_history, "{faults:?}");
        let counted: u64 = rig.metric("DeletedNetworkInterfaces").iter().sum();
        assert_eq!(counted, u64::from(in_the_report == "removed"), "{faults:?}");
    }
}
