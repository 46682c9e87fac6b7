//! The right result with no option given.

use std::time::Duration;

use cluster_sweeper::sandbox::{ACCOUNT, Fault, REGION, Resource, Type, queue_url};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::kinds::deletion_event;
use crate::support::*;

const CONTROLLERS_TAG: &str = "elbv2.k8s.aws/cluster";

fn detail_of<'a>(report: &'a Value, id: &str) -> &'a str {
    let entries = ["resources", "leftovers"].into_iter().flat_map(|list| report[list].as_array().into_iter().flatten());
    let entry = entries.into_iter().find(|entry| entry["id"] == id).unwrap_or_else(|| panic!("no {id} in {report:#}"));
    entry["detail"].as_str().unwrap()
}

/// What a person or an installer made, and gave a tag of the cluster.
fn add_what_people_tagged(rig: &Rig) -> [String; 5] {
    [
        new(Type::Group).named("c-nodes-of-terraform").cluster_tag("c", "owned"),
        new(Type::Classic).named("api").cluster_tag("c", "owned"),
        new(Type::Interface).described("etcd's fixed address").cluster_tag("c", "owned"),
        new(Type::TargetGroup).named("blue").tag(CONTROLLERS_TAG, "c"),
        new(Type::Group).named("edge").tag(CONTROLLERS_TAG, "c"),
    ]
    .map(|resource| rig.add(resource))
}

#[tokio::test(start_paused = true)]
async fn what_no_controller_made_is_named_and_goes_only_in_scope_owned() {
    let rig = Rig::new();
    let theirs = add_what_people_tagged(&rig);
    let report = rig.sweep(request(json!({ "alsoDelete": "all" }))).await;
    theirs.iter().for_each(|id| assert_has(detail_of(&report, id), &["--scope owned"]));
    for command in ["clean c --yes", "send c --wait"] {
        assert_has(&said(&rig, command).await, &["exit code 0"]);
    }
    assert_eq!(rig.removed(), rig.c.leaks());

    rig.sweep(request(json!({ "scope": "owned" }))).await;
    assert_eq!(rig.removed(), rig.leaks(&[], &theirs.each_ref()));
}

#[tokio::test(start_paused = true)]
async fn each_second_mark_of_a_controller_will_do() {
    let rig = Rig::new();
    let tagged = |kind| new(kind).tag(CONTROLLERS_TAG, "c");
    let clusters_group = rig.add(new(Type::Group).tag("aws:eks:cluster-name", "c"));
    let leaks = [
        tagged(Type::TargetGroup).named("k8s-default-web-0123456789"),
        tagged(Type::TargetGroup).tag("gateway.k8s.aws.alb/resource", "web"),
        tagged(Type::Group).described("[k8s] Shared Backend SecurityGroup for LoadBalancer"),
        tagged(Type::Group).described("managed LoadBalancer securityGroup by ALB Ingress Controller"),
        new(Type::Application).cluster_tag("c", "owned").tag("kubernetes.io/ingress-name", "web"),
        new(Type::Interface).described("aws-k8s-branch-eni").using(&clusters_group),
        new(Type::Interface).described("aws-k8s-trunk-eni").using(&clusters_group),
    ]
    .map(|resource| rig.add(resource));
    rig.sweep_c().await;
    assert_eq!(rig.removed(), rig.leaks(&[], &leaks.iter().chain([&clusters_group]).collect::<Vec<_>>()));
}

