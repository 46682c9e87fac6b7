//! What holds for all further kinds: asking, finding, prices and the cap.

use cluster_sweeper::sandbox::Fault;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_deletion_event_takes_every_kind_that_the_stack_allows_and_no_other() {
    let rig = rig();
    let leaks = rig.with(add_every_further_kind);
    let report = rig.sweep(further_kinds_event(&rig)).await;
    assert_eq!((&report["status"], rig.removed()), (&json!("clean"), leaks.clone()));
    assert!(leaks.iter().all(|id| outcome_of(&report, id) == "removed"), "{report:#}");
    for metric in ["TerminatedInstances", "DeletedVolumes", "DeletedVpcEndpoints", "DeletedSecurityGroups"] {
        assert_eq!(rig.metric(metric).iter().sum::<u64>(), 1, "{metric}");
    }

    let rig = self::rig().set("SWEEPER_ALSO_DELETE", "instance");
    rig.with(add_every_further_kind);
    let report = rig.sweep(further_kinds_event(&rig)).await;
    assert_ends(&report, "clean", "removed 1 instance, 1 load balancer; 8 leftovers stay");
}

#[tokio::test(start_paused = true)]
async fn a_kind_that_the_stack_does_not_allow_is_refused() {
    let rig = rig().set("SWEEPER_ALSO_DELETE", "log-group");
    let volume = rig.add(Resource::claimed_volume("c"));
    assert_ends(&sweep(&rig, "all,volume").await, "refused", "volume, which the stack does not allow");
    assert_ends(&sweep(&rig, "snapshot").await, "invalid", "alsoDelete");
    let rehearsal = rig.sweep(request(json!({ "alsoDelete": ["volume"], "dryRun": true }))).await;
    assert_eq!((outcome_of(&rehearsal, &volume), &rehearsal["forecast"]), ("planned", &json!("refused")));
    assert!(rig.removed().is_empty());
}

#[tokio::test(start_paused = true)]
async fn of_two_requests_in_a_batch_only_the_one_that_asked_removes() {
    let rig = rig();
    let template = rig.add(Resource::karpenter_template("c"));
    let ids = ["", "launch-template", ""].map(|kinds| rig.stack.send(request(json!({ "alsoDelete": kinds }))));
    rig.stack.drain().await;
    let [plain, asking, _] = ids.map(|id| rig.reports_of(&id).pop().unwrap());
    assert_eq!((leftovers(&plain), outcome_of(&asking, &template)), (vec![&*template], "removed"));
    assert!(!plain["resources"].to_string().contains("launch-template"));
}

#[tokio::test(start_paused = true)]
async fn a_read_that_fails_or_hangs_changes_no_status_unless_its_kind_was_asked_for() {
    for fault in [Fault::Error("AccessDenied"), Fault::Error("InternalError"), Fault::Hang] {
        let rig = rig();
        for call in [
            "Volumes",
            "Snapshots",
            "LaunchTemplates",
            "Addresses",
            "NatGateways",
            "VpcEndpoints",
            "iam:",
            "logs:",
            "route53:",
        ] {
            rig.world().fail(call, fault, usize::MAX);
        }
        let report = rig.sweep_c().await;
        assert_ends(&report, "clean", "9 kinds could not be read in full");
        assert_eq!(
            (rig.removed(), rig.statuses().len(), report["unread"].as_array().unwrap().len()),
            (rig.c.leaks(), 1, 9)
        );
        assert_ne!(sweep(&rig, "volume").await["status"], "clean");
    }
}

#[tokio::test(start_paused = true)]
async fn fifty_clusters_share_the_looking() {
    let rig = rig();
    for number in 0..50 {
        let cluster = format!("c{number}");
        let remains = [Resource::claimed_volume, Resource::karpenter_template, Resource::control_plane_logs];
        _ = remains.map(|new| rig.add(new(&cluster)));
        rig.add(Resource::karpenter_profile(&cluster, REGION, 1));
        rig.add(new(Type::Classic).of_service(&cluster));
        rig.stack.send(request(json!({ "cluster": cluster })));
    }
    rig.stack.drain().await;
    assert!(rig.stack.reports().iter().all(|(_, report)| leftovers(report).len() == 4));
    let calls = [
        "Volumes",
        "Snapshots",
        "LaunchTemplates",
        "Addresses",
        "NatGateways",
        "VpcEndpoints",
        "iam:",
        "logs:",
        "route53:",
    ];
    assert_eq!(calls.map(|call| rig.count(call)), [4, 1, 2, 2, 2, 1, 1, 2, 1]);
}

