//! EKS's events, which may name no VPC or no cluster, and of which one deletion makes several.

use std::time::Duration;

use cluster_sweeper::sandbox::event_history::deletion_record;
use cluster_sweeper::sandbox::{ACCOUNT, Fault, REGION, REQUESTS, Resource, Type};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::cloudformation::load;
use crate::kinds::deletion_event;
use crate::support::*;

const STARTED: &str = "EKS Cluster Deletion Started";
const SUCCEEDED: &str = "EKS Cluster Deletion Succeeded";

fn event(rig: &Rig, detail_type: &str) -> Value {
    json!({ "source": "aws.eks", "detail-type": detail_type, "account": ACCOUNT, "region": REGION,
            "time": rig.world().now(), "resources": [format!("arn:aws:eks:{REGION}:{ACCOUNT}:cluster/c")], "detail": {} })
}

fn nameless_event(rig: &Rig) -> Value {
    let mut event = event(rig, SUCCEEDED);
    event["resources"] = json!([]);
    event
}

fn record_a_deletion_in(rig: &Rig, vpc: &str) {
    let record = deletion_record("c", vpc, "", rig.world().now());
    rig.with(|account| account.history.add(&record));
}

/// A stopped cluster in another VPC is called `c` too, so a sweep that has no VPC removes too much.
fn rig_with_a_namesake() -> Rig {
    let rig = Rig::new().set("SWEEPER_EKS_SCOPE", "owned").set("SWEEPER_ALSO_DELETE", "");
    rig.add(Resource::new(Type::Classic, OTHER_VPC).of_service("c"));
    rig
}

