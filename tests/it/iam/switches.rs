//! Each mode and switch allows all that the function does under it. The rig fails a test on any other denial.

use std::time::Duration;

use cluster_sweeper::Kind;
use cluster_sweeper::sandbox::scenarios::ZONE;
use cluster_sweeper::sandbox::{Fault, REGION, Resource, Type};
use serde_json::{Value, json};

use super::keys::KEY;
use super::*;
use crate::cloudformation::FORWARDING;
use crate::kinds::{add_every_further_kind, further_kinds_event};
use crate::support::*;
use crate::template::every_call;

pub const BOUNDARY: (&str, &str) = ("PermissionsBoundaryArn", "arn:aws:iam::123456789012:policy/boundary");
const NARROW: (&str, &str) = ("NarrowPolicy", "true");

#[tokio::test(start_paused = true)]
async fn every_call_is_allowed_in_both_modes_with_senders_and_a_key() {
    for mode in ["report", "delete"] {
        let rig = Rig::new().set("SWEEPER_MODE", mode);
        rig.iam.deploy(&[("Senders", "arn:aws:iam::123456789012:role/teardown"), ("KmsKeyArn", KEY)]);
        let made = every_call(rig).await;
        assert_eq!(made.iter().any(|(action, _)| action == "ec2:TerminateInstances"), mode == "delete");
    }
}

