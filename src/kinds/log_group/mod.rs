//! The log groups of EKS's control plane and of Container Insights. One that is left stops Terraform from making it anew.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Call, Cause, paced};
use crate::model::kind::{Extent, KindSpec, Phase, Swept};
use crate::model::names::made_of;

const NOT_FOUND: &[(&str, Cause)] = &[("ResourceNotFoundException", Cause::Gone)];
const LIST: Call = paced!(Read, "logs:DescribeLogGroups", burst = 10.0, per_second = 10.0, &[]);
const TAGS: Call = paced!(Read, "logs:ListTagsForResource", burst = 10.0, per_second = 10.0, NOT_FOUND);
const DELETE: Call = paced!(
    Change,
    "logs:DeleteLogGroup",
    burst = 10.0,
    per_second = 10.0,
    &[("ResourceNotFoundException", Cause::Gone), ("OperationAbortedException", Cause::InUse)]
);

/// They go last, since they are the record of all else, and EKS makes its own anew for as long as it has logs to write.
pub const LOG_GROUP: KindSpec = KindSpec {
    noun: "log group",
    swept: Swept::Optional("log-group"),
    extent: Extent::Region,
    phase: Phase::Logs,
    is_in_state: |resource_type, id| {
        resource_type.ends_with("_log_group") && assess::cluster_named_by(id).is_some() && made_of(id, "-_./")
    },
    metric: "DeletedLogGroups",
    reads: &[&LIST, &TAGS],
    changes: &[&DELETE],
    ..KindSpec::USUAL
};
