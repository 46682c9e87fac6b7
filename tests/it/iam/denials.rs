//! What IAM denies even if the function's own checks were wrong.

use cluster_sweeper::Kind;
use cluster_sweeper::sandbox::scenarios::ZONE;
use cluster_sweeper::sandbox::setup::request_queue_arn;
use cluster_sweeper::sandbox::{AUDIT_TASKS, DEAD_LETTERS, REGION, REQUESTS, Type};
use serde_json::json;

use super::policies::managed_policies;
use super::*;
use crate::kinds::{add_every_further_kind, further_kinds_event};
use crate::support::*;
use crate::template::is_a_read;

const STRANGER: &str = "777788889999";

fn with_a_member() -> Rig {
    let rig = Rig::new().set("SWEEPER_ACCOUNTS", MEMBER).set("SWEEPER_ROLE_NAME", "member");
    rig.world().account(MEMBER, REGION).add_cluster("c", VPC);
    rig
}

fn removed_in(rig: &Rig, account: &str) -> usize {
    rig.world().account(account, REGION).removed().len()
}

/// Every change that a whole sweep of every kind makes, as IAM is asked about it.
async fn every_change() -> Vec<Access> {
    let rig = Rig::new().set("SWEEPER_DNS_ZONES", ZONE).set("SWEEPER_SNAPSHOT_DAYS", "7");
    let (changes, seen) = std::sync::mpsc::channel();
    rig.world().hook(move |call, world| {
        let is_a_change = crate::template::is_a_sweeps(&call.call) && !is_a_read(&call.call);
        if is_a_change {
            // A new snapshot has no tags yet, and is denied along with its volume, which comes first.
            changes.send(accesses(call, world).remove(0)).unwrap();
        }
        None
    });
    rig.add(new(Type::Interface).of_the_cni("c"));
    let egress = new(Type::Rule).under(&rig.c.node_group).using(&rig.c.classic_group);
    rig.add(cluster_sweeper::sandbox::Resource { egress: true, ..egress });
    rig.with(add_every_further_kind);
    rig.sweep_c().await;
    rig.sweep(further_kinds_event(&rig)).await;
    let changes: Vec<Access> = seen.try_iter().collect();
    for call in Kind::of_the_function().flat_map(|kind| kind.spec().changes) {
        assert!(changes.iter().any(|access| access.action == call.action), "{}", call.action);
    }
    changes
}

fn with_every_kind<'a>(template: &'a Value, mode: &str) -> DeployedTemplate<'a> {
    let words = Vec::from_iter(Kind::all().filter_map(Kind::word)).join(",");
    let given = [("Mode", mode), ("AlsoDelete", &words), ("DnsZones", ZONE), ("FunctionRoleArn", &function_role_arn())];
    DeployedTemplate::new(template, parameters(&given))
}

/// The function's role and a member's, with every further kind switched on.
fn roles(mode: &str) -> [Role; 2] {
    let role = |template: &Value, name: &str| Role::of(&with_every_kind(template, mode), name, &Value::Null);
    [role(&TEMPLATE, "FunctionRole"), role(&MEMBER_ROLE, "MemberRole")]
}

#[tokio::test(start_paused = true)]
async fn report_mode_and_the_keep_tag_deny_every_change_to_either_role() {
    let changes = every_change().await;
    for (reporting, deleting) in roles("report").iter().zip(&roles("delete")) {
        for change in &changes {
            assert!(deleting.may(change) && !reporting.may(change), "{change:?}");
            let kept = change.clone().with("aws:ResourceTag/cluster-sweeper/keep", "");
            assert_eq!(deleting.may(&kept), change.action.starts_with("route53:"), "{kept:?}");
        }
    }
}

/// An update attaches and detaches a role's policies in no known order, so the role may have any few of them.
#[tokio::test(start_paused = true)]
async fn each_policy_that_allows_a_change_denies_it_on_the_keep_tag_by_itself() {
    let function = Principal::of_iam(&function_role_arn());
    let documents = managed_policies(&with_every_kind(&TEMPLATE, "delete"), "FunctionRole");
    let policies = Vec::from_iter(documents.into_iter().map(|document| IamPolicy::of([document])));
    for change in every_change().await.iter().filter(|change| !change.action.starts_with("route53:")) {
        let kept = change.clone().with("aws:ResourceTag/cluster-sweeper/keep", "");
        let allowing = policies.iter().filter(|policy| policy.decide(&function, change) == Decision::Allow);
        let if_kept = Vec::from_iter(allowing.map(|policy| policy.decide(&function, &kept)));
        assert_eq!(if_kept, [Decision::Deny], "{change:?}");
    }
}

