//! The network family's part in one cluster's sweep: what it has seen, and when.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use itertools::Itertools;
use tokio::time::Instant;

use super::assess::{View, is_being_released};
use super::details::{self, Topic};
use super::inventory::{ElbKind, ElbResource, Identity, Inventory};
use super::listing::TagsRead;
use super::scan::NetworkReader;
use super::scan::holds::Checker;
use crate::aws::{self, Aws};
use crate::kinds::family::{Aftermath, Depth, Effect, Sweeper};
use crate::model::recorded::Features;
use crate::model::report::Unread;
use crate::model::{Kind, Obstacles, ResourceId, ResourceKey, Severity};
use crate::plan::freshness::{Change, ReadTimes, oldest_usable_evidence};
use crate::plan::{Assessor, Item, ItemState, Plan, Sweep};

/// A wave checks no more load balancers after this long, or the first would be stale by the time of the last.
const HEALTH_CHECK_TIME: Duration = Duration::from_secs(10);
/// An answer can raise new questions, as a newly found group does about its rules.
const MAX_ROUNDS_OF_DETAILS: usize = 4;

pub struct NetworkSweeper {
    reader: Rc<NetworkReader>,
    aws: Aws,
    inventory: Inventory,
    /// When the sweep began. Its first scan may share a listing that began after that, and later scans need a new one.
    started: Option<Instant>,
    /// When the last listing of load balancers ended, and the last scan with all its tags.
    listed_at: Instant,
    scanned_at: Instant,
    /// When the load balancers' target groups were listed.
    attachments_at: Instant,
    /// When the inventory's tags were read, for each load balancer and target group of a wave.
    tags_at: BTreeMap<ResourceKey, Instant>,
    /// When each load balancer of the current wave was found to be idle.
    idle: BTreeMap<ResourceKey, Instant>,
    /// Of the groups, rules and interfaces, unless something has happened since that may have changed them.
    details: Option<ReadTimes>,
    /// The groups that may be named by a rule that is newer than the listing, such as those that AWS said were in use.
    groups_to_ask_about: BTreeSet<ResourceId>,
    /// The descriptions of the deleted load balancers' interfaces, until none of those is left.
    deleted_balancers: BTreeSet<String>,
    /// The load balancers and target groups whose deletion IAM has denied since the last scan.
    denied: Vec<ElbResource>,
    lingering: Vec<ResourceId>,
    poll_error: Option<aws::AwsError>,
}

impl NetworkSweeper {
    pub fn new(reader: Rc<NetworkReader>, aws: &Aws, inventory: Inventory) -> Self {
        let now = Instant::now();
        Self {
            reader,
            aws: aws.clone(),
            inventory,
            started: Some(now),
            listed_at: now,
            scanned_at: now,
            attachments_at: now,
            tags_at: BTreeMap::new(),
            idle: BTreeMap::new(),
            details: None,
            groups_to_ask_about: BTreeSet::new(),
            deleted_balancers: BTreeSet::new(),
            denied: Vec::new(),
            lingering: Vec::new(),
            poll_error: None,
        }
    }

    /// A load balancer that was to go leaves its interfaces behind, whoever deleted it.
    fn await_the_interfaces_of_what_has_gone(&mut self, listed_before: &[ElbResource], plan: &Plan) {
        let listed: HashSet<Identity> = self.inventory.balancers.iter().map(ElbResource::identity).collect();
        for balancer in listed_before.iter().filter(|balancer| !listed.contains(&balancer.identity())) {
            if plan.get(&balancer.key()).is_some_and(|item| item.is_pending() && item.state != ItemState::Deleting) {
                self.deleted_balancers.insert(balancer.interface_description());
            }
        }
    }

    /// Reads by their ids the groups, rules and interfaces that the plan rests on.
    async fn read_details(&mut self, sweep: &Sweep, plan: &Plan) -> aws::Result<()> {
        self.details = None;
        let mut asked = details::questions(sweep, &self.inventory, plan);
        asked.extend(std::mem::take(&mut self.groups_to_ask_about).into_iter().map(|id| (Topic::ReferrersOfGroup, id)));
        if asked.is_empty() {
            return Ok(());
        }
        for _ in 0..MAX_ROUNDS_OF_DETAILS {
            let answers = self.reader.details(&asked).await?;
            self.inventory.update(&asked, &answers.value);
            let needed = details::questions(sweep, &self.inventory, plan);
            if needed.is_subset(&asked) {
                self.details = Some(ReadTimes { read_at: answers.at, found_at: Instant::now() });
                break;
            }
            asked.extend(needed);
        }
        Ok(())
    }

