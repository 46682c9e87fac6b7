//! Where a plan finds nothing, looks for the cluster that was meant in the rest of the region.

use itertools::Itertools;

use super::exit::Failure;
use super::session::Session;
use super::targets::Target;
use crate::audit::Region;
use crate::model::Location;
use crate::model::report::{Action, Report};
use crate::plan::Sweep;
use crate::share::Batch;
use crate::text::few;
use crate::time::Deadline;

/// Whether the plan looks like that of a wrong name or a wrong VPC.
pub fn may_have_missed(report: &Report) -> bool {
    let removes_nothing = report.resources.iter().all(|resource| resource.action == Action::Keep);
    report.matched == 0 || (report.vpc_id.is_some() && removes_nothing)
}

/// Warns each report of what the region has under a like name. Returns the sweeps that were surely meant instead.
pub async fn look_around(
    session: &Session<'_>,
    location: &Location,
    plans: Vec<(&Target, &mut Report)>,
    deadline: &Deadline,
) -> Vec<Sweep> {
    let region = read_region(session, location, deadline).await;
    let mut meant = Vec::new();
    for (target, report) in plans {
        let found = match &region {
            Ok(region) => look_for(target, report, region).await,
            Err(why) => Err(why.clone()),
        };
        match found {
            Ok(sweeps) => meant.extend(sweeps),
            Err(why) => {
                report.warnings.push(format!("the rest of the region could not be searched for the cluster: {why}"))
            }
        }
    }
    meant
}

/// The error for a command that was given the wrong name or VPC, unless none was `meant`.
pub fn failure(meant: &[Sweep]) -> Option<Failure> {
    let first = meant.first()?;
    let places = few(meant.iter().map(name_and_vpc), ", ");
    let vpc = first.vpc.as_ref().map(|vpc| format!(" and --vpc {vpc}")).unwrap_or_default();
    let missed = Failure::new(format!("nothing matched, but a cluster that has gone has left resources: {places}"));
    Some(missed.hint(format!("if you meant that one, give the name {}{vpc}", first.cluster)))
}

async fn read_region(session: &Session<'_>, location: &Location, deadline: &Deadline) -> Result<Region, String> {
    let aws = session.reach(location, deadline).await.map_err(|obstacle| obstacle.why)?;
    Region::read(Batch::new(&aws, session.aws_clock)).await.map_err(|error| error.to_string())
}

async fn look_for(target: &Target, report: &mut Report, region: &Region) -> Result<Vec<Sweep>, String> {
    let asked = &Sweep::new(target.spec.clone(), target.state.clone());
    let present = region.clusters(asked);
    report.warnings.extend(in_other_vpcs(asked, &present).or_else(|| similar_names(report, asked, &present)));
    // A report's row says where to look, and its other rows may have been struck out on purpose.
    if report.matched > 0 || target.is_from_a_report {
        return Ok(Vec::new());
    }
    let is_the_same_name_elsewhere = |other: &Sweep| {
        other.cluster.eq_ignore_ascii_case(&asked.cluster)
            && (other.cluster != asked.cluster || !asked.covers(other.vpc.as_ref()))
    };
    let candidates = present.into_iter().filter(is_the_same_name_elsewhere).collect();
    let meant = region.gone_with_leaks(candidates).await.map_err(|obstacle| obstacle.why)?;
    // A cluster that was deleted in the very place that was named has simply left nothing there.
    let is_the_right_place = !meant.is_empty() && region.has_its_deletion(asked).await;
    Ok(if is_the_right_place { Vec::new() } else { meant })
}

fn name_and_vpc(sweep: &Sweep) -> String {
    format!("{} in {}", sweep.cluster, sweep.vpc.as_deref().unwrap_or("no VPC"))
}

fn in_other_vpcs(asked: &Sweep, present: &[Sweep]) -> Option<String> {
    let namesakes = present.iter().filter(|other| other.cluster == asked.cluster && !asked.covers(other.vpc.as_ref()));
    let others = few(namesakes.filter_map(|other| other.vpc.as_ref()), ", ");
    let cluster = &asked.cluster;
    (!others.is_empty()).then(|| format!("{cluster} has resources in another VPC, which were not looked at: {others}"))
}

fn similar_names(report: &Report, asked: &Sweep, present: &[Sweep]) -> Option<String> {
    let asked = Some(asked.cluster.to_lowercase()).filter(|_| report.matched == 0)?;
    let mut near = Vec::new();
    for sweep in present {
        let name = sweep.cluster.to_lowercase();
        let distance = strsim::osa_distance(&name, &asked);
        if distance <= 1 + asked.len() / 6 || name.contains(&asked) || asked.contains(&name) {
            near.push((distance, name_and_vpc(sweep)));
        }
    }
    let near = few(near.into_iter().sorted().map(|(_, place)| place), ", ");
    (!near.is_empty()).then(|| format!("this region does have resources of {near}"))
}
