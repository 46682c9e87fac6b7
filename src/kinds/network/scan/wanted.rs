//! Chooses whose tags a scan has to read. Load balancers cannot be listed by tag, so this is most of its cost.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::NetworkReader;
use crate::kinds::network::assess::former_target_groups;
use crate::kinds::network::assess::ownership::judge_balancer;
use crate::kinds::network::inventory::ElbResource;
use crate::kinds::network::listing::Listing;
use crate::model::VpcId;
use crate::model::claims::names_any_cluster;
use crate::model::event_history::Maker;
use crate::plan::{Plan, Sweep};

/// A load balancer this young may not have its tags yet.
const NEWBORN: SignedDuration = SignedDuration::from_mins(5);
/// The target groups of other clusters' load balancers have their tags read only if the batch has at most this many.
/// One of ours may be among them, but it would stay, and in a large account finding it would double the scan.
const MAX_NEIGHBOURS_TARGET_GROUPS: usize = 40;

fn is_newborn(resource: &ElbResource, now: Timestamp) -> bool {
    resource.created.is_some_and(|created| now.duration_since(created) < NEWBORN)
}

/// A target group has no creation time, but a controller tags one before it gives it to a load balancer.
pub fn may_await_its_tags(resource: &ElbResource, now: Timestamp) -> bool {
    is_newborn(resource, now) || (!resource.kind.is_balancer() && resource.attached.is_empty())
}

pub fn is_in(resource: &ElbResource, vpc: Option<&VpcId>) -> bool {
    vpc.is_none() || resource.vpc.as_ref() == vpc
}

/// One cluster's scan of one listing.
pub struct Wanted<'a> {
    pub reader: &'a NetworkReader,
    pub listing: &'a Listing,
    pub sweep: &'a Sweep,
    pub earlier: &'a Plan,
    pub now: Timestamp,
}

impl<'a> Wanted<'a> {
    pub fn balancers(&self) -> Vec<&'a ElbResource> {
        let mut wanted = Vec::new();
        for balancer in self.listing.elb_resources().iter().filter(|r| r.kind.is_balancer() && self.is_in_its_vpc(r)) {
            let may_be_tagged_by_now = is_newborn(balancer, self.now) && self.reader.is_nobodys(balancer);
            if self.is_unread(balancer) || may_be_tagged_by_now {
                wanted.push(balancer);
            }
        }
        wanted
    }

    /// To be asked once the load balancers' tags have been read. Also returns how many of the neighbours' it passes over.
    pub fn target_groups(&self) -> (Vec<&'a ElbResource>, usize) {
        let (mut wanted, mut neighbours) = (Vec::new(), Vec::new());
        let former: HashSet<_> = former_target_groups(self.earlier).map(|(id, _)| id).collect();
        for group in self.listing.elb_resources().iter().filter(|resource| !resource.kind.is_balancer()) {
            let balancers: Vec<&ElbResource> = self.listing.balancers_of(group).collect();
            let could_go = if balancers.is_empty() {
                group.vpc.is_none() || self.is_in_its_vpc(group)
            } else {
                balancers.iter().all(|balancer| self.may_go(balancer))
            };
            if could_go {
                // A target group has no creation time, so any untagged one may be a newborn whose tags are to come.
                let is_unknown = self.is_unread(group) || self.reader.is_nobodys(group);
                if is_unknown || former.contains(&group.id) {
                    wanted.push(group);
                }
            } else if balancers.iter().any(|balancer| self.is_in_its_vpc(balancer)) && self.is_unread(group) {
                // It stays with its load balancer, but has to be reported if it is ours.
                let is_a_neighbours = !balancers.iter().any(|balancer| self.names_no_cluster(balancer));
                if is_a_neighbours { neighbours.push(group) } else { wanted.push(group) }
            }
        }
        if neighbours.len() * self.reader.batch.tasks.size() <= MAX_NEIGHBOURS_TARGET_GROUPS {
            wanted.append(&mut neighbours);
        }
        (wanted, neighbours.len())
    }

    fn is_in_its_vpc(&self, resource: &ElbResource) -> bool {
        is_in(resource, self.sweep.vpc.as_ref())
    }

    /// Whether neither this delivery nor the cache knows whose it is. "Not found" does not outweigh a later listing.
    fn is_unread(&self, resource: &ElbResource) -> bool {
        if self.reader.tags_read_at(resource).is_some() {
            return self.reader.was_not_found(resource) || self.reader.has_gone(resource);
        }
        let remembered = self.reader.cache.clusters_of(resource, self.sweep);
        remembered.is_none_or(|clusters| clusters.contains(&self.sweep.cluster))
    }

    fn names_no_cluster(&self, balancer: &ElbResource) -> bool {
        let remembered = || self.reader.cache.clusters_of(balancer, self.sweep);
        self.reader.is_nobodys(balancer) || remembered().is_some_and(|clusters| clusters.is_empty())
    }

    /// Also true of one that has gone, since its target groups are then free.
    fn may_go(&self, balancer: &ElbResource) -> bool {
        if !self.reader.has_tag_of(balancer, &self.sweep.cluster) {
            return self.reader.has_gone(balancer);
        }
        // Who made it has not been asked yet.
        let at_best = self.reader.with_tags(balancer).map(|tagged| ElbResource { maker: Maker::Controller, ..tagged });
        at_best.is_some_and(|balancer| judge_balancer(self.sweep, &balancer).is_delete())
    }
}

/// The target groups that a survey of all clusters has to read: those that some cluster's sweep could take.
pub fn target_groups_to_survey<'a>(reader: &NetworkReader, listing: &'a Listing) -> Vec<&'a ElbResource> {
    let is_a_clusters =
        |balancer| reader.with_tags(balancer).and_then(|b| b.tags).is_some_and(|t| names_any_cluster(&t));
    let groups = listing.elb_resources().iter().filter(|resource| !resource.kind.is_balancer());
    groups.filter(|group| listing.balancers_of(group).all(is_a_clusters)).collect()
}
