use itertools::Itertools;
use serde_json::{Value, json};

use super::{Answer, Refusal, each, page, require};
use crate::sandbox::{Account, REGION, Request, Resource, Type};

pub fn answer(account: &mut Account, operation: &str, request: &Request) -> Answer {
    let describe = |kind, field: &str, render: fn(&Account, &Resource) -> Value| {
        let (resources, token) = select(account, request, kind)?;
        Ok(json!({ field: each(resources, |resource| render(account, resource)), "nextToken": token }))
    };
    match operation {
        "DescribeSecurityGroups" => describe(Type::Group, "securityGroupInfo", group),
        "DescribeSecurityGroupRules" => describe(Type::Rule, "securityGroupRuleSet", rule),
        "DescribeNetworkInterfaces" => describe(Type::Interface, "networkInterfaceSet", interface),
        "DescribeVpcEndpoints" => describe(Type::Endpoint, "vpcEndpointSet", |account, e| {
            let interfaces = each(account.children(&e.id, Type::Interface), |interface| json!(interface.id));
            let groups: Value = e.groups.iter().map(|id| json!({ "groupId": id })).collect();
            json!({
                "vpcEndpointId": e.id, "vpcId": e.vpc, "serviceName": e.name, "state": state_or(e, "available"),
                "creationTimestamp": e.created, "groupSet": groups, "networkInterfaceIdSet": interfaces, "tagSet": tags(e),
            })
        }),
        "DeleteVpcEndpoints" => Ok(delete_endpoints(account, request)),
        "DescribeAddresses" => {
            require(request.params["MaxResults"].is_null(), "UnknownParameter")?;
            describe(Type::Address, "addressesSet", |account, a| {
                let association = a.parent.as_ref().and_then(|user| account.get(user)).map(|_| "eipassoc-0000000a");
                json!({ "allocationId": a.id, "publicIp": "192.0.2.7", "associationId": association, "tagSet": tags(a) })
            })
        }
        "DescribeNatGateways" => describe(Type::NatGateway, "natGatewaySet", |account, nat| {
            let allocation = account.children(&nat.id, Type::Address).first().map(|address| &address.id);
            let addresses = each(
                account.children(&nat.id, Type::Interface),
                |i| json!({ "networkInterfaceId": i.id, "allocationId": allocation }),
            );
            json!({
                "natGatewayId": nat.id, "vpcId": nat.vpc, "state": state_or(nat, "available"), "createTime": nat.created,
                "natGatewayAddressSet": addresses, "tagSet": tags(nat),
            })
        }),
        "DescribeVpcEndpointServiceConfigurations" => {
            let backends = account.all().filter(|resource| resource.endpoint_service).collect();
            Ok(json!({ "serviceConfigurationSet": each(backends, |balancer| {
                json!({ "serviceId": format!("vpce-svc-{:017x}", balancer.serial), "networkLoadBalancerArnSet": [balancer.id] })
            })}))
        }
        "DescribeRegions" => Ok(json!({ "regionInfo": [{ "regionName": REGION }, { "regionName": "eu-west-1" }] })),
        "DeleteSecurityGroup" => remove(account, request, "InvalidGroup.NotFound"),
        "DeleteNetworkInterface" => remove(account, request, "InvalidNetworkInterfaceID.NotFound"),
        "RevokeSecurityGroupIngress" | "RevokeSecurityGroupEgress" => {
            let holder = account.get(request.text("GroupId")).ok_or(Refusal("InvalidGroup.NotFound"))?;
            require(!request.removes().is_empty(), "InvalidRequest")?;
            let fits = |rule: &Resource| {
                rule.parent.as_ref() == Some(&holder.id) && rule.egress == operation.ends_with("Egress")
            };
            let missing = "InvalidSecurityGroupRuleId.NotFound";
            require(request.removes().iter().all(|id| account.get(id).is_some_and(fits)), missing)?;
            remove(account, request, missing)
        }
        "AuthorizeSecurityGroupIngress" | "AuthorizeSecurityGroupEgress" => {
            authorize(account, request, operation.ends_with("Egress"))
        }
        _ => super::vpcs::answer(account, operation, request),
    }
}

