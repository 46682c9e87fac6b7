use super::*;

#[tokio::test(start_paused = true)]
async fn a_profile_needs_karpenters_tags_and_this_region() {
    let rig = rig();
    let profile = |number| Resource::karpenter_profile("c", REGION, number);
    let at_the_root = |profile| Resource { variant: "/".into(), ..profile };
    let ours = [profile(1), Resource { values: Vec::new(), ..at_the_root(profile(2)) }].map(|profile| rig.add(profile));
    rig.add(Resource::karpenter_profile("c", "eu-west-1", 3));
    rig.add(at_the_root(Resource::karpenter_profile("c", "eu-west-1", 4)));
    rig.add(profile(5).tag("topology.kubernetes.io/region", "eu-west-1"));
    rig.add(at_the_root(Resource::karpenter_profile("c_6", REGION, 6)));
    for (number, key) in
        [(7, "topology.kubernetes.io/region"), (8, "karpenter.k8s.aws/ec2nodeclass"), (9, "kubernetes.io/cluster/c")]
    {
        let mut half_marked = profile(number);
        half_marked.tags.remove(key);
        rig.add(half_marked);
    }
    let report = sweep(&rig, "instance-profile").await;
    assert_eq!((further_removed(&rig), leftovers(&report)), (ours.into(), vec!["c_7", "c_8"]));
    assert_eq!(rig.count("RemoveRoleFromInstanceProfile"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_provider_goes_only_for_the_exact_issuer_of_a_cluster_that_has_gone() {
    let rig = rig();
    let live = rig.add(Resource::new(Type::Eks, OTHER_VPC).named("live").in_state("ACTIVE"));
    let of_the_live = issuer(REGION, rig.with(|account| account.get(&live).unwrap().serial));
    let recorded = [
        (of_the_live.clone(), "which EKS still has"),
        (of_the_live.replace("oidc.eks.us-east-1.amazonaws.com", "oidc-eks.us-east-1.api.aws"), "which EKS still has"),
        (issuer("eu-west-1", 7000), "not on EKS's host"),
        ("https://token.actions.example".into(), "not on EKS's host"),
        (issuer(REGION, 7000).replace(".com/", ".com.example/"), "not on EKS's host"),
    ];
    for (issuer, why) in recorded {
        let id = rig.add(Resource::oidc_provider(&issuer));
        assert_kept(&rig.sweep(deletion_event(&rig, "c", &issuer)).await, &id, why);
        tokio::time::sleep(Duration::from_hours(1)).await;
    }
    let ours = rig.add(Resource::oidc_provider(&issuer(REGION, 7000)));
    rig.add(Resource::oidc_provider(&issuer(REGION, 7001)).tag("alpha.eksctl.io/cluster-name", "c"));
    let never_on_eks = rig.sweep(json!({ "cluster": "d", "alsoDelete": "oidc-provider" })).await;
    assert_eq!(never_on_eks["unread"][0]["kind"], "oidc-provider");
    rig.sweep(deletion_event(&rig, "c", &issuer(REGION, 7000)[..60])).await;
    assert!(further_removed(&rig).is_empty());

    tokio::time::sleep(Duration::from_hours(1)).await;
    rig.sweep(deletion_event(&rig, "c", &issuer(REGION, 7000))).await;
    assert_eq!(further_removed(&rig), set([&ours]));
}

#[tokio::test(start_paused = true)]
async fn a_profile_stays_while_an_instance_uses_it() {
    let rig = rig();
    let profile = rig.add(Resource::karpenter_profile("c", REGION, 1));
    let arn = "arn:aws:iam::123456789012:instance-profile/karpenter/us-east-1/c/0b7c/c_1".to_owned();
    let user = rig.add(Resource { values: vec![arn], ..Resource::karpenter_node("live", OTHER_VPC) });
    assert_kept(&sweep(&rig, "instance-profile").await, &profile, &user);
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_eksctl_made_for_another_cluster_stays() {
    let rig = rig();
    let id = rig.add(Resource::oidc_provider(&issuer(REGION, 7000)).tag("alpha.eksctl.io/cluster-name", "prod"));
    assert_kept(&rig.sweep(deletion_event(&rig, "c", &issuer(REGION, 7000))).await, &id, "prod");
}