#[track_caller]
fn assert_clean_in_its_vpc_alone(rig: &Rig, messages: &[String]) {
    for message in messages {
        let report = rig.reports_of(message).pop().unwrap();
        assert_eq!([&report["status"], &report["vpcId"]], ["clean", VPC], "{report:#}");
    }
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn the_vpc_is_read_while_eks_deletes_the_cluster_and_is_remembered_though_the_history_is_denied() {
    let rig = rig_with_a_namesake();
    rig.world().fail("cloudtrail:", Fault::Error("AccessDeniedException"), usize::MAX);
    let cluster = rig.add(new(Type::Eks).named("c").in_state("DELETING"));
    let started = rig.stack.send(event(&rig, STARTED));
    rig.deliver_once().await;
    assert!(rig.removed().is_empty());

    rig.with(|account| account.vanish(&cluster));
    rig.stack.drain().await;
    assert_clean_in_its_vpc_alone(&rig, &[started]);
}

#[tokio::test(start_paused = true)]
async fn both_events_take_the_vpc_from_the_newest_record_up_to_their_time_and_wait_while_it_is_late() {
    for delay in [0, 11] {
        let rig = rig_with_a_namesake().set("SWEEPER_MAX_RECEIVES", "7");
        rig.with(|account| account.history.delay = Duration::from_mins(delay));
        // EKS's own event can be dated a little before CloudTrail's record.
        let started = event(&rig, STARTED);
        sleep(Duration::from_secs(3)).await;
        record_a_deletion_in(&rig, VPC);
        sleep(Duration::from_mins(10)).await;
        let messages = [rig.stack.send(event(&rig, SUCCEEDED)), rig.stack.send(started)];
        sleep(Duration::from_secs(1)).await;
        record_a_deletion_in(&rig, OTHER_VPC);
        rig.stack.drain().await;
        assert_eq!(rig.statuses()[0] == "waiting", delay > 0);
        assert_clean_in_its_vpc_alone(&rig, &messages);
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_whose_vpc_nothing_shows_is_never_swept_by_its_name() {
    for rig in [Rig::new(), Rig::new().without_a_journal(), Rig::new().set("SWEEPER_MODE", "report")] {
        record_a_deletion_in(&rig, VPC);
        sleep(Duration::from_hours(7 * 24 + 1)).await;
        assert_ends(&rig.sweep(event(&rig, SUCCEEDED)).await, "exhausted", "names no VPC");
        assert_eq!((rig.removed().len(), rig.count("elb")), (0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_record_with_no_vpc_is_not_made_up_for_by_an_earlier_one() {
    let rig = Rig::new();
    record_a_deletion_in(&rig, VPC);
    sleep(Duration::from_hours(6)).await;
    let mut record = deletion_record("c", OTHER_VPC, "", rig.world().now());
    record["responseElements"] = Value::Null;
    rig.with(|account| account.history.add(&record));
    assert_ends(&rig.sweep(event(&rig, SUCCEEDED)).await, "exhausted", "names no VPC");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_removed_while_what_has_the_vpc_cannot_be_read() {
    for call in ["dynamodb:Query", "cloudtrail:LookupEvents"] {
        let rig = rig_with_a_namesake();
        record_a_deletion_in(&rig, VPC);
        rig.world().fail(call, Fault::Error("AccessDeniedException"), usize::MAX);
        assert_ends(&rig.sweep(event(&rig, SUCCEEDED)).await, "blocked", call);
        assert!(rig.removed().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_ends_every_event_of_the_deletion_even_one_that_is_dated_after_it() {
    let rig = Rig::new();
    rig.stack.run_schedule().await.unwrap();
    let messages = [rig.stack.send(deletion_event(&rig, "c", "")), rig.stack.send(event(&rig, STARTED))];
    sleep(Duration::from_mins(2)).await;
    assert_eq!(as_json(&rig, "cancel c").await.0, 0);

    sleep(Duration::from_mins(8)).await;
    assert_ends(&rig.sweep(event(&rig, SUCCEEDED)).await, "superseded", "cancelled by");
    for message in messages {
        assert_ends(&rig.reports_of(&message)[0], "superseded", "cancelled by");
    }
    assert!(rig.removed().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_earlier_deletion_of_the_name_lends_neither_its_vpc_nor_its_cancellation() {
    for (earlier_vpc, is_late) in [(OTHER_VPC, false), (VPC, false), (VPC, true)] {
        let rig = rig_with_a_namesake();
        rig.stack.run_schedule().await.unwrap();
        record_a_deletion_in(&rig, earlier_vpc);
        assert_eq!(as_json(&rig, "cancel c").await.0, 0);

        sleep(Duration::from_hours(6)).await;
        rig.with(|account| account.history.delay = Duration::from_mins(if is_late { 20 } else { 0 }));
        let call = deletion_event(&rig, "c", "");
        sleep(Duration::from_mins(10)).await;
        let message = rig.stack.send(if is_late { call } else { event(&rig, SUCCEEDED) });
        rig.stack.drain().await;
        assert_clean_in_its_vpc_alone(&rig, &[message]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_names_no_cluster_has_the_hours_deletions_swept_once() {
    let rig = rig_with_a_namesake().set("SWEEPER_EKS_TRIGGER", "true");
    record_a_deletion_in(&rig, OTHER_VPC);
    sleep(Duration::from_mins(55)).await;
    rig.with(|account| account.history.delay = Duration::from_mins(11));
    record_a_deletion_in(&rig, VPC);
    sleep(Duration::from_mins(10)).await;

    assert_ends(&rig.sweep(nameless_event(&rig)).await, "ignored", "1 deletion in the hour before it, and 1 had no");
    assert_eq!((rig.statuses()[0].as_str(), rig.removed()), ("waiting", rig.c.leaks()));
    assert_ends(&rig.sweep(nameless_event(&rig)).await, "ignored", "and 0 had no");
}

#[tokio::test(start_paused = true)]
async fn an_event_that_names_no_cluster_reaches_nothing_that_was_deleted_while_the_trigger_was_off() {
    let rig = Rig::new();
    record_a_deletion_in(&rig, VPC);
    assert_ends(&rig.sweep(nameless_event(&rig)).await, "invalid", "the EKS trigger is off");
    rig.stack.run_schedule().await.unwrap();

    let rig = rig.set("SWEEPER_EKS_TRIGGER", "true");
    let event = nameless_event(&rig);
    sleep(Duration::from_mins(15)).await;
    assert_ends(&rig.sweep(event).await, "ignored", "0 deletions");
    assert!(rig.removed().is_empty() && rig.world().queue(REQUESTS).is_empty());
}

#[test]
fn the_forwarding_rule_passes_on_what_the_stacks_rule_takes() {
    let pattern = |file, rule: &str| load(file)["Resources"][rule]["Properties"]["EventPattern"].clone();
    let taken = pattern("template.yaml", "EksRule");
    assert_eq!(taken["$or"][0]["detail-type"], json!([STARTED, SUCCEEDED]));
    assert_eq!(pattern("forward-events.yaml", "ForwardingRule"), taken);
}

#[tokio::test(start_paused = true)]
async fn a_history_that_cannot_be_read_lets_no_cancelled_deletion_be_swept() {
    for (is_cancelled, status) in [(true, "blocked"), (false, "clean")] {
        let rig = rig_with_a_namesake();
        rig.stack.run_schedule().await.unwrap();
        record_a_deletion_in(&rig, VPC);
        if is_cancelled {
            assert_eq!(as_json(&rig, "cancel c").await.0, 0);
        }
        sleep(Duration::from_mins(10)).await;
        rig.world().fail("cloudtrail:", Fault::Error("AccessDeniedException"), usize::MAX);
        let mut succeeded = event(&rig, SUCCEEDED);
        succeeded["detail"]["vpcId"] = json!(VPC);
        assert_eq!((&rig.sweep(succeeded).await["status"], rig.removed().is_empty()), (&json!(status), is_cancelled));
    }
}
