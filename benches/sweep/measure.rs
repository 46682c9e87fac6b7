//! Runs one tool on one scenario in simulated time, and counts from the sandbox's log.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use cluster_sweeper::sandbox::scenarios::Cluster;
use cluster_sweeper::sandbox::{Account, Sandbox, Stack};
use futures::future::{join, join_all, select};
use itertools::Itertools;
use peak_alloc::PeakAlloc;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::journal_cost::TableUse;
use crate::models::Model;
use crate::scenario::{Scenario, Victim};

#[global_allocator]
pub static HEAP: PeakAlloc = PeakAlloc;

/// A model that has not finished by then is stopped.
const PATIENCE: Duration = Duration::from_hours(24);

const LEFTOVER_READS: [&str; 8] =
    ["Volumes", "Snapshots", "LaunchTemplates", "Addresses", "NatGateways", "VpcEndpoints", "iam:", "logs:"];

#[derive(Default)]
pub struct Figures {
    pub scan_reads: usize,
    pub health_reads: usize,
    pub other_reads: usize,
    pub changes: usize,
    /// Counted here alone.
    pub throttled: usize,
    /// Not among `calls`, since they draw on no limit that a cluster shares.
    pub journal_calls: usize,
    /// For the kinds that go on request, which the models do not look for. Not among `calls` either.
    pub leftover_reads: usize,
    pub seconds: f64,
    /// Until the last cluster's VPC was free, if every one's came free.
    pub seconds_to_free: Option<f64>,
    pub clean_clusters: usize,
    pub controllers_throttled: usize,
}

impl Figures {
    pub fn reads(&self) -> usize {
        self.scan_reads + self.health_reads + self.other_reads
    }

    pub fn calls(&self) -> usize {
        self.reads() + self.changes + self.throttled
    }
}

pub struct Ours {
    pub figures: Figures,
    pub floor: f64,
    pub deliveries: usize,
    pub said_clean: usize,
    /// Above what the simulated account takes at rest.
    pub peak_heap_mb: f64,
    pub table_use: TableUse,
    pub calls_by_name: BTreeMap<String, usize>,
}

pub fn in_simulated_time<T>(work: impl Future<Output = T>) -> T {
    fastrand::seed(1);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("a runtime").block_on(work)
}

/// `table` is the journal's, or empty for a function without one.
pub fn ours(scenario: &Scenario, table: &str) -> Ours {
    in_simulated_time(async {
        let (sandbox, victims) = scenario.build();
        let (mut stack, started, expected) = (Stack::new(&sandbox), Instant::now(), Cell::new(true));
        stack.variables.insert("SWEEPER_JOURNAL_TABLE", table.into());
        let senders = async {
            for victim in &victims {
                sleep_until(started + victim.arrives_after).await;
                stack.send(json!({ "cluster": victim.name, "vpcId": victim.vpc }));
            }
            expected.set(false);
        };
        HEAP.reset_peak_usage();
        let at_rest = HEAP.current_usage();
        let figures = measure(scenario, &sandbox, &victims, join(senders, stack.run_while(|| expected.get()))).await;
        let peak_heap_mb = (HEAP.peak_usage() - at_rest) as f64 / 1e6;
        let table_use = TableUse::of(&sandbox.world());
        let reports = stack.reports();
        let said_clean = reports.iter().filter(|(_, report)| report["status"] == "clean").count();
        let calls_by_name =
            sandbox.world().calls.iter().map(|call| call.name.to_string()).counts().into_iter().collect();
        let (floor, deliveries) = (scenario.floor(&stack), reports.len());
        Ours { figures, floor, deliveries, said_clean, peak_heap_mb, table_use, calls_by_name }
    })
}

pub fn model(scenario: &Scenario, model: Model) -> Figures {
    in_simulated_time(async {
        let (sandbox, victims) = scenario.build();
        measure(scenario, &sandbox, &victims, timeout(PATIENCE, model.run(&sandbox, &victims))).await
    })
}

pub async fn measure(scenario: &Scenario, sandbox: &Sandbox, victims: &[Victim], work: impl Future) -> Figures {
    let controllers_throttled = Cell::new(0);
    let controllers = async {
        if scenario.controllers {
            live_controllers(sandbox, &controllers_throttled).await;
        }
        std::future::pending::<()>().await;
    };
    select(Box::pin(work), Box::pin(controllers)).await;

    let mut world = sandbox.world();
    let mut figures = Figures { controllers_throttled: controllers_throttled.get(), ..Figures::default() };
    for call in world.calls.iter().filter(|call| !call.name.starts_with("sqs:")) {
        *match &*call.name {
            name if name.starts_with("dynamodb:") => &mut figures.journal_calls,
            name if LEFTOVER_READS.iter().any(|part| name.contains(part)) => &mut figures.leftover_reads,
            _ if call.throttled => &mut figures.throttled,
            name if name.contains(":Delete") || name.contains(":Revoke") => &mut figures.changes,
            name if name.ends_with("Health") => &mut figures.health_reads,
            name if name.starts_with("elb") || name.starts_with("tagging:") => &mut figures.scan_reads,
            _ => &mut figures.other_reads,
        } += 1;
    }
    // GuardDuty's group is looked for with the same call as any other, once for each look at the endpoints.
    let guarddutys_groups = world.count("ec2:DescribeVpcEndpoints");
    figures.other_reads -= guarddutys_groups;
    figures.leftover_reads += guarddutys_groups;
    figures.seconds = (world.calls[world.calls.len() - 1].at - world.calls[0].at + world.latency).as_secs_f64();
    let is_clean = |victim: &&Victim| victim.ids.leaks().iter().all(|id| world.home().get(id).is_none());
    figures.clean_clusters = victims.iter().filter(is_clean).count();
    let first_call = world.calls[0].at;
    let freed: Option<Vec<Instant>> = victims.iter().map(|victim| vpc_freed_at(victim, world.home())).collect();
    figures.seconds_to_free =
        freed.and_then(|times| times.into_iter().max()).map(|last| (last - first_call).as_secs_f64());
    figures
}

/// When the last of the cluster's load balancers, interfaces and groups went. A target group holds no VPC.
fn vpc_freed_at(victim: &Victim, account: &Account) -> Option<Instant> {
    let Cluster { classic, application, network, classic_group, application_group, .. } = &victim.ids;
    let mut times = Vec::new();
    for balancer in [classic, application, network] {
        times.push(account.ever(balancer)?.gone_at? + account.linger);
    }
    for group in [classic_group, application_group] {
        times.push(account.ever(group)?.gone_at?);
    }
    times.into_iter().max()
}

/// A steady fifth of each limit that a sweep draws on.
async fn live_controllers(sandbox: &Sandbox, throttled: &Cell<usize>) {
    let rates = [
        ("elb:DescribeLoadBalancers", 1.4),
        ("elb:RegisterInstancesWithLoadBalancer", 0.6),
        ("elbv2:DescribeTargetHealth", 1.4),
        ("elbv2:RegisterTargets", 0.6),
        ("ec2:DescribeInstances", 4.0),
        ("ec2:DescribeNetworkInterfaces", 4.0),
        ("ec2:DescribeSecurityGroups", 4.0),
        ("ec2:RevokeSecurityGroupIngress", 1.0),
        ("ec2:DeleteSecurityGroup", 1.0),
    ];
    join_all(rates.map(|(call, rate)| async move {
        loop {
            throttled.update(|count| count + usize::from(!sandbox.world().admit_bystander(call)));
            sleep(Duration::from_secs_f64(1.0 / rate)).await;
        }
    }))
    .await;
}
