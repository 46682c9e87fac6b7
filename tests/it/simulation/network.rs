//! `clean ID` and `--also-delete network` on random VPCs under random faults, with an oracle of their own.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cluster_sweeper::sandbox::{Account, Fault, Resource, Sandbox, Type};
use proptest::prelude::*;

use crate::network::install;
use crate::support::*;

const FAULTS: [Fault; 5] = [
    Fault::Error("Throttling"),
    Fault::Error("InternalError"),
    Fault::Error("AccessDenied"),
    Fault::LostAnswer,
    Fault::Hang,
];

/// What someone else has in the dead cluster's VPC.
#[derive(Clone, Copy, Debug)]
enum Neighbour {
    Database,
    Peering,
    VpnGateway,
    LiveCluster,
    Subnet,
    Group,
}

#[derive(Debug)]
pub struct Case {
    neighbour: Option<Neighbour>,
    /// The position of a part that has the keep tag.
    kept: Option<usize>,
    has_leaks: bool,
    is_by_id: bool,
    asks_for_the_network: bool,
    read_lag: u64,
    fault_percent: u8,
    seed: u64,
}

pub fn cases() -> impl Strategy<Value = Case> {
    use Neighbour::*;
    let neighbours = prop::option::weighted(
        0.4,
        prop::sample::select(vec![Database, Peering, VpnGateway, LiveCluster, Subnet, Group]),
    );
    let choices = (any::<bool>(), any::<bool>(), prop::bool::weighted(0.85));
    (neighbours, prop::option::weighted(0.25, 0..10_usize), choices, 0..6_u64, 0..8_u8, any::<u64>()).prop_map(
        |(neighbour, kept, (has_leaks, is_by_id, asks_for_the_network), read_lag, fault_percent, seed)| Case {
            neighbour,
            kept,
            has_leaks,
            is_by_id,
            asks_for_the_network,
            read_lag,
            fault_percent,
            seed,
        },
    )
}

/// Returns all that may go.
fn build(case: &Case, account: &mut Account) -> BTreeSet<String> {
    (account.linger, account.read_lag) = (Duration::from_secs(30), Duration::from_secs(case.read_lag));
    install(account, "c2", OTHER_VPC);
    let mut parts = install(account, "c", VPC);
    let mut may_go = BTreeSet::from([parts.remove(1)]);
    if case.has_leaks {
        let group = account.add(new(Type::Group).of_ingress("c"));
        may_go.extend([account.add(new(Type::Application).of_ingress("c").using(&group)), group]);
    }
    case.neighbour.map(|neighbour| {
        account.add(match neighbour {
            Neighbour::Database => Resource { requester_managed: true, ..new(Type::Interface).under("a database") },
            Neighbour::Peering => new(Type::Peering),
            Neighbour::VpnGateway => new(Type::VpnGateway),
            Neighbour::LiveCluster => new(Type::Eks).named("blue").in_state("ACTIVE"),
            Neighbour::Subnet => new(Type::Subnet),
            Neighbour::Group => new(Type::Group),
        })
    });
    if let Some(kept) = case.kept.filter(|position| *position < parts.len()) {
        account.edit(&parts.remove(kept)).tags.insert("cluster-sweeper/keep".into(), String::new());
    }
    let may_go_beside_the_neighbour = |id: &String| match (case.neighbour, account.get(id).unwrap().kind) {
        (None, _) => true,
        (Some(Neighbour::Group), kind) => kind != Type::Vpc,
        _ => false,
    };
    may_go.extend(parts.into_iter().filter(|id| case.asks_for_the_network && may_go_beside_the_neighbour(id)));
    may_go
}

pub async fn simulate(case: &Case) -> Vec<String> {
    let sandbox = Sandbox::paused();
    let may_go = sandbox.with(|account| build(case, account));
    let violations = Arc::new(Mutex::new(Vec::new()));
    let watch = |fault_percent: u8| {
        let (may_go, violations, mut random) =
            (may_go.clone(), violations.clone(), fastrand::Rng::with_seed(case.seed));
        sandbox.world().clear_hooks();
        sandbox.world().hook(move |request, _| {
            let detached = Some(request.text("InternetGatewayId")).filter(|_| request.call.contains("Detach"));
            let wrong = request.removes().into_iter().chain(detached).filter(|id| !may_go.contains(*id));
            violations.lock().unwrap().extend(wrong.map(|id| format!("{} was called for {id}", request.call)));
            (random.u8(0..100) < fault_percent).then(|| FAULTS[random.usize(..FAULTS.len())])
        });
    };
    let network = if case.asks_for_the_network { "--also-delete network" } else { "" };
    let (by_id, by_name) =
        (format!("clean {VPC} --scope owned --yes"), format!("clean c --scope owned {network} --yes"));
    watch(case.fault_percent);
    said(&sandbox, if case.is_by_id { &by_id } else { &by_name }).await;
    watch(0);
    let text = said(&sandbox, &by_name).await;

    let mut violations = violations.lock().unwrap().clone();
    if case.asks_for_the_network && case.neighbour.is_none() && case.kept.is_none() {
        let left = may_go.iter().filter(|id| sandbox.with(|account| account.get(id).is_some()));
        violations.extend(left.map(|id| format!("{id} was left: {text}")));
    }
    violations
}
