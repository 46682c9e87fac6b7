//! Says of each owner whether it is still there, and what to do about its resources.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::holders::{self, Node, Owner};
use super::read::Contents;
use super::{Subject, SubjectKind};
use crate::audit;
use crate::cli::render::shell_word;
use crate::cli::session::Session;
use crate::model::cluster::Instance;
use crate::model::extras::{AlsoDelete, Extras};
use crate::model::kind::Reach;
use crate::model::names::ClusterRef;
use crate::model::text::counted;
use crate::model::{ClusterName, Kind, Obstacles};
use crate::plan::liveness::{Life, Liveness, how_to_end, why_it_may_be_asleep};
use crate::plan::{self, ClusterSelector, Item, ItemState, KeepTags, Known, Plan};
use crate::request::Scope;
use crate::share::Batch;

/// Stands for the cluster in a sweep that is only for GuardDuty's parts.
const ANY_CLUSTER: &str = "deleted-cluster";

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

/// A cluster that a tag in the tree names.
pub struct Cluster {
    selector: ClusterSelector,
    liveness: Liveness,
    /// What a sweep in scope `owned` would do.
    plan: Plan,
}

pub async fn look_up_clusters(
    batch: &Batch,
    tree: &Node,
    contents: &Contents,
    keep_tags: &KeepTags,
) -> BTreeMap<ClusterName, Cluster> {
    let mut selectors = BTreeMap::new();
    for node in tree.obstacles() {
        if let Owner::Cluster(name) | Owner::SharedWith(name) = &node.owner {
            let (cluster, vpc, keep_tags) = (name.clone(), contents.vpc.clone(), keep_tags.clone());
            let known = Known::at(batch.clock.now());
            selectors.insert(
                name,
                ClusterSelector { cluster, vpc, keep_tags, known, scope: Scope::Owned, ..ClusterSelector::default() },
            );
        }
    }
    let mut selectors = selectors.into_values().collect_vec();
    let liveness = audit::liveness_of(batch, &mut selectors).await;
    let mut clusters = BTreeMap::new();
    for (selector, liveness) in selectors.into_iter().zip(liveness) {
        let plan = plan::plan(&selector, &[&contents.inventory], &Obstacles::new(), &Plan::default());
        clusters.insert(selector.cluster.clone(), Cluster { selector, liveness: liveness.value, plan });
    }
    clusters
}

impl Cluster {
    fn life(&self) -> Life<'_> {
        self.liveness.life(&self.selector, Reach::Vpc)
    }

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
        let key = node.plan_key.as_ref()?;
        match self.plan.get(key).map(|item| &item.state) {
            Some(ItemState::Kept(why)) => Some(format!("a sweep keeps it: {why}")),
            Some(_) => None,
            None => self.plan.leftovers().find(|leftover| *leftover.id == *key.id).map(|leftover| leftover.why.clone()),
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

    fn run(text: impl Into<String>, command: String) -> Self {
        Self { text: text.into(), commands: vec![command], is_due: true }
    }
}

