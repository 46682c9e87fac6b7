//! What the last release wrote is still read, and what programs rely on is still there.

use std::collections::BTreeSet;
use std::time::Duration;

use cluster_sweeper::sandbox::{DEAD_LETTERS, Fault, REPLIES, Sandbox, Stack};
use serde_json::{Value, json};

use crate::support::*;

fn released(name: &str) -> Value {
    project_file(&format!("tests/it/released/{name}.json")).parse().unwrap()
}

fn entries(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn words(value: &Value) -> BTreeSet<String> {
    value.as_str().unwrap().split(' ').map(String::from).collect()
}

/// The demo's account, in which the protected load balancer has the name that the samples know it by.
fn demo_account_of_the_samples() -> Sandbox {
    let sandbox = demo_account();
    sandbox.with(|account| {
        let protected = account.all().find(|resource| resource.protected).unwrap().id.clone();
        let renamed = account.edit(&protected).clone().named("payments-old-web").of_service("payments-old");
        *account.edit(&protected) = renamed;
    });
    sandbox
}

/// That account, at the time when the samples were written.
async fn account_of_the_samples() -> Sandbox {
    let sandbox = demo_account_of_the_samples();
    let written: jiff::Timestamp =
        released("dead-letters")[0]["attributes"]["firstFailedAt"].as_str().unwrap().parse().unwrap();
    let until_then = written.duration_since(sandbox.world().now()).unsigned_abs();
    tokio::time::sleep(until_then + Duration::from_hours(1)).await;
    sandbox
}

#[tokio::test(start_paused = true)]
async fn its_requests_are_read_whole() {
    let stack = Stack::new(&demo_account_of_the_samples());
    let ids: Vec<String> = entries(&released("requests")).map(|body| stack.send(body.as_str().unwrap())).collect();
    stack.drain().await;
    let last_report = |id: &String| stack.reports().into_iter().rfind(|(message, _)| message == id).unwrap().1;
    let reports: Vec<Value> = ids.iter().map(last_report).collect();
    assert_eq!(reports.iter().map(|report| &report["status"]).collect::<Vec<_>>(), ["clean", "reported", "clean"]);
    assert!(reports.iter().all(|report| report["warnings"].is_null()), "{reports:#?}");
    assert_eq!([&reports[1]["vpcId"], &reports[1]["forecast"]], ["vpc-0a1b2c3d4e5f60003", "clean"]);
    assert!(stack.sandbox.world().queue(DEAD_LETTERS).is_empty());
}

#[tokio::test(start_paused = true)]
async fn its_dead_letters_are_listed_and_retried_with_their_history() {
    let (sandbox, letters) = (account_of_the_samples().await, released("dead-letters"));
    let stack = Stack::new(&sandbox);
    // Any call to SQS keeps `dlq` from filling the simulated queue with letters of its own.
    stack.run_schedule().await.unwrap();
    for letter in entries(&letters) {
        sandbox.world().send(DEAD_LETTERS, letter["body"].as_str().unwrap()).attributes =
            serde_json::from_value(letter["attributes"].clone()).unwrap();
    }
    let (_, listed) = as_json(&sandbox, "dlq list").await;
    assert_eq!(entries(&listed).count(), 4);
    for (listed, letter) in entries(&listed).zip(entries(&letters)) {
        for attribute in ["status", "reason", "firstFailedAt"] {
            assert_eq!(listed[attribute], letter["attributes"][attribute]);
        }
        assert_eq!(listed["retry"].to_string(), letter["attributes"]["retry"]);
    }

    assert_eq!(stack.run_schedule().await.unwrap()["retried"], 1);
    stack.drain().await;
    let mut again = sandbox.world().queue(DEAD_LETTERS).last().unwrap().clone();
    for name in ["sweepId", "askedAt"] {
        assert!(again.attributes.remove(name).is_some(), "its sweep goes on in the journal");
    }
    assert_eq!(json!({ "body": again.body, "attributes": again.attributes }), letters[0]);
    assert!(sandbox.world().queue(REPLIES).is_empty(), "the sender has heard this status already");
}

#[tokio::test(start_paused = true)]
async fn its_reports_are_read_whole_and_ignored_if_routed_back() {
    for body in entries(&released("reports")).map(|body| body.as_str().unwrap().to_owned()) {
        let (rig, report) = (Rig::new(), body.parse::<Value>().unwrap());
        assert_eq!(rig.sweep(report.clone()).await["status"], "ignored");

        // The released function answers `send --wait`, and ours never gets to.
        rig.world().fail("eks:", Fault::Hang, usize::MAX);
        rig.world().hook(move |call, world| {
            if &*call.call == "sqs:ReceiveMessage" {
                world.send(call.queue(), &body);
            }
            None
        });
        let cluster = report["cluster"].as_str().unwrap_or("c");
        assert_eq!(as_json(&rig, &format!("send {cluster} --wait")).await.1, report);
    }
}

#[tokio::test(start_paused = true)]
async fn our_reports_use_no_value_that_its_reader_would_reject() {
    let (_, schema) = as_json(&demo_account(), "schema report").await;
    for (name, values) in released("interfaces")["reportValues"].as_object().unwrap() {
        let definition = &schema["$defs"][name];
        let variants = definition["oneOf"].as_array().into_iter().flatten().chain([definition]);
        let ours = variants.flat_map(|v| v["enum"].as_array().into_iter().flatten().chain(v.get("const")));
        // A kind that goes on request is among the resources only of those who ask, as the conformance test shows.
        let is_unasked =
            |word: &&str| cluster_sweeper::Kind::named(word).is_none_or(|kind| kind.family().is_always_swept());
        let ours = ours.map(|value| value.as_str().unwrap()).filter(is_unasked);
        assert_eq!(ours.map(String::from).collect::<BTreeSet<_>>(), words(values));
    }
}

/// The path of every field in a JSON value, with `*` for any position in an array.
fn fields(value: &Value, path: &str) -> BTreeSet<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(object) => object.iter().map(|(key, child)| (format!("{path}/{key}"), child)).collect(),
        Value::Array(array) => array.iter().map(|child| (format!("{path}/*"), child)).collect(),
        _ => Vec::new(),
    };
    children.into_iter().flat_map(|(path, child)| fields(child, &path).into_iter().chain([path])).collect()
}

#[tokio::test(start_paused = true)]
async fn its_flags_exit_codes_json_fields_and_parameters_remain() {
    let interfaces = released("interfaces");
    for sample in entries(&interfaces["commands"]) {
        let command = sample["command"].as_str().unwrap();
        let (code, output) = as_json(&demo_account(), command).await;
        assert_eq!(code, sample["exit"], "{command}");
        assert!(fields(&output, "").is_superset(&words(&sample["fields"])), "{command}");
    }
    for (command, flags) in interfaces["flags"].as_object().unwrap() {
        let help =
            String::from_utf8(crate::process::cli(&format!("{command} --help")).output().unwrap().stdout).unwrap();
        assert!(words(flags).iter().all(|flag| help.split([' ', '\n']).any(|word| word == flag)), "{command}: {help}");
    }
    for (file, sections) in interfaces["templates"].as_object().unwrap() {
        let template = crate::cloudformation::load(file);
        for (section, names) in sections.as_object().unwrap() {
            assert!(words(names).iter().all(|name| template[section][name].is_object()), "{file}: {section}");
        }
        // An update that gives no value for a new parameter must go through.
        let released = words(&sections["Parameters"]);
        for (name, parameter) in template["Parameters"].as_object().unwrap() {
            assert!(released.contains(name) || parameter.get("Default").is_some(), "{name}");
        }
    }
}
