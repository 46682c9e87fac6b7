//! A slow or large account still gets swept, and no request holds up its batch.

use std::time::Duration;

use cluster_sweeper::sandbox::{Environment, Fault, Resource, Type};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::support::*;

/// How long after `started` the last of the load balancers of `c` went.
fn time_to_delete_the_balancers(rig: &Rig, started: Instant) -> Duration {
    let balancers = [&rig.c.classic, &rig.c.application, &rig.c.network];
    let gone_at = |id: &String| rig.with(|account| account.ever(id).unwrap().gone_at.expect("it was deleted"));
    balancers.into_iter().map(gone_at).max().unwrap() - started
}

fn send_first(rig: &Rig, mut more: Value) {
    more["requestedAt"] = "2025-01-01T00:00:00Z".into();
    rig.stack.send(request(more));
}

#[tokio::test(start_paused = true)]
async fn other_clusters_nodes_are_not_paged_through() {
    let rig = Rig::new();
    (0..8000).for_each(|_| _ = rig.add(new(Type::Instance).in_state("running").tag("eks:cluster-name", "other")));
    rig.world().latency = Duration::from_secs(4);
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    assert_eq!(rig.removed(), rig.c.leaks());
    assert!(rig.count("DescribeInstances") < 25, "one proof that pages through them takes 8 calls");
}

#[tokio::test(start_paused = true)]
async fn a_load_balancer_whose_health_takes_over_a_minute_to_read_goes() {
    let (rig, started) = (Rig::new().set("SWEEPER_API_BUDGET_PERCENT", "10"), Instant::now());
    (0..70).for_each(|_| _ = rig.add(new(Type::TargetGroup).of_ingress("c").under(&rig.c.application)));
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    assert!(rig.removed().contains(&rig.c.application));
    assert!(rig.count("DescribeTargetHealth") <= 75, "its health was read twice");
    assert!(time_to_delete_the_balancers(&rig, started) > Duration::from_secs(60));
}

