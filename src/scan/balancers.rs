//! Lists load balancers and target groups, and chooses whose tags to read.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use futures::future::try_join;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::{FRESH_FOR, Interest, Scanner, tags};
use crate::aws;
use crate::inventory::{ElbResource, Identity, Kind, Tags};
use crate::plan::{View, ownership, ports};

/// A load balancer this young may not have its tags yet.
const NEWBORN: SignedDuration = SignedDuration::from_mins(5);

fn is_newborn(resource: &ElbResource, now: Timestamp) -> bool {
    resource.created.is_some_and(|created| now.duration_since(created) < NEWBORN)
}

/// A new listing, with the tags that this delivery has read, and without what it has removed.
fn adopt(listed: Vec<ElbResource>, earlier: Vec<ElbResource>, removed: &HashSet<Identity>) -> Vec<ElbResource> {
    let mut known: HashMap<Identity, Tags> =
        earlier.into_iter().filter_map(|r| Some((r.identity(), r.tags?))).collect();
    // Paging can repeat an entry while the account changes.
    let present = listed.into_iter().unique_by(|r| r.id.clone()).filter(|r| !removed.contains(&r.identity()));
    present.map(|r| ElbResource { tags: known.remove(&r.identity()), ..r }).collect()
}

impl Scanner<'_> {
    pub(super) async fn read_balancers(&mut self, interest: &Interest<'_>) -> aws::Result<()> {
        self.target_groups_listed = Instant::now();
        // Target groups come last, so that every listed load balancer's are known when its health is read.
        let v2 = async { Ok([self.aws.list(Kind::LoadBalancer).await?, self.aws.list(Kind::TargetGroup).await?]) };
        let (mut balancers, [v2, target_groups]) = try_join(self.aws.list(Kind::ClassicLoadBalancer), v2).await?;
        balancers.extend(v2);
        self.note_orphaned_port_rules(&balancers);
        self.inventory.balancers = adopt(balancers, take(&mut self.inventory.balancers), &self.removed);
        self.inventory.target_groups = adopt(target_groups, take(&mut self.inventory.target_groups), &self.removed);
        self.memory.expire(self.clock.now());

        let vpcs = interest.vpcs();
        let in_reach =
            |r: &ElbResource| vpcs.as_ref().is_none_or(|vpcs| r.vpc.as_ref().is_some_and(|v| vpcs.contains(v)));
        let clusters: HashSet<&str> = interest.targets().map(|target| &*target.cluster).collect();
        let now = self.clock.now();
        let is_unread = |scanner: &Self, resource: &ElbResource| match &resource.tags {
            None => interest.everything || !scanner.memory.rules_out(resource, &clusters, now),
            Some(tags) => ownership::claims(tags).next().is_none() && is_newborn(resource, now),
        };

        let unread = self.inventory.balancers.iter().filter(|b| in_reach(b) && is_unread(self, b));
        self.read_tags(unread.map(|b| (b.kind, b.id.clone())).collect()).await?;

        let view = View::of(&self.inventory);
        let may_go = |balancer: &&ElbResource| match interest.everything {
            true => balancer.tags.as_ref().is_some_and(|tags| ownership::claims(tags).next().is_some()),
            false => interest.targets().any(|target| target.judge_balancer(balancer).is_delete()),
        };
        let matters = |group: &ElbResource| match &view.balancers_of(group)[..] {
            [] => group.vpc.is_none() || in_reach(group),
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

    /// A health check misses any target group that was attached after the listing.
    pub async fn refresh_attachments(&mut self) -> aws::Result<()> {
        if self.target_groups_listed.elapsed() >= FRESH_FOR {
            self.target_groups_listed = Instant::now();
            let listed = self.aws.list(Kind::TargetGroup).await?;
            self.inventory.target_groups = adopt(listed, take(&mut self.inventory.target_groups), &self.removed);
        }
        Ok(())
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
                    // A newborn can be listed before the tag call knows it, so it stays, to be read again.
                    let unborn = is_newborn(resource, self.clock.now()).then(Tags::new);
                    let Some(tags) = found.remove(&resource.id).or(unborn) else { return false };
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
