//! What the function writes.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::time::Duration;

use cluster_sweeper::sandbox::{JOURNAL_TABLE, Resource, SENDER_ID, Type, scenarios};
use serde_json::{Value, json};

use super::*;
use crate::cloudformation::load;

#[tokio::test(start_paused = true)]
async fn each_change_is_recorded_with_the_resource_as_it_was() {
    let rig = Rig::new();
    rig.with(|account| {
        account.edit(&rig.c.application).tags.insert("team".into(), "checkout".into());
        account.allow_addresses(&rig.c.application_group, 8443, "from the office");
    });
    let report = rig.sweep(request(json!({ "taskToken": "a-secret-token" }))).await;
    assert_eq!([&report["status"], &report["requestedBy"]], ["clean", SENDER_ID]);

    let balancer = portrait_of(&rig, &rig.c.application);
    assert_eq!(balancer["tags"]["team"], "checkout");
    assert_eq!(balancer["targetGroups"], json!([rig.c.application_targets]));
    assert!(balancer["dnsName"].as_str().unwrap().starts_with("k8s-c-web-2f7412bc39"), "{balancer}");
    assert_has(&portrait_of(&rig, &rig.c.application_group)["rules"].to_string(), &["8443", "from the office"]);
    assert_eq!(portrait_of(&rig, &rig.c.rules[0])["rule"]["groupId"], rig.c.node_group);

    let journal = rig.world().journal();
    assert!(journal.iter().all(|entry| entry["version"] == 1 && entry["sweeps"][0]["requestedBy"] == SENDER_ID));
    assert_eq!([&journal[0]["type"], &journal.last().unwrap()["status"]], ["request", "clean"]);
    assert!(!json!(journal).to_string().contains("a-secret-token"));
}

