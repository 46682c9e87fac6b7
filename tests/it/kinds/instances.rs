use super::*;

fn node() -> Resource {
    Resource::karpenter_node("c", VPC)
}

fn without(key: &str, mut resource: Resource) -> Resource {
    resource.tags.remove(key);
    resource
}

/// One that never joined its cluster, or whose cluster was not on EKS.
fn unjoined() -> Resource {
    without("aws:eks:cluster-name", node())
}

#[tokio::test(start_paused = true)]
async fn orphans_go_first_and_the_rest_only_once_they_have_ended() {
    let rig = rig();
    let ids = [node(), unjoined().in_state("stopped")].map(|node| rig.add(node));
    let group = rig.add(new(Type::Group).tag("aws:eks:cluster-name", "c"));
    rig.add(new(Type::Interface).under(&ids[0]).using(&group));
    rig.with(|account| account.slowness = Duration::from_secs(60));
    let rehearsal = rig.sweep(request(json!({ "alsoDelete": "instance", "dryRun": true }))).await;
    assert_eq!(rehearsal["forecast"], "clean");

    rig.stack.send(request(json!({ "alsoDelete": "instance" })));
    rig.deliver_once().await;
    rig.deliver_once().await;
    assert_eq!((rig.removed(), rig.count("TerminateInstances")), (set([&ids[0], &ids[1]]), 2));
    rig.stack.drain().await;
    assert_eq!(rig.removed(), rig.leaks(&[], &[&ids[0], &ids[1], &group]));
}

#[tokio::test(start_paused = true)]
async fn none_goes_beside_any_other_instance_of_the_cluster() {
    for other in [
        without("karpenter.sh/nodepool", node()).in_state("stopped"),
        without("kubernetes.io/cluster/c", node()),
        node().tag("aws:autoscaling:groupName", "system"),
        Resource { operator_managed: true, hidden: true, ..node() },
        node().tag("cluster-sweeper/keep", ""),
        node().cluster_tag("other", "owned"),
        made_at(61, node()),
    ] {
        let rig = rig();
        _ = [node(), other.clone()].map(|resource| rig.add(resource));
        assert_ends(&sweep(&rig, "all").await, "refused", "still has instances");
        assert!(rig.removed().is_empty(), "{other:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn none_goes_unless_the_cluster_is_known_to_have_been_on_eks_in_their_vpc() {
    let rig = rig();
    let id = rig.add(unjoined());
    assert_ends(&sweep(&rig, "instance").await, "refused", "still has instances");
    // A namesake's node with EKS's tag says nothing of these, whether or not the request names their VPC.
    let namesakes = rig.add(Resource::karpenter_node("c", OTHER_VPC));
    assert_eq!(sweep(&rig, "instance").await["status"], "refused");
    assert_eq!(rig.sweep(json!({ "cluster": "c", "alsoDelete": "instance" })).await["status"], "refused");
    assert!(rig.removed().is_empty());

    assert_eq!(rig.sweep(deletion_event(&rig, "c", "")).await["status"], "clean");
    assert!(rig.removed().contains(&id) && !rig.removed().contains(&namesakes));
}

#[tokio::test(start_paused = true)]
async fn having_seen_the_cluster_in_eks_is_proof_enough() {
    let rig = rig();
    let id = rig.add(unjoined());
    rig.with(|account| add_provider_of_a_dying_cluster(account, "c"));
    assert_eq!(outcome_of(&sweep(&rig, "instance").await, &id), "removed");
}

#[tokio::test(start_paused = true)]
async fn none_goes_while_eks_has_a_cluster_of_that_name_anywhere_in_the_region() {
    let rig = rig();
    rig.add(node());
    rig.add(Resource::new(Type::Eks, OTHER_VPC).named("c").in_state("ACTIVE"));
    assert_eq!(rig.sweep(deletion_event(&rig, "c", "")).await["status"], "refused");
    assert!(rig.removed().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_sign_of_life_that_appears_after_the_plan_stops_the_wave() {
    let other_node = new(Type::Instance).in_state("pending").cluster_tag("c", "owned");
    for sign in [other_node, made_at(1, new(Type::Eks).named("c").in_state("CREATING"))] {
        let rig = rig();
        rig.add(node());
        // The proof ages while the scan's answer is awaited.
        rig.world().fail("elb:DescribeTags", cluster_sweeper::sandbox::Fault::Hang, 1);
        rig.world().before("elbv2:DescribeTags", move |account| _ = account.add(sign));
        sweep(&rig, "instance").await;
        assert!(rig.removed().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_protected_orphan_blocks_the_whole_sweep_even_once_the_proof_of_eks_has_been_terminated() {
    let rig = rig();
    let (joined, protected) = (rig.add(node()), rig.add(Resource { protected: true, ..unjoined() }));
    let rehearsal = rig.sweep(request(json!({ "alsoDelete": "instance", "dryRun": true }))).await;
    assert_eq!(rehearsal["forecast"], "blocked");
    assert_ends(&sweep(&rig, "instance").await, "blocked", &format!("{protected} has termination protection"));
    assert_eq!(rig.removed(), set([&joined]));

    rig.with(|account| account.edit(&protected).protected = false);
    tokio::time::sleep(Duration::from_hours(1)).await;
    rig.stack.run_schedule().await.unwrap();
    rig.stack.drain().await;
    assert_eq!(rig.removed(), rig.leaks(&[], &[&joined, &protected]));
}

#[tokio::test(start_paused = true)]
async fn orphans_that_were_not_asked_for_are_a_hold_with_their_price() {
    let rig = rig();
    let id = rig.add(node());
    let report = sweep(&rig, "volume").await;
    assert_ends(&report, "blocked", &id);
    assert_eq!(
        (rig.statuses().len(), rig.removed().len(), &report["leftovers"][0]["monthlyUsd"]),
        (4, 0, &json!(70.08))
    );
}

#[tokio::test(start_paused = true)]
async fn a_node_stays_if_a_claimed_or_kept_volume_would_go_with_it() {
    for (disk, goes) in [
        (new(Type::Volume).cluster_tag("c", "owned"), true),
        (new(Type::Volume).tag("cluster-sweeper/keep", ""), false),
        (Resource::claimed_volume("c"), false),
    ] {
        let rig = rig();
        let id = rig.add(node());
        let disk = rig.add(Resource { goes_with_parent: true, ..disk.under(&id) });
        let rehearsal = rig.sweep(request(json!({ "alsoDelete": "instance", "dryRun": true }))).await;
        let report = sweep(&rig, "instance").await;
        let (status, naming) = if goes { ("clean", "1 instance") } else { ("blocked", &*disk) };
        assert_ends(&report, status, naming);
        assert_eq!((&rehearsal["forecast"], rig.removed().is_empty()), (&json!(status), !goes));
    }
}