fn about_shared(cluster: &Cluster, nodes: &[&Node]) -> Advice {
    let is_revoked = |node: &&Node| {
        cluster.plan.get(&Kind::SecurityGroupRule.key(&node.id.as_str().into())).is_some_and(Item::is_pending)
    };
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
    pub subject: &'a Subject,
    pub contents: &'a Contents,
    pub clusters: &'a BTreeMap<ClusterName, Cluster>,
    pub keep_tags: &'a KeepTags,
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
            SubjectKind::Subnet | SubjectKind::InternetGateway => self.contents.vpc.as_deref()?,
            SubjectKind::Vpc | SubjectKind::SecurityGroup | SubjectKind::NetworkInterface => return None,
        };
        let options = self.session.own_options(&self.session.region);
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
            Owner::GuardDuty => ("GuardDuty".into(), None, self.about_guardduty()),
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
        if let Some(refusal) = self.session.policy.objection_to_name(&cluster.selector.cluster) {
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
            if let Some(why) = cluster.selector.reason_to_keep(&node.tags, &[&node.id]) {
                return Advice::only(format!("Ask whoever wants {} kept: {why}.", node.id));
            }
        }
        if cluster.liveness.orphans(&cluster.selector).is_none() {
            return Advice::only(
                "No sweep would terminate these, since nothing shows that they have outlived a cluster on EKS. Its \
                 control plane may be running elsewhere.",
            );
        }
        let text = "Karpenter went with the cluster, so nothing will ever stop its nodes. Their pods may still be \
                    serving. The plan shows whether a sweep can terminate them, and what would go with them.";
        Advice::run(text, self.plan_command(&cluster.selector, Scope::Controllers, &[Kind::Instance]))
    }

    fn plan_command(&self, selector: &ClusterSelector, scope: Scope, further_kinds: &[Kind]) -> String {
        let extras = Extras { also_delete: AlsoDelete::for_kinds(further_kinds), ..Extras::default() };
        self.session.plan_command(&ClusterSelector { scope, extras, ..selector.clone() }, &self.session.region)
    }

    fn about_sweeping(&self, Cluster { selector, plan, .. }: &Cluster, its_holders: &[&Node]) -> Advice {
        let keys = its_holders.iter().filter_map(|node| node.plan_key.as_ref()).collect_vec();
        let removes_any = |plan: &Plan| keys.iter().any(|key| plan.get(key).is_some_and(Item::is_pending));
        if !removes_any(plan) || !ClusterRef::can_name(&selector.cluster) {
            return Advice::only("No sweep would remove these. If they are not needed, delete them yourself.");
        }
        // The narrower scope is the safer, but it is the answer only if it removes something that is in the way.
        let narrow = ClusterSelector { scope: Scope::Controllers, ..selector.clone() };
        let narrow = plan::plan(&narrow, &[&self.contents.inventory], &Obstacles::new(), &Plan::default());
        let (text, scope) = if removes_any(&narrow) {
            let text = "A sweep removes what its controllers made. Read the plan, and then run cluster-sweeper clean \
                        with the same options.";
            (text, Scope::Controllers)
        } else {
            let text = "No controller made these, so they may be Terraform's, or those of a cluster that is still \
                        being built. If they are neither, --scope owned takes those that its plan shows.";
            (text, Scope::Owned)
        };
        Advice::run(text, self.plan_command(selector, scope, &[]))
    }

    fn about_guardduty(&self) -> Advice {
        let Contents { vpc, endpoints, nat_gateways, instances, interfaces, inventory } = self.contents;
        let mut all_tags =
            endpoints.iter().map(|endpoint| &endpoint.tags).chain(inventory.groups.values().map(|group| &group.tags));
        let keeper =
            ClusterSelector { vpc: vpc.clone(), keep_tags: self.keep_tags.clone(), ..ClusterSelector::default() };
        if let Some(why) =
            all_tags.find_map(|tags| keeper.reason_to_keep(tags, &[]).filter(|_| holders::is_guarddutys(tags)))
        {
            return Advice::only(format!("Ask whoever wants GuardDuty's endpoint or group kept: {why}."));
        }
        let of_fixtures = endpoints.iter().chain(nat_gateways).flat_map(|fixture| &fixture.interfaces).collect_vec();
        let is_otherwise_empty = instances.is_empty() && interfaces.iter().all(|i| of_fixtures.contains(&&i.id));
        let text = "GuardDuty made these to monitor the whole VPC, and does not remove them with a cluster. Once nothing \
                    else runs there, a sweep with --also-delete guardduty removes them.";
        if !is_otherwise_empty {
            return Advice::only(text);
        }
        // GuardDuty's parts belong to the VPC, so the name of any cluster that has gone will do.
        let gone = self.clusters.iter().find(|(name, cluster)| {
            matches!(cluster.life(), Life::Gone) && self.session.policy.objection_to_name(name).is_none()
        });
        let cluster = gone.map_or(ANY_CLUSTER.into(), |(name, _)| name.clone());
        Advice::run(
            text,
            self.plan_command(&ClusterSelector { cluster, ..keeper }, Scope::Controllers, &[Kind::VpcEndpoint]),
        )
    }
}
