use serde_json::{Value, json};

use super::{Answer, Refusal, each, page, require};
use crate::sandbox::{Account, Request, Resource, Type};

fn listing(
    account: &Account,
    request: &Request,
    types: &[Type],
    field: &str,
    render: impl Fn(&Resource) -> Value,
) -> Answer {
    let size = request.text("PageSize").parse().unwrap_or(400);
    require((1..=400).contains(&size), "ValidationError")?;
    let named = request
        .list("LoadBalancerNames.member")
        .into_iter()
        .map(|name| find(account, name))
        .collect::<Result<Vec<_>, _>>()?;
    let (resources, marker) =
        page(if named.is_empty() { account.listed(types) } else { named }, request.text("Marker"), size);
    Ok(json!({ field: each(resources, render), "NextMarker": marker }))
}

fn find<'a>(account: &'a Account, id: &str) -> Result<&'a Resource, Refusal> {
    account.get(id).ok_or(Refusal(if id.contains(":targetgroup/") {
        "TargetGroupNotFound"
    } else {
        "LoadBalancerNotFound"
    }))
}

fn tags(account: &Account, ids: Vec<&str>, id_field: &str) -> Answer {
    require((1..=20).contains(&ids.len()), "ValidationError")?;
    let resources = ids.into_iter().map(|id| find(account, id)).collect::<Result<_, _>>()?;
    Ok(json!({ "TagDescriptions": each(resources, |resource| {
        let tags: Value = resource.tags.iter().map(|(key, value)| json!({ "Key": key, "Value": value })).collect();
        json!({ id_field: resource.id, "Tags": tags })
    })}))
}

fn targets(resource: &Resource, render: impl Fn(String, &str) -> Value) -> Value {
    resource
        .health
        .iter()
        .enumerate()
        .map(|(n, state)| {
            render(resource.target.clone().unwrap_or_else(|| format!("i-{:09x}{n:08x}", resource.serial)), state)
        })
        .collect()
}

fn delete(account: &mut Account, request: &Request) -> Answer {
    account.delete(request.removes()[0]).map(|()| json!({})).map_err(Refusal)
}

pub fn classic(account: &mut Account, operation: &str, request: &Request) -> Answer {
    match operation {
        "DescribeLoadBalancers" => listing(
            account,
            request,
            &[Type::Classic],
            "LoadBalancerDescriptions",
            |b| json!({ "LoadBalancerName": b.name, "VPCId": b.vpc, "SecurityGroups": b.groups, "CreatedTime": b.created, "DNSName": b.dns_name() }),
        ),
        "DescribeTags" => tags(account, request.list("LoadBalancerNames.member"), "LoadBalancerName"),
        "DescribeInstanceHealth" => {
            let balancer = find(account, request.text("LoadBalancerName"))?;
            Ok(json!({ "InstanceStates": targets(balancer, |id, state| json!({ "InstanceId": id, "State": state })) }))
        }
        "DeleteLoadBalancer" => delete(account, request),
        _ => Err(Refusal("InvalidAction")),
    }
}

pub fn v2(account: &mut Account, operation: &str, request: &Request) -> Answer {
    match operation {
        "DescribeLoadBalancers" => {
            listing(account, request, &[Type::Application, Type::Network], "LoadBalancers", |b| {
                json!({
                    "LoadBalancerArn": b.id, "LoadBalancerName": b.name, "VpcId": b.vpc, "SecurityGroups": b.groups,
                    "Type": if b.kind == Type::Network { "network" } else { "application" }, "CreatedTime": b.created,
                    "DNSName": b.dns_name(),
                })
            })
        }
        "DescribeTargetGroups" => listing(account, request, &[Type::TargetGroup], "TargetGroups", |group| {
            let balancers = Vec::from_iter(group.parent.as_ref().filter(|id| account.get(id).is_some()));
            json!({ "TargetGroupArn": group.id, "TargetGroupName": group.name, "VpcId": group.vpc, "LoadBalancerArns": balancers })
        }),
        "DescribeTags" => tags(account, request.list("ResourceArns.member"), "ResourceArn"),
        "DescribeTargetHealth" => {
            let described = targets(find(account, request.text("TargetGroupArn"))?, |id, state| {
                let (state, reason) = match state.split_once(':') {
                    Some((state, reason)) => (state, Some(reason)),
                    None => (state, (state == "unavailable").then_some("Target.HealthCheckDisabled")),
                };
                json!({ "Target": { "Id": id }, "TargetHealth": { "State": state, "Reason": reason } })
            });
            Ok(json!({ "TargetHealthDescriptions": described }))
        }
        "DescribeLoadBalancerAttributes" => {
            let protected = find(account, request.text("LoadBalancerArn"))?.protected;
            Ok(json!({ "Attributes": [{ "Key": "deletion_protection.enabled", "Value": protected }] }))
        }
        "DeleteLoadBalancer" => delete(account, request),
        "DeleteTargetGroup" => {
            find(account, request.text("TargetGroupArn"))?;
            delete(account, request)
        }
        _ => Err(Refusal("InvalidAction")),
    }
}
