//! `doctor` passes a sound stack, and names each fault that is planted in one.

use std::collections::BTreeSet;
use std::time::Duration;

use cluster_sweeper::sandbox::setup::{EventRule, Role, Setup, Topic, Trail, function_role_arn, request_queue_arn};
use cluster_sweeper::sandbox::{ACCOUNT, DEAD_LETTERS, Fault, REGION, REQUESTS, Resource, Type, World};
use serde_json::{Value, json};

use crate::cloudformation::{DeployedTemplate, MEMBER_ROLE, parameters};
use crate::support::*;
use crate::template::{iam_action, is_a_read};

const DOCTOR: &str = "doctor --role-name admin";
const OTHER_REGION: &str = "eu-west-1";
const DEFAULT_BUS: &str = "arn:aws:events:us-east-1:123456789012:event-bus/default";
const ALARMS: &str = "arn:aws:sns:us-east-1:123456789012:alarms";

/// Two accounts in two regions, with everything switched on, and an audit that has just ended.
pub async fn sound_stack() -> Rig {
    let rig = Rig::new();
    rig.stack.audit().await.unwrap();
    let mut world = rig.world();
    world.organization.insert(MEMBER.into(), "ACTIVE");
    let given = [
        ("EksTrigger", "true"),
        ("Audit", "true"),
        ("AlsoDelete", "volume"),
        ("Senders", "arn:aws:iam::123456789012:role/teardown"),
        ("Accounts", "organization"),
        ("RoleName", "member"),
        ("Regions", "us-east-1,eu-west-1"),
        ("EventBus", "reports"),
        ("NotifyTopicArn", TOPIC),
        ("AlarmEmail", "platform@example.com"),
    ];
    world.deployment.parameters.extend(given.map(|(name, value)| (name, value.into())));
    world.deployment.outputs.insert("AlarmEmailTopicArn", ALARMS.into());
    for (account, region) in [(ACCOUNT, OTHER_REGION), (MEMBER, REGION), (MEMBER, OTHER_REGION)] {
        world.account(account, region).setup.rules.push(EventRule::for_eks(DEFAULT_BUS));
        world.account(account, region).setup.trails.push(Trail::logging());
    }
    let takes_events = json!({ "Statement": [{ "Effect": "Allow", "Principal": "*", "Action": "events:PutEvents" }] });
    world.home().setup = Setup {
        rules: vec![EventRule::for_eks(&request_queue_arn())],
        trails: vec![Trail { name: "stopped".into(), is_logging: false, ..Trail::logging() }, Trail::logging()],
        buses: [("reports".into(), None), ("default".into(), Some(takes_events))].into(),
        topics: [(ALARMS.into(), Topic { confirmed_subscriptions: 1, key: None })].into(),
        ..Setup::default()
    };
    world
        .account(ACCOUNT, OTHER_REGION)
        .setup
        .topics
        .insert(TOPIC.into(), Topic { confirmed_subscriptions: 1, key: None });
    deploy_member_role(&mut world, &[]);
    drop(world);
    rig
}

fn deploy_member_role(world: &mut World, changed: &[(&str, &str)]) {
    let mut given =
        parameters(&[("FunctionRoleArn", &function_role_arn()), ("Mode", "delete"), ("AlsoDelete", "volume")]);
    given.extend(parameters(changed));
    let mut role = DeployedTemplate::new(&MEMBER_ROLE, given).properties("MemberRole");
    let policies = [("sweep".into(), role["Policies"][0]["PolicyDocument"].take())].into();
    let role =
        Role { path: role["Path"].as_str().unwrap().into(), trust: role["AssumeRolePolicyDocument"].take(), policies };
    member(world).roles.insert("member".into(), role);
}

fn member(world: &mut World) -> &mut Setup {
    &mut world.account(MEMBER, REGION).setup
}

fn set(world: &mut World, parameter: &'static str, value: &str) {
    world.deployment.parameters.insert(parameter, value.into());
}

fn with_verdict<'a>(checks: &'a Value, verdict: &str) -> Vec<&'a Value> {
    checks.as_array().unwrap().iter().filter(|check| check["verdict"] == verdict).collect()
}

