//! The log groups of EKS's control plane and of Container Insights. One that is left stops Terraform from making it anew.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Bucket, Call, Cause, Purpose};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};
use crate::model::names::made_of;
use crate::model::report::Action;

const NOT_FOUND: &[(&str, Cause)] = &[("ResourceNotFoundException", Cause::Gone)];
const LIST: Call = Call {
    action: "logs:DescribeLogGroups",
    purpose: Purpose::Read,
    bucket: Some(&Bucket::regional("logs:DescribeLogGroups", 10.0, 10.0)),
    errors: &[],
};
const TAGS: Call = Call {
    action: "logs:ListTagsForResource",
    purpose: Purpose::Read,
    bucket: Some(&Bucket::regional("logs:ListTagsForResource", 10.0, 10.0)),
    errors: NOT_FOUND,
};
const DELETE: Call = Call {
    action: "logs:DeleteLogGroup",
    purpose: Purpose::Change,
    bucket: Some(&Bucket::regional("logs:DeleteLogGroup", 10.0, 10.0)),
    errors: &[("ResourceNotFoundException", Cause::Gone), ("OperationAbortedException", Cause::InUse)],
};

/// They go last, since they are the record of all else, and EKS makes its own anew for as long as it has logs to write.
pub const LOG_GROUP: KindSpec = KindSpec {
    noun: "log group",
    swept: Swept::Optional("log-group"),
    extent: Extent::Region,
    phase: Phase::Logs,
    removal: Removal::Immediate,
    action: Action::Delete,
    counts_towards_cap: true,
    is_checked_for_holds: false,
    goes_by_name: false,
    id_prefix: None,
    is_in_state: |resource_type, id| {
        resource_type.ends_with("_log_group") && assess::cluster_named_by(id).is_some() && made_of(id, "-_./")
    },
    usd_an_hour: 0.0,
    metric: "DeletedLogGroups",
    reads: &[&LIST, &TAGS],
    changes: &[&DELETE],
};
