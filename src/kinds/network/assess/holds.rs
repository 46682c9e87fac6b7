//! Why a load balancer stays for now, though it is the cluster's.

use crate::kinds::network::inventory::{EndpointService, TargetHealth};
use crate::model::{Kind, Obstacle, ResourceId, Severity};
use crate::plan::{Item, ItemState, Plan};

/// A load balancer that may be serving someone stays, whatever its tags say.
pub fn hold_if_serving(targets: &[TargetHealth]) -> Option<Obstacle> {
    let healthy = targets.iter().find(|target| matches!(target.state.as_str(), "healthy" | "InService"));
    let why = match healthy {
        Some(healthy) => format!("has a healthy target, {}", healthy.target),
        None => targets.iter().find_map(why_it_may_get_traffic)?,
    };
    let advice = "deregister it if it is not needed, or keep the load balancer";
    Some(Obstacle::new(Severity::Held, format!("{why}: {advice}")))
}

/// When no target is healthy, a load balancer sends traffic to them all. So any that may answer can be serving.
fn why_it_may_get_traffic(TargetHealth { target, state, reason }: &TargetHealth) -> Option<String> {
    match (state.as_str(), reason.as_deref()) {
        ("unavailable", Some(reason)) => Some(format!("has a target of unknown health, {target} ({reason})")),
        ("initial", _) => Some(format!("has a target whose first health checks are under way, {target}")),
        (_, Some(reason @ "Target.ResponseCodeMismatch")) => {
            Some(format!("has a target that answers, though it fails its health check, {target} ({reason})"))
        }
        _ => None,
    }
}

/// Whether the plan deletes this v2 load balancer, and knows of nothing that would stop that for long.
pub fn is_going(balancer: &ResourceId, plan: &Plan) -> bool {
    match plan.get(&Kind::LoadBalancer.key(balancer)) {
        Some(Item { state: ItemState::Stuck(obstacle), .. }) => obstacle.severity == Severity::Brief,
        Some(item) => item.is_pending(),
        None => false,
    }
}

pub fn deletion_protection() -> Obstacle {
    Obstacle::new(Severity::Blocked, "has deletion protection: turn it off, or keep the load balancer")
}

/// Why AWS may refuse to delete a load balancer that backs no endpoint service. Neither cause can be listed.
pub const HIDDEN_USERS: &str = "is still in use, as the target of a network load balancer or behind an API Gateway \
                                VPC link: remove that, or keep the load balancer";

pub fn hold_if_behind_a_service(balancer: &ResourceId, services: &[EndpointService]) -> Option<Obstacle> {
    let service = &services.iter().find(|service| service.balancers.contains(balancer))?.id;
    let why = format!("backs the endpoint service {service}: delete that, or keep the load balancer");
    Some(Obstacle::new(Severity::Blocked, why))
}
