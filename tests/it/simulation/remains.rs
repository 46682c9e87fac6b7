//! Adds the kinds that go on request, each with look-alikes that must stay, and tells the oracle which is which.

use std::collections::BTreeSet;

use cluster_sweeper::sandbox::scenarios::issuer;
use cluster_sweeper::sandbox::{Account, REGION, Resource, Type};

use super::oracle::Truth;
use super::world::{OTHER_VPC, Twist, VPC};
use crate::kinds::{add_provider_of_a_dying_cluster, our_snapshot};

const LONE_VPC: &str = "vpc-0000000c";

pub fn add_to(clusters: &mut Vec<Truth>, account: &mut Account, has_journal: bool) {
    // The neighbour's load balancers keep GuardDuty in this VPC.
    account.add_guardduty(VPC);
    for cluster in clusters.iter_mut() {
        let twists = cluster.twists.clone();
        if twists.contains(&Twist::LiveNamesakeInOtherVpc) {
            let node = Resource::new(Type::Instance, OTHER_VPC).in_state("running");
            account.add(node.cluster_tag(&cluster.name, "owned").tag("karpenter.sh/nodepool", "default"));
            cluster.must_be_refused |= !cluster.names_its_vpc;
        }
        if twists.contains(&Twist::OrphanedNodes) {
            let nodes = [(); 2].map(|()| account.add(Resource::karpenter_node(&cluster.name, VPC)));
            account.add(Resource::karpenter_node(&format!("{}-x", cluster.name), VPC));
            cluster.must_lose(account, &nodes, true);
        }
        if twists.contains(&Twist::DnsRecords) {
            add_records(cluster, account, has_journal);
        }
        if twists.contains(&Twist::SeenInEks) && !twists.contains(&Twist::StillLive) {
            // Whether a delivery sees the cluster in time is up to the faults.
            let provider = add_provider_of_a_dying_cluster(account, &cluster.name);
            cluster.may_lose(account, &[provider]);
            account.add(Resource::oidc_provider(&issuer(REGION, 9000 + cluster.name.len())));
        }
        if twists.contains(&Twist::RegionalRemains) {
            add_regional_remains(cluster, account);
        }
    }
    if clusters.iter().any(|cluster| cluster.twists.contains(&Twist::LoneNeighbour)) {
        let mut lone = Truth { name: "lone".into(), vpc: LONE_VPC, names_its_vpc: true, ..Truth::default() };
        lone.classic = account.add(Resource::new(Type::Classic, LONE_VPC).of_service("lone"));
        let [endpoint, group] = account.add_guardduty(LONE_VPC);
        lone.must_lose(account, &[lone.classic.clone(), endpoint, group], true);
        clusters.push(lone);
    }
}

fn add_records(cluster: &mut Truth, account: &mut Account, has_journal: bool) {
    let records = account.publish(&cluster.application, &format!("{}.example.com", cluster.name));
    account.add(account.alias_of(&cluster.application, &format!("by-hand.{}.example.com", cluster.name), "A"));
    let balancer = account.get(&cluster.application).unwrap().serial;
    // Only a sweep that knows of a load balancer's deletion finds its records afterwards.
    let will_know = has_journal && !cluster.twists.contains(&Twist::DeliveredTwice);
    match (cluster.leaks.contains(&balancer), cluster.removable.contains(&balancer)) {
        (false, _) => {}
        (true, true) if !will_know => cluster.may_lose(account, &records),
        (true, is_removable) => cluster.must_lose(account, &records, is_removable),
    }
}

fn add_regional_remains(cluster: &mut Truth, account: &mut Account) {
    let name = cluster.name.clone();
    let remains = |name: &str| {
        let profile = Resource::karpenter_profile(name, REGION, 1);
        [
            Resource::claimed_volume(name),
            Resource::karpenter_template(name),
            profile,
            Resource::control_plane_logs(name),
        ]
    };
    let [volume, template, profile, logs] = remains(&name).map(|resource| account.add(resource));
    let server = account.add(Resource::new(Type::Instance, OTHER_VPC).in_state("running"));
    let look_alikes = [
        Resource::claimed_volume(&name).under(&server),
        Resource::new(Type::Volume, "").cluster_tag(&name, "owned"),
        Resource::new(Type::Snapshot, "").cluster_tag(&name, "owned"),
        Resource::new(Type::Address, "").cluster_tag(&name, "owned"),
        our_snapshot(&name, "2026-01-01"),
        Resource::karpenter_template(&name).named("made-by-hand"),
        Resource { variant: "/".into(), ..Resource::karpenter_profile(&name, "eu-west-1", 2) },
        Resource::new(Type::LogGroup, "").named(&format!("/aws/eks/{name}/cluster-old")),
    ];
    for resource in look_alikes.into_iter().chain(remains(&format!("{name}-x"))) {
        account.add(resource);
    }
    if ![Twist::LiveNamesakeInOtherVpc, Twist::SleepingNamesakeInOtherVpc]
        .iter()
        .any(|twist| cluster.twists.contains(twist))
    {
        let stays_in_the_way = |id: &String| {
            let serial = account.get(id).unwrap().serial;
            cluster.leaks.contains(&serial) && !cluster.removable.contains(&serial)
        };
        let balancers_go = !stays_in_the_way(&cluster.classic) && !stays_in_the_way(&cluster.application);
        cluster.must_lose(account, &[volume, template, profile], balancers_go);
        cluster.must_lose(account, &[logs], cluster.leaks == cluster.removable);
    }
}

impl Truth {
    fn must_lose(&mut self, account: &Account, ids: &[String], is_removable: bool) {
        self.leaks.extend(serials(account, ids));
        self.removable.extend(serials(account, ids).into_iter().filter(|_| is_removable));
    }

    pub fn may_lose(&mut self, account: &Account, ids: &[String]) {
        self.optional.extend(serials(account, ids));
    }
}

fn serials(account: &Account, ids: &[String]) -> BTreeSet<usize> {
    ids.iter().map(|id| account.get(id).unwrap().serial).collect()
}
