//! `explain`, as the answer to each of the errors of a stuck destroy.

use cluster_sweeper::sandbox::{Fault, Resource, Type};
use serde_json::Value;

use crate::support::*;

const SWEEP_C: &str = "cluster-sweeper plan c --vpc vpc-0000000a --region us-east-1 --sandbox";

async fn explain(rig: &Rig, id: &str) -> Value {
    let (code, explanation) = as_json(rig, &format!("explain '{id}'")).await;
    assert_eq!(code, 0);
    explanation
}

/// Each owner with the ids under it.
fn owners(explanation: &Value) -> Vec<String> {
    let line = |owner: &Value| {
        let ids = owner["resources"].as_array().unwrap().iter().map(|resource| resource["id"].as_str().unwrap());
        format!("{}: {}", owner["owner"].as_str().unwrap(), ids.collect::<Vec<_>>().join(" "))
    };
    explanation["owners"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_id_leads_to_what_holds_it_and_to_the_sweep() {
    let rig = Rig::new();
    let [subnet, empty_subnet] = [(); 2].map(|()| rig.add(new(Type::Subnet)));
    let gateway = rig.add(new(Type::InternetGateway));
    let in_subnet = |resource| Resource { subnet: Some(subnet.clone()), ..resource };
    let public = rig.add(Resource { public: true, ..in_subnet(new(Type::Network).named("public").of_service("c")) });
    let database = rig.add(in_subnet(new(Type::Interface).under("a database").described("RDSNetworkInterface")));
    let detached = rig.add(new(Type::Interface).described("aws-K8S-i-1").using(&rig.c.classic_group));
    let of_public = rig.with(|account| account.children(&public, Type::Interface)[0].id.clone());
    let (group, rule) = (&rig.c.application_group, &rig.c.rules[1]);
    for (id, expected) in [
        (format!("({subnet}):"), vec!["Cluster c: public".to_owned(), format!("No cluster's tag: {database}")]),
        (gateway.to_uppercase(), vec!["Cluster c: public".into()]),
        (of_public, vec!["Cluster c: public".into()]),
        (detached.clone(), vec![format!("Cluster c: {detached}")]),
        (
            format!("arn:aws:ec2:us-east-1:123456789012:security-group/{group}"),
            vec![format!("Cluster c: {group} k8s-c-web-2f7412bc39"), format!("Shared with cluster c: {rule}")],
        ),
    ] {
        let explanation = explain(&rig, &id).await;
        assert_eq!((owners(&explanation), explanation["next"].as_str()), (expected, Some(SWEEP_C)), "{id}");
    }
    let installers = rig.add(new(Type::Group).cluster_tag("c", "owned"));
    assert_eq!(explain(&rig, &installers).await["next"], SWEEP_C.replace(" --region", " --scope owned --region"));
    let next = format!("cluster-sweeper explain {VPC} --region us-east-1 --sandbox");
    assert_eq!(explain(&rig, &empty_subnet).await["next"], next);
    let unattached = rig.add(Resource { vpc: None, ..new(Type::InternetGateway) });
    assert_has(
        &said(&rig, &format!("explain {unattached}")).await,
        &["held by nothing", "Next: try the deletion again"],
    );
    for absent in ["vpc", "subnet", "sg", "eni", "igw"] {
        assert_has(&said(&rig, &format!("explain {absent}-ffffffff")).await, &["exit code 1", "there is no"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_shared_vpc_shows_each_balancer_once_and_who_lives() {
    let rig = Rig::new();
    rig.with(|account| {
        for cluster in ["alive", "nodes", "going"] {
            account.add_cluster(cluster, VPC);
        }
        account.add(new(Type::Eks).named("alive").in_state("ACTIVE"));
        account.add(new(Type::Eks).named("going").in_state("DELETING"));
        account.add(new(Type::Instance).in_state("stopped").cluster_tag("nodes", "1"));
        account.edit(&rig.c.network).tags.insert("cluster-sweeper/keep".into(), String::new());
    });
    let text = said(&rig, &format!("explain {VPC}")).await;
    assert_eq!(text.matches("load balancer k8s-c-web-").count(), 1);
    assert_has(&text, &["Cluster alive, which is alive", "Cluster going, which EKS is still deleting"]);
    assert_has(&text, &["Cluster nodes, which may be alive: it has 1 instance", "Cluster c, which has gone"]);
    assert_has(&text, &["a sweep keeps it: it has the tag", &format!("Next: {SWEEP_C} --- stderr")]);
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_cannot_be_looked_up_is_not_called_gone() {
    let rig = Rig::new();
    rig.world().fail("eks:", Fault::Error("AccessDeniedException"), usize::MAX);
    let text = said(&rig, &format!("explain {VPC}")).await;
    assert!(text.contains("may or may not be alive") && !text.contains("cluster-sweeper plan"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn karpenters_nodes_are_to_be_terminated_only_if_eks_had_their_cluster_and_has_it_no_more() {
    let karpenters =
        || new(Type::Instance).in_state("running").cluster_tag("c", "owned").tag("karpenter.sh/nodepool", "p");
    let of_eks = || karpenters().tag("aws:eks:cluster-name", "c");
    for (resources, command) in [
        (vec![of_eks(), karpenters()], "cluster-sweeper plan c --vpc vpc-0000000a --also-delete instance"),
        (vec![karpenters().tag("eks:eks-cluster-name", "c")], "cluster-sweeper explain"),
        (vec![of_eks(), of_eks().tag("cluster-sweeper/keep", "")], "cluster-sweeper explain"),
        (vec![of_eks(), new(Type::Eks).named("c").in_state("ACTIVE")], "cluster-sweeper explain"),
        (vec![of_eks(), of_eks().tag("aws:autoscaling:groupName", "g")], "cluster-sweeper explain"),
    ] {
        let rig = Rig::new();
        resources.into_iter().for_each(|resource| _ = rig.add(resource));
        let next = explain(&rig, VPC).await["next"].as_str().unwrap().to_owned();
        assert!(next.starts_with(command), "{next}");
    }
}

#[tokio::test(start_paused = true)]
async fn guarddutys_endpoint_is_to_be_deleted_only_from_a_vpc_that_is_otherwise_empty() {
    let rig = Rig::new();
    let [endpoint, group] = rig.with(|account| account.add_guardduty(VPC));
    let server = rig.add(new(Type::Instance).in_state("running"));
    rig.sweep_c().await;
    let explanation = explain(&rig, VPC).await;
    assert!(owners(&explanation).contains(&format!("GuardDuty: {endpoint} {group}")));
    assert!(explanation["next"].as_str().unwrap().starts_with("cluster-sweeper explain"));
    rig.with(|account| account.vanish(&server));
    let next = explain(&rig, VPC).await["next"].as_str().unwrap().replace("cluster-sweeper plan", "clean --yes");
    assert_has(&said(&rig, &next).await, &["exit code 0"]);
    assert_eq!(rig.removed(), rig.leaks(&[], &[&endpoint, &group]));
}
