use super::*;

fn named(name: &str) -> Resource {
    new(Type::LogGroup).named(name)
}

#[tokio::test(start_paused = true)]
async fn only_the_exact_names_go_and_they_go_last() {
    let rig = rig();
    rig.with(|account| account.linger = Duration::from_secs(30));
    let ours = ["/aws/eks/c/cluster", "/aws/containerinsights/c/host"].map(|name| rig.add(named(name)));
    for name in [
        "/aws/eks/c-2/cluster",
        "/aws/eks/c/cluster-old",
        "/aws/eks/c/app/cluster",
        "/aws/containerinsights/c",
        "/aws/containerinsights/c-2/host",
    ] {
        rig.add(named(name));
    }
    sweep(&rig, "log-group").await;
    assert_eq!(further_removed(&rig), ours.into());
    let changes: Vec<_> =
        rig.world().calls.iter().map(|call| call.name.clone()).filter(|name| name.contains(":Delete")).collect();
    assert!(changes[changes.len() - 2..].iter().all(|name| &**name == "logs:DeleteLogGroup"), "{changes:?}");
}

#[tokio::test(start_paused = true)]
async fn a_group_stays_if_someone_configured_it() {
    let logs = || Resource::control_plane_logs("c");
    for (group, goes) in [
        (made_at(-61, Resource { retention_days: Some(90), ..logs().tag("team", "shop") }), false),
        (made_at(-59, Resource { retention_days: Some(90), ..logs() }), false),
        (made_at(-59, logs().tag("team", "shop")), false),
        (made_at(0, logs()), true),
    ] {
        let rig = rig();
        let id = rig.add(group.clone());
        assert_eq!(sweep(&rig, "log-group").await["status"], "clean");
        assert_eq!(rig.removed().contains(&id), goes, "{group:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_group_that_eks_makes_anew_goes_too() {
    let rig = rig();
    let id = rig.add(Resource::control_plane_logs("c"));
    rig.world().hook(|call, world| {
        if &*call.call == "logs:DescribeLogGroups"
            && world.count("logs:DeleteLogGroup") == 1
            && world.home().get("/aws/eks/c/cluster").is_none()
        {
            world.home().add(made_at(0, Resource::control_plane_logs("c")));
        }
        None
    });
    assert_eq!(sweep(&rig, "log-group").await["status"], "clean");
    assert!(rig.count("logs:DeleteLogGroup") == 2 && rig.with(|account| account.get(&id).is_none()));
}

#[tokio::test(start_paused = true)]
async fn logs_stay_while_they_are_protected_or_anything_else_is_blocked() {
    let rig = rig();
    let id = rig.add(Resource { protected: true, ..Resource::control_plane_logs("c") });
    assert_ends(&sweep(&rig, "log-group").await, "blocked", "deletion protection");

    rig.with(|account| account.edit(&id).protected = false);
    rig.add(Resource { protected: true, ..new(Type::Network).of_service("c") });
    assert_eq!(sweep(&rig, "log-group").await["status"], "blocked");
    assert_eq!(rig.count("logs:DeleteLogGroup"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_keep_list_takes_the_arn_as_aws_prints_it() {
    let rig = rig();
    let id = rig.add(Resource::control_plane_logs("c"));
    let arn = format!("arn:aws:logs:us-east-1:123456789012:log-group:{id}:*");
    let report = rig.sweep(request(json!({ "alsoDelete": "log-group", "keep": arn }))).await;
    assert_kept(&report, &id, "keep list");
}

#[tokio::test(start_paused = true)]
async fn a_log_group_shows_neither_that_the_cluster_ran_nor_that_the_vpc_is_right() {
    let rig = rig();
    rig.add(Resource::control_plane_logs("unbuilt"));
    rig.add(new(Type::Group).cluster_tag("unbuilt", "owned"));
    assert_has(&said(&rig, "plan unbuilt --scope owned").await, &["may still be being built"]);
    assert_has(&said(&rig, &format!("plan unbuilt --vpc {OTHER_VPC} --require-match")).await, &["exit code 1"]);
}
