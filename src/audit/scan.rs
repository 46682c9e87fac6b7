//! Finds the orphans of one account and region.

use std::collections::BTreeSet;

use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::findings::Survey;
use crate::aws;
use crate::kinds::Caches;
use crate::kinds::family::{Depth, Readers, Sighting, Sweepers};
use crate::model::kind::{Extent, Family, monthly_usd};
use crate::model::names::ClusterRef;
use crate::model::orphan::{Orphan, OrphansResource};
use crate::model::report::Unread;
use crate::model::{ClusterName, Location, Obstacle, Obstacles, ResourceKey, Scope, Severity, prices};
use crate::plan::freshness::Seen;
use crate::plan::liveness::{Life, Liveness, why_it_may_be_asleep};
use crate::plan::{self, Item, Plan, Policy, Sweep, SweepSpec, SweepState};
use crate::share::{Batch, Proofs};

/// Clusters whose load balancers are checked at once. The pacer, not this, sets the rate.
const CONCURRENT_CHECKS: usize = 16;
/// The rest of the time is for the resources.
const HISTORYS_SHARE_OF_TIME: f64 = 0.33;
/// An event history that could not be read is listed among the unread kinds, under this name.
pub const DELETIONS: &str = "eks-deletion";
const NEVER_RAN: &str = "no controller made any of it, so it may belong to a cluster that is still being built; \
    only --scope owned takes its groups";
const UNNAMEABLE: &str = "its tags give a name that no request can, so it has to be removed by hand";

/// A cluster in one VPC, with what a sweep would do there.
struct Suspect {
    sweep: Sweep,
    sweepers: Sweepers,
    plan: Plan,
    has_stranded_nodes: bool,
    /// Why it may only be asleep, if it may.
    sleep: Option<String>,
}

/// What a region has of the kinds that every sweep removes.
pub struct Region {
    batch: Batch,
    readers: Readers,
    sightings: BTreeSet<Sighting>,
}

impl Region {
    pub async fn read(batch: Batch) -> aws::Result<Self> {
        let (readers, mut sightings) = (Readers::new(&batch, &Caches::default()), BTreeSet::new());
        for (_, reader) in readers.all().filter(|(family, _)| family.is_always_swept()) {
            sightings.extend(reader.survey().await?);
        }
        Ok(Self { batch, readers, sightings })
    }

    /// Each cluster that a tag names, once for each VPC, with the other settings of `any_cluster`.
    pub fn clusters(&self, any_cluster: &Sweep) -> Vec<Sweep> {
        sweeps(self.sightings.clone(), any_cluster)
    }

    /// Whether CloudTrail shows that the cluster was deleted in the very VPC that `sweep` names.
    pub async fn has_its_deletion(&self, sweep: &Sweep) -> bool {
        let aws = self.batch.aws.within_share(HISTORYS_SHARE_OF_TIME);
        sweep.vpc.is_some() && matches!(self.batch.history.deletion_of(&aws, sweep).await, Ok(Some(_)))
    }

    /// Those of `clusters` that have gone, and of which a sweep would remove something.
    pub async fn gone_with_leaks(&self, clusters: Vec<Sweep>) -> Result<Vec<Sweep>, Obstacle> {
        let mut gone = without_the_living(&self.batch, &self.readers, clusters).await?;
        gone.retain(|each| each.sleep.is_none());
        gone.retain(|each| each.sweepers.plan(&each.sweep, &Obstacles::new(), &each.plan).has_work());
        Ok(gone.into_iter().map(|suspect| suspect.sweep).collect())
    }
}

/// Also returns what could not be read, which is no error for a family that is not always swept.
async fn survey(readers: &Readers) -> aws::Result<(BTreeSet<Sighting>, Vec<Unread>)> {
    let (mut sightings, mut unread) = (BTreeSet::new(), Vec::new());
    for (family, found) in join_all(readers.all().map(async |(family, reader)| (family, reader.survey().await))).await {
        match found {
            Ok(found) => sightings.extend(found),
            Err(error) if family.is_always_swept() || family == Family::Instance => return Err(error),
            Err(error) => unread.push(Unread { kind: family.name().into(), reason: error.to_string() }),
        }
    }
    unread.extend(readers.all().flat_map(|(_, reader)| reader.unread_in_survey()));
    Ok((sightings, unread))
}

