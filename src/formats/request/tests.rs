use serde_json::{Value, json};

use super::*;

const OWN_QUEUE: &str = "https://sqs.eu-west-1.amazonaws.com/111122223333/requests";
const REPLIES: &str = "https://sqs.eu-west-1.amazonaws.com/111122223333/replies";

fn read_with(body: &str, requested_at_attribute: Option<&str>) -> Reading {
    let now = "2025-06-01T00:00:00Z".parse().unwrap();
    read(
        body,
        &ParseContext { requested_at_attribute, now, eks_scope: Scope::Controllers, own_queues: ["Fake", OWN_QUEUE] },
    )
}

fn request(body: impl ToString) -> Request {
    match read_with(&body.to_string(), None) {
        Reading::Request { request, .. } => request,
        other => panic!("{other:?}"),
    }
}

fn complaint(body: impl ToString) -> String {
    match read_with(&body.to_string(), None) {
        Reading::Invalid { reason, .. } => reason,
        other => panic!("{} was read as {other:?}", body.to_string()),
    }
}

fn eventbridge(detail: Value) -> Value {
    json!({ "version": "0", "id": "e", "detail-type": "Deleted", "source": "platform", "account": "444455556666",
            "region": "us-east-2", "time": "2025-01-01T00:00:00Z", "resources": [], "detail": detail })
}

fn sns(message: Value) -> Value {
    json!({ "Type": "Notification", "MessageId": "m", "TopicArn": "t", "Timestamp": "2025-02-02T00:00:00.000Z", "Message": message.to_string() })
}

fn cloudtrail(changes: Value) -> Value {
    let mut detail = json!({
        "eventSource": "eks.amazonaws.com", "eventName": "DeleteCluster", "eventTime": "2024-12-31T23:59:58Z",
        "awsRegion": "us-east-2", "recipientAccountId": "444455556666", "requestID": "r", "eventID": "e",
        "vpcEndpointId": "vpce-1", "vpcEndpointAccountId": "444455556666", "requestParameters": { "name": "c" },
        "responseElements": { "cluster": { "name": "c", "createdAt": 1.5e9, "resourcesVpcConfig": { "vpcId": "vpc-0000000a" } } },
    });
    detail.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    eventbridge(detail)
}

fn full() -> Request {
    Request {
        eks_deletion: None,
        cluster: "c.k8s".into(),
        vpc_id: Some("vpc-0000000a".into()),
        region: Some("eu-west-1".into()),
        account: Some("011122223333".into()),
        scope: Scope::Controllers,
        dry_run: true,
        keep: vec!["sg-0000000a".into(), "web".into()],
        strict_keep: false,
        also_delete: "volume,log-group".parse().unwrap(),
        requested_at: Some("2025-01-01T00:00:00Z".parse().unwrap()),
        sender: Sender {
            id: Some("7".into()),
            reply_to: Some(REPLIES.into()),
            reply_optional: true,
            task_token: Some("t".into()),
        },
    }
}

#[test]
fn what_we_write_is_read_back_whole() {
    assert_eq!(request(json!(full())), full());
}

#[test]
fn a_request_as_people_type_it_reads_the_same() {
    let typed = format!(
        "\u{feff} {{\r\n\"Cluster_Name\": \" c.k8s \", \"VPC\": \"VPC-0000000A\", \"aws-region\": \"EU-WEST-1\", \"AccountId\": 11122223333,
        \"SCOPE\": \"Controllers\", \"dry_run\": \" True\", \"keep\": \"sg-0000000a, web\", \"requested at\": \"2025-01-01 01:00:00+01:00\",
        \"also_delete\": \"Volume, LOG_GROUP\", \"ID\": 7, \"reply_to\": \"{REPLIES}/\", \"replyOptional\": \"true\", \"task-token\": \"t\"}}\r\n"
    );
    assert_eq!(request(typed), full());
    let blank = json!({ "cluster": "c", "vpcId": "", "keep": null, "dryRun": null, "replyTo": " ", "account": "", "scope": null });
    assert_eq!(request(blank), Request { cluster: "c".into(), ..Request::default() });
}

