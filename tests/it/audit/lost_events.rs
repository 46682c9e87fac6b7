//! Catching up: a deletion whose event was lost is swept, and nothing else ever is.

use std::cell::Cell;
use std::time::Duration;

use cluster_sweeper::sandbox::event_history::{DELETER, deletion_record};
use cluster_sweeper::sandbox::scenarios::issuer;
use cluster_sweeper::sandbox::{Fault, REGION, Resource, Type};
use futures::future::join;
use serde_json::json;
use tokio::time::sleep;

use super::*;
use crate::kinds::deletion_event;

/// An audit has found the trigger on, and `c` has been deleted since.
async fn deleted_after_an_audit(rig: &Rig) {
    assert_eq!(a_day(rig).await, 0);
    deletion_event(rig, "c", &issuer(REGION, 7));
    sleep(Duration::from_mins(10)).await;
}

/// Runs the hourly pass and the sweeps that it asks for, lets an hour pass, and returns how many it asked for.
async fn an_hour(rig: &Rig) -> usize {
    rig.stack.run_schedule().await.unwrap();
    let requests = rig.world().queue(REQUESTS).len();
    rig.stack.drain().await;
    sleep(Duration::from_hours(1)).await;
    requests
}

#[tokio::test(start_paused = true)]
async fn the_next_audit_has_it_swept_once_and_in_its_own_vpc() {
    let rig = rig();
    rig.add(Resource::new(Type::Classic, OTHER_VPC).of_service("c"));
    deleted_after_an_audit(&rig).await;

    assert_eq!(a_day(&rig).await, 1);
    assert_eq!((rig.statuses(), rig.removed()), (vec!["clean".into()], rig.c.leaks()));
    assert_has(&last_digest(&rig), &["Deleted with no event", "- c in account 123456789012, us-east-1\n"]);
    assert_has(&said(&rig, "orphans --last-audit").await, &["It asked for the sweep of c in account 123456789012"]);
    assert_has(&said(&rig, "history c").await, &["whose deletion no event had told of", DELETER]);

    assert_eq!(a_day(&rig).await, 0);
    assert_eq!(rig.metric("LostDeletions"), [0, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn the_hourly_pass_only_notes_the_time_at_first_and_then_finds_even_a_record_that_is_hours_late() {
    let rig = rig();
    rig.add(new(Type::Classic).of_service("before"));
    deletion_event(&rig, "before", "");
    sleep(Duration::from_secs(1)).await;
    assert_eq!((an_hour(&rig).await, rig.count("cloudtrail:")), (0, 0));

    rig.with(|account| account.history.delay = Duration::from_mins(150));
    deletion_event(&rig, "c", &issuer(REGION, 7));
    let mut asked = Vec::new();
    for _ in 0..5 {
        asked.push(an_hour(&rig).await);
    }
    assert_eq!((asked, rig.removed()), (vec![0, 0, 0, 1, 0], rig.c.leaks()));
    assert_eq!(rig.metric("LostDeletions"), [0, 0, 0, 0, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn it_reaches_back_fourteen_days_and_no_further() {
    let rig = rig();
    rig.add(new(Type::Classic).of_service("too-old"));
    an_hour(&rig).await;
    deletion_event(&rig, "too-old", "");
    sleep(Duration::from_hours(2)).await;
    deletion_event(&rig, "c", &issuer(REGION, 7));
    sleep(Duration::from_hours(14 * 24 - 1)).await;
    assert_eq!((an_hour(&rig).await, rig.removed()), (1, rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn its_request_removes_what_only_the_record_ties_to_the_cluster() {
    let rig = rig();
    let provider = rig.add(Resource::oidc_provider(&issuer(REGION, 7)));
    let node = rig.add(node_without_ekss_tag("c"));
    deleted_after_an_audit(&rig).await;
    a_day(&rig).await;
    assert_eq!(rig.removed(), rig.leaks(&[], &[&provider, &node]));
}

#[tokio::test(start_paused = true)]
async fn a_cluster_with_no_deletion_on_eks_is_reported_every_day_and_never_swept() {
    let rig = rig();
    a_day(&rig).await;
    let record = deletion_record("c", VPC, "", rig.world().now());
    for (field, value) in [("errorCode", "AccessDenied"), ("eventSource", "ecs.amazonaws.com")] {
        let mut other = record.clone();
        other[field] = json!(value);
        rig.with(|account| account.history.add(&other));
        assert_eq!(a_day(&rig).await, 0);
        assert_eq!(orphans_in(&last_audit(&rig).await.1), ["c"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deletion_in_an_account_that_cannot_be_read_is_found_once_it_can() {
    for (call, fault) in [
        ("sts:AssumeRole", Fault::Error("AccessDenied")),
        ("cloudtrail:", Fault::Error("AccessDeniedException")),
        ("cloudtrail:", Fault::Hollow),
        ("cloudtrail:", Fault::Error("ThrottlingException")),
        ("cloudtrail:", Fault::Hang),
    ] {
        let rig = rig();
        let leaks = rig.world().account(MEMBER, REGION).add_cluster("m", VPC).leaks();
        a_day(&rig).await;
        let record = deletion_record("m", VPC, &issuer(REGION, 7), rig.world().now());
        rig.world().account(MEMBER, REGION).history.add(&record);
        sleep(Duration::from_hours(12)).await;

        rig.world().hook(move |made, _| (is_in_the_member_account(made) && made.call.contains(call)).then_some(fault));
        assert_eq!(a_day(&rig).await, 0, "{call}");
        assert_has(&last_digest(&rig), &["Not read, and not counted"]);
        if call == "sts:AssumeRole" {
            assert_eq!((last_audit(&rig).await.0, rig.metric("UnreadAccounts")), (1, vec![0, 1]));
            assert_has(&last_digest(&rig), &["1 account not read in full", MEMBER]);
        }

        rig.world().clear_hooks();
        assert_eq!(a_day(&rig).await, 1, "{call}");
        assert_eq!(rig.world().account(MEMBER, REGION).removed(), leaks);
    }
}

#[tokio::test(start_paused = true)]
async fn a_history_that_cannot_be_read_fails_the_hourly_pass_and_holds_up_no_dead_letter() {
    let rig = rig();
    an_hour(&rig).await;
    rig.world().send(cluster_sweeper::sandbox::DEAD_LETTERS, &request(Value::Null).to_string());
    rig.world().fail("cloudtrail:", Fault::Error("AccessDeniedException"), usize::MAX);
    assert_has(&rig.stack.run_schedule().await.unwrap_err(), &["catching up stopped short", "LookupEvents"]);
    assert_eq!(rig.world().queue(REQUESTS).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_swept_unless_the_trigger_has_been_on_since_before_the_deletion() {
    for [before, during, after] in [["false", "true", "true"], ["true", "false", "true"], ["true", "false", "false"]] {
        let rig = rig().set("SWEEPER_EKS_TRIGGER", before);
        deleted_after_an_audit(&rig).await;
        let rig = rig.set("SWEEPER_EKS_TRIGGER", during);
        assert_eq!(an_hour(&rig).await, 0);
        let rig = rig.set("SWEEPER_EKS_TRIGGER", after);
        assert_eq!([a_day(&rig).await, a_day(&rig).await], [0, 0]);
        assert_eq!(orphans_in(&last_audit(&rig).await.1), ["c"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deletion_whose_event_arrived_is_not_asked_for_again_though_a_later_one_of_its_name_is() {
    for names_its_vpc in [true, false] {
        let rig = rig();
        a_day(&rig).await;
        rig.with(|account| account.history.delay = Duration::from_mins(1));
        let call = deletion_event(&rig, "c", &issuer(REGION, 7));
        let started = json!({ "source": "aws.eks", "detail-type": "EKS Cluster Deletion Started",
                              "time": rig.world().now(), "detail": { "name": "c" } });
        assert_eq!(rig.sweep(if names_its_vpc { call } else { started }).await["status"], "clean");
        assert_eq!(an_hour(&rig).await, 0);

        deletion_event(&rig, "c", &issuer(REGION, 8));
        sleep(Duration::from_mins(10)).await;
        assert_eq!(a_day(&rig).await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_person_kept_or_cancelled_since_the_deletion_stays() {
    let rig = self::rig();
    deleted_after_an_audit(&rig).await;
    rig.sweep(request(json!({ "keep": [rig.c.network] }))).await;
    assert_eq!(a_day(&rig).await, 1);
    assert_eq!(rig.removed(), rig.leaks(&[&rig.c.network, &rig.c.network_targets], &[]));

    let rig = self::rig();
    deleted_after_an_audit(&rig).await;
    assert_eq!(as_json(&rig, "cancel c").await.0, 0);
    assert_eq!([a_day(&rig).await, a_day(&rig).await], [1, 0]);
    assert_eq!((rig.statuses(), rig.removed().len()), (vec!["superseded".into()], 0));
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_from_before_the_deletion_does_not_hide_it() {
    let rig = rig();
    a_day(&rig).await;
    assert_eq!(as_json(&rig, "cancel c").await.0, 0);
    deleted_after_an_audit(&rig).await;
    assert_eq!((a_day(&rig).await, rig.removed()), (1, rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn a_successor_of_the_same_name_keeps_everything() {
    for (kind, status) in [(Type::Eks, "superseded"), (Type::Classic, "refused")] {
        let rig = rig();
        deleted_after_an_audit(&rig).await;
        sleep(Duration::from_hours(1)).await;
        let created = rig.world().now();
        rig.add(Resource { created, ..new(kind).named("c").in_state("ACTIVE").of_service("c") });
        assert_eq!(a_day(&rig).await, 1);
        assert_eq!((rig.statuses(), rig.removed().len()), (vec![status.into()], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn the_groups_of_a_successor_that_is_being_built_stay_whatever_the_triggers_scope() {
    let rig = rig();
    deleted_after_an_audit(&rig).await;
    rig.add(new(Type::Group).cluster_tag("c", "owned"));
    assert_eq!((a_day(&rig).await, rig.removed()), (1, rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_could_not_be_queued_is_made_by_the_next_audit() {
    let rig = rig();
    deleted_after_an_audit(&rig).await;
    sleep(Duration::from_hours(12)).await;
    rig.world().hook(|call, _| (call.queue() == REQUESTS).then_some(Fault::Error("AccessDenied")));
    assert_eq!(a_day(&rig).await, 0);
    assert_has(
        &last_digest(&rig),
        &["the sweep of c in account 123456789012, us-east-1 was not requested", "1 orphan"],
    );
    rig.world().clear_hooks();
    assert_eq!((a_day(&rig).await, rig.removed()), (1, rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_call_loses_no_deletion() {
    for crashing_call in (1..).step_by(stride()) {
        let rig = Rig::new().set("SWEEPER_EKS_TRIGGER", "true").set("SWEEPER_EKS_SCOPE", "owned");
        deleted_after_an_audit(&rig).await;
        sleep(Duration::from_hours(12)).await;
        rig.stack.start_audit().await.unwrap();
        let fatal = rig.world().calls.len() + crashing_call;
        rig.world().hook(move |_, world| (world.calls.len() == fatal).then_some(Fault::Crash { after_effect: true }));
        let is_auditing = Cell::new(true);
        let audit = async {
            rig.stack.drain_audit().await;
            is_auditing.set(false);
        };
        join(audit, rig.stack.run_while(|| is_auditing.get())).await;
        let has_crashed = rig.world().calls.len() >= fatal;
        rig.world().clear_hooks();
        rig.stack.drain().await;
        assert_eq!(rig.removed(), rig.c.leaks(), "call {crashing_call}");
        if !has_crashed {
            assert!(crashing_call > 20);
            break;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_sweep_of_a_later_deletion_does_not_hide_a_lost_one() {
    let rig = rig();
    let provider = rig.add(Resource::oidc_provider(&issuer(REGION, 7)));
    deleted_after_an_audit(&rig).await;
    sleep(Duration::from_hours(6)).await;
    rig.sweep(deletion_event(&rig, "c", &issuer(REGION, 8))).await;
    assert_eq!((a_day(&rig).await, rig.removed()), (1, rig.leaks(&[], &[&provider])));
}
