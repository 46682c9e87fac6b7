use cluster_sweeper::sandbox::{Fault, REQUESTS};

use super::*;

type SnapshotOf<'a> = &'a dyn Fn(&str) -> Resource;

fn snapshots(rig: &Rig) -> Vec<Resource> {
    rig.with(|account| account.all().filter(|resource| resource.done_at.is_some()).cloned().collect())
}

fn with_a_volume() -> (Rig, String) {
    let rig = rig();
    let volume = rig.add(Resource::claimed_volume("c"));
    (rig, volume)
}

#[tokio::test(start_paused = true)]
async fn a_volume_goes_only_after_its_one_snapshot_is_complete() {
    for fault in [None, Some(Fault::LostAnswer), Some(Fault::Crash { after_effect: true })] {
        let (rig, volume) = with_a_volume();
        rig.with(|account| account.slowness = Duration::from_secs(80));
        fault.into_iter().for_each(|fault| rig.world().fail("ec2:CreateSnapshot", fault, 1));
        let report = sweep(&rig, "volume").await;

        let [snapshot] = &snapshots(&rig)[..] else { panic!("{fault:?}: {:#?}", snapshots(&rig)) };
        assert!(rig.with(|account| account.ever(&volume).unwrap().gone_at) > snapshot.done_at);
        assert_has(&report.to_string(), &[&format!("it is saved in {}", snapshot.id)]);
        let tags = json!({
            "cluster-sweeper/cluster": "c", "cluster-sweeper/volume": volume, "cluster-sweeper/claim": "default/data",
            "cluster-sweeper/expires": "2025-06-09T09:00:05Z",
        });
        assert_eq!(json!(snapshot.tags), tags);
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_days_there_is_no_snapshot() {
    let (rig, volume) = with_a_volume();
    let rig = rig.set("SWEEPER_SNAPSHOT_DAYS", "0");
    sweep(&rig, "volume").await;
    assert_eq!((further_removed(&rig), snapshots(&rig).len(), rig.statuses().len()), (set([&volume]), 0, 1));
}

#[tokio::test(start_paused = true)]
async fn it_takes_a_tag_of_the_cluster_and_a_mark_of_a_claim() {
    let rig = rig().set("SWEEPER_SNAPSHOT_DAYS", "0");
    let claimed = || new(Type::Volume).tag("kubernetes.io/created-for/pv/name", "pvc-1");
    let tags = ["KubernetesCluster", "ebs.csi.aws.com/cluster-name", "eks:eks-cluster-name"];
    let ours = tags.map(|key| rig.add(claimed().tag(key, "c")));
    let by_hand = rig.add(new(Type::Volume).cluster_tag("c", "owned"));
    let server = rig.add(new(Type::Instance).in_state("stopped"));
    let attached = rig.add(Resource::claimed_volume("c").under(&server));
    rig.add(claimed().tag("ebs.csi.aws.com/cluster", "true"));
    rig.add(claimed().cluster_tag("c", "shared"));
    rig.add(Resource::claimed_volume("c").tag("ebs.csi.aws.com/cluster-name", "live"));

    let report = sweep(&rig, "volume").await;
    assert_eq!((further_removed(&rig), leftovers(&report)), (ours.into(), vec![&*by_hand]));
    assert_kept(&report, &attached, &server);
}

#[tokio::test(start_paused = true)]
async fn no_snapshot_is_reused_that_is_old_foreign_failed_or_expired() {
    let good = |volume: &str| made_at(-10, our_snapshot("c", "2026-01-01").under(volume));
    let cases: [(SnapshotOf, i64, usize); 7] = [
        (&good, 60, 0),
        (&good, 5, 1),
        (&|volume| made_at(-25 * 60, good(volume)), 33 * 60, 1),
        (&|volume| good(volume).in_state("error"), 60, 1),
        (&|volume| good(volume).tag("cluster-sweeper/expires", "2025-06-02T08:59:00Z"), 60, 1),
        (&|volume| made_at(-10, new(Type::Snapshot).under(volume)), 60, 1),
        (&|_| good("vol-0000000b"), 60, 1),
    ];
    for (number, (snapshot, minutes_queued, new_snapshots)) in cases.into_iter().enumerate() {
        let (rig, volume) = with_a_volume();
        rig.add(snapshot(&volume));
        let body = request(json!({ "alsoDelete": "volume" })).to_string();
        rig.world().send(REQUESTS, &body).sent -= jiff::SignedDuration::from_mins(minutes_queued);
        rig.stack.drain().await;
        let (_, report) = rig.stack.reports().pop().unwrap();
        assert_eq!((outcome_of(&report, &volume), snapshots(&rig).len()), ("removed", new_snapshots), "case {number}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_volume_that_was_seen_attached_since_its_snapshot_gets_another() {
    let (rig, volume) = with_a_volume();
    // The held group keeps the sweep open.
    rig.add(new(Type::Interface).under("a database").using(&rig.c.classic_group));
    rig.stack.send(request(json!({ "alsoDelete": "volume" })));
    rig.deliver_once().await;
    let server = rig.add(new(Type::Instance).in_state("running"));
    rig.with(|account| account.edit(&volume).parent = Some(server.clone()));
    rig.stack.drain().await;
    assert_kept(&rig.stack.reports().pop().unwrap().1, &volume, "attached");

    rig.with(|account| account.vanish(&server));
    tokio::time::sleep(Duration::from_hours(1)).await;
    rig.stack.run_schedule().await.unwrap();
    rig.stack.drain().await;
    assert_eq!((further_removed(&rig), snapshots(&rig).len()), (set([&volume]), 2));
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_that_is_denied_because_its_volume_has_gone_blocks_nothing() {
    let (rig, volume) = with_a_volume();
    rig.world().before("ec2:CreateSnapshot", move |account| account.vanish(&volume));
    assert_eq!(sweep(&rig, "volume").await["status"], "clean");
    assert_eq!((rig.count("CreateSnapshot"), snapshots(&rig).len()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_volume_stays_if_it_cannot_be_saved() {
    let (rig, volume) = with_a_volume();
    rig.world().fail("ec2:CreateSnapshot", Fault::Error("UnauthorizedOperation"), usize::MAX);
    assert_ends(&sweep(&rig, "volume").await, "blocked", "could not be saved");

    rig.world().clear_hooks();
    rig.world().hook(|_, world| {
        let made: Vec<String> = world.home().all().filter(|r| r.kind == Type::Snapshot).map(|r| r.id.clone()).collect();
        made.iter().for_each(|id| world.home().edit(id).state = "error".into());
        None
    });
    assert_ends(&sweep(&rig, "volume").await, "blocked", "state error");
    assert_eq!((snapshots(&rig).len(), rig.removed().contains(&volume)), (2, false));
}

#[tokio::test(start_paused = true)]
async fn a_volume_that_loses_its_tags_is_not_said_to_have_gone() {
    let (rig, volume) = with_a_volume();
    rig.stack.send(request(json!({ "alsoDelete": "volume" })));
    rig.deliver_once().await;
    rig.with(|account| account.edit(&volume).tags.clear());
    rig.stack.drain().await;
    assert_kept(&rig.stack.reports().pop().unwrap().1, &volume, "changed");
}

#[tokio::test(start_paused = true)]
async fn only_our_own_expired_snapshots_go_once_for_a_batch_and_one_that_cannot_blocks_nothing() {
    let rig = rig();
    let expired = || our_snapshot("long-gone", "2025-06-02");
    let (goes, behind_an_image) = (rig.add(expired()), rig.add(Resource { protected: true, ..expired() }));
    for stays in [
        our_snapshot("c", "2025-06-03"),
        expired().tag("cluster-sweeper/keep", ""),
        expired().tag("cluster-sweeper/expires", "soon"),
        expired().tag("cluster-sweeper/volume", "vol-0000000b"),
        new(Type::Snapshot).tag("cluster-sweeper/expires", "2020-01-01T00:00:00Z"),
        new(Type::Snapshot).cluster_tag("c", "owned"),
    ] {
        rig.add(stays);
    }
    sweep(&rig, "log-group").await;
    assert!(further_removed(&rig).is_empty());

    rig.stack.send(request(json!({ "cluster": "d", "alsoDelete": "volume" })));
    let report = sweep(&rig, "volume").await;
    assert_eq!(
        (&report["status"], further_removed(&rig), rig.count("DeleteSnapshot")),
        (&json!("clean"), set([&goes]), 2)
    );
    assert_kept(&report, &behind_an_image, "InvalidSnapshot.InUse");
}

#[tokio::test(start_paused = true)]
async fn a_volume_that_aws_says_is_in_use_gets_another_snapshot() {
    let (rig, volume) = with_a_volume();
    rig.world().fail("ec2:DeleteVolume", Fault::Error("VolumeInUse"), 1);
    sweep(&rig, "volume").await;
    assert_eq!((further_removed(&rig), snapshots(&rig).len()), (set([&volume]), 2));
}

#[tokio::test(start_paused = true)]
async fn a_request_from_a_clock_that_is_ahead_takes_one_snapshot() {
    let (rig, volume) = with_a_volume();
    rig.sweep(request(json!({ "alsoDelete": "volume", "requestedAt": "2025-06-02T09:01:10Z" }))).await;
    assert_eq!((further_removed(&rig), snapshots(&rig).len()), (set([&volume]), 1));
}

#[tokio::test(start_paused = true)]
async fn a_volume_stays_while_a_load_balancer_of_the_cluster_serves() {
    let (rig, volume) = with_a_volume();
    rig.with(|account| account.edit(&rig.c.classic).health = vec!["InService".into()]);
    assert_eq!((outcome_of(&sweep(&rig, "volume").await, &volume), snapshots(&rig).len()), ("held", 0));
}

#[tokio::test(start_paused = true)]
async fn any_keep_list_in_the_batch_spares_an_expired_snapshot() {
    let rig = rig();
    let snapshot = rig.add(our_snapshot("d", "2025-01-01"));
    rig.stack.send(request(json!({ "cluster": "d", "keep": snapshot })));
    sweep(&rig, "volume").await;
    assert!(further_removed(&rig).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_volume_that_aws_says_is_in_use_outdates_every_snapshot_of_it() {
    let (rig, volume) = with_a_volume();
    // The first sweep saves the volume and cannot delete it.
    let asked = request(json!({ "alsoDelete": "volume", "requestedAt": "2025-06-02T09:00:00Z" }));
    rig.world().fail("ec2:DeleteVolume", Fault::Error("UnauthorizedOperation"), 1);
    rig.sweep(asked).await;
    let twin = Resource { id: "snap-0ffffffffffffffff".into(), ..snapshots(&rig).remove(0) };
    rig.add(twin);
    assert_eq!(snapshots(&rig).len(), 2);

    rig.world().fail("ec2:DeleteVolume", Fault::Error("VolumeInUse"), 1);
    rig.stack.run_schedule().await.unwrap();
    rig.stack.drain().await;
    assert_eq!((further_removed(&rig), snapshots(&rig).len()), (set([&volume]), 3));
}
