//! What only a load balancer ties to the cluster, before and after it has gone.

use super::*;
use crate::model::recorded::Features;
use crate::plan::{Assessor, Draft};

const DNS_NAME: &str = "lb.elb.example";

fn published(id: &str, created: i64, dns_name: &str) -> ElbResource {
    let created = Timestamp::from_second(created).ok();
    ElbResource { created, dns_name: Some(dns_name.into()), ..elb(id, OWNED, &[]) }
}

/// A plan that knows from the journal alone that a sweep set out to delete `lb`, which had the target group `tg`.
fn recalling_the_balancer() -> Plan {
    let first = plan_for(&sweep(), &inventory([published("lb", 1, DNS_NAME)], []));
    let item = first.get(&key("lb")).unwrap();
    let features = Features { dns_name: item.dns_name.clone(), target_groups: ids(&["tg"]), ..Features::default() };
    let mut recalled = Plan::default();
    recalled.recall(Past { all: vec![item.recorded(features)], ..Past::default() });
    recalled
}

fn after(earlier: &Plan, listed: impl IntoIterator<Item = ElbResource>) -> Plan {
    plan(&sweep(), &[&inventory(listed, [])], &Obstacles::new(), earlier)
}

fn leftovers(plan: &Plan) -> Vec<&str> {
    plan.leftovers().map(|leftover| &*leftover.id).collect()
}

/// Stands for the DNS records' family, which asks whether a load balancer still has the name.
struct ExpectsTheDnsName(bool);

impl Assessor for ExpectsTheDnsName {
    fn family(&self) -> crate::model::kind::Family {
        Kind::DnsRecord.family()
    }

    fn add_to(&self, draft: &mut Draft) {
        assert_eq!(draft.dns_names.contains(DNS_NAME), self.0, "{:?}", draft.dns_names);
    }

    fn exists(&self, _: &Item) -> bool {
        true
    }
}

#[test]
fn a_journaled_balancer_has_gone_unless_its_dns_name_is_listed() {
    for (listed, has_gone) in [
        (published("other", 1, "other.elb.example"), true),
        (published("lb", 2, "other.elb.example"), true),
        (published("lb", 1, DNS_NAME), false),
        (published("other", 2, DNS_NAME), false),
    ] {
        let assessors: [&dyn Assessor; 2] = [&inventory([listed.clone()], []), &ExpectsTheDnsName(!has_gone)];
        plan(&sweep(), &assessors, &Obstacles::new(), &recalling_the_balancer());
    }
}

#[test]
fn a_target_group_in_no_vpc_goes_only_if_it_was_our_balancers() {
    let plan =
        after(&recalling_the_balancer(), ["tg", "tg-2"].map(|id| ElbResource { vpc: None, ..elb(id, OWNED, &[]) }));
    assert_eq!(Vec::from_iter(plan.items().map(Item::is_pending)), [true, false]);
}

#[test]
fn an_untagged_target_group_of_a_deleted_balancer_is_a_leftover() {
    let groups = [elb("tg", "", &["lb"]), elb("tg-anothers", "KubernetesCluster=d", &["lb"])];
    let first = after(&Plan::default(), groups.iter().cloned().chain([elb("lb", OWNED, &[])]));
    assert_eq!(leftovers(&first), ["tg"]);
    assert!(leftovers(&after(&Plan::default(), groups.into_iter().chain([elb("lb", KEPT, &[])]))).is_empty());

    for earlier in [first, recalling_the_balancer()] {
        assert_eq!(leftovers(&after(&earlier, [elb("tg", "", &[])])), ["tg"]);
        assert!(leftovers(&after(&earlier, [elb("tg", "KubernetesCluster=d", &[])])).is_empty());
        assert!(leftovers(&after(&earlier, [elb("tg", "", &["new"]), elb("new", "", &[])])).is_empty());
    }
    // One that had a tag of the cluster, and has lost it, was never tied to a load balancer.
    let weakly_tagged = after(&Plan::default(), [elb("tg", "eks:eks-cluster-name=c", &[])]);
    assert!(leftovers(&after(&weakly_tagged, [elb("tg", "", &[])])).is_empty());
}
