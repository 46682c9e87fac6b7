//! The reads that show what has been deployed.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Answer, Refusal, require};
use crate::sandbox::setup::{Deployment, Setup, Trail};
use crate::sandbox::{Account, Request};

const NOT_FOUND: &str = "ResourceNotFoundException";

pub fn describe_stack(deployment: &Deployment, request: &Request) -> Answer {
    // A stack's ARN has its name between two slashes.
    let name = request.text("StackName").split('/').nth(1).unwrap_or(request.text("StackName"));
    require(deployment.name == Some(name), "ValidationError: the stack does not exist")?;
    let Deployment { status, parameters, outputs, .. } = deployment;
    let parameters = parameters.iter().map(|(key, value)| json!({ "ParameterKey": key, "ParameterValue": value }));
    let outputs = outputs.iter().map(|(key, value)| json!({ "OutputKey": key, "OutputValue": value }));
    let (parameters, outputs): (Value, Value) = (parameters.collect(), outputs.collect());
    Ok(json!({ "Stacks": [{ "StackStatus": status, "Parameters": parameters, "Outputs": outputs }] }))
}

pub fn events(setup: &Setup, operation: &str, request: &Request) -> Answer {
    match operation {
        "ListRuleNamesByTarget" => {
            let rules = setup.rules.iter().filter(|rule| rule.target == request.text("TargetArn"));
            Ok(json!({ "RuleNames": rules.map(|rule| &*rule.name).collect::<Value>() }))
        }
        "DescribeRule" => {
            let rule = setup.rules.iter().find(|rule| rule.name == request.text("Name")).ok_or(Refusal(NOT_FOUND))?;
            Ok(json!({ "Name": rule.name, "State": rule.state, "EventPattern": rule.pattern.to_string() }))
        }
        "DescribeEventBus" => {
            let name = request.text("Name").rsplit("event-bus/").next().unwrap_or_default();
            require(name == "default" || setup.buses.contains_key(name), NOT_FOUND)?;
            let policy = setup.buses.get(name).cloned().flatten().map(|policy| policy.to_string());
            Ok(json!({ "Name": name, "Policy": policy }))
        }
        _ => Err(Refusal("InvalidAction")),
    }
}

pub fn cloudtrail(account: &Account, operation: &str, request: &Request) -> Answer {
    let home_region = |trail: &Trail| trail.home_region.unwrap_or(&account.region).to_owned();
    let arn = |trail: &Trail| {
        let owner = trail.owner.unwrap_or(&account.number);
        format!("arn:aws:cloudtrail:{}:{owner}:trail/{}", home_region(trail), trail.name)
    };
    let named = |field| {
        let trail = account.setup.trails.iter().find(|trail| arn(trail) == request.text(field));
        trail.ok_or(Refusal("TrailNotFoundException"))
    };
    match operation {
        "DescribeTrails" => {
            let describe = |trail: &Trail| {
                json!({
                    "Name": trail.name, "TrailARN": arn(trail),
                    "HomeRegion": home_region(trail), "IsMultiRegionTrail": trail.home_region.is_some(),
                })
            };
            Ok(json!({ "trailList": account.setup.trails.iter().map(describe).collect::<Value>() }))
        }
        "GetTrailStatus" => Ok(json!({ "IsLogging": named("Name")?.is_logging })),
        "GetEventSelectors" => {
            let trail = named("TrailName")?;
            require(trail.owner.is_none(), "TrailNotFoundException")?;
            Ok(trail.selectors.clone())
        }
        _ => Err(Refusal("InvalidAction")),
    }
}

pub fn topic(setup: &Setup, request: &Request) -> Answer {
    let topic = setup.topics.get(request.text("TopicArn")).ok_or(Refusal("NotFound"))?;
    let confirmed = ("SubscriptionsConfirmed", topic.confirmed_subscriptions.to_string());
    let attributes = [confirmed].into_iter().chain(topic.key.map(|key| ("KmsMasterKeyId", key.into())));
    let entries = attributes.map(|(key, value)| json!({ "key": key, "value": value }));
    Ok(json!({ "Attributes": { "entry": entries.collect::<Value>() } }))
}

pub fn role(account: &Account, operation: &str, request: &Request) -> Answer {
    let name = request.text("RoleName");
    let role = account.setup.roles.get(name).ok_or(Refusal("NoSuchEntity"))?;
    let encoded = |document: &Value| utf8_percent_encode(&document.to_string(), NON_ALPHANUMERIC).to_string();
    if operation == "GetRolePolicy" {
        let policy = role.policies.get(request.text("PolicyName")).ok_or(Refusal("NoSuchEntity"))?;
        return Ok(
            json!({ "RoleName": name, "PolicyName": request.text("PolicyName"), "PolicyDocument": encoded(policy) }),
        );
    }
    Ok(json!({ "Role": {
        "RoleName": name, "Path": role.path, "RoleId": "AROASIMULATED", "CreateDate": "2025-01-01T00:00:00Z",
        "Arn": format!("arn:aws:iam::{}:role{}{name}", account.number, role.path),
        "AssumeRolePolicyDocument": encoded(&role.trust),
    }}))
}
