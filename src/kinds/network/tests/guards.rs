use super::*;
use crate::kinds::network::assess::holds::{hold_if_behind_a_service, hold_if_serving};
use crate::kinds::network::inventory::{EndpointService, TargetHealth};
use crate::model::claims::{NODE_NAME_TAGS, node_tag_keys};
use crate::model::cluster::{EksCluster, Instance};
use crate::model::kind::Extent;
use crate::plan::liveness::Liveness;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn policy(max_deletions: usize) -> Policy {
    let patterns = |list: &[&str]| NamePatterns::new(list.iter().copied()).unwrap();
    Policy {
        names: vec![
            NameGuard::Protected(patterns(&["prod-*"]), "SWEEPER_PROTECTED_CLUSTERS".into()),
            NameGuard::Only(patterns(&["ci-*", "prod-?"]), "SWEEPER_CLUSTERS".into()),
        ],
        max_deletions,
        also_delete: Default::default(),
    }
}

fn refusal(inventory: &Inventory, max_deletions: usize) -> Option<String> {
    let sweep = sweep().asking(|spec| spec.vpc = None);
    policy(max_deletions).objection_to_plan(&sweep, &plan_for(&sweep, inventory), at(0)).map(|finding| finding.reason)
}

#[test]
fn a_name_must_be_listed_and_not_protected() {
    let reason = |name| policy(1).objection_to_name(name).map(|finding| finding.reason);
    assert_eq!(reason("ci-1"), None);
    assert!(reason("prod-1").unwrap().contains("SWEEPER_PROTECTED_CLUSTERS"));
    assert!(reason("CI-1").unwrap().contains("SWEEPER_CLUSTERS"));
}

#[test]
fn the_cap_counts_deletions_and_neither_rules_nor_what_is_kept() {
    let mut inventory = inventory([elb("lb", OWNED, &[])], [group("sg", OWNED), group("nodes", SHARED)]);
    inventory.rules.push(Rule { group_id: "nodes".into(), referenced_group_id: Some("sg".into()), ..Rule::default() });
    assert_eq!(refusal(&inventory, 2), None);
    assert!(refusal(&inventory, 1).unwrap().starts_with("2 resources would be deleted"));
}

#[test]
fn matches_in_two_vpcs_are_refused_unless_nothing_would_go() {
    let with = |tag_list| {
        inventory([elb("lb", tag_list, &[])], [SecurityGroup { vpc: Some("vpc-b".into()), ..group("sg", SHARED) }])
    };
    assert!(refusal(&with(OWNED), 9).unwrap().contains("vpc-a, vpc-b"));
    assert_eq!(refusal(&with(KEPT), 9), None);
}

#[test]
fn a_balancer_may_be_an_hour_newer_than_the_request() {
    let created = |second| inventory([ElbResource { created: Some(at(second)), ..elb("lb", OWNED, &[]) }], []);
    assert_eq!(refusal(&created(3600), 9), None);
    assert!(refusal(&created(3601), 9).unwrap().starts_with("load balancer lb was created"));
}

#[test]
fn a_healthy_or_unchecked_target_holds_its_balancer() {
    let holds = |state: &str, reason: Option<&str>| {
        let target = TargetHealth { target: "i-1".into(), state: state.into(), reason: reason.map(Into::into) };
        hold_if_serving(&[TargetHealth::default(), target]).is_some_and(|hold| hold.severity == Severity::Held)
    };
    assert!(
        holds("healthy", None) && holds("InService", None) && holds("unavailable", Some("Target.HealthCheckDisabled"))
    );
    assert!(!holds("unhealthy", Some("Target.Timeout")) && !holds("OutOfService", None) && !holds("unavailable", None));
    let services = [EndpointService { id: "svc".into(), balancers: ids(&["lb"]) }];
    assert!(hold_if_behind_a_service(&"lb".into(), &services).unwrap().why.contains("svc"));
    assert_eq!(hold_if_behind_a_service(&"other".into(), &services), None);
}

#[test]
fn only_silence_from_both_eks_and_ec2_proves_a_cluster_gone() {
    let eks = |status: &str, vpc: &str, created| {
        Ok(Some(EksCluster {
            status: status.into(),
            vpc: Some(vpc.into()),
            created: Some(at(created)),
            oidc_issuer: None,
        }))
    };
    let node = |state: &str, vpc: Option<&str>, tag_list| {
        Ok(vec![Instance {
            id: "i-1".into(),
            vpc: vpc.map(Into::into),
            state: state.into(),
            tags: tags(tag_list),
            ..Instance::default()
        }])
    };
    let (denied, throttled) = (Obstacle::new(Severity::Blocked, "denied"), Obstacle::new(Severity::Fault, "throttled"));
    for (eks, instances, expected) in [
        (Ok(None), Ok(vec![]), None),
        (eks("ACTIVE", VPC, 10), Err(throttled.clone()), Some(Ending::Refused)),
        (eks("DELETING", VPC, 9), Ok(vec![]), Some(Ending::Waiting)),
        (eks("DELETING", VPC, 11), Ok(vec![]), Some(Ending::Superseded)),
        (eks("ACTIVE", "vpc-b", 0), Ok(vec![]), None),
        (Ok(Some(EksCluster::default())), Ok(vec![]), Some(Ending::Refused)),
        (Err(denied), Ok(vec![]), Some(Ending::Blocked)),
        (Ok(None), Err(throttled), Some(Ending::Fault)),
        (Ok(None), node("stopped", Some(VPC), "kubernetes.io/cluster/c=1"), Some(Ending::NodesRemain)),
        (Ok(None), node("shutting-down", None, "aws:eks:cluster-name=c"), Some(Ending::Waiting)),
        (Ok(None), node("terminated", Some(VPC), OWNED), None),
        (Ok(None), node("running", Some("vpc-b"), OWNED), None),
        (Ok(None), node("running", Some(VPC), "aws:eks:cluster-name=d"), None),
    ] {
        let signs = Liveness { signs_of_sleep: Ok(Vec::new()), eks, instances };
        assert_eq!(signs.objection(&sweep(), at(10)).map(|finding| finding.ending), expected, "{signs:?}");
    }
    let keys = "kubernetes.io/cluster/c sigs.k8s.io/cluster-api-provider-aws/cluster/c KubernetesCluster eks:eks-cluster-name aws:eks:cluster-name";
    assert_eq!(format!("{} {}", node_tag_keys("c").join(" "), NODE_NAME_TAGS.join(" ")), keys);
}

#[test]
fn a_namesake_in_another_vpc_protects_what_has_no_vpc() {
    let elsewhere = EksCluster { vpc: Some("vpc-b".into()), ..EksCluster::default() };
    let node = Instance { vpc: Some("vpc-b".into()), tags: tags(OWNED), ..Instance::default() };
    for (eks, instances) in [(Some(elsewhere), vec![]), (None, vec![node])] {
        let liveness = Liveness { signs_of_sleep: Ok(Vec::new()), eks: Ok(eks), instances: Ok(instances) };
        assert_eq!(liveness.prove_gone(&sweep()).unwrap().extent(), Extent::Vpc);
        assert!(liveness.namesake(&sweep()).unwrap().contains("vpc-b"));
    }
}
