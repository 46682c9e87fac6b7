//! The facts of the network family's six kinds.

use super::calls;
use crate::model::ids::Arn;
use crate::model::kind::{Extent, KindSpec, Phase, Swept};
use crate::model::names::made_of;
use crate::model::prices;
use crate::model::report::Action;

pub const CLASSIC_LOAD_BALANCER: KindSpec = KindSpec {
    noun: "classic load balancer",
    swept: Swept::Always,
    extent: Extent::Vpc,
    phase: Phase::LoadBalancers,
    is_checked_for_holds: true,
    goes_by_name: true,
    is_in_state: is_classic_name,
    usd_an_hour: prices::CLASSIC_LOAD_BALANCER_AN_HOUR,
    metric: "DeletedLoadBalancers",
    reads: &[&calls::LIST_CLASSIC, &calls::CLASSIC_TAGS, &calls::INSTANCE_HEALTH],
    changes: &[&calls::DELETE_CLASSIC],
    ..KindSpec::USUAL
};

pub const LOAD_BALANCER: KindSpec = KindSpec {
    noun: "load balancer",
    swept: Swept::Always,
    extent: Extent::Vpc,
    phase: Phase::LoadBalancers,
    is_checked_for_holds: true,
    goes_by_name: true,
    is_in_state: |_, id| is_elb_arn(id, "loadbalancer/"),
    usd_an_hour: prices::LOAD_BALANCER_AN_HOUR,
    metric: "DeletedLoadBalancers",
    reads: &[
        &calls::LIST_BALANCERS,
        &calls::V2_TAGS,
        &calls::TARGET_HEALTH,
        &calls::ATTRIBUTES,
        &calls::ENDPOINT_SERVICES,
    ],
    changes: &[&calls::DELETE_BALANCER],
    ..KindSpec::USUAL
};

pub const TARGET_GROUP: KindSpec = KindSpec {
    noun: "target group",
    swept: Swept::Always,
    extent: Extent::Vpc,
    goes_by_name: true,
    is_in_state: |_, id| is_elb_arn(id, "targetgroup/"),
    metric: "DeletedTargetGroups",
    reads: &[&calls::LIST_TARGET_GROUPS, &calls::V2_TAGS],
    changes: &[&calls::DELETE_TARGET_GROUP],
    ..KindSpec::USUAL
};

pub const NETWORK_INTERFACE: KindSpec = KindSpec {
    noun: "network interface",
    swept: Swept::Always,
    extent: Extent::Vpc,
    phase: Phase::Interfaces,
    id_prefix: Some("eni"),
    metric: "DeletedNetworkInterfaces",
    reads: &[&calls::INTERFACES],
    changes: &[&calls::DELETE_INTERFACE],
    ..KindSpec::USUAL
};

pub const SECURITY_GROUP_RULE: KindSpec = KindSpec {
    noun: "rule",
    swept: Swept::Always,
    extent: Extent::Vpc,
    phase: Phase::Rules,
    action: Action::Revoke,
    counts_towards_cap: false,
    id_prefix: Some("sgr"),
    metric: "RevokedRules",
    reads: &[&calls::GROUPS, &calls::RULES],
    changes: &[&calls::REVOKE_INGRESS, &calls::REVOKE_EGRESS],
    ..KindSpec::USUAL
};

pub const SECURITY_GROUP: KindSpec = KindSpec {
    noun: "security group",
    swept: Swept::Always,
    extent: Extent::Vpc,
    phase: Phase::Groups,
    id_prefix: Some("sg"),
    metric: "DeletedSecurityGroups",
    reads: &[&calls::GROUPS, &calls::INTERFACES],
    changes: &[&calls::DELETE_GROUP],
    ..KindSpec::USUAL
};

/// A classic load balancer's id is its name, which has no telling shape. So it is known by its Terraform type.
fn is_classic_name(resource_type: &str, id: &str) -> bool {
    matches!(resource_type, "aws_elb" | "awscc_elasticloadbalancing_load_balancer") && made_of(id, "-")
}

fn is_elb_arn(id: &str, resource_prefix: &str) -> bool {
    let is_of_the_kind = |arn: Arn| arn.service == "elasticloadbalancing" && arn.resource.starts_with(resource_prefix);
    Arn::parse(id).is_some_and(is_of_the_kind) && made_of(id, "-:/")
}