#[test]
fn a_typo_is_invalid_and_names_its_field() {
    for (key, value, named) in [
        ("dryRn", json!(true), "dryRun"),
        ("isDryRun", json!(true), "dryRun"),
        ("options", json!({ "dry_run": true }), "dryRun"),
        ("keepIds", json!([]), "keep"),
        ("kep", json!([]), "keep"),
        ("vcpId", json!("x"), "vpcId"),
        ("awsVpcId", json!("x"), "vpcId"),
        ("requestAt", json!("x"), "requestedAt"),
        ("acount", json!("x"), "account"),
        ("scop", json!("x"), "scope"),
        ("clusterName", json!("c"), "cluster: this field is given twice"),
        ("dryRun", json!(""), "dryRun: it is empty"),
        ("dryRun", json!("yes"), "dryRun"),
        ("dryRun", json!(0), "dryRun"),
        ("vpcId", json!("vpc-*"), "vpcId"),
        ("region", json!("europe"), "region"),
        ("account", json!(123), "account"),
        ("scope", json!("all"), "scope"),
        ("keep", json!([""]), "keep"),
        ("keep", json!([7]), "keep"),
        ("keep", json!(["sg-*"]), "keep"),
        ("keep", json!(["sg-0123456789abcdef"]), "keep"),
        ("keep", json!(["web-1.eu-west-1.elb.amazonaws.com"]), "keep"),
        ("requestedAt", json!("2025-01-01T00:00:00"), "requestedAt"),
        ("requestedAt", json!("2025-06-01T00:15:01Z"), "requestedAt"),
        ("replyTo", json!("replies"), "replyTo"),
        ("replyTo", json!("https://queue.amazonaws.com/111122223333/requests"), "replyTo"),
        ("taskToken", json!("s".repeat(2049)), "taskToken: it is over 2,048 characters"),
    ] {
        let reason = complaint(json!({ "cluster": "c", key: value }));
        assert!(reason.contains(named), "{key}: {reason}");
    }
    assert!(complaint(r#"{"cluster": "c", "dryRun": true, "dryRun": false}"#).starts_with("dryRun"));
    for cluster in [json!(""), json!("c*"), json!(7), json!("c".repeat(129))] {
        assert!(complaint(json!({ "cluster": cluster })).starts_with("cluster"));
    }
}

#[test]
fn honest_extra_fields_only_earn_a_warning() {
    let body = json!({ "cluster": "c", "reason": "", "requestedBy": "", "requestId": "", "clusterArn": "", "uid": "", "detail": "x", "vpcName": "" });
    let Reading::Request { warnings, .. } = read_with(&body.to_string(), None) else { panic!() };
    assert!(warnings[0].contains(r#""reason", "requestedBy""#), "{warnings:?}");
}

#[test]
fn envelopes_give_defaults_and_the_innermost_wins() {
    let bare = json!({ "cluster": "c" });
    let time = |request: Request| request.requested_at.unwrap().to_string();
    let wrapped = request(sns(eventbridge(bare.clone())));
    assert_eq!((wrapped.account.as_deref(), wrapped.region.as_deref()), (Some("444455556666"), Some("us-east-2")));
    assert_eq!(time(wrapped), "2025-01-01T00:00:00Z");
    assert_eq!(time(request(eventbridge(sns(bare.clone())))), "2025-02-02T00:00:00Z");
    assert_eq!(request(json!(eventbridge(json!(full())).to_string())), full());
    let Reading::Request { request, .. } = read_with(&sns(bare).to_string(), Some("2020-01-01T00:00:00Z")) else {
        panic!()
    };
    assert_eq!(time(request), "2020-01-01T00:00:00Z");
}

#[test]
fn a_field_on_the_envelope_is_never_dropped() {
    for key in ["dryRun", "keep", "vpcId", "accountId", "requestedAt", "replyTo"] {
        assert!(complaint(json!({ "detail": { "cluster": "c" }, key: "x" })).contains(key));
    }
}

#[test]
fn only_a_successful_eks_deletion_is_a_request() {
    let deleted = request(cloudtrail(json!({})));
    assert_eq!(
        (&*deleted.cluster, deleted.vpc_id.as_deref(), deleted.scope),
        ("c", Some("vpc-0000000a"), Scope::Controllers)
    );
    assert_eq!(deleted.requested_at.unwrap().to_string(), "2024-12-31T23:59:58Z");
    let claims_more = cloudtrail(json!({ "userIdentity": { "arn": "who" } }));
    assert_eq!(request(claims_more), deleted, "who deleted it is for CloudTrail to say");
    let report = json!({ "version": 1, "status": "clean", "cluster": "c" });
    for body in [
        cloudtrail(json!({ "errorCode": "AccessDenied", "responseElements": null })),
        cloudtrail(json!({ "eventSource": "kafka.amazonaws.com" })),
        cloudtrail(json!({ "eventName": "CreateCluster" })),
        eventbridge(report.clone()),
        report,
    ] {
        assert!(matches!(read_with(&body.to_string(), None), Reading::Ignored { .. }), "{body}");
    }
    assert!(complaint(cloudtrail(json!({ "responseElements": [] }))).starts_with("responseElements"));
}

#[test]
fn an_event_of_a_deletion_that_names_no_cluster_still_says_where_and_when() {
    let of_eks = lifecycle_event("EKS Cluster Deletion Succeeded", json!([]), json!({ "message": "done" }));
    for body in [of_eks, cloudtrail(json!({ "responseElements": null }))] {
        let Reading::NamelessEksDeletion(read) = read_with(&body.to_string(), None) else { panic!("{body}") };
        assert!(read.cluster.is_empty() && read.account.is_some() && read.requested_at.is_some(), "{read:?}");
    }
}

fn lifecycle_event(detail_type: &str, resources: Value, detail: Value) -> Value {
    json!({ "detail-type": detail_type, "source": "aws.eks", "account": "444455556666", "region": "us-east-2",
            "time": "2025-01-01T00:00:00Z", "resources": resources, "detail": detail })
}

#[test]
fn ekss_own_event_names_its_cluster_in_resources_or_else_in_detail() {
    let arn = "arn:aws:eks:us-east-2:444455556666:cluster/c";
    let node_group = "arn:aws:eks:us-east-2:444455556666:nodegroup/other/workers/1";
    for (resources, detail) in [
        (json!([arn]), json!({ "schemaVersion": "1.0", "message": "done" })),
        (json!([node_group, arn]), json!({ "name": "other" })),
        (json!([]), json!({ "clusterName": "c" })),
        (json!([]), json!({ "clusterArn": arn })),
    ] {
        for (detail_type, sign) in [
            ("EKS Cluster Deletion Started", Sign::DeletionStarted),
            ("EKS Cluster Deletion Succeeded", Sign::DeletionSucceeded),
        ] {
            let read = request(sns(lifecycle_event(detail_type, resources.clone(), detail.clone())));
            assert_eq!(
                [&*read.cluster, &*read.account.unwrap(), &*read.region.unwrap()],
                ["c", "444455556666", "us-east-2"]
            );
            assert_eq!((read.vpc_id, read.scope, read.eks_deletion.unwrap()), (None, Scope::Controllers, sign));
        }
    }
}

#[test]
fn any_other_event_of_eks_is_ignored_even_if_it_reads_like_a_request() {
    for detail_type in ["EKS Cluster Creation Succeeded", "EKS Cluster Deletion Failed", "EKS Addon Deletion Succeeded"]
    {
        let body = lifecycle_event(detail_type, json!([]), json!({ "clusterName": "c" })).to_string();
        assert!(matches!(read_with(&body, None), Reading::Ignored { .. }), "{body}");
    }
}

#[test]
fn cloudtrails_record_from_eks_is_a_request_even_if_its_detail_is_a_string() {
    let detail = cloudtrail(json!({}))["detail"].clone();
    for detail in [json!(detail.to_string()), detail] {
        let read = request(lifecycle_event("AWS API Call via CloudTrail", json!([]), detail));
        assert_eq!(read.vpc_id.as_deref(), Some("vpc-0000000a"));
    }
}

#[test]
fn an_event_of_eks_that_leaves_a_doubt_is_invalid() {
    let arn = |region: &str, name: &str| format!("arn:aws:eks:{region}:444455556666:cluster/{name}");
    for (resources, detail, cause) in [
        (json!([arn("us-east-2", "c"), arn("us-east-2", "d")]), json!({}), "more than one cluster"),
        (json!([arn("eu-west-1", "c")]), json!({}), "region says us-east-2"),
        (json!([arn("us-east-2", "c")]), json!({ "dryRun": true }), "no effect"),
        (json!([arn("us-east-2", "c")]), json!({ "alsoDelete": [] }), "no effect"),
        (json!([arn("us-east-2", "c")]), json!(r#"{"dryRun":true}"#), "detail"),
        (json!([arn("us-east-2", "c")]), json!({ "vpcId": "default" }), "VPC"),
    ] {
        let reason = complaint(lifecycle_event("EKS Cluster Deletion Succeeded", resources, detail));
        assert!(reason.contains(cause), "{reason}");
    }
}

#[test]
fn an_invalid_request_still_says_who_waits() {
    let body = json!({ "cluster": "c*", "id": "7", "replyTo": REPLIES, "replyOptional": true, "taskToken": "t" });
    assert!(matches!(read_with(&body.to_string(), None), Reading::Invalid { sender, .. } if sender == full().sender));
}

#[test]
fn limits_on_size_and_nesting_are_named() {
    let padded = |bytes: usize| format!("{}{}", r#"{"cluster":"c"}"#, " ".repeat(bytes - 15));
    assert_eq!(&*request(padded(MAX_BODY_BYTES)).cluster, "c");
    assert!(complaint(padded(MAX_BODY_BYTES + 1)).contains("256 KiB"));
    assert!(
        complaint((0..9).fold(json!({ "cluster": "c" }), |inner, _| json!({ "detail": inner }))).contains("wrapped")
    );
    let deep = format!(r#"{{"cluster":"c","keep":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert!(complaint(deep).starts_with("keep: recursion limit"));
    assert!(["", "not json", "[]", "{", "7"].into_iter().all(|body| complaint(body).contains("not a JSON object")));
}

#[test]
fn an_arn_gives_the_name_account_and_region_and_outranks_only_the_envelope() {
    let arn = "arn:aws:eks:eu-west-1:111122223333:cluster/c";
    let agreeing = json!({ "cluster": arn, "region": "eu-west-1", "account": 111122223333_u64 });
    for body in [json!({ "cluster": arn }), agreeing, eventbridge(json!({ "cluster": arn }))] {
        let Request { cluster, account, region, .. } = request(body);
        assert_eq!([&*cluster, &*account.unwrap(), &*region.unwrap()], ["c", "111122223333", "eu-west-1"]);
    }
    assert!(complaint(json!({ "cluster": arn, "region": "us-east-1" })).starts_with("region says us-east-1"));
    assert!(complaint(json!({ "cluster": arn, "account": "444455556666" })).starts_with("account says"));
    assert!(complaint(json!({ "cluster": "vpc-0000000a" })).contains("explain"));
}

#[test]
fn what_only_resembles_a_report_or_misplaces_a_field_is_invalid_and_its_sender_is_told() {
    let with = |version: Value, status: &str| json!({ "cluster": "c", "taskToken": "t", "version": version, "status": status });
    for body in [
        with(json!("1.31"), "DELETED"),
        with(json!(1.31), "clean"),
        with(json!("1"), "clean"),
        with(json!(1), "deleted"),
        eventbridge(with(Value::Null, "clean")),
        json!({ "detail": { "cluster": "c", "taskToken": "t" }, "dryRun": true }),
        json!({ "detail": { "cluster": "c" }, "taskToken": "t" }),
    ] {
        let reading = read_with(&body.to_string(), None);
        assert!(matches!(reading, Reading::Invalid { sender, .. } if sender.task_token.is_some()), "{body}");
    }
}