#[test]
fn either_role_may_take_a_snapshot_that_never_expires_but_not_delete_it_or_change_its_tag() {
    let on_a_snapshot = |action: &str, key: &str, expires: &str| {
        let access = Access::new(action, &format!("arn:aws:ec2:{REGION}::snapshot/snap-1"));
        access.with(&format!("aws:{key}/cluster-sweeper/expires"), expires)
    };
    let date = "2025-01-01T00:00:00Z";
    for role in roles("delete") {
        let tagging = on_a_snapshot("ec2:CreateTags", "RequestTag", "never");
        assert!(role.may(&on_a_snapshot("ec2:CreateSnapshot", "RequestTag", "never")));
        assert!(role.may(&tagging.with("ec2:CreateAction", "CreateSnapshot")));
        assert!(role.may(&on_a_snapshot("ec2:DeleteSnapshot", "ResourceTag", date)));
        assert!(!role.may(&on_a_snapshot("ec2:DeleteSnapshot", "ResourceTag", "never")));
        assert!(!role.may(&on_a_snapshot("ec2:CreateTags", "RequestTag", date)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_further_kind_may_not_go_without_the_mark_of_its_maker() {
    let [function, _] = roles("delete");
    let is_judged_by_its_tags = |change: &&Access| {
        let mut always_swept = Kind::of_the_function().filter(|kind| kind.word().is_none());
        !always_swept.any(|kind| kind.spec().changes.iter().any(|call| call.action == change.action))
            && !["route53:", "logs:", "iam:DeleteOpenID"].iter().any(|start| change.action.starts_with(start))
    };
    for change in every_change().await.iter().filter(is_judged_by_its_tags) {
        assert!(!function.may(&Access::new(&change.action, &change.resource)), "{change:?}");
    }
    for (action, resource) in [
        ("logs:DeleteLogGroup", "arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/cluster-sweeper"),
        ("iam:DeleteOpenIDConnectProvider", "arn:aws:iam::123456789012:oidc-provider/token.example.com"),
        ("route53:ChangeResourceRecordSets", "arn:aws:route53:::hostedzone/ZANOTHER"),
        ("dynamodb:DeleteItem", "arn:aws:dynamodb:us-east-1:123456789012:table/JournalTable"),
    ] {
        assert!(!function.may(&Access::new(action, resource)), "{action}");
    }
    let upsert = Access::new("route53:ChangeResourceRecordSets", &format!("arn:aws:route53:::hostedzone/{ZONE}"));
    assert!(!function.may(&upsert.with("route53:ChangeResourceRecordSetsActions", ["DELETE", "UPSERT"])));
}

#[tokio::test(start_paused = true)]
async fn a_function_whose_variable_is_changed_to_delete_removes_nothing_from_a_stack_in_report_mode() {
    let rig = with_a_member();
    rig.iam.deploy(&[("Mode", "report")]);
    for account in [ACCOUNT, MEMBER] {
        assert_ends(&rig.sweep(request(json!({ "account": account }))).await, "blocked", "was denied");
        assert_eq!(removed_in(&rig, account), 0);
    }
    assert_eq!(rig.iam.take_denials(), ["elasticloadbalancing:DeleteLoadBalancer", "sts:AssumeRole"]);
}

#[tokio::test(start_paused = true)]
async fn a_keep_tag_that_is_added_after_the_last_read_still_keeps() {
    let rig = Rig::new();
    let classic = rig.c.classic.clone();
    let keep = ("cluster-sweeper/keep".to_owned(), String::new());
    rig.world().before("elb:DeleteLoadBalancer", move |account| account.edit(&classic).tags.extend([keep]));
    rig.sweep_c().await;
    assert!(!rig.removed().contains(&rig.c.classic));
    assert_eq!(rig.iam.take_denials(), ["elasticloadbalancing:DeleteLoadBalancer"]);
}

#[tokio::test(start_paused = true)]
async fn a_member_role_admits_only_the_function_and_deletes_only_if_both_are_in_delete_mode() {
    let another_function = "arn:aws:iam::123456789012:role/another";
    for (function, member, status, denied) in [
        ("report", ("Mode", "report"), "reported", None),
        ("delete", ("Mode", "report"), "blocked", Some("elasticloadbalancing:DeleteLoadBalancer")),
        ("delete", ("Mode", "delete"), "clean", None),
        ("report", ("Mode", "delete"), "blocked", Some("sts:AssumeRole")),
        ("delete", ("FunctionRoleArn", another_function), "blocked", Some("sts:AssumeRole")),
    ] {
        let rig = with_a_member().set("SWEEPER_MODE", function);
        rig.iam.deploy_in_members(&[member]);
        assert_eq!(rig.sweep(request(json!({ "account": MEMBER }))).await["status"], status, "{function}, {member:?}");
        assert_eq!(rig.iam.take_denials(), Vec::from_iter(denied));
        assert_eq!(removed_in(&rig, MEMBER) > 0, status == "clean");
    }
}

#[tokio::test(start_paused = true)]
async fn the_function_can_enter_no_account_outside_its_list_or_its_organisation() {
    for accounts in [MEMBER, "organization"] {
        let rig = with_a_member().set("SWEEPER_ACCOUNTS", "organization");
        rig.iam.deploy(&[("Accounts", accounts)]);
        rig.world().organization.insert(MEMBER.into(), "ACTIVE");
        assert_eq!(rig.sweep(request(json!({ "account": MEMBER }))).await["status"], "clean");
        assert_ends(&rig.sweep(request(json!({ "account": STRANGER }))).await, "blocked", "could not be assumed");
        assert_eq!(rig.iam.take_denials(), ["sts:AssumeRole"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_command_cannot_send_for_a_person_who_is_not_among_the_senders() {
    let rig = Rig::new();
    rig.iam.deploy(&[("Senders", "arn:aws:iam::123456789012:role/teardown")]);
    assert_has(&said(&rig, "send c").await, &["exit code 1", "sqs:SendMessage was denied"]);
    assert_eq!(rig.iam.take_denials(), ["sqs:SendMessage"]);
    rig.iam.deploy(&[("Senders", PERSON)]);
    assert_has(&said(&rig, "send c").await, &["exit code 0"]);
}

#[test]
fn the_queues_take_messages_from_their_senders_alone() {
    use Decision::{Allow, Deny, NotApplicable as LeftToIam};
    let senders = format!("arn:aws:iam::{MEMBER}:role/teardown-*,{TOPIC}");
    let stack = |senders| DeployedTemplate::new(&TEMPLATE, parameters(&[("Senders", senders), ("EksTrigger", "true")]));
    let rule = |arn: &str| Principal::of_service("events.amazonaws.com", arn);
    let send_to = |queue| Access::new("sqs:SendMessage", &request_queue_arn().replace(REQUESTS, queue));
    // The decisions are for the request queue without senders and with them, and for the other two queues with them.
    for (principal, expected) in [
        (Principal::of_iam(&function_role_arn()), [LeftToIam, LeftToIam, LeftToIam, LeftToIam]),
        (Principal::of_iam(PERSON), [LeftToIam, Deny, Deny, Deny]),
        (Principal::of_iam(&format!("arn:aws:iam::{MEMBER}:role/teardown-ci")), [LeftToIam, Allow, Deny, Deny]),
        (Principal::of_iam(&format!("arn:aws:iam::{STRANGER}:role/teardown-ci")), [LeftToIam, Deny, Deny, Deny]),
        (Principal::of_service("sns.amazonaws.com", TOPIC), [LeftToIam, Allow, LeftToIam, Deny]),
        (rule(&stack("").arn_of("EksRule")), [Allow, Allow, LeftToIam, Deny]),
        (rule("arn:aws:events:us-east-1:123456789012:rule/another"), [LeftToIam, Deny, LeftToIam, Deny]),
    ] {
        let cases = [("", REQUESTS), (&senders, REQUESTS), (&senders, DEAD_LETTERS), (&senders, AUDIT_TASKS)];
        let decisions =
            cases.map(|(senders, queue)| queue_policies(&stack(senders)).decide(&principal, &send_to(queue)));
        assert_eq!(decisions, expected);
        let without_tls = send_to(REQUESTS).with("aws:SecureTransport", false);
        assert_eq!(queue_policies(&stack("")).decide(&principal, &without_tls), Deny);
    }
}
