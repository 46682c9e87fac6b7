//! Sorts a batch's requests into jobs, and the jobs into lines that can run side by side. Pure.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;

use super::SweepRequest;
use crate::journal::Origin;
use crate::model::ClusterName;
use crate::plan::{Finding, KeepList, Plan, Sweep, SweepSpec};

/// The requests that ask for exactly the same, and are swept as one.
pub struct Job {
    pub sweep: Sweep,
    pub dry_run: bool,
    /// The journal's keep lists bind such a job, and must not bind a person's request.
    is_the_triggers: bool,
    pub earlier: Plan,
    pub requests: Vec<OpenRequest>,
    /// By the requests' positions.
    pub origins: BTreeMap<usize, Origin>,
}

/// A request that has no conclusion yet. Each is judged by its own time.
pub struct OpenRequest {
    pub position: usize,
    pub requested_at: Timestamp,
    /// In a dry run, what would have stopped a real one.
    pub objections: Vec<Finding>,
}

fn is_the_triggers(request: &SweepRequest) -> bool {
    request.origin.as_ref().is_some_and(|origin| origin.is_the_triggers)
}

impl Job {
    fn serves(&self, request: &SweepRequest) -> bool {
        // Every field is named, so that a new one cannot be overlooked here. Keep lists are merged instead, and keep
        // tags come from the caller, not from a request.
        let SweepSpec { cluster, vpc, scope, options, strict_keep, keep: _, keep_tags: _ } = &request.spec;
        let own = &self.sweep;
        (cluster, vpc, scope, request.dry_run) == (&own.cluster, &own.vpc, &own.scope, self.dry_run)
            && (options, strict_keep, is_the_triggers(request))
                == (&own.options, &own.strict_keep, self.is_the_triggers)
            && (options.also_delete.is_empty() || request.state.on_eks == own.state.on_eks)
    }
}

/// The jobs, the oldest request's first. Those that could remove the same resource share a line, and run in turn.
pub fn lines(requests: Vec<SweepRequest>) -> Vec<Vec<Job>> {
    let mut by_cluster: BTreeMap<ClusterName, Vec<(usize, SweepRequest)>> = BTreeMap::new();
    for (position, request) in requests.into_iter().enumerate().sorted_by_key(|(_, request)| request.requested_at) {
        by_cluster.entry(request.spec.cluster.clone()).or_default().push((position, request));
    }
    let mut lines: Vec<Vec<Job>> =
        by_cluster.into_values().flat_map(|requests| in_lines(jobs_of_one_cluster(requests))).collect();
    lines.sort_by_key(|line| (line[0].requests[0].requested_at, line[0].requests[0].position));
    lines
}

fn jobs_of_one_cluster(requests: Vec<(usize, SweepRequest)>) -> Vec<Job> {
    // What any request for the cluster wants kept, all of them keep.
    let keep: KeepList = match &requests[..] {
        [(_, only)] => only.spec.keep.clone(),
        several => several.iter().flat_map(|(_, request)| request.spec.keep.ids()).collect(),
    };
    let mut jobs: Vec<Job> = Vec::new();
    for (position, request) in requests {
        let open = OpenRequest { position, requested_at: request.requested_at, objections: Vec::new() };
        let origin = request.origin.clone().map(|origin| (position, origin));
        match jobs.iter_mut().find(|job| job.serves(&request)) {
            Some(job) => {
                job.requests.push(open);
                job.origins.extend(origin);
                job.sweep.state.add(request.state);
            }
            None => jobs.push(Job {
                is_the_triggers: is_the_triggers(&request),
                sweep: Sweep::new(SweepSpec { keep: keep.clone(), ..request.spec }, request.state),
                dry_run: request.dry_run,
                earlier: request.earlier,
                requests: vec![open],
                origins: origin.into_iter().collect(),
            }),
        }
    }
    jobs
}

fn in_lines(jobs: Vec<Job>) -> Vec<Vec<Job>> {
    let (dry_runs, real): (Vec<Job>, Vec<Job>) = jobs.into_iter().partition(|job| job.dry_run);
    let mut lines: Vec<Vec<Job>> = dry_runs.into_iter().map(|job| vec![job]).collect();
    // A job that names no VPC overlaps with all the others.
    let all_overlap = real.iter().any(|job| job.sweep.vpc.is_none());
    let by_vpc = real.into_iter().into_group_map_by(|job| job.sweep.vpc.clone().filter(|_| !all_overlap));
    lines.extend(by_vpc.into_values());
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each request is `CLUSTER VPC [dry]`. Returns the lines, as the positions of each job's requests.
    fn positions(requests: &[&str]) -> Vec<Vec<Vec<usize>>> {
        let request = |text: &&str| {
            let words: Vec<&str> = text.split(' ').collect();
            let vpc = Some(words[1].into()).filter(|_| words[1] != "any");
            SweepRequest {
                spec: SweepSpec { cluster: words[0].into(), vpc, ..SweepSpec::default() },
                state: Default::default(),
                dry_run: words.len() > 2,
                requested_at: Timestamp::UNIX_EPOCH,
                earlier: Plan::default(),
                origin: None,
            }
        };
        let of_job = |job: &Job| job.requests.iter().map(|request| request.position).collect();
        lines(requests.iter().map(request).collect()).iter().map(|line| line.iter().map(of_job).collect()).collect()
    }

    #[test]
    fn equal_requests_are_one_job_and_overlapping_ones_run_in_turn() {
        assert_eq!(
            positions(&["c a", "d a", "c a", "c b", "c a dry"]),
            [[vec![0, 2]], [vec![1]], [vec![3]], [vec![4]]]
        );
        assert_eq!(positions(&["c a", "c any", "c b"]), [[[0], [1], [2]]]);
    }
}
