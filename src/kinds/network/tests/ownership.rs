use super::*;
use crate::kinds::network::assess::ownership::{judge_balancer, judge_group, judge_interface};
use crate::plan::ownership::Ownership;

/// The verdict in scope `controllers` and then in scope `owned`: Delete, Keep, Leftover or `-`.
fn in_both_scopes(judge: impl Fn(&Sweep) -> Ownership) -> String {
    let letter = |scope| match judge(&sweep().asking(|spec| spec.scope = scope)) {
        Ownership::Delete { .. } => 'D',
        Ownership::Keep { .. } => 'K',
        Ownership::Leftover { .. } => 'L',
        Ownership::NotOurs => '-',
    };
    [Scope::Controllers, Scope::Owned].into_iter().map(letter).collect()
}

#[test]
fn tags_decide_for_load_balancers_and_groups() {
    for (tag_list, balancer_verdicts, group_verdicts) in [
        ("kubernetes.io/cluster/c=owned kubernetes.io/service-name=a/b", "DD", "KD"),
        ("KubernetesCluster=c kubernetes.io/service-name=a/b", "DD", "KD"),
        (OWNED, "KD", "KD"),
        ("KubernetesCluster=c", "KD", "KD"),
        ("elbv2.k8s.aws/cluster=c", "DD", "KD"),
        ("ingress.k8s.aws/cluster=c", "DD", "KD"),
        ("eks:eks-cluster-name=c ingress.eks.amazonaws.com/resource=x", "DD", "DD"),
        ("eks:eks-cluster-name=c service.eks.amazonaws.com/resource=x", "DD", "DD"),
        ("eks:eks-cluster-name=c gateway.eks.amazonaws.com.alb/resource=x", "DD", "DD"),
        ("eks:eks-cluster-name=c gateway.eks.amazonaws.com.nlb/resource=x", "DD", "DD"),
        ("elbv2.k8s.aws/cluster=c service.k8s.aws/resource=x", "DD", "DD"),
        ("kubernetes.io/cluster/c=owned kubernetes.io/ingress-name=web", "DD", "DD"),
        ("eks:eks-cluster-name=c", "LL", "LL"),
        ("aws:eks:cluster-name=c", "LL", "DD"),
        ("sigs.k8s.io/cluster-api-provider-aws/cluster/c=owned", "KD", "KD"),
        ("sigs.k8s.io/cluster-api-provider-aws/cluster/c=owned kubernetes.io/service-name=a/b", "KD", "KD"),
        ("sigs.k8s.io/cluster-api-provider-aws/cluster/c=shared elbv2.k8s.aws/cluster=c", "KK", "KK"),
        ("kubernetes.io/cluster-name=c kubernetes.io/ingress-name=web", "DD", "DD"),
        ("kubernetes.io/cluster-name=d kubernetes.io/ingress-name=web KubernetesCluster=c", "KK", "KK"),
        ("kubernetes.io/cluster-name=c", "--", "--"),
        ("cluster.k8s.amazonaws.com/name=c", "LL", "LL"),
        ("karpenter.sh/discovery=c Name=c", "--", "--"),
        ("kubernetes.io/cluster/c1=owned kubernetes.io/cluster/C=owned KubernetesCluster=C", "--", "--"),
        (SHARED, "KK", "KK"),
        ("kubernetes.io/cluster/c=1 elbv2.k8s.aws/cluster=c", "KK", "KK"),
        ("kubernetes.io/cluster/c=Owned KubernetesCluster=c", "KK", "KK"),
        ("elbv2.k8s.aws/cluster=c kubernetes.io/cluster/d=shared", "KK", "KK"),
        ("elbv2.k8s.aws/cluster=c KubernetesCluster=d", "KK", "KK"),
        ("elbv2.k8s.aws/cluster=c sigs.k8s.io/cluster-api-provider-aws/cluster/d=owned", "KK", "KK"),
        ("elbv2.k8s.aws/cluster=c KubernetesCluster=", "DD", "KD"),
        ("elbv2.k8s.aws/cluster=c cluster-sweeper/keep=false", "KK", "KK"),
        ("elbv2.k8s.aws/cluster=c Cluster-Sweeper/Keep=", "KK", "KK"),
        ("elbv2.k8s.aws/cluster=c aws:cloudformation:stack-id=x", "KK", "KK"),
    ] {
        assert_eq!(in_both_scopes(|t| judge_balancer(t, &elb("lb", tag_list, &[]))), balancer_verdicts, "{tag_list}");
        assert_eq!(in_both_scopes(|t| judge_group(t, &group("sg", tag_list))), group_verdicts, "{tag_list}");
    }
}

