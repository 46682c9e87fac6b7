//! EC2's calls for stranded nodes.

use aws_sdk_ec2::types::InstanceAttributeName;
use itertools::Itertools;

use super::assess::{self, Node, Protection};
use super::{PROTECTION, TERMINATE};
use crate::aws::ec2::filter_sets;
use crate::aws::{Aws, Result, required};
use crate::kinds::family::{Depth, Effect};
use crate::kinds::listed::{Listed, Lister, Wanted};
use crate::kinds::volume;
use crate::model::call::Cause;
use crate::model::claims::EKS_TAG;
use crate::model::cluster::KARPENTER_TAGS;
use crate::model::{Kind, Obstacle, Obstacles, Severity};
use crate::plan::freshness::Change;
use crate::plan::liveness::Liveness;
use crate::plan::{Item, Sweep};

async fn protection_of(aws: &Aws, item: &Item) -> Result<Option<Protection>> {
    for protection in Protection::ALL {
        let request = aws.ec2().describe_instance_attribute().instance_id(item.id.to_string());
        let request = request.attribute(InstanceAttributeName::from(protection.attribute()));
        let output = aws.call(&PROTECTION, || request.clone().send()).await?;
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

impl Lister for Node {
    const IS_IN_PROOF: bool = true;

    /// Only a survey lists them, to learn which clusters to ask about.
    async fn list(aws: &Aws, _: &Wanted) -> Result<Vec<Listed<Self>>> {
        let keys = KARPENTER_TAGS.into_iter().chain([EKS_TAG]).collect_vec();
        let instances = aws.instances(filter_sets("tag-key", &keys)).await?;
        Ok(instances.iter().map(|instance| assess::node(instance, false)).collect())
    }

    fn in_proof(liveness: &Liveness, sweep: &Sweep) -> Option<Vec<Listed<Self>>> {
        liveness.instances.is_ok().then(|| assess::nodes(liveness, sweep))
    }

    /// A termination must not destroy a volume that matters. EC2 itself refuses one that is protected.
    async fn holds(aws: &Aws, nodes: &[&Item], sweep: &Sweep, depth: Depth) -> Result<Obstacles> {
        let volumes = volume::aws::attached_to(aws, &nodes.iter().map(|node| &node.id).collect_vec()).await?;
        let holds = volumes.iter().filter_map(|listed| volume::assess::hold_on_its_instance(listed, sweep));
        let mut holds: Obstacles = holds.map(|(instance, hold)| (Kind::Instance.key(&instance), hold)).collect();
        for node in nodes.iter().filter(|_| depth == Depth::Everything) {
            match protection_of(aws, node).await {
                Ok(protection) => holds.extend(protection.map(|protection| (node.key(), protection.obstacle()))),
                Err(error) => _ = holds.insert(node.key(), error.obstacle().in_step("checked")),
            }
        }
        Ok(holds)
    }

    /// One instance a call, since one that is protected or has gone would spare others in the same call.
    async fn remove(aws: &Aws, change: &Change, _: &[&Listed<Self>], _: &Sweep) -> Effect {
        let request = aws.ec2().terminate_instances().instance_ids(change.item().id.to_string());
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
}
