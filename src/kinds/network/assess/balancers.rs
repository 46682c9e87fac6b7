//! The plan for load balancers and their target groups.

use super::View;
use super::ownership::{hinges_on_its_maker, judge_balancer, judge_elb_resource};
use crate::kinds::network::inventory::ElbResource;
use crate::model::claims::names_any_cluster;
use crate::model::event_history::Maker;
use crate::model::recorded::RecordedResource;
use crate::model::{Kind, Obstacle, Resource, ResourceId, ResourceKey, Severity};
use crate::plan::ownership::Ownership;
use crate::plan::{Draft, Edge, Item, ItemState, Leftover, Plan};
use crate::text::counted;

fn item(resource: &ElbResource, evidence: String) -> Item {
    Item { dns_name: resource.dns_name.clone(), ..Item::new(resource.resource(), evidence) }
}

/// The v2 load balancers that the journal says a sweep of the cluster set out to delete.
pub fn former_balancers(plan: &Plan) -> impl Iterator<Item = &RecordedResource> {
    plan.journaled().iter().filter(|recorded| recorded.kind == Kind::LoadBalancer.name())
}

/// The target groups that those had then, each with its load balancer.
pub fn former_target_groups(plan: &Plan) -> impl Iterator<Item = (&ResourceId, &RecordedResource)> {
    former_balancers(plan).flat_map(|balancer| balancer.features.target_groups.iter().map(move |id| (id, balancer)))
}

pub fn add_what_could_not_be_read(draft: &mut Draft, view: &View) {
    for resource in view.inventory.not_found.iter().filter_map(|id| view.elb_resource(id)) {
        draft.add_not_found(&resource.resource());
    }
    if let count @ 1.. = view.inventory.target_groups_left_unread {
        let groups = counted(count, "target group");
        let why =
            format!("other clusters' load balancers have {groups} whose tags were not read, since they would stay");
        draft.add_unread(Kind::TargetGroup, &why);
    }
}

pub fn add_balancers(draft: &mut Draft, view: &View) {
    for balancer in &view.inventory.balancers {
        draft.dns_names.extend(balancer.dns_name.clone());
        if let Some(waiting) = item_that_awaits_its_maker(draft, balancer) {
            draft.add_undecided(waiting);
            continue;
        }
        let ownership = judge_balancer(draft.sweep, balancer);
        let is_kept = matches!(ownership, Ownership::Keep { .. });
        if let Some(item) = draft.sort_out(ownership, |evidence| item(balancer, evidence)) {
            draft.add(item);
        } else if is_kept {
            // Its target groups stay with it, whatever their own tags say, so those may not have been read.
            for group in view.attached_to(&balancer.id) {
                draft.add(Item { matched: false, ..item(group, format!("attached to {}", balancer.name)) });
                draft.add_edge(edge_to(balancer, group.key(), view));
            }
        }
    }
}

/// A load balancer that a later reading of the event history may let go. The sweep is not clean until then.
fn item_that_awaits_its_maker(draft: &Draft, balancer: &ElbResource) -> Option<Item> {
    let Maker::NotYetKnown(why) = &balancer.maker else { return None };
    let Ownership::Keep { evidence, .. } = judge_balancer(draft.sweep, balancer) else { return None };
    let why = format!("waits until it is known whether a controller made it: {why}");
    hinges_on_its_maker(draft.sweep, balancer)
        .then(|| Item { state: ItemState::passing(why), ..item(balancer, evidence) })
}

pub fn add_target_groups(draft: &mut Draft, view: &View) {
    for group in &view.inventory.target_groups {
        let balancers = view.balancers_of(group);
        let ownership = judge_elb_resource(draft.sweep, group);
        if !is_in_reach(draft, group, &balancers) {
            if let (Ownership::Delete { evidence, .. }, None, []) = (ownership, &group.vpc, &balancers[..]) {
                let why = "it is in no VPC: a request that names none would remove it";
                draft.add(Item { state: ItemState::Kept(why.into()), ..item(group, evidence) });
            }
            continue;
        }
        let Some(item) = draft.sort_out(ownership, |evidence| item(group, evidence)) else { continue };
        for balancer in balancers {
            let mut edge = edge_to(balancer, group.key(), view);
            if !view.inventory.not_found.contains(&balancer.id) {
                edge.if_foreign = Some(ItemState::Kept(format!("load balancer {} uses it and stays", balancer.name)));
            }
            draft.add_edge(edge);
        }
        draft.add(item);
    }
}