#[test]
fn a_name_or_description_narrows_a_tag_and_never_replaces_it() {
    let verdicts = |group: SecurityGroup| in_both_scopes(|sweep| judge_group(sweep, &group));
    let description = "[k8s] Managed SecurityGroup for LoadBalancer".into();
    assert_eq!(verdicts(group("k8s-elb-a", OWNED)), "DD");
    assert_eq!(verdicts(SecurityGroup { description, ..group("sg", OWNED) }), "DD");
    assert_eq!(verdicts(group("k8s-elb-c", "")), "--");
    assert_eq!(verdicts(group("default", "elbv2.k8s.aws/cluster=c")), "KK");
    assert_eq!(verdicts(SecurityGroup { vpc: Some("vpc-b".into()), ..group("k8s-elb-a", OWNED) }), "--");
    assert_eq!(judge_balancer(&sweep(), &ElbResource { vpc: None, ..elb("lb", OWNED, &[]) }), Ownership::NotOurs);
    assert_eq!(
        judge_balancer(&sweep(), &elb("lb", OWNED, &[])),
        Ownership::Delete { evidence: OWNED.into(), by_controller: false, scope: Scope::Owned }
    );
}

#[test]
fn only_detached_interfaces_of_the_cluster_alone_go() {
    let groups = [
        group("ours", OWNED),
        group("shared", "kubernetes.io/cluster/c=shared KubernetesCluster=c"),
        group("both", "kubernetes.io/cluster/c=owned kubernetes.io/cluster/d=owned"),
        group("plain", ""),
        group("theirs", "kubernetes.io/cluster/d=owned"),
    ];
    let groups = inventory([], groups).groups;
    for (interface, verdicts) in [
        (interface("aws-K8S-i-1", "cluster.k8s.amazonaws.com/name=c", &[]), "DD"),
        (interface("licence server", "cluster.k8s.amazonaws.com/name=c", &["ours"]), "KK"),
        (interface("licence server", "cluster.k8s.amazonaws.com/name=c kubernetes.io/cluster/c=owned", &[]), "KK"),
        (interface("aws-k8s-trunk-eni", "cluster.k8s.amazonaws.com/name=c kubernetes.io/cluster/c=owned", &[]), "DD"),
        (
            interface("licence server", "node.k8s.amazonaws.com/instance_id=i-1 kubernetes.io/cluster/c=owned", &[]),
            "KK",
        ),
        (interface("aws-k8s-trunk-eni", "cluster.k8s.amazonaws.com/name=c", &[]), "LL"),
        (interface("", "io.cilium/cluster-name=c", &["theirs", "plain"]), "KK"),
        (interface("", "io.cilium/cluster-name=c", &["both"]), "DD"),
        (interface("", "io.cilium/cluster-name=default", &["ours"]), "--"),
        (interface("", "io.cilium/cluster-name=default KubernetesCluster=c", &[]), "KD"),
        (interface("", "io.cilium/cluster-name=mesh-1 kubernetes.io/cluster/c=owned", &[]), "KD"),
        (interface("", "io.cilium/cluster-name=c kubernetes.io/cluster/d=owned", &[]), "KK"),
        (interface("", "sigs.k8s.io/cluster-api-provider-aws/cluster/c=owned", &[]), "KD"),
        (interface("", "io.cilium/cluster-name=c", &[]), "DD"),
        (interface("", "eks:eks-cluster-name=c", &[]), "DD"),
        (interface("", OWNED, &[]), "KD"),
        (interface("", KEPT, &[]), "KK"),
        (interface("", "KubernetesCluster=c", &[]), "KD"),
        (NetworkInterface { available: false, ..interface("", OWNED, &[]) }, "--"),
        (NetworkInterface { managed: true, ..interface("", OWNED, &[]) }, "LL"),
        (NetworkInterface { managed: true, ..interface("aws-K8S-i-1", "", &["ours"]) }, "--"),
        (NetworkInterface { vpc: Some("vpc-b".into()), ..interface("", OWNED, &[]) }, "--"),
        (interface("aws-K8S-i-1", "", &["ours"]), "DD"),
        (interface("a database", "", &["ours"]), "--"),
        (interface("aws-K8S-i-1", "", &[]), "--"),
        (interface("aws-K8S-i-1", "cluster.k8s.amazonaws.com/name=d", &["ours"]), "--"),
        (interface("aws-K8S-i-1", "", &["ours", "shared"]), "DD"),
        (interface("aws-K8S-i-1", "", &["plain", "shared"]), "--"),
        (interface("aws-K8S-i-1", "", &["ours", "both"]), "--"),
        (interface("aws-K8S-i-1", "", &["ours", "plain"]), "DD"),
        (interface("aws-K8S-i-1", "", &["ours", "unlisted"]), "--"),
    ] {
        assert_eq!(in_both_scopes(|sweep| judge_interface(sweep, &interface, &groups)), verdicts, "{interface:?}");
    }
}

