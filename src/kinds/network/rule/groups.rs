//! The plan for detached interfaces, security groups, and the rules that name those groups.

use super::View;
use super::balancers::state_of_what_it_uses;
use super::ownership::{judge_group, judge_interface};
use crate::kinds::network::inventory::{
    BALANCER_DESCRIPTION, CONTROL_PLANE_DESCRIPTION, NetworkInterface, SecurityGroup,
};
use crate::model::rule::Rule;
use crate::model::text::quoted;
use crate::model::{Kind, Obstacle, Severity};
use crate::plan::keep::{KEEP_TAG, has_keep_tag};
use crate::plan::{Item, ItemState, Planner};

fn interface_item(interface: &NetworkInterface, evidence: String, state: ItemState) -> Item {
    Item { vpc: interface.vpc.clone(), ..Item::new(Kind::NetworkInterface, &interface.id, evidence, state) }
}

fn group_item(group: &SecurityGroup, evidence: String, state: ItemState) -> Item {
    let item = Item::new(Kind::SecurityGroup, &group.id, evidence, state);
    Item { name: Some(group.name.clone()), vpc: group.vpc.clone(), ..item }
}

pub fn add_rule(planner: &mut Planner, rule: &Rule, evidence: String, hindrances: Vec<ItemState>) {
    let state = planner.state_given(&Kind::SecurityGroupRule.key(&rule.id), hindrances);
    let item = Item::new(Kind::SecurityGroupRule, &rule.id, evidence, state);
    planner.add(Item { matched: false, rule: Some(rule.clone()), ..item });
}

pub fn add_detached_interfaces(planner: &mut Planner, view: &View) {
    for interface in &view.inventory.detached_interfaces {
        let ownership = judge_interface(planner.selector, interface, &view.inventory.groups);
        if let Some(evidence) =
            planner.sort_out(ownership, |evidence, state| interface_item(interface, evidence, state))
        {
            let state = planner.state_given(&Kind::NetworkInterface.key(&interface.id), Vec::new());
            planner.add(interface_item(interface, evidence, state));
        }
    }
}

pub fn add_groups(planner: &mut Planner, view: &View) {
    for group in view.inventory.groups.values() {
        let ownership = judge_group(planner.selector, group);
        if let Some(evidence) = planner.sort_out(ownership, |evidence, state| group_item(group, evidence, state)) {
            add_group_and_its_rules(planner, view, group, evidence);
        }
    }
}

/// The rules that name a group may carry traffic, so they go only when nothing else is in that group's way.
fn add_group_and_its_rules(planner: &mut Planner, view: &View, group: &SecurityGroup, evidence: String) {
    let mut rules = view.rules_naming(&group.id).to_vec();
    // A rule in a peered VPC does not stop a deletion, and is out of bounds.
    rules.retain(|rule| view.inventory.groups.get(&rule.group_id).is_some_and(|holder| holder.vpc == group.vpc));

    let mut hindrances = Vec::new();
    for balancer in view.attached_to(&group.id) {
        hindrances.push(state_of_what_it_uses(planner.so_far(), view, balancer));
    }
    for interface in view.users_of(&group.id) {
        hindrances.push(state_of_group_used_by(planner, view, interface));
    }
    for rule in &rules {
        hindrances.extend(state_of_group_named_by(planner, view, rule));
    }
    let mut item = group_item(group, evidence, planner.state_given(&Kind::SecurityGroup.key(&group.id), hindrances));

    if !item.is_kept() {
        let is_otherwise_ready = item.state == ItemState::Ready;
        for rule in &rules {
            let hindrances = if is_otherwise_ready { Vec::new() } else { vec![item.state_of_dependant()] };
            add_rule(planner, rule, format!("names {}, which is to be deleted", group.id), hindrances);
        }
        if is_otherwise_ready && !rules.is_empty() {
            item.state = ItemState::Queued;
        }
    }
    planner.add(item);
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

fn state_of_group_used_by(planner: &Planner, view: &View, interface: &NetworkInterface) -> ItemState {
    if let Some(balancer) = view.balancer_behind(interface) {
        return state_of_what_it_uses(planner.so_far(), view, balancer);
    }
    let its_instance = || planner.so_far().get(&Kind::Instance.key(interface.instance.as_ref()?));
    let planned = planner.so_far().get(&Kind::NetworkInterface.key(&interface.id)).or_else(its_instance);
    if let Some(ours) = planned.filter(|item| item.is_pending()) {
        return ours.state_of_dependant();
    }
    let (id, description) = (&interface.id, quoted(&interface.description));
    if is_being_released(interface, view, &planner.selector.cluster) {
        let why = format!("waits for AWS to release interface {id} ({description})");
        return ItemState::Stuck(Obstacle::new(Severity::Brief, why));
    }
    if interface.available && is_the_control_planes(interface, &planner.selector.cluster) {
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

fn state_of_group_named_by(planner: &Planner, view: &View, rule: &Rule) -> Option<ItemState> {
    let named_by = format!("is named by rule {} of {}", rule.id, rule.group_id);
    if let Some(why) = why_rule_stays(planner, view, rule) {
        let why = format!("{named_by} ({why}): revoke the rule yourself, or keep this group");
        return Some(ItemState::Stuck(Obstacle::new(Severity::Held, why)));
    }
    let obstacle = planner.obstacles.get(&Kind::SecurityGroupRule.key(&rule.id))?;
    Some(ItemState::Behind(Obstacle::new(obstacle.severity, named_by)))
}

pub fn why_rule_stays(planner: &Planner, view: &View, rule: &Rule) -> Option<String> {
    let holder = view.inventory.groups.get(&rule.group_id);
    if holder.is_none_or(|holder| has_keep_tag(&holder.tags)) {
        Some(format!("its group has the tag {KEEP_TAG}"))
    } else if planner.selector.reason_to_keep(&rule.tags, &[&rule.id]).is_some() {
        Some("the rule is marked to keep".into())
    } else {
        None
    }
}