/// A target group of Lambda functions has no VPC. It takes its load balancer's, even after that has gone.
fn is_in_reach(draft: &Draft, group: &ElbResource, balancers: &[&ElbResource]) -> bool {
    let has_planned_balancer = balancers.iter().any(|balancer| draft.get(&balancer.key()).is_some());
    let was_to_go = draft.earlier.get(&group.key()).is_some_and(Item::is_pending);
    let had_our_balancer = || former_target_groups(draft.earlier).any(|(id, _)| *id == group.id);
    draft.sweep.covers(group.vpc.as_ref())
        || (group.vpc.is_none() && (has_planned_balancer || was_to_go || had_our_balancer()))
}

/// Names the target groups that a deleted load balancer leaves behind, where no tag says whose they are.
pub fn add_untagged_target_groups(draft: &mut Draft, view: &View) {
    let mut found = Vec::new();
    for balancer in draft.of_kind(Kind::LoadBalancer).filter(|item| item.is_pending()) {
        for group in view.attached_to(&balancer.id).iter().filter(|group| is_untagged(group)) {
            found.push(untagged_target_group(&group.id, &balancer.label()));
        }
    }
    // Once its load balancer has gone, only the earlier plan or the journal ties such a group to the cluster.
    let of_earlier_plan =
        draft.earlier.leftovers().filter(|leftover| leftover.kind == Kind::TargetGroup && !leftover.matched).cloned();
    let of_journal = former_target_groups(draft.earlier).map(|(id, balancer)| {
        untagged_target_group(id, &format!("load balancer {}", balancer.name.as_deref().unwrap_or(&balancer.id)))
    });
    for leftover in of_earlier_plan.chain(of_journal) {
        let Some(group) = view.elb_resource(&leftover.id) else { continue };
        if is_untagged(group) && view.balancers_of(group).is_empty() {
            found.push(leftover);
        }
    }
    for leftover in found {
        draft.add_leftover(leftover);
    }
}

fn untagged_target_group(id: &ResourceId, balancer_label: &str) -> Leftover {
    let why = "it has no tag of the cluster: if nothing else is to use it, delete it yourself";
    Leftover::unmatched(
        Resource::new(Kind::TargetGroup, id.clone()),
        format!("a target group of {balancer_label}"),
        why,
    )
}

fn is_untagged(group: &ElbResource) -> bool {
    group.tags.as_ref().is_some_and(|tags| !names_any_cluster(tags))
}

/// An ALB is held by the NLB in front of it, and by the target group between them.
pub fn add_edges_to_what_is_in_front(draft: &mut Draft, view: &View) {
    for (balancer, group) in &view.inventory.balancer_targets {
        let Some(group) = view.elb_resource(group) else { continue };
        for in_front in [group].into_iter().chain(view.balancers_of(group)) {
            draft.add_edge(Edge::new(Kind::LoadBalancer.key(balancer), in_front.key()));
        }
    }
}

/// The edge from a security group or a target group to a load balancer that uses it.
pub fn edge_to(balancer: &ElbResource, held: ResourceKey, view: &View) -> Edge {
    let name = &balancer.name;
    let if_foreign = if view.inventory.not_found.contains(&balancer.id) {
        ItemState::passing(format!("is used by load balancer {name}, which may have gone"))
    } else {
        let advice = "give that one another group, or keep this one";
        let why = format!("is used by load balancer {name}, which is not the cluster's: {advice}");
        ItemState::Stuck(Obstacle::new(Severity::Held, why))
    };
    let if_kept = ItemState::Kept(format!("the kept {} {name} uses it", balancer.kind.kind().noun()));
    // This one is listed. If the plan has its key as gone, it is another's classic load balancer of the same name.
    Edge {
        if_kept: Some(if_kept),
        if_gone: Some(if_foreign.clone()),
        if_foreign: Some(if_foreign),
        ..Edge::new(held, balancer.key())
    }
}