#[tokio::test(start_paused = true)]
async fn health_that_was_read_long_ago_justifies_no_deletion() {
    let rig = Rig::new();
    let (first, started) = (rig.c.application_targets.clone(), Instant::now());
    let slow = [(); 3].map(|()| rig.add(new(Type::TargetGroup).of_ingress("c").under(&rig.c.application)));
    rig.world().hook(move |call, world| {
        let is_slow = call.call.ends_with("Health") && slow.iter().any(|id| id == call.text("TargetGroupArn"));
        if is_slow && started.elapsed() > Duration::from_secs(5) {
            world.home().edit(&first).health = vec!["healthy".into()];
        }
        (is_slow && started.elapsed() < Duration::from_secs(55)).then_some(Fault::Hang)
    });
    assert_ends(&rig.sweep_c().await, "blocked", "healthy target");
    assert!(!rig.removed().contains(&rig.c.application));
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_takes_over_a_minute_does_not_expire_before_it_is_used() {
    let (rig, started) = (Rig::new(), Instant::now());
    (0..16_000).for_each(|_| _ = rig.add(new(Type::Interface)));
    rig.world().latency = Duration::from_secs(4);
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    assert!(time_to_delete_the_balancers(&rig, started) > Duration::from_secs(60));
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn a_tag_scan_that_outlasts_a_delivery_is_carried_on_by_the_next() {
    let mut rig = Rig::new().set("SWEEPER_API_BUDGET_PERCENT", "10");
    rig.stack.timeout = Duration::from_secs(60);
    rig.stack.visibility = Duration::from_secs(180);
    rig.stack.concurrency = 1;
    (0..2000).for_each(|_| _ = rig.add(new(Type::Network)));
    assert_ends(&rig.sweep_c().await, "clean", "removed");
    assert_has(rig.stack.reports()[0].1["reason"].as_str().unwrap(), &["time ran out", "of 2003 resources read"]);
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn a_page_token_that_repeats_ends_the_listing_with_an_error() {
    let rig = Rig::new();
    let page = "<DescribeSecurityGroupsResponse><securityGroupInfo></securityGroupInfo>\
                <nextToken>again</nextToken></DescribeSecurityGroupsResponse>";
    rig.world().fail("DescribeSecurityGroups", Fault::Impostor(200, page), usize::MAX);
    rig.stack.send(json!({ "cluster": "c" }));
    rig.deliver_once().await;
    assert_ends(&rig.stack.reports()[0].1, "waiting", "token");
    assert_eq!((rig.count("DescribeSecurityGroups"), rig.removed().len()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_large_request_or_dry_run_does_not_starve_a_small_request() {
    for dry_run in [false, true] {
        let (rig, started) = (Rig::new(), Instant::now());
        (0..900).for_each(|_| _ = rig.add(new(Type::Network).of_service("large")));
        send_first(&rig, json!({ "cluster": "large", "dryRun": dry_run }));
        rig.stack.send(request(Value::Null));
        rig.deliver_once().await;
        assert!(time_to_delete_the_balancers(&rig, started) < Duration::from_secs(40));
        assert!(rig.removed().is_superset(&rig.c.leaks()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_health_read_that_hangs_delays_only_its_own_request() {
    let (rig, started) = (Rig::new(), Instant::now());
    let stuck = rig.add(new(Type::Classic).of_service("stuck"));
    rig.world().hook(move |call, _| (call.text("LoadBalancerName") == stuck).then_some(Fault::Hang));
    send_first(&rig, json!({ "cluster": "stuck" }));
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    assert!(time_to_delete_the_balancers(&rig, started) < Duration::from_secs(10));
    assert_eq!(rig.statuses(), ["clean", "waiting"]);
}

#[tokio::test(start_paused = true)]
async fn tags_that_are_denied_in_one_vpc_do_not_stop_a_request_for_another() {
    let rig = Rig::new();
    let secret = rig.add(Resource::new(Type::Network, OTHER_VPC).of_service("secret"));
    let deny = Fault::Error("AccessDenied");
    rig.world().hook(move |call, _| call.list("ResourceArns.member").contains(&&*secret).then_some(deny));
    send_first(&rig, json!({ "cluster": "secret", "vpcId": OTHER_VPC }));
    assert_ends(&rig.sweep_c().await, "clean", "removed");
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn an_expired_session_is_replaced() {
    let mut rig = Rig::new().set("SWEEPER_ACCOUNTS", MEMBER).set("SWEEPER_ROLE_NAME", "member");
    rig.stack.concurrency = 1;
    rig.world().hook(|call, world| {
        (call.account == MEMBER && world.count("AssumeRole") < 2).then_some(Fault::Error("ExpiredToken"))
    });
    assert_eq!(rig.sweep(request(json!({ "account": MEMBER }))).await["status"], "clean");
    assert_eq!(rig.statuses(), ["waiting", "clean"]);
}

#[tokio::test(start_paused = true)]
async fn one_list_of_clusters_renews_the_proofs_of_a_batch() {
    let rig = Rig::new();
    for cluster in ["x", "y", "z"] {
        rig.add(new(Type::Classic).of_service(cluster));
        rig.stack.send(request(json!({ "cluster": cluster })));
    }
    rig.deliver_once().await;
    assert_eq!((rig.statuses(), rig.removed().len()), (vec!["clean".to_owned(); 3], 3));
    assert_eq!((rig.count("eks:ListClusters"), rig.count("eks:DescribeCluster")), (1, 3));
}

#[tokio::test(start_paused = true)]
async fn one_not_found_does_not_hide_a_load_balancer_that_is_still_listed() {
    let rig = Rig::new();
    rig.world().fail("elb:DescribeTags", Fault::Error("LoadBalancerNotFound"), 1);
    rig.stack.send(request(Value::Null));
    rig.stack.drain().await;
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_task_that_is_unknown_is_an_error() {
    let rig = Rig::new();
    let run = async |task| rig.stack.invoke(&mut Environment::default(), json!({ "task": task })).await;
    assert_eq!(run("retry-dead-letters").await, Ok(json!({ "retried": 0 })));
    assert_has(&run("inventory").await.unwrap_err(), &["task is unknown", "retry-dead-letters"]);
}

#[tokio::test(start_paused = true)]
async fn a_large_batch_still_asks_eks_about_each_cluster_by_name() {
    let rig = Rig::new();
    let unlisted =
        cluster_sweeper::sandbox::Resource { hidden: true, ..new(Type::Eks).named("x19").in_state("ACTIVE") };
    rig.add(unlisted);
    for number in 0..20 {
        rig.add(new(Type::Classic).of_service(&format!("x{number}")));
        rig.stack.send(request(json!({ "cluster": format!("x{number}") })));
    }
    rig.deliver_once().await;
    assert_eq!((rig.statuses().iter().filter(|status| *status == "refused").count(), rig.removed().len()), (1, 19));
}
