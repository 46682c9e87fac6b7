//! Observes and terminates orphaned nodes.

use std::rc::Rc;

use aws_sdk_ec2::types::InstanceAttributeName;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, ready};
use itertools::Itertools;

use super::rule::{self, Node, Protection};
use super::{PROTECTION, TERMINATE};
use crate::aws::ec2::filter_sets;
use crate::aws::{self, Aws, required};
use crate::kinds::family::{Aftermath, Depth, Effect, Reader, Sighting, Sweeper};
use crate::kinds::listed::Inventory;
use crate::kinds::volume;
use crate::model::call::Cause;
use crate::model::claims::clusters_named;
use crate::model::cluster::KARPENTER_TAGS;
use crate::model::portrait::Features;
use crate::model::{Kind, Obstacle, Obstacles, Severity};
use crate::plan::freshness::{Change, Evidence, Seen};
use crate::plan::liveness::Liveness;
use crate::plan::{ClusterSelector, FamilyRule, Item, Plan};

pub struct InstanceReader(pub Aws);

impl Reader for InstanceReader {
    fn sweeper(self: Rc<Self>, selector: &ClusterSelector, aws: &Aws) -> Box<dyn Sweeper> {
        Box::new(InstanceSweeper {
            aws: aws.clone(),
            selector: selector.clone(),
            inventory: Inventory::default(),
            evidence: None,
        })
    }

    fn survey(&self) -> LocalBoxFuture<'_, aws::Result<Vec<Sighting>>> {
        async move {
            let mut sightings = Vec::new();
            for node in self.0.instances(filter_sets("tag-key", &KARPENTER_TAGS)).await? {
                sightings.extend(clusters_named(&node.tags).map(|cluster| (cluster.into(), node.vpc.clone())));
            }
            Ok(sightings)
        }
        .boxed_local()
    }
}

struct InstanceSweeper {
    aws: Aws,
    selector: ClusterSelector,
    inventory: Inventory<Node>,
    evidence: Option<Evidence>,
}

impl InstanceSweeper {
    async fn protection_of(&self, item: &Item) -> aws::Result<Option<Protection>> {
        for protection in Protection::ALL {
            let request = self.aws.ec2().describe_instance_attribute().instance_id(item.id.to_string());
            let request = request.attribute(InstanceAttributeName::from(protection.attribute()));
            let output = self.aws.call(&PROTECTION, || request.clone().send()).await?;
            let attribute = match protection {
                Protection::Termination => output.disable_api_termination,
                Protection::Stop => output.disable_api_stop,
            };
            if required(&PROTECTION, attribute.and_then(|attribute| attribute.value))? {
                return Ok(Some(protection));
            }
        }
        Ok(None)
    }

    /// The holds on the instances whose termination would destroy a volume that matters.
    async fn check_volumes(&self, instances: &[Item]) -> aws::Result<Obstacles> {
        let volumes = volume::aws::attached_to(&self.aws, &instances.iter().map(|item| &item.id).collect_vec()).await?;
        let holds = volumes.iter().filter_map(|listed| volume::rule::hold_on_its_instance(listed, &self.selector));
        Ok(holds.map(|(instance, hold)| (Kind::Instance.key(&instance), hold)).collect())
    }

    async fn foresee_holds(&self, plan: &Plan) -> Obstacles {
        let instances = plan.ready().filter(|item| item.kind == Kind::Instance).cloned().collect_vec();
        let mut holds = self.check_volumes(&instances).await.unwrap_or_else(|error| {
            instances.iter().map(|item| (item.key(), error.obstacle().in_step("checked"))).collect()
        });
        for item in &instances {
            match self.protection_of(item).await {
                Ok(protection) => holds.extend(protection.map(|protection| (item.key(), protection.obstacle()))),
                Err(error) => _ = holds.insert(item.key(), error.obstacle().in_step("checked")),
            }
        }
        holds
    }
}

/// One instance a call, since one that is protected or has gone would spare others in the same call.
async fn terminate(aws: Aws, item: &Item) -> Effect {
    let request = aws.ec2().terminate_instances().instance_ids(item.id.to_string());
    match aws.call(&TERMINATE, || request.clone().send()).await {
        Err(error) if error.cause == Cause::Protected => {
            // Only the message says which protection it is.
            let named = Protection::ALL.into_iter().find(|each| error.to_string().contains(each.attribute()));
            let unnamed = || Obstacle::new(Severity::Blocked, format!("is protected: {error}"));
            Effect::Stuck(named.map_or_else(unnamed, Protection::obstacle))
        }
        result => Effect::of(result.map(drop)),
    }
}

impl Sweeper for InstanceSweeper {
    fn rule(&self) -> &dyn FamilyRule {
        &self.inventory
    }

    fn note_proof(&mut self, selector: &ClusterSelector, liveness: &Seen<Liveness>) {
        self.selector = selector.clone();
        // An answer that failed does not show that the nodes have gone.
        if liveness.value.instances.is_ok() {
            self.inventory = Inventory::of(rule::nodes(&liveness.value, selector).into(), selector, |_| false);
            self.evidence = Some(Evidence { read_at: liveness.at, found_at: liveness.at });
        }
    }

    fn scan<'a>(&'a mut self, _: &'a Plan) -> LocalBoxFuture<'a, aws::Result<()>> {
        ready(Ok(())).boxed_local()
    }

    fn look_for_holds<'a>(&'a mut self, plan: &'a Plan, depth: Depth) -> LocalBoxFuture<'a, Obstacles> {
        match depth {
            Depth::Serving => ready(Obstacles::new()).boxed_local(),
            Depth::Everything => self.foresee_holds(plan).boxed_local(),
        }
    }

    /// The nodes themselves are read afresh by the wave's proof.
    fn refresh<'a>(&'a mut self, wave: &'a [Item], _: &'a Plan) -> LocalBoxFuture<'a, aws::Result<Obstacles>> {
        self.check_volumes(wave).boxed_local()
    }

    fn evidence(&self, _: &Item) -> Option<Evidence> {
        self.evidence
    }

    fn features(&self, item: &Item) -> Features {
        self.inventory.features(item)
    }

    fn remove<'a>(&'a self, aws: Aws, change: &'a Change) -> LocalBoxFuture<'a, Effect> {
        terminate(aws, change.item()).boxed_local()
    }

    fn note(&mut self, item: &Item, effect: &Effect) {
        if matches!(effect, Effect::AlreadyGone) {
            self.inventory.forget(item);
        }
    }

    fn poll<'a>(&'a mut self, _: &'a Plan) -> LocalBoxFuture<'a, ()> {
        ready(()).boxed_local()
    }

    fn aftermath(&self) -> Aftermath {
        Aftermath::default()
    }
}
