//! Replies, tasks, the event bus, dead letters and logs.

use std::time::Duration;

use cluster_sweeper::sandbox::{Environment, Fault, REPLIES, REQUESTS, Stack, Type, queue_url};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::support::*;

fn delay(rig: &Rig) -> u64 {
    (rig.world().queue(REQUESTS)[0].visible_at - Instant::now()).as_secs_f64().ceil() as u64
}

#[tokio::test(start_paused = true)]
async fn lesson_a_retry_that_finds_nothing_left_still_replies() {
    let rig = Rig::new();
    rig.world().fail("sqs:SendMessage", Fault::Error("InternalError"), usize::MAX);
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    assert_eq!((rig.removed(), rig.replies().len()), (rig.c.leaks(), 0));
    rig.world().clear_hooks();
    rig.stack.drain().await;
    assert_eq!(rig.replies(), ["clean"]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_body_is_dead_lettered_unchanged_and_holds_up_nothing() {
    let rig = Rig::new();
    let bad = format!(" {}\r\n", request(json!({ "dryRn\u{0}": true })));
    rig.stack.send(&bad);
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    let letter = &rig.letters()[0];
    assert_eq!((&letter.body, &*letter.attributes["status"]), (&bad, "invalid"));
    assert!(letter.attributes["reason"].contains("dryRn"));
    assert_eq!((rig.replies(), rig.world().queue(REQUESTS).len()), (vec!["invalid".into(), "clean".into()], 0));
}

#[tokio::test(start_paused = true)]
async fn a_message_that_cannot_be_dead_lettered_stays_until_the_backstop_takes_it() {
    let rig = Rig::new().set("SWEEPER_DEAD_LETTER_QUEUE_URL", "DeadLetterQueue");
    rig.sweep(json!("not a request")).await;
    assert_eq!((rig.statuses().len(), rig.letters()[0].attributes.len()), (8, 0));
    assert_eq!(rig.iam.take_denials(), ["sqs:SendMessage"]);
}

#[tokio::test(start_paused = true)]
async fn waiting_comes_back_soon_and_only_faults_back_off() {
    for (fault, ranges) in [(false, [20..=40, 20..=40, 20..=40]), (true, [20..=40, 40..=80, 80..=160])] {
        let rig = Rig::new();
        rig.add(new(Type::Eks).named("c").in_state("DELETING"));
        rig.world().fail("eks:", Fault::Error("TooManyRequestsException"), if fault { usize::MAX } else { 0 });
        rig.stack.send(request(Value::Null));
        for range in ranges {
            rig.deliver_once().await;
            assert!(range.contains(&delay(&rig)), "{range:?}");
        }
        rig.stack.drain().await;
        assert_eq!(
            (rig.replies(), &*rig.letters()[0].attributes["retry"], rig.count("elb")),
            (vec!["exhausted".into()], "true", 0)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn every_recipient_hears_and_the_token_is_never_logged() {
    let rig = Rig::new().set("SWEEPER_EVENT_BUS", "platform");
    rig.world().queue("replies.fifo");
    rig.world().failing_entries = vec!["InternalFailure", "ThrottlingException"];
    let sent = request(json!({ "replyTo": queue_url("replies.fifo"), "taskToken": "SECRET", "id": "\u{ffff}" }));
    let report = rig.sweep(sent).await;
    rig.sweep(json!({ "cluster": "c", "taskToken": "SECRET", "TaskToken": "SECRET" })).await;
    let mut world = rig.world();
    let heard =
        [&json!(world.queue("replies.fifo")[0].body), &world.tasks["SECRET"]["output"], &world.events[0]["Detail"]];
    assert!(heard.iter().all(|text| text.as_str().unwrap().parse::<Value>().unwrap() == report));
    assert!(!rig.stack.log.borrow().concat().contains("SECRET"));
}

#[tokio::test(start_paused = true)]
async fn our_own_event_routed_back_does_not_loop() {
    let rig = Rig::new().set("SWEEPER_EVENT_BUS", "platform");
    let report = rig.sweep(request(json!({ "dryRun": true }))).await;
    assert_ends(
        &rig.sweep(json!({ "detail-type": "Cluster Sweep Finished", "detail": report })).await,
        "ignored",
        "report",
    );
    assert_eq!((rig.removed().len(), rig.world().events.len()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_recipient_that_can_never_be_reached_gets_a_dead_letter_and_the_status_stands() {
    type Arrange = fn(&Rig);
    let cases: [(Arrange, &str); 3] = [
        (|rig| _ = rig.world().queues.remove(REPLIES), "replyTo https://"),
        (|rig| rig.world().fail("states:", Fault::Error("InvalidToken"), 1), "taskToken"),
        (|rig| rig.world().failing_entries.push("AccessDeniedException"), "event bus"),
    ];
    for (arrange, naming) in cases {
        let rig = Rig::new().set("SWEEPER_EVENT_BUS", "platform");
        arrange(&rig);
        rig.sweep(request(json!({ "taskToken": "t" }))).await;
        let letter = &rig.letters()[0].attributes;
        assert_eq!([&letter["status"], &letter["retry"], &letter["unheard"]], ["clean", "false", "true"]);
        assert!(letter["reason"].contains(naming), "{letter:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_no_longer_waits_counts_as_answered() {
    let rig = Rig::new();
    rig.world().tasks.insert("t".into(), json!("timed out"));
    rig.sweep(request(json!({ "taskToken": "t", "replyTo": queue_url("replies-deleted"), "replyOptional": true })))
        .await;
    assert_eq!((rig.statuses(), rig.letters().len()), (vec!["clean".into()], 0));
}

#[tokio::test(start_paused = true)]
async fn a_long_report_is_shortened_to_fit_and_says_so() {
    let rig = Rig::new().set("SWEEPER_MAX_DELETIONS", "5");
    (0..2000).for_each(|_| _ = rig.add(new(Type::Group).cluster_tag("c", "owned")));
    rig.sweep(request(json!({ "taskToken": "t", "scope": "owned" }))).await;
    let mut world = rig.world();
    for (text, limit) in
        [(world.queue(REPLIES)[0].body.clone(), 240_000), (world.tasks["t"]["cause"].as_str().unwrap().into(), 32_768)]
    {
        let report: Value = text.parse().unwrap();
        assert!((limit - 400..=limit).contains(&text.len()));
        assert_eq!(report["resources"].as_array().unwrap().len() as u64 + report["omitted"].as_u64().unwrap(), 2010);
        assert_eq!(report["resources"][0]["action"], "revoke");
    }
}

#[tokio::test(start_paused = true)]
async fn every_line_names_its_request_and_the_metrics_add_up() {
    let rig = Rig::new();
    rig.with(|account| account.edit(&rig.c.network).protected = true);
    rig.world().fail("DescribeTags", Fault::Error("Throttling"), 2);
    let id = rig.stack.send(request(Value::Null));
    rig.stack.drain().await;
    let lines: Vec<Value> = rig.stack.log.borrow().iter().map(|line| line.parse().unwrap()).collect();
    assert!(lines.iter().all(|line| line["messageId"] == id && line["cluster"] == "c"));
    let metrics = lines.last().unwrap();
    let declared =
        metrics["_aws"]["CloudWatchMetrics"].as_array().unwrap().iter().flat_map(|d| d["Metrics"].as_array().unwrap());
    let values: Value =
        declared.map(|metric| metric["Name"].as_str().unwrap()).map(|name| (name, metrics[name].clone())).collect();
    let expected = json!({
        "FirstFailures": 1, "DeletedLoadBalancers": 2, "DeletedTargetGroups": 1, "DeletedNetworkInterfaces": 0,
        "DeletedSecurityGroups": 2, "RevokedRules": 2, "Calls": rig.count(""), "Throttles": 2, "Requests": 1,
        "SecondsOpen": metrics["SecondsOpen"].as_u64().unwrap(),
    });
    assert_eq!((values, &metrics["Status"]), (expected, &json!("blocked")));
}

#[tokio::test(start_paused = true)]
async fn every_sample_event_does_what_its_name_says() {
    let mut outcomes = Vec::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/events")).unwrap() {
        let (path, stack) = (file.unwrap().path(), Stack::new(&demo_account()));
        tokio::time::sleep(Duration::from_hours(24 * 200)).await;
        let answer =
            stack.invoke(&mut Environment::default(), std::fs::read_to_string(&path).unwrap().parse().unwrap()).await;
        let statuses: Vec<_> =
            stack.reports().iter().map(|(_, report)| format!("{} {}", report["cluster"], report["status"])).collect();
        let removed = stack.sandbox.with(|account| account.removed().len());
        outcomes.push(format!(
            "{}: {} [{}] {removed} removed",
            path.file_name().unwrap().display(),
            answer.unwrap(),
            statuses.join(", ")
        ));
    }
    outcomes.sort();
    insta::assert_snapshot!(outcomes.join("\n"));
}

#[tokio::test(start_paused = true)]
async fn an_event_that_cannot_be_answered_fails_whole() {
    let rig = Rig::new();
    for (event, cause) in
        [(request(Value::Null), "neither an SQS batch"), (json!({ "Records": [{ "body": "{}" }] }), "messageId")]
    {
        assert!(rig.stack.invoke(&mut Environment::default(), event).await.unwrap_err().contains(cause));
    }
    assert_eq!(rig.count(""), 0);
}
