//! The accounts that are swept, and the least time that sweeping them could take.

use std::time::Duration;

use cluster_sweeper::sandbox::scenarios::Cluster;
use cluster_sweeper::sandbox::{Sandbox, Stack};

const LINGER: f64 = 30.0;
const LATENCY: f64 = 0.05;
const SHARE: f64 = 0.4;

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub clusters: usize,
    /// Other clusters' load balancers, spread over the same VPCs.
    pub neighbours: usize,
    pub vpc_each: bool,
    pub seconds_between_arrivals: u64,
    /// Live controllers use a fifth of every limit.
    pub controllers: bool,
}

pub struct Victim {
    pub name: String,
    pub vpc: String,
    pub ids: Cluster,
    pub arrives_after: Duration,
}

impl Scenario {
    pub fn build(&self) -> (Sandbox, Vec<Victim>) {
        let sandbox = Sandbox::paused();
        let vpcs = if self.vpc_each { self.clusters } else { 1 };
        let vpc = |number: usize| format!("vpc-{:017x}", number % vpcs);
        let victims = sandbox.with(|account| {
            account.linger = Duration::from_secs_f64(LINGER);
            (0..vpcs).for_each(|number| account.add_neighbours(self.neighbours / vpcs, &vpc(number)));
            let add = |number| {
                let (name, vpc) = (format!("cluster-{number}"), vpc(number));
                let ids = account.add_cluster(&name, &vpc);
                Victim {
                    name,
                    vpc,
                    ids,
                    arrives_after: Duration::from_secs(self.seconds_between_arrivals * number as u64),
                }
            };
            (0..self.clusters).map(add).collect()
        });
        (sandbox, victims)
    }

    /// Seconds for one scan and one verifying listing a batch, and one call for each health read and change.
    ///
    /// Only the v2 API's buckets are worked out: it has the most calls and the tightest limits.
    pub fn floor(&self, stack: &Stack) -> f64 {
        let batches = self.clusters.div_ceil(stack.batch_size);
        let in_turn = batches.div_ceil(stack.concurrency) as f64;
        let batch = self.clusters.min(stack.batch_size);
        let clusters = in_turn * batch as f64;
        let time_for = |calls: f64, burst: f64, refill: f64| (calls - burst * SHARE).max(0.0) / (refill * SHARE);

        let balancers = self.neighbours / 2 + 2 * self.clusters;
        let in_reach = if self.vpc_each { balancers * batch / self.clusters } else { balancers };
        let listing = |resources: usize| 2.0 * resources.div_ceil(400).max(1) as f64;
        let scan = listing(balancers) + (in_reach.div_ceil(20) + (2 * batch).div_ceil(20)) as f64;
        let verification = listing(self.neighbours / 2);
        let first_scan = time_for(scan, 40.0, 10.0).max((listing(balancers) + 2.0) * LATENCY);

        // Each cluster has two health reads and four deletions, of which the first two start the lingering.
        let all_calls = time_for(in_turn * (scan + verification) + 6.0 * clusters, 40.0, 10.0);
        let all_changes = first_scan + time_for(4.0 * clusters, 20.0, 3.0);
        let last_arrival = (self.seconds_between_arrivals * (self.clusters as u64 - 1)) as f64;
        let last_balancer = first_scan + 2.0 * LATENCY + time_for(2.0 * clusters, 20.0, 3.0).max(last_arrival);
        let last_group = last_balancer + LINGER + 2.0 * LATENCY;
        all_calls.max(all_changes.max(last_group) + verification * LATENCY)
    }
}
