//! `plan ID` and `clean ID`: finds the clusters that have gone and still hold a resource, and ends with the verdict.
//!
//! Nobody has typed these clusters' names, so less is taken on trust than for a name.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::exit::{Exit, Failure};
use super::holders::tree::{self, GROUP, INSTANCE, Node, Owner};
use super::holders::verdict::{RELEASE_PAUSE, Verdict};
use super::holders::{Subject, read};
use super::session::{READING_TIME, Session};
use super::targets::{ANY_CLUSTER, Target, Targets};
use super::{layout, render};
use crate::audit;
use crate::model::names::ClusterRef;
use crate::model::optional::AlsoDelete;
use crate::model::{ClusterName, Kind, Location, ResourceKey, VpcId};
use crate::plan::{Sweep, SweepSpec, SweepState};
use crate::share::Batch;
use crate::text::printable;
use crate::time::Deadline;

/// The sweep of GuardDuty's endpoint and group in one VPC. It comes last, since they stay while anything else is there.
#[derive(Clone)]
pub struct GuardDutyStep {
    pub target: Target,
    /// All that it may remove.
    pub parts: BTreeSet<ResourceKey>,
}

impl GuardDutyStep {
    pub fn text(&self) -> String {
        let ids = self.parts.iter().map(|part| &part.id).join(" and ");
        layout::paragraph(&format!(
            "Last, GuardDuty's {ids} would go, unless kept, if nothing else then runs in the VPC."
        ))
    }
}

/// What one VPC has, as far as the subjects in it need to know.
#[derive(Default)]
struct Holders {
    /// Each cluster that owns something which holds a subject.
    clusters: BTreeSet<ClusterName>,
    /// Those of them that hold a subject with an instance.
    clusters_with_instances: BTreeSet<ClusterName>,
    guardduty_holds_a_subject: bool,
    /// Every cluster that the tags in the VPC name.
    named_in_the_vpc: BTreeSet<ClusterName>,
    guarddutys_parts: BTreeSet<ResourceKey>,
}

impl Holders {
    fn add(&mut self, of_the_subject: &Node, of_the_vpc: &Node) {
        for node in of_the_subject.obstacles() {
            if let Owner::Cluster(name) = &node.owner {
                self.clusters.insert(name.clone());
                self.clusters_with_instances.extend((node.kind == INSTANCE).then(|| name.clone()));
            }
            self.guardduty_holds_a_subject |= node.owner == Owner::GuardDuty;
        }
        for node in &of_the_vpc.held_by {
            self.named_in_the_vpc.extend(node.owner.cluster().cloned());
            let kind = if node.kind == GROUP { Kind::GuardDutyGroup } else { Kind::VpcEndpoint };
            self.guarddutys_parts.extend((node.owner == Owner::GuardDuty).then(|| kind.key(&node.id.as_str().into())));
        }
    }
}

/// `any_cluster` has the settings that all the sweeps share.
pub async fn targets(
    session: &Session<'_>,
    location: &Location,
    subjects: &[Subject],
    any_cluster: &SweepSpec,
) -> Result<Targets, Failure> {
    let batch = session.batch_in(location, &session.deadline(READING_TIME)).await?;
    let (caches, began_at) = (session.caches_of(location), batch.clock.now());
    let mut targets = Targets { is_by_id: true, ..Targets::default() };
    let mut by_vpc: BTreeMap<VpcId, Holders> = BTreeMap::new();
    for subject in subjects.iter().unique_by(|subject| &subject.id) {
        let absent = || read::absent(subject, location);
        let contents = session
            .with_progress("Reading the VPC", read::contents(&batch, &caches, subject))
            .await?
            .ok_or_else(absent)?;
        let of_the_subject = tree::tree(subject, &contents).ok_or_else(absent)?;
        if let Some(vpc) = &contents.vpc {
            let of_the_vpc = tree::tree(&Subject::vpc(vpc), &contents).ok_or_else(absent)?;
            let holders = by_vpc.entry(vpc.clone()).or_default();
            holders.add(&of_the_subject, &of_the_vpc);
            holders.named_in_the_vpc.extend(contents.clusters_named());
        }
        targets.subjects.push((location.clone(), subject.clone()));
    }
    for (vpc, holders) in by_vpc {
        let any_cluster = SweepSpec { vpc: Some(vpc), ..any_cluster.clone() };
        let adding = add_one_vpc(session, &batch, location, holders, any_cluster, &mut targets);
        session.with_progress("Looking for the clusters", adding).await?;
    }
    // The tags that were just read are newer than the command, and so need not be read again.
    targets.all.iter_mut().for_each(|target| target.state.sent_at = began_at);
    Ok(targets)
}

