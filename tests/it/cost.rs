//! Calls, counted from the sandbox's log.

use std::time::Duration;

use cluster_sweeper::sandbox::{Environment, Type};
use serde_json::json;

use crate::support::*;

fn add_clusters(rig: &Rig, count: usize, vpc: impl Fn(usize) -> String) {
    for number in 0..count {
        rig.with(|account| account.add_cluster(&format!("c{number}"), &vpc(number)));
        rig.stack.send(json!({ "cluster": format!("c{number}"), "vpcId": vpc(number) }));
    }
}

#[tokio::test(start_paused = true)]
async fn one_scan_and_one_listing_serve_a_whole_batch() {
    let rig = Rig::new().set("SWEEPER_API_BUDGET_PERCENT", "100000");
    rig.world().rate_limited = false;
    rig.with(|account| account.add_neighbours(600, VPC));
    rig.with(|account| account.add_neighbours(100, OTHER_VPC));
    add_clusters(&rig, 45, |_| VPC.into());
    rig.stack.drain().await;
    // 346 classic, 392 v2 and 90 target groups, by twenties. The first v2 listings have two pages.
    assert_eq!(
        (rig.count("DescribeTags"), rig.count("DescribeLoadBalancers"), rig.count("DescribeTargetGroups")),
        (18 + 20 + 5, 5, 3)
    );
    assert_eq!((rig.count("Health"), rig.count(":Delete") + rig.count(":Revoke")), (45 * 3, 45 * 8));
    assert_eq!(rig.count("DescribeInstances"), 3);
}

#[tokio::test(start_paused = true)]
async fn a_large_batch_stays_within_the_rate_and_filter_limits() {
    let mut rig = Rig::new();
    rig.stack.batch_size = 200;
    add_clusters(&rig, 110, |number| format!("vpc-{number:017x}"));
    rig.stack.drain().await;
    assert_eq!((rig.removed().len(), rig.letters().len()), (110 * 9, 0));
    assert!(!rig.world().calls.iter().any(|call| call.throttled));
}

#[tokio::test(start_paused = true)]
async fn a_backlog_does_not_have_its_neighbours_tags_read_again() {
    let (mut rig, mut warm) = (Rig::new(), Environment::default());
    rig.stack.batch_size = 1;
    rig.with(|account| account.add_neighbours(200, VPC));
    let later = rig.with(|account| account.add_cluster("later", VPC));
    let mut reads = Vec::new();
    for cluster in ["c", "later"] {
        rig.stack.send(request(json!({ "cluster": cluster })));
    }
    for _ in 0..2 {
        rig.stack.deliver(&mut warm).await;
        reads.push(rig.count("DescribeTags"));
        tokio::time::sleep(std::time::Duration::from_mins(10)).await;
    }
    assert_eq!(reads, [13, 13 + 3]);
    assert!(rig.removed().is_superset(&later.leaks()));
}

#[tokio::test(start_paused = true)]
async fn a_name_that_eks_cannot_have_needs_no_lookup() {
    let rig = Rig::new();
    rig.add(new(Type::Classic).of_service("a.k8s.local"));
    assert_ends(&rig.sweep(request(json!({ "cluster": "a.k8s.local" }))).await, "clean", "removed 1");
    assert_eq!(rig.count("eks:"), 0);
}

#[tokio::test(start_paused = true)]
async fn rules_whose_groups_come_free_seconds_apart_go_in_one_call_and_none_waits_for_ever() {
    for (later_by, rules_gone) in [(6, 2), (3600, 1)] {
        let rig = Rig::new();
        let linger = |id, seconds| rig.with(|account| account.edit(id).linger = Some(Duration::from_secs(seconds)));
        linger(&rig.c.classic, 5);
        linger(&rig.c.application, 5 + later_by);
        rig.stack.send(request(json!({})));
        rig.deliver_once().await;
        let gone = rig.c.rules.iter().filter(|rule| rig.removed().contains(*rule)).count();
        assert_eq!((rig.count(":Revoke"), gone), (1, rules_gone));
    }
}