#[tokio::test(start_paused = true)]
async fn each_further_kind_goes_with_only_its_own_switch_here_and_in_a_member_account() {
    for word in std::collections::BTreeSet::from_iter(Kind::all().filter_map(Kind::word)) {
        for account in [ACCOUNT, MEMBER] {
            // Nothing else goes while the nodes are there.
            let words = if word == "instance" { word.into() } else { format!("instance,{word}") };
            let rig = Rig::new().set("SWEEPER_ALSO_DELETE", &words).set("SWEEPER_DNS_ZONES", ZONE);
            let rig = rig.set("SWEEPER_ACCOUNTS", MEMBER).set("SWEEPER_ROLE_NAME", "member");
            add_every_further_kind(rig.world().account(account, REGION));
            let (kind, detail) = ("AWS API Call via CloudTrail", further_kinds_event(&rig));
            rig.world().account(MEMBER, REGION).history.add(&detail);
            let event = json!({ "source": "aws.eks", "detail-type": kind, "account": account, "detail": detail });
            let report = rig.sweep(event).await;
            let is_of_the_word = |resource: &&Value| {
                Kind::all().any(|kind| resource["kind"] == kind.name() && kind.word() == Some(word))
            };
            let outcomes = Vec::from_iter(report["resources"].as_array().unwrap().iter().filter(is_of_the_word));
            assert!(
                outcomes.iter().any(|resource| resource["outcome"] == "removed"),
                "{word} in {account}: {report:#}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_narrow_policy_allows_what_has_a_controllers_key_and_gives_up_the_rest() {
    for account in [ACCOUNT, MEMBER] {
        let rig = Rig::new().set("SWEEPER_ACCOUNTS", MEMBER).set("SWEEPER_ROLE_NAME", "member");
        rig.iam.deploy(&[NARROW]);
        rig.iam.deploy_in_members(&[NARROW]);
        let cluster = rig.world().account(account, REGION).add_cluster("narrow", OTHER_VPC);
        let interface = Resource::new(Type::Interface, OTHER_VPC).described("aws-K8S-i-1");
        let interface =
            rig.world().account(account, REGION).add(interface.tag("cluster.k8s.amazonaws.com/name", "narrow"));
        let sweep = || rig.sweep(json!({ "cluster": "narrow", "account": account }));
        let left = || Vec::from_iter(&cluster.leaks() - &rig.world().account(account, REGION).removed());

        assert_ends(&sweep().await, "blocked", "was denied");
        assert_eq!(rig.iam.take_denials(), ["ec2:RevokeSecurityGroupIngress"]);
        assert!(rig.world().account(account, REGION).get(&interface).is_none());
        assert!(left().iter().all(|id| id.starts_with("sg")), "{:?}", left());

        let revocable = ("cluster-sweeper/revocable".into(), String::new());
        rig.world().account(account, REGION).edit(&cluster.node_group).tags.extend([revocable]);
        assert_ends(&sweep().await, "blocked", "was denied");
        assert_eq!(rig.iam.take_denials(), ["ec2:DeleteSecurityGroup"]);
        assert_eq!(left(), std::slice::from_ref(&cluster.classic_group));
    }
}

#[tokio::test(start_paused = true)]
async fn the_narrow_policy_leaves_the_further_kinds_as_they_are() {
    let rig = Rig::new().set("SWEEPER_DNS_ZONES", ZONE).set("SWEEPER_SNAPSHOT_DAYS", "7");
    rig.iam.deploy(&[NARROW]);
    let leaks = rig.with(add_every_further_kind);
    assert_eq!(rig.sweep(further_kinds_event(&rig)).await["status"], "clean");
    assert!(rig.removed().is_superset(&leaks));
}

#[tokio::test(start_paused = true)]
async fn a_denial_for_what_has_gone_and_so_has_no_tags_blocks_nothing() {
    let leaks = [
        ("elbv2:DeleteLoadBalancer", new(Type::Network).of_service("alone")),
        ("DeleteSecurityGroup", new(Type::Group).of_ingress("alone")),
        ("DeleteLaunchTemplate", Resource::karpenter_template("alone")),
    ];
    for (call, leak) in leaks {
        for has_lost_its_answer in [true, false] {
            let rig = Rig::new();
            rig.iam.deploy(&[NARROW]);
            let id = rig.add(leak.clone());
            rig.with(|account| account.read_lag = Duration::from_secs(2));
            match has_lost_its_answer {
                true => rig.world().fail(call, Fault::LostAnswer, 1),
                false => rig.world().before(call, move |account| account.vanish(&id)),
            }
            rig.sweep(json!({ "cluster": "alone", "alsoDelete": "all" })).await;
            assert_eq!(rig.statuses(), ["clean"], "{call}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_load_balancer_that_was_denied_because_it_had_gone_has_its_interfaces_awaited_however_the_listing_lags() {
    for age in [Duration::from_hours(24), Duration::from_mins(1)] {
        let rig = Rig::new();
        rig.iam.deploy(&[NARROW]);
        let (created, linger) = (rig.world().now() - age, Some(Duration::from_hours(1)));
        let id = rig.add(Resource { created, linger, ..new(Type::Network).of_service("alone") });
        let interface = rig.with(|account| account.children(&id, Type::Interface)[0].id.clone());
        rig.with(|account| account.read_lag = Duration::from_secs(20));
        rig.world().fail("elbv2:DeleteLoadBalancer", Fault::LostAnswer, 1);
        let report = rig.sweep(json!({ "cluster": "alone" })).await;
        let ending = (&report["status"], &report["lingeringInterfaces"]);
        assert_eq!(ending, (&json!("clean"), &json!([interface])), "at an age of {age:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_permissions_boundary_limits_either_role() {
    let statement = json!({ "Effect": "Allow", "NotAction": "ec2:DeleteSecurityGroup", "Resource": "*" });
    for account in [ACCOUNT, MEMBER] {
        let rig = Rig::new().set("SWEEPER_ACCOUNTS", MEMBER).set("SWEEPER_ROLE_NAME", "member");
        rig.iam.set_boundary(json!({ "Version": "2012-10-17", "Statement": [statement] }));
        match account {
            ACCOUNT => rig.iam.deploy(&[BOUNDARY]),
            _ => rig.iam.deploy_in_members(&[BOUNDARY]),
        }
        rig.world().account(MEMBER, REGION).add_cluster("c", VPC);
        assert_ends(&rig.sweep(request(json!({ "account": account }))).await, "blocked", "was denied");
        assert_eq!(rig.iam.take_denials(), ["ec2:DeleteSecurityGroup"]);
    }
}

#[test]
fn an_event_that_a_rule_cannot_deliver_is_kept_and_sets_off_an_alarm() {
    let topic = format!("arn:aws:sns:{REGION}:{ACCOUNT}:alarms");
    let bus = format!("arn:aws:events:{REGION}:{MEMBER}:event-bus/default");
    let given = parameters(&[
        ("EksTrigger", "true"),
        ("SweeperBusArn", &bus),
        ("AlarmTopicArn", &topic),
        ("AlarmEmail", "a@example.com"),
    ]);
    for (template, rule) in [(&*TEMPLATE, "EksRule"), (&*FORWARDING, "ForwardingRule")] {
        let stack = DeployedTemplate::new(template, given.clone());
        let queue = stack.arn_of("UndeliveredEventsQueue");
        assert_eq!(stack.properties(rule)["Targets"][0]["DeadLetterConfig"]["Arn"], queue, "{rule}");

        let policy = IamPolicy::of([stack.properties("UndeliveredEventsQueuePolicy")["PolicyDocument"].take()]);
        let decisions = [stack.arn_of(rule), format!("{}-another", stack.arn_of(rule))].map(|source| {
            let eventbridge = Principal::of_service("events.amazonaws.com", &source);
            policy.decide(&eventbridge, &Access::new("sqs:SendMessage", &queue))
        });
        assert_eq!(decisions, [Decision::Allow, Decision::NotApplicable], "{rule}");

        let alarm = stack.properties("UndeliveredEventsAlarm");
        assert_eq!(alarm["Dimensions"][0]["Value"], "UndeliveredEventsQueue.QueueName");
        assert_eq!(alarm["MetricName"], "ApproximateNumberOfMessagesVisible");
        assert_eq!(alarm["Threshold"], 0);
        assert_eq!(alarm["AlarmActions"], json!([topic, "AlarmEmailTopic"]));
    }
}
