//! The plan for load balancers and their target groups.

use super::View;
use super::ownership::{hinges_on_its_maker, judge_balancer, judge_elb_resource};
use crate::kinds::network::inventory::ElbResource;
use crate::model::claims::names_any_cluster;
use crate::model::event_history::Maker;
use crate::model::portrait::Portrait;
use crate::model::text::counted;
use crate::model::{Kind, Obstacle, ResourceId, Severity};
use crate::plan::ownership::Ownership;
use crate::plan::{Item, ItemState, Leftover, Plan, Planner};

fn item(resource: &ElbResource, evidence: String, state: ItemState) -> Item {
    Item {
        name: Some(resource.name.clone()),
        vpc: resource.vpc.clone(),
        created: resource.created,
        dns_name: resource.dns_name.clone(),
        ..Item::new(resource.kind.kind(), &resource.id, evidence, state)
    }
}

/// The v2 load balancers that the journal says a sweep of the cluster set out to delete.
pub fn former_balancers(plan: &Plan) -> impl Iterator<Item = &Portrait> {
    plan.journaled().iter().filter(|portrait| portrait.kind == Kind::LoadBalancer.name())
}

/// The target groups that those had then, each with its load balancer.
pub fn former_target_groups(plan: &Plan) -> impl Iterator<Item = (&ResourceId, &Portrait)> {
    former_balancers(plan).flat_map(|balancer| balancer.features.target_groups.iter().map(move |id| (id, balancer)))
}

pub fn add_what_could_not_be_read(planner: &mut Planner, view: &View) {
    for resource in view.inventory.not_found.iter().filter_map(|id| view.elb_resource(id)) {
        planner.add_not_found(resource.key(), Some(&resource.name));
    }
    if let count @ 1.. = view.inventory.target_groups_left_unread {
        let groups = counted(count, "target group");
        let why =
            format!("other clusters' load balancers have {groups} whose tags were not read, since they would stay");
        planner.add_unread(Kind::TargetGroup, &why);
    }
}

pub fn add_balancers(planner: &mut Planner, view: &View) {
    for balancer in &view.inventory.balancers {
        if let Some(waiting) = item_that_awaits_its_maker(planner, balancer) {
            planner.add_undecided(waiting);
            continue;
        }
        let ownership = judge_balancer(planner.selector, balancer);
        let is_kept = matches!(ownership, Ownership::Keep { .. });
        if let Some(evidence) = planner.sort_out(ownership, |evidence, state| item(balancer, evidence, state)) {
            planner.add(item(balancer, evidence, planner.state_given(&balancer.key(), Vec::new())));
        } else if is_kept {
            // Its target groups stay with it, whatever their own tags say, so those may not have been read.
            for group in view.attached_to(&balancer.id) {
                let state = state_of_what_it_uses(planner.so_far(), view, balancer);
                planner.add(Item { matched: false, ..item(group, format!("attached to {}", balancer.name), state) });
            }
        }
    }
}

/// A load balancer that a later reading of the event history may let go. The sweep is not clean until then.
fn item_that_awaits_its_maker(planner: &Planner, balancer: &ElbResource) -> Option<Item> {
    let Maker::NotYetKnown(why) = &balancer.maker else { return None };
    let Ownership::Keep { evidence, .. } = judge_balancer(planner.selector, balancer) else { return None };
    let why = format!("waits until it is known whether a controller made it: {why}");
    let state = ItemState::Stuck(Obstacle::new(Severity::Passing, why));
    hinges_on_its_maker(planner.selector, balancer).then(|| item(balancer, evidence, state))
}

/// Tells the plan which of the journal's load balancers have gone, since their DNS records may be left.
pub fn note_gone_balancers(planner: &mut Planner, view: &View) {
    for name in view.inventory.balancers.iter().filter_map(|balancer| balancer.dns_name.as_deref()) {
        planner.note_dns_name_in_use(name);
    }
    for balancer in planner.earlier.journaled() {
        if balancer.features.dns_name.as_deref().is_some_and(|name| !planner.so_far().is_dns_name_in_use(name)) {
            planner.note_gone(balancer);
        }
    }
}

