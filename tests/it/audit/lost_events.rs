//! A deletion whose event was lost is swept, and nothing else ever is.

use std::cell::Cell;
use std::time::Duration;

use cluster_sweeper::sandbox::scenarios::issuer;
use cluster_sweeper::sandbox::{ACCOUNT, Fault, REGION, Resource, Type};
use futures::future::join;
use serde_json::json;
use tokio::time::sleep;

use super::*;

fn add_to_eks(rig: &Rig) -> String {
    rig.add(new(Type::Eks).named("c").in_state("ACTIVE"))
}

/// An audit has seen `c` in EKS, and it has been deleted since.
async fn seen_and_deleted(rig: &Rig) {
    let cluster = add_to_eks(rig);
    assert_eq!(a_day(rig).await, 0);
    rig.with(|account| account.vanish(&cluster));
}

#[tokio::test(start_paused = true)]
async fn the_next_audit_has_it_swept_once_and_in_its_own_vpc() {
    let rig = rig();
    rig.add(Resource::new(Type::Classic, OTHER_VPC).of_service("c"));
    seen_and_deleted(&rig).await;
    assert!(rig.removed().is_empty());

    assert_eq!(a_day(&rig).await, 1);
    assert_eq!((rig.statuses(), rig.removed()), (vec!["clean".into()], rig.c.leaks()));
    assert_has(&last_digest(&rig), &["Deleted with no event", "- c in account 123456789012, us-east-1\n"]);
    assert_has(&said(&rig, "orphans --last-audit").await, &["It asked for the sweep of c in account 123456789012"]);
    assert_has(&said(&rig, "history c").await, &["requested by the audit"]);

    assert_eq!(a_day(&rig).await, 0);
    assert_eq!(rig.metric("LostDeletions"), [0, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn its_request_removes_what_only_eks_could_tie_to_the_cluster() {
    let rig = rig();
    let cluster = add_to_eks(&rig);
    let serial = rig.with(|account| account.get(&cluster).unwrap().serial);
    let provider = rig.add(Resource::oidc_provider(&issuer(REGION, serial)));
    let node = rig.add(Resource::karpenter_node("c", VPC));
    a_day(&rig).await;
    rig.with(|account| account.vanish(&cluster));
    a_day(&rig).await;
    assert_eq!(rig.removed(), rig.leaks(&[], &[&provider, &node]));
}

#[tokio::test(start_paused = true)]
async fn a_hibernated_cluster_outside_eks_is_reported_every_day_and_never_swept() {
    let rig = rig();
    let node = rig.add(new(Type::Instance).in_state("running").cluster_tag("c", "owned"));
    a_day(&rig).await;
    assert!(orphans_in(&last_audit(&rig).await.1).is_empty());
    rig.with(|account| account.vanish(&node));
    for _ in 0..3 {
        assert_eq!(a_day(&rig).await, 0);
        assert_eq!(orphans_in(&last_audit(&rig).await.1), ["c"]);
    }
    assert!(rig.removed().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_was_only_registered_with_eks_is_not_swept_when_eks_forgets_it() {
    let rig = rig();
    let registration = rig.add(Resource::new(Type::Eks, "").named("c").in_state("ACTIVE"));
    a_day(&rig).await;
    rig.with(|account| account.vanish(&registration));
    assert_eq!(a_day(&rig).await, 0);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_cannot_be_read_has_lost_no_cluster_and_is_not_forgotten() {
    for (call, fault) in [
        ("sts:AssumeRole", Fault::Error("AccessDenied")),
        ("eks:ListClusters", Fault::Error("AccessDeniedException")),
        ("eks:ListClusters", Fault::Hollow),
        ("eks:DescribeCluster", Fault::Error("ThrottlingException")),
        ("eks:", Fault::Hang),
    ] {
        let rig = rig();
        let cluster = rig.world().account(MEMBER, REGION).add(new(Type::Eks).named("m").in_state("ACTIVE"));
        let leaks = rig.world().account(MEMBER, REGION).add_cluster("m", VPC).leaks();
        a_day(&rig).await;

        rig.world().hook(move |made, _| (is_in_the_member_account(made) && made.call.contains(call)).then_some(fault));
        assert_eq!(a_day(&rig).await, 0, "{call}");
        assert_has(&last_digest(&rig), &["Not read, and not counted"]);
        if call == "sts:AssumeRole" {
            assert_eq!((last_audit(&rig).await.0, rig.metric("UnreadAccounts")), (1, vec![0, 1]));
            assert_has(&last_digest(&rig), &["1 account not read in full", MEMBER]);
        }

        rig.world().clear_hooks();
        rig.world().account(MEMBER, REGION).vanish(&cluster);
        assert_eq!(a_day(&rig).await, 1, "{call}");
        assert_eq!(rig.world().account(MEMBER, REGION).removed(), leaks);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_one_list_leaves_out_is_neither_swept_nor_forgotten() {
    let rig = rig();
    let cluster = add_to_eks(&rig);
    a_day(&rig).await;
    rig.with(|account| account.edit(&cluster).hidden = true);
    assert_eq!(a_day(&rig).await, 0);
    rig.with(|account| account.vanish(&cluster));
    assert_eq!(a_day(&rig).await, 1);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_swept_unless_the_trigger_was_on_then_and_is_on_now() {
    for (then, now) in [("false", "true"), ("true", "false")] {
        let rig = rig().set("SWEEPER_EKS_TRIGGER", then);
        seen_and_deleted(&rig).await;
        let rig = rig.set("SWEEPER_EKS_TRIGGER", now);
        assert_eq!(a_day(&rig).await, 0);
        assert_eq!(orphans_in(&last_audit(&rig).await.1), ["c"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deletion_whose_event_arrived_is_not_asked_for_again() {
    for audit_sees_it_deleting in [false, true] {
        let rig = rig();
        let cluster = add_to_eks(&rig);
        a_day(&rig).await;
        rig.with(|account| account.edit(&cluster).state = "DELETING".into());
        rig.sweep(
            json!({ "source": "aws.eks", "detail-type": "EKS Cluster Deletion Started", "time": rig.world().now(),
                          "account": ACCOUNT, "region": REGION, "detail": { "name": "c" } }),
        )
        .await;
        sleep(Duration::from_hours(2)).await;
        if audit_sees_it_deleting {
            a_day(&rig).await;
        }
        rig.with(|account| account.vanish(&cluster));
        assert_eq!(a_day(&rig).await, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_person_kept_or_cancelled_since_the_deletion_stays() {
    let rig = self::rig();
    seen_and_deleted(&rig).await;
    rig.sweep(request(json!({ "keep": [rig.c.network] }))).await;
    assert_eq!(a_day(&rig).await, 0);

    let rig = self::rig();
    seen_and_deleted(&rig).await;
    assert_eq!(as_json(&rig, "cancel c").await.0, 0);
    assert_eq!(a_day(&rig).await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_from_before_it_was_last_seen_does_not_hide_it() {
    let rig = rig();
    a_day(&rig).await;
    assert_eq!(as_json(&rig, "cancel c").await.0, 0);
    sleep(Duration::from_hours(1)).await;
    seen_and_deleted(&rig).await;
    assert_eq!((a_day(&rig).await, rig.removed()), (1, rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn a_successor_of_the_same_name_keeps_everything() {
    for (kind, status) in [(Type::Eks, "superseded"), (Type::Classic, "refused")] {
        let rig = rig();
        seen_and_deleted(&rig).await;
        let created = rig.world().now();
        rig.add(Resource { created, ..new(kind).named("c").in_state("ACTIVE").of_service("c") });
        assert_eq!(a_day(&rig).await, 1);
        assert_eq!((rig.statuses(), rig.removed().len()), (vec![status.into()], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn the_groups_of_a_successor_that_is_being_built_stay_whatever_the_triggers_scope() {
    let rig = rig();
    seen_and_deleted(&rig).await;
    rig.add(new(Type::Group).cluster_tag("c", "owned"));
    assert_eq!((a_day(&rig).await, rig.removed()), (1, rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_could_not_be_queued_is_made_by_the_next_audit() {
    let rig = rig();
    seen_and_deleted(&rig).await;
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
        seen_and_deleted(&rig).await;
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
        assert_has(&said(&rig, "orphans --last-audit").await, &["It asked for the sweep of c"]);
        if !has_crashed {
            assert!(crashing_call > 20);
            break;
        }
    }
}
