//! The roles' policies and the function's variables, against AWS's limits on their size.

use std::collections::BTreeSet;

use cluster_sweeper::Kind;
use serde_json::Value;

use super::policies::{inline_policies, managed_policies};
use crate::cloudformation::{DeployedTemplate, MEMBER_ROLE, Parameters, TEMPLATE, as_text, parameters};
use crate::support::{MEMBER, TOPIC};

const MANAGED_POLICY_CHARACTERS: usize = 6_144;
const MANAGED_POLICIES_PER_ROLE: usize = 10;
/// A role's inline policies share these.
const INLINE_CHARACTERS: usize = 10_240;
const VARIABLES_BYTES: usize = 4_096;
/// The characters that each policy must have to spare: five more actions, or the longest name of a table.
const ROOM_TO_GROW: usize = 5 * 64;
/// The bytes by which the three queues' URLs and the table's name outgrow the logical ids that stand for them here.
const ROOM_FOR_DEPLOYED_NAMES: usize = 4 * 80;

fn max_length(parameter: &str) -> usize {
    let limit = TEMPLATE["Parameters"][parameter]["MaxLength"].as_u64();
    limit.unwrap_or_else(|| panic!("{parameter} has no MaxLength")) as usize
}

/// As many copies of `entry` as the parameter holds, between commas.
fn longest_list(parameter: &str, entry: &str) -> String {
    vec![entry; (max_length(parameter) + 1) / (entry.len() + 1)].join(",")
}

/// The values that make the policies largest. Short entries do, since each gains two quotes.
fn largest_parameters() -> Parameters {
    for template in [&*TEMPLATE, &*MEMBER_ROLE] {
        assert_eq!(template["Parameters"]["DnsZones"]["AllowedPattern"], "^([A-Z0-9]{1,32}(,[A-Z0-9]{1,32}){0,19})?$");
    }
    let words = BTreeSet::from_iter(Kind::all().filter_map(Kind::word));
    let mut largest = parameters(&[
        ("Mode", "delete"),
        ("Audit", "true"),
        ("NarrowPolicy", "true"),
        ("AlsoDelete", &Vec::from_iter(words).join(",")),
        ("DnsZones", &vec!["Z".repeat(32); 20].join(",")),
        ("Accounts", &longest_list("Accounts", MEMBER)),
        ("ReplyQueueArns", &longest_list("ReplyQueueArns", "arn:a:sqs:*")),
        ("LogGroupName", &"g".repeat(512)),
        ("QueueNamePrefix", &"q".repeat(67)),
    ]);
    for name in ["RoleName", "EventBus", "NotifyTopicArn", "KmsKeyArn"] {
        largest.insert(name.into(), "x".repeat(max_length(name)));
    }
    largest
}

#[test]
fn every_policy_fits_at_the_largest_parameters_in_every_partition() {
    let size = |document: &Value| document.to_string().len();
    for (partition, region) in
        [("aws", "ap-southeast-2"), ("aws-cn", "cn-northwest-1"), ("aws-us-gov", "us-gov-west-1")]
    {
        for (template, role) in [(&*TEMPLATE, "FunctionRole"), (&*MEMBER_ROLE, "MemberRole")] {
            let stack = DeployedTemplate { partition, region, ..DeployedTemplate::new(template, largest_parameters()) };
            let inline: usize = inline_policies(&stack, role).iter().map(size).sum();
            assert!(inline + ROOM_TO_GROW <= INLINE_CHARACTERS, "{role} in {partition}: {inline}");
            let managed = Vec::from_iter(managed_policies(&stack, role).iter().map(size));
            let fits = |characters: &usize| characters + ROOM_TO_GROW <= MANAGED_POLICY_CHARACTERS;
            let all_fit = managed.len() <= MANAGED_POLICIES_PER_ROLE && managed.iter().all(fits);
            assert!(all_fit, "{role} in {partition}: {managed:?}");
        }
    }
}

#[test]
fn every_parameter_that_a_policy_holds_is_among_the_largest() {
    let largest = largest_parameters();
    let resources = TEMPLATE["Resources"].as_object().unwrap().values();
    let policies: String =
        resources.filter(|resource| resource["Type"] == "AWS::IAM::ManagedPolicy").map(as_text).collect();
    for name in TEMPLATE["Parameters"].as_object().unwrap().keys() {
        let is_held = policies.contains(&format!(r#""!Ref":"{name}""#)) || policies.contains(&format!("${{{name}}}"));
        assert!(!is_held || largest.contains_key(name), "{name}");
    }
}

#[test]
fn the_variables_fit_with_as_many_accounts_as_the_template_takes() {
    let given = parameters(&[
        ("Mode", "delete"),
        ("Accounts", &longest_list("Accounts", MEMBER)),
        ("RoleName", "cluster-sweeper-member"),
        ("Audit", "true"),
        ("EventBus", "reports"),
        ("NotifyTopicArn", TOPIC),
    ]);
    let function = DeployedTemplate::new(&TEMPLATE, given).properties("Function");
    let bytes = function["Environment"]["Variables"].to_string().len();
    assert!(bytes + ROOM_FOR_DEPLOYED_NAMES <= VARIABLES_BYTES, "{bytes} bytes of variables");
}