    async fn refresh_ec2(&mut self, sweep: &Sweep, wave: &[Item], plan: &Plan) -> aws::Result<()> {
        let oldest_usable = oldest_usable_evidence(Instant::now());
        if self.listed_at < oldest_usable {
            // Only a fresh listing shows that a port rule's load balancer has gone.
            self.inventory.unused_port_rules.clear();
            if wave.iter().any(is_port_rule) {
                return self.scan(sweep, plan).await;
            }
        }
        if self.details.is_none_or(|details| details.read_at < oldest_usable) {
            // No rule is revoked for a group that a newer rule would hold anyway.
            let rules = wave.iter().filter_map(|item| item.rule.as_ref());
            self.groups_to_ask_about.extend(rules.filter_map(|rule| rule.referenced_group_id.clone()));
            self.read_details(sweep, plan).await?;
        }
        Ok(())
    }

    /// A health check would miss any target group that was attached after the listing.
    async fn refresh_attachments(&mut self) -> aws::Result<()> {
        let oldest_usable = oldest_usable_evidence(Instant::now());
        if self.attachments_at >= oldest_usable {
            return Ok(());
        }
        let attachments = self.reader.attachments(oldest_usable).await?;
        self.attachments_at = attachments.at;
        let Inventory { balancers, target_groups, .. } = &mut self.inventory;
        for listed in balancers.iter().filter_map(|balancer| attachments.value.get(&balancer.id)).flatten() {
            match target_groups.iter_mut().find(|known| known.id == listed.id) {
                Some(known) => known.attached.clone_from(&listed.attached),
                None => target_groups.push(listed.clone()),
            }
        }
        Ok(())
    }

    /// Checks the load balancers among `items`, and returns their holds.
    async fn check(
        &mut self,
        items: impl Iterator<Item = &Item>,
        plan: &Plan,
        depth: Depth,
        last_start: Instant,
    ) -> Obstacles {
        let balancers = items.filter(|item| is_balancer(item)).map(|item| &item.id).collect_vec();
        let findings = Checker::new(&self.aws, &self.inventory, plan, depth).check(&balancers, last_start).await;
        self.inventory.balancer_targets.extend(findings.balancer_targets);
        self.idle = findings.idle;
        findings.holds
    }

    async fn refresh_tags(&mut self, items: &[&Item]) -> aws::Result<()> {
        let resources = items.iter().filter_map(|item| self.elb_resource(item)).cloned().collect_vec();
        let since = oldest_usable_evidence(Instant::now());
        self.reader.read_tags(&self.aws, &resources.iter().collect_vec(), since).await?;
        for resource in resources {
            match self.reader.tags_of(&resource) {
                TagsRead::Read(tags) => {
                    self.tags_at.insert(resource.key(), self.reader.tags_read_at(&resource).expect("they were read"));
                    self.inventory.remove(&resource.id);
                    self.inventory.add_elb_resource(ElbResource { tags: Some(tags), ..resource });
                }
                TagsRead::Gone => self.forget(&resource.id),
                TagsRead::NotFound | TagsRead::NotRead => self.inventory.doubt(&resource.id),
            }
        }
        Ok(())
    }

    /// Takes a resource that has gone out of the inventory. A load balancer's interfaces are then awaited.
    fn forget(&mut self, id: &ResourceId) {
        let balancer = self.inventory.balancers.iter().find(|balancer| balancer.id == *id);
        self.deleted_balancers.extend(balancer.map(ElbResource::interface_description));
        self.inventory.remove(id);
    }

    fn elb_resource(&self, item: &Item) -> Option<&ElbResource> {
        self.inventory.elb_resources().find(|resource| resource.id == item.id)
    }

    /// What was read of groups, rules and interfaces can no longer be acted on.
    fn distrust_details(&mut self) {
        self.details = None;
        self.inventory.unused_port_rules.clear();
    }

    /// Looks for the interfaces that AWS has yet to release. Until they go, they hold their groups and their subnets.
    async fn look_for_lingering(&mut self, sweep: &Sweep, plan: &Plan) {
        self.distrust_details();
        let view = View::of(&self.inventory);
        let users = self.inventory.group_users.iter().filter(|user| is_being_released(user, &view, &sweep.cluster));
        let awaited_users: BTreeSet<String> = users.map(|user| user.description.clone()).collect();
        let awaited = &awaited_users | &self.deleted_balancers;
        if awaited.is_empty() {
            self.poll_error = None;
            return;
        }
        let found = self.reader.interfaces_described(awaited).await;
        self.poll_error = found.as_ref().err().cloned();
        let Ok(found) = found else {
            // The groups' users can be read another way. If that fails too, they stay as they were, and we wait.
            if !awaited_users.is_empty() {
                _ = self.read_details(sweep, plan).await;
            }
            return;
        };
        let is_listed = |id: &ResourceId| found.iter().any(|interface| interface.id == *id);
        self.inventory.group_users.retain(|user| !awaited_users.contains(&user.description) || is_listed(&user.id));
        let ours =
            found.iter().filter(|interface| self.deleted_balancers.contains(&interface.description)).collect_vec();
        self.lingering = ours.iter().map(|interface| interface.id.clone()).collect();
        self.deleted_balancers = ours.iter().map(|interface| interface.description.clone()).collect();
    }
}

fn is_port_rule(item: &Item) -> bool {
    item.rule.as_ref().is_some_and(|rule| rule.cidr.is_some())
}