#[tokio::test(start_paused = true)]
async fn a_target_that_may_answer_holds_its_balancer_and_a_silent_one_does_not() {
    for (health, holds) in
        [("unhealthy:Target.ResponseCodeMismatch", true), ("initial", true), ("unhealthy:Target.Timeout", false)]
    {
        let rig = Rig::new();
        rig.with(|account| account.edit(&rig.c.application_targets).health = vec![health.into()]);
        let report = rig.sweep_c().await;
        assert_eq!(outcome_of(&report, &rig.c.application), if holds { "held" } else { "removed" }, "{health}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_restored_volume_and_a_configured_log_group_are_no_waste_and_stay() {
    let rig = Rig::new();
    rig.sweep_c().await;
    let wanted = [
        Resource::claimed_volume("c").tag("velero.io/backup", "move"),
        Resource { retention_days: Some(400), ..Resource::control_plane_logs("c") },
    ]
    .map(|resource| rig.add(resource));
    assert_eq!(as_json(&rig, "orphans").await.0, 0);
    let report = rig.sweep(request(json!({ "alsoDelete": "all" }))).await;
    assert_eq!(wanted.each_ref().map(|id| outcome_of(&report, id)), ["kept"; 2]);
}

#[tokio::test(start_paused = true)]
async fn each_run_from_a_report_takes_a_snapshot_of_its_own_that_never_expires() {
    let rig = Rig::new();
    let volume = rig.add(Resource::claimed_volume("c"));
    let report = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&report, as_json(&rig, "orphans").await.1.to_string()).unwrap();
    let command = format!("clean --from {} --also-delete volume --yes --timeout 12s", report.path().display());
    for _ in 0..2 {
        assert_has(&said(&rig, &command).await, &["exit code 6"]);
        sleep(Duration::from_mins(5)).await;
    }
    rig.with(|account| {
        let snapshots = account.children(&volume, Type::Snapshot);
        assert_eq!(Vec::from_iter(snapshots.iter().map(|each| &each.tags["cluster-sweeper/expires"])), ["never"; 2]);
    });
}

fn triggers_event(rig: &Rig) -> Value {
    let mut event = deletion_event(rig, "c", "");
    event["time"] = json!(rig.world().now());
    event
}

#[tokio::test(start_paused = true)]
async fn a_keep_list_binds_the_trigger_for_two_weeks_and_never_a_person() {
    for (days, is_the_trigger, stays) in [(13, true, true), (15, true, false), (0, false, false)] {
        let rig = Rig::new();
        rig.sweep(json!({ "cluster": "c", "vpcId": OTHER_VPC, "keep": [rig.c.network] })).await;
        sleep(Duration::from_hours(24 * days)).await;
        let report = rig.sweep(if is_the_trigger { triggers_event(&rig) } else { request(Value::Null) }).await;
        assert_eq!(outcome_of(&report, &rig.c.network), if stays { "kept" } else { "removed" }, "{days}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_keep_list_that_comes_during_the_triggers_sweep_binds_its_next_wave() {
    let rig = Rig::new();
    rig.with(|account| account.linger = Duration::from_secs(40));
    rig.stack.send(triggers_event(&rig));
    let meanwhile = async {
        sleep(Duration::from_secs(15)).await;
        rig.stack.send(request(json!({ "keep": [rig.c.classic_group], "dryRun": true })));
    };
    futures::join!(rig.stack.run_while(|| rig.stack.reports().len() < 2), meanwhile);
    assert_eq!(rig.removed(), rig.leaks(&[&rig.c.classic_group, &rig.c.rules[0]], &[]));
}

#[tokio::test(start_paused = true)]
async fn an_illegible_entry_blocks_only_the_sweeps_that_it_may_have_been_meant_to_stop() {
    for (prefix, is_the_trigger, status) in
        [("", true, "clean"), ("cancel#", false, "blocked"), ("keep#", true, "blocked"), ("keep#", false, "clean")]
    {
        let rig = Rig::new();
        let (place, position) = (format!("{ACCOUNT}/{REGION}/c"), format!("{prefix}2025-06-02T08:00:00.000000Z#1"));
        let item = json!({ "place": { "S": place }, "position": { "S": position }, "entry": { "S": "{" } });
        rig.world().table.entry(place).or_default().insert(position, item);
        let report = rig.sweep(if is_the_trigger { triggers_event(&rig) } else { request(Value::Null) }).await;
        assert_eq!(report["status"], status, "{prefix}");
        assert_eq!(report["warnings"].is_array(), prefix.is_empty(), "{report:#}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_mistyped_keep_changes_nothing() {
    let rig = Rig::new();
    for command in ["plan c", "clean c --yes"] {
        assert_has(
            &said(&rig, &format!("{command} --keep shop")).await,
            &["exit code 1", "--keep matches nothing", "shop"],
        );
    }
    let name = rig.with(|account| account.get(&rig.c.application).unwrap().name.clone());
    assert_ends(&rig.sweep(request(json!({ "keep": format!("{name}x") }))).await, "refused", "nearly matches");
    assert_has(&said(&rig, "send c --keep shop --wait").await, &["exit code 5", "which matches nothing"]);
    assert!(rig.removed().is_empty());

    // A request's list may be a whole state's.
    assert_ends(&rig.sweep(request(json!({ "keep": "shop" }))).await, "clean", "removed");
    assert_has(&said(&rig, "clean c --yes --keep shop").await, &["exit code 0", "not found among"]);
}

#[tokio::test(start_paused = true)]
async fn every_command_obeys_the_stacks_guards() {
    let rig = Rig::new();
    rig.with(|account| ["shop-prod", "unlisted"].map(|cluster| account.add_cluster(cluster, OTHER_VPC)));
    rig.add(new(Type::Classic).of_service("c").tag("ManagedBy", "terraform"));
    let guards = [("Clusters", "c,shop-*"), ("ProtectedClusters", "*-prod"), ("KeepTags", "ManagedBy=terraform")];
    rig.world().deployment.parameters.extend(guards.map(|(name, value)| (name, value.into())));

    assert_has(&said(&rig, "clean shop-prod --yes").await, &["exit code 5", "ProtectedClusters of the stack"]);
    assert_has(&said(&rig, "plan unlisted").await, &["exit code 5", "Clusters of the stack"]);
    assert_has(
        &said(&rig, &format!("explain {OTHER_VPC}")).await,
        &["Leave these alone: shop-prod is a protected name"],
    );
    assert_eq!(orphans_in(&as_json(&rig, "orphans").await.1), ["c"]);
    rig.stack.audit().await.unwrap();
    assert_eq!(orphans_in(&as_json(&rig, "orphans --last-audit").await.1), ["c"]);
    assert_has(&said(&rig, "clean c --yes").await, &["exit code 0"]);
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_is_absent_or_unread_stops_a_command_only_if_it_was_named_or_will_answer_soon() {
    for (fault, option, code, remark) in [
        ("ValidationError", "", 3, ""),
        ("AccessDenied", "", 3, "do not apply"),
        ("Throttling", "", 1, "cannot read the guards"),
        ("ValidationError", "--stack sweeper", 1, "cannot read the guards"),
        ("AccessDenied", "--stack sweeper", 1, "cannot read the guards"),
    ] {
        let rig = Rig::new();
        rig.world().fail("cloudformation:", Fault::Error(fault), usize::MAX);
        let output = said(&rig, &format!("plan c {option}")).await;
        assert_has(&output, &[&format!("exit code {code}"), remark]);
        assert_eq!(output.contains("guards"), !remark.is_empty(), "{output}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_wrong_case_or_vpc_is_an_error_unless_the_other_cluster_lives() {
    let rig = Rig::new();
    let commands = ["plan C".into(), "clean C --yes".into(), format!("clean c --vpc {OTHER_VPC} --yes")];
    for command in &commands {
        assert_has(&said(&rig, command).await, &["exit code 1", &format!("has left resources: c in {VPC}")]);
    }
    rig.add(new(Type::Eks).named("c").in_state("ACTIVE"));
    for command in &commands {
        assert_has(&said(&rig, command).await, &["exit code 0"]);
    }
    assert!(rig.removed().is_empty());
}

#[tokio::test(start_paused = true)]
async fn sending_to_another_accounts_function_needs_the_clusters_account() {
    let rig = Rig::new();
    let send = format!("send c --queue-url {}", queue_url("cluster-sweeper-requests").replace(ACCOUNT, MEMBER));
    assert_has(&said(&rig, &send).await, &["exit code 2", "nothing was sent", &format!("--account {ACCOUNT}")]);
    assert_eq!(rig.count("sqs:SendMessage"), 0);
    assert_has(&said(&rig, &format!("{send} --account {ACCOUNT}")).await, &["exit code 0"]);
}

#[tokio::test(start_paused = true)]
async fn clean_does_not_wait_for_nodes_that_only_a_person_can_stop() {
    for (options, protected) in [("", false), ("--also-delete instance", true)] {
        let rig = Rig::new();
        rig.add(Resource { protected, ..Resource::karpenter_node("c", VPC) });
        let started = Instant::now();
        let (code, reports) = as_json(&rig, &format!("clean c --yes --timeout 30m {options}")).await;
        assert!(code == 4 && started.elapsed() < Duration::from_secs(10), "{reports:#}");
        assert!(!reports.to_string().contains("unconfirmed"), "{reports:#}");
    }
}

#[tokio::test(start_paused = true)]
async fn stop_protection_is_foreseen_and_named() {
    let rig = Rig::new();
    rig.add(Resource { has_stop_protection: true, ..Resource::karpenter_node("c", VPC) });
    assert_has(&said(&rig, "plan c --also-delete instance").await, &["exit code 4", "has stop protection"]);
    assert_ends(&rig.sweep(request(json!({ "alsoDelete": "instance" }))).await, "blocked", "has stop protection");
}

#[tokio::test(start_paused = true)]
async fn the_scaling_group_that_would_replace_the_nodes_is_named() {
    let rig = Rig::new();
    rig.add(
        new(Type::Instance).in_state("running").cluster_tag("c", "owned").tag("aws:autoscaling:groupName", "workers"),
    );
    assert_ends(&rig.sweep_c().await, "refused", "Auto Scaling group, which would replace them: workers");
    assert_has(&said(&rig, &format!("explain {VPC}")).await, &["would replace them: workers"]);
}

#[tokio::test(start_paused = true)]
async fn an_interface_that_holds_a_group_is_named_by_its_service() {
    for (variant, description, advice) in [
        ("lambda", "AWS Lambda VPC ENI-report", "belongs to Lambda"),
        ("global_accelerator_managed", "", "belongs to a service of the type global_accelerator_managed"),
        ("", "Amazon EKS c", "EKS has left detached"),
    ] {
        let rig = Rig::new();
        rig.add(Resource {
            variant: variant.into(),
            ..new(Type::Interface).described(description).using(&rig.c.classic_group)
        });
        assert_ends(&rig.sweep_c().await, "blocked", advice);
    }
}

#[tokio::test(start_paused = true)]
async fn an_installers_endpoint_and_the_rules_for_all_load_balancers_are_leftovers() {
    let rig = Rig::new();
    let endpoint = rig.add(new(Type::Endpoint).cluster_tag("c", "owned"));
    let descriptions = ["kubernetes.io/rule/nlb/mtu", "elbv2.k8s.aws/targetGroupBinding=shared"];
    let [mtu, shared] =
        descriptions.map(|text| rig.with(|account| account.allow_addresses(&rig.c.node_group, 3, text)));
    for body in [request(Value::Null), json!({ "cluster": "c", "scope": "owned", "alsoDelete": "all" })] {
        let report = rig.sweep(body).await;
        assert_has(&leftovers(&report).join(" "), &[&endpoint, &mtu, &shared]);
    }
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn target_groups_that_are_too_many_to_read_are_said_to_be_unread() {
    for (neighbours, unread) in [(80, Value::Null), (82, json!("target-group"))] {
        let rig = Rig::new();
        rig.with(|account| account.add_neighbours(neighbours, VPC));
        assert_eq!(rig.sweep_c().await["unread"][0]["kind"], unread);
    }
}

#[tokio::test(start_paused = true)]
async fn dropping_its_letter_or_cancelling_closes_a_sweep() {
    for command in ["dlq drop c --yes", "cancel c"] {
        let rig = Rig::new();
        rig.with(|account| account.edit(&rig.c.application).protected = true);
        rig.sweep_c().await;
        assert_has(&said(&rig, "doctor").await, &["1 sweep stuck"]);
        assert_has(&said(&rig, command).await, &["exit code 0"]);
        assert_eq!(as_json(&rig, "status").await.1, json!([]));
        assert!(!said(&rig, "doctor").await.contains("stuck"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_letter_is_retried_by_its_cluster_or_by_the_id_that_status_shows() {
    let rig = Rig::new();
    rig.with(|account| account.edit(&rig.c.application).protected = true);
    rig.sweep_c().await;
    let id = as_json(&rig, "status").await.1[0]["id"].as_str().unwrap().to_owned();
    for which in ["c", &id, &format!("--id {id}")] {
        assert_has(&said(&rig, &format!("dlq retry {which}")).await, &["Sent back 1 dead letter"]);
        rig.stack.drain().await;
    }
}

#[tokio::test(start_paused = true)]
async fn send_prints_json_even_if_no_report_comes() {
    let rig = Rig::new();
    rig.add(new(Type::Eks).named("c").in_state("DELETING"));
    let (code, report) = as_json(&rig, "send c --wait --timeout 20s").await;
    assert_eq!((code, &report["cluster"]), (6, &json!("c")));
    assert_ends(&report, "waiting", "still DELETING");
}

#[tokio::test(start_paused = true)]
async fn with_no_stack_history_shows_what_clean_did_here() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    rig.world().local_journal = Some(folder.path().join("journal.jsonl"));
    rig.world().deployment.name = None;
    said(&rig, "clean c --yes").await;
    assert_has(&said(&rig, "history").await, &["exit code 0", "deleted security group", "There is no stack"]);
    assert_has(&said(&rig, "cancel c").await, &["exit code 1"]);
}

#[tokio::test(start_paused = true)]
async fn cancel_stops_a_clean_on_the_same_machine() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    rig.world().local_journal = Some(folder.path().join("journal.jsonl"));
    rig.with(|account| account.linger = Duration::from_secs(60));
    let cancel = async {
        sleep(Duration::from_secs(20)).await;
        said(&rig, "cancel c").await
    };
    let (cleaned, cancelled) = futures::join!(said(&rig, "clean c --yes"), cancel);
    assert_has(&cancelled, &["Cancelled 1 open sweep"]);
    assert_has(&cleaned, &["exit code 5", "was cancelled"]);
}

#[tokio::test(start_paused = true)]
async fn explain_advises_nothing_that_a_sweep_would_refuse() {
    let rig = Rig::new();
    let node = rig.add(Resource::karpenter_node("c", VPC));
    rig.add(Resource { goes_with_parent: true, ..Resource::claimed_volume("c").under(&node) });
    let [endpoint, _] = rig.with(|account| account.add_guardduty(OTHER_VPC));
    rig.with(|account| account.edit(&endpoint).tags.insert("cluster-sweeper/keep".into(), "".into()));

    let (_, explanation) = as_json(&rig, &format!("explain {VPC}")).await;
    let next = explanation["next"].as_str().unwrap().strip_prefix("cluster-sweeper ").unwrap();
    assert_has(&said(&rig, next).await, &["exit code 4", "holds a claim's data"]);
    let of_guardduty = said(&rig, &format!("explain {OTHER_VPC}")).await;
    assert!(of_guardduty.contains("Ask whoever wants") && !of_guardduty.contains("--also-delete"), "{of_guardduty}");
}

#[tokio::test(start_paused = true)]
async fn a_keep_of_a_nodes_own_disk_matches_and_holds_the_node() {
    let rig = Rig::new();
    let node = rig.add(Resource::karpenter_node("c", VPC));
    let disk = rig.add(Resource { goes_with_parent: true, ..new(Type::Volume).cluster_tag("c", "owned").under(&node) });
    let said = said(&rig, &format!("plan c --also-delete instance --keep {disk}")).await;
    assert_has(&said, &["exit code 4", "DeleteOnTermination"]);
}
