//! A deletion on EKS is known only from AWS's own word.

use std::time::Duration;

use cluster_sweeper::sandbox::event_history::DELETER;
use cluster_sweeper::sandbox::{Environment, SENDER_ID};

use super::*;

fn add_provider(rig: &Rig) -> String {
    rig.add(Resource::oidc_provider(&issuer(REGION, 7)))
}

/// Ten thousand other clusters, deleted evenly over ninety days.
fn add_a_busy_history(rig: &Rig) {
    let now = rig.world().now();
    for number in 0..10_000 {
        record_a_deletion(rig, &format!("ci-{number}"), VPC, now - SignedDuration::from_secs(777 * number));
    }
}

#[tokio::test(start_paused = true)]
async fn a_forged_event_terminates_no_node_deletes_no_provider_and_blames_nobody() {
    for has_a_node in [true, false] {
        let rig = Rig::new();
        add_provider(&rig);
        if has_a_node {
            rig.add(node_without_ekss_tag("c"));
        }
        let report = rig.sweep(deletion_record("c", VPC, &issuer(REGION, 7), hours_ago(&rig, 1))).await;
        assert_eq!(report["requestedBy"], SENDER_ID);
        match has_a_node {
            true => assert_eq!((&report["status"], rig.removed().len()), (&json!("refused"), 0)),
            false => {
                assert_eq!((&report["unread"][1]["kind"], rig.removed()), (&json!("oidc-provider"), rig.c.leaks()))
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_lies_about_a_true_deletion_gets_the_records_issuer_and_caller() {
    let rig = Rig::new();
    let (ours, _theirs) = (add_provider(&rig), rig.add(Resource::oidc_provider(&issuer(REGION, 8))));
    let mut event = record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 1));
    event["responseElements"]["cluster"]["identity"]["oidc"]["issuer"] = json!(issuer(REGION, 8));
    event["userIdentity"]["arn"] = json!("a colleague");
    assert_eq!(rig.sweep(event).await["requestedBy"], DELETER);
    assert_eq!(rig.removed(), rig.leaks(&[], &[&ours]));
}

#[tokio::test(start_paused = true)]
async fn a_plain_request_and_the_command_know_as_much_long_after_the_deletion() {
    for by_command in [false, true] {
        let rig = Rig::new();
        let (provider, node) = (add_provider(&rig), rig.add(node_without_ekss_tag("c")));
        record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 89 * 24));
        if by_command {
            assert_has(&said(&rig, "orphans").await, &["plan c --vpc vpc-0000000a --also-delete instance"]);
            assert_has(&said(&rig, &format!("explain {VPC}")).await, &["--also-delete instance"]);
            assert_eq!(as_json(&rig, "clean c --yes --also-delete instance,oidc-provider").await.0, 0);
        } else {
            assert_eq!(rig.sweep(request(json!({ "alsoDelete": "all" }))).await["requestedBy"], SENDER_ID);
        }
        assert_eq!(rig.removed(), rig.leaks(&[], &[&provider, &node]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_record_speaks_only_for_its_own_name_and_vpc_and_for_what_was_made_within_its_hour() {
    for (cluster, vpc, launched_hours_later, goes) in
        [("c", VPC, 1, true), ("c", VPC, 2, false), ("c", OTHER_VPC, 0, false), ("C", VPC, 0, false)]
    {
        for named_vpc in [json!(VPC), Value::Null] {
            let rig = Rig::new();
            let now = rig.world().now();
            let node =
                rig.add(Resource { created: hours_ago(&rig, 10 - launched_hours_later), ..node_without_ekss_tag("c") });
            record_a_deletion(&rig, cluster, vpc, now - SignedDuration::from_hours(10));
            rig.sweep(request(json!({ "alsoDelete": "instance", "vpcId": named_vpc }))).await;
            assert_eq!(rig.removed().contains(&node), goes, "{cluster} in {vpc}, {launched_hours_later} h later");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_was_made_again_after_the_deletion_stays() {
    let rig = Rig::new();
    let provider = rig.add(Resource { created: hours_ago(&rig, 2), ..Resource::oidc_provider(&issuer(REGION, 7)) });
    record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 10));
    assert_eq!(outcome_of(&rig.sweep(request(json!({ "alsoDelete": "all" }))).await, &provider), "kept");
}

#[tokio::test(start_paused = true)]
async fn a_sweep_that_has_no_need_of_the_history_does_not_ask_it() {
    let rig = Rig::new();
    rig.add(Resource::karpenter_node("c", VPC));
    let report = rig.sweep(request(json!({ "alsoDelete": "instance,volume" }))).await;
    assert_eq!(
        (&report["status"], rig.count("cloudtrail:"), rig.count("autoscaling:") > 0),
        (&json!("clean"), 0, true)
    );
}

#[tokio::test(start_paused = true)]
async fn a_history_that_fails_changes_nothing_that_needs_it_and_stops_nothing_that_does_not() {
    for fault in PASSING_FAULTS.into_iter().chain([DENIED]) {
        let rig = Rig::new();
        let provider = add_provider(&rig);
        let event = record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 1));
        rig.world().fail("cloudtrail:", fault, usize::MAX);
        rig.stack.send(event);
        rig.deliver_once().await;
        let status = if fault == DENIED { "clean" } else { "waiting" };
        assert_eq!((rig.statuses(), rig.removed()), (vec![status.into()], rig.c.leaks()), "{fault:?}");
        assert_has(&rig.stack.reports()[0].1["warnings"].to_string(), &["cloudtrail:LookupEvents"]);

        rig.world().clear_hooks();
        rig.stack.drain().await;
        assert_eq!(rig.removed().contains(&provider), fault != DENIED, "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_record_that_is_damaged_shows_nothing_and_hides_no_other() {
    let rig = Rig::new();
    let node = rig.add(node_without_ekss_tag("c"));
    let at = hours_ago(&rig, 1);
    let whole = deletion_record("c", VPC, "", at).to_string();
    rig.with(|account| account.history.add_text(at, "DeleteCluster", &whole[..whole.len() - 1]));
    assert_eq!(rig.sweep(request(json!({ "alsoDelete": "instance" }))).await["status"], "refused");

    record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 2));
    rig.sweep(request(json!({ "alsoDelete": "instance" }))).await;
    assert!(rig.removed().contains(&node));
}

#[tokio::test(start_paused = true)]
async fn an_event_waits_for_its_late_record_and_does_not_take_an_earlier_namesakes() {
    let rig = Rig::new();
    let provider = rig.add(Resource::oidc_provider(&issuer(REGION, 8)));
    record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 5));
    rig.with(|account| account.history.delay = Duration::from_secs(80));
    let report = rig.sweep(crate::kinds::deletion_event(&rig, "c", &issuer(REGION, 8))).await;
    assert_ends(&rig.stack.reports()[0].1, "waiting", "has not shown the deletion yet");
    assert_eq!((&report["requestedBy"], rig.removed()), (&json!(DELETER), rig.leaks(&[], &[&provider])));
}

#[tokio::test(start_paused = true)]
async fn one_reading_serves_a_batch_and_stops_at_its_answer() {
    let rig = Rig::new();
    add_a_busy_history(&rig);
    for number in 0..50 {
        let at = rig.world().now() - SignedDuration::from_secs(777 * number);
        rig.stack.send(deletion_record(&format!("ci-{number}"), VPC, "", at));
    }
    rig.deliver_once().await;
    assert!(rig.stack.reports().iter().all(|(_, report)| report["requestedBy"] == DELETER));
    assert_eq!([rig.count("cloudtrail:"), rig.count("autoscaling:")], [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn the_oldest_of_ten_thousand_deletions_is_reached_without_throttling_and_without_delaying_the_vpc() {
    for (timeout, stays_warm) in [(300, false), (60, true)] {
        let mut rig = Rig::new().set("SWEEPER_MAX_RECEIVES", "10");
        (rig.stack.timeout, rig.stack.concurrency) = (Duration::from_secs(timeout), 1);
        rig.world().redrive_after = 12;
        add_a_busy_history(&rig);
        let provider = add_provider(&rig);
        record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 89 * 24));
        rig.stack.send(request(json!({ "alsoDelete": "oidc-provider" })));
        match stays_warm {
            true => rig.stack.drain().await,
            false => _ = rig.stack.deliver(&mut Environment::default()).await,
        }
        assert_eq!(rig.removed(), rig.leaks(&[], &[&provider]), "{timeout} s: {:?}", rig.statuses());

        let calls = rig.world().calls.clone();
        let last_group = calls.iter().rfind(|call| call.name.contains("DeleteSecurityGroup")).unwrap();
        assert!(last_group.at - calls[0].at < Duration::from_secs(15));
        assert!(calls.iter().all(|call| !call.throttled));
        assert!((198..=215).contains(&rig.count("cloudtrail:")), "{}", rig.count("cloudtrail:"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_for_a_cluster_that_left_nothing_where_it_was_deleted_is_not_in_the_wrong_place() {
    let rig = Rig::new();
    let command = format!("clean c --yes --vpc {OTHER_VPC}");
    assert_has(&said(&rig, &command).await, &["exit code 1", "nothing matched"]);
    record_a_deletion(&rig, "c", OTHER_VPC, hours_ago(&rig, 1));
    assert_has(&said(&rig, &command).await, &["exit code 0", "has resources in another VPC"]);
}

#[tokio::test(start_paused = true)]
async fn orphans_says_so_if_nodes_may_be_orphans_and_the_history_cannot_be_read() {
    let rig = Rig::new();
    rig.add(node_without_ekss_tag("c"));
    rig.world().fail("cloudtrail:", DENIED, usize::MAX);
    assert_has(&said(&rig, "orphans").await, &["eks-deletion", "cloudtrail:LookupEvents was denied"]);
}