/// Takes what the sandbox's rules can be: one TCP port or every protocol, for a group or a range of IPv4 addresses.
fn authorize(account: &mut Account, request: &Request, egress: bool) -> Answer {
    let given = |name: &str| request.params[format!("IpPermissions.1.{name}")].as_str().map(str::to_owned);
    let port =
        given("FromPort").filter(|port| Some(port) == given("ToPort").as_ref()).and_then(|port| port.parse().ok());
    let mut new = Resource {
        egress,
        port: match (given("IpProtocol").as_deref(), port) {
            (Some("tcp"), Some(port)) => port,
            (Some("-1"), None) => 0,
            _ => return Err(Refusal("InvalidParameterValue")),
        },
        cidr: given("IpRanges.1.CidrIp"),
        groups: Vec::from_iter(given("Groups.1.GroupId")),
        description: given("IpRanges.1.Description").or(given("Groups.1.Description")).unwrap_or_default(),
        ..Resource::new(Type::Rule, "").under(request.text("GroupId"))
    };
    for n in 1.. {
        let Some(key) = request.params[format!("TagSpecification.1.Tag.{n}.Key")].as_str() else { break };
        require(!key.starts_with("aws:"), "InvalidParameterValue")?;
        new = new.tag(key, request.text(&format!("TagSpecification.1.Tag.{n}.Value")));
    }
    require(new.parent.iter().chain(&new.groups).all(|id| account.get(id).is_some()), "InvalidGroup.NotFound")?;
    let is_the_same =
        |old: &&Resource| (old.egress, old.port, &old.cidr, &old.groups) == (egress, new.port, &new.cidr, &new.groups);
    let siblings = account.children(request.text("GroupId"), Type::Rule);
    require(!siblings.iter().any(is_the_same), "InvalidPermission.Duplicate")?;
    let id = account.add(new);
    Ok(json!({ "return": true, "securityGroupRuleSet": [{ "securityGroupRuleId": id }] }))
}

/// The call succeeds even if no deletion does.
fn delete_endpoints(account: &mut Account, request: &Request) -> Value {
    let mut unsuccessful = Vec::new();
    for id in request.removes() {
        let result = if account.get(id).is_some() { account.delete(id) } else { Err("InvalidVpcEndpoint.NotFound") };
        unsuccessful
            .extend(result.err().map(|code| json!({ "resourceId": id, "error": { "code": code, "message": code } })));
    }
    json!({ "unsuccessful": unsuccessful })
}

pub(super) fn state_or<'a>(resource: &'a Resource, usual: &'a str) -> &'a str {
    if resource.state.is_empty() { usual } else { &resource.state }
}

pub(super) fn remove(account: &mut Account, request: &Request, missing: &'static str) -> Answer {
    for id in request.removes() {
        require(account.get(id).is_some(), missing)?;
        account.delete(id).map_err(Refusal)?;
    }
    Ok(json!({ "return": true }))
}

