use super::assess::Profile;
use crate::kinds::listed::fixture::*;
use crate::kinds::listed::{Details, Listed};
use crate::model::Kind;
use crate::plan::ItemState;

const KARPENTERS: &str =
    "kubernetes.io/cluster/c=owned karpenter.k8s.aws/ec2nodeclass=a topology.kubernetes.io/region=here";

fn profile(path: &str, name: &str, tag_list: &str) -> Listed<Profile> {
    let (arn, path, roles, swept_region) = (String::new(), path.into(), vec!["node".into()], "here".into());
    let details = Profile { arn, path, roles, swept_region, has_tags: !tag_list.is_empty(), instances: Vec::new() };
    tagged(Kind::InstanceProfile, name, tag_list, details)
}

#[test]
fn it_is_found_by_karpenters_path_or_name_and_goes_by_its_tags() {
    let elsewhere = KARPENTERS.replace("=here", "=there");
    for (listed, outcome) in [
        (profile("/karpenter/here/c/1/", "any", KARPENTERS), READY),
        (profile("/", "c_123", KARPENTERS), READY),
        (profile("/karpenter/there/c/1/", "c_123", KARPENTERS), ABSENT),
        (profile("/", "c_123", &elsewhere), ABSENT),
        (profile("/", "c_", KARPENTERS), ABSENT),
        (profile("/", "c_nodes", KARPENTERS), ABSENT),
        (profile("/", "c_123", OWNED), "leftover: that tag alone"),
        (profile("/karpenter/here/c/1/", "any", ""), ABSENT),
    ] {
        assert_starts(Fixture::asking_for("instance-profile").outcome([listed]), outcome);
    }
    let untagged = profile("/karpenter/here/c/1/", "any", "");
    assert_eq!(Profile::describe(&untagged).unwrap(), "path /karpenter/here/c/1/, roles [node]");
    assert_starts(Fixture::asking_for("").outcome([untagged]), "leftover: to remove it");
}

#[test]
fn it_waits_for_a_node_that_is_to_go_and_stays_for_any_other() {
    for (node, state, outcome) in [
        ("i-1", ItemState::Ready, QUEUED),
        ("i-1", kept(), "kept: instance i-1 uses it"),
        ("i-2", ItemState::Ready, "kept: instance i-1 uses it"),
    ] {
        let mut in_use = profile("/", "c_1", KARPENTERS);
        in_use.details.instances.push("i-1".into());
        assert_eq!(
            Fixture::asking_for("instance-profile").with(Kind::Instance, node, state).outcome([in_use]),
            outcome
        );
    }
}
