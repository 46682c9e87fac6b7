//! A report claims no more than was seen.

use std::time::Duration;

use cluster_sweeper::sandbox::{Fault, Resource, Type};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn what_is_tied_to_the_cluster_and_stays_is_a_leftover_with_its_price() {
    let rig = Rig::new();
    let untagged = rig.add(new(Type::TargetGroup).under(&rig.c.network));
    let half_marked = rig.add(new(Type::Network).tag("eks:eks-cluster-name", "c"));
    rig.add(new(Type::TargetGroup));
    rig.add(Resource::new(Type::Network, OTHER_VPC).tag("eks:eks-cluster-name", "c"));
    for report in [rig.sweep(request(json!({ "dryRun": true }))).await, rig.sweep_c().await] {
        assert!(report["reason"].as_str().unwrap().ends_with("; 2 leftovers stay"), "{report:#}");
        assert_eq!(leftovers(&report), [&half_marked, &untagged]);
        let [balancer, group] = [&report["leftovers"][0], &report["leftovers"][1]];
        assert_eq!([&balancer["kind"], &balancer["monthlyUsd"]], [&json!("load-balancer"), &json!(16.43)]);
        assert_eq!([&group["kind"], &group["monthlyUsd"]], [&json!("target-group"), &Value::Null]);
    }
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn not_found_does_not_overrule_a_listing() {
    for (call, code) in [
        ("DeleteSecurityGroup", "InvalidGroup.NotFound"),
        ("DeleteNetworkInterface", "InvalidNetworkInterfaceID.NotFound"),
        ("DeleteTargetGroup", "TargetGroupNotFound"),
        ("elbv2:DeleteLoadBalancer", "LoadBalancerNotFound"),
    ] {
        for (times, status) in [(3, "clean"), (usize::MAX, "exhausted")] {
            let rig = Rig::new();
            let interface = rig.add(new(Type::Interface).of_the_cni("c"));
            rig.world().fail(call, Fault::Error(code), times);
            assert_eq!(rig.sweep_c().await["status"], status, "{call}");
            assert_eq!(rig.removed() == rig.leaks(&[], &[&interface]), status == "clean", "{call}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_deletion_that_succeeded_does_not_overrule_a_listing_either() {
    for (call, naming) in [
        ("elb:DeleteLoadBalancer", "waits for AWS to release"),
        ("DeleteTargetGroup", "removed, but AWS still lists target group"),
        ("DeleteSecurityGroup", "removed, but AWS still lists security group"),
    ] {
        let rig = Rig::new();
        rig.world().fail(call, Fault::Hollow, 1);
        rig.sweep_c().await;
        assert_eq!((rig.statuses(), rig.removed()), (vec!["waiting".into(), "clean".into()], rig.c.leaks()), "{call}");
        assert_ends(&rig.stack.reports()[0].1, "waiting", naming);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_look_for_lingering_interfaces_is_not_their_release() {
    let rig = Rig::new();
    rig.with(|account| account.edit(&rig.c.network).linger = Some(Duration::from_hours(1)));
    rig.world().hook(|call, _| (call.text("Filter.1.Name") == "description").then_some(Fault::Error("InternalError")));
    let started = tokio::time::Instant::now();
    let report = rig.sweep_c().await;
    assert_eq!([&report["status"], &report["unread"][0]["kind"]], ["clean", "network-interface"]);
    assert!(started.elapsed() > Duration::from_secs(60));
}

#[tokio::test(start_paused = true)]
async fn a_target_group_that_is_tagged_during_the_sweep_goes_too() {
    let rig = Rig::new();
    let late = [rig.add(new(Type::TargetGroup)), rig.add(new(Type::TargetGroup).under(&rig.c.network))];
    let tagged = late.clone();
    rig.world().before("ec2:DeleteSecurityGroup", move |account| {
        tagged.iter().for_each(|id| account.edit(id).tags = new(Type::TargetGroup).of_service("c").tags);
    });
    let report = rig.sweep_c().await;
    assert_eq!((rig.removed(), leftovers(&report)), (rig.leaks(&[], &late.each_ref()), vec![]));
}

#[tokio::test(start_paused = true)]
async fn what_stops_being_ours_during_the_sweep_is_kept_and_not_gone() {
    let rig = Rig::new();
    let [attached, vanished] = [(); 2].map(|()| rig.add(new(Type::Interface).of_the_cni("c")));
    let (c, interfaces) = (rig.c.clone(), [attached.clone(), vanished.clone()]);
    rig.world().before("elb:DeleteLoadBalancer", move |account| {
        account.edit(&c.classic_group).tags.clear();
        account.edit(&interfaces[0]).parent = Some("a server".into());
        account.vanish(&interfaces[1]);
    });
    let report = rig.sweep_c().await;
    let outcomes = [&rig.c.classic_group, &rig.c.rules[0], &attached, &vanished].map(|id| outcome_of(&report, id));
    assert_eq!(outcomes, ["kept", "kept", "kept", "gone"]);
}

#[tokio::test(start_paused = true)]
async fn requests_for_one_cluster_count_each_removal_once() {
    let rig = Rig::new();
    for more in [Value::Null, Value::Null, json!({ "vpcId": null })] {
        rig.stack.send(request(more));
    }
    rig.stack.drain().await;
    let totals = ["DeletedLoadBalancers", "DeletedTargetGroups", "RevokedRules", "DeletedSecurityGroups"]
        .map(|name| rig.metric(name).iter().sum::<u64>());
    assert_eq!((rig.replies().len(), totals), (3, [3, 2, 2, 2]));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_keeps_coming_back_reports_its_age() {
    let rig = Rig::new();
    rig.add(new(Type::Eks).named("c").in_state("DELETING"));
    rig.sweep(request(json!({ "requestedAt": "2025-01-01T00:00:00Z" }))).await;
    let ages = rig.metric("SecondsQueued");
    assert!(ages.len() == 5 && ages.is_sorted() && (80..300).contains(&ages[4]), "{ages:?}");
    assert!(project_file("template.yaml").contains("MetricName: SecondsQueued"));
}

#[tokio::test(start_paused = true)]
async fn a_task_is_told_however_long_a_keep_entry_is() {
    let rig = Rig::new();
    rig.with(|account| account.edit(&rig.c.application).protected = true);
    rig.sweep(request(json!({ "taskToken": "t", "keep": ["a".repeat(100_000)] }))).await;
    assert_eq!(rig.world().tasks["t"]["error"], "ClusterSweeper.blocked");
}

#[tokio::test(start_paused = true)]
async fn a_denied_load_balancer_that_seemed_to_have_gone_is_blocked_once_a_later_scan_finds_it() {
    // One scan asks for its tags twice: before the listing, and again because the listing shows it.
    const FALSE_ANSWERS: usize = 2;
    let rig = Rig::new();
    let denied = rig.add(new(Type::Network).of_service("alone"));
    // That scan finds this latecomer, whose deletion calls for another scan.
    let latecomer = new(Type::Classic).of_service("alone");
    rig.world().before("elbv2:DeleteLoadBalancer", |account| _ = account.add(latecomer));
    let (mut was_denied, mut false_answers) = (false, 0);
    rig.world().hook(move |request, _| match &*request.call {
        "elbv2:DeleteLoadBalancer" => {
            was_denied = true;
            Some(Fault::Error("AccessDenied"))
        }
        "elbv2:DescribeTags" if was_denied && false_answers < FALSE_ANSWERS => {
            false_answers += 1;
            Some(Fault::Error("LoadBalancerNotFound"))
        }
        _ => None,
    });
    let report = rig.sweep(json!({ "cluster": "alone" })).await;
    assert_ends(&report, "blocked", "was denied");
    assert_eq!(outcome_of(&report, &denied), "blocked");
    assert_eq!(rig.removed().len(), 1);
}