#[tokio::test(start_paused = true)]
async fn what_only_a_name_ties_to_the_cluster_stays_while_a_namesake_lives_in_the_region() {
    let in_another_vpc = |resource| Resource { vpc: Some(OTHER_VPC.into()), ..resource };
    let node = new(Type::Instance).in_state("stopped").cluster_tag("c", "owned");
    for namesake in [new(Type::Eks).named("c").in_state("ACTIVE"), node].map(in_another_vpc) {
        // The namesake is there from the start, or appears once the sweep has begun.
        for call in ["eks:", "elb:DescribeTags"] {
            let (rig, namesake) = (rig(), namesake.clone());
            let profile = Resource::karpenter_profile("c", REGION, 1);
            let remains = [
                Resource::claimed_volume("c"),
                Resource::karpenter_template("c"),
                profile,
                Resource::control_plane_logs("c"),
            ];
            let ids = remains.map(|resource| rig.add(resource));
            rig.world().before(call, move |account| _ = account.add(namesake));
            let report = sweep(&rig, "all").await;
            assert_eq!(
                (&report["status"], rig.removed(), rig.count("CreateSnapshot")),
                (&json!("clean"), rig.c.leaks(), 0)
            );
            ids.iter().for_each(|id| assert_kept(&report, id, "namesake"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_another_clusters_a_stacks_or_a_successors_stays_and_the_rest_goes() {
    let remains: [fn() -> Resource; 4] = [
        || Resource::claimed_volume("c"),
        || Resource::karpenter_template("c"),
        || Resource::karpenter_profile("c", REGION, 1),
        || Resource::control_plane_logs("c"),
    ];
    for new in remains {
        for (resource, why) in [
            (new().cluster_tag("other", "shared"), "another cluster's tag"),
            (new().tag("aws:cloudformation:stack-id", "x"), "CloudFormation"),
            (new().tag("ManagedBy", "terraform"), "keep tags"),
            (made_at(61, new()), "successor"),
        ] {
            let rig = rig().set("SWEEPER_KEEP_TAGS", "ManagedBy");
            let id = rig.add(resource);
            let report = sweep(&rig, "all").await;
            assert_eq!((&report["status"], rig.removed()), (&json!("clean"), rig.c.leaks()));
            assert_kept(&report, &id, why);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_template_needs_both_karpenters_name_and_its_tag() {
    let rig = rig();
    let template = |name: &str| new(Type::LaunchTemplate).named(name);
    let old = rig.add(template("Karpenter-c-4417").tag("karpenter.k8s.aws/cluster", "c"));
    let half_marked =
        [template("karpenter.k8s.aws/1").cluster_tag("c", "owned"), template("nodes").cluster_tag("c", "owned")];
    let half_marked = half_marked.map(|resource| rig.add(resource));
    rig.add(template("eks-auto-mode").tag("eks:eks-cluster-name", "c"));
    rig.add(template("Karpenter-c-2-4417").tag("karpenter.k8s.aws/cluster", "c-2"));
    let managed = rig.add(Resource { operator_managed: true, hidden: true, ..Resource::karpenter_template("c") });

    let report = sweep(&rig, "launch-template").await;
    assert_eq!(further_removed(&rig), set([&old]));
    assert_eq!(BTreeSet::from_iter(leftovers(&report)), half_marked.iter().map(String::as_str).collect());
    assert_kept(&report, &managed, "AWS service");
}

#[tokio::test(start_paused = true)]
async fn the_cap_counts_every_kind_before_the_first_change_but_no_expired_snapshot() {
    for (cap, status) in [("10", "refused"), ("11", "clean")] {
        let rig = rig().set("SWEEPER_MAX_DELETIONS", cap);
        assert_eq!(rig.with(add_every_further_kind).len(), 12);
        assert_eq!(rig.sweep(further_kinds_event(&rig)).await["status"], status);
        assert_eq!(rig.removed().is_empty(), status == "refused");
    }
}

#[tokio::test(start_paused = true)]
async fn orphans_counts_every_kind_once_and_no_live_clusters() {
    let rig = rig();
    rig.with(add_every_further_kind);
    rig.add(Resource { variant: "p5.48xlarge".into(), ..Resource::karpenter_node(FURTHER, FURTHER_VPC) });
    _ = [Type::Address, Type::Snapshot].map(|kind| rig.add(new(kind).cluster_tag(FURTHER, "owned")));
    rig.add(Resource::claimed_volume(FURTHER).tag("cluster-sweeper/keep", ""));
    // One cluster has only a volume left, one is in two VPCs, and two live.
    _ = ["only-a-volume", "c", "in-eks", "elsewhere"].map(|cluster| rig.add(Resource::claimed_volume(cluster)));
    rig.add(Resource::new(Type::Classic, OTHER_VPC).of_service("c"));
    rig.add(new(Type::Eks).named("in-eks").in_state("ACTIVE"));
    let mut never_on_eks = Resource::karpenter_node("elsewhere", VPC);
    never_on_eks.tags.remove("aws:eks:cluster-name");
    rig.add(never_on_eks);

    let command = format!("orphans --dns-zone {ZONE}");
    insta::assert_snapshot!(Screen::default().transcript(&rig, &command).await);
    rig.world().fail("DescribeVolumes", Fault::Error("UnauthorizedOperation"), usize::MAX);
    let (code, findings) = as_json(&rig, &command).await;
    assert_eq!((code, &findings["unreadKinds"][0]["kind"]), (3, &json!("volume")));
}

#[tokio::test(start_paused = true)]
async fn the_commands_show_leftovers_and_remove_what_is_asked_for() {
    for (name, command) in [
        ("plan_with_leftovers", "plan batch-jobs"),
        ("clean_of_further_kinds", "clean batch-jobs --yes --also-delete instance,volume"),
        ("send_of_further_kinds", "send batch-jobs --wait --also-delete all"),
    ] {
        insta::assert_snapshot!(name, Screen::default().transcript(&demo_account(), command).await);
    }
}
