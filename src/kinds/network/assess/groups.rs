//! The plan for detached interfaces, security groups, and the rules that name those groups.

use itertools::Itertools;

use super::View;
use super::balancers::edge_to;
use super::ownership::{judge_group, judge_interface};
use crate::kinds::network::inventory::{
    BALANCER_DESCRIPTION, CONTROL_PLANE_DESCRIPTION, ENDPOINT_DESCRIPTION, NetworkInterface, interface_description,
};
use crate::model::rule::Rule;
use crate::model::{Kind, Obstacle, Resource, ResourceKey, Severity};
use crate::plan::keep::{KEEP_TAG, has_keep_tag};
use crate::plan::{Draft, Edge, Item, ItemState};
use crate::text::quoted;

pub fn rule_item(rule: &Rule, evidence: String) -> Item {
    let resource = Resource::new(Kind::SecurityGroupRule, rule.id.clone());
    Item { matched: false, rule: Some(rule.clone()), ..Item::new(resource, evidence) }
}

pub fn add_detached_interfaces(draft: &mut Draft, view: &View) {
    for interface in &view.inventory.detached_interfaces {
        let ownership = judge_interface(draft.sweep, interface, &view.inventory.groups);
        if let Some(item) = draft.sort_out(ownership, |evidence| Item::new(interface.resource(), evidence)) {
            draft.add(item);
        }
    }
}

pub fn add_groups(draft: &mut Draft, view: &View) {
    for group in view.inventory.groups.values() {
        let ownership = judge_group(draft.sweep, group);
        if let Some(item) = draft.sort_out(ownership, |evidence| Item::new(group.resource(), evidence)) {
            add_group_and_its_rules(draft, view, item);
        }
    }
}

/// The rules that name a group may carry traffic, so they go only when nothing else holds that group.
fn add_group_and_its_rules(draft: &mut Draft, view: &View, mut group: Item) {
    let mut edges =
        view.attached_to(&group.id).iter().map(|balancer| edge_to(balancer, group.key(), view)).collect_vec();
    edges.extend(view.users_of(&group.id).iter().map(|user| edge_to_a_user(draft, view, group.key(), user)));
    let stays = |edge: &Edge| {
        matches!(edge.if_kept, Some(ItemState::Kept(_))) && draft.get(&edge.holder).is_some_and(Item::is_kept)
    };
    if !edges.iter().any(stays) {
        let mut rules = view.rules_naming(&group.id).to_vec();
        // A rule in a peered VPC does not stop a deletion, and is out of bounds.
        rules.retain(|rule| view.inventory.groups.get(&rule.group_id).is_some_and(|holder| holder.vpc == group.vpc));
        for rule in rules {
            state_of_group_named_by(draft, view, rule).into_iter().for_each(|state| group.state.add(state));
            let item = rule_item(rule, format!("names {}, which is to be deleted", group.id));
            edges.push(Edge { is_cleared_for_it: true, ..Edge::new(group.key(), item.key()) });
            draft.add(item);
        }
    }
    edges.into_iter().for_each(|edge| draft.add_edge(edge));
    draft.add(group);
}

/// What has to go for an interface to go: itself, or its instance or load balancer if the sweep has that instead.
pub fn holder_behind(interface: &NetworkInterface, draft: &Draft) -> ResourceKey {
    let itself = Kind::NetworkInterface.key(&interface.id);
    let its_instance = || draft.get(&Kind::Instance.key(interface.instance.as_ref()?));
    let mut balancers = draft.of_kind(Kind::ClassicLoadBalancer).chain(draft.of_kind(Kind::LoadBalancer));
    let its_balancer = || balancers.find(|balancer| interface_description(&balancer.id) == interface.description);
    draft.get(&itself).or_else(its_instance).or_else(its_balancer).map_or(itself.clone(), |item| item.key())
}