pub(super) fn select<'a>(
    account: &'a Account,
    request: &Request,
    kind: Type,
) -> Result<(Vec<&'a Resource>, Option<String>), Refusal> {
    let size = request.text("MaxResults").parse().ok();
    let largest_page = match kind {
        Type::RouteTable => 100,
        Type::LaunchTemplate => 200,
        Type::EgressOnlyGateway => 255,
        _ => 1000,
    };
    require(size.is_none_or(|size| (5..=largest_page).contains(&size)), "InvalidParameterValue")?;
    let filters: Vec<(&str, Vec<&str>)> = (1..)
        .map_while(|n| {
            Some((request.params[format!("Filter.{n}.Name")].as_str()?, request.list(&format!("Filter.{n}.Value"))))
        })
        .collect();
    require(filters.iter().map(|(_, values)| values.len()).sum::<usize>() <= 200, "FilterLimitExceeded")?;
    let mut resources = account.listed(&[kind]);
    resources.retain(|resource| !resource.hidden || request.text("IncludeManagedResources") == "true");
    for (name, patterns) in filters {
        require(values_for(account, &Resource::new(kind, ""), name).is_some(), "InvalidParameterValue")?;
        let is_wanted = |value: &&str| patterns.iter().any(|pattern| matches(pattern.as_bytes(), value.as_bytes()));
        resources
            .retain(|resource| values_for(account, resource, name).is_some_and(|values| values.iter().any(is_wanted)));
    }
    Ok(page(resources, request.text("NextToken"), size.unwrap_or(usize::MAX)))
}

/// What a filter compares, or `None` if this type has no such filter.
fn values_for<'a>(account: &'a Account, resource: &'a Resource, filter: &str) -> Option<Vec<&'a str>> {
    Some(match (resource.kind, filter) {
        (Type::Rule, "group-id") => Vec::from_iter(resource.parent.as_deref()),
        (Type::Rule, "security-group-rule-id")
        | (Type::Group, "group-id")
        | (Type::Interface, "network-interface-id")
        | (Type::Volume, "volume-id")
        | (Type::Subnet, "subnet-id")
        | (Type::InternetGateway, "internet-gateway-id") => vec![&resource.id],
        (_, tag) if tag.starts_with("tag:") => Vec::from_iter(resource.tags.get(&tag[4..]).map(String::as_str)),
        (Type::Rule, _) => return None,
        (Type::Volume | Type::Snapshot | Type::LaunchTemplate | Type::Address, "vpc-id") => return None,
        (Type::InternetGateway | Type::EgressOnlyGateway | Type::VpnGateway | Type::Peering, "vpc-id") => return None,
        (Type::InternetGateway | Type::VpnGateway, "attachment.vpc-id")
        | (Type::Peering, "accepter-vpc-info.vpc-id") => Vec::from_iter(resource.vpc.as_deref()),
        (Type::Peering, "requester-vpc-info.vpc-id") => Vec::from_iter(resource.parent.as_deref()),
        (_, "vpc-id") => Vec::from_iter(resource.vpc.as_deref()),
        (_, "tag-key") => resource.tags.keys().map(String::as_str).collect(),
        (Type::Group, "ip-permission.group-id") => groups_named_by_rules(account, resource, false),
        (Type::Group, "egress.ip-permission.group-id") => groups_named_by_rules(account, resource, true),
        (Type::Interface | Type::GroupAssociation, "group-id") => resource.groups.iter().map(String::as_str).collect(),
        (Type::Interface, "description") => vec![&resource.description],
        (Type::Interface, "status") => vec![status(account, resource)],
        (Type::Volume, "attachment.instance-id") => Vec::from_iter(resource.parent.as_deref()),
        (Type::LaunchTemplate, "launch-template-name") => vec![&resource.name],
        (Type::Instance, "instance-state-name") => vec![&resource.state],
        _ => return None,
    })
}

fn groups_named_by_rules<'a>(account: &'a Account, group: &Resource, egress: bool) -> Vec<&'a str> {
    let rules = account.children(&group.id, Type::Rule).into_iter().filter(|rule| rule.egress == egress);
    rules.flat_map(|rule| &rule.groups).map(String::as_str).collect()
}

/// `*` and `?` are wildcards, and a backslash escapes.
fn matches(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skipped| matches(rest, &text[skipped..])),
        ([b'?', rest @ ..], [_, text @ ..]) => matches(rest, text),
        ([b'\\', wanted, rest @ ..] | [wanted, rest @ ..], [found, text @ ..]) => {
            wanted == found && matches(rest, text)
        }
        _ => false,
    }
}

