//! Lists load balancers and target groups, and chooses whose tags to read.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use futures::future::try_join;
use itertools::Itertools;
use jiff::SignedDuration;
use tokio::time::Instant;

use super::{Interest, Scanner, tags};
use crate::aws;
use crate::inventory::{ElbResource, Identity, Kind, Tags};
use crate::plan::{View, ownership, ports};

/// A load balancer this young that names no cluster may be about to be tagged.
const NEWBORN: SignedDuration = SignedDuration::from_mins(5);

impl Scanner<'_> {
    pub(super) async fn read_balancers(&mut self, interest: &Interest<'_>) -> aws::Result<()> {
        // Target groups come last, so that every listed load balancer's are known when its health is read.
        let v2 = async { Ok([self.aws.list(Kind::LoadBalancer).await?, self.aws.list(Kind::TargetGroup).await?]) };
        let (mut balancers, [v2, target_groups]) = try_join(self.aws.list(Kind::ClassicLoadBalancer), v2).await?;
        balancers.extend(v2);
        self.note_orphaned_port_rules(&balancers);
        self.adopt_listing(balancers, target_groups);

        let vpcs = interest.vpcs();
        let in_reach =
            |r: &ElbResource| vpcs.as_ref().is_none_or(|vpcs| r.vpc.as_ref().is_some_and(|v| vpcs.contains(v)));
        let clusters: HashSet<&str> = interest.targets().map(|target| &*target.cluster).collect();
        let now = self.clock.now();
        let is_unread = |scanner: &Self, resource: &ElbResource| match &resource.tags {
            None => interest.everything || !scanner.memory.rules_out(resource, &clusters, now),
            Some(tags) => {
                ownership::claims(tags).next().is_none()
                    && resource.created.is_some_and(|created| now.duration_since(created) < NEWBORN)
            }
        };

        let unread = self.inventory.balancers.iter().filter(|b| in_reach(b) && is_unread(self, b));
        self.read_tags(unread.map(|b| (b.kind, b.id.clone())).collect()).await?;

        let view = View::of(&self.inventory);
        let may_go = |balancer: &&ElbResource| match interest.everything {
            true => balancer.tags.as_ref().is_some_and(|tags| ownership::claims(tags).next().is_some()),
            false => interest.targets().any(|target| target.judge_balancer(balancer).is_delete()),
        };
        let matters = |group: &ElbResource| match &view.balancers_of(group)[..] {
            [] => in_reach(group),
            balancers => balancers.iter().all(may_go),
        };
        let unread = self.inventory.target_groups.iter().filter(|group| is_unread(self, group) && matters(group));
        self.read_tags(unread.map(|group| (group.kind, group.id.clone())).collect()).await
    }

    fn note_orphaned_port_rules(&mut self, listed: &[ElbResource]) {
        let names: HashSet<&str> = listed.iter().map(|balancer| &*balancer.name).collect();
        let orphaned = self.inventory.rules.iter().filter_map(|rule| {
            let description = rule.description.as_ref()?;
            (!names.contains(ports::balancer_named_by(description)?)).then(|| (rule.id.clone(), description.clone()))
        });
        self.inventory.orphaned_port_rules = orphaned.collect();
    }

    /// Replaces the last listing, keeping the tags that this delivery has read.
    fn adopt_listing(&mut self, balancers: Vec<ElbResource>, target_groups: Vec<ElbResource>) {
        let earlier = take(&mut self.inventory.balancers).into_iter().chain(take(&mut self.inventory.target_groups));
        let mut known: HashMap<Identity, Tags> = earlier.filter_map(|r| Some((r.identity(), r.tags?))).collect();
        let mut adopt = |listed: Vec<ElbResource>| {
            // Paging can repeat an entry while the account changes.
            let present =
                listed.into_iter().unique_by(|r| r.id.clone()).filter(|r| !self.removed.contains(&r.identity()));
            present.map(|r| ElbResource { tags: known.remove(&r.identity()), ..r }).collect()
        };
        (self.inventory.balancers, self.inventory.target_groups) = (adopt(balancers), adopt(target_groups));
        self.memory.expire(self.clock.now());
    }

    /// Reads these resources' tags afresh, and drops those that have gone.
    pub async fn read_tags(&mut self, resources: Vec<(Kind, String)>) -> aws::Result<()> {
        let started = Instant::now();
        let of_kind = |kind| {
            let ids = resources.iter().filter(|(k, _)| *k == kind).map(|(_, id)| id.clone()).collect();
            let listed = self.inventory.balancers.iter().chain(&self.inventory.target_groups);
            tags::read(self.aws, kind, ids, listed.filter(|resource| resource.kind == kind).count())
        };
        let kinds = [Kind::ClassicLoadBalancer, Kind::LoadBalancer, Kind::TargetGroup];
        let mut found: HashMap<_, _> =
            futures::future::try_join_all(kinds.map(of_kind)).await?.into_iter().flatten().collect();
        let asked: HashSet<&str> = resources.iter().map(|(_, id)| id.as_str()).collect();
        for list in [&mut self.inventory.balancers, &mut self.inventory.target_groups] {
            list.retain_mut(|resource| {
                if asked.contains(&*resource.id) {
                    let Some(tags) = found.remove(&resource.id) else { return false };
                    resource.tags = Some(tags);
                    self.memory.remember(resource, self.clock.now());
                    self.tags_read.insert(resource.id.clone(), started);
                }
                true
            });
        }
        Ok(())
    }
}
