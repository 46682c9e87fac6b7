//! The plan for stranded nodes. Pure.

use std::collections::HashSet;

use crate::kinds::listed::{Details, Listed};
use crate::model::cluster::Instance;
use crate::model::kind::Family;
use crate::model::{Kind, Obstacle, Resource, Severity, prices};
use crate::plan::liveness::Liveness;
use crate::plan::{Draft, Sweep};

pub struct Node {
    is_stranded: bool,
    instance_type: String,
    is_stopped: bool,
}

/// The cluster's instances, as a proof saw them.
pub fn nodes(liveness: &Liveness, sweep: &Sweep) -> Vec<Listed<Node>> {
    let stranded: HashSet<_> = liveness.stranded_nodes(sweep).into_iter().flatten().map(|node| &node.id).collect();
    liveness.instances.iter().flatten().map(|instance| node(instance, stranded.contains(&instance.id))).collect()
}

pub fn node(instance: &Instance, is_stranded: bool) -> Listed<Node> {
    let Instance { id, vpc, state, tags, instance_type, .. } = instance.clone();
    let is_stopped = state == "stopped";
    let monthly_usd = if is_stopped { Some(0.0) } else { prices::instance_a_month(&instance_type) };
    let resource = Resource { vpc, tags, monthly_usd, ..Resource::new(Kind::Instance, id) };
    Listed::new(resource, Node { is_stranded, instance_type, is_stopped })
}

/// An attribute of an instance that makes EC2 refuse to terminate it.
#[derive(Clone, Copy)]
pub enum Protection {
    Termination,
    Stop,
}

impl Protection {
    pub const ALL: [Self; 2] = [Self::Termination, Self::Stop];

    /// As EC2's calls and errors spell it.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Termination => "disableApiTermination",
            Self::Stop => "disableApiStop",
        }
    }

    pub fn obstacle(self) -> Obstacle {
        let name = match self {
            Self::Termination => "termination",
            Self::Stop => "stop",
        };
        let why = format!("has {name} protection ({}): turn it off", self.attribute());
        Obstacle::new(Severity::Blocked, why)
    }
}

impl Details for Node {
    const FAMILY: Family = Family::Instance;
    const KIND: Kind = Kind::Instance;

    fn add_to(draft: &mut Draft, nodes: &[&Listed<Self>]) {
        for node in nodes.iter().filter(|node| node.details.is_stranded) {
            let Node { instance_type, is_stopped, .. } = &node.details;
            let tag = node.marks(draft.sweep).owned_tag();
            let mut case = node.case(tag.map(|tag| format!("Karpenter's {instance_type}, {tag}")));
            case.remark = match (is_stopped, node.monthly_usd) {
                (true, _) => Some("it is stopped, so only its disks cost money".into()),
                (false, None) => Some(format!("no list price is known for {instance_type}")),
                (false, Some(_)) => None,
            };
            case.add_to(draft);
        }
    }

    fn describe(node: &Listed<Self>) -> Option<String> {
        Some(node.details.instance_type.clone())
    }
}
