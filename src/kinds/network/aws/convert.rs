//! EC2's types to ours.

use aws_sdk_ec2::types as sdk;

use crate::aws::ec2::tags;
use crate::kinds::network::inventory::{EndpointService, NetworkInterface, ORDINARY_INTERFACE_TYPES, SecurityGroup};
use crate::model::rule::{Permission, Rule};

/// A group with each of its own rules.
pub fn whole_group(whole: sdk::SecurityGroup) -> SecurityGroup {
    let ingress = whole.ip_permissions().iter().flat_map(|permission| permissions(permission, false));
    let egress = whole.ip_permissions_egress().iter().flat_map(|permission| permissions(permission, true));
    let permissions = ingress.chain(egress).collect();
    SecurityGroup { permissions, ..group(whole) }
}

/// EC2 gathers all the peers of one protocol and range of ports in one permission. This gives one for each peer.
fn permissions(gathered: &sdk::IpPermission, egress: bool) -> Vec<Permission> {
    let ipv4 = gathered.ip_ranges().iter().map(|range| (range.cidr_ip(), range.description()));
    let ipv6 = gathered.ipv6_ranges().iter().map(|range| (range.cidr_ipv6(), range.description()));
    let groups = gathered.user_id_group_pairs().iter().map(|pair| (pair.group_id(), pair.description()));
    let lists = gathered.prefix_list_ids().iter().map(|list| (list.prefix_list_id(), list.description()));
    let permission = |(peer, description): (Option<&str>, Option<&str>)| Permission {
        egress,
        protocol: gathered.ip_protocol().unwrap_or_default().into(),
        from_port: gathered.from_port,
        to_port: gathered.to_port,
        peer: peer.unwrap_or_default().into(),
        description: description.map(Into::into),
    };
    ipv4.chain(ipv6).chain(groups).chain(lists).map(permission).collect()
}

pub fn group(group: sdk::SecurityGroup) -> SecurityGroup {
    let mut converted = SecurityGroup::default();
    for permission in group.ip_permissions.into_iter().chain(group.ip_permissions_egress).flatten() {
        let ipv4 = permission.ip_ranges.into_iter().flatten().map(|range| range.description);
        let ipv6 = permission.ipv6_ranges.into_iter().flatten().map(|range| range.description);
        converted.rule_descriptions.extend(ipv4.chain(ipv6).flatten());
        let named = permission.user_id_group_pairs.into_iter().flatten().filter_map(|pair| pair.group_id);
        converted.refers_to.extend(named.map(Into::into));
    }
    SecurityGroup {
        id: group.group_id.unwrap_or_default().into(),
        name: group.group_name.unwrap_or_default(),
        description: group.description.unwrap_or_default(),
        vpc: group.vpc_id.map(Into::into),
        tags: tags(group.tags),
        ..converted
    }
}

pub fn rule(rule: sdk::SecurityGroupRule) -> Rule {
    Rule {
        id: rule.security_group_rule_id.unwrap_or_default().into(),
        group_id: rule.group_id.unwrap_or_default().into(),
        egress: rule.is_egress == Some(true),
        protocol: rule.ip_protocol.unwrap_or_default(),
        from_port: rule.from_port,
        to_port: rule.to_port,
        referenced_group_id: rule.referenced_group_info.and_then(|group| group.group_id).map(Into::into),
        cidr: rule.cidr_ipv4.or(rule.cidr_ipv6),
        prefix_list_id: rule.prefix_list_id,
        description: rule.description,
        tags: tags(rule.tags),
    }
}

pub fn interface(interface: sdk::NetworkInterface) -> NetworkInterface {
    let secondary = interface.private_ip_addresses().iter().filter_map(|address| address.association());
    let has_public_address = interface.association().into_iter().chain(secondary).any(|a| a.public_ip.is_some());
    let is_operated = interface.operator.is_some_and(|operator| operator.managed == Some(true));
    let interface_type = interface.interface_type.map(|kind| kind.as_str().to_owned()).unwrap_or_default();
    // Lambda's and transit gateways' interfaces do not say that they are managed.
    let has_a_services_type = !ORDINARY_INTERFACE_TYPES.contains(&interface_type.as_str());
    NetworkInterface {
        id: interface.network_interface_id.unwrap_or_default().into(),
        description: interface.description.unwrap_or_default(),
        vpc: interface.vpc_id.map(Into::into),
        subnet: interface.subnet_id.map(Into::into),
        owner_id: interface.owner_id,
        has_public_address,
        available: interface.status == Some(sdk::NetworkInterfaceStatus::Available),
        managed: interface.requester_managed == Some(true) || is_operated || has_a_services_type,
        interface_type,
        instance: interface.attachment.and_then(|attachment| attachment.instance_id).map(Into::into),
        groups: interface.groups.into_iter().flatten().filter_map(|group| group.group_id).map(Into::into).collect(),
        tags: tags(interface.tag_set),
    }
}

pub fn endpoint_service(service: sdk::ServiceConfiguration) -> EndpointService {
    let balancers = service.network_load_balancer_arns.into_iter().chain(service.gateway_load_balancer_arns).flatten();
    EndpointService {
        id: service.service_id.unwrap_or_default().into(),
        balancers: balancers.map(Into::into).collect(),
    }
}
