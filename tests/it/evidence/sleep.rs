//! A cluster that is asleep has not gone.

use super::*;

const SHOOT: &str = "shoot--dev--web";

fn add_scaling_group(rig: &Rig, vpc: &str) -> String {
    rig.with(|account| account.add_scaling_group("c", vpc))
}

#[tokio::test(start_paused = true)]
async fn a_scaling_group_with_any_tag_of_the_cluster_stops_the_sweep_and_is_named() {
    for (key, value) in [
        ("kubernetes.io/cluster/c", "shared"),
        ("KubernetesCluster", "c"),
        ("sigs.k8s.io/cluster-api-provider-aws/cluster/c", "owned"),
    ] {
        let rig = Rig::new();
        // The cluster's own is on the second page.
        rig.with(|account| (0..100).for_each(|number| _ = account.add_scaling_group(&format!("c{number}"), VPC)));
        let group = rig.add(new(Type::ScalingGroup).tag(key, value));
        assert_ends(&rig.sweep_c().await, "refused", &format!("asleep, since it still has Auto Scaling group {group}"));
        assert!(rig.removed().is_empty());

        rig.with(|account| account.edit(&group).state = "Delete in progress".into());
        assert_eq!((&rig.sweep_c().await["status"], rig.removed()), (&json!("clean"), rig.c.leaks()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_hibernated_shoot_keeps_its_load_balancers_until_its_profile_has_gone() {
    let rig = Rig::new();
    let shoot = rig.with(|account| account.add_cluster(SHOOT, VPC));
    let profile =
        |name: &str| Resource { variant: "/".into(), ..new(Type::InstanceProfile).named(&format!("{name}-nodes")) };
    let [gardeners, _anyones] = [SHOOT, "c"].map(|name| rig.add(profile(name)));
    assert_ends(&rig.sweep(request(json!({ "cluster": SHOOT }))).await, "refused", &gardeners);
    assert_eq!((&rig.sweep_c().await["status"], rig.removed()), (&json!("clean"), rig.c.leaks()));

    rig.with(|account| account.vanish(&gardeners));
    rig.sweep(request(json!({ "cluster": SHOOT }))).await;
    assert!(rig.removed().is_superset(&shoot.leaks()));
}

#[tokio::test(start_paused = true)]
async fn no_answer_about_sleep_is_no_proof() {
    for call in ["autoscaling:DescribeAutoScalingGroups", "ec2:DescribeSubnets", "iam:GetInstanceProfile"] {
        let rig = Rig::new();
        rig.with(|account| account.add_cluster(SHOOT, VPC));
        rig.with(|account| account.add_scaling_group(SHOOT, OTHER_VPC));
        rig.world().fail(call, Fault::Error("AccessDenied"), usize::MAX);
        assert_ends(&rig.sweep(request(json!({ "cluster": SHOOT }))).await, "blocked", call);
        assert!(rig.removed().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_known_deletion_shows_its_own_group_to_be_a_leak_but_not_a_successors() {
    for (made_hours_ago, status) in [(20, "clean"), (5, "refused")] {
        let rig = Rig::new();
        let (group, created) = (add_scaling_group(&rig, VPC), hours_ago(&rig, made_hours_ago));
        rig.with(|account| account.edit(&group).created = created);
        record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 10));
        assert_eq!(rig.sweep_c().await["status"], status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_successors_group_keeps_karpenters_nodes_from_being_orphans() {
    let rig = Rig::new();
    rig.add(node_without_ekss_tag("c"));
    let (group, created) = (add_scaling_group(&rig, VPC), hours_ago(&rig, 5));
    rig.with(|account| account.edit(&group).created = created);
    record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 10));
    assert_eq!(rig.sweep(request(json!({ "alsoDelete": "instance" }))).await["status"], "refused");
    assert!(rig.removed().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_group_in_another_vpc_is_a_namesake_even_if_the_deletion_is_known() {
    let rig = Rig::new();
    let (group, volume) = (add_scaling_group(&rig, OTHER_VPC), rig.add(Resource::claimed_volume("c")));
    let event = record_a_deletion(&rig, "c", VPC, hours_ago(&rig, 1));
    assert_ends(&rig.sweep(json!({ "cluster": "c" })).await, "refused", &group);

    let report = rig.sweep(event).await;
    assert_eq!((outcome_of(&report, &volume), rig.removed()), ("kept", rig.c.leaks()));
    assert_has(&report.to_string(), &[&format!("{group} in {OTHER_VPC}")]);
}

#[tokio::test(start_paused = true)]
async fn the_commands_set_it_apart_and_suggest_no_sweep() {
    let rig = Rig::new();
    let group = add_scaling_group(&rig, VPC);
    let (_, found) = as_json(&rig, "orphans").await;
    assert!(orphans_in(&found).is_empty());
    assert_has(&found["setApart"].to_string(), &["may only be asleep", &group]);
    for command in ["orphans", "orphans --format csv", "orphans --json", &format!("explain {VPC}")] {
        let said = said(&rig, command).await;
        assert!(!said.contains("cluster-sweeper plan") && !said.contains("cluster-sweeper clean"), "{said}");
    }
    assert_has(&said(&rig, "plan c").await, &["may only be asleep"]);
    assert_has(&said(&rig, "clean c --yes --timeout 30s").await, &["exit code 5", &group]);
    assert!(rig.removed().is_empty());
}
