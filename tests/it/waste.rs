//! `orphans` shows the waste that it can see, and a clean-up from its report comes to an end.

use cluster_sweeper::sandbox::{Resource, Sandbox};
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
