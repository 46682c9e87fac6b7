//! The ports that the cloud provider opens on node groups for a network load balancer.

use super::View;
use super::balancers::former_balancers;
use super::groups::{add_rule, why_rule_stays};
use crate::kinds::network::inventory::SecurityGroup;
use crate::model::claims::names_cluster;
use crate::model::{Kind, VpcId};
use crate::plan::{Item, ItemState, Leftover, Plan, Planner};

/// The descriptions of the rules that controllers make for all their load balancers together.
const SHARED_RULE_DESCRIPTIONS: [&str; 2] = ["kubernetes.io/rule/nlb/mtu", "elbv2.k8s.aws/targetGroupBinding=shared"];

/// Whether the group has a rule of a controller's that names no load balancer.
pub fn has_shared_rules(holder: &SecurityGroup) -> bool {
    SHARED_RULE_DESCRIPTIONS.iter().any(|description| holder.rule_descriptions.contains(*description))
}

/// Names those rules, where they stay on a group of the cluster.
pub fn add_shared_rules(planner: &mut Planner, view: &View) {
    for rule in view.inventory.rules.iter().filter(|rule| rule.cidr.is_some()) {
        let Some(description) = rule.description.as_deref().filter(|text| SHARED_RULE_DESCRIPTIONS.contains(text))
        else {
            continue;
        };
        let holder = planner.so_far().get(&Kind::SecurityGroup.key(&rule.group_id));
        if holder.is_some_and(Item::is_kept) {
            planner.add_leftover(Leftover {
                evidence: format!("{description}, in {}", rule.group_id),
                why: "it names no load balancer, so another's may need it: if none does, revoke it yourself".into(),
                ..Leftover::unmatched(Kind::SecurityGroupRule, &rule.id)
            });
        }
    }
}

/// The load balancer that a rule's description names. The `mtu` rule names none: it serves them all.
pub fn balancer_named_by(description: &str) -> Option<&str> {
    let rest = description.strip_prefix("kubernetes.io/rule/nlb/")?;
    rest.strip_prefix("client=").or_else(|| rest.strip_prefix("health=")).filter(|name| !name.is_empty())
}

/// The load balancers for which the group has ports open.
pub fn balancers_served_by(holder: &SecurityGroup) -> impl Iterator<Item = &str> {
    holder.rule_descriptions.iter().filter_map(|description| balancer_named_by(description))
}

/// The name and VPC of each v2 load balancer that a plan deletes, or that the journal says a sweep set out to delete.
pub fn doomed_balancers(plan: &Plan) -> impl Iterator<Item = (&str, &Option<VpcId>)> {
    let planned = plan.items().filter(|item| item.kind == Kind::LoadBalancer && !item.is_kept());
    let journaled = former_balancers(plan).map(|portrait| (&portrait.name, &portrait.vpc_id));
    let all = planned.map(|item| (&item.name, &item.vpc)).chain(journaled);
    all.filter_map(|(name, vpc)| Some((name.as_deref()?, vpc)))
}

/// Whether a port rule of `holder` for the load balancer `name` is this sweep's business.
fn is_our_business(planner: &Planner, holder: &SecurityGroup, name: &str) -> bool {
    let mut doomed = doomed_balancers(planner.so_far()).chain(doomed_balancers(planner.earlier));
    planner.selector.covers(holder.vpc.as_ref())
        && (names_cluster(&holder.tags, &planner.selector.cluster)
            || doomed.any(|balancer| balancer == (name, &holder.vpc)))
}

pub fn add_port_rules(planner: &mut Planner, view: &View) {
    for rule in view.inventory.rules.iter().filter(|rule| rule.cidr.is_some()) {
        let description = rule.description.as_deref().unwrap_or_default();
        let Some(name) = balancer_named_by(description) else { continue };
        let Some(holder) = view.inventory.groups.get(&rule.group_id) else { continue };
        if !is_our_business(planner, holder, name) {
            continue;
        }
        let Some(mut hindrances) = hindrances_by_balancers_named(name, planner, view) else { continue };
        let is_known_to_be_orphaned =
            view.inventory.orphaned_port_rules.contains(&(holder.id.clone(), description.into()));
        if hindrances.is_empty() && !is_known_to_be_orphaned {
            hindrances.push(ItemState::AwaitsListing);
        }
        hindrances.extend(why_rule_stays(planner, view, rule).map(ItemState::Kept));
        add_rule(planner, rule, format!("opens a port for load balancer {name}"), hindrances);
    }
}

/// `None` if a load balancer of that name is there to stay, so that the port is still in use.
fn hindrances_by_balancers_named(name: &str, planner: &Planner, view: &View) -> Option<Vec<ItemState>> {
    let mut hindrances = Vec::new();
    for balancer in view.balancers_named(name) {
        if planner.earlier.get(&balancer.key()).is_some_and(|item| item.state.was_removed()) {
            // The listing lags behind our own deletion.
            hindrances.push(ItemState::AwaitsListing);
            continue;
        }
        let item = planner.so_far().get(&balancer.key()).filter(|item| item.is_pending())?;
        hindrances.push(item.state_of_dependant());
    }
    Some(hindrances)
}
