//! Builds a random account, and tells the oracle what it built.

use std::collections::BTreeSet;
use std::time::Duration;

use cluster_sweeper::sandbox::{Account, REGION, Request, Resource, Type, World};
use jiff::Timestamp;
use proptest::prelude::*;
use tokio::time::Instant;

use super::oracle::{Oracle, Truth};
use super::{evidence, remains};

pub const VPC: &str = "vpc-0000000a";
pub const OTHER_VPC: &str = "vpc-0000000b";
/// Each is a prefix of the next.
const NAMES: [&str; 3] = ["web", "web-1", "web-10"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Twist {
    // More to remove.
    CycleOfGroups,
    DetachedResources,
    PortRules,
    LateBalancer,
    RegionalRemains,
    OrphanedNodes,
    DnsRecords,
    SeenInEks,
    /// A load balancer that an annotation named.
    NamedBalancer,
    /// Beside its request comes an event of a deletion that the history has.
    TrueEvent,
    /// Beside it, another cluster that was alone in its VPC with GuardDuty.
    LoneNeighbour,
    // Things that must stay.
    KeepTagOnBalancer,
    KeepListOnGroup,
    SharedWithNeighbour,
    ManagedByCloudFormation,
    NamesakeInOtherVpc,
    ClassicNameUsedAgain,
    LiveNamesakeInOtherVpc,
    AdoptedBalancer,
    SleepingNamesakeInOtherVpc,
    /// Beside its request comes an event of a deletion that never was, and gives a live cluster's issuer.
    ForgedEvent,
    /// An earlier cluster of its name was deleted from EKS, and this one runs Karpenter's nodes elsewhere than on EKS.
    NameUsedAgainOffEks,
    // Things in the way.
    Serving,
    Protected,
    GroupUsedByDatabase,
    NamedByKeptGroup,
    // The cluster and its request.
    StillLive,
    Asleep,
    HiddenNodeShuttingDown,
    CreatedAgain,
    DeliveredTwice,
    NamesNoVpc,
    DryRun,
    ScopeControllers,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub clusters: Vec<BTreeSet<Twist>>,
    pub linger: u64,
    pub read_lag: u64,
    pub target_group_lag: u64,
    pub history_delay: u64,
    pub fault_percent: u8,
    pub batch_size: usize,
    pub timeout: u64,
    pub wait: u64,
    pub in_member_account: bool,
    pub has_journal: bool,
    pub latency_ms: u64,
    pub seed: u64,
}

pub fn cases() -> impl Strategy<Value = Case> {
    use Twist::*;
    use prop::sample::select;
    let twists = select(vec![
        CycleOfGroups,
        DetachedResources,
        PortRules,
        LateBalancer,
        RegionalRemains,
        RegionalRemains,
        OrphanedNodes,
        DnsRecords,
        SeenInEks,
        LoneNeighbour,
        LiveNamesakeInOtherVpc,
        KeepTagOnBalancer,
        KeepListOnGroup,
        SharedWithNeighbour,
        ManagedByCloudFormation,
        NamesakeInOtherVpc,
        ClassicNameUsedAgain,
        Serving,
        Protected,
        GroupUsedByDatabase,
        NamedByKeptGroup,
        StillLive,
        HiddenNodeShuttingDown,
        CreatedAgain,
        DeliveredTwice,
        NamesNoVpc,
        DryRun,
        ScopeControllers,
        ScopeControllers,
        NamedBalancer,
        TrueEvent,
        TrueEvent,
        AdoptedBalancer,
        SleepingNamesakeInOtherVpc,
        ForgedEvent,
        NameUsedAgainOffEks,
        Asleep,
    ]);
    let twists = prop::collection::btree_set(twists, 0..7).prop_map(evidence::without_contradictions);
    let clusters = prop::collection::vec(twists, 1..3);
    let lags = (select(vec![0, 0, 7, 45]), select(vec![0, 0, 2, 15]), select(vec![0, 0, 3]), select(vec![0, 60, 600]));
    let function = (select(vec![1, 50]), select(vec![20, 300]), select(vec![0, 10, 10, 60]));
    let place = (any::<bool>(), prop::bool::weighted(0.75), select(vec![50, 50, 700]));
    (clusters, lags, select(vec![0, 2, 5, 15]), function, place, any::<u64>()).prop_map(
        |(
            clusters,
            (linger, read_lag, target_group_lag, history_delay),
            fault_percent,
            (batch_size, timeout, wait),
            (in_member_account, has_journal, latency_ms),
            seed,
        )| Case {
            clusters,
            linger,
            read_lag,
            target_group_lag,
            history_delay,
            fault_percent,
            batch_size,
            timeout,
            wait,
            in_member_account,
            has_journal,
            latency_ms,
            seed,
        },
    )
}

pub fn build(case: &Case, account: &mut Account, now: Timestamp) -> Oracle {
    account.history.delay = Duration::from_secs(case.history_delay);
    [account.linger, account.read_lag, account.target_group_lag] =
        [case.linger, case.read_lag, case.target_group_lag].map(Duration::from_secs);
    let neighbour = account.add_cluster(NAMES[2], VPC);
    account.allow_addresses(&neighbour.node_group, 30000, "kubernetes.io/rule/nlb/client=web-10-grpc");
    account.add(Resource::new(Type::Classic, VPC).of_service("WEB"));
    account.add(Resource::new(Type::Group, VPC).named("k8s-elb-web-untagged").tag("karpenter.sh/discovery", "web"));
    let clusters =
        case.clusters.iter().zip(NAMES).map(|(twists, name)| add_cluster(account, name, twists, &neighbour.node_group));
    let mut clusters: Vec<Truth> = clusters.collect();
    remains::add_to(&mut clusters, account, case.has_journal);
    clusters.iter_mut().for_each(|cluster| evidence::add_to(cluster, account, now));
    Oracle::new(&account.number, clusters)
}

fn add_cluster(account: &mut Account, name: &str, twists: &BTreeSet<Twist>, neighbours_nodes: &str) -> Truth {
    let ids = account.add_cluster(name, VPC);
    let new = |kind| Resource::new(kind, VPC);
    let owned_group = || new(Type::Group).cluster_tag(name, "owned");
    let mut leaks = ids.leaks();
    let (mut keep, mut kept, mut obstructed) = (Vec::new(), Vec::new(), Vec::new());
    let foreign_rule = account.allow_group(neighbours_nodes, &ids.classic_group);
    leaks.insert(foreign_rule.clone());
    account.allow_group(&ids.node_group, neighbours_nodes);
    let of_classic_group = [ids.classic_group.clone(), ids.rules[0].clone(), foreign_rule];
    let of_application =
        [&ids.application, &ids.application_targets, &ids.application_group, &ids.rules[1]].map(String::clone);
    for twist in twists {
        match twist {
            // The narrower scope leaves the groups that have only the cluster's tag.
            Twist::ScopeControllers => _ = account.add(owned_group()),
            Twist::CycleOfGroups | Twist::DetachedResources if twists.contains(&Twist::ScopeControllers) => {}
            Twist::CycleOfGroups => {
                let (a, b) = (account.add(owned_group()), account.add(owned_group()));
                account.allow_group(&a, &a);
                let back = account.add(Resource { egress: true, ..new(Type::Rule).under(&b).using(&a) });
                leaks.extend([account.allow_group(&a, &b), back, a, b]);
            }
            Twist::DetachedResources => {
                let group = account.add(owned_group());
                let interface = account.add(new(Type::Interface).described("aws-K8S-i-1").using(&group));
                account.add(new(Type::Interface).described("aws-K8S-i-2").using(&ids.node_group));
                leaks.extend([group, interface, account.add(new(Type::TargetGroup).of_ingress(name))]);
            }
            Twist::PortRules => {
                leaks.insert(account.allow_addresses(
                    &ids.node_group,
                    31000,
                    &format!("kubernetes.io/rule/nlb/health={name}-grpc"),
                ));
                account.allow_addresses(&ids.node_group, 31001, "kubernetes.io/rule/nlb/client=web-10-grpc");
                account.allow_addresses(&ids.node_group, 3, "kubernetes.io/rule/nlb/mtu");
            }
            Twist::KeepTagOnBalancer => {
                account.edit(&ids.application).tags.insert("cluster-sweeper/keep".into(), String::new());
                kept.extend(of_application.clone());
            }
            Twist::KeepListOnGroup => {
                keep.push(ids.classic_group.clone());
                kept.extend(of_classic_group.clone());
            }
            Twist::SharedWithNeighbour => {
                _ = account.add(new(Type::Network).of_service(name).cluster_tag(NAMES[2], "shared"))
            }
            Twist::ManagedByCloudFormation => _ = account.add(owned_group().tag("aws:cloudformation:stack-id", "x")),
            Twist::NamesakeInOtherVpc => _ = account.add(Resource::new(Type::Classic, OTHER_VPC).of_service(name)),
            Twist::Serving => {
                account.edit(&ids.classic).health = vec!["OutOfService".into(), "InService".into()];
                obstructed.extend(of_classic_group.clone().into_iter().chain([ids.classic.clone()]));
            }
            Twist::Protected => {
                account.edit(&ids.application).protected = true;
                obstructed.extend(of_application.clone());
            }
            Twist::GroupUsedByDatabase => {
                account.add(new(Type::Interface).under("a database").using(&ids.classic_group));
                obstructed.extend(of_classic_group.clone());
            }
            Twist::NamedByKeptGroup => {
                let holder = account.add(new(Type::Group).tag("cluster-sweeper/keep", "yes"));
                account.allow_group(&holder, &ids.classic_group);
                obstructed.extend(of_classic_group.clone());
            }
            Twist::StillLive => _ = account.add(new(Type::Eks).named(name).in_state("ACTIVE")),
            Twist::HiddenNodeShuttingDown => {
                let node = new(Type::Instance).in_state("shutting-down").tag("eks:eks-cluster-name", name);
                account.add(Resource { hidden: true, gone_at: Some(Instant::now() + Duration::from_secs(40)), ..node });
            }
            Twist::RegionalRemains
            | Twist::OrphanedNodes
            | Twist::DnsRecords
            | Twist::SeenInEks
            | Twist::LoneNeighbour
            | Twist::NamedBalancer
            | Twist::TrueEvent
            | Twist::AdoptedBalancer
            | Twist::SleepingNamesakeInOtherVpc
            | Twist::ForgedEvent
            | Twist::NameUsedAgainOffEks
            | Twist::Asleep
            | Twist::LiveNamesakeInOtherVpc
            | Twist::LateBalancer
            | Twist::ClassicNameUsedAgain
            | Twist::CreatedAgain
            | Twist::DeliveredTwice
            | Twist::DryRun
            | Twist::NamesNoVpc => {}
        }
    }
    let serial = |id: &String| account.get(id).unwrap().serial;
    leaks.retain(|id| !kept.contains(id));
    let names_its_vpc = !twists.contains(&Twist::NamesNoVpc);
    Truth {
        name: name.into(),
        removable: leaks.iter().filter(|id| !obstructed.contains(id)).map(serial).collect(),
        leaks: leaks.iter().map(serial).collect(),
        must_be_refused: twists.contains(&Twist::StillLive)
            || !names_its_vpc && twists.contains(&Twist::NamesakeInOtherVpc),
        vpc: VPC,
        application: ids.application,
        classic: ids.classic,
        to_come: twists.clone(),
        twists: twists.clone(),
        names_its_vpc,
        keep,
        ..Truth::default()
    }
}

/// What the rest of the world does while the sweep runs.
pub fn interfere(oracle: &mut Oracle, request: &Request, world: &mut World, random: &mut fastrand::Rng) {
    let created = world.now();
    // A load balancer that is more than an hour late gets the request refused, by design.
    let is_tearing_down = world.calls[0].at.elapsed() < Duration::from_mins(55);
    let account = world.account(&oracle.account, REGION);
    for cluster in
        oracle.clusters.iter_mut().filter(|cluster| !cluster.must_be_refused && cluster.created_again.is_none())
    {
        let new = |kind| Resource { created, ..Resource::new(kind, VPC) };
        let is_being_swept = request
            .removes()
            .iter()
            .filter_map(|id| account.get(id))
            .any(|r| r.kind != Type::Rule && cluster.leaks.contains(&r.serial));
        if is_being_swept && is_tearing_down && random.bool() && cluster.to_come.remove(&Twist::LateBalancer) {
            let late = account.add(new(Type::Classic).of_service(&cluster.name));
            cluster.late = account.get(&late).map(|balancer| balancer.serial);
            cluster.leaks.extend(cluster.late);
            cluster.removable.extend(cluster.late);
        }
        // Nothing can protect a name that is taken again within seconds: the classic API deletes by name alone.
        let has_long_gone =
            account.ever(&cluster.classic).and_then(|b| b.gone_at).is_some_and(|at| at.elapsed().as_secs() > 60);
        if has_long_gone && cluster.to_come.remove(&Twist::ClassicNameUsedAgain) {
            account.add(new(Type::Classic).named(&cluster.classic).of_service(NAMES[2]));
        }
        if random.u8(..25) == 0 && cluster.to_come.remove(&Twist::CreatedAgain) {
            account.add(new(Type::Eks).named(&cluster.name).in_state("CREATING"));
            let group = account.add(new(Type::Group).cluster_tag(&cluster.name, "owned"));
            account.add(new(Type::Application).of_ingress(&cluster.name).using(&group));
            account.add(new(Type::TargetGroup).of_ingress(&cluster.name));
            account.add(new(Type::Group).of_ingress(&cluster.name));
            cluster.created_again = Some(Instant::now());
        }
    }
}
