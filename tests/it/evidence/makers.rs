//! Who made a load balancer that has the controller's tags: its name shows it, or else the event history.

use std::time::Duration;

use cluster_sweeper::sandbox::event_history::{CONTROLLERS_AGENT, TERRAFORMS_AGENT};

use super::*;

/// Returns the ids of an ALB with a name of a person's choice, and of its target group and its security group.
fn add_named_balancer(rig: &Rig, created: Timestamp) -> [String; 3] {
    let group = rig.add(new(Type::Group).of_ingress("c"));
    let balancer = rig.add(Resource { created, ..new(Type::Application).named("shop").of_ingress("c").using(&group) });
    let targets = rig.add(new(Type::TargetGroup).of_ingress("c").under(&balancer));
    [balancer, targets, group]
}

fn record_creation(rig: &Rig, balancer: &str, agent: &str) {
    rig.with(|account| account.record_creation(balancer, "builder", agent));
}

#[track_caller]
fn assert_spared(rig: &Rig, report: &Value, balancer: &str, why: &str) {
    assert_eq!((&report["status"], rig.removed()), (&json!("clean"), rig.c.leaks()), "{report:#}");
    let entry = report["resources"].as_array().unwrap().iter().find(|entry| entry["id"] == balancer).unwrap();
    assert_has(entry["detail"].as_str().unwrap(), &[why, "--scope owned"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_terraform_made_stays_with_what_it_uses_until_scope_owned_is_asked_for() {
    let rig = Rig::new();
    let [balancer, targets, group] = add_named_balancer(&rig, hours_ago(&rig, 100));
    // The controller's own call, which names the same ARN, came second and made nothing.
    record_creation(&rig, &balancer, CONTROLLERS_AGENT);
    record_creation(&rig, &balancer, TERRAFORMS_AGENT);
    record_creation(&rig, &balancer, CONTROLLERS_AGENT);
    assert_spared(&rig, &rig.sweep_c().await, &balancer, "role/builder made it, and not as a controller");
    assert_eq!(rig.count("cloudtrail:"), 1);

    rig.sweep(request(json!({ "scope": "owned" }))).await;
    assert_eq!((rig.removed(), rig.count("cloudtrail:")), (rig.leaks(&[], &[&balancer, &targets, &group]), 1));
}

#[tokio::test(start_paused = true)]
async fn those_that_an_annotation_named_go_and_share_a_lookup() {
    for by_command in [false, true] {
        let rig = Rig::new();
        let named = [(); 3].map(|()| add_named_balancer(&rig, hours_ago(&rig, 100)));
        named.iter().for_each(|[balancer, ..]| record_creation(&rig, balancer, CONTROLLERS_AGENT));
        match by_command {
            true => assert_eq!(as_json(&rig, "clean c --yes").await.0, 0),
            false => assert_eq!(rig.sweep_c().await["status"], "clean"),
        }
        assert_eq!(rig.removed(), rig.leaks(&[], &Vec::from_iter(named.iter().flatten())));
        assert_eq!(rig.count("cloudtrail:"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_record_of_another_of_its_name_shows_nothing_and_one_older_than_the_history_costs_no_call() {
    for (hours_old, calls) in [(100, 1), (91 * 24, 0)] {
        let rig = Rig::new();
        let created = hours_ago(&rig, hours_old);
        let earlier = rig.add(Resource { created, ..new(Type::Application).named("shop") });
        record_creation(&rig, &earlier, CONTROLLERS_AGENT);
        rig.with(|account| account.vanish(&earlier));
        let [balancer, ..] = add_named_balancer(&rig, created);
        assert_spared(&rig, &rig.sweep_c().await, &balancer, "do not show who made it");
        assert_eq!(rig.count("cloudtrail:"), calls);
    }
}

#[tokio::test(start_paused = true)]
async fn auto_modes_tags_need_the_same_proof_and_the_cloud_providers_need_none() {
    let rig = Rig::new();
    let of_auto_mode =
        new(Type::Network).tag("eks:eks-cluster-name", "c").tag("service.eks.amazonaws.com/resource", "x");
    let adopted = rig.add(of_auto_mode.clone().named("edge"));
    let generated = rig.add(of_auto_mode.named("k8s-default-web-0123456789"));
    let of_the_provider = rig.add(new(Type::Network).named("any-name").of_service("c"));
    assert_eq!(outcome_of(&rig.sweep_c().await, &adopted), "kept");
    assert_eq!(rig.removed(), rig.leaks(&[], &[&generated, &of_the_provider]));
}

#[tokio::test(start_paused = true)]
async fn a_history_that_is_denied_is_no_failure_of_the_sweep() {
    let rig = Rig::new();
    let [balancer, ..] = add_named_balancer(&rig, hours_ago(&rig, 100));
    record_creation(&rig, &balancer, CONTROLLERS_AGENT);
    rig.world().fail("cloudtrail:", DENIED, usize::MAX);
    assert_spared(&rig, &rig.sweep_c().await, &balancer, "cloudtrail:LookupEvents was denied");
}

#[tokio::test(start_paused = true)]
async fn a_history_that_is_late_or_fails_for_now_holds_up_that_balancer_alone() {
    for fault in PASSING_FAULTS.map(Some).into_iter().chain([None]) {
        let rig = Rig::new();
        let [balancer, targets, group] = add_named_balancer(&rig, hours_ago(&rig, i64::from(fault.is_some())));
        record_creation(&rig, &balancer, CONTROLLERS_AGENT);
        match fault {
            Some(fault) => rig.world().fail("cloudtrail:", fault, usize::MAX),
            None => rig.with(|account| account.history.delay = Duration::from_secs(80)),
        }
        let id = rig.stack.send(request(Value::Null));
        rig.deliver_once().await;
        assert_ends(&rig.reports_of(&id)[0], "waiting", "whether a controller made it");
        assert_eq!(rig.removed(), rig.c.leaks(), "{fault:?}");

        rig.world().clear_hooks();
        rig.stack.drain().await;
        assert_eq!(rig.removed(), rig.leaks(&[], &[&balancer, &targets, &group]), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_command_asks_again_about_a_balancer_whose_record_was_late() {
    let rig = Rig::new();
    let [balancer, targets, group] = add_named_balancer(&rig, hours_ago(&rig, 0));
    record_creation(&rig, &balancer, CONTROLLERS_AGENT);
    rig.with(|account| account.history.delay = Duration::from_mins(3));
    assert_eq!(as_json(&rig, "plan c").await.1[0]["forecast"], "waiting");
    assert_eq!(as_json(&rig, "clean c --yes").await.0, 0);
    assert_eq!(rig.removed(), rig.leaks(&[], &[&balancer, &targets, &group]));
}