/// Whether AWS will remove the interface by itself: its load balancer, or the cluster's control plane, has gone.
pub fn is_being_released(interface: &NetworkInterface, view: &View, cluster: &str) -> bool {
    let description = &interface.description;
    let was_a_balancers = description.starts_with(BALANCER_DESCRIPTION) && view.balancer_behind(interface).is_none();
    // A control plane's interface that is detached has outlived whatever would have deleted it.
    was_a_balancers || (!interface.available && is_the_control_planes(interface, cluster))
}

fn is_the_control_planes(interface: &NetworkInterface, cluster: &str) -> bool {
    interface.description.strip_prefix(CONTROL_PLANE_DESCRIPTION) == Some(cluster)
}

fn edge_to_a_user(draft: &Draft, view: &View, group: ResourceKey, interface: &NetworkInterface) -> Edge {
    if let Some(balancer) = view.balancer_behind(interface) {
        return edge_to(balancer, group, view);
    }
    let state = state_of_group_used_by(draft, view, interface);
    let endpoint = interface.description.strip_prefix(ENDPOINT_DESCRIPTION);
    if let Some(endpoint) = endpoint.filter(|_| draft.sweep.may_remove(Kind::NetworkEndpoint)) {
        let if_gone = Some(ItemState::passing(format!("waits for AWS to release interface {}", interface.id)));
        return Edge { if_gone, ..Edge::new(group, Kind::NetworkEndpoint.key(&endpoint.into())).if_it_stays(state) };
    }
    Edge { if_gone: Some(state.clone()), ..Edge::new(group, holder_behind(interface, draft)).if_it_stays(state) }
}

/// For an interface that the sweep does not remove.
fn state_of_group_used_by(draft: &Draft, view: &View, interface: &NetworkInterface) -> ItemState {
    let (id, description) = (&interface.id, quoted(&interface.description));
    if is_being_released(interface, view, &draft.sweep.cluster) {
        let why = format!("waits for AWS to release interface {id} ({description})");
        return ItemState::Stuck(Obstacle::new(Severity::Brief, why));
    }
    if interface.available && is_the_control_planes(interface, &draft.sweep.cluster) {
        let why = format!("is used by interface {id} ({description}), which EKS has left detached: delete it yourself");
        return ItemState::Stuck(Obstacle::new(Severity::Blocked, why));
    }
    let why = match (&interface.instance, interface.service()) {
        (None, Some(service)) if !interface.available || interface.managed => format!(
            "is used by interface {id} ({description}), which belongs to {service}: change or delete what it serves \
             there, or keep this group"
        ),
        (instance, _) => {
            let owner = instance.as_deref().unwrap_or(&description);
            format!("is used by interface {id} ({owner}): give that one another group, or keep this one")
        }
    };
    ItemState::Stuck(Obstacle::new(Severity::Held, why))
}

fn state_of_group_named_by(draft: &Draft, view: &View, rule: &Rule) -> Option<ItemState> {
    let named_by = format!("is named by rule {} of {}", rule.id, rule.group_id);
    if let Some(why) = why_rule_stays(draft, view, rule) {
        let why = format!("{named_by} ({why}): revoke the rule yourself, or keep this group");
        return Some(ItemState::Stuck(Obstacle::new(Severity::Held, why)));
    }
    let obstacle = draft.obstacles.get(&Kind::SecurityGroupRule.key(&rule.id))?;
    Some(ItemState::Behind(Obstacle::new(obstacle.severity, named_by)))
}

pub fn why_rule_stays(draft: &Draft, view: &View, rule: &Rule) -> Option<String> {
    let holder = view.inventory.groups.get(&rule.group_id);
    if holder.is_none_or(|holder| has_keep_tag(&holder.tags)) {
        Some(format!("its group has the tag {KEEP_TAG}"))
    } else if draft.sweep.reason_to_keep(&rule.tags, &[&rule.id]).is_some() {
        Some("the rule is marked to keep".into())
    } else {
        None
    }
}
