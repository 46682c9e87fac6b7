//! Says of each owner whether it is still there, and what to do about its resources.

use std::collections::BTreeMap;

use serde::Serialize;

use super::forecast::{Cluster, Forecast, also_deleting};
use crate::cli::holders::tree::{Node, Owner};
use crate::cli::holders::{Subject, SubjectKind};
use crate::cli::render::{shell_word, sweep_command};
use crate::cli::session::Session;
use crate::kinds::guardduty::assess::is_guarddutys;
use crate::model::cluster::Instance;
use crate::model::names::ClusterRef;
use crate::model::{ClusterName, Kind, Location};
use crate::plan::liveness::{Life, how_to_end, why_it_may_be_asleep};
use crate::plan::{Item, ItemState, Sweep, SweepSpec};
use crate::text::counted;

/// One owner's resources.
#[derive(Serialize)]
pub struct Section<'a> {
    pub owner: String,
    /// For a cluster: whether it still lives, as the end of a sentence.
    pub state: Option<String>,
    pub resources: Vec<Entry<'a>>,
    pub advice: String,
    pub commands: Vec<String>,
    /// Whether the first command can be run now, as opposed to after something else.
    #[serde(skip)]
    pub is_due: bool,
}

#[derive(Serialize)]
pub struct Entry<'a> {
    kind: &'a str,
    id: &'a str,
    /// Why a sweep would not remove it.
    pub note: Option<String>,
    #[serde(skip)]
    pub node: &'a Node,
}

impl Cluster {
    fn state(&self) -> String {
        match self.life() {
            Life::InEks(eks) if eks.is_deleting() => "EKS is still deleting".into(),
            Life::InEks(eks) => format!("is alive: EKS has it as {}", eks.status),
            Life::Unknown(obstacle) => format!("may or may not be alive: {}", obstacle.why),
            Life::HasNodes(nodes) if are_all_karpenters(&nodes) => {
                format!("is not in EKS, but still has {} of Karpenter's", counted(nodes.len(), "node"))
            }
            Life::HasNodes(nodes) => format!("may be alive: it has {}", counted(nodes.len(), "instance")),
            Life::Asleep(_) => "has no instances, but may only be asleep".into(),
            Life::NodesShuttingDown(_) => "is going: its last instances are shutting down".into(),
            Life::Gone => "has gone: it is not in EKS, and has no instances".into(),
        }
    }

    fn why_a_sweep_leaves(&self, node: &Node) -> Option<String> {
        let (key, plan) = (node.plan_key.as_ref()?, &self.in_scope_owned.plan);
        match plan.get(key).map(|item| &item.state) {
            Some(ItemState::Kept(why)) => Some(format!("a sweep keeps it: {why}")),
            Some(_) => None,
            None => plan.leftovers().find(|leftover| *leftover.id == *key.id).map(|leftover| leftover.why.clone()),
        }
    }
}

fn are_all_karpenters(nodes: &[&Instance]) -> bool {
    nodes.iter().all(|node| node.is_karpenters())
}

struct Advice {
    text: String,
    commands: Vec<String>,
    is_due: bool,
}

impl Advice {
    fn only(text: impl Into<String>) -> Self {
        Self { text: text.into(), commands: Vec::new(), is_due: false }
    }

    fn unknown(why: &str) -> Self {
        Self::only(format!("Could not see what a sweep would do: {why}."))
    }

    fn run(text: impl Into<String>, command: String) -> Self {
        Self { text: text.into(), commands: vec![command], is_due: true }
    }
}

fn about_shared(cluster: &Cluster, nodes: &[&Node]) -> Advice {
    let plan = &cluster.in_scope_owned.plan;
    let is_revoked =
        |node: &&Node| plan.get(&Kind::SecurityGroupRule.key(&node.id.as_str().into())).is_some_and(Item::is_pending);
    match cluster.life() {
        Life::Gone if nodes.iter().any(is_revoked) => {
            Advice::only("A sweep revokes each rule that names a group which it deletes, and leaves the rest.")
        }
        Life::Gone => Advice::only("Something else made these, such as Terraform, and has to delete them."),
        _ => Advice::only("That cluster may still need these."),
    }
}

