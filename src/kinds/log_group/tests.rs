use super::assess::{LogGroup, cluster_named_by};
use crate::kinds::listed::Listed;
use crate::kinds::listed::fixture::*;
use crate::model::Kind;

fn group(retention_days: Option<i32>, tag_list: &str, created: Option<i64>) -> Listed<LogGroup> {
    let details = LogGroup { arn: String::new(), retention_days, is_protected: false };
    tagged(Kind::LogGroup, "/aws/eks/c/cluster", tag_list, details).with(|it| it.created = created.map(hours))
}

#[test]
fn only_two_forms_of_name_give_a_cluster() {
    let names = ["/aws/eks/c/cluster", "/aws/containerinsights/c/host", "/aws/eks/c/d/cluster", "/aws/eks/c/x", "/c"];
    assert_eq!(names.map(cluster_named_by), [Some("c"), Some("c"), None, None, None]);
}

#[test]
fn a_group_that_was_configured_stays_whatever_its_age() {
    for (listed, outcome) in [
        (group(None, "", Some(0)), READY),
        (group(Some(7), "", Some(0)), "kept: someone gave it a retention"),
        (group(None, "team=a", Some(-9000)), "kept: someone gave it tags"),
        (group(Some(7), "", None), "kept: someone gave it a retention"),
    ] {
        assert_starts(Fixture::asking_for("log-group").outcome([listed]), outcome);
    }
}

#[test]
fn protection_blocks() {
    let mut protected = group(None, "", Some(-2));
    protected.details.is_protected = true;
    assert_starts(Fixture::asking_for("log-group").outcome([protected]), "cannot go now: it has deletion protection");
}
