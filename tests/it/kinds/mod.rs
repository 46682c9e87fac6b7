//! The kinds that go only on request: above all, what must stay.

mod dns;
mod finding;
mod guardduty;
mod iam;
mod instances;
mod log_groups;
mod volumes;

use std::collections::BTreeSet;
use std::time::Duration;

use cluster_sweeper::sandbox::event_history::deletion_record;
use cluster_sweeper::sandbox::scenarios::{ZONE, issuer};
use cluster_sweeper::sandbox::{Account, REGION, Resource, Sandbox, Type};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::support::*;

/// The cluster of `add_every_further_kind`, and its VPC.
pub const FURTHER: &str = "further";
const FURTHER_VPC: &str = "vpc-0000000f";
const FURTHER_ISSUER: usize = 0xf;

/// Deletes the cluster now, as far as the event history shows, and returns the record that an event would carry.
pub fn deletion_event(sandbox: &Sandbox, cluster: &str, issuer: &str) -> Value {
    let vpc = if cluster == FURTHER { FURTHER_VPC } else { VPC };
    let record = deletion_record(cluster, vpc, issuer, sandbox.world().now());
    sandbox.with(|account| account.history.add(&record));
    record
}

pub fn further_kinds_event(sandbox: &Sandbox) -> Value {
    deletion_event(sandbox, FURTHER, &issuer(REGION, FURTHER_ISSUER))
}

/// Returns the ids of all that a sweep of every kind removes.
pub fn add_every_further_kind(account: &mut Account) -> BTreeSet<String> {
    let balancer = account.add(Resource::new(Type::Network, FURTHER_VPC).of_service(FURTHER));
    let node = account.add(Resource::karpenter_node(FURTHER, FURTHER_VPC));
    let others = [
        Resource::claimed_volume(FURTHER).under(&node),
        our_snapshot("long-gone", "2025-01-01"),
        Resource::karpenter_template(FURTHER),
        Resource::karpenter_profile(FURTHER, REGION, 1),
        Resource::oidc_provider(&issuer(REGION, FURTHER_ISSUER)),
        Resource::control_plane_logs(FURTHER),
    ];
    let others = others.map(|resource| account.add(resource));
    let pairs =
        [account.publish(&balancer, "further.example.com"), account.add_guardduty(FURTHER_VPC), [balancer, node]];
    pairs.into_iter().flatten().chain(others).collect()
}

/// A snapshot that a sweep took, and that expires on that day.
pub fn our_snapshot(cluster: &str, day: &str) -> Resource {
    let snapshot = new(Type::Snapshot).under("vol-0000000a").tag("cluster-sweeper/cluster", cluster);
    snapshot.tag("cluster-sweeper/expires", &format!("{day}T00:00:00Z"))
}

/// EKS shows the cluster as `DELETING` until just after a request's first delivery.
pub fn add_provider_of_a_dying_cluster(account: &mut Account, cluster: &str) -> String {
    let gone_at = Some(Instant::now() + Duration::from_secs(9));
    let id = account.add(Resource { gone_at, ..new(Type::Eks).named(cluster).in_state("DELETING") });
    account.add(Resource::oidc_provider(&issuer(REGION, account.get(&id).unwrap().serial)))
}

fn rig() -> Rig {
    Rig::new().set("SWEEPER_DNS_ZONES", ZONE).set("SWEEPER_SNAPSHOT_DAYS", "7")
}

async fn sweep(rig: &Rig, kinds: &str) -> Value {
    rig.sweep(request(json!({ "alsoDelete": kinds }))).await
}

/// What has been removed, apart from the leaks that every rig has.
fn further_removed(rig: &Rig) -> BTreeSet<String> {
    &rig.removed() - &rig.c.leaks()
}

fn set<const N: usize>(ids: [&String; N]) -> BTreeSet<String> {
    ids.into_iter().cloned().collect()
}

/// Made so many minutes after the sandbox's start, when most tests send their request.
fn made_at(minutes: i64, resource: Resource) -> Resource {
    let start: jiff::Timestamp = "2025-06-02T09:00:00Z".parse().unwrap();
    Resource { created: start + jiff::SignedDuration::from_mins(minutes), ..resource }
}

#[track_caller]
fn assert_kept(report: &Value, id: &str, naming: &str) {
    let entry = report["resources"].as_array().unwrap().iter().find(|resource| resource["id"] == id);
    let is_kept = |entry: &Value| entry["outcome"] == "kept" && entry["detail"].as_str().unwrap().contains(naming);
    assert!(entry.is_some_and(is_kept), "{id} is not kept for {naming:?} in {report:#}");
}