#[tokio::test(start_paused = true)]
async fn an_eks_event_is_put_down_to_whoever_deleted_the_cluster() {
    let rig = Rig::new();
    rig.with(|account| account.add_cluster("shop-staging", scenarios::SHOP_VPC));
    let event: Value = project_file("events/eks-deleted.json").parse().unwrap();
    let mut body: Value = event["Records"][0]["body"].as_str().unwrap().parse().unwrap();
    body["detail"]["responseElements"]["cluster"]["identity"] = json!({ "oidc": { "issuer": "https://oidc.test/1" } });
    rig.with(|account| account.history.add(&body["detail"]));
    tokio::time::sleep(Duration::from_mins(31)).await;

    let report = rig.sweep(body).await;
    let deleter = "arn:aws:sts::123456789012:assumed-role/platform/teardown";
    assert_eq!([&report["status"], &report["requestedBy"]], ["clean", deleter]);
    assert_has(&said(&rig, "history shop-staging").await, &[deleter, &format!("in a message from {SENDER_ID}")]);
    let [eks] = &entries_of_type(&rig, "eks")[..] else { panic!("{:#?}", rig.world().journal()) };
    assert_eq!([&eks["vpcId"], &eks["oidcIssuer"]], [scenarios::SHOP_VPC, "https://oidc.test/1"]);
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_eks_is_still_deleting_is_recorded_once() {
    let rig = Rig::new();
    let cluster = rig.add(new(Type::Eks).named("c").in_state("DELETING"));
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    rig.deliver_once().await;
    rig.with(|account| account.vanish(&cluster));
    rig.stack.drain().await;

    assert_eq!(rig.statuses(), ["waiting", "waiting", "clean"]);
    assert_eq!(entries_of_type(&rig, "eks").iter().map(|entry| &entry["vpcId"]).collect::<Vec<_>>(), [VPC]);
    assert_eq!([entries_of_type(&rig, "request").len(), entries_of_type(&rig, "delivery").len()], [1, 3]);
}

#[tokio::test(start_paused = true)]
async fn without_a_table_nothing_is_recorded() {
    let rig = Rig::new().without_a_journal();
    let report = rig.sweep_c().await;
    assert_eq!((rig.removed(), rig.count("dynamodb:"), report.get("requestedBy")), (rig.c.leaks(), 0, None));
}

#[tokio::test(start_paused = true)]
async fn the_member_roles_session_name_leads_to_the_entries() {
    let rig = Rig::new().set("SWEEPER_ACCOUNTS", "444455556666").set("SWEEPER_ROLE_NAME", "member");
    rig.world().account("444455556666", "us-east-1").add_cluster("c", VPC);
    let (names, seen) = mpsc::channel();
    rig.world().hook(move |call, _| {
        if &*call.call == "sts:AssumeRole" {
            names.send(call.text("RoleSessionName").to_owned()).unwrap();
        }
        None
    });
    assert_eq!(rig.sweep(request(json!({ "account": "444455556666" }))).await["status"], "clean");

    let changes = entries_of_type(&rig, "change");
    let name_of = |entry: &Value| format!("cluster-sweeper-{}", entry["invocation"].as_str().unwrap());
    assert_eq!(seen.try_iter().collect::<BTreeSet<_>>(), changes.iter().map(name_of).collect());
    assert_eq!(changes[0]["account"], "444455556666");
}

#[tokio::test(start_paused = true)]
async fn the_alarm_sees_a_sweeps_age_through_its_hourly_retries() {
    let alarm = &load("template.yaml")["Resources"]["OpenSweepAlarm"]["Properties"];
    let (metric, threshold) = (alarm["MetricName"].as_str().unwrap(), alarm["Threshold"].as_u64().unwrap());
    let rig = Rig::new();
    protect(&rig, true);
    rig.sweep_c().await;
    for _ in 0..6 {
        assert!(rig.metric(metric).iter().all(|seconds| *seconds <= threshold));
        retry_an_hour_later(&rig).await;
    }
    let figures = rig.metric(metric);
    assert!(*figures.last().unwrap() > threshold, "{figures:?}");

    protect(&rig, false);
    retry_an_hour_later(&rig).await;
    assert_eq!((&last_report(&rig)["status"], rig.metric(metric)), (&json!("clean"), figures));
}

#[tokio::test(start_paused = true)]
async fn entries_expire_after_the_set_days() {
    for (setting, days) in [("", 400), ("30", 30)] {
        let rig = Rig::new().set("SWEEPER_JOURNAL_DAYS", setting);
        rig.sweep_c().await;
        let world = rig.world();
        let item = world.table.values().next().unwrap().values().next().unwrap();
        let at: jiff::Timestamp = item["at"]["S"].as_str().unwrap().parse().unwrap();
        assert_eq!(item["expires"]["N"], (at.as_second() + days * 86_400).to_string());
    }
}

#[tokio::test(start_paused = true)]
async fn the_largest_resources_fit_the_table_and_are_read_back_whole() {
    let rig = Rig::new();
    let with_longest_tags = |resource: Resource| {
        (0..48).fold(resource, |resource, number| resource.tag(&format!("{number:界<128}"), &"界".repeat(256)))
    };
    let balancers = [(); 12].map(|()| rig.add(with_longest_tags(new(Type::Network).of_service("c"))));
    rig.with(|account| {
        for port in 1..=2000 {
            account.allow_addresses(&rig.c.application_group, port, &"x".repeat(255));
        }
    });
    assert_eq!(rig.sweep_c().await["status"], "clean");

    let (_, history) = as_json(&rig, "history c").await;
    let recorded = |id: &String| {
        let events = history.as_array().unwrap().iter().filter(|event| event["resource"]["id"] == *id);
        let [event] = events.collect::<Vec<_>>()[..] else { panic!("{id} is not there once") };
        event["resource"].clone()
    };
    assert!(balancers.iter().all(|id| recorded(id)["tags"].as_object().unwrap().len() == 50));
    assert_eq!(recorded(&rig.c.application_group)["rules"].as_array().unwrap().len(), 2000);
}

#[tokio::test(start_paused = true)]
async fn the_templates_table_has_the_keys_that_are_written_and_outlives_the_stack() {
    let template = load("template.yaml");
    let (table, rig) = (&template["Resources"][JOURNAL_TABLE], Rig::new());
    assert_eq!([&table["DeletionPolicy"], &table["UpdateReplacePolicy"]], ["RetainExceptOnCreate", "Retain"]);
    let properties = &table["Properties"];
    let names = |keys: &Value| json!([keys[0]["AttributeName"], keys[1]["AttributeName"]]);
    let index = &properties["GlobalSecondaryIndexes"][0];
    // The sandbox takes a query only with these keys and this index.
    assert_eq!(names(&properties["KeySchema"]), json!(["place", "position"]));
    assert_eq!((&index["IndexName"], names(&index["KeySchema"])), (&json!("ByMonth"), json!(["month", "at"])));

    rig.sweep_c().await;
    let item = rig.world().table.values().next().unwrap().values().next().unwrap().clone();
    for attribute in properties["AttributeDefinitions"].as_array().unwrap() {
        let [name, kind] = ["AttributeName", "AttributeType"].map(|field| attribute[field].as_str().unwrap());
        assert!(item[name][kind].is_string(), "{attribute}");
    }
    assert!(item[properties["TimeToLiveSpecification"]["AttributeName"].as_str().unwrap()]["N"].is_string());
}
