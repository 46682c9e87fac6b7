//! Random accounts under random faults, watched by an oracle. `PROPTEST_CASES=100000` makes a long run.

mod auditor;
mod evidence;
mod network;
mod oracle;
mod remains;
mod world;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cluster_sweeper::sandbox::scenarios::ZONE;
use cluster_sweeper::sandbox::{ACCOUNT, Fault, REGION, REPLIES, REQUESTS, Sandbox, Stack, queue_url};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::MEMBER;
use oracle::Oracle;
use world::{Case, Twist};

/// Faults stop after this many calls, so that every request can finish.
const CALLS_WITH_FAULTS: usize = 300;
const FAULTS: [Fault; 9] = [
    Fault::Error("Throttling"),
    Fault::Error("InternalError"),
    Fault::Error("ServiceUnavailable"),
    Fault::Error("AccessDenied"),
    Fault::LostAnswer,
    Fault::Hang,
    Fault::Crash { after_effect: false },
    Fault::Crash { after_effect: true },
    Fault::Panic,
];

fn number_of_cases() -> u32 {
    let usual = if crate::support::is_exhaustive() { 128 } else { 24 };
    std::env::var("PROPTEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: number_of_cases(),
        // The short run draws the same cases each time, so that one commit always gives one result.
        rng_seed: if std::env::var("PROPTEST_CASES").is_ok() { RngSeed::Random } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        max_shrink_iters: 100,
        ..ProptestConfig::default()
    })]

    #[test]
fn a_network_loses_nothing_that_anyone_may_need(case in network::cases()) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let violations = runtime.block_on(network::simulate(&case));
    prop_assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn nothing_wrong_is_removed_and_no_request_is_lost(case in world::cases()) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let violations = runtime.block_on(simulate(&case));
        prop_assert!(violations.is_empty(), "{violations:#?}");
    }
}

/// Each delivery spends a wave on the protected load balancer, and must still have time to close the port.
#[tokio::test(start_paused = true)]
async fn a_slow_account_and_a_short_timeout_leave_time_for_a_port_rule() {
    let in_own_account = || Case {
        clusters: vec![[Twist::PortRules, Twist::Protected].into()],
        linger: 0,
        read_lag: 0,
        target_group_lag: 0,
        history_delay: 0,
        fault_percent: 0,
        batch_size: 1,
        timeout: 20,
        wait: 0,
        in_member_account: false,
        has_journal: true,
        latency_ms: 700,
        seed: 0,
    };
    assert_eq!(simulate(&in_own_account()).await, [""; 0]);

    let with_more_to_read = Case {
        clusters: vec![[Twist::PortRules, Twist::Protected, Twist::ClassicNameUsedAgain].into()],
        in_member_account: true,
        seed: 1,
        ..in_own_account()
    };
    assert_eq!(simulate(&with_more_to_read).await, [""; 0]);
}

async fn simulate(case: &Case) -> Vec<String> {
    fastrand::seed(case.seed);
    let sandbox = Sandbox::paused();
    let mut stack = Stack::new(&sandbox);
    (stack.batch_size, stack.timeout) = (case.batch_size, Duration::from_secs(case.timeout));
    stack.visibility = 3 * stack.timeout;
    stack.variables.insert("SWEEPER_WAIT_SECONDS", case.wait.to_string());
    stack.variables.insert("SWEEPER_MAX_RECEIVES", "10".into());
    sandbox.world().redrive_after = 12;
    stack.variables.extend([("SWEEPER_ACCOUNTS", MEMBER.into()), ("SWEEPER_ROLE_NAME", "member".into())]);
    stack.variables.insert("SWEEPER_DNS_ZONES", ZONE.into());
    if !case.has_journal {
        stack.variables.remove("SWEEPER_JOURNAL_TABLE");
    }
    sandbox.world().latency = Duration::from_millis(case.latency_ms);

    let account = if case.in_member_account { MEMBER } else { ACCOUNT };
    let now = sandbox.world().now();
    let mut oracle = world::build(case, sandbox.world().account(account, REGION), now);
    if case.in_member_account {
        // Namesakes in the function's own account, which no request is about.
        oracle.clusters.iter().for_each(|cluster| _ = sandbox.with(|home| home.add_cluster(&cluster.name, world::VPC)));
    }
    for (index, cluster) in oracle.clusters.clone().iter().enumerate() {
        let id = format!("request-{index}");
        let vpc = cluster.names_its_vpc.then_some(cluster.vpc);
        let scope = if cluster.twists.contains(&Twist::ScopeControllers) { "controllers" } else { "owned" };
        let body = json!({
            "cluster": cluster.name, "account": account, "vpcId": vpc, "keep": cluster.keep, "scope": scope,
            "alsoDelete": "all", "dryRun": cluster.is_dry_run(), "id": id, "replyTo": queue_url(REPLIES),
        });
        stack.send(&body);
        if let Some(event) = &cluster.event {
            stack.send(json!({ "detail-type": "AWS API Call via CloudTrail", "account": account, "detail": event }));
        } else if cluster.twists.contains(&Twist::DeliveredTwice) {
            stack.send(&body);
        }
        oracle.requests.push((id, index));
    }

    let oracle = Arc::new(Mutex::new(oracle));
    let (watcher, has_journal) = (oracle.clone(), case.has_journal);
    sandbox.world().hook(move |request, world| {
        let mut oracle = watcher.lock().unwrap();
        oracle.before_call(request, world);
        if has_journal {
            let violations = auditor::before_call(&oracle, request, world);
            oracle.violations.extend(violations);
        }
        None
    });
    inject_faults(case, &sandbox, &oracle);

    stack.drain().await;
    oracle.lock().unwrap().faults_have_stopped = true;
    // What the faults dead-lettered gets its hourly retry.
    if !sandbox.world().queue(cluster_sweeper::sandbox::DEAD_LETTERS).is_empty() {
        tokio::time::sleep(Duration::from_hours(1)).await;
        stack.run_schedule().await.unwrap();
        stack.drain().await;
    }
    let mut world = sandbox.world();
    assert!(world.queue(REQUESTS).is_empty());
    assert!(!case.in_member_account || world.home().removed().is_empty(), "the wrong account was swept");
    let mut oracle = oracle.lock().unwrap();
    oracle.at_the_end(&mut world);
    std::mem::take(&mut oracle.violations)
}

fn inject_faults(case: &Case, sandbox: &Sandbox, oracle: &Arc<Mutex<Oracle>>) {
    let (mut random, percent, oracle) = (fastrand::Rng::with_seed(case.seed), case.fault_percent, oracle.clone());
    let (mut current, mut repeats) = (Fault::Hang, 0);
    sandbox.world().hook(move |request, world| {
        let mut oracle = oracle.lock().unwrap();
        world::interfere(&mut oracle, request, world, &mut random);
        if repeats == 0 && random.u8(..100) < percent {
            // Some come in runs, to outlast the retries.
            (current, repeats) = (random.choice(FAULTS).unwrap(), random.choice([1, 1, 1, 6]).unwrap());
        }
        repeats = u32::checked_sub(repeats, 1)?;
        // A denied reply is a recipient that can never be reached, which other tests cover.
        let is_denied_send = current == Fault::Error("AccessDenied") && request.call.starts_with("sqs:");
        (!oracle.faults_have_stopped && world.calls.len() < CALLS_WITH_FAULTS && !is_denied_send).then_some(current)
    });
}