#[test]
fn a_keep_list_takes_any_form_of_an_id() {
    let arn = "arn:aws:elasticloadbalancing:r:1:loadbalancer/app/web/1a";
    for (entry, id, kept) in [
        ("arn:aws-cn:ec2:r:1:security-group/sg-1", "sg-1", true),
        ("arn:aws:elasticloadbalancing:r:1:loadbalancer/Web", "web", true),
        ("SG-1", "sg-1", true),
        (arn, arn, true),
        ("app/web/1a", arn, true),
        ("app/web/1b", arn, false),
        ("app/api/1a", arn, false),
        ("sg-1", "sg-10", false),
    ] {
        let once: KeepList = [entry].into_iter().collect();
        assert_eq!(once.ids().collect::<KeepList>().contains(id), kept, "{entry}");
    }
    let keeping = sweep().asking(|spec| spec.keep = ["sg"].into_iter().collect());
    assert!(
        !judge_group(&keeping, &group("sg", OWNED)).is_delete()
            && judge_group(&keeping, &group("sg2", OWNED)).is_delete()
    );
}

#[test]
fn keep_tags_are_read_as_people_type_them_and_match_whole_tags() {
    let keeps = |setting: &str, key: &str, value: &str| {
        let sweep = sweep().asking(|spec| spec.keep_tags = setting.parse().unwrap());
        let mut group = group("sg", OWNED);
        group.tags.insert(key.into(), value.into());
        matches!(judge_group(&sweep, &group), Ownership::Keep { .. })
    };
    for setting in ["ManagedBy", "ManagedBy=", "ManagedBy=terraform", " a=b ,\r\n managedby = Terraform, "] {
        assert!(keeps(setting, "ManagedBy", "terraform"), "{setting}");
    }
    assert!(keeps("Managed By=Platform Team", "Managed By", "Platform Team") && keeps("a=b=c", "a", "b=c"));
    assert!(keeps("Team=R&D (Joe's)", "Team", "R&D (Joe's)"));
    for setting in ["", "Managed", "terraform", "ManagedBy=terra", "ManagedBy=helm, Owner=terraform"] {
        assert!(!keeps(setting, "ManagedBy", "terraform"), "{setting}");
    }
    for setting in ["=a", "\"a=b\"", "a=*", "a=b c=d", "a=b;c=d", "a==b", "Key=a,Value=b", "{a=b}", "'a=b'"] {
        assert!(setting.parse::<KeepTags>().is_err(), "{setting}");
    }
}
