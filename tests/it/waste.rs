//! `orphans` shows the waste that it can see, and a clean-up from its report comes to an end.

use std::collections::BTreeSet;
use std::time::Duration;

use cluster_sweeper::sandbox::event_history::{DELETER, deletion_record};
use cluster_sweeper::sandbox::{Resource, Sandbox, Type};
use serde_json::Value;

use crate::support::*;

fn names(section: &Value) -> Vec<&str> {
    section.as_array().unwrap().iter().map(|orphan| orphan["cluster"].as_str().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn gpu_nodes_rank_by_their_price_and_what_is_unpriced_never_ranks_as_cheap() {
    let sandbox = Sandbox::paused();
    sandbox.with(|account| {
        for (cluster, instance_type, state) in [
            ("small", "m5.large", "running"),
            ("stopped", "p5.48xlarge", "stopped"),
            ("gpu", "g5.12xlarge", "running"),
            ("unknown", "z99.large", "running"),
        ] {
            account.add(Resource {
                variant: instance_type.into(),
                ..Resource::karpenter_node(cluster, VPC).in_state(state)
            });
        }
    });
    assert_eq!(names(&as_json(&sandbox, "orphans").await.1["orphans"]), ["unknown", "gpu", "small", "stopped"]);
    assert_has(&said(&sandbox, "orphans").await, &["$4140.56", "unpriced: 1 instance"]);
}

/// Saves the report after `edit`, and runs `clean` on it.
async fn clean_from(sandbox: &Sandbox, format: &str, edit: impl Fn(&str) -> String, options: &str) -> String {
    let (screen, file) = (Screen::default(), tempfile::NamedTempFile::new().unwrap());
    screen.run(sandbox, &format!("orphans --format {format}")).await;
    std::fs::write(file.path(), edit(&screen.out.take())).unwrap();
    said(sandbox, &format!("clean --from {} --yes {options}", file.path().display())).await
}

fn removed(sandbox: &Sandbox) -> BTreeSet<String> {
    sandbox.with(|account| account.removed().iter().cloned().collect())
}

#[tokio::test(start_paused = true)]
async fn nodes_with_no_control_plane_in_sight_are_shown_with_their_price_and_never_swept() {
    let sandbox = Sandbox::paused();
    sandbox.with(|account| {
        account.add(node_without_ekss_tag("lost"));
        account.add(new(Type::Classic).of_service("lost"));
        account.add(new(Type::Instance).in_state("stopped").tag("aws:eks:cluster-name", "managed"));
        account.add(node_without_ekss_tag("wanted").tag("cluster-sweeper/keep", ""));
        account.add(node_without_ekss_tag("on-eks"));
        account.add(new(Type::Eks).named("on-eks").in_state("ACTIVE"));
        account.add(node_without_ekss_tag("kops"));
        account.add(new(Type::Instance).in_state("running").cluster_tag("kops", "owned"));
    });
    let report = as_json(&sandbox, "orphans").await.1;
    assert_eq!((names(&report["orphans"]), names(&report["setApart"])), (vec![], vec!["lost", "managed"]));
    assert!(report["setApart"][0]["leftovers"][0]["monthlyUsd"].as_f64().unwrap() > 0.0, "{report}");
    for format in ["csv", "json"] {
        let text = clean_from(&sandbox, format, str::to_owned, "--scope owned --also-delete all").await;
        assert_has(&text, &["0 clusters to sweep"]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_may_never_have_run_is_taken_from_a_report_only_in_scope_owned() {
    for format in ["csv", "json"] {
        let sandbox = Sandbox::paused();
        let group = sandbox.with(|account| account.add(new(Type::Group).cluster_tag("new", "owned")));
        assert_has(&clean_from(&sandbox, format, str::to_owned, "").await, &["0 clusters to sweep"]);
        clean_from(&sandbox, format, str::to_owned, "--scope owned").await;
        assert_eq!((removed(&sandbox), Screen::default().run(&sandbox, "orphans").await), ([group].into(), 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_has_run_if_something_of_it_is_a_day_old_or_its_deletion_is_on_record() {
    let sandbox = Sandbox::paused();
    let now = sandbox.world().now();
    let hours_ago = |hours| now - Duration::from_hours(hours);
    sandbox.with(|account| {
        for (cluster, hours) in [("old", 25), ("young", 23)] {
            let logs = Resource { vpc: None, ..new(Type::LogGroup).named(&format!("/aws/eks/{cluster}/cluster")) };
            account.add(Resource { created: hours_ago(hours), ..logs });
        }
        account.add(new(Type::Group).cluster_tag("deleted", "owned"));
        account.history.add(&deletion_record("deleted", VPC, "", hours_ago(2)));
        account.history.add(&deletion_record("young", VPC, "", hours_ago(30)));
    });
    let report = as_json(&sandbox, "orphans").await.1;
    assert_eq!(BTreeSet::from_iter(names(&report["orphans"])), ["deleted", "old"].into());
    assert_eq!(names(&report["setApart"]), ["young"]);
    for format in ["json", "table", "csv", "markdown", "html"] {
        assert_has(&said(&sandbox, &format!("orphans deleted --format {format}")).await, &[DELETER]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_mark_in_the_keep_column_spares_its_row() {
    let rig = Rig::new();
    rig.with(|account| account.add_cluster("d", VPC));
    let mark = |row: &str| if row.starts_with("d,") { format!("{row}ours\n") } else { format!("{row}\n") };
    let text = clean_from(&rig, "csv", |sheet| sheet.lines().map(mark).collect(), "").await;
    assert_has(&text, &["1 cluster to sweep, 1 row marked to keep"]);
    assert_eq!(rig.removed(), rig.c.leaks());
}

#[tokio::test(start_paused = true)]
async fn a_claims_volume_that_names_no_cluster_and_our_own_snapshots_are_shown_and_never_swept() {
    let rig = Rig::new();
    rig.add(Resource::claimed_volume("c"));
    said(&rig, "clean c --also-delete volume --yes").await;
    let claims = || Resource::new(Type::Volume, "").tag("CSIVolumeName", "pvc-1");
    let volume = rig.add(claims());
    rig.add(claims().under(&rig.add(new(Type::Instance).in_state("running"))));
    rig.add(claims().tag("cluster-sweeper/keep", ""));
    rig.add(Resource::new(Type::Volume, ""));

    let (code, report) = as_json(&rig, "orphans").await;
    let unclaimed = report["unclaimed"].as_array().unwrap();
    let kinds = unclaimed.iter().map(|each| each["kind"].as_str().unwrap());
    assert_eq!((code, BTreeSet::from_iter(kinds), unclaimed.len()), (0, ["snapshot", "volume"].into(), 2), "{report}");
    assert!(unclaimed.iter().all(|each| each["monthlyUsd"].as_f64().unwrap() > 0.0), "{report}");
    for format in ["table", "csv", "markdown", "html"] {
        assert_has(&said(&rig, &format!("orphans --format {format}")).await, &[&volume, "copy of vol-"]);
    }
    assert_has(&clean_from(&rig, "csv", str::to_owned, "--scope owned --also-delete all").await, &["0 clusters"]);
}
