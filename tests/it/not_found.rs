//! "Not found" for something that a listing shows, and "could not be read", never mean "gone".

use cluster_sweeper::sandbox::scenarios::ZONE;
use cluster_sweeper::sandbox::{Fault, Resource, Type};
use serde_json::json;

use crate::support::*;

/// Each of the next `times` calls of this name that mention `id` says that it does not exist.
fn deny_knowing(rig: &Rig, call: &'static str, id: &str, code: &'static str, mut times: usize) {
    let id = id.to_owned();
    rig.world().hook(move |request, _| {
        let is_hit = *request.call == *call && request.params.to_string().contains(&id) && times > 0;
        times -= usize::from(is_hit);
        is_hit.then_some(Fault::Error(code))
    });
}

#[tokio::test(start_paused = true)]
async fn a_listed_balancer_whose_tags_are_not_found_is_asked_about_until_it_answers() {
    for times in [1, 2, 5, 9] {
        let rig = Rig::new();
        deny_knowing(&rig, "elbv2:DescribeTags", &rig.c.application, "LoadBalancerNotFound", times);
        assert_ends(&rig.sweep_c().await, "clean", "removed");
        assert_eq!(rig.removed(), rig.c.leaks(), "{times}");
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_never_answers_keeps_the_sweep_from_clean_and_the_volumes_from_going() {
    let rig = Rig::new().set("SWEEPER_SNAPSHOT_DAYS", "0");
    let volume = rig.add(Resource::claimed_volume("c"));
    deny_knowing(&rig, "elbv2:DescribeTags", &rig.c.application, "LoadBalancerNotFound", usize::MAX);
    let report = rig.sweep(request(json!({ "alsoDelete": "volume" }))).await;
    assert_ends(&report, "exhausted", "may be the cluster's, and is still listed");
    assert_eq!((rig.removed(), outcome_of(&report, &volume)), (rig.leaks(&rig.application(), &[]), "waiting"));
}

#[tokio::test(start_paused = true)]
async fn health_that_is_not_found_is_not_idleness() {
    let rig = Rig::new();
    rig.with(|account| account.edit(&rig.c.application_targets).health = vec!["healthy".into()]);
    rig.with(|account| account.edit(&rig.c.classic).health = vec!["InService".into()]);
    deny_knowing(&rig, "elbv2:DescribeTargetHealth", &rig.c.application_targets, "TargetGroupNotFound", 1);
    deny_knowing(&rig, "elb:DescribeInstanceHealth", &rig.c.classic, "LoadBalancerNotFound", 1);
    assert_ends(&rig.sweep_c().await, "blocked", "healthy target");
    assert_eq!(rig.removed(), [rig.c.network.clone(), rig.c.network_targets.clone()].into());
}

#[tokio::test(start_paused = true)]
async fn the_records_of_a_protected_balancer_outlive_a_false_not_found() {
    for call in ["elbv2:DescribeTags", "elbv2:DeleteLoadBalancer"] {
        let rig = Rig::new().set("SWEEPER_DNS_ZONES", ZONE);
        rig.with(|account| account.edit(&rig.c.application).protected = true);
        rig.with(|account| account.publish(&rig.c.application, "www.example.com"));
        deny_knowing(&rig, call, &rig.c.application, "LoadBalancerNotFound", 2);
        assert_ends(&rig.sweep(request(json!({ "alsoDelete": "dns-record" }))).await, "blocked", "protection");
        assert_eq!(rig.removed(), rig.leaks(&rig.application(), &[]), "{call}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_further_kind_that_is_listed_and_not_found_is_not_passed_over() {
    for (word, call, code, resource) in [
        ("log-group", "logs:ListTagsForResource", "ResourceNotFoundException", Resource::control_plane_logs("c")),
        (
            "instance-profile",
            "iam:GetInstanceProfile",
            "NoSuchEntity",
            Resource::karpenter_profile("c", "us-east-1", 1),
        ),
    ] {
        let rig = Rig::new();
        let id = rig.add(resource);
        rig.world().fail(call, Fault::Error(code), 3);
        let report = rig.sweep(request(json!({ "alsoDelete": word }))).await;
        assert_eq!((&report["status"], outcome_of(&report, &id)), (&json!("clean"), "removed"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_records_of_a_zone_that_turns_unreadable_are_not_called_gone() {
    let rig =
        Rig::new().set("SWEEPER_DNS_ZONES", ZONE).set("SWEEPER_ACCOUNTS", MEMBER).set("SWEEPER_ROLE_NAME", "member");
    let records = rig.with(|account| account.publish(&rig.c.application, "www.example.com"));
    rig.world().hook(|request, world| {
        let is_denied = request.call.starts_with("route53:") && world.count("elbv2:DeleteLoadBalancer") > 0;
        is_denied.then_some(Fault::Error("AccessDenied"))
    });
    rig.stack.send(request(json!({ "alsoDelete": "dns-record" })));
    rig.stack.drain().await;
    for (_, report) in rig.stack.reports() {
        assert_ne!(report["status"], "clean");
        assert_eq!(records.each_ref().map(|id| outcome_of(&report, id)), ["blocked"; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn records_stay_if_another_balancer_has_the_dns_name_of_a_deleted_one() {
    let rig = Rig::new().set("SWEEPER_DNS_ZONES", ZONE);
    let dns_name = rig.with(|account| account.get(&rig.c.application).unwrap().dns_name());
    rig.sweep_c().await;
    let heir = rig.add(Resource { alias: Some(dns_name), ..new(Type::Application).of_ingress("other") });
    rig.with(|account| account.publish(&heir, "www.example.com"));
    assert_ends(&rig.sweep(request(json!({ "alsoDelete": "dns-record" }))).await, "clean", "nothing");
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_eks_lists_has_not_gone_whatever_else_it_says() {
    let rig = Rig::new();
    rig.add(new(Type::Eks).named("c").in_state("ACTIVE"));
    rig.world().fail("eks:DescribeCluster", Fault::Error("ResourceNotFoundException"), usize::MAX);
    for cluster in ["c", "d", "e"] {
        rig.add(new(Type::Classic).of_service(cluster));
        rig.stack.send(json!({ "cluster": cluster }));
    }
    rig.deliver_once().await;
    assert!(rig.removed().len() == 2 && rig.removed().is_disjoint(&rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn no_command_takes_a_balancer_whose_tags_are_not_found_for_gone() {
    let rig = Rig::new();
    let balancer = rig.add(Resource::new(Type::Network, OTHER_VPC).named("only").of_service("d"));
    deny_knowing(&rig, "elbv2:DescribeTags", &balancer, "LoadBalancerNotFound", usize::MAX);
    assert_eq!(as_json(&rig, "plan d").await.1[0]["forecast"], "waiting");
    assert_has(&said(&rig, "orphans").await, &["only is still listed"]);
    assert!(!said(&rig, &format!("explain {OTHER_VPC}")).await.contains("AWS will release it"));
}
