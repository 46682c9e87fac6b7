//! Which log groups are the cluster's. Pure.

use crate::kinds::listed::{Details, Listed};
use crate::model::kind::Family;
use crate::model::{ClusterName, Kind, Obstacle, Severity};
use crate::plan::{Draft, ItemState};

/// Each is followed by the cluster's name and a slash.
pub const PREFIXES: [&str; 2] = [CONTROL_PLANE_PREFIX, INSIGHTS_PREFIX];
const CONTROL_PLANE_PREFIX: &str = "/aws/eks/";
const INSIGHTS_PREFIX: &str = "/aws/containerinsights/";

pub struct LogGroup {
    pub arn: String,
    pub retention_days: Option<i32>,
    pub is_protected: bool,
}

pub fn cluster_named_by(name: &str) -> Option<&str> {
    match name.strip_prefix(CONTROL_PLANE_PREFIX) {
        Some(rest) => rest.strip_suffix("/cluster").filter(|cluster| !cluster.contains('/')),
        None => name.strip_prefix(INSIGHTS_PREFIX)?.split_once('/').map(|(cluster, _)| cluster),
    }
}

impl Details for LogGroup {
    const FAMILY: Family = Family::LogGroup;
    const KIND: Kind = Kind::LogGroup;

    fn clusters(group: &Listed<Self>) -> Vec<ClusterName> {
        Vec::from_iter(cluster_named_by(&group.id).map(Into::into))
    }

    fn add_to(draft: &mut Draft, groups: &[&Listed<Self>]) {
        for group in groups {
            let mut case = group.case(Some("its name".into()));
            case.shows_that_the_cluster_ran = false;
            // The groups that EKS and Container Insights make by themselves have neither of these.
            if let Some(days) = group.details.retention_days {
                case.spare(format!("someone gave it a retention of {days} days, so its logs are wanted"));
            } else if !group.tags.is_empty() {
                case.spare("someone gave it tags, so its logs may be wanted");
            } else {
                case.remark = Some("it goes only if it has no tags".into());
            }
            if group.details.is_protected {
                let why = "has deletion protection: turn it off, or keep the log group";
                case.item.state.add(ItemState::Stuck(Obstacle::new(Severity::Blocked, why)));
            }
            case.add_to(draft);
        }
    }
}