pub struct Adviser<'a> {
    pub session: &'a Session<'a>,
    pub location: &'a Location,
    pub subject: &'a Subject,
    pub vpc: Option<&'a str>,
    pub clusters: BTreeMap<ClusterName, Cluster>,
    /// Set if the tree has something of GuardDuty's.
    pub guardduty: Option<Forecast>,
}

impl Adviser<'_> {
    pub fn sections<'t>(&self, tree: &'t Node) -> Vec<Section<'t>> {
        let mut by_owner: BTreeMap<&Owner, Vec<&Node>> = BTreeMap::new();
        for node in tree.obstacles() {
            by_owner.entry(&node.owner).or_default().push(node);
        }
        by_owner.into_iter().map(|(owner, nodes)| self.section(owner, &nodes)).collect()
    }

    /// The first command that is due. Failing that, the one that shows how things stand later.
    pub fn next_command(&self, sections: &[Section]) -> Option<String> {
        if let Some(section) = sections.iter().find(|section| section.is_due) {
            return section.commands.first().cloned();
        }
        let to_explain = match self.subject.kind {
            _ if !sections.is_empty() => self.subject.id.as_str(),
            // The VPC is the next thing to be deleted, and may be stuck too.
            SubjectKind::Subnet | SubjectKind::InternetGateway => self.vpc?,
            SubjectKind::Vpc | SubjectKind::SecurityGroup | SubjectKind::NetworkInterface => return None,
        };
        let options = self.session.options_for(self.location);
        Some(format!("cluster-sweeper explain {} {options}", shell_word(to_explain)))
    }

    fn section<'t>(&self, owner: &Owner, nodes: &[&'t Node]) -> Section<'t> {
        let (title, cluster, advice) = match owner {
            Owner::Cluster(name) => {
                let cluster = &self.clusters[name];
                (format!("Cluster {name}"), Some(cluster), self.about_cluster(cluster, nodes))
            }
            Owner::SharedWith(name) => {
                let cluster = &self.clusters[name];
                (format!("Shared with cluster {name}"), Some(cluster), about_shared(cluster, nodes))
            }
            Owner::Stack(name) => {
                (format!("CloudFormation stack {name}"), None, Advice::only("Delete or update that stack."))
            }
            Owner::GuardDuty => {
                let forecast = self.guardduty.as_ref().expect("the tree has something of GuardDuty's");
                ("GuardDuty".into(), None, self.about_guardduty(forecast))
            }
            Owner::LoadBalancing => {
                let advice = "Wait. AWS usually releases these within minutes of their load balancer's deletion.";
                ("Elastic Load Balancing".into(), None, Advice::only(advice))
            }
            Owner::Unknown => {
                let advice = "No sweep removes these. Delete or move them with whatever made them.";
                ("No cluster's tag".into(), None, Advice::only(advice))
            }
        };
        let owning_cluster = cluster.filter(|_| matches!(owner, Owner::Cluster(_)));
        let entry = |node: &&'t Node| {
            let note = owning_cluster.and_then(|cluster| cluster.why_a_sweep_leaves(node));
            Entry { kind: node.kind, id: &node.id, note, node }
        };
        Section {
            owner: title,
            state: cluster.map(Cluster::state),
            resources: nodes.iter().map(entry).collect(),
            advice: advice.text,
            commands: advice.commands,
            is_due: advice.is_due,
        }
    }

    fn about_cluster(&self, cluster: &Cluster, its_holders: &[&Node]) -> Advice {
        if let Some(refusal) = self.session.policy.objection_to_name(&cluster.sweep.cluster) {
            return Advice::only(format!("Leave these alone: {}.", refusal.reason));
        }
        match cluster.life() {
            Life::InEks(eks) if eks.is_deleting() => Advice::only("Wait for EKS to finish, and look again."),
            Life::NodesShuttingDown(_) => Advice::only("Wait for them to end, and look again."),
            Life::InEks(_) => Advice::only("Leave these alone, unless you mean to delete that cluster first."),
            Life::Unknown(_) => Advice::only("Leave these alone until that can be read."),
            Life::HasNodes(nodes) if are_all_karpenters(&nodes) => self.about_karpenter(cluster, &nodes),
            Life::HasNodes(nodes) => {
                Advice::only(format!("No sweep starts while it has instances. If it is to go, {}.", how_to_end(&nodes)))
            }
            Life::Asleep(signs) => Advice::only(format!("No sweep starts: it {}.", why_it_may_be_asleep(&signs))),
            Life::Gone => self.about_sweeping(cluster, its_holders),
        }
    }

    fn about_karpenter(&self, cluster: &Cluster, nodes: &[&Instance]) -> Advice {
        for node in nodes {
            if let Some(why) = cluster.sweep.reason_to_keep(&node.tags, &[&node.id]) {
                return Advice::only(format!("Ask whoever wants {} kept: {why}.", node.id));
            }
        }
        if cluster.liveness.stranded_nodes(&cluster.sweep).is_none() {
            return Advice::only(
                "No sweep would terminate these, since nothing shows that they have outlived a cluster on EKS. Its \
                 control plane may be running elsewhere.",
            );
        }
        let text = "Karpenter went with the cluster, so nothing will ever stop its nodes. Their pods may still be \
                    serving. The plan shows whether a sweep can terminate them, and what would go with them.";
        Advice::run(text, self.plan_command(&also_deleting(Kind::Instance, &cluster.sweep)))
    }

    fn plan_command(&self, spec: &SweepSpec) -> String {
        sweep_command("plan", spec, &self.session.options_for(self.location))
    }

    fn about_sweeping(&self, cluster: &Cluster, its_holders: &[&Node]) -> Advice {
        if let Some(why) = cluster.by_default.failure.as_ref().or(cluster.in_scope_owned.failure.as_ref()) {
            Advice::unknown(why)
        } else if !cluster.in_scope_owned.removes_any_of(its_holders) || !ClusterRef::can_name(&cluster.sweep.cluster) {
            Advice::only("No sweep would remove these. If they are not needed, delete them yourself.")
        } else if cluster.by_default.removes_any_of(its_holders) {
            let text = "A sweep removes what its controllers made. Read the plan, and then run cluster-sweeper clean \
                        with the same options.";
            Advice::run(text, self.plan_command(&cluster.by_default.spec))
        } else {
            let text = "No controller made these, so they may be Terraform's, or those of a cluster that is still \
                        being built. If they are neither, --scope owned takes those that its plan shows.";
            Advice::run(text, self.plan_command(&cluster.in_scope_owned.spec))
        }
    }

    fn about_guardduty(&self, Forecast { spec, plan, failure }: &Forecast) -> Advice {
        if let Some(why) = failure {
            return Advice::unknown(why);
        }
        let parts = || plan.items().filter(|item| is_guarddutys(&item.tags));
        let sweep = Sweep::from(spec.clone());
        if let Some(why) = parts().find_map(|part| sweep.reason_to_keep(&part.tags, &[])) {
            return Advice::only(format!("Ask whoever wants GuardDuty's endpoint or group kept: {why}."));
        }
        let text = "GuardDuty made these to monitor the whole VPC, and does not remove them with a cluster. Once nothing \
                    else runs there, a sweep with --also-delete guardduty removes them.";
        if parts().any(Item::is_pending) { Advice::run(text, self.plan_command(spec)) } else { Advice::only(text) }
    }
}