/// `any_cluster` has the settings that they all share.
fn sweeps(mut sightings: BTreeSet<Sighting>, any_cluster: &Sweep) -> Vec<Sweep> {
    // What is in no VPC stands for its cluster only where nothing else does.
    let in_a_vpc: BTreeSet<ClusterName> =
        sightings.iter().filter(|(_, vpc)| vpc.is_some()).map(|(name, _)| name.clone()).collect();
    sightings.retain(|(cluster, vpc)| vpc.is_some() || !in_a_vpc.contains(cluster));
    sightings
        .into_iter()
        .map(|(cluster, vpc)| {
            let spec = SweepSpec { cluster, vpc, ..SweepSpec::clone(any_cluster) };
            Sweep::new(spec, any_cluster.state.clone())
        })
        .collect()
}

/// What AWS says of each cluster, in order. A sweep learns of its cluster's deletion where that can matter.
///
/// A history that cannot be read in time leaves a cluster looking alive, which is the safe side.
pub async fn liveness_of(batch: &Batch, sweeps: &mut [Sweep]) -> Vec<Seen<Liveness>> {
    let (proofs, among) = (Proofs::new(batch), sweeps.len());
    let for_the_history = batch.aws.within_share(HISTORYS_SHARE_OF_TIME);
    let look_at = async |sweep: &mut Sweep| {
        let liveness = proofs.in_a_survey(&batch.aws, &sweep.cluster, among).await;
        if liveness.value.hinges_on_a_deletion(sweep)
            && let Ok(Some(deletion)) = batch.history.deletion_of(&for_the_history, sweep).await
        {
            sweep.state.learn(deletion.past());
        }
        liveness
    };
    join_all(sweeps.iter_mut().map(look_at)).await
}

/// `any_cluster` has the keep tags and the zones. The error is the reason why the region could not be read.
pub async fn orphans(
    batch: &Batch,
    location: &Location,
    policy: &Policy,
    any_cluster: &SweepSpec,
) -> Result<Survey, Obstacle> {
    let readers = Readers::new(batch, &Caches::default());
    let (sightings, mut unread) = survey(&readers).await.map_err(|error| error.obstacle())?;
    // The wider scope shows all that has the cluster's tags, whoever made it.
    let any_cluster =
        Sweep::new(SweepSpec { scope: Scope::Owned, ..any_cluster.clone() }, SweepState::at(batch.clock.now()));
    let mut suspects = without_the_living(batch, &readers, sweeps(sightings, &any_cluster)).await?;
    unread.extend(batch.history.failure().map(|error| Unread { kind: DELETIONS.into(), reason: error.to_string() }));
    for suspect in &mut suspects {
        // These scans take from the survey whatever it has read.
        let Suspect { sweep, sweepers, plan, .. } = suspect;
        sweepers.scan(sweep, plan, |family| !family.is_always_swept()).await.map_err(|error| error.obstacle())?;
        *plan = sweepers.plan(sweep, &Obstacles::new(), plan);
        unread.extend(plan.unread().map(Unread::from));
    }
    suspects.retain(|suspect| suspect.plan.has_work() || unwanted(&suspect.plan).any(|leftover| leftover.matched));
    let idle: Vec<Option<Suspect>> =
        stream::iter(suspects).map(unless_serving).buffered(CONCURRENT_CHECKS).try_collect().await?;
    let mut counted = BTreeSet::new();
    let orphans = idle.iter().flatten().map(|suspect| orphan(suspect, location, policy, &mut counted)).collect();
    Ok(Survey { orphans, unread_kinds: unread.into_iter().unique_by(|unread| unread.kind.clone()).collect() })
}

fn unwanted(plan: &Plan) -> impl Iterator<Item = &plan::Leftover> {
    plan.leftovers().filter(|leftover| leftover.is_unwanted)
}

