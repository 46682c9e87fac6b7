//! Asks what would keep a load balancer from being deleted.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::ready;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::aws::{self, Aws};
use crate::kinds::family::Depth;
use crate::kinds::network::assess::{View, holds};
use crate::kinds::network::inventory::{ElbKind, ElbResource, EndpointService, Inventory, TargetHealth};
use crate::model::{Obstacle, Obstacles, ResourceId, ResourceKey, Severity};
use crate::plan::Plan;

/// Load balancers that are checked at once, and target groups of each. The pacer, not this, sets the rate.
const CONCURRENT_CHECKS: usize = 4;
/// A check counts from its start, plus this for each target group. It takes a call for each, so on a small budget the
/// check of a large load balancer would otherwise be too old by the time it ended.
const TIME_PER_TARGET_GROUP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Findings {
    pub holds: Obstacles,
    /// The time from which the check of each load balancer that has no hold counts.
    pub idle: BTreeMap<ResourceKey, Instant>,
    /// Each ALB that was found to be a target, with its target group.
    pub balancer_targets: Vec<(ResourceId, ResourceId)>,
}

pub struct Checker<'a> {
    aws: &'a Aws,
    view: View<'a>,
    plan: &'a Plan,
    depth: Depth,
    endpoint_services: OnceCell<aws::Result<Vec<EndpointService>>>,
    findings: RefCell<Findings>,
}

impl<'a> Checker<'a> {
    pub fn new(aws: &'a Aws, inventory: &'a Inventory, plan: &'a Plan, depth: Depth) -> Self {
        let (endpoint_services, findings) = Default::default();
        Self { aws, view: View::of(inventory), plan, depth, endpoint_services, findings }
    }

    /// Checks the load balancers in order, and begins no check after `last_start`.
    pub async fn check(self, balancers: &[&ResourceId], last_start: Instant) -> Findings {
        let listed = balancers.iter().filter_map(|id| self.view.elb_resource(id));
        let in_time = stream::iter(listed).take_while(|_| ready(Instant::now() <= last_start));
        in_time.for_each_concurrent(CONCURRENT_CHECKS, |balancer| self.check_one(balancer)).await;
        self.findings.into_inner()
    }

    async fn check_one(&self, balancer: &ElbResource) {
        let latest = Instant::now() + TIME_PER_TARGET_GROUP * self.view.attached_to(&balancer.id).len() as u32;
        let hold = match self.hold_on(balancer).await {
            Ok(hold) => hold,
            // Unreadable health is not idleness, and no forecast may overlook it.
            Err(error) => {
                let obstacle = error.obstacle().in_step("checked");
                Some(Obstacle { severity: obstacle.severity.max(Severity::Fault), ..obstacle })
            }
        };
        let mut findings = self.findings.borrow_mut();
        match hold {
            Some(hold) => _ = findings.holds.insert(balancer.key(), hold),
            None => _ = findings.idle.insert(balancer.key(), Instant::now().min(latest)),
        }
    }

    async fn hold_on(&self, balancer: &ElbResource) -> aws::Result<Option<Obstacle>> {
        let id = &balancer.id;
        if balancer.kind == ElbKind::Classic {
            return Ok(holds::hold_if_serving(&self.aws.instance_health(id).await?));
        }
        let mut targets = Vec::new();
        for target in self.targets_of(id).await? {
            if !(target.is_balancer() && self.is_idle_and_goes_too(&target.target).await?) {
                targets.push(target);
            }
        }
        let serving = holds::hold_if_serving(&targets);
        if serving.is_some() || self.depth == Depth::Serving {
            return Ok(serving);
        }
        if self.aws.has_deletion_protection(id).await? {
            return Ok(Some(holds::deletion_protection()));
        }
        let services = self.endpoint_services.get_or_init(|| self.aws.endpoint_services()).await;
        Ok(holds::hold_if_behind_a_service(id, services.as_ref().map_err(Clone::clone)?))
    }

    async fn targets_of(&self, balancer: &ResourceId) -> aws::Result<Vec<TargetHealth>> {
        let reads = stream::iter(self.view.attached_to(balancer)).map(|group| self.targets_in(&group.id));
        reads.buffered(CONCURRENT_CHECKS).try_concat().await
    }

    async fn targets_in(&self, group: &ResourceId) -> aws::Result<Vec<TargetHealth>> {
        let targets = self.aws.target_health(group).await?;
        for target in targets.iter().filter(|target| target.is_balancer()) {
            self.findings.borrow_mut().balancer_targets.push((target.target.clone(), group.clone()));
        }
        Ok(targets)
    }

    /// Whether an ALB that is the target of an NLB serves nobody, and will be deleted with that NLB.
    ///
    /// Such an ALB answers the NLB's health checks by itself. Counting it as a healthy target would hold the NLB,
    /// which in turn holds the ALB, for ever.
    async fn is_idle_and_goes_too(&self, alb: &ResourceId) -> aws::Result<bool> {
        let Some(planned) = self.view.elb_resource(alb).filter(|_| holds::is_going(alb, self.plan)) else {
            return Ok(false);
        };
        // The ALB's own turn comes later, so nothing has renewed the tags on which its plan rests.
        let tags = self.aws.tags(ElbKind::V2, std::slice::from_ref(alb)).await?;
        if tags.as_ref().and_then(|tags| tags.get(alb)) != planned.tags.as_ref() {
            return Ok(false);
        }
        let is_serving = holds::hold_if_serving(&self.targets_of(alb).await?).is_some();
        Ok(!is_serving && !self.aws.has_deletion_protection(alb).await?)
    }
}
