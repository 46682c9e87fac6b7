//! `plan`: a dry run of the function's own sweep.

use futures::{StreamExt, stream};
use itertools::Itertools;

use super::args::Selection;
use super::exit::{Exit, Failure};
use super::render::{self, Heading};
use super::session::{READING_TIME, Session};
use super::sweeping::{self, CONCURRENT_LOCATIONS};
use super::targets::{Target, Targets};
use crate::audit;
use crate::model::Location;
use crate::model::report::{Action, Report};
use crate::model::text::few;
use crate::plan::{ClusterSelector, Conclusion, Ending, Plan};
use crate::share::Batch;
use crate::sweep::SweepRequest;
use crate::time::Deadline;

pub async fn run(session: &Session<'_>, targets: &Targets, selection: &Selection) -> Result<Exit, Failure> {
    let (all, deadline) = (targets.all.iter().collect_vec(), session.deadline(READING_TIME));
    let (conclusions, reports): (Vec<_>, Vec<_>) =
        forecast(session, &all, targets.heading, selection, &deadline).await?.into_iter().unzip();
    session.show(&reports, || render::reports(&reports, targets.heading, |_| true));
    let exit = Exit::of_all(&reports, selection.require_match)?;
    if exit == Exit::Pending && !session.json {
        session.console.note(next_step(&conclusions));
    }
    Ok(exit)
}

fn next_step(conclusions: &[Conclusion]) -> &'static str {
    if conclusions.iter().any(|conclusion| conclusion.finding.ending == Ending::NodesRemain) {
        "Nothing was changed, and nothing can be while the cluster has instances."
    } else {
        "Nothing was changed. To carry this out, run cluster-sweeper clean with the same options, and no --dry-run."
    }
}

/// A plan that rests on a failed read is an error, not a plan.
pub async fn forecast(
    session: &Session<'_>,
    targets: &[&Target],
    heading: Heading,
    selection: &Selection,
    deadline: &Deadline,
) -> Result<Vec<(Conclusion, Report)>, Failure> {
    let requests = targets.iter().map(|target| (*target, dry_run(target))).collect_vec();
    let conclusions = session.sweep(&requests, deadline, &|_, _| {}).await;
    if !targets.is_empty() && deadline.left().is_zero() {
        return Err(Failure::new("time ran out before the plan was complete").exiting(Exit::TimedOut));
    }
    let has_failed = |c: &Conclusion| !c.is_forecast || matches!(c.finding.ending, Ending::Fault | Ending::Rejected);
    if let Some((target, failed)) = targets.iter().zip(&conclusions).find(|(_, conclusion)| has_failed(conclusion)) {
        return Err(Failure::new(match heading {
            Heading::Short => failed.finding.reason.clone(),
            Heading::WithPlace => format!("{}: {}", target.label(heading), failed.finding.reason),
        }));
    }
    for (target, conclusion) in targets.iter().zip(&conclusions) {
        check_that_its_row_covers(&conclusion.plan, target)?;
    }
    let unmatched = unmatched_keep_entries(selection, &conclusions);
    let mut reports = Vec::new();
    for (target, conclusion) in targets.iter().zip(&conclusions) {
        let mut report = sweeping::report(target, conclusion);
        report.warnings.extend(conclusion.warning_about(&unmatched));
        reports.push(report);
    }
    let doubtful = targets.iter().map(|target| &target.location).zip(&mut reports);
    let by_location = doubtful.filter(|(_, report)| may_have_missed(report)).into_group_map();
    let searches = stream::iter(by_location).for_each_concurrent(CONCURRENT_LOCATIONS, |(location, reports)| {
        point_elsewhere(session, location, reports, deadline)
    });
    session.with_progress("Looking in the rest of the region", searches).await;
    Ok(conclusions.into_iter().zip(reports).collect())
}

/// A cluster that had nothing in any VPC when it was reported, and has now, is another cluster of that name.
fn check_that_its_row_covers(plan: &Plan, target: &Target) -> Result<(), Failure> {
    let mut vpcs = plan.items().filter(|item| item.is_pending()).filter_map(|item| item.vpc.as_ref());
    match vpcs.next() {
        Some(vpc) if target.left_nothing_in_a_vpc => {
            let label = target.label(Heading::WithPlace);
            let reused = Failure::new(format!("{label} had nothing in any VPC, and now has resources in {vpc}"));
            Err(reused.hint("the name may be in use again: remove its row, or make a new report"))
        }
        _ => Ok(()),
    }
}

fn dry_run(Target { selector, requested_at, .. }: &Target) -> SweepRequest {
    let (selector, requested_at) = (selector.clone(), *requested_at);
    SweepRequest { selector, dry_run: true, requested_at, earlier: Plan::default(), origin: None }
}

/// The typed entries that match nothing of any cluster. An entry may be meant for just one of them.
fn unmatched_keep_entries(selection: &Selection, conclusions: &[Conclusion]) -> Vec<String> {
    let mut entries = selection.typed_keep_entries();
    entries.retain(|entry| conclusions.iter().all(|c| c.warning_about(std::slice::from_ref(entry)).is_some()));
    entries
}

/// Whether the plan looks like that of a wrong name or a wrong VPC.
fn may_have_missed(report: &Report) -> bool {
    let removes_nothing = report.resources.iter().all(|resource| resource.action == Action::Keep);
    report.matched == 0 || (report.vpc_id.is_some() && removes_nothing)
}

/// Warns where the cluster has resources in another VPC, or else where a cluster of a similar name has some.
async fn point_elsewhere(session: &Session<'_>, location: &Location, reports: Vec<&mut Report>, deadline: &Deadline) {
    let present = clusters_present(session, location, deadline).await;
    for report in reports {
        let warning = match &present {
            Ok(present) => in_other_vpcs(report, present).or_else(|| similar_names(report, present)),
            Err(error) => Some(format!("the rest of the region could not be searched for the cluster: {error}")),
        };
        report.warnings.extend(warning);
    }
}

async fn clusters_present(
    session: &Session<'_>,
    location: &Location,
    deadline: &Deadline,
) -> Result<Vec<ClusterSelector>, String> {
    let aws = session.reach(location, deadline).await.map_err(|obstacle| obstacle.why)?;
    audit::clusters_present(&Batch::new(&aws, session.cloud.clock)).await.map_err(|error| error.to_string())
}

fn in_other_vpcs(report: &Report, present: &[ClusterSelector]) -> Option<String> {
    let (cluster, asked) = (report.cluster.as_ref()?, report.vpc_id.as_ref()?);
    let vpcs =
        present.iter().filter(|selector| selector.cluster == *cluster).filter_map(|selector| selector.vpc.as_ref());
    let others = few(vpcs.filter(|vpc| *vpc != asked), ", ");
    (!others.is_empty()).then(|| format!("{cluster} has resources in another VPC, which were not looked at: {others}"))
}

fn similar_names(report: &Report, present: &[ClusterSelector]) -> Option<String> {
    let asked = report.cluster.as_ref().filter(|_| report.matched == 0)?.to_lowercase();
    let mut near = Vec::new();
    for selector in present {
        let name = selector.cluster.to_lowercase();
        let distance = strsim::osa_distance(&name, &asked);
        if distance <= 1 + asked.len() / 6 || name.contains(&asked) || asked.contains(&name) {
            near.push((distance, format!("{} in {}", selector.cluster, selector.vpc.as_deref().unwrap_or("no VPC"))));
        }
    }
    let near = few(near.into_iter().sorted().map(|(_, place)| place), ", ");
    (!near.is_empty()).then(|| format!("this region does have resources of {near}"))
}
