use super::assess::Template;
use crate::kinds::listed::fixture::*;
use crate::model::Kind;

#[test]
fn it_takes_karpenters_name_and_its_tag_and_no_service_may_manage_it() {
    let named = "eks:eks-cluster-name=c";
    for (name, tag, is_managed_by_aws, outcome) in [
        ("karpenter.k8s.aws/1", named, false, READY),
        ("Karpenter-c-1", "karpenter.k8s.aws/cluster=c", false, READY),
        ("Karpenter-other-1", named, false, "leftover: that tag alone"),
        ("karpenter.k8s.aws/1", OWNED, false, "leftover: that tag alone"),
        ("karpenter.k8s.aws/1", named, true, "kept: an AWS service"),
    ] {
        let template = tagged(Kind::LaunchTemplate, "lt", tag, Template { is_managed_by_aws });
        assert_starts(
            Fixture::asking_for("launch-template").outcome([template.with(|it| it.name = Some(name.into()))]),
            outcome,
        );
    }
}