async fn without_the_living(
    batch: &Batch,
    readers: &Readers,
    mut sweeps: Vec<Sweep>,
) -> Result<Vec<Suspect>, Obstacle> {
    let answers = liveness_of(batch, &mut sweeps).await;
    let mut silent = Vec::new();
    for (mut sweep, liveness) in sweeps.into_iter().zip(answers) {
        let proof = liveness.value.prove_gone(&sweep);
        let sleep = match liveness.value.life(&sweep, Extent::Vpc) {
            Life::Unknown(obstacle) => return Err(obstacle.clone()),
            Life::Asleep(signs) => Some(format!("it {}", why_it_may_be_asleep(&signs))),
            _ if proof.is_some() => None,
            _ => continue,
        };
        let has_stranded_nodes = proof.is_some_and(|proof| proof.has_stranded_nodes());
        sweep.state.namesake = liveness.value.namesake(&sweep);
        let mut sweepers = readers.sweepers(&sweep, &batch.aws);
        sweepers.note_proof(&sweep, &liveness);
        silent.push(Suspect { sweep, sweepers, plan: Plan::default(), has_stranded_nodes, sleep });
    }
    Ok(silent)
}

/// The pods of stranded nodes go on serving, which shows nothing.
async fn unless_serving(mut suspect: Suspect) -> Result<Option<Suspect>, Obstacle> {
    if suspect.has_stranded_nodes {
        return Ok(Some(suspect));
    }
    let holds = suspect.sweepers.look_for_holds(&suspect.sweep, &suspect.plan, Depth::Serving).await;
    if let Some((key, unread)) = holds.iter().find(|(_, hold)| hold.severity != Severity::Held) {
        return Err(Obstacle::new(unread.severity, format!("a {} {}", key.kind.noun(), unread.why)));
    }
    Ok(holds.is_empty().then_some(suspect))
}

fn reason_to_set_apart(Suspect { sweep, plan, sleep, .. }: &Suspect, policy: &Policy) -> Option<String> {
    if sleep.is_some() {
        sleep.clone()
    } else if !ClusterRef::can_name(&sweep.cluster) {
        Some(UNNAMEABLE.into())
    } else if let Some(refusal) = policy.objection_to_name(&sweep.cluster) {
        Some(refusal.reason)
    } else if !plan.shows_that_the_cluster_ran() {
        Some(NEVER_RAN.into())
    } else {
        None
    }
}

/// `counted` has the leftovers of the orphans so far. One that is in no VPC is found for each of its cluster's VPCs.
fn orphan(suspect: &Suspect, location: &Location, policy: &Policy, counted: &mut BTreeSet<ResourceKey>) -> Orphan {
    let Suspect { sweep, plan, .. } = suspect;
    let leaks = plan.items().filter(|item| item.is_pending()).collect_vec();
    let leftovers = unwanted(plan).filter(|leftover| counted.insert(leftover.kind.key(&leftover.id))).collect_vec();
    let leftovers_usd: f64 = leftovers.iter().filter_map(|leftover| leftover.monthly_usd).sum();
    let resources = leaks.iter().copied().map(resource_of_a_leak);
    Orphan {
        cluster: sweep.cluster.clone(),
        account: location.account.clone(),
        region: location.region.clone(),
        vpc_id: sweep.vpc.clone(),
        found_at: sweep.state.now,
        keep_tags: sweep.keep_tags.entries().collect(),
        resources: resources.chain(leftovers.into_iter().map(resource_of_a_leftover)).collect(),
        monthly_usd: prices::in_cents(monthly_usd(leaks.iter().map(|item| item.kind)) + leftovers_usd),
        reason: reason_to_set_apart(suspect, policy),
    }
}

fn resource_of_a_leak(item: &Item) -> OrphansResource {
    OrphansResource {
        kind: item.kind.name().into(),
        id: item.id.clone(),
        name: item.name.clone(),
        created_at: item.created,
        monthly_usd: item.kind.monthly_usd(),
        evidence: item.evidence.clone(),
        detail: None,
        tags: item.tags.clone(),
    }
}

fn resource_of_a_leftover(leftover: &plan::Leftover) -> OrphansResource {
    OrphansResource {
        kind: leftover.kind.name().into(),
        id: leftover.id.clone(),
        name: leftover.name.clone(),
        created_at: leftover.created,
        monthly_usd: leftover.monthly_usd,
        evidence: leftover.evidence.clone(),
        detail: Some(leftover.why.clone()),
        tags: leftover.tags.clone(),
    }
}
