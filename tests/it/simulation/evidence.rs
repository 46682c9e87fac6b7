//! Adds what only AWS's own records can tell apart, and tells the oracle which is which.

use std::collections::BTreeSet;

use cluster_sweeper::sandbox::event_history::{CONTROLLERS_AGENT, deletion_record};
use cluster_sweeper::sandbox::scenarios::issuer;
use cluster_sweeper::sandbox::{Account, REGION, Resource, Type};
use jiff::{SignedDuration, Timestamp};

use super::oracle::Truth;
use super::world::{OTHER_VPC, Twist, VPC};
use crate::support::node_without_ekss_tag;

/// Leaves out each twist that cannot be true, or cannot be asked for, beside another of them.
pub fn without_contradictions(mut twists: BTreeSet<Twist>) -> BTreeSet<Twist> {
    use Twist::*;
    let only_in_requests = [KeepListOnGroup, NamesNoVpc, DryRun];
    let on_eks = [TrueEvent, SeenInEks, OrphanedNodes];
    for (twist, excluded) in [
        (Asleep, &on_eks[..]),
        (NameUsedAgainOffEks, &on_eks),
        (ForgedEvent, &[TrueEvent, SeenInEks]),
        (TrueEvent, &[SeenInEks]),
        (ForgedEvent, &only_in_requests),
        (TrueEvent, &only_in_requests),
    ] {
        if twists.contains(&twist) {
            twists.retain(|other| !excluded.contains(other));
        }
    }
    // Only that scope spares an adopted load balancer, and the trigger has it by default.
    if [AdoptedBalancer, ForgedEvent, TrueEvent].iter().any(|twist| twists.contains(twist)) {
        twists.insert(ScopeControllers);
    }
    // The event comes beside the request, and is its twin.
    if twists.contains(&ForgedEvent) || twists.contains(&TrueEvent) {
        twists.insert(DeliveredTwice);
    }
    twists
}

pub fn add_to(cluster: &mut Truth, account: &mut Account, now: Timestamp) {
    let (name, ago) = (cluster.name.clone(), |hours| now - SignedDuration::from_hours(hours));
    let its_issuer = issuer(REGION, 8000 + name.len());
    for twist in cluster.twists.clone() {
        match twist {
            Twist::NamedBalancer => {
                let named = Resource::new(Type::Application, VPC).named(&format!("{name}-shop")).of_ingress(&name);
                let balancer = account.add(Resource { created: ago(30), ..named });
                account.record_creation(&balancer, "controller", CONTROLLERS_AGENT);
                // A history that is denied leaves it, and fails no sweep.
                cluster.may_lose(account, &[balancer]);
            }
            Twist::AdoptedBalancer => {
                let balancer = account.add_adopted_balancer(&name, VPC, ago(30));
                account.add(Resource::new(Type::TargetGroup, VPC).of_ingress(&name).under(&balancer));
            }
            Twist::TrueEvent => {
                let record = deletion_record(&name, VPC, &its_issuer, now);
                account.history.add(&record);
                let provider = account.add(Resource::oidc_provider(&its_issuer));
                cluster.may_lose(account, &[provider]);
                cluster.event = Some(record);
            }
            Twist::ForgedEvent => {
                account.add(Resource::oidc_provider(&its_issuer));
                cluster.event = Some(deletion_record(&name, VPC, &its_issuer, now));
            }
            Twist::NameUsedAgainOffEks => {
                account.history.add(&deletion_record(&name, VPC, &issuer(REGION, 7000), ago(50)));
                account.add(Resource { created: ago(40), ..node_without_ekss_tag(&name) });
                cluster.must_be_refused = true;
            }
            Twist::Asleep => {
                let group = account.add_scaling_group(&name, VPC);
                account.edit(&group).created = ago(40);
                account.history.add(&deletion_record(&name, OTHER_VPC, &issuer(REGION, 7001), ago(1)));
                cluster.must_be_refused = true;
            }
            Twist::SleepingNamesakeInOtherVpc => {
                account.add_scaling_group(&name, OTHER_VPC);
                cluster.must_be_refused |= !cluster.names_its_vpc;
            }
            _ => {}
        }
    }
}