async fn add_one_vpc(
    session: &Session<'_>,
    batch: &Batch,
    location: &Location,
    holders: Holders,
    any_cluster: SweepSpec,
    targets: &mut Targets,
) -> Result<(), Failure> {
    let sweep_of = |cluster: &ClusterName| {
        Sweep::new(SweepSpec { cluster: cluster.clone(), ..any_cluster.clone() }, SweepState::at(batch.clock.now()))
    };
    let mut sweeps = holders.named_in_the_vpc.union(&holders.clusters).map(sweep_of).collect_vec();
    let answers = audit::liveness_of(batch, &mut sweeps).await;
    let has_eks_cluster = batch.aws.eks_clusters().await?.iter().any(|(_, cluster)| cluster.vpc == any_cluster.vpc);
    let (gone, living): (Vec<_>, Vec<_>) =
        sweeps.into_iter().zip(answers).partition(|(sweep, liveness)| liveness.value.prove_gone(sweep).is_some());
    let has_a_live_cluster = has_eks_cluster || !living.is_empty();

    let first_new = targets.all.len();
    for (mut sweep, liveness) in gone {
        if !holders.clusters.contains(&sweep.cluster) || !ClusterRef::can_name(&sweep.cluster) {
            continue;
        }
        // A live cluster's controller may have been started with another name than the cluster's.
        let is_known_to_eks = sweep.state.on_eks.is_some() || liveness.value.eks_past_in_tags(&sweep).is_some();
        if has_a_live_cluster && !is_known_to_eks {
            let Ok(Some(deletion)) = batch.history.deletion_of(&batch.aws, &sweep).await else {
                session.console.note(&why_it_is_only_named(&sweep, &session.options_for(location)));
                continue;
            };
            sweep.state.learn(deletion.past());
        }
        let mut target = Target::new(session, location, SweepSpec::clone(&sweep));
        target.state.on_eks = sweep.state.on_eks;
        if holders.clusters_with_instances.contains(&target.spec.cluster) {
            target.spec.options.also_delete.extend(&AlsoDelete::for_kinds(&[Kind::Instance]));
        }
        targets.all.push(target);
    }
    if holders.guardduty_holds_a_subject && !has_a_live_cluster {
        let cluster = targets.all.get(first_new).map_or(ANY_CLUSTER.into(), |target| target.spec.cluster.clone());
        let mut spec = SweepSpec { cluster, ..any_cluster };
        spec.options.also_delete = AlsoDelete::for_kinds(&[Kind::VpcEndpoint]);
        targets
            .guardduty_steps
            .push(GuardDutyStep { target: Target::new(session, location, spec), parts: holders.guarddutys_parts });
    }
    Ok(())
}

fn why_it_is_only_named(spec: &SweepSpec, options: &str) -> String {
    let why = format!(
        "{} is not swept: its VPC has a live cluster, whose controller may go by that name, and no record of its \
         deletion was found. If it has gone, run:",
        spec.cluster
    );
    format!("{}\n  {}", layout::paragraph(&printable(&why)), render::sweep_command("clean", spec, options))
}

impl Session<'_> {
    /// Shows the verdicts that a plan would lead to, if the resources with the ids in `going` went.
    pub async fn foresee_verdicts(&self, targets: &Targets, going: &BTreeSet<String>) -> Result<Exit, Failure> {
        let mut worst = Exit::Clean;
        for (location, subject) in targets.subjects.iter().filter(|_| targets.is_by_id) {
            let verdict = self.verdict(location, subject).await?.without(subject, going);
            self.show_verdict(&verdict, "Verdict after this plan", location, subject);
            worst = worst.max(if verdict.exit() == Exit::TimedOut { Exit::Pending } else { verdict.exit() });
        }
        Ok(worst)
    }

    /// Shows each subject's verdict. For subjects that were named, it first waits for what AWS is releasing.
    pub async fn give_verdicts(&self, targets: &Targets, deadline: &Deadline) -> Result<Exit, Failure> {
        let mut worst = Exit::Clean;
        for (location, subject) in &targets.subjects {
            let mut verdict = self.verdict(location, subject).await?;
            let is_worth_waiting =
                |verdict: &Verdict| targets.is_by_id && verdict.exit() == Exit::TimedOut && !deadline.left().is_zero();
            if is_worth_waiting(&verdict) {
                self.console.note(&format!("waiting: {}", verdict.why_it_waits()));
            }
            while is_worth_waiting(&verdict) {
                self.with_progress("Waiting", deadline.sleep(RELEASE_PAUSE)).await;
                verdict = self.verdict(location, subject).await?;
            }
            if verdict.has_gone && !targets.is_by_id {
                // Nothing has shown that this VPC ever was here.
                self.console.note(&format!("\nVerdict: {}.", read::where_it_is_not(subject, location)));
            } else {
                self.show_verdict(&verdict, "Verdict", location, subject);
            }
            worst = worst.max(verdict.exit());
        }
        Ok(if targets.is_by_id { worst } else { Exit::Clean })
    }

    async fn verdict(&self, location: &Location, subject: &Subject) -> Result<Verdict, Failure> {
        let batch = self.batch_in(location, &self.deadline(READING_TIME)).await?;
        let verdict = self.with_progress("Reading the VPC", Verdict::read(&batch, location, subject)).await;
        if self.is_interrupted() { Err(Failure::interrupted()) } else { Ok(verdict) }
    }

    /// Standard output is for the reports, which scripts read.
    fn show_verdict(&self, verdict: &Verdict, heading: &str, location: &Location, subject: &Subject) {
        self.console.note(&format!("\n{}", verdict.text(heading, subject, false)));
        if !verdict.held_by.is_empty() {
            self.console.note(&format!("Next: cluster-sweeper explain {} {}", subject.id, self.options_for(location)));
        }
    }
}
