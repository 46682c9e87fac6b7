//! The ports that the cloud provider opens on node groups for a network load balancer.

use super::View;
use super::balancers::former_balancers;
use super::groups::{rule_item, why_rule_stays};
use crate::kinds::network::inventory::SecurityGroup;
use crate::model::claims::names_cluster;
use crate::model::{Kind, Resource, ResourceKey, VpcId};
use crate::plan::{Draft, Edge, Item, ItemState, Leftover, Plan};

/// The descriptions of the rules that controllers make for all their load balancers together.
const SHARED_RULE_DESCRIPTIONS: [&str; 2] = ["kubernetes.io/rule/nlb/mtu", "elbv2.k8s.aws/targetGroupBinding=shared"];

/// Whether the group has a rule of a controller's that names no load balancer.
pub fn has_shared_rules(holder: &SecurityGroup) -> bool {
    SHARED_RULE_DESCRIPTIONS.iter().any(|description| holder.rule_descriptions.contains(*description))
}

/// Names those rules, where they stay on a group of the cluster.
pub fn add_shared_rules(draft: &mut Draft, view: &View) {
    for rule in view.inventory.rules.iter().filter(|rule| rule.cidr.is_some()) {
        let Some(description) = rule.description.as_deref().filter(|text| SHARED_RULE_DESCRIPTIONS.contains(text))
        else {
            continue;
        };
        if draft.get(&Kind::SecurityGroup.key(&rule.group_id)).is_some_and(Item::is_kept) {
            let why = "it names no load balancer, so another's may need it: if none does, revoke it yourself";
            let resource = Resource::new(Kind::SecurityGroupRule, rule.id.clone());
            draft.add_leftover(Leftover::unmatched(resource, format!("{description}, in {}", rule.group_id), why));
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
    let journaled = former_balancers(plan).map(|recorded| (&recorded.name, &recorded.vpc_id));
    let all = planned.map(|item| (&item.name, &item.vpc)).chain(journaled);
    all.filter_map(|(name, vpc)| Some((name.as_deref()?, vpc)))
}

/// Whether a port rule of `holder` for the load balancer `name` is this sweep's business.
fn is_our_business(draft: &Draft, holder: &SecurityGroup, name: &str) -> bool {
    let to_go = draft.of_kind(Kind::LoadBalancer).filter(|item| !item.is_kept());
    let mut doomed =
        to_go.filter_map(|item| Some((item.name.as_deref()?, &item.vpc))).chain(doomed_balancers(draft.earlier));
    draft.sweep.covers(holder.vpc.as_ref())
        && (names_cluster(&holder.tags, &draft.sweep.cluster) || doomed.any(|balancer| balancer == (name, &holder.vpc)))
}

pub fn add_port_rules(draft: &mut Draft, view: &View) {
    for rule in view.inventory.rules.iter().filter(|rule| rule.cidr.is_some()) {
        let description = rule.description.as_deref().unwrap_or_default();
        let Some(name) = balancer_named_by(description) else { continue };
        let Some(holder) = view.inventory.groups.get(&rule.group_id) else { continue };
        if !is_our_business(draft, holder, name) {
            continue;
        }
        // A listing lags behind our own deletion.
        let was_removed = |key: &ResourceKey| draft.earlier.get(key).is_some_and(|item| item.state.was_removed());
        let (removed, listed): (Vec<_>, Vec<_>) =
            view.balancers_named(name).iter().map(|balancer| balancer.key()).partition(was_removed);
        // While a load balancer of that name is there to stay, the port is in use.
        if !listed.iter().all(|balancer| draft.get(balancer).is_some_and(Item::is_pending)) {
            continue;
        }
        let mut item = rule_item(rule, format!("opens a port for load balancer {name}"));
        let is_known_to_be_unused = view.inventory.unused_port_rules.contains(&(holder.id.clone(), description.into()));
        if !removed.is_empty() || (listed.is_empty() && !is_known_to_be_unused) {
            item.state = ItemState::AwaitsListing;
        }
        why_rule_stays(draft, view, rule).into_iter().for_each(|why| item.keep(why));
        listed.into_iter().for_each(|balancer| draft.add_edge(Edge::new(item.key(), balancer)));
        draft.add(item);
    }
}