async fn assert_the_one_fault(rig: &Rig, check: &str, finding: &str) {
    let (code, checks) = as_json(rig, DOCTOR).await;
    let faults = with_verdict(&checks, "fault");
    assert!(code == 4 && faults.len() == 1 && faults[0]["check"] == check, "{finding}: {faults:#?}");
    assert_has(faults[0]["finding"].as_str().unwrap(), &[finding]);
    assert!(faults[0]["remedy"].is_string());
}

#[tokio::test(start_paused = true)]
async fn a_sound_stack_passes_on_the_reads_that_the_manual_grants() {
    let rig = sound_stack().await;
    let earlier_calls = rig.world().calls.len();
    insta::assert_snapshot!(Screen::default().transcript(&rig, DOCTOR).await);
    let mut made = BTreeSet::from_iter(rig.world().calls[earlier_calls..].iter().map(|call| iam_action(&call.name)));
    made.retain(|action| !action.starts_with("sts:"));
    assert!(made.iter().all(|action| is_a_read(action)));
    assert_eq!(made, crate::docs::actions_of_statement("ClusterSweeperDoctor"));
}

#[tokio::test(start_paused = true)]
async fn each_fault_in_the_setup_is_named() {
    type Plant = fn(&mut World);
    let faults: &[(&str, &str, Plant)] = &[
        ("stack", "UPDATE_ROLLBACK_FAILED", |world| world.deployment.status = "UPDATE_ROLLBACK_FAILED"),
        ("mode", "paused", |world| set(world, "Paused", "true")),
        ("trigger", "is disabled", |world| world.home().setup.rules[0].state = "DISABLED"),
        ("trigger", "no rule", |world| world.home().setup.rules[0].pattern = json!({ "source": ["aws.ecs"] })),
        ("trigger", "no rule", |world| world.home().setup.rules[0].target = DEFAULT_BUS.into()),
        ("forwarding", "no rule", |world| member(world).rules.clear()),
        ("forwarding", "no rule", |world| world.account(ACCOUNT, OTHER_REGION).setup.rules.clear()),
        ("forwarding", "no events from 444455556666", |world| _ = world.home().setup.buses.remove("default")),
        ("forwarding", "no events from 444455556666", |world| {
            let policy = world.home().setup.buses.get_mut("default").unwrap().as_mut().unwrap();
            policy["Statement"][0]["Principal"] = json!({ "AWS": "arn:aws:iam::777788889999:root" });
        }),
        ("trail", "there is no trail", |world| member(world).trails.clear()),
        ("trail", "management is not logging", |world| member(world).trails[0].is_logging = false),
        ("member-role", "there is no role", |world| member(world).roles.clear()),
        ("member-role", "role/team/member", |world| deploy_member_role(world, &[("RolePath", "/team/")])),
        ("member-role", "does not trust", |world| deploy_member_role(world, &[("FunctionRoleArn", "AROADELETED")])),
        ("member-role", "admits no function", |world| set(world, "Mode", "report")),
        ("member-role", "may only read", |world| deploy_member_role(world, &[("Mode", "report")])),
        ("member-role", "may not remove instance", |world| set(world, "AlsoDelete", "volume,instance")),
        ("member-role", "it lacks", |world| {
            let policy = member(world).roles.get_mut("member").unwrap().policies.get_mut("sweep").unwrap();
            policy["Statement"].as_array_mut().unwrap().retain(|statement| statement["Sid"] != "LookForLeftovers");
        }),
        ("event-bus", "there is no bus report,", |world| set(world, "EventBus", "report")),
        ("alarms", "alias/aws/sns", |world| {
            world.home().setup.topics.get_mut(ALARMS).unwrap().key = Some("alias/aws/sns")
        }),
        ("alarms", "only a topic of its own region", |world| set(world, "AlarmTopicArn", TOPIC)),
        ("notices", "there is no topic", |world| world.account(ACCOUNT, OTHER_REGION).setup.topics.clear()),
        ("alarms", "no confirmed subscription", |world| {
            world.home().setup.topics.insert(ALARMS.into(), Topic::default());
        }),
        ("journal", "there is no table", |world| world.deployment.table_status = None),
        ("journal", "cannot use the key", |world| {
            world.deployment.table_status = Some("INACCESSIBLE_ENCRYPTION_CREDENTIALS")
        }),
        ("requests", "has been deleted", |world| _ = world.queues.remove(REQUESTS)),
        ("dead-letters", "1 request failed", |world| _ = world.send(DEAD_LETTERS, "{}")),
    ];
    for (check, finding, plant) in faults {
        let rig = sound_stack().await;
        plant(&mut rig.world());
        assert_the_one_fault(&rig, check, finding).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_trail_counts_only_if_it_selects_management_events_that_write() {
    let field = |name, value| json!({ "Field": name, "Equals": [value] });
    let management = field("eventCategory", "Management");
    let advanced = |fields: Value| json!({ "AdvancedEventSelectors": [{ "FieldSelectors": fields }] });
    for (selectors, counts) in [
        (json!({ "EventSelectors": [{ "ReadWriteType": "WriteOnly" }] }), true),
        (json!({ "EventSelectors": [{ "ReadWriteType": "ReadOnly" }] }), false),
        (json!({ "EventSelectors": [{ "ReadWriteType": "All", "IncludeManagementEvents": false }] }), false),
        (advanced(json!([management, field("readOnly", "false")])), true),
        (advanced(json!([management, field("readOnly", "true")])), false),
        (advanced(json!([field("eventCategory", "Data")])), false),
    ] {
        let rig = sound_stack().await;
        member(&mut rig.world()).trails[0].selectors = selectors.clone();
        assert_eq!(as_json(&rig, DOCTOR).await.0 == 0, counts, "{selectors}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_trail_of_all_regions_is_asked_about_once_and_counts_in_each() {
    let rig = sound_stack().await;
    rig.world().account(MEMBER, OTHER_REGION).setup.trails[0].home_region = Some(REGION);
    member(&mut rig.world()).trails[0].is_logging = false;
    let (_, checks) = as_json(&rig, DOCTOR).await;
    let regions = Vec::from_iter(with_verdict(&checks, "fault").iter().map(|check| check["region"].as_str().unwrap()));
    assert_eq!(regions, [REGION, OTHER_REGION]);
    // Three of the trails are the stack's own account's.
    assert_eq!(rig.count("GetTrailStatus"), 3 + 1);
}

#[tokio::test(start_paused = true)]
async fn a_sweep_is_a_fault_once_it_is_blocked_or_has_waited_for_hours() {
    let rig = sound_stack().await;
    rig.add(new(Type::Eks).named("c").in_state("DELETING"));
    rig.stack.send(request(Value::Null));
    rig.deliver_once().await;
    assert_has(&said(&rig, DOCTOR).await, &["exit code 0", "1 sweep under way", "the queue holds 1 request"]);
    tokio::time::sleep(Duration::from_hours(7)).await;
    assert_the_one_fault(&rig, "open-sweeps", "1 sweep stuck: c").await;

    let rig = sound_stack().await;
    rig.add(Resource { protected: true, ..new(Type::Network).of_service("c") });
    rig.sweep_c().await;
    rig.world().queue(DEAD_LETTERS).clear();
    assert_the_one_fault(&rig, "open-sweeps", "1 sweep stuck: c").await;
}

#[tokio::test(start_paused = true)]
async fn an_audit_is_a_fault_if_it_is_overdue_or_left_a_gap() {
    let rig = sound_stack().await;
    tokio::time::sleep(Duration::from_hours(48)).await;
    assert_the_one_fault(&rig, "audit", "started 2 days ago").await;
    rig.world().fail("elb", Fault::Error("AccessDenied"), usize::MAX);
    rig.stack.audit().await.unwrap();
    assert_the_one_fault(&rig, "audit", "could not read us-east-1 of account").await;
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_is_neither_sound_nor_faulty() {
    for call in
        ["cloudtrail:GetTrailStatus", "events:", "iam:", "sns:", "sqs:", "dynamodb:", "AssumeRole", "organizations"]
    {
        let rig = sound_stack().await;
        rig.world().fail(call, Fault::Error("AccessDenied"), usize::MAX);
        let (code, checks) = as_json(&rig, DOCTOR).await;
        assert!(code == 1 && with_verdict(&checks, "fault").is_empty(), "{call}: {checks:#}");
    }
    let rig = sound_stack().await;
    assert_has(&said(&rig, "doctor").await, &["exit code 1", "nothing was read in 1 member account", "--role-name"]);
    assert_has(&said(&rig, "doctor --stack other").await, &["exit code 1", "cannot read the stack other"]);
}

#[tokio::test(start_paused = true)]
async fn it_vouches_for_no_more_of_a_role_or_an_organisations_trail_than_it_can_work_out() {
    let rig = sound_stack().await;
    member(&mut rig.world()).trails[0].owner = Some(ACCOUNT);
    assert_has(&said(&rig, DOCTOR).await, &["exit code 0", "note trail in 444455556666/us-east-1: the organisation's"]);
    for test in [json!({ "sts:ExternalId": "x" }), json!({ "aws:PrincipalTag/cluster-sweeper/mode": "report" })] {
        let condition = json!({ "StringEquals": test });
        member(&mut rig.world()).roles.get_mut("member").unwrap().trust["Statement"][0]["Condition"] = condition;
        assert_has(&said(&rig, DOCTOR).await, &["exit code 1", "its trust has conditions of your own"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bus_is_sure_to_take_a_members_events_only_if_it_admits_the_whole_account_outright() {
    let allow =
        |principal| json!({ "Effect": "Allow", "Principal": { "AWS": principal }, "Action": "events:PutEvents" });
    let on_condition = |principal, key: &str| {
        let mut statement = allow(principal);
        statement["Condition"] = json!({ "StringEquals": { key: "o-1234" } });
        statement
    };
    for (statements, verdict) in [
        (json!([allow(MEMBER)]), "ok"),
        (json!([allow("arn:aws:iam::444455556666:root")]), "ok"),
        (json!([allow("arn:aws:iam::444455556666:role/x")]), "unchecked"),
        (json!([allow("*"), { "Effect": "Deny" }]), "unchecked"),
        (json!([on_condition("*", "aws:PrincipalOrgID")]), "note"),
        (json!([on_condition("*", "aws:PrincipalTag/team")]), "unchecked"),
        (json!([on_condition(MEMBER, "aws:PrincipalTag/team")]), "unchecked"),
    ] {
        let rig = sound_stack().await;
        rig.world().home().setup.buses.insert("default".into(), Some(json!({ "Statement": statements })));
        let (_, checks) = as_json(&rig, DOCTOR).await;
        let is_of_the_bus = |check: &&Value| check["check"] == "forwarding" && check["account"].is_null();
        assert_eq!(checks.as_array().unwrap().iter().find(is_of_the_bus).unwrap()["verdict"], verdict, "{statements}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_further_statement_puts_a_roles_trust_in_doubt_only_if_it_denies() {
    for (effect, code) in [("Allow", 0), ("Deny", 1)] {
        let rig = sound_stack().await;
        let statement = json!({
            "Effect": effect, "Principal": { "AWS": "arn:aws:iam::123456789012:root" }, "Action": "sts:AssumeRole",
            "Condition": { "Bool": { "aws:MultiFactorAuthPresent": "true" } },
        });
        let put_first = |trust: &mut Value| trust["Statement"].as_array_mut().unwrap().insert(0, statement);
        put_first(&mut member(&mut rig.world()).roles.get_mut("member").unwrap().trust);
        assert_eq!(as_json(&rig, DOCTOR).await.0, code, "{effect}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_trust_admits_report_mode_if_any_of_its_statements_does() {
    let rig = sound_stack().await;
    set(&mut rig.world(), "Mode", "report");
    let admit_any_mode = |trust: &mut Value| {
        let mut statement = trust["Statement"][0].clone();
        statement.as_object_mut().unwrap().remove("Condition").unwrap();
        trust["Statement"].as_array_mut().unwrap().push(statement);
    };
    admit_any_mode(&mut member(&mut rig.world()).roles.get_mut("member").unwrap().trust);
    let (code, checks) = as_json(&rig, DOCTOR).await;
    assert_eq!(code, 0, "{checks:#}");
}