/// EC2 leaves the element out where there are no tags.
pub(super) fn tags(resource: &Resource) -> Option<Value> {
    let tags = resource.tags.iter().map(|(key, value)| json!({ "key": key, "value": value }));
    (!resource.tags.is_empty()).then(|| tags.collect())
}

/// EC2 leaves the element out where no service manages the resource.
pub(super) fn operator(resource: &Resource) -> Option<Value> {
    resource.operator_managed.then(|| json!({ "managed": true }))
}

/// A rule's protocol, and its port unless it is for every protocol.
fn protocol_and_port(rule: &Resource) -> (&'static str, Option<u16>) {
    if rule.port == 0 { ("-1", None) } else { ("tcp", Some(rule.port)) }
}

fn description(rule: &Resource) -> Option<&String> {
    Some(&rule.description).filter(|description| !description.is_empty())
}

fn group(account: &Account, group: &Resource) -> Value {
    // One permission has all the peers of its protocol and port.
    let permission = |alike: Vec<&Resource>| {
        let (protocol, port) = protocol_and_port(alike[0]);
        let groups: Value = alike.iter().flat_map(|rule| &rule.groups).map(|id| json!({ "groupId": id })).collect();
        let range = |rule: &&Resource| Some(json!({ "cidrIp": rule.cidr.as_ref()?, "description": description(rule) }));
        let ranges: Value = alike.iter().filter_map(range).collect();
        json!({ "ipProtocol": protocol, "fromPort": port, "toPort": port, "groups": groups, "ipRanges": ranges })
    };
    let permissions = |egress| -> Value {
        let rules = account.children(&group.id, Type::Rule).into_iter().filter(|rule| rule.egress == egress);
        let by_port = rules.sorted_by_key(|rule| rule.port).chunk_by(|rule| rule.port);
        by_port.into_iter().map(|(_, alike)| permission(alike.collect())).collect()
    };
    json!({
        "groupId": group.id, "groupName": group.name, "groupDescription": group.description, "vpcId": group.vpc,
        "tagSet": tags(group), "ipPermissions": permissions(false), "ipPermissionsEgress": permissions(true),
    })
}

fn rule(_: &Account, rule: &Resource) -> Value {
    let (protocol, port) = protocol_and_port(rule);
    let port = port.map_or(-1, i32::from);
    json!({
        "securityGroupRuleId": rule.id, "groupId": rule.parent, "isEgress": rule.egress, "ipProtocol": protocol,
        "fromPort": port, "toPort": port, "cidrIpv4": rule.cidr, "description": description(rule),
        "referencedGroupInfo": rule.groups.first().map(|id| json!({ "groupId": id })), "tagSet": tags(rule),
    })
}

/// A deleted load balancer's interface shows as available.
fn status(account: &Account, interface: &Resource) -> &'static str {
    let is_attached = interface.parent.as_ref().is_some_and(|id| account.ever(id).is_none_or(Resource::exists));
    if is_attached { "in-use" } else { "available" }
}

fn interface(account: &Account, interface: &Resource) -> Value {
    let groups: Value = interface.groups.iter().map(|id| json!({ "groupId": id })).collect();
    let instance = interface.parent.as_ref().filter(|id| id.starts_with("i-") && account.get(id).is_some());
    json!({
        "networkInterfaceId": interface.id, "vpcId": interface.vpc, "description": interface.description,
        "status": status(account, interface), "requesterManaged": interface.requester_managed, "interfaceType": if interface.variant.is_empty() { "interface" } else { &interface.variant },
        "operator": operator(interface), "subnetId": interface.subnet, "ownerId": interface.other_owner,
        "association": interface.public.then(|| json!({ "publicIp": "192.0.2.1" })),
        "groupSet": groups, "tagSet": tags(interface), "attachment": instance.map(|id| json!({ "instanceId": id })),
    })
}
