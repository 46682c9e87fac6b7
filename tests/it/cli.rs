//! Each command's output and exit code, and the account afterwards.

use std::collections::BTreeSet;
use std::time::Duration;

use cluster_sweeper::sandbox::scenarios::SHOP_VPC;
use cluster_sweeper::sandbox::{DEAD_LETTERS, Fault, REQUESTS, Resource, Type};
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::*;

fn ids_with(reports: &Value, outcome: &str) -> BTreeSet<String> {
    let resources = reports.as_array().unwrap().iter().flat_map(|report| report["resources"].as_array().unwrap());
    resources
        .filter(|resource| resource["outcome"] == outcome)
        .map(|resource| resource["id"].as_str().unwrap().into())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn commands_that_change_nothing() {
    for (name, command) in [
        ("plan", "plan shop-staging payments-old"),
        ("plan_of_a_live_cluster", "plan shop-prod"),
        ("plan_of_a_typo", "plan Shop-Stagin"),
        ("plan_with_keep", "plan search-dev --keep search-dev-web,serch --keep-state tests/it/states/state.json"),
        ("plan_with_an_encrypted_state", "plan search-dev --keep-state tests/it/states/encrypted.json"),
        ("clean_without_a_terminal", "clean shop-staging"),
        ("clean_of_a_live_cluster", "clean shop-prod --yes"),
        ("orphans", "orphans --all-regions"),
        ("orphans_as_json", "orphans --json"),
        ("orphans_in_an_empty_region", "orphans --region eu-west-1"),
        ("explain_a_vpc", "explain vpc-0a1b2c3d4e5f60003"),
        ("explain_a_group", "explain sg-05c55827df1d1b1a4"),
        ("explain_nothing", "explain sg-00000000"),
        ("send", "send shop-staging"),
        ("send_to_no_stack", "send shop-staging --stack other"),
        ("request_schema", "schema request"),
        ("report_schema", "schema report"),
    ] {
        let sandbox = demo_account();
        let transcript = Screen::default().transcript(&sandbox, command).await;
        assert_snapshot!(name, transcript);
        assert_eq!([":Delete", ":Revoke"].map(|change| sandbox.world().count(change)), [0, 0], "{command}");
    }
}

#[tokio::test(start_paused = true)]
async fn commands_that_sweep() {
    for (name, command, answers, removed) in [
        ("demo", "demo", &[][..], 11 + 9 + 5 + 3 + 9),
        ("clean", "clean search-dev", &["search-dev"], 9),
        ("clean_declined", "clean search-dev", &["yes"], 0),
        ("clean_blocked", "clean payments-old shop-staging", &["yes"], 5 + 11),
        ("clean_timed_out", "clean search-dev --yes --timeout 30s", &[], 5),
        ("send_and_wait", "send payments-old --wait", &[], 5),
    ] {
        let sandbox = demo_account();
        assert_snapshot!(name, Screen::typing(answers).transcript(&sandbox, command).await);
        assert_eq!(sandbox.with(|account| account.removed().len()), removed, "{command}");
    }
}

#[tokio::test(start_paused = true)]
async fn clean_does_exactly_what_plan_said() {
    let (sandbox, clusters) = (demo_account(), "shop-staging search-dev payments-old");
    let (_, plan) = as_json(&sandbox, &format!("plan {clusters}")).await;
    let (code, done) = as_json(&sandbox, &format!("clean --yes {clusters}")).await;
    assert_eq!(ids_with(&plan, "planned"), sandbox.with(|account| account.removed()));
    assert_eq!(
        (code, ids_with(&done, "removed"), ids_with(&done, "blocked")),
        (4, ids_with(&plan, "planned"), ids_with(&plan, "blocked"))
    );
    assert_eq!(as_json(&sandbox, "plan shop-staging").await.0, 0);
}

#[tokio::test(start_paused = true)]
async fn clean_asks_again_for_what_arrives_later() {
    for (second_answer, code, late_removed) in [("c", 0, 1), ("no", 3, 0)] {
        let (rig, screen) = (Rig::new(), Screen::typing(&["c", second_answer]));
        rig.world().before("ec2:DeleteSecurityGroup", |account| _ = account.add(new(Type::Classic).of_service("c")));
        assert_eq!(screen.run(&rig, "clean c").await, code);
        assert_eq!(rig.removed().len(), 9 + late_removed);
        assert!(screen.err.take().contains("Type c to make 1 change in account"));
    }
}

#[tokio::test(start_paused = true)]
async fn clean_waits_for_the_cluster_to_go_before_it_asks() {
    let rig = Rig::new();
    let gone_at = Some(tokio::time::Instant::now() + Duration::from_secs(100));
    rig.add(Resource { gone_at, ..new(Type::Eks).named("c").in_state("DELETING") });
    assert_eq!(Screen::default().run(&rig, "clean c --yes --timeout 50").await, 6);
    assert!(rig.removed().is_empty());
    assert_eq!((Screen::typing(&["c"]).run(&rig, "clean c").await, rig.removed()), (0, rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_clean_prints_what_was_done() {
    let (sandbox, screen) = (demo_account(), Screen::default());
    let interrupt = screen.interrupt.clone();
    sandbox.world().before("elb:DeleteLoadBalancer", move |_| interrupt.cancel());
    assert_snapshot!(screen.transcript(&sandbox, "clean search-dev --yes").await);
    assert_eq!(sandbox.with(|account| account.removed().len()), 3);
}

#[tokio::test(start_paused = true)]
async fn a_state_keeps_what_it_manages_and_only_its_ids_are_sent() {
    let (rig, file) = (Rig::new(), tempfile::NamedTempFile::new().unwrap());
    let resource = |mode, id| json!({ "mode": mode, "type": "aws_alb", "instances": [{ "attributes": { "id": id, "password": "hunter2" } }] });
    let resources =
        [resource("managed", &*rig.c.application), resource("data", &rig.c.network), resource("managed", "hunter2")];
    serde_json::to_writer(&file, &json!({ "version": 4, "resources": resources })).unwrap();
    for command in ["send c", "clean c --yes"] {
        let transcript =
            Screen::default().transcript(&rig, &format!("{command} --keep-state {}", file.path().display())).await;
        assert!(transcript.contains("exit code 0") && !transcript.contains("hunter2"), "{transcript}");
    }
    assert_eq!(rig.removed(), rig.leaks(&rig.application(), &[]));
    assert_eq!(rig.world().queue(REQUESTS)[0].body.parse::<Value>().unwrap()["keep"], json!([rig.c.application]));
}

#[tokio::test(start_paused = true)]
async fn send_leaves_no_queue_behind_however_it_ends() {
    for (ending, code) in [("report", 0), ("interrupt", 130), ("timeout", 6), ("denial", 1)] {
        let (rig, screen) = (Rig::new(), Screen::default());
        let interrupt = screen.interrupt.clone();
        match ending {
            "interrupt" => rig.world().before("sqs:CreateQueue", move |_| interrupt.cancel()),
            "timeout" => rig.world().fail("eks:", Fault::Hang, usize::MAX),
            "denial" => rig.world().fail("sqs:ReceiveMessage", Fault::Error("AccessDenied"), 1),
            _ => {}
        }
        assert_eq!(screen.run(&rig, "send c --wait --timeout 1m").await, code, "{ending}");
        rig.world().clear_hooks();
        rig.stack.drain().await;
        assert_eq!((rig.letters().len(), rig.world().queues.len()), (0, 4), "{ending}");
    }
}

#[tokio::test(start_paused = true)]
async fn dead_letters_are_listed_retried_and_dropped() {
    let (sandbox, screen) = (demo_account(), Screen::typing(&["no", "drop"]));
    let mut transcripts = Vec::new();
    for (command, visible_letters, requests) in [
        ("dlq list", 2, 0),
        ("dlq retry --cluster other", 2, 0),
        ("dlq retry --cluster payments-old --json", 1, 1),
        ("dlq drop --all", 1, 1),
        ("dlq drop --all", 0, 1),
        ("dlq list", 0, 1),
    ] {
        transcripts.push(screen.transcript(&sandbox, command).await);
        let mut world = sandbox.world();
        assert_eq!(
            (world.queue(DEAD_LETTERS).iter().filter(|m| m.is_visible()).count(), world.queue(REQUESTS).len()),
            (visible_letters, requests)
        );
    }
    assert_snapshot!(transcripts.join("\n"));
}

#[tokio::test(start_paused = true)]
async fn a_cluster_with_a_healthy_target_is_no_orphan_and_an_unread_region_is_an_error() {
    let rig = Rig::new();
    rig.with(|account| account.edit(&rig.c.network_targets).health = vec!["healthy".into()]);
    assert_eq!(as_json(&rig, "orphans").await.1["orphans"], json!([]));
    rig.world().fail("eks:", Fault::Error("AccessDeniedException"), usize::MAX);
    let (code, result) = as_json(&rig, "orphans --region us-east-1 --region eu-west-1").await;
    assert_eq!((code, &result["unreadRegions"][0]["region"]), (1, &json!("us-east-1")));
    rig.world().fail("DescribeTags", Fault::Error("AccessDenied"), usize::MAX);
    assert_eq!(Screen::default().run(&rig, "plan c").await, 1);
}

#[tokio::test(start_paused = true)]
async fn tags_and_descriptions_cannot_drive_the_terminal() {
    let hostile = "\u{9b}2J\u{202e}\n\t";
    let sandbox = demo_account();
    sandbox.with(|account| {
        let new = |kind| Resource::new(kind, SHOP_VPC).named(hostile).described(hostile);
        account.add(new(Type::Group).cluster_tag("shop-staging", hostile).tag("KubernetesCluster", hostile));
        let group = account.add(new(Type::Group).cluster_tag("shop-staging", "owned"));
        account.add(new(Type::Interface).under("something").using(&group));
    });
    for command in [
        "plan shop-staging",
        "plan shop-staging --json",
        "clean shop-staging --scope owned --yes",
        &format!("explain {SHOP_VPC}"),
    ] {
        let screen = Screen::default();
        screen.run(&sandbox, command).await;
        let text = screen.out.take() + &screen.err.take();
        assert!(text.contains("2J") && !text.contains(['\u{9b}', '\u{202e}', '\t']), "{command}: {text}");
    }
}

#[tokio::test(start_paused = true)]
async fn misuse_is_caught_before_any_call() {
    for command in [
        "plan",
        "plan 'c*'",
        "plan c --vpc vpc-1",
        "clean c -y --keep ''",
        "clean c -y --timeout 0",
        "plan c --region us-east-1 --region eu-west-1",
        "dlq drop -y",
        "explain web",
        "plan -",
        "plan c vpc-0a1b2c3d4e5f60001",
        "plan c --keep-tag ''",
        "plan arn:aws:eks:eu-west-1:123456789012:cluster/c --region us-east-1",
        "plan arn:aws:eks:eu-west-1:123456789012:cluster/c arn:aws:eks:us-east-1:123456789012:cluster/d",
        "send arn:aws:eks:eu-west-1:123456789012:cluster/c --cluster-region us-east-1",
        "send c arn:aws:eks:eu-west-1:123456789012:cluster/c --account 444455556666",
        "send c --keep-tag ManagedBy",
        "send c --require-match",
    ] {
        let sandbox = demo_account();
        assert_eq!((Screen::default().run(&sandbox, command).await, sandbox.world().count("")), (2, 0), "{command}");
    }
}