pub fn add_target_groups(planner: &mut Planner, view: &View) {
    for group in &view.inventory.target_groups {
        let balancers = view.balancers_of(group);
        let ownership = judge_elb_resource(planner.selector, group);
        if !is_in_reach(planner, group, &balancers) {
            if let (Ownership::Delete { evidence, .. }, None, []) = (ownership, &group.vpc, &balancers[..]) {
                let why = "it is in no VPC: a request that names none would remove it";
                planner.add(item(group, evidence, ItemState::Kept(why.into())));
            }
            continue;
        }
        let Some(evidence) = planner.sort_out(ownership, |evidence, state| item(group, evidence, state)) else {
            continue;
        };
        let mut hindrances = Vec::new();
        for balancer in balancers {
            hindrances.push(match planner.so_far().get(&balancer.key()) {
                None if !view.inventory.not_found.contains(&balancer.id) => {
                    ItemState::Kept(format!("load balancer {} uses it and stays", balancer.name))
                }
                _ => state_of_what_it_uses(planner.so_far(), view, balancer),
            });
        }
        planner.add(item(group, evidence, planner.state_given(&group.key(), hindrances)));
    }
}

/// A target group of Lambda functions has no VPC. It takes its load balancer's, even after that has gone.
fn is_in_reach(planner: &Planner, group: &ElbResource, balancers: &[&ElbResource]) -> bool {
    let has_planned_balancer = balancers.iter().any(|balancer| planner.so_far().get(&balancer.key()).is_some());
    let was_to_go = planner.earlier.get(&group.key()).is_some_and(Item::is_pending);
    let had_our_balancer = || former_target_groups(planner.earlier).any(|(id, _)| *id == group.id);
    planner.selector.covers(group.vpc.as_ref())
        || (group.vpc.is_none() && (has_planned_balancer || was_to_go || had_our_balancer()))
}

/// Names the target groups that a deleted load balancer leaves behind, where no tag says whose they are.
pub fn add_untagged_target_groups(planner: &mut Planner, view: &View) {
    let mut found = Vec::new();
    for balancer in planner.so_far().items().filter(|item| item.kind == Kind::LoadBalancer && item.is_pending()) {
        for group in view.attached_to(&balancer.id).iter().filter(|group| is_untagged(group)) {
            found.push(untagged_target_group(&group.id, &balancer.label()));
        }
    }
    // Once its load balancer has gone, only the earlier plan or the journal ties such a group to the cluster.
    let of_earlier_plan =
        planner.earlier.leftovers().filter(|leftover| leftover.kind == Kind::TargetGroup && !leftover.matched).cloned();
    let of_journal = former_target_groups(planner.earlier).map(|(id, balancer)| {
        untagged_target_group(id, &format!("load balancer {}", balancer.name.as_deref().unwrap_or(&balancer.id)))
    });
    for leftover in of_earlier_plan.chain(of_journal) {
        let Some(group) = view.elb_resource(&leftover.id) else { continue };
        if is_untagged(group) && view.balancers_of(group).is_empty() {
            found.push(leftover);
        }
    }
    for leftover in found {
        planner.add_leftover(leftover);
    }
}

fn untagged_target_group(id: &ResourceId, balancer_label: &str) -> Leftover {
    Leftover {
        evidence: format!("a target group of {balancer_label}"),
        why: "it has no tag of the cluster: if nothing else is to use it, delete it yourself".into(),
        ..Leftover::unmatched(Kind::TargetGroup, id)
    }
}

fn is_untagged(group: &ElbResource) -> bool {
    group.tags.as_ref().is_some_and(|tags| !names_any_cluster(tags))
}

/// Makes an ALB wait for the NLB in front of it, and for the target group between them, which holds it.
pub fn queue_balancers_that_are_targets(planner: &mut Planner, view: &View) {
    for (balancer, group) in &view.inventory.balancer_targets {
        let Some(group) = view.elb_resource(group) else { continue };
        let in_front = view.balancers_of(group).into_iter().chain([group]);
        let first =
            in_front.filter_map(|resource| planner.so_far().get(&resource.key())).find(|item| item.is_pending());
        if let Some(state) = first.map(Item::state_of_dependant) {
            planner.hold_back(&Kind::LoadBalancer.key(balancer), state);
        }
    }
}

/// The state of a security group or a target group, as far as a load balancer that uses it decides.
pub fn state_of_what_it_uses(plan: &Plan, view: &View, balancer: &ElbResource) -> ItemState {
    match plan.get(&balancer.key()) {
        Some(item) if item.is_kept() => ItemState::Kept(format!("the kept {} uses it", item.label())),
        Some(item) => item.state_of_dependant(),
        None if view.inventory.not_found.contains(&balancer.id) => {
            let why = format!("is used by load balancer {}, which may have gone", balancer.name);
            ItemState::Stuck(Obstacle::new(Severity::Passing, why))
        }
        None => {
            let advice = "give that one another group, or keep this one";
            let why = format!("is used by load balancer {}, which is not the cluster's: {advice}", balancer.name);
            ItemState::Stuck(Obstacle::new(Severity::Held, why))
        }
    }
}