fn is_balancer(item: &Item) -> bool {
    ElbKind::of(item.kind).is_some_and(ElbKind::is_balancer)
}

#[async_trait(?Send)]
impl Sweeper for NetworkSweeper {
    fn assessor(&self) -> &dyn Assessor {
        &self.inventory
    }

    async fn scan(&mut self, sweep: &Sweep, plan: &Plan) -> aws::Result<()> {
        let since = self.started.take().unwrap_or_else(Instant::now);
        // IAM also denies deleting what has already gone, and a listing may still show that. Reading its tags tells
        // that from a real denial, and the scan uses the answer.
        self.reader.read_tags(&self.aws, &std::mem::take(&mut self.denied).iter().collect_vec(), since).await?;
        let scanned = self.reader.scan(&self.aws, sweep, plan, since).await?;
        let earlier = std::mem::replace(&mut self.inventory, scanned.value);
        self.await_the_interfaces_of_what_has_gone(&earlier.balancers, plan);
        self.inventory.balancer_targets = earlier.balancer_targets;
        (self.listed_at, self.attachments_at, self.scanned_at) = (scanned.at, scanned.at, Instant::now());
        self.read_details(sweep, plan).await
    }

    async fn look_for_holds(&mut self, _: &Sweep, plan: &Plan, depth: Depth) -> Obstacles {
        // Even after the deadline, so that each check fails and says so.
        let never = self.aws.deadline().at + Duration::from_hours(24);
        self.check(plan.ready(), plan, depth, never).await
    }

    /// Reads the slowest first, so that the rest is still fresh when the wave starts.
    async fn refresh(&mut self, sweep: &Sweep, plan: &Plan, wave: &[Item]) -> aws::Result<Obstacles> {
        let (elb_items, ec2_items): (Vec<_>, Vec<_>) = wave.iter().partition(|item| ElbKind::of(item.kind).is_some());
        if wave.iter().any(|item| item.kind == Kind::LoadBalancer) {
            self.refresh_attachments().await?;
        }
        let holds = self.check(wave.iter(), plan, Depth::Serving, Instant::now() + HEALTH_CHECK_TIME).await;
        self.refresh_tags(&elb_items).await?;
        if !ec2_items.is_empty() {
            self.refresh_ec2(sweep, wave, plan).await?;
        }
        Ok(holds)
    }

    fn read_times(&self, item: &Item) -> Option<ReadTimes> {
        if ElbKind::of(item.kind).is_some() {
            let tags_at = *self.tags_at.get(&item.key())?;
            let read_at = if is_balancer(item) { tags_at.min(*self.idle.get(&item.key())?) } else { tags_at };
            return Some(ReadTimes { read_at, found_at: self.scanned_at });
        }
        let details = self.details?;
        // A port rule also rests on the listing that lacked its load balancer.
        Some(if is_port_rule(item) {
            ReadTimes { read_at: details.read_at.min(self.listed_at), ..details }
        } else {
            details
        })
    }

    fn features(&self, item: &Item) -> Features {
        self.inventory.features_of(&item.id)
    }

    async fn remove(&self, _: &Sweep, aws: &Aws, change: &Change) -> Effect {
        super::remove::remove(aws, change).await
    }

    fn note(&mut self, item: &Item, effect: &Effect) {
        match effect {
            // A load balancer's DNS records go once it has gone, so one "not found" will not do.
            Effect::AlreadyGone if is_balancer(item) => self.inventory.doubt(&item.id),
            Effect::Removed | Effect::AlreadyGone => self.forget(&item.id),
            Effect::Busy(_) => {
                self.groups_to_ask_about.extend((item.kind == Kind::SecurityGroup).then(|| item.id.clone()));
                self.distrust_details();
            }
            Effect::Denied(_) => self.denied.extend(self.elb_resource(item).cloned()),
            Effect::Stuck(_) | Effect::Late => {}
        }
        // Revoking a rule or deleting a group leaves the details valid. Any other step may change who uses a group,
        // unless AWS blocked it, as deletion protection does. A blocked step recurs in every delivery, and reading
        // again after it could use up a short one.
        let was_blocked = matches!(effect, Effect::Stuck(obstacle) if obstacle.severity == Severity::Blocked);
        if !was_blocked && ![Kind::SecurityGroupRule, Kind::SecurityGroup].contains(&item.kind) {
            self.distrust_details();
        }
    }

    async fn poll(&mut self, sweep: &Sweep, plan: &Plan) {
        self.look_for_lingering(sweep, plan).await;
    }

    fn aftermath(&self) -> Aftermath {
        let unread = self.poll_error.iter().map(|error| Unread {
            kind: Kind::NetworkInterface.name().into(),
            reason: format!("those of the deleted load balancers may still linger: {error}"),
        });
        Aftermath {
            is_awaited: !self.deleted_balancers.is_empty(),
            lingering: self.lingering.clone(),
            unread: unread.collect(),
        }
    }
}
